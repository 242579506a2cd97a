"""The key `stack`, and releases: made, switched, compared, kept whole and handed on."""

import grp
import os
import shutil
import tarfile

import pytest

from harness import NOBODY, V2, V3, output
from logins import TOOLS, add_script, each_tool, login, said
from trees import content_of

CURRENT = "releases/current/modulefiles"
PRESETS = {name: {"defines": {macro: name}} for macro, names in [("tone", "ab"), ("size", "xy")] for name in names}


def snapshot(prefix):
    return prefix.lstat().st_ino, content_of(prefix)


def publish(project, name):
    project.build()
    project.bld("release", "create", name)
    project.bld("release", "use", name)


@pytest.fixture
def site(project):
    """The release r1 offers `top`, which runs `low`."""
    project.configure(stack=["top"])
    add_script(project, "low", "## VECTORIZE")
    add_script(project, "top", "Requires: low")
    publish(project, "r1")
    return project


def test_a_stack_is_built_across_versions_and_presets_and_has_plain_names(project):
    project.configure(presets=PRESETS, stack=[
        "low@0.9", "low@0.10", {"packages": ["top"], "matrix": [["a", "b"], ["x", "y"]]}])
    add_script(project, "base")
    add_script(project, "low", "Requires: base")
    add_script(project, "top", "Requires: low\n## OPTION size x Its size", words="%{tone}%{size}")
    assert len({p["hash"] for p in project.json("plan")["packages"] if p["name"] == "top"}) == 4
    assert "--preset" not in project.bld("release", "create", "r1", status=1).stderr
    assert project.json("fetch")["sources"] == project.json("lock")["sources"] == []
    built = [p["name"] for p in project.json("build")["packages"] if p["variants"][0]["result"] == "built"]
    assert built.count("base") == 1
    made = project.json("release", "create", "r1")
    assert sorted(m["name"] for m in made["modules"] if not m["hidden"]) == [
        "low/0.10", "low/0.9", "top/1.0-a-x", "top/1.0-a-y", "top/1.0-b-x", "top/1.0-b-y"]
    for tool in TOOLS:
        script = "(module load low; low); (module load top/1.0; top); module load top/1.0-b-y; top; low; base"
        assert said(project, tool, script, made["modulefiles"]) == [
            "low-0.10", "top-ax", "top-by", "low-1.0", "base-1.0"]
        shown = login(project, tool, "module -t avail", made["modulefiles"]).stderr
        assert "top/1.0-b-y" in shown and "base" not in shown and "low/1.0" not in shown
        assert said(project, tool, "module load top; top") == ["top-ax"]


def test_one_build_may_have_several_names(project):
    project.configure(presets=PRESETS, stack=[{"packages": "low top", "matrix": [["a", "b"]]}])
    add_script(project, "low")
    add_script(project, "top", "Requires: low", words="%{tone}")
    publish(project, "r1")
    for tool in TOOLS:
        script = "module load low/1.0-b top/1.0-b; top; echo $LOADEDMODULES; module load low/1.0-a; top; low"
        assert said(project, tool, script, CURRENT) == ["top-b", "low/1.0-b:top/1.0-b", "top-b", "low-1.0"]


@pytest.mark.parametrize("stack, message", [
    (None, "build.yaml has no stack"), ([{"package": "a"}], "did you mean 'packages'"),
    ([{"matrix": [["a"]]}], "names no package"), (["a@"], "not a valid version"),
    ([{"packages": "p", "matrix": ["a", "b"]}], "a list of lists"),
    ([{"packages": "p", "matrix": [["c"]]}], "no preset 'c'")])
def test_a_mistake_in_the_stack_is_named(project, stack, message):
    project.configure(presets=PRESETS, stack=stack)
    assert message in project.bld("build", status=2).stderr


def test_a_stack_that_fails_in_one_part_moves_no_default(site):
    site.configure(stack=["low", "top@2.0"])
    add_script(site, "low", version="2.0")
    add_script(site, "top", "Requires: low", check="false")
    site.build(status=1)
    assert said(site, "modules", "module load low; low") == ["low-1.0"]
    assert "top@2.0: x86-64-v2: it is not installed" in site.bld("release", "create", "r2", status=1).stderr


