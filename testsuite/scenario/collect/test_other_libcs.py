"""One build of the preloaded libraries serves every glibc from 2.28 on.

ERPROF_OLD_CC may name a compiler whose sysroot has an older glibc than this machine's.
"""

import os
import re
import struct
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, collect, compile_program, folded, run, share
from libraries import PRELOADED, exported, versions_in_libc

TRACING = ("-p", "hi", "-H", "on", "-s", "all", "-i", "on")
OLDEST = (2, 28)
PT_LOAD, PT_NOTE, PF_R, PF_W, PAGE = 1, 4, 4, 2, 1 << 16


def numbers(version):
    return tuple(map(int, re.findall(r"\d+", version)))


@pytest.fixture
def program(build):
    return build("asks_libc.c", "-ldl", "-pthread")


def compile_for_old_libc(source, folder):
    compiler = os.environ.get("ERPROF_OLD_CC") or pytest.skip("ERPROF_OLD_CC is not set")
    libraries = Path(run(compiler, "-print-sysroot").stdout.strip()) / "lib64"
    (loader,) = libraries.glob("ld-linux*")
    flags = ["-ldl", "-pthread", f"-Wl,--dynamic-linker={loader},--disable-new-dtags",
             f"-Wl,-rpath,{libraries}"]
    return compile_program(source, flags, folder, compiler)


@pytest.fixture(scope="module")
def old_program(tmp_path_factory):
    return compile_for_old_libc("asks_libc.c", tmp_path_factory.mktemp("old"))


def test_a_newer_symbol_version_is_found():
    source = "#include <dlfcn.h>\nvoid *f(void) { return dlopen(0, 0); }"
    if max(map(numbers, versions_in_libc()["dlopen"])) <= OLDEST:
        pytest.skip("this glibc has no newer version of dlopen")
    run("cc", "-shared", "-fPIC", "-x", "c", "-", "-o", "new.so", stdin=source)
    check = SOURCE / "testsuite" / "symbol-versions-test"
    assert "needs GLIBC_2.34" in run(check, "new.so", status=1).stdout
    run(check, cwd=BUILD)


@pytest.mark.parametrize("library", PRELOADED)
def test_a_wrapper_of_a_newer_function_has_its_versions_and_no_default(library):
    ours, libc = exported(BUILD / ".libs" / library), versions_in_libc()
    for name in {symbol.partition("@")[0] for symbol in ours} & set(libc):
        if min(map(numbers, libc[name])) > OLDEST:
            assert {f"{name}@{version}" for version in libc[name]} <= ours
            assert not {name, *(f"{name}@@{version}" for version in libc[name])} & ours


def loader_of(program):
    return Path(re.search(r"interpreter: (.*)\]", run("readelf", "-l", program).stdout)[1])


@pytest.mark.parametrize("by_loader", [False, True])
@pytest.mark.parametrize("which", ["program", "old_program"])
def test_a_program_finds_only_what_its_libc_has_and_is_traced(request, which, by_loader):
    program = request.getfixturevalue(which)
    loader = [loader_of(program), "--inhibit-cache", "--library-path", "."] if by_loader else []
    alone = run(program).stdout
    assert "dlerror: none" in alone and "spawn: 8" in alone
    assert collect(*TRACING, *loader, program, 100).stdout == alone
    assert share(folded("test.1.er"), "_start;main;work") > 0.6
    for metric, expected in ("heapleakbytes", 4321), ("syncn", 1), ("iowritebytes", 12):
        stacks = folded("test.1.er", "-sort", f"e.{metric}")
        assert [weight for stack, weight in stacks if stack[-2:] == ["main", "work"]] == [expected]
    allocations = folded("test.1.er", "-sort", "e.heapallocbytes")
    assert [stack for stack, _ in allocations if "main" not in stack] == []


def test_a_hundred_runs_with_the_old_libc_all_have_whole_stacks(old_program):
    """Where the libraries land differs from run to run."""
    for number in range(100):
        collect("-p", "hi", "-o", f"{number}.er", old_program, 30)
        stacks = folded(f"{number}.er")
        assert share(stacks, "_start;main;work") == share(stacks, "work") > 0


@pytest.mark.parametrize("options", [(), TRACING])
@pytest.mark.parametrize("is_old", [False, True])
def test_a_wrapper_with_nothing_behind_it_is_hidden_or_fails(build, is_old, options):
    source = "asks_by_version.c"
    program = compile_for_old_libc(source, Path.cwd()) if is_old else build(source, "-ldl")
    alone, profiled = run(program).stdout, collect(*options, program)
    assert profiled.stdout == alone
    if "pidfd_spawn: 0" in alone:
        assert "pidfd_spawn: ENOSYS" in profiled.stderr


