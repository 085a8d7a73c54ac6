"""Whatever a program does, it does the same under collect, and its work is in the profile."""

import os
from pathlib import Path

import pytest

import harness
from harness import collect, folded, functions, report, run, share
from libraries import versions_in_libc

CASE_S = 0.12
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can drop privileges")


def profile(*command, options=(), prefix=(), **run_options):
    """Checks that the program behaves as it does alone, and returns its stacks."""
    plain = run(*prefix, *command, status=None, **run_options)
    assert "check failed" not in plain.stdout
    profiled = run(*prefix, harness.COLLECT, "-p", "hi", "-o", "x.er", *options, *command,
                   status=plain.returncode, **run_options)
    assert profiled.stdout == plain.stdout
    assert "ld.so" not in profiled.stderr
    return folded("x.er")


def seconds(stacks, pattern):
    return share(stacks, pattern) * sum(weight for _, weight in stacks) / 1e9


def assert_has_work(stacks, pattern, expected_s=CASE_S):
    """Checks the CPU time of the stacks that match.

    The tolerance is wide, since the clocks of a busy virtual machine disagree over so short a run.
    """
    assert 0.6 * expected_s < seconds(stacks, pattern) < 1.5 * expected_s


def notes():
    return " ".join(report("x.er", "-header")["notes"])


@pytest.mark.parametrize("case, pattern", [
    ("c11", "c11_worker;work"),
    ("cancelled", "cancelled_worker;work"),
    ("main_exits_first", "worker;work"),
    ("descriptor_numbers", "main;work"),
    ("locks_its_memory", "worker;work"),
    ("own_stack", "worker;work"),
    ("in_key_destructor", "key_destructor;work"),
    ("in_coroutines", "coroutine;work"),
    ("disables_perf_events", "work"),
])
def test_threads(build, case, pattern):
    assert_has_work(profile(build("thread_cases.c", "-pthread"), case), pattern)


def test_a_thread_still_running_at_exit(build):
    stacks = profile(build("thread_cases.c", "-pthread"), "running_at_exit")
    assert seconds(stacks, "endless_worker;work") > 0.6 * CASE_S


def test_a_stack_of_megabytes_is_whole(build):
    stacks = profile(build("thread_cases.c", "-pthread"), "megabytes_deep")
    deep = [stack for stack, _ in stacks if "work" in stack]
    assert deep and all("main" in stack and stack.count("descend") == 20001 for stack in deep)


def test_a_thread_with_megabytes_of_return_addresses_is_whole(build):
    collect("-p", "hi", "-o", "x.er", build("thread_cases.c", "-pthread"), "deep_in_a_thread")
    header = report("x.er", "-header")
    assert header["complete_stacks"] == header["samples"]
    deep = [stack for stack, _ in folded("x.er") if "work" in stack]
    assert deep and all("deep_worker" in stack and stack.count("recurse") == 262145
                        for stack in deep)


def test_a_stack_that_is_deep_now_and_then_widens_the_period(build):
    """The program runs for 480 ms, which would give 480 samples.

    But a sample of the deep stack costs a millisecond, so the collector must take far fewer.
    """
    collect("-p", "hi", "-o", "x.er", build("thread_cases.c", "-pthread"), "deep_now_and_then")
    header = report("x.er", "-header")
    assert header["complete_stacks"] == header["samples"] < 150
    assert "widened" in notes()


def test_events_that_are_disabled_past_libc_are_noted(build):
    profile(build("thread_cases.c", "-pthread"), "disables_perf_events_past_libc")
    assert "switched its perf events off" in notes()


@pytest.mark.parametrize("limit", [16, 100])
def test_threads_beyond_the_descriptor_limit_use_the_timer(build, limit):
    stacks = profile(build("thread_cases.c", "-pthread"), "crowd",
                     prefix=("prlimit", f"--nofile={limit}"))
    assert share(stacks, "crowd_member;work") > 0.3
    assert "timer" in notes()


def test_openmp(build):
    stacks = profile(build("openmp_team.c", "-fopenmp"),
                     env={**os.environ, "OMP_WAIT_POLICY": "passive"})
    assert_has_work(stacks, "work", 0.18)
    assert len([row for row in report("x.er", "-threads")["rows"] if row.get("tid")]) == 3


def test_a_thread_started_by_an_earlier_constructor(build):
    library = build("early_thread.c", "-shared", "-fPIC", "-pthread", name="libearly.so")
    program = build("process_cases.c", "-Wl,--no-as-needed", library)
    assert_has_work(profile(program, "child"), "early_worker")


@pytest.mark.parametrize("case", [
    "by_execl", "by_execle", "by_execlp", "by_execv", "by_execvp", "by_execvpe", "by_fexecve",
    "by_execveat", "by_spawn", "by_vfork", "by_system", "by_popen", "after_failed_exec",
    "by_bare_fork", "beside_raw_fork", "with_gigabytes", "after_raw_close",
    "after_taking_every_number", "then_quick_exit", "then_abort", "then_segfault",
    pytest.param("as_nobody", marks=needs_root),
])
def test_processes(build, case):
    assert_has_work(profile(build("process_cases.c"), case), "main;child;work")


