"""The compile cache saves time, and never changes a result."""

import shutil

import pytest

from audit_samples import KERNEL
from harness import needs, output
from repository import Repository
from trees import content_of


def counts(project):
    audit = project.manifest("pkg")["variants"][0]["audit"]
    return audit["cache_hits"], audit["cache_misses"]


def test_after_an_edit_only_what_holds_the_prefix_is_compiled(project):
    files = {"plain.c": "int plain(void) { return 0; }", "where.c": "const char *where = PREFIX;"}
    build = """for file in *.c; do cc $CFLAGS -DPREFIX='"%i"' -c $file; done"""
    project.spec("pkg", files=files, build=build)
    assert "Compile cache" not in project.bld("build", "pkg").stdout
    project.spec("pkg", files=files, build=build, install="true")
    assert "Compile cache: 1 of 2 compiles" in project.bld("build", "pkg").stdout
    assert counts(project) == (1, 1)
    assert "Compile cache" not in project.bld("build", "pkg").stdout


@pytest.mark.parametrize("use", ["sizeof PREFIX + PREFIX[sizeof PREFIX - 2] + PREFIX[sizeof PREFIX - 3]",
                                 "__builtin_strcpy(text, PREFIX)[0]"])
def test_a_prefix_that_the_compiler_takes_apart_gives_a_miss(project, use):
    for install in ("", "true"):
        project.spec("pkg", files={"p.c": f'#include "config.h"\nint p(char *text) {{ return {use}; }}'},
                     build="""echo '#define PREFIX "%i"' >config.h; cc -O2 -c p.c""", install=install)
        project.build("pkg")
        assert counts(project) == (0, 1)


def test_the_tests_of_configure_are_replayed_while_they_would_give_the_same(project):
    def answers(library, install):
        project.spec("pkg", files={"conftest.c": "int v(void);\nint main(void) { return v(); }"}, build=f"""
            echo 'int {library}' >v.c && cc -c v.c && ar rcD libv.a v.o
            {{ cc -v -o conftest conftest.c -L. -lv 2>log && ./conftest; }} || echo $? >status""",
                     install=f"cp log status %i{install}")
        project.build("pkg")
        # The log names gcc's temporary files, so only a replay repeats it.
        return [(project.prefix("pkg") / name).read_text() for name in ("status", "log")]

    first = answers("v(void) { return 7; }", "")
    assert first[0] == "7\n" and answers("v(void) { return 7; }", "/") == first
    assert answers("v(void) { return 8; }", "")[0] == "8\n"
    failed = answers("other;", "")
    assert failed[0] == "1\n" and answers("other;", "/") != failed


def test_a_dependency_that_the_compiler_only_loads_gives_no_miss(project):
    for step in ("", "true"):
        project.spec("dep", install=f"mkdir %i/lib; echo 'int d;' | cc -shared -xc - -o %i/lib/libd.so\n{step}")
        project.spec("pkg", "Requires: dep", {"p.c": "int p;"}, build="LD_PRELOAD=$DEP_ROOT/lib/libd.so cc -c p.c")
        project.bld("build", "pkg", "--no-cutoff")
    assert counts(project) == (1, 0)


def all_counts(project):
    audit = project.manifest("pkg")["variants"][0]["audit"]
    return audit["cache_hits"] + audit["other_hits"], audit["cache_misses"] + audit["other_misses"]


def build_over_two_libraries(project, header="int d(void);", **spec):
    """The dependency's library changes, and its headers do not. Returns the package's files as replayed."""
    for number in "12":
        project.spec("dep", files={"d.h": header, "d.c": f"int d(void) {{ return {number}; }}",
                                   "m.f90": "module m\ninteger, parameter :: k = 7\nend\n"}, install="""
            mkdir %i/lib %i/include; cp d.h %i/include; gfortran -c m.f90 -J%i/include
            cc -shared -fPIC d.c -o %i/lib/libd.so
            cp -L /usr/lib/x86_64-linux-gnu/libz.so.1 %i/lib; cat d.c >>%i/lib/libz.so.1""",
                     header="## DISPATCHES lib/*")
        project.spec("pkg", "Requires: dep", **spec)
        project.build("pkg")
    counted, replayed = all_counts(project), content_of(project.prefix("pkg"))
    project.configure(compile_cache=False)
    project.build("pkg", "--rebuild")
    assert content_of(project.prefix("pkg")) == replayed
    return counted


COPY = "#include <string.h>\nchar *copy(char *to) {{ return strcpy(to, {}); }}\n"


@pytest.mark.parametrize("header, options, hits", [
    ("int d(void);", "", 1),
    ("int d(void);", "-MD -MF p.rule", 1),
    ("#include <assert.h>\n/* Do not use __DATE__ here. */", "", 1),
    (COPY.format("__FILE__"), "", 0),
    (COPY.format("__builtin_FILE()"), "", 0),
    ("int f(void) { return 1; }", "-g", 0),
    ("int f(void) { return 1; }", "-g -gz", 0),
    ("int f(void) { return 1; }", "-flto -frandom-seed=1", 0)])
def test_a_header_of_a_dependency_gives_a_hit_unless_its_path_may_be_in_the_object(project, header, options, hits):
    assert build_over_two_libraries(project, header, files={"p.c": "#include <d.h>\n"}, install="cp p.* %i",
                                    build=f"cc -O2 {options} -I$DEP_ROOT/include -c p.c") == (hits, 1 - hits)


