"""How often -compare marks a change that is not there, and one that is.

Every pair of a few runs is compared, so the comparisons are not independent.
"""

from collections.abc import Iterator
from itertools import combinations, product

from frame import COLLECT, HERE, Figure, compile_program, measure, report


def marked(base: str, other: str) -> set[str]:
    rows = report(base, other, "-compare", "delta", "-functions")["rows"]
    return {row["name"] for row in rows if row["significant"]}


def share(name: str, outcomes: list[bool], at_most: float | None = None,
          at_least: float | None = None) -> Figure:
    return Figure(name, [100 * sum(outcomes) / len(outcomes)], "%", at_most, at_least,
                  f"{sum(outcomes)} of {len(outcomes)}")


def run() -> Iterator[Figure]:
    program = compile_program(HERE / "fixed_work.c")
    runs: dict[int, list[str]] = {100: [], 120: []}
    for index, percent in enumerate([100, 100, 120] * 3 + [100]):
        runs[percent].append(f"{index}.er")
        measure(COLLECT, "-o", f"{index}.er", program, percent)

    yield share("a program against itself: anything marked",
                [bool(marked(*pair)) for pair in combinations(runs[100], 2)], at_most=5)
    yield share("a third of a run 20% slower: marked",
                ["second" in marked(*pair) for pair in product(runs[100], runs[120])], at_least=95)
