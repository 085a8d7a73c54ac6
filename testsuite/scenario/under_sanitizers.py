"""Every command on every kind of input, in an analyze that was built with a sanitizer.

scripts/test runs this once for each such build, which ERPROF_SANITIZED names.
"""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import SOURCE, analyze, collect, run

TESTSUITE = SOURCE / "testsuite"
FOUND = 66
ARGUMENTS = {
    "FUNCTION|FILE": ["computes", "subject.c"], "FUNCTION": ["main", "computes"],
    "TYPE": ["Threads"], "TYPE EXPR": ["Tenths TSTAMP/100000000"], "NAME|all|list": ["list"],
    "NAME=EXPRESSION": ["f=user/totalcpu"], "ID": ["haswell"], "PERCENT": ["5"], "N": ["50"],
    "cpu|interval|run": ["cpu", "interval", "run"], "LIST": ["1", "all"], "LABELS": ["all"],
    "RANGES": ["0-1", "all"], "REGEX": ["main", "all"], "on|off": ["off", "on"],
    "EXPR": ['FNAME("m.*") SOME IN STACK && THRID < 3', "all"], "OBJECTS": ["libc.so.6", "all"],
    "on|off|=REGEX": ["off", "=sub.*", "on"], "METRICS": ["e.%totalcpu:name", "default"],
    "METRIC": ["name", "default"], "STYLE": ["short:soname"], "DIR:DIR...": ["a:b"],
    "OLD NEW": ["a b"], "MODE": [], "FILE": ["file"], "INPUT": [], "": [""],
    "FORMAT FILE": [f"{form} exported" for form in
                    ("html", "svg", "folded", "pprof", "firefox", "callgrind")],
}


def every_command(wrong):
    """Takes the commands from analyze's help, so that a new command is covered too."""
    listed = re.findall(r"(?m)^  -([a-z_-]+)((?: [^ \[]+)*)", analyze("--help").stdout)
    assert len(listed) > 80
    for name, arguments in listed:
        if name in ("quit", "script"):
            continue
        kind = max((key for key in ARGUMENTS if arguments.strip().startswith(key)), key=len)
        if wrong:
            yield from [[name, "(", "("][:len(kind.split()) + 1]] if kind else []
        else:
            yield from ([name, value] for value in ARGUMENTS[kind])


def sanitized(*arguments, script):
    """Runs a script, and then opens another experiment to make analyze free the first ones.

    Memory that is still reachable at exit would not be reported as a leak.
    """
    options = f"exitcode={FOUND}"
    result = run(os.environ["ERPROF_SANITIZED"], *arguments, "-", status=None,
                 stdin="\n".join([*script, "open_exp counted.er"]),
                 env={**os.environ, **{f"{tool}SAN_OPTIONS": options for tool in ("A", "UB", "T")}})
    assert result.returncode in (0, 1, 2), result.stderr[-9000:]
    assert "Sanitizer" not in result.stderr
    return result


def reports():
    """Every command, except those whose failure could end the script early."""
    lines = [" ".join(words) for words in every_command(wrong=False)]
    return [line for line in lines if not re.match(r"\w+_select|en_desc|archive|\w+file", line)]


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder):
    run("tar", "-xf", TESTSUITE / "fixtures/1.1/experiments.tar.xz")
    run("tar", "-xf", TESTSUITE / "fuzz/seeds/perf_data.tar.xz")
    Path("pmcstat").write_text("# s/00/cycles s/00/instructions\n1 2\n3 4\n")


@pytest.mark.parametrize("names", [
    "finished.er", "unfinished.er ring.er runs.erg", "mpi.er", "counted.er pmcstat",
    "frames dwarf packed pipe"])
def test_every_report(names):
    result = sanitized(*names.split(), script=reports())
    assert len(result.stdout) > 1000 and "stops at line" not in result.stderr


@pytest.mark.parametrize("settings", ["-printmode json", "-printmode csv -compare delta",
                                      "-printmode html -compare ratio"])
def test_every_report_in_other_forms(settings):
    result = sanitized("finished.er", "unfinished.er", *settings.split(), script=reports())
    assert "computes" in result.stdout


def test_selections_files_and_scripts():
    Path("script").write_text("functions\nadd_exp ring.er\ndrop_exp ring.er\nfunctions")
    lines = [" ".join(words) for words in every_command(wrong=False)]
    done = set(reports())
    script = [line for line in lines if line not in done and not line.startswith(("lwp", "pid"))]
    result = sanitized("mpi.er", "-script", "script", script=script)
    assert "stops at line" not in result.stderr


def test_wrong_arguments():
    wrong = [" ".join(words) for words in every_command(wrong=True)]
    stops = [line for line in wrong if re.match(r"\w+_select|\w+_exp|focus|ignore|filt|en_", line)]
    result = sanitized("finished.er", script=[line for line in wrong if line not in stops])
    assert result.stderr.count("standard input:") > 15
    for line in [*stops, "script missing", "export html /missing/file", "no_such_command"]:
        assert sanitized("ring.er", script=[line]).returncode or line.startswith("object_select")


def test_bad_inputs():
    Path("empty").touch()
    Path("folder").mkdir()
    Path("bad.erg").write_text("#analyzer experiment group\nring.er\nmissing.er\n")
    Path("bad.txt").write_text("# p/a p/b\n1 2\n1 x\n")
    Path("cut.data").write_bytes(Path("dwarf").read_bytes()[:300])
    for name in ("missing", "empty", "folder", "bad.erg", "bad.txt", "cut.data"):
        assert sanitized("ring.er", name, script=[]).returncode == 1
    for path in [*Path("finished.er").rglob("*"), *Path("mpi.er/rank.0").iterdir()]:
        if path.is_file() and path.name != "checksums":
            os.truncate(path, path.stat().st_size * 3 // 4)
    assert "damaged" in sanitized("finished.er", "mpi.er", script=reports()).stderr


def test_enough_work_for_every_thread(build):
    plugin = build("everything_at_once.cc", "-DPLUGIN", "-shared", "-fPIC", name="plugin.so")
    program = build("everything_at_once.cc", "-pthread", "-gz")
    collect("-p", "0.1", "-H", "on", "-o", "busy.er", program, plugin)
    names = ["busy.er"] * 3
    recording = ("perf", "record", "-z", "-o", "perf.data", "--call-graph", "dwarf", program,
                 plugin)
    if shutil.which("perf") and run(*recording, status=None).returncode == 0:
        names.append("perf.data")
    result = sanitized(*names, script=["functions", "lines", "leaks", "export html page",
                                       "focus main", "threads", "compare on", "functions"])
    assert "allocate" in result.stdout, result.stderr
