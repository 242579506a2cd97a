"""What bld says to the mistakes that a new maintainer makes."""

import pytest

from harness import V2, needs

LIBRARY = "echo 'int one(void) { return 1; }' | cc $CFLAGS -shared -fPIC -xc - -Wl,-soname,libone.so -o libone.so"
PATCH = "--- a/file\n+++ b/file\n@@ -1 +1 @@\n-other\n+new\n"
PC = "Name: one\nDescription: one\nVersion: 1\nLibs: -L${prefix}/lib -lone\n"


def advice(project, *arguments, status=1):
    return "\n".join(entry["text"] for entry in project.json("build", *arguments, status=status)["advice"])


def add_library(project, header="", folder="lib"):
    project.spec("one", header, {"pc": PC}, build=LIBRARY, install=f"""
        install -D libone.so %i/{folder}/libone.so
        mkdir %i/{folder}/pkgconfig; (echo prefix=%i; cat pc) > %i/{folder}/pkgconfig/one.pc""")


@pytest.mark.parametrize("sections, hint", [
    ({"prep": "%setup -n other"}, "write '%setup -n pkg-%{realversion}'"),
    ({"prep": "%setup\n%patch0"}, "needs -p1"),
    ({"prep": "%setup\n%patch0 -p1"}, "make it anew"),
    ({"build": "make %{makeprocess}"}, ":6: %{makeprocess} is not defined, and stays in the script; did you mean"),
    ({"build": "%cmake_build"}, "%cmake_build is neither a macro nor"),
    ({"build": "./configure"}, "no configure script"),
    ({"build": "echo '  Compatibility with CMake < 3.5 has been removed from CMake.'; false"},
     "add -DCMAKE_POLICY_VERSION_MINIMUM=3.5"),
    ({"build": "absent-tool"}, "install absent-tool,"),
    ({"build": "own-tool"}, "does not get your PATH"),
    ({"build": "echo '#include <absent.h>' | cc -E -"}, "only the packages in Requires"),
    ({"build": "echo 'curl: (6) Could not resolve host: x'; false"}, "has no network"),
    ({"install": "touch /usr/local/file"}, "make that the prefix"),
    ({"install": "mkdir %i/lib", "check": "touch %i/file"}, "the package is read-only"),
    ({"build": "false"}, None)])
def test_a_known_symptom_gets_one_hint(project, sections, hint):
    project.write("specs/fix.patch", PATCH)
    project.write("bin/own-tool", "#!/bin/sh\n").chmod(0o755)
    project.env["PATH"] += f":{project.folder}/bin"
    project.spec("pkg", "Patch0: fix", {"file": "text\n"}, **sections)
    hints = advice(project, "pkg").splitlines()
    assert len(hints) == bool(hint) and all(hint in text for text in hints), hints


def test_a_failure_shows_its_own_section_with_plain_paths_and_its_shell_has_the_package(project):
    project.spec("pkg", install="install -D /bin/true %i/bin/own", check="test -f %i/absent")
    text = project.bld("build", "pkg", status=1).stderr
    assert [line.split("/external")[0] for line in text.splitlines() if line.startswith("  | ")] == [
        f"  | + test -f {project.root}/{project.json('plan', 'pkg')['arch']}"]
    project.bld("shell", "pkg", "--", "own")
    assert "'bash /bld-work/scripts/check.sh' runs %check again" in project.bld("shell", "pkg").stderr
    assert "+ test -f" in project.bld("shell", "pkg", "--", "bash", "/bld-work/scripts/check.sh", status=1).stderr


@pytest.mark.parametrize("install, warning", [
    ("install -D file %{buildroot}/%i/file", "installed no file"), ("install -D file %i/%i/file", "without DESTDIR"),
    ("install -D file %i/usr/local/file", "below usr/"), ("install -D file %i/file", "")])
def test_files_that_nothing_will_find_get_a_warning_once(project, install, warning):
    project.spec("pkg", files={"file": ""}, install=install)
    said = advice(project, "pkg", status=0)
    assert warning in said and bool(said) == bool(warning)
    assert advice(project, "pkg", status=0) == ""


def test_a_dependency_that_is_not_found_or_not_linked_is_named(project):
    project.spec("top", "Requires: one", build="pkg-config --libs one")
    add_library(project)
    assert "one has no .pc file" in advice(project, "top")
    add_library(project, folder="lib/x86_64-linux-gnu")
    assert "as for one, its libraries are in lib/x86_64-linux-gnu" in advice(project, "top")
    add_library(project)
    project.spec("top", "BuildRequires: one", install="""
        echo 'int one(void); int main(void) { return one(); }' | cc $CFLAGS -xc - -L$ONE_ROOT/lib -lone -o %i/top""")
    assert "move it from BuildRequires to Requires" in advice(project, "top")


