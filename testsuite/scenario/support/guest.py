"""A live arm64 guest with an emulated PMU. doc/dev/testing.md says what it can show.

It has one CPU, on which an instruction takes 2**shift cycles and nanoseconds.
It sees no host file outside the cross-build's folder.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import harness

BUILD = Path(os.environ.get("ERPROF_GUEST_BUILD", f"{harness.BUILD}-arm64")).resolve()
COLLECT, ANALYZE, HWCTABLE = (BUILD / name for name in ("collect", "analyze", "hwctable"))
RUN_IN_GUEST = harness.SOURCE / "scripts" / "run-in-guest"
SHIFT = 6
CYCLES_PER_INSTRUCTION = 1 << SHIFT
TIMEOUT_S = 300
# The guest's files are cached under HOME, so the environment is saved before a test changes it.
ENVIRONMENT = dict(os.environ)

# This script runs in the guest, and runs each job file as it appears. It does nothing while a job
# runs, and so disturbs no count.
SERVER = """
cd "$1"
for ((n = 0; ; n++)); do
  until [ -e $n.job ]; do sleep 0.2; done
  (. ./$n.job) >/tmp/$n.stdout 2>/tmp/$n.stderr
  echo $? >/tmp/$n.status
  cp /tmp/$n.* .
  : >$n.done
done
"""


def cross_build():
    harness.need("qemu-system-aarch64", "aarch64-linux-gnu-gcc", "cpio")
    harness.run(harness.SOURCE / "scripts" / "cross-build", BUILD, timeout=1200, env=ENVIRONMENT)


class Guest:
    def __init__(self, cpu, shift):
        self.folder = Path(tempfile.mkdtemp(prefix="guest-", dir=BUILD))
        self.folder.chmod(0o755)
        self.jobs = 0
        self.scratch = "/tmp/scratch"
        self.process = subprocess.Popen(
            [RUN_IN_GUEST, "--cpu", cpu, "--shift", str(shift), "--timeout", "0", BUILD,
             "bash", "-c", SERVER, "server", self.folder], stdin=subprocess.DEVNULL,
            env=ENVIRONMENT, process_group=0)

    def signal_emulator(self, number):
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)

    def stop(self):
        self.signal_emulator(signal.SIGCONT)
        self.process.terminate()
        self.process.wait()
        shutil.rmtree(self.folder)

    def enter_new_folder(self):
        self.scratch = f"/tmp/scratch-{self.jobs}"

    def compile(self, source, *flags, name=None):
        """Cross-compiles a file of testsuite/programs, and returns its path in the guest."""
        sysroot = harness.run(RUN_IN_GUEST, "--sysroot", env=ENVIRONMENT).stdout.strip()
        compiler = "aarch64-linux-gnu-" + ("g++" if Path(source).suffix == ".cc" else "gcc")
        return harness.compile_program(source, (f"--sysroot={sysroot}", *flags), self.folder,
                                       compiler, name)

    def run(self, *command, status=0, user=True, paranoid=2):
        """Runs a command in the test's own folder, by default without privilege."""
        words = [str(word) for word in command]
        uid = (os.geteuid() or 1000) if user else 0
        job = self.folder / str(self.jobs)
        self.jobs += 1
        job.with_suffix(".new").write_text(
            f"echo {paranoid} >/proc/sys/kernel/perf_event_paranoid\n"
            f"mkdir -p -m 777 {self.scratch} && cd {self.scratch} &&\n"
            f"exec setsid nsenter -S {uid} -G {uid} -- {shlex.join(words)}\n")
        job.with_suffix(".new").rename(job.with_suffix(".job"))
        self.signal_emulator(signal.SIGCONT)
        self.wait_for(job.with_suffix(".done"), words)
        # An idle guest would take a quarter of a CPU from the other tests.
        self.signal_emulator(signal.SIGSTOP)
        stdout, stderr, code = (job.with_suffix(part).read_text(errors="replace")
                                for part in (".stdout", ".stderr", ".status"))
        assert status in (None, int(code)), (
            f"{words} ended with {int(code)}, not {status}:\n{stdout[-2000:]}\n{stderr}")
        return subprocess.CompletedProcess(words, int(code), stdout, stderr)

    def wait_for(self, path, words):
        deadline = time.monotonic() + TIMEOUT_S
        while not path.exists():
            assert self.process.poll() is None, "the guest has stopped"
            if time.monotonic() > deadline:
                self.process.terminate()
                raise subprocess.TimeoutExpired(words, TIMEOUT_S)
            time.sleep(0.02)

    def collect(self, *arguments, **options):
        return self.run(COLLECT, *arguments, **options)

    def analyze(self, *arguments, **options):
        return self.run(ANALYZE, *arguments, **{"user": False, **options})

    def report(self, *arguments):
        return json.loads(self.analyze("-printmode", "json", *arguments).stdout.splitlines()[-1])

    def functions(self, experiment, *settings):
        rows = self.report(experiment, *settings, "-functions")["rows"]
        return {row["name"]: row for row in rows}
