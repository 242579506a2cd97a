"""What is opened by path picks its level, and installing changes no program's behaviour."""

import os
import shutil

import pytest

from harness import V2, V3, needs, needs_level, output
from samples import LEVEL_H

CPUS = {V2: {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}, V3: {}}
PLUGIN = r"""
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <libgen.h>
    #include <stdio.h>
    #include <string.h>
    #include <unistd.h>
    #include "level.h"
    int helper(void);
    static __thread int starts;
    __attribute__((constructor)) static void start(void) { starts++; }
    const char *level(void) {
      Dl_info self;
      char note[4096];
      dladdr(start, &self);
      snprintf(note, sizeof note, "%s/note", dirname(strdup(self.dli_fname)));
      return starts == 1 && helper() && !access(note, R_OK) ? LEVEL : "broken";
    }
"""
HOST = """
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int count, char **paths) {
      for (int round = 0; round < 2; round++) {
        void *plugin = dlopen(paths[1], RTLD_NOW);
        if (!plugin) return puts(dlerror());
        if (round) printf("%s", ((const char *(*)(void))dlsym(plugin, "level"))());
        dlclose(plugin);
      }
    }
"""


@pytest.fixture(autouse=True)
def two_levels(project):
    needs_level(V3)
    project.configure(levels=[V2, V3])


def add_plugin(project, path="lib/plugins/one.so", flags=""):
    folder = os.path.dirname(path)
    project.spec("pkg", "## VECTORIZE", {"one.c": PLUGIN, "level.h": LEVEL_H, "h.c": "int helper(void) { return 1; }",
                                         "map": "ONE_1 { global: level; local: *; };"}, install=f"""
        mkdir -p %i/lib %i/{folder}; touch %i/{folder}/note
        cc -shared -fPIC -Wl,-soname,libhelper.so h.c -o %i/lib/libhelper.so
        cc $CFLAGS -shared -fPIC {flags} one.c -L%i/lib -lhelper -o %i/{path}
    """)


def compiled(project, source, *flags):
    output(["cc", project.write("own.c", source), *flags, "-o", project.folder / "own"])
    return project.folder / "own"


def at_each_level(*argv, **env):
    return {level: output(argv, env={**cpu, **env}) for level, cpu in CPUS.items()}


def moved(project, name):
    inner = project.prefix(name).relative_to(project.root)
    project.bld("export", name, "--out", "out")
    shutil.rmtree(project.root)
    output([project.folder / "out/install.sh", project.folder / "area"])
    return project.folder / "area" / inner


@pytest.mark.parametrize("path, flags", [("lib/plugins/one.so", ""), ("lib/libone.so", ""),
                                         ("libexec/libone.so.0", "-Wl,-soname,libone.so.0,--version-script=map")])
def test_a_plugin_picks_its_level_by_path_and_when_linked(project, path, flags):
    add_plugin(project, path, flags)
    project.build("pkg")
    project.bld("verify")
    project.bld("audit", "pkg")
    for prefix in (project.prefix("pkg"), None):
        plugin = (prefix or moved(project, "pkg")) / path
        assert at_each_level(compiled(project, HOST), plugin) == {V2: V2, V3: V3}
        linked = compiled(project, '#include <stdio.h>\nchar *level(void);\nint main() { printf("%s", level()); }',
                          plugin, f"-Wl,-rpath,{plugin.parent}")
        assert at_each_level(linked) == {V2: V2, V3: V3}


def test_a_preloaded_library_still_comes_first(project):
    project.spec("pkg", "## VECTORIZE", {"a.c": "int getuid(void) { return __BIGGEST_ALIGNMENT__; }"},
                 install="cc $CFLAGS -shared -fPIC a.c -o %i/shim.so")
    project.build("pkg")
    assert at_each_level("/usr/bin/id", "-ru", LD_PRELOAD=str(project.prefix("pkg") / "shim.so")) == {
        V2: "16\n", V3: "32\n"}


