"""Profile, edit, rebuild under another name, profile, compare."""

import shutil

import pytest

from harness import analyze, collect, compile_program, functions, program_source, report

ADDED_LINES = 7


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """`solve` takes 0.15 s before, and 0.6 s after an edit that moves every line."""
    folder = tmp_path_factory.mktemp("compare")
    source = folder / "stages.c"
    text = program_source("three_stages.c").read_text()
    edited = "\n" * ADDED_LINES + text.replace("SOLVE_MS 150", "SOLVE_MS 600")
    for name, version in (("before", text), ("after", edited)):
        source.write_text(version)
        collect("-o", folder / f"{name}.er", compile_program(source, (), folder, name=name))
    (folder / "before").unlink()
    return folder / "before.er", folder / "after.er"


def compared(inputs, *commands):
    return report(*inputs, "-compare", "delta", *commands)


def line_of_burn():
    lines = program_source("three_stages.c").read_text().splitlines()
    return lines.index("\tBURN(SOLVE_MS);") + 1 + ADDED_LINES


def test_the_slower_function_comes_first_with_its_path(runs):
    result = compared(runs, "-functions")
    total, first = result["rows"][:2]
    assert (total["name"], first["name"]) == ("<Total>", "solve")
    assert total["significant"] and first["significant"]
    assert first["base"] == functions(runs[0])["solve"]["e.totalcpu"]
    assert first["value"] == functions(runs[1])["solve"]["e.totalcpu"]
    assert first["delta"] == pytest.approx(first["value"] - first["base"])
    assert 0 < first["base_error"] < first["base"] / 4
    assert result["path"].endswith(";main;compute;solve")
    names = [row["name"] for row in result["rows"]]
    assert names.count("parse") == names.count("main") == 1


def test_lines_callers_and_source_match_across_the_edit(runs):
    line = compared(runs, "-lines")["rows"][1]
    assert (line["function"], line["line"]) == ("solve", line_of_burn())
    assert line["base"] > 0 and line["significant"]

    panel, = compared(runs, "-csingle", "compute")["rows"]
    assert [(row["name"], row["significant"]) for row in panel["callers"]] == [("main", True)]
    assert [(row["name"], row["significant"]) for row in panel["callees"]] == [("solve", True)]
    assert panel in compared(runs, "-callers-callees")["rows"]

    for name in ("solve", "stages.c"):
        listing = analyze(*runs, "-compare", "delta", "-source", name).stdout.splitlines()
        marked = [row for row in listing if row.startswith("##")]
        assert any(f" {line_of_burn()}. " in row and "BURN(SOLVE_MS)" in row for row in marked)


@pytest.mark.parametrize("mode", ["on", "delta", "ratio"])
def test_text_has_a_column_for_each_input(runs, mode):
    row = compared(runs, "-functions")["rows"][1]
    second = {"on": f"{row['value']:.3f}!", "delta": f"+{row['delta']:.3f}!",
              "ratio": f"x {row['ratio']:.3f}!"}[mode]
    text = analyze(*runs, "-compare", mode, "-metrics", "e.totalcpu", "-functions").stdout
    line, = (line for line in text.splitlines() if line.endswith("  solve"))
    assert " ".join(line.split()).startswith(f"{row['base']:.3f} {second} ")


def test_fail_if_slower_fails_only_past_the_limit(runs):
    before, after = runs
    assert "solve" in analyze(before, after, "-fail_if_slower", "10", status=1).stderr
    analyze(before, after, "-fail_if_slower", "500")
    analyze(after, before, "-fail_if_slower", "0")
    analyze(before, before, "-fail_if_slower", "0")
    assert "noise" in analyze(*runs, "-noise", "2000", "-fail_if_slower", "10").stderr
    assert "percentage" in analyze(*runs, "-fail_if_slower", "much", status=2).stderr


def test_a_check_that_cannot_be_made_does_not_pass(runs):
    assert "2 to 64" in analyze(runs[0], "-fail_if_slower", "5", status=2).stderr
    result = analyze(*runs, "-focus", "no_such_function", "-fail_if_slower", "5", status=1)
    assert "has no totalcpu" in result.stderr


def test_a_group_is_a_side_with_the_mean_of_its_runs(runs, tmp_path):
    shutil.copytree(runs[0], "copy.er")
    (tmp_path / "base.erg").write_text(f"#analyzer experiment group\ncopy.er\n{runs[0]}\n")
    alone = functions(runs[0])["solve"]["e.totalcpu"]
    assert functions("base.erg")["solve"]["e.totalcpu"] == pytest.approx(2 * alone)
    row = compared(("base.erg", runs[1], runs[0]), "-functions")["rows"][1]
    assert (row["name"], row["base"], row["delta_3"]) == ("solve", alone, 0)
    assert row["significant"] and not row["significant_3"]
