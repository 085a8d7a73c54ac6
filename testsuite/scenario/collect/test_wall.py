"""collect --wall, against the elapsed times that a program measures for itself."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

import harness
import stored
from harness import COLLECT, collect, folded, functions, need, report, run
from live import need_engine


def waiting(build, *flags):
    return build("waiting.c", "-pthread", f"-I{harness.SOURCE}", harness.BUILD / "liberprof.a",
                 *flags)


def elapsed(result):
    return {name: float(seconds) for name, seconds in map(str.split, result.stdout.splitlines())}


def near(seconds):
    """Matches a time loosely, since a busy machine can delay collect by tens of milliseconds."""
    return pytest.approx(seconds, rel=0.05, abs=0.1)


@pytest.mark.parametrize("flags", [(), ("-O0", "-fno-omit-frame-pointer")])
def test_each_phase_has_its_elapsed_time_and_its_whole_stack(build, flags):
    real = elapsed(collect("--wall", "-o", "x.er", waiting(build, *flags), "and pause"))
    rows = functions("x.er")
    for name, seconds in real.items():
        assert rows[name]["i.wall"] == near(seconds), name
    assert rows["sleeps"]["i.totalcpu"] < 0.05
    assert rows.get("while_paused", {"i.wall": 0})["i.wall"] < 0.1
    stack, _ = max((line for line in folded("x.er") if "sleeps" in line[0]), key=lambda x: x[1])
    assert "main" in stack and stack.count("sleeps") == 3001


def one_cpu():
    return str(min(os.sched_getaffinity(0)))


def test_threads_show_running_runnable_and_blocked_time(build):
    """On one CPU beside a busy shell, the worker waits about as long as it runs."""
    script = f"while :; do :; done & {waiting(build)}; kill $!"
    real = elapsed(collect("--wall", "-o", "x.er", "taskset", "-c", one_cpu(),
                           "sh", "-c", script))
    threads = report("x.er", "-threads")
    (worker,) = [row for row in threads["rows"] if row["thread"] == 2]
    assert worker["e.totalcpu"] == near(0.4)
    assert worker["e.runnable"] == near(real["computes"] - 0.4)
    assert worker["e.blocked"] < 0.1
    assert 0 < threads["parallelism"] < 1.1
    assert len([row for row in report("x.er", "-processes")["rows"] if row["pid"]]) == 4
    text = harness.analyze("x.er", "-threads").stdout
    assert "Runnable" in text and "Blocked" in text and "Average parallelism" in text


def test_hundreds_of_sleeping_threads(build):
    real = elapsed(collect("--wall", "-o", "x.er", build("sleeping_crowd.c", "-pthread")))
    assert functions("x.er")["member"]["i.wall"] == pytest.approx(real["member"], rel=0.3)


def test_frame_pointers_are_recovered_without_section_headers(build, tmp_path):
    """The archive's copies of erprof's own libraries have no section headers either."""
    contents = bytearray(waiting(build, "-O0", "-fno-omit-frame-pointer").read_bytes())
    contents[0x28:0x30] = bytes(8)  # e_shoff
    contents[0x3c:0x40] = bytes(4)  # e_shnum and e_shstrndx
    program = tmp_path / "bare"
    program.write_bytes(contents)
    program.chmod(0o755)
    collect("--wall", "-o", "x.er", program)
    rows = functions("x.er")
    assert rows.get("<truncated>", {"i.blocked": 0})["i.blocked"] < rows["<Total>"]["i.blocked"] / 5


def test_a_static_program(build):
    real = elapsed(collect("--wall", "-o", "x.er", waiting(build, "-static")))
    rows = functions("x.er")
    assert rows["polls"]["i.wall"] == near(real["polls"])


def test_only_the_time_window_counts():
    collect("--wall", "-t", "0.3-0.7", "-o", "x.er", "sleep", "1")
    assert functions("x.er")["<Total>"]["e.wall"] == near(0.4)


def test_a_pause_counts_inside_the_time_window(build):
    """The child sleeps from before the window opens, so it never records that moment."""
    real = elapsed(collect("--wall", "-t", "0.1-100", "-o", "x.er", waiting(build), "and pause"))
    rows = functions("x.er")
    assert rows["child_sleeps"]["i.wall"] == near(real["child_sleeps"] - 0.1)
    assert rows.get("while_paused", {"i.wall": 0})["i.wall"] < 0.1


def test_it_needs_the_clock():
    assert "-p off" in collect("--wall", "-p", "off", "true", status=2).stderr


@pytest.fixture(params=["preload", "ring", "no perf events"])
def collect_wall(request, build):
    """Runs collect --wall under each engine, and where there are no records of switches."""
    if request.param == "no perf events":
        start = [build("deny_perf_events.c"), COLLECT]
    else:
        need_engine(request.param)
        start = [COLLECT, "--engine", request.param]

    def collector(*arguments):
        return run(*start, "--wall", "-o", "x.er", *arguments)

    collector.way = request.param
    return collector


@pytest.fixture
def timed_waits(build):
    return build("timed_waits.c", "-pthread")


def test_the_wait_for_a_cpu_belongs_to_the_code_that_waited(collect_wall, timed_waits):
    def check(error):
        shutil.rmtree("x.er", ignore_errors=True)
        real = elapsed(collect_wall(timed_waits, "crowded"))
        rows = functions("x.er", "-process_select", "1")
        for name, seconds in real.items():
            assert name in rows
            assert rows[name]["i.wall"] == pytest.approx(seconds, rel=error, abs=0.1), name
        assert rows["computes"]["i.runnable"] > 0.07
        assert rows.get("<truncated>", {"i.wall": 0})["i.wall"] < 0.15

    if collect_wall.way != "no perf events":
        return check(0.15)
    # Here waits are sampled and CPU time goes by the scheduler's tick. A busy machine can spoil
    # either for one short run, so the best of three counts.
    for _ in range(2):
        with contextlib.suppress(AssertionError):
            return check(0.25)
    check(0.25)


def hundredths(metric, *settings):
    """The first thread's amount in each 10 ms of the run."""
    rows = report("x.er", "-thread_select", "1", "-metrics", f"e.{metric}", *settings,
                  "-indxobj_define", "Step", "TSTAMP/10000000", "-indxobj", "Step")["rows"]
    return {row["key"]: row[f"e.{metric}"] for row in rows if row["key"] is not None}


