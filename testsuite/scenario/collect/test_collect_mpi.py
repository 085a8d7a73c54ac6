"""Under an MPI launcher, the ranks make one experiment."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import COLLECT, TIMEOUT_S, analyze, collect, functions, need, report, run

SLURM_STEP = ("SLURM_PROCID={rank} SLURM_STEP_NUM_TASKS={count} SLURM_NTASKS=16 SLURM_JOB_ID=7 "
              "SLURM_STEP_ID={job}")
LAUNCHERS = {
    "openmpi": "OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_SIZE={count} PMIX_NAMESPACE={job}",
    "mpich": "PMI_RANK={rank} PMI_SIZE={count}",
    "slurm": SLURM_STEP,
    "slurm with pmix": SLURM_STEP + " PMIX_RANK={rank} PMIX_NAMESPACE=slurm.pmix.7.{job}",
    "mvapich 2": "MV2_COMM_WORLD_RANK={rank} MV2_COMM_WORLD_SIZE={count} MPIRUN_ID={job}",
    "mvapich 3": "MVP_COMM_WORLD_RANK={rank} MVP_COMM_WORLD_SIZE={count} MPIRUN_ID={job}",
    "pals": "PALS_RANKID={rank} PALS_APID=app-{job}",
    "pals in salloc": "PALS_RANKID={rank} PALS_APID=app-{job} SLURM_PROCID=0 "
                      "SLURM_STEP_ID=4294967290",
    "mpich in a terminal": "PMI_RANK={rank} PMI_SIZE={count} MPI_LOCALRANKID={rank} "
                           "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS={count} SLURM_PTY_PORT=4000",
    # The launcher's daemons are a step of Slurm's, whose variables the ranks inherit.
    "pmix": "PMIX_RANK={rank} PMIX_NAMESPACE=prterun@{job} SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 "
            "SLURM_STEP_ID=0",
}


def launch(launcher, count, job, *arguments, ranks=None):
    """Starts the ranks all at once, and returns their statuses."""
    variables = LAUNCHERS[launcher]
    processes = [
        subprocess.Popen(["env", *variables.format(rank=rank, count=count, job=job).split(),
                          COLLECT, "-C", f"job {job}", *arguments], stderr=subprocess.DEVNULL)
        for rank in ranks or range(count)]
    return {process.wait(TIMEOUT_S) for process in processes}


def jobs_of_parts(experiment):
    return {int(part.suffix[1:]): int((part / "manifest").read_text().split("comment: job ")[1][0])
            for part in Path(experiment).glob("rank.*")}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_jobs_never_mix(launcher):
    for job, count in ((1, 6), (2, 6), (3, 8)):
        assert launch(launcher, count, job, "true") == {0}
        assert jobs_of_parts(f"test.{job}.er") == dict.fromkeys(range(count), job)
    assert launch(launcher, 2, 4, "-o", "run.er", "true") == {0}
    assert launch(launcher, 6, 5, "-o", "run.er", "true") == {125}
    for job, count in ((6, 8), (7, 8), (8, 3)):
        assert launch(launcher, count, job, "-O", "run.er", "true") == {0}
        assert jobs_of_parts("run.er") == dict.fromkeys(range(count), job)
    assert sorted(os.listdir()) == ["run.er", "test.1.er", "test.2.er", "test.3.er"]


def test_ranks_replace_nothing_but_an_experiment():
    Path("mine.er").mkdir()
    Path("mine.er/data").write_text("mine")
    assert launch("openmpi", 4, 1, "-O", "mine.er", "true") == {125}
    assert os.listdir("mine.er") == ["data"]


def test_a_batch_script_is_no_rank():
    collect("true", env={**os.environ, "SLURM_PROCID": "0", "SLURM_NTASKS": "4"})
    assert list(Path("test.1.er").glob("*.rec"))


@pytest.mark.parametrize("plugin", ["", "PMI_RANK=0 PMI_SIZE=1", "PALS_RANKID=0 PALS_APID=1",
                                    "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.4294967290"])
def test_a_serial_run_in_the_shell_of_an_allocation_is_no_job(plugin):
    # Beside salloc's own id, the variables of PALS come from its launcher.
    shell = SLURM_STEP.format(rank=0, count=1, job=0 if "PALS" in plugin else 4294967290)
    run("env", *shell.split(), *plugin.split(), COLLECT, "true")
    assert list(Path("test.1.er").glob("*.rec"))


@pytest.mark.parametrize("plugin", ["", "PMI_RANK=0 PMI_SIZE=8", "PALS_RANKID=0 PALS_APID=1"])
def test_a_serial_run_in_the_terminal_of_a_large_step_is_no_job(plugin):
    shell = SLURM_STEP.format(rank=0, count=8, job=0)
    run("env", *shell.split(), "SLURM_PTY_PORT=4000", *plugin.split(), COLLECT, "true")
    assert list(Path("test.1.er").glob("*.rec"))


@pytest.mark.parametrize("launcher", ["openmpi", "slurm with pmix", "pals"])
def test_a_missing_rank_is_noted(launcher):
    launch(launcher, 3, 1, "true", ranks=[0, 2])
    assert any("2 of the 3 ranks" in note for note in report("test.1.er", "-header")["notes"])


def test_a_comparison_takes_a_job_as_one_run_and_checks_every_rank():
    launch("mpich", 3, 1, "-o", "old.er", "true")
    launch("mpich", 3, 2, "-o", "failed.er", "sh", "-c", "test $PMI_RANK != 1")
    launch("mpich", 3, 3, "-o", "short.er", "true", ranks=[0, 2])
    for job, cause in ("failed.er", "rank.1 exited with status 1"), ("short.er", "lacks some"):
        assert cause in analyze("old.er", job, "-fail_if_slower", "10000", status=1).stderr
    compared = report("failed.er", "old.er", "-compare", "on", "-imbalance")
    assert (compared["input"], compared["ranks"]) == ("old.er", 3)
    assert compared["rows"] == report("old.er", "-imbalance")["rows"]


def test_under_mpirun_each_rank_has_a_part_and_binaries_are_archived_once(build):
    need("mpirun.openmpi")
    Path("app").write_bytes(program := build("obedient.c", "-pthread").read_bytes())
    Path("app").chmod(0o755)
    words = [COLLECT, "-o", "run.er", "-g", "all.erg", "-p", "hi", "-a", "src", "./app"]
    run("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", 3, *words, "first=30",
        ":", "-n", 1, *words, "second=30")
    Path("app").unlink()

    for rank in range(4):
        names = set(functions("all.erg", "-filters", f"RANK=={rank}"))
        assert names & {"first", "second"} == {"second" if rank == 3 else "first"}
    assert [path.read_bytes() for path in Path("run.er").rglob("archive/*")].count(program) == 1
