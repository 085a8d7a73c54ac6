"""Finds the vendors' event files. doc/dev/testing.md says how to fetch them."""

import os
from pathlib import Path

import pytest

from harness import SHARED

ROOT = Path(os.environ.get("ERPROF_VENDOR_TREES") or SHARED / "data" / "vendor-events").resolve()
# Each tree goes by the first of its names here, which is also that of a folder that holds a copy
# of just the event files. The second is where a clone of the vendor's repository has them.
CLONES = {"intel-perfmon": "perfmon", "arm-data": "data",
          "linux-pmu-events": "linux/tools/perf/pmu-events/arch"}


def need_tree(name):
    """Returns the folder of one vendor's files, or skips the test if it is not there."""
    for folder in (ROOT / CLONES[name], ROOT / name):
        if folder.is_dir():
            return folder
    pytest.skip(f"ERPROF_VENDOR_TREES names no folder that holds {CLONES[name]}")


def vendor_files(pattern):
    """Expands a pattern whose first part is the name of a tree: "arm-data/pmu/*.json"."""
    tree, _, rest = pattern.partition("/")
    files = sorted(need_tree(tree).glob(rest))
    assert files, f"{need_tree(tree)} has no {rest}"
    return files
