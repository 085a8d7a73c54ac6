"""analyze -functions beside each profiler's own function table, on a short run of cc1plus.

gprofng and gperftools sample on the kernel's tick, and cannot give 100,000 samples in seconds.
So each peer records at 1 ms, or as near as it can, and collect then records at least as many.
Frame pointers are the floor: perf has nothing to unwind, and in this program finds no whole stacks.
"""

import ctypes.util
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from frame import ANALYZE, Figure, Word, absent, measure, paired, wall_ms
from recorders import compiler, perf_report, record_at_least, record_ours, record_perf

# The number of samples, and the command that reports on them.
Recording = tuple[int, list[Word]]


def by_perf(*options: Word) -> Callable[[list[Word]], Recording]:
    return lambda command: (record_perf("perf.data", 1, command, *options),
                            perf_report("perf.data"))


def by_gprofng(command: list[Word]) -> Recording:
    measure("gprofng", "collect", "app", "-O", "peer.er", "-p", "hi", *command)
    display: list[Word] = ["gprofng", "display", "text"]
    events = measure(*display, "-dprofile", "peer.er").stdout
    return len(re.findall(r"^#\s*\d+:", events, re.MULTILINE)), [*display, "-functions", "peer.er"]


def by_gperftools(command: list[Word]) -> Recording:
    measure(*command, env={"LD_PRELOAD": ctypes.util.find_library("profiler") or "",
                           "CPUPROFILE": os.path.abspath("peer.prof"),
                           "CPUPROFILE_FREQUENCY": "1000"})
    samples = int(re.findall(r"interrupts/\S+ = (\d+)", Path("stderr.txt").read_text())[-1])
    return samples, ["google-pprof", "--text", command[0], "peer.prof"]


PEERS = [
    ("perf report, DWARF", "perf", by_perf("--call-graph", "dwarf")),
    ("perf report, DWARF with -z", "perf", by_perf("--call-graph", "dwarf", "-z")),
    ("perf report, frame pointers", "perf", by_perf("--call-graph", "fp")),
    ("gprofng display text", "gprofng", by_gprofng),
    ("gperftools' pprof --text", "google-pprof", by_gperftools),
]


def run() -> Iterator[Figure]:
    command = compiler("-O0")
    cpu_ms = measure(*command).cpu_s * 1000
    ours = 0
    for peer, tool, record in PEERS:
        name = f"short run: {peer} / analyze -functions"
        if not shutil.which(tool):
            yield absent(name, tool)
            continue
        theirs, their_report = record(command)
        if not theirs <= ours <= 1.15 * theirs:
            ours = record_at_least(theirs, lambda ms: record_ours("run.er", ms, command),
                                   cpu_ms / theirs / 1.05)
        figure = paired(name, wall_ms(*their_report), wall_ms(ANALYZE, "run.er", "-functions"),
                        pairs=3)
        figure.detail += f"; {theirs:,} / {ours:,} samples"
        yield figure
