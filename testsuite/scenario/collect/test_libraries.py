"""The libraries that enter other programs bring nothing with them."""

import re

import pytest

from harness import BUILD, SOURCE, run
from libraries import exported, needed

PRELOADED = ["liberprof-collector.so", "liberprof-heap.so", "liberprof-io.so", "liberprof-sync.so"]


def names(library):
    return {name.partition("@")[0] for name in exported(library)}


def declared(header):
    text = re.sub(r"/\*.*?\*/", "", (SOURCE / "collector" / "api" / header).read_text(), flags=re.S)
    return set(re.findall(r"\b((?:erprof|collector)_\w+)\(", text))


def with_fortran_names(functions):
    return functions | {f"{name}_" for name in functions}


@pytest.mark.parametrize("library", [*PRELOADED, "liberprof.so"])
def test_it_needs_libc_alone(library):
    assert needed(BUILD / ".libs" / library) == {"libc.so.6"}


@pytest.mark.parametrize("library", PRELOADED)
def test_it_exports_only_wrappers_and_the_api(library):
    wrappable = set()
    for name in ("libc.so.6", "libstdc++.so.6"):
        wrappable |= names(run("c++", f"-print-file-name={name}").stdout.strip())
    # From 2.38, glibc has each scanf function under a second name, which an older glibc lacks.
    own = {name for name in names(BUILD / ".libs" / library)
           if name.replace("__isoc23_", "__isoc99_") not in wrappable}
    api = with_fortran_names(declared("collectorAPI.h"))
    # liberprof reaches the preload library through the first of these, and the tracers through the
    # second.
    links = {"erprof_collector_request", "erprof_tracing"}
    assert own == (api | links if library == "liberprof-collector.so" else set())


def test_liberprof_exports_its_headers_and_nothing_else():
    api = declared("erprof.h") | with_fortran_names(declared("collectorAPI.h"))
    shared = exported(BUILD / ".libs" / "liberprof.so")
    assert {name.partition("@@ERPROF_")[0] for name in shared} == api and not shared & api
    static = run("nm", "--defined-only", "--extern-only", "-j", BUILD / "liberprof.a").stdout
    assert set(static.split()) == api
