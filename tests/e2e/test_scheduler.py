"""Phases, failures, interruptions and progress."""

import fcntl
import os
import pty
import re
import signal
from pathlib import Path

import pytest

from harness import V2, V3, V4, wait_until

# Holds a build until the test lets it go.
GATE = "touch waiting; until test -e go; do sleep 0.02; done"


def open_gate(project, name):
    folder = project.root / ".bld/work" / name / V2 / "files/build"
    wait_until((folder / "waiting").exists, "the build to start")
    (folder / "go").touch()


def test_each_level_has_its_own_prep(project):
    project.configure(levels=[V2, V3, V4])
    project.spec("pkg", "## VECTORIZE", {"configure": '#!/bin/sh\necho "$CFLAGS" > flags'},
                 prep="%setup -q -n pkg-1.0\n./configure", install="cp * %i")
    project.build("pkg")
    assert (project.prefix("pkg") / "variants" / V4 / "flags").read_text() == f"-O2 -march={V4}\n"


def add_failing(project):
    project.configure(levels=[V2, V3])
    project.spec("bad", "## VECTORIZE", {"note": "in the sources"}, build=f"""
        seq 100
        printf '\\033[31mlast words\\n'
        test "$BLD_BUILD_LEVEL" = {V2}
    """)


def test_a_failure_shows_where_what_and_how_to_get_there(project):
    add_failing(project)
    result = project.bld("build", "bad", status=1)
    assert f"bad {V3} failed in build" in result.stderr
    assert "| last words" in result.stderr and "| 5\n" not in result.stderr and "\033" not in result.stderr
    assert re.search(rf"bad +1.0 +{V3} +failed", result.stdout)
    assert project.installed() == []

    log = project.bld("log", "bad").stdout
    assert V3 in log and "\n5\n" in log
    assert log == Path(re.search("log: +(.*)", result.stderr)[1]).read_text()
    assert re.search("shell: (.*)", result.stderr)[1].endswith(f" shell bad --level {V3}")
    inside = project.bld("shell", "bad", "--", "sh", "-c", "cat note; echo; echo $CFLAGS").stdout
    assert inside == f"in the sources\n-O2 -march={V3}\n"


def test_the_shell_is_interactive(project):
    add_failing(project)
    project.bld("build", "bad", status=1)
    ours, theirs = pty.openpty()
    process = project.start("shell", "bad", stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, b"cat note; exit 5\n")
    screen = read_terminal(ours)
    assert process.wait() == 5 and f"[bad {V3}] " in screen and "in the sources" in screen


def test_keep_going_builds_what_does_not_depend_on_the_failure(project):
    project.spec("bad", build="false")
    project.spec("above", "Requires: bad")
    project.spec("slow", build=GATE)
    project.spec("beside", "Requires: slow")
    run = project.start("build", "above", "beside", "--keep-going", "-j2")
    assert any(f"bad {V2} failed" in line for line in run.stderr)
    open_gate(project, "slow")
    rows = re.findall(r"^(\w+) +1.0 +(\S+) +(failed|built|not built)", run.communicate()[0], re.M)
    assert run.returncode == 1
    results = {(name, level): result for name, level, result in rows}
    assert results == {("bad", V2): "failed", ("above", V2): "not built", ("slow", V2): "built",
                       ("beside", V2): "built"}


def sleepers(marker):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cmdline").read_bytes() == f"sleep\0{marker}\0".encode():
                found.append(process.name)
        except OSError:
            pass
    return found


def start_sleeping_build(project, *arguments):
    marker = f"600.{os.getpid()}"
    project.spec("pkg", install=f"touch %i/half\n(trap '' INT TERM; sleep {marker}) &\nsleep {marker}")
    process = project.start("build", "pkg", *arguments)
    wait_until(lambda: len(sleepers(marker)) == 2, "the build to start")
    return process, marker


@pytest.mark.parametrize("sandbox, number", [("bubblewrap", signal.SIGINT), ("none", signal.SIGINT),
                                             ("none", signal.SIGTERM), ("bubblewrap", signal.SIGKILL),
                                             ("none", signal.SIGKILL)])
def test_a_stopped_run_leaves_no_child_and_no_half_package(project, sandbox, number):
    process, marker = start_sleeping_build(project, "--sandbox", sandbox)
    process.send_signal(number)
    process.communicate()
    assert process.returncode == -number
    wait_until(lambda: not sleepers(marker), "the children to end")
    assert project.installed() == [] and list(project.root.glob("[!.]*")) == []

    project.spec("pkg", install="touch %i/whole")
    assert project.build("pkg") == {("pkg", V2): "built"}
    assert list((project.root / ".bld/work").iterdir()) == []


def test_a_run_that_waits_says_for_whom(project):
    first, _ = start_sleeping_build(project)
    second = project.start("build", "pkg")
    try:
        assert any(f"waiting for process {first.pid} on " in line for line in second.stderr)
    finally:
        for process in (second, first):
            process.terminate()
            process.communicate()


def test_so_does_one_that_waits_for_any_other_lock(project):
    project.spec("pkg", f"Source: {project.archive('pkg-1.0', {'file': ''}).as_uri()}")
    messages = project.folder / "messages"
    with project.write("home/.cache/bld/downloads/locks/bld.lock", "process 7 on node9\n").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with messages.open("w") as stderr:
            run = project.start("lock", "pkg", stderr=stderr)
        wait_until(lambda: f"waiting for process 7 on node9, which holds {lock.name}" in messages.read_text(), "a word")
    run.communicate()
    assert run.returncode == 0


def test_runs_at_once_build_each_package_once(project):
    project.spec("shared", build=GATE, install="touch %i/file")
    for name in "abc":
        project.spec(name, "Requires: shared", install="cp $SHARED_ROOT/file %i")
    runs = [project.start("build", name, "shared") for name in "abc"]
    leases = project.root / ".bld/leases"
    wait_until(lambda: leases.exists() and len([one for one in leases.iterdir() if one.is_dir()]) == 3, "all to start")
    open_gate(project, "shared")
    texts = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert sorted(re.search(r"^shared +\S+ +\S+ +(\w+)", text, re.M)[1] for text in texts) == [
        "built", "reused", "reused"]


def read_terminal(fd):
    screen = b""
    try:
        while chunk := os.read(fd, 65536):
            screen += chunk
    except OSError:
        os.close(fd)
    return screen.decode()


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_a_live_status(project, env, coloured):
    project.spec("pkg", build=GATE)
    ours, theirs = pty.openpty()
    process = project.start("build", "pkg", stderr=theirs, env={"TERM": "xterm", **env})
    os.close(theirs)
    start = b""
    while start.count(f"pkg  {V2}  build".encode()) < 2:
        start += os.read(ours, 65536)
    open_gate(project, "pkg")
    screen = start.decode() + read_terminal(ours)
    assert "Package" in process.communicate()[0]
    assert screen.count(f"pkg  {V2}  build") > 1 and "\033[J" in screen
    assert ("\033[32m" in screen) == coloured


def test_a_pipe_gets_plain_lines(project):
    project.spec("pkg", build="true")
    progress = project.bld("build", "pkg").stderr
    assert f"pkg {V2}: build\n" in progress and progress.endswith("pkg: installed\n")
    assert "\033" not in progress and "\r" not in progress
