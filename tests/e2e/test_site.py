"""A root that a site publishes, and its users, who have no bld or no tools."""

import os
import shutil
import tarfile

import pytest

from harness import V2, V3, cpu_levels, needs, needs_level, output
from samples import add_base, add_tool


def add_script(project, name, header=""):
    project.spec(name, header,
                 install=f"install -D /dev/stdin %i/bin/{name} <<< $'#!/bin/sh\\necho {name} %{{realversion}}'")


def test_an_archive_is_ready_for_its_root(project):
    needs_level(V3)
    project.configure(levels=[V2, V3])
    add_base(project)
    add_tool(project)
    project.build("tool")
    at = project.folder / "cvmfs/example.org/bld"
    export = ("export", "tool", "--format", "tar", "--at", at, "--out")
    first = project.json(*export, "first.tar")
    project.build("base", "tool", "--rebuild")
    assert project.json(*export, "second.tar")["digest"] == first["digest"]
    prefixes = {str(project.prefix(name).relative_to(project.root)) for name in ("base", "tool")}
    assert "--at" in project.bld("export", "tool", "--format", "tar", "--out", "x.tar", status=2).stderr
    assert "same --image" in project.bld("export", "tool", "--format", "oci", "--out", "x", status=2).stderr
    shutil.rmtree(project.root)

    with tarfile.open(project.folder / "first.tar") as tar:
        assert not any(entry.islnk() or entry.uid for entry in tar)
        assert {os.path.dirname(name) for name in tar.getnames() if name.endswith("/.cvmfscatalog")} == prefixes
        tar.extractall(at)
    tool = project.prefix("tool", "--root", at) / "bin"
    assert output([tool / "tool"], env={}).split() == [V3] * 3
    assert output([tool / "tool-config"]).startswith(str(at))
    project.bld("verify", "--root", at)
    assert set(project.build("tool", "--upstream", at).values()) == {"reused"}


@pytest.mark.parametrize("tool", ["modules", "lmod"])
def test_one_module_use_shows_all_packages(project, tool):
    command = os.environ.get("LMOD_CMD") if tool == "lmod" else shutil.which("modulecmd")
    if not command:
        pytest.skip(f"{tool} is not installed")

    def module(script):
        start = f'module() {{ eval "$({command} bash "$@")"; }}; module use {project.root}/etc/modulefiles'
        return output(["bash", "-c", f"{start}; {script}"], env={**project.env, "LMOD_IGNORE_CACHE": "1"})

    add_script(project, "low")
    add_script(project, "top", "Requires: low")
    project.build("top", "low@2")
    project.build("top")
    assert module("module load top; top; low") == "top 1.0\nlow 1.0\n"
    assert module("module load low; low") == "low 1.0\n"
    project.bld("remove", "top", "low", "--dependents")
    assert module(f"module load low/{project.prefix('low@2').name}; low") == "low 2\n"
    project.bld("remove", "--all", "low", "--dependents")
    assert not (project.root / "etc").exists()


def test_a_machine_without_the_tools_runs_the_current_build(project):
    maker = project.write("tools/bin/maker", "#!/bin/sh\necho maker 3.1\n")
    maker.chmod(0o755)
    project.configure(system={"maker": {"prefix": "tools"}})
    add_script(project, "pkg", "BuildRequires: maker")
    for target in "pkg", "pkg@2", "pkg":
        project.build(target)
    maker.unlink()
    assert project.bld("run", "pkg", "--", "pkg").stdout == "pkg 1.0\n"
    assert project.bld("run", "pkg@2", "--", "pkg").stdout == "pkg 2\n"
    project.bld("build", "pkg", status=2)

    (project.folder / "specs/pkg.spec").unlink()
    assert "PKG_ROOT" in project.bld("env", "pkg").stdout
    project.bld("env", "other", status=2)


def test_a_machine_without_a_compiler_or_a_sandbox(project):
    needs("bwrap")
    add_script(project, "pkg")
    project.build("pkg")
    shutil.rmtree(project.folder / "home")
    hidden = [word for name in ("gcc", "bwrap")
              for word in ("--ro-bind", "/dev/null", os.path.realpath(shutil.which(name)))]
    assert output(["bwrap", "--dev-bind", "/", "/", *hidden, project.program, "run", "pkg", "--", "pkg"],
                  cwd=project.folder, env=project.env) == "pkg 1.0\n"


def test_several_packages_share_one_environment(project):
    project.configure(levels=[V2, V3])
    add_script(project, "low", "## VECTORIZE")
    for name in "one", "two":
        add_script(project, name, "Requires: low")
    project.build("one", "two")
    project.build("one", "low@2")
    assert project.bld("run", "one", "two", "--", "sh", "-c", "one; two").stdout == "one 1.0\ntwo 1.0\n"
    assert project.bld("run", "one", "low@2", "--", "low").stdout == "low 2\n"
    refusal = project.bld("env", "two", "low@2", status=2).stderr
    assert "low 1.0 (" in refusal and ") of two and low 2 (" in refusal
    best = project.bld("run", "low", "--level", "best", "--", "printenv", "BLD_LEVEL").stdout
    assert best.strip() == min(V3, cpu_levels()[-1])
    for command in "audit", "log", "expand", "check":
        assert best.strip() in project.bld("--json", command, "low", "--level", "best").stdout

    project.bld("export", "one", "low@2", "--out", "bundle")
    [listed] = project.json("list", "low@2")["packages"]
    assert (listed["version"], listed["grade"], listed["size"] > 0) == ("2", "proved", True)
