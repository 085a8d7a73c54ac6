"""analyze and perf report on the same perf.data of a compiler."""

import re
from collections.abc import Iterator

from frame import ANALYZE, Figure, measure, need, paired, report, wall_ms
from recorders import compiler, perf, perf_report, record_perf


def agreeing_functions(path: str) -> int:
    """Counts how many of the 20 hottest named functions have the same samples in both tools."""
    table = measure(*perf(), "report", "-i", path, "--stdio", "--no-inline", "--no-children",
                    "--no-demangle", "-g", "none", "-F", "sample,sym").stdout
    theirs = re.findall(r"^ *(\d+) +\[.\] ([A-Za-z_]\w*) *$", table, re.MULTILINE)
    rows = report(path, "-inlines", "off", "-name", "mangled", "-functions")["rows"]
    ours = {row["name"]: row["e.samples"] for row in rows}
    # Of several symbols at one address, the two may choose different ones.
    their_names = {name for _, name in theirs}
    renamed = {count for name, count in ours.items() if name not in their_names}
    return sum(ours[name] == int(count) if name in ours else int(count) in renamed
               for count, name in theirs[:20])


def complete_by_perf(path: str) -> int:
    """Counts the stacks that perf unwinds to the entry point of the program or of the loader."""
    script = measure(*perf(), "script", "-i", path, "--no-inline", "--no-demangle", "--max-stack",
                     "1024", "-F", "ip,sym").stdout
    return len(re.findall(r" (?:_start|_dl_start_user)$", script, re.MULTILINE))


def run() -> Iterator[Figure]:
    need("perf")
    command = compiler()
    forms: dict[str, list[str]] = {"plain.data": [], "compressed.data": ["-z"]}
    for path, options in forms.items():
        record_perf(path, 1, command, "--call-graph", "dwarf", *options)
        yield paired(f"{path}: perf report / analyze, time", wall_ms(*perf_report(path)),
                     wall_ms(ANALYZE, path, "-functions"), pairs=3, at_least=10)
        yield Figure(f"{path}: top 20 functions with perf's counts",
                     [agreeing_functions(path)], at_least=20)
        yield Figure(f"{path}: complete stacks, at least perf's",
                     [report(path, "-header")["complete_stacks"]],
                     at_least=complete_by_perf(path))
