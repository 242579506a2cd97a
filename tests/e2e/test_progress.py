"""Long work other than a build tells how far it is, and `log --follow` shows a build that runs."""

import os
import pty

import pytest

from harness import V2, wait_until
from test_scheduler import GATE, open_gate, read_terminal


@pytest.fixture
def built(project):
    project.spec("low", install="touch %i/file")
    project.spec("top", "Requires: low", install="touch %i/file")
    project.build("top")
    return project


WORK = [(["verify"], ["low: verify", "top: verify"]),
        (["export", "top", "-j1", "--out", "bundle"], [f"low {V2}: pack", f"top {V2}: pack"]),
        (["export", "top", "--format", "tar", "--at", "/opt/sw", "--out", "sw.tar"],
         ["low: stage", "top: stage", "low: pack", "top: pack"])]


@pytest.mark.parametrize("command, steps", WORK)
def test_a_pipe_gets_a_numbered_line_for_each_step(built, command, steps):
    done = built.bld(*command)
    assert done.stderr.splitlines() == [f"[{i % 2 + 1}/2] {step}" for i, step in enumerate(steps)]
    assert "[1/2]" not in done.stdout


@pytest.mark.parametrize("command", [command for command, _ in WORK])
def test_a_terminal_gets_a_status_that_is_taken_back(built, command):
    ours, theirs = pty.openpty()
    process = built.start(*command, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    screen = read_terminal(ours)
    assert process.communicate()[0] and process.returncode == 0
    assert "[0/2] 1 running" in screen and "[1/2] 1 running" in screen and screen.endswith("\033[J")


def test_downloads_are_counted(built):
    built.bld("cache", "keygen", "site")
    built.bld("cache", "push", "top", "--key", "site.key", "--cache", "cache")
    taken = built.bld("build", "top", "--root", "other", "--cache", "cache", "--trust", "site.pub")
    assert "[1/2] archives from the caches; " in taken.stderr and " left\n" in taken.stderr
    sources = [f"Source{i}: {built.archive(f'part{i}', {'file': 'text'}).as_uri()}" for i in range(2)]
    built.spec("parts", "\n".join(sources))
    assert "[2/2] parts: fetch\n" in built.bld("fetch", "parts").stderr


@pytest.mark.parametrize("ending, status", [("true", 0), ("false", 1)])
def test_a_log_is_followed_to_the_end_of_its_build(project, ending, status):
    project.spec("pkg", build=f"echo early-$((1 + 1))\n{GATE}\necho late-$((2 + 2))\n{ending}")
    build = project.start("build", "pkg")
    wait_until((project.root / ".bld/work/pkg" / V2 / "files/build/waiting").exists, "the build to start")
    follower = project.start("log", "pkg", "--follow")
    seen = ""
    while "early-2" not in seen:
        assert (line := follower.stdout.readline())
        seen += line
    assert follower.poll() is None
    open_gate(project, "pkg")
    seen += follower.stdout.read()
    build.communicate()
    assert (follower.wait(), build.returncode) == (0, status)
    assert "late-4" in seen and seen == project.bld("log", "pkg").stdout == project.bld("log", "pkg", "-f").stdout


def test_there_is_nothing_to_follow_without_a_build(project):
    assert "there is no log of pkg" in project.bld("log", "pkg", "--follow", status=1).stderr
    assert "neither --json nor --path" in project.bld("log", "pkg", "--follow", "--path", status=2).stderr
