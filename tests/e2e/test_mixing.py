"""Levels never meet across an interface that depends on the level."""

import json
import os
import shutil

import pytest

from harness import V2, V3, needs_level, output
from samples import LEVEL_H

NO_V3 = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}
WIDE = "#ifdef __AVX__\n#define WIDTH 8\n#else\n#define WIDTH 4\n#endif\n"
RECORD = "struct record { int pad[WIDTH]; int value; };\nconst char *dep_level();\nint get(record *);\n"
MAIN = """
    #include <dep.h>
    #include <stdio.h>
    int main() { record all[2] = {}; all->value = 42; printf("%d %s", get(all), dep_level()); }
"""


@pytest.fixture(autouse=True)
def two_levels(project):
    needs_level(V3)
    project.configure(levels=[V2, V3])


def add_dep(project, text=WIDE + RECORD, header="## VECTORIZE", before="", flags=""):
    source = '#include "dep.h"\n#include "level.h"\nint get(record *r) { return r->value; }\n' \
             "const char *dep_level() { return LEVEL; }"
    project.spec("dep", header, {"dep.h": text, "level.h": LEVEL_H, "dep.cc": source},
                 build=f"{before}\nc++ $CXXFLAGS {flags} -shared -fPIC -Wl,-soname,libdep.so.1 dep.cc -o libdep.so.1",
                 install="install -Dt %i/lib libdep.so.1; ln -s libdep.so.1 %i/lib/libdep.so\n"
                         "install -Dm644 -t %i/include dep.h")


def add_app(project, header="", flags="", link=""):
    project.spec("app", f"Requires: dep\n{header}", {"app.cc": MAIN}, install="install -Dt %i/bin app",
                 build=f"c++ $CXXFLAGS {flags} -I$DEP_ROOT/include app.cc -L$DEP_ROOT/lib -ldep {link} -o app",
                 check="app | grep ^42")


def rule(project, name):
    return project.json("audit", name, "--level", V3)["variants"][0]["mixing"]["rule"]


def answers(project):
    """With nothing set on an old and a new CPU, and in the package's environment."""
    app = project.prefix("app") / "bin/app"
    return [output([app], env=NO_V3), output([app], env={}), project.bld("run", "app", "--", "app").stdout]


@pytest.mark.parametrize("text, before", [
    (WIDE + RECORD, ""),
    ("#include <windows.h>\n" + WIDE + RECORD, "mkdir own; touch own/windows.h; CXXFLAGS+=' -Iown'"),
    ("#define WIDTH (__BIGGEST_ALIGNMENT__ / 4)\n" + RECORD, ""),
    ("#define WIDTH 4\n" + RECORD, f"[ $BLD_BUILD_LEVEL = {V2} ] || sed -i s/4/8/ dep.h")])
def test_a_baseline_program_gets_the_baseline(project, text, before):
    add_dep(project, text, before=before)
    add_app(project, flags="-I$(mkdir own; touch own/windows.h; echo own)")
    project.build("app")
    assert answers(project) == [f"42 {V2}"] * 3
    assert project.bld("run", "app", "--level", V3, "--", "app").stdout == f"42 {V2}"
    assert rule(project, "dep") == "bound" and "dep.h" in project.bld("audit", "dep").stdout
    project.bld("verify")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_vectorized_program_gets_its_own_level(project, sandbox):
    add_dep(project)
    add_app(project, "## VECTORIZE")
    project.build("app", "--sandbox", sandbox)
    assert answers(project) == [f"42 {V2}", f"42 {V3}", f"42 {V3}"]
    assert project.bld("run", "app", "--level", V2, "--", "app").stdout == f"42 {V2}"
    assert rule(project, "app") == "bound"


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_level_that_the_dependency_lacks_is_withheld(project, sandbox):
    add_dep(project, header="")
    add_app(project, "## VECTORIZE")
    assert "dep has no x86-64-v3 variant" in project.bld("build", "app", "--sandbox", sandbox).stderr
    assert answers(project) == [f"42 {V2}"] * 3 and rule(project, "app") == "withheld"
    assert project.build("app")["app", V3] == "reused"
    project.bld("verify")


def test_a_library_of_one_level_holds_the_whole_process(project):
    add_dep(project)
    project.spec("middle", "Requires: dep", {"m.cc": "#include <dep.h>\nint middle() { record r{}; return get(&r); }"},
                 install="mkdir %i/lib; c++ $CXXFLAGS -shared -fPIC -I$DEP_ROOT/include m.cc -L$DEP_ROOT/lib -ldep"
                         " -o %i/lib/libmiddle.so")
    add_app(project, "## VECTORIZE\nRequires: middle", link="-L$MIDDLE_ROOT/lib -Wl,--no-as-needed -lmiddle")
    project.build("app")
    assert answers(project) == [f"42 {V2}"] * 3


