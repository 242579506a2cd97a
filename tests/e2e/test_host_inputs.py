"""What a build takes from the host is recorded and checked, or declared."""

import os
import shutil

import pytest

from harness import V2, needs, output
from host_overlay import overlay

SHOW = '#include <stdio.h>\n#include <{}>\nint main(void) {{ printf("%d", {}); }}\n'
LINK = "mkdir -p %i/bin\ncc $CFLAGS p.c {} -o %i/bin/p"
BUILT, REUSED = {("pkg", V2): "built"}, {("pkg", V2): "reused"}


@pytest.fixture
def host(project):
    return overlay(project, include="/usr/local/include", lib="/usr/local/lib", bin="/usr/local/bin")


def printed(project):
    return project.bld("run", "pkg", "--", "p").stdout


def test_a_header_that_changes_rebuilds_its_readers_and_their_dependents(project, host):
    project.spec("pkg", files={"p.c": SHOW.format("v.h", "V")}, install=LINK.format(""))
    project.spec("user", "BuildRequires: pkg", install="p > %i/v")
    project.spec("other", files={"p.c": SHOW.format("stdio.h", "0")}, install=LINK.format(""))
    header = project.write("host/include/v.h", "#define V 1\n")
    project.build("user", "other")
    os.utime(header)
    assert set(project.build("user", "other").values()) == {"reused"}
    when = header.stat().st_mtime_ns
    header.write_text("#define V 2\n")
    os.utime(header, ns=(when, when))
    assert "the host's /usr/local/include/v.h has changed" in project.bld("explain", "pkg").stdout
    assert project.build("user", "other") == {**BUILT, ("user", V2): "built", ("other", V2): "reused"}
    assert (project.prefix("user") / "v").read_text() == "2"


def test_a_header_that_a_probe_missed_counts(project, host):
    project.spec("pkg", install="echo '#include <v.h>' > conftest.c\ncc -E conftest.c && touch %i/found || true")
    project.build("pkg")
    project.write("host/include/v.h", "")
    assert project.build("pkg") == BUILT and (project.prefix("pkg") / "found").exists()


def test_a_cache_entry_from_a_host_with_another_header_is_not_taken(project, host):
    project.configure(cache="cache", trust="site.pub")
    project.bld("cache", "keygen", "site")
    project.spec("pkg", files={"p.c": SHOW.format("v.h", "V")}, install=LINK.format(""))
    project.write("host/include/v.h", "#define V 1\n")
    project.build("pkg")
    project.bld("cache", "push", "pkg", "--key", "site.key")
    assert project.build("pkg", "--root", "same") == {("pkg", V2): "downloaded"}
    project.write("host/include/v.h", "#define V 2\n")
    assert project.build("pkg", "--root", "other") == BUILT


@pytest.mark.parametrize("name, source, command", [
    ("g++", "p.cc", "g++ -c p.cc"), ("gfortran", "p.f90", "gfortran -c p.f90"), ("as", "p.s", "as p.s"),
    ("as", "p.c", "cc -c p.c"), ("ld.gold", "p.c", "cc -shared -fuse-ld=gold p.c")])
def test_another_tool_of_that_name_rebuilds(project, host, name, source, command):
    needs(name)
    project.spec("pkg", files={source: ""}, build=command)
    project.build("pkg")
    project.write("host/bin/unrelated", "#!/bin/sh\n").chmod(0o755)
    assert project.build("pkg") == REUSED
    for comment in "12":
        project.write(f"host/bin/{name}", f'#!/bin/sh\n# {comment}\nexec /usr/bin/{name} "$@"\n').chmod(0o755)
        assert project.build("pkg") == BUILT
        assert project.build("pkg") == REUSED


def test_a_static_library_must_be_declared_and_is_then_recorded(project, host):
    def make_archive(number):
        output(["cc", "-c", project.write("v.c", f"int v(void) {{ return {number}; }}"), "-o", host / "v.o"])
        output(["ar", "rcs", host / "lib/libv.a", host / "v.o"])

    make_archive(1)
    project.write("host/include/v.h", "int v(void);\n")
    project.spec("pkg", files={"p.c": SHOW.format("v.h", "v()")}, install=LINK.format("-L/usr/local/lib -lv"))
    error = project.bld("build", "pkg", status=1).stderr
    assert "/usr/local/lib/libv.a" in error and "host_libraries" in error
    project.configure(host_libraries=["libv.a"])
    project.build("pkg")
    make_archive(2)
    assert project.build("pkg") == BUILT and printed(project) == "2"


