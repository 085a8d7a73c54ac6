"""collect's command line, and the experiment that it leaves."""

import os
import resource
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import (ANALYZE, BUILD, COLLECT, analyze, collect, folded, functions, need, report,
                     run, share)
from live import conversation, need_engine, on_private_disk, state_of, wait_until

LIBRARY = "liberprof-collector.so"


def manifest(experiment):
    """Parses the experiment's manifest into a list of values for each key."""
    values = {}
    for line in Path(experiment, "manifest").read_text().splitlines():
        key, _, value = line.partition(": ")
        values.setdefault(key, []).append(value)
    return values


def environment(*arguments, **options):
    return dict(line.split("=", 1)
                for line in collect("-n", *arguments, **options).stdout.splitlines())


def descriptor_items(*arguments):
    return environment(*arguments)["SP_COLLECTOR_PARAMS"].split(";")


def finished_flags(experiment):
    return [struct.unpack_from("<I", path.read_bytes(), 12)[0]
            for path in Path(experiment).glob("*.rec")]


def archived(experiment):
    return [path.read_bytes() for path in Path(experiment).glob("archive/*")]


@pytest.fixture
def obedient(build):
    return build("obedient.c", "-pthread")


def test_help_starts_with_examples_and_version_is_one_line():
    assert collect("--help").stdout.startswith("Examples:\n  collect ")
    assert len(collect("--version").stdout.splitlines()) == 1


def test_h_alone_lists_counters():
    assert "page-faults" in collect("-h").stdout


@pytest.mark.parametrize("arguments, message", [
    ([], "name a program"),
    (["--stirct", "true"], "try --strict"),
    (["-help"], "try --help"),
    (["-p"], "-p needs a value"),
    (["-p", "fast", "true"], "-p fast: expected on, hi"),
    (["-p", "0", "true"], "-p 0: expected"),
    (["-p", "nan", "true"], "-p nan: expected"),
    (["-o", "name", "true"], "must end in .er"),
    (["-g", "name.er", "true"], "must end in .erg"),
    (["-a", "maybe", "true"], "expected on, off"),
    (["-L", "-1", "true"], "expected megabytes"),
    (["-F", "=(", "true"], "not a regular expression"),
    (["-t", "5-2", "true"], "must come after"),
    (["-y", "KILL", "true"], "not free"),
    (["-y", "USR1,x", "true"], "only ,r"),
    (["-y", "USR1", "-l", "10", "true"], "different signals"),
    (["--pid", "1", "true"], "not both"),
    (["-h", "page-fautls", "true"], "page-faults"),
])
def test_wrong_usage_is_named_and_leaves_nothing(arguments, message):
    result = collect(*arguments, status=2)
    assert message in result.stderr
    assert (result.stdout, os.listdir()) == ("", [])


@pytest.mark.parametrize("arguments, item", [
    ([], "p:4000"),
    (["-p", "hi"], "p:1000"),
    (["-plo"], "p:100000"),
    (["-p", "0.25"], "p:250"),
    (["-p", "500u"], "p:500"),
    (["-p", "5000"], "p:1000000"),
    (["-t", "1m-90"], "t:60:90"),
    (["-y", "SIGUSR1"], "d:10p"),
    (["-y", "usr2,r"], "d:12"),
    (["-l", "10"], "g:10"),
    (["-S", "5"], "S:5"),
    (["-L", "7"], "L:7"),
    (["-F", "=cc1.*"], "F:7"),
])
def test_options_reach_the_descriptor(arguments, item):
    assert item in descriptor_items(*arguments)


def test_a_dry_run_prints_what_it_takes_to_profile(obedient):
    variables = environment("-p", "hi", "touch", "ran")
    assert set(variables) == {"LD_PRELOAD", "SP_COLLECTOR_PARAMS", "SP_COLLECTOR_EXPNAME"}
    assert os.listdir() == []
    run(obedient, "first=50", env=variables)
    assert "first" in functions("test.1.er")


