"""An experiment reads the same after the system's libraries have changed or gone.

The library is the system's only inside a private mount namespace, in which its folder is mounted
under /usr/lib. Outside, where it is analysed, the library is gone.
"""

import os
import shutil
from pathlib import Path

import pytest

from harness import ANALYZE, COLLECT, analyze, folded, need, report, run, share
from live import need_engine

LIBRARY = """
#include <time.h>
#define SPIN(ms) for (clock_t end = clock() + ms * 1000; clock() < end;) \\
\tfor (volatile int i = 0; i < 200000; i++)
__attribute__((noinline)) static void hidden_left(void (*f)(void)) { SPIN(40); f(); SPIN(1); }
#ifndef RIGHT_MS
#define RIGHT_MS 41
#endif
__attribute__((noinline))
static void hidden_right(void (*f)(void)) { SPIN(RIGHT_MS); f(); SPIN(1); }
#ifndef PADDING
#define PADDING 1
#endif
void serve(int side, void (*f)(void))
{
\t(side ? hidden_right : hidden_left)(f);
\tif (side > 1)
\t\t__asm__ volatile(".fill %c0" : : "i"(PADDING * 4));
\t__asm__ volatile(""); // This prevents a tail call.
}
"""
PROGRAM = """
#include <stdlib.h>
#include <unistd.h>
void serve(int side, void (*f)(void));
static void work(void) { void *volatile p = malloc(100); usleep(30000); free(p); }
int main(int count, char **words)
{
\tchar byte;
\t// With a second argument it is a daemon, which waits for input before it works.
\tif (count > 2 && (fork() || read(0, &byte, 1) < 0))
\t\t_exit(0);
\tserve(atoi(words[1]), work);
\treturn 0;
}
"""
SYSTEM = next((path for path in ("/usr/lib/mime", "/usr/lib/tmpfiles.d", "/usr/lib/sysctl.d")
               if os.path.isdir(path)), None)


def installed(*command, **options):
    """Runs a command for which the folder lib/ is a folder of the system."""
    return run("unshare", "-rm", "sh", "-c", f'mount --bind lib {SYSTEM} && exec "$@"', "sh",
               *command, **options)


def install(*flags):
    """Builds a stripped library, whose static functions only its debug file names."""
    need("cc", "objcopy", "unshare", "mount")
    Path("lib").mkdir()
    if not SYSTEM or installed("true", status=None).returncode:
        pytest.skip("there is no private mount namespace")
    Path("served.c").write_text(LIBRARY)
    Path("app.c").write_text(PROGRAM)
    run("cc", "-O2", "-g", "-shared", "-fPIC", "-Wl,--build-id", *flags, "served.c", "-o", "whole")
    run("objcopy", "--only-keep-debug", "whole", "lib/served.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=lib/served.debug", "whole",
        "lib/libserved.so")
    run("cc", "-O2", "app.c", "-Llib", "-lserved", f"-Wl,-rpath,{SYSTEM}", "-o", "app")


STACKS = ("-inlines", "off", "-export", "folded", "-")


@pytest.mark.parametrize("flags, options", [
    ([], []),
    ([], ["--engine", "ring"]),
    ([], ["--wall"]),
    ([], ["-p", "off", "-H", "on"]),
    (["-fuse-ld=gold"], []),
    (["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"], []),  # It has .debug_frame.
    (["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-g0"], []),  # It has no CFI.
])
def test_stacks_and_names_outlive_a_system_library(flags, options):
    if "-fuse-ld=gold" in flags:
        need("ld.gold")
    if "ring" in options:
        need_engine("ring")
    install(*flags)
    installed(COLLECT, "-p", "hi", *options, "./app", 0)
    before = installed(ANALYZE, "test.1.er", *STACKS).stdout
    assert "main;serve;hidden_left" in before
    assert analyze("test.1.er", *STACKS).stdout == before
    sizes = [path.stat().st_size for path in Path("test.1.er/archive").glob("*.reduced-*")]
    assert 0 < sum(sizes) < 100_000


