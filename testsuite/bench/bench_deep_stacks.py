"""How much slower a time-stamp loop runs (see turns.py) with 4 MB of live stack.

The stack is 16,000 frames of numbers and pointers, or recursion with a return address in every 16
bytes, or such recursion going up and down all the time, so that megabytes are new at each sample.
collect widens its period to pay for them; the detail says how far, and gives the mean of the whole
run, with its first key frame.
"""

from collections.abc import Iterator

from frame import Figure, number, report
from turns import OURS, ours, take_turns


def run() -> Iterator[Figure]:
    for stack in ("large-frames", "recursion", "up-and-down"):
        profilers = {f"{OURS} -p {rate}": ours(f"{rate}.er", "-p", rate) for rate in ("on", "hi")}
        plain, copies = take_turns(stack, profilers, 7, rounds_in_a_block=11)
        for name, copy in copies.items():
            mean = copy.cpu_ns / copy.useful_ns / (plain.cpu_ns / plain.useful_ns) - 1
            yield Figure(f"slowdown with 4 MB of stack, {stack}: {name}",
                         [100 * part for part in copy.slowdowns], "%", at_most=5,
                         detail=f"mean {number(100 * mean)}%; a sample every "
                                f"{number(copy.cpu_ns / copy.samples / 1e6)} ms")
        header = report("on.er", "hi.er", "-header")
        yield Figure(f"whole stacks of 4 MB, {stack}",
                     [100 * header["complete_stacks"] / header["samples"]], "%", at_least=100,
                     detail=f"{header['samples']} samples")
