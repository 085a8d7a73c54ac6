"""A release as its users meet it: unpacked, built in place, installed, and used as the docs say."""

import os
import re
import shutil

import pytest

import harness
from harness import run

BUILD_TIMEOUT_S = 900


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The unpacked tree. It is installed in ../prefix."""
    folder = tmp_path_factory.mktemp("release")
    run("make", "-C", harness.BUILD, "distdir", f"distdir={folder / 'erprof'}")
    tree = folder / "erprof"
    for command in (["./configure", f"--prefix={folder / 'prefix'}", "CFLAGS=-O0"],
                    ["make", "-j2"], ["make", "install"]):
        run(*command, cwd=tree, timeout=BUILD_TIMEOUT_S)
    return tree


@pytest.fixture
def prefix(release, monkeypatch):
    path = release.parent / "prefix"
    monkeypatch.setenv("PATH", f"{path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("PKG_CONFIG_PATH", str(path / "lib" / "pkgconfig"))
    shutil.copytree(release / "examples", "examples")
    return path


def test_the_release_has_every_source_file(release):
    def sources(top):
        return {path.relative_to(top) for folder in ("analyzer", "collector", "common", "testsuite")
                for path in (top / folder).rglob("*.[ch]")}

    assert not sources(harness.SOURCE) - sources(release)


def test_install_puts_each_part_in_its_place(prefix):
    for part in ("bin/collect", "bin/analyze", "bin/hwctable", "lib/erprof/liberprof-collector.so",
                 "lib/liberprof.so.0", "lib/liberprof.a", "include/erprof.h"):
        assert (prefix / part).is_file(), part


def test_the_demo_prints_a_function_table(release):
    assert re.search(r"<Total>.*find_entry", run(release / "scripts" / "demo").stdout, re.DOTALL)


@pytest.mark.parametrize("compiler, link", [
    ("cc -std=c99 -pedantic", ""), ("c++ -x c++", ""), ("cc -static", "--static")])
def test_pkg_config_is_all_that_a_program_needs(prefix, compiler, link):
    run("sh", "-c", f"{compiler} -Wall -Werror examples/sum_orders.c "
        f"$(pkg-config {link} --cflags --libs erprof)")
    assert re.search(r"^page-faults +\d", run("./a.out", "page-faults").stdout, re.MULTILINE)


@pytest.mark.parametrize("page", ["README.md", "doc/tutorial.md", "doc/counting.md"])
def test_the_commands_of_the_docs_work(prefix, page):
    """Runs each line after a "$ ", and looks for the table where the page shows one."""
    text = (harness.SOURCE / page).read_text()
    examples = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", text, re.MULTILINE)
    assert examples
    for command, shown in examples:
        result = run("sh", "-c", command)
        assert "<Total>" in result.stdout or "<Total>" not in shown, command


def test_the_docs_link_to_pages_that_exist():
    pages = [harness.SOURCE / "README.md", *(harness.SOURCE / "doc").glob("*.md")]
    targets = {page.parent / target for page in pages
               for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())}
    assert targets and not [target for target in targets if not target.exists()]
