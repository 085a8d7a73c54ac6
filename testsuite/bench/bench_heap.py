"""Heap tracing beside heaptrack, on Python with its own allocator switched off."""

from collections.abc import Iterator
from pathlib import Path

from frame import ANALYZE, COLLECT, Figure, Word, measure, need, paired, wall_ms

SCRIPT = """
import json
for _ in range(3):
    rows = [{"id": i, "name": str(i) * (i % 7), "tags": [i, i + 0.5]} for i in range(50000)]
    sorted(json.loads(json.dumps(rows)), key=lambda row: row["name"])
"""
PROGRAM = ("/usr/bin/python3", "-c", SCRIPT)
ENVIRONMENT = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}


def elapsed_ms(*tool: Word) -> float:
    return measure(*tool, *PROGRAM, env=ENVIRONMENT).wall_s * 1000


def run() -> Iterator[Figure]:
    need("heaptrack", "heaptrack_print", PROGRAM[0])
    yield paired("Python: collect -H on / heaptrack",
                 lambda: elapsed_ms(COLLECT, "-O", "all.er", "-H", "on"),
                 lambda: elapsed_ms("heaptrack", "-o", "theirs"), pairs=3, at_most=1)
    theirs, = Path().glob("theirs.*")
    yield paired("Python: analyze -heap / heaptrack_print",
                 wall_ms(ANALYZE, "all.er", "-limit", 10, "-allocs", "-leaks", "-heappeak"),
                 wall_ms("heaptrack_print", theirs), pairs=3, at_most=1)
    our_size = sum(path.stat().st_size for path in Path("all.er").rglob("*") if path.is_file())
    their_size = theirs.stat().st_size
    yield Figure("Python: size of the experiment / heaptrack's", [our_size / their_size], "x",
                 at_most=2, detail=f"{our_size // 1024} KB / {their_size // 1024} KB")
    yield paired("Python: collect -H sample / plain",
                 lambda: elapsed_ms(COLLECT, "-O", "some.er", "-p", "off", "-H", "sample"),
                 elapsed_ms, pairs=21, at_most=1.05)
