"""A declared dependency is found, by a build and by a user, with no option that names it."""

import pytest

from harness import needs

LOW = {
    "low.h": '#include "parts/number.h"\nint low(void);\n', "number.h": "#define NUMBER 3\n",
    "low.c": "int low(void) { return 4; }", "low.m4": "AC_DEFUN([LOW_CHECK], [echo macro > found])\n",
    "low.f90": "module grid\ninteger, parameter :: n = 5\nend\nmodule own\ninteger, parameter :: m = -1\nend\n",
}
INSTALL_LOW = """
    cc $CFLAGS -fPIC -c low.c
    gfortran -c low.f90 -o modules.o
    install -Dt %i/include low.h; install -Dt %i/include/parts number.h; install -Dt %i/share/aclocal low.m4
    install -Dt %i/lib/fortran *.mod; install -D /dev/null %i/share/man/man3/low.3
    cc -shared low.o -o %i/lib/liblow.so; ar rc %i/lib/liblow.a low.o; ar rc %i/lib/libonly.a low.o
    mkdir %i/share/pkgconfig
    printf 'Name: low\\nDescription: d\\nVersion: 1\\nCflags: -I%i/lib/fortran\\n' > %i/share/pkgconfig/low.pc
"""
USE_C = '#include <low.h>\nint main(void) { return NUMBER + low() != 7; }\n'


@pytest.fixture
def low(project):
    needs("gfortran")
    project.spec("low", files=LOW, install=INSTALL_LOW)


def test_the_tools_of_a_build_find_a_dependency(project, low):
    needs("meson", "autoreconf", "clang")
    project.spec("beside", install="mkdir -p %i/include/parts; echo '#define MORE 1' > %i/include/parts/more.h")
    project.spec("middle", "Requires: low", install="touch %i/file")
    project.spec("headers", "Requires: beside", install="mkdir %i/include; touch %i/include/headers.h")
    project.spec("pkg", "Requires: middle\nBuildRequires: headers", {
        "p.c": "#include <parts/more.h>\n" + USE_C, "configure.ac": "AC_INIT(p, 1)\nLOW_CHECK\n",
        "meson.build": "project('p', 'c')\nexecutable('p', 'p.c', dependencies: "
                       "meson.get_compiler('c').find_library('only', static: true))\n",
        "own.f90": "module own\ninteger, parameter :: m = 2\nend\n",
        "p.F90": "use grid\nuse own\nif (n + m /= 7 .or. len(PREFIX) < 132) stop 1\nend\n",
    }, build="""
        cc $CFLAGS p.c -llow -o p && ./p
        clang -Werror -x c-header p.c -o p.pch
        meson setup out && ninja -C out && out/p
        autoreconf && ./configure && grep macro found
        mkdir modules; gfortran -Jmodules -c own.f90; gfortran -J modules -DPREFIX="'%i'" p.F90 -o f; ./f
    """, install="""
        folder=$(cc -v p.c -llow 2>&1 | grep -o -m1 '/bld-work/scripts/first/lib' | head -1)
        echo "-L$folder $folder/libonly.a" > %i/flags
        cc $CFLAGS p.c -llow -Wl,-rpath,$folder -o %i/p
    """)
    project.build("pkg")
    prefix = project.prefix("pkg")
    assert (prefix / "flags").read_text() == f"-L{prefix}/lib {project.prefix('low')}/lib/libonly.a\n"
    assert b"/bld-work/scripts" not in project.bld("run", "pkg", "--", "readelf", "-d", prefix / "p").stdout.encode()


def test_a_users_own_tools_find_a_package(project, low):
    project.build("low")
    assert sorted(path.name for path in project.prefix("low").glob("lib/lib*")) == ["liblow.so", "libonly.a"]
    project.write("p.c", USE_C)
    project.write("p.f90", "use grid\nend\n")
    project.bld("run", "low", "--", "bash", "-ec", """
        cc p.c -llow; ./a.out; cc p.c -lonly; gfortran $(pkg-config --cflags low) p.f90
        [[ $MANPATH == $LOW_ROOT/share/man: && $ACLOCAL_PATH == $LOW_ROOT/share/aclocal ]]""")


def test_a_tree_for_cmsbuild_gains_nothing_that_the_host_lacks(project, low):
    project.write("specs/rpm-preamble.file", "%define unused 1\n")
    project.spec("python", install="mkdir -p %i/lib/python3.9/site-packages")
    project.spec("same", install="mkdir %i/include; echo '#define OURS' > %i/include/sysexits.h")
    project.spec("pkg", "Requires: low python same", {"p.c": USE_C, "p.f90": "use grid\nend\n"}, install="""
        if cc -c p.c || gfortran -c p.f90 || cc -shared -llow -x c /dev/null; then exit 1; fi
        test -z "$ACLOCAL_PATH$PYTHONPATH$CPATH$LIBRARY_PATH"
        cc -E -dM -include sysexits.h -x c /dev/null | grep OURS > %i/found
    """)
    project.build("pkg")
    assert not list(project.prefix("low").glob("lib/*.a"))


def test_python_finds_site_packages_and_reads_their_pth_files(project):
    def spec(name, folder, header=""):
        project.spec(name, header, install=f"""
            mkdir -p %i/{folder}/inner; cd %i/{folder}
            echo inner > {name}.pth; echo 'NAME = "{name}"' > inner/{name}.py""")

    spec("one", "lib/python3.11/site-packages")
    spec("two", "python", "## INITENV +PATH PYTHONPATH %i/python")
    use = "import one, two; print(one.NAME, two.NAME)"
    project.spec("pkg", "Requires: one two", install=f"python3 -c '{use}' > %i/seen")
    project.build("pkg")
    assert (project.prefix("pkg") / "seen").read_text() == "one two\n"
    own = project.write("own/sitecustomize.py", "print('the user')")
    used = project.bld("run", "pkg", "--", "python3", "-Bc", use, env={"PYTHONPATH": str(own.parent)})
    assert used.stdout == "the user\none two\n"
