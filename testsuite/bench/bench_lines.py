"""-lines, with inlined frames, on a program with over 50 MB of DWARF, beside perf's srcline."""

import re
from collections.abc import Iterator
from pathlib import Path

from frame import ANALYZE, COLLECT, PROGRAMS, Figure, measure, need, paired, wall_ms

UNITS = 340
SAMPLED_UNITS = 8
PERF_LIMIT_S = 20


def build() -> Path:
    """Links copies of one C++ unit, each with symbols and DWARF of its own."""
    measure("c++", "-O2", "-g", "-fno-weak", "-Dmain=unit_main", f"-I{PROGRAMS}", "-c",
            PROGRAMS / "stacks/inlined.cc", "-o", "unit.o")
    symbol = "_Z9unit_mainiPPc"
    for unit in range(UNITS):
        measure("objcopy", f"--redefine-sym={symbol}=unit{unit}",
                f"--keep-global-symbol=unit{unit}", "unit.o", f"{unit}.o")
    called = range(0, UNITS, UNITS // SAMPLED_UNITS)
    Path("main.c").write_text(
        "".join(f"int unit{unit}(int, char **);\n" for unit in called)
        + "int main(int argc, char **argv) {\n"
        + "".join(f"unit{unit}(argc, argv);\n" for unit in called) + "}\n")
    measure("cc", "-O2", "-g", "main.c", *(f"{unit}.o" for unit in range(UNITS)), "-lstdc++",
            "-o", "large")
    return Path("large").resolve()


def run() -> Iterator[Figure]:
    need("c++", "perf", "addr2line")
    program = build()
    sizes = re.findall(r"^\.debug_\w+ +(\d+)", measure("size", "-A", program).stdout, re.MULTILINE)
    yield Figure("DWARF in the program", [sum(map(int, sizes)) / 1e6], "MB", at_least=50)

    measure(COLLECT, "-o", "run.er", "-p", "hi", "-a", "off", program, 100)
    measure("perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", 1000, "--call-graph", "dwarf",
            program, 100)
    lines = wall_ms(ANALYZE, "run.er", "-lines")
    ours_s = min(lines() for _ in range(3)) / 1000
    theirs = measure("sh", "-c", f"timeout {PERF_LIMIT_S} perf report --stdio --no-inline -g none "
                     "--sort srcline || [ $? = 124 ]")
    ending = ("was stopped, so this is a lower bound" if theirs.wall_s >= PERF_LIMIT_S
              else "finished")
    yield Figure("perf report --sort srcline / analyze -lines", [theirs.wall_s / ours_s], "x",
                 at_least=10, detail=f"{theirs.wall_s:.1f} s / {ours_s:.3f} s; perf {ending}")
    yield paired("-lines, -functions and -calltree / -lines alone",
                 wall_ms(ANALYZE, "run.er", "-lines", "-functions", "-limit", 50, "-calltree"),
                 lines, pairs=9, at_most=1.5)
