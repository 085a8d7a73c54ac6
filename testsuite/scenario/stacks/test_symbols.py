"""Names and debug data, wherever they are kept."""

import functools
import http.server
import os
import re
import shutil
import threading
from pathlib import Path

import pytest

from addresses import address_of, debug_file_of, locate, some_addresses, symbols
from harness import need, need_version, program_source, run
from host import need_x86_64


def link_namesakes(folder, *flags, compiler="gcc"):
    need(compiler)
    for part in (1, 2):
        run(compiler, "-O2", *flags, f"-DPART={part}", "-c", program_source("namesakes.c"),
            "-o", folder / f"{part}.o")
    run(compiler, *flags, folder / "1.o", folder / "2.o", "-o", folder / "app")
    return folder / "app"


def answers(binary, addresses, *folders, **options):
    return [[frame[1:] for frame in chain]
            for chain in locate(binary, addresses, *folders, **options)]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return link_namesakes(tmp_path_factory.mktemp("namesakes"), "-g")


@pytest.fixture
def reads_as_original(original):
    """Puts a stripped "app" and its "app.debug" in the test's folder.

    Returns a function that says whether addresses in "app" resolve as they do in the original.
    """
    run("objcopy", "--only-keep-debug", original, "app.debug")
    run("strip", original, "-o", "app")
    addresses = some_addresses(original, 200)
    expected = answers(original, addresses)
    assert sum(chain[0][2] > 0 for chain in expected) > 100

    def check(*folders, **options):
        return answers(Path("app").resolve(), addresses, *folders, **options) == expected

    assert not check()
    return check


@pytest.mark.parametrize("flags", [("-g",), ()])
def test_pieces_join_and_static_namesakes_stay_apart(tmp_path, flags):
    binary = link_namesakes(tmp_path, *flags)
    table = [row for row in symbols(binary) if re.match("helper|entry1", row[0])]
    assert "entry1.cold" in [name for name, _, _ in table]
    found = [chain[-1] for chain in locate(binary, [address for _, address, _ in table])]
    assert sorted(name for _, name in {frame[:2] for frame in found}) == [
        "entry1", "helper", "helper"]


@pytest.mark.parametrize("place", [".", ".debug"])
@pytest.mark.parametrize("has_build_id", [True, False])
def test_debuglink(reads_as_original, place, has_build_id):
    if not has_build_id:
        run("objcopy", "--remove-section=.note.gnu.build-id", "app")
    run("objcopy", "--add-gnu-debuglink=app.debug", "app")
    os.renames("app.debug", f"{place}/app.debug")
    assert reads_as_original()


def test_debug_file_of_another_build_is_not_used(reads_as_original, original, tmp_path):
    run("objcopy", "--add-gnu-debuglink=app.debug", "app")
    (tmp_path / "other").mkdir()
    shutil.copy(link_namesakes(tmp_path / "other", "-g", "-O1"), "app.debug")
    assert all(frame.line == 0 for chain in locate("app", some_addresses(original, 50))
               for frame in chain)


@pytest.mark.parametrize("packing", ["none", "zlib", "zlib-gnu", "zstd"])
def test_compressed_file_by_build_id(reads_as_original, packing):
    if packing == "zstd":
        need_version((2, 40), "objcopy", "--version")
    run("objcopy", f"--compress-debug-sections={packing}", "app.debug")
    os.renames("app.debug", Path("store") / debug_file_of("app"))
    assert reads_as_original("store")


def test_dwz(reads_as_original):
    need("dwz")
    shutil.copy("app.debug", "twin.debug")
    run("dwz", "-m", "shared.debug", "-r", "app.debug", "twin.debug")
    assert ".gnu_debugaltlink" in run("readelf", "-SW", "app.debug").stdout
    run("objcopy", "--add-gnu-debuglink=app.debug", "app")
    assert reads_as_original()


def test_mini_debug_info(reads_as_original, original):
    need("xz")
    run("objcopy", "--strip-debug", "app.debug", "mini")
    run("xz", "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "app")
    assert locate("app", [address_of(original, "entry2") + 1])[0][0].name == "entry2"


def test_stripped_code_is_grouped_by_function(reads_as_original, original):
    for name, start, size in symbols(original):
        if name.startswith(("entry", "helper")):
            assert {chain[0].name for chain in locate("app", range(start, start + size))} == {
                f"app+{start:#x}"}


@pytest.mark.parametrize("prefix, flags", [
    ("", ()),
    ("", ("-fcf-protection", "-Wl,-z,ibtplt")),
    ("aarch64-linux-gnu-", ()),
    ("aarch64-linux-gnu-", ("-no-pie", "-Wl,-z,force-bti,-z,pac-plt")),
])
def test_plt_entries_have_objdumps_names(tmp_path, prefix, flags):
    if "-fcf-protection" in flags:
        need_x86_64("the options are for x86-64")
    binary = link_namesakes(tmp_path, *flags, compiler=f"{prefix}gcc")
    listing = run(f"{prefix}objdump", "-d", binary).stdout
    entries = {int(address, 16) + offset: name for offset in (0, 4)
               for address, name in re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.MULTILINE)}
    assert "printf@plt" in entries.values()
    assert [chain[0].name for chain in locate(binary, entries)] == list(entries.values())


def test_debuginfod_only_when_asked(reads_as_original, tmp_path):
    need("debuginfod-find")
    build_id = "".join(debug_file_of("app").removesuffix(".debug").split("/")[1:])
    os.renames("app.debug", f"served/buildid/{build_id}/debuginfo")
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            environment = {"DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
            assert not reads_as_original(env=environment) and not requests
            environment["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
            assert reads_as_original(env=environment)
        finally:
            server.shutdown()
    assert requests == [f"/buildid/{build_id}/debuginfo"]
