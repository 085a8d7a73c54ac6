"""collect -H, on programs whose allocations are known, and beside valgrind."""

import ctypes.util
import random
import re
import shutil
from pathlib import Path

import pytest

import harness
from harness import analyze, collect, folded, functions, need_version, report

COUNTS = ("heapalloccnt", "heapallocbytes", "heapleakcnt", "heapleakbytes")
KNOWN = {
    "every_entry": (8, 3_111_139, 0, 0),
    "failures": (1, 77, 0, 0),
    "leak": (10, 3000, 7, 2100),
    "produce": (80_000, 8_000_000, 0, 0),
    "forks": (3, 4511, 2, 4500),
    "in_child": (2, 511, 1, 500),
}
OPERATORS = (5, 4577, 1, 4000)
ALLOCATORS = ["jemalloc", "tcmalloc_minimal", "mimalloc"]
OWN_FUNCTIONS = {"own_functions": (6, 21_000, 1, 6000), "churn": (200_000, 20_000_000, 0, 0)}
UNIT = 65536
MAPPINGS = {
    "trims": (1, 10 * UNIT, 1, 7 * UNIT),
    "unmaps_in_parts": (1, 3 * UNIT, 0, 0),
    "reserves": (2, 5 * UNIT, 2, 4 * UNIT),
    "maps_over": (2, 5 * UNIT, 2, 2 * UNIT),
    "remaps": (2, 22 * UNIT, 1, 20 * UNIT),
    "races": (4000, 4000 * UNIT, 0, 0),
    "in_child": (5, 5 * UNIT, 5, 5 * UNIT),
}


def counts(row):
    return tuple(row[f"i.{name}"] for name in COUNTS)


def allocator_flags(name):
    if name and not ctypes.util.find_library(name):
        pytest.skip(f"lib{name} is not installed")
    return ["-Wl,--no-as-needed", f"-l{name}"] if name else []


@pytest.fixture(scope="module")
def program(build):
    return build("heap_known.c", "-pthread")


@pytest.fixture(scope="module")
def known(program, tmp_path_factory):
    experiment = tmp_path_factory.mktemp("heap") / "known.er"
    collect("-o", experiment, "-H", "on", program)
    return experiment


def test_counts_bytes_and_leaks_are_exact(known):
    rows = functions(known)
    assert {name: counts(rows[name]) for name in KNOWN} == KNOWN
    assert rows["every_entry"]["e.heaptempcnt"] == 8
    assert rows["produce"]["e.heaptempcnt"] == 0


def test_the_peak_is_what_all_threads_held_together(known):
    rows = functions(known, "-process_select", "1")
    assert rows["produce"]["e.heappeakbytes"] == 8_000_000
    assert rows["leak"]["e.heappeakbytes"] == 2100
    assert rows["every_entry"]["e.heappeakbytes"] == 0
    statistics = report(known, "-heapstat")
    assert statistics["peak_bytes"] == rows["<Total>"]["e.heappeakbytes"]
    assert statistics["peak_bytes"] == max(
        row["bytes"] for row in statistics["rows"] if row["kind"] == "time")


def test_blocks_belong_to_the_thread_that_allocated_them(known):
    rows = report(known, "-focus", "^produce$", "-threads")["rows"][1:]
    assert [row["e.heapallocbytes"] for row in rows if row["e.heapalloccnt"]] == [2_000_000] * 4


def test_a_label_divides_allocations_exactly(known):
    assert counts(functions(known, "-label_select", "second")["<Total>"]) == KNOWN["failures"]


def test_stacks_are_whole_or_marked(known):
    stacks = {weight: stack for stack, weight in folded(known, "-sort", "e.heapallocbytes")
              if stack[-1] != "recurse"}
    assert stacks[3000][0] == "_start" and stacks[3000][-2:] == ["main", "leak"]
    assert stacks[41][0] == "_start" and stacks[41][-2:] == ["main", "realigned"]
    assert stacks[10][0] == "_start" and "interrupted" in stacks[10]
    assert stacks[13][0] == "<truncated>" and stacks[13][-1] == "on_coroutine"
    deep = {stack[0]: stack.count("recurse")
            for stack, _ in folded(known, "-sort", "e.heapalloccnt") if stack[-1] == "recurse"}
    assert deep["_start"] == 1001 and deep["<truncated>"] > 4000


