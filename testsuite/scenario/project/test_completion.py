"""Presses Tab in an interactive bash, which finds the installed completion by itself."""

import os
import re
from pathlib import Path

import pytest

from harness import TIMEOUT_S, collect, run

pexpect = pytest.importorskip("pexpect")

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
# Ctrl-T prints the line and empties it; Ctrl-O inserts every completion.
START_UP = f"""
. {BASH_COMPLETION}
unset HISTFILE
bind -x '"\\C-t": printf "<%s>%s\\n" "$READLINE_LINE" typed; READLINE_LINE='
bind '"\\C-o": insert-completions'
PS1='ready> '
"""
TABLE = """layout raw
event my_own_event config=1
study my_own_study "2 * my_own_event"
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory, build):
    folder = tmp_path_factory.mktemp("home")
    (folder / "start-up").write_text(START_UP)
    (folder / "tables").mkdir()
    (folder / "tables" / "own.table").write_text(TABLE)
    collect("-o", folder / "run one.er", "-p", "hi", "-H", "on", build("obedient.c", "-pthread"),
            "first=100")
    return folder


@pytest.fixture(scope="module")
def typed(installed, home):
    """typed(keys) is what the command line holds after those keys."""
    if not BASH_COMPLETION.exists():
        pytest.skip("bash-completion is not installed")
    shell = pexpect.spawn(
        "bash", ["--rcfile", "start-up", "-i"], cwd=home, encoding="utf-8", timeout=TIMEOUT_S,
        env={"PATH": f"{installed}/bin:{os.defpath}", "HOME": str(home), "TERM": "vt100",
             "INPUTRC": "/dev/null", "XDG_DATA_DIRS": f"{installed}/share:/usr/share",
             "ERPROF_TABLES": str(home / "tables")})
    shell.delaybeforesend = None

    def press(keys):
        shell.expect("ready> ")
        shell.send(f"{keys}\x14")
        shell.expect(r"<([^\n]*)>typed")
        assert "bash: " not in shell.before
        return shell.match[1]

    yield press
    shell.close(force=True)


@pytest.mark.parametrize("start, rest", [
    ("collect --stri", "ct "),
    ("collect -h page-f", "aults"),
    ("collect -h cycles,hi,my_o", "wn_event"),
    ("collect -h cycles:u,branch-m", "isses"),
    ("collect --study my_o", "wn_study"),
    ("collect -p hi --engine r", "ing "),
    ("collect -H s", "ample "),
    ("collect -y WIN", "CH "),
    ("collect -O ru", r"n\ one.er "),
    ("collect --wall -h cycles:u hwct", "able "),
    ("collect -F =a -- hwctable enc", "ode "),
    ("analyze ru", r"n\ one.er "),
    ("analyze ~/ru", r"n\ one.er "),
    ("analyze tab", "les/"),
    ("analyze x.er -callers-", "callees "),
    ("analyze x.er -limit 5 -printmode j", "son "),
    ("analyze x.er -export fi", "refox "),
    ("analyze x.er -export html start", "-up "),
    ("analyze x.er -archive ld", "objects "),
    ("analyze x.er -archive -bott", "omup "),
    ("analyze x.er -header ru", r"n\ one.er "),
    ("analyze x.er -sort -e.tot", "alcpu "),
    ("analyze x.er -name short:", "soname "),
    (r"analyze run\ one.er -metrics e.%totalcpu:i.heapleakb", "ytes "),
    ("analyze 'run one.er' -csingle firs", "t "),
    (r"analyze run\ one.er -object_hide obedient,libc.", "so.6"),
    ("analyze saved.txt -cpu hasw", "ell "),
    ("hwctable stu", "dies "),
    ("hwctable encode --cpu neoverse-v1 STALL_SLOT_B", "ACKEND "),
    ("hwctable studies --cpu zen4 topd", "own "),
    ("hwctable build --from sys", "fs "),
    ("hwctable build --from sysfs --in", "stall "),
    ("hwctable check tables/", "own.table "),
])
def test_tab_completes(typed, start, rest):
    assert typed(f"{start}\t") == start + rest


@pytest.mark.parametrize("program", ["collect", "analyze"])
def test_every_option_of_the_help_is_offered(typed, installed, program):
    listed = re.findall(r"^  (-\S+)", run(installed / "bin" / program, "--help").stdout, re.M)
    assert set(typed(f"{program} -\x0f").split()) >= set(listed) > {listed[0]}


def test_every_counter_offered_is_known_to_this_cpu(typed, installed, home):
    names = set(typed("collect -h \x0f").split()[2:]) - {"auto"}
    assert names > {"cycles", "insts", "task-clock", "my_own_event"}
    run(installed / "bin" / "hwctable", "encode", *names,
        env={"ERPROF_TABLES": str(home / "tables")})


def test_a_name_in_an_experiment_stays_text(typed, home, build):
    Path("odd$(touch ran)").write_bytes(build("obedient.c", "-pthread").read_bytes())
    Path("odd$(touch ran)").chmod(0o755)
    collect("-o", home / "odd.er", "./odd$(touch ran)", "first=30")
    assert typed("analyze odd.er -object_hide od\t").endswith(r" odd\$\(touch\ ran\)")
    assert not (home / "ran").exists()
