"""The views against sums worked out here from the stacks, on random recursive call graphs."""

import json
import random
from collections import Counter

import pytest

from harness import analyze, collect, folded, functions, report

BY_SAMPLES = ["-metrics", "ei.samples"]


@pytest.fixture(scope="module", params=[(1, 6), (2, 40), (3, 300)], ids=str)
def experiment(request, build, tmp_path_factory):
    path = tmp_path_factory.mktemp("random") / "random.er"
    collect("-p", "0.25", "-o", path, build("report_random_calls.c"), *request.param, 120)
    return path


@pytest.fixture(params=[[], ["-focus", "f3", "-inlines", "off"]], ids=["all", "selected"])
def settings(request):
    return BY_SAMPLES + request.param


def test_flat_values_are_those_of_the_stacks(experiment, settings):
    exclusive, inclusive = Counter(), Counter()
    for frames, weight in folded(experiment, *settings):
        exclusive.update({frames[-1]: weight, "<Total>": weight})
        inclusive.update({name: weight for name in {*frames, "<Total>"}})
    assert exclusive["<Total>"] > 10
    rows = functions(experiment, *settings)
    for name in ["<Total>", *(f"f{index}" for index in range(8))]:
        assert (rows[name]["e.samples"], rows[name]["i.samples"]) == (
            exclusive[name], inclusive[name])


@pytest.mark.parametrize("command", ["-functions", "-lines", "-pcs", "-objects"])
def test_exclusive_values_add_up_to_the_total(experiment, settings, command):
    total, *rows = report(experiment, *settings, command)["rows"]
    assert sum(row["e.samples"] for row in rows) == total["e.samples"] > 0
    assert all(row["e.samples"] <= row["i.samples"] <= total["i.samples"] for row in rows)


def check_panel(row):
    assert sum(caller["a.samples"] for caller in row["callers"]) == row["i.samples"]
    assert (sum(callee["a.samples"] for callee in row["callees"]) + row["e.samples"]
            == row["i.samples"])


def test_callers_and_callees_add_up_to_the_inclusive_value(experiment, settings):
    total, *rows = report(experiment, *settings, "-callers-callees")["rows"]
    assert sum(callee["a.samples"] for callee in total["callees"]) == total["i.samples"]
    assert any(row["name"] == caller["name"] for row in rows for caller in row["callers"])
    for row in rows:
        check_panel(row)


def test_a_fragment_has_the_stacks_that_hold_it(experiment, settings):
    stacks = folded(experiment, *settings)
    choose = random.Random(0)
    script = "".join(f"csingle f{choose.randrange(8)}\ncappend f{choose.randrange(8)}\n"
                     f"cprepend f{choose.randrange(8)}\n" for _ in range(8))
    lines = analyze(experiment, *settings, "-printmode", "json", "-", stdin=script).stdout
    rows = [json.loads(line)["rows"][0] for line in lines.splitlines()]
    assert len(rows) == 24
    for row in rows:
        check_panel(row)
        assert row["i.samples"] == sum(weight for frames, weight in stacks
                                       if f";{row['name']};" in f";{';'.join(frames)};")


@pytest.mark.parametrize("command, direction", [("-calltree", 1), ("-bottomup", -1)])
def test_a_tree_gives_back_the_stacks(experiment, settings, command, direction):
    own, path = Counter(), []
    for row in report(experiment, *settings, command)["rows"][1:]:
        del path[row["depth"] - 1:]
        own[";".join(path)] -= row["a.samples"]
        path.append(row["name"])
        own[";".join(path)] += row["a.samples"]
    expected = Counter()
    for frames, weight in folded(experiment, *settings):
        expected[";".join(frames[::direction])] += weight
    assert +own == expected
