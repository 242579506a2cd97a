"""Time limits, memory, and the order of builds."""

import json

from harness import V2, V3

# Dies as a compiler does under the kernel's memory killer, when more than two copies run.
COMPILER = """
    #!/bin/sh
    mkdir -p running; touch running/$$; sleep 0.2
    [ "$(ls running | wc -l)" -le 2 ] || kill -9 $$
    rm running/$$
"""
MAKEFILE = "all: a b c d\na b c d:\n\t./compiler\n"


def record(project, name, **fields):
    history = {"format": 1, "seconds": 1, "memory": 0, **fields}
    project.write(f"home/.cache/bld/history/{name}.json", json.dumps(history))


def test_a_hung_build_is_ended(project):
    project.spec("pkg", build="sleep 1000")
    project.configure(time_limit="2h")
    assert "%build was ended after 1.0s" in project.bld("build", "pkg", "--time-limit", "1s", status=1).stderr
    project.configure(time_limit=90)
    assert "as in 45s, 90m or 2h" in project.bld("build", "pkg", status=2).stderr


def test_a_killed_compiler_means_a_fresh_start_with_fewer_jobs(project):
    project.spec("pkg", files={"compiler": COMPILER, "Makefile": MAKEFILE},
                 build="mkdir once; make %{makeprocesses}")
    assert "ran out of memory; starting again with -j2" in project.bld("build", "pkg", "-j4").stderr


def test_so_does_one_that_the_script_itself_started(project):
    project.spec("pkg", build="sh -c 'kill -9 $$'")
    assert "starting again with -j1" in project.bld("build", "pkg", "-j2", status=1).stderr


def test_with_one_job_left_it_fails(project):
    project.spec("pkg", files={"Makefile": "all:\n\tkill -9 $$$$\n"}, build="make")
    assert "with only one job running" in project.bld("build", "pkg", "-j2", status=1).stderr


def test_recorded_memory_limits_the_jobs_of_all_levels(project):
    project.configure(levels=[V2, V3])
    project.spec("pkg", "## VECTORIZE", {"compiler": COMPILER, "Makefile": MAKEFILE},
                 build="make %{makeprocesses}; dd if=/dev/zero of=/dev/null bs=40M count=1")
    record(project, "pkg", memory=2**50)
    error = project.bld("build", "pkg", "-j8").stderr
    assert "going down to -j1" in error and "starting again" not in error
    assert 40e6 < json.loads((project.folder / "home/.cache/bld/history/pkg.json").read_text())["memory"] < 60e6


def test_the_longest_path_starts_first(project):
    names = ["a", "b", "c", "d", "e", "f"]
    # Its end makes them all ready at once. Otherwise each would be ready when its own fetch ends.
    project.spec("base")
    for name in names:
        project.spec(name, "Requires: base")
        record(project, name)
    project.spec("top", "Requires: f")
    record(project, "top", seconds=500)
    project.write("home/.cache/bld/history/a.json", "damaged")
    project.build(*names, "top", "-j1")
    started = [event["package"] for event in project.events("phase_started") if event["phase"] == "setup"]
    assert started.index("f") < started.index("d") and started.index("top") < len(started) - 1
