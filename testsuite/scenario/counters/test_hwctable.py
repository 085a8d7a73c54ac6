"""hwctable, and the built-in tables against the vendors' files and libpfm4."""

import collections
import csv
import json
import os
import re
from pathlib import Path

import pytest

from harness import HWCTABLE, SOURCE, need_shared, run
from host import need_x86_64
from libpfm_names import libpfm_name
from vendor_trees import CLONES, need_tree, vendor_files

INTEL, AMD = "intel-perfmon/", "linux-pmu-events/x86/"

# For each built-in table: the id of a CPU that it covers, the vendor's files, and libpfm4's name
# for the PMU.
MODELS = {
    "sandybridge": ("GenuineIntel-6-2A-7", INTEL + "SNB/events/*_core.json", "snb"),
    "sandybridge-server": ("GenuineIntel-6-2D-7", None, "snb_ep"),
    "ivybridge": ("GenuineIntel-6-3A-9", INTEL + "IVB/events/*_core.json", "ivb"),
    "ivybridge-server": ("GenuineIntel-6-3E-4", None, "ivb_ep"),
    "haswell": ("GenuineIntel-6-3C-3", INTEL + "HSW/events/*_core.json", "hsw"),
    "broadwell": ("GenuineIntel-6-3D-4", INTEL + "BDW/events/*_core.json", "bdw"),
    "skylake": ("GenuineIntel-6-9E-A", INTEL + "SKL/events/*_core.json", "skl"),
    "skylake-server": ("GenuineIntel-6-55-4", INTEL + "SKX/events/*_core.json", "skx"),
    "icelake-server": ("GenuineIntel-6-6A-6", INTEL + "ICX/events/*_core.json", "icx"),
    "sapphirerapids": ("GenuineIntel-6-8F-8", INTEL + "SPR/events/*_core.json", "spr"),
    "emeraldrapids": ("GenuineIntel-6-CF-2", INTEL + "EMR/events/*_core.json", "spr"),
    "graniterapids": ("GenuineIntel-6-AD-1", INTEL + "GNR/events/*_core.json", None),
    "goldencove": (None, INTEL + "ADL/events/*_goldencove_core.json", None),
    "gracemont": ("GenuineIntel-6-BE-0", INTEL + "ADL/events/*_gracemont_core.json", None),
    "zen2": ("AuthenticAMD-23-31-0", AMD + "amdzen2/*.json", "amd64_fam17h_zen2"),
    "zen3": ("AuthenticAMD-25-1-1", AMD + "amdzen3/*.json", "amd64_fam19h_zen3"),
    "zen4": ("AuthenticAMD-25-11-1", AMD + "amdzen4/*.json", "amd64_fam19h_zen4"),
    "zen5": ("AuthenticAMD-26-2-1", AMD + "amdzen5/*.json", None),
    "cortex-a53": ("0x410fd034", "arm-data/pmu/cortex-a53.json", "arm_ac53"),
    "cortex-a57": ("0x411fd070", "arm-data/pmu/cortex-a57.json", "arm_ac57"),
    "cortex-a72": ("0x410fd083", "arm-data/pmu/cortex-a72.json", "arm_ac57"),
    "neoverse-n1": ("0x413fd0c1", "arm-data/pmu/neoverse-n1.json", "arm_n1"),
    "neoverse-v1": ("0x411fd401", "arm-data/pmu/neoverse-v1.json", "arm_v1"),
    "neoverse-n2": ("0x410fd493", "arm-data/pmu/neoverse-n2.json", "arm_n2"),
    "neoverse-n2-early": ("0x410fd490", "arm-data/pmu/neoverse-n2.json", None),
    "neoverse-v2": ("0x410fd4f1", "arm-data/pmu/neoverse-v2.json", "arm_v2"),
    "arm-common": ("0x000f0510", "linux-pmu-events/arm64/common-and-microarch.json", None),
}
GENERAL_CODES = {"INST_RETIRED.ANY": 0xc0, "CPU_CLK_UNHALTED.THREAD": 0x3c,
                 "CPU_CLK_UNHALTED.CORE": 0x3c, "CPU_CLK_UNHALTED.THREAD_ANY": 0x20003c}


def hwctable(*arguments, **options):
    return run(HWCTABLE, *arguments, **options)


