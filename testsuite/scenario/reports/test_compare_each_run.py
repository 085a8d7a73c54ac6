"""Under -compare every report shows each run's own figures, and never their sum."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import analyze, collect, compile_program, report

# For each kind of argument in --help, what the walk through the commands passes.
ARGUMENTS = {
    "": "", "[ID]": "", "FUNCTION|FILE [N]": "work", "FUNCTION [N]": "work", "TYPE": "seconds",
    "NAME|all|list": "share", "cpu|interval|run": "run", "PERCENT": "5",
}
# The commands on the stack fragment need one to start from.
SCRIPTS = {
    "cprepend": "csingle work\ncprepend main", "cappend": "csingle main\ncappend work",
    "crmfirst": "csingle main\ncappend work\ncrmfirst",
    "crmlast": "csingle main\ncappend work\ncrmlast",
}
SETTINGS = {"indxobj_define", "formula", "cpu", "compare", "noise"}
# These need counts or MPI ranks, and refuse the experiments of the walk.
NOT_IN_THE_WALK = {"counts", "counts_by", "imbalance"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """`work` leaks 50,000 bytes in old.er, and 70,000 in new.er, where `extra` leaks 300."""
    folder = tmp_path_factory.mktemp("each_run")
    for name, flags in (("old", ["-DBYTES=50000"]), ("new", ["-DBYTES=70000", "-DEXTRA=300"])):
        program = compile_program("leaks_and_waits.c", [*flags, "-pthread"], folder, name=name)
        collect("-p", "hi", "-H", "on", "-s", "all", "-i", "on", "-o", folder / f"{name}.er",
                program, folder / "written")
    shutil.copytree(folder / "old.er", folder / "copy.er")
    (folder / "both.erg").write_text("#analyzer experiment group\nold.er\nnew.er\n")
    return {path.stem: path for path in folder.glob("*.er*")}


def report_commands():
    """The reports in --help, which is printed from the table of commands."""
    text = analyze("--help").stdout
    text = text[text.index("\nWhere the cost is"):text.index("\nWhich samples count")]
    usage = r"^  -(\S+) ?((?:[A-Z\[]\S*|\S+\|\S+)?(?: [A-Z\[][A-Z\]]+(?= |$))?)"
    return {name: arguments for name, arguments in re.findall(usage, text, re.M)
            if name not in SETTINGS}


def numbers_in(value):
    if isinstance(value, (dict, list)):
        members = value.values() if isinstance(value, dict) else value
        return set().union(*map(numbers_in, members))
    # Small whole numbers also number the processes, the lines and the experiments.
    is_figure = isinstance(value, float) or (isinstance(value, int) and value >= 100)
    return {round(value, 9)} if is_figure and value else set()


def printed_numbers(script, *arguments, status=0):
    result = analyze(*arguments, "-formula", "share=user/totalcpu", "-printmode", "json", "-",
                     stdin=script, status=status)
    return numbers_in([json.loads(line) for line in result.stdout.splitlines()])


def test_no_command_of_the_table_adds_the_runs_up(runs):
    commands = report_commands()
    assert {"summary", "leaks", "threads", "header", "metric_list", "imbalance"} <= set(commands)
    would_add_up = set()
    for name, arguments in commands.items():
        if name in NOT_IN_THE_WALK:
            analyze(runs["old"], "-", stdin=f"{name} {ARGUMENTS[arguments]}", status=1)
            continue
        script = SCRIPTS.get(name, f"{name} {ARGUMENTS[arguments]}")
        own = printed_numbers(script, runs["old"], status=None)
        doubled = {round(2 * number, 9) for number in own} - own
        sums = doubled & printed_numbers(script, runs["old"], runs["copy"])
        compared = printed_numbers(script, runs["old"], runs["copy"], "-compare", "on")
        assert not sums & compared, name
        if sums:
            assert own & compared, name
            would_add_up.add(name)
    # Without -compare the inputs do add up, which shows that the walk can see a sum.
    assert {"summary", "calltree", "leaks", "locks", "ioactivity", "cappend", "threads", "header",
            "disasm", "study", "heapstat"} <= would_add_up


def leak_tree(*arguments):
    rows = report(*arguments, "-metrics", "e.heapleakbytes", "-calltree")["rows"]
    return {row["name"]: row for row in rows}


def test_a_call_tree_matches_the_paths_of_two_builds(runs):
    rows = leak_tree(runs["old"], runs["new"], "-compare", "delta")
    assert [rows["work"][key] for key in ("base", "value", "delta")] == [50000, 70000, 20000]
    assert (rows["extra"]["a.heapleakbytes_1"], rows["extra"]["a.heapleakbytes_2"]) == (0, 300)
    assert rows["extra"]["depth"] == rows["work"]["depth"] == rows["main"]["depth"] + 1
    assert list(rows).index("work") < list(rows).index("extra")

    for mode, shown in ("on", "70000"), ("delta", "+20000"), ("ratio", "x 1.400"):
        text = analyze(runs["old"], runs["new"], "-compare", mode, "-metrics", "e.heapleakbytes",
                       "-calltree").stdout
        line, = (line for line in text.splitlines() if line.endswith("+-work"))
        assert " ".join(line.split()).startswith(f"50000 {shown} ")


def test_the_limit_applies_after_the_rows_are_matched(runs):
    rows = report(runs["old"], runs["new"], "-compare", "on", "-metrics", "e.heapleakbytes",
                  "-limit", "2", "-datasize")["rows"]
    assert [(row["name"], row["base"], row["value"]) for row in rows[1:]] == [
        ("Up to 100000 bytes", 50000, 70000)]


def test_a_group_is_the_mean_of_its_selected_runs(runs):
    inputs = (runs["both"], runs["copy"], "-compare", "on")
    rows = leak_tree(*inputs)
    assert (rows["work"]["base"], rows["extra"]["base"]) == (60000, 150)
    inputs += ("-experiment_select", "2,3")
    assert leak_tree(*inputs)["work"]["base"] == 70000
    rows = report(*inputs, "-sort", "i.heapleakbytes", "-functions")["rows"]
    assert [row["base"] for row in rows if row["name"] == "work"] == [70000]


def test_a_fragment_grows_once_for_all_inputs(runs):
    panel, = report(runs["old"], runs["new"], "-compare", "on", "-metrics", "e.heapleakbytes",
                    "-csingle", "main", "-cappend", "extra")["rows"]
    assert panel["name"] == "main;extra"
    assert sum(row["base"] for row in [panel, *panel["callees"]]) == 0
    assert sum(row["value"] for row in [panel, *panel["callees"]]) == 300


def test_reports_in_turn_are_labelled_in_every_mode(runs):
    def printed(mode):
        return analyze(runs["both"], runs["copy"], "-compare", "on", "-focus", "^work$",
                       "-printmode", mode, "-leaks").stdout

    expected = [(str(runs["both"]), 1, 50000), (str(runs["both"]), 2, 70000),
                (str(runs["copy"]), 1, 50000)]
    assert [(each["input"], each["input_run"], each["rows"][0]["e.heapleakbytes"])
            for each in map(json.loads, printed("json").splitlines())] == expected
    assert [(row["input"], int(row["input_run"]), int(row["e.heapleakbytes"]))
            for row in csv.DictReader(io.StringIO(printed("csv")))
            if row["name"] == "<Total>"] == expected
    for mode in "text", "html", ",":
        assert re.findall(r"Input: [^\s<]*/([^<\"\n]*).*?Total Bytes Leaked = (\d+)", printed(mode),
                          re.S) == [("both.erg, run 1 of 2", "50000"),
                                    ("both.erg, run 2 of 2", "70000"), ("copy.er", "50000")]


def test_what_a_run_did_not_measure_is_not_zero(runs):
    collect("-o", "plain.er", runs["old"].with_suffix(""), "written")
    rows = leak_tree(runs["old"], "plain.er", "-compare", "on")
    assert (rows["work"]["base"], rows["work"]["value"]) == (50000, None)
    result = analyze("plain.er", runs["old"], "-compare", "on", "-leaks", status=1)
    assert "plain.er: the experiment has no heap data" in result.stderr
    assert "= 50000" in result.stdout and "Input: plain.er" not in result.stdout


@pytest.mark.parametrize("form", ["folded", "svg", "pprof", "firefox", "callgrind"])
def test_an_export_of_one_run_refuses_to_compare(runs, form):
    inputs = (runs["old"], runs["new"], "-compare", "on")
    assert "-experiment_select" in analyze(*inputs, "-export", form, "out", status=1).stderr
    assert not Path("out").exists()
    analyze(*inputs, "-compare", "off", "-experiment_select", "2", "-export", form, "out")
