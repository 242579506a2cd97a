"""`bld new`, `bld checksum` and `bld bump`, and what a maintainer's specs may rely on."""

import hashlib

import pytest

from harness import V2, V3, needs, output
from trees import digest

MAIN = {"main.c": '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n'}
RELEASES = {
    "autotools": {**MAIN, "Makefile.am": "bin_PROGRAMS = hello\nhello_SOURCES = main.c\n", "configure.ac":
                  "AC_INIT(hello, 2.1)\nAM_INIT_AUTOMAKE(foreign)\nAC_PROG_CC\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT\n"},
    "cmake": {**MAIN, "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(hello C)\n"
              "add_executable(hello main.c)\ninstall(TARGETS hello)\n"},
    "meson": {**MAIN, "meson.build": "project('hello', 'c')\nexecutable('hello', 'main.c', install: true)\n"},
    "make": {**MAIN, "makefile": "main:\ninstall:\n\tinstall -D main $(PREFIX)/bin/hello\n"},
    "python": {"greet.py": "def main(): print('hello')\n", "setup.py": "import setuptools\nsetuptools.setup(name='a', "
               "version='2.1', py_modules=['greet'], entry_points={'console_scripts': ['hello=greet:main']})\n"},
}


@pytest.mark.parametrize("system", RELEASES)
def test_a_new_spec_builds_unedited(project, system):
    needs("autoreconf", "cmake", "meson")
    archive = project.archive("v2.1", RELEASES[system], top="Hello-2.1")
    assert f"version 2.1, built with {system}" in project.bld("new", "hello", archive.as_uri()).stdout
    text = (project.folder / "specs/hello.spec").read_text()
    assert "/v%{realversion}.tar.gz\n## SHA256 0 " + digest(archive) in text and len(text.splitlines()) == 5
    project.bld("lint", "hello")
    project.build("hello")
    assert system != "python" or list(project.prefix("hello").glob("lib/python3/__pycache__/greet.*.pyc"))
    assert project.bld("run", "hello", "--", "hello").stdout == "hello\n"


@pytest.mark.parametrize("system", ["cmake", "meson", "python"])
def test_the_first_spec_in_an_empty_folder_needs_nothing_of_the_starter_stack(project, system):
    needs("cmake", "meson")
    archive = project.archive("hello-2.1", RELEASES[system])
    (project.folder / "build.yaml").unlink()
    (project.folder / "specs").rmdir()
    assert "a new stack" in project.bld("new", "hello", archive).stdout
    project.build("hello", "--levels", V2)
    assert project.bld("run", "hello", "--levels", V2, "--", "hello").stdout == "hello\n"


@pytest.mark.parametrize("command", [
    "absent-tool", "sh -c absent-tool", "make -f - <<<'all:; absent-tool'", "env absent-tool",
    "perl -we 'system \"absent-tool\" and die'"])
def test_a_missing_program_is_named_whoever_starts_it(project, command):
    project.spec("p", build=command)
    assert "install absent-tool, or name a package" in project.bld("build", "p", status=1).stderr


@pytest.mark.parametrize("name, members, version, lines", [
    ("p-1.6", ["._p-1.6", "__MACOSX/p-1.6/._configure", "p-1.6/configure"], "1.6", "/p-%{realversion}.tar"),
    ("p-1.6", ["README", "code/configure"], "1.6", "-n code\n"),
    ("p5_1.14.3.orig", [".hidden", "configure", "src/Makefile"], "1.14.3", "setup_options -c\n"),
    ("p_1_83_0", ["p_1_83_0/configure"], "1.83.0", "-n p_%(echo %{realversion} | tr . _)\n"),
    ("p8.6.13-src", ["p8.6.13/unix/configure", "p8.6.13/win/configure"], "8.6.13", "-n p%{realversion}/unix\n"),
    ("v2.0rc1", ["owner-p-3fa9c01/configure"], "2.0rc1", "-n owner-p-3fa9c01\n"),
    ("p-2fa-1.0+dfsg", ["p-2fa/configure"], "1.0+dfsg", "/p-2fa-%{realversion}.tar"),
    ("p-2.3.3", ["p-2.3.3-1/configure"], "2.3.3", "/p-%{realversion}.tar"),
    ("p-590", ["p-590/configure"], "590", "/p-%{realversion}.tar")])
