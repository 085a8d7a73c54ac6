"""What a sample of cc1plus takes on disk under collect -p hi: every file but archived binaries."""

from collections.abc import Iterator
from pathlib import Path

from frame import Figure, recorded_bytes
from recorders import compiler, record_ours


def run() -> Iterator[Figure]:
    samples = record_ours("run.er", 1, compiler())
    yield Figure("cc1plus: disk for a sample", [recorded_bytes(Path("run.er")) / samples], "B",
                 at_most=150, detail=f"{samples:,} samples")
