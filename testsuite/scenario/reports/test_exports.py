"""Each export, read by the tool that it is for, agrees with analyze's own reports."""

import collections
import json
import os
import re
import resource
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import analyze, collect, folded, functions, need, program_source, report, run

SVG = "{http://www.w3.org/2000/svg}"
FORMATS = ["html", "svg", "pprof", "firefox", "callgrind"]


@pytest.fixture(scope="module")
def experiment(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("exports") / "shapes.er"
    collect("-p", "hi", "-o", path, build("export_shapes.c", "-pthread"), 60, "<&\n")
    return path


def export(experiment, form, *settings):
    analyze(experiment, *settings, "-export", form, f"out.{form}")
    return Path(f"out.{form}")


def plain(name):
    """Removes the suffix that tells functions of the same name apart."""
    return re.sub(r" \[<.*>\]$", "", name)


def costs(experiment, metric, scale=1):
    """Returns (name, exclusive, inclusive) for each function that has some cost."""
    return sorted((row["name"], round(row[f"e.{metric}"] * scale),
                   round(row[f"i.{metric}"] * scale))
                  for row in report(experiment, "-functions")["rows"][1:] if row[f"i.{metric}"])


def pprof(path, *options):
    need("go")
    return run("go", "tool", "pprof", "-nodefraction=0", *options, path).stdout


@pytest.mark.parametrize("metric, scale", [("totalcpu", 1e9), ("user", 1e9), ("samples", 1)])
def test_pprof_has_each_function_in_each_metric(experiment, metric, scale):
    text = pprof(export(experiment, "pprof"), "-top", f"-sample_index={metric}",
                 *(["-unit=ns"] if scale > 1 else []))
    rows = re.findall(r"(?m)^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*?)"
                      r"(?: \((?:partial-)?inline\))?$", text)
    assert sorted((plain(name), int(own), int(total))
                  for own, total, name in rows if int(total)) == costs(experiment, metric, scale)


def test_pprof_has_lines_inlines_and_threads(experiment):
    path = export(experiment, "pprof")
    assert re.search(r"inlined \S*export_shapes.c:10 \(inline\)", pprof(path, "-top", "-lines"))
    assert re.search(r"\dms +15:.*The call site", pprof(path, "-list=^leaf$", "-unit=ms"))
    text = pprof(path, "-top", "-tagfocus=thread=img")
    assert "worker" in text and "ping" not in text


def test_pprof_names_the_program_not_a_library_that_ran_first(build):
    library = build("export_shapes.c", "-pthread", "-shared", "-fPIC", "-Dmain=shapes")
    Path("app.c").write_text("""int shapes(int, char **);
        __attribute__((constructor)) void early(int n, char **words) { shapes(n, words); }
        int main(void) { return 0; }""")
    run("cc", "-shared", "-fPIC", "-Dmain=unused", "app.c", library, "-o", "libearly.so")
    Path("app.c").write_text("int main() { for (volatile int i = 0; i < 100000000; i++); }")
    run("cc", "app.c", "-Wl,--no-as-needed", Path("libearly.so").resolve(), library, "-o", "app")
    collect("-p", "hi", "./app", 1, "name")
    assert "File: app\n" in pprof(export("test.1.er", "pprof"), "-top")


def test_callgrind_counts_recursion_once(experiment):
    need("callgrind_annotate")
    path = export(experiment, "callgrind")

    def annotate(inclusive):
        result = run("callgrind_annotate", "--auto=no", "--threshold=100", "--show-percs=no",
                     "--show=totalcpu_ns", f"--inclusive={inclusive}", path)
        assert not result.stderr
        sums = collections.Counter()
        for value, name in re.findall(r"(?m)^ *([\d,]+) +(?:\S*?:)?(.*?)(?: \[\S+\])*$",
                                      result.stdout):
            sums[name] += int(value.replace(",", ""))
        return sums

    own, total, rows = annotate("no"), annotate("yes"), functions(experiment)
    assert own["PROGRAM TOTALS"] == round(rows["<Total>"]["e.totalcpu"] * 1e9)
    for name in ("main", "ping", "pong", "leaf", "inlined", "worker"):
        assert own[name] == round(rows[name]["e.totalcpu"] * 1e9), name
        assert total[name] == round(rows[name]["i.totalcpu"] * 1e9), name
    assert re.search(r"\d.*The inlined line",
                     run("callgrind_annotate", path, program_source("export_shapes.c")).stdout)


def firefox_stacks(profile, thread):
    """(frames from the root, weight) of each sample."""
    strings, stacks = profile["shared"]["stringArray"], thread["stackTable"]
    names = [plain(strings[thread["funcTable"]["name"][row]])
             for row in thread["frameTable"]["func"]]
    paths = []
    for frame, prefix in zip(stacks["frame"], stacks["prefix"]):
        paths.append((() if prefix is None else paths[prefix]) + (names[frame],))
    return zip((paths[row] for row in thread["samples"]["stack"]), thread["samples"]["weight"])


def test_firefox_has_the_stacks_by_thread_and_time(experiment):
    profile = json.loads(export(experiment, "firefox").read_text())
    ours, expected = collections.Counter(), collections.Counter()
    for frames, weight in folded(experiment):
        expected[tuple(frames)] += weight
    for thread in profile["threads"]:
        for table in (value for value in thread.values() if isinstance(value, dict)):
            assert {len(column) for column in table.values()
                    if isinstance(column, list)} == {table["length"]}
        assert thread["samples"]["time"] == sorted(thread["samples"]["time"])
        assert thread["samples"]["weightType"] == "tracing-ms"
        for frames, weight in firefox_stacks(profile, thread):
            ours[frames] += round(weight * 1e6)
    assert ours == expected

    main, worker = profile["threads"][:2]
    assert (main["isMainThread"], worker["isMainThread"]) == (True, False)
    assert main["pid"] == worker["pid"] and worker["name"] == r"<img src=x>\xff"
    assert worker["samples"]["time"][0] > 90 and max(main["frameTable"]["inlineDepth"]) >= 1


def test_svg_is_xml_whose_widths_are_the_shares(experiment):
    root = ElementTree.parse(export(experiment, "svg")).getroot()
    frames = {frame.find(f"{SVG}title").text.rpartition(" (")[0]: frame
              for frame in root.iterfind(f".//{SVG}svg[@class='frame']")}
    rows = functions(experiment)
    for name in ("<Total>", "main", "worker"):
        assert int(frames[name].get("data-weight")) == round(rows[name]["i.totalcpu"] * 1e9)
        assert float(frames[name].get("width")[:-1]) == pytest.approx(
            100 * rows[name]["i.totalcpu"] / rows["<Total>"]["i.totalcpu"], abs=0.001)
    assert r"</script><img/src=x>]]>&\xef\xbf\xbe" in frames


def test_an_export_says_that_it_is_a_selection(experiment):
    path = export(experiment, "svg", "-focus", "worker")
    assert "Only a part was exported: stacks with worker." in path.read_text()


@pytest.mark.parametrize("form", FORMATS)
def test_a_failed_export_leaves_the_old_file(experiment, form):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    Path("out").write_text("old")
    result = analyze(experiment, "-export", form, "out", status=1, preexec_fn=limit_file_size)
    assert "cannot write" in result.stderr
    assert os.listdir() == ["out"] and Path("out").read_text() == "old"


def test_an_export_that_a_signal_ends_leaves_nothing(experiment):
    analyze(experiment, "-export", "html", "out", status=-signal.SIGXFSZ,
            preexec_fn=lambda: [resource.setrlimit(limit, (100, 100)) for limit in
                                (resource.RLIMIT_FSIZE, resource.RLIMIT_CORE)])
    assert not os.listdir()
