"""-source, -disasm, and finding the files that they need."""

import csv
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import PROGRAMS, analyze, collect, functions, program_source, report, run


def line_with(comment, source="hot_lines.c"):
    lines = program_source(source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if comment in line)


@pytest.fixture(scope="module")
def hot(build, tmp_path_factory):
    experiment = tmp_path_factory.mktemp("hot") / "hot.er"
    collect("-o", experiment, "-p", "hi", build("hot_lines.c"))
    return experiment


def test_source_charges_inlined_code_to_its_line_and_its_call(hot):
    rows = {row["line"]: row for row in report(hot, "-source", "busy")["rows"]}
    assert [row["text"] for row in rows.values()] == (
        program_source("hot_lines.c").read_text().expandtabs().splitlines())
    hottest, helper, call = (rows[line_with(comment)]
                             for comment in ("The hottest", "In the helper", "The call site"))
    assert hottest["e.totalcpu"] == pytest.approx(0.3, abs=0.06) and hottest["hot"]
    assert helper["e.totalcpu"] == pytest.approx(0.1, abs=0.04) and not helper["hot"]
    assert call["e.totalcpu"] < 0.01 and call["i.totalcpu"] >= helper["e.totalcpu"]
    assert rows[line_with("Never run")]["i.totalcpu"] == 0
    assert "e.totalcpu" not in rows[1]


def test_source_has_gprofngs_layout(hot):
    text = analyze(hot, "-source", "hot_lines.c").stdout
    assert text.startswith(f"Source file: {program_source('hot_lines.c')}\nObject file: ")
    assert re.search(r"<Function: busy>\n.*FRAME void busy", text)
    assert re.search(rf"^## 0\.\d{{3}} .* {line_with('The hottest')}\. +BURN", text, re.MULTILINE)
    lowered = analyze(hot, "-sthresh", "10", "-source", "busy").stdout
    assert lowered.count("\n##") > text.count("\n##")
    assert "0 to 100" in analyze(hot, "-sthresh", "200", status=2).stderr


def test_disassembly_adds_up_and_has_objdumps_instructions(hot, build):
    rows = report(hot, "-disasm", "busy")["rows"]
    listing = run("objdump", "--disassemble=busy", "--no-show-raw-insn", build("hot_lines.c"))
    assert [row["pc"] for row in rows] == [
        int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing.stdout, re.MULTILINE)]
    assert sum(row["e.totalcpu"] for row in rows) == pytest.approx(
        functions(hot, "-inlines", "off")["busy"]["e.totalcpu"])
    targets = {row.get("target") for row in rows}
    assert "clock_gettime@plt" in targets
    assert any(re.fullmatch(r"busy\+0x\w+", target or "") for target in targets)
    text = analyze(hot, "-disasm", "helper").stdout
    assert "<Function: busy>" in text and "In the helper" in text and "\n##" in text


def test_the_division_is_named_as_the_cause(hot):
    rows = {row["pc"]: row for row in report(hot, "-disasm", "divide")["rows"]}
    hottest = max(rows.values(), key=lambda row: row["e.totalcpu"])
    if "div" in hottest["instruction"]:
        # This processor reports the slow instruction itself and not the one after it, so there is
        # no other cause to name.
        assert "likely_cause_pc" not in hottest
        return
    assert "div" in rows[hottest["likely_cause_pc"]]["instruction"]
    assert (f"likely cause: the division on line {line_with('The division')}"
            in analyze(hot, "-source", "divide").stdout)


@pytest.mark.parametrize("command", ["-source", "-disasm"])
def test_other_print_modes(hot, command):
    table = list(csv.DictReader(
        analyze(hot, "-printmode", "csv", command, "divide").stdout.splitlines()))
    assert sum(float(row["e.totalcpu"] or 0) for row in table) > 0.1
    page = analyze(hot, "-printmode", "html", command, "divide").stdout
    assert "i &lt; 100000" in page and "<Function" not in page
    assert "did you mean 'divide'" in analyze(hot, command, "divde", status=1).stderr


def test_library_lines_name_the_users_own(build):
    collect("-o", "run.er", "-p", "hi", build("inlined.cc", compiler="g++"), "150")
    rows = report("run.er", "-lines")["rows"]
    sorting = next(row for row in rows if (row.get("file") or "").endswith("stl_algo.h"))
    assert (sorting["own_file"], sorting["own_line"]) == (
        str(program_source("inlined.cc")), line_with("own line", "inlined.cc"))
    assert "from line" in analyze("run.er", "-source", "stl_algo.h").stdout
    assert re.search(r'<stl_\w+\.h, from line \d+ in "inlined.cc">',
                     analyze("run.er", "-disasm", "sort_and_count").stdout)


def record_in_project(*options, flags=()):
    """Builds and profiles a copy of the program in the folder "project"."""
    project = Path("project").resolve()
    project.mkdir()
    (project / "app.c").write_text('#include "burn.h"\nFRAME void work(void) { BURN(40); }\n'
                                   "int main(void) { work(); }\n")
    run("cc", "-O2", "-g", *flags, f"-I{PROGRAMS}", project / "app.c", "-o", project / "app")
    collect("-o", "run.er", "-p", "hi", *options, project / "app")
    return project


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_a_changed_binary_is_never_used(flags):
    project = record_in_project("-a", "off", flags=flags)
    os.renames(project / "app", "kept/app")
    run("cc", "-O0", *flags, f"-I{PROGRAMS}", project / "app.c", "-o", project / "app")
    result = analyze("run.er", "-functions")
    assert "work" not in result.stdout and "<unknown in app>" in result.stdout
    assert "has changed since the run" in " ".join(result.stderr.split())
    assert "work" in functions("run.er", "-addpath", "kept")


def test_moved_and_edited_sources():
    project = record_in_project()
    os.rename(project, "moved")
    assert "-pathmap" in analyze("run.er", "-source", "work", status=1).stderr
    assert "app.c" in analyze("run.er", "-disasm", "work").stdout
    for setting in (("-pathmap", project, "moved"), ("-addpath", "moved")):
        result = analyze("run.er", *setting, "-source", "work")
        assert "BURN(40)" in result.stdout and "newer" not in result.stderr
    Path("moved/app.c").write_text("\x1b[2J\n")
    result = analyze("run.er", "-addpath", "moved", "-source", "work")
    assert "is newer than" in result.stderr and "\x1b" not in result.stdout
    assert re.search(r"^## .* 2\.$", result.stdout, re.MULTILINE)


def test_an_archive_makes_the_project_unnecessary():
    project = record_in_project("-a", "off", flags=("-gsplit-dwarf",))
    commands = ("run.er", "-lines", "-fsingle", "work", "-source", "work", "-disasm", "work")
    before = analyze(*commands).stdout
    analyze("-archive", "run.er", "-archive", "src")
    libc = run("cc", "-print-file-name=libc.so.6").stdout.strip()
    assert any(path.read_bytes() == Path(libc).read_bytes()
               for path in Path("run.er/archive").iterdir())
    assert list(Path("run.er/archive").glob("*.dwo"))
    shutil.rmtree(project)
    assert analyze(*commands).stdout == before
