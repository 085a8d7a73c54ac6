"""What collect adds to programs, threads and processes that do nothing."""

from collections.abc import Iterator
from pathlib import Path

from frame import (COLLECT, HERE, Figure, Word, compile_program, measure, need, paired,
                   recorded_bytes, wall_ms)

THREADS = 2000
PROCESSES = 200


def size_of_recording(*command: Word) -> int:
    measure(COLLECT, "-O", "size.er", *command)
    return recorded_bytes(Path("size.er"))


def run() -> Iterator[Figure]:
    program = compile_program(HERE / "empty_threads.c", "-pthread")

    def thread_us(*prefix: Word) -> float:
        return int(measure(*prefix, program, THREADS, 0).stdout) / 1000

    yield paired("empty thread, with collect / without", lambda: thread_us(COLLECT), thread_us,
                 unit="us", at_most=3)

    def process_us(*prefix: Word) -> float:
        script = f"for i in $(seq {PROCESSES}); do /bin/true; done"
        return measure(*prefix, "sh", "-c", script).cpu_s * 1e6 / PROCESSES

    yield paired("CPU time to run /bin/true from a shell, with collect / without",
                 lambda: process_us(COLLECT, "-O", "shell.er"), process_us, pairs=9, unit="us")

    base = size_of_recording(program, 0, 0)
    yield Figure("disk for an empty thread",
                 [(size_of_recording(program, THREADS, 0) - base) / THREADS], "B", at_most=1024)
    yield Figure("disk for an empty forked process",
                 [(size_of_recording(program, 0, PROCESSES) - base) / PROCESSES], "B",
                 at_most=16384)
    yield Figure("disk for all of collect /bin/true", [size_of_recording("/bin/true")], "B",
                 at_most=16384)

    need("gprofng")
    yield paired("collect /bin/true / gprofng collect app", wall_ms(COLLECT, "/bin/true"),
                 wall_ms("gprofng", "collect", "app", "/bin/true"), pairs=51, at_most=1)
