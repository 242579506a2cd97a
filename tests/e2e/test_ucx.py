"""The starter specs, built from their real sources by a user who is not root."""

import re
import shutil
from pathlib import Path

import pytest

from harness import CHECKOUT, V2, V3, V4, Project, cpu_levels, needs, needs_level, output, scratch_folder
from moving import Machine, files_naming, path_of_length, push

PROGRAM = r"""
#include <stdio.h>
#include <ucp/api/ucp.h>

int main(void) {
  ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
  ucp_context_h context;
  if (ucp_init(&params, NULL, &context) != UCS_OK) return 1;
  FILE *maps = fopen("/proc/self/maps", "r");
  for (int c; (c = getc(maps)) != EOF;) putchar(c);
  return 0;
}
"""


@pytest.fixture(scope="module")
def stack():
    with scratch_folder() as folder:
        project = Project(folder)
        for name in ("specs", "toolfiles"):
            shutil.copytree(CHECKOUT / name, folder / name, dirs_exist_ok=True)
        project.write("build.yaml", (CHECKOUT / "build.yaml").read_text() + "root: root\n")
        project.become_ordinary_user()
        project.first_build = project.bld("build", "ucx")
        yield project


def link_program(stack, prefix, program):
    source = stack.write("maps.c", PROGRAM)
    output(["gcc", source, f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lucp", "-o",
            program])
    return program


@pytest.fixture(scope="module")
def program(stack):
    return link_program(stack, stack.prefix("ucx"), stack.folder / "maps")


@pytest.fixture
def machine(stack):
    """Another user's machine, with the bundle in its home folder and with the first root gone."""
    with scratch_folder() as folder:
        machine = Machine(folder)
        stack.bld("export", "ucx", "--out", machine.home / "out")
        stack.root.rename(stack.folder / "gone")
        yield machine
        (stack.folder / "gone").rename(stack.root)


def mapped_levels(maps, root):
    """{library: level} for each file of the root in a /proc/self/maps."""
    paths = {line.split()[-1] for line in maps.splitlines() if str(root) in line}
    return {path.rsplit("/", 1)[1].split(".so")[0]: (re.findall("/variants/([^/]+)/", path) or [V2])[0]
            for path in paths}


def everything_from(level):
    """UCX loads each of its modules whether or not there is an adapter. rdma-core has only the baseline."""
    ucx = ["libucp", "libuct", "libucs", "libucm", "libuct_cma", "libuct_ib", "libuct_ib_mlx5", "libuct_rdmacm"]
    return dict.fromkeys(ucx, level) | dict.fromkeys(["libibverbs", "libmlx5", "librdmacm"], V2)


def test_the_build_ends_with_a_table_and_a_command_that_works(stack):
    text = stack.first_build.stdout
    for level in (V2, V3, V4):
        check = "passed" if level in cpu_levels() else "skipped"
        assert re.search(rf"^ucx +1\.18\.1 +{level} +built +passed.* {check} ", text, re.M), text
    command = re.search("^Try: (.*)", text, re.M)[1]
    assert command.endswith(" run ucx -- ucx_perftest -l -t tag_lat")
    assert "Final:" in output(command, shell=True, cwd=stack.folder, env=stack.env, **stack.user)


def test_the_build_says_whether_it_has_cuda(stack):
    has_modules = (stack.prefix("ucx") / "lib/ucx/libuct_cuda.so.0").exists()
    assert has_modules != ("built without its CUDA modules" in stack.first_build.stderr)


def test_it_has_every_transport_of_a_cluster(stack):
    defines = stack.bld("run", "ucx", "--", "ucx_info", "-b").stdout
    for feature in ("IB", "TL_RC", "TL_UD", "TL_DC", "MLX5_DV", "DEVX"):
        assert re.search(rf"^#define HAVE_{feature} +1$", defines, re.M), feature


def test_libnl_stays_inside_rdma_core(stack):
    """Otherwise it would replace the host's libnl in the user's other programs."""
    library = stack.prefix("rdma-core") / "lib/libibverbs.so.1"
    assert " rtnl_neigh_alloc_cache\n" in output(["nm", library])
    assert "nl_" not in output(["nm", "-D", library])


def test_it_runs_the_archives_own_configure(stack):
    log = stack.bld("log", "ucx").stdout
    assert "./configure " in log and "+ autoreconf" not in log


def test_its_levels_are_free_to_mix(stack):
    assert [variant["mixing"]["rule"] for variant in stack.manifest("ucx")["variants"]] == ["free"] * 3


def test_a_second_build_builds_nothing(stack):
    assert set(stack.build("ucx").values()) == {"reused"}


def test_a_linked_program_gets_the_best_level(stack, program):
    assert mapped_levels(output([program], env={}), stack.root).items() >= everything_from(cpu_levels()[-1]).items()


def test_it_gets_v3_with_avx512_masked(stack, program):
    needs_level(V3)
    maps = output([program], env={"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F"})
    assert mapped_levels(maps, stack.root).items() >= everything_from(V3).items()


def test_it_gets_v2_on_a_nehalem(stack, program):
    needs("qemu-x86_64")
    maps = output([shutil.which("qemu-x86_64"), "-cpu", "Nehalem", program], env={})
    assert mapped_levels(maps, stack.root).items() >= everything_from(V2).items()


def test_run_pins_the_modules_too(stack, program):
    for level in cpu_levels():
        maps = stack.bld("run", "ucx", "--level", level, "--", program).stdout
        assert mapped_levels(maps, stack.root).items() >= everything_from(level).items()


