"""The time that one sample takes from the thread, beside an empty signal handler's and the peers'.

It is the time that a time-stamp loop loses (see turns.py), over the samples really taken. For
collect that includes the signal at each scheduler tick, by which it samples system time; at -p hi
there is one for every four samples. The empty handler has the same kind of perf event. The loop
runs under a steady stack of 7 KB, or under 4 KB with up to 5 KB more that is new at each sample and
full of heap pointers, much as a compiler's is.
"""

from collections.abc import Iterator

from frame import Figure, ratio
from turns import EMPTY_HANDLER, OURS, empty_handler, ours, peers, take_turns

# With fewer samples than this, the cost of one cannot be estimated.
LEAST_SAMPLES = 200


def run() -> Iterator[Figure]:
    for stack, period_us, block_count in (("steady", 100, 7), ("changing", 100, 7),
                                          ("steady", 1000, 21), ("changing", 1000, 15)):
        profilers = {OURS: ours("run.er", "-p", f"{period_us}u"),
                     EMPTY_HANDLER: empty_handler("urg", period_us)}
        with_peers = (stack, period_us) == ("changing", 1000)
        if with_peers:
            profilers["an empty handler, by sigtrap"] = empty_handler("trap", period_us)
            profilers.update(peers(period_us))
        _, copies = take_turns(stack, profilers, block_count)
        yield ratio(f"a sample / an empty handler's, {stack} stack, {period_us / 1000:g} ms",
                    copies[OURS].sample_costs_us, copies[EMPTY_HANDLER].sample_costs_us,
                    unit="us", at_most=1.3)
        for name, copy in copies.items() if with_peers else ():
            asked = copy.cpu_ns / period_us / 1000
            taken = f"took {copy.samples:,} of {asked:,.0f} samples"
            if copy.samples >= LEAST_SAMPLES:
                yield Figure(f"a sample: {name}", copy.sample_costs_us, "us", detail=taken)
            else:
                yield Figure(f"samples taken: {name}", [100 * copy.samples / asked], "%",
                             detail=f"{taken}, too few to cost")
