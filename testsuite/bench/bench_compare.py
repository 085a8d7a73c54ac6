"""How often -compare marks a change that is not there, and one that is.

Each of 20 rounds runs the program as it is and slowed, and compares both with the run before.
"""

from collections.abc import Iterator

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
    measure(COLLECT, "-o", "0.er", program, 100)
    false_alarms, found = [], []
    for turn in range(20):
        base, slower, same = f"{turn}.er", f"slower-{turn}.er", f"{turn + 1}.er"
        measure(COLLECT, "-o", slower, program, 120)
        measure(COLLECT, "-o", same, program, 100)
        false_alarms.append(bool(marked(base, same)))
        found.append("second" in marked(base, slower))
    yield share("a program against itself: anything marked", false_alarms, at_most=5)
    yield share("a third of a run 20% slower: marked", found, at_least=95)