def test_the_real_files_are_preferred_and_lost_lines_get_a_note():
    install()
    installed(COLLECT, "-p", "hi", "./app", 0)
    result = installed(ANALYZE, "test.1.er", "-lines")
    assert "served.c" in result.stdout and "is gone" not in result.stderr

    def instructions(run_analyze):
        listing = run_analyze("test.1.er", "-disasm", "hidden_left").stdout
        return [line.split("]", 1)[1].split()[:2] for line in listing.splitlines()
                if "]" in line and ":  " in line]

    whole = instructions(lambda *words: installed(ANALYZE, *words))
    assert len(whole) > 10 and instructions(analyze) == whole
    Path("lib/served.debug").rename("served.debug")
    for result in (installed(ANALYZE, "test.1.er", "-lines"), analyze("test.1.er", "-lines")):
        assert "hidden_left" in result.stdout and "served.c" not in result.stdout
        assert f"the debug information of {SYSTEM}/libserved.so is gone" in result.stderr
    # The debug file is enough for lines, even without the library.
    assert "served.c" in analyze("-addpath", ".", "test.1.er", "-lines").stdout


def test_a_caller_whose_code_was_left_out_is_not_listed_in_part():
    install("-DPADDING=70000")
    installed(COLLECT, "-p", "hi", "./app", 0)
    assert share(folded("test.1.er"), "main;serve;hidden_left") > 0.5
    error = analyze("test.1.er", "-disasm", "serve", status=1).stderr
    assert "only of the functions in which samples landed" in error


def test_folded_code_answers_to_each_of_its_names():
    need("ld.gold")
    install("-DRIGHT_MS=40", "-fuse-ld=gold", "-ffunction-sections", "-Wl,--icf=all")
    installed(COLLECT, "-p", "hi", "./app", 0)
    for name in "hidden_left", "hidden_right":
        rows = report("test.1.er", "-csingle", name)["rows"]
        assert "hidden_left {or identical hidden_right}" in [row["name"] for row in rows]
        stacks = folded("test.1.er", "-filters", f'FNAME("^{name}$") SOME IN STACK')
        assert share(stacks, "main;serve") == 1


def test_the_copies_of_several_ranks_are_merged():
    install()
    for rank in (0, 1):
        job = {"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": "2",
               "PMIX_NAMESPACE": "job"}
        installed(COLLECT, "-p", "hi", "-o", "job.er", "./app", rank, env=os.environ | job)
    stacks = folded("job.er")
    assert min(share(stacks, f"main;serve;hidden_{side}") for side in ("left", "right")) > 0.25
    assert [row["name"] for row in report("job.er", "-functions")["rows"]].count("serve") == 1


def test_samples_that_no_copy_covers_are_not_passed_off_as_whole():
    install()
    installed(COLLECT, "-p", "hi", "-o", "left.er", "./app", 0)
    installed(COLLECT, "-p", "hi", "-o", "right.er", "-a", "off", "./app", 1)
    assert "libserved.so is missing" in analyze("left.er", "right.er", "-functions").stderr
    installed(ANALYZE, "right.er", "-ar", "system")
    assert share(folded("right.er"), "main;serve;hidden_right") > 0.5


def test_a_daemon_keeps_the_code_that_it_reaches_after_collect_has_ended():
    install()
    # The daemon goes on when the pipe closes, and `cat` ends when the daemon does.
    installed("sh", "-c", 'mkfifo gate; { "$0" -p hi ./app 1 daemon <gate; echo >done; } | cat &'
              "exec 3>gate; until [ -e done ]; do sleep 0.02; done; exec 3>&-; wait", COLLECT)
    shutil.rmtree("lib")
    assert share(folded("test.1.er"), "main;serve") > 0.5
