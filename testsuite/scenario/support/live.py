"""For the tests of collect: talking to a program while it runs, and what they need."""

import contextlib
import functools
import os
import select
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import TIMEOUT_S, collect, need, run


@functools.cache
def ring_engine_says():
    with tempfile.TemporaryDirectory() as folder:
        return collect("--engine", "ring", "true", status=None, cwd=folder).stderr


def need_engine(engine):
    said = ring_engine_says() if engine == "ring" else ""
    if "seccomp" in said or "forbids perf events" in said:
        pytest.skip(said)


def on_private_disk(size, script, *arguments):
    """The command to run a shell script with a tmpfs, which only it sees, at ./private."""
    need("unshare", "mount")
    Path("private").mkdir()
    unshare = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() else [])
    mount = f"mount -t tmpfs -o size={size} none private"
    if run(*unshare, "sh", "-c", mount, status=None).returncode:
        pytest.skip("no mount namespace can be made")
    return [*unshare, "sh", "-c", f"{mount} && {script}", *arguments]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


def state_of(pid):
    """The letter that ps shows; "Z" also for a process that is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def read_line(fd):
    """Returns the next line without its line feed, or an empty string at the end of the input."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([fd], [], [], TIMEOUT_S)[0], f"nothing follows {line!r}"
        byte = os.read(fd, 1)
        if not byte:
            break
        line += byte
    return line.decode().strip()


class Conversation(subprocess.Popen):
    def read(self):
        return read_line(self.stdout.fileno())

    def ask(self, line):
        self.stdin.write(f"{line}\n".encode())
        return self.read()

    def end(self):
        """Closes its input, and returns its status and the rest of its output."""
        stdout, _ = self.communicate(timeout=TIMEOUT_S)
        return self.returncode, stdout.decode()


@contextlib.contextmanager
def conversation(*command, **options):
    """Starts a command in a process group of its own, and leaves nothing of that behind."""
    with Conversation([str(word) for word in command], bufsize=0, process_group=0,
                      stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                      **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
