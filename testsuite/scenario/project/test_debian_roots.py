"""scripts/test-on-debian keeps this machine's system folders out of its roots."""

import os
from pathlib import Path

import pytest

from harness import SOURCE, run

SCRIPT = SOURCE / "scripts" / "test-on-debian"


def stub(name, command):
    Path("stubs", name).write_text(f"#!/bin/sh\n{command}\n")
    Path("stubs", name).chmod(0o755)


@pytest.fixture
def run_from():
    """Stubs stand for the tools, so nothing is mounted or installed even if a check is broken."""
    here = Path.cwd()
    for folder in ("stubs", "roots/trixie/etc"):
        os.makedirs(folder)
    for name in ("apt-get", "apt-config", "debootstrap"):
        stub(name, "true")
    stub("unshare", f'echo "$PWD $*" | tr "\\n" " " >>{here}/log; echo >>{here}/log')
    return lambda folder: run("env", "-C", folder, f"PATH={here}/stubs:{os.environ['PATH']}",
                              f"ERPROF_ROOTS={here}/roots", SCRIPT, "--run", "trixie", "true",
                              status=None)


@pytest.mark.parametrize("folder", ["/usr", "/etc", "/var", "/var/lib", "/bin", "link"])
def test_a_system_folder_is_not_shared(run_from, folder):
    os.symlink("/etc", "link")
    result = run_from(folder)
    assert result.returncode == 1 and "is a system folder" in result.stderr
    assert not Path("log").exists()


def test_a_source_tree_in_a_system_folder_is_not_shared(run_from):
    stub("realpath", 'case $1 in -m) echo "$2" ;; *) echo /usr/lib ;; esac')
    result = run_from("/")
    assert result.returncode == 77 and "system folder /usr/lib" in result.stderr
    assert not Path("log").exists()


def test_packages_are_installed_without_the_current_folder(run_from):
    result = run_from(".")
    if result.returncode == 77:
        pytest.skip(result.stderr)
    *_, install, command = Path("log").read_text().splitlines()
    assert "install-packages" in install and install.startswith("/ ")
    assert command.startswith(f"{Path.cwd()} ")