def test_views(known):
    settings = (known, "-focus", "^leak$")
    source = harness.program_source("heap_known.c").read_text().splitlines()
    total, stack = report(*settings, "-leaks")["rows"]
    assert total["e.heapleakbytes"] == stack["e.heapleakbytes"] == 2100
    assert stack["stack"].endswith(";main;leak") and "malloc(300)" in source[stack["line"] - 1]
    assert "Leak #1, Instances = 7, Bytes Leaked = 2100\n  leak, line" in analyze(
        *settings, "-leaks").stdout
    assert "Allocations = 1, Total Instances = 10, Total Bytes Allocated = 3000" in analyze(
        *settings, "-allocs").stdout
    assert "Bytes at Peak = 2100" in analyze(*settings, "-heap").stdout
    assert report(known, "-heappeak")["rows"][1]["name"] == "produce"
    sizes = [(row["to_bytes"], row["count"])
             for row in report(known, "-focus", "every_entry", "-heapstat")["rows"]
             if row["kind"] == "allocated"]
    assert sizes == [(1024, 4), (32768, 1), (131072, 1), (1024000, 1), (10 << 20, 1)]
    assert functions(known, "-filters", "EVT_SIZE == 300")["leak"]["e.heapalloccnt"] == 10


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_other_allocators(build, allocator):
    collect("-o", "a.er", "-H", "on", "-s", "on", "-i", "on",
            build("heap_known.c", "-pthread", *allocator_flags(allocator)))
    rows = functions("a.er")
    assert {name: counts(rows[name]) for name in KNOWN} == KNOWN


@pytest.mark.parametrize("allocator", [None, "jemalloc", "tcmalloc_minimal"])
def test_operators_count_once(build, allocator):
    """mimalloc is left out, since its operator new aborts where this program expects a throw."""
    collect("-o", "a.er", "-H", "on", build("heap_operators.cc", *allocator_flags(allocator)))
    assert counts(functions("a.er")["operators"]) == OPERATORS


def test_cxx_library_in_a_c_program(build):
    collect("-o", "a.er", "-H", "on", build("run_plugin.c", "-ldl"),
            build("heap_operators.cc", "-shared", "-fPIC"))
    assert counts(functions("a.er")["operators"]) == OPERATORS


def test_a_plugin_keeps_its_own_operator_new(build):
    collect("-o", "a.er", "-H", "on", build("run_plugin.c", "-ldl"),
            build("heap_own_new.cc", "-shared", "-fPIC"), status=0)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_sampled_operators_count_once(build, allocator):
    """Each kind gets 4,900 samples or more, so an error of 10% is seven standard deviations."""
    collect("-o", "a.er", "-H", "sample=4096",
            build("heap_operators.cc", *allocator_flags(allocator)), "churn")
    rows = functions("a.er")
    for name in ("churn_plain", "churn_aligned"):
        assert counts(rows[name]) == pytest.approx((1e5, 256e5, 0, 0), rel=0.1)


def check_own_functions(*command):
    collect("-o", "a.er", "-H", "on", *command)
    rows = functions("a.er")
    assert {name: counts(rows[name]) for name in OWN_FUNCTIONS} == OWN_FUNCTIONS
    collect("-o", "b.er", "-H", "sample=4096", *command)
    assert counts(functions("b.er")["churn"]) == pytest.approx(OWN_FUNCTIONS["churn"], rel=0.1)


@pytest.mark.parametrize("linking", [("-Wl,-z,lazy", "-fno-pie", "-no-pie"), ("-Wl,-z,now",)])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_an_allocators_own_functions_count_once(build, allocator, linking):
    check_own_functions(
        build("heap_interfaces.c", f"-D{allocator}", *linking, *allocator_flags(allocator)))


