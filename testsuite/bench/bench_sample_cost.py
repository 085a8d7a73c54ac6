"""The time that one sample takes from the thread, beside an empty signal handler's.

Both sides are the gaps that a time-stamp loop sees, less those that it sees
with no sampling at all, for each sample really taken in the loop.
"""

import statistics
from collections.abc import Iterator

from frame import COLLECT, HERE, Figure, Word, compile_program, measure, paired, report

DURATION_MS = 250
PERIOD_NS = 100_000


def watch(*command: Word) -> tuple[float, float, int]:
    """Nanoseconds lost, nanoseconds on the CPU, and the samples that the program counted."""
    lost_ns, descheduled_ns, samples = map(int, measure(*command).stdout.split())
    return lost_ns, DURATION_MS * 1e6 - descheduled_ns, samples


def run() -> Iterator[Figure]:
    program = compile_program(HERE / "sample_cost.c")
    idle_runs = [watch(program, DURATION_MS) for _ in range(7)]
    background = statistics.median(lost_ns / ran_ns for lost_ns, ran_ns, _ in idle_runs)

    def ours_us() -> float:
        lost_ns, ran_ns, _ = watch(COLLECT, "-O", "run.er", "-p", str(PERIOD_NS / 1e6), program,
                                   DURATION_MS)
        rows = report("run.er", "-metrics", "e.samples", "-functions")["rows"]
        samples: int = sum(row["e.samples"] for row in rows
                           if row["name"] in ("watch_gaps", "ticks"))
        return (lost_ns - background * ran_ns) / samples / 1000

    def empty_us() -> float:
        lost_ns, ran_ns, samples = watch(program, DURATION_MS, PERIOD_NS)
        return (lost_ns - background * ran_ns) / samples / 1000

    yield paired("time a sample takes / an empty handler's", ours_us, empty_us, pairs=25,
                 unit="us", at_most=1.5)
