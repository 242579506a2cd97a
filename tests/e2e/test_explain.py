"""bld explain: which input has changed since the last build."""

import pytest

from harness import V2, V3


@pytest.fixture
def built(project):
    project.write("specs/flags.file", "%define one 1\n%define two 2\n")
    project.spec("low", "## INCLUDE flags", build="echo %{?mode}")
    project.spec("top", "Requires: low tool\n## VECTORIZE")
    project.configure(system={"tool": {"version": "1"}})
    assert project.bld("explain", "top").stdout == "top 1.0: no earlier build is installed\n"
    project.build("top")
    return project


def changes(project, *options):
    """{(package, input): (removed lines, added lines)}; of a dependency's hash, only that it changed."""
    def texts(change):
        return () if "dependency" in change["input"] else tuple(
            [line["text"] for line in change[side]] for side in ("removed", "added"))
    packages = project.json("explain", "top", *options)["packages"]
    return {(p["name"], c["input"]): texts(c) for p in packages for c in p["changes"]}


def test_the_very_line_through_a_dependency(built):
    assert built.bld("explain", "top").stdout == "top 1.0: installed, and no input has changed\n"
    built.write("specs/flags.file", "# new\n%define one 1\n%define two 3\n")
    lines = built.bld("explain", "top").stdout.splitlines()
    assert lines[0].startswith("top 1.0: hash ") and lines[2].startswith("low 1.0: hash ")
    assert lines[1] == "  dependency low changed"
    assert lines[3:] == ["  file flags.file changed", "    + 1: # new", "    - 2: %define two 2",
                         "    + 3: %define two 3"]

    # It is still the cause when the dependency has been built meanwhile, and then the latest build counts.
    built.build("low")
    assert built.bld("explain", "top").stdout.splitlines() == lines
    built.build("top")
    built.write("specs/flags.file", "# new\n%define one 1\n%define two 4\n")
    assert changes(built)["low", "file flags.file"] == (["%define two 3"], ["%define two 4"])


def test_a_define_a_flag_and_a_system_package(built):
    assert changes(built, "--define", "unused=1") == {}
    assert changes(built, "--define", "mode=fast") == {("top", "dependency low"): (),
                                                       ("low", "macro mode"): ([], ["fast"])}
    built.configure(system={"tool": {"version": "2"}}, packages={"top": {"flags": "-O3"}})
    assert changes(built) == {("top", "flags"): (["-O2"], ["-O3"]), ("top", "dependency tool"): (),
                              ("tool", "version"): (["1"], ["2"])}


def test_a_new_level_and_a_dependencys_new_variant(built):
    levels = ("--levels", f"{V2},{V3}")
    assert built.bld("explain", "top", *levels).stdout == f"top 1.0: {V3}: this level is new\n"
    built.build("top", *levels)
    built.configure(system={"tool": {"version": "1"}}, packages={"low": {"vectorize": True}})
    assert built.bld("explain", "top", *levels).stdout.splitlines()[1:] == [
        f"  dependency low changed for {V3}", f"low 1.0: {V3}: this level is new"]
