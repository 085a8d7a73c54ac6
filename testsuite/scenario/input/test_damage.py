"""Real experiments with parts cut, flipped and deleted.

They are stored ones, so that the seeded damage is the same on every run.
"""

import contextlib
import json
import os
import random
import re
import shutil
import zlib
from pathlib import Path

import pytest

import stored
from harness import SOURCE, analyze, collect, functions, run

FIXTURES = SOURCE / "testsuite" / "fixtures"
SAYS_SO = re.compile("damaged|missing|skipped|cannot be read")
# The system libraries of the machine that recorded the experiments may be missing here, and a note
# about that is no sign of damage.
NO_SYSTEM_FILE = re.compile(r"(/usr)?/lib\S* is missing")
# These reports are quick because they read no debug information.
QUICK = ("-header", "-processes", "-threads", "-objects", "-heapstat", "-iostat", "-counts")
THOROUGH = (*QUICK, "-lines", "-leaks", "-locks", "-calltree")


class Copy:
    """An experiment to damage, and what it read as before."""

    def __init__(self, name, commands):
        run("tar", "-xf", FIXTURES / "1.1" / "experiments.tar.xz")
        self.path = Path(name)
        self.commands = commands
        self.sound, self.sound_notes = self.read()
        assert self.sound and not SAYS_SO.search(self.sound_notes)

    def files(self, pattern="*"):
        return sorted(path for path in self.path.rglob(pattern) if path.is_file())

    def read(self):
        """Returns the reports by name, and one string with all their notes and error messages."""
        result = analyze(self.path, "-printmode", "json", "-", status=None,
                         stdin="\n".join(self.commands))
        assert result.returncode in (0, 1), result.stderr
        assert result.returncode == 0 or result.stderr
        reports = {report["report"]: report
                   for report in map(json.loads, result.stdout.split("\n")[:-1])}
        notes = [note for report in reports.values() for note in report.pop("notes", [])]
        return reports, NO_SYSTEM_FILE.sub("", " ".join([*notes, result.stderr]))

    def read_with(self, path, data):
        """Reads the experiment while one file holds `data`, or is deleted if `data` is None."""
        original = path.read_bytes()
        path.unlink()
        if data is not None:
            path.write_bytes(data)
        try:
            return self.read()
        finally:
            with contextlib.suppress(FileNotFoundError):
                path.unlink()
            path.write_bytes(original)

    def check_not_silent(self, path, data, what):
        reports, notes = self.read_with(path, data)
        refused = not reports and "delete its manifest" in notes
        assert reports == self.sound or SAYS_SO.search(notes) or refused, (path, what, notes)
        return reports if not refused else self.sound


def flipped(data, at, bits):
    return data[:at] + bytes([data[at] ^ bits]) + data[at + 1:]


def damaged(data, choose, count, start=0, end=None):
    """Yields (description, copy of `data`), each copy damaged once between `start` and `end`."""
    end = end or len(data)
    for number in range(count):
        at = choose.randrange(start, end)
        stop = min(at + choose.randrange(1, 100), end)
        yield [(f"flip at {at}", flipped(data, at, choose.randrange(1, 256))),
               (f"delete {at}-{stop}", data[:at] + data[stop:]),
               (f"zero {at}-{stop}", data[:at] + bytes(stop - at) + data[stop:]),
               (f"cut at {at}", data[:at] + data[end:])][number % 4]


def samples_by_pid(reports):
    return {row["pid"]: row["e.samples"] for row in reports["processes"]["rows"]
            if row.get("pid") and row["e.samples"]}


def traced_recording(copy):
    return next(path for path in copy.files("*.rec")
                if stored.TRACE in (chunk.kind for chunk in stored.chunks_of(path.read_bytes())))


def sample_count(reports):
    return reports["objects"]["rows"][0]["e.samples"]


@pytest.mark.parametrize("name", ["finished.er", "mpi.er"])
def test_damage_to_any_finished_file_is_told_or_harmless(name):
    copy = Copy(name, THOROUGH)
    choose = random.Random(1)
    for path in copy.files():
        without = copy.check_not_silent(path, None, "removed")
        assert sample_count(without) > 0
        for what, data in damaged(path.read_bytes(), choose, 4):
            reports = copy.check_not_silent(path, data, what)
            assert sample_count(reports) >= sample_count(without), (path, what)
        # Recordings hold the samples, and only the manifest says which counter they belong to.
        # Damage to any other file must leave the samples as they were.
        if path.suffix != ".rec" and path.name != "manifest":
            assert sample_count(without) == sample_count(copy.sound), path


