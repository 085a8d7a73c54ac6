"""What -s on adds to a loop of uncontended locks."""

from collections.abc import Callable, Iterator

from frame import COLLECT, PROGRAMS, Figure, Word, compile_program, measure, paired


def loop_ms(*command: Word) -> Callable[[], float]:
    return lambda: int(measure(*command).stdout) / 1e6


def run() -> Iterator[Figure]:
    program = compile_program(PROGRAMS / "tracing/lock_loop.c", "-pthread")
    for name, arguments in (("one thread", ()), ("threads", ("threads",))):
        yield paired(f"uncontended locks, {name}: collect -s on / plain",
                     loop_ms(COLLECT, "-O", "locks.er", "-s", "on", program, *arguments),
                     loop_ms(program, *arguments), pairs=9, at_most=1.2)
