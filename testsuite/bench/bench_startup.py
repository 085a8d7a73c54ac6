"""What collect adds to a program that does nothing."""

from collections.abc import Iterator

from frame import COLLECT, Figure, need, paired, wall_ms


def run() -> Iterator[Figure]:
    ours = wall_ms(COLLECT, "/bin/true")
    need("gprofng")
    yield paired("collect /bin/true / gprofng collect app", ours,
                 wall_ms("gprofng", "collect", "app", "/bin/true"), pairs=51, at_most=1)
