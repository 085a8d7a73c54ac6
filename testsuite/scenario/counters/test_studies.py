"""Studies and formulas: over pmcstat's text, over counts, and for each function."""

import collections
import json
import os
import random
import re
from pathlib import Path

import pytest
from pytest import approx

from harness import HWCTABLE, analyze, collect, functions, need_shared, report, run

EVENT = re.compile(r"\b(?!max\b)[A-Za-z][\w.]*(?:-[a-z]+)*")


class Counts(collections.defaultdict):
    """Invents a count for each event that is asked for."""

    def __init__(self, seed):
        numbers = random.Random(seed)
        super().__init__(lambda: numbers.randrange(10**8, 10**10))

    def evaluate(self, formula):
        return eval(EVENT.sub(lambda name: str(self[name[0]]), formula))

    def studies(self, cpu):
        Path("counts.txt").write_text(f"# {' '.join(f's/00/{name}' for name in self)}\n"
                                      f"{' '.join(map(str, self.values()))}\n")
        lines = analyze("counts.txt", "-printmode", "json", "-cpu", cpu, "-study", "all").stdout
        return {study["name"]: study for study in map(json.loads, lines.splitlines())}


def test_the_78_canned_studies_match_their_reference():
    lines = Path(__file__).with_name("pmcstudy_studies.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    assert len(rows) == 78
    for cpu in {row[0] for row in rows}:
        counts = Counts(cpu)
        expected = {name: (counts.evaluate(re.sub(r"\bCLK\b", "CPU_CLK_UNHALTED.THREAD_P", text)),
                           comparison, threshold)
                    for model, name, comparison, threshold, text in rows if model == cpu}
        studies = counts.studies(cpu)
        for name, (value, comparison, threshold) in expected.items():
            study = studies[name]
            assert study["value"] == approx(value, rel=1e-9), (cpu, name)
            assert study["threshold"] == (float(threshold) if threshold else None)
            assert study["comparison"] == (comparison or None)
            assert study["flagged"] == bool(comparison and eval(f"{value}{comparison}{threshold}"))


def four_wide(c):
    slots = 4 * c["CPU_CLK_UNHALTED.THREAD_P"]
    empty, kept = c["IDQ_UOPS_NOT_DELIVERED.CORE"], c["UOPS_RETIRED.RETIRE_SLOTS"]
    wasted = c["UOPS_ISSUED.ANY"] - kept + 4 * c["INT_MISC.RECOVERY_CYCLES"]
    return [empty / slots, wasted / slots, (slots - empty - wasted - kept) / slots, kept / slots]


def with_rest(front, back, kept):
    assert front + back + kept < 1
    return [front, 1 - front - back - kept, back, kept]


def by_slots(c, clears):
    slots = c["TOPDOWN.SLOTS"] = 10**11
    return with_rest((c["IDQ_UOPS_NOT_DELIVERED.CORE"] - c["INT_MISC.UOP_DROPPING"]) / slots,
                     (c["TOPDOWN.BACKEND_BOUND_SLOTS"] + clears * c["INT_MISC.CLEARS_COUNT"])
                     / slots, c["UOPS_RETIRED.SLOTS"] / slots)


def gracemont(c):
    c["CPU_CLK_UNHALTED.CORE"] = 10**10
    return with_rest(*(c[f"TOPDOWN_{part}.ALL"] / 5e10
                       for part in ("FE_BOUND", "BE_BOUND", "RETIRING")))


def zen(c, width):
    lost = "de_no_dispatch_per_slot."
    return [count / width / c["ls_not_halted_cyc"] for count in (
        c[lost + "no_ops_from_frontend"], c["de_src_op_disp.all"] - c["ex_ret_ops"],
        c[lost + "backend_stalls"], c["ex_ret_ops"], c[lost + "smt_contention"])]


def neoverse(c, width, front, back, extra):
    cycles = c["CPU_CYCLES"]
    slots, wrong = width * cycles, c["BR_MIS_PRED"] / cycles
    used, kept = 1 - (c["STALL_SLOT"] - extra * cycles) / slots, c["OP_RETIRED"] / c["OP_SPEC"]
    return [(c["STALL_SLOT_FRONTEND"] - extra * cycles) / slots - front * wrong,
            (1 - kept) * used + 4 * wrong, c["STALL_SLOT_BACKEND"] / slots - back * wrong,
            kept * used]


TOP_DOWN = {
    **dict.fromkeys(["sandybridge", "broadwell", "skylake", "skylake-server"], (four_wide,)),
    **dict.fromkeys(["sapphirerapids", "emeraldrapids", "graniterapids", "alderlake"],
                    (by_slots, 0)),
    "icelake-server": (by_slots, 5), "gracemont": (gracemont,), "zen4": (zen, 6), "zen5": (zen, 8),
    "neoverse-v1": (neoverse, 8, 4, 0, 0), "neoverse-v2": (neoverse, 8, 1, 3, 0),
    "0x410fd492": (neoverse, 5, 1, 3, 1), "0x410fd493": (neoverse, 5, 1, 3, 0),
}
PARTS = ["frontend_bound", "bad_speculation", "backend_bound", "retiring", "smt_contention"]


@pytest.mark.parametrize("cpu", TOP_DOWN)
def test_top_down(cpu):
    counts = Counts(cpu)
    method, *constants = TOP_DOWN[cpu]
    expected = method(counts, *constants)
    studies = counts.studies(cpu)
    assert [studies[name]["value"] for name in PARTS[:len(expected)]] == approx(expected)


def test_small_cores_have_studies_of_their_own():
    counts = Counts(1)
    expected = gracemont(counts)
    studies = counts.studies("alderlake")
    assert [studies[f"{name}_atom"]["value"] for name in PARTS[:4]] == approx(expected)


def test_generic_studies_find_their_events_under_other_names():
    c = Counts(2)
    cycles, insts = c["CPU_CYCLES"], c["INST_RETIRED"]
    expected = {
        "ipc": insts / cycles, "cpi": cycles / insts,
        "branch_miss_rate": c["branch-misses"] / c["branches"],
        "cache_miss_rate": c["cache-misses"] / c["cache-references"],
        "l1d_mpki": c["L1D_CACHE_REFILL"] / insts * 1000, "llc_mpki": c["r37"] / insts * 1000,
        "dtlb_mpki": c["dtlbm"] / insts * 1000, "fault_rate": c["faults"] / c["task-clock"] * 1e9,
        "frontend_stalls": c["STALL_FRONTEND"] / cycles,
        "backend_stalls": c["STALL_BACKEND"] / cycles,
    }
    assert {name: s["value"] for name, s in c.studies("neoverse-n1").items()} == approx(expected)


def test_pmcstudys_own_names_are_understood_and_none_is_a_prefix():
    c = Counts(3)
    cycles = c["CPU_CLK_UNHALTED.THREAD_P"]
    expected = {"contested": 84 * c["MEM_LOAD_UOPS_LLC_HIT_RETIRED.XSNP_HITM"] / cycles,
                "blockstorefwd": 13 * c["LD_BLOCKS_STORE_FORWARD"] / cycles,
                "microassist": c["IDQ.MS_UOPS"] / 4 / cycles}
    assert {name: s["value"] for name, s in c.studies("haswell").items()} == approx(expected)


def test_the_worked_example():
    example = need_shared("data/pmcstat-example.txt")
    for name, whole, cpus, first in (("eff1", 0.544, [0.800, 0.202], [0.830, 0.220]),
                                     ("eff2", 0.539, [0.362, 1.548], [0.400, 1.600])):
        study = report(example, "-cpu", "GenuineIntel-6-3C-3", "-study", name)
        values = {(row["interval"], row["cpu"]): row["value"] for row in study["rows"]}
        assert study["value"] == approx(whole, abs=5e-4)
        assert [values[None, 0], values[None, 1]] == approx(cpus, abs=5e-4)
        assert [values[1, 0], values[1, 1]] == approx(first, abs=5e-4)
    text = analyze(example, "-cpu", "haswell", "-study", "eff1").stdout
    assert re.search(r"0\.800 +0\.202! +0\.544! +whole run", text)


HEADING = "# s/00/A s/01/A s/00/B s/01/B \n"
TEXT = HEADING + " 10 20 1 2 \n 30 40 3 14 \n"


@pytest.mark.parametrize("text", [
    TEXT, TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, TEXT.replace(" ", "\t"), TEXT[:-1],
    TEXT.lower(), "My run\n\n" + TEXT.replace("\n", "\n\n"), TEXT.replace(" 30", HEADING + " 30"),
    TEXT + " 50 60 5", TEXT + " 50 60 5 1", TEXT.replace(" \n", "\n")[:-1],
], ids=range(11))
def test_pmcstat_text_reads_the_same_however_it_was_saved(text):
    Path("p.txt").write_bytes(text.encode())
    assert report("p.txt", "-formula", "x = A/B")["value"] == 5


@pytest.mark.parametrize("text, message", [
    (TEXT + "1 2 3\n", "line 4: 3 values under 4 headings"),
    (TEXT + "1 2 3 4,000\n", "line 4: '4,000' is not a count"),
    (TEXT + "1 2 3 -4\n", "'-4' is not a count"),
    (TEXT + HEADING.replace("B", "C"), "line 4: this heading differs"),
    (TEXT.replace("01/B", "02/B"), "not all counted on the same CPUs"),
    (TEXT.replace("B", "A"), "two columns are A"),
    (HEADING, "no counts"),
    (TEXT.replace("B", "C"), "B was not counted"),
])
def test_damaged_pmcstat_text_is_refused(text, message):
    Path("p.txt").write_text(text)
    assert message in analyze("p.txt", "-formula", "A/B", status=1).stderr


def test_mistakes_in_a_formula_or_a_name():
    Path("p.txt").write_text(TEXT)
    zero = report("p.txt", "-formula", "x=A/(B-B)")
    assert zero["value"] is None and zero["reason"] == "division by zero: (B-B) is 0"
    assert "column 5 of 'A + * B'" in analyze("p.txt", "-formula", "x=A + * B", status=2).stderr
    assert "-cpu" in analyze("p.txt", "-study", "eff1", status=2).stderr
    assert "did you mean 'ipc'" in collect("--study", "icp", "true", status=None).stderr
    assert "'cycles'" in collect("--formula", "x=cylces", "true", status=None).stderr
    assert "another name" in collect("--formula", "user=faults", "true", status=2).stderr
    assert re.search(r"^. ipc \(worth a look if < 1\)", collect("--study", "list").stdout, re.M)
    assert "eff1" in [row["name"]
                      for row in report("p.txt", "-cpu", "haswell", "-study", "list")["rows"]]
    assert "XSNP_HITM" in run(HWCTABLE, "studies", "--cpu", "haswell", "contested").stdout


def need_faults():
    if "* page-faults" not in collect("-h").stdout:
        pytest.skip("perf events are denied")


def test_a_formula_is_a_column_that_leaves_out_what_is_too_thin(build):
    need_faults()
    collect("-o", "f.er", "-h", "page-faults,1,minor-faults,1", "--formula",
            "minor = minor-faults / faults > 0.5", build("many_and_few_faults.c"), 2000)
    rows = functions("f.er")
    assert rows["touch"]["e.minor"] == approx(1, abs=0.02)
    assert rows["main"]["i.minor"] == approx(1, abs=0.02)
    assert rows["brief"]["e.page-faults"] > 0 and rows["brief"]["e.minor"] is None
    assert re.search(r"\d!.* touch$", analyze("f.er", "-functions").stdout, re.M)
    assert re.search(r"\d!.* touch, line", analyze("f.er", "-lines").stdout)

    study = report("f.er", "-study", "minor")
    names = [row["name"] for row in study["rows"]]
    assert study["flagged"] and "touch" in names and "brief" not in names
    assert functions("f.er", "-formula", "twice=2*minor")["touch"]["e.twice"] == approx(2, abs=0.04)
    advice = analyze("f.er", "-sort", "e.page-faults", "-advice").stdout
    assert "is in touch, mostly called by main" in advice
    assert re.search(r"minor is [\d.]+ in touch \(threshold > 0.5\)", advice)


def test_counts_have_no_table_of_functions():
    Path("p.txt").write_text(TEXT)
    for command in ("-functions", "-lines", "-calltree", "-callers-callees", "-threads"):
        result = analyze("p.txt", command, status=1)
        assert not result.stdout and "holds counts, not samples; try -counts" in result.stderr
    assert analyze("p.txt", "-summary").stdout == analyze("p.txt", "-counts").stdout


@pytest.mark.parametrize("cpu", ["sandybridge", "ivybridge", "haswell", "broadwell"])
def test_all_means_every_study(cpu):
    Path("t.table").write_text(f"base {cpu}")
    env = os.environ | {"ERPROF_TABLES": "."}
    listing = run(HWCTABLE, "studies", "--cpu", cpu).stdout
    names = set(re.findall(r"^. (\w+)(?: \(worth.*)?$", listing, re.M)) - {"topdown"}
    table = collect("--count", "--study", "all", "true", env=env).stderr
    assert len(names) > 25 and {name for name in names if f"  {name}" not in table} == set()


@pytest.mark.parametrize("method", ["--count", "--engine=preload", "--engine=ring"])
def test_studies_may_have_more_counters_than_h_takes(build, method):
    need_faults()
    # The kernel ignores config1 here, but erprof takes each value for a different event.
    events = [f"software/config=2,config1={number},period=50/u" for number in range(48)]
    formulas = [f"--formula=f{i}={{{events[i]}}}/{{{events[i + 1]}}}" for i in range(0, 48, 2)]
    program = build("many_and_few_faults.c")
    collect(method, "-o", "f.er", *formulas, program, 4000)
    assert ([row["value"] for row in report("f.er", "-counts")["rows"]]
            == approx([4100] * 48, abs=100))
    assert report("f.er", "-study", "f46")["value"] == approx(1, abs=0.05)
    assert "more than 48" in collect(method, *formulas, "--formula=x=cs", program, status=2).stderr


def test_what_is_unsampled_has_no_value_and_gets_no_advice(build):
    need_faults()
    collect("-o", "f.er", "-p", "off", "-h", "faults,100,minor-faults,1000000000", "--formula",
            "x = minor-faults / faults > 2", build("many_and_few_faults.c"), 2000)
    rows = functions("f.er")
    assert rows["<unsampled>"]["e.minor-faults"] > 0 and rows["<unsampled>"]["e.x"] is None

    collect("-o", "t.er", "-p", "off", "-h", "faults,1000000000", "--formula", "x = faults > 0",
            build("many_and_few_faults.c"), 20)
    advice = analyze("t.er", "-advice").stdout
    assert "There are no samples" in advice and "<unsampled>" not in advice


def test_ipc_is_counted_and_sampled(guest):
    program = guest.compile("known_instructions.c")
    table = guest.collect("--count", "--study", "ipc", "-o", "c.er", program, 1000000).stderr
    assert re.search(r"0\.016 +ipc +! < 1", table)
    assert guest.report("c.er", "-study", "ipc")["value"] == approx(1 / 64, rel=0.01)

    assert "0.016 IPC" in guest.collect("--count", "-h", "cycles:u,insts:u", program, 1000).stderr

    guest.collect("-p", "off", "--study", "cpi", "-o", "s.er", program, 10000000)
    rows = guest.functions("s.er")
    assert [rows[name]["e.cpi"] for name in ("twice", "once")] == approx([64, 64], rel=0.15)


def test_forty_counters_take_turns_with_each_study_in_one_group(guest_at_speed):
    # The PMU ignores config2, but erprof takes each value for a different event.
    formulas = [f"--formula=f{i}={{r08~config2={i}}}/{{r11~config2={i}}}" for i in range(20)]
    program = guest_at_speed.compile("known_instructions.c", "-static")
    guest_at_speed.collect("--count", "-o", "c.er", *formulas, program, 100_000_000)
    rows = guest_at_speed.report("c.er", "-counts")["rows"]
    assert [row["value"] for row in rows] == approx([3e8] * 40, rel=0.05)
    assert all(row["running"] < row["enabled"] / 2 for row in rows)
    assert guest_at_speed.report("c.er", "-study", "f19")["value"] == approx(1, rel=0.001)