def test_the_runpath_that_meson_removes_does_not_pin_a_package_to_its_root(project):
    needs("meson")
    add_library(project, "%define keep_pkgconfig 1")
    project.spec("top", "Requires: one", {
        "top.c": "int one(void); int main(void) { return one() - 1; }",
        "meson.build": "project('top', 'c')\nexecutable('top', 'top.c', dependencies: dependency('one'), install: true)"
    }, build="meson setup b --prefix=%i --buildtype=plain", install="meson install -C b", check="top")
    assert project.build("top")["top", V2] == "built"
    assert project.prefix("one").name.encode() in (project.prefix("top") / "bin/top").read_bytes()
    assert project.manifest("top")["variants"][0]["audit"]["findings"] == []


def test_a_library_that_is_needed_by_its_plain_path_gets_the_padded_one(project):
    project.spec("one", install="mkdir %i/lib; cc $CFLAGS -shared -xc /dev/null -o %i/lib/libone.so")
    project.build("one")
    library = project.prefix("one") / "lib/libone.so"
    project.spec("top", "Requires: one",
                 install=f"cc $CFLAGS -shared -xc /dev/null -xnone -Wl,--no-as-needed {library} -o %i/top.so")
    project.build("top")
    [variant] = project.manifest("top")["variants"]
    assert variant["audit"]["findings"] == []
    assert variant["padding"].encode() in (project.prefix("top") / "top.so").read_bytes()


def test_a_benchmark_gets_the_users_variables_but_not_on_a_command_line(project):
    project.spec("pkg", '## BENCH test "$TOKEN" = hidden=word')
    project.build("pkg")
    logged = project.bld("-v", "bench", "pkg", "--rounds", "3", env={"TOKEN": "other=word"}, status=1).stderr
    assert "/bin/bash" in logged and "other=word" not in logged
    project.bld("bench", "pkg", "--rounds", "3", env={"TOKEN": "hidden=word"})


def test_log_finds_the_version_that_is_asked_for(project):
    project.spec("pkg", build="echo built %{realversion}")
    project.build("pkg")
    project.build("pkg@2.0")
    assert "built 1.0" in project.bld("log", "pkg@1.0").stdout
    project.bld("log", "pkg@3.0", status=1)
    assert "did you mean 'pkg'?" in project.bld("log", "pkgg", status=1).stderr


def test_explain_names_the_files_of_a_source_folder_and_the_changed_dependency_of_a_new_package(project):
    project.spec("pkg", files={})
    project.spec("top", "Requires: pkg")
    for name in ("edited", "gone", "same", ".git/index"):
        project.write(f"src/{name}", "1")
    source = ("--source", "pkg=src")
    project.build("pkg", *source)
    for name in ("edited", "new", ".git/index"):
        project.write(f"src/{name}", "2")
    (project.folder / "src/gone").unlink()
    lines = project.bld("explain", "top", *source).stdout.splitlines()
    assert lines[0] == "top 1.0: no earlier build is installed"
    assert lines[2:] == ["  Source0 changed", "    edited changed", "    new added", "    gone removed"]
    assert project.json("explain", "pkg", *source)["packages"][0]["changes"][0]["files"][0] == {
        "path": "edited", "kind": "changed"}
    assert "--source pkg=src build pkg'" in project.bld("prefix", "pkg", *source, status=1).stderr
    # As for a build of an earlier release.
    next(project.root.glob(".bld/logs/pkg/*/sources.json")).unlink()
    assert "    + content " in project.bld("explain", "pkg", *source).stdout


@pytest.mark.parametrize("arguments, message", [
    (["build", "specs/pkg.spec"], "not its file: pkg"), (["plan", "pkg.spec"], "not its file: pkg"),
    (["build", "pkg", "--level", "v3"], "did you mean '--levels'?"), (["build"], "example: bld build"),
    (["run", "pkg", "tool", "-x"], "after '--'"), (["remove", "/"], "names no package"),
    (["gc", "--", "--dry-run"], "takes nothing after '--'")])
def test_a_slip_on_the_command_line(project, arguments, message):
    project.spec("pkg")
    assert message in project.bld(*arguments, status=2).stderr


def test_specs_without_a_build_yaml_are_mentioned(project):
    project.spec("pkg")
    assert project.bld("list").stderr.startswith("Nothing")
    (project.folder / "build.yaml").unlink()
    assert "the specs in 'specs' are not read" in project.bld("list").stderr
    assert project.bld("list", "--specs", "specs").stderr.startswith("Nothing")
    assert project.bld("help", "list").stdout == project.bld("list", "--help").stdout
