"""An export can be shared without giving away the command line or the host."""

import base64
import gzip
import re
import subprocess
from pathlib import Path

import pytest

from harness import analyze, collect, need
from live import need_engine, wait_until

FORMATS = ["folded", "svg", "html", "pprof", "firefox", "callgrind"]
SECRET = b"hunter2"  # The part of the argument that fits in a thread's name.
HOST = b"vault7"


def exported(experiment, format_name, *settings):
    """The bytes of an export, with the compressed parts unpacked."""
    analyze(experiment, *settings, "-export", format_name, "out")
    data = Path("out").read_bytes()
    if format_name == "html":
        payload = re.search(rb'id="payload"[^>]*>([^<]*)', data)[1]
        return data + gzip.decompress(base64.b64decode(payload + b"=="))
    return gzip.decompress(data) if format_name == "pprof" else data


@pytest.fixture(scope="module")
def telltale(tmp_path_factory):
    """A run that repeats its argument and its host wherever a program or a script might."""
    need("perl")
    path = tmp_path_factory.mktemp("telltale") / "on-vault7.er"
    collect("-o", path, "-p", "hi", "-C", "hunter2hunter3 on vault7", "perl", "-e",
            '$0 = "app $ARGV[0]"; 1 while (times)[0] < 0.1', "--", "--p=hunter2hunter3")
    (path / "checksums").unlink()
    manifest = re.sub("(?m)^host: .*", "host: vault7.example.org", (path / "manifest").read_text())
    (path / "manifest").write_text(f"{manifest}note: Mind --p=hunter2hunter3 in {path}.\n")
    return path


@pytest.mark.parametrize("format_name", FORMATS)
def test_arguments_and_host_are_exported_only_on_request(telltale, format_name):
    data = exported(telltale, format_name)
    assert SECRET not in data and HOST not in data and b"erl" in data
    if format_name != "folded":
        data = exported(telltale, format_name, "-arguments", "on")
        assert SECRET in data and HOST in data


def test_a_process_that_rewrote_its_command_line_is_named_by_its_executable():
    need("perl")
    need_engine("ring")
    script = '$0 = "app --p=hunter2hunter3"; 1 while (times)[0] < 60'
    with subprocess.Popen(["perl", "-e", script]) as program:
        try:
            wait_until(lambda: SECRET in Path(f"/proc/{program.pid}/comm").read_bytes())
            collect("-o", "x.er", "-p", "hi", "-t", "1", "-P", program.pid)
        finally:
            program.kill()
    assert SECRET in exported("x.er", "firefox", "-arguments", "on")
    assert SECRET not in exported("x.er", "firefox")


def test_the_html_export_says_whether_it_holds_source_text(known_shares):
    assert "holds source text" in analyze(known_shares, "-export", "html", "out").stderr
    assert "source text" not in analyze(known_shares, "-object_hide", "all", "-export", "html",
                                        "out").stderr