def test_what_would_break_a_release_is_refused(site):
    for command, status, message in [
            ("release create r1", 1, "never changes"), ("release create current", 2, "cannot be the name"),
            ("release create ../x", 2, "cannot be the name"), ("release use r2", 2, "the releases are r1"),
            ("release remove r1", 1, "is in use"), ("remove low --dependents", 1, "the release r1 needs"),
            (f"release create r2 --levels {V2},{V3}", 1, "this level is new")]:
        assert message in site.bld(*command.split(), status=status).stderr
    (site.prefix("low") / "bin/low").write_text("edited")
    assert "bin/low is changed" in site.bld("release", "create", "r2", status=1).stderr
    assert sorted(os.listdir(site.root / "releases")) == ["current", "r1"]


@pytest.mark.parametrize("change", ["rebuild", "level", "toolfile", "host", "comment"])
def test_no_later_build_changes_a_release(project, change):
    host = project.write("host/bin/maker", "#!/bin/sh\necho maker 1.0\n")
    host.chmod(0o755)
    project.write("host/data", "one")
    keys = {"stack": ["top"], "system": {"maker": {"prefix": "host"}}, "toolfiles": ["host"]}
    project.configure(**keys)
    add_script(project, "low", "## VECTORIZE\nBuildRequires: maker", build="install -D $MAKER_ROOT/data %i/data")
    add_script(project, "top", "Requires: low")
    project.build()
    # The release's `top` then names earlier prefixes, which it needs as much as its own.
    first = (project.folder / "specs/low.spec").read_text()
    project.write("specs/low.spec", first + "# one\n")
    publish(project, "r1")
    frozen = {prefix: snapshot(prefix) for prefix in project.root.glob("[!.]*/external/*/*")}
    assert len(frozen) == 4

    if change == "level":
        project.configure(**keys, levels=[V2, V3])
    elif change == "toolfile":
        project.write("host/low.xml", '<tool name="low" version="@TOOL_VERSION@"/>')
    elif change == "host":
        project.write("host/data", "two")
    elif change == "comment":
        project.write("specs/low.spec", first)
    project.build("low", *["--rebuild"] * (change in ("rebuild", "comment")))
    publish(project, "r2")
    project.bld("gc", "--keep", "0")
    assert {prefix: snapshot(prefix) for prefix in frozen} == frozen and project.prefix("low") not in frozen
    assert (project.prefix("low") / "data").read_text() == ("two" if change == "host" else "one")
    assert set(project.build().values()) == {"reused"}
    project.bld("verify")


def test_a_prefix_without_a_hash_cannot_be_rebuilt_under_a_release(project):
    project.configure(stack="plain")
    add_script(project, "plain", "## NO_VERSION_SUFFIX")
    publish(project, "r1")
    add_script(project, "plain", "## NO_VERSION_SUFFIX", words="new")
    assert "another version or '## REVISION'" in project.bld("build", status=1).stderr
    assert output([project.root.glob("[!.]*/external/plain/1.0/bin/plain").__next__()]) == "plain-1.0\n"


@each_tool
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_switch_does_not_disturb_a_shell(site, tool, version):
    add_script(site, "low", words="new", version=version)
    add_script(site, "other", "Requires: low")
    site.configure(stack=["top", "other"])
    site.build()
    site.bld("release", "create", "r2")
    script = """module load top; bld release use r2; low; module load other || low
                module purge; module load other top; low; bld release use r1; module purge; module load top; low"""
    assert said(site, tool, script, CURRENT) == ["low-1.0", "low-1.0", "low-new", "low-1.0"]


def test_a_diff_names_what_users_would_notice(project):
    def offer(name, stack, **keys):
        project.configure(stack=stack, **keys)
        publish(project, name)

    for name in "same", "gone", "new", "bumped":
        add_script(project, name)
    add_script(project, "tuned", "## VECTORIZE\n## OPTION mpi 0 With MPI\nRequires: bumped")
    offer("r1", "same gone tuned")
    offer("r2", "same new tuned", levels=[V2, V3], defines={"mpi": 1},
          packages={"bumped": {"version": "2.0"}, "tuned": {"compilers": {"c": "cc"}}})
    changes = {change.pop("name"): change for change in project.json("release", "diff", "r1", "current")["changes"]}
    assert {name: (c["kind"], c["from"], c["to"]) for name, c in changes.items()} == {
        "bumped": ("version", "1.0", "2.0"), "gone": ("removed", "1.0", ""), "new": ("added", "", "1.0"),
        "tuned": ("rebuilt", "1.0", "1.0")}
    assert changes["tuned"]["facts"]["compiler"]["to"].startswith("cc ")
    assert f"levels {V2} -> {V2},{V3}; option mpi 0 -> 1" in project.bld("release", "diff", "r1", "r2").stdout
    assert [(r["name"], r["current"]) for r in project.json("release", "list")["releases"]] == [
        ("r1", False), ("r2", True)]


