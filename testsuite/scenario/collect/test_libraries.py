"""The libraries that enter other programs bring nothing with them."""

import re
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, run
from libraries import PRELOADED, exported, imported, needed, versions_in_libc

# The profiled program may have replaced malloc, or be inside it or hold a stream's lock when a
# signal arrives. So before you add a function here, check that it neither allocates nor uses stdio.
MAY_IMPORT = """
    __ctype_b_loc __environ __errno_location __libc_current_sigrtmin __libc_single_threaded
    __libc_stack_end __register_atfork __x86_get_cpuid_feature_leaf _r_debug abort basename environ
    getauxval getpid gnu_get_libc_version memcmp memcpy memmove memset mtx_trylock
    pthread_attr_destroy pthread_attr_getstacksize pthread_attr_init pthread_getcpuclockid
    pthread_key_create pthread_rwlock_tryrdlock pthread_rwlock_trywrlock pthread_self
    pthread_setspecific pthread_testcancel sched_getcpu sem_trywait sigaddset sigemptyset sigfillset
    sigismember strlen strstr strverscmp
""".split()
# This variable, under its two names, helps to find argv when the loader is run as a command.
MAY_IMPORT += ["program_invocation_name", "__progname_full"]
# The wrappers need the loader to find the functions that they wrap.
MAY_IMPORT += ["dladdr", "dladdr1", "dlclose", "dlerror", "dlopen", "dlsym", "dlvsym"]
# The libraries search the loaded objects for the symbols that they redirect.
MAY_IMPORT += ["dl_iterate_phdr", "strcmp"]
# The compiler adds these to a library by itself.
MAY_IMPORT += ["_ITM_deregisterTMCloneTable", "_ITM_registerTMCloneTable", "__cxa_finalize",
               "__gmon_start__", "__getauxval", "__stack_chk_fail", "__stack_chk_guard"]
MAY_ALSO_IMPORT = {
    # The functions for regular expressions do allocate. They are called only if -F is given one.
    "liberprof-collector.so": ["regcomp", "regerror", "regexec", "regfree"],
    "liberprof-heap.so": ["erprof_tracing"],
    "liberprof-sync.so": ["erprof_tracing", "_pthread_cleanup_pop", "_pthread_cleanup_push"],
    # The wrappers of stdio ask these about the stream that the program has just passed to them.
    "liberprof-io.so": ["erprof_tracing", "ferror_unlocked", "fileno_unlocked", "ftello", "stdin",
                        "stdout", "flockfile", "funlockfile", "_IO_list_all", "_IO_list_lock",
                        "_IO_list_unlock", "_pthread_cleanup_pop", "_pthread_cleanup_push",
                        # These repeat work that the program's own wide call has just done.
                        "vswprintf", "wcrtomb", "wcslen"],
}


def forbidden_imports(library):
    return imported(library) - {*MAY_IMPORT, *MAY_ALSO_IMPORT[library.name]}


def names(library):
    return {name.partition("@")[0] for name in exported(library)}


def declared(header):
    text = re.sub(r"/\*.*?\*/", "", (SOURCE / "collector" / "api" / header).read_text(), flags=re.S)
    return set(re.findall(r"\b((?:erprof|collector)_\w+)\(", text))


def with_fortran_names(functions):
    return functions | {f"{name}_" for name in functions}


@pytest.mark.parametrize("library", [*PRELOADED, "liberprof.so"])
def test_it_needs_libc_alone(library):
    # Before glibc 2.34, these two held a part of what is in libc.
    assert needed(BUILD / ".libs" / library) - {"libdl.so.2", "libpthread.so.0"} == {"libc.so.6"}


@pytest.mark.parametrize("library", PRELOADED)
def test_it_calls_only_the_listed_functions_of_libc(library):
    assert not forbidden_imports(BUILD / ".libs" / library)


def test_a_call_to_malloc_or_stdio_is_found():
    library = Path("liberprof-heap.so")
    run("cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library, stdin="""
        #include <regex.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        int f(void) { return printf("%d", getpid()) + regcomp(malloc(99), "x", 0); }""")
    assert forbidden_imports(library) == {"malloc", "printf", "regcomp"}


@pytest.mark.parametrize("library", PRELOADED)
def test_it_exports_only_wrappers_and_the_api(library):
    wrappable = {*versions_in_libc(),
                 *names(run("c++", "-print-file-name=libstdc++.so.6").stdout.strip())}
    # A wrapper with a version is of a function that a newer glibc than this machine's may have.
    own = {name for name in exported(BUILD / ".libs" / library)
           if "@GLIBC_" not in name and name not in wrappable}
    api = with_fortran_names(declared("collectorAPI.h"))
    # liberprof reaches the preload library through the first of these, and the tracers through the
    # second.
    links = {"erprof_collector_request", "erprof_tracing"}
    assert own == (api | links if library == "liberprof-collector.so" else set())


def test_liberprof_exports_its_headers_and_nothing_else():
    api = declared("erprof.h") | with_fortran_names(declared("collectorAPI.h"))
    shared = exported(BUILD / ".libs" / "liberprof.so")
    assert {name.partition("@@ERPROF_")[0] for name in shared} == api and not shared & api
    static = run("nm", "--defined-only", "--extern-only", "-j", BUILD / "liberprof.a").stdout
    assert set(static.split()) == api
