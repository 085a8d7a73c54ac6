"""How analyze scales with samples and cores.

The million samples are one recording of cc1plus whose samples are stored ten times over, so they
have the distinct stacks of 100,000.
"""

import os
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path

from frame import (ANALYZE, COLLECT, HERE, Figure, Unavailable, Word, measure, need, paired,
                   peak_mb, report, wall_ms)

FIRST_CHUNK_OFFSET = 16
CHUNK_SAMPLES = 2


def repeat_samples(source: Path, target: Path, times: int) -> None:
    """Copies a finished experiment, with each packed chunk of samples repeated."""
    shutil.copytree(source, target)
    for recording in target.glob("*.rec"):
        data = recording.read_bytes()
        at, = struct.unpack_from("<Q", data, FIRST_CHUNK_OFFSET)
        samples = []
        while at < len(data):
            _, size, _, kind = struct.unpack_from("<4I", data, at)
            if kind == CHUNK_SAMPLES:
                samples.append(data[at:at + size])
            at += size
        recording.write_bytes(data + b"".join(samples) * (times - 1))


def functions(path: str) -> list[Word]:
    return [ANALYZE, path, "-functions"]


def run() -> Iterator[Figure]:
    need("c++", "taskset", "time")
    measure("c++", "-E", "-std=c++17", HERE / "templates.cc", "-o", "templates.ii")
    cc1plus = measure("c++", "-print-prog-name=cc1plus").stdout.strip()
    measure(COLLECT, "-o", "small.er", "-p", "0.1", cc1plus, "-quiet", "-fpreprocessed",
            "-std=c++17", "-O2", "templates.ii", "-o", os.devnull)
    repeat_samples(Path("small.er"), Path("large.er"), 10)
    small, large = functions("small.er"), functions("large.er")
    count = report("large.er", "-header")["samples"]

    yield paired(f"{count:,} samples / a tenth of them, time", wall_ms(*large), wall_ms(*small),
                 pairs=3, at_most=11)
    yield paired(f"{count:,} samples / a tenth of them, memory", lambda: peak_mb(*large),
                 lambda: peak_mb(*small), pairs=1, unit="MB", at_most=2, warm_up=False)

    cpus = [str(cpu) for cpu in sorted(os.sched_getaffinity(0))]
    if len(cpus) < 2:
        raise Unavailable("there is only one CPU")
    yield paired(f"{count:,} samples of one thread, one core / two",
                 wall_ms("taskset", "-c", cpus[0], *large),
                 wall_ms("taskset", "-c", ",".join(cpus[:2]), *large),
                 pairs=3, at_least=1.6, warm_up=False)
