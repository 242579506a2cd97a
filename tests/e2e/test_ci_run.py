"""`bld ci run` on real git repositories."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import V2, V3, needs_level, output
from moving import ODD_NAME
from repository import Repository
from samples import add_base, add_tool


@pytest.fixture
def repository(project):
    return Repository(project)


def kinds(report):
    return {package["name"]: package["kind"] for package in report["packages"]}


def differences(report, level=V2):
    return {entry["kind"]: entry for entry in report["differences"] if entry["level"] == level}


def test_changed_and_affected_packages_are_built_and_can_be_installed(project, repository):
    needs_level(V3)
    project.configure(levels=[V2, V3])
    add_base(project)
    add_tool(project)
    project.spec("apart", build="exit 1")
    project.spec("old")
    repository.branch()
    add_base(project, header="## VECTORIZE\n# edited")
    project.spec("new")
    (project.folder / "specs/old.spec").unlink()
    report = repository.test()

    assert kinds(report) == {"base": "changed", "tool": "affected", "new": "added", "old": "removed"}
    assert "- `tool` is affected through `base`\n" in repository.summary
    assert repository.git("rev-parse", "HEAD") in repository.summary.splitlines()[0]
    times = r"Total: \S+ \| Avg: \S+ \| Max: \S+"
    for value, count in [("base", 2), ("tool", 2), (V2, 3), (V3, 2)]:
        assert re.search(rf"🟩 `{value}` Pass: 100%/{count} \| {times}", repository.summary)
    suite = ElementTree.parse(repository.out / "junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("5", "0")
    assert "tool" in (repository.out / "report.html").read_text()
    assert repository.git("status", "--porcelain") == ""

    shutil.rmtree(project.root)
    assert report["install_command"] in repository.summary.split("###")[0]
    output(report["install_command"], shell=True, cwd=project.folder / "home")
    assert output(". ./dev-area/env.sh && tool", shell=True, cwd=project.folder / "home").split() == [V3] * 3


def test_the_two_sides_are_compared(project, repository):
    def library(flags, soname, code, name):
        project.spec("lib", files={"a.c": code}, build=f"""
            cc $CFLAGS -Wall {flags} -fPIC -c a.c
            cc -shared -Wl,-soname,{soname} a.o -o {soname}
        """, install=f"install -D {soname} %i/lib/{soname}; touch %i/{name}", check="true")

    library("-g3", "liba.so.1", "#include <stdio.h>\nint kept(void) { return 1; } int lost(void) { return 2; }", "was")
    repository.branch()
    library("-ffast-math", "liba.so.2", "int kept(void) { int idle; return 1; } int won(void) { return 2; }", "is")
    found = differences(repository.test())

    assert (found["flags"]["removed"], found["flags"]["added"]) == (["-g3"], ["-ffast-math"])
    assert (found["files"]["removed"], found["files"]["added"]) == (["lib/liba.so.1", "was"], ["is", "lib/liba.so.2"])
    assert (found["sonames"]["removed"], found["sonames"]["added"]) == (["liba.so.1"], ["liba.so.2"])
    assert (found["symbols"]["removed"], found["symbols"]["added"]) == (["liba: lost"], ["liba: won"])
    assert found["size"]["after"] < found["size"]["before"]
    assert len(found["warnings"]["added"]) == 1 and "unused variable" in found["warnings"]["added"][0]
    assert any("-ffast-math" in line for line in found["log"]["added"])
    assert "flags: `-g3` gone; `-ffast-math` new" in repository.summary
    assert re.search(r"size: .* to .* \(-\d+%\)", repository.summary) and "Hits: 0%/1" in repository.summary


def test_an_edit_without_effect_shows_no_difference(project, repository):
    add_base(project)
    repository.branch()
    add_base(project, header="## VECTORIZE\n# edited")
    assert differences(repository.test()) == {}


def test_device_code_is_compared(project, repository):
    if not shutil.which("nvcc") and not Path("/usr/local/cuda/bin/nvcc").exists():
        pytest.skip("nvcc is not installed")
    project.spec("gpu", "## CUDA", {"k.cu": "__global__ void k(int *p) { *p = 1; }"},
                 build="nvcc $NVCCFLAGS -c k.cu", install="cp k.o %i")
    project.configure(cuda_archs=[80])
    repository.branch()
    project.configure(cuda_archs=[90])
    found = differences(repository.test())["device code"]
    assert (found["removed"], found["added"]) == (["k.o: compute_80", "k.o: sm_80"], ["k.o: compute_90", "k.o: sm_90"])
    assert "- CUDA\n  - 🟩 `90` Pass: 100%/1" in repository.summary


def test_it_goes_on_past_failures_and_marks_the_level_that_holds_them(project, repository):
    project.configure(levels=[V2, V3])
    project.spec("fine")
    repository.branch()
    hostile = r"printf '``` <b>@someone</b> ]]> \377\033[1m\n'"
    for name in ("one", "two"):
        project.spec(name, "## VECTORIZE", build=f"[ $BLD_BUILD_LEVEL = {V2} ] || {{ {hostile}; exit 1; }}")
    project.spec("above", "Requires: one")
    project.spec("fine", "# edited")
    report = repository.test(status=1)

    results = {(job["package"], job["level"]): job["result"] for job in report["jobs"]}
    assert results == {("one", V2): "passed", ("one", V3): "failed", ("two", V2): "passed", ("two", V3): "failed",
                       ("above", V2): "skipped", ("fine", V2): "passed"}
    assert [line.split("`")[1] for line in repository.summary.splitlines() if "all failures" in line] == [V3]
    assert "@someone" in repository.summary
    assert "@someone" not in re.sub(r"(?ms)^(`{3,})$.*?^\1$", "", repository.summary)
    failures = ElementTree.parse(repository.out / "junit.xml").findall(".//failure")
    assert len(failures) == 2 and "<b>@someone</b> ]]>" in failures[0].text


def test_a_leak_of_avx_fails_with_its_cause(project, repository):
    def leak(flag):
        project.spec("sum", files={"a.c": "float twice(float x) { return x + x; }"},
                     build=f"cc $CFLAGS {flag} -shared -fPIC a.c -o liba.so", install="install -D -t %i/lib liba.so")

    leak("")
    repository.branch()
    leak("-mavx")
    [failure] = repository.test(status=1)["failures"]
    assert failure["phase"] == "audit" and "-mavx" in failure["message"] and "-mavx" in repository.summary


def test_a_check_that_needs_more_memory_fails(project, repository):
    def hungry(megabytes):
        project.spec("big", check=f"dd if=/dev/zero of=/dev/null bs={megabytes}M count=1")

    hungry(30)
    repository.branch()
    hungry(90)
    # The change does not get to set the threshold.
    project.configure(ci={"memory_threshold": 900})
    report = repository.test(status=1)
    assert [failure["phase"] for failure in report["failures"]] == ["memory"]
    assert differences(report)["memory"]["after"] == pytest.approx(90 * 2**20, rel=0.1)
    hungry(33)
    repository.test()


def test_a_slower_benchmark_fails(project, repository):
    def timed(seconds):
        rows = [{"name": "sum", "run_name": "sum", "run_type": "iteration", "real_time": seconds + extra,
                 "time_unit": "s"} for extra in (0, 0.001, 0.002)]
        project.spec("pkg", "## BENCH result", {"result": f"#!/bin/sh\necho '{json.dumps({'benchmarks': rows})}'\n"},
                     install="install -D -t %i/bin result")

    timed(1)
    repository.branch()
    timed(1.5)
    assert repository.test()["benchmarks"] == []
    assert [failure["phase"] for failure in repository.test("--bench", status=1)["failures"]] == ["bench"]
    assert "benchmark `sum`: SLOW (+50.0%" in repository.summary
    timed(0.5)
    assert [row["status"] for row in repository.test("--bench")["benchmarks"]] == ["FAST"]


def test_the_change_is_merged_on_top_of_the_base(project, repository):
    project.spec("one")
    project.spec("two")
    repository.branch("other")
    project.spec("three")
    repository.commit()
    repository.git("checkout", "-q", "-b", "change", "main")
    project.spec("one", "Requires: late")
    repository.commit()
    repository.git("checkout", "-q", "main")
    project.spec("late")
    project.spec("two", "# newer")
    repository.commit()
    assert kinds(repository.test("--head", "change", "--with", "other")) == {"one": "changed", "three": "added"}

    project.spec("one", "Requires: two")
    [failure] = repository.test("--head", "change", status=1)["failures"]
    assert failure["phase"] == "merge" and "specs/one.spec" in failure["message"]
    assert subprocess.run([repository.out / "install.sh"], capture_output=True).returncode == 1


def test_only_what_the_change_breaks_counts(project, repository):
    project.spec("old", "Requires: nothing")
    project.spec("good")
    repository.branch()
    assert "old cannot be planned" in repository.test()["notes"][0] and "No package changes" in repository.summary
    repository.test("old", status=1)
    project.spec("good", "%if")
    [failure] = repository.test(status=1)["failures"]
    assert failure["package"] == "good" and failure["message"].startswith("specs/good.spec:2")
    for spoil in (lambda: project.write("build.yaml", "spces: x"), (project.folder / "build.yaml").unlink):
        spoil()
        assert [failure["phase"] for failure in repository.test(status=1)["failures"]] == ["configuration"]


def test_a_change_gets_no_network_and_no_other_root(project, repository):
    project.spec("online", "## NETWORK")
    repository.branch()
    project.spec("user", "Requires: online")
    project.configure(root="home/elsewhere")
    repository.test()
    assert not (project.folder / "home/elsewhere").exists()
    project.spec("user", "Requires: online\n## NETWORK")
    assert "--allow-network" in repository.test(status=1)["failures"][0]["message"]
    repository.test("--allow-network")


def test_paths_beside_the_repository_work(project, repository):
    project.spec("outer")
    inner = project.folder / "inner"
    project.write("inner/build.yaml", f"specs: [., ../specs]\nroot: ../root\nlevels: [{V2}]")
    shutil.rmtree(project.folder / ".git")
    project.folder = inner
    repository = Repository(project)
    repository.branch()
    project.write("own.spec", "### RPM external own 1\nRequires: outer\n%prep\n%build\n%install\n")
    assert kinds(repository.test()) == {"own": "added"}
    assert sorted(project.installed()) == ["outer", "own"]


def test_the_repository_and_the_results_may_lie_in_any_folder(project):
    project.folder = project.folder / ODD_NAME
    project.configure(root=str(project.root))
    project.spec("old")
    repository = Repository(project)
    repository.branch()
    project.spec("new", install="printf text > %i/file")
    output(repository.test()["install_command"], shell=True, cwd=project.env["HOME"])
    assert [path.read_text() for path in Path(project.env["HOME"]).glob("dev-area/*/*/new/*/file")] == ["text"]


def test_bad_usage_is_named(project):
    assert "no work tree" in project.bld("ci", "run", "--base", "main", "--out", "out", status=2).stderr
    Repository(project).commit()
    assert "no commit 'mian'" in project.bld("ci", "run", "--base", "mian", "--out", "out", status=2).stderr
