"""A run that crashed, or ended unlike its base, is never taken for a faster one."""

import json
import resource
from pathlib import Path

import pytest

from harness import analyze, collect, report


def record(name, ending, *options, rounds=3000):
    """Records a shell that counts, and then runs `ending`."""
    script = f"i=0; while [ $i -lt {rounds} ]; do i=$((i+1)); done; {ending}"
    collect(*options, "-o", name, "sh", "-c", script, status=None,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
    return name


def group(name, *members):
    Path(name).write_text("\n".join(["#analyzer experiment group", *members, ""]))
    return name


def failure(*arguments):
    return analyze(*arguments, "-fail_if_slower", "10000", status=1).stderr


@pytest.mark.parametrize("ending, words", [
    ("kill -SEGV $$", "new.er was ended by signal 11"),
    ("kill -TERM $$", "new.er was ended by signal 15"),
    ("exit 3", "new.er exited with status 3"),
    ("kill -KILL $PPID $$", "new.er has no end")])
def test_an_early_end_fails_the_check_and_is_no_speed_up(ending, words):
    inputs = record("old.er", "true", rounds=60000), record("new.er", ending)
    assert words in failure(*inputs)
    assert words in failure(*reversed(inputs))

    text = analyze(*inputs, "-compare", "delta", "-functions").stdout
    assert "no change is judged, because " + words in text
    assert "significant" not in text
    result = report(*inputs, "-compare", "delta", "-functions")
    assert result["unlike_ending"].startswith(words)
    assert {row["significant"] for row in result["rows"]} == {None}
    assert any("same work" in note for note in report(*inputs, "-compare", "on", "-cpus")["notes"])

    said = report("new.er", "-summary")["ending"]
    assert said.startswith(words)
    assert said in " ".join(analyze("new.er", "-summary").stdout.split())
    assert "ending" not in report("old.er", "-summary")


@pytest.mark.parametrize("ending, status", [
    ("exit 3", 0), ("kill -TERM $$", 0), ("kill -ABRT $$", 1)])
def test_the_same_ending_on_both_sides_passes_unless_it_is_a_crash(ending, status):
    analyze(record("old.er", ending), record("new.er", ending), "-fail_if_slower", "10000",
            status=status)


def test_one_bad_run_of_a_group_fails_until_it_is_left_out():
    good, bad = record("good.er", "true"), record("bad.er", "exit 1")
    inputs = good, group("new.erg", good, bad)
    assert "bad.er exited with status 1, but good.er exited with status 0" in failure(*inputs)
    analyze(*inputs, "-experiment_select", "1,2", "-fail_if_slower", "0")
    result = analyze(good, good, bad, "-printmode", "json", "-fail_if_slower", "0", status=1)
    result = json.loads(result.stdout)
    assert result["failed"] and "unlike_ending_3" in result and "unlike_ending" not in result


def test_a_recording_that_stopped_early_fails():
    record("old.er", "true")
    record("new.er", "true", "-H", "on", "-L", "1", rounds=400000)
    assert "new.er stopped recording early" in failure("old.er", "new.er")
    remarks = analyze("old.er", "new.er", "-fail_if_slower", "0", status=1).stderr.splitlines()
    assert len(remarks) > 1 and len(set(remarks)) == len(remarks)


def test_counted_runs_say_how_they_ended():
    options = "--count", "-h", "task-clock"
    old = record("old.er", "true", *options)
    assert "signal 11" in failure(old, record("new.er", "kill -SEGV $$", *options))
    assert "signal 11" in report("new.er", "-summary")["ending"]
    # The first run fails and the second succeeds, so the last status looks good.
    record("mixed.er", "test -e seen || { touch seen; exit 1; }", *options, "--repeat", "3")
    assert "ended unlike its first" in failure(old, "mixed.er")
