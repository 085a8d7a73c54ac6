"""A program under collect gets the signals, and the terminal, that it would alone."""

import contextlib
import os
import pty
import resource
import shlex
import signal
from pathlib import Path

import pytest

from harness import COLLECT, collect, functions, need, run
from live import conversation, need_engine, read_line, state_of, wait_until

MARKER = signal.SIGRTMIN + 1


@pytest.fixture
def signal_log(build):
    return build("signal_log.c")


def use_default_actions():
    """Restores the default actions, since whatever started the tests may ignore these signals."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def signals_up_to_marker(collect_pid, read):
    """Returns the signals that the program got before a marker signal, which this sends.

    collect forwards signals in order, so the marker arrives after any that were still on their way.
    """
    os.kill(collect_pid, MARKER)
    return [int(line) for line in iter(read, str(MARKER))]


@pytest.mark.parametrize("engine", ["preload", "ring"])
@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 125", 125), ("kill -TERM $$", -signal.SIGTERM),
    ("kill -KILL $$", -signal.SIGKILL), ("ulimit -c 0; kill -SEGV $$", -signal.SIGSEGV),
])
def test_collect_ends_as_the_program_ended(engine, script, status):
    need_engine(engine)
    collect("--engine", engine, "sh", "-c", script, status=status)
    assert os.listdir() == ["test.1.er"]


def test_masks_dispositions_limits_and_descriptors_are_inherited():
    def arrange():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2, signal.SIGTERM])
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_NOFILE,
                           (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    # Unlike the preload engine, the ring engine adds no descriptor or handler to the process.
    need_engine("ring")
    for command in (["grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status",
                     "/proc/self/limits"], ["ls", "/proc/self/fd"]):
        assert (collect("--engine", "ring", *command, preexec_fn=arrange).stdout
                == run(*command, preexec_fn=arrange).stdout)
    collect("false", preexec_fn=arrange, status=1)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_to_collect_reaches_the_program(signal_log, number):
    with conversation(COLLECT, signal_log) as process:
        process.read()
        process.send_signal(number)
        assert int(process.read()) == number
        assert process.end() == (0, "")


@pytest.mark.parametrize("arguments", [[], ["own-group"]])
def test_a_signal_to_the_group_arrives_once(signal_log, arguments):
    with conversation(COLLECT, signal_log, *arguments) as process:
        process.read()
        # Real-time signals queue instead of merging, so a second delivery would be seen.
        os.killpg(process.pid, signal.SIGRTMIN)
        assert int(process.read()) == signal.SIGRTMIN
        assert signals_up_to_marker(process.pid, process.read) == []


def test_collect_stops_and_goes_on_with_the_program(signal_log):
    with conversation(COLLECT, signal_log, preexec_fn=use_default_actions) as process:
        pid = int(process.read())
        for target, stop in ((process.pid, signal.SIGTSTP), (pid, signal.SIGSTOP)):
            os.kill(target, stop)
            assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == stop
            assert state_of(pid) == "T"
            os.kill(target, signal.SIGCONT)
            assert process.ask("on") == "echo on"
            assert signals_up_to_marker(process.pid, process.read) == []
        assert process.end()[0] == 0


@pytest.mark.parametrize("engine", ["preload", "ring"])
def test_killing_collect_spares_the_program_and_the_samples(build, engine):
    need_engine(engine)
    obedient = build("obedient.c", "-pthread")
    with conversation(COLLECT, "--engine", engine, obedient, "first=100", "-") as process:
        process.read()
        wait_until(lambda: "first" in functions("test.1.er"))
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        pids = children.read_text().split() if children.exists() else []
        process.kill()
        process.wait()
        assert process.ask("second=10") == "done"
        process.end()
    wait_until(lambda: all(state_of(pid) == "Z" for pid in pids))
    assert functions("test.1.er")["first"]["i.totalcpu"] > 0


def test_a_reader_sees_the_end_when_the_program_closes_its_output():
    with conversation(COLLECT, "sh", "-c", "exec >&-; read line") as process:
        assert process.read() == ""
        assert process.poll() is None


class Terminal:
    def __init__(self, pid, fd):
        self.pid, self.fd = pid, fd

    def type(self, text):
        os.write(self.fd, text.encode())

    def read(self):
        return read_line(self.fd)

    def skip_to(self, wanted):
        while not wanted(line := self.read()):
            pass
        return line


@contextlib.contextmanager
def terminal(*command):
    pid, fd = pty.fork()
    if pid == 0:
        try:
            use_default_actions()
            os.system("stty -echo")
            os.execvpe(command[0], command,
                       {**os.environ, "PS1": "", "TERM": "dumb", "LC_ALL": "C"})
        finally:
            os._exit(127)
    try:
        yield Terminal(pid, fd)
    finally:
        os.close(fd)  # The hang-up ends the session.
        os.waitpid(pid, 0)


def test_job_control_in_a_shell(signal_log):
    need("bash")
    with terminal("bash", "--norc", "--noediting", "-i") as tty:
        tty.type(shlex.join([str(COLLECT), str(signal_log)]) + "\n")
        pid = int(tty.skip_to(str.isdigit))
        collect_pid = os.tcgetpgrp(tty.fd)
        for key, number in (("\x03", signal.SIGINT), ("\x1c", signal.SIGQUIT)):
            tty.type(key)
            assert int(tty.read()) == number
            assert signals_up_to_marker(collect_pid, tty.read) == []

        tty.type("\x1a")
        tty.skip_to(lambda line: "Stopped" in line)
        assert state_of(pid) == "T"
        tty.type("fg; echo status $?\n")
        wait_until(lambda: os.tcgetpgrp(tty.fd) == collect_pid and state_of(pid) != "T")
        tty.type("hello\n")
        tty.skip_to(lambda line: line == "echo hello")
        tty.type("\x04")
        assert "analyze test.1.er" in tty.read()
        assert tty.read() == "status 0"


def test_ctrl_c_ends_the_program_and_leaves_a_finished_experiment():
    with terminal(str(COLLECT), "sh", "-c", "echo ready; exec cat") as tty:
        assert tty.read() == "ready"
        tty.type("line\n")
        assert tty.read() == "line"
        tty.type("\x03")
        ended = os.waitid(os.P_PID, tty.pid, os.WEXITED | os.WNOWAIT)
    assert (ended.si_code, ended.si_status) == (os.CLD_KILLED, signal.SIGINT)
    assert f"wait_status: {signal.SIGINT:d}\n" in Path("test.1.er/manifest").read_text()


def test_a_hang_up_reaches_the_program_though_collect_leads_the_session():
    script = "trap 'touch hung-up; exit' HUP; echo ready; for i in $(seq 999); do sleep 0.02; done"
    with terminal(str(COLLECT), "sh", "-c", script) as tty:
        assert tty.read() == "ready"
    assert Path("hung-up").exists()


def test_a_descriptor_of_the_program_may_send_the_sampling_signal(build):
    assert collect(build("own_urgent_signal.c", "-pthread")).stdout == "1\n"
