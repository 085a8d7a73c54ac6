"""The CPU time that profiling at 1 ms adds to a run, the profiler's own process included.

It is all the CPU time that wait4() gives for the command, less what the unprofiled time-stamp loop
(see turns.py) needs for the same work. So it has collect's compressing and archiving, and perf's
writing and its last pass.

perf has a large fixed cost, however long the run is. What each further sample adds is therefore
given too: its cost to the thread, and the growth of the CPU time outside the loop from a run with
no samples to one with ten times as many.
"""

import statistics
from collections.abc import Iterator

from frame import Figure, absent, number, ratio
from turns import OURS, PERF_DWARF, Copy, Profiler, ours, peers, take_turns

RUNS = 3
BLOCKS = 9
PERIOD_US = 1000


def outside_ms(copy: Copy) -> float:
    return copy.command_cpu_s * 1000 - copy.cpu_ns / 1e6


def added_ms(copy: Copy, plain: Copy) -> float:
    unprofiled_ms = copy.useful_ns * plain.cpu_ns / plain.useful_ns / 1e6 + outside_ms(plain)
    return copy.command_cpu_s * 1000 - unprofiled_ms


def profilers(period_us: int) -> dict[str, Profiler]:
    return {OURS: ours("run.er", "-p", f"{period_us}u"), **peers(period_us)}


def further_samples(runs: list[dict[str, Copy]]) -> Iterator[Figure]:
    chosen = {name: profiler for name, profiler in profilers(PERIOD_US // 10).items()
              if name == OURS or name.startswith(PERF_DWARF)}
    idle = [take_turns("changing", chosen, 0)[1] for _ in range(RUNS)]
    for name, busy in take_turns("changing", chosen, BLOCKS)[1].items():
        once_ms = statistics.median(outside_ms(copies[name]) for copies in idle)
        own_us = (outside_ms(busy) - once_ms) * 1000 / busy.samples
        yield Figure(f"CPU time for each further sample: {name}",
                     [own_us + us for copies in runs for us in copies[name].sample_costs_us], "us",
                     detail=f"{number(own_us)} us of it in its own process; "
                            f"{number(once_ms)} ms once")


def run() -> Iterator[Figure]:
    plains, runs = zip(*(take_turns("changing", profilers(PERIOD_US), BLOCKS) for _ in range(RUNS)))
    added = {name: [added_ms(copies[name], plain) for plain, copies in zip(plains, runs)]
             for name in runs[0]}
    length = f"a run of {plains[0].cpu_ns / 1e9:.1f} s"
    for name, values in added.items():
        yield Figure(f"CPU time added to {length}: {name}", values, "ms",
                     detail=f"{runs[0][name].samples:,} samples")
    name = f"CPU time added to {length}, collect / perf with DWARF"
    if PERF_DWARF in added:
        yield ratio(name, added[OURS], added[PERF_DWARF], at_most=1)
    else:
        yield absent(name, "perf")
    yield from further_samples(list(runs))
