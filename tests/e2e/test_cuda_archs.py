"""The list of CUDA architectures, against toolkits of several releases. A script stands in for each nvcc."""

import shutil

import pytest

RELEASES = {"12.9": ("70 75 80 90 100 101 120", "90a 100f"), "13.0": ("75 80 90 100 110 120", "90a 100f")}


def use_toolkit(project, release):
    plain, suffixed = RELEASES[release]
    project.write("cuda/bin/nvcc", f"""
        #!/bin/sh
        case $1 in
          --version) echo 'Cuda compilation tools, release {release}, V{release}.1';;
          --list-gpu-code) printf 'sm_%s\\n' {plain};;
          --help) printf "'sm_%s'," {plain} {suffixed};;
          *) exit 1;;
        esac
    """).chmod(0o755)
    project.env["CUDA_HOME"] = str(project.folder / "cuda")
    project.spec("low")
    project.spec("pkg", "## CUDA\nRequires: low", build="echo %cuda_arch\necho %nvcc_flags_cuda_archs")


def planned(project, *options):
    return project.json("plan", "pkg", *options)["packages"][-1]


@pytest.mark.parametrize("setting, options, source", [
    ("cuda_archs: [70, 80]", [], "build.yaml:2:13: error: "),
    ("cuda_archs: [80]\npackages:\n  pkg: {cuda_archs: 70 80}", ["--cuda-archs=90"], "build.yaml:4:3: error: "),
    ("cuda_archs: [80]", ["--cuda-archs=70,80"], "the list is that of --cuda-archs")])
def test_a_dropped_architecture_is_refused_before_any_build_with_where_it_was_set(project, setting, options, source):
    use_toolkit(project, "13.0")
    project.write("build.yaml", f"root: root\n{setting}")
    error = project.bld("build", "pkg", *options, status=2).stderr
    for part in (source, "nvcc 13.0.1", "architecture 70\n", "70 was dropped", "some of 75, 80, 90, 100, 110, 120"):
        assert part in error
    assert project.installed() == []


def test_a_dropped_architecture_that_the_spec_spells_out_is_named_with_its_line(project):
    use_toolkit(project, "13.0")
    spec = project.spec("pkg", "## CUDA\n## SED Makefile s/sm_60//",
                        build="nvcc -gencode arch=compute_70,code=compute_70 -arch=sm_90a -Dasm_64 a.cu")
    [note] = planned(project, "--cuda-archs=80")["notes"]
    assert note.startswith(f"{spec}:7: this nvcc does not offer compute_70")


def test_one_in_the_packages_own_files_is_named_with_its_line(project):
    if not shutil.which("nvcc") and not shutil.which("/usr/local/cuda/bin/nvcc"):
        pytest.skip("nvcc is not installed")
    # No toolkit since CUDA 12 has 35.
    project.spec("pkg", "## CUDA", {
        "Makefile": "all:\n\tnvcc -gencode arch=compute_35,code=sm_35 -c a.cu\n", "a.cu": "int not_an_arch[350];",
        "cmake/gpu.cmake": "# GPUs\n\nset(CMAKE_CUDA_ARCHITECTURES 35-real 80)\n"}, build="make")
    error = project.bld("build", "pkg", "--cuda-archs=80", status=1).stderr
    assert "lacks architecture 35, which is named in pkg-1.0/Makefile:2, pkg-1.0/cmake/gpu.cmake:3;" in error


@pytest.mark.parametrize("release, refused, taken, advice", [
    ("13.0", "101", "110", "CUDA 13 renamed 101 to 110"), ("12.9", "110", "101", "before CUDA 13, 110 is named 101")])
def test_a_renamed_architecture_gets_its_other_name(project, release, refused, taken, advice):
    use_toolkit(project, release)
    assert advice in project.bld("build", "pkg", "--cuda-archs", refused, status=2).stderr
    assert f"code=sm_{taken} " in project.bld("expand", "pkg", "--cuda-archs", taken).stdout


def test_suffixes_are_kept_sorted_hashed_and_checked(project):
    use_toolkit(project, "13.0")
    project.write("build.yaml", "root: root\ncuda_archs: [12.0, 10.0f, 9.0a, sm_90]")
    text = project.bld("expand", "pkg").stdout
    assert "echo 90 90a 100f 120\n" in text
    assert "arch=compute_90a,code=sm_90a -gencode arch=compute_100f,code=sm_100f" in text
    lists = ["90,90a,100f,120", "90,100f,120", "90a,100f,120", "90,90a,100,120"]
    hashes = [planned(project, "--cuda-archs", archs)["hash"] for archs in lists]
    assert len(set(hashes)) == len(lists) and planned(project)["hash"] == hashes[0]

    assert "not with the suffix 'f'" in project.bld("build", "pkg", "--cuda-archs=90,90f", status=2).stderr
    assert "'90x' is not a CUDA architecture" in project.bld("build", "pkg", "--cuda-archs=90,90x", status=2).stderr
    project.write("build.yaml", "root: root\ncuda_archs: [90, 9.0b]")
    assert "build.yaml:2:18: error: '9.0b' is not" in project.bld("build", "low", status=2).stderr
    assert not project.root.exists()


def test_optional_architectures_count_where_the_toolkit_offers_them(project):
    project.configure(cuda_archs=[80], optional_cuda_archs=[101, 110, "100f"])
    for release, archs in ("12.9", ["80", "100f", "101"]), ("13.0", ["80", "100f", "110"]):
        use_toolkit(project, release)
        assert planned(project)["cuda_archs"] == archs
    assert planned(project, "--cuda-archs=90")["cuda_archs"] == ["90"]
    assert "100 beside 100f" in project.bld("plan", "pkg", "--cuda-archs=100,100f", status=2).stderr


def test_cmake_gets_a_family_architecture(project):
    if not shutil.which("nvcc") and not shutil.which("/usr/local/cuda/bin/nvcc"):
        pytest.skip("nvcc is not installed")
    project.spec("pkg", "## CUDA", {"a.cu": "__global__ void kernel(int *p) { *p = 1; }", "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(pkg CUDA)
        add_library(a SHARED a.cu)
        install(TARGETS a)
    """}, build="cmake -B out -DCMAKE_INSTALL_PREFIX=%i; make -C out", install="make -C out install")
    assert set(project.build("pkg", "--cuda-archs=100f").values()) == {"built"}
