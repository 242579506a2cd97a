"""Runs that overlap on one root, or are cut off there."""

import fcntl
import json
import os
import tarfile

import pytest

from harness import V2, V3, wait_until
from moving import preload

# Holds a build until the test opens the gate. That is a lock, since a file that appears would be a changed input.
WAIT = "touch waiting; flock --shared $GATE_ROOT/lock true"
NO_LOCKS = "#include <errno.h>\nint flock(int fd, int how) { errno = ENOLCK; return -1; }"
# As on NFS. With KILL set, the run also dies between the two renames that stand in for the exchange.
NO_EXCHANGE = """
    #include <errno.h>
    #include <fcntl.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    __attribute__((constructor)) static void start(void) { unsetenv("LD_PRELOAD"); }
    int renameat2(int a, const char *from, int b, const char *to, unsigned flags) { errno = EINVAL; return -1; }
    int rename(const char *from, const char *to) {
      int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
      if (getenv("KILL") && strstr(to, ".old")) raise(SIGKILL);
      return result;
    }
"""


@pytest.fixture
def gated(project):
    """Its `start_held` starts a build, and returns once the package has come to WAIT."""
    (project.folder / "gate").mkdir()
    project.configure(system={"gate": {"prefix": "gate", "version": "1"}})
    runs = []
    gate = open(project.folder / "gate/lock", "w")
    project.close_gate = lambda: fcntl.flock(gate, fcntl.LOCK_EX)
    project.open_gate = lambda: fcntl.flock(gate, fcntl.LOCK_UN)
    project.close_gate()

    def start_held(name, *arguments):
        runs.append(project.start("--json", "build", *arguments or [name]))
        wait_until((project.root / ".bld/work" / name / V2 / "files/build/waiting").exists, f"the build of {name}")
        return runs[-1]

    project.start_held = start_held
    yield project
    gate.close()
    for run in runs:
        run.kill()
        run.wait()


def built_by(run):
    out, err = run.communicate()
    assert run.returncode == 0, err
    return [p["name"] for p in json.loads(out)["packages"] for v in p["variants"] if v["result"] == "built"]


def add_overlapping(project):
    """Three targets that name the same packages in different orders."""
    project.spec("left", "Requires: gate", build=WAIT)
    project.spec("right", "Requires: gate", build=WAIT)
    for name, needs in [("a", "left right"), ("b", "right left"), ("c", "right b")]:
        project.spec(name, f"Requires: {needs}", install="touch %i/file")


def test_three_runs_with_overlapping_graphs_build_once_and_name_the_holder(gated):
    add_overlapping(gated)
    first = gated.start_held("right", "a", "-j", "2")
    wait_until((gated.root / ".bld/work/left").exists, "the build of left")
    others = [gated.start("--json", "build", name) for name in "bc"]
    for run in others:
        assert any(f"waiting for process {first.pid} on {os.uname().nodename}" in line for line in run.stderr)
    gated.open_gate()
    assert sorted(name for run in [first, *others] for name in built_by(run)) == ["a", "b", "c", "left", "right"]
    assert gated.bld("verify").stdout == "5 of 5 packages are intact.\n"


def test_without_locks_each_run_explains_it_and_nothing_is_installed_or_removed(gated):
    add_overlapping(gated)
    gated.open_gate()
    gated.build("c", "--root", "first")
    gated.bld("cache", "keygen", "site")
    gated.bld("cache", "push", "c", "--root", "first", "--key", "site.key")
    env = preload(gated, NO_LOCKS)
    commands = [["build", name] for name in "abc"] + [
        ["build", "c", "--trust", "site.pub", "--root", "second"], ["remove", "c", "--root", "first"]]
    for run in [gated.start(*command, env=env) for command in commands]:
        assert "bld needs a file system with locks" in run.communicate()[1] and run.returncode == 1, run.args
    assert [len(gated.json("list", "--root", root)["packages"]) for root in ("root", "second", "first")] == [0, 0, 4]
    assert gated.build("left") == {("left", V2): "built"}


def test_a_killed_install_is_absent_for_every_command_and_the_same_run_then_works(gated):
    gated.spec("pkg", "Requires: gate", install=f"mktemp %i/first-XXXX\n{WAIT}\ntouch %i/second")
    run = gated.start_held("pkg")
    run.kill()
    run.wait()
    assert gated.installed() == [] and list(gated.root.glob("[!.]*")) == []
    assert gated.json("plan", "pkg")["packages"][-1]["action"] == "build"
    for command in (["prefix"], ["remove"], ["remove", "--all"], ["verify"]):
        assert "is not installed" in gated.bld(*command, "pkg", status=1).stderr

    gated.open_gate()
    assert gated.build("pkg") == {("pkg", V2): "built"}
    assert [file["path"][:6] for file in gated.manifest("pkg")["variants"][0]["files"]] == ["first-", "second"]
    assert list((gated.root / ".bld/work").iterdir()) == []
    gated.bld("remove", "pkg")


@pytest.mark.parametrize("nfs", [False, True], ids=["exchange", "two renames"])
def test_a_build_keeps_a_dependency_that_another_run_replaces(gated, nfs):
    gated.spec("low", "## VECTORIZE", install="echo text > %i/file")
    gated.spec("top", "Requires: low gate", build=f"{WAIT}\ncp $LOW_ROOT/file .", install="cp file %i")
    run = gated.start_held("top")
    env = preload(gated, NO_EXCHANGE) if nfs else {}
    assert gated.build("low", "--levels", "v2,v3", env=env)["low", V3] == "built"
    assert gated.build("low", "--rebuild", env=env) == {("low", V2): "built"}
    gated.bld("gc")
    gated.open_gate()
    assert built_by(run) == ["low", "top"] and (gated.prefix("top") / "file").read_text() == "text\n"
    assert list((gated.root / ".bld/replaced").iterdir()) == []
    gated.bld("verify")