def test_a_plugin_that_calls_the_allocators_own_functions(build):
    flags = allocator_flags("jemalloc")
    check_own_functions(build("run_plugin.c", "-ldl", *flags),
                        build("heap_interfaces.c", "-Djemalloc", "-shared", "-fPIC", *flags))


def test_sized_frees_in_a_library_that_forwards_to_libc(build):
    library = build("heap_forwarder.c", "-shared", "-fPIC", "-ldl")
    check_own_functions(build("heap_interfaces.c", "-DC23", library))


def test_an_absent_allocator_is_not_found(build):
    collect("-o", "a.er", "-H", "on", build("heap_interfaces.c", "-ldl"), status=0)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_deep_bound_plugin_keeps_the_allocator_of_libc(build, allocator):
    # An older glibc has hooks, through which another allocator takes over even there.
    need_version((2, 34), "getconf", "GNU_LIBC_VERSION")
    collect("-o", "a.er", "-H", "on", build("deep_plugin.c", "-ldl", *allocator_flags(allocator)),
            build("deep_plugin.c", "-DPLUGIN", "-shared", "-fPIC", "-pthread"), "apart")
    assert counts(functions("a.er")["plugin_allocates"]) == (3, 52_100, 1, 50_000)


def check_mappings(rows, output):
    assert {name: counts(rows[name]) for name in MAPPINGS} == MAPPINGS
    assert rows["at_random"]["i.heapleakbytes"] == int(output) > 0


@pytest.mark.parametrize("mode", ["on", "sample=1000000"])
def test_mappings_are_blocks(build, mode):
    output = collect("-o", "a.er", "-H", mode, build("heap_mappings.c", "-pthread")).stdout
    check_mappings(functions("a.er"), output)


def test_resident_memory_that_was_not_traced_gets_a_note(build):
    def notes(source):
        collect("-O", "a.er", "-H", "on", build("heap_mappings.c", "-pthread"), source)
        return analyze("a.er", "-heapstat").stderr

    assert re.search(r"grew by \d{2,3} MB, but its traced heap peaked at 0 MB", notes("sbrk"))
    assert "resident" not in notes("mmap")
    assert report("a.er", "-heapstat")["peak_bytes"] == 100 << 20


def test_libraries_that_share_an_address(build):
    first, other = (build("heap_plugin.c", "-shared", "-fPIC", f"-DNAME={name}")
                    for name in ("first", "other"))
    collect("-o", "a.er", "-H", "on", build("run_plugin.c", "-ldl"), first, other, first)
    rows = functions("a.er")
    assert (rows["first"]["e.heapleakbytes"], rows["other"]["e.heapleakbytes"]) == (246, 123)


def test_a_killed_program_keeps_every_event(program):
    collect("-o", "a.er", "-H", "on", program, "killed", status=-9)
    assert counts(functions("a.er")["leak"]) == KNOWN["leak"]


def test_totals_agree_with_valgrind():
    harness.need("valgrind", "sqlite3")
    command = ("sqlite3", "-init", "/dev/null", ":memory:",
               "create table t as select value, hex(value) from generate_series(1, 3000);"
               "create index i on t(value); select count(*) from t")
    text = harness.run("valgrind", "--run-libc-freeres=no", "--undef-value-errors=no",
                       *command).stderr.replace(",", "")
    leaked_bytes, leaks = re.search(r"in use at exit: (\d+) bytes in (\d+)", text).groups()
    count, size = re.search(r"usage: (\d+) allocs \d+ frees (\d+) bytes", text).groups()
    collect("-o", "a.er", "-H", "on", *command)
    theirs = tuple(map(int, (count, size, leaks, leaked_bytes)))
    assert counts(functions("a.er")["<Total>"]) == theirs


