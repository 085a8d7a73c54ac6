"""bench_reporting.py's comparison, on Python and SQLite."""

from collections.abc import Iterator

from bench_reporting import compare
from frame import Figure
from recorders import database, interpreter


def run() -> Iterator[Figure]:
    yield from compare("python", interpreter(10))
    yield from compare("sqlite", database())
