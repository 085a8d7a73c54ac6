"""Reports stay readable under templates, recursion and namesakes."""

import re

import pytest

from harness import analyze, collect, compile_program, report, run

HELPER = """#include "burn.h"
static FRAME void work(void) { BURN(%d); }
void %s(void) { work(); NO_TAIL_CALL(); }
"""


@pytest.fixture(scope="module")
def runs(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recursion")
    for ms in 100, 400:
        collect("-p", "hi", "-o", folder / f"{ms}.er", build("recursive_templates.cc"), ms)
    return folder / "100.er", folder / "400.er"


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """An experiment of a program with a static `work` in a/util.c, and one in b/util.c."""
    folder = tmp_path_factory.mktemp("twins")
    for name, ms in ("a", 30), ("b", 90):
        (folder / name).mkdir()
        (folder / name / "util.c").write_text(HELPER % (ms, name))
    (folder / "main.c").write_text("void a(void), b(void);\nint main(void) { a(); b(); }\n")
    program = compile_program(folder / "main.c", sorted(folder.glob("*/util.c")), folder)
    collect("-p", "hi", "-o", folder / "twins.er", program)
    run("strip", program, "-o", folder / "bare")
    collect("-p", "hi", "-o", folder / "bare.er", folder / "bare")
    return folder / "twins.er"


def test_template_arguments_and_parameters_choose_an_instance(runs):
    for name in "Grid<long>::relax", "geo::Grid<long>::relax", "Grid::relax(long)":
        row, = report(runs[0], "-fsingle", name)["rows"]
        assert row["name"] == "geo::Grid<long>::relax(long)"
    assert "relax(double)" in analyze(runs[0], "-disasm", "Grid<double>::relax").stdout
    assert "matches 2" in analyze(runs[0], "-fsingle", "Grid::relax", status=1).stderr
    analyze(runs[0], "-fsingle", "Grid<int>::relax", status=1)


def test_the_hottest_path_folds_recursion(runs):
    rows = report(runs[1], "-name", "short", "-summary")["rows"]
    path = [row for row in rows if row["section"] == "path"]
    assert [row["name"] for row in path[-3:]] == ["main", "geo::descend", "geo::leaf"]
    assert path[-1]["i.totalcpu"] == pytest.approx(0.4, rel=0.25)


def test_a_comparison_explains_itself_in_short_names(runs):
    result = analyze(*runs, "-fail_if_slower", "10", status=1)
    line, = (line for line in result.stdout.splitlines() if line.startswith("Most of that"))
    assert line.endswith("main > geo::descend > geo::leaf")
    assert "geo::leaf" in result.stderr and "std::map" not in result.stderr


def test_namesakes_in_files_of_one_name_stay_apart(twins):
    for settings in (), (twins, "-compare", "on"):
        text = analyze(twins, *settings, "-functions", "-lines").stdout
        for folder in "ab":
            assert f" work [{folder}/util.c]\n" in text
            assert f' work, line 2 in "{folder}/util.c"\n' in text
    assert "2  work (b/util.c in" in analyze(twins, "-csingle", "work", status=1).stderr


def test_a_function_goes_by_its_printed_label(twins):
    for label in "work [b/util.c]", "work [b/util.c] [<main>]":
        row, = report(twins, "-fsingle", label)["rows"]
        assert row["file"].endswith("/b/util.c")
    analyze(twins, "-fsingle", "work [b/util.c] [<libc.so.6>]", status=1)


def test_adding_up_two_builds_says_that_they_stay_apart(tmp_path):
    for ms in 20, 30:
        source = tmp_path / "app.c"
        source.write_text(HELPER % (ms, "a") + "int main(void) { a(); }\n")
        collect("-o", f"{ms}.er", compile_program(source, (), tmp_path))
    assert "several builds" in analyze("20.er", "30.er", "-functions").stderr
    assert "several builds" not in analyze("20.er", "20.er", "-functions").stderr
    assert "several builds" not in analyze("20.er", "30.er", "-compare", "on", "-functions").stderr


def test_the_summary_names_hot_code_without_lines(twins):
    text = analyze(twins.with_name("bare.er"), "-summary").stdout
    assert re.search(r" bare\+0x[0-9a-f]+, no line numbers\n", text)


def test_a_selection_that_leaves_nothing_says_so(twins):
    assert "no sample passes" in analyze(twins, "-focus", "absent", "-functions").stderr
    assert "no sample passes" not in analyze(twins, "-focus", "work", "-functions").stderr
