"""The symbols that compilers and linkers make up read as the programmer wrote them."""

import random
import re
import shutil
from pathlib import Path

import pytest

from addresses import address_of, locate, some_addresses, symbols
from harness import analyze, collect, functions, need, need_version, program_source, report, run
from host import need_x86_64

DEBUG = pytest.mark.parametrize("debug", ["-g", "-g0"])


def frames(binary, pattern):
    """The function with the frame at the start of each symbol that matches, by symbol."""
    table = [row for row in symbols(binary) if re.search(pattern, row[0])]
    chains = locate(binary, [address for _, address, _ in table], env={"LONG_NAMES": "1"})
    return {row[0]: chain[-1] for row, chain in zip(table, chains)}


def names(binary, pattern):
    return sorted(frame.name for frame in frames(binary, pattern).values())


def fortran(build, debug):
    return build("made_up_names.f90", debug, "-fopenmp", "-fno-inline", "-O1", compiler="gfortran")


@pytest.mark.parametrize("debug, own", [
    ("-g", ["driver", "outside", "solver::smooth::step"]),
    ("-g0", ["MAIN__", "outside_", "step"]),
])
def test_fortran_procedures(build, debug, own):
    binary = fortran(build, debug)
    assert names(binary, "MOD|MAIN|outside|step") == sorted([
        *own, "solver::details::hidden", "solver::relax", "solver::smooth",
        "solver::smooth::{omp#0}"])
    collect("-o", "run.er", "-p", "hi", binary)
    for typed in ("smooth", "SMOOTH", "solver::smooth", "__solver_MOD_smooth", "outside",
                  "outside_", "step"):
        analyze("run.er", "-csingle", typed, "-disasm", typed)
    for pattern in ("solver::smooth", "__solver_MOD_smooth"):
        assert own[2] in functions("run.er", "-filters", f'FNAME("{pattern}") SOME IN STACK')


@DEBUG
def test_ada_subprograms(debug):
    need("gnatmake")
    run("gnatmake", "-O0", debug, program_source("made_up_names.adb"))
    assert names("made_up_names", "^(_ada_made|made_up_names__)") == [
        "made_up_names", 'made_up_names."+"', "made_up_names.store", "made_up_names.store#2"]


def cxx(build, compiler, debug, attribute="noinline"):
    """Clang's program becomes a library, because its OpenMP runtime may be missing."""
    need_version((14,) if "clang" in compiler else (11,), compiler, "--version")  # For coroutines.
    flags = ("-shared", "-fPIC", "-fopenmp=libomp", "-nostdlib") if "clang" in compiler else (
        "-fopenmp",)
    return build("made_up_names.cc", "-std=c++20", debug, *flags,
                 f"-DLAMBDA_ATTRIBUTE=__attribute__(({attribute}))", compiler=compiler)


@DEBUG
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_coroutines_regions_and_lambdas(build, compiler, debug):
    binary = cxx(build, compiler, debug)
    parts = frames(binary, "produce")
    assert len(parts) >= 3
    assert len({frame.function for frame in parts.values()}) == 1
    assert names(binary, "produce")[0] == "app::produce(int)"

    (region,) = names(binary, r"omp_fn|omp_outlined(?!.*debug)")
    has_host = compiler == "g++" or debug == "-g"
    assert region.endswith("app::spread(int)::{omp#0}" if has_host else "{omp#0}")

    for pattern in ("^_ZZ4main", "^_Z3run"):
        assert len(set(names(binary, pattern))) == 2


def test_lambdas_match_whether_or_not_they_are_inlined(build):
    for attribute in ("noinline", "always_inline"):
        collect("-o", f"{attribute}.er", "-p", "hi", cxx(build, "g++", "-g", attribute))
        rows = functions(f"{attribute}.er", "-metrics", "i.totalcpu")
        first, second = (rows[f"main::{{lambda#{n}}}::operator()"]["i.totalcpu"] for n in (1, 2))
        assert 2 < second / first < 4.5
    rows = report("noinline.er", "always_inline.er", "-compare", "on", "-functions")["rows"]
    assert sum(row["name"].startswith("main::{lambda") for row in rows) == 2


