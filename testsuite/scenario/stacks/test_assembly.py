"""Code that no compiler described: assembly, linkers' stubs, and the first frames of fibers."""

import re
from pathlib import Path

import pytest

from addresses import locate, symbols
from guest import ENVIRONMENT, RUN_IN_GUEST
from harness import analyze, collect, folded, need, program_source, report, run, share
from host import MACHINE, need_x86_64

WHOLE = [
    "_start;main;repeat;sp_in_register",
    "_start;main;repeat;sp_in_slot",
    "_start;main;repeat;through_helper;helper",
    "_start;main;realigns_and_calls;leaf",
    "_start;main;never_returns;leaf_then_back;leaf",
    "fiber_maker;returning_entry;leaf",
    "fiber_exit;returning_entry;leaf",
    "endless_entry;leaf",
    "fiber_trampoline;leaf_then_back;leaf",
]
CUT = ["sp_disguised", "wrong_cfi;leaf"]


def assert_hand_written_stacks(stacks):
    for chain in WHOLE:
        assert share(stacks, chain) > 0, (chain, stacks)
        assert share(stacks, f"<truncated>;{chain}") == 0, chain
    for chain in CUT:
        assert share(stacks, f"<truncated>;{chain}") > 0.9 * share(stacks, chain) > 0, chain


@pytest.fixture(scope="module")
def hand_written(build):
    return build("hand_written.c", program_source(f"hand_written_{MACHINE}.s"),
                 "-fno-stack-clash-protection")


@pytest.mark.parametrize("engine", ["preload", "ring"])
def test_stacks_through_assembly_and_on_fibers(hand_written, engine):
    collect("-o", "run.er", "--engine", engine, "-p", "hi", hand_written)
    assert_hand_written_stacks(folded("run.er"))


def test_stacks_through_assembly_and_on_fibers_on_aarch64(guest_max):
    sysroot = run(RUN_IN_GUEST, "--sysroot", env=ENVIRONMENT).stdout.strip()
    program = guest_max.compile("hand_written.c", program_source("hand_written_aarch64.s"),
                                "-DMS=2")
    guest_max.collect("-o", "run.er", "-p", "off", "-h", "insts,100003", program)
    experiment = guest_max.folder / "hand_written.er"
    guest_max.run("cp", "-r", "run.er", experiment, user=False)
    assert_hand_written_stacks(folded(experiment, "-addpath", sysroot))


def test_a_function_that_jit_code_calls_is_not_taken_for_a_fiber(build):
    need_x86_64("the generated code is for x86-64")
    collect("-o", "run.er", "-p", "hi", build("jit_calls_endless.c"))
    stacks = folded("run.er")
    assert share(stacks, "<truncated>;endless") == share(stacks, "endless") > 0.5


def test_the_ring_engine_copies_past_untouched_pages_of_a_stack(hand_written):
    collect("-o", "run.er", "--engine", "ring", "-p", "hi", hand_written, "sparse")
    assert share(folded("run.er"), "_start;main;sparse_caller;sparse_frame") > 0.5


@pytest.fixture(scope="module")
def boost_fiber(build):
    if not Path("/usr/include/boost/context/fiber.hpp").exists():
        pytest.skip("Boost.Context is not installed")
    return build("boost_fiber.cc", "-lboost_context")


def test_an_allocation_on_a_boost_fiber_has_a_whole_stack(boost_fiber):
    collect("-o", "run.er", "-p", "off", "-H", "on", boost_fiber)
    leaks = analyze("run.er", "-leaks").stdout.split("\n\n")
    (leak,) = [leak for leak in leaks if "Bytes Leaked = 12345" in leak]
    assert "in_fiber" in leak and "make_fcontext" in leak and "<truncated>" not in leak


def test_a_boost_fiber_is_whole(boost_fiber):
    collect("-o", "run.er", "-p", "hi", boost_fiber)
    stacks = folded("run.er")
    assert share(stacks, "make_fcontext;in_fiber") > 0.2
    assert share(stacks, "jump_fcontext") > 0.05
    assert share(stacks, "<truncated>") < 0.03, [s for s in stacks if "<truncated>" in s[0]]


LINKS = ["bfd", "bfd -Wl,-z,now,-z,ibtplt", "bfd -static", "gold", "gold -static", "lld",
         "lld -Wl,-z,force-ibt", "lld -Wl,-z,retpolineplt", "lld -Wl,-z,retpolineplt,-z,now",
         "lld -static", "mold", "mold -static"]


@pytest.mark.parametrize("link", LINKS)
def test_plt_entries_keep_their_callers_and_have_names(build, link):
    linker, *flags = link.split()
    need(f"ld.{linker}")
    if "-z" in link:
        need_x86_64("the options are for x86-64")
    program = build("plt_calls.c", "-fno-builtin", f"-fuse-ld={linker}", *flags)
    collect("-o", "run.er", "-p", "0.1", program)
    stacks = folded("run.er")
    assert share(stacks, "_start;main;caller") > 0.9 * (1 - share(stacks, "<unsampled>"))
    assert share(stacks, "<truncated>") < 0.01, [s for s in stacks if "<truncated>" in s[0]]
    assert all(stack[-2] == "caller" for stack, _ in stacks
               if stack[-1] in ("strlen@plt", ".plt") and "caller" in stack)
    targets = {row.get("target") for row in report("run.er", "-disasm", "caller")["rows"]}
    assert "strlen@plt" in targets, targets