def test_an_empty_root_gets_it_from_the_cache(stack):
    stack.bld("cache", "keygen", "site")
    variants = push(stack, "ucx", "--cache", "cache")
    assert set(variants) == {("rdma-core", V2), ("ucx", V2), ("ucx", V3), ("ucx", V4)}
    root = ("--root", "second")
    assert stack.build("ucx", *root, "--cache", "cache", "--trust", "site.pub") == dict.fromkeys(variants, "downloaded")
    assert "Final:" in stack.bld("run", "ucx", *root, "--", "ucx_perftest", "-l", "-t", "tag_lat", "-n", "1000").stdout
    assert files_naming(stack.folder / "second", stack.root) == []


def test_a_dev_area_at_100_characters_passes_the_same_checks(stack, machine):
    needs("qemu-x86_64")
    assert "contains a space" in machine.run("out/install.sh", "my area", status=2)
    assert not (machine.home / "my area").exists()
    area = path_of_length(machine.home, 100)
    next_steps = machine.run("out/install.sh", area).split("Next, run:\n")[1]
    assert "Final:" in machine.run("sh", "-c", next_steps)
    assert files_naming(area, stack.root) == []

    [prefix] = area.glob("*/external/ucx/*")
    program = link_program(stack, prefix, machine.folder / "maps")
    runs = [(cpu_levels()[-1], [program], {}), (V2, [shutil.which("qemu-x86_64"), "-cpu", "Nehalem", program], {})]
    if V3 in cpu_levels():
        runs.append((V3, [program], {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F"}))
    for level, argv, env in runs:
        assert mapped_levels(output(argv, env=env, **machine.user), area).items() >= everything_from(level).items()


def test_no_installed_file_has_debug_sections(stack):
    files = [path for name in ("ucx", "rdma-core") for path in stack.prefix(name).rglob("*")
             if path.is_file() and not path.is_symlink() and path.read_bytes()[:4] == b"\x7fELF"]
    assert len(files) > 30
    assert [path for path in files if ".debug_" in output(["readelf", "-SW", path])] == []


def test_debug_keeps_the_flag(stack):
    assert "BASE_CFLAGS" in stack.bld("expand", "ucx").stdout
    assert "BASE_CFLAGS" not in stack.bld("expand", "ucx", "--define", "debug=1").stdout


def test_the_manifest_names_the_archive(stack):
    spec = (CHECKOUT / "specs/ucx.spec").read_text()
    for variant in stack.manifest("ucx")["variants"]:
        [source] = variant["sources"]
        line = f"ALTERNATE 0 {source['url']}" if source["url"].startswith("apt:") else "SHA256 0"
        assert f"## {line} {source['sha256']}\n" in spec


def test_the_newer_release_is_planned_with_its_own_digest(stack):
    assert stack.json("plan", "ucx@1.20.1")["packages"][-1]["sources"][0].endswith("/v1.20.1/ucx-1.20.1.tar.gz")
    error = stack.bld("fetch", "ucx@1.20.1", "--offline", status=1).stderr
    assert "apt:ucx" not in error


def test_only_the_newer_release_gets_the_gpu_architectures(stack):
    nvcc = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")
    needs(nvcc)
    toolkit = stack.folder / "toolkit"
    stack.write("toolkit/include/nvml.h", "")
    (toolkit / "bin").symlink_to(nvcc.resolve().parent)
    env = {"CUDA_HOME": str(toolkit)}
    assert re.search("--with-nvcc-gencode=.*sm_90", stack.bld("expand", "ucx@1.20.1", env=env).stdout)
    script = stack.bld("expand", "ucx", env=env).stdout
    assert "--with-cuda=" in script and "gencode" not in script


def test_the_older_release_brings_numactl(stack):
    assert "numactl" in [package["name"] for package in stack.json("plan", "ucx@1.13.1")["packages"]]


def test_warnings_stop_nothing_and_a_ucx_with_avx_is_refused_at_v2(stack):
    """One build shows both, as it takes a minute. A macro that is defined twice makes every file give a warning."""
    spec = (CHECKOUT / "specs/ucx.spec").read_text()
    spec = spec.replace("%build\n", '%build\nCFLAGS="$CFLAGS -DTWICE=1 -DTWICE=2"\n')
    stack.write("faulty/ucx.spec", spec.replace("--enable-mt", "--enable-mt --with-avx"))
    error = stack.bld("build", "ucx", "--specs", "faulty", "--levels", V2, status=1).stderr
    assert f"ucx {V2} failed in audit" in error and "-mavx" in error and "libucp.so" in error
    assert stack.installed().count("ucx") == 1
    assert "TWICE" in re.search("warning: .* redefined", stack.bld("log", "ucx", "--specs", "faulty").stdout)[0]


def test_the_small_specs_build_and_need_no_declaration(stack):
    names = ["xxhash", "zlib", "libdeflate", "lz4", "numactl"]
    results = stack.build(*names)
    assert results == {(name, level): "built" for name in names for level in (V2, V3, V4)}
    for name in names + ["rdma-core", "ucx"]:
        assert stack.manifest(name)["dispatches"] == []
        assert list((stack.prefix(name) / "lib/pkgconfig").glob("*.pc"))

    # What makes the speed rise with the level. The speed itself is in tests/bench.
    for level, vectors in zip(cpu_levels(), ["SSE2", "AVX2", "AVX512"]):
        assert f"+ {vectors} " in stack.bld("run", "xxhash", "--level", level, "--", "xxhsum", "--version").stderr
