"""Scripts, defaults and groups mean what was typed, however they were saved."""

from pathlib import Path

import pytest

from harness import analyze, functions
from terminal import Terminal

SAVED = {"mark": lambda text: "\ufeff" + text,
         "crlf": lambda text: text.replace("\n", "\r\n"),
         "cr": lambda text: text.replace("\n", "\r"),
         "tabs": lambda text: text.replace(" ", "\t"),
         "blanks": lambda text: "\n" + text.replace("\n", " \t\n  "),
         "unended": str.rstrip}


def write_files(experiment, encode):
    Path("x.er").unlink(missing_ok=True)
    Path("x.er").symlink_to(experiment)
    for name, text in [("all.erg", "#analyzer experiment group\n# A comment\nx.er\n"),
                       (".er.rc", "printmode csv\nlimit 3 # Rows\n"),
                       ("script", "sort \\\n i.samples\ncsingle leaf # Why\nfunctions\n")]:
        Path(name).write_bytes(encode(text))


@pytest.mark.parametrize("form", SAVED)
def test_files_read_the_same_however_they_were_saved(known_shares, form):
    write_files(known_shares, str.encode)
    plain = analyze("all.erg", "-script", "script")
    assert "leaf" in plain.stdout
    write_files(known_shares, lambda text: SAVED[form](text).encode())
    saved = analyze("all.erg", "-script", "script")
    assert (saved.stdout, saved.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named_as_the_cause(known_shares, encoding):
    write_files(known_shares, lambda text: text.encode(encoding))
    assert ".er.rc: the text is UTF-16" in analyze("x.er", "-functions").stderr
    assert "all.erg: the text is UTF-16" in analyze("all.erg", "-functions", status=1).stderr
    assert "script: the text is UTF-16" in analyze("x.er", "-script", "script", status=1).stderr


@pytest.mark.parametrize("line, extra", [
    ("outfile notes 2.txt", "2.txt"), ("functions limit 3 # Why", "limit 3"), ("header one", "one"),
    ("csingle 'leaf' 1 2", "2"), ("limit 1 0", "0")])
def test_a_line_with_extra_words_is_not_run(known_shares, line, extra):
    result = analyze(known_shares, stdin=line, status=2)
    assert f"standard input:1: unexpected '{extra}'" in result.stderr
    assert not result.stdout and not Path("notes").exists()


def test_extra_words_stop_a_selection_and_are_refused_everywhere(known_shares):
    assert not analyze(known_shares, stdin="thread_select 1 2\nfunctions\n", status=1).stdout
    Path(".er.rc").write_text("limit 1 0\n")
    assert len(functions(known_shares)) > 1
    with Terminal(known_shares) as terminal:
        terminal.expect("unexpected '0'")
        terminal.type("thread_select 1 2\n")
        terminal.expect("unexpected '2'")


@pytest.mark.parametrize("commands, late", [
    ("-functions -thread_select 2 -limit 3 -version", ["-thread_select", "-limit"]),
    ("-functions -sort name -quit -functions", ["-sort"]),
    ("-export folded - -arguments on -outfile x", ["-arguments", "-outfile"]),
    ("-functions -limit 3 -lines", []), ("-functions -limit 3 -", []),
    ("-outfile x -functions -outfile -", [])])
def test_a_setting_after_the_last_report_gets_a_warning(known_shares, commands, late):
    lines = analyze(known_shares, *commands.split()).stderr.splitlines()
    assert [line.split()[1] for line in lines if "after the last report" in line] == late
