"""What the user is told where names are missing, or are slow to come."""

import os
import re
import shutil
import socket

import pytest

from harness import SOURCE, analyze, collect, compile_program, need, report, run


def advice(*arguments):
    notes = report("run.er", *arguments).get("notes", [])
    return [note for note in notes if "is stripped" in note]


@pytest.fixture
def stripped_run(tmp_path):
    (tmp_path / "app.c").write_text(
        "#include <time.h>\n"
        "int main(void) { while (clock() < 100000) for (volatile int i = 0; i < 999999; i++); }")
    app = compile_program(tmp_path / "app.c", ["-Wl,--build-id"], tmp_path)
    run("objcopy", "--only-keep-debug", app, "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", app)
    os.renames("app.debug", "symbols/app.debug")
    collect("-o", "run.er", "-p", "hi", app)


def test_a_hot_address_comes_with_advice_that_works(stripped_run):
    (note,) = advice("-functions")
    assert re.match("app is stripped.*-addpath.*DEBUGINFOD_URLS", note)
    assert not advice("-addpath", "symbols", "-functions")


def test_the_c_library_s_debug_package_is_named(tmp_path):
    # The copy's debug file is not found, since its build-id is changed.
    app = compile_program(SOURCE / "examples" / "wordcount.c", [f"-Wl,-rpath,{tmp_path}"], tmp_path)
    libc = shutil.copy(run("cc", "-print-file-name=libc.so.6").stdout.strip(), tmp_path)
    with open(libc, "r+b") as file:
        contents = file.read()
        build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", libc).stdout)[1]
        file.seek(contents.index(bytes.fromhex(build_id)))
        file.write(b"none")
    if " .symtab " in run("readelf", "-S", libc).stdout:
        pytest.skip("this C library is not stripped")
    collect("-o", "run.er", "-t", "0-0.3", app)
    rows = report("run.er", "-limit", "2", "-functions")["rows"]
    if not any(row["name"].startswith("libc.so.6+0x") for row in rows):
        pytest.skip("this C library exports its strcmp")
    (note,) = advice("-functions")
    assert "libc6-dbg" in note and "glibc-debuginfo" in note


def test_a_silent_server_is_named_and_then_left_alone(stripped_run, tmp_path):
    need("debuginfod-find")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        environment = {"PATH": os.defpath, "DEBUGINFOD_URLS": f"http://me:secret@{address}",
                       "DEBUGINFOD_TIMEOUT": "2", "DEBUGINFOD_RETRY_LIMIT": "0",
                       "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
        result = analyze("run.er", "-functions", env=environment)
    assert f"waiting for debuginfod at http://{address};" in result.stderr
    assert result.stderr.count("timed out") == 1 and "secret" not in result.stderr
    assert "app+0x" in result.stdout
