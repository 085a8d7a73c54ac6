"""collect --wall, against the elapsed times that a program measures for itself."""

import os

import pytest

import harness
from harness import collect, folded, functions, report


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


def test_it_needs_the_clock():
    assert "-p off" in collect("--wall", "-p", "off", "true", status=2).stderr
