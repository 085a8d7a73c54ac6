"""What analyze makes of missing, foreign, damaged, live and many inputs."""

import json
import os
import random
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import COLLECT, analyze, collect, functions, report


@pytest.fixture(scope="module")
def stages(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "stages.er"
    collect("-o", path, "-p", "0.2", build("three_stages.c"))
    return path


def notes(experiment):
    return " ".join(report(experiment, "-header")["notes"])


def test_a_group_may_have_blanks_at_the_ends_of_lines(stages):
    Path("typed.erg").write_text(f"#analyzer experiment group \r\n \t\n{stages} \t\n")
    assert report("typed.erg", "-header")["samples"] == report(stages, "-header")["samples"] > 0


def test_other_inputs_are_refused_by_name(stages):
    os.mkdir("empty.er")
    Path("empty").touch()
    Path("text").write_text("Hello.\n")
    os.mkfifo("pipe")
    os.mkdir("gprofng.er")
    Path("gprofng.er/log.xml").touch()
    os.mkdir("newer.er")
    Path("newer.er/manifest").write_text("erprof-experiment: 2.0\n")
    Path("none.erg").write_text("#analyzer experiment group\n")
    Path("gone.erg").write_text(f"#analyzer experiment group\n{stages}\ngone.er\n")
    for name, cause in {
            "missing.er": "no such experiment", "empty.er": "is empty", "empty": "is empty",
            "text": "not an experiment", "pipe": "save it to a file", "gprofng.er": "by gprofng",
            "newer.er": "format 2.0", "none.erg": "lists no experiment",
            "gone.erg": "gone.er: no such"}.items():
        result = analyze(name, "-functions", status=1)
        assert name in result.stderr and cause in result.stderr and not result.stdout


def damaged_copies(original):
    """Yields copies with a bit flipped in each header field, then with damage anywhere."""
    def flipped(at, bit):
        return original[:at] + bytes([original[at] ^ 1 << bit]) + original[at + 1:]

    last_chunk = original.rindex(b"chnk")
    for at in (17, *range(last_chunk, last_chunk + 24, 4)):
        yield flipped(at, 1)
    generator = random.Random(1)
    for _ in range(10):
        at = generator.randrange(len(original))
        yield flipped(at, generator.randrange(8))
        yield original[:at] + original[at + generator.randrange(1, 200):]
        yield original[:at]


def test_damage_is_noted_and_never_adds_time(stages):
    sound = functions(stages)["<Total>"]
    shutil.copytree(stages, "damaged.er")
    recording, = Path("damaged.er").glob("*.rec")
    for data in damaged_copies(recording.read_bytes()):
        recording.write_bytes(data)
        result = report("damaged.er", "-functions")
        total = result["rows"][0]
        assert total["e.totalcpu"] == pytest.approx(sound["e.totalcpu"], 0.02)
        if total["e.samples"] != sound["e.samples"]:
            assert total["e.samples"] < sound["e.samples"]
            assert "skipped" in " ".join(result["notes"])


def test_recordings_are_read_without_their_manifest(stages):
    shutil.copytree(stages, "bare.er")
    os.remove("bare.er/manifest")
    assert functions("bare.er")["solve"] == functions(stages)["solve"]
    assert "manifest" in notes("bare.er")


def test_a_live_experiment_reads_and_so_does_one_whose_collect_was_killed(build):
    script = f"{build('three_stages.c')}; echo ready; read line"
    with subprocess.Popen([COLLECT, "-o", "live.er", "sh", "-c", script], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        live = functions("live.er")["solve"]
        assert "still being written" in notes("live.er")
        process.kill()
        process.communicate("\n")
    assert live["e.samples"] > 10
    assert functions("live.er")["solve"]["e.samples"] == live["e.samples"]
    # The shell closes its output a moment before its recording is unlocked, so the experiment may
    # still look live.
    later = notes("live.er")
    assert "killed" in later or "still being written" in later


def test_a_thousand_ranks_need_few_descriptors(stages):
    os.mkdir("job.er")
    shutil.copytree(stages / "archive", "job.er/archive")
    Path("job.er/manifest").write_text("erprof-experiment: 1.0\nranks: 1001\n")
    manifest = (stages / "manifest").read_text()
    recording = shutil.copy(next(stages.glob("*.rec")), ".")
    for rank in range(1000):
        part = Path(f"job.er/rank.{rank}")
        part.mkdir()
        (part / "manifest").write_text(f"{manifest}rank: {rank}\n")
        os.link(recording, part / "1.0.rec")

    result = json.loads(analyze(
        "job.er", "-printmode", "json", "-functions",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))).stdout)
    solve, = (row for row in result["rows"] if row["name"] == "solve")
    assert solve["e.samples"] == 1000 * functions(stages)["solve"]["e.samples"]
    assert "Only 1000 of the 1001 ranks" in " ".join(result["notes"])


def test_ranks_are_listed_selected_and_compared(stages):
    os.mkdir("job.er")
    Path("job.er/manifest").write_text("erprof-experiment: 1.0\nranks: 3\n")
    for rank in range(3):
        part = shutil.copytree(stages, Path(f"job.er/rank.{rank}"))
        with open(part / "manifest", "a") as manifest:
            manifest.write(f"rank: {rank}\n")
    next(Path("job.er/rank.0").glob("*.rec")).unlink()
    solve = functions(stages)["solve"]["e.totalcpu"]

    rows = report("job.er", "-rank_select", "1-2", "-ranks")["rows"]
    assert [row["rank"] for row in rows] == [None, 1, 2]
    row, = (row for row in report("job.er", "-imbalance")["rows"] if row["name"] == "solve")
    assert (row["min"], row["max"], row["max_rank"]) == (0, solve, 1)
    assert (row["mean"], row["imbalance"]) == pytest.approx((solve * 2 / 3, 1.5))
    assert "no MPI ranks" in analyze(stages, "-imbalance", status=1).stderr
