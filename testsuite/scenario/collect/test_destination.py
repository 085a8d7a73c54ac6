"""collect loses no experiment with -O, and spoils no group with -g."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

from harness import COLLECT, TIMEOUT_S, analyze, collect, report, run
from live import conversation, need_engine, wait_until

HEADING = b"#analyzer experiment group"
# Scripts that cannot start. The kernel refuses the first, and env the second.
BAD_SCRIPTS = ["#!/bin/sh\r\ntrue\r\n", "#!/usr/bin/env no-such-interpreter\n"]


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def write_program(text):
    Path("program").write_text(text)
    Path("program").chmod(0o755)


def listed_count(group):
    return len(report(group, "-experiment_list")["rows"])


@pytest.mark.parametrize("script", BAD_SCRIPTS)
@pytest.mark.parametrize("options", [[], ["--engine", "ring"], ["--count"]])
def test_a_program_that_cannot_start_replaces_nothing_and_joins_no_group(options, script):
    if options:
        need_engine("ring")
    collect("-O", "x.er", "true")
    write_program(script)
    before = snapshot()
    collect(*options, "-O", "x.er", "-g", "all.erg", "./program", status=127)
    assert snapshot() == before
    collect(*options, "-O", "x.er", "-g", "all.erg", "-C", "new", "false", status=1)
    assert "comment: new" in Path("x.er/manifest").read_text()
    assert sorted(os.listdir()) == ["all.erg", "program", "x.er"]


@pytest.mark.parametrize("script", BAD_SCRIPTS)
@pytest.mark.parametrize("variables", [
    "OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_SIZE=4 PMIX_NAMESPACE={job}",
    "PMI_RANK={rank} PMI_SIZE=4"])
def test_an_mpi_job_that_cannot_start_replaces_nothing(variables, script):
    def launch(job, program):
        ranks = [subprocess.Popen(["env", *variables.format(rank=rank, job=job).split(), COLLECT,
                                   "-O", "x.er", program]) for rank in range(4)]
        return {rank.wait(TIMEOUT_S) for rank in ranks}

    assert launch(1, "true") == {0}
    write_program(script)
    before = snapshot()
    assert 0 not in launch(2, "./program")
    assert snapshot() == before


def test_no_late_copy_lands_in_the_restored_experiment():
    """The program is sampled, and so is still being archived when it ends."""
    run("cc", "-x", "c", "-", "-o", "program", stdin="""
        const char ballast[15 << 20] = { 1 };
        int main(void) { for (volatile int i = 0; i < 2000000; i++); return 127; }""")
    collect("-O", "x.er", "true")
    before = snapshot()
    result = collect("-p", "hi", "-O", "x.er", "./program", status=127)
    if "is kept" not in result.stderr:
        pytest.skip("the machine is too busy for the program to end at once")
    assert snapshot() == before


def test_the_old_experiment_goes_while_the_new_program_runs():
    collect("-O", "x.er", "true")
    with conversation(COLLECT, "-O", "x.er", "-g", "all.erg", "cat") as program:
        assert program.ask("started") == "started"
        wait_until(lambda: sorted(os.listdir()) == ["all.erg", "x.er"])


@pytest.mark.parametrize("group, text, cause", [
    ("notes.erg", b"my notes\n", "not a group"),
    ("wide.erg", HEADING.decode().encode("utf-16"), "UTF-16"),
    ("absent/all.erg", None, "No such file")])
def test_a_bad_group_is_refused_before_anything_changes(group, text, cause):
    collect("-O", "x.er", "true")
    if text:
        Path(group).write_bytes(text)
    before = snapshot()
    assert cause in collect("-O", "x.er", "-g", group, "touch", "ran", status=125).stderr
    assert snapshot() == before


@pytest.mark.parametrize("text", [HEADING + b"\nold.er", HEADING + b"\r./old.er\r",
                                  b"\xef\xbb\xbf" + HEADING + b"\r\n\told.er \r\n"])
def test_a_group_stays_readable_and_lists_each_experiment_once(text):
    Path("all.erg").write_bytes(text)
    for name in "old.er", "#1.er", " 2.er", "\ufeff3.er", "old.er":
        collect("-O", name, "-g", "all.erg", "true")
    assert "line break" in collect("-o", "a\nb.er", "-g", "all.erg", "true", status=125).stderr
    assert listed_count("all.erg") == 4


def test_a_group_that_is_a_link_reads_under_both_names():
    Path("far").mkdir()
    Path("all.erg").symlink_to("far/all.erg")
    collect("-g", "all.erg", "true")
    assert listed_count("all.erg") == 1
    analyze("all.erg", "-header", cwd="far")


def test_a_failed_write_leaves_no_half_line_in_a_group():
    limit = 1 << 20
    text = (HEADING + b"\n").ljust(limit - 3, b"\n")
    Path("all.erg").write_bytes(text)
    result = collect("-g", "all.erg", "true",
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "File too large" in result.stderr and Path("all.erg").read_bytes() == text


@pytest.mark.parametrize("options", [[], ["--count"]])
@pytest.mark.parametrize("command, message", [
    ("rm -r x.er", "removed"), ("rm -r x.er/*", "removed"), ("mv x.er y.er", "moved")])
def test_an_experiment_that_is_gone_is_said_to_be(options, command, message):
    if options:
        need_engine("ring")
    result = collect(*options, "-o", "x.er", "sh", "-c", f"exec {command}")
    assert f"x.er was {message} during the run" in result.stderr
    assert "compressed" not in result.stderr
