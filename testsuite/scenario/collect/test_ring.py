"""The ring engine: static and Go programs, running processes, and the kernel."""

import os
import resource
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest

from harness import (COLLECT, analyze, collect, folded, functions, need, program_source, report,
                     run, share)
from live import (conversation, need_engine, on_private_disk, read_line, ring_engine_says,
                  state_of, wait_until)

NOBODY = 65534
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")


@pytest.fixture(autouse=True)
def perf_events():
    need_engine("ring")


@pytest.fixture
def kernel():
    if "user mode only" in ring_engine_says():
        pytest.skip("this user may not sample the kernel")


@pytest.fixture
def static(build):
    return build("obedient.c", "-pthread", "-static")


@pytest.fixture
def dynamic(build):
    return build("obedient.c", "-pthread")


@pytest.fixture
def as_nobody(static):
    """Runs collect without privilege, in a folder that has a static ./obedient."""
    if int(PARANOID.read_text()) != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        os.chdir(folder)
        for program in (COLLECT, static):
            shutil.copyfile(program, program.name)
            os.chmod(program.name, 0o755)
        yield lambda *arguments, **options: run("./collect", *arguments, **identity, **options)


def header(experiment="test.1.er"):
    return report(experiment, "-header")


def seconds(name, experiment="test.1.er"):
    return functions(experiment).get(name, {}).get("i.totalcpu", 0)


def lost_s():
    """The CPU time that the lost samples stand for, at the 1 ms period of -p hi.

    Samples are lost when a busy disk keeps collect from draining the rings.
    """
    return header()["lost_samples"] / 1000


def about(expected_s):
    """Accepts from 0.6 to 2 times the expected time.

    The range is wider above, since the task clock keeps running while a hypervisor has taken the
    CPU away.
    """
    return pytest.approx(expected_s * 1.3, abs=expected_s * 0.7 + lost_s())


def assert_complete(least):
    facts = header()
    assert facts["complete_stacks"] >= least * facts["samples"] > 0


def test_a_static_program_with_threads_a_fork_and_an_exec(static):
    result = collect("-p", "hi", static, "first=200", "old=100", "new=100", "fork=100", "vdso=50",
                     "exec=100")
    assert "ring engine (obedient is statically linked)" in result.stderr
    assert any("ring engine" in note for note in header()["notes"])
    assert_complete(0.95)
    rows = functions("test.1.er")
    for name, expected_s in (("first", 0.2), ("old_thread", 0.1), ("new_thread", 0.1),
                             ("forked", 0.1), ("in_vdso", 0.05), ("second", 0.1)):
        assert rows[name]["i.totalcpu"] == about(expected_s), name
    assert rows["<Total>"]["i.totalcpu"] == pytest.approx(header()["cpu_seconds"], rel=0.03)
    assert "old thread" in [row["name"] for row in report("test.1.er", "-threads")["rows"]]
    assert len({row["pid"] for row in report("test.1.er", "-processes")["rows"]} - {None}) == 2


def test_without_privilege_it_samples_user_mode_and_says_so(as_nobody):
    result = as_nobody("-p", "hi", "./obedient", "first=150", "kernel=150")
    assert "user mode only" in result.stderr and "perf_event_paranoid=1" in result.stderr
    assert_complete(0.95)
    assert seconds("first") == about(0.15)
    assert seconds("in_kernel") < 0.03
    assert seconds("<unsampled>") > 0.04


def test_little_locked_memory_makes_smaller_rings(as_nobody):
    result = as_nobody("./obedient", "first=100", status=None,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))
    # The kernel grants each user some locked memory beyond the limit. Other runs by this user may
    # have taken all of it, and then collect must fail with advice.
    assert "ulimit -l" in result.stderr if result.returncode else seconds("first") > 0


def test_refusals_name_their_cause(as_nobody):
    result = as_nobody("--strict", "-h", "context-switches", "./obedient", status=125)
    assert "perf_event_paranoid is 2, which forbids counting in the kernel" in result.stderr
    if os.geteuid() == 0:
        with conversation("cat") as roots:
            assert "another user" in as_nobody("--pid", roots.pid, status=125).stderr
    assert "no process" in as_nobody("--pid", 2**31 - 1, status=125).stderr
    assert not list(Path().glob("*.er"))


def test_under_seccomp_a_static_program_still_runs(build, static):
    deny = build("deny_perf_events.c")
    assert "seccomp" in run(deny, COLLECT, "--engine", "ring", "true", status=125).stderr
    result = run(deny, COLLECT, static, "-")
    assert result.stdout.strip().isdigit()
    assert any("not sampled" in note and "seccomp" in note for note in header()["notes"])