def test_two_python_extensions_of_one_name_stay_apart(project):
    if not os.path.exists("/usr/include/python3.11") and not shutil.which("python3-config", path="/usr/bin"):
        pytest.skip("python3-dev is not installed")
    source = """
        #include <Python.h>
        #include "level.h"
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "core"};
        PyMODINIT_FUNC PyInit_core(void) {
          PyObject *made = PyModule_Create(&module);
          PyModule_AddStringConstant(made, "level", NAME LEVEL);
          return made;
        }
    """
    project.spec("pkg", "## VECTORIZE", {"core.c": source, "level.h": LEVEL_H}, install=r"""
        for name in a b; do
          mkdir -p %i/python/$name
          cc $CFLAGS $(python3-config --includes) -DNAME=\"$name\" -shared -fPIC core.c -o %i/python/$name/core.so
        done
    """)
    project.build("pkg")
    code = "import a.core, b.core; print(a.core.level, b.core.level, end='')"
    assert at_each_level("/usr/bin/python3", "-Bc", code, PYTHONPATH=str(project.prefix("pkg") / "python")) == {
        level: f"a{level} b{level}" for level in CPUS}


def add_solver(project):
    project.spec("pkg", "## VECTORIZE", {"level.h": LEVEL_H, "a.c": """
        #include <stdio.h>
        #include <string.h>
        #include <sys/prctl.h>
        #include <unistd.h>
        #include "level.h"
        int main(void) {
          char self[4096] = "", name[17];
          prctl(PR_GET_NAME, name);
          printf(LEVEL " %s %d", name, readlink("/proc/self/exe", self, 4000) && !access(strcat(self, ".ini"), R_OK));
        }
    """}, install="mkdir %i/bin; cc $CFLAGS a.c -o %i/bin/solver; touch %i/bin/solver.ini")


def test_a_program_keeps_its_name_and_its_neighbours(project):
    add_solver(project)
    project.build("pkg")
    assert at_each_level(project.prefix("pkg") / "bin/solver") == {level: f"{level} solver 1" for level in CPUS}
    project.bld("verify")


def test_a_dependent_copies_the_real_program(project):
    add_solver(project)
    project.spec("user", "BuildRequires: pkg", install="install -Ds $PKG_ROOT/bin/solver %i/bin/other")
    project.build("user")
    assert output([project.prefix("user") / "bin/other"]) == f"{V2} other 0"
    project.spec("user", "BuildRequires: pkg", install="cp $PKG_ROOT/bin/solver %i")
    assert "copy of a launcher" in project.bld("build", "user", "--sandbox", "none", status=1).stderr


@pytest.mark.parametrize("header, flags", [("", ""), ("", "-no-pie"), ("## DEBUG_INFO strip", "-g")])
def test_a_payload_stays_at_the_end(project, header, flags):
    project.spec("pkg", header, {"l.c": "int five(void) { return 5; }", "a.c": """
        #include <stdio.h>
        int five(void);
        int main(void) {
          FILE *self = fopen("/proc/self/exe", "r");
          fseek(self, -five(), SEEK_END);
          for (int c; (c = getc(self)) != EOF;) putchar(c);
        }
    """}, install=f"""
        mkdir %i/bin %i/lib; cc -shared -fPIC l.c -o %i/lib/libl.so
        cc {flags} a.c -L%i/lib -ll -o %i/bin/a; printf cargo >> %i/bin/a
    """)
    project.build("pkg")
    assert output([project.prefix("pkg") / "bin/a"], env={}) == "cargo"


