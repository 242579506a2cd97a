"""A dependent is reused or downloaded only against the same files of its dependencies."""

import shutil

import pytest

from harness import V2, V3
from host_overlay import overlay


def add_stack(project, tag="Requires", made="date +%%s%%N"):
    project.spec("dep", install=f"{made} >%i/made")
    project.spec("tool", install="echo tool >%i/made")
    project.spec("mid", f"{tag}: dep\nBuildRequires: tool", install="cat $DEP_ROOT/made >%i/made")
    project.spec("top", "Requires: mid", install="cp $MID_ROOT/made %i")


def agree(project, *options):
    return len({(project.prefix(name, *options) / "made").read_text() for name in ("dep", "mid", "top")}) == 1


def built(project, *arguments):
    return {name for (name, _), result in project.build(*arguments).items() if result == "built"}


@pytest.mark.parametrize("tag", ["Requires", "BuildRequires"])
def test_a_rebuild_that_comes_out_differently_reaches_the_dependents(project, tag):
    add_stack(project, tag)
    project.build("top")
    project.build("dep", "--rebuild")
    assert "the files of dep have changed" in project.bld("explain", "mid").stdout
    assert tag != "Requires" or "rebuilt since" in project.bld("verify", status=1).stdout
    assert built(project, "top") == {"mid", "top"} and agree(project)
    project.bld("verify")


def test_a_rebuild_that_comes_out_the_same_spares_them(project):
    add_stack(project, made="echo %i")
    project.build("top")
    project.build("dep", "--rebuild")
    assert built(project, "top") == set()


def test_one_run_finds_out_and_brings_back_the_build_tools(project):
    overlay(project, share="/usr/local/share")
    add_stack(project, made="head -1 /usr/local/share/v")
    project.write("host/share/v", "1\n")
    project.build("top")
    project.bld("remove", "tool")
    project.write("host/share/v", "1\nunused\n")
    assert built(project, "top") == {"dep"}
    project.write("host/share/v", "2\n")
    assert built(project, "top") == {"dep", "tool", "mid", "top"} and agree(project)


def test_a_cache_entry_that_was_built_against_other_files_is_not_taken(project):
    project.configure(cache="cache", trust="site.pub")
    project.bld("cache", "keygen", "site")
    add_stack(project)
    project.build("top")
    project.bld("cache", "push", "top", "--key", "site.key")
    assert built(project, "top", "--root", "same") == set()
    project.build("dep", "--root", "own", "--rebuild")
    assert built(project, "top", "--root", "own") == {"tool", "mid", "top"} and agree(project, "--root", "own")
    project.bld("cache", "push", "top", "--key", "site.key", "--root", "own")
    assert built(project, "top", "--root", "next") == set() and agree(project, "--root", "next")

    shutil.rmtree(project.folder / "cache/v1/dep")
    assert built(project, "top", "--root", "last") == {"dep", "tool", "mid", "top"} and agree(project, "--root", "last")


def test_downloaded_levels_wait_for_the_built_ones(project):
    project.configure(cache="cache", trust="site.pub", levels=[V2, V3])
    project.bld("cache", "keygen", "site")
    project.spec("pkg", "## VECTORIZE", install=f"[ $BLD_BUILD_LEVEL = {V2} ]; true")
    project.build("pkg", "--levels", V2)
    project.bld("cache", "push", "pkg", "--key", "site.key")
    shutil.rmtree(project.root)
    project.bld("build", "pkg", status=1)
    assert project.installed() == []