@pytest.fixture(scope="module")
def goroutines(tmp_path_factory):
    need("go")
    folder = tmp_path_factory.mktemp("go")
    run("go", "build", "-o", folder / "goroutines", program_source("go_shares.go"),
        env={**os.environ, "GOCACHE": str(folder / "cache"), "HOME": str(folder)})
    return folder / "goroutines"


def test_go(goroutines):
    assert "ring engine" in collect("-p", "0.5", goroutines).stderr
    assert_complete(0.95)
    stacks = folded("test.1.er")
    light, heavy = (share(stacks, f"main.work;main.{name};main.spin")
                    for name in ("light", "heavy"))
    assert heavy / (light + heavy) == pytest.approx(0.75, abs=0.2)


def test_a_stack_beyond_the_kernels_limit_is_marked(static):
    collect(static, "deep=60", "deeper=60")
    deep = [(stack, weight) for stack, weight in folded("test.1.er") if stack.count("descend") > 40]
    assert share(deep, "main;fairly_deep") > 0.2
    assert share(deep, "<truncated>") > 0.2
    assert share(deep, "main;fairly_deep") + share(deep, "<truncated>") == pytest.approx(1)


def test_system_time_goes_to_the_caller(kernel, static):
    collect(static, "first=100", "kernel=100")
    rows = functions("test.1.er", "-metrics", "i.user:i.system")
    assert rows["in_kernel"]["i.system"] > 2 * rows["in_kernel"]["i.user"]
    assert rows["first"]["i.user"] > 2 * rows["first"]["i.system"]


def test_a_kernel_counter_has_kernel_frames(kernel, dynamic):
    result = collect("-p", "off", "-h", "context-switches,1", dynamic, "naps=50")
    assert "ring engine (context-switches counts in the kernel)" in result.stderr
    rows = functions("test.1.er")
    assert 30 <= rows["naps"]["i.context-switches"] <= rows["<Total>"]["i.context-switches"]
    if not any("no names" in note for note in header()["notes"]):
        assert share(folded("test.1.er"), "main;naps;schedule") > 0.2
        assert len(Path("test.1.er/archive/kallsyms").read_text().splitlines()) < 1000


@pytest.mark.parametrize("rate", ["500", "hi"])
def test_counter_totals_are_exact(static, rate):
    collect("-h", f"page-faults,{rate}", static, "faults=20000")
    rows = functions("test.1.er")
    assert 20000 <= rows["<Total>"]["i.page-faults"] <= 21000
    assert rows["faults"]["i.page-faults"] > (15000 if rate == "500" else 0)


def attach(pid, *arguments):
    return conversation(COLLECT, "-p", "hi", "--pid", pid, *arguments)


def await_line(process, text):
    while text not in (line := read_line(process.stderr.fileno())):
        assert line


def test_attaching_samples_old_and_new_threads_and_leaves_the_process_be(dynamic):
    shutil.copy(dynamic, "app")
    with conversation("./app", "first=150", "-") as target:
        target.read()
        os.unlink("app")
        with attach(target.pid) as collector:
            await_line(collector, "sampling process")
            for order in ("old=100", "new=100", "fork=100"):
                target.ask(order)
            collector.send_signal(signal.SIGINT)
            assert collector.end()[0] == 0
        assert target.ask("second=1") == "done"
    assert_complete(0.95)
    for name in ("old_thread", "new_thread", "forked"):
        assert seconds(name) == about(0.1), name
    assert seconds("first") == 0 and seconds("<unsampled>") < 0.1 + lost_s()
    assert "./app first=150" in analyze("test.1.er", "-header").stdout


def test_attaching_ends_with_the_window_or_the_process(dynamic):
    with conversation(dynamic, "-") as target:
        target.read()
        collect("--pid", target.pid, "-t", "0.05")
        with attach(target.pid) as collector:
            await_line(collector, "sampling process")
            target.ask("second=50")
            target.end()
            assert collector.end()[0] == 0
    assert seconds("second", "test.2.er") > 0


def test_attaching_finds_a_containers_binaries(dynamic):
    with conversation(*on_private_disk("8m", 'cp "$0" private && exec private/obedient -',
                                       dynamic)) as target:
        with attach(target.read()) as collector:
            await_line(collector, "sampling process")
            target.ask("second=50")
            target.end()
            collector.end()
    assert os.listdir("private") == []
    assert share(folded("test.1.er"), "main;second") > 0.5


def has_taken_its_signals(pid):
    """True once the process has no signal pending and has gone back to sleep."""
    status = Path(f"/proc/{pid}/status").read_text()
    return "ShdPnd:\t0000000000000000" in status and "State:\tS" in status