def test_a_library_still_inherits_its_programs_rpath(project):
    project.spec("pkg", "", {
        "a.c": "int load(void);\nint main(void) { return load(); }", "empty.c": "int empty;",
        "l.c": '#include <dlfcn.h>\nextern int empty;\nint load(void) { return !dlopen("p.so", RTLD_NOW) + empty; }'
    }, install="""
        mkdir -p %i/bin %i/lib %i/plugins; cc -shared empty.c -o %i/plugins/p.so; cp %i/plugins/p.so %i/lib/libe.so
        cc -shared -fPIC l.c -L%i/lib -le -o %i/lib/libl.so
        cc a.c -L%i/lib -ll -Wl,--disable-new-dtags,-rpath,%i/lib:%i/plugins -o %i/bin/a
    """)
    project.build("pkg")
    assert output([project.prefix("pkg") / "bin/a"], env={}) == ""


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_wrapper_names_real_programs(project, sandbox):
    project.spec("pkg", "", {"a.c": "#include <stdio.h>\nint main(void) { puts(MAKE); }"}, install=r"""
        echo "$(command -v gcc) $(command -v make) $(gcc -print-file-name=crtbegin.o)" > %i/paths
        cc -DMAKE=\"$(command -v make)\" a.c -o %i/a
    """)
    project.build("pkg", "--sandbox", sandbox)
    prefix = project.prefix("pkg")
    paths = (prefix / "paths").read_text().split() + output([prefix / "a"]).split()
    assert len(paths) == 4
    assert all(os.path.realpath(path).startswith("/usr/") and os.path.exists(path) for path in paths)


def test_a_build_dependency_that_a_script_names_stays_and_travels(project):
    project.spec("shell", "", {"a.c": '#include <stdio.h>\nint main(void) { puts("ran"); }'},
                 install="mkdir %i/bin; cc a.c -o %i/bin/own-sh")
    project.spec("maker", install="mkdir %i/bin")
    project.spec("pkg", "BuildRequires: shell maker",
                 install="mkdir %i/bin; echo '#!'$(command -v own-sh) > %i/bin/a; chmod +x %i/bin/a")
    project.spec("user", "Requires: pkg", install="a > %i/said")
    project.build("user")
    project.bld("gc")
    assert sorted(project.installed()) == ["pkg", "shell", "user"]
    assert "pkg/" in project.bld("remove", "shell", status=1).stderr

    project.bld("cache", "keygen", "site")
    project.bld("cache", "push", "pkg", "--key", "site.key", "--cache", "cache")
    other = ("--root", "other", "--cache", "cache", "--trust", "site.pub")
    assert set(project.build("pkg", *other).values()) == {"downloaded"}
    assert output([project.prefix("pkg", *other) / "bin/a"]) == "ran\n"
    assert output([moved(project, "pkg") / "bin/a"]) == "ran\n"


