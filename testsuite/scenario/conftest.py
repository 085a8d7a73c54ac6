"""Fixtures that every scenario test can ask for."""

import pytest

import harness


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, which is also its home."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("spin.c", "-pthread") compiles a file of testsuite/programs, once a run."""
    built = {}

    def build_once(source, *flags, compiler=None, name=None):
        key = (source, flags, compiler, name)
        if key not in built:
            folder = tmp_path_factory.mktemp("program")
            built[key] = harness.compile_program(source, flags, folder, compiler, name)
        return built[key]

    return build_once
