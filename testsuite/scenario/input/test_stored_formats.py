"""What any release stored still opens, whole."""

import json
from pathlib import Path

import pytest

import harness
from harness import collect, functions, report, run
from live import need_engine
from stored import META, records_of

VERSIONS = sorted(path for path in (harness.SOURCE / "testsuite" / "fixtures").iterdir()
                  if path.is_dir())


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def stored(request):
    run("tar", "-xf", request.param / "experiments.tar.xz")
    return request.param


@pytest.mark.parametrize("name, command", [
    ("finished", "-processes"), ("unfinished", "-processes"), ("ring", "-processes"),
    ("counted", "-counts"), ("mpi", "-ranks")])
def test_the_totals_are_what_they_were(stored, name, command):
    then = json.loads((stored / f"{name}.json").read_text())["rows"]
    now = report(f"{name}.er", command)["rows"]
    assert len(now) == len(then) > 1
    for old_row, row in zip(then, now):
        assert {key: row[key] for key in old_row} == pytest.approx(old_row)


def test_each_kind_of_data_is_where_the_program_put_it(stored):
    rows = functions("finished.er")
    assert rows["computes"]["i.totalcpu"] == pytest.approx(0.2, rel=0.1)
    assert rows["leaks"]["i.heapleakbytes"] == 3000
    assert rows["writes"]["i.iowritebytes"] == 12
    assert rows["contends"]["i.sync"] > 0.05
    assert rows["<Total>"]["e.page-faults"] > 0 and rows["<Total>"]["e.blocked"] > 0.05


@pytest.mark.parametrize("name, seconds", [
    ("unfinished.er", 0.2), ("ring.er", 0.2), ("runs.erg", 0.2), ("mpi.er", 0.4),
    ("mpi.er/rank.1", 0.2)])
def test_the_stacks_still_unwind(stored, name, seconds):
    rows = functions(name)
    assert rows["computes"]["i.totalcpu"] == pytest.approx(seconds, rel=0.1)
    assert rows["main"]["i.totalcpu"] >= rows["computes"]["i.totalcpu"]


@pytest.mark.parametrize("stored", VERSIONS[2:], indirect=True, ids=lambda path: path.name)
def test_a_reduced_copy_still_unwinds_and_names(stored):
    """Experiments have had these since format 1.2."""
    rows = functions("reduced.er")
    assert rows["main"]["i.totalcpu"] >= rows["computes"]["i.totalcpu"] > 0.18
    assert "computes" in run(harness.ANALYZE, "reduced.er", "-disasm", "computes").stdout


def test_a_table_still_encodes(stored):
    table = stored / "user.table"
    run(harness.HWCTABLE, "check", table)
    line = run(harness.HWCTABLE, "encode", "--table", table, "slow").stdout
    assert line.split()[1:] == ["4", "0x1cd", "0x40"]


@pytest.mark.parametrize("engine, first, last", [("preload", 1, 1), ("ring", 3, 2)])
def test_a_new_usage_record_states_the_source_of_its_times(engine, first, last):
    """The reader derives a source that is not stored, so only the bytes can show this."""
    need_engine(engine)
    collect("--engine", engine, "sleep", "0.1")
    usage = [record for path in Path("test.1.er").glob("*.rec")
             for record in records_of(path.read_bytes(), META) if record[0] == 5]
    assert (usage[0][-1], usage[-1][-1]) == (first, last)
