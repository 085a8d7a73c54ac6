"""The checks that we wrote for the source pass on it, and fail on what they are there to catch."""

import os
import shutil
from pathlib import Path

import pytest

from harness import SOURCE, need, run

CHECK_LAYERS = SOURCE / "scripts" / "check-layers"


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
def test_a_forbidden_include_is_found(file, line, fault):
    for folder in ("analyzer", "collector", "common", "hwctables", "doc"):
        shutil.copytree(SOURCE / folder, folder, ignore=shutil.ignore_patterns("*.[ch]"))
    run(CHECK_LAYERS, ".")
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(line)
    assert fault in run(CHECK_LAYERS, ".", status=1).stderr


def test_mistakes_in_a_style_sheet_are_found():
    need("node")
    Path("x.css").write_text("a { colour: var(--x) }\nb { display: flx }\ni { color red }\n"
                             "p { color: var(--x); display: flex }\n")
    said = run("node", SOURCE / "scripts" / "check-css.js", "x.css", status=1,
               env=os.environ | {"NODE_PATH": "/usr/share/nodejs"}).stderr
    assert sorted(line.split(":")[1] for line in said.splitlines()) == ["1", "2", "3"], said
