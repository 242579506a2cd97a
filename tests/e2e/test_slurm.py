"""--executor slurm, on a real cluster of two nodes."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import V2, V3, V4, cpu_levels, needs, scratch_folder, wait_until
from images import debian_11
from moving import push
from samples import add_base, add_tool
from slurm_cluster import PROGRAMS, Cluster, own_network

SLURM = ("--executor", "slurm", "-j1")
# Holds a build, or that of one level, until the test lets it go.
GATE = "touch waiting; until test -e go; do sleep 0.1; done"
GATE_V4 = f"if [ $BLD_BUILD_LEVEL = {V4} ]; then {GATE}; fi"


@pytest.fixture(scope="module")
def image():
    return debian_11()


@pytest.fixture(scope="module")
def cluster(image):
    """The image is made first, since the cluster has no way to the mirror."""
    needs(*PROGRAMS)
    if os.geteuid() != 0:
        pytest.skip("slurmd needs root")
    with own_network(), scratch_folder() as folder, Cluster(folder) as running:
        yield running


class Site:
    """A project on the cluster, and the jobs that it has submitted."""

    def __init__(self, project, cluster):
        self.project, self.cluster, self.earlier, self.runs = project, cluster, set(cluster.jobs()), []
        project.env["SLURM_CONF"] = cluster.env["SLURM_CONF"]
        project.configure(levels=[V2, V4])

    def jobs(self):
        """The latest for each package and level."""
        jobs = sorted(self.cluster.jobs().items(), key=lambda job: int(job[0]))
        return {tuple(job["name"].split(":")[1:]): {"id": id, **job} for id, job in jobs if id not in self.earlier}

    def states(self):
        return {name: job["state"] for name, job in self.jobs().items()}

    def start(self, *arguments, **options):
        self.runs.append(self.project.start("build", *arguments, *SLURM, **options))
        return self.runs[-1]

    def gate(self, package, level):
        """Waits for that build to reach its gate, and returns the file that opens it."""
        folder = self.project.root / ".bld/work" / package / level / "files/build"
        wait_until((folder / "waiting").exists, "the build to start")
        (folder / "waiting").unlink()
        return folder / "go"

    def wait_for(self, states):
        wait_until(lambda: self.states() == states, f"the states {states}")


@pytest.fixture
def site(project, cluster):
    site = Site(project, cluster)
    yield site
    for run in site.runs:
        run.kill()
        run.communicate()
    cluster.ask("scancel", "--user=root")
    cluster.wait_until_idle()


def failure_of(run):
    out, err = run.communicate()
    assert run.returncode == 1 and " failed" in out, out + err
    return err


def test_a_stack_builds_as_it_does_locally(site, project):
    project.configure(levels=[V2, V3, V4])
    add_base(project, check="true")
    add_tool(project)
    local = project.json("build", "tool")
    files = [[variant["files"] for variant in project.manifest(name)["variants"]] for name in ("base", "tool")]
    project.bld("remove", "base", "--dependents")

    report = project.json("build", "tool", *SLURM)
    for one in (local, report):
        for variant in (variant for package in one["packages"] for variant in package["variants"]):
            variant.pop("seconds", None)
            for counter in ("cache_hits", "cache_misses", "other_hits", "other_misses"):
                variant.get("audit", {}).pop(counter, None)
    assert report == local
    assert files == [[variant["files"] for variant in project.manifest(name)["variants"]] for name in ("base", "tool")]
    assert project.bld("run", "tool", "--", "tool").stdout.split() == [cpu_levels()[-1]] * 3
    assert "libbase.so.1" in project.bld("log", "base", "--level", V4).stdout
    project.bld("verify")

    jobs = site.jobs()
    assert set(jobs) == {(name, level) for name in ("base", "tool") for level in (V2, V3, V4)}
    assert {job["node"] for (_, level), job in jobs.items() if level != V2} == {"n2"}
    assert {level: job["features"] for (_, level), job in jobs.items()} == {V2: f"{V2}|{V4}", V3: V4, V4: V4}
    started = {event["id"]: event for event in project.events("phase_started")}
    assert sorted(event["parent"] for event in project.events("phase_finished")) == sorted(started)
    assert {("tool", V4, "build"), ("tool", V3, "compare")} <= {
        (event["package"], event["level"], event["phase"]) for event in started.values()}
    assert list((project.root / ".bld/work").iterdir()) == [] == list((project.root / ".bld/jobs").iterdir())

    assert set(project.build("tool", *SLURM).values()) == {"reused"}
    assert [job["id"] for job in site.jobs().values()] == [job["id"] for job in jobs.values()]


def test_jobs_wait_in_slurm_and_ctrl_c_cancels_them(site, project):
    project.spec("low", "## VECTORIZE", build=GATE)
    project.spec("top", "Requires: low")
    run = site.start("top")
    site.gate("low", V2), site.gate("low", V4)
    site.wait_for({("low", V2): "RUNNING", ("low", V4): "RUNNING", ("top", V2): "PENDING"})
    jobs = site.jobs()
    assert re.findall(r"afterok:(\d+)", jobs["top", V2]["after"]) == [jobs["low", level]["id"] for level in (V2, V4)]
    assert any(line == f"low {V4}: build\n" for line in run.stderr)
    assert project.json("gc")["removed"] == []

    run.send_signal(signal.SIGINT)
    assert "cancelled the Slurm jobs" in run.communicate()[1] and run.returncode == -signal.SIGINT
    site.wait_for(dict.fromkeys(jobs, "CANCELLED"))
    assert project.installed() == []


def test_a_failure_looks_as_it_does_locally(site, project):
    project.spec("bad", "## VECTORIZE", build=f"echo last words > note; cat note; test $BLD_BUILD_LEVEL = {V2}")
    project.spec("above", "Requires: bad")
    project.spec("beside")
    local = project.bld("build", "bad", status=1).stderr
    result = project.bld("build", "above", "beside", "--keep-going", *SLURM, status=1)
    report = re.compile(r"^error: .*\n(?:  .*\n)+", re.M)
    assert report.findall(result.stderr) == report.findall(local) and "| last words" in local
    assert re.findall(r"^(\w+) +1.0 +(\S+) +(failed|built|not built)", result.stdout, re.M) == [
        ("bad", V2, "not built"), ("bad", V4, "failed"), ("above", V2, "not built"), ("beside", V2, "built")]
    assert V4 in project.bld("log", "bad").stdout
    assert project.bld("shell", "bad", "--", "cat", "note").stdout == "last words\n"
    wait_until(lambda: site.states()["above", V2] == "CANCELLED", "the dependent job to go")


def test_levels_that_disagree_are_not_installed(site, project):
    project.spec("pkg", "## VECTORIZE\n## DISPATCHES bin", install="install -D /bin/true %i/bin/$BLD_BUILD_LEVEL")
    failures = [project.json("build", "pkg", *how, status=1)["failures"] for how in ([], SLURM)]
    assert failures[0] == failures[1] and failures[0][0]["phase"] == "compare" and project.installed() == []


def test_a_bad_spec_gives_2_and_waiting_jobs_are_withdrawn(site, project):
    project.configure(slurm={"partition": "first", "options": ["--hold"]})
    project.spec("bad", build="%{error:no good}")
    project.spec("beside")
    run = site.start("bad", "beside")
    site.wait_for({("bad", V2): "PENDING", ("beside", V2): "PENDING"})
    site.cluster.ask("scontrol", "release", site.jobs()["bad", V2]["id"])
    assert "bad.spec:" in run.communicate()[1] and run.returncode == 2
    site.wait_for({("bad", V2): "FAILED", ("beside", V2): "CANCELLED"})
    assert site.jobs()["bad", V2]["features"] == V2


def kill_bld_of(job, cluster):
    marks = {f"SLURM_JOB_ID={job['id']}".encode(), f"SLURM_CONF={cluster.env['SLURM_CONF']}".encode()}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            environment, program = (process / "environ").read_bytes().split(b"\0"), (process / "exe").readlink()
        except OSError:
            continue
        if marks <= set(environment) and program.name == "bld":
            return os.kill(int(process.name), signal.SIGKILL)
    pytest.fail("the job's bld is not running")


@pytest.mark.parametrize("state", ["CANCELLED", "FAILED", "NODE_FAIL"])
def test_a_killed_job_fails_the_run_and_the_next_run_resumes(site, project, state):
    project.spec("first")
    project.spec("low", "Requires: first\n## VECTORIZE", build=GATE_V4,
                 install="echo $BLD_BUILD_LEVEL > %i/file")
    project.spec("top", "Requires: low", install="cp $LOW_ROOT/file %i")
    run = site.start("top")
    site.gate("low", V4)
    site.wait_for({("first", V2): "COMPLETED", ("low", V2): "COMPLETED", ("low", V4): "RUNNING",
                   ("top", V2): "PENDING"})
    first = site.jobs()
    if state == "CANCELLED":
        site.cluster.ask("scancel", first["low", V4]["id"])
    elif state == "NODE_FAIL":
        site.cluster.ask("scontrol", "update", "nodename=n2", "state=down", "reason=test")
    else:
        kill_bld_of(first["low", V4], site.cluster)
    error = failure_of(run)
    assert f"low {V4} failed in build" in error and f"job {first['low', V4]['id']} ended as {state}" in error
    assert project.installed() == ["first"] and V4 in project.bld("log", "low").stdout

    if state == "NODE_FAIL":
        site.cluster.ask("scontrol", "update", "nodename=n2", "state=resume")
    elif state == "FAILED":
        # An artifact that was left for the next run is used only if it is intact.
        next((project.root / ".bld/jobs/low").glob("*/tree/file")).write_text("damaged")
    run = site.start("top")
    site.gate("low", V4).touch()
    assert run.wait() == 0 and (project.prefix("top") / "file").read_text() == f"{V2}\n"
    assert (site.jobs()["low", V2]["id"] == first["low", V2]["id"]) == (state != "FAILED")
    project.bld("verify")


def test_a_job_that_never_started_is_no_success(site, project):
    """Slurm gives such a job the exit status 0."""
    project.configure(slurm={"options": ["--hold"]})
    project.spec("pkg")
    run = site.start("pkg")
    assert any("waits: JobHeldUser" in line for line in run.stderr)
    site.cluster.ask("scancel", site.jobs()["pkg", V2]["id"])
    assert "ended as CANCELLED" in failure_of(run) and project.installed() == []


def test_jobs_outlive_a_killed_bld_and_a_second_run_waits_for_them(site, project):
    project.spec("pkg", build=GATE)
    first = site.start("pkg")
    gate = site.gate("pkg", V2)
    first.kill()
    first.wait()
    assert project.json("gc")["removed"] == []
    second = site.start("pkg")
    assert any("waiting for process" in line for line in second.stderr)
    gate.touch()
    assert "reused" in second.communicate()[0] and second.returncode == 0


def test_a_node_builds_what_was_submitted_and_reads_nothing_of_the_project(site, project):
    project.configure(slurm={"options": ["--hold"]}, defines={"word": "define"})
    project.write("specs/part.file", "%define other include")
    project.write("specs/beside.txt", "beside\n")
    project.spec("pkg", "## INCLUDE part", {"file": "source\n"},
                 install="echo %{word} %{other} | cat - file %{cmsdist_directory}/beside.txt > %i/all")
    prefix = Path(project.json("plan", "pkg")["packages"][-1]["prefix"])
    run = site.start("pkg")
    site.wait_for({("pkg", V2): "PENDING"})
    [job] = project.root.glob(".bld/jobs/pkg/*/job.json")
    assert job.stat().st_mode & 0o077 == 0
    run.kill()
    shutil.rmtree(project.folder / "specs")
    project.write("build.yaml", "[broken")
    site.cluster.ask("scontrol", "release", site.jobs()["pkg", V2]["id"])
    site.wait_for({("pkg", V2): "COMPLETED"})
    assert (prefix / "all").read_text() == "define include\nsource\nbeside\n"


def test_settings_and_options_reach_the_jobs(site, project):
    text = "it's `a` $(b); \"c\""
    project.configure(levels=[V2, V4], slurm={
        "cpus": 2, "options": ["--comment=from-bld"], "constraints": {"v2": "small", V4: "small"}})
    project.spec("pkg", "## VECTORIZE", install="cat > %i/file <<'END'\n%{text} %{makeprocesses}\nEND")
    arguments = ["--define", f"text={text}", "--root", "other"]
    project.build("pkg", "--levels", V2, *arguments)
    assert project.build("pkg", *arguments, *SLURM) == {("pkg", V2): "reused", ("pkg", V4): "built"}
    assert list(site.jobs()) == [("pkg", V4)]
    assert site.jobs()["pkg", V4].items() >= {"node": "n1", "cpus": "2", "comment": "from-bld"}.items()
    assert set(project.build("pkg", "--rebuild", "--sandbox", "none", *arguments, *SLURM).values()) == {"built"}
    assert (project.prefix("pkg", *arguments) / "file").read_text() == f"{text} -j2\n"
    assert {variant["sandbox"] for variant in project.manifest("pkg", *arguments)["variants"]} == {"none"}
    project.bld("verify", "--root", "other")


def test_what_a_cache_has_needs_no_job_and_no_job_gets_its_secrets(site, project):
    project.spec("low", "## VECTORIZE", install="echo $BLD_BUILD_LEVEL > %i/file")
    project.spec("top", "Requires: low", install="cp $LOW_ROOT/file %i")
    project.bld("cache", "keygen", "site")
    project.build("low", "--levels", V2, "--root", "elsewhere")
    push(project, "low", "--levels", V2, "--root", "elsewhere", "--cache", "secret-place")
    project.configure(levels=[V2, V4], slurm={"options": ["--hold"]})
    run = site.start("top", "--cache", "secret-place", "--trust", "site.pub", env={"AWS_SECRET_ACCESS_KEY": "hunter2"})
    site.wait_for({("low", V4): "PENDING", ("top", V2): "PENDING"})
    stored = b"".join(path.read_bytes() for path in (site.cluster.folder / "state").glob("hash.*/job.*/*"))
    assert str(project.folder).encode() in stored and b"hunter2" not in stored and b"secret-place" not in stored
    site.cluster.ask("scontrol", "release", ",".join(job["id"] for job in site.jobs().values()))
    assert re.findall(r"downloaded|built", run.communicate()[0]) == ["downloaded", "built", "built"]
    assert [variant["level"] for variant in project.manifest("low")["variants"]] == [V2, V4]
    project.bld("verify")


def test_a_refused_job_says_why(site, project):
    project.configure(slurm={"constraints": {V2: "absent"}})
    project.spec("pkg")
    error = project.bld("build", "pkg", *SLURM, status=1).stderr
    assert "failed in submit" in error and "Invalid feature" in error and "absent" in error


@pytest.mark.parametrize("slurm, arguments, message", [
    ({}, ["--executor", "pbs"], "'local' or 'slurm'"), ({"cpu": 2}, [], "did you mean 'cpus'?"),
    ({"options": ["-A x"]}, [], "not a long option"), ({"options": ["--wait"]}, [], "--wait cannot"),
    ({"constraints": {"v9": "x"}}, [], "unknown CPU level"), ({}, [*SLURM, "--check-reproducible"], "does not work")])
def test_bad_settings_give_2(project, slurm, arguments, message):
    project.configure(slurm=slurm)
    project.spec("pkg")
    assert message in project.bld("build", "pkg", *arguments, status=2).stderr


def test_a_job_that_slurm_has_lost_is_no_success(site, project):
    """The last test: the controller comes back with no memory, and numbers its jobs from 1 again."""
    project.configure(slurm={"options": ["--hold"]})
    project.spec("pkg")
    run = site.start("pkg")
    site.wait_for({("pkg", V2): "PENDING"})
    site.cluster.stop("controller")
    assert any("asking again" in line for line in run.stderr)
    site.cluster.start("controller", "slurmctld", "-D", "-c")
    assert "no longer knows job" in failure_of(run) and project.installed() == []
    for node in ("n1", "n2"):
        site.cluster.stop(node)
        site.cluster.start(node, "slurmd", "-D", "-N", node)


def wrap_sbatch(project, script):
    """$REAL is Slurm's own."""
    project.write("bin/sbatch", f"#!/bin/bash\nREAL={shutil.which('sbatch')}\n{script}\n").chmod(0o755)
    project.env["PATH"] = f"{project.folder}/bin:{project.env['PATH']}"


