"""At and past each limit of doc/reference/limits.md, under a cap on memory and CPU time."""

import json
import os
import resource
import struct
from pathlib import Path

import pytest

import harness
import stored
from harness import HWCTABLE, analyze, collect, run

MB = 1 << 20


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2048 * MB,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)
    # analyze starts a thread for each CPU, and malloc reserves address space for each thread. Two
    # CPUs keep that within the cap on any machine.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def accepted(*arguments, **options):
    return analyze(*arguments, preexec_fn=capped, **options)


def refused(*arguments, **options):
    result = analyze(*arguments, preexec_fn=capped, status=None, **options)
    assert result.returncode in (1, 2), result.stderr
    return result.stderr


def samples_and_notes(experiment):
    report = json.loads(accepted(experiment, "-printmode", "json", "-functions").stdout)
    return report["rows"][0].get("e.samples", 0), " ".join(report.get("notes", []))


def made_up(name, *samples, meta=()):
    return stored.experiment(name, stored.chunk(stored.META, [stored.image(), *meta]),
                             stored.chunk(stored.SAMPLES, samples))


@pytest.fixture
def small():
    return made_up("small.er", stored.sample())


@pytest.fixture(scope="module")
def abyss(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("abyss") / "abyss.er"
    collect("-p", "hi", "-o", path, build("abyss.c", "-pthread"), 200000)
    return path


def test_every_view_and_export_takes_very_deep_stacks(abyss):
    assert max(len(frames) for frames, _ in harness.folded(abyss)) > 199000
    script = ["outfile /dev/null", "summary", "functions", "lines", "pcs", "objects", "advice",
              "source even", "disasm even", "callers-callees", "csingle even", "cappend odd",
              "fsummary", "threads", "calltree", "bottomup", "focus odd", "functions",
              *(f"export {form} /dev/null"
                for form in ("html", "svg", "folded", "pprof", "firefox", "callgrind")),
              f"add_exp {abyss}", "compare delta", "functions", "callers-callees"]
    accepted(abyss, "-", stdin="\n".join(script))


@pytest.mark.parametrize("count, rows", [(40, 5000), (41, 1000)])
def test_bottomup_is_cut_only_for_many_deep_stacks(count, rows):
    stacks = [stored.sample([0x10000 + leaf] + [0x20000] * 4999) for leaf in range(count)]
    path = made_up("deep.er", *stacks)
    (path / "archive").mkdir()
    (path / "archive/perf-1.map").write_text(
        "".join(f"{0x10000 + leaf:x} 1 leaf{leaf}\n" for leaf in range(count)))
    result = accepted(path, "-limit", 6000, "-printmode", "json", "-bottomup")
    assert max(row["depth"] for row in json.loads(result.stdout)["rows"]) == rows
    assert ("follows each for 1000" in result.stderr) == (rows == 1000)


@pytest.mark.parametrize("sample, limit", [
    (lambda count: stored.sample([0x10000] * count), 65536),
    (lambda count: stored.sample(stack_words=count), 8 * MB)], ids=["frames", "words"])
def test_the_size_of_a_sample(sample, limit):
    count, notes = samples_and_notes(made_up("at.er", sample(limit)))
    assert count == 1 and "damaged" not in notes
    count, notes = samples_and_notes(made_up("past.er", stored.sample(), sample(limit + 1)))
    assert count == 1 and "damaged" in notes


@pytest.mark.parametrize("size, claimed, count", [
    (256 * MB, 256 * MB, 2), (100, 256 * MB + 4, 1), (MB, 100, 1)], ids=["at", "past", "lying"])
def test_the_size_of_a_frame(small, size, claimed, count):
    one = stored.chunk(stored.SAMPLES, [stored.sample()])
    plain = (one[:4] + struct.pack("<I", size) + one[8:]).ljust(size, b"\0")
    with open(small / "1.0.rec", "ab") as recording:
        recording.write(stored.packed(stored.SAMPLES, plain, claimed))
    found, notes = samples_and_notes(small)
    assert found == count and ("damaged" in notes) == (count == 1)


@pytest.mark.parametrize("gap, count", [(256 * MB, 2), (257 * MB, 1)])
def test_a_gap_in_a_recording(small, gap, count):
    with open(small / "1.0.rec", "r+b") as recording:
        recording.seek(gap, os.SEEK_END)
        recording.write(stored.chunk(stored.SAMPLES, [stored.sample()]))
    found, notes = samples_and_notes(small)
    assert found == count and ("damaged" in notes) == (count == 1)


@pytest.mark.parametrize("machine, is_known", [(62, True), (183, True), (243, False)])
def test_an_unknown_architecture_gets_a_note(machine, is_known):
    path = stored.experiment("x.er", stored.chunk(stored.META, [stored.image(machine=machine)]),
                             stored.chunk(stored.SAMPLES, [stored.sample()]))
    count, notes = samples_and_notes(path)
    assert count == 1 and (f"ELF machine {machine}" in notes) != is_known


def test_many_threads_and_processes():
    count = 100000
    path = made_up("threads.er", *[stored.sample(new_thread=True)] * count)
    assert accepted(path, "-threads").stdout.count("Thread") >= count
    path = stored.experiment("processes.er", *(
        stored.chunk(stored.META, [stored.image(pid), stored.mapping(b"/gone")], pid)
        + stored.chunk(stored.SAMPLES, [stored.sample()], pid) for pid in range(1, count // 5)))
    assert samples_and_notes(path)[0] == count // 5 - 1


def test_notes_beyond_a_hundred_are_left_out(small):
    with open(small / "manifest", "a") as manifest:
        manifest.writelines(f"note: Note {number}.\n" for number in range(100000))
    notes = samples_and_notes(small)[1]
    assert "Note 99." in notes and "Note 100." not in notes and "left out" in notes


@pytest.mark.parametrize("name, limit", [("manifest", 64 * MB), ("counts", 1024 * MB)])
def test_the_size_of_an_experiments_text(small, name, limit):
    (small / name).touch()
    if limit < 100 * MB:
        (small / name).write_bytes((small / name).read_bytes().ljust(limit, b"x"))
        assert "limit" not in samples_and_notes(small)[1]
    os.truncate(small / name, limit + 1)
    count, notes = samples_and_notes(small)
    assert count == 1 and f"{name}: longer than the limit" in notes


@pytest.mark.parametrize("text, limit", [
    ("#analyzer experiment group\nsmall.er\n", 16 * MB), ("# p/cycles\n1\n", 1024 * MB)],
    ids=["group", "pmcstat"])
def test_the_size_of_other_inputs(small, text, limit):
    Path("input").write_text(text.ljust(16 * MB, "\n"))
    accepted("input", "-header")
    os.truncate("input", limit + 1)
    assert "longer than the limit" in refused("input", "-header")


def nested(depth, inner, opening="("):
    return opening * depth + inner + ")" * depth


@pytest.mark.parametrize("command, text, limit, complaint", [
    ("-filters", lambda n: nested(n - 1, "1"), 200, "200 levels"),
    ("-filters", lambda n: "!" * (n - 1) + "1", 200, "200 levels"),
    ("-filters", lambda n: "({}) IN STACK".format(",".join(['FNAME("a")'] * n)), 32, "32 patterns"),
    ("-formula", lambda n: "f=" + nested(n - 1, "user"), 64, "limit is 64"),
    ("-formula", lambda n: "f=" + nested(n - 1, "user", "min(1,"), 64, "limit is 64"),
    ("-focus", lambda n: nested(n, "a"), 50, "50 deep"),
    ("-focus", lambda n: "|".join(["name"] * (n + 1)), 1000, "1000 operators"),
    ("-focus", lambda n: f"a{{{n - 1}}}", 1000, "1000 operators"),
], ids=["filter", "operators", "patterns", "formula", "min", "groups", "choices", "copies"])
def test_the_nesting_of_expressions(small, command, text, limit, complaint):
    accepted(small, command, text(limit), "-functions")
    for past in (limit + 1, 50000):
        assert complaint in refused(small, "-", stdin=f"{command} {text(past)}")[-300:]


@pytest.mark.parametrize("command", ["-focus {}", "-en_desc ={}", '-filters FNAME("{}")IN(STACK)'])
@pytest.mark.parametrize("pattern", ["((a{200}){200}){200}", "a" + "+" * 60, r"(|)(\1\1)*"])
def test_regular_expressions_that_explode(small, command, pattern):
    name, argument = command.split()
    assert "bad regular expression" in refused(small, name, argument.replace("{}", pattern))


def test_definitions_that_multiply(small):
    formulas = [f"formula f{n + 1}={'+'.join([f'f{n}'] * 20)}" for n in range(12)]
    assert "64 KB" in refused(small, "-", stdin="\n".join(["formula f0=user", *formulas]))
    objects = [f"indxobj_define k{n + 1} k{n}+k{n}" for n in range(40)]
    assert "too long" in refused(small, "-", stdin="\n".join(["indxobj_define k0 1", *objects]))


def test_the_nesting_of_scripts(small):
    for number in range(33):
        Path(str(number)).write_text(f"script {number - 1}" if number else "functions")
    assert "<Total>" in accepted(small, "-script", 31).stdout
    assert "over 32 deep" in refused(small, "-script", 32)


def test_the_sides_of_a_comparison(small):
    accepted(*[small] * 64, "-compare", "on", "-functions")
    assert "2 to 64" in refused(*[small] * 65, "-compare", "on", "-functions")


def test_the_number_of_counters(small):
    def names(count):
        return ",".join(f"software/config=2,name=c{number}/" for number in range(count))

    collect("-n", "-h", names(20), preexec_fn=capped)
    assert "limit of 20" in collect("-n", "-h", names(21), preexec_fn=capped, status=2).stderr

    def pmcstat(count):
        Path("wide").write_text("#" + "".join(f" s/{n // 16}/e{n % 16}" for n in range(count))
                                + "\n" + "1 " * count + "\n")
        return "wide"

    accepted(pmcstat(16384), "-counts")
    assert "16384 columns" in refused(pmcstat(16385), "-counts")
    for count in (4096, 4097):
        (small / "counts").write_text("counter: 1 0 c\n" * count + "interval: 0 0 1\n")
        assert ("damaged" in samples_and_notes(small)[1]) == (count > 4096)


def test_the_events_of_a_perf_data():
    def stream(count):
        event = struct.pack("<IHHII", 64, 0, 72, 1, 64).ljust(72, b"\0")
        Path("perf.data").write_bytes(b"PERFILE2" + struct.pack("<Q", 16) + event * count)
        return "perf.data"

    assert "no samples" in refused(stream(1024), "-header")
    assert "more than 1024" in refused(stream(1025), "-header")


def test_tables_and_vendors_files():
    def hwctable(*arguments, status=1):
        result = run(HWCTABLE, *arguments, preexec_fn=capped, status=status)
        return result.stdout + result.stderr

    table = Path("large.table")
    table.write_text("table large\nbase haswell\n".ljust(16 * MB - 1, "\n"))
    hwctable("check", table, status=0)
    os.truncate(table, 16 * MB)
    assert "too large" in hwctable("check", table)

    building = ("build", "--cpu", "haswell", "-o", "-", "--from", "core.json")

    def build(depth, status):
        lists = "[" * (depth - 2) + "]" * (depth - 2)
        Path("core.json").write_text(f'[{{"EventName": "a", "EventCode": 1, "x": {lists}}}]')
        return hwctable(*building, status=status)

    build(2048, 0)
    assert "depth" in build(2049, 1) and "depth" in build(10**6, 1)
    os.truncate("core.json", 256 * MB + 1)
    assert "longer than the limit" in hwctable(*building)


@pytest.mark.parametrize("text", ["\ufeff10000 1 a b\n", "10000 1 a b\r\n", "10000\t1\ta b \t\n"])
def test_a_jit_map_reads_the_same_however_it_was_saved(text):
    path = made_up("jit.er", stored.sample([0x10000]))
    (path / "archive").mkdir()
    (path / "archive/perf-1.map").write_bytes(text.encode())
    result = accepted(path, "-printmode", "json", "-functions")
    assert "a b" in [row["name"] for row in json.loads(result.stdout)["rows"]]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_jit_map_in_utf_16_gets_a_note(encoding):
    path = made_up("jit.er", stored.sample([0x10000]))
    (path / "archive").mkdir()
    (path / "archive/perf-1.map").write_text("10000 1 a b\n", encoding)
    assert "perf-1.map gives no names, because the text is UTF-16" in samples_and_notes(path)[1]
