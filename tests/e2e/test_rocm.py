"""Device code for AMD's GPUs, built by the host's hipcc. No GPU is needed."""

import pytest

from harness import needs

KERNEL = """
    #include <hip/hip_runtime.h>
    __global__ void fill(int *p) { *p = 1; }
    void start(int *p) { fill<<<1, 1>>>(p); }
"""
ARCHS = ["gfx1030", "gfx90a:xnack-"]


@pytest.fixture
def rocm(project):
    needs("hipcc")
    project.configure(rocm_archs=ARCHS, cuda_archs=[80])
    return project


def add_library(project, flags, header="## ROCM"):
    project.spec("hip", header, {"k.hip": KERNEL}, build=f"hipcc {flags} -fPIC -shared k.hip -o libk.so",
                 install="install -D -t %i/lib libk.so")


def test_a_library_for_both_architectures_passes(rocm):
    add_library(rocm, "$HIPFLAGS")
    rocm.build("hip")
    manifest = rocm.manifest("hip")
    assert (manifest["rocm_archs"], manifest["cuda_archs"]) == (ARCHS, [])
    assert {finding["check"] for finding in manifest["variants"][0]["audit"]["findings"]} == {"dependencies"}
    rocm.bld("audit", "hip")
    library = rocm.prefix("hip") / "lib/libk.so"
    rocm.bld("audit", library, "--level", "v2", "--rocm-archs", "gfx90a:sramecc+:xnack-")
    said = rocm.bld("audit", library, "--level", "v2", "--rocm-archs", "gfx90a", status=1)
    assert "no machine code for gfx90a" in said.stdout + said.stderr


@pytest.mark.parametrize("header, hint", [("## ROCM", "$HIPFLAGS"), ("", "%{hipcc_flags_rocm_archs}")])
def test_one_that_lost_an_architecture_is_refused(rocm, header, hint):
    add_library(rocm, "$CXXFLAGS --offload-arch=gfx1030", header)
    said = rocm.bld("build", "hip", status=1).stderr
    assert "no machine code for gfx90a:xnack-" in said and hint in said


def test_the_list_reaches_cmake_and_the_macros_of_cmsdist(rocm):
    rocm.write("specs/rocm-flags.file", "%define rocm_archs gfx900 gfx906\n")
    lists = 'project(k NONE)\nfile(WRITE lists "${CMAKE_HIP_ARCHITECTURES} ${GPU_TARGETS}")\n'
    rocm.spec("hip", "## ROCM\n## INCLUDE rocm-flags", {"CMakeLists.txt": lists}, build="cmake .",
              install="cp lists %i; echo %{rocm_archs} > %i/macro")
    rocm.build("hip")
    assert (rocm.prefix("hip") / "lists").read_text().split() == [";".join(ARCHS)] * 2
    assert (rocm.prefix("hip") / "macro").read_text().split() == ARCHS


def test_only_a_package_with_device_code_follows_the_list(rocm):
    add_library(rocm, "$HIPFLAGS")
    rocm.spec("plain")

    def hashes(*options):
        return {p["name"]: p["hash"] for p in rocm.json("plan", "hip", "plain", *options)["packages"]}

    first, second = hashes(), hashes("--rocm-archs", "gfx908")
    assert first["plain"] == second["plain"] and first["hip"] != second["hip"]
    assert hashes("--cuda-archs", "90") == first
    assert "does not offer the ROCm architecture gfx9999" in rocm.bld("plan", "hip", "--rocm-archs", "gfx9999",
                                                                      status=2).stderr