def test_jobs_are_submitted_as_room_comes_free(site, project):
    wrap_sbatch(project, """
        [ -z "$(squeue --noheader)" ] && exec $REAL "$@"
        echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2
        exit 1""")
    project.spec("low", "## VECTORIZE")
    project.spec("top", "Requires: low")
    assert "as room comes free" in project.bld("build", "top", *SLURM).stderr
    assert project.installed() == ["low", "top"]


def test_a_job_whose_submission_timed_out_is_found(site, project):
    wrap_sbatch(project, """
        $REAL "$@" >/dev/null
        echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2
        exit 1""")
    project.spec("pkg")
    assert project.build("pkg", *SLURM) == {("pkg", V2): "built"}
    assert len(set(site.cluster.jobs()) - site.earlier) == 1


def test_another_cluster_is_refused_in_every_spelling(site, project):
    project.spec("pkg")
    assert "SBATCH_CLUSTERS" in project.bld("build", "pkg", *SLURM, env={"SBATCH_CLUSTERS": "b"}, status=2).stderr
    for option in "--cluster=b", "--clusters=b", "--clu=b", "-Mb":
        project.configure(slurm={"options": [option]})
        project.bld("build", "pkg", *SLURM, status=2)
    assert site.jobs() == {}


def test_a_node_builds_in_the_image_without_the_cache_folder(site, project, image):
    project.configure(image=str(image))
    project.spec("pkg", build=GATE, install="gcc -dumpversion > %i/version")
    run = site.start("pkg")
    gate = site.gate("pkg", V2)
    images = project.folder / "home/.cache/bld/images"
    images.rename(project.folder / "hidden")
    gate.touch()
    wait_until(lambda: project.installed() == ["pkg"], "the package")
    (project.folder / "hidden").rename(images)
    assert run.wait() == 0 and (project.prefix("pkg") / "version").read_text() == "10\n"
    project.bld("gc")
    assert list((project.root / ".bld/images").iterdir()) == []
