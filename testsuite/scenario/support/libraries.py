"""What a shared library needs and offers."""

import re

from harness import run


def needed(library):
    """The libraries that it links, except the dynamic loader, which is part of libc."""
    names = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", library).stdout)
    return {name for name in names if not name.startswith("ld-linux")}


def exported(library):
    """The symbols that it exports, each with its version if it has one."""
    rows = [line.split() for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()]
    return {name for _, kind, name in rows if kind != "A"}


def imported(library):
    """The names, without versions, that the loader must find for it in other libraries."""
    rows = [line.split() for line in run("nm", "-D", "-u", library).stdout.splitlines()]
    return {name.partition("@")[0] for _, name in rows}
