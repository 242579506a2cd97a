"""The module files of a root, under both tools."""

import pytest

from harness import Project, scratch_folder
from logins import TOOLS, add_library, add_program, add_script, each_tool, login, said

ODD_SUMMARY = 'Counts [exit] $HOME {zebras "]]" \\n'


@pytest.fixture(scope="module")
def site():
    """`solver` was built against mesh 1.0. `grid` is another package with a libmesh.so."""
    with scratch_folder() as folder:
        project = Project(folder)
        add_script(project, "low")
        add_library(project, "mesh", "Requires: low")
        add_library(project, "grid")
        add_program(project, "solver", "mesh")
        add_program(project, "viewer", "grid")
        add_script(project, "both", "Requires: grid mesh")
        project.spec("manual", f"Summary: {ODD_SUMMARY}\nURL: https://example.org/z\n## OPTION stripes 3 How many",
                     description="All about them.", install="install -D /dev/null %i/share/man/man3/zebra.3")
        project.build("solver", "viewer", "both", "manual")
        project.build("mesh@2.0", "low@2.0")
        yield project


@each_tool
@pytest.mark.parametrize("other, culprit", [("mesh/2.0", "mesh"), ("low/2.0", "low"), ("grid", "grid"),
                                            ("viewer", "grid")])
def test_no_load_changes_the_answer_of_a_loaded_program(site, tool, other, culprit):
    done = login(site, tool, f"module load solver; a=$LOADEDMODULES; module load {other} || solver; "
                             '[ "$a" = "$LOADEDMODULES" ]')
    assert (done.returncode, done.stdout) == (0, "mesh-1.0\n"), done.stderr
    assert "conflicts with" in done.stderr and culprit in done.stderr


@each_tool
def test_a_program_is_not_loaded_over_another_build_of_its_library(site, tool):
    script = "for m in mesh/2.0 grid; do module load $m; module load solver || echo no; module purge; done"
    assert said(site, tool, script + "; module load solver; solver") == ["no", "no", "mesh-1.0"]


@each_tool
def test_a_version_that_nothing_uses_gives_way(site, tool):
    script = "module load mesh/1.0 && module load mesh/2.0 && low && echo $LOADEDMODULES"
    answer, loaded = said(site, tool, script)
    assert said(site, tool, "module load low/1.0 mesh/1.0; module load mesh/2.0 || low") == ["low-1.0"]
    assert answer == "low-2.0" and [name[:name.index("-")] for name in loaded.split(":")] == ["low/2.0", "mesh/2.0"]


@each_tool
def test_a_package_may_need_two_libraries_of_one_name(site, tool):
    assert said(site, tool, "module load both && module load grid && module load mesh && both") == ["both-1.0"]


@each_tool
def test_unloading_leaves_what_another_module_needs_and_then_nothing(site, tool):
    script = """module load both manual solver; echo $MODULEPATH; module unload both manual; solver; low
                module unload solver; env | grep -c '^_BLD\\|external/'; echo "[$LOADEDMODULES]" """
    assert said(site, tool, script) == [str(site.root / "etc/modulefiles"), "mesh-1.0", "low-1.0", "0", "[]"]


@each_tool
def test_help_and_whatis_give_the_specs_own_words(site, tool):
    whatis, text = (login(site, tool, f"module {command} manual").stderr for command in ("whatis", "help"))
    assert "Counts [exit] $HOME {zebras" in whatis and "built with gcc " in whatis
    for part in ODD_SUMMARY, "All about them.", "https://example.org/z", "stripes=3: How many":
        assert part in text
    [pages] = said(site, tool, "module load manual; echo $MANPATH")
    assert pages.split(":")[0] == str(site.prefix("manual") / "share/man") and "" in pages.split(":")


def answers(project, *modules, folder="etc/modulefiles"):
    script = "".join(f"(module load {name} && {name.split('/')[0]} || echo none)\n" for name in modules)
    first, second = (said(project, tool, script, folder) for tool in TOOLS)
    assert first == second
    return first


def test_only_an_ordinary_build_that_succeeds_moves_the_default(project):
    project.configure(presets={"loud": {"defines": {"tone": "loud"}}})
    words = "%{realversion}%{?tone}"
    add_script(project, "tool", words=words)
    project.build("tool")
    project.build("tool@2.0rc1")
    project.build("tool", "--preset", "loud")
    project.build("tool", "--define", "tone=soft")
    add_script(project, "tool", words=words, version="3.0")
    add_script(project, "top", "Requires: tool", check="false")
    project.build("top", status=1)
    assert answers(project, "tool", "tool/1.0", "tool/1.0-loud", "tool/2.0rc1", "tool/3.0") == [
        "tool-1.0", "tool-1.0", "tool-1.0loud", "tool-2.0rc1", "tool-3.0"]
    project.build("tool")
    assert answers(project, "tool", "tool/1.0") == ["tool-3.0", "tool-1.0"]
    project.bld("remove", "tool")
    assert answers(project, "tool") == ["tool-1.0"]


def test_another_system_gets_a_folder_of_its_own_even_if_it_comes_first(project):
    add_script(project, "tool", words="%{cmsplatf}")
    add_script(project, "theirs")
    project.build("tool", "theirs", "--arch", "el9_amd64_gcc11")
    assert answers(project, "theirs") == ["theirs-1.0"]
    project.build("tool")
    assert "etc/el9_amd64/modulefiles" in project.bld("build", "tool", "--arch", "el9_amd64_gcc11").stderr
    assert answers(project, "tool/1.0", "theirs") == ["tool-" + project.manifest("tool")["arch"], "none"]
    assert answers(project, "tool", folder="etc/el9_amd64/modulefiles") == ["tool-el9_amd64_gcc11"]


def test_a_sites_own_names_stay_and_win(project):
    add_script(project, "tool")
    project.build("tool")
    old = project.prefix("tool").name
    project.write("root/etc/modulefiles/tool/.modulerc", f"#%Module\nmodule-version tool/{old} default\n")
    with open(project.root / "etc/modulefiles/.modulerc", "a") as file:
        file.write(f"module-version tool/{old} stable\n")
    add_script(project, "tool", version="2.0")
    project.build("tool")
    assert answers(project, "tool", "tool/stable", "tool/2.0") == ["tool-1.0", "tool-1.0", "tool-2.0"]
