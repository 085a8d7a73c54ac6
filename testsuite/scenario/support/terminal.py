"""analyze as a user at a terminal has it."""

import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

from harness import ANALYZE, TIMEOUT_S

PROMPT = "(analyze) "
POLL_S = 0.0005


def take_terminal():
    """Runs in the child, and lets Ctrl-C reach it even if the tests run with SIGINT ignored."""
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def screen(output):
    """Returns the text that stays visible after each carriage return has rewritten its line."""
    def visible(line):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part):]
        return shown.rstrip()

    return "\n".join(map(visible, output.split("\n")))


class Terminal:
    """analyze, or another program, on a pseudo-terminal of 80 columns."""

    def __init__(self, *arguments, env=None, stderr=None, program=ANALYZE):
        self.fd, other_end = pty.openpty()
        fcntl.ioctl(other_end, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.process = subprocess.Popen(
            [program, *arguments], stdin=other_end, stdout=other_end, stderr=stderr or other_end,
            start_new_session=True, preexec_fn=take_terminal,
            env={**os.environ, "TERM": "xterm", **(env or {})})
        os.close(other_end)
        self.unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)

    def read_more(self):
        assert select.select([self.fd], [], [], TIMEOUT_S)[0], self.unread
        self.unread += os.read(self.fd, 65536)

    def peek(self, pattern):
        """Waits for a regular expression, and leaves it unread."""
        while not re.search(pattern.encode(), self.unread):
            self.read_more()

    def rest(self):
        """Waits for analyze to exit with status 0, and returns the output that was not yet read."""
        with contextlib.suppress(OSError):
            while True:
                self.read_more()
        assert self.process.wait(TIMEOUT_S) == 0
        return self.unread.decode()

    def expect(self, text):
        """Returns what came before `text`."""
        while text.encode() not in self.unread:
            self.read_more()
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def type(self, keys):
        """Types at the next prompt, once the line editor has taken over the terminal."""
        self.expect(PROMPT)
        while termios.tcgetattr(self.fd)[3] & termios.ICANON:
            assert self.process.poll() is None
            time.sleep(POLL_S)
        os.write(self.fd, keys.encode())

    def answer(self, command):
        """What a command leaves on the screen."""
        self.type(command + "\n")
        self.expect("\n")
        self.peek(re.escape(PROMPT))
        return screen(self.unread.decode().partition(PROMPT)[0])

    def interrupt(self):
        """Does what Ctrl-C does, once analyze waits for the next key."""
        while Path(f"/proc/{self.process.pid}/stat").read_text().split()[2] != "S":
            assert self.process.poll() is None
            time.sleep(POLL_S)
        self.process.send_signal(signal.SIGINT)
