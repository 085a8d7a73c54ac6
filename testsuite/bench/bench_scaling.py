"""How analyze -functions scales with samples and cores, on cc1plus, which has one thread.

Two recordings are real: one at about 1 ms, and one with at least ten times its samples, whose
distinct stacks have grown with them. A third repeats the second's samples ten times.
"""

import os
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path

from frame import ANALYZE, Figure, Unavailable, Word, need, paired, peak_mb, wall_ms
from recorders import compiler, record_at_least, record_ours, samples_in

FIRST_CHUNK_OFFSET = 16
END_OFFSET = 24
KINDS_OF_SAMPLES = (2, 5)


def repeat_samples(source: Path, target: Path, times: int) -> None:
    """Copies a finished experiment, with each packed chunk of samples repeated."""
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("checksums"))
    for recording in target.glob("*.rec"):
        data = recording.read_bytes()
        at, = struct.unpack_from("<Q", data, FIRST_CHUNK_OFFSET)
        samples = []
        while at < len(data):
            _, size, _, kind = struct.unpack_from("<4I", data, at)
            if kind in KINDS_OF_SAMPLES:
                samples.append(data[at:at + size])
            at += size
        longer = bytearray(data + b"".join(samples) * (times - 1))
        struct.pack_into("<Q", longer, END_OFFSET, len(longer))
        recording.write_bytes(longer)
    assert samples_in(str(target)) == times * samples_in(str(source))


def functions(path: str) -> list[Word]:
    return [ANALYZE, path, "-functions"]


def growth(small: str, large: str, kind: str) -> Iterator[Figure]:
    name = f"{samples_in(large):,} {kind} samples / {samples_in(small):,}"
    yield paired(f"{name}, time", wall_ms(*functions(large)), wall_ms(*functions(small)), pairs=5,
                 at_most=11, warm_up=False)
    yield paired(f"{name}, memory", lambda: peak_mb(*functions(large)),
                 lambda: peak_mb(*functions(small)), pairs=2, unit="MB", at_most=2, warm_up=False)


def run() -> Iterator[Figure]:
    need("taskset", "time")
    command = compiler(copies=20)
    many = record_at_least(100_000, lambda ms: record_ours("medium.er", ms, command), 0.15)
    # collect may have lengthened the short period. So the long period is adjusted until it gives at
    # most a tenth of the samples that the short one really gave.
    period_ms = 1.0
    while (few := record_ours("small.er", period_ms, command)) > many / 10:
        period_ms *= 1.05 * 10 * few / many
    repeat_samples(Path("medium.er"), Path("large.er"), 10)
    yield from growth("small.er", "medium.er", "recorded")
    yield from growth("medium.er", "large.er", "repeated")

    cpus = [str(cpu) for cpu in sorted(os.sched_getaffinity(0))]
    if len(cpus) < 2:
        raise Unavailable("there is only one CPU")
    yield paired(f"{samples_in('large.er'):,} repeated samples of one thread, one core / two",
                 wall_ms("taskset", "-c", cpus[0], *functions("large.er")),
                 wall_ms("taskset", "-c", ",".join(cpus[:2]), *functions("large.er")),
                 pairs=5, at_least=1.6, warm_up=False)