def test_the_compilers_own_archives_and_those_of_a_probe_need_no_declaration(project):
    project.spec("pkg", files={"p.c": "int main(void) { return 0; }"},
                 install="cc p.c -static -lz -o conftest\n" + LINK.format("-static -lm -lpthread"))
    assert project.build("pkg") == BUILT


@pytest.mark.parametrize("options", [[], ["--sandbox", "none"]])
def test_a_dependency_wins_over_the_host(project, host, options):
    project.write("host/include/v.h", "#define V 1\n")
    project.spec("low", files={"v.h": '#include "more.h"\n', "more.h": "#define V v()\nint v(void);\n",
                               "v.c": "int v(void) { return 2; }"},
                 install="install -Dt %i/include *.h\nmkdir %i/lib\ncc $CFLAGS -shared -fPIC v.c -o %i/lib/libv.so")
    project.spec("pkg", "Requires: low", {"p.c": SHOW.format("v.h", "V")}, install=LINK.format("-lv"))
    project.build("pkg", *options)
    assert printed(project) == "2"
    assert set(project.build("pkg", *options).values()) == {"reused"}


def test_a_flag_that_leads_past_the_dependency_is_refused(project, host):
    project.write("host/include/low2/v.h", "#define V 1\n")
    project.spec("low", install="mkdir -p %i/include/low2\necho '#define V 2' > %i/include/low2/v.h")
    files = {"p.c": SHOW.format("v.h", "V")}
    project.spec("pkg", "Requires: low", files, install=LINK.format("-I/usr/local/include/low2"))
    assert "/usr/local/include/low2/v.h" in project.bld("build", "pkg", status=1).stderr
    project.spec("pkg", "Requires: low", files, install=LINK.format("-I$LOW_ROOT/include/low2"))
    project.build("pkg")
    assert printed(project) == "2"


def test_verify_sees_a_library_that_has_gone(project, host):
    project.configure(host_libraries=["libv.so.1"])
    output(["cc", "-shared", "-xc", "/dev/null", "-Wl,-soname,libv.so.1", "-o", host / "lib/libv.so.1"])
    project.spec("pkg", files={"p.c": "int main(void) { return 0; }"},
                 install=LINK.format("-Wl,--no-as-needed,-rpath,/usr/local/lib /usr/local/lib/libv.so.1"))
    project.build("pkg")
    project.bld("verify")
    (host / "lib/libv.so.1").unlink()
    assert "libv.so.1" in project.bld("verify", status=1).stdout


def test_an_architecture_of_another_machine_can_be_planned_and_not_built(project):
    project.spec("pkg")
    project.bld("plan", "pkg", "--arch", "el9_aarch64_gcc12")
    assert "aarch64" in project.bld("build", "pkg", "--arch", "el9_aarch64_gcc12", status=2).stderr


def test_a_system_prefix_inside_the_root_is_visible(project):
    project.write("root/vendor/v", "1")
    project.configure(system={"vendor": {"prefix": "root/vendor", "version": "1"}})
    project.spec("pkg", "Requires: vendor", install="cp $VENDOR_ROOT/v %i")
    assert project.build("pkg")["pkg", V2] == "built"


def test_a_header_of_a_system_package_counts(project):
    project.configure(system={"vendor": {"prefix": "vendor", "version": "1"}})
    project.spec("pkg", "Requires: vendor", {"p.c": SHOW.format("v.h", "V")},
                 install=LINK.format("-I$VENDOR_ROOT/include"))
    for number in "12":
        project.write("vendor/include/v.h", f"#define V {number}\n")
        project.build("pkg")
        assert printed(project) == number


@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: data.replace(b"1", b"2"), lambda data: b""])
def test_a_damaged_memo_changes_no_hash(project, damage):
    project.spec("pkg", "%define number %(echo 1.1 | cut -d. -f1)", install="echo %number")
    before = project.json("plan", "pkg")
    memos = [path for path in (project.folder / "home").rglob("*") if path.is_file()]
    assert len(memos) == 1
    memos[0].write_bytes(damage(memos[0].read_bytes()))
    assert project.json("plan", "pkg") == before
    shutil.rmtree(project.folder / "home/.cache")
    assert project.json("plan", "pkg") == before