def encode(*arguments):
    """Maps each event's name to the (config, config1) that `hwctable encode` gives it."""
    lines = (line.split("\t") for line in hwctable("encode", *arguments).stdout.splitlines())
    return {name: (int(config, 16), int(config1, 16)) for name, _, config, config1 in lines}


def own_events(table):
    """The encodings of a table's events, without the kernel's own and the aliases."""
    sections = hwctable("list", "--table", table, "*").stdout.split("\n\n")
    names = [line.split()[0] for section in sections
             if not section.startswith(("generic ", "aliases"))
             for line in section.splitlines()[1:]]
    return encode("--table", table, *names)


def vendor_encoding(entry):
    def number(key):
        return int(entry.get(key, "0").split(",")[0], 0)

    code = number("EventCode")
    # Arm's event codes have 16 bits, and are not split between two fields as AMD's are.
    if "UMask" not in entry and code > 0xfff:
        return code, 0
    config = (code & 0xff | code >> 8 << 32 | number("UMask") << 8 | number("EdgeDetect") << 18
              | number("AnyThread") << 21 | number("Invert") << 23 | number("CounterMask") << 24)
    return (GENERAL_CODES.get(entry["EventName"], config),
            number("MSRValue") if number("MSRIndex") else 0)


def vendor_events(pattern):
    events = {}
    for path in vendor_files(pattern):
        root = json.loads(path.read_text())
        if "events" in root:
            events |= {entry.get("name", f"EVENT_0x{entry['code']:02X}"): (entry["code"], 0)
                       for entry in root["events"]}
        else:
            events |= {entry["EventName"]: vendor_encoding(entry)
                       for entry in (root["Events"] if "Events" in root else root)
                       if "EventName" in entry and "Unit" not in entry}
    return events


@pytest.mark.parametrize("table", [name for name, model in MODELS.items() if model[1]])
def test_built_in_and_built_tables_agree_with_the_vendor(table):
    cpu, pattern, _ = MODELS[table]
    vendor, ours = vendor_events(pattern), own_events(table)
    assert len(ours) >= 24
    assert ours == {name: vendor.get(name) for name in ours}

    files = vendor_files(pattern)
    source = files[0] if len(files) == 1 else files[0].parent
    hwctable("build", "--cpu", cpu or "GenuineIntel-6-97-2", "--from", source, "-o", "t")
    assert encode("--table", "t", *vendor) == vendor
    hwctable("check", "t")


