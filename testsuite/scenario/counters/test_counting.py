"""collect --count, and analyze -counts."""

import os
import re
import signal
import statistics
import subprocess
from pathlib import Path

import pytest

from guest import CYCLES_PER_INSTRUCTION
from harness import COLLECT, TIMEOUT_S, analyze, collect, need, report, run

PAGES = 5000
# Starting a program takes no more page faults than this.
START_UP_FAULTS = 500


@pytest.fixture
def faulter(build):
    return build("fault_pages.c", "-pthread")


def count(*arguments, **options):
    return collect("--count", "-O", "c.er", *arguments, **options)


def rows(*command):
    return report("c.er", *(command or ["-counts"]))["rows"]


def printed(text, name):
    return int(re.search(rf"^ *([\d,]+)  {name}\b", text, re.MULTILINE)[1].replace(",", ""))


def start(*command):
    return subprocess.Popen([str(word) for word in command], text=True, stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_threads_and_children_are_counted_and_stored(faulter):
    result = count("-h", "page-faults,task-clock", faulter, PAGES)
    faults, clock = rows()
    assert (faults["name"], clock["name"]) == ("page-faults", "task-clock")
    assert 0 < faults["value"] - 3 * PAGES < START_UP_FAULTS
    assert faults["value"] == faults["raw"] == printed(result.stderr, "page-faults")
    assert faults["enabled"] == faults["running"] == pytest.approx(clock["value"], rel=0.05)
    assert str(faults["value"]) in analyze("c.er", "-counts").stdout
    assert "try -counts" in analyze("c.er", "-functions", status=1).stderr


def test_page_faults_agree_with_perf_stat(faulter):
    need("perf")
    theirs = run("perf", "stat", "-x,", "-e", "page-faults", faulter, PAGES).stderr.split(",")[0]
    ours = printed(collect("--count", faulter, PAGES).stderr, "page-faults")
    assert ours == pytest.approx(int(theirs), rel=0.02)
    assert not list(Path().glob("*.er"))


def test_children_can_be_left_out(faulter):
    count("-F", "off", "-h", "page-faults", faulter, PAGES)
    assert 0 < rows()[0]["value"] - 2 * PAGES < START_UP_FAULTS


def test_the_program_keeps_its_streams_and_status():
    result = collect("--count", "sh", "-c", "cat; exit 7", stdin="text", status=7)
    assert result.stdout == "text"
    assert "elapsed" in collect("--count", "sh", "-c", "kill $$", status=-signal.SIGTERM).stderr
    count("no-such-program", status=127)
    assert not Path("c.er").exists()


def test_repeats_give_the_mean_and_the_spread(faulter):
    script = f"echo >>runs; exec {faulter} $(($(wc -l <runs) * 1000))"
    result = count("--repeat", 3, "-h", "page-faults", "sh", "-c", script)
    each = [row["value"] for row in rows("-counts_by", "run")]
    assert [b - a for a, b in zip(each, each[1:])] == pytest.approx([3000, 3000], abs=100)
    (faults,) = rows()
    assert faults["value"] == round(statistics.mean(each))
    assert faults["deviation"] == pytest.approx(statistics.stdev(each))
    assert "3 runs" in result.stderr and "+-" in result.stderr


def test_a_repeat_that_ends_differently_is_left_out():
    result = count("--repeat", 5, "sh", "-c", "echo >>runs; [ $(wc -l <runs) -lt 3 ]", status=1)
    assert "run 3" in result.stderr
    assert report("c.er", "-counts")["runs"] == 2


def test_intervals_add_up_and_outlive_a_killed_collect(faulter):
    with start(COLLECT, "--count", "-o", "c.er", "--interval", 20, "-h", "page-faults", faulter,
               PAGES, "wait") as collector:
        assert collector.stdout.readline() == "ready\n"
        shown = []
        while len(shown) < 3 or not any(shown):
            shown.append(int(collector.stderr.readline().split()[1].replace(",", "")))
        collector.kill()
    intervals = rows("-counts_by", "interval")
    assert [row["value"] for row in intervals[:len(shown)]] == shown
    assert all(a["end"] == b["start"] for a, b in zip(intervals, intervals[1:]))
    assert sum(row["value"] for row in intervals) == rows()[0]["value"] > 0


def test_each_cpu_gets_its_own_and_nothing_is_scaled(faulter):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    script = "".join(f"taskset -c {cpu} {faulter} {PAGES * (i + 1)};" for i, cpu in enumerate(cpus))
    assert f"CPU{cpus[0]}" in count("--per-cpu", "-h", "page-faults", "sh", "-c", script).stderr
    by_cpu = {row["cpu"]: row for row in rows("-counts_by", "cpu")}
    for i, cpu in enumerate(cpus):
        assert 0 < by_cpu[cpu]["value"] - 3 * PAGES * (i + 1) < 3 * START_UP_FAULTS
        assert by_cpu[cpu]["value"] == by_cpu[cpu]["raw"]


def test_a_running_process_is_counted_with_its_threads(faulter):
    with start(faulter, PAGES, "wait") as target:
        assert target.stdout.readline() == "ready\n"
        with start(COLLECT, "--count", "-o", "c.er", "-h", "page-faults", "--pid",
                   target.pid) as collector:
            assert "counting process" in collector.stderr.readline()
            target.stdin.close()
            table, _ = collector.communicate(timeout=TIMEOUT_S)
    assert collector.returncode == 0
    assert 0 < printed(table, "page-faults") - 3 * PAGES < START_UP_FAULTS
    assert "fault_pages" in analyze("c.er", "-counts").stdout


def test_a_window_ends_the_count_of_a_sleeping_process(faulter):
    with start(faulter, 1, "wait") as target:
        assert target.stdout.readline() == "ready\n"
        count("-h", "page-faults", "-t", "0.05-0.1", "--pid", target.pid)
        assert target.poll() is None
    assert rows()[0]["value"] < 100


def test_a_damaged_file_gives_its_sound_intervals():
    count("--repeat", 2, "-h", "page-faults", "true")
    path = Path("c.er/counts")
    path.write_text(path.read_text()[:-5])
    result = report("c.er", "-counts")
    assert result["runs"] == 1 and "damaged" in result["notes"][0]


def test_a_sampling_run_has_exact_totals_too(faulter):
    collect("-o", "c.er", "-h", "page-faults", faulter, PAGES)
    assert rows()[0]["value"] == pytest.approx(3 * PAGES, rel=0.05)
    collect("-O", "c.er", "true")
    assert "collect --count" in analyze("c.er", "-counts", status=1).stderr


@pytest.mark.parametrize("words", [
    "--interval 10 true", "--per-cpu true", "--count --repeat 0 true", "--count",
    "--count --repeat 2 --pid 1", "--count -y USR1 true", "--count -n true",
    "--count --repeat 2 --interval 10 true", "--count -h off true"])
def test_wrong_usage_is_refused(words):
    assert collect(*words.split(), status=2).stderr.startswith("collect: ")


def guest_counts(guest, *arguments, **options):
    result = guest.collect("--count", "-O", "c.er", *arguments, **options)
    return result.stderr, guest.report("c.er", "-counts")["rows"]


def test_a_loop_is_counted_exactly_by_one_group(guest):
    program = guest.compile("known_instructions.c", "-static")
    _, (_, short) = guest_counts(guest, "-h", "cycles,insts", program, "10000000")
    table, (cycles, long) = guest_counts(guest, "-h", "cycles,insts", program, "20000000")
    assert long["value"] - short["value"] == pytest.approx(30_000_000, abs=200)
    assert 0 < short["value"] - 30_000_000 < 100_000
    assert cycles["value"] == CYCLES_PER_INSTRUCTION * long["value"]
    assert cycles["enabled"] == cycles["running"] == long["enabled"] == long["running"]
    assert "in user mode" in table and f"{1 / CYCLES_PER_INSTRUCTION:.3f} IPC" in table


def test_twenty_counters_are_scaled(guest_at_speed):
    program = guest_at_speed.compile("known_instructions.c", "-static")
    table, counters = guest_counts(guest_at_speed, "-h", ",".join(["insts"] * 20), program,
                                   500_000_000)
    assert len(counters) == 20 and "scaled from" in table
    for counter in counters:
        assert counter["running"] < 0.5 * counter["enabled"]
        assert counter["value"] == pytest.approx(1_500_000_000, rel=0.01)


def test_what_was_not_counted_is_never_zero(guest):
    table, (insts, misses, switches) = guest_counts(
        guest, "-h", "insts,cache-misses,context-switches", "true")
    assert insts["value"] > 0 and table.count("<not supported>") == 2
    assert misses["value"] is None and switches["value"] is None
    guest.collect("--count", "--strict", "-h", "cache-misses", "true", status=125)


def test_root_counts_the_kernel_and_the_whole_machine(guest):
    table, (insts,) = guest_counts(guest, "--system-wide", "--per-cpu", "-h", "insts",
                                   guest.compile("known_instructions.c"), 10_000_000, user=False)
    assert "user and kernel mode" in table and "CPU0" in table
    assert 30_000_000 < insts["value"] < 60_000_000
    assert "root" in guest.collect("--count", "--system-wide", "true", status=125).stderr


def test_a_setuid_program_is_not_shown_as_zero(guest):
    guest.run("sh", "-c", "cp /bin/busybox true && chmod 4755 true", user=False)
    table, (insts,) = guest_counts(guest, "-h", "insts", "./true")
    assert insts["value"] is None and "setuid" in table
