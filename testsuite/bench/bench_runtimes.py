"""Real programs in several languages: the same output, honest totals and whole stacks."""

import shutil
import sys
from collections.abc import Iterator

from frame import ANALYZE, COLLECT, HERE, SOURCE, Figure, Word, measure, report

RUNTIMES = HERE / "runtimes"


def commands() -> Iterator[tuple[str, list[Word]]]:
    if shutil.which("xz"):
        yield "xz -T2", ["sh", "-c", f"head -c 6000000 {sys.executable}"
                         " | xz -T2 --block-size=1MiB | cksum"]
    yield "Python pool", [sys.executable, RUNTIMES / "pool.py"]
    if shutil.which("node"):
        yield "Node.js", ["node", RUNTIMES / "words.js"]
    if shutil.which("javac"):
        measure("javac", "-d", ".", RUNTIMES / "Words.java")
        yield "Java", ["java", "Words"]
    if shutil.which("rustc"):
        measure("rustc", "-O", "-o", "rust-words", RUNTIMES / "words.rs")
        yield "Rust", ["./rust-words"]
    if shutil.which("go"):
        measure("go", "build", "-o", "go-words", RUNTIMES / "words.go")
        yield "Go", ["./go-words"]
    if shutil.which("gfortran"):
        measure("gfortran", "-O2", "-fopenmp", "-o", "waves", RUNTIMES / "waves.f90")
        yield "Fortran, OpenMP", ["./waves"]
    measure(SOURCE / "configure", "CC=cc")
    yield "make -j2", ["sh", "-c", "make -s clean; make -s -j2 | sort"]


def figures(name: str, command: list[Word]) -> Iterator[Figure]:
    plain = measure(*command)
    profiled = measure(COLLECT, "-p", "hi", "-O", "x.er", *command)
    yield Figure(f"{name}: same output", [float(plain.stdout == profiled.stdout)], at_least=1)

    rows = report("x.er", "-functions")["rows"]
    seconds = {row["name"]: row["e.totalcpu"] for row in rows}
    yield Figure(f"{name}: <Total> / wait4, collect included",
                 [seconds["<Total>"] / profiled.cpu_s], "x", at_least=0.97, at_most=1.03)
    yield Figure(f"{name}: <unsampled>", [100 * seconds.get("<unsampled>", 0) / seconds["<Total>"]],
                 "%", at_most=10)

    jit = {row["name"] for row in rows if row.get("object") == "[jit]"}
    lines = measure(ANALYZE, "x.er", "-sort", "e.samples", "-export", "folded", "-").stdout
    whole = counted = 0
    for line in lines.splitlines():
        text, _, samples = line.rpartition(" ")
        stack = text.split(";")
        if stack[0] != "<truncated>":
            whole += int(samples)
        if stack[0] != "<truncated>" or jit.isdisjoint(stack[1:2]):
            counted += int(samples)
    yield Figure(f"{name}: whole native stacks", [100 * whole / counted], "%", at_least=99,
                 detail=f"{counted} samples")


def run() -> Iterator[Figure]:
    for name, command in commands():
        yield from figures(name, command)