@pytest.mark.parametrize("way", ["dlsym", "weak", "weak-now"])
@pytest.mark.parametrize("name, library, options", [
    ("close_range", "collector", ()), ("_Fork", "collector", ()),
    ("sem_clockwait", "sync", ("-s", "on"))])
def test_asking_for_a_newer_function_finds_its_wrapper(way, name, library, options):
    if name not in versions_in_libc():
        pytest.skip(f"this glibc has no {name}")
    # Without libc, the linker gives the reference no version.
    finder = (f'void *dlsym(long, char *); void *find(void) {{ return dlsym(0, "{name}"); }}'
              if way == "dlsym" else
              f"void {name}(void) __attribute__((weak)); void *find(void) {{ return {name}; }}")
    run("cc", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,now" if way == "weak-now" else "-Wl,-z,lazy",
        "-x", "c", "-", "-o", "finder.so", stdin=finder)
    run("cc", "-D_GNU_SOURCE", "-x", "c", "-", "-x", "none", "./finder.so", "-Wl,--no-as-needed",
        "-ldl", "-pthread", "-o", "asker", stdin="""
        #include <dlfcn.h>
        #include <stdio.h>
        void *find(void);
        int main(void) { Dl_info in; return !dladdr(find(), &in) || puts(in.dli_fname) < 0; }""")
    assert "liberprof" not in run("./asker").stdout
    assert f"liberprof-{library}.so" in collect(*options, "./asker").stdout


@pytest.mark.parametrize("name", ["posix_spawn", "posix_spawnp"])
def test_each_version_of_spawn_treats_a_plain_script_as_it_does_alone(name):
    Path("text").write_text("echo ran\n")
    Path("text").chmod(0o755)
    outputs = set()
    for version in versions_in_libc()[name]:
        run("cc", "-x", "c", "-", "-o", "spawner", stdin=f"""
            #include <spawn.h>
            #include <stdio.h>
            #include <sys/wait.h>
            __asm__(".symver {name}, {name}@{version}");
            int main(int argc, char **argv, char **envp) {{
                pid_t pid;
                int failure = {name}(&pid, "./text", 0, 0, argv, envp);
                wait(0);
                return printf("%d", failure) < 0;
            }}""")
        alone = run("./spawner").stdout
        assert collect("./spawner").stdout == alone
        outputs.add(alone)
    assert len(outputs) == len(versions_in_libc()[name])


def with_a_hole(loader):
    """The loader's file, with one more segment 16 MB beyond the others.

    The loaders of glibc 2.28 have such a hole, and libraries land in it.
    """
    image = bytearray(loader.read_bytes())
    (table,), (count,) = struct.unpack_from("<Q", image, 32), struct.unpack_from("<H", image, 56)
    header = struct.Struct("<IIQQQQQQ")
    places = [table + i * header.size for i in range(count)]
    for place in places:
        kind, flags, offset, address, _, stored, size, align = header.unpack_from(image, place)
        # Old kernels clear the zeroed data of the last segment alone, so store it in the file.
        if kind == PT_LOAD and flags & PF_W:
            data = image[offset:offset + stored].ljust(size, b"\0")
            image += bytes((address - len(image)) % PAGE)
            header.pack_into(image, place, kind, flags, len(image), address, address, size, size,
                             align)
            image += data
    spare = max(place for place in places if header.unpack_from(image, place)[0] == PT_NOTE)
    header.pack_into(image, spare, PT_LOAD, PF_R, 0, 1 << 24, 1 << 24, 1, 1, align)
    return image


@pytest.mark.parametrize("variables", [{}, {"SP_COLLECTOR_WALK_LINK_MAPS": "1"}])
def test_stacks_are_whole_with_libraries_between_the_loaders_segments(program, variables):
    loader = Path("loader").resolve()
    loader.write_bytes(with_a_hole(loader_of(program)))
    loader.chmod(0o755)
    flags = ["-ldl", "-pthread", f"-Wl,--dynamic-linker={loader}"]
    program = compile_program("asks_libc.c", flags, Path.cwd())

    def libc_lands_in_the_hole():
        listing = run(program, env={"LD_TRACE_LOADED_OBJECTS": "1"}).stdout
        libc, start = (int(re.search(name + r".*\((0x\w+)\)", listing)[1], 16)
                       for name in ("libc.so", "/loader"))
        return start < libc < start + (1 << 24)

    # The kernel aligns the loader to a huge page, and libc sometimes fits in the gap above it.
    assert sum(libc_lands_in_the_hole() for _ in range(20)) >= 10
    collect("-p", "hi", program, 100, env={**os.environ, **variables})
    stacks = folded("test.1.er")
    assert share(stacks, "_start;main;work") == share(stacks, "work") > 0.6