def test_sampling_is_unbiased(program):
    """The rarest call site gets 4,900 samples, so an error of 10% is seven standard deviations."""
    collect("-o", "a.er", "-H", "sample=4096", program, "churn")
    rows = functions("a.er")
    assert counts(rows["small_blocks"]) == pytest.approx((1e6, 24e6, 0, 0), rel=0.1)
    assert counts(rows["medium_blocks"]) == pytest.approx((1e5, 1e8, 0, 0), rel=0.1)
    assert counts(rows["kept_blocks"]) == pytest.approx((1e5, 2e7, 1e5, 2e7), rel=0.1)
    assert counts(rows["large_blocks"]) == (100, 10_000_000, 0, 0)
    assert "e.heaptempcnt" not in rows["<Total>"]
    assert any("estimates" in note for note in report("a.er", "-header")["notes"])


def test_nothing_is_recorded_while_paused(program):
    collect("-o", "a.er", "-H", "on", "-y", "USR2", program)
    assert functions("a.er")["<Total>"]["e.heapalloccnt"] == 0


def test_a_tracer_that_is_off_is_not_loaded():
    def loaded(*options):
        return re.findall(r"liberprof-(\w+)\.so", collect("-n", *options).stdout)

    assert loaded("-H", "off", "-s", "off", "-i", "off") == ["collector"]
    assert loaded("-H", "sample", "-i", "on") == ["collector", "heap", "io"]


def test_wrong_options_are_refused():
    assert "preload engine" in collect("-H", "on", "--engine", "ring", "true", status=2).stderr
    for wrong in (("-H", "sample=0"), ("-H", "all"), ("-s", "1.5"), ("-s", "on,j"), ("-i", "1")):
        assert wrong[0] in collect(*wrong, "true", status=2).stderr


def test_an_allocator_inside_the_program_is_left_alone(build):
    allocator_flags("jemalloc")
    collect("-o", "a.er", "-H", "on",
            build("heap_known.c", "-pthread", "-l:libjemalloc_pic.a", "-lm"))
    assert "linked in statically" in analyze("a.er", "-functions").stderr


def test_damaged_traces_never_crash_the_reader(build):
    """Run without collect, the recording is not compressed and has no checksums.

    So the damage reaches the parser.
    """
    settings = collect("-n", "-o", "a.er", "-p", "off", "-H", "on", "-s", "all", "-i", "on").stdout
    harness.run("env", *settings.splitlines(), build("lock_waits.c", "-pthread"))
    recording, = Path("a.er").glob("*.rec")
    sound = recording.read_bytes()
    chunks = [match.end() for match in re.finditer(rb"chnk....\x04\0\0\0....", sound, re.DOTALL)]
    generator = random.Random(7)
    for _ in range(15):
        shutil.copytree("a.er", "b.er", dirs_exist_ok=True)
        damaged = bytearray(sound)
        for _ in range(4):
            damaged[generator.choice(chunks) + generator.randrange(400)] = generator.randrange(256)
        Path("b.er", recording.name).write_bytes(damaged)
        analyze("b.er", "-heapstat", "-locks", "-iodetail", "-iostat")


def test_heap_on_aarch64(guest_max):
    guest_max.collect("-o", "a.er", "-H", "on", "-s", "on", "-i", "on",
                      guest_max.compile("heap_known.c", "-pthread", "-mbranch-protection=standard"))
    rows = guest_max.functions("a.er")
    assert {name: counts(rows[name]) for name in KNOWN} == KNOWN
    assert rows["interrupted"]["i.heapalloccnt"] == rows["realigned"]["i.heapalloccnt"] == 1
    # Only the 9 bytes of the deepest recursion are cut. Here makecontext's entry has unwind data.
    assert rows["<truncated>"]["i.heapalloccnt"] == 1
    assert rows["<truncated>"]["i.heapallocbytes"] == 9
    assert rows["on_coroutine"]["i.heapalloccnt"] == 1


def test_mappings_on_aarch64(guest_max):
    done = guest_max.collect("-o", "a.er", "-H", "on",
                             guest_max.compile("heap_mappings.c", "-pthread"))
    check_mappings(guest_max.functions("a.er"), done.stdout)