@pytest.mark.parametrize("function", ["pidfd_spawn", "pidfd_spawnp"])
def test_a_child_that_is_known_by_a_pidfd(build, function):
    if function not in versions_in_libc():
        pytest.skip("this glibc is older than 2.39")
    assert_has_work(profile(build("process_cases.c"), f"by_{function}"), "main;child;work")


def test_an_exec_takes_little_stack(build):
    stacks = profile(build("process_cases.c", "-Wl,-z,now"), "from_a_tiny_stack")
    assert_has_work(stacks, "main;child;work")


@pytest.mark.parametrize("case", ["strict", "allows_little", "kills_for_perf_events"])
def test_a_filter_that_would_kill_ends_the_recording_instead(build, case):
    stacks = profile(build("sandbox_cases.c", "-pthread"), case)
    assert_has_work(stacks, "before;work")
    assert share(stacks, "confined") == 0
    assert "installed a seccomp filter" in notes()


def test_a_filter_that_only_refuses_is_sampled(build):
    stacks = profile(build("sandbox_cases.c", "-pthread"), "refuses_perf_events")
    assert share(stacks, "confined") > 0
    assert "installed a seccomp filter" not in notes()


def test_under_an_inherited_filter_that_kills_the_timer_is_used(build):
    stacks = profile(build("process_cases.c"), "by_system",
                     prefix=(build("sandbox_cases.c", "-pthread"), "launch"))
    assert_has_work(stacks, "child;work")
    assert "timer" in notes()


@pytest.mark.parametrize("options, status", [
    (["-h", "page-faults"], 0), (["--engine", "ring"], 125), (["--count"], None)])
def test_an_inherited_filter_that_kills_is_named_as_the_obstacle(build, options, status):
    result = run(build("sandbox_cases.c", "-pthread"), "launch", harness.COLLECT, *options,
                 "echo", "ran", status=status)
    assert result.returncode >= 0 and "a seccomp filter denies" in result.stderr
    assert status != 0 or result.stdout == "ran\n"


def test_ldd_does_not_list_the_library():
    assert "erprof" not in collect("ldd", "/bin/sh").stdout


def test_valgrind_finds_no_errors_of_ours(build):
    harness.need("valgrind")
    collect("-p", "hi", "valgrind", "--error-exitcode=1", build("process_cases.c"), "child")


@needs_root
def test_a_program_run_after_dropping_privileges_is_noted(build):
    run(harness.COLLECT, "-o", "x.er", build("process_cases.c"), "exec_as_nobody")
    assert "echo was not profiled" in notes()


@pytest.mark.parametrize("case, pattern", [
    ("untouched", "main;work"),
    ("handles_everything", "main;work"),
    ("taken_while_threads_run", "worker;work"),
    ("waits_for_it", "worker;work"),
    ("killed_by_second_choice", "main;work"),
    ("forks_as_it_is_taken", "main;work"),
    ("jumps_out_of_a_mask", "main;work"),
    ("blocks_the_old_way", "main;work"),
    ("ignores_everything", "main;work"),
    ("waits_under_a_raw_mask", "main;work"),
    ("asks_for_interruptions", "main;work"),
    ("handler_without_stack", "main;interrupted;busy_handler;work"),
    ("handler_on_alternate_stack", "main;interrupted;busy_handler;work"),
    ("tiny_alternate_stack", "main;work"),
])
def test_signals(build, case, pattern):
    assert_has_work(profile(build("signal_cases.c", "-pthread", "-Wl,-z,now"), case), pattern)


def test_a_handler_with_no_room_for_our_frame_is_left_unsampled(build):
    stacks = profile(build("signal_cases.c", "-pthread", "-Wl,-z,now"), "tight_alternate_stack")
    assert_has_work(stacks, "main;work", 2 * CASE_S)
    assert share(stacks, "busy_handler") == 0
    assert share(stacks, "<unsampled>") > 0.2


def test_time_under_a_raw_mask_is_not_blamed_on_the_unblocking(build):
    stacks = profile(build("signal_cases.c", "-pthread", "-Wl,-z,now"), "blocks_behind_our_back")
    assert share(stacks, "set_raw_mask") < 0.15 and share(stacks, "<unsampled>") > 0.7


def test_a_handler_of_stack_overflow(build):
    stacks = profile(build("signal_cases.c", "-pthread", "-Wl,-z,now"), "handles_stack_overflow",
                     prefix=("prlimit", "--stack=1000000"))
    assert_has_work(stacks, "on_overflow;work")


def test_an_allocator_of_its_own(build):
    assert_has_work(profile(build("own_allocator.c", "-pthread", "-fno-builtin")), "work;malloc")


@pytest.mark.parametrize("case", ["child", "by_execv"])
def test_address_sanitizer(build, case):
    assert_has_work(profile(build("process_cases.c", "-fsanitize=address"), case), "child;work")


