"""Lines and inline chains, against those of llvm-symbolizer and addr2line."""

import os
import re
from pathlib import Path

import pytest

from addresses import debug_file_of, lines_of, llvm_locate, locate, some_addresses
from harness import need_version, run


def places(chain):
    return [(os.path.basename(frame.file), frame.line) for frame in chain]


def same_places(ours, theirs):
    """Compares files and lines, but not names.

    This is for code in which one function has several symbols, as with glibc's aliases and Rust's
    generic instances.
    """
    return places(ours) == places(theirs)


def same_places_and_names(ours, theirs):
    """Also compares the names of the inlined frames, loosely.

    erprof adds the scope to a name that is not mangled, and drops suffixes such as .part.0, so the
    other tool's name need only be part of ours.
    """
    return same_places(ours, theirs) and all(
        re.sub(r"<.*|\..*", "", other.name) in frame.name
        for frame, other in zip(ours[:-1], theirs))


def assert_agreement(agree, binary, with_symbols=None):
    need_version((13,), "llvm-symbolizer", "--version")  # That is the first to print JSON.
    addresses = some_addresses(with_symbols or binary, 4000)
    chains = locate(binary, addresses)
    llvm_chains = llvm_locate(with_symbols or binary, addresses)
    assert len(chains) == len(llvm_chains) == len(addresses)
    different = [(hex(address), ours, theirs) for address, ours, theirs
                 in zip(addresses, chains, llvm_chains) if not agree(ours, theirs)]
    assert len(different) <= len(addresses) / 1000, (len(different), different[:3])
    assert sum(len(chain) > 1 for chain in chains) > len(chains) / 10


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ()),
    ("g++", ("-gdwarf-4", "-gsplit-dwarf")),
    ("g++", ("-flto", "-gdwarf-4")),
    ("clang++", ("-gdwarf-4",)),
    ("clang++", ("-gdwarf-5", "-gsplit-dwarf")),
])
def test_cxx_agrees_with_llvm(build, compiler, flags):
    assert_agreement(same_places_and_names, build("inlined.cc", *flags, compiler=compiler))


def test_cxx_agrees_with_addr2line_on_whole_paths(build):
    """This needs DWARF 4, since addr2line 2.40 confuses files 0 and 1 of DWARF 5."""
    binary = build("inlined.cc", "-flto", "-gdwarf-4", compiler="g++")
    addresses = some_addresses(binary, 2000)
    answers = run("addr2line", "-a", "-i", "-e", binary, stdin=lines_of(addresses)).stdout
    theirs = [[(os.path.normpath(file), int(line))
               for file, line in re.findall(r"^(/[^:]*):(\d+)", answer, re.MULTILINE)]
              for answer in re.split(r"^0x\w+$", answers, flags=re.MULTILINE)[1:]]
    ours = [[(frame.file, frame.line) for frame in chain if frame.file]
            for chain in locate(binary, addresses)]
    assert len(ours) == len(theirs)
    assert sum(a != b for a, b in zip(ours, theirs)) <= 2


def test_rust_agrees_with_llvm(rust_program):
    assert_agreement(same_places, rust_program)


def test_libc_agrees_with_llvm_through_its_debug_file():
    libc = Path(run("cc", "-print-file-name=libc.so.6").stdout.strip()).resolve()
    debug_file = Path("/usr/lib/debug") / debug_file_of(libc)
    if not debug_file.exists():
        pytest.skip("libc6-dbg is not installed")
    assert_agreement(same_places, libc, debug_file)