def test_new_finds_the_version_and_the_folder(project, name, members, version, lines):
    archive = project.archive(name, dict.fromkeys(members, ""), top=".")
    assert f"version {version}, built with autotools" in project.bld("new", "p", archive).stdout
    assert lines in (project.folder / "specs/p.spec").read_text()


@pytest.mark.parametrize("old, new", [("4.16", "5.0"), ("v4.x", "v5.x"), ("p-4.16", "p-5.0"), ("4", "4")])
def test_bump_moves_on_to_the_folder_of_the_new_series_if_it_must(project, old, new):
    for folder, version in ((old, "4.16.1"), (new, "5.0.2")):
        (project.folder / folder).mkdir(exist_ok=True)
        archive = project.archive(f"{folder}/p-{version}", {"configure": version}, top=f"p-{version}")
    project.bld("new", "p", f"{old}/p-4.16.1.tar.gz")
    project.bld("bump", "p", "5.0.2")
    text = (project.folder / "specs/p.spec").read_text()
    assert f"/{new}/p-%{{realversion}}.tar.gz\n## SHA256 0 {digest(archive)}" in text


def test_a_spec_for_fedora_or_openhpc_is_told_what_to_change(project):
    project.write("specs/p.spec", "%include %{_sourcedir}/OHPC_macros\nName:\tp%{PROJ_DELIM}\n%build\n%configure\n")
    said = project.bld("build", "p", status=2).stderr
    assert "p.spec:2" in said and "dialect of Fedora" in said and "--prefix=%{i}" in said


def test_what_the_long_prefix_breaks_is_named(project):
    needs("gfortran")
    project.spec("fixed", files={"p.F": "c\n      print *, PREFIX\n      end\n"},
                 build="gfortran -DPREFIX=\\'%i\\' p.F")
    assert "add -ffixed-line-length-none" in project.bld("build", "fixed", status=1).stderr
    project.spec("binds", build="python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"%i/s\")'")
    assert "run folder outside" in project.bld("build", "binds", status=1).stderr
    project.spec("later", files={"p.c": "char *path = PREFIX \"/run/p.sock\"; int main(void) {}"},
                 install="cc $CFLAGS -DPREFIX='\"%i\"' p.c -o %i/p")
    assert "p names p.sock, but a socket's path" in project.bld("build", "later").stderr


def test_new_writes_nothing_if_it_cannot_or_must_not(project):
    spec = project.spec("taken")
    before = spec.read_text()
    assert "exists" in project.bld("new", "taken", project.archive("a-1", RELEASES["cmake"]), status=2).stderr
    assert "no configure script" in project.bld("new", "p", project.archive("p-1", MAIN), status=1).stderr
    assert "--release" in project.bld("new", "p", project.archive("p", RELEASES["cmake"]), status=2).stderr
    assert list((project.folder / "specs").iterdir()) == [spec] and spec.read_text() == before


