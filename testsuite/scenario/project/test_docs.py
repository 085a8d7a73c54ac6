"""What the README and the manual say to type works, and what they quote is really said."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import SOURCE, need, run
from live import need_engine
from shown_output import lines_not_printed

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "doc").rglob("*.md"))]
SESSION_LINE = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)


@pytest.fixture(autouse=True)
def as_a_new_user(in_scratch_folder, installed, monkeypatch):
    monkeypatch.setenv("PATH", f"{installed / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("PKG_CONFIG_PATH", str(next(installed.rglob("erprof.pc")).parent))
    shutil.copytree(installed / "share" / "doc" / "erprof" / "examples", "examples")


def build_quick_app(*flags, name="app"):
    run("cc", "-O2", "-DGOOD_HASH", "examples/wordcount.c", "-o", name, *flags)


@pytest.mark.parametrize("page", [page for page in PAGES if SESSION_LINE.search(page.read_text())],
                         ids=lambda page: page.name)
def test_each_session_runs_and_prints_what_the_page_shows(page):
    sources = "".join(path.read_text() for path in Path("examples").glob("*.c"))
    function_names = re.findall(r"^\w.*?(\w+)\(", sources, re.MULTILINE)
    for command, shown in SESSION_LINE.findall(page.read_text()):
        if command.startswith("perf "):
            need("perf")
        if command.startswith("perf ") or ("--count" in command and shown):
            need_engine("ring")
        printed = whole = run("sh", "-c", f"exec 2>&1; {command}").stdout
        if shown and " -limit " in command:
            whole = run("sh", "-c", re.sub(r" -limit \d+", "", command)).stdout
        missing = lines_not_printed(shown, printed, whole, function_names)
        assert not missing, f"`{command}` does not print {missing}, but:\n{printed}"


PRINTED = """Excl. Total   Incl. Total    Name
0.631 100.00  0.631 100.00   <Total>
0.561  88.87  0.561  88.87   __strcmp_evex
0.023   3.62  0.023   3.62   strcmp@plt
0.020   3.17  0.619  98.11   find_entry
  answer, line 39 in "server.c"
"""
SHOWN = """Excl. Total   Incl. Total    Name
0.922 100.00  0.922 100.00   <Total>
0.798  86.56  0.798  86.56   __strcmp_avx2
0.103  11.22  0.901  97.78   find_entry
0.011   1.19  0.011   1.19   make_text
  answer, line 39 in "server.c"
"""


@pytest.mark.parametrize("right, wrong", [
    ("Incl. Total", "Incl. Time"),
    ("<Total>\n", "<Total>\nA heading\n"),
    ("find_entry", "make_text"),
    ("make_text", "no_such_function"),
    ("0.011   1.19  0.011", "0.011   1.19"),
    ("0.798  86.56  0.798", "0.498  54.01  0.798"),
    ("97.78", "11.22"),
    ("line 39", "line 38"),
    ("\n".join(SHOWN.splitlines()[1:3]), "\n".join(SHOWN.splitlines()[2:0:-1])),
])
def test_a_page_that_shows_something_else_is_noticed(right, wrong):
    names = ["find_entry", "make_text"]
    assert not lines_not_printed(SHOWN, PRINTED, PRINTED, names)
    assert lines_not_printed(SHOWN.replace(right, wrong), PRINTED, PRINTED, names)


def test_no_other_example_is_wrong_usage():
    """The other examples may fail, but not with status 2, which means wrong usage.

    They name files and functions that do not exist here.
    """
    texts = [page.read_text() for page in PAGES]
    texts += [page.read_text().replace("\\-", "-") for page in (SOURCE / "man").glob("*.1")]
    start = r"(?:collect -[^`\n]*\./app|analyze \S+\.er |hwctable [a-z]+ )"
    commands = {line for text in texts for pattern in (rf"^ *({start}.*)$", rf"`({start}[^`\n]*)`")
                for line in re.findall(pattern, text, re.MULTILINE)}
    commands = sorted(line for line in commands if "--system-wide" not in line)
    assert len(commands) > 40
    Path("app").symlink_to(shutil.which("true"))
    for name in ("test.1.er", "before.er", "after.er", "run.er"):
        run("collect", "-o", name, "./app")
    for line in commands:
        if not re.search(r"\[|\b(EVENT|ID)\b", line):
            result = run(*shlex.split(line, comments=True), status=None)
            depends_on_the_cpu = re.search(" (-h|--study|--formula) ", line)
            assert "unknown option" not in result.stderr, line
            assert result.returncode != 2 or depends_on_the_cpu, f"{line}: {result.stderr}"


def quoted_messages():
    text = (SOURCE / "doc" / "user" / "troubleshooting.md").read_text()
    text = text.partition("## The profile")[0]
    return re.findall(r"^\| `([^`]+)`", text, re.MULTILINE)


LOSE_THE_BINARY = "collect -a off -p 0.1 ./app && rm app && analyze test.1.er -functions"
RECORD = "collect -p 0.1 ./app && "
PROVOCATIONS = {
    "is not on PATH": "collect app",
    "exists; replace it with -O": "collect -o a.er true; collect -o a.er true",
    "unknown counter": "collect -h cylces true",
    "the heap, locks and I/O are not traced": "collect -H on ./static",
    "recording stopped early":
        "collect -L 1 -i on dd if=/dev/zero of=/dev/null bs=1 count=200000",
    "was not profiled": "collect sh -c './static; :' && analyze test.1.er -functions",
    "is not in the archive, so its code has no names": LOSE_THE_BINARY,
    "stacks could not be unwound to the end": LOSE_THE_BINARY,
    "has no line information": f"strip -g app && {RECORD} analyze test.1.er -source main",
    "was not found; give its folder with -addpath":
        f"{RECORD} rm -r examples && analyze test.1.er -source main",
    "so its lines may have moved":
        f"{RECORD} touch -d tomorrow examples/* && analyze test.1.er -source main",
    "no sample is in a function": f"{RECORD} analyze test.1.er -csingle absent",
    "was not measured": f"{RECORD} analyze test.1.er -sort e.cycles",
    "holds counts, not samples": "collect --count -o c.er true && analyze c.er -functions",
    "did not see the program end": "collect sh -c 'kill -9 $PPID'; analyze test.1.er -functions",
    "was written by gprofng": "mkdir g.er && touch g.er/log.xml g.er/map.xml && analyze g.er",
}


@pytest.mark.parametrize("message", quoted_messages())
def test_a_message_of_the_troubleshooting_page_is_real(installed, message):
    command = PROVOCATIONS.get(message)
    # Provoking this message takes another kind of machine, so only look for its text.
    if not command:
        assert message.encode() in (installed / "bin" / "collect").read_bytes()
        return
    if "--count" in command or "collect -H on ./static" in command:
        need_engine("ring")
    if "./static" in command:
        build_quick_app("-static", name="static")
    if "./app" in command:
        build_quick_app("-g")
    assert message in run("sh", "-c", command, status=None).stderr


def test_each_provoked_message_is_on_the_page():
    assert set(PROVOCATIONS) <= set(quoted_messages())


def test_links_lead_to_pages_and_headings_that_exist():
    links = [(page.parent / target if target else page, anchor) for page in PAGES
             for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text())]
    assert links
    for target, anchor in links:
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    table = PAGES[0].read_text().partition("## Documentation")[2]
    assert not [page.name for page in PAGES[1:] if f"({page.relative_to(SOURCE)})" not in table]