def test_gc_keeps_the_latest_builds_the_default_and_the_releases(site):
    for version in "2.0", "3.0":
        add_script(site, "low", version=version)
        publish(site, "r" + version) if version == "3.0" else site.build()
    site.build("low@4.0")
    site.build("low@5.0")

    def versions(*options):
        site.bld("gc", *options)
        return sorted(p["version"] for p in site.json("list", "low")["packages"])

    assert versions() == ["1.0", "2.0", "3.0", "4.0", "5.0"]
    assert versions("--keep", "2") == ["1.0", "2.0", "3.0", "5.0"]
    assert versions("--keep", "1") == ["1.0", "3.0"]
    site.bld("release", "remove", "r1")
    assert versions("--keep", "1") == ["3.0"]


@pytest.mark.parametrize("way", ["cache", "bundle", "tar"])
def test_a_release_travels_without_specs_or_closed_packages(site, way):
    add_script(site, "licensed")
    add_script(site, "addon", "Requires: licensed")
    site.configure(stack=["top", "low@2.0", "addon"],
                   packages={"licensed": {"readers": grp.getgrgid(os.getegid()).gr_name}})
    site.build("low", "--rebuild")
    publish(site, "r2")
    there = site.folder / "there"
    if way == "cache":
        site.bld("cache", "keygen", "site")
        done = site.bld("cache", "push", "--release", "r2", "--key", "site.key", "--cache", "cache")
        assert not list(site.folder.glob("cache/*/licensed"))
    else:
        options = ["--format", "tar", "--at", there] if way == "tar" else []
        done = site.bld("export", "--release", "r2", "--out", "out", *options)
    assert "addon is left out, since licensed has 'readers'" in done.stderr
    shutil.rmtree(site.root)
    site.root = there
    if way == "cache":
        bare = site.write("bare/build.yaml", "root: ../there")
        install = ["release", "install", "r2", "--config", bare, "--cache", "cache"]
        assert "trust" in site.bld(*install, status=1).stderr
        for _ in range(2):
            site.bld(*install, "--trust", "site.pub")
        site.bld("release", "use", "r2", "--root", there)
        shutil.copy(site.folder / "cache/v1/r2.release", site.folder / "cache/v1/r3.release")
        assert "another release" in site.bld(*install[:2], "r3", *install[3:], "--trust", "site.pub", status=1).stderr
    elif way == "bundle":
        assert "releases/r2/modulefiles" in output([site.folder / "out/install.sh", there])
    else:
        tarfile.open(site.folder / "out").extractall(there)
    assert site.json("gc", "--root", there)["removed"] == []
    assert set(site.build("top", "--root", there).values()) == {"reused"}
    for tool in TOOLS:
        script = "(module load top; top; low); module load low; low; module load addon || echo no"
        assert said(site, tool, script, CURRENT) == ["top-1.0", "low-1.0", "low-2.0", "no"]


def test_readers_close_every_build_and_keep_it_at_home(site):
    def modes():
        return {(path.stat().st_mode & 0o777, path.stat().st_gid) for path in site.root.glob("[!.]*/external/low/*")}

    gid = NOBODY if os.geteuid() == 0 else os.getegid()
    site.configure(packages={"low": {"readers": "no such group"}})
    assert "build.yaml:1" in site.bld("build", "top", status=2).stderr
    site.configure(packages={"low": {"readers": grp.getgrgid(gid).gr_name}})
    site.build("top")
    assert modes() == {(0o750, gid)} and (site.root / ".bld/work").stat().st_mode & 0o077 == 0
    site.configure()
    site.build("low", "--rebuild")
    site.build("top")
    assert modes() == {(0o750, gid)}

    site.bld("cache", "keygen", "site")
    push = ["cache", "push", "--key", "site.key", "--cache", "cache"]
    assert [variant["package"] for variant in site.json(*push, "top")["variants"]] == ["top"]
    for command in [*push, "low"], ["export", "top", "--out", "out"]:
        assert "low has 'readers'" in site.bld(*command, status=1).stderr
        site.bld(*command, "--allow-closed")
    site.configure(packages={"low": {"readers": False}})
    site.build("top")
    assert modes() == {(0o755, gid)}
