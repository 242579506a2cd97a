"""verify, remove, gc and sbom."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest

from harness import V2, V3, wait_until
from samples import add_base, add_tool


def problems(project, *targets, status=1):
    packages = project.json("verify", *targets, status=status)["packages"]
    return {(p["name"], problem["path"], problem["kind"]) for p in packages for problem in p["problems"]}


def removed(project, *arguments):
    return {(item["kind"], item["name"]) for item in project.json(*arguments)["removed"]}


def add_plain(project, **headers):
    for name, header in headers.items():
        project.spec(name, header, install=f"echo {name} > %i/file")


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if "locks" not in path.parts}


def test_verify_names_each_kind_of_damage(project):
    project.configure(levels=[V2, V3])
    add_base(project)
    add_tool(project)
    project.build("tool")
    assert project.bld("verify").stdout == "2 of 2 packages are intact.\n"
    base, tool = project.prefix("base"), project.prefix("tool")

    library = base / "variants" / V3 / "lib/libbase.so.1"
    times = library.stat()
    library.write_bytes(library.read_bytes()[:-1] + b"x")
    os.utime(library, ns=(times.st_atime_ns, times.st_mtime_ns))
    (base / "include/base.h").unlink()
    (base / "lib/libbase.so").unlink()
    (base / "lib/libbase.so").symlink_to("elsewhere")
    (base / "lib/glibc-hwcaps" / V3).unlink()
    (base / "lib/stray").mkdir()
    (base / "lib/stray/file").touch()
    (base / "lib/__pycache__").mkdir()
    (base / "lib/plugins/one.so").unlink()
    os.mkfifo(base / "lib/plugins/one.so")
    (tool / ".bin.baseline/tool").chmod(0o4755)
    (tool / "bin/tool").unlink()
    shutil.copy("/bin/true", tool / "bin/tool")
    (tool / "etc/profile.d/init.sh").write_text("")
    of_base = {("base", *problem) for problem in [
        (f"variants/{V3}/lib/libbase.so.1", "changed"), ("include/base.h", "missing"), ("lib/libbase.so", "changed"),
        (f"lib/glibc-hwcaps/{V3}", "missing"), ("lib/stray", "extra"), ("lib/plugins/one.so", "unreadable")]}
    of_tool = {("tool", path, "changed")
               for path in (".bin.baseline/tool", "bin/tool", "etc/profile.d/init.sh")}
    assert problems(project, "base") == of_base
    assert problems(project, "tool") == of_base | of_tool
    assert "mode 4755 in place of 755" in project.bld("verify", status=1).stdout

    project.build("base", "tool", "--rebuild")
    assert problems(project, status=0) == set()


def test_a_damaged_manifest_is_reported_stops_gc_and_can_be_removed(project):
    add_plain(project, low="", top="Requires: low")
    project.build("top")
    (project.prefix("top") / ".bld/manifest.json").write_text("{")
    assert problems(project) == {("top", ".bld/manifest.json", "unreadable")}
    assert "bld remove --all top" in project.bld("gc", status=1).stderr
    assert removed(project, "remove", "--all", "top") == {("package", "top")}
    assert project.installed() == ["low"]


def test_verify_misses_a_dependency_and_the_alias_of_the_root(project):
    add_plain(project, low="", top="Requires: low")
    project.build("top")
    low, alias = project.prefix("low"), project.root / project.manifest("top")["variants"][0]["padding"]
    shutil.rmtree(low)
    alias.unlink()
    assert problems(project) == {("top", f"{low}/.bld/manifest.json", "missing"), ("top", str(alias), "missing")}


def test_remove_breaks_nothing(project):
    add_plain(project, low="", mid="Requires: low", top="Requires: mid", other="")
    project.build("top", "other")
    before = snapshot(project.root)
    error = project.bld("remove", "other", "low", status=1).stderr
    assert "top/" in error and "mid/" in error and "--dependents" in error
    project.bld("remove", "other", "absent", "--all", status=1)
    project.bld("remove", "", "--all", status=2)
    listed = project.json("remove", "low", "--dependents", "--dry-run")["removed"]
    assert [item["name"] for item in listed] == ["top", "mid", "low"]
    assert snapshot(project.root) == before

    project.bld("remove", "mid", "--dependents")
    assert project.installed() == ["low", "other"] and problems(project, status=0) == set()
    assert project.build("top") == {("low", V2): "reused", ("mid", V2): "built", ("top", V2): "built"}


def test_remove_takes_the_planned_build_or_the_named_one(project):
    project.spec("pkg", install="echo %{?flavour} > %i/file")
    for flavour in "abc":
        project.build("pkg", "--define", f"flavour={flavour}")
    a, b, c = (project.prefix("pkg", "--define", f"flavour={flavour}") for flavour in "abc")
    assert "PKG/HASH" in project.bld("remove", "pkg", status=1).stderr
    project.bld("remove", "pkg", "--define", "flavour=a")
    project.bld("remove", f"pkg/{b.name[4:12]}")
    assert (a.exists(), b.exists(), c.exists()) == (False, False, True)


def test_what_post_wrote_goes_with_the_last_package_that_wrote_it(project):
    script = "mkdir -p $RPM_INSTALL_PREFIX/share; cd $RPM_INSTALL_PREFIX/share; echo %n >> index; echo x > %n"
    project.spec("low", post=script)
    project.spec("top", "Requires: low", post=script)
    project.build("top")
    share = project.root / "share"
    assert (share / "index").read_text() == "low\ntop\n" and problems(project, status=0) == set()
    project.bld("remove", "top")
    assert (share / "index").read_text() == "low\n" and not (share / "top").exists()
    (share / "low").write_text("edited by hand")
    project.bld("remove", "low")
    assert list(share.iterdir()) == [share / "low"]


def test_gc_keeps_what_was_asked_for_and_what_that_needs(project):
    assert removed(project, "gc") == set() and not project.root.exists()
    add_plain(project, low="", maker="", friend="Requires: friends_own", friends_own="", orphan="",
              gone="Requires: orphan", mid="Requires: low\n## INSTALL_DEPENDENCIES friend",
              top="Requires: mid\nBuildRequires: maker")
    project.spec("bad", build="false")
    project.build("top", "gone")
    project.build("bad", "--sandbox", "none", status=1)
    project.bld("remove", "gone")
    before = snapshot(project.root)
    garbage = {("package", "orphan"), ("work", "bad"), ("logs", "bad"), ("logs", "gone"), ("logs", "orphan")}
    assert removed(project, "gc", "--dry-run", "--keep-build-dependencies") == garbage
    assert "Would remove" in project.bld("gc", "-n").stdout and snapshot(project.root) == before

    assert removed(project, "gc") == garbage | {("package", "maker"), ("logs", "maker")}
    assert project.installed() == ["friend", "friends_own", "low", "mid", "top"]
    assert [path.name for path in project.root.glob(".*") if not path.is_symlink()] == [".bld"]
    assert set(project.build("top").values()) == {"reused"}
    assert problems(project, status=0) == set() and removed(project, "gc") == set()


@pytest.mark.parametrize("killed", [False, True])
def test_a_running_build_keeps_what_it_uses(project, killed):
    add_plain(project, maker="", orphan="", first="BuildRequires: maker orphan")
    project.spec("pkg", "BuildRequires: maker", build="touch waiting; until test -e go; do sleep 0.05; done",
                 install="cp $MAKER_ROOT/file %i")
    project.build("first")
    folder = project.root / ".bld/work/pkg" / V2 / "files/build"
    build = project.start("build", "pkg")
    try:
        wait_until((folder / "waiting").exists, "the build to start")
        assert removed(project, "gc") == {("package", "orphan"), ("logs", "orphan")}
        assert f"process {build.pid}" in project.bld("remove", "maker", status=1).stderr
    finally:
        build.kill() if killed else (folder / "go").touch()
        build.communicate()
    assert build.returncode == (-9 if killed else 0)
    assert removed(project, "gc") >= {("package", "maker")}
    assert project.installed() == ["first"] + ([] if killed else ["pkg"]) and not folder.exists()


@pytest.mark.parametrize("command", [["gc"], ["remove", "low"]])
def test_a_link_to_another_root_is_only_unlinked(project, command):
    add_plain(project, low="", other="")
    project.build("low", "--root", "central")
    project.build("other")
    central = project.prefix("low", "--root", "central")
    link = project.root / central.relative_to(project.folder / "central")
    link.parent.mkdir()
    link.symlink_to(central)
    before = snapshot(project.folder / "central")
    assert problems(project, "low", status=0) == set()
    assert removed(project, *command) == {("link", "low")}
    assert not link.is_symlink() and snapshot(project.folder / "central") == before


def test_the_sbom_is_valid_cyclonedx_and_true(project):
    jsonschema = pytest.importorskip("jsonschema")
    if "BLD_CYCLONEDX" not in os.environ:
        pytest.skip("BLD_CYCLONEDX does not name a folder that holds the CycloneDX schemas")
    schema = json.loads(next(Path(os.environ["BLD_CYCLONEDX"]).rglob("bom-1.6*.schema.json")).read_text())
    # With no handler that could fetch it, a reference to another schema fails.
    resolver = jsonschema.RefResolver.from_schema(schema, handlers={"http": pytest.fail, "https": pytest.fail})
    validator = jsonschema.Draft7Validator(schema, resolver=resolver)

    archive = project.archive("low-1.0", {"file": "x"})
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    add_plain(project, low=f"Source0: file://{archive}\n## SHA256 0 {digest}", maker="",
              **{"mid++": "Requires: low\n## VECTORIZE", "top": "Requires: mid++\nBuildRequires: maker"})
    project.configure(levels=[V2, V3])
    project.build("top")
    plain, full = (json.loads(project.bld("sbom", "top", *more).stdout) for more in ([], ["--files", "--json"]))
    validator.validate(plain)
    validator.validate(full)
    again = json.loads(project.bld("sbom", "top").stdout)
    assert again["serialNumber"] == plain["serialNumber"] != full["serialNumber"]
    assert not validator.is_valid({**plain, "format": 1})

    parts = {part["name"]: part for part in [full["metadata"]["component"], *full["components"]]}
    assert set(parts) == {"top", "mid++", "low", "gcc"} and parts["mid++"]["purl"] == "pkg:generic/mid%2B%2B@1.0"
    assert parts["low"]["externalReferences"] == [
        {"type": "source-distribution", "url": f"file://{archive}", "hashes": [{"alg": "SHA-256", "content": digest}]}]
    assert {file["name"]: file["hashes"][0]["content"] for file in parts["mid++"]["components"]} == dict.fromkeys(
        ["file", f"variants/{V3}/file"], hashlib.sha256(b"mid++\n").hexdigest())
    names = {part["bom-ref"]: name for name, part in parts.items()}
    assert {names[entry["ref"]]: {names[ref] for ref in entry["dependsOn"]} for entry in full["dependencies"]} == {
        "top": {"gcc", "mid++"}, "mid++": {"gcc", "low"}, "low": {"gcc"}}
    assert str(project.root) not in json.dumps(full)