def test_an_existing_preload_and_sanitizer_options_stay():
    shown = collect("sh", "-c", 'echo "$LD_PRELOAD $ASAN_OPTIONS"; grep -c libm.so /proc/$$/maps',
                    env={**os.environ, "LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verbosity=0"})
    preload, sanitizer, libm_mappings = shown.stdout.split()
    assert preload.endswith("libm.so.6") and sanitizer.endswith("verbosity=0")
    assert int(libm_mappings) > 0


def test_an_existing_preload_cannot_change_the_status_from_inside_collect():
    Path("fussy.c").write_text(
        "#include <stdlib.h>\n#include <unistd.h>\nstatic int fd;\n"
        "__attribute__((constructor)) static void start(void) { fd = dup(0); }\n"
        "__attribute__((destructor)) static void end(void) { if (close(fd)) abort(); }\n")
    run("cc", "-shared", "-fPIC", "fussy.c", "-o", "fussy.so")
    collect("false", env={**os.environ, "LD_PRELOAD": "./fussy.so"}, status=1)


@pytest.mark.parametrize("name, contents, mode, status, message", [
    ("missing", None, 0, 127, "not on PATH"),
    ("./missing", None, 0, 127, "No such file"),
    ("./plain", "true", 0o644, 126, "Permission denied"),
    ("./script", "#!/no/such/interpreter\n", 0o755, 127, "interpreter"),
    ("local", "true", 0o755, 127, "try ./local"),
])
def test_a_program_that_cannot_run_ends_as_in_a_shell(name, contents, mode, status, message):
    if contents:
        Path(name).write_text(contents)
        Path(name).chmod(mode)
    assert message in collect(name, status=status).stderr
    assert not list(Path().glob("*.er"))


def test_a_script_without_an_interpreter_line_goes_to_the_shell():
    Path("script").write_text('echo "$1"; exit 3\n')
    Path("script").chmod(0o755)
    assert collect("./script", "-p", status=3).stdout == "-p\n"


def test_names_count_up_and_nothing_is_overwritten():
    for _ in range(2):
        collect("true")
    shutil.rmtree("test.1.er")
    collect("true")
    assert "test.4.er" in collect("-o", "test.2.er", "true").stderr
    assert sorted(os.listdir()) == ["test.2.er", "test.3.er", "test.4.er"]
    assert Path("test.2.er").stat().st_mode & 0o777 == 0o700
    collect("-o", "x.er", "true")
    assert "-O" in collect("-o", "x.er", "touch", "ran", status=125).stderr
    assert not Path("ran").exists()


def test_concurrent_runs_get_different_names():
    run("sh", "-c", 'for i in 1 2 3 4 5 6 7 8; do "$0" -g all.erg -C $i true & done; wait', COLLECT)
    header, *members = Path("all.erg").read_text().splitlines()
    assert header == "#analyzer experiment group"
    assert sorted(manifest(name)["comment"][0] for name in members) == list("12345678")


def test_replacing_removes_an_experiment_and_nothing_else():
    Path("mine.er").mkdir()
    Path("mine.er/manifest").write_text("cargo\n")
    Path("file.er").write_text("text")
    collect("-O", "x.er", "-C", "old", "true")
    Path("x.er/way-out").symlink_to("../mine.er")
    Path("link.er").symlink_to("x.er")
    for name in ("mine.er", "file.er", "link.er", "link.er/"):
        assert "not an experiment" in collect("-O", name, "true", status=125).stderr
    collect("-O", "x.er", "missing", status=127)
    assert manifest("x.er")["comment"] == ["old"]

    collect("-O", "x.er", "-C", "new", "true")
    assert manifest("x.er")["comment"] == ["new"]
    assert Path("mine.er/manifest").read_text() == "cargo\n"
    assert Path("file.er").read_text() == "text"


def test_an_experiment_in_the_making_is_not_replaced():
    with conversation(COLLECT, "-o", "x.er", "cat") as first:
        assert first.ask("started") == "started"
        assert "still writing" in collect("-O", "x.er", "true", status=125).stderr


