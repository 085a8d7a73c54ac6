"""Measures what profilers take from a thread, with stamp_loop.c.

A profiler costs a percent or two, and a virtual machine's own interruptions vary by more than that
from one second to the next. So a copy of the loop runs under each profiler, and one under none, all
on one CPU; they take short turns, in a shuffled order. A copy's loss is its CPU
time outside the loop's own steps, less the share that the unprofiled copy lost in the same rounds.
Each value is the mean of a block of rounds, so that rare costs count too.
"""

import os
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from ctypes.util import find_library
from dataclasses import dataclass, field
from pathlib import Path

from frame import COLLECT, HERE, Word, compile_program, measure, report

# Each turn starts with cold caches, which would distort a turn shorter than this.
TURN_MS = 40

OURS = "collect"
EMPTY_HANDLER = "an empty handler"
PERF_DWARF = "perf, DWARF"


@dataclass
class Profiler:
    """How to run the loop under one profiler, and how to count the samples afterwards."""

    prefix: list[Word]
    count_samples: Callable[["Copy"], int]
    suffix: list[Word] = field(default_factory=list)


class Copy:
    """One running loop. After `finish`, it has its samples and all the CPU time of its command."""

    def __init__(self, command: list[Word], cpu: int) -> None:
        self.process = subprocess.Popen(
            ["taskset", "-c", str(cpu), *map(str, command)], text=True, bufsize=1,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.blocks: list[tuple[float, float]] = []  # CPU time, and the loop's own part, in ns.
        self.slowdowns: list[float] = []  # For each block, as a fraction.
        self.last_output = ""
        self.samples = 0
        self.command_cpu_s = 0.0

    def take_turn(self, milliseconds: float) -> tuple[int, int]:
        assert self.process.stdin and self.process.stdout
        print(milliseconds, file=self.process.stdin)
        for line in self.process.stdout:
            if times := re.fullmatch(r"(\d+) (\d+)\n", line):
                return int(times[1]), int(times[2])
            self.last_output += line
        raise subprocess.CalledProcessError(self.process.wait(), self.process.args,
                                            stderr=self.last_output)

    def finish(self) -> None:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.close()
        self.last_output = self.process.stdout.read()
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if status:
            raise subprocess.CalledProcessError(self.process.returncode, self.process.args,
                                                stderr=self.last_output)
        self.command_cpu_s = usage.ru_utime + usage.ru_stime

    @property
    def cpu_ns(self) -> float:
        return sum(cpu_ns for cpu_ns, _ in self.blocks)

    @property
    def useful_ns(self) -> float:
        return sum(useful_ns for _, useful_ns in self.blocks)

    @property
    def sample_costs_us(self) -> list[float]:
        """For each block, the time that the loop lost, divided by the samples taken in that time.
        """
        period_us = self.cpu_ns / self.samples / 1000
        return [period_us * slowdown / (1 + slowdown) for slowdown in self.slowdowns]


def ours(experiment: str, *options: Word) -> Profiler:
    return Profiler([COLLECT, "-O", experiment, *options],
                    lambda _: int(report(experiment, "-header")["samples"]))


def empty_handler(signal: str, period_us: int) -> Profiler:
    return Profiler([], lambda copy: int(copy.last_output), [signal, period_us * 1000])


def perf(data: str, period_us: int, *options: Word) -> Profiler:
    command: list[Word] = ["perf", "--buildid-dir", Path("perf-cache").resolve()]
    return Profiler(
        [*command, "record", "-q", "-o", data, "-e", "cpu-clock", "-c", period_us * 1000, *options],
        lambda _: len(measure(*command, "script", "-i", data, "-G", "-F", "tid").stdout.split()))


def number_after(label: str, text: str) -> int:
    return int(re.findall(rf"{label}\s*(\d+)", text)[0])


def peers(period_us: int) -> dict[str, Profiler]:
    """Returns the other profilers that are installed, set to this period."""
    found = {}
    if shutil.which("perf"):
        found["perf, frame pointers"] = perf("fp.data", period_us, "--call-graph", "fp")
        found[PERF_DWARF] = perf("dwarf.data", period_us, "--call-graph", "dwarf")
        found["perf, DWARF, -z"] = perf("z.data", period_us, "--call-graph", "dwarf", "-z")
    if shutil.which("gprofng"):
        found["gprofng"] = Profiler(
            ["gprofng", "collect", "app", "-O", "gprofng.er", "-p", f"{period_us}u"],
            lambda _: number_after("Packets:", measure("gprofng", "display", "text", "-dprofile",
                                                       "gprofng.er").stdout))
    if library := find_library("profiler"):
        found["gperftools"] = Profiler(
            ["env", f"LD_PRELOAD={library}", "CPUPROFILE=gperftools.prof",
             f"CPUPROFILE_FREQUENCY={1_000_000 // period_us}"],
            lambda copy: number_after("evictions/bytes =", copy.last_output))
    return found


def run_block(copies: list[Copy], round_count: int, order: random.Random) -> None:
    turns: dict[Copy, list[tuple[int, int]]] = {copy: [] for copy in copies}
    for _ in range(round_count):
        for copy in order.sample(copies, len(copies)):
            turns[copy].append(copy.take_turn(TURN_MS))
    for copy, times in turns.items():
        copy.blocks.append((sum(cpu for cpu, _ in times), sum(useful for _, useful in times)))


def take_turns(stack: str, profilers: Mapping[str, Profiler], block_count: int,
               rounds_in_a_block: int = 3) -> tuple[Copy, dict[str, Copy]]:
    """Returns the unprofiled copy, and the others by name. One that cannot start is left out."""
    program = Path("stamp_loop").resolve()
    if not program.exists():
        compile_program(HERE / "stamp_loop.c")
    cpu = max(os.sched_getaffinity(0))
    plain = Copy([program, stack], cpu)
    plain.take_turn(0)
    copies = {name: Copy([*profiler.prefix, program, stack, *profiler.suffix], cpu)
              for name, profiler in profilers.items()}
    for name, copy in list(copies.items()):
        try:
            copy.take_turn(0)
        except (subprocess.CalledProcessError, BrokenPipeError):
            if name.startswith(OURS):
                raise
            print(f"{name} left out: {copy.last_output}", file=sys.stderr)
            del copies[name]

    order = random.Random(1)
    for _ in range(block_count):
        run_block([plain, *copies.values()], rounds_in_a_block, order)
    plain.finish()
    for name, copy in copies.items():
        copy.finish()
        copy.samples = profilers[name].count_samples(copy)
        copy.slowdowns = [(cpu_ns / useful_ns) / (plain_cpu_ns / plain_useful_ns) - 1
                          for (cpu_ns, useful_ns), (plain_cpu_ns, plain_useful_ns)
                          in zip(copy.blocks, plain.blocks)]
    return plain, copies
