"""Building on a machine that lacks things."""

import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, TIMEOUT_S, collect, folded, program_source, run
from host import need_x86_64

COMPAT = SOURCE / "compat" / "libiberty"


def test_configure_names_all_that_is_missing_at_once(tmp_path):
    if (SOURCE / "config.status").exists():
        pytest.skip("the source tree is configured in place")
    message = run(SOURCE / "configure", "-q", "--with-libedit", f"PKG_CONFIG_LIBDIR={tmp_path}",
                  "PKG_CONFIG_PATH=", "ac_cv_lib_iberty_cplus_demangle=no", status=1).stderr
    optional, required = message.split("error:")
    assert re.search("Debian.*Fedora.*conda-forge", required)
    assert re.findall(r"^  (\w+)", required, re.M) == [
        "libelf", "libdw", "libzstd", "liblzma", "zlib", "jansson", "libiberty", "libedit"]
    assert re.search("liblzma-dev +xz-devel +liblzma-devel", required)
    assert "libcapstone-dev" in optional and "no disassembly" in optional


def test_the_stand_ins_for_the_headers_of_libiberty_are_complete_and_right():
    if not Path("/usr/include/libiberty").is_dir():
        pytest.skip("libiberty's own headers are not installed")
    text = "".join(header.read_text() for header in sorted(COMPAT.glob("*.h")))
    archive = run("cc", "-print-file-name=libiberty.a").stdout.strip()
    offered = set(re.findall(r" T (\w+)", run("nm", archive).stdout))
    used = set(re.findall(r" U (\w+)", run("nm", *BUILD.rglob("*.o")).stdout))
    assert "xmalloc" in offered & used
    assert offered & used <= set(re.findall(r"(\w+)\(", text))

    # The compiler refuses a second declaration that differs from the first.
    lines = ["#define HAVE_DECL_BASENAME 1", "#include <stddef.h>"]
    lines += [f"#include <libiberty/{header.name}>" for header in COMPAT.glob("*.h")]
    lines += re.findall(r"^\w[^;{#]*\);", text, re.M)
    lines += [f'_Static_assert({name} == {value}, "");'
              for name, value in re.findall(r"#define (DMGL_\w+) (.*)", text)]
    lines += ['_Static_assert(INSERT == 1 && !NO_INSERT && !offsetof(struct fibheap, nodes), "");']
    run("cc", "-fsyntax-only", "-xc", "-", stdin="\n".join(lines))


def test_without_sudo_the_demo_says_what_is_missing_and_what_to_do(tmp_path):
    shutil.copytree(SOURCE / "scripts", "tree/scripts")
    Path("bin").mkdir()
    for tool in "bash", "comm", "dirname", "make", "sed", "sort", "uname":
        Path("bin", tool).symlink_to(shutil.which(tool))
    Path("bin/dpkg-query").write_text("#!/bin/sh\necho installed make\n")
    Path("bin/dpkg-query").chmod(0o755)
    # bash takes EUID from the environment, so root can play a user who is not.
    environment = {"PATH": str(Path("bin").resolve()), "EUID": "65534"}
    message = run("tree/scripts/demo", env=environment, status=1).stderr
    assert re.search("missing: .*libdw-dev.*cannot use sudo.*Without root", message, re.S)
    assert "programs: cc autoreconf automake libtoolize pkg-config." in message
    assert "multilib" not in message


@pytest.fixture(scope="module")
def lean_analyze(tmp_path_factory):
    """An analyze without Capstone and libedit. Only the files that test for them are compiled."""
    folder = tmp_path_factory.mktemp("lean")
    config = (BUILD / "config.h").read_text()
    (folder / "config.h").write_text(re.sub("#define HAVE_(CAPSTONE|LIBEDIT) 1", "", config))
    sources = [path for path in (SOURCE / "analyzer").rglob("*.c")
               if re.search("HAVE_(CAPSTONE|LIBEDIT)|/arch_ops.h", path.read_text())]
    show = "show: ; @echo $(CC) $(AM_CFLAGS) $(AM_CPPFLAGS); echo $(analyze_LDADD) $(LIBS)"
    compiler, libraries = (line.split() for line in run(
        "make", "-s", "-C", BUILD, "-o", "Makefile", "--eval", show, "show").stdout.splitlines())
    libraries = [re.sub(r"(.*)\.la$", r".libs/\1.a", word) for word in libraries
                 if word not in ("-lcapstone", "-ledit")]
    run(*compiler, f"-I{folder}", *sources, "analyzer/cli/main.o", "-o", folder / "analyze",
        *libraries, cwd=BUILD)
    return folder / "analyze"


def test_without_capstone_stacks_are_cut_and_never_wrong(lean_analyze, build):
    need_x86_64("only its instructions are decoded by Capstone")
    program = build("hand_written.c", program_source("hand_written_x86_64.s"),
                    "-fno-stack-clash-protection")
    collect("-o", "run.er", "-p", "hi", program)
    whole = [";".join(frames) for frames, _ in folded("run.er")]
    result = run(lean_analyze, "run.er", "-export", "folded", "-")
    lean = [line.rpartition(" ")[0] for line in result.stdout.splitlines()]
    assert any(each.endswith(";main;realigns_and_calls;leaf") for each in whole)
    assert "<truncated>;realigns_and_calls;leaf" in lean
    for stack in lean:
        if stack.startswith("<truncated>;"):
            tail = stack.removeprefix("<truncated>")
            assert any(f";{each}".endswith(tail) for each in whole), stack
        else:
            assert stack in whole
    assert "without Capstone" in run(lean_analyze, "run.er", "-functions").stderr
    assert "without Capstone" in run(lean_analyze, "run.er", "-disasm", "leaf", status=1).stderr


def test_compiled_code_loses_nothing_without_capstone(lean_analyze, build):
    collect("-o", "run.er", "-p", "hi", build("obedient.c", "-pthread"), "first=50")
    result = run(lean_analyze, "run.er", "-export", "folded", "-", "-functions")
    assert re.search("^_start;.*;main;.*first", result.stdout, re.M)
    assert "Capstone" not in result.stderr


def test_without_libedit_a_terminal_is_told_why_there_is_no_prompt(lean_analyze):
    collect("-o", "run.er", "true")
    ours, theirs = pty.openpty()
    result = subprocess.run([lean_analyze, "run.er"], stdin=theirs, capture_output=True, text=True,
                            timeout=TIMEOUT_S)
    os.close(ours)
    os.close(theirs)
    assert result.returncode == 1 and "without libedit" in result.stderr
