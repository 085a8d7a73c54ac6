"""What a shared library needs and offers."""

import re

from harness import run

PRELOADED = ["liberprof-collector.so", "liberprof-heap.so", "liberprof-io.so", "liberprof-sync.so"]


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


def versions_in_libc():
    """The versions of each function of this machine's glibc, by the function's name."""
    versions = {}
    for file in ("libc.so.6", "libdl.so.2", "libpthread.so.0"):
        for symbol in exported(run("cc", f"-print-file-name={file}").stdout.strip()):
            name, _, version = symbol.replace("@@", "@").partition("@")
            if version != "GLIBC_PRIVATE":
                versions.setdefault(name, set()).add(version)
    return versions
