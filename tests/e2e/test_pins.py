"""A package follows what its sources hold: through digests, pins and local files."""

import hashlib
import json

import pytest

from harness import V2, needs, output
from repository import Repository


def make_archive(project, text, name="low"):
    path = project.archive(name, {"v": text}, top="low")
    return f"file://{path}", hashlib.sha256(path.read_bytes()).hexdigest()


def pin(project, url, digest):
    project.write("bld.lock", json.dumps({"format": 1, "sources": {url: digest}}))


def add_stack(project, url, tag="Requires"):
    project.spec("low", f"Source0: {url}", prep="%setup -n low", install="cp v %i")
    project.spec("top", f"{tag}: low", install="cp $LOW_ROOT/v %i")


def test_a_digest_of_the_earlier_version_fails_and_shows_the_new_one(project):
    old, new = (make_archive(project, version, f"low-{version}")[1] for version in ("1.0", "1.1"))
    spec = project.spec("low", f"Source0: file://{project.folder}/low-%{{realversion}}.tar.gz\n## SHA256 0 {old}",
                        prep="%setup -n low")
    project.build("low")
    spec.write_text(spec.read_text().replace("low 1.0", "low 1.1"))
    assert new in project.bld("build", "low", status=1).stderr


@pytest.mark.parametrize("version, status", [("1.2.1", 0), ("1.2", 1), ("1.3", 1)])
def test_an_alternate_serves_another_version_only_if_it_names_that(project, version, status):
    url, digest = make_archive(project, "text", "low-1.2.1")
    project.spec("low", f"Source0: {url}\n## SHA256 0 {digest}")
    project.bld("fetch", "low")
    spec = project.spec("low", f"Source0: file://{project.folder}/gone.tar.gz\n## ALTERNATE 0 {url} {digest}")
    spec.write_text(spec.read_text().replace("low 1.0", f"low {version}"))
    assert ("its digest is that of low 1.0" in project.bld("fetch", "low", status=status).stderr) == bool(status)


@pytest.mark.parametrize("pinned", [True, False])
@pytest.mark.parametrize("tag", ["Requires", "BuildRequires"])
def test_another_archive_rebuilds_the_dependents_whatever_a_cache_has(project, tag, pinned):
    project.configure(cache="cache", trust="site.pub")
    project.bld("cache", "keygen", "site")
    for number in "12":
        url, digest = make_archive(project, number)
        if pinned:
            pin(project, url, digest)
        add_stack(project, url, tag)
        for root in ("root", f"empty{number}"):
            assert project.build("top", "--root", root)["top", V2] == "built"
            assert (project.prefix("top", "--root", root) / "v").read_text() == number
        project.bld("cache", "push", "top", "--key", "site.key")
        assert project.build("top", "--root", f"served{number}")["top", V2] == "downloaded"
        project.bld("gc")
        assert project.build("top")["top", V2] == "reused"


def test_a_dependent_that_was_left_behind_is_rebuilt_and_not_called_intact(project):
    add_stack(project, make_archive(project, "1")[0])
    project.build("top")
    make_archive(project, "2")
    project.build("low")
    assert "rebuilt since" in project.bld("verify", "top", status=1).stdout
    assert "the files of low have changed" in project.bld("explain", "top").stdout
    assert project.build("top") == {("low", V2): "reused", ("top", V2): "built"}
    project.bld("verify")


def test_a_dev_area_takes_the_package_of_a_newer_bundle(project):
    for number in "12":
        add_stack(project, make_archive(project, number)[0])
        project.build("top")
        project.bld("export", "top", "--out", "out")
        output([project.folder / "out/install.sh", project.folder / "area"])
        assert (project.prefix("top", "--root", "area") / "v").read_text() == number


def test_ci_run_tests_a_new_pin(project):
    url, digest = make_archive(project, "1")
    add_stack(project, url)
    pin(project, url, digest)
    project.build("top")
    repository = Repository(project)
    repository.branch()
    pin(project, url, "0" * 64)
    assert [failure["phase"] for failure in repository.test(status=1)["failures"]] == ["fetch"]
    pin(project, *make_archive(project, "2"))
    assert {p["name"]: p["kind"] for p in repository.test()["packages"]} == {"low": "changed", "top": "affected"}
    assert sorted(path.read_text() for path in project.root.glob("*/external/top/*/v")) == ["1", "2"]


def test_lfs_files_are_fetched(project):
    needs("git-lfs")
    project.write("repo/table.dat", "real numbers\n")
    for step in ("init -qb main", "lfs install --local", "lfs track *.dat", "add .", "commit -qm one", "tag v1"):
        output(["git", "-c", "user.name=t", "-c", "user.email=t@localhost", *step.split()],
               cwd=project.folder / "repo", env=project.env)
    project.spec("pkg", f"Source0: git+file://{project.folder}/repo?obj=main/v1&export=pkg&output=/pkg.tgz",
                 prep="%setup -n pkg", install="cp table.dat %i")
    project.build("pkg")
    assert (project.prefix("pkg") / "table.dat").read_text() == "real numbers\n"

    output(["rm", "-r", "repo/.git/lfs/objects", "home/.cache", "root"], cwd=project.folder)
    error = project.bld("build", "pkg", status=1).stderr
    assert "LFS" in error and "table.dat" in error