def test_directory_group_and_comments(obedient):
    Path("runs").mkdir()
    for order in ("first=30", "second=30"):
        collect("-d", "runs", "-g", "both.erg", "-C", "one\ntwo", "-p", "hi", obedient, order)
    Path("runs").rename("moved")
    assert {"first", "second"} <= set(functions("moved/both.erg"))
    assert manifest("moved/both.2.er")["comment"] == ["one\\ntwo"]
    assert "No such file" in collect("-d", "runs", "true", status=125).stderr


def test_a_counter_that_does_not_open_is_a_note_or_with_strict_an_error(obedient):
    if collect("--strict", "-o", "probe.er", "-h", "cycles", "true", status=None).returncode == 0:
        pytest.skip("this machine counts cycles")
    result = collect("-p", "off", "-h", "cycles,insts", obedient, "first=50")
    assert len(result.stderr.splitlines()) == 1
    assert "cannot count cycles, insts" in result.stderr
    assert any("cannot count cycles" in note for note in report("test.1.er", "-header")["notes"])
    row = functions("test.1.er")["first"]
    assert row["i.totalcpu"] > 0 and "i.cycles" not in row

    collect("--strict", "-h", "cycles", "touch", "ran", status=125)
    assert os.listdir() == ["test.1.er"]


def test_a_moved_installation_with_a_space_in_its_path_works(obedient):
    prefix = Path("my tools").resolve()
    for folder, file in (("bin", COLLECT), ("bin", BUILD / "analyze"),
                         ("lib/erprof", BUILD / ".libs" / LIBRARY)):
        (prefix / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, prefix / folder)
    assert run(prefix / "bin/collect", "-o", "a b.er", obedient, "new=80").stderr == ""
    link = Path(run(prefix / "bin/collect", "-n").stdout.splitlines()[0].partition("=")[2])
    assert link.resolve() == prefix / "lib/erprof" / LIBRARY
    link.unlink()
    link.parent.rmdir()

    # The stacks pass through the preload library. Once that is deleted, they can be unwound only
    # with the copy in the experiment's archive.
    shutil.rmtree(prefix)
    assert share(folded("a b.er"), "start_thread;new_thread") > 0.5
    assert not [note for note in report("a b.er", "-header")["notes"] if "erprof" in note]


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_a_rebuild_spoils_nothing(build, flags):
    shutil.copy(build("obedient.c", "-pthread", *flags), "app")
    with conversation(COLLECT, "./app", "first=100", "-") as process:
        process.read()
        Path("app").unlink()
        shutil.copy(shutil.which("true"), "app")
        assert process.end()[0] == 0
    assert share(folded("test.1.er"), "main;first") > 0.5


def test_archive_modes(obedient):
    shell = Path(shutil.which("sh")).read_bytes()
    script = 'i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; "$0" first=10'
    found = {}
    for mode in ("off", "on", "ldobjects"):
        collect("-o", f"{mode}.er", "-a", mode, "-p", "hi", "sh", "-c", script, obedient)
        files = archived(f"{mode}.er")
        found[mode] = (obedient.read_bytes() in files, shell in files)
    assert found == {"off": (False, False), "on": (True, False), "ldobjects": (True, True)}


def test_split_debug_files_and_sources_are_archived():
    Path("app.c").write_text("int main(void)\n{\n"
                             "\tfor (volatile int busy = 0; busy < 30000000; busy++);\n}\n")
    run("cc", "-g", "-gsplit-dwarf", "app.c", "-o", "app")
    collect("-p", "hi", "./app")
    assert next(Path().glob("*.dwo")).read_bytes() in archived("test.1.er")
    collect("-p", "hi", "-a", "src", "./app")
    Path("app.c").unlink()
    assert "busy++" in analyze("test.2.er", "-source", "main").stdout


def test_jit_symbols_are_archived():
    pid = collect("sh", "-c", 'echo "1000 10 generated" >/tmp/perf-$$.map; echo $$').stdout.strip()
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert Path(f"test.1.er/archive/perf-{pid}.map").read_text() == "1000 10 generated\n"


