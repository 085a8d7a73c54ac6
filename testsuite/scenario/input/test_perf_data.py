"""analyze on perf's own recordings, with perf as the reference."""

import collections
import os
import random
import shutil
import struct
from pathlib import Path

import pytest

from harness import analyze, folded, functions, need, report, run, share

# These samples are small and few enough that perf loses none, even on a busy machine.
DWARF = ("-e", "cpu-clock:u", "--call-graph", "dwarf,2048")
NO_USER, NO_KERNEL = 1 << 4, 1 << 5  # Flags of perf_event_attr.
STAGES = ("parse", "solve", "print")


def perf(folder, *arguments, **options):
    return run("perf", "--buildid-dir", folder / "cache", *arguments, **options)


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    need("perf")
    folder = tmp_path_factory.mktemp("perf")
    if perf(folder, "record", "-o", folder / "probe", *DWARF, "true", status=None).returncode:
        pytest.skip("perf cannot record here")

    def record_to(name, *arguments, pipe=False):
        path = folder / name
        if pipe:
            run("sh", "-c", 'exec perf record -F 500 -o - "$@" >"$0"', path, *arguments)
        else:
            perf(folder, "record", "-F", "500", "-o", path, *arguments)
        return path

    return record_to


@pytest.fixture(scope="module")
def plain(record, build):
    return record("plain.data", *DWARF, build("three_stages.c"), "two words")


def periods_by_perf(path):
    """The sum of the periods, by event and function."""
    sums = collections.Counter()
    for line in perf(path.parent, "script", "-i", path, "-G", "-F",
                     "event,period,ip,sym").stdout.splitlines():
        period, event, _, function = line.split(None, 3)
        sums[event.split(":")[0], function] += int(period)
    return sums


def check_clock(path):
    expected, rows = periods_by_perf(path), functions(path, "-inlines", "off")
    assert rows["<Total>"]["e.totalcpu"] == pytest.approx(sum(expected.values()) / 1e9)
    for name in STAGES:
        assert rows[name]["e.totalcpu"] == pytest.approx(expected["cpu-clock", name] / 1e9)
        assert rows[name]["e.samples"] > 5


@pytest.mark.parametrize("form", ["plain", "compressed", "pipe"])
def test_dwarf_samples_agree_with_perf_and_unwind(record, build, plain, form):
    path = plain if form == "plain" else record(
        f"{form}.data", *DWARF, *["-z"] * (form == "compressed"), build("three_stages.c"),
        pipe=form == "pipe")
    check_clock(path)
    stacks = folded(path)
    assert share(stacks, "_start;main;compute;solve") > 0.9 * share(stacks, "solve")


def test_the_header_names_the_target(plain, build):
    assert f"{build('three_stages.c')} 'two words'" in analyze(plain, "-header").stdout


def test_frame_pointers_and_flat_samples_say_what_they_lack(record, build):
    program = build("three_stages.c", "-O0", "-fno-omit-frame-pointer")
    chains = record("chains.data", "-e", "cpu-clock:u", "-g", program)
    check_clock(chains)
    assert share(folded(chains), "<truncated>;main;compute;solve") > 0.02
    assert "frame pointers" in analyze(chains, "-functions").stderr

    flat = record("flat.data", "-e", "cpu-clock:u", program)
    check_clock(flat)
    assert report(flat, "-header")["complete_stacks"] == 0


def test_several_events_over_forks_and_execs(record, build):
    script = f"(i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done); {build('three_stages.c')}; :"
    path = record("shell.data", "-e", "cpu-clock:u", "-e", "page-faults/period=1/u",
                  "sh", "-c", script)
    total = functions(path)["<Total>"]
    faults = sum(period for (event, _), period in periods_by_perf(path).items()
                 if event.startswith("page-faults"))
    assert total["e.page-faults"] == faults > 0

    rows = report(path, "-processes")["rows"][1:]
    assert len(rows) == 3 and [row["name"] for row in rows].count("three_stages") == 1
    # The subshell has only the mappings that it inherited.
    objects = report(path, "-process_select", "2", "-objects")["rows"]
    assert f"<{Path('/bin/sh').resolve().name}>" in [row["name"] for row in objects]


