"""Stacks, against libdwfl and against programs whose call chains are known."""

import json
import os
import re
import sys

import pytest

from guest import ENVIRONMENT, RUN_IN_GUEST
from harness import BUILD, collect, folded, need, need_version, program_source, report, run, share

KNOWN_CHAINS = [
    "_start;main;in_signal;handler;leaf",
    "_start;main;realigned;leaf",
    "_start;main;through_plt",
    "_start;main;in_vdso",
    "in_thread;" + "recursive;" * 301 + "leaf",
    "_start;main;without_cfi;leaf",
    "_start;main;in_jit;leaf",
    "_start;main;in_jit;compiled script.js:1",
    "coroutine;leaf",
]


def assert_known_chains(stacks):
    sampled = [(stack, weight) for stack, weight in stacks if stack != ["<unsampled>"]]
    shares = {chain[-40:]: share(sampled, chain) for chain in KNOWN_CHAINS}
    assert all(0.05 < value < 0.3 for value in shares.values()), shares
    assert share(sampled, "<truncated>") < 0.02, [s for s, _ in sampled if "<truncated>" in s]


def compare_with_libdwfl(*command):
    collect("-O", "raw.er", "--unfiltered", "-p", "0.1", *command)
    result = run(BUILD / "unwind-oracle", "raw.er")
    totals = json.loads(result.stdout)
    assert totals["samples"] > 15 and totals["reused_frames"] > 0
    assert totals["wrongly_reused"] == 0
    # Start-up and exit run a little code that has no CFI, which libdwfl cannot unwind. So a few
    # samples may differ.
    allowed = totals["samples"] / 1000 + 5
    assert totals["samples"] - totals["agreeing"] <= allowed, result.stderr
    assert totals["samples"] - totals["complete"] <= allowed, result.stderr


def test_awkward_frames_agree_with_libdwfl(build):
    compare_with_libdwfl(build("awkward_frames.c", "-pthread"))


def test_python_agrees_with_libdwfl():
    compare_with_libdwfl(sys.executable, "-c", "import json, re\n"
                         "for i in range(30000): re.sub(r'\\d', '', json.dumps({i: [str(i)] * 9}))")


@pytest.mark.parametrize("flags", [
    (),
    ("-fno-asynchronous-unwind-tables", "-gz", "-no-pie"),  # Only .debug_frame.
])
def test_known_chains_survive_the_filter(build, flags):
    jit_map = collect("-o", "run.er", "-p", "hi", build("awkward_frames.c", "-pthread", *flags),
                      "all").stdout.strip()
    os.remove(jit_map)
    assert_known_chains(folded("run.er"))


def assert_complete(experiment):
    header = report(experiment, "-header")
    assert header["samples"] > 15
    assert header["samples"] - header["complete_stacks"] <= header["samples"] / 100 + 3, [
        stack for stack, _ in folded(experiment) if "<truncated>" in stack]


def test_rust_stacks_are_complete(rust_program):
    collect("-o", "run.er", "-p", "0.25", rust_program)
    assert_complete("run.er")
    assert share(folded("run.er"), "inlined::sort_and_count") > 0.7


def test_stripped_go_has_names_and_complete_stacks():
    need_version((1, 18), "go", "version")  # Older tables of functions are not read.
    run("go", "build", "-ldflags=-s -w", "-o", "goroutines", program_source("goroutines.go"))
    # The ring engine cannot follow a signal handler back to the stack that it interrupted.
    collect("-o", "run.er", "-p", "hi", "./goroutines",
            env={**os.environ, "GODEBUG": "asyncpreemptoff=1"})
    assert_complete("run.er")
    assert share(folded("run.er"), "runtime.goexit;main.main.func1;main.grow") > 0.1


def test_known_chains_on_aarch64_are_read_here(guest_max):
    """The emulator is too slow for the shares to hold, so only the chains are checked."""
    sysroot = run(RUN_IN_GUEST, "--sysroot", env=ENVIRONMENT).stdout.strip()
    program = guest_max.compile("awkward_frames.c", "-pthread", "-DMS=1",
                                "-mbranch-protection=standard")
    guest_max.collect("-o", "run.er", "-p", "off", "-h", "insts,200003", program, "all")
    experiment = guest_max.folder / "awkward.er"
    guest_max.run("cp", "-r", "run.er", experiment, user=False)

    stacks = folded(experiment, "-addpath", sysroot)
    assert [chain for chain in KNOWN_CHAINS if not share(stacks, chain)] == []
    assert share(stacks, "<truncated>;leaf") == 0
    assert "clock_gettime@plt" in {row.get("target")
                                   for row in report(experiment, "-disasm", "leaf")["rows"]}


@pytest.mark.parametrize("prefix", ["", "aarch64-linux-gnu-"])
@pytest.mark.parametrize("method", ["forward", "prologue"])
def test_inferred_rules_match_the_cfi_of_libc(prefix, method):
    need(f"{prefix}gcc")
    libc = run(f"{prefix}gcc", "-print-file-name=libc.so.6").stdout.strip()
    listing = run(f"{prefix}objdump", "-d", "--no-show-raw-insn", "--start-address=0x40000",
                  "--stop-address=0x70000", libc).stdout
    addresses = re.findall(r"^ +(\w+):\t(?!.*nop)", listing, re.MULTILINE)[50::50]
    result = run(BUILD / "check-inference", libc, method, stdin="\n".join(addresses))
    totals = json.loads(result.stdout)
    # On AArch64 the prologue's rule often goes by FP and the CFI by SP; those are not compared.
    assert totals["right"] > (0.7 if method == "forward" else 0.35) * len(addresses), totals
    assert totals["wrong"] < 0.03 * len(addresses), totals
