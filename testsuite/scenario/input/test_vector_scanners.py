"""The encoder's vector loops give the scalar loop's answers, on each architecture."""

import platform
from pathlib import Path

from harness import SOURCE, run

SCANNERS = ("-D_GNU_SOURCE=", f"-I{SOURCE}", SOURCE / "common/safe/recording/stack_scan.c")


def test_the_cpu_gets_the_best_that_it_has(build):
    names = run(build("compare_scanners.c", *SCANNERS)).stdout.split()
    if platform.machine() == "aarch64":
        assert names == ["neon"]
    else:
        has_avx2 = "avx2" in Path("/proc/cpuinfo").read_text().split()
        assert names == ["avx2"] * has_avx2 + ["sse2"]


def test_neon(guest):
    assert guest.run(guest.compile("compare_scanners.c", *SCANNERS)).stdout == "neon\n"
