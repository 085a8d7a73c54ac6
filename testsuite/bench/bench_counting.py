"""liberprof beside bare reads of a group, and collect --count beside perf stat."""

import statistics
from collections.abc import Iterator

from frame import (BUILD, COLLECT, HERE, SOURCE, Figure, compile_program, measure, need, paired,
                   wall_ms)


def run() -> Iterator[Figure]:
    program = compile_program(HERE / "region_cost.c", f"-I{SOURCE}/collector/api",
                              f"-L{BUILD}/.libs", f"-Wl,-rpath,{BUILD}/.libs", "-lerprof")
    events, *lines = measure(program).stdout.splitlines()
    ours, bare = zip(*(map(float, line.split()) for line in lines))
    kind = "hardware" if "cycles" in events else "software"
    yield Figure("start and stop / two bare group reads", [a / b for a, b in zip(ours, bare)], "x",
                 at_most=1.2, detail=f"{statistics.median(ours):.0f} ns / "
                 f"{statistics.median(bare):.0f} ns, five {kind} events")

    need("perf")
    yield paired("collect --count /bin/true / perf stat", wall_ms(COLLECT, "--count", "/bin/true"),
                 wall_ms("perf", "stat", "/bin/true"), pairs=51, at_most=1)
