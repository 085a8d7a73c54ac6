"""The installed man pages render cleanly, and keep up with the programs and the headers."""

import os
import re
import textwrap
from pathlib import Path

import pytest

from harness import SOURCE, need, run

PAGES = sorted((SOURCE / "man").glob("*.[13]"))
OPTION = r"(?<![\w-])--?[A-Za-z][\w-]*"


def man(installed, *arguments):
    need("man")
    environment = os.environ | {"MANWIDTH": "80", "LC_ALL": "C", "MANOPT": "--nh --nj"}
    return run("man", "-M", installed / "share" / "man", *arguments, env=environment).stdout


def section(text, title):
    return re.search(rf"^{title}\n(.*?)^(?=\S)", text, re.MULTILINE | re.DOTALL)[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_renders_without_a_warning_and_is_indexed(page):
    need("groff", "lexgrog")
    for device in ("utf8", "ps"):
        assert run("groff", "-man", "-ww", "-z", f"-T{device}", page).stderr == ""
    assert f'"{page.stem} - ' in run("lexgrog", page).stdout


def test_each_program_has_a_page(installed):
    assert ({page.stem for page in installed.glob("share/man/man1/*")} ==
            {program.name for program in installed.glob("bin/*")})


def entries(program):
    """The terms that the man page's lists define, such as options, without their markup."""
    source = (SOURCE / "man" / f"{program}.1").read_text()
    return [re.sub(r'^\.[A-Z]+ |\\f.|\\(?=-)|"', "", tag).replace("\\~", " ")
            for tag in re.findall(r"^\.TP\n(.*)", source, re.MULTILINE)]


@pytest.mark.parametrize("program", ["collect", "analyze", "hwctable"])
def test_each_option_and_command_has_an_entry(installed, program):
    help_text = run(installed / "bin" / program, "--help").stdout
    listed = {option for start in re.findall(r"^  (-\S+(?:, -\S+)*)", help_text, re.MULTILINE)
              for option in re.findall(OPTION, start)}
    documented = set(re.findall(OPTION, "\n".join(entries(program))))
    assert len(listed) > 5 and not listed - documented
    for option in documented - listed:
        assert "unknown" not in run(installed / "bin" / program, option, status=None).stderr


def test_each_command_of_hwctable_has_an_entry(installed):
    help_text = run(installed / "bin" / "hwctable", "--help").stdout
    commands = set(re.findall(r"^  hwctable (\w+)", help_text, re.MULTILINE))
    assert commands and commands <= {tag.split()[0] for tag in entries("hwctable")}


@pytest.mark.parametrize("name", ["erprof", "collectorAPI"])
def test_a_header_is_described_whole_under_each_function_name(installed, name):
    def squeezed(code):
        return re.sub(r"\s", "", code)

    header = re.sub(r"/\*.*?\*/", "", (installed / "include" / f"{name}.h").read_text(), flags=re.S)
    prototypes = re.findall(r"^([a-z][^(){};\n]*?(\w+)\([^)]*\);)", header, re.MULTILINE)
    text = man(installed, "3", name)
    assert len(prototypes) == section(text, "SYNOPSIS").count(";") > 0
    for prototype, function in prototypes:
        assert squeezed(prototype) in squeezed(section(text, "SYNOPSIS"))
        assert f"{function}()" in section(text, "DESCRIPTION")
        assert man(installed, "-w", "3", function).endswith(f"/{name}.3\n")
    for constant in re.findall(r"^\t([A-Z_]+)\b", header, re.MULTILINE):
        assert constant in section(text, "DESCRIPTION")

    Path("example.c").write_text(textwrap.dedent(section(text, "EXAMPLES")))
    run("cc", "-Wall", "-Werror", f"-I{installed}/include", "example.c",
        next(installed.rglob("liberprof.a")))
    run("./a.out")