def test_a_range_of_time_holds_its_length_and_no_more(collect_wall, timed_waits):
    real = elapsed(collect_wall(timed_waits, "phases"))
    steps = hundredths("wall")
    assert max(steps.values()) < 0.01001
    waiting_steps = hundredths("wall", "-focus", "pthread_.*join")
    full = sorted(step for step, seconds in waiting_steps.items() if seconds > 0.00999)
    assert len(full) / 100 == near(real["join"])

    middle = full[len(full) // 2] / 100
    start_ns = round(middle * 1e9)
    for selection in (("-time_select", f"{middle + 0.002:.3f}-{middle + 0.005:.3f}"),
                      ("-filters", f"TSTAMP >= {start_ns} && TSTAMP < {start_ns} + 3000000")):
        total = functions("x.er", "-thread_select", "1", *selection)["<Total>"]
        assert total["e.wall"] == pytest.approx(0.003, abs=1e-5)


def test_a_traced_wait_fills_its_time(timed_waits):
    real = elapsed(collect("-s", "all", "-o", "x.er", timed_waits, "phases"))
    steps = hundredths("sync")
    assert max(steps.values()) == pytest.approx(0.01)
    assert sum(steps.values()) == near(real["join"])
    assert sum(hundredths("syncn").values()) == 1


def test_a_daemon_is_watched_to_its_end(collect_wall, timed_waits):
    if collect_wall.way == "ring":
        pytest.skip("the ring engine records nothing after the program has ended")
    real = elapsed(collect_wall(timed_waits, "daemon"))
    assert functions("x.er")["long_nap"]["i.blocked"] == near(real["long_nap"])


def open_files(process):
    try:
        return [os.readlink(link) for link in (process / "fd").iterdir()]
    except OSError:
        return []


def test_the_watcher_of_a_daemon_holds_nothing_else_open():
    """The daemon lives until we close the FIFO."""
    os.mkfifo("fifo")
    with open("fifo", "r+b", buffering=0):
        collect("--wall", "-o", "x.er", "sh", "-c",
                "exec 3<fifo; cat <&3 >/dev/null 2>&1 & sleep 0.2")
        ours = os.path.realpath("x.er")
        watcher, = (name.parent for name in Path("/proc").glob("[0-9]*/comm")
                    if any(file.startswith(ours) for file in open_files(name.parent))
                    and name.read_text() == "erprof-wall\n")
        others = {file for file in open_files(watcher) if not file.startswith("anon_inode:")}
        assert {Path(file).suffix or file for file in others} == {"/dev/null", ".rec"}


def in_pid_namespace():
    need("unshare")
    command = ["unshare", "--pid", "--fork"] + (["--map-root-user"] if os.geteuid() else [])
    if run(*command, "true", status=None).returncode:
        pytest.skip("no PID namespace can be made")
    return command


def test_each_process_of_a_pid_namespace_is_one_row(collect_wall, timed_waits):
    inside = " ".join([*in_pid_namespace(), "sh -c 'sleep 0.1; exec", str(timed_waits), "phases'"])
    collect_wall("sh", "-c", f"{inside} & {inside}; wait")
    rows = [row for row in report("x.er", "-processes")["rows"] if row["name"] == "timed_waits"]
    assert len(rows) == 2
    for row in rows:
        assert row["e.totalcpu"] == near(0.13) and row["e.blocked"] > 0.6
    threads = report("x.er", "-process_select", rows[0]["process"], "-threads")["rows"]
    assert sorted(row["thread"] for row in threads if row["thread"]) == [1, 2]


def stored_cpu(image, tid, at_ms, ms):
    """A chunk with one sample. Real ids take many seconds to come round, so these are made up."""
    record = stored.varints(1, 2 * at_ms * 10**6, 2 * tid, 0, 0, 1, 0, ms * 10**6, 0, 0, 0, 0)
    return stored.chunk(stored.SAMPLES, [record], image)


def stored_image(at_ms, origin=0, namespace=0, made=0):
    return (stored.varints(2, at_ms * 10**6, 1, 0, origin, 62, 0) + stored.counted(b"/app\0")
            + stored.varints(0, namespace, made))


def stored_thread(name, start_ms, end_ms):
    return (stored.varints(4, end_ms * 10**6, 7, start_ms * 10**6, 0, 1)
            + stored.counted(name + b"\0"))


def test_threads_that_get_the_same_id_are_kept_apart():
    """The watcher sees each thread too, with slightly different times."""
    stored.experiment(
        "x.er",
        stored.chunk(stored.META, [stored_image(1), stored_thread(b"first", 10, 50),
                                   stored_thread(b"second", 52, 90)]),
        stored.chunk(stored.META, [stored_image(2, origin=3), stored_thread(b"app", 9, 51),
                                   stored_thread(b"app", 53, 91)], 1),
        stored_cpu(0, 7, 49, 30), stored_cpu(0, 7, 54, 2))
    rows = [row for row in report("x.er", "-threads")["rows"] if row["tid"] == 7]
    assert {row["name"]: row["e.totalcpu"] for row in rows} == {"first": 0.03, "second": 0.002}


def test_processes_that_get_the_same_id_are_kept_apart():
    """Two namespaces each have a pid 1, which calls exec. Then one of them has another."""
    images = [(100, 5), (200, 5), (100, 5), (200, 5), (100, 9)]
    stored.experiment("x.er", *(
        stored.chunk(stored.META, [stored_image(10 * i + 1, 0, *identity)], i)
        + stored_cpu(i, 1, 10 * i + 5, 1 << i) for i, identity in enumerate(images)))
    rows = [row for row in report("x.er", "-processes")["rows"] if row["pid"]]
    assert {row["process"]: row["e.totalcpu"] for row in rows} == {1: 0.005, 2: 0.01, 3: 0.016}


def test_a_time_namespace_does_not_split_a_process():
    """An exec enters the namespace, where the process seems to have been made a day later."""
    stored.experiment("x.er", *(
        stored.chunk(stored.META, [stored_image(10 * i + 1, 0, 100, made)], i)
        + stored_cpu(i, 1, 10 * i + 5, 1 << i) for i, made in enumerate([5, 8_640_005])))
    rows = report("x.er", "-processes")["rows"]
    assert [row["e.totalcpu"] for row in rows if row["pid"]] == [0.003]


def test_the_size_limit_stops_waits_and_cpu_time_together():
    """Each sleep has a recording of its own, so together they reach the limit."""
    script = "for i in $(seq 200); do sleep 0; done; sleep 0.5"
    assert "stopped early" in collect("--wall", "-L", "1", "-o", "x.er", "sh", "-c", script).stderr
    end = report("x.er", "-header")["duration_seconds"]
    assert functions("x.er", "-time_select", f"{end - 0.4:.3f}-").get(
        "<Total>", {"e.wall": 0})["e.wall"] == 0
