"""Kills, a full disk and many runs at once: nothing is half installed or lost, and the next run recovers."""

import random
import shutil
import subprocess

import pytest

from harness import V2, V3, needs, output

# Counts bld's changes to the file system, and sends it SIGKILL just before the one with the given number.
KILLER = r"""
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    static _Atomic long steps;
    static long last;
    __attribute__((constructor)) static void start(void) { last = atol(getenv("KILL_AT")); unsetenv("LD_PRELOAD"); }
    __attribute__((destructor)) static void end(void) { fprintf(stderr, "steps %ld\n", steps); }
    #define STEP(name) long step_##name(long, long, long, long, long) __asm__(#name); \
      long step_##name(long a, long b, long c, long d, long e) { \
        if (++steps == last) raise(SIGKILL); \
        return ((long (*)(long, long, long, long, long))dlsym(RTLD_NEXT, #name))(a, b, c, d, e); }
    STEP(rename) STEP(renameat2) STEP(mkdir) STEP(rmdir) STEP(remove) STEP(unlink) STEP(unlinkat) STEP(link)
    STEP(symlink) STEP(write) STEP(chmod) STEP(fchmodat)
"""
POINTS = 40
CACHE = ["--cache", "cache", "--trust", "site.pub"]
PUSH = ["cache", "push", "top", "--key", "site.key", "--cache", "new-cache"]
# What runs first, and what is then killed.
SCENARIOS = {
    "build": ([], ["build", "top"]),
    "further level": ([["build", "top", "--levels", V2]], ["build", "top"]),
    "install": ([], ["build", "top", *CACHE]),
    "push": ([["build", "top"]], PUSH),
    "gc": ([["build", "top", "junk"], ["remove", "junk"]], ["gc"]),
}


@pytest.fixture
def stack(project):
    """`kept` is installed. `top` needs `low`, and both are in the cache."""
    project.configure(levels=[V2, V3], cache="none", compile_cache=False)
    files = "mkdir %i/share; for i in 1 2; do echo %i $BLD_BUILD_LEVEL > %i/share/$i; done"
    for name, header in [("kept", ""), ("low", ""), ("top", "Requires: low\n## VECTORIZE"), ("spare", ""),
                         ("junk", "Requires: spare")]:
        project.spec(name, header, install=files)
    project.bld("cache", "keygen", "site")
    project.build("top")
    project.bld(*PUSH[:-1], "cache")
    shutil.rmtree(project.root)
    project.build("kept")
    return project


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_kill_at_any_point_is_survived(stack, scenario):
    before, command = SCENARIOS[scenario]
    killer = stack.folder / "killer.so"
    output(["gcc", "-shared", "-fPIC", stack.write("killer.c", KILLER), "-o", killer])
    for words in before:
        stack.bld(*words)
    lasting = set(stack.installed()) - {"spare"}
    output(["cp", "-a", stack.root, stack.folder / "start"])

    def run(point):
        output(["rm", "-rf", stack.root, stack.folder / "new-cache"])
        output(["cp", "-a", stack.folder / "start", stack.root])
        process = stack.start(*command, env={"LD_PRELOAD": str(killer), "KILL_AT": str(point),
                                             "TMPDIR": str(stack.folder / "home")})
        return process.communicate()[1], process.returncode

    steps = int(run(0)[0].split()[-1])
    killed = 0
    for point in random.Random(scenario).choices(range(1, steps + 1), k=POINTS):
        killed += run(point)[1] == -9
        stack.bld("verify")
        assert lasting <= set(stack.installed()), point
        if scenario == "push":
            error = stack.bld("plan", "top", "--root", "other", "--cache", "new-cache", "--trust", "site.pub").stderr
            assert error == "", point
        stack.bld(*command)
        stack.bld("verify")
        if scenario == "push":
            results = stack.build("top", "--root", "other", "--cache", "new-cache", "--trust", "site.pub")
            assert set(results.values()) == {"downloaded"}, point
            shutil.rmtree(stack.folder / "other")
        assert sorted(stack.installed()) == ["kept", "low", "top"], point
    assert killed >= POINTS * 3 // 4


@pytest.mark.parametrize("options", [[], CACHE], ids=["build", "install"])
def test_a_full_disk_is_survived(stack, options):
    needs("unshare")
    stack.write("fill.sh", """
        set -e
        cp -a root start
        mount -t tmpfs -o size=8m none root
        for free in $(seq 0 16 240); do
          find root -mindepth 1 -delete
          cp -a start/. root
          head -c ${free}k /dev/zero > root/.room
          cat /dev/zero > root/.filler 2>/dev/null || rm root/.room
          status=0
          "$@" > log 2>&1 || status=$?
          [ $status = 0 ] || grep -q 'No space left' log || { cat log; exit 1; }
          echo $status
          rm root/.filler
          { "$1" verify kept && "$1" verify && "$@" && "$1" verify top; } > log 2>&1 || { cat log; exit 1; }
        done
    """)
    statuses = output(["unshare", "-rm", "bash", "fill.sh", stack.program, "build", "top", *options], cwd=stack.folder,
                      env=stack.env).split()
    assert "1" in statuses and set(statuses) <= {"0", "1"}


def test_eight_runs_at_once_build_each_variant_once(stack):
    targets = [["top"], ["junk", "top"], ["low"], ["top", "spare"]] * 2
    runs = [stack.start("build", *names, stderr=subprocess.STDOUT) for names in targets]
    text = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0] * 8, text
    built = sorted(line.split(":")[0] for line in text.splitlines() if ": built in " in line)
    assert built == [f"junk {V2}", f"low {V2}", f"spare {V2}", f"top {V2}", f"top {V3}"]
    stack.bld("verify")


def test_a_file_system_without_locks_is_named(project):
    source = project.write("nolock.c", "#include <errno.h>\nint flock(int fd, int how) { errno = ENOLCK; return -1; }")
    output(["gcc", "-shared", "-fPIC", source, "-o", project.folder / "nolock.so"])
    project.spec("pkg")
    error = project.bld("build", "pkg", env={"LD_PRELOAD": str(project.folder / "nolock.so")}, status=1).stderr
    assert "bld needs a file system with locks" in error and project.installed() == []