def test_an_existing_preload_is_kept_in_descendants(build):
    library = build("early_thread.c", "-shared", "-fPIC", "-pthread", name="libearly.so")
    stacks = profile("env", f"LD_PRELOAD={library}", "/bin/true")
    assert_has_work(stacks, "early_worker")


def test_a_musl_descendant_runs_unchanged_and_is_noted(build):
    profile("sh", "-c", f"{build('openmp_team.c', compiler='musl-gcc', name='on-musl')}; echo $?")
    assert "on-musl was not profiled" in notes()


def test_a_32_bit_descendant_runs_unchanged_and_is_noted():
    library = "/lib32/libc.so.6"  # Run as a program, it prints its version.
    if not os.path.exists(library):
        pytest.skip("there is no 32-bit C library")
    profile("sh", "-c", f"{library} 2>&1; echo $?")
    assert "libc.so.6 was not profiled" in notes()


def test_libraries_are_found_without_the_loaders_help(build):
    """This is how libraries are found before glibc 2.35, which added _dl_find_object()."""
    plugin = build("everything_at_once.cc", "-DPLUGIN", "-shared", "-fPIC", name="plugin.so")
    stacks = profile(build("everything_at_once.cc", "-pthread"), plugin, options=("-p", "0.1"),
                     env={**os.environ, "SP_COLLECTOR_WALK_LINK_MAPS": "1"})
    assert share(stacks, "plugin_throw") > 0
    assert share(stacks, "<truncated>") < 0.05


@pytest.mark.parametrize("flags", [(), ("-no-pie",)])
def test_a_program_with_gaps_between_its_segments_is_recorded_once(build, flags):
    program = build("process_cases.c", "-Wl,-z,max-page-size=0x200000", *flags)
    run(program, "child", env=environment_of_dry_run("-p", "hi"))
    assert_has_work(folded("x.er"), "main;child;work")
    (recording,) = Path("x.er").glob("*.rec")
    assert recording.read_bytes().count(bytes(program)) <= 4


def test_everything_at_once(build):
    """For a longer stress test, set ERPROF_STRESS_RUNS to a number of runs, such as 200."""
    plugin = build("everything_at_once.cc", "-DPLUGIN", "-shared", "-fPIC", name="plugin.so")
    program = build("everything_at_once.cc", "-pthread")
    for _ in range(int(os.environ.get("ERPROF_STRESS_RUNS", 5))):
        assert collect("-O", "x.er", "-p", "0.1", program, plugin).stdout == "survived\n"
    assert share(folded("x.er"), "plugin_throw") > 0


def test_the_collector_api(build):
    program = build("uses_collector_api.c", f"-I{harness.SOURCE}", harness.BUILD / "liberprof.a")
    stacks = profile(program)
    assert_has_work(stacks, "first", 0.1)
    assert_has_work(stacks, "second", 0.1)
    assert share(stacks, "skipped") == share(stacks, "too_late") == 0
    assert functions("x.er")["<Total>"]["e.totalcpu"] == pytest.approx(0.2, rel=0.2)


def environment_of_dry_run(*options):
    lines = collect("-n", "-o", "x.er", *options, "true").stdout.splitlines()
    return {**os.environ, **dict(line.split("=", 1) for line in lines)}


def test_the_variables_alone_make_an_experiment(build):
    run(build("process_cases.c"), "by_system", env=environment_of_dry_run("-p", "hi"))
    assert_has_work(folded("x.er"), "child;work")


def test_a_bad_descriptor_is_pointed_at_and_the_program_still_runs():
    environment = {**environment_of_dry_run(), "SP_COLLECTOR_PARAMS": "p:1000;h:1:x;"}
    result = run("echo", "hello", env=environment)
    assert result.stdout == "hello\n"
    assert "SP_COLLECTOR_PARAMS: position 13" in result.stderr
    assert not os.path.exists("x.er")


@pytest.mark.parametrize("source, case, pattern", [
    ("thread_cases.c", "in_coroutines", "coroutine;work"),
    ("thread_cases.c", "own_stack", "worker;work"),
    ("process_cases.c", "by_vfork", "main;child;work"),
    ("signal_cases.c", "handles_everything", "main;work"),
    ("signal_cases.c", "handler_on_alternate_stack", "main;interrupted;busy_handler;work"),
])
def test_on_aarch64(guest_at_speed, source, case, pattern):
    guest = guest_at_speed
    program = guest.compile(source, "-pthread")
    assert guest.collect("-p", "hi", "-o", "x.er", program, case).stdout == \
        guest.run(program, case).stdout
    rows = guest.functions("x.er")
    for name in pattern.split(";"):
        assert rows[name]["i.totalcpu"] > 0.6 * CASE_S, name


def test_a_short_period_does_not_stall_a_slow_machine(guest):
    """In the guest an interrupt takes about 0.1 ms.

    If the collector kept to a period of 0.1 ms, the program would get no time to run.
    """
    guest.collect("-p", "0.1", "-o", "x.er", "sh", "-c", "for i in 1 2 3 4 5 6; do (:); done")
    assert guest.report("x.er", "-header")["samples"] > 0
