"""The CUB package of specs/."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import CHECKOUT, Project, output, scratch_folder

SPEC = CHECKOUT / "specs/cubbench"
ALGORITHMS = {"reduce_sum", "reduce_max", "select_flagged", "reduce_by_key", "merge_sort"}

# In the library's place, so that the program's checks and JSON are tested without a GPU.
STAND_IN = """
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include "cubbench.hpp"
namespace cubbench {
Run finish(Run run, int samples, const std::string& name) {
  for (int i = 0; i < samples; ++i) run.seconds.push_back(i % 2 ? 0.003 : 0.001);
  if (name == getenv("SPOIL") && !run.values.empty()) ++run.values.back();
  return run;
}
Device device() { return {"stand-in", 90}; }
Run reduce_sum(const Values& v, int n) { return finish({{std::accumulate(v.begin(), v.end(), 0U)}}, n, __func__); }
Run reduce_max(const Values& v, int n) { return finish({{*std::max_element(v.begin(), v.end())}}, n, __func__); }
Run select_flagged(const Values& v, const std::vector<std::uint8_t>& flags, int n) {
  Run run;
  for (size_t i = 0; i < v.size(); ++i) if (flags[i]) run.values.push_back(v[i]);
  return finish(run, n, __func__);
}
Run reduce_by_key(const Values& keys, const Values& v, int n) {
  Run run;
  for (size_t i = 0; i < v.size(); ++i) {
    if (i > 0 && keys[i] == keys[i - 1]) run.values.back() += v[i];
    else run.keys.push_back(keys[i]), run.values.push_back(v[i]);
  }
  return finish(run, n, __func__);
}
Run merge_sort(const Values& v, int n) {
  Run run{v};
  std::sort(run.values.begin(), run.values.end());
  return finish(run, n, __func__);
}
}
"""


def timings(text):
    """{(algorithm, state): (mean, noise)} of nvbench's JSON."""
    found = {}
    for benchmark in json.loads(text)["benchmarks"]:
        for state in benchmark["states"]:
            values = {summary["tag"]: float(summary["data"][0]["value"]) for summary in state["summaries"]}
            found[benchmark["name"], state["name"]] = (values["nv/cold/time/gpu/mean"],
                                                       values["nv/cold/time/gpu/stdev/relative"])
    assert set(found) == {(name, f"Device=0 Elements=2^{power}") for name in ALGORITHMS for power in (20, 24)}
    return found


@pytest.fixture(scope="module")
def built():
    if not shutil.which("nvcc") and not Path("/usr/local/cuda/bin/nvcc").exists():
        pytest.skip("nvcc is not installed")
    with scratch_folder() as folder:
        project = Project(folder)
        shutil.copytree(SPEC, folder / "specs/cubbench")
        project.configure(cuda_archs=[75, 90])
        project.bld("build", "cubbench")
        yield project


def test_it_builds_with_code_for_each_architecture(built):
    findings = built.manifest("cubbench")["variants"][0]["audit"]["findings"]
    assert [finding for finding in findings if finding["check"] == "cuda"] == []
    wider = built.bld("audit", built.prefix("cubbench") / "lib", "--level", "x86-64-v2", "--cuda-archs", "75,80,90",
                      status=1)
    assert "no machine code for sm_80 " in wider.stdout


def test_it_says_when_there_is_no_gpu(built):
    result = built.bld("run", "cubbench", "--", "cubbench", "--check", env={"CUDA_VISIBLE_DEVICES": ""}, status=77)
    assert "no GPU can be used here" in result.stderr


def test_without_nvcc_the_error_is_clear_and_all_else_works(project):
    shutil.copytree(SPEC, project.folder / "specs/cubbench")
    project.spec("plain")
    project.configure(cuda_archs=[90], system={"cuda": {"prefix": "home"}})
    assert "nvcc" in project.bld("build", "cubbench", status=2).stderr
    project.bld("build", "plain")


def test_the_program_notices_wrong_results_and_writes_nvbench_json(project):
    sources = SPEC / "src.file"
    program = project.folder / "cubbench"
    output(["g++", "-O1", "-std=c++17", "-I", sources, "-include", sources / "main.cpp", "-include",
            sources / "cases.cpp", project.write("stand_in.cpp", STAND_IN), "-o", program])
    for name in ALGORITHMS:
        result = subprocess.run([program, "--check"], env={"SPOIL": name}, capture_output=True, text=True)
        assert result.returncode == 1
        assert {line.split()[0] for line in result.stdout.splitlines() if "WRONG" in line} == {name}
    for pair in timings(output([program, "--json", "-"], env={"SPOIL": ""})).values():
        assert pair == pytest.approx((0.002, 0.5025), rel=1e-3)


@pytest.mark.gpu
def test_the_gpu_agrees_with_the_cpu(built):
    program = built.prefix("cubbench") / "bin/cubbench"
    check = subprocess.run([program, "--check"], capture_output=True, text=True)
    if check.returncode == 77:
        pytest.skip(check.stderr.strip())
    assert check.returncode == 0 and check.stdout.count("correct") == 20, check.stdout + check.stderr
    assert all(mean > 0 for mean, _ in timings(output([program, "--json", "-"])).values())


def test_without_architectures_the_error_says_where_to_set_them(built):
    built.write("bare.yaml", "specs: [specs]")
    assert "--cuda-archs" in built.bld("plan", "cubbench", "--config", "bare.yaml", status=2).stderr
