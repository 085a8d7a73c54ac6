"""The encoder's vector loops give the scalar loop's answers, on each architecture."""

from harness import SOURCE, run
from host import vector_extensions

SCANNERS = ("-D_GNU_SOURCE=", f"-I{SOURCE}", SOURCE / "common/safe/recording/stack_scan.c")


def test_the_cpu_gets_the_best_that_it_has(build):
    names = run(build("compare_scanners.c", *SCANNERS)).stdout.split()
    assert names == vector_extensions()


def test_neon(guest):
    assert guest.run(guest.compile("compare_scanners.c", *SCANNERS)).stdout == "neon\n"
