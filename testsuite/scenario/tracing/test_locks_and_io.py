"""collect -s and -i, against what the programs themselves measured."""

import os
import resource
import sys

import pytest

import harness
from harness import analyze, collect, functions, report
from workloads import build_workload

LEAST_WAIT_S = 0.03
TRACERS = ("-H", "on", "-s", "on", "-i", "on")


@pytest.fixture(scope="module")
def waits(build, tmp_path_factory):
    experiment = tmp_path_factory.mktemp("locks") / "waits.er"
    output = collect("-o", experiment, "-s", "on", build("lock_waits.c", "-pthread")).stdout
    return experiment, {name: float(time) for name, time in map(str.split, output.splitlines())}


def test_every_kind_of_wait_is_timed(waits):
    """A traced wait is never longer than the program's own measurement around the call.

    Preemption can lengthen that measurement, so only the closest pair must agree within 5%.
    """
    experiment, measured = waits
    rows = functions(experiment)
    assert len(measured) == 12
    for name, time_s in measured.items():
        assert rows[name]["e.syncn"] == 1, name
        assert 0 < rows[name]["e.sync"] <= time_s, name
    assert max(rows[name]["e.sync"] / time_s for name, time_s in measured.items()) > 0.95
    assert all(rows[name]["e.sync"] > LEAST_WAIT_S for name in measured if name.startswith("on_"))
    assert rows.get("uncontended", {}).get("e.syncn", 0) == 0


def test_the_holder_is_blamed_for_the_wait(waits):
    experiment, _ = waits
    rows = functions(experiment)
    assert rows["hold_mutex"]["e.synccaused"] == rows["on_mutex"]["e.sync"]
    locks = report(experiment, "-locks")["rows"]
    assert {row["type"] for row in locks[1:]} == {"mutex", "rwlock", "condition", "semaphore",
                                                  "barrier", "thread"}
    mutex, = (row for row in locks if row["holder"] == "hold_mutex")
    assert mutex["e.syncn"] == 2 and mutex["waiter"] in ("on_mutex", "timed_mutex")
    assert "held by hold_mutex" in analyze(experiment, "-locks").stdout
    only = (experiment, "-filters", f"SOBJ == {mutex['address']}")
    assert [row["name"] for row in report(*only, "-lockholders")["rows"][1:]] == ["hold_mutex"]
    assert {row["name"] for row in report(*only, "-lockwaits")["rows"][1:]} == {"on_mutex",
                                                                                "timed_mutex"}


def test_an_unrecoverable_mutex_still_fails_at_once(build):
    collect("-o", "x.er", "-s", "on", build("unrecoverable_mutex.c", "-pthread"))


def test_a_sample_during_the_unlock_does_not_hide_the_holder(build):
    for _ in range(4):
        collect("-O", "x.er", "-p", "0.1", "-s", "on", build("lock_waits.c", "-pthread"))
        assert functions("x.er")["hold_mutex"]["e.synccaused"] > LEAST_WAIT_S / 2


@pytest.mark.parametrize("arguments, status", [((), 0), (("kill",), None)])
def test_futexes_and_waits_that_never_return(build, arguments, status):
    collect("-o", "x.er", "-s", "on", "-i", "on", build("futex_waits.c", "-pthread"), *arguments,
            status=status)
    rows = functions("x.er")
    for name in ("on_mutex", "on_counter", "cancelled", "jumped_out", "jumped_out_of_mutex",
                 "deadlocked"):
        assert rows[name]["e.syncn"] == 1 and rows[name]["e.sync"] > LEAST_WAIT_S, name
    assert rows.get("without_waiting", {}).get("e.syncn", 0) == 0
    locks = report("x.er", "-locks")["rows"]
    assert {row["waiter"]: row["holder"] for row in locks if row["type"] == "futex"} == {
        "on_mutex": "wake", "on_counter": None}


@pytest.fixture(scope="module")
def contended(tmp_path_factory):
    harness.need("rustc")
    program = tmp_path_factory.mktemp("rust") / "contended"
    harness.run("rustc", "-O", "-g", harness.program_source("contended.rs"), "-o", program)
    return program


def test_a_contended_rust_mutex_tops_the_locks(contended):
    collect("-o", "x.er", "-s", "on", contended)
    top = report("x.er", "-locks")["rows"][1]
    assert top["type"] == "futex"
    assert "add_slowly" in top["waiter"] and "add_slowly" in top["holder"]


def test_blocking_that_was_not_traced_is_noted(waits):
    collect("-o", "x.er", "-s", "on", sys.executable, "-c",
            "import time\nfor _ in range(2000): time.sleep(0.0001)")
    assert "Threads blocked" in " ".join(report("x.er", "-header")["notes"])
    assert "Threads blocked" not in " ".join(report(waits[0], "-header")["notes"])


def test_thresholds(build):
    program = build("lock_waits.c", "-pthread")
    collect("-o", "all.er", "-s", "all", program)
    assert functions("all.er")["uncontended"]["e.syncn"] == 1000
    collect("-o", "long.er", "-s", "1000000000", program)
    assert functions("long.er")["<Total>"]["e.syncn"] == 0