@pytest.fixture(scope="module", params=[(debug, mangling) for debug in "20" for mangling in (
    (), ("-Csymbol-mangling-version=v0",))])
def closures(request, tmp_path_factory):
    """Builds before the test changes HOME, under which rustup keeps the compiler."""
    need("rustc")
    debug, mangling = request.param
    output = tmp_path_factory.mktemp("program") / "closures"
    run("rustc", f"-Cdebuginfo={debug}", *mangling, program_source("closures.rs"), "-o", output)
    return output, debug, mangling


def test_rust_closures(closures):
    binary, debug, mangling = closures
    found = [name for name in names(binary, "8closures4main")
             if name.startswith("closures::main::")]
    assert len(set(found)) == 3
    if mangling or debug == "2":
        assert found == ["closures::main::{closure#0}", "closures::main::{closure#1}",
                         "closures::main::{closure#1}::{closure#0}"]


@DEBUG
@pytest.mark.parametrize("folder", ["gcc", "lld", "gold", "mold"])
def test_folded_code_says_whose_it_may_be(build, folder, debug):
    if folder == "gcc":
        flags = ("-DLINKAGE=static",)
    else:
        need(f"ld.{folder}")
        flags = ("-DLINKAGE=", "-fno-ipa-icf", "-ffunction-sections", f"-fuse-ld={folder}",
                 "-Wl,--icf=all")
    binary = build("identical.c", debug, *flags, compiler="gcc")
    assert address_of(binary, "idle") == address_of(binary, "busy")
    assert set(names(binary, "^(idle|busy)$")) == {"busy {or identical idle}"}
    # mold does not keep the mark of a weak symbol, so there that alias cannot be told.
    assert set(names(binary, "single")) == {
        "other_name {or identical single}" if folder == "mold" else "single"}

    collect("-o", "run.er", "-p", "hi", binary)
    for name in ("idle", "busy"):
        analyze("run.er", "-csingle", name, "-disasm", name)
        assert "busy {or identical idle}" in functions(
            "run.er", "-filters", f'FNAME("{name}") SOME IN STACK')


def test_code_that_a_thunk_jumps_to_may_be_the_thunks(build):
    binary = build("identical.c", "-DLINKAGE=", "-DTHUNKS", compiler="gcc")
    sizes = {name: size for name, _, size in symbols(binary) if name in ("idle", "busy")}
    if min(sizes.values()) > 9:
        pytest.skip("this GCC made no thunk")
    assert names(binary, f"^{max(sizes, key=sizes.get)}$") == ["busy {or identical idle}"]


def test_a_strong_alias_is_not_folded_code():
    Path("app.c").write_text('int main(void) { return 0; }\n'
                             'int begin(void) __attribute__((alias("main")));\n')
    for debug in ("-g", "-g0"):
        run("cc", "-O2", debug, "app.c", "-o", "app")
        assert set(names("app", "^main$")) <= {"main", "begin"}


# Each comment says which function the instruction is in.
GAS = """
.globl first
first:  mov $9, %ecx    # first
again:  dec %ecx        # first
        jz tail         # first
        jmp test        # first
body:   inc %eax        # first
test:   jnz body        # first
        call helper     # first
        ret             # first
tail:   ret             # first
helper: dec %ecx        # helper
        jnz helper      # helper
done:   ret             # helper
lonely: dec %ecx        # lonely
        jnz lonely      # lonely
        ret             # lonely
"""
NASM = """
global first:function hidden
global second:function hidden
first:  mov ecx, 9      ; first
.row:   dec ecx         ; first
        ret             ; first
.table: jmp .row        ; first
second: dec ecx         ; second
.end:   ret             ; second
"""


