"""Fixtures that every scenario test can ask for."""

import pytest

import guest as emulator
import harness


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Groups the tests for pytest-xdist's --dist loadgroup.

    One worker runs all the tests that need a guest, so each guest boots once. The other tests are
    grouped by file, so a file's shared experiments are recorded once.
    """
    for item in items:
        group = "guest" if "guests" in item.fixturenames else item.module.__name__
        item.add_marker(pytest.mark.xdist_group(group))
    # The guest's tests take longest, so they start first.
    items.sort(key=lambda item: "guests" not in item.fixturenames)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, which is also its home."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("DEBUGINFOD_URLS", "ERPROF_TABLES", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)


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


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The prefix of a staged `make install`."""
    stage = tmp_path_factory.mktemp("stage")
    harness.run("make", "-C", harness.BUILD, "install", f"DESTDIR={stage}")
    return next(stage.rglob("bin/collect")).parents[1]


@pytest.fixture(scope="session")
def guests():
    """guests("max") boots a guest with that CPU, once a run."""
    emulator.cross_build()
    booted = {}

    def boot_once(cpu, shift=emulator.SHIFT):
        if (cpu, shift) not in booted:
            booted[cpu, shift] = emulator.Guest(cpu, shift)
        booted[cpu, shift].enter_new_folder()
        return booted[cpu, shift]

    yield boot_once
    for machine in booted.values():
        machine.stop()


@pytest.fixture
def guest(guests):
    """An emulated Cortex-A72, which counts cycles and instructions."""
    return guests("cortex-a72")


@pytest.fixture
def guest_max(guests):
    """An emulated CPU with pointer authentication, and no table of its own."""
    return guests("max")


@pytest.fixture
def guest_at_speed(guests):
    """A guest that runs one instruction a cycle.

    In a slower guest, the kernel would spend a third of the time on multiplexing the counters.
    """
    return guests("cortex-a72", shift=0)


@pytest.fixture(scope="session")
def rust_program(tmp_path_factory):
    """Builds inlined.rs before any test changes HOME, under which rustup keeps the compiler."""
    harness.need("rustc")
    output = tmp_path_factory.mktemp("program") / "inlined"
    harness.run("rustc", "-O", "-g", harness.program_source("inlined.rs"), "-o", output)
    return output


@pytest.fixture(scope="session")
def known_shares(build, tmp_path_factory):
    """An experiment of report_shares.c, which says where its second of CPU time goes."""
    path = tmp_path_factory.mktemp("shares") / "shares.er"
    harness.collect("-p", "hi", "-C", "a comment", "-o", path, build("report_shares.c", "-pthread"))
    return path


@pytest.fixture(scope="session")
def hard_names(build, tmp_path_factory):
    """An experiment of report_names.cc."""
    path = tmp_path_factory.mktemp("names") / "names.er"
    harness.collect("-p", "hi", "-o", path, build("report_names.cc"))
    return path
