"""All that the scenario tests know about the architecture of the machine that runs them."""

import platform
from pathlib import Path

import pytest

MACHINE = platform.machine()


def need_x86_64(reason):
    if MACHINE != "x86_64":
        pytest.skip(reason)


def vector_extensions():
    """The extensions that this CPU has and that the stack scanner can use, the best first."""
    has_avx2 = "avx2" in Path("/proc/cpuinfo").read_text().split()
    return {"x86_64": ["avx2"] * has_avx2 + ["sse2"], "aarch64": ["neon"]}[MACHINE]