def test_checksum_and_bump_leave_every_other_byte(project):
    one, two, data = (project.archive(name, {"file": name}) for name in ("p-1.0", "p-2.0", "data"))
    text = (f"\ufeff### RPM external p  1.0\r\n# 1.0 is fine\t\r\nSource0: {project.folder.as_uri()}/p-%{{realversion}}"
            f".tar.gz\r\nDIGESTS0Source1: {data.as_uri()}\r\nDIGESTS1%build\r\n%install\r\ncp file %i")

    def with_digests(first, second):
        return text.replace("DIGESTS0", first).replace("DIGESTS1", second).encode()

    spec = project.folder / "specs/p.spec"
    alternate = f"## ALTERNATE 0 {project.folder.as_uri()}/old-1.0.tar.gz {'1' * 64}\r\n"
    spec.write_bytes(with_digests(alternate, f"## SHA256 1 {'A' * 64} # stale\r\n"))
    project.bld("checksum", "p")
    second = f"## SHA256 1 {digest(data)} # stale\r\n"
    assert spec.read_bytes() == with_digests(f"## SHA256 0 {digest(one)}\r\n{alternate}", second)
    assert project.bld("checksum", "p").stdout == "Every digest is right.\n"

    before = spec.read_bytes()
    project.bld("bump", "p", "3.0", status=1)
    assert spec.read_bytes() == before
    assert "old-1.0.tar.gz is removed" in project.bld("bump", "p", "2.0").stdout
    assert spec.read_bytes() == with_digests(f"## SHA256 0 {digest(two)}\r\n", second).replace(b"p  1.0", b"p  2.0")
    project.build("p")
    assert (project.prefix("p") / "file").read_text() == "p-2.0"


def test_bump_follows_a_macro_and_refuses_a_url_with_the_old_number(project):
    for name in ("p-1", "p-2"):
        project.archive(name, MAIN)
    spec = project.write("specs/p.spec",
                         f"%define v1 1\n### RPM external p %v1\nSource: {project.folder.as_uri()}/p-1.tar.gz\n")
    assert "no source of p follows its version" in project.bld("bump", "p", "2", status=2).stderr
    spec.write_text(spec.read_text().replace("p-1", "p-%v1"))
    project.bld("bump", "p", "2")
    assert spec.read_text().startswith("%define v1 2\n### RPM external p %v1\n")


def test_build_yaml_may_name_a_working_copy(project):
    project.spec("p", files={"file": "released"}, install="cp file %i")
    project.write("copy/file", "mine")
    project.write("other/file", "other")
    project.configure(packages={"p": {"source": "copy"}, "unused": {"source": "gone"}})
    for options, text in ([], "mine"), (["--source", "p=other"], "other"):
        project.build("p", *options)
        assert (project.prefix("p", *options) / "file").read_text() == text


def test_a_package_may_copy_whole_dependencies(project):
    project.configure(levels=[V2, V3])
    for name in "ab":
        project.spec(name, "## VECTORIZE", {"m.c": '#include <stdio.h>\nint main(void) { puts(LEVEL); }'}, install=f"""
            mkdir %i/bin %i/lib; cc $CFLAGS -DLEVEL=\\"$BLD_BUILD_LEVEL\\" m.c -o %i/bin/{name}
            cc $CFLAGS -shared -fPIC -DLEVEL=0 m.c -o %i/lib/lib{name}.so
        """)
    project.spec("p", "BuildRequires: a b", install="cp -a $A_ROOT/. $B_ROOT/. %i")
    project.build("p")
    project.bld("gc")
    project.bld("verify")
    prefix = project.prefix("p")
    assert project.installed() == ["p"] and "P_ROOT" in (prefix / "etc/profile.d/init.sh").read_text()
    assert output([prefix / "bin/a"]) == V2 + "\n"
    assert sorted(path.name for path in prefix.glob("[.bl]*/*")) == ["a", "b", "liba.so", "libb.so", "manifest.json"]


def test_a_shell_macro_reads_a_source_in_the_header_and_in_a_section(project):
    project.spec("dep")
    project.write("specs/settings.file", "dep")
    project.spec("p", "Source9: settings\nRequires: %(cat %{_sourcedir}/settings)",
                 install="echo %(cat %SOURCE9) >%i/v")
    assert "echo dep >" in project.bld("expand", "p").stdout
    assert set(project.build("p")) == {("dep", V2), ("p", V2)}
    assert (project.prefix("p") / "v").read_text() == "dep\n"


