"""How much slower a time-stamp loop runs (see turns.py), at the default period of 4 ms.

The loop's stack is that of the sample_cost benchmark. The peers are asked for the same period.
"""

from collections.abc import Iterator

from frame import Figure
from turns import EMPTY_HANDLER, OURS, empty_handler, ours, peers, take_turns

PERIOD_US = 4000


def run() -> Iterator[Figure]:
    profilers = {OURS: ours("run.er"), EMPTY_HANDLER: empty_handler("urg", PERIOD_US),
                 **peers(PERIOD_US)}
    _, copies = take_turns("changing", profilers, 15, rounds_in_a_block=6)
    for name, copy in copies.items():
        yield Figure(f"slowdown at 4 ms: {name}", [100 * part for part in copy.slowdowns], "%",
                     at_most=1 if name == OURS else None, detail=f"{copy.samples:,} samples")