def test_packing_keeps_every_sample(obedient):
    with conversation(COLLECT, "-p", "0.2", obedient, "first=40", "fork=40", "-") as process:
        pid = int(process.read())
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: state_of(pid) == "T")
        run("cp", "-r", "test.1.er", "live.er")
        os.kill(pid, signal.SIGKILL)
        process.end()
    assert (finished_flags("live.er"), finished_flags("test.1.er")) == ([0], [1])
    before, after = (report(name, "-header")["samples"] for name in ("live.er", "test.1.er"))
    assert before == after > 5


def test_many_processes_are_all_packed_and_small():
    collect("-a", "off", "sh", "-c", "for i in $(seq 40); do /bin/true; done")
    assert set(finished_flags("test.1.er")) == {1}
    sizes = [path.stat().st_size for path in Path("test.1.er").iterdir()]
    assert len(sizes) > 40 and sum(sizes) < 40 * 16000


def test_a_daemon_outlives_collect_and_goes_on_recording(obedient):
    with conversation(COLLECT, "sh", "-c", 'exec 3<&0; "$0" - <&3 & read line </dev/fd/$1',
                      obedient, (gate := os.pipe())[0], pass_fds=[gate[0]]) as process:
        process.read()
        os.write(gate[1], b"\n")
        assert process.wait() == 0
        assert process.ask("second=100") == "done"
        process.end()
    for fd in gate:
        os.close(fd)
    assert functions("test.1.er")["second"]["i.totalcpu"] > 0.05


def test_a_file_size_limit_ends_neither_collect_nor_the_program(obedient):
    limit_bytes = 64000

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))

    # Only binaries that the samples refer to are archived, and the program is the one binary
    # that is sure to be among them. So it is the program that must be too large to copy.
    program = Path("padded").absolute()
    program.write_bytes(obedient.read_bytes() + bytes(limit_bytes))
    program.chmod(0o755)
    result = collect("-p", "0.1", "--unfiltered", program, "first=200", "vdso=200", "-",
                     preexec_fn=limit)
    assert result.stdout.strip().isdigit()
    assert "stopped early" in result.stderr and "archive is incomplete" in result.stderr
    assert not list(Path("test.1.er").rglob("*.tmp"))
    assert all(".reduced-" in path.name
               for path in Path("test.1.er").glob("archive/*")), "a cut copy was kept"
    assert "first" in functions("test.1.er")


@pytest.mark.parametrize("engine", ["preload", "ring"])
def test_a_disk_that_fills_up_loses_nothing_that_was_recorded(obedient, engine):
    need_engine(engine)
    # The loop lets the ring engine take its samples before the disk is full.
    program = ('"$0" first=60; until "$1" private/x.er -functions | grep -q first; do :; done; '
               # The link keeps the disk full when collect removes its table.
               "ln private/x.er/handover.table private; cat /dev/zero >private/filler; exit 7")
    script = '"$@"; status=$?; cp -r private/x.er .; exit $status'
    result = run(*on_private_disk("2m", script, "sh", COLLECT, "--engine", engine, "-o",
                                  "private/x.er", "sh", "-c", program, obedient, ANALYZE), status=7)
    assert "not compressed" in result.stderr and "No space left" in result.stderr
    assert not list(Path("x.er").rglob("*.tmp"))
    assert functions("x.er")["first"]["i.totalcpu"] > 0


def test_room_is_reserved_on_a_file_system_that_may_copy_on_write():
    """A tmpfs stands in for btrfs here, since neither has a block device of its own."""
    need("strace")
    run(*on_private_disk("2m", '"$@"', "sh", "strace", "-f", "-o", "calls", "-e", "fallocate",
                         COLLECT, "-o", "private/x.er", "true"))
    assert "fallocate(" in Path("calls").read_text()


def test_closed_streams_stay_closed():
    script = 'test ! -e /proc/$$/fd/0 && test ! -e /proc/$$/fd/2 && echo closed'
    result = subprocess.run(["sh", "-c", '"$@" <&- 2>&-', "sh", COLLECT, "-p", "9999", "sh", "-c",
                             script], stdout=subprocess.PIPE, check=True)
    assert result.stdout == b"closed\n"
    assert manifest("test.1.er")["wait_status"] == ["0"]
