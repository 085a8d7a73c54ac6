"""-y, -l, -t and -L under the preload engine, over more than one process."""

import os
import signal
import time
from pathlib import Path

import pytest

from harness import COLLECT, collect, folded, report, share
from live import conversation, state_of, wait_until


@pytest.fixture
def obedient(build):
    return build("obedient.c", "-pthread")


def seconds(pattern):
    stacks = folded("test.1.er")
    return share(stacks, pattern) * sum(weight for _, weight in stacks) / 1e9


def toggles():
    return int.from_bytes(Path("test.1.er/toggles").read_bytes()[:2], "little")


def has_taken_its_signals(pid):
    return ("ShdPnd:\t0000000000000000" in Path(f"/proc/{pid}/status").read_text()
            and state_of(pid) == "S")


def test_a_signal_to_collect_switches_the_programs_of_a_script(obedient):
    def toggle(count):
        process.send_signal(signal.SIGUSR1)
        wait_until(lambda: toggles() == count)

    with conversation(COLLECT, "-p", "hi", "-y", "USR1", "sh", "-c",
                      f"{obedient} first=100 -; {obedient} deep=100; true") as process:
        process.read()
        toggle(1)
        process.ask("second=100")
        toggle(2)
        process.ask("fork=100")
        toggle(3)
        assert process.end()[0] == 0
    assert seconds("first") == seconds("forked") == 0
    assert 0.05 < seconds("second") < 0.15
    assert 0.05 < seconds("fairly_deep") < 0.15


def test_a_signal_to_every_process_is_one_toggle(obedient):
    with conversation(COLLECT, "-p", "hi", "-y", "USR1", "sh", "-c",
                      f"echo $$; {obedient} -; true") as process:
        pids = [int(process.read()), int(process.read())]
        sent = time.monotonic()
        os.killpg(process.pid, signal.SIGUSR1)
        wait_until(lambda: all(map(has_taken_its_signals, pids)))
        if time.monotonic() - sent > 0.9:
            pytest.skip("the machine is too slow for the signals to arrive together")
        process.ask("second=100")
        assert process.end()[0] == 0
    assert seconds("second") > 0.05


def test_a_signal_starts_an_interval(obedient):
    with conversation(COLLECT, "-p", "hi", "-S", "off", "-l", "USR2", obedient, "first=50",
                      "-") as process:
        pid = int(process.read())
        wait_until(lambda: state_of(pid) == "S")
        os.kill(pid, signal.SIGUSR2)
        process.ask("second=50")
        assert process.end()[0] == 0
    stacks = folded("test.1.er", "-sample_select", "2")
    assert share(stacks, "first") == 0 and share(stacks, "second") > 0.5


def test_a_window_ends_the_recording_and_not_the_program(obedient):
    with conversation(COLLECT, "-p", "hi", "-t", "0.1", obedient, "-") as process:
        process.read()
        time.sleep(0.1)
        assert process.ask("second=100") == "done"
        assert process.end()[0] == 0
    assert report("test.1.er", "-header")["cpu_seconds"] < 0.05
    assert not any("second" in stack for stack, _ in folded("test.1.er"))


def test_a_size_limit_ends_the_recording_and_not_the_programs(obedient):
    script = f"{obedient} first=50; for i in $(seq 150); do {obedient} first=0; done; echo done"
    assert collect("-p", "hi", "-L", "1", "sh", "-c", script).stdout == "done\n"
    assert seconds("first") > 0
    assert "-L" in " ".join(report("test.1.er", "-header")["notes"])
