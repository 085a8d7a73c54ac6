"""A call of the C library looks as the programmer wrote it, whatever the library does inside."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from harness import ANALYZE, COLLECT, collect, folded, need, program_source, report, run

WAITS = ["read", "poll", "pause", "pthread_mutex_lock", "pthread_cond_wait", "pthread_join",
         "sem_wait"]
FORTIFY = ("-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2")
BLOCKED = ("x.er", "-sort", "e.blocked")


def assert_waits_end_in_their_calls(stacks):
    for call in WAITS:
        caller = f"calls_{call}"
        stack, _ = max((line for line in stacks if caller in line[0]), key=lambda line: line[1])
        assert stack[stack.index(caller):] == [caller, call]


@pytest.mark.parametrize("flags", [("-U_FORTIFY_SOURCE",), ("-static",),
                                   ("-U_FORTIFY_SOURCE", "-fno-plt")])
def test_a_wait_ends_in_the_public_call(build, flags):
    if "-fno-plt" in flags and platform.machine() != "x86_64":
        pytest.skip("the call goes through a register")
    collect("--wall", "-o", "x.er", build("libc_calls.c", "-pthread", *flags), "wait")
    assert_waits_end_in_their_calls(folded(*BLOCKED))


@pytest.mark.parametrize("flags", [(), ("-static",), ("-fno-plt",)])
def test_a_wait_after_a_tail_call_stays_in_the_library(build, flags):
    if "-fno-plt" in flags and platform.machine() != "x86_64":
        pytest.skip("the call goes through a register")
    program = build("tail_waits.c", "-pthread", "-O2", "-foptimize-sibling-calls", *flags)
    collect("--wall", "-o", "x.er", program)
    stacks = [stack for stack, _ in sorted(folded(*BLOCKED), key=lambda line: -line[1])]
    assert next(stack for stack in stacks if "sure" in stack)[-2:] == ["sure", "pthread_join"]
    # The code does not tell which of two calls was made, so the private name stays.
    caller, wait = next(stack for stack in stacks if "unsure" in stack)[-2:]
    assert caller == "unsure" and re.match(r"__pthread_[a-z]+join_ex|libc|libpthread", wait)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86-64")
def test_a_static_library_shows_no_inlined_frames_in_a_wait(build):
    collect("--wall", "-o", "x.er", build("inlined_wait.c", "-static", "-g"))
    stack, _ = max(folded(*BLOCKED), key=lambda line: line[1])
    assert stack[-2:] == ["main", "doze"]


def with_mount(source, target, *command):
    """Runs a command in a private mount namespace, in which one folder stands for another."""
    need("unshare", "mount")
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("there is no private mount namespace")
    if not os.path.isdir(target):
        pytest.skip(f"there is no {target}")
    run("unshare", "-rm", "sh", "-c", f'mount --bind {source} {target} && exec "$@"', "sh",
        *command)


def test_the_library_needs_no_debug_information(build):
    program = build("libc_calls.c", "-pthread", "-U_FORTIFY_SOURCE")
    os.mkdir("empty")
    with_mount("empty", "/usr/lib/debug", COLLECT, "--wall", "-o", "x.er", program, "wait")
    with_mount("empty", "/usr/lib/debug", ANALYZE, *BLOCKED, "-export", "folded", "stacks")
    lines = (line.rsplit(" ", 1) for line in Path("stacks").read_text().splitlines())
    assert_waits_end_in_their_calls([(stack.split(";"), int(weight)) for stack, weight in lines])


def test_a_reduced_copy_of_the_library_is_enough(build):
    """The program loads the C library from a system folder that has it only during the run."""
    program = build("libc_calls.c", "-pthread", "-U_FORTIFY_SOURCE",
                    "-Wl,-rpath,/usr/lib/mime")
    os.mkdir("lib")
    for path in re.findall(r"=> (\S+)", run("ldd", program).stdout):
        shutil.copy(path, "lib")
    with_mount("lib", "/usr/lib/mime", COLLECT, "--wall", "-o", "x.er", program, "wait")
    assert "/usr/lib/mime/libc.so" in str(report("x.er", "-object_list"))
    assert_waits_end_in_their_calls(folded(*BLOCKED))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_io_goes_to_the_line_that_asked_for_it(build, compiler):
    program = build("libc_calls.c", "-pthread", *FORTIFY, compiler=compiler)
    collect("-i", "on", "-o", "x.er", program, stdin="fourtwo and more\n")
    moved = {stack[-1]: weight for metric in ("e.ioreadbytes", "e.iowritebytes")
             for stack, weight in folded("x.er", "-sort", metric)}
    assert moved == {"calls_read": 4, "calls_fgets": 3, "calls_getchar": 1, "calls_printf": 2}
    source = program_source("libc_calls.c").read_text().splitlines()
    top = report("x.er", "-sort", "e.ioreadbytes", "-lines")["rows"][1]
    assert source[top["line"] - 1].startswith("CALLER(read,")
