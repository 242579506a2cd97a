"""Questions about a stack, its options, and its use where specs or tools have changed."""

import json
import re
import shutil

import pytest

from harness import needs
from logins import add_library, add_program, add_script


def test_an_option_has_a_default_and_info_shows_it(project):
    add_script(project, "tool", 'Summary: Counts zebras\n## OPTION tone "so soft" How it # sounds', words="%{tone}")
    project.build("tool")
    assert project.bld("run", "tool", "--", "tool").stdout == "tool-so soft\n"
    info = project.json("info", "tool", "--define", "tone=loud")
    assert info["options"] == [{"name": "tone", "default": "so soft", "value": "loud", "text": "How it # sounds"}]
    assert [build["prefix"] for build in info["builds"]] == [str(project.prefix("tool"))]
    project.spec("tool", "Requirez: low")
    assert "unknown tag" in project.bld("info", "tool", status=2).stderr
    (project.folder / "specs/tool.spec").unlink()
    assert project.bld("info", "tool").stdout.startswith("tool 1.0: Counts zebras\n")
    assert "unknown package" in project.bld("info", "other", status=2).stderr


@pytest.mark.parametrize("line, message", [("x", "expected '## OPTION"), ("a-b 1 T", "not a macro name"),
                                           ('a "1 T', "never closed"), ("a 1\n## OPTION a 2", "declared twice")])
def test_a_mistake_in_an_option_is_named(project, line, message):
    project.spec("tool", "## OPTION " + line)
    assert re.search(f"tool.spec:.*{message}", project.bld("plan", "tool", status=2).stderr)


def test_a_define_that_nothing_reads_is_reported(project):
    project.spec("tool", "## OPTION with_mpi 0\n%bcond_with gui", build="%{expand:%%{?debug}}")
    project.spec("other", build="%{?elsewhere}")
    project.configure(defines={"elsewhere": 1, "debog": 1, "_with_gui": 1},
                      packages={"tool": {"defines": {"with_mip": 1}}})
    warnings = project.bld("plan", "tool").stderr.splitlines()
    assert len(warnings) == 2 and "tool does not read the define 'with_mip'; did you mean 'with_mpi'" in warnings[0]
    assert "'debog'; did you mean 'debug'" in warnings[1]
    assert "'elsewhere'" in project.bld("build", "tool", "--define", "elsewhere=2").stderr


def test_specs_are_listed_searched_and_traced_upward(project):
    project.spec("low", "Summary: Counts Zebras")
    project.spec("mid", "Requires: low")
    project.spec("top", "BuildRequires: mid")
    project.spec("apart")
    project.spec("broken", "Requirez: low")
    assert [p["name"] for p in project.json("list", "--available")["packages"]] == "apart broken low mid top".split()
    assert [p["name"] for p in project.json("list", "--available", "zebra")["packages"]] == ["low"]
    assert project.bld("graph", "--dependents", "low").stdout == "low 1.0\n  mid 1.0\n    top 1.0 (build)\n"
    assert len(project.json("graph", "--dependents", "gcc")["packages"]) == 5
    for word in "avail", "search", "find":
        assert "'bld list --available" in project.bld(word, "low", status=2).stderr


def test_two_builds_can_be_told_apart(project):
    needs("clang")
    project.configure(presets={"llvm": {"packages": {"low": {"compilers": {"c": "clang"}}}}})
    add_script(project, "low", words="$CC")
    add_script(project, "top", "Requires: low")
    project.build("top")
    project.build("top", "--preset", "llvm")
    builds = sorted(project.json("list", "low")["packages"], key=lambda build: build["presets"])
    assert [(build["compiler"].split()[0], build["presets"]) for build in builds] == [("gcc", []), ("clang", ["llvm"])]
    bill = json.loads(project.bld("sbom", "top", "--preset", "llvm").stdout)
    [low] = [component for component in bill["components"] if component["name"] == "low"]
    facts = {fact["name"]: fact["value"] for fact in low["properties"]}
    assert [facts["bld:" + key] for key in ("compiler", "presets", "date")] == [
        builds[1]["compiler"], "llvm", builds[1]["date"]]
    first, second = (f"top/{project.manifest('top', *options)['hash'][:8]}" for options in ([], ["--preset", "llvm"]))
    assert "compiler CC removed" in project.bld("explain", second).stdout
    shutil.rmtree(project.folder / "specs")
    (project.folder / "specs").mkdir()
    explained = project.bld("explain", first, second).stdout
    assert re.search("dependency low changed\nlow 1.0: .*\n  compiler CC added", explained)


def test_a_stack_runs_after_an_update_of_the_host_but_not_after_an_edit(project):
    maker = project.write("tools/bin/maker", "#!/bin/sh\necho maker 3.1\n")
    maker.chmod(0o755)
    project.configure(system={"maker": {"prefix": "tools"}})
    add_script(project, "low", "BuildRequires: maker")
    add_script(project, "top", "Requires: low")
    project.build("top")
    project.build("top", "low@2.0")
    maker.write_text("#!/bin/sh\necho maker 3.2\n")
    assert project.bld("run", "top", "--", "low").stdout == "low-1.0\n"
    assert project.bld("run", "top", "low@2.0", "--", "low").stdout == "low-2.0\n"
    add_script(project, "low", "BuildRequires: maker", words="edited")
    assert "not installed" in project.bld("run", "top", "--", "low", status=1).stderr


def test_a_user_builds_on_an_upstream_root_without_its_specs(project):
    project.configure(system=["perl"], stack=["mesh"], root="central")
    add_script(project, "maker")
    add_script(project, "low", "Requires: perl")
    add_library(project, "mesh", "Requires: low\nBuildRequires: maker")
    project.build()
    project.bld("release", "create", "r1")
    project.bld("release", "use", "r1")
    add_script(project, "low", version="2.0")
    project.build()
    shutil.rmtree(project.folder / "specs")

    project.configure(upstream=["central"])
    (project.folder / "specs").mkdir()
    add_program(project, "mine", "mesh")
    project.spec("user", "Requires: low mine\nBuildRequires: maker", build="maker; low")
    assert sorted(name for (name, _), result in project.build("user").items() if result == "built") == ["mine", "user"]
    assert project.bld("run", "user", "--", "sh", "-c", "mine; low").stdout == "mesh-1.0\nlow-1.0\n"
    assert set(project.build("user").values()) == {"reused"}
    assert "no spec here" in project.bld("build", "mesh", "--rebuild", status=2).stderr
    add_script(project, "low", words="mine")
    assert "the upstream mesh needs another build of low" in project.bld("plan", "user", status=2).stderr