def test_an_archive_that_a_cmake_config_names_stays(project):
    needs("cmake")
    project.spec("pkg", "", {"a.c": "int a;", "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(pkg C)
        add_library(a STATIC a.c)
        install(TARGETS a EXPORT all DESTINATION lib)
        install(EXPORT all FILE pkgConfig.cmake DESTINATION lib/cmake/pkg)
    """}, build="cmake -B b -DCMAKE_INSTALL_PREFIX=%i; cmake --build b",
                 install="cmake --install b; cp b/liba.a %i/lib/libother.a; cc -shared a.c -o %i/lib/libother.so")
    project.build("pkg")
    assert [path.name for path in project.prefix("pkg").glob("lib/*.a")] == ["liba.a"]


def test_a_library_that_cannot_stand_in_for_the_hosts_stays_out_of_the_search_path(project):
    project.spec("pkg", "", {"z.c": "int own(void) { return 0; }"}, install="""
        mkdir %i/lib; cc -shared -fPIC -Wl,-soname,libz.so.1 z.c -o %i/lib/libz.so.1; ln -s libz.so.1 %i/lib/libz.so
    """)
    assert "stays out of LD_LIBRARY_PATH" in project.bld("build", "pkg").stderr
    project.write("own.c", "int own(void);\nint main(void) { return own(); }")
    script = "git init -q r; echo | git -C r hash-object -w --stdin; cc own.c -L$PKG_ROOT/lib -lz; ./a.out; echo fine"
    assert project.bld("run", "pkg", "--", "sh", "-ec", script).stdout.endswith("fine\n")


PLACE = r"""
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdio.h>
    #include <string.h>
    #include <unistd.h>
    #include "level.h"
    int count;
    /* Its own name, and whether the package's data is where it expects that, some folders up. */
    const char *level(void) {
      static char path[4096], answer[99];
      Dl_info self;
      dladdr(level, &self);
      strcpy(path, self.dli_fname);
      for (int up = UP; up; up--) *strrchr(path, '/') = 0;
      snprintf(answer, sizeof answer, "%s %s %d", LEVEL, strrchr(self.dli_fname, '/'),
               !access(strcat(path, "/share/data"), R_OK));
      return answer;
    }
"""


@pytest.mark.parametrize("folder", ["lib", "lib/deeper/still"])
def test_a_library_sees_its_name_and_what_lies_above_it(project, folder):
    project.spec("pkg", "## VECTORIZE", {"l.c": PLACE, "level.h": LEVEL_H, "host.c": HOST}, install=f"""
        mkdir -p %i/{folder} %i/share; touch %i/share/data; cc host.c -o host
        cc $CFLAGS -DUP={folder.count('/') + 2} -shared -fPIC -Wl,-soname,libl.so.1 l.c -o %i/{folder}/libl.so.1.0
        ln -s libl.so.1.0 %i/{folder}/libl.so.1
    """, check=f"""
        ./host $PKG_ROOT/{folder}/libl.so.1 | grep -x "$BLD_BUILD_LEVEL /libl.so.1 1"
        test -f $PKG_ROOT/.bld/levels
    """)
    project.build("pkg")
    place = project.prefix("pkg") / folder
    host = compiled(project, HOST)
    expected = {level: f"{level} /libl.so.1 1" for level in CPUS}
    assert at_each_level(host, place / "libl.so.1") == expected
    assert at_each_level(host, "libl.so.1", LD_LIBRARY_PATH=str(place)) == expected
    output(["cp", "-rL", place, project.folder / "copy"])
    if folder != "lib":
        assert sorted(os.listdir(place)) == ["libl.so.1", "libl.so.1.0"]


def test_a_library_is_one_copy_by_path_and_by_name_and_a_build_copies_the_real_one(project):
    project.spec("pkg", "## VECTORIZE", {"l.c": PLACE, "level.h": LEVEL_H},
                 install="mkdir %i/lib; cc $CFLAGS -DUP=0 -shared -fPIC -Wl,-soname,libl.so l.c -o %i/lib/libl.so")
    project.spec("user", "BuildRequires: pkg", install="cp $PKG_ROOT/lib/libl.so %i")
    project.build("user", "--sandbox", "none")
    library = project.prefix("pkg") / "lib/libl.so"
    both = compiled(project, """
        #include <dlfcn.h>
        #include <stdio.h>
        int main(int n, char **v) {
          void *first = dlsym(dlopen(v[1], RTLD_NOW), "count"), *second = dlsym(dlopen(v[2], RTLD_NOW), "count");
          printf("%d", first && first == second);
        }
    """)
    for names in (library, "libl.so"), ("libl.so", library):
        assert at_each_level(both, *names, LD_LIBRARY_PATH=str(library.parent)) == {V2: "1", V3: "1"}
    assert output([compiled(project, HOST), project.prefix("user") / "libl.so"]).startswith(V2)


def test_a_plugin_that_takes_no_filter_is_named(project):
    project.spec("pkg", "## VECTORIZE", {"a.c": "int a = __BIGGEST_ALIGNMENT__;"},
                 install="cc $CFLAGS -shared a.c -o %i/signed.so; echo signature >> %i/signed.so")
    assert f"nothing selects the {V3} build of signed.so" in project.bld("build", "pkg").stderr
