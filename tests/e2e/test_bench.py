"""bld bench. The commands print their own times, so that nothing here depends on the machine's speed."""

import json

import pytest

from harness import V2, V3, V4, needs_level
from samples import add_base, add_tool

# Prints the times that TIMES gives for its level, and counts its runs in the folder that it is started in.
FAKE = """
    #!/usr/bin/python3 -S
    import json, os, random, sys
    with open("runs", "a") as runs:
        run = runs.tell()
        runs.write("x")
    level = int(os.environ["BLD_LEVEL"][-1])
    chance = random.Random(run * 10 + level)
    if "TRACE" in os.environ:
        print(level, end="", file=open(os.environ["TRACE"], "a"))
    print("A heading {with braces}")
    print(json.dumps({"benchmarks": [{"name": name, "real_time": time, "time_unit": "ms"}
                                     for name, time in eval(os.environ.get("TIMES", sys.argv[1])).items()]}, indent=1))
    print("done")
"""


@pytest.fixture
def fake(project):
    needs_level(V3)
    project.configure(levels=[V2, V3])
    project.spec("pkg", """## VECTORIZE\n## BENCH fake '{"b/case": %{?time}%{!?time:1}}'""", {"fake": FAKE},
                 install="install -D fake %i/bin/fake")
    project.build("pkg")
    return project


def statuses(result):
    return {row["case"]: row["status"] for row in result["rows"]}


def test_a_faster_variant_is_fast_and_the_levels_take_turns(fake):
    trace = fake.folder / "trace"
    # The first run is a warm-up, and one later run is disturbed.
    times = "{'b/x': {2: 10, 3: 6}[level] * (0.1 if run == 0 else 50 if run == 4 else 1), 'b/y': 1}"
    result = fake.json("bench", "pkg", env={"TIMES": times, "TRACE": str(trace)})
    assert statuses(result) == {f"{V3} x": "FAST", f"{V3} y": "SAME"}
    assert (result["rows"][0]["ref"], result["rows"][0]["new"]) == pytest.approx((0.010, 0.006))
    assert [(level["level"], level["over"], level["benefit"]) for level in result["levels"]] == [(V3, V2, True)]
    turns = trace.read_text()
    assert [sorted(turns[i:i + 2]) for i in range(0, len(turns), 2)] == [["2", "3"]] * 11


def test_it_says_which_variant_brings_no_benefit(fake):
    text = fake.bld("bench", "pkg", "--rounds", "3", env={"TIMES": "{'b': level}"}).stdout
    assert f"{V3} brings no benefit over {V2}; it takes up to 50.0% more." in text
    text = fake.bld("bench", "pkg", "--rounds", "3", env={"TIMES": "{'b': run}"}).stdout
    assert f"{V3} brings no benefit over {V2}; but the noise of" in text


def test_a_variant_is_judged_against_the_one_that_would_run_in_its_place(project):
    # Named levels, since not every machine has x86-64-v4.
    needs_level(V3)
    project.configure(levels=["x86-64", V2, V3, "haswell"])
    times = "case $BLD_LEVEL in x86-64) t=4;; *v2) t=2;; *v3) t=2;; *) t=1.5;; esac"
    project.spec("pkg", f"""## VECTORIZE
## BENCH {times}; echo '{{"measurements": [{{"benchmark": "b", "seconds": '$t'}}]}}'""", install="touch %i/file")
    project.build("pkg")
    assert [(level["level"], level["over"], level["benefit"]) for level in project.json("bench", "pkg")["levels"]] == [
        (V2, "x86-64", True), (V3, V2, False), ("haswell", V2, True)]


def test_on_a_busy_machine_equal_programs_are_the_same_and_a_gain_still_shows(fake):
    busy = "chance.gauss(1, 0.02) * (chance.uniform(1, 4) if chance.random() < 0.3 else 1)"
    times = f"{{f'{{kind}}/{{i}}': {busy} * (0.6 if (kind, level) == ('gain', 3) else 1)"
    times += " for kind in ('equal', 'gain') for i in range(250)}"
    for rounds, least_fast in (("10", 175), ("24", 245)):
        rows = fake.json("bench", "pkg", "--rounds", rounds, env={"TIMES": times})["rows"]
        assert len(rows) == 500
        assert sum(row["status"] != "SAME" for row in rows if row["benchmark"] == "equal") <= 1
        assert sum(row["status"] == "FAST" for row in rows if row["benchmark"] == "gain") >= least_fast


