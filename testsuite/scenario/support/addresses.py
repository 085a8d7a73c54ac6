"""Asks erprof and other tools where addresses lie."""

import json
import os
import random
import re
from collections import namedtuple

from harness import BUILD, need, run

Frame = namedtuple("Frame", "function name file line")


def lines_of(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def locate(binary, addresses, *folders, **options):
    """The inline chain of each address, innermost first."""
    def frame(text):
        function, name, file, line = text.split("|")
        return Frame(function, name, file, int(line))

    output = run(BUILD / "locate-addresses", binary, *folders, stdin=lines_of(addresses), **options)
    return [[frame(text) for text in line.split("\t")] for line in output.stdout.splitlines()]


def llvm_locate(binary, addresses):
    need("llvm-symbolizer")
    output = run("llvm-symbolizer", "--output-style=JSON", "--no-demangle", f"--obj={binary}",
                 stdin=lines_of(addresses))
    return [[Frame(None, frame["FunctionName"],
                   os.path.normpath(frame["FileName"]) if frame["Line"] else "", frame["Line"])
             for frame in json.loads(line)["Symbol"]] for line in output.stdout.splitlines()]


def symbols(binary, nm="nm"):
    """A list of (name, address, size) for the functions in the symbol table."""
    rows = re.findall(r"^(\w+) (\w+) [tTW] (.+)$", run(nm, "-S", binary).stdout, re.MULTILINE)
    return [(name, int(address, 16), int(size, 16)) for address, size, name in rows]


def address_of(binary, name):
    return next(address for symbol, address, _ in symbols(binary) if symbol == name)


def some_addresses(binary, count):
    """Picks addresses at random from all the functions, the same ones on every run."""
    every = sorted({address + offset for _, address, size in symbols(binary)
                    for offset in range(size)})
    return random.Random(1).sample(every, min(count, len(every)))


def debug_file_of(binary):
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]
    return f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