@pytest.fixture(scope="module", params=["-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2"])
def transfers(request, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("io")
    program = build("io_known.c", request.param)
    output = collect("-o", "io.er", "-i", "on", program, cwd=folder).stdout
    return folder / "io.er", *map(float, output.split())


def moved(row):
    prefix = "i" if "i.ioreadcnt" in row else "e"
    return tuple(row[f"{prefix}.io{kind}{measure}"]
                 for kind in ("read", "write") for measure in ("bytes", "cnt"))


def test_bytes_and_calls_are_exact(transfers):
    experiment, discarded, _ = transfers
    rows = functions(experiment)
    assert moved(rows["plain"]) == (4307, 3, 4320, 3)
    assert moved(rows["buffered"]) == (1025, 5, 1025, 4)
    assert moved(rows["sockets"]) == (355, 2, 355, 2)
    assert moved(rows["copies"]) == (1234, 1, 1234, 1)
    assert (rows["plain"]["i.ioothercnt"], rows["failures"]["i.ioerrorcnt"]) == (3, 2)
    files = {os.path.basename(row["name"]): row
             for row in report(experiment, "-ioactivity")["rows"]}
    assert moved(files["plain.dat"]) == (5541, 4, 4320, 3)
    assert (moved(files["first.dat"]), moved(files["second.dat"])) == ((0, 0, 3, 1), (0, 0, 5, 1))
    assert files["null"]["e.iowritebytes"] == discarded
    assert files["absent"]["e.ioerrorcnt"] == files["<stdout>"]["e.iowritecnt"] == 1


def test_bytes_that_are_pushed_back_count_once(build):
    text = "12 345 6789\n" * 100
    collect("-o", "x.er", "-i", "on", build("pushes_back.c"), stdin=text)
    assert functions("x.er")["main"]["i.ioreadbytes"] == len(text)


@pytest.mark.parametrize("flag", ["-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2"])
def test_wide_inlined_and_raw_bytes_match_the_files(build, flag):
    text = "12 345 6789\n" * 1000
    collect("-o", "x.er", "-i", "on", "-s", "on", build("io_indirect.c", "-pthread", flag),
            stdin=text)
    files = {os.path.basename(row["name"]): (row["e.ioreadbytes"], row["e.iowritebytes"])
             for row in report("x.er", "-ioactivity")["rows"][1:]}
    size = os.path.getsize
    assert files == {"<stdin>": (len(text), 0),
                     **{name: (size(name), size(name)) for name in ("wide", "inlined", "raw")},
                     **{name: (0, size(name)) for name in ("unclosed", "shared")}}


def test_storage_that_was_not_traced_is_noted():
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock
    collect("-o", "x.er", "-i", "on", sys.executable, "-c",
            "import mmap\nf = open('big', 'w+b'); f.truncate(48 << 20)\n"
            "mmap.mmap(f.fileno(), 0).write(bytes(48 << 20))")
    os.remove("big")
    if resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock - before < (48 << 20) // 512:
        pytest.skip("this file system does not count the blocks that are written")
    assert "The kernel wrote" in " ".join(report("x.er", "-header")["notes"])


def test_io_views(transfers):
    experiment, _, slow_s = transfers
    slow, = (row for row in report(experiment, "-process_select", "1", "-iocallstack")["rows"]
             if row["e.ioreadcnt"] and ";slow_read" in (row["stack"] or ""))
    assert 0.1 <= slow["e.ioreadtime"] <= slow_s
    openings = [row for row in report(experiment, "-iodetail")["rows"]
                if row["name"].endswith("plain.dat")]
    assert sorted(row["e.ioreadbytes"] for row in openings) == [1234, 4307]
    only = (experiment, "-filters", f"IOVFD == {min(row['iovfd'] for row in openings)}")
    statistics = report(*only, "-iostat")
    assert [statistics[key] for key in ("read_bytes", "smallest_read", "largest_write")] == [
        4307, 7, 4000]
    assert "Read Bytes=4000  Read Count=1\n" in analyze(*only, "-iocallstack").stdout
    assert "collect -H on" in analyze(experiment, "-heapstat", status=1).stderr


def test_the_tutorial_finds_its_three_faults(build):
    collect("-o", "a.er", *TRACERS, build(harness.SOURCE / "examples" / "server.c", "-pthread"))
    leak = report("a.er", "-leaks")["rows"][1]
    assert (leak["name"], leak["e.heapleakcnt"]) == ("answer", 40)
    assert report("a.er", "-lockholders")["rows"][1]["name"] == "append_to_journal"
    reads = report("a.er", "-sort", "e.ioreadtime", "-functions")["rows"][1]
    assert reads["name"] == "load_settings"


def test_a_thread_that_blocks_in_a_wrapper_has_a_whole_stack(build):
    collect("-o", "a.er", "--wall", *TRACERS,
            build(harness.SOURCE / "examples" / "server.c", "-pthread"))
    stacks = harness.folded("a.er", "-process_select", "1", "-sort", "e.wall")
    for call in ("fgets", "pthread_mutex_lock"):
        roots = [(stack[:1], weight) for stack, weight in stacks if call in ";".join(stack)]
        assert harness.share(roots, "<truncated>") < 0.5


# These stress what the tracers touch: stacks, threads, signals, loading and descriptors.
@pytest.mark.parametrize("name", ["close-all-fds.c", "dlopen-swap.c", "exec-empty-env.c",
                                  "fork-no-exec.c", "loader-contention.cc", "short-threads.c",
                                  "small-stacks.c"])
def test_workloads_behave_the_same_when_traced(name):
    build_workload(harness.SOURCE / "testsuite" / "workloads" / name)
    plain = harness.run("./prog", status=None)
    assert collect("-o", "a.er", *TRACERS, "./prog", status=plain.returncode).stdout == plain.stdout
    notes = " ".join(report("a.er", "-header")["notes"])
    assert "damaged" not in notes and "missing" not in notes
