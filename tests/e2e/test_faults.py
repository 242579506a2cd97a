"""Kills, a full disk and many runs at once: nothing is half installed or lost, and the next run recovers."""

import itertools
import json
import random
import shutil
import subprocess

import pytest

from harness import V2, V3, needs, output, wait_until
from moving import preload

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
CACHE = ["--cache", "cache", "--trust", "site.pub"]
PUSH = ["cache", "push", "top", "--key", "site.key", "--cache", "new-cache"]
FROM_NEW_CACHE = ["--root", "other", "--cache", "new-cache", "--trust", "site.pub"]
TOP = [("low", V2), ("top", V2), ("top", V3)]
# What runs first, what is then killed, and at how many points: 200 in all.
SCENARIOS = {
    "build": ([], ["build", "top"], 55),
    "further level": ([["build", "top", "--levels", V2]], ["build", "top"], 40),
    "install": ([], ["build", "top", *CACHE], 45),
    "push": ([["build", "top"]], PUSH, 30),
    "gc": ([["build", "top", "junk"], ["remove", "junk"]], ["gc"], 30),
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


def whole_variants(stack, root="root"):
    """Asserts that all that a user can see in the root is whole. Returns {(package, level)}."""
    stack.bld("verify", "--root", root)
    found = set()
    for prefix in (stack.folder / root).glob("[!.]*/external/*/[!.]*"):
        manifest = json.loads((prefix / ".bld/manifest.json").read_text())
        for number, level in enumerate(variant["level"] for variant in manifest["variants"]):
            tree = prefix / "variants" / level if number else prefix
            assert [(tree / "share" / name).read_text() for name in "12"] == [f"{tree} {level}\n"] * 2
            found.add((manifest["name"], level))
    return found


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_kill_at_any_point_is_survived(stack, scenario):
    before, command, count = SCENARIOS[scenario]
    env = {**preload(stack, KILLER), "TMPDIR": str(stack.folder / "home")}
    for words in before:
        stack.bld(*words)
    lasting = whole_variants(stack) - {("spare", V2)}
    output(["cp", "-a", stack.root, stack.folder / "start"])

    def run(point):
        output(["rm", "-rf", stack.root, stack.folder / "new-cache"])
        output(["cp", "-a", stack.folder / "start", stack.root])
        process = stack.start(*command, env={**env, "KILL_AT": str(point)})
        return process.communicate()[1], process.returncode

    steps = int(run(0)[0].split()[-1])
    # Each point once. Threads may take fewer steps in another run, and a run that ends by itself does not count.
    points = (point for point in random.Random(scenario).sample(range(1, steps + 1), steps) if run(point)[1] == -9)
    seen = []
    for point in itertools.islice(points, count):
        seen.append(whole_variants(stack))
        assert lasting <= seen[-1], point
        if scenario == "push":
            plan = stack.bld("plan", "top", *FROM_NEW_CACHE)
            assert plan.stderr == "", point
            seen[-1] = plan.stdout
        stack.bld(*command)
        assert whole_variants(stack) == {("kept", V2), *TOP}, point
        if scenario == "push":
            assert stack.build("top", *FROM_NEW_CACHE) == dict.fromkeys(TOP, "downloaded"), point
            shutil.rmtree(stack.folder / "other")
    assert len(seen) == count, f"of {steps} steps"
    assert any(state != seen[0] for state in seen), "all kills fell before the work, or all after it"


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


def test_a_full_disk_can_be_cleared_and_spoils_no_cache(stack):
    needs("unshare")
    stack.build("top", "junk")
    stack.write("fill.sh", """
        set -e
        cp -a root start
        mount -t tmpfs -o size=8m none root
        cp -a start/. root
        fill() { ! cat /dev/zero >> root/.filler 2>/dev/null; }
        for free in 0 4 8 12 16; do
          rm -rf root/.cache
          head -c ${free}k /dev/zero > root/.room
          fill
          rm root/.room
          ! "$1" cache push top --key site.key --cache root/.cache 2> log || exit 1
          grep -q 'No space left' log
          "$1" plan top --root other --cache root/.cache --trust site.pub 2> log
          test ! -s log
          rm root/.filler
        done
        fill
        "$1" remove junk
        fill
        "$1" gc
        "$1" verify
    """)
    said = output(["unshare", "-rm", "bash", "-x", "fill.sh", stack.program], cwd=stack.folder, env=stack.env)
    assert said.endswith("3 of 3 packages are intact.\n")


def test_eight_runs_at_once_build_each_variant_once(stack):
    targets = [["top"], ["junk", "top"], ["low"], ["top", "spare"]] * 2
    runs = [stack.start("build", *names, stderr=subprocess.STDOUT) for names in targets]
    text = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0] * 8, text
    built = sorted(line.split(":")[0] for line in text.splitlines() if ": built in " in line)
    assert built == [f"junk {V2}", f"low {V2}", f"spare {V2}", f"top {V2}", f"top {V3}"]
    assert whole_variants(stack) == {("kept", V2), ("junk", V2), ("spare", V2), *TOP}


def test_a_running_build_survives_an_upgrade_of_bld(project):
    project.spec("pkg", files={"p.c": "int main(void) {}"}, install="install -D a.out %i/bin/p", build="""
        links=$(stat -Lc %%h /usr/bin/cc)
        echo waits for the upgrade
        while [ $(stat -Lc %%h /usr/bin/cc) = $links ]; do sleep 0.01; done
        cc p.c
    """)
    project.use_copy_of_bld()
    build = project.start("build", "pkg", "--time-limit", "1m")
    wait_until(lambda: any("\nwaits for" in log.read_text() for log in project.root.glob(".bld/logs/pkg/*/*.log")),
               "the build")
    shim = project.program.parent / "libexec/bld-shim"
    shutil.copy(shim, shim.with_name("new"))
    shim.with_name("new").replace(shim)
    said = build.communicate()[1]
    assert build.returncode == 0, said
