"""An experiment from a stranger makes analyze write nothing, run nothing and wait for nothing."""

import os
import re
import shutil
from pathlib import Path

import pytest

import stored
from harness import ANALYZE, SOURCE, analyze, collect, need, run

SUBJECT = SOURCE / "testsuite" / "fixtures" / "subject.c"
REPORTS = """summary header overview functions lines pcs objects calltree bottomup callers-callees
    fsummary lsummary psummary threads processes labels samples sample_detail statistics advice
    experiment_list object_list thread_list metric_list counts allocs leaks heap heapstat locks
    lockwaits ioactivity iodetail iocallstack""".split()
EXPORTS = [f"export {form} -" for form in ("html", "svg", "folded", "callgrind")]
SCRIPT = "\n".join([*REPORTS, "source computes", "disasm computes", *EXPORTS])
HARMLESS_CALLS = set("""access faccessat faccessat2 getcwd newfstatat openat readlink readlinkat
    stat lstat statx statfs""".split())


def watched(*arguments, script=SCRIPT):
    """Runs analyze, checks every call that names a file or uses the network, and returns the
    paths that it opened."""
    need("strace")
    result = run("strace", "-f", "-qq", "-y", "-o", "calls", "-e", "trace=%file,%network", ANALYZE,
                 *arguments, "-", stdin=script, status=None)
    assert result.returncode in (0, 1), result.stderr
    # The first line is the exec of analyze itself.
    text = Path("calls").read_text(errors="replace").split("\n", 1)[1]
    assert set(re.findall(r"(?m)^\d+ +(\w+)\(", text)) <= HARMLESS_CALLS
    assert not re.search("O_WRONLY|O_RDWR|O_CREAT|O_TRUNC", text)
    return set(re.findall(r"(?m)= \d+<(.*)>$", text)), result


def record(*flags):
    shutil.copy(SUBJECT, ".")
    run("cc", "-O2", "-g", "-pthread", f"-I{SOURCE}/testsuite/programs", "subject.c", "-o",
        "subject", *flags)
    collect("-o", "run.er", "-H", "on", "-s", "on", "-i", "on", "-a", "src", "./subject")
    return Path("run.er")


def replace(path, kind):
    path.unlink(missing_ok=True)
    if kind == "pipe":
        os.mkfifo(path)
    else:
        path.symlink_to("/dev/zero")


@pytest.mark.parametrize("kind", ["pipe", "device"])
def test_no_pipe_or_device_is_opened(kind):
    experiment = record("-gsplit-dwarf", "-dumpdir", "long-enough-to-keep-its-suffix-")
    opened, _ = watched(experiment)
    assert any(path.endswith(".dwo") for path in opened)

    archive = sorted(experiment.glob("archive/*"))
    # analyze finds each group of files through the groups after it, so those are replaced later.
    for group in ([*Path().glob("*.dwo"), *experiment.glob("archive/*.dwo")],
                  [Path("subject.c"), *experiment.glob("archive/*.source-*")],
                  [Path("subject"), *archive],
                  [experiment / name for name in ("counts", "checksums", "0.0.rec", "rank.0")],
                  [experiment / "manifest"]):
        for path in group:
            replace(path, kind)
        opened, _ = watched(experiment, script="lines\nsource computes\nexport html -")
        assert "/dev/zero" not in opened


def test_symbol_lists_and_group_members_may_be_pipes():
    experiment = stored.experiment("jit.er", stored.chunk(stored.META, [stored.image()]),
                                   stored.chunk(stored.SAMPLES, [stored.sample()]))
    (experiment / "archive").mkdir()
    os.mkfifo(experiment / "archive/perf-1.map")
    assert "<unknown>" in analyze(experiment, "-functions").stdout
    Path("all.erg").write_text("#analyzer experiment group\njit.er/archive/perf-1.map\n")
    assert "pipe" in analyze("all.erg", "-functions", status=1).stderr


def test_no_commands_are_read_from_an_experiment_or_its_folder(monkeypatch):
    experiment = record()
    for folder in (experiment, Path()):
        for name in (".er.rc", ".gprofng.rc", "er.rc", ".editrc", "script"):
            (folder / name).write_text("outfile planted\nlimit 1\n")
    monkeypatch.setenv("HOME", "/nonexistent")
    opened, _ = watched(experiment)
    assert not [path for path in opened if re.search(r"rc$|script$", path)]


def test_no_text_of_an_experiment_commands_the_terminal():
    experiment = record()
    (experiment / "checksums").unlink()
    escape = b"\x1b]0;\x07\x9b\r"
    with open(experiment / "manifest", "ab") as manifest:
        for key in (b"argument directory host kernel arch engine cpu_id cpu_name comment note "
                    b"study writer wait_status cpu_count pid").split():
            manifest.write(key + b": " + escape + b"\n")
    (experiment / "counts").write_bytes(
        b"counter: 3 0 " + escape + b"\nreading: 0 1 1 1\ninterval: 0 0 1\n")
    Path(os.fsdecode(bytes(experiment) + b"/" + escape + b".rec")).write_bytes(b"damaged")
    for path in experiment.glob("archive/*"):
        for word in (b"contends", b"subject.c", b"BURN(100)"):
            path.write_bytes(path.read_bytes().replace(word, escape.ljust(len(word), b"x")))
    name = stored.counted(escape + b"\0")
    (experiment / "9.0.rec").write_bytes(stored.header() + stored.chunk(stored.META, [
        stored.image(9, escape), stored.mapping(b"/" + escape),
        stored.varints(4, 1, 1, 0, 0, 0) + name, stored.varints(7, 1) + name,
        stored.varints(5, 1, 3, *[0] * 10) + name,
    ]) + stored.chunk(stored.SAMPLES, [stored.sample(new_thread=True)]))

    for mode in ("text", "csv", "json", "html", ":"):
        result = run("sh", "-c", '"$@" >output 2>&1', "-", ANALYZE, experiment, "-printmode", mode,
                     "-", stdin=SCRIPT + "\nsource nothing\nthread_select 99", status=None)
        output = Path("output").read_bytes().decode()
        assert result.returncode in (1, 2) and output.count("]0;") > 20
        control = re.search("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)", output)
        assert not control, (mode, output[max(control.start() - 200, 0):control.end()])


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_archiving_writes_only_inside_the_experiment():
    experiment = record()
    Path("mine").mkdir()
    Path("mine/file").write_text("mine")
    mine = tree("mine")
    names = [path.name for path in experiment.glob("archive/*")]

    for path in experiment.glob("archive/*"):
        path.unlink()
        path.symlink_to(Path("mine", path.name).absolute())
    (experiment / "checksums").unlink()
    (experiment / "checksums").symlink_to("../mine/file")
    analyze(experiment, "-archive", "src", "-archive")
    assert len(list(experiment.glob("archive/*"))) > len(names)

    shutil.rmtree(experiment / "archive")
    (experiment / "archive").symlink_to("../mine")
    assert "not a folder" in analyze(experiment, "-archive", "src", status=1).stderr

    # One rank's part of an MPI experiment uses the archive in its parent folder.
    (experiment / "archive").unlink()
    with open(experiment / "manifest", "a") as manifest:
        manifest.write("rank: 0\n")
    analyze(experiment, "-archive", "src")
    assert not Path("archive").exists()
    Path("job.er").mkdir()
    Path("job.er/manifest").write_text("erprof-experiment: 1.1\nranks: 1\n")
    Path("job.er/archive").symlink_to("../mine")
    experiment.rename("job.er/rank.0")
    assert "not a folder" in analyze("job.er", "-archive", "src", status=1).stderr
    assert tree("mine") == mine