def test_a_check_keeps_a_dependency_that_another_run_replaces(gated):
    gated.spec("low", "## VECTORIZE", install="echo text > %i/file")
    gated.spec("top", "Requires: low gate", check=f"{WAIT}\ngrep text $LOW_ROOT/file")
    gated.open_gate()
    gated.build("top")
    gated.close_gate()
    scratch = gated.folder / "scratch"
    scratch.mkdir()
    with gated.start("check", "top", env={"TMPDIR": str(scratch)}) as run:
        try:
            wait_until(lambda: any(scratch.rglob("waiting")), "the check")
            assert gated.build("low", "--rebuild") == {("low", V2): "built"}
        finally:
            gated.open_gate()
        assert "passed" in run.communicate()[0] and run.returncode == 0


@pytest.mark.parametrize("command", [["gc"], ["build", "top"]], ids=" ".join)
def test_a_kill_between_the_two_renames_loses_nothing(project, command):
    project.spec("low")
    project.spec("top", "Requires: low\n## VECTORIZE")
    project.build("top")
    project.bld("build", "top", "--levels", "v2,v3", env={**preload(project, NO_EXCHANGE), "KILL": "1"}, status=-9)
    assert project.installed() == ["low"]
    assert ": built in" not in project.bld(*command).stderr
    assert project.installed() == ["low", "top"] and list((project.root / ".bld/replaced").iterdir()) == []
    project.bld("verify")


def test_a_further_level_keeps_what_a_dependent_added_to_a_file_of_the_root(project):
    script = "echo %n >> $RPM_INSTALL_PREFIX/index"
    project.spec("low", "## VECTORIZE", post=script)
    project.spec("top", "Requires: low", post=script)
    project.build("top")
    project.build("low", "--levels", "v2,v3")
    assert (project.root / "index").read_text() == "low\ntop\n"
    (project.root / "index").unlink()
    project.build("low", "--rebuild")
    assert (project.root / "index").read_text() == "low\n"


def test_a_link_to_upstream_and_an_installer_say_for_whom_they_wait(gated):
    gated.spec("pkg", "Requires: gate", build=WAIT)
    gated.open_gate()
    gated.build("pkg", "--root", "central")
    gated.bld("export", "pkg", "--root", "central", "--out", "out")
    gated.close_gate()
    first = gated.start_held("pkg")
    others = [gated.start("build", "pkg", "--upstream", "central")]
    gated.program = gated.folder / "out/install.sh"
    others.append(gated.start("root"))
    for run in others:
        assert any(f"waiting for process {first.pid} on " in line for line in run.stderr)
    gated.open_gate()
    for run in (first, *others):
        error = run.communicate()[1]
        assert run.returncode == 0, error


def test_a_build_fails_if_the_upstream_root_replaces_its_dependency(gated):
    gated.spec("low", install="echo 1 > %i/v")
    gated.spec("pkg", "Requires: gate low", build=WAIT + "\ncat $LOW_ROOT/v > v || true", install="cp v %i")
    gated.build("low", "--root", "central")
    run = gated.start_held("pkg", "pkg", "--upstream", "central")
    gated.build("low", "--root", "central", "--rebuild")
    gated.open_gate()
    assert "the upstream root replaced low" in run.communicate()[1] and run.returncode == 1


@pytest.mark.parametrize("umask", [0o002, 0o022])
def test_two_members_of_a_group_work_in_one_root(project, umask):
    if os.geteuid() != 0:
        pytest.skip("only root can play two users")
    group = 6200
    project.configure(levels=[V2, V3])
    project.spec("low", "## VECTORIZE", install="mkdir -p %i/a/b; touch %i/a/b/c", post="touch %{instroot}/etc-low")
    project.spec("top", "Requires: low", build="mkdir -p a/b; touch a/b/c; false")
    project.become_ordinary_user()
    project.folder.chmod(0o1777)
    project.root.mkdir()
    os.chown(project.root, 0, group)
    project.root.chmod(0o2775)

    def as_member(number, *arguments, status=0):
        project.user = {"user": group + number, "group": group + number, "extra_groups": [group], "umask": umask}
        home = {"HOME": str(project.folder / f"home{number}")}
        project.bld("--config", "build.yaml", *arguments, env=home, status=status)

    as_member(1, "build", "top", status=1)
    project.spec("top", "Requires: low")
    as_member(2, "build", "top")
    as_member(2, "build", "low", "--rebuild")
    assert {path.lstat().st_gid for path in project.root.glob("*/external/**/*")} == {group}
    as_member(1, "verify")
    as_member(2, "gc")
    as_member(1, "remove", "low", "--dependents")
    as_member(1, "gc")
    assert list(project.root.glob("*/external/*")) == [] and os.listdir(project.root / ".bld/work") == []


def test_modes_from_an_archive_do_not_shut_users_out(project):
    with tarfile.open(project.folder / "specs/pkg.tar.file", "w") as tar:
        for name, mode in (("pkg-1.0/data", 0o600), ("pkg-1.0/tool", 0o700)):
            entry = tarfile.TarInfo(name)
            entry.mode = mode
            tar.addfile(entry)
    project.spec("pkg", "Source0: pkg.tar", prep="%setup -n pkg-1.0", install="""
        cp data tool %i; tar xf %{SOURCE0}; cp pkg-1.0/data %i/again
        echo key > %i/private; chmod 600 %i/private
    """)
    project.build("pkg")
    modes = [(project.prefix("pkg") / name).stat().st_mode & 0o777 for name in ("data", "tool", "again", "private")]
    assert modes == [0o644, 0o755, 0o644, 0o600]