def test_every_byte_outside_the_frames_is_checked():
    copy = Copy("finished.er", QUICK)
    choose = random.Random(2)
    path = traced_recording(copy)
    data = path.read_bytes()
    for at in range(stored.HEADER_SIZE):
        reports, notes = copy.read_with(path, flipped(data, at, 1 << choose.randrange(8)))
        assert reports == copy.sound and "header of the recording" in notes
    for chunk in stored.chunks_of(data):
        for at in range(chunk.start, chunk.start + 24):
            copy.check_not_silent(path, flipped(data, at, 1 << choose.randrange(8)), at)
        for kind in {*range(1, 6)} - {chunk.kind}:
            copy.check_not_silent(path, flipped(data, chunk.start + 12, chunk.kind ^ kind), kind)


def test_a_repeated_frame_is_told_and_at_the_end_is_skipped():
    copy = Copy("finished.er", QUICK)
    path = traced_recording(copy)
    data = path.read_bytes()
    for chunk in stored.chunks_of(data):
        assert "damaged" in copy.read_with(path, data[:chunk.end] + data[chunk.start:])[1]
        reports, notes = copy.read_with(path, data + data[chunk.start:])
        assert reports == copy.sound and "damaged" in notes


def test_no_figure_comes_from_a_damaged_manifest():
    copy = Copy("finished.er", QUICK)
    path = copy.path / "manifest"
    data = path.read_bytes()
    figures = list(re.finditer(rb"_ns: \d+", data))
    assert len(figures) >= 5
    results = [copy.read_with(path, flipped(data, figure.end() - 1, 1)) for figure in figures]
    for reports, notes in results:
        assert "manifest is damaged" in notes and reports == results[0][0]
        assert samples_by_pid(reports) == samples_by_pid(copy.sound)


def test_damage_is_not_blamed_on_another_cause():
    copy = Copy("finished.er", QUICK)
    path = copy.path / "manifest"
    assert "delete its manifest" in copy.read_with(
        path, path.read_bytes().replace(b": 1.1", b": 3.1", 1))[1]
    for path in copy.files("*.rec"):
        path.unlink()
    assert "page-faults left no record" in copy.read()[1]


def test_collect_lists_every_file_that_it_finishes():
    collect("-o", "new.er", "sh", "-c", "/bin/true; echo 1000 10 generated >/tmp/perf-$$.map")
    os.remove(f"/tmp/{next(Path('new.er/archive').glob('perf-*')).name}")
    collect("-o", "counted.er", "--count", "-h", "page-faults", "true")
    analyze("new.er", "-archive")
    for folder in map(Path, ("new.er", "counted.er")):
        listed = set()
        for line in (folder / "checksums").read_bytes().splitlines():
            check, crc, size, name = line.decode().split(" ", 3)
            covered = (folder / name).read_bytes()[:64 if name.endswith(".rec") else None]
            assert (int(check, 16), int(crc, 16), int(size, 16)) == (
                zlib.crc32(line[9:]), zlib.crc32(covered), len(covered))
            listed.add(folder / name)
        assert listed == set(filter(Path.is_file, folder.rglob("*"))) - {folder / "checksums"}


@pytest.mark.parametrize("padding", [0, 5 << 20], ids=["small", "large"])
def test_a_damaged_copy_of_a_binary_is_not_used(build, padding):
    sound = build(FIXTURES / "subject.c", "-pthread").read_bytes() + bytes(padding)
    program = Path("subject")
    program.write_bytes(sound)
    program.chmod(0o700)
    collect("./subject")
    archived, = (path for path in Path("test.1.er/archive").iterdir() if path.read_bytes() == sound)
    before = functions("test.1.er")
    archived.write_bytes(sound.replace(b"computes", b"commutes"))
    assert functions("test.1.er") == before

    program.rename("moved")
    result = analyze("test.1.er", "-functions")
    assert f"{archived.name} is damaged" in result.stderr and "commutes" not in result.stdout
    archived.unlink()
    analyze("test.1.er", "-pathmap", Path.cwd() / "subject", "moved", "-archive", "on")
    os.remove("moved")
    assert functions("test.1.er") == before