def test_built_tables_encode_the_golden_rows():
    groups = collections.defaultdict(dict)
    with need_shared("data/golden-encodings.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            tree = row["vendor_file"].split("/")[0]
            groups[row["cpu_id"], tree][row["event"]] = (
                f"{row['type']}\t{int(row['config'], 16):#x}\t{int(row['config1'], 16):#x}")
    assert groups
    for (cpu, tree), rows in groups.items():
        hwctable("build", "--cpu", cpu, "--from", need_tree(tree), "-o", "t")
        assert (hwctable("encode", "--table", "t", *rows).stdout.splitlines()
                == [f"{name}\t{encoding}" for name, encoding in rows.items()])


def need_libpfm():
    need_x86_64("libpfm4 has the x86 events only when it is built for x86")
    if not Path("/usr/include/perfmon/pfmlib.h").exists():
        pytest.skip("libpfm4 is not installed")


def libpfm_spellings(table):
    return {name: f"{MODELS[table][2]}::{libpfm_name(table, name)}" for name in own_events(table)}


def ask_libpfm(runner, program, *tables):
    spellings = [word for table in tables for word in libpfm_spellings(table).values()]
    answer = runner("env", "LIBPFM_ENCODE_INACTIVE=1", program, *spellings).stdout
    return dict(line.split() for line in answer.splitlines())


def compare_with_libpfm(table, codes, code_bits):
    _, pattern, pmu = MODELS[table]
    ours = own_events(table)
    theirs = {name: int(codes[spelling]) & code_bits
              for name, spelling in libpfm_spellings(table).items() if spelling in codes}
    if not theirs:
        pytest.skip(f"this libpfm4 does not know {pmu}")
    assert len(theirs) > len(ours) * 2 / 3, ours.keys() - theirs.keys()
    differing = {name for name, config in theirs.items() if config != ours[name][0]}
    assert len(differing) <= len(theirs) / 8, differing
    if differing:
        vendor = vendor_events(pattern or MODELS[table.removesuffix("-server")][1])
        # The desktop file stands in for the server's. Intel's file for the server (Ivy Town)
        # differs from it in this event.
        if table == "ivybridge-server":
            vendor["MEM_LOAD_UOPS_LLC_MISS_RETIRED.LOCAL_DRAM"] = (0x3d3, 0)
        assert {name: vendor[name] for name in differing}.items() <= ours.items()


IN_LIBPFM = {name: model[2] for name, model in MODELS.items() if model[2]}
ARM_IN_LIBPFM = [name for name, pmu in IN_LIBPFM.items() if pmu.startswith("arm_")]


@pytest.mark.parametrize("table", [name for name in IN_LIBPFM if name not in ARM_IN_LIBPFM])
def test_libpfm_agrees_except_where_the_vendor_does_not(table, build):
    need_libpfm()
    compare_with_libpfm(table, ask_libpfm(run, build("ask_libpfm.c", "-lpfm"), table), ~0x530000)


def test_arms_libpfm_agrees_too(guest):
    """libpfm4 has only the events of the architecture that it is built for."""
    codes = ask_libpfm(guest.run, guest.compile("ask_libpfm.c", "-lpfm"), *ARM_IN_LIBPFM)
    for table in ARM_IN_LIBPFM:
        compare_with_libpfm(table, codes, 0xffff)


def test_every_built_in_table_is_sound_and_listed():
    names = {path.stem for path in (SOURCE / "hwctables" / "data").glob("*.table")}
    assert {line.split()[0] for line in hwctable("cpus").stdout.splitlines()} == names
    assert hwctable("check").stdout.count(": ok\n") == len(names)


def test_each_cpu_gets_its_table():
    for table, (cpu, _, _) in MODELS.items():
        if cpu:
            assert f"Table: {table} (" in hwctable("list", "--cpu", cpu).stdout
    assert "Table: zen3 (" in hwctable("list", "--cpu", "AuthenticAMD-25-30-1").stdout
    for first_zen in ("AuthenticAMD-23-1-1", "AuthenticAMD-23-50-0"):
        assert "hwctable build" in hwctable("list", "--cpu", first_zen).stdout
    assert "did you mean 'zen4'" in hwctable("list", "--cpu", "zne4", status=2).stderr


def test_a_hybrid_table_keeps_its_cores_apart():
    # hwctable has to find Intel's tree among the others.
    Path("trees").mkdir()
    for tree in CLONES:
        Path("trees", tree).symlink_to(need_tree(tree))
    hwctable("build", "--cpu", "alderlake", "--from", "trees", "-o", "t")
    name = "MEM_LOAD_UOPS_RETIRED.L2_HIT"
    for choice in (("--table", "t"), ("--cpu", "GenuineIntel-6-97-2")):
        assert hwctable("encode", *choice, "BACLEARS.ANY", "cpu_atom/BACLEARS.ANY/",
                        name).stdout.splitlines() == [
            "BACLEARS.ANY\t4\t0x160\t0x0", "cpu_atom/BACLEARS.ANY/\tcpu_atom\t0x1e6\t0x0",
            f"{name}\tcpu_atom\t0x2d1\t0x0"]


def test_files_for_another_cpu_do_not_pass_in_silence():
    def build_from(source, cpu, status=0):
        return hwctable("build", "--cpu", cpu, "--from", vendor_files(source)[0], "-o", "t",
                        status=status).stderr

    for source in (AMD + "amdzen4", AMD + "amdzen4/core.json"):
        assert "is for AuthenticAMD-25" in build_from(source, "haswell", status=1)
        assert not Path("t").exists()
    assert "warning: " in build_from(AMD + "amdzen4", "zen3")
    assert "warning: " not in build_from(AMD + "amdzen4", "zen4")
    assert "warning: " in build_from(INTEL + "SKL/events/skylake_core.json", "haswell")
    assert "warning: " not in build_from(INTEL + "SKL/events/skylake_core.json", "skylake")


def write_events(*events):
    Path("v.json").write_text(json.dumps({"Events": events}, indent=1))


BUILD = ("build", "--cpu", "GenuineIntel-6-3C-3", "--from", "v.json")


def test_an_installed_table_comes_first_and_skips_are_reported():
    write_events({"EventName": "L1D.REPLACEMENT", "EventCode": "0x12", "UMaskExt": "0x3",
                  "Equal": "1", "CounterMask": "10", "BriefDescription": 'a "b"\n\x1b[2J#'},
                 {"EventName": "ODD", "EventCode": "0x13", "MSRIndex": "0x3e0", "MSRValue": "1"})
    assert "skipped ODD: it needs MSR 0x3e0" in hwctable(*BUILD, "--install").stderr
    assert encode("--cpu", "GenuineIntel-6-3C-1", "dcm") == {"dcm": (0x3100a000012, 0)}
    assert encode("--cpu", "GenuineIntel-6-45-1", "dcm") == {"dcm": (0x151, 0)}
    assert 'a "b"  [2J#' in hwctable("list", "--cpu", "GenuineIntel-6-3C-3", "l1d.rep").stdout


@pytest.mark.parametrize("text, message", [
    ('{"Events": [\n{"EventName": "A",,}]}', "v.json:2: not JSON"),
    ('{"Events": [{"EventName": "A", "EventCode": "0xZZ"}]}', "A: EventCode is not a number"),
    ('[{"ArchStdEvent": "NOWHERE"}]', "ArchStdEvent NOWHERE"),
    ('{"Events": []}', "no core events"),
    ('{"Events": [{"EventName": "A", "UMask": "1", "MSRIndex": "0x1a6", "MSRValue": "1"}]}',
     "A: it has no EventCode"),
    ('{"cpuid": "0x41d0c", "events": []}', "is for Arm CPUs"),
])
def test_a_failed_build_leaves_the_old_table(text, message):
    Path("v.json").write_text(text)
    Path("t").write_text("old")
    assert message in hwctable(*BUILD, "-o", "t", status=1).stderr
    assert Path("t").read_text() == "old" and sorted(os.listdir()) == ["t", "v.json"]


TABLE = 'layout intel\nevent my.event event=0xd1 umask=0x20 inv "Mine # all"\nalias mine my.event\n'


@pytest.mark.parametrize("text", [
    TABLE, TABLE.replace("\n", "\r\n"), TABLE.replace("\n", "\r"), "\ufeff" + TABLE, TABLE.upper(),
    TABLE.replace(" ", " \t"), TABLE.replace("\n", " # why\n\n  \n"), TABLE.rstrip(),
    TABLE.replace(" ", "\u00a0"),
], ids=range(9))
def test_a_table_reads_the_same_however_it_was_typed(text):
    Path("t").write_bytes(text.encode())
    assert encode("--table", "t", "Mine") == {"Mine": (0x8020d1, 0)}


@pytest.mark.parametrize("threshold", [">=0.25", ">= 0.25", ">=\t  .25"])
def test_a_threshold_may_have_blanks(threshold):
    Path("t").write_text(f'{TABLE}study s "mine / insts" {threshold} "Why."')
    assert "s (worth a look if >= 0.25)\n      Why." in hwctable("studies", "--table", "t").stdout


@pytest.mark.parametrize("line, message", [
    ("evnet b event=1", "did you mean 'event'"),
    ("event MY.EVENT event=1", "duplicate 'MY.EVENT', first on line 2"),
    ("event b event=0x100", "does not fit in 8 bit"),
    ("event b event=1 umsk=1", "did you mean 'umask'"),
    ("event b event=1 umask = 4", "without blanks"),
    ("event b event=d1", "not a number"),
    ("event b umask=1", "no event=CODE"),
    ('event b event=1 "open', "closing quote"),
    ("event b config=0x4300c0", "kernel's to set"),
    ("alias b nothing", "unknown counter 'nothing'"),
    ('study s "mine / nothing"', "unknown counter 'nothing'"),
    ('study s "mine / / 2"', "column 8"),
    ('study s "2 * s"', "in terms of itself"),
    ('study s "mine" >high', "not a threshold"),
])
def test_a_mistake_names_its_file_and_line(line, message):
    Path("t").write_text(TABLE + line)
    assert re.search(f"^t:4: .*{message}", hwctable("check", "t", status=1).stderr)


def test_libpfm_serves_as_a_source_and_as_a_last_resort():
    need_libpfm()
    env = os.environ | {"LIBPFM_FORCE_PMU": "hsw"}
    built = hwctable("build", "--from", "libpfm4", "-o", "t", status=None, env=env)
    if "without libpfm4" in built.stderr:
        pytest.skip("built without libpfm4")
    name = "L2_TRANS.L2_WB"
    assert encode("--table", "t", name) == {name: (0x40f0, 0)}
    assert "\t4\t0x20040f0\t" in hwctable("encode", "hsw::L2_TRANS:L2_WB:c=2", env=env).stdout
