"""Each view of analyze, on a program whose answers are known."""

import csv
import io
import json
import re
import shutil

import pytest

from harness import analyze, folded, functions, program_source, report

TIME = "e.totalcpu"


def about(seconds):
    """Matches a time loosely, since time that the 1 ms samples miss goes to <unsampled>."""
    return pytest.approx(seconds, rel=0.2, abs=0.02)


def by_name(rows, key):
    return {row["name"]: row[key] for row in rows}


def line_of(marker):
    lines = program_source("report_shares.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if marker in line)


def test_functions(known_shares):
    rows = report(known_shares, "-functions")["rows"]
    assert [row["name"] for row in rows[:2]] == ["<Total>", "inlined"]
    assert rows[1]["object"] == "report_shares" and "object" not in rows[0]
    inclusive = by_name(rows, "i.totalcpu")
    for name, seconds in {"<Total>": 1, "big": 0.45, "small": 0.15, "leaf": 0.6}.items():
        assert inclusive[name] == about(seconds)
    assert isinstance(rows[0]["e.samples"], int)


def test_text_keeps_the_titles_and_columns_of_gprofng(known_shares):
    lines = analyze(known_shares, "-limit", 3, "-functions").stdout.splitlines()
    assert lines[:5] == ["Functions sorted by metric: Exclusive Total CPU Time", "",
                         "Excl. Total   Incl. Total    Name", "CPU           CPU",
                         " sec.      %   sec.      %"]
    assert re.fullmatch(r"(\d\.\d{3}) 100\.00  \1 100\.00   <Total>", lines[5])
    assert lines[6][29:] == "inlined" and lines[8:] == [""]
    total, (own, percent) = float(lines[5].split()[0]), map(float, lines[6].split()[:2])
    assert percent == pytest.approx(100 * own / total, abs=0.2)


def test_inlines_off_charges_the_real_function(known_shares):
    rows = functions(known_shares, "-inlines", "off")
    assert "inlined" not in rows and rows["leaf"][TIME] == about(0.6)


def test_lines_charge_the_inlined_line_and_its_call_site(known_shares):
    rows = {(row["function"], row["line"]): row for row in report(known_shares, "-lines")["rows"]}
    hot = rows["inlined", line_of("The inlined line")]
    assert hot[TIME] == about(0.6) and hot["file"].endswith("report_shares.c")
    assert rows["leaf", line_of("The call site")]["i.totalcpu"] == about(0.6)
    assert f'inlined, line {hot["line"]} in "report_shares.c"' in analyze(
        known_shares, "-lines").stdout


def test_lines_by_name_are_in_the_order_of_the_file(known_shares):
    rows = report(known_shares, "-metrics", "size", "-sort", "name", "-lines")["rows"]
    lines = [row["line"] for row in rows if row["function"] == "main"]
    assert len(lines) >= 3 and lines == sorted(lines)
    assert all(row["size"] is None for row in rows)


def test_pcs_lie_in_their_function(known_shares):
    rows = [row for row in report(known_shares, "-pcs")["rows"] if row["function"] == "leaf"]
    assert sum(row[TIME] for row in rows) == about(0.6)
    size = report(known_shares, "-fsingle", "leaf")["rows"][0]["size"]
    assert all(int(re.match(r"leaf \+ (\w+)", row["name"])[1], 16) < size for row in rows)


def test_objects_and_hiding_them(known_shares):
    assert by_name(report(known_shares, "-objects")["rows"], TIME)["<report_shares>"] == about(1)
    hidden = functions(known_shares, "-object_select", "libc.so.6")
    assert "leaf" not in hidden and hidden["<report_shares>"][TIME] == about(1)
    assert "leaf" in functions(known_shares, "-object_hide", "all", "-objects_default")
    listed = report(known_shares, "-object_api", "libc.so.6", "-object_list")["rows"]
    assert by_name(listed, "display")["libc.so.6"] == "api"


def test_callers_and_callees(known_shares):
    (leaf,) = report(known_shares, "-csingle", "leaf")["rows"]
    assert by_name(leaf["callers"], "a.totalcpu") == {"big": about(0.45), "small": about(0.15)}
    assert leaf["callees"][0]["name"] == "inlined"
    assert leaf in report(known_shares, "-callers-callees")["rows"]
    text = analyze(known_shares, "-csingle", "leaf").stdout
    assert re.search(r"=+ Callers\n.* big\n.* small\n\n=+ Stack Fragment\n.* leaf\n\n", text)
    assert re.search(r" main\n.*  \*big\n.* leaf\n",
                     analyze(known_shares, "-callers-callees").stdout)


@pytest.mark.parametrize("commands, name, seconds", [
    ("-csingle leaf -cprepend small", "small;leaf", 0.15),
    ("-csingle main -cappend big -cappend leaf -crmfirst", "big;leaf", 0.45),
    ("-csingle big -cappend leaf -crmlast", "big", 0.45),
    ("-csingle <Total> -cappend _start", "<Total>;_start", 0.75),
])
def test_fragments(known_shares, commands, name, seconds):
    (row,) = report(known_shares, *commands.split())["rows"]
    assert (row["name"], row["i.totalcpu"]) == (name, about(seconds))


def test_trees(known_shares):
    text = analyze(known_shares, "-calltree").stdout
    assert text.startswith("Functions Call Tree. Metric: Attributed Total CPU Time\n")
    assert re.search(r"\+-main\n.*  \+-big\n.*\|  \+-leaf\n", text)
    rows = report(known_shares, "-limit", 4, "-bottomup")["rows"]
    assert [(row["depth"], row["name"]) for row in rows] == list(
        enumerate(["<Total>", "inlined", "leaf", "big"]))
    assert rows[3]["a.totalcpu"] == about(0.45)


def test_records_hold_every_metric(known_shares):
    text = analyze(known_shares, "-metrics", "e.user", "-fsingle", "big").stdout
    assert float(re.search(r"Inclusive Total CPU Time: +(\S+) \(", text)[1]) == about(0.45)
    assert re.search(r"Source File: .*report_shares\.c\n.*Load Object: report_shares\n", text)
    for table in "-functions", "-lines", "-pcs":
        records = f"{table[:2]}summary"
        assert (by_name(report(known_shares, records)["rows"], TIME)
                == by_name(report(known_shares, table)["rows"], TIME))


def test_threads_and_processes(known_shares):
    threads = {(row["process"], row["thread"]): row
               for row in report(known_shares, "-threads")["rows"] if row["tid"]}
    assert {key: row[TIME] for key, row in threads.items()} == {
        (1, 1): about(0.6), (1, 2): about(0.25), (2, 1): about(0.15)}
    assert threads[1, 1]["tid"] == threads[1, 1]["pid"] != threads[1, 2]["tid"]
    processes = report(known_shares, "-processes")["rows"]
    assert {row["pid"]: row[TIME] for row in processes if row["pid"]} == {
        threads[1, 1]["pid"]: about(0.85), threads[2, 1]["pid"]: about(0.15)}
    assert [row["total"] for row in report(known_shares, "-thread_list")["rows"]] == [2, 1]


@pytest.mark.parametrize("command", ["-threads", "-processes", "-cpus", "-seconds", "-samples",
                                     "-labels", "-experiment_ids", "-objects"])
def test_breakdowns_add_up(known_shares, command):
    total, *rows = report(known_shares, command)["rows"]
    assert total[TIME] == functions(known_shares)["<Total>"][TIME]
    assert sum(row[TIME] for row in rows) == pytest.approx(total[TIME], abs=1e-9)


def test_an_index_object_of_the_user(known_shares):
    rows = report(known_shares, "-indxobj_define", "Big", 'FNAME("big") SOME IN USTACK',
                  "-indxobj", "big")["rows"]
    assert next(row[TIME] for row in rows if row["key"] == 1) == about(0.45)


@pytest.mark.parametrize("selection, seconds", [
    (["-thread_select", "2"], 0.25), (["-process_select", "2"], 0.15), (["-en_desc", "off"], 0.85),
    (["-en_desc", "=report_.*"], 1), (["-focus", "^big"], 0.45), (["-ignore", "leaf"], 0.4),
    (["-filters", 'FNAME("small") SOME IN USTACK'], 0.15), (["-time_select", "900-"], 0),
    (["-focus", "big", "-focus", "all"], 1),
])
def test_selections(known_shares, selection, seconds):
    rows = functions(known_shares, *selection)
    assert rows["<Total>"][TIME] == pytest.approx(seconds, rel=0.2, abs=0.1)


def test_facts_of_the_run(known_shares):
    header = report(known_shares, "-header")
    assert header["cpu_seconds"] == about(1) and header["lost_samples"] == 0
    assert header["samples"] >= header["complete_stacks"] > 0.95 * header["samples"]
    assert isinstance(header["notes"], list)
    for command in "-header", "-overview":
        assert re.search(r"Target.*report_shares'", analyze(known_shares, command).stdout)
    assert "Comment: a comment" in analyze(known_shares, "-header", "all").stdout
    assert by_name(report(known_shares, "-overview")["rows"], "value")["totalcpu"] == about(1)

    def cpu_seconds(command):
        return sum(row["user_seconds"] + row["system_seconds"]
                   for row in report(known_shares, command, 1)["rows"])

    assert (cpu_seconds("-statistics"), cpu_seconds("-sample_detail")) == (about(1), about(0.85))


def test_the_summary_is_one_screen(known_shares, hard_names):
    rows = report(known_shares, "-sort", "name", "-summary")["rows"]
    names = {section: [row["name"].split(",")[0] for row in rows if row["section"] == section]
             for section in ("functions", "lines", "path")}
    assert names["functions"][:3] == names["lines"][:3] == ["inlined", "worker", "child"]
    assert not any("own_line" in row for row in rows if row["section"] != "lines")
    assert names["path"][-4:] == ["main", "big", "leaf", "inlined"]
    lines = analyze(hard_names, "-summary").stdout.splitlines()
    assert len(lines) <= 40 and max(len(line) for line in lines if "/" not in line) <= 80


def test_metrics_and_sort(known_shares):
    text = analyze(known_shares, "-metrics", "i%totalcpu:e+samples", "-functions").stdout
    assert text.startswith("Current metrics: i%totalcpu:e.samples:name\n"
                           "Current Sort Metric: Inclusive Total CPU Time ( i%totalcpu )\n")
    rows = report(known_shares, "-metrics", "ie.user", "-sort", "-i.user", "-functions")["rows"]
    assert set(rows[0]) == {"name", "e.user", "i.user"}
    assert [row["i.user"] for row in rows[1:]] == sorted(row["i.user"] for row in rows[1:])
    assert {"totalcpu", "user", "system", "samples"} == set(
        by_name(report(known_shares, "-metric_list")["rows"], "unit"))


def test_folded_weights_follow_the_sort_metric(known_shares):
    total = functions(known_shares)["<Total>"]
    assert sum(weight for _, weight in folded(known_shares)) == round(total[TIME] * 1e9)
    assert sum(weight for _, weight in folded(known_shares, "-sort", "e.samples")) == total[
        "e.samples"]


def test_experiments_add_up(known_shares):
    shutil.copytree(known_shares, "copy.er")
    once = functions(known_shares)["leaf"]["i.samples"]
    assert functions(known_shares, "copy.er")["leaf"]["i.samples"] == 2 * once
    assert functions(known_shares, "-metrics", "i.samples", "-add_exp", "copy.er")["leaf"][
        "i.samples"] == 2 * once
    (row,) = report(known_shares, "copy.er", "-drop_exp", known_shares, "-exp_list")["rows"]
    assert row["experiment"] == "copy.er"


def test_a_function_goes_by_any_of_its_names(hard_names):
    mangled = "_ZNK8geometry4mesh6refineEv"
    for name in "refine", "mesh::refine", "geometry::mesh::refine() const", mangled:
        assert report(hard_names, "-fsingle", name)["rows"][0]["mangled_name"] == mangled
    assert "geometry::mesh::refine" in functions(hard_names, "-name", "short")
    assert "refineEv [<report_names>]" in analyze(
        hard_names, "-name", "mangled:soname", "-functions").stdout
    assert "did you mean 'digest'" in analyze(hard_names, "-csingle", "digets", status=1).stderr


def test_an_ambiguous_name_lists_the_choices(hard_names):
    message = analyze(hard_names, "-csingle", "scale", status=1).stderr
    assert re.search(r"1  geometry::scale\(double, char\).*\n +2  geometry::scale\(int\)", message)
    assert report(hard_names, "-csingle", "scale", 2)["rows"][0]["i.totalcpu"] == about(0.09)


def test_namesakes_are_told_apart(known_shares, hard_names):
    text = analyze(known_shares, hard_names, "-functions").stdout
    assert " main [<report_shares>]\n" in text and " main [<report_names>]\n" in text
    assert " leaf\n" in text


REPORTS = ["summary", "functions", "lines", "pcs", "objects", "fsummary", "lsummary", "psummary",
           "fsingle leaf", "callers-callees", "csingle leaf", "calltree", "bottomup", "threads",
           "processes", "cpus", "seconds", "indxobj_list", "header", "overview", "statistics",
           "sample_detail", "experiment_list", "object_list", "thread_list", "lwp_list", "cpu_list",
           "sample_list", "describe", "metric_list"]


@pytest.mark.parametrize("mode", ["text", "json", "csv", "html", ","])
def test_every_report_is_safe_in_every_mode(known_shares, hard_names, mode):
    script = "".join(f"outfile {index}.out\n{name}\n" for index, name in enumerate(REPORTS))
    analyze(known_shares, hard_names, "-printmode", mode, "-", stdin=script)
    for index, name in enumerate(REPORTS):
        with open(f"{index}.out", encoding="utf-8", newline="") as file:
            text = file.read()
        assert text and not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text), name
        if mode == "json":
            assert json.loads(text)["report"] == name.split()[0] and text.count("\n") == 1
        elif mode == "html":
            assert "<b>" not in text and "<i>" not in text and text.endswith("</html>\n")
        elif mode != "text":
            rows = list(csv.reader(io.StringIO(text)))
            assert len({len(row) for row in rows}) == 1, name
            assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row), name


def test_a_hostile_name_stays_one_frame(hard_names):
    assert ["main", r"=evil\x1b[31m:\xfe<i>"] in [frames[-2:] for frames, _ in folded(hard_names)]
