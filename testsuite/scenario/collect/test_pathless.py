"""Code that has no path to be found by keeps its names and whole stacks."""

import os
import shutil
from pathlib import Path

import pytest

from harness import COLLECT, collect, folded, need, run, share
from live import conversation, need_engine, on_private_disk

NO_BUILD_ID = "-Wl,--build-id=none"
CALLS = "_start;main;plugin_work;plugin_leaf"
# Only the whole file has the name of the static function.
ALL_CALLS = "_start;main;plugin_work;plugin_static;plugin_leaf"


@pytest.fixture(params=["preload", "ring"])
def engine(request):
    need_engine(request.param)
    return request.param


@pytest.fixture
def program(build):
    return build("pathless.c", "-ldl")


@pytest.fixture
def plugin(build):
    """plugin(*flags) puts a plug-in in the current folder, and another build as other.so."""
    def place(*flags):
        common = ("pathless.c", "-DPLUGIN", "-shared", "-fPIC", *flags)
        shutil.copy(build(*common, "-O0", "-Dplugin_leaf=other_leaf"), "other.so")
        return Path(shutil.copy(build(*common), "plugin.so")).resolve()

    return place


def record(engine, *arguments):
    """Runs without the capabilities that let root open /proc/PID/map_files."""
    prefix = []
    if os.geteuid() == 0:
        need("setpriv")
        prefix = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    result = run(*prefix, COLLECT, "--engine", engine, "-o", "a.er", *arguments)
    assert all("using the ring engine" in line for line in result.stderr.splitlines())


@pytest.mark.parametrize("flags", [(), (NO_BUILD_ID,)], ids=["build-id", "no-build-id"])
@pytest.mark.parametrize("how", ["deleted", "replaced", "memfd", "closed-memfd"])
def test_a_library_that_loses_its_path(engine, program, plugin, how, flags):
    record(engine, program, how, plugin(*flags))
    assert share(folded("a.er"), ALL_CALLS if how == "memfd" else CALLS) > 0.8
    for copy in Path("a.er/archive").iterdir():
        assert b"ABCDEFGHIJKLMNOP" not in copy.read_bytes()
    assert not list(Path("a.er").glob("handover*"))


@pytest.mark.parametrize("flag", ["-Wl,--hash-style=sysv", "-Wl,-z,noseparate-code",
                                  "-fuse-ld=lld", "-DLARGE"])
def test_memory_is_enough_for_other_layouts(engine, program, plugin, flag):
    need(*["ld.lld"] * ("lld" in flag))
    record(engine, program, "deleted", plugin(flag))
    assert share(folded("a.er"), CALLS) > 0.8


def test_root_gets_the_whole_file_of_a_deleted_library(engine, program, plugin):
    if not os.access(next(Path("/proc/self/map_files").iterdir()), os.R_OK):
        pytest.skip("needs the right to open /proc/PID/map_files")
    collect("--engine", engine, "-o", "a.er", program, "deleted", plugin())
    assert share(folded("a.er"), ALL_CALLS) > 0.8


@pytest.mark.parametrize("change", ["rm plugin.so app", "cp other.so plugin.so"])
def test_files_that_change_after_their_process_has_ended(engine, program, plugin, change):
    shutil.copy(program, "app")
    record(engine, "sh", "-c", f"./app plain {plugin()} && {change}")
    assert share(folded("a.er"), ALL_CALLS) > 0.8


def test_the_tracers_and_wall_name_a_deleted_library(program, plugin):
    record("preload", "--wall", "-H", "on", program, "deleted", plugin())
    for metric in ("blocked", "heapleakbytes"):
        assert share(folded("a.er", "-metrics", f"e.{metric}"), CALLS) > 0.5


@pytest.mark.parametrize("flags", [(), (NO_BUILD_ID,)], ids=["build-id", "no-build-id"])
def test_a_private_mount_hides_another_file(engine, program, plugin, flags):
    plugin(*flags)
    command = on_private_disk(
        "4m", f"cp plugin.so {program} private && private/pathless plain $PWD/private/plugin.so")
    shutil.copy("other.so", "private/plugin.so")
    collect("--engine", engine, "-o", "a.er", *command)
    assert share(folded("a.er"), ALL_CALLS) > 0.7


def test_a_daemon_that_changes_its_root_and_user(engine, program, plugin):
    if os.geteuid():
        pytest.skip("needs root")
    plugin()
    os.chmod(".", 0o755)
    collect("--engine", engine, "-o", "a.er", program, "daemon", "/plugin.so")
    assert share(folded("a.er"), ALL_CALLS) > 0.8


def test_an_experiment_whose_path_is_too_long_for_a_socket(program, plugin):
    path = "long" * 30 + ".er"
    collect("-o", path, program, "deleted", plugin())
    assert share(folded(path), CALLS) > 0.8


@pytest.mark.parametrize("how", ["sandbox", "sandbox-exec", "sandbox-raw"])
def test_a_filter_that_kills_for_sockets_does_not_kill_the_program(program, plugin, how):
    record("preload", program, how, plugin())
    assert share(folded("a.er"), ALL_CALLS) > 0.8


def test_nothing_is_kept_without_an_archive(engine, program, plugin):
    record(engine, "-a", "off", program, "deleted", plugin())
    assert not Path("a.er/archive").exists()


def test_text_on_anonymous_memory(engine, program):
    record(engine, "--wall", program, "huge")
    for metric in ("user", "blocked"):
        assert share(folded("a.er", "-metrics", f"e.{metric}"), "_start;main;own_work") > 0.7


def test_attaching_to_text_on_anonymous_memory(program):
    need_engine("ring")
    with conversation(program, "huge", "wait") as target:
        assert target.read() == "moved"
        with conversation(COLLECT, "-o", "a.er", "--pid", target.pid) as collector:
            assert any(b"sampling process" in line for line in collector.stderr)
            target.end()
            assert collector.end()[0] == 0
    assert share(folded("a.er"), "_start;main;own_work") > 0.8


def test_other_code_in_an_unloaded_librarys_place_is_not_named_after_it(program, plugin):
    need_engine("ring")
    record("ring", program, "reused", plugin())
    assert share(folded("a.er"), "plugin_leaf") == 0
