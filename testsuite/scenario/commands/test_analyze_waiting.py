"""Long commands: their threads, their progress line, and Ctrl-C."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from harness import ANALYZE, COLLECT, TIMEOUT_S, analyze, collect, report
from terminal import PROMPT, Terminal, screen


@pytest.fixture
def meddled(build):
    """The environment that preloads programs/tools/meddler.c."""
    return {"LD_PRELOAD": str(build("meddler.c", "-shared", "-fPIC", "-ldl"))}


@pytest.fixture(scope="module")
def varied(hard_names, tmp_path_factory):
    """An experiment of analyze itself, which has many stacks through many DWARF units."""
    path = tmp_path_factory.mktemp("varied") / "varied.er"
    collect("-p", "0.1", "-o", path, "sh", "-c",
            'for i in 1 2 3 4 5 6 7 8; do "$0" "$@" >/dev/null; done', ANALYZE, hard_names,
            "-summary", "-lines", "-bottomup", "-disasm", "main", "-export", "html", "-")
    return path


def test_the_number_of_threads_changes_no_report(varied, meddled):
    def reports(cpus):
        return analyze(varied, varied, "-printmode", "json", "-fsummary", "-lines", "-pcs",
                       "-calltree", "-threads", "-focus", "main", "-functions", "-export",
                       "callgrind", "-",
                       env={**os.environ, **meddled, "MEDDLER_CPUS": str(cpus)}).stdout

    alone = reports(1)
    assert len({row["file"] for row in json.loads(alone.splitlines()[1])["rows"]}) > 16
    assert reports(2) == alone and reports(7) == alone


@pytest.mark.parametrize("settings", [(), ("-object_api", "libc.so.6"), ("-ignore", "^dwarf_")])
def test_a_flat_profile_is_the_same_with_a_call_tree_and_without(varied, settings):
    assert (report(varied, *settings, "-functions")
            == report(varied, *settings, "-calltree", "-functions"))


@pytest.mark.parametrize("stage", ["samples", "symbols"])
def test_a_wait_shows_progress_and_leaves_no_trace(known_shares, meddled, stage):
    def shown(terminal):
        return screen(terminal.rest())

    command = (known_shares, "-limit", "3", "-sort", "i.totalcpu", "-functions")
    with Terminal(*command) as terminal:
        plain = shown(terminal)
    Path(f"hold-{stage}").touch()
    with Terminal(*command, env=meddled) as terminal:
        terminal.peek(rf"\rReading {stage}: \d+%, [1-9]\d* s")
        Path(f"hold-{stage}").unlink()
        assert shown(terminal) == plain and "<Total>" in plain


def test_a_wait_for_anything_else_names_the_command(known_shares):
    os.mkfifo("pipe")
    with Terminal(known_shares, "-export", "folded", "pipe") as terminal:
        terminal.peek("\rWorking on export: ")
        assert ";leaf" in Path("pipe").read_text()
        assert "Working" not in screen(terminal.rest())


def test_collect_shows_progress_and_spares_the_last_line_of_the_program(meddled):
    Path("hold-packing").touch()
    with Terminal("printf", "unfinished", program=COLLECT, env=meddled) as terminal:
        terminal.peek(r"\rCompressing the experiment: \d+ s")
        Path("hold-packing").unlink()
        output = terminal.rest()
    wrapped = re.sub(r"unfinished {70}(?= )", "unfinished\n", output)
    assert screen(wrapped).splitlines()[-2:] == [
        "unfinished", "collect: wrote test.1.er; try `analyze test.1.er -functions`"]


def test_progress_is_for_terminals_alone(known_shares, meddled):
    """With standard error redirected, a long wait prints no progress.

    A second analyze waits on a terminal, and its progress line tells when the wait has been long
    enough.
    """
    Path("hold-samples").touch()
    with open("errors", "w") as errors:
        with Terminal(known_shares, "-functions", env=meddled, stderr=errors) as redirected:
            with Terminal(known_shares, "-functions", env=meddled) as on_terminal:
                on_terminal.peek(r"samples: \d+%, [1-9]\d* s")
            Path("hold-samples").unlink()
            assert "Reading" not in redirected.rest() + Path("errors").read_text()


def press_ctrl_c(terminal, stage):
    terminal.peek(f"\rReading {stage}")
    os.write(terminal.fd, b"\x03")
    terminal.expect("^C")
    Path(f"hold-{stage}").unlink()


def test_ctrl_c_stops_the_command_and_not_the_session(known_shares, hard_names, meddled):
    with Terminal(known_shares, env=meddled) as terminal:
        terminal.type("thread_select 2\n")
        terminal.type("printmode json\n")
        terminal.peek(re.escape(PROMPT))
        Path("hold-samples").touch()
        terminal.type(f"open_exp {hard_names}\n")
        press_ctrl_c(terminal, "samples")
        terminal.expect("open_exp: interrupted")

        Path("hold-symbols").touch()
        Path("out.txt").write_text("earlier")
        Path("commands").write_text("export folded out.txt\nquit\n")
        terminal.type("script commands\n")
        press_ctrl_c(terminal, "symbols")
        terminal.expect("script: interrupted")
        assert sorted(os.listdir()) == [".er_history", "commands", "out.txt"]
        assert Path("out.txt").read_text() == "earlier"

        rows = json.loads(terminal.answer("functions").splitlines()[0])["rows"]
        assert rows == report(known_shares, "-thread_select", "2", "-functions")["rows"]
        terminal.type("quit\n")
        assert terminal.process.wait(TIMEOUT_S) == 0


def test_ctrl_c_stops_a_long_report_midway(varied):
    whole = len(analyze(varied, "-psummary").stdout)
    with Terminal(varied) as terminal:
        terminal.type("psummary\n")
        # analyze blocks once the terminal's buffer is full, so the report cannot finish yet.
        terminal.expect("<Total>")
        terminal.process.send_signal(signal.SIGINT)
        assert len(terminal.expect("psummary: interrupted")) < whole / 2


def test_ctrl_c_ends_a_wait_for_a_pipe(known_shares):
    os.mkfifo("pipe")
    with Terminal(known_shares) as terminal:
        terminal.type("script pipe\n")
        terminal.peek("Working on script")
        terminal.interrupt()
        terminal.expect("script: interrupted")
        assert "<Total>" in terminal.answer("functions")


def test_a_file_gets_a_whole_report_or_none(known_shares, meddled):
    with Terminal(known_shares, env=meddled) as terminal:
        terminal.answer("outfile out.txt")
        terminal.answer("psummary")
        first = Path("out.txt").read_text()
        moment = 6
        while "interrupted" in terminal.answer(f"psummary #{moment}"):
            assert Path("out.txt").read_text() == first
            moment += moment // 4
        assert moment > 6 and Path("out.txt").read_text() == 2 * first


def test_without_a_prompt_ctrl_c_ends_analyze(known_shares, meddled):
    Path("hold-samples").touch()
    with Terminal(known_shares, "-functions", env=meddled) as terminal:
        terminal.peek("\rReading samples")
        os.write(terminal.fd, b"\x03")
        assert terminal.process.wait(TIMEOUT_S) == -signal.SIGINT


REPORTS = ["summary", "functions", "lines", "psummary", "source leaf", "disasm leaf",
           "fsingle leaf", "callers-callees", "csingle leaf", "calltree", "bottomup", "threads",
           "seconds", "imbalance", "header", "statistics", "thread_list", "export folded -",
           "export svg -", "export html -", "export firefox -", "export callgrind -"]
COMPARISONS = ["functions", "lines", "csingle leaf", "source leaf", "calltree", "fsingle leaf"]


@pytest.mark.parametrize("setting, commands", [
    ("focus all", REPORTS), ("focus leaf", ["functions", "calltree", "threads"]),
    ("compare on", COMPARISONS)], ids=["plain", "focused", "compared"])
def test_no_moment_of_interruption_spoils_a_later_report(known_shares, meddled, setting, commands):
    with Terminal(known_shares, known_shares, env=meddled) as terminal:
        terminal.answer(setting)
        for command in commands:
            right = terminal.answer(command)
            moment, interruptions = 6, 0
            while moment < 10_000:
                # Changing the selection drops the results that earlier reports have cached.
                terminal.answer(setting if "focus" in setting else "focus all")
                if "interrupted" in terminal.answer(f"{command} #{moment}"):
                    interruptions += 1
                    assert terminal.answer(command) == right, (command, moment)
                elif interruptions:
                    break
                moment += moment // 2
            assert interruptions, command
