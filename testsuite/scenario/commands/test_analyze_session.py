"""How commands reach analyze: arguments, scripts, defaults and the prompt."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import TIMEOUT_S, analyze, functions, report
from terminal import Terminal

GPROFNG_SCRIPT = """\
# A script as a user of gprofng has it.
outfile first.txt
LIM 4
metrics e.%totalcpu:i.%totalcpu:name
sort \\
  i.totalcpu
metric_list
func # A comment
gprof
csingle leaf 1
ctree
lines
pcs
source leaf
disasm leaf
fsingle leaf
fsummary
outfile -
viewmode machine
name short:soname
compare off
threads
thread_list
thread_select 1:2
appendfile first.txt
printmode ,
functions
printmode text
outfile -
header 1
overview
exp_list
version
help
exit
functions
"""


def test_a_script_of_the_core_commands_of_gprofng(known_shares):
    Path("script").write_text(GPROFNG_SCRIPT)
    result = analyze("-script", "script", known_shares)
    in_file = ["Current metrics: e.%totalcpu:i.%totalcpu:name", "Available metrics:",
               "Functions sorted by metric: Inclusive Total CPU Time",
               "Callers and callees sorted by metric: Attributed", "Stack Fragment",
               "Functions Call Tree", "Lines sorted", "PCs sorted", "Source file:", "Load Object:",
               "Mangled Name: leaf", '"Exclusive","Exclusive","Inclusive","Inclusive","Name"',
               '"worker [<report_shares>]"']
    shown = ["Objects sorted", "Process 1, Thread 2", "Exp Sel Total", "Target command",
             "Experiment(s):", "ID Sel", "analyze (erprof)", "Examples:"]
    for text, parts in (Path("first.txt").read_text(), in_file), (result.stdout, shown):
        assert re.search(".*".join(map(re.escape, parts)), text, re.DOTALL), text
    assert "Functions sorted" not in result.stdout
    assert "# A script" in result.stderr and "viewmode is ignored" in result.stderr


@pytest.mark.parametrize("arguments, status, message", [
    ("-functions -fucntions", 2, "did you mean 'functions'"),
    ("-f", 2, "ambiguous"),
    ("-csingle", 2, "needs FUNCTION"),
    ("-limit -3 -functions", 2, "number of rows"),
    ("-printmode yaml", 2, "text, csv, json"),
    ("-export nothing -", 2, "folded"),
    ("-metrics e.user:e.user", 2, "twice"),
    ("-metrics e.cycles -functions", 1, "was not measured"),
    ("-sort e.totalcup -functions", 1, "did you mean 'totalcpu'"),
    ("-thread_select 99 -functions", 1, "no thread"),
    ("-header 2", 1, "no experiment 2"),
    ("-crmlast", 1, "csingle"),
    ("-leaks", 1, "no heap data"),
    ("-script absent", 1, "cannot read absent"),
    ("-outfile absent/x -functions", 1, "cannot write absent/x"),
    ("-outfile /dev/full -functions", 1, "No space left"),
    ("-export folded /dev/full", 1, "No space left"),
    ("absent.er -functions", 1, "absent.er"),
    ("absent.er -limit 3", 1, "absent.er"),
])
def test_a_failure_prints_no_numbers(known_shares, arguments, status, message):
    result = analyze(known_shares, *arguments.split(), status=status)
    assert message in result.stderr and not result.stdout


def test_help_needs_no_experiment():
    text = analyze("--help").stdout
    assert text.startswith("Examples:") and max(map(len, text.splitlines())) <= 80
    assert "no experiment is named" in analyze("-functions", status=2).stderr


def test_a_script_survives_an_error_but_not_a_failed_selection(known_shares):
    result = analyze(known_shares, stdin="csingle nobody\nthreads\n", status=1)
    assert "standard input:1" in result.stderr and "Process 1" in result.stdout
    assert not analyze(known_shares, stdin="filters (\nthreads\n", status=1).stdout
    Path("loop").write_text("script loop\nscript loop\n")
    assert "without end" in analyze(known_shares, "-script", "loop", status=1).stderr


def test_echoes_stay_out_of_output_for_programs(known_shares):
    text = analyze(known_shares, "-metrics", "e.user", "-printmode", "json", "-functions").stdout
    assert json.loads(text)["report"] == "functions"


def test_every_report_repeats_the_notes(known_shares):
    shutil.copytree(known_shares, "noted.er")
    with open("noted.er/manifest", "a") as manifest:
        manifest.write("note: Mind \033this.\n")
    note = r"Mind \x1bthis."
    result = analyze("noted.er", "-functions", "-threads", "-export", "folded", "-")
    assert result.stderr.count(note) == 3 and note not in result.stdout
    assert note in report("noted.er", "-lines")["notes"]
    assert note in analyze("noted.er", "-header").stdout
    analyze("noted.er", "-outfile", "kept.txt", "-functions")
    assert note in Path("kept.txt").read_text()


def test_defaults_come_from_the_home_directory_only(known_shares):
    Path(".er.rc").write_text("limit 2\ndmetrics i.samples\ndsort e.cycles\ncc all\noutfile x\n")
    os.mkdir("project")
    Path("project/.er.rc").write_text("limit 1\n")
    result = analyze(known_shares, "-printmode", "json", "-functions", cwd="project")
    total, _ = json.loads(result.stdout)["rows"]
    assert set(total) == {"name", "i.samples"}
    assert "'cycles' was not measured" in result.stderr and "outfile is not" in result.stderr
    assert len(functions(known_shares, "-limit", 3)) == 3


def test_the_prompt_completes_and_remembers(hard_names):
    with Terminal(hard_names) as terminal:
        terminal.type("fsin\tgeometry::me\t\n")
        terminal.expect("Mangled Name: _ZNK8geometry4mesh6refineEv")
        terminal.type("\x1b[A\n")
        terminal.expect("Mangled Name: _ZNK8geometry4mesh6refineEv")
        terminal.type("nonsense\n")
        terminal.expect("unknown command")
        terminal.type("half a line")
        terminal.expect("line")
        terminal.interrupt()
        terminal.type("sort i.sam\t\n")
        terminal.expect("Current Sort Metric: Inclusive Samples")
        terminal.type("\x04")
        assert terminal.process.wait(TIMEOUT_S) == 0
    with Terminal(hard_names) as terminal:
        terminal.type("\x1b[A\n")
        terminal.expect("Current Sort Metric: Inclusive Samples")


def test_reports_fit_a_terminal(hard_names, known_shares):
    commands = ("-summary -functions -lines -pcs -callers-callees -calltree -bottomup -threads "
                "-fsummary -header -overview -statistics -object_list -exp_list -describe "
                "-indxobj_list -metric_list -version")
    assert max(map(len, analyze(hard_names, "-functions").stdout.splitlines())) > 200
    with Terminal(hard_names, known_shares, *commands.split()) as terminal:
        text = terminal.expect("analyze (erprof)")
    # A path or a mangled name is useless when cut short, so those lines may be too wide.
    wide = [line for line in text.splitlines()
            if len(line.expandtabs()) > 80 and not re.search("/|Mangled Name", line)]
    assert not wide and "digest" in text and "\033" not in text