def test_links_and_fortran_are_replayed(project):
    files = {"own.f90": "module own\nuse m\nend\n", "p.f90": "use own\nprint *, k\nend\n",
             "q.c": "int d(void); int main(void) { return d(); }"}
    assert build_over_two_libraries(project, files=files, install="cp p q own.mod %i", build="""
        gfortran -I$DEP_ROOT/include -c own.f90; gfortran -c p.f90; gfortran own.o p.o -L$DEP_ROOT/lib -o p
        cc -c q.c; cc q.o -L$DEP_ROOT/lib -ld -o q""") == (4, 1)


@pytest.mark.parametrize("files, build", [
    ({"CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(p C)\ninclude(CheckTypeSize)\n"
                        "check_type_size(long L)\ncheck_type_size(short S)\nfile(WRITE ../said \"${L} ${S}\")\n"},
     "mkdir s; mv CMakeLists.txt s; cmake -S s -B b"),
    ({"meson.build": "project('p', 'c')\ncc = meson.get_compiler('c')\n"
                     "message('sizes', cc.sizeof('long'), cc.sizeof('short'))\n"},
     "meson setup b | sed -n 's/.*sizes //p' >said")])
def test_the_tests_of_cmake_and_meson_are_replayed(project, files, build):
    needs(build.split()[0].replace("mkdir", "cmake"))
    hits, misses = build_over_two_libraries(project, files=files, build=build, install="cp said %i")
    assert (project.prefix("pkg") / "said").read_text().strip() == "8 2" and hits >= 3 and misses <= 1


@pytest.mark.parametrize("compiler, hits", [("g++", 2), ("clang++", 0)])
def test_a_precompiled_header(project, compiler, hits):
    needs(compiler)
    files = {"a.cc": "int a;"}
    build = f"echo '#include <vector>' >all.h; {compiler} -x c++-header -c all.h -o all.h.gch\n" \
            f"{compiler} -include all.h -c a.cc"
    assert build_over_two_libraries(project, files=files, build=build, install="cp a.o %i")[0] >= hits


def test_nvcc_is_cached_by_its_architectures(project):
    if not shutil.which("nvcc") and not shutil.which("/usr/local/cuda/bin/nvcc"):
        pytest.skip("nvcc is not installed")

    def build(archs, install):
        project.configure(cuda_archs=archs)
        project.spec("pkg", "## CUDA", {"k.cu": KERNEL}, build="nvcc $NVCCFLAGS -c k.cu", install=install)
        project.build("pkg")
        return counts(project)

    assert build([75], "cp k.o %i") == (0, 1)
    first = (project.prefix("pkg") / "k.o").read_bytes()
    assert build([75], "cp k.o %i/") == (1, 0)
    assert (project.prefix("pkg") / "k.o").read_bytes() == first
    assert build([90], "cp k.o %i") == (0, 1)


MAIN = '#include <stdio.h>\n{}\nint main(void) {{ printf("%d", V); }}\n'
FROM_FILE = 'extern const char v[];\n__asm__("v: {}");\n#define V v[0]'


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("head, first, second", [
    ("#include <v.h>", "echo '#define V 1' > late/v.h", "echo '#define V 2' > early/v.h"),
    ("#if __has_include(<v.h>)\n#define V 2\n#else\n#define V 1\n#endif", "true", "touch late/v.h"),
    (FROM_FILE.format(r'.incbin \"v\"'), r"printf '\1' > v", r"printf '\2' > v"),
    (FROM_FILE.format(r'.include \"v\"'), "echo .byte 1 > v", "echo .byte 2 > v"),
    ("#include <v.h>", "echo '#define V 1' > late/v.h; echo '#define V 2' > v.h", "export CPATH=.; rm late/v.h"),
])
def test_whatever_a_compile_depends_on_gives_a_miss(project, compiler, head, first, second):
    def build(steps, install=""):
        project.spec("pkg", build=f"mkdir early late\ncat > p.c <<'END'\n{MAIN.format(head)}END\n{steps}\n"
                                  f"{compiler} $CFLAGS -fPIE -Iearly -Ilate -c p.c".replace("%", "%%"),
                     install=f"cc p.o -o %i/p\n{install}")
        project.build("pkg")
        return output([project.prefix("pkg") / "p"]), counts(project)

    needs(compiler)
    assert build(first) == ("1", (0, 1))
    assert build(first, "true") == ("1", (1, 0))
    assert build(f"{first}\n{second}") == ("2", (0, 1))


def test_a_hit_shows_the_warnings_again_and_a_damaged_entry_is_a_miss(project):
    def build(install):
        project.spec("pkg", files={"p.c": "#warning mind this\nint p;"}, build="cc -c p.c",
                     install=f"cp p.o %i{install}")
        project.build("pkg")
        assert "mind this" in project.bld("log", "pkg").stdout
        return counts(project), (project.prefix("pkg") / "p.o").read_bytes()

    made = build("")[1]
    assert build("/") == ((1, 0), made)
    [entry] = (project.folder / "home/.cache/bld/ccache").glob("pkg/*/*")
    entry.write_bytes(entry.read_bytes().replace(b"GCC", b"gcc"))
    assert build("/.") == ((0, 1), made)


def test_a_ci_run_reads_the_cache_and_cannot_write_to_it(project):
    def state():
        return {path: path.stat().st_mtime_ns for path in (project.folder / "home/.cache/bld/ccache").rglob("*")}

    files = {"a.c": "int a;", "b.c": "int b;"}
    project.spec("pkg", files=files, build="cc -c a.c")
    project.build("pkg")
    before = state()
    repository = Repository(project)
    repository.branch()
    project.spec("pkg", files=files, build="cc -c a.c\ncc -c b.c\n! touch /bld-work/shim/shared-cache/planted")
    repository.test()
    assert counts(project) == (1, 1) and state() == before