@pytest.mark.parametrize("key", ["cmdist-generated", "cmsdist-generated"])
def test_a_generated_source_may_be_missing(project, key):
    project.spec("p", f"Source8: file:///absent?{key}=1&output=/a.tar.gz", install="echo %cmsdist_chksum_source8 >%i/v")
    project.build("p")
    assert (project.prefix("p") / "v").read_text() == hashlib.md5(b"file:///absent?output=/a.tar.gz").hexdigest() + "\n"


def test_a_toolfile_gets_the_name_version_and_path_that_it_lacks(project):
    project.spec("p")
    project.write("specs/scram-tools.file/tools/p/part.xml", '<tool revision="3">\n</tool>\n')
    project.build("p")
    prefix = project.prefix("p")
    assert (prefix / "etc/scram.d/part.xml").read_text().startswith(
        f'<tool name="part" version="{prefix.name}" path="{prefix}" revision="3">')


def test_cmake_finds_a_static_library(project):
    project.spec("p", "%define keep_archives 1", {"s.c": "int f;"}, install="""
        mkdir -p %i/lib; cc $CFLAGS -c s.c; ar rcs %i/lib/libs.a s.o
    """)
    project.build("p")
    project.write("find.cmake", "set(CMAKE_FIND_LIBRARY_PREFIXES lib)\nset(CMAKE_FIND_LIBRARY_SUFFIXES .a)\n"
                                "find_library(S s REQUIRED)\nmessage(${S})\n")
    assert project.bld("run", "p", "--", "cmake", "-P", "find.cmake").stderr == f"{project.prefix('p')}/lib/libs.a\n"


def spec_with_alternates(project, old, new, *alternates):
    """`alternates` are file names, whose digest is that of the old release."""
    folder = project.folder.as_uri()
    first = digest(project.archive(f"p-{old}", {"v": old}))
    project.archive(f"p-{new}", {"v": new})
    lines = "".join(f"## ALTERNATE 0 %{{here}}/{name}.tar.gz {first}\n" for name in alternates)
    return project.write("specs/p.spec", f"### RPM external p {old}\n%define here {folder}\n"
                                         f"Source: %{{here}}/p-%{{realversion}}.tar.gz\n## SHA256 0 {first}\n{lines}")


@pytest.mark.parametrize("old, new", [("1.2-rc1", "1.2"), ("1.2.1", "1.2"), ("1.2", "1.2.1"), ("11", "1")])
def test_bump_moves_each_alternate_to_the_new_release_or_removes_it(project, old, new):
    spec = spec_with_alternates(project, old, new, f"stale-{old}", f"copy-{old}", "macro-%{realversion}", "latest",
                                "same-%{realversion}")
    for name in f"stale-{old}", "latest", f"same-{new}":
        (project.folder / f"{name}.tar.gz").write_bytes((project.folder / f"p-{old}.tar.gz").read_bytes())
    copy, macro = (digest(project.archive(f"{name}-{new}", {"v": new})) for name in ("copy", "macro"))
    project.bld("bump", "p", new)
    assert [line.split("/")[-1] for line in spec.read_text().splitlines() if "ALTERNATE" in line] == [
        f"copy-{new}.tar.gz {copy}", f"macro-%{{realversion}}.tar.gz {macro}"]


def test_bump_refuses_to_leave_an_alternate_that_it_cannot_edit(project):
    spec = spec_with_alternates(project, "1.0", "2.0")
    before = spec.read_text()
    copy = project.archive("copy", {"v": "1.0"})
    project.configure(packages={"p": {"alternate": f"0 {copy.as_uri()} {digest(copy)}"}})
    assert "build.yaml" in project.bld("bump", "p", "2.0", status=2).stderr
    assert spec.read_text() == before


def test_another_version_gets_no_alternate_of_the_specs_own(project):
    spec_with_alternates(project, "1.0", "2.0", "copy")
    project.archive("copy", {"v": "1.0"}, top="p-1.0")
    assert "copy.tar.gz" not in project.bld("fetch", "p@3.0", status=1).stderr