@pytest.mark.parametrize("options", [(), ("-z",)])
def test_a_rebuilt_binary_is_not_used(record, build, options):
    program = Path(shutil.copy(build("three_stages.c"), "app")).resolve()
    path = record("rebuilt.data", "-e", "cpu-clock:u", *options, program)
    shutil.copy(build("three_stages.c", "-O0", "-fno-omit-frame-pointer"), program)
    later = path.stat().st_mtime + 1
    os.utime(program, (later, later))
    assert "solve" not in functions(path)
    assert "has changed" in analyze(path, "-functions").stderr


def test_a_jits_memfd_is_named_by_its_map(record, build):
    path = record("memfd.data", "-e", "cpu-clock:u", build("memfd_code.c"), "copy")
    jit_map = f"/tmp/perf-{report(path, '-threads')['rows'][-1]['tid']}.map"
    rows = functions(path)
    os.remove(jit_map)
    assert {"in_binary", "compiled"} <= rows.keys()


def test_a_deleted_binary_is_not_mistaken_for_its_successor(record, build):
    program = Path(shutil.copy(build("three_stages.c"), "app")).resolve()
    path = record("deleted.data", "-e", "cpu-clock:u", "sh", "-c",
                  'exec 3<app; rm app; cp "$0" app; exec /proc/self/fd/3',
                  build("three_stages.c", "-O0", "-fno-omit-frame-pointer"))
    assert program.stat().st_mtime < path.stat().st_mtime
    rows = functions(path)
    assert "<unknown in app>" in rows and not rows.keys() & set(STAGES)


def test_what_cannot_be_read_is_refused_by_name():
    pipe_header = b"PERFILE2" + struct.pack("<Q", 16)
    for data, cause in ((b"2ELIFREP" + bytes(96), "byte order"),
                        (pipe_header + struct.pack("<IHHQ", 70, 0, 16, 0), "processor trace"),
                        (pipe_header, "no samples"), (b"PERFILE2", "damaged")):
        Path("perf.data").write_bytes(data)
        assert cause in analyze("perf.data", "-functions", status=1).stderr


