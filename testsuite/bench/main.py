"""Runs the benchmarks, and prints each figure beside its target.

With no name it runs the headline set; "all" runs everything. Rows that have a target come first.
Exits 1 if a target is missed or a benchmark fails.
"""

import argparse
import contextlib
import importlib
import statistics
import subprocess
import sys
import tempfile

from frame import HERE, Figure, Unavailable, number

COLUMNS = ("figure", "median", "quartiles", "target", "met", "measured")
HEADLINE = ["sample_cost", "added_cpu", "slowdown", "deep_stacks", "disk", "reporting", "scaling",
            "report_peers"]


def row_of(figure: Figure) -> tuple[str, ...]:
    if not figure.values:
        return figure.name, "-", "", "", "", figure.detail
    unit = figure.unit if figure.unit in ("", "x", "%") else f" {figure.unit}"
    spread = ""
    if len(figure.values) > 1:
        low, _, high = statistics.quantiles(figure.values, method="inclusive")
        spread = f"{number(low)} to {number(high)}"
    bounds = ((">=", figure.at_least), ("<=", figure.at_most))
    target = ", ".join(f"{sign} {number(bound)}" for sign, bound in bounds if bound is not None)
    verdict = "" if not target else "yes" if figure.is_met else "NO"
    return figure.name, number(figure.median) + unit, spread, target, verdict, figure.detail


def print_table(figures: list[Figure]) -> None:
    rows = [COLUMNS, *map(row_of, sorted(figures, key=lambda figure: not figure.has_target))]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def run_benchmark(name: str, figures: list[Figure]) -> bool:
    """Adds the benchmark's figures to the list, and says whether it ran without a fault."""
    print(f"running {name}", file=sys.stderr, flush=True)
    module = importlib.import_module(f"bench_{name}")
    with tempfile.TemporaryDirectory(prefix="erprof-bench-") as folder, contextlib.chdir(folder):
        try:
            figures.extend(module.run())
        except Unavailable as reason:
            figures.append(Figure(name, [], detail=f"skipped: {reason}"))
        except subprocess.CalledProcessError as error:
            print(f"{name} failed: {error}\n{error.stderr}", file=sys.stderr)
            figures.append(Figure(name, [], detail="FAILED; the cause is above the table"))
            return False
    return True


def main() -> int:
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"all, or of: {', '.join(known)}")
    names = parser.parse_args().names or HEADLINE
    if names == ["all"]:
        names = HEADLINE + [name for name in known if name not in HEADLINE]
    for name in set(names).difference(known):
        parser.error(f"no benchmark is named {name}; there are: {', '.join(known)}")
    figures: list[Figure] = []
    ran = [run_benchmark(name, figures) for name in names]
    print_table(figures)
    return 0 if all(ran) and all(figure.is_met for figure in figures if figure.values) else 1


if __name__ == "__main__":
    sys.exit(main())