def test_damage_costs_only_its_own_rank():
    copy = Copy("mpi.er", ["-ranks"])
    choose = random.Random(6)
    untouched, = (row for row in copy.sound["ranks"]["rows"] if row.get("rank") == 1)
    for path in copy.files("rank.0/*"):
        for what, data in [("removed", None), *damaged(path.read_bytes(), choose, 4)]:
            assert untouched in copy.read_with(path, data)[0]["ranks"]["rows"], (path, what)


@pytest.mark.parametrize("manifest", [None, b""], ids=["removed", "emptied"])
def test_a_job_is_known_by_any_of_its_ranks(manifest):
    copy = Copy("mpi.er", ["-objects"])
    shutil.rmtree(copy.path / "rank.0")
    left = sample_count(copy.read()[0])
    reports, notes = copy.read_with(copy.path / "manifest", manifest)
    assert sample_count(reports) == left > 0 and SAYS_SO.search(notes)


@pytest.mark.parametrize("name", ["finished.er", "unfinished.er"])
def test_damage_costs_only_its_own_chunk(name):
    copy = Copy(name, QUICK)
    choose = random.Random(3)
    sound = samples_by_pid(copy.sound)
    path = traced_recording(copy)
    data = path.read_bytes()
    kinds = set()
    for chunk in stored.chunks_of(data):
        kinds.add(chunk.kind)
        # Damage goes into the used part of the chunk, after its header. An unfinished chunk is
        # mostly zeros, and without its header it would read as unused space.
        used = chunk.start + len(data[chunk.start:chunk.end].rstrip(b"\0"))
        for what, version in damaged(data, choose, 4, chunk.start + 16, used):
            reports, notes = copy.read_with(path, version)
            if name == "finished.er":
                assert reports == copy.sound or SAYS_SO.search(notes), what
            elif chunk.kind == stored.META:
                # An unfinished recording has no checksums, so a damaged meta record may say
                # anything.
                continue
            if chunk.kind == stored.TRACE:
                assert samples_by_pid(reports) == sound, what
            elif chunk.kind != stored.META:
                assert reports["iostat"] == copy.sound["iostat"], what
            # An unfinished chunk holds one thread's samples, so some process must be unaffected.
            if chunk.kind == stored.SAMPLES:
                assert samples_by_pid(reports).items() & sound.items(), what
            if what.startswith(("cut", "delete")):
                assert "damaged" in notes, what
    assert len(kinds) >= 3


def test_an_unfinished_experiment_survives_any_damage():
    copy = Copy("unfinished.er", THOROUGH)
    choose = random.Random(4)
    for path in [copy.path / "manifest", *copy.files("*.rec")]:
        data = path.read_bytes()
        used = [at for at, byte in enumerate(data) if byte]
        for _ in range(4):
            version = data
            for at in choose.sample(used, 5):
                version = flipped(version, at, 1 << choose.randrange(8))
            copy.read_with(path, version)


def test_counts_keep_the_runs_before_the_damage():
    copy = Copy("counted.er", ["-counts_by run"])
    choose = random.Random(5)
    for path in copy.files():
        for what, data in [("removed", None), *damaged(path.read_bytes(), choose, 12)]:
            copy.check_not_silent(path, data, what)

    path = copy.path / "counts"
    data = path.read_bytes()
    second_run = data.index(b"\n", data.index(b"interval:")) + 1
    first = [row for row in copy.sound["counts_by"]["rows"] if row["run"] == 1]
    assert first
    for digit in re.compile(rb"\d").finditer(data, second_run):
        reports, notes = copy.read_with(path, flipped(data, digit.start(), 1))
        assert reports["counts_by"]["rows"] == first and "damaged" in notes


def test_exports_need_no_recording():
    copy = Copy("finished.er", ["-functions"])
    for path in copy.files("*.rec"):
        path.unlink()
    for form in ("html", "svg", "folded", "pprof", "firefox", "callgrind"):
        assert "missing" in analyze(copy.path, "-export", form, "exported").stderr
