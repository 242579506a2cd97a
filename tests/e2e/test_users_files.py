"""bld replaces and deletes only what it made, and builds only on what is whole."""

import os
from pathlib import Path

import pytest

from harness import V2, output

APPEND = "mkdir -p %{cmsroot}/etc\ntouch %{cmsroot}/etc/list\necho %{n} >> %{cmsroot}/etc/list"
WRITE = "mkdir -p %{cmsroot}/etc\necho %{n} > %{cmsroot}/etc/list"


def listed(project):
    return (project.root / "etc/list").read_text().split()


def rescued(project):
    return {path.name: path.read_text() for path in (project.root / ".bld/rescued").rglob("*") if path.is_file()}


def test_a_folder_in_the_place_of_a_prefix_is_left_alone(project):
    project.spec("pkg", "## NO_VERSION_SUFFIX")
    mine = Path(project.json("plan", "pkg")["packages"][-1]["prefix"]) / "mine"
    mine.parent.mkdir(parents=True)
    mine.write_text("x")
    assert f"{mine.parent} is in the way" in project.bld("build", "pkg", status=1).stderr
    project.bld("gc")
    mine.unlink()
    assert project.build("pkg") == {("pkg", V2): "built"}


@pytest.mark.parametrize("command", [("build", "--rebuild", "pkg"), ("remove", "pkg")])
def test_what_was_added_to_a_prefix_or_edited_in_it_is_rescued(project, command):
    project.spec("pkg", install="echo 1 > %i/edited\necho 1 > %i/untouched")
    project.build("pkg")
    project.bld("build", "--rebuild", "pkg")
    assert rescued(project) == {}
    (project.prefix("pkg") / "edited").write_text("2\n")
    project.write(project.prefix("pkg") / "notes/added", "mine")
    assert ".bld/rescued" in project.bld(*command).stderr
    project.bld("gc")
    assert rescued(project) == {"edited": "2\n", "added": "mine"}


def test_appended_lines_come_and_go_with_their_packages(project):
    project.write("root/etc/list", "mine")
    for name in "ab":
        project.spec(name, post=APPEND)
    project.spec("c", "Requires: a", post=APPEND + "\ncp %{cmsroot}/etc/list %i/seen")
    for name in "abc":
        project.build(name)
    project.build("a", "b", "c", "--rebuild")
    assert listed(project) == ["mine", "a", "b", "c"]
    assert (project.prefix("c") / "seen").read_text().split() == ["a", "c"]
    project.bld("remove", "b")
    assert listed(project) == ["mine", "a", "c"]
    project.bld("remove", "a", "c")
    assert listed(project) == ["mine"]


def test_lines_travel_with_a_cache_and_a_bundle(project):
    project.configure(cache="cache", trust="site.pub")
    project.bld("cache", "keygen", "site")
    for name in "ab":
        project.spec(name, post=APPEND)
    project.build("a", "b")
    project.bld("cache", "push", "a", "b", "--key", "site.key")
    project.bld("export", "a", "b", "--out", "out")
    assert set(project.build("a", "b", "--root", "other").values()) == {"downloaded"}
    output([project.folder / "out/install.sh", project.folder / "area"])
    for root in ("root", "other", "area"):
        assert sorted((project.folder / root / "etc/list").read_text().split()) == ["a", "b"]


def test_the_users_file_is_not_overwritten(project):
    project.write("root/etc/list", "mine\n")
    project.spec("pkg", post=WRITE)
    assert "etc/list is not as any package wrote it" in project.bld("build", "pkg").stderr
    project.bld("remove", "pkg")
    assert listed(project) == ["mine"]


def test_a_new_build_replaces_its_own_file_and_keeps_the_lines_of_others(project):
    project.spec("a", post=WRITE)
    project.spec("b", post=APPEND)
    project.spec("c", post=WRITE)
    project.build("a")
    project.build("b")
    project.spec("a", post=WRITE.replace("%{n}", "newer"))
    project.build("a")
    assert listed(project) == ["newer", "b"]
    assert "c would overwrite <root>/etc/list, which a wrote" in project.bld("build", "c", status=1).stderr
    assert listed(project) == ["newer", "b"] and "c" not in project.installed()


def test_an_edited_file_of_a_dev_area_is_rescued(project):
    project.spec("pkg")
    project.build("pkg")
    project.bld("export", "pkg", "--out", "out")
    install = [project.folder / "out/install.sh", project.folder / "area"]
    output(install)
    with open(project.folder / "area/env.sh", "a") as file:
        file.write("export MINE=1\n")
    output(install)
    assert (project.folder / "area/.bld/rescued/env.sh.1").read_text().endswith("export MINE=1\n")


def overwrite_in_place(path):
    when = path.stat().st_mtime_ns
    path.write_text("43\n")
    os.utime(path, ns=(when, when))


@pytest.mark.parametrize("damage", [lambda path: os.truncate(path, 0), Path.unlink, overwrite_in_place])
def test_nothing_is_built_against_a_damaged_dependency(project, damage):
    project.spec("low", install="echo 42 > %i/v")
    project.spec("middle", "Requires: low")
    project.spec("top", "BuildRequires: middle", install="cat $LOW_ROOT/v > %i/v || true")
    project.build("middle")
    damage(project.prefix("low") / "v")
    assert "its dependency low is damaged" in project.bld("build", "top", status=1).stderr
    project.build("low", "--rebuild")
    project.build("top")
    assert (project.prefix("top") / "v").read_text() == "42\n"


def test_a_damaged_format_file_is_called_that(project):
    project.spec("pkg")
    project.build("pkg")
    project.write("root/.bld/format", "")
    assert "is damaged" in project.bld("build", "pkg", status=2).stderr
    (project.root / ".bld/format").unlink()
    assert project.build("pkg") == {("pkg", V2): "reused"}


def test_another_users_build_yaml_above_is_refused(project):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    project.spec("pkg")
    os.chown(project.folder / "build.yaml", 4321, 4321)
    config = project.folder / "build.yaml"
    project.folder = project.folder / "home"
    assert str(config) in project.bld("plan", "pkg", status=2).stderr
    project.bld("plan", "pkg", "--config", config)


def test_export_treats_an_unsandboxed_package_as_a_push_does(project):
    project.spec("pkg")
    project.build("pkg", "--sandbox", "none")
    assert "--allow-unsandboxed" in project.bld("export", "pkg", "--out", "out", status=1).stderr
    assert not (project.folder / "out/install.sh").exists()
    project.bld("export", "pkg", "--out", "out", "--allow-unsandboxed")