@pytest.mark.parametrize("text, header", [
    ("#include <math.h>\n#include <random>\n#ifdef __AVX__\n#include <immintrin.h>\n#endif\n#define WIDTH 4\n", ""),
    (WIDE.replace("WIDTH", "UNUSED") + "#define WIDTH 4\n", "## MIXES_LEVELS")])
def test_other_libraries_still_give_every_program_the_best_level(project, text, header):
    add_dep(project, text + RECORD, f"## VECTORIZE\n{header}")
    add_app(project)
    project.build("app")
    assert answers(project) == [f"42 {V2}", f"42 {V3}", f"42 {V3}"] and rule(project, "dep") == "free"


def test_eigen_in_a_dev_area_and_in_programs_compiled_there(project):
    if not os.path.exists("/usr/include/eigen3"):
        pytest.skip("libeigen3-dev is not installed")
    text = "#include <Eigen/Core>\n" + RECORD.replace("int pad[WIDTH];", "int id; Eigen::Vector4d point;")
    eigen = "-I/usr/include/eigen3"
    add_dep(project, text, flags=eigen)
    add_app(project, "## VECTORIZE", eigen)
    project.build("app")
    project.bld("export", "app", "--out", "out")
    shutil.rmtree(project.root)
    output([project.folder / "out/install.sh", project.folder / "area"])
    project.write("own.cc", MAIN)
    compile_own = f"c++ {eigen} own.cc -o own -I$DEP_ROOT/include -ldep"
    script = f""". area/env.sh; app; echo
        {compile_own} -L$DEP_ROOT/lib && ./own; echo
        {compile_own} -march={V3} -L$DEP_X86_64_V3_ROOT/lib && ./own"""
    assert output(["bash", "-ec", script], cwd=project.folder).splitlines() == [f"42 {V3}", f"42 {V2}", f"42 {V3}"]


def test_an_earlier_root_that_mixes_is_found_and_mended(project):
    """Such a root is one whose variants are free, and have no record of that."""
    add_dep(project, header="## VECTORIZE\n## MIXES_LEVELS")
    add_app(project, "## VECTORIZE")
    project.spec("plain", "## VECTORIZE", {"a.c": "int a;"},
                 install="mkdir %i/{lib,include}; cc -shared a.c -o %i/lib/liba.so; echo 'int a;' > %i/include/a.h")
    project.build("app", "plain")
    for path in project.root.glob("*/*/*/*/.bld/manifest.json"):
        manifest = json.loads(path.read_text())
        del manifest["mixes_levels"]
        for variant in manifest["variants"]:
            del variant["mixing"], variant["lineage"]
            variant["reads"] = {}
        path.write_text(json.dumps(manifest))
    found = {p["name"]: [problem["kind"] for problem in p["problems"]]
             for p in project.json("verify", status=1)["packages"]}
    assert found == {"app": ["mixes"], "dep": ["mixes"], "plain": []}
    results = project.build("app", "plain")
    assert [results[name, V3] for name in ("dep", "app", "plain")] == ["built", "built", "reused"]
    project.bld("verify")


EIGEN = """
    #include <eigen3/Eigen/Core>
    double NAME(int n) { Eigen::MatrixXd m = Eigen::MatrixXd::Identity(n, n), square = m * m; return square.sum(); }
"""


@pytest.mark.parametrize("dep, app, name, expected", [("## VECTORIZE", "", "dep", "bound"),
                                                      ("", "## VECTORIZE", "app", "withheld")])
def test_a_header_of_the_host_that_both_use_only_inside(project, dep, app, name, expected):
    if not os.path.exists("/usr/include/eigen3"):
        pytest.skip("libeigen3-dev is not installed")
    project.spec("dep", dep, {"a.cc": EIGEN.replace("NAME", "fit")},
                 install="mkdir %i/lib; c++ $CXXFLAGS -O0 -shared -fPIC a.cc -o %i/lib/libdep.so")
    main = '#include <stdio.h>\ndouble fit(int);\nint main() { printf("%g", own(21) + fit(21)); }'
    project.spec("app", f"Requires: dep\n{app}", {"a.cc": EIGEN.replace("NAME", "own") + main},
                 install="mkdir %i/bin; c++ $CXXFLAGS -O0 a.cc -ldep -o %i/bin/app")
    project.build("app")
    assert answers(project) == ["42"] * 3 and rule(project, name) == expected
    assert "/usr/include/eigen3/" in project.bld("audit", name).stdout


