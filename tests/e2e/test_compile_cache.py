"""ccache inside the sandbox."""

import shutil

import pytest

from audit_samples import KERNEL
from harness import needs


def counts(project):
    audit = project.manifest("pkg")["variants"][0]["audit"]
    return audit["cache_hits"], audit["cache_misses"]


def test_after_an_edit_only_what_holds_the_prefix_is_compiled(project):
    needs("ccache")
    files = {"plain.c": "int plain(void) { return 0; }", "where.c": "const char *where = PREFIX;"}
    build = """for file in *.c; do cc $CFLAGS -DPREFIX='"%i"' -c $file; done"""
    project.spec("pkg", files=files, build=build)
    assert "Compile cache" not in project.bld("build", "pkg").stdout
    project.spec("pkg", files=files, build=build, install="true")
    assert "Compile cache: 1 of 2 compiles" in project.bld("build", "pkg").stdout
    assert counts(project) == (1, 1)
    assert "Compile cache" not in project.bld("build", "pkg").stdout


def test_nvcc_is_cached_by_its_architectures(project):
    needs("ccache")
    if not shutil.which("nvcc") and not shutil.which("/usr/local/cuda/bin/nvcc"):
        pytest.skip("nvcc is not installed")

    def build(archs, install):
        project.configure(cuda_archs=archs)
        project.spec("pkg", "## CUDA", {"k.cu": KERNEL}, build="nvcc $NVCCFLAGS -c k.cu", install=install)
        project.build("pkg")
        return counts(project)

    assert build([75], "cp k.o %i") == (0, 1)
    first = (project.prefix("pkg") / "k.o").read_bytes()
    assert build([75], "cp k.o %i/") == (1, 0)
    assert (project.prefix("pkg") / "k.o").read_bytes() == first
    assert build([90], "cp k.o %i") == (0, 1)
