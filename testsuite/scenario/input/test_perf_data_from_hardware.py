"""perf.data from hardware and kernels that test machines lack, built from the known layouts."""

import struct
from pathlib import Path

import pytest

from harness import analyze, folded, functions, need, report, run

IP, TID, TIME, CALLCHAIN, ID, PERIOD, RAW, BRANCH_STACK = 1, 2, 4, 0x20, 0x40, 0x100, 0x400, 0x800
USER, KERNEL, DEFERRED = (2**64 - number for number in (512, 128, 640))
IN_KERNEL, IN_USER, EXACT = 1, 2, 1 << 14
LBR_USER_CALL_STACK = 0x801
KERNEL_PC = 0xffffffff81000000
PID = 7


@pytest.fixture(scope="module")
def app(build):
    """The records that map a program, and an address inside each of its functions."""
    program = build("three_stages.c", "-no-pie", "-O0")
    symbols = [line.split() for line in run("nm", "--defined-only", program).stdout.splitlines()]
    mapping = struct.pack("<IIQQQ", PID, PID, 0x400000, 0x10000, 0) + bytes(program) + b"\0"
    return (record(3, struct.pack("<II", PID, PID) + b"app\0") + record(1, mapping),
            {name: int(address, 16) + 8 for address, _, name in symbols})


def record(kind, body, misc=IN_USER):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def chain(*pcs):
    return words(len(pcs), *pcs)


def event(number, name, fields=0, *, kind=0, config=0, flags=0, branches=0):
    attr = struct.pack("<IIQQQQQ24xQ", kind, 128, config, 1000,
                       IP | TID | TIME | ID | PERIOD | fields, 0, flags, branches)
    return (record(64, attr.ljust(128, b"\0") + words(number), 0)
            + record(78, words(2, number) + name.encode() + b"\0", 0))


def sample(ip, rest=b"", *, number=1, period=1000, misc=IN_USER, time=10**9, pid=PID):
    return record(9, struct.pack("<QIIQQQ", ip, pid, pid, time, number, period) + rest, misc)


def perf_data(*records):
    Path("perf.data").write_bytes(b"PERFILE2" + words(16) + b"".join(records))
    return "perf.data"


def stacks(path, *settings):
    return {";".join(frames).removeprefix("<truncated>;"): weight
            for frames, weight in folded(path, *settings)}


@pytest.mark.parametrize("small, large", [
    ("cpu_atom/cycles:Pu/", "cpu_core/cycles:Pu/"), ("cpu_atom/cycles/P", "cpu_core/cycles/P"),
    ("armv8_cortex_a53/cycles,period=9/", "armv8_cortex_a72/cycles/")])
def test_the_kinds_of_core_of_a_hybrid_cpu_are_added_up(app, small, large):
    process, at = app
    path = perf_data(event(1, small, config=10 << 32), event(2, large, config=4 << 32), process,
                     sample(at["parse"], period=20), sample(at["solve"], number=2, period=970),
                     sample(at["solve"], period=10))
    rows = report(path, "-functions")["rows"]
    assert [(row["name"], row["e.cycles"]) for row in rows[:3]] == [
        ("<Total>", 1000), ("solve", 980), ("parse", 20)]
    assert rows[0]["e.samples"] == 3 and stacks(path) == {"solve": 980, "parse": 20}
    assert sorted(value for key, value in rows[0].items()
                  if key.startswith("e.") and "/" in key) == [30, 970]
    assert "/" not in analyze(path, "-functions").stdout


def test_a_sum_of_cores_keeps_modes_codes_and_repeats_apart(app):
    process, at = app
    names = ["cpu_atom/cycles/u", "cpu_core/cycles/u", "cpu_core/cycles/u", "cpu_atom/cycles/k",
             "cpu_core/cycles/k", "cpu_atom/event=0x3c/", "cpu_core/event=0x3c/"]
    flags = {"u": 1 << 5, "k": 1 << 4, "/": 0}
    path = perf_data(*(event(i + 1, name, kind=4 * ("=" in name), flags=flags[name[-1]])
                       for i, name in enumerate(names)), process,
                     *(sample(at["solve"], number=i + 1, period=10**i) for i in range(len(names))))
    total = functions(path)["<Total>"]
    assert {key: value for key, value in total.items() if key[:2] == "e." and "/" not in key} == {
        "e.cycles_u": 11, "e.cycles_k": 11000, "e.samples": 7}


