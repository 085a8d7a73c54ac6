"""Runs the built programs as a user would. ERPROF_BUILD names the build folder."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("ERPROF_BUILD", SOURCE / "build")).resolve()
PROGRAMS = SOURCE / "testsuite" / "programs"
SHARED = Path(os.environ.get("ERPROF_SHARED", SOURCE.parent / "shared"))
COLLECT, ANALYZE, HWCTABLE = (BUILD / name for name in ("collect", "analyze", "hwctable"))
TIMEOUT_S = 120


def need(*tools):
    """Skips the test unless these programs are installed."""
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def need_version(least, *command):
    """Skips the test unless the first version number that a command prints is at least `least`."""
    need(command[0])
    version = re.search(r"\d+(\.\d+)+", run(*command).stdout)[0]
    if tuple(map(int, version.split("."))) < least:
        pytest.skip(f"{command[0]} {version} is too old for this test")


def need_shared(relative_path):
    path = SHARED / relative_path
    if not path.exists():
        pytest.skip(f"shared/{relative_path} is not beside the source tree")
    return path


def run(*command, status=0, stdin="", timeout=TIMEOUT_S, **options):
    """Runs a command in a session of its own, and checks its status unless that is None."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, text=True, errors="replace", start_new_session=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          **options) as process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    assert status in (None, process.returncode), (
        f"{words} ended with {process.returncode}, not {status}:\n{stdout[-2000:]}\n{stderr}")
    return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)


def program_source(name):
    """The file of this name, in whichever folder of testsuite/programs holds it."""
    (path,) = PROGRAMS.rglob(name)
    return path


def compile_program(source, flags, folder, compiler=None, name=None):
    """Builds as users do: optimised, with debug information and no frame pointers."""
    path = source if isinstance(source, Path) else program_source(source)
    compiler = compiler or ("c++" if path.suffix == ".cc" else "cc")
    need(compiler)
    output = folder / (name or path.stem)
    # Older compilers default to C++14, and glibc before 2.34 has dlsym() in a library of its own.
    standard = ["-std=gnu++17"] if path.suffix == ".cc" else []
    libraries = ["-ldl"] if "dlsym(" in path.read_text() else []
    run(compiler, "-O2", "-g", "-fomit-frame-pointer", f"-I{PROGRAMS}", *standard, path,
        "-o", output, *flags, *libraries)
    return output


def collect(*arguments, **options):
    return run(COLLECT, *arguments, **options)


def analyze(*arguments, **options):
    return run(ANALYZE, *arguments, **options)


def report(*arguments):
    """The last report of an analyze command line, parsed from JSON."""
    return json.loads(analyze("-printmode", "json", *arguments).stdout.splitlines()[-1])


def functions(experiment, *settings):
    """The rows of -functions, by name."""
    return {row["name"]: row for row in report(experiment, *settings, "-functions")["rows"]}


def folded(experiment, *settings):
    """A list of (frames from root to leaf, weight)."""
    lines = analyze(experiment, *settings, "-export", "folded", "-").stdout.splitlines()
    return [(stack.split(";"), int(weight))
            for stack, _, weight in (line.rpartition(" ") for line in lines)]


def share(stacks, pattern):
    """The share of the weight whose stacks hold the frames of "outer;inner", in that order."""
    def matches(stack):
        frames = iter(stack)
        return all(name in frames for name in pattern.split(";"))

    return (sum(weight for stack, weight in stacks if matches(stack))
            / sum(weight for _, weight in stacks))
