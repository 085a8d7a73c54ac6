"""analyze -functions on 100,000 samples or more of cc1plus, beside perf report and samply import.

perf records the command with DWARF stacks, and both peers read that file. collect records it too,
at a period that gives at least as many samples. The time is elapsed time, with all CPUs on offer.
samply only unwinds and saves, uncompressed; it names no function until its profile is viewed.
"""

import shutil
from collections.abc import Iterator

from frame import ANALYZE, Figure, Word, absent, interleaved, need, ratio, wall_ms
from recorders import compiler, perf_report, record_at_least, record_ours, record_perf

SAMPLES = 100_000
PERIOD_MS = 0.16


def compare(name: str, command: list[Word]) -> Iterator[Figure]:
    need("perf")
    theirs = record_at_least(
        SAMPLES, lambda ms: record_perf("perf.data", ms, command, "--call-graph", "dwarf"),
        PERIOD_MS)
    ours = record_at_least(theirs, lambda ms: record_ours("run.er", ms, command), 1.1 * PERIOD_MS)
    peers = [("perf report", 30, perf_report("perf.data"))]
    if shutil.which("samply"):
        peers.append(("samply import", 3,
                      ["samply", "import", "--save-only", "-o", "samply.json", "perf.data"]))
    else:
        yield absent(f"{name}: samply import / analyze -functions", "samply")

    our_ms, *their_ms = interleaved(
        [wall_ms(ANALYZE, "run.er", "-functions"), *(wall_ms(*words) for _, _, words in peers)], 3)
    for (peer, target, _), peer_ms in zip(peers, their_ms):
        figure = ratio(f"{name}: {peer} / analyze -functions", peer_ms, our_ms, at_least=target)
        figure.detail += f"; {theirs:,} / {ours:,} samples"
        yield figure


def run() -> Iterator[Figure]:
    yield from compare("cc1plus", compiler(copies=20))