@pytest.mark.parametrize("interrupted_in", [
    ["solve", "compute", "main"], ["parse", "solve", "compute", "main"], ["compute", "main"]],
    ids=["the same function", "a callee", "the caller"])
def test_a_precise_address_gets_the_cost_and_keeps_its_callers(app, interrupted_in):
    process, at = app
    path = perf_data(event(1, "cycles:pp", CALLCHAIN), process, sample(
        at["solve"] - 4, chain(USER, *(at[name] for name in interrupted_in)), misc=IN_USER | EXACT))
    assert stacks(path) == {"main;compute;solve": 1000}
    assert "solve + 0x00000004" in analyze(path, "-limit", "2", "-pcs").stdout


def test_a_precise_sample_goes_by_its_own_mode_and_not_the_interrupts(app):
    process, at = app
    user = (USER, at["solve"], at["main"])
    path = perf_data(event(1, "cycles:pp", CALLCHAIN), process,
                     sample(at["solve"] - 4, chain(KERNEL, KERNEL_PC, *user), misc=IN_USER | EXACT),
                     sample(KERNEL_PC, chain(*user), misc=IN_KERNEL | EXACT, period=5))
    assert stacks(path) == {"main;solve": 1000, "main;solve;<kernel>": 5}


def test_deferred_chains_join_their_samples(app):
    process, at = app
    in_kernel = (KERNEL, KERNEL_PC, KERNEL_PC + 64, DEFERRED)
    path = perf_data(
        event(1, "cycles", CALLCHAIN), process,
        sample(at["solve"], chain(DEFERRED, 41), period=1),
        sample(KERNEL_PC, chain(*in_kernel, 42), misc=IN_KERNEL, period=10),
        sample(KERNEL_PC, chain(*in_kernel, 42), misc=IN_KERNEL, period=10),
        sample(KERNEL_PC, chain(*in_kernel, 43), misc=IN_KERNEL, period=100),
        record(22, words(42) + chain(at["print"], at["main"])),
        record(22, words(41) + chain(at["solve"], at["compute"], at["main"])))
    found = {stack.replace(";<kernel>", "", 1): weight for stack, weight in stacks(path).items()}
    assert found == {
        "main;compute;solve": 1, "main;print;<kernel>": 20, "<kernel>": 100}
    assert report(path, "-header")["complete_stacks"] == 0


def test_lbr_call_stacks_agree_with_perf(app):
    process, at = app
    # A call at a function's first byte must not be taken for the previous function's.
    calls = words(2, at["compute"] - 8, at["solve"] - 8, 0, at["main"], at["compute"] - 8, 0)
    path = perf_data(
        event(1, "cycles", CALLCHAIN | BRANCH_STACK, branches=LBR_USER_CALL_STACK), process,
        sample(at["solve"], chain(USER, at["solve"]) + calls),
        sample(KERNEL_PC, chain(KERNEL, KERNEL_PC) + calls, misc=IN_KERNEL, period=5))
    assert stacks(path) == {"main;compute;solve": 1000, "main;compute;solve;<kernel>": 5}
    assert "frame pointers" not in analyze(path, "-functions").stderr
    need("perf")
    by_perf = run("perf", "script", "-i", path, "-F", "ip,sym").stdout.split()[1::2]
    assert list(dict.fromkeys(by_perf))[:3] == ["solve", "compute", "main"]


def test_off_cpu_samples_take_their_thread_period_and_chain_from_the_raw_data(app):
    process, at = app

    def wait(nanoseconds, *pcs):
        raw = struct.pack("<IIQ", PID, PID, nanoseconds) + chain(USER, *pcs) + words(1) + bytes(4)
        return struct.pack("<I", len(raw)) + raw

    path = perf_data(
        event(1, "offcpu-time", RAW, kind=1, config=10), process,
        sample(KERNEL_PC, wait(2 * 10**9, at["print"], at["main"]), period=1, pid=99,
               misc=IN_KERNEL),
        sample(0, wait(10**9, at["parse"], at["main"]), period=0, time=(2**32 - 1) << 32))
    rows = functions(path)
    assert (rows["print"]["e.offcpu-time"], rows["main"]["i.offcpu-time"]) == (2, 3)
    assert [row["pid"] for row in report(path, "-processes")["rows"][1:]] == [PID]
    assert len(report(path, "-seconds")["rows"]) == 2
