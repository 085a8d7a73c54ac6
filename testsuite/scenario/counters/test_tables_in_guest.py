"""Tables on an emulated PMU, which counts only instructions (0x08) and cycles (0x11)."""

import json
import re

from pytest import approx

from guest import COLLECT, HWCTABLE


def install(machine, *source):
    machine.run("env", "ERPROF_TABLES=tables", HWCTABLE, "build", "--from", *source, "--install")


def sample(machine, counters, instructions):
    program = machine.compile("known_instructions.c")
    machine.run("env", "ERPROF_TABLES=tables", COLLECT, "--strict", "-p", "off", "-h", counters,
                "-O", "t.er", program, instructions)
    return machine.functions("t.er")


def install_events(machine, names):
    path = machine.folder / "cpu.json"
    path.write_text(json.dumps(
        {"cpuid": "0x41d08", "events": [{"code": code, "name": name} for name, code in names]}))
    install(machine, path)


def test_built_in_and_freshly_built_events_are_sampled(guest):
    listing = guest.collect("-h").stdout
    assert "CPU: 0x00000000410fd083\nTable: cortex-a72" in listing
    assert re.search(r"\* cycles ", listing) and re.search(r"  L1-dcache-loads ", listing)

    install_events(guest, [("FRESH", 0x08)])
    rows = sample(guest, "cpu_cycles,6400003,fresh,100003", 10000000)
    assert rows["twice"]["e.fresh"] == approx(20e6, rel=0.05)
    assert rows["twice"]["e.cpu_cycles"] == approx(64 * 20e6, rel=0.05)

    install(guest, "sysfs")
    assert "event inst_retired event=0x8 " in guest.run("sh", "-c", "cat tables/*").stdout


def test_an_event_that_the_core_lacks_is_refused_and_not_shown_as_zero(guest):
    assert re.search(r"\* INST_RETIRED [^*]*   INST_SPEC ", guest.collect("-h").stdout)
    output = guest.collect("--count", "-h", "dcm,INST_RETIRED", "true").stderr
    assert re.search(r"cannot count dcm: .*<not supported> +dcm", output, re.DOTALL)


def test_ten_counters_on_seven_are_scaled(guest_at_speed):
    names = [f"I{number}" for number in range(9)]
    install_events(guest_at_speed, [(name, 0x08) for name in names])
    counters = ",".join(f"{name},1000003" for name in ["CPU_CYCLES", *names])
    total = sample(guest_at_speed, counters, 50000000)["<Total>"]
    assert [total[f"e.{name}"] for name in ["CPU_CYCLES", *names]] == approx([15e7] * 10, rel=0.05)
    notes = guest_at_speed.report("t.er", "-header")["notes"]
    assert any(re.search(r"I0.*\d+(\.\d+)?%", note) for note in notes), notes