def test_pausing_leaves_time_out_of_every_total(static):
    def toggle():
        os.killpg(process.pid, signal.SIGUSR1)
        wait_until(lambda: has_taken_its_signals(process.pid))
        # collect takes this second signal only after it has acted on the first.
        process.send_signal(signal.SIGUSR2)
        wait_until(lambda: has_taken_its_signals(process.pid))

    with conversation(COLLECT, "-p", "hi", "-y", "USR1", "-l", "USR2", static, "first=150",
                      "-") as process:
        process.read()
        toggle()
        process.ask("second=100")
        toggle()
        process.ask("fork=150")
        assert process.end()[0] == 0
    assert seconds("first") == seconds("forked") == 0
    assert seconds("second") == about(0.1)
    assert seconds("<unsampled>") < 0.08 + lost_s()


def test_a_window_ends_the_recording_and_not_the_program(static):
    with conversation(COLLECT, "-p", "hi", "-t", "0.1", static, "-") as process:
        process.read()
        time.sleep(0.1)
        # Wake collect twice, so that it runs its main loop and reads the clock.
        for _ in range(2):
            process.send_signal(signal.SIGWINCH)
            wait_until(lambda: has_taken_its_signals(process.pid))
        assert process.ask("second=100") == "done"
        assert process.end()[0] == 0
    assert seconds("second") == 0 and seconds("<Total>") < 0.05


@pytest.mark.parametrize("follow, expected", [
    ("on", {"forked", "second"}), ("off", set()), ("=other", {"second"}),
])
def test_following_descendants(static, follow, expected):
    shutil.copy(static, "other")
    collect("--engine", "ring", "-p", "hi", "-F", follow, "sh", "-c",
            '"$0" fork=80; ./other second=30; true', static)
    assert {"forked", "second"} & set(functions("test.1.er")) == expected
    assert follow == "on" or seconds("<unsampled>") < 0.06 + lost_s()


def test_the_first_process_is_followed_across_its_exec(static):
    collect("-F", "off", static, "exec=60")
    assert seconds("second") > 0


def test_lost_samples_are_counted_and_sampling_recovers(static):
    with conversation(COLLECT, "-p", "0.2", static, "-") as process:
        pid = int(process.read())
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(process.pid) == "T")
        process.ask("first=250")
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: has_taken_its_signals(process.pid))
        # An old kernel reports a ring's lost samples only when it next writes to that ring, so run
        # the program on every CPU.
        for cpu in os.sched_getaffinity(0):
            os.sched_setaffinity(pid, {cpu})
            process.ask("second=5")
        process.end()
    assert header()["lost_samples"] > 0
    assert seconds("second") > 0
    assert seconds("<Total>") > 0.25


def test_a_size_limit_ends_the_recording(static):
    with conversation(COLLECT, "-L", "1", "--unfiltered", "-p", "0.1", static, "-") as process:
        process.read()
        while not any("limit" in note for note in header()["notes"]):
            for order in ("deep=2", "first=1") * 30:
                process.ask(order)
        assert process.end()[0] == 0
    assert sum(path.stat().st_size for path in Path("test.1.er").glob("*.rec")) <= 1 << 20


def test_counters_in_the_guest(guest):
    program = guest.compile("known_instructions.c", "-static", name="static_instructions")
    result = guest.collect("-p", "off", "-h", "cycles,insts", program, 20_000_000)
    assert "kernel frames" not in result.stderr
    rows = guest.functions("test.1.er")
    for metric in ("i.cycles", "i.insts"):
        assert rows["twice"][metric] / rows["once"][metric] == pytest.approx(2, rel=0.15)
    facts = guest.report("test.1.er", "-header")
    assert facts["complete_stacks"] >= 0.9 * facts["samples"]


def test_sys_time_in_the_guest(guest):
    program = guest.compile("obedient.c", "-pthread")
    assert "forbids counting in the kernel" in guest.collect("-o", "user.er", "-h", "sys_time",
                                                             program).stderr
    guest.collect("-o", "root.er", "-p", "off", "-h", "sys_time,hi", program, "kernel=100",
                  user=False)
    rows = guest.functions("root.er")
    assert rows["vfs_read"]["i.sys_time"] > 0.5 * rows["in_kernel"]["i.sys_time"] > 0


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_memfd_is_a_binary_or_else_a_jits_memory(build, build_id):
    program = build("memfd_code.c", "-static", f"-Wl,--build-id={build_id}")
    os.remove(collect("-p", "hi", program).stdout.strip())
    assert {"in_binary", "compiled"} <= functions("test.1.er").keys()
