"""A real MPI job, and analyze-mpi, which must print what analyze prints."""

import json
import resource
import shutil
from pathlib import Path

import pytest

from harness import ANALYZE, BUILD, COLLECT, analyze, collect, need, report, run
from live import need_engine

ANALYZE_MPI = BUILD / "analyze-mpi"
REPORTS = ["-header", "-functions", "-lines", "-calltree", "-threads", "-ranks", "-imbalance",
           "-export", "folded", "-", "-filters", "TSTAMP>50000000", "-printmode", "json",
           "-callers-callees"]


def mpirun(count, *command, **options):
    need("mpirun.openmpi")
    return run("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1",
               "--mca", "btl", "self,vader", "-n", count, *command, **options)


def analyze_mpi(count, *arguments, **options):
    if not ANALYZE_MPI.exists():
        pytest.skip("configure found no MPI")
    return mpirun(count, ANALYZE_MPI, *arguments, **options)


@pytest.fixture(scope="module")
def job(build, tmp_path_factory):
    program = build("mpi_imbalance.c", compiler="mpicc.openmpi")
    experiment = tmp_path_factory.mktemp("job") / "run.er"
    assert mpirun(4, COLLECT, "-o", experiment, "-p", "hi", program).stdout == "6\n"
    return experiment


def test_the_planted_imbalance_shows(job):
    assert {row["rank"] for row in report(job, "-ranks")["rows"]} == {None, 0, 1, 2, 3}
    rows = {row["name"]: row for row in report(job, "-sort", "i.totalcpu", "-imbalance")["rows"]}
    assert rows["uneven"]["max_rank"] == 2
    assert rows["uneven"]["imbalance"] == pytest.approx(2.5, abs=0.7)
    assert rows["even"]["imbalance"] < 1.7


def test_exported_threads_have_their_rank(job):
    threads = json.loads(analyze(job, "-export", "firefox", "-").stdout)["threads"]
    assert {thread["name"].split(":")[0] for thread in threads} >= {f"rank {n}" for n in range(4)}


@pytest.mark.parametrize("count", [2, 5])
def test_it_prints_what_analyze_prints(job, count):
    alone, shared = analyze(job, *REPORTS), analyze_mpi(count, job, *REPORTS)
    assert "uneven" in alone.stdout
    assert shared.stdout == alone.stdout


def test_kernel_frames_missing_binaries_and_reloading_match_too(job, build):
    need_engine("ring")
    shutil.copy(build("obedient.c", "-pthread"), "app")
    collect("--engine", "ring", "-a", "off", "-h", "context-switches,1", "./app", "naps=20",
            "first=40")
    Path("elsewhere").mkdir()
    Path("app").rename("elsewhere/app")
    commands = (f"header\nfunctions\naddpath elsewhere\nfunctions\ndrop_exp {job}\ncalltree\n"
                "open_exp missing.er\nfunctions\n")
    alone = analyze(job, "test.1.er", stdin=commands, status=1)
    shared = analyze_mpi(3, job, "test.1.er", stdin=commands, status=1)
    assert "first" in alone.stdout and "app" in alone.stderr
    assert shared.stdout == alone.stdout
    assert alone.stderr in shared.stderr


def test_ranks_that_see_different_inputs_refuse(job):
    if not ANALYZE_MPI.exists():
        pytest.skip("configure found no MPI")
    # Both ranks open the same path, but it leads through descriptor 9 to a different folder for
    # each. This imitates nodes that do not share a disk.
    for folder, ranks in (("a", 4), ("b", 2)):
        Path(folder).mkdir()
        shutil.copytree(job, f"{folder}/run.er",
                        ignore=shutil.ignore_patterns(f"rank.[{ranks}-9]"))
    script = 'exec 9<$1; exec "$0" /proc/self/fd/9/run.er -functions'
    result = mpirun(1, "sh", "-c", script, ANALYZE_MPI, "a", ":", "-n", 1, "sh", "-c", script,
                    ANALYZE_MPI, "b", status=1)
    assert "rank 1 finds other contents" in result.stderr and result.stdout == ""


def test_more_ranks_than_descriptors(job):
    Path("many.er").mkdir()
    for name in ("manifest", "archive"):
        Path("many.er", name).symlink_to(job / name)
    for rank in range(150):
        shutil.copytree(job / "rank.0", f"many.er/rank.{rank}")
    result = run(ANALYZE, "many.er", "-printmode", "json", "-header",
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    assert f'"samples":{150 * report(job / "rank.0", "-header")["samples"]},' in result.stdout
    assert "Too many" not in result.stderr
