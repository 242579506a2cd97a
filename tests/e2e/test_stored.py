"""What earlier releases stored opens whole. data/stored has their samples, which stored.py wrote."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest

from harness import BLD, V2, V3, scratch_folder
from stored import HOME, WHEN, Sample

SAMPLES = Path(__file__).parent / "data/stored"
EVERY_VARIANT = [("low", V2), ("top", V2), ("top", V3)]


@pytest.fixture(params=sorted(path.name for path in SAMPLES.iterdir()))
def old(request):
    with scratch_folder() as folder:
        sample = Sample(folder)
        sample.restore(SAMPLES / request.param)
        yield sample


def problems(project, status=1):
    packages = project.json("verify", status=status)["packages"]
    return {(problem["path"], problem["kind"]) for package in packages for problem in package["problems"]}


def prefix_of_top(old, root="root"):
    [prefix] = (old.folder / root).glob("*/external/top/*")
    return prefix


def assert_whole(old, root):
    listed = old.json("list", "--root", root)["packages"]
    assert [(p["name"], p["levels"], p["requested"]) for p in listed] == [("low", [V2], False), ("top", [V2, V3], True)]
    assert old.bld("verify", "--root", root).stdout == "2 of 2 packages are intact.\n"
    assert old.bld("run", "top", "--root", root, "--level", V2, "--", "link").stdout == f"{V2}\nlow's words\n"
    top = HOME / prefix_of_top(old, root).relative_to(old.folder)
    assert old.run(top / "variants" / V3 / "bin/top") == f"{V3}\nlow's words\n"
    assert old.run("realpath", (prefix_of_top(old, root) / "data").read_text().split("\0")[1]) == f"{top}\n"
    assert (old.folder / root / "note").read_text() == f"{top}\n"
    assert f'base="{top}"' in (prefix_of_top(old, root) / "etc/scram.d/top.xml").read_text()


def test_a_root_is_listed_verified_run_and_reused(old):
    assert_whole(old, "root")
    assert old.run("sh", "-c", ". root/env.sh; top").endswith("\nlow's words\n")
    assert "+ cp " in old.bld("log", "low").stdout
    assert V3 in old.run("cat", old.json("report")["report"])
    assert json.loads(old.bld("sbom", "top").stdout)["metadata"]["component"]["name"] == "top"
    assert old.build("top") == dict.fromkeys(EVERY_VARIANT, "reused")
    assert old.json("gc")["removed"] == []
    old.bld("remove", "low", "--dependents")
    assert old.installed() == [] and not (old.root / "note").exists()


def test_a_root_takes_a_further_level_and_serves_as_upstream(old):
    old.spec("user", "Requires: top", install="top > %i/said")
    assert old.build("user", "--root", "dev", "--upstream", "root", "--cache", "none") == {
        **dict.fromkeys(EVERY_VARIANT, "reused"), ("user", V2): "built"}
    assert old.build("top", "--levels", "v2,v3,v4") == {
        **dict.fromkeys(EVERY_VARIANT, "reused"), ("top", "x86-64-v4"): "built"}
    assert problems(old, status=0) == set()


def test_a_root_is_exported_and_pushed(old):
    old.bld("export", "top", "--out", "again")
    assert "already installed" in old.run("again/install.sh", "root")
    old.bld("cache", "keygen", "new")
    old.bld("cache", "push", "top", "--key", "new.key", "--cache", "new-cache")
    shutil.rmtree(old.root)
    old.run("again/install.sh", "area")
    assert_whole(old, "area")
    assert old.build("top", "--cache", "new-cache", "--trust", "new.pub") == dict.fromkeys(EVERY_VARIANT, "downloaded")


def test_a_cache_is_installed_from(old):
    shutil.rmtree(old.root)
    assert old.build("top", "--root", "elsewhere") == dict.fromkeys(EVERY_VARIANT, "downloaded")
    assert_whole(old, "elsewhere")


def test_a_bundle_is_read_by_todays_installer(old):
    shutil.rmtree(old.root)
    old.env["BLD_INSTALLER"] = str(BLD.parent / "libexec/bld-installer")
    old.run("out/install.sh", "area")
    assert_whole(old, "area")


def test_a_lock_file_still_pins(old):
    lock, words = (old.folder / "bld.lock").read_text(), (old.folder / "words.txt").read_text()
    old.write("words.txt", "other words\n")
    assert "bld.lock" in old.bld("fetch", "low", status=1).stderr
    old.write("words.txt", words)
    old.bld("lock", "low")
    assert json.loads((old.folder / "bld.lock").read_text())["sources"] == json.loads(lock)["sources"]


def test_derived_files_are_held_against_their_record(project):
    project.configure(levels=[V2, V3])
    project.spec("pkg", "## VECTORIZE")
    project.build("pkg")
    prefix, manifest = project.prefix("pkg"), project.manifest("pkg")
    text = b"# In other words.\n"
    for name in ("etc/profile.d/init.sh", ".bld/level"):
        (prefix / name).write_bytes(text)
        os.utime(prefix / name, WHEN)
    assert problems(project) == {("etc/profile.d/init.sh", "changed"), (".bld/level", "changed")}

    # As if another release had written them so.
    for entry in manifest["derived"]:
        if (prefix / entry["path"]).read_bytes() == text:
            entry.update(size=len(text), sha256=hashlib.sha256(text).hexdigest())
    (prefix / ".bld/manifest.json").write_text(json.dumps(manifest))
    assert problems(project, status=0) == set()
    (prefix / ".bld/manifest.json").write_text(json.dumps({**manifest, "derived": [1]}))
    assert problems(project) == {(".bld/manifest.json", "unreadable")}
