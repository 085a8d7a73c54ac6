"""A release as its users meet it. scripts/check-release has the checks that take longer.

Both builds are unoptimised, to save time. One is clang's, and one has link-time optimisation.
"""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

import harness
from harness import need, run
from libraries import exported, needed

BUILD_TIMEOUT_S = 900
NOBODY = 65534


@pytest.fixture(scope="module")
def public():
    """A folder that every user may enter, unlike pytest's."""
    with tempfile.TemporaryDirectory(prefix="erprof-install-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)
        # LD_PRELOAD cannot hold a path with a space, so collect makes links in /tmp for such a
        # prefix. Remove those that lead into this folder.
        for link in Path("/tmp").glob("erprof-*-*/liberprof-*.so"):
            if link.is_symlink() and link.readlink().is_relative_to(folder):
                shutil.rmtree(link.parent)


@pytest.fixture(scope="module")
def tarball():
    run("make", "-C", harness.BUILD, "dist", timeout=BUILD_TIMEOUT_S)
    version = run(harness.COLLECT, "--version").stdout.split()[-1]
    return harness.BUILD / f"erprof-{version}.tar.gz"


def unpack(tarball, folder):
    run("tar", "-xf", tarball, "-C", folder)
    return folder / tarball.name.removesuffix(".tar.gz")


def use_as_nobody(prefix, **variables):
    """Runs the smoke test with nothing but this installation."""
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    environment = {"PATH": f"{prefix}/bin:{os.defpath}", **variables,
                   "PKG_CONFIG_LIBDIR": str(next(prefix.rglob("erprof.pc")).parent)}
    script = (harness.SOURCE / "testsuite" / "smoke-test").read_text()
    assert "ok: " in run("sh", "-c", script, env=environment, cwd="/", **user).stdout


@pytest.fixture(scope="module")
def home(tarball, public):
    """A home folder into which the README's commands have installed the tarball.

    The source tree is deleted afterwards, and demo.txt holds what scripts/demo printed.
    """
    need("clang")
    home = public / "home"
    home.mkdir()
    tree = unpack(tarball, home)
    (home / "config.site").write_text("CC=clang CFLAGS=-O0 enable_werror=yes enable_static=no\n")
    environment = os.environ | {"HOME": str(home), "CONFIG_SITE": str(home / "config.site")}
    blocks = re.findall(r"```sh\n(.*?)```", (tree / "README.md").read_text(), re.DOTALL)
    commands = next(block for block in blocks if "make install" in block)
    run("sh", "-ec", commands, cwd=tree, env=environment, timeout=BUILD_TIMEOUT_S, umask=0o022)
    (home / "demo.txt").write_text(run(tree / "scripts" / "demo", env=environment).stdout)
    shutil.rmtree(tree)
    return home


def test_the_tarball_has_every_file_of_the_repository(tarball):
    if not (harness.SOURCE / ".git").exists():
        pytest.skip("this is no clone")
    packed = {name.partition("/")[2] for name in run("tar", "-tf", tarball).stdout.splitlines()}
    tracked = run("git", "-c", "safe.directory=*", "-C", harness.SOURCE, "ls-files").stdout
    assert not {name for name in tracked.splitlines() if not name.startswith(".")} - packed


def test_make_check_skips_the_unit_tests_without_check():
    Path("pkg-config").write_text('#!/bin/sh\ncase " $* " in *" check "*) exit 1 ;; esac\n'
                                  'exec pkg-config "$@"\n')
    Path("pkg-config").chmod(0o755)
    if (harness.SOURCE / "config.status").exists():
        pytest.skip("a tree that was configured in place cannot be configured elsewhere")
    run(harness.SOURCE / "configure", "--disable-dependency-tracking", "--without-mpi",
        f"PKG_CONFIG={Path.cwd()}/pkg-config", timeout=BUILD_TIMEOUT_S)
    # The other tests would need a whole build, so `true` is run in their place.
    said = run("make", "check-TESTS", "LOG_COMPILER=$(if $(findstring /unit/,$@),,true)").stdout
    assert re.search(r"^# SKIP: +1$", said, re.MULTILINE), said


def test_the_demo_prints_a_function_table(home):
    assert re.search(r"<Total>.*find_entry", (home / "demo.txt").read_text(), re.DOTALL)


def test_the_prefix_works_without_the_tree(home):
    use_as_nobody(home / ".local")


def test_the_prefix_works_after_a_move(home):
    moved = (home / ".local").rename(home / "my tools")
    try:
        use_as_nobody(moved)
    finally:
        moved.rename(home / ".local")


def test_an_install_from_this_tree_works_elsewhere(installed, public):
    use_as_nobody(shutil.copytree(installed, public / "copy", symlinks=True))


@pytest.mark.parametrize("compiler, link", [
    ("cc -std=c99 -pedantic", ""), ("c++ -x c++", ""), ("cc -static", "--static")])
def test_pkg_config_is_all_that_a_program_needs(installed, monkeypatch, compiler, link):
    monkeypatch.setenv("PKG_CONFIG_PATH", str(next(installed.rglob("erprof.pc")).parent))
    run("sh", "-c", f"{compiler} -Wall -Werror {installed}/share/doc/erprof/examples/sum_orders.c "
        f"$(pkg-config {link} --cflags --libs erprof)")
    assert re.search(r"^page-faults +\d", run("./a.out", "page-faults").stdout, re.MULTILINE)


@pytest.fixture(scope="module")
def package_root(tarball, public):
    """Builds the Debian packages and unpacks them.

    Since they are not unpacked at /, this also tests a moved prefix with a multiarch libdir.
    """
    need("dpkg-buildpackage", "dh")
    tree = unpack(tarball, public)
    run("dpkg-buildpackage", "--build=binary", "--no-sign", "-Ppkg.erprof.nompi", cwd=tree,
        env=os.environ | {"DEB_BUILD_OPTIONS": "noopt nocheck nostrip parallel=2",
                          "DEB_CFLAGS_APPEND": "-g0"}, timeout=BUILD_TIMEOUT_S)
    shutil.rmtree(tree)
    version = tree.name.removeprefix("erprof-")
    for name in ("erprof", "liberprof0", "liberprof-dev"):
        [package] = public.glob(f"{name}_{version}_*.deb")
        run("dpkg-deb", "--extract", package, public / "root")
    return public / "root"


def test_the_debian_packages_work(package_root):
    libdir = next(package_root.glob("usr/lib/*-linux-gnu"))
    assert "rpath" not in (libdir / "pkgconfig" / "erprof.pc").read_text()
    use_as_nobody(package_root / "usr", PKG_CONFIG_SYSROOT_DIR=str(package_root),
                  LD_LIBRARY_PATH=str(libdir))


def test_other_compilers_and_flags_give_the_same_libraries(installed, home, package_root):
    libraries = list(installed.rglob("liberprof*.so"))
    assert len(libraries) > 1
    for library in libraries:
        for other in (next(home.rglob(library.name)), next(package_root.rglob(library.name))):
            assert (exported(other), needed(other)) == (exported(library), needed(library)), other