@pytest.mark.parametrize("text, folder", [
    ("typedef double wide __attribute__((vector_size(32)));\ndouble sum(wide);", "include"),
    ("#include <immintrin.h>\nstruct pair { __m256d both; };", "include"),
    (WIDE + RECORD, "include/c++")])
def test_headers_with_the_same_text_may_differ_too(project, text, folder):
    project.spec("dep", "## VECTORIZE", {"dep.h": text, "a.c": "int a;"},
                 install=f"install -Dm644 -t %i/{folder} dep.h; cc $CFLAGS -shared a.c -o %i/libdep.so")
    project.build("dep")
    assert rule(project, "dep") == "bound"


@pytest.mark.parametrize("text, expected", [
    ("enum { vector_size = 4 };\nstruct record { int pad[vector_size], value; };", "free"),
    (WIDE.replace("WIDTH", "vector_size") + "struct record { int pad[vector_size], value; };", "bound")])
def test_a_constant_may_have_the_name_of_the_attribute_for_vectors(project, text, expected):
    add_dep(project, text)
    project.build("dep")
    assert rule(project, "dep") == expected


def test_a_macro_of_a_private_source_may_put_the_attribute_for_vectors_together(project):
    source = "#define WITH(name, n) __attribute__((name(n)))\nstruct pair { double all WITH(vector_size, 32); };"
    project.spec("dep", "## VECTORIZE", {"a.c": source + "\ndouble first(struct pair p) { return p.all[0]; }"},
                 install="mkdir %i/lib; cc $CFLAGS -shared -fPIC a.c -o %i/lib/libdep.so")
    project.build("dep")
    assert rule(project, "dep") == "bound"


@pytest.mark.parametrize("name", ["varargs.h", "libc-header-start.h"])
def test_a_header_with_a_name_from_the_toolchain_does_not_excuse_its_neighbours(project, name):
    project.spec("dep", "## VECTORIZE", {"dep.h": WIDE + RECORD, name: "\n", "a.c": "int a;"},
                 install="install -Dm644 -t %i/include *.h; cc $CFLAGS -shared a.c -o %i/libdep.so")
    project.build("dep")
    assert rule(project, "dep") == "bound"


def test_a_record_that_only_a_macro_of_the_sources_brings_out(project):
    add_dep(project, f"#ifdef WANTS_RECORD\n{WIDE}{RECORD}#endif\n", before="sed -i '1i#define WANTS_RECORD' dep.cc")
    add_app(project, flags="-DWANTS_RECORD")
    project.build("app")
    assert answers(project) == [f"42 {V2}"] * 3 and "the record at dep.h:7" in project.bld("audit", "dep").stdout


@pytest.mark.parametrize("more, expected", [("", "free"), ("struct other { int pad[WIDTH]; };", "bound")])
def test_a_second_header_that_makes_everything_inline(project, more, expected):
    text = f"#ifdef INLINE_ALL\n{WIDE}static int width(void) {{ return WIDTH; }}\n#endif\n"
    project.spec("dep", "## VECTORIZE", {"dep.h": text, "a.c": '#define INLINE_ALL\n#include "dep.h"',
                                         "inline.h": f'#define INLINE_ALL\n#include "dep.h"\n{more}'},
                 install="install -Dm644 -t %i/include *.h; cc $CFLAGS -shared a.c -o %i/libdep.so")
    project.build("dep")
    assert rule(project, "dep") == expected


def test_a_bound_program_that_opens_plugins_runs_at_its_level_only_on_request(project):
    add_dep(project)
    add_app(project, "## VECTORIZE", link="-Wl,-u,dlopen")
    assert "nothing selects" in project.bld("build", "app").stderr
    assert answers(project) == [f"42 {V2}"] * 3 and "only with --level" in project.bld("audit", "app").stdout
    assert project.bld("run", "app", "--level", V3, "--", "app").stdout == f"42 {V3}"


def test_a_system_package_with_such_a_header_keeps_its_users_at_the_baseline(project):
    vendor = project.write("vendor/include/dep.h", WIDE + RECORD).parents[1]
    source = project.write("vendor/lib/a.cc", '#include "dep.h"\nint get(record *r) { return r->value; }\n'
                                              'const char *dep_level() { return "vendor"; }')
    output(["c++", "-shared", "-fPIC", f"-I{vendor}/include", source, "-o", vendor / "lib/libdep.so"])
    project.configure(levels=[V2, V3], system={"dep": {"prefix": str(vendor), "version": "1"}})
    add_app(project, "## VECTORIZE")
    project.build("app")
    assert answers(project) == ["42 vendor"] * 3 and rule(project, "app") == "withheld"