def test_it_goes_on_until_the_noise_is_known_or_the_time_is_up(fake):
    trace = fake.folder / "trace"
    env = {"TIMES": "{'b': 1 + run % 5 / 100}", "TRACE": str(trace)}
    assert "more would lower" in fake.bld("bench", "pkg", "--level", "v2", "--seconds", "0", env=env).stderr
    assert trace.read_text() == "2" * 11
    trace.unlink()
    assert "more would lower" not in fake.bld("bench", "pkg", "--level", "v2", "--seconds", "1000", env=env).stderr
    assert len(trace.read_text()) > 11


def test_against_another_install_there_is_a_gate(fake):
    assert statuses(fake.json("bench", "pkg", "--against", "pkg", "--rounds", "3", "--out", "a.json")) == {
        f"{V2} case": "SAME", f"{V3} case": "SAME"}
    # The command itself differs, so the rows are matched by the names that it prints.
    old = f"pkg/{fake.manifest('pkg')['hash']}"
    fake.build("pkg", "--define", "time=1.5")
    options = ["--define", "time=1.5", "--rounds", "3", "--out", "b.json"]
    assert f"+50.00%  b {V3} case" in fake.bld("bench", "pkg", "--against", old, *options, status=1).stdout
    assert statuses(fake.json("compare", "b.json", "a.json")) == {f"{V2} case": "FAST", f"{V3} case": "FAST"}


@pytest.mark.parametrize("options", [[], ["--isolate"]])
def test_programs_and_dependencies_are_pinned_and_a_plain_command_is_timed_whole(project, options):
    needs_level(V3)
    project.configure(levels=[V2, V3])
    add_base(project)
    command = 'test "$(tool)" = "$BLD_LEVEL $BLD_LEVEL $BLD_LEVEL"; test "$(%i/bin/tool)" = "$(tool)"'
    add_tool(project, f"## VECTORIZE\n## BENCH {command} # pinned")
    project.build("tool")
    rows = project.json("bench", "tool", "--rounds", "3", *options)["measurements"]
    assert [row["case"] for row in rows] == [V2, V3]
    assert all(row["benchmark"] == "pinned" and row["seconds"] > 0 for row in rows)


def test_isolated_commands_see_nothing_of_the_user(project):
    secret = project.write("secret", "x")
    commands = ['test -z "$TOKEN"', f"test ! -e {secret}", "test ! -w %i", "touch here"]
    project.spec("pkg", "".join(f"## BENCH {command}\n" for command in commands), install="touch %i/file")
    project.build("pkg")
    options = ["bench", "pkg", "--rounds", "3"]
    assert project.json(*options, "--isolate", env={"TOKEN": "x"})["problems"] == []
    assert len(project.json(*options, env={"TOKEN": "x"}, status=1)["problems"]) == 3


def test_a_failing_command_is_named_and_the_others_still_run(project):
    commands = ["echo why >&2; exit 3", "false | cat", "exit 77", "echo '{\"benchmarks\": [}'", "sleep 600",
                ": 'a # b'"]
    project.spec("pkg", "".join(f"## BENCH {command}\n" for command in commands), install="touch %i/file")
    project.build("pkg")
    run = project.bld("--json", "bench", "pkg", "--rounds", "3", "--timeout", "3", status=1)
    result = json.loads(run.stdout)
    assert [row["benchmark"] for row in result["measurements"]] == commands[-1:]
    assert [(p["command"], p["skipped"]) for p in result["problems"]] == [(c, c == "exit 77") for c in commands[:-1]]
    for words in ("status 3\nwhy", "not valid JSON", "more than 3.0s"):
        assert words in run.stderr


def test_all_results_count_whatever_else_the_command_prints(project):
    lines = ['{"event": "start"}', 'running "benchmarks"', '{"measurements": [{"benchmark": "a}\\"", "seconds": 1}]}',
             '{"benchmarks": [{"name": "b", "real_time": 2, "time_unit": "s"}]}', "done {ok}"]
    project.spec("pkg", "## BENCH cat %i/out", {"out": "\r\n".join(lines)}, install="cp out %i")
    project.build("pkg")
    rows = project.json("bench", "pkg", "--rounds", "3", "--level", "x86_64_v2")["measurements"]
    assert [(row["benchmark"], row["seconds"]) for row in rows] == [('a}"', 1), ("b", 2)]


def test_with_nothing_to_time_it_says_why(project):
    project.spec("none", install="touch %i/file")
    project.spec("gpu", "## BENCH echo no GPU >&2; exit 77", install="touch %i/file")
    assert "bld build gpu" in project.bld("bench", "gpu", status=1).stderr
    project.build("none", "gpu")
    assert "## BENCH" in project.bld("bench", "none", status=2).stderr
    assert "no GPU" in project.bld("bench", "gpu", status=1).stderr
    assert "not installed for" in project.bld("bench", "gpu", "--level", V4, status=1).stderr
