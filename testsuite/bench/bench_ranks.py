"""Analysing a job of 1,000 ranks, made of copies of a real job's parts."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from frame import (ANALYZE, COLLECT, PROGRAMS, Figure, measure, need, paired, peak_mb, report,
                   wall_ms)

REAL_RANKS = 4


def multiply(job: Path, count: int) -> Path:
    copy = Path(f"{count}.er")
    shutil.copytree(job, copy, ignore=shutil.ignore_patterns("rank.*", "checksums"))
    manifest = (job / "manifest").read_text()
    (copy / "manifest").write_text(re.sub(r"(?m)^ranks: .*", f"ranks: {count}", manifest))
    for rank in range(count):
        part = copy / f"rank.{rank}"
        shutil.copytree(job / f"rank.{rank % REAL_RANKS}", part, copy_function=os.link)
        manifest = (part / "manifest").read_text()
        (part / "manifest").unlink()
        (part / "checksums").unlink()
        (part / "manifest").write_text(re.sub(r"(?m)^rank: .*", f"rank: {rank}", manifest))
    return copy


def run() -> Iterator[Figure]:
    need("mpicc.openmpi", "mpirun.openmpi", "prlimit")
    measure("mpicc.openmpi", "-O2", "-g", PROGRAMS / "reports/mpi_imbalance.c", "-o", "app")
    measure("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", str(REAL_RANKS),
            COLLECT, "-o", "job.er", "-p", "0.1", "./app")
    half, whole = (multiply(Path("job.er"), count) for count in (500, 1000))
    analyze = ("prlimit", "--nofile=1024:1024", ANALYZE)

    samples = report(whole, "-header")["samples"]
    yield Figure(f"memory for 1,000 ranks, {samples:,} samples",
                 [peak_mb(*analyze, whole, "-functions")], "MB", at_most=1000)
    yield paired("-functions, 1,000 ranks / 500", wall_ms(*analyze, whole, "-functions"),
                 wall_ms(*analyze, half, "-functions"), pairs=5, at_most=2.3)
