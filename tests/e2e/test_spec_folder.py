"""A run reads the user's folders once, and whatever a build reads in a spec folder counts."""

import os

import pytest

from harness import V2, V3, wait_until
from repository import Repository

FOLDER = "%{cmsdist_directory}"
WAYS = {
    "macro": f"cp {FOLDER}/%{{n}}.conf %i/v",
    "variable": f"D={FOLDER}\ncp $D/pkg.conf %i/v",
    "glob": f"cat {FOLDER}/*.conf > %i/v",
    "link": f"cp {FOLDER}/tools/link %i/v",
    "script": f"sh {FOLDER}/tools/run > %i/v",
    "working folder": f"cd {FOLDER}/tools\ncp ../pkg.conf %i/v",
    "shell macro": f"echo %(cat {FOLDER}/pkg.conf) > %i/v",
    "compiler": f"echo '#include <pkg.conf>' | cc -E -P -nostdinc -I{FOLDER} - > %i/v",
}


def add_files(project):
    project.write("specs/pkg.conf", "1\n")
    project.write("specs/unread.txt", "1\n")
    project.write("specs/tools/run", 'cat "$(dirname "$0")/../pkg.conf"\n')
    (project.folder / "specs/tools/link").symlink_to("../pkg.conf")


def value(project, package="pkg", *arguments):
    return (project.prefix(package, *arguments) / "v").read_text().strip()


@pytest.mark.parametrize("way, sandbox", [*((way, []) for way in WAYS), ("script", ["--sandbox", "none"])])
def test_a_file_counts_however_it_is_named(project, way, sandbox):
    add_files(project)
    project.spec("pkg", install=WAYS[way])
    project.build("pkg", *sandbox)
    project.write("specs/unread.txt", "2\n")
    assert project.build("pkg", *sandbox) == {("pkg", V2): "reused"}
    project.write("specs/pkg.conf", "2\n")
    assert "pkg.conf" in project.bld("explain", "pkg").stdout
    assert project.build("pkg", *sandbox) == {("pkg", V2): "built"}
    assert value(project) == "2"


@pytest.mark.parametrize("install", [f"ls {FOLDER}/more > %i/v", f"test ! -e {FOLDER}/more/new || echo new > %i/v",
                                     f"echo %{{exists:{FOLDER}/more/new}} | sed s/1/new/ > %i/v"])
def test_a_file_that_appears_counts(project, install):
    project.write("specs/more/.keep", "")
    project.spec("pkg", install=install)
    project.build("pkg")
    project.write("specs/more/new", "")
    project.build("pkg")
    assert value(project) == "new"


def test_dependents_and_caches_follow(project):
    add_files(project)
    project.configure(levels=[V2, V3], cache="cache", trust="site.pub")
    project.bld("cache", "keygen", "site")
    project.spec("pkg", "## VECTORIZE", prep=f"cp {FOLDER}/pkg.conf v", install="cp v %i")
    project.spec("user", "BuildRequires: pkg", install="cp $PKG_ROOT/v %i")
    for number in "12":
        project.write("specs/pkg.conf", number)
        assert set(project.build("user").values()) == {"built"}
        project.bld("cache", "push", "user", "--key", "site.key")
        assert project.build("user", "--root", f"root{number}") == {("user", V2): "downloaded"}
        assert value(project, "user", "--root", f"root{number}") == number


def test_the_folder_is_hidden_from_a_spec_that_does_not_name_it(project):
    project.spec("pkg", install=f"test ! -e {project.folder}/spec?")
    assert project.build("pkg") == {("pkg", V2): "built"}


def test_a_signing_key_in_the_folder_is_hidden(project):
    project.bld("cache", "keygen", "specs/site")
    project.spec("pkg", install=f"test -e {FOLDER}/site.pub\ntest ! -e {FOLDER}/site.key")
    assert project.build("pkg") == {("pkg", V2): "built"}


def test_the_root_may_lie_inside_the_spec_folder(project):
    project.configure(root="specs/root")
    add_files(project)
    project.spec("pkg", install=WAYS["glob"])
    project.build("pkg")
    assert project.build("pkg") == {("pkg", V2): "reused"}
    assert value(project) == "1"


def test_edits_during_a_run_reach_only_the_next(project):
    def put(text):
        project.write("specs/fix.patch", f"--- f\n+++ f\n@@ -1 +1 @@\n-0\n+{text}\n")
        project.write("specs/pkg.conf", f"{text}\n")
        project.write("tree/v", f"{text}\n")
        project.write("toolfiles/pkg.xml", f"<{text}/>\n")

    gate = project.folder / "gate"
    gate.mkdir()
    os.mkfifo(gate / "fifo")
    project.configure(system={"gate": {"prefix": "gate", "version": "1"}}, toolfiles=["toolfiles"])
    project.spec("slow", "Requires: gate", build="read < $GATE_ROOT/fifo")
    project.spec("pkg", "Requires: slow\nSource0: https://localhost/pkg.tar.gz\nPatch0: fix",
                 prep="%setup -n pkg\necho 0 > f\n%patch0 -p0", install=f"cat v f {FOLDER}/pkg.conf > %i/v")
    put("old")
    options = "--source", "pkg=tree"
    run = project.start("build", "pkg", *options)
    wait_until(lambda: list(project.root.glob(".bld/work/slow/*/scripts/build.sh")), "slow to start")
    put("new")
    (gate / "fifo").write_text("\n")
    error = run.communicate()[1]
    assert run.returncode == 0, error
    [prefix] = project.root.glob("*/external/pkg/*")
    assert (prefix / "v").read_text().split() == ["old"] * 3
    assert (prefix / "etc/scram.d/pkg.xml").read_text() == "<old/>\n"
    project.build("pkg", *options)
    assert value(project, "pkg", *options).split() == ["new"] * 3


def test_ci_run_finds_the_packages_that_read_a_file(project):
    add_files(project)
    project.spec("pkg", install=WAYS["script"])
    project.spec("user", "Requires: pkg", check="test $(cat $PKG_ROOT/v) = 1")
    project.spec("other", install=f"cp {FOLDER}/unread.txt %i")
    repository = Repository(project)
    repository.branch()
    project.write("specs/pkg.conf", "2\n")
    report = repository.test(status=1)
    assert {p["name"]: p["kind"] for p in report["packages"]} == {"pkg": "changed", "user": "affected"}
    assert [(f["package"], f["phase"]) for f in report["failures"]] == [("user", "check")]
    repository.git("checkout", "-q", "main")
    assert set(project.build("user").values()) == {"reused"}
