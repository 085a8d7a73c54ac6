"""The checks that we wrote for the source pass on it, and fail on what they are there to catch."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import SOURCE, need, run

CHECK_LAYERS = SOURCE / "scripts" / "check-layers"


@pytest.fixture
def skeleton():
    """Copies the source's folders, makefiles and manual, without any C, to plant faults in."""
    for folder in ("analyzer", "collector", "common", "hwctables", "doc"):
        shutil.copytree(SOURCE / folder, folder, ignore=shutil.ignore_patterns("*.[ch]"))
    Path("configure.ac").touch()
    run(CHECK_LAYERS, ".")


def plant(file, text=""):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    with open(file, "a") as out:
        out.write(text)


def allow(folder, ours, library):
    """Widens a folder's row in the table."""
    page = Path("doc/dev/architecture.md")
    text, count = re.subn(rf"(?m)^(\| `{folder}` \|[^|]*\|)([^|]*\|)",
                          rf"\1 `{ours}`,\2 {library},", page.read_text())
    assert count == 1
    page.write_text(text)


def faults():
    return run(CHECK_LAYERS, ".", status=1).stderr


def test_folders_use_only_what_the_architecture_allows():
    run(CHECK_LAYERS)


@pytest.mark.parametrize("file, line, fault", [
    ("analyzer/unwind/x.c", '#include "collector/engine/ring/ring.h"',
     "may not use collector/engine"),
    ("analyzer/export/html/x.c", '#include "analyzer/cli/session.h"', "analyzer/export may not"),
    ("common/base/x.h", '# include "common/format/scan.h"', "x.h:1: common/base may not use"),
    ("common/base/x.c", '#include "../format/layout.h"', "may not use ../format"),
    ("collector/preload/x.c", "#include <zstd.h>", "may not use zstd.h"),
    ("collector/preload/x.c", '#include "collector/api/region.h"', "may not use collector/api"),
    ("analyzer/new/x.c", "", "has no row"),
])
def test_a_forbidden_include_is_found(skeleton, file, line, fault):
    plant(file, line)
    assert fault in faults()


@pytest.mark.parametrize("folder, header", [
    ("collector/tracers", "common/base/vector.h"),
    ("collector/tracers", "hwctables/lookup/table.h"),
    ("collector/api", "common/base/vector.h"),
    ("hwctables/lookup", "zstd.h"),
    ("common/safe", "dwarf.h"),
])
def test_the_table_cannot_let_other_code_into_the_profiled_program(skeleton, folder, header):
    allow(folder, header, "zstd, libdw")
    plant(f"{folder}/x.c", f"#include <{header}>\n")
    assert f"x.c:1: runs inside the profiled program, so may not use {header}" in faults()


@pytest.mark.parametrize("line, source", [
    ("liberprof_collector_la_SOURCES += \\\n\tcommon/base/text.c", "common/base/text.c"),
    ("liberprof_heap_la_SOURCES += common/safe/../base/text.c", "common/safe/../base/text.c"),
    ("liberprof_io_la_LIBADD = $(COMMON_ARCHIVES)", "common/base/text.c"),
    ("liberprof_sync_la_LIBADD = libhwclookup.la", "hwctables/lookup/table.c"),
    ("libsafe_la_SOURCES += common/base/text.c", "common/base/text.c"),
    ("libapi_la_SOURCES += collector/preload/thread.c", "collector/preload/thread.c"),
    ("API_HELPERS += libhwctables.a", "hwctables/study/formula.c"),
])
def test_a_library_that_is_built_from_another_folder_is_found(skeleton, line, source):
    plant("collector/local.mk", f"{line}\n")
    assert f"runs inside the profiled program, so may not hold {source}" in faults()


@pytest.mark.parametrize("used", ["analyzer/cli", "analyzer/unwind/unwinder.h"])
def test_a_cycle_in_the_table_is_found(skeleton, used):
    allow("analyzer/object", used, "")
    assert re.search("the table has a cycle: .*analyzer/object", faults())


@pytest.mark.parametrize("folder", ["analyzer/object", "testsuite/programs/new"])
def test_a_folder_may_hold_25_c_files(skeleton, folder):
    for number in range(25):
        plant(f"{folder}/{number}.c")
    run(CHECK_LAYERS, ".")
    plant(f"{folder}/25.c")
    assert f"{folder}: has 26 .c files" in faults()


# The tildes keep this file from being counted itself.
@pytest.mark.parametrize("file, line", [
    ("analyzer/object/x.c", "#ifdef __aarch~64__"),
    ("common/base/x.h", "if (ARCH_HOST =~= ARCH_X86_64)"),
    ("testsuite/programs/x.cc", "#if defined(__x86~_64__)"),
    ("testsuite/scenario/test_x.py", "platform.~machine()"),
    ("scripts/x", "$(uname -~m)"),
])
def test_8_files_may_test_the_hosts_architecture(skeleton, file, line):
    for number in range(8):
        plant(f"common/base/{number}.h", "#ifdef __x86~_64__".replace("~", ""))
    plant("common/base/comment.h", "// As uname -~m prints it.".replace("~", ""))
    run(CHECK_LAYERS, ".")
    plant(file, line.replace("~", ""))
    assert "9 files test the host's architecture" in faults()


def test_mistakes_in_a_style_sheet_are_found():
    need("node")
    Path("x.css").write_text("a { colour: var(--x) }\nb { display: flx }\ni { color red }\n"
                             "p { color: var(--x); display: flex }\n")
    said = run("node", SOURCE / "scripts" / "check-css.js", "x.css", status=1,
               env=os.environ | {"NODE_PATH": "/usr/share/nodejs"}).stderr
    assert sorted(line.split(":")[1] for line in said.splitlines()) == ["1", "2", "3"], said
