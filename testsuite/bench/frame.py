"""What every benchmark shares.

A benchmark is a file bench_NAME.py beside this one, with a function
`run() -> Iterator[Figure]` that is called in an empty folder.
"""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]
BUILD = Path(os.environ.get("ERPROF_BUILD", SOURCE / "build")).resolve()
PROGRAMS = SOURCE / "testsuite" / "programs"
COLLECT, ANALYZE, HWCTABLE = (BUILD / name for name in ("collect", "analyze", "hwctable"))

Word = str | int | Path


class Unavailable(Exception):
    """This machine lacks something that the benchmark needs."""


@dataclass
class Figure:
    """One row of the table: the median of `values`, their quartiles, and the target.

    With no values it is a row that was not measured, and `detail` says why.
    """

    name: str
    values: Sequence[float]
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def has_target(self) -> bool:
        return self.at_most is not None or self.at_least is not None

    @property
    def is_met(self) -> bool:
        return ((self.at_most is None or self.median <= self.at_most)
                and (self.at_least is None or self.median >= self.at_least))


@dataclass
class Usage:
    """What a command cost, with the children that it waited for."""

    wall_s: float
    cpu_s: float
    stdout: str


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def need(*tools: str) -> None:
    for tool in tools:
        if not shutil.which(tool):
            raise Unavailable(f"{tool} is not installed")


def measure(*command: Word, env: dict[str, str] | None = None) -> Usage:
    """Runs a command, which must succeed. `env` adds to the environment."""
    words = [str(word) for word in command]
    environment = {**os.environ, **(env or {})}
    with open("stdout.txt", "w+", errors="replace") as out, open("stderr.txt", "w+") as err:
        streams = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                   (os.POSIX_SPAWN_DUP2, out.fileno(), 1), (os.POSIX_SPAWN_DUP2, err.fileno(), 2)]
        start = time.perf_counter()
        pid = os.posix_spawnp(words[0], words, environment, file_actions=streams)
        _, status, usage = os.wait4(pid, 0)
        wall_s = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words,
                                                stderr=err.read())
        return Usage(wall_s, usage.ru_utime + usage.ru_stime, out.read())


def peak_mb(*command: Word) -> float:
    """Returns a command's peak resident memory.

    It is measured through another process, since a direct child would inherit Python's own peak.
    """
    need("time")
    measure("time", "-f", "%M", "-o", "peak.txt", *command)
    return int(Path("peak.txt").read_text()) / 1024


def compile_program(source: Path, *flags: Word) -> Path:
    """Builds into the current folder as users do: optimised, with no frame pointers."""
    output = Path(source.stem).resolve()
    measure("c++" if source.suffix == ".cc" else "cc", "-O2", "-g", "-fomit-frame-pointer",
            f"-I{PROGRAMS}", source, "-o", output, *flags)
    return output


def interleaved(sides: Sequence[Callable[[], float]], rounds: int) -> list[list[float]]:
    """Runs the sides in turn, and returns the costs of each.

    Every other round runs in reverse order, so that a drift in the machine's speed favours none.
    """
    costs: list[list[float]] = [[] for _ in sides]
    for round_number in range(rounds):
        for side, its_costs in list(zip(sides, costs))[::-1 if round_number % 2 else 1]:
            its_costs.append(side())
    return costs


def ratio(name: str, firsts: Sequence[float], seconds: Sequence[float], *, unit: str = "ms",
          at_most: float | None = None, at_least: float | None = None) -> Figure:
    """The ratios, round by round, of two sides of interleaved()."""
    detail = " / ".join(f"{number(statistics.median(side))} {unit}" for side in (firsts, seconds))
    return Figure(name, [a / b for a, b in zip(firsts, seconds)], "x", at_most, at_least, detail)


def paired(name: str, first: Callable[[], float], second: Callable[[], float], *, pairs: int = 15,
           unit: str = "ms", at_most: float | None = None, at_least: float | None = None,
           warm_up: bool = True) -> Figure:
    """The ratios first() / second(), both of which return a cost in `unit`."""
    if warm_up:
        first()
        second()
    firsts, seconds = interleaved([first, second], pairs)
    return ratio(name, firsts, seconds, unit=unit, at_most=at_most, at_least=at_least)


def absent(name: str, peer: str) -> Figure:
    """Returns the row for another profiler that is not installed on this machine."""
    return Figure(name, [], detail=f"{peer} is not installed")


def wall_ms(*command: Word) -> Callable[[], float]:
    """One side of paired(): the elapsed time of a command."""
    return lambda: measure(*command).wall_s * 1000


def report(*arguments: Word) -> Any:
    """The last report of an analyze command line, parsed from JSON."""
    return json.loads(measure(ANALYZE, "-printmode", "json", *arguments).stdout.splitlines()[-1])


def recorded_bytes(experiment: Path) -> int:
    """The size of an experiment's files, archived binaries aside."""
    def is_binary(path: Path) -> bool:
        return "archive" in path.relative_to(experiment).parts[0]

    return sum(path.stat().st_size for path in experiment.rglob("*")
               if path.is_file() and not is_binary(path))
