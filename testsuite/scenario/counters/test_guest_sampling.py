"""Sampling on AArch64, with real counters, as an unprivileged user."""

import pytest

from guest import CYCLES_PER_INSTRUCTION

INSTRUCTIONS = 60_000_000
TRUE_COUNTS = {"twice": 2 * INSTRUCTIONS, "once": INSTRUCTIONS}


def assert_two_to_one(rows, metric):
    total = rows["<Total>"][metric]
    assert rows["twice"][metric] / total == pytest.approx(2 / 3, abs=0.02)
    assert rows["once"][metric] / total == pytest.approx(1 / 3, abs=0.02)


def test_counters_give_each_function_its_share(guest):
    program = guest.compile("known_instructions.c")
    guest.collect("-h", "cycles,insts", program, INSTRUCTIONS // 2)
    rows = guest.functions("test.1.er")
    # CPU time is not checked. The guest runs at 16 MHz, so half of that time goes on taking these
    # samples.
    for metric in ("e.cycles", "e.insts"):
        assert_two_to_one(rows, metric)


def test_counters_give_each_function_its_count(guest):
    program = guest.compile("known_instructions.c")
    guest.collect("-p", "off", "-h", "cycles,insts", program, INSTRUCTIONS)
    rows = guest.functions("test.1.er")
    assert "e.totalcpu" not in rows["<Total>"]
    for name, count in TRUE_COUNTS.items():
        assert rows[name]["e.insts"] == pytest.approx(count, rel=0.05)
        assert rows[name]["e.cycles"] == pytest.approx(count * CYCLES_PER_INSTRUCTION, rel=0.05)
        assert rows[name]["e.ipc"] == pytest.approx(1 / CYCLES_PER_INSTRUCTION, rel=0.1)


def test_signed_return_addresses_unwind(guest_max):
    program = guest_max.compile("known_instructions.c", "-mbranch-protection=pac-ret+leaf")
    guest_max.collect(program, INSTRUCTIONS // 10)
    rows = guest_max.functions("test.1.er")
    leaves = rows["twice"]["e.user"] + rows["once"]["e.user"]
    # The rest of the time goes on loading the program and on taking samples.
    assert leaves > 0.5 * rows["<Total>"]["e.user"]
    assert "<truncated>" not in rows or rows["<truncated>"]["i.user"] < 0.01 * leaves
    for caller in ("inner", "outer", "main", "_start"):
        assert rows[caller]["i.user"] >= 0.999 * leaves


def test_the_clock_works_where_perf_events_are_denied(guest):
    program = guest.compile("known_instructions.c")
    result = guest.collect("-h", "cycles", program, INSTRUCTIONS // 5, paranoid=3)
    assert "perf_event_paranoid" in result.stderr
    rows = guest.functions("test.1.er")
    assert "e.cycles" not in rows["<Total>"]
    # The two functions are compared with each other and not with <Total>, since loading a program
    # over the guest's 9p file system takes a long and varying time.
    twice, once = (rows[name]["e.totalcpu"] for name in TRUE_COUNTS)
    assert twice / (twice + once) == pytest.approx(2 / 3, abs=0.02)
    true_seconds = 3 * INSTRUCTIONS // 5 * CYCLES_PER_INSTRUCTION / 1e9
    # The upper bound is loose, since timer interrupts add to the functions' time.
    assert true_seconds * 0.95 < twice + once < true_seconds * 1.5
    assert any("perf_event_paranoid" in note
               for note in guest.report("test.1.er", "-header")["notes"])
