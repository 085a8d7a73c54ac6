"""A compiler, Python and SQLite, for about 7,500 samples each, beside perf with DWARF stacks."""

from collections.abc import Iterator
from pathlib import Path

from frame import (ANALYZE, COLLECT, Figure, Word, measure, need, number, paired, peak_mb,
                   recorded_bytes, report, wall_ms)
from recorders import compiler, database, interpreter, perf_report, record_perf


def compare(name: str, command: list[Word]) -> Iterator[Figure]:
    # time(1) gets the program's CPU time from wait4(), independently of collect.
    measure(COLLECT, "-O", "run.er", "-p", "hi", "time", "-f", "%U %S", "-o", "cpu.txt", *command)
    cpu_s = sum(map(float, Path("cpu.txt").read_text().split()))
    header = report("run.er", "-header")
    rows = {row["name"]: row["e.totalcpu"] for row in report("run.er", "-functions")["rows"]}
    samples = header["samples"]

    perf_samples = record_perf("perf.data", 1, command, "--call-graph", "dwarf")
    perf_bytes = Path("perf.data").stat().st_size / perf_samples

    yield Figure(f"{name}: complete stacks", [100 * header["complete_stacks"] / samples], "%",
                 at_least=99.9, detail=f"{samples:,} samples")
    yield Figure(f"{name}: disk for a sample", [recorded_bytes(Path("run.er")) / samples], "B",
                 at_most=150, detail=f"perf: {number(perf_bytes)} B")
    yield Figure(f"{name}: <Total> / wait4's CPU time", [rows["<Total>"] / cpu_s], "x",
                 at_least=0.98, at_most=1.02, detail=f"{rows['<Total>']:.2f} s / {cpu_s:.2f} s")
    yield Figure(f"{name}: <unsampled>", [100 * rows.get("<unsampled>", 0) / rows["<Total>"]], "%",
                 at_most=5)

    ours: list[Word] = [ANALYZE, "run.er", "-functions"]
    theirs = perf_report("perf.data")
    yield paired(f"{name}: perf report / analyze, time", wall_ms(*theirs), wall_ms(*ours),
                 pairs=5, at_least=10)
    yield paired(f"{name}: analyze / perf report, memory", lambda: peak_mb(*ours),
                 lambda: peak_mb(*theirs), pairs=1, unit="MB", at_most=1, warm_up=False)


def run() -> Iterator[Figure]:
    need("perf", "time")
    programs = {"cc1plus": compiler(), "python": interpreter(), "sqlite": database()}
    for name, command in programs.items():
        yield from compare(name, command)