@pytest.mark.parametrize("text, assembler", [(GAS, ("as",)), (GAS, ("as", "-g")),
                                             (NASM, ("nasm", "-felf64")),
                                             (NASM, ("nasm", "-felf64", "-g"))],
                         ids=["gas", "gas-g", "nasm", "nasm-g"])
def test_labels_are_part_of_their_function(text, assembler):
    need_x86_64("the code is for x86-64")
    need(assembler[0])
    Path("code.s").write_text(text)
    run(*assembler, "code.s", "-o", "code.o")
    run("ld", "-e", "first", "code.o", "-o", "app")
    listing = run("objdump", "-d", "--no-show-raw-insn", "app").stdout
    addresses = [int(address, 16) for address in re.findall(r"(?m)^ +(\w+):\t", listing)]
    assert [chain[-1].name for chain in locate("app", addresses)] == re.findall(
        r"[#;] (\w+)", text)


def split_program(compiler, version, packer, *flags):
    """Builds "app" from two units and packs them. Returns addresses, and their chains before."""
    need(compiler, packer)
    if version == 5:
        need_version((13,), packer, "--version")
    for part in (1, 2):
        run(compiler, "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", *flags, f"-DPART={part}", "-c",
            program_source("namesakes.c"), "-o", f"{part}.o")
    run(compiler, "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", *flags, "-c", "-DLINKAGE=",
        "-Dmain=third", f"-I{program_source('burn.h').parent}", program_source("identical.c"),
        "-o", "3.o")
    run(compiler, "1.o", "2.o", "3.o", "-o", "app")
    addresses = some_addresses("app", 400)
    loose = [[frame[1:] for frame in chain] for chain in locate("app", addresses)]
    assert any(len(chain) > 1 for chain in loose)
    run(packer, "-e", "app", "-o", "app.dwp")
    for path in Path().glob("*.dwo"):
        path.unlink()
    return addresses, loose


# GNU dwp cannot pack DWARF 5, and llvm-dwp 14 may hang on GCC's.
@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", 4, "dwp"), ("gcc", 4, "llvm-dwp"), ("clang", 4, "dwp"), ("clang", 5, "llvm-dwp")])
def test_a_package_reads_as_its_dwo_files(compiler, version, packer):
    addresses, loose = split_program(compiler, version, packer)

    def answers(*folders):
        return [[frame[1:] for frame in chain] for chain in locate("app", addresses, *folders)]

    assert answers() == loose
    Path("store").mkdir()
    shutil.move("app.dwp", "store")
    assert answers() != loose
    run("objcopy", "--compress-debug-sections", "store/app.dwp")
    assert answers("store") == loose


def test_a_damaged_package_loses_no_lines():
    addresses, loose = split_program("gcc", 4, "dwp")
    whole = Path("app.dwp").read_bytes()
    index = re.search(r"cu_index +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", "app.dwp").stdout)
    start, size = int(index[1], 16), int(index[2], 16)
    generator = random.Random(1)
    for _ in range(25):
        damaged = bytearray(whole)
        for _ in range(6):
            damaged[start + generator.randrange(size)] = generator.choice([0, 1, 255])
        Path("app.dwp").write_bytes(damaged)
        assert [chain[0].line for chain in locate("app", addresses)] == [
            chain[0][2] for chain in loose]


def test_a_package_is_archived():
    need("dwp")
    Path("app.c").write_text('#include "burn.h"\n'
                             "static inline void inlined(void) { BURN(50); }\n"
                             "int main(void) { inlined(); }\n")
    run("cc", "-O2", "-gdwarf-4", "-gsplit-dwarf", f"-I{program_source('burn.h').parent}", "-c",
        "app.c")
    run("cc", "app.o", "-o", "app")
    run("dwp", "-e", "app", "-o", "app.dwp")
    Path("app.dwo").unlink()
    collect("-o", "run.er", "-p", "hi", "./app")
    for name in ("app", "app.dwp"):
        Path(name).unlink()
    assert "inlined" in functions("run.er")
