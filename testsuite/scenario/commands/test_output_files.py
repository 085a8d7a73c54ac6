"""No command that writes a file destroys what the user has."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from harness import ANALYZE, analyze, run

# The words before and after the file's name.
WRITERS = {"outfile": (["-outfile"], ["-functions"]),
           "appendfile": (["-appendfile"], ["-functions"]),
           "late_outfile": (["-inlines", "on", "-outfile"], ["-functions"]),
           "export": (["-export", "folded"], [])}
each_writer = pytest.mark.parametrize("writer", WRITERS)
# Root may write any file, unless it gives up its capabilities.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def words(writer, path):
    before, after = WRITERS[writer]
    return [*before, path, *after]


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@each_writer
def test_no_name_of_an_input_or_its_parts_is_written(known_shares, writer):
    for name in "x.er", "member.er":
        shutil.copytree(known_shares, name)
    Path("group.erg").write_text("#analyzer experiment group\nmember.er\n")
    recording = next(Path("x.er").glob("*.rec"))
    os.link(recording, "hard")
    os.symlink(recording, "soft")
    os.symlink("x.er", "folder")
    os.symlink("x.er/new.rec", "dangling")
    os.rename("member.er/manifest", "moved")
    os.symlink("../moved", "member.er/manifest")
    before = snapshot()
    for path in (recording, "x.er/new.rec", "x.er/archive/../manifest", "hard", "soft", "dangling",
                 "folder/manifest", "group.erg", next(Path("member.er").glob("*.rec")), "moved"):
        result = analyze("x.er", "group.erg", *words(writer, path), status=1)
        assert f"{path} is an input" in result.stderr and not result.stdout
        assert snapshot() == before


def test_an_input_that_a_script_opens_later_is_not_written(known_shares):
    shutil.copytree(known_shares, "x.er")
    before = snapshot()
    result = analyze("-", stdin="outfile x.er/manifest\nopen_exp x.er\nfunctions\n", status=1)
    assert "is an input" in result.stderr and snapshot() == before


@each_writer
def test_nothing_is_emptied_or_made_if_an_input_does_not_open(known_shares, writer):
    Path("old").write_text("old")
    for path in "old", "new":
        assert "absent.er" in analyze(known_shares, "absent.er", *words(writer, path),
                                      status=1).stderr
    assert snapshot() == {Path("old"): b"old"}


def test_outfile_empties_its_file_once_the_inputs_have_opened(known_shares):
    Path("out").write_text("old\n" * 10_000)
    analyze("-outfile", "out", known_shares, "-functions")
    assert "<Total>" in Path("out").read_text() and "old\n" not in Path("out").read_text()


@each_writer
@pytest.mark.parametrize("path, redirection", [
    ("/dev/stdout", ">"), ("/dev/stdout", ">>"), ("/dev/fd/7", ">"), ("/proc/self/fd/7", ">"),
    ("link", ">"), ("/proc/$$/fd/7", ">>")])
def test_a_descriptor_is_written_through(known_shares, writer, path, redirection):
    os.symlink("/dev/stdout", "link")
    command = " ".join(words(writer, path))
    run("sh", "-ec", f'{{ echo before; "$0" "$1" {command}; echo after; }} {redirection}log 7>&1',
        ANALYZE, known_shares)
    first, *middle, last = Path("log").read_text().splitlines()
    assert (first, last) == ("before", "after") and "leaf" in "".join(middle)


@each_writer
def test_a_descriptor_for_reading_is_refused(known_shares, writer):
    Path("in").write_text("kept")
    result = run("sh", "-c", '"$@" <in', "sh", ANALYZE, known_shares, *words(writer, "/dev/stdin"),
                 status=1)
    assert "Bad file descriptor" in result.stderr and Path("in").read_text() == "kept"


def test_an_export_through_standard_output_is_all_that_it_holds(known_shares):
    outputs = [analyze(known_shares, "-sort", "e.user", "-export", "folded", path).stdout
               for path in ("-", "/dev/stdout")]
    assert outputs[0] == outputs[1]


@each_writer
@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_a_file_keeps_its_mode_and_a_link_stays_one(known_shares, writer, mode):
    long_name = "x" * 255
    Path(long_name).touch()
    os.chmod(long_name, mode)
    os.symlink(long_name, "link")
    os.symlink("new", "dangling")
    for link in "link", "dangling":
        analyze(known_shares, *words(writer, link))
        assert Path(link).is_symlink() and "leaf" in Path(link).read_text()
    assert stat.S_IMODE(os.stat(long_name).st_mode) == mode
    assert len(os.listdir()) == 4


@each_writer
def test_an_error_gives_the_true_cause(known_shares, writer):
    os.symlink("loop", "loop")
    Path("file").touch()
    for path, cause in [("/dev/full", "No space left"), (".", "Is a directory"),
                        ("absent/x", "No such file"), ("file/x", "Not a directory"),
                        ("loop", "Too many levels")]:
        result = analyze(known_shares, *words(writer, path), status=1)
        assert f"cannot write {path}: {cause}" in result.stderr


@each_writer
def test_a_script_that_is_run_is_not_replaced(known_shares, writer):
    Path("outer").write_text("limit 1\nfunctions\n")
    Path("inner").write_text(" ".join(words(writer, "inner")).replace(" -", "\n") + "\n")
    Path("nesting").write_text("script inner\n")
    kept = snapshot()
    for arguments in [*words(writer, "./outer"), "-script", "outer"], ["-script", "nesting"]:
        assert "is a script" in analyze(known_shares, *arguments, status=1).stderr
    result = run("sh", "-c", '"$0" "$1" <inner', ANALYZE, known_shares, status=1)
    assert "is a script" in result.stderr and snapshot() == kept


@each_writer
def test_a_read_only_file_is_not_replaced(known_shares, writer):
    Path("out").write_text("kept")
    os.chmod("out", 0o444)
    result = run(*UNPRIVILEGED, ANALYZE, known_shares, *words(writer, "out"), status=1)
    assert "cannot write out: Permission denied" in result.stderr
    assert Path("out").read_text() == "kept"


@pytest.mark.parametrize("rest, has_report", [
    ("-appendfile a -functions", True), ("-outfile b -functions", False),
    ("-outfile - -functions", False), ("-quit", False), ("-version", False)])
def test_every_outfile_takes_effect(known_shares, rest, has_report):
    for is_there in False, True:
        if is_there:
            Path("a").write_text("stale")
        analyze(known_shares, "-outfile", "a", *rest.split())
        text = Path("a").read_text()
        assert "stale" not in text and ("<Total>" in text) == has_report


def test_a_script_blames_the_line_of_its_outfile_and_goes_on(known_shares):
    Path("script").write_text("outfile absent/x\nlimit 1\nfunctions\n")
    result = analyze(known_shares, "-script", "script", status=1)
    assert "script:1: outfile: cannot write absent/x" in result.stderr
    assert "<Total>" in result.stdout


@pytest.mark.parametrize("path, later", [("y.er/manifest", "y.er"), ("all.erg", "all.erg"),
                                         ("counts.txt", "counts.txt")])
def test_an_input_that_is_added_after_the_output_is_not_written(known_shares, path, later):
    shutil.copytree(known_shares, "y.er")
    Path("all.erg").write_text("#analyzer experiment group\ny.er\n")
    Path("counts.txt").write_text("# p/cycles\n5\n")
    before = snapshot()
    result = analyze(known_shares, "-outfile", path, "-functions", "-add_exp", later, status=1)
    assert "is an input" in result.stderr and snapshot() == before


@each_writer
def test_a_report_may_be_kept_in_its_experiment(known_shares, writer):
    shutil.copytree(known_shares, "x.er")
    for _ in range(2):
        analyze("x.er", *words(writer, "x.er/report.txt"))
        assert "leaf" in Path("x.er/report.txt").read_text()
    assert analyze("x.er", "-functions").stderr == analyze(known_shares, "-functions").stderr
