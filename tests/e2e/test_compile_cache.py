"""The compile cache saves time, and never changes a result."""

import shutil

import pytest

from audit_samples import KERNEL
from harness import needs, output
from repository import Repository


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