def test_damage_never_crashes_and_a_cut_keeps_what_is_sound(plain):
    original = plain.read_bytes()
    Path("cut.data").write_bytes(original[:len(original) * 2 // 3])
    result = report("cut.data", "-functions")
    assert "parse" in [row["name"] for row in result["rows"]]
    assert "damaged" in " ".join(result["notes"])

    generator = random.Random(1)
    for _ in range(20):
        data = bytearray(original)
        for at in generator.sample([*range(2000), *range(-6000, 0)], 40):
            data[at] = generator.randrange(256)
        Path("damaged.data").write_bytes(data)
        assert analyze("damaged.data", "-objects", status=None).returncode in (0, 1)


def record_of(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def handmade(events, *records):
    """Builds perf's pipe format from software events, each given as (name, config, flags).

    An event's id is its position in the list.
    """
    # Samples have the id, IP, thread and period.
    attrs = [struct.pack("<IIQQQQQ", 1, 64, config, 1, 0x10103, 0, flags).ljust(64, b"\0")
             for _, config, flags in events]
    names = b"".join(attr + struct.pack("<II32s", 0, 32, name.encode())
                     for attr, (name, _, _) in zip(attrs, events))
    Path("perf.data").write_bytes(b"".join([
        b"PERFILE2" + struct.pack("<Q", 16),
        *(record_of(64, attr + struct.pack("<Q", number)) for number, attr in enumerate(attrs)),
        record_of(80, struct.pack("<QII", 12, len(events), 64) + names), *records]))
    return "perf.data"


def sample(event, period, *, pid=7, tid=7, kernel=False):
    return record_of(9, struct.pack("<QQIIQ", event, 0x1000, pid, tid, period), 1 if kernel else 2)


def test_an_event_recorded_in_each_mode_is_not_taken_for_one_of_them():
    path = handmade(
        [("cpu-clock:k", 0, NO_USER), ("cpu-clock:u", 0, NO_KERNEL),
         ("faults:k", 2, NO_USER), ("faults:u", 2, NO_KERNEL)],
        sample(0, 10**9, kernel=True), sample(1, 2 * 10**9), sample(2, 5, kernel=True),
        sample(3, 70))
    result = report(path, "-functions")
    assert {key: value for key, value in result["rows"][0].items() if key.startswith("e.")} == {
        "e.totalcpu": 3, "e.user": 2, "e.system": 1, "e.faults_k": 5, "e.faults_u": 70,
        "e.samples": 4}
    assert "alone" not in " ".join(result["notes"])


def test_totals_that_lack_user_time_or_lost_samples_say_so():
    header = report(handmade([("cpu-clock:k", 0, NO_USER)], sample(0, 1000, kernel=True),
                             record_of(2, struct.pack("<QQ", 0, 9))), "-header")
    assert header["lost_samples"] == 9
    assert "system time alone" in " ".join(header["notes"])
    assert "totals lack" in " ".join(header["notes"])


def test_threads_and_children_inherit_their_makers_name():
    def name(tid, text):
        return record_of(3, struct.pack("<II16s", 7, tid, text))

    def fork(pid, tid, parent_tid):
        return record_of(7, struct.pack("<IIIIQ", pid, 7, tid, parent_tid, 0))

    path = handmade([("cpu-clock", 0, 0)], name(7, b"app"), fork(7, 8, 7), name(8, b"pool"),
                    fork(7, 9, 8), fork(10, 10, 8), sample(0, 1), sample(0, 1, tid=9),
                    sample(0, 1, pid=10, tid=10))
    names = {row["tid"]: row["name"] for row in report(path, "-threads")["rows"]}
    assert (names[7], names[9], names[10]) == ("app", "pool", "pool")


def test_the_command_that_times_an_attach_is_not_the_target():
    words = b"perf record -p 7 -- sleep 1".split()
    line = struct.pack("<QI", 11, len(words)) + b"".join(struct.pack("<I8s", 8, w) for w in words)
    path = handmade([("cpu-clock", 0, 0)], record_of(80, line + bytes(4)), sample(0, 1))
    assert "perf record -p 7" in analyze(path, "-header").stdout


def test_an_export_never_replaces_the_recording():
    path = Path(handmade([("cpu-clock", 0, 0)], sample(0, 1)))
    before = path.read_bytes()
    assert "is an input" in analyze(path, "-export", "pprof", f"./{path}", status=1).stderr
    assert "is an input" in analyze(path, "-outfile", path, "-functions", status=1).stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize("source", ["/dev/stdin", "-"])
def test_a_live_pipe_is_refused_with_the_next_step(source):
    error, = analyze(source, "-functions", stdin="PERFILE2\x10\0\nx\ny\n",
                     status=1).stderr.splitlines()
    assert "save it to a file" in error


def test_more_compressed_samples_than_are_kept_in_memory():
    """A handmade pipe of 3,000 samples that inflate to 64 KB each, nearly all zeros."""
    def zstd_block(kind, size, body):
        return struct.pack("<I", size << 3 | kind << 1)[:3] + body

    # A software event, with the IP, thread and period in each sample.
    attr = struct.pack("<IIQQQ", 1, 64, 2, 1, 0x103).ljust(64, b"\0")
    stream = b"\x28\xb5\x2f\xfd\x00\x38"
    for period in range(1, 3001):
        head = struct.pack("<IHHQIIQ", 9, 2, 65528, 0x1000, 7, 7, period)
        stream += zstd_block(0, len(head), head) + zstd_block(1, 65528 - len(head), b"\0")
    Path("perf.data").write_bytes(
        b"PERFILE2" + struct.pack("<Q", 16) + record_of(64, attr)
        + b"".join(record_of(81, stream[at:at + 1000]) for at in range(0, len(stream), 1000)))
    total = functions("perf.data")["<Total>"]
    assert (total["e.samples"], total["e.event1"]) == (3000, 3000 * 3001 // 2)
