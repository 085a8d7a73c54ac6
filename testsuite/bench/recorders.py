"""Real programs, and recordings of them by collect and by perf."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from frame import COLLECT, HERE, Unavailable, Word, measure, need, report


def compiler(optimisation: str = "-O2", copies: int = 4) -> list[Word]:
    """cc1plus on a template-heavy file: deep, varied stacks, in one thread.

    It compiles that many `copies` of the templates. collect limits the cost of sampling, so on a
    fast machine it takes a longer run, and not a shorter period, to get 100,000 samples.
    """
    need("c++")
    measure("c++", "-E", "-std=c++17", f"-DCOPIES={copies}", HERE / "templates.cc",
            "-o", "templates.ii")
    return [measure("c++", "-print-prog-name=cc1plus").stdout.strip(), "-quiet", "-fpreprocessed",
            "-std=c++17", optimisation, "templates.ii", "-o", os.devnull]


def interpreter(*cpu_s: Word) -> list[Word]:
    return [sys.executable, HERE / "interpreter_load.py", *cpu_s]


def database() -> list[Word]:
    need("sqlite3")
    return ["sqlite3", ":memory:", f".read '{HERE / 'database_load.sql'}'"]


def perf() -> list[Word]:
    # With a relative cache folder, perf cannot unwind the vDSO.
    return ["perf", "--buildid-dir", Path("perf-cache").resolve()]


def perf_report(path: str) -> list[Word]:
    return [*perf(), "report", "-i", path, "--stdio", "--no-inline", "-g", "none"]


def record_perf(path: str, period_ms: float, command: list[Word], *options: Word) -> int:
    """Returns the number of samples."""
    measure(*perf(), "record", "-q", "-o", path, "-e", "cpu-clock:u", "-c", round(period_ms * 1e6),
            *options, *command)
    Path(f"{path}.old").unlink(missing_ok=True)
    return len(measure(*perf(), "script", "-i", path, "-F", "tid").stdout.split())


def samples_in(path: str) -> int:
    samples: int = report(path, "-header")["samples"]
    return samples


def record_ours(path: str, period_ms: float, command: list[Word]) -> int:
    measure(COLLECT, "-O", path, "-p", f"{period_ms:.3f}", *command)
    return samples_in(path)


def record_at_least(wanted: int, record: Callable[[float], int], period_ms: float) -> int:
    """Records with other periods until there are at least `wanted` samples.

    The first attempt is also repeated if it gave over 15% too many.
    """
    for attempt in range(5):
        count = record(period_ms)
        if count >= wanted and (attempt or count <= 1.15 * wanted):
            return count
        period_ms *= count / (1.08 * wanted)
    raise Unavailable(f"no period gave {wanted:,} samples")
