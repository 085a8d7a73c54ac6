"""What collect does on Linux 4.18, which a supervisor imitates by refusing all that is newer."""

from pathlib import Path

import pytest

from harness import COLLECT, TIMEOUT_S, folded, report, run, share
from live import conversation, need_engine, on_private_disk, state_of, wait_until

CANNOT_PRETEND = 77
PIDFD_OPEN, CLOSE_RANGE = "call 434", "call 436"
BUILD_ID, INHERIT_THREAD, LOST_SAMPLES = "flag 34", "flag 35", "read_format"


@pytest.fixture
def old_collect(build):
    need_engine("ring")
    old_kernel = build("old_kernel.c")
    if run(old_kernel, "true", status=None).returncode == CANNOT_PRETEND:
        pytest.skip("this kernel has no seccomp notifications")
    return [old_kernel, COLLECT]


def refused():
    path = Path("refused")
    return set(path.read_text().splitlines())


@pytest.mark.parametrize("engine", ["preload", "ring"])
def test_a_child_is_sampled_with_whole_stacks(build, old_collect, engine):
    run(*old_collect, "--engine", engine, "-p", "hi", build("process_cases.c"), "by_spawn")
    assert share(folded("test.1.er"), "_start;main;child;work") > 0.6
    assert engine == "preload" or refused() >= {BUILD_ID, LOST_SAMPLES}


def test_the_ring_engine_leaves_children_out_by_itself(build, old_collect):
    child, program = build("process_cases.c"), build("asks_libc.c", "-ldl", "-pthread")
    script = f"{child} child; exec {program} 100"
    run(*old_collect, "--engine", "ring", "-p", "hi", "-F", "off", "sh", "-c", script)
    stacks = folded("test.1.er")
    assert INHERIT_THREAD in refused()
    assert share(stacks, "child") == 0 and share(stacks, "main;work") > 0.3


def test_closing_every_descriptor_spares_ours(build, old_collect):
    run(*old_collect, "-p", "hi", build("process_cases.c"), "after_closefrom")
    assert CLOSE_RANGE in refused()
    assert share(folded("test.1.er"), "main;child;work") > 0.6


def test_counting_works_but_cannot_leave_children_out(old_collect):
    count = [*old_collect, "--count", "-h", "page-faults"]
    run(*count, "-o", "x.er", "true")
    assert "page-faults" in str(report("x.er", "-counts"))
    said = run(*count, "-F", "off", "touch", "ran", status=125).stderr
    assert "-F off needs Linux 5.13" in said and not Path("ran").exists()


def test_attaching_ends_when_the_process_does_though_nobody_waits_for_it(old_collect):
    with conversation("cat") as target, conversation(*old_collect, "--pid", target.pid) as collect:
        wait_until(lambda: list(Path().glob("test.1.er/*")) and PIDFD_OPEN in refused())
        target.stdin.close()
        assert collect.wait(TIMEOUT_S) == 0
        assert Path(f"/proc/{target.pid}").exists() and state_of(target.pid) == "Z"


@pytest.mark.parametrize("last, advice", [(37, "CAP_SYS_ADMIN"), (40, "CAP_PERFMON")])
def test_the_advice_names_a_capability_that_the_kernel_has(last, advice):
    need_engine("ring")
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("everyone may count whole CPUs")
    Path("last").write_text(f"{last}\n")
    # The file is covered in a private mount namespace. A user namespace has no power over perf.
    script = 'mount --bind last /proc/sys/kernel/cap_last_cap && exec unshare --user "$@"'
    command = on_private_disk("1m", script, "sh", COLLECT, "--count", "--system-wide",
                              "-h", "page-faults", "true")
    said = run(*command, status=None).stderr
    if "unshare" in said:
        pytest.skip("no user namespace can be made")
    assert f"takes root, {advice} or" in said
