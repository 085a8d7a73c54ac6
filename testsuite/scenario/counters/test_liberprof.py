"""Counting a region of code."""

import json

import pytest

import guest as emulator
import harness
from harness import run

INCLUDE = f"-I{harness.SOURCE / 'collector' / 'api'}"


@pytest.fixture
def regions(build):
    program = build("regions.c", INCLUDE, "-pthread", harness.BUILD / "liberprof.a")
    return lambda *arguments, **options: run(program, *arguments, **options)


def regions_in(guest):
    program = guest.compile("regions.c", INCLUDE, "-pthread", emulator.BUILD / "liberprof.a")
    return lambda *arguments, **options: guest.run(program, *arguments, **options)


def events(result):
    return json.loads(result.stdout)["events"]


def test_a_region_that_touches_n_pages_counts_n_faults(regions):
    result = regions("page-faults", "pages", 1000, 12345, 2)
    (faults,) = events(result)
    assert (faults["last"], faults["total"], faults["mean"]) == (2, 13347, 4449)
    assert (faults["overhead"], faults["coverage"]) == (0, 1)
    assert {faults["best"], faults["worst"]} <= {1000, 12345, 2}
    assert " 13347 " in result.stderr
    elapsed = json.loads(result.stdout)["elapsed"]
    assert elapsed["runs"] == 3
    assert 0 < elapsed["best"] < elapsed["mean"] < elapsed["worst"] < elapsed["total"]


def test_the_default_events_work_or_say_why_not(regions):
    result = regions("default", "pages", 100)
    assert [event["name"] for event in events(result)] == [
        "cycles", "instructions", "branch-misses", "cache-references", "cache-misses"]
    for event in events(result):
        if not event["works"]:
            assert event["total"] is None and "Cannot count" in result.stderr
    assert json.loads(result.stdout)["elapsed"]["total"] > 0


def test_an_empty_list_only_times(regions):
    results = json.loads(regions("", "pages", 100).stdout)
    assert results["events"] == [] and results["elapsed"]["last"] > 0


def test_before_any_run_nothing_is_measured(regions):
    (faults,) = events(regions("page-faults", "pages"))
    assert faults["total"] is None and faults["best"] is None


def test_a_mistyped_name_is_explained_and_the_null_handle_is_harmless(regions):
    assert "page-faults" in regions("page-fualts", "pages", 10, status=1).stderr


@pytest.mark.parametrize("job", ["other-thread", "forked"])
def test_another_thread_or_process_gets_time_but_no_counts(regions, job):
    results = json.loads(regions("page-faults", job, 100).stdout)
    assert results["events"][0]["last"] is None and results["elapsed"]["last"] > 0


def assert_loops_are_exact(guest_regions):
    cycles, insts = events(guest_regions("cycles,insts", "instructions", 30_000_000, 1000))
    assert insts["coverage"] == 1
    assert 0 <= insts["best"] - 1000 < 400
    assert insts["best"] - 1000 == pytest.approx(insts["overhead"], abs=50)
    assert insts["worst"] - insts["best"] == pytest.approx(30_000_000 - 1000, abs=100)
    assert cycles["worst"] / emulator.CYCLES_PER_INSTRUCTION == pytest.approx(30_000_000, abs=1000)


def test_a_loop_is_counted_exactly(guest):
    assert_loops_are_exact(regions_in(guest))


def test_counters_are_read_from_user_space_where_allowed(guest):
    guest_regions = regions_in(guest)

    def kernel_instructions():
        return events(guest_regions("insts:k", "instructions", 2, user=False))[0]["overhead"]

    switch = "/proc/sys/kernel/perf_user_access"
    assert kernel_instructions() > 100
    guest.run("sh", "-c", f"echo 1 >{switch}", user=False)
    try:
        assert kernel_instructions() == 0
        assert_loops_are_exact(guest_regions)
        assert events(guest_regions("cycles", "forked", 10))[0]["last"] is None
    finally:
        guest.run("sh", "-c", f"echo 0 >{switch}", user=False)


def test_more_events_than_counters_are_scaled(guest_at_speed):
    result = regions_in(guest_at_speed)(",".join(["insts"] * 14), "instructions", 400_000_000)
    assert len(events(result)) == 14
    for event in events(result):
        assert event["coverage"] < 0.9
        assert event["total"] == pytest.approx(400_000_000, rel=0.01)


def test_with_every_event_denied_it_still_times(guest):
    result = regions_in(guest)("default", "instructions", 1_000_000, paranoid=3)
    assert not any(event["works"] for event in events(result))
    assert "perf_event_paranoid" in result.stderr
    assert json.loads(result.stdout)["elapsed"]["last"] >= emulator.CYCLES_PER_INSTRUCTION / 1000