@pytest.mark.parametrize("link", ["lld", "lld -Wl,-z,retpolineplt", "mold"])
def test_lazy_binding_keeps_its_callers(build, link):
    """LD_BIND_NOT sends every call through the part of the PLT that asks the loader."""
    linker, *flags = link.split()
    need(f"ld.{linker}")
    if flags:
        need_x86_64("the option is for x86-64")
    program = build("plt_calls.c", "-fno-builtin", f"-fuse-ld={linker}", *flags)
    collect("-o", "run.er", "--engine", "ring", "-p", "0.1", "env", "LD_BIND_NOT=1", program)
    stacks = folded("run.er")
    assert [stack for stack, _ in stacks if stack[0] == "<truncated>" and "plt" in stack[-1]] == []
    assert share(stacks, "_start;main;caller;_dl_fixup") > 0.2


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_aarch64_veneers_and_entries_are_named_after_their_targets(linker):
    need("clang", "aarch64-linux-gnu-gcc", f"ld.{linker}")
    Path("far.s").write_text("""
        .text; .globl _start; _start: bl far; bl imported
        .section .far, "awx"; .globl far; .hidden far; .type far, %function; far: ret
    """)
    run("clang", "--target=aarch64-linux-gnu", "-shared", "-nostdlib", f"-fuse-ld={linker}",
        "-Wl,--section-start=.text=0x100000,--section-start=.far=0x20000000",
        "far.s", "-o", "far.so")
    start = int(re.search(r"(\w+) T _start", run("aarch64-linux-gnu-nm", "far.so").stdout)[1], 16)
    listing = run("aarch64-linux-gnu-objdump", "-d", f"--start-address={start}",
                  f"--stop-address={start + 8}", "far.so").stdout
    targets = [int(target, 16) for target in re.findall(r"\tbl\t(\w+)", listing)]
    names = [chain[0].name for chain in locate("far.so", targets)]
    assert names == ["far@plt", "imported@plt"]


@pytest.mark.parametrize("prefix", ["", "aarch64-linux-gnu-"])
@pytest.mark.parametrize("flags", ["-pie", "-no-pie -fno-pie"])
@pytest.mark.parametrize("count", [4, 120])
def test_stripped_code_without_unwind_tables_is_split_as_its_symbols_were(prefix, flags, count):
    """The functions are reached by calls, tail calls, a table, and addresses taken in code."""
    need(f"{prefix}gcc")
    uses = ["f{}(1);", "slot = f{};", "static int (*volatile t{0})(int) = f{0}; t{0}(1);",
            "g{}(1);"]
    text = "int (*volatile slot)(int); volatile int sink;\n"
    for i in range(count):
        text += (f"__attribute__((noipa)) int f{i}(int n) {{ if (n == {i}) return sink;"
                 f" while (n--) sink += n * {i + 3}; return {i}; }}\n")
    Path("kernels.c").write_text(text)
    Path("main.c").write_text(
        "extern int (*volatile slot)(int);\n"
        + "".join(f"int f{i}(int);\n" for i in range(count))
        + "".join(f"__attribute__((noipa)) int g{i}(int n) {{ return f{i}(n); }}\n"
                  for i in range(3, count, 4))
        + "int main(void) {" + "".join(uses[i % 4].format(i) for i in range(count)) + "}\n")
    run(f"{prefix}gcc", "-O2", *flags.split(), "-fno-asynchronous-unwind-tables",
        "-fno-unwind-tables", "-c", "kernels.c")
    run(f"{prefix}gcc", "-O2", *flags.split(), "main.c", "kernels.o", "-o", "named")
    run(f"{prefix}strip", "named", "-o", "app")
    expected = {address: f"app+{start:#x}" for name, start, size in symbols("named", f"{prefix}nm")
                if re.fullmatch(r"f\d+", name) for address in (start, start + size - 1)}
    assert len(expected) == 2 * count
    for addresses in (sorted(expected), sorted(expected)[::-7]):
        assert [chain[0].name for chain in locate("app", addresses)] == [
            expected[address] for address in addresses]


def test_stripped_assembly_can_be_disassembled(hand_written):
    run("strip", hand_written, "-o", "app")
    start = int(re.search(r"(\w+) T sp_in_slot", run("nm", hand_written).stdout)[1], 16)
    collect("-o", "run.er", "-p", "hi", "./app")
    assert share(folded("run.er"), f"app+{start:#x}") > 0.02
    listing = run("objdump", "-d", "--disassemble=sp_in_slot", hand_written).stdout
    expected = re.findall(r"^ +(\w+):\t.*\t", listing.partition("ret")[0], re.MULTILINE)
    rows = report("run.er", "-disasm", f"app+{start:#x}")["rows"]
    shown = [row["pc"] for row in rows]
    assert shown[:len(expected)] == [int(address, 16) for address in expected] != []
