"""Builds for Arm in an arm64 image, under emulation and as an ordinary user, and plans for it without one."""

import json
import shutil
import sys

import pytest

from harness import CHECKOUT, BLD, V2, V3, Project, needs, output, scratch_folder
from images import debian_12_for_arm

sys.path.insert(0, str(CHECKOUT / "tests/bench"))
import arm_programs  # noqa: E402

LEVELS = ["armv8-a", "neoverse-n1", "a64fx"]
LEVEL_C = """
    #if defined __ARM_FEATURE_SVE
    #define LEVEL "a64fx"
    #elif defined __ARM_FEATURE_DOTPROD
    #define LEVEL "neoverse-n1"
    #else
    #define LEVEL "armv8-a"
    #endif
    int puts(const char *);
    const char *library_level(void);
    #ifdef LIBRARY
    int counter;
    const char *library_level(void) { return __atomic_add_fetch(&counter, 1, __ATOMIC_SEQ_CST) ? LEVEL : 0; }
    #else
    int main(void) { puts(LEVEL), puts(library_level()); }
    #endif
"""


@pytest.fixture(scope="module")
def arm():
    needs("qemu-aarch64-static", "aarch64-linux-gnu-g++")
    with scratch_folder() as folder:
        project = Project(folder)
        shutil.copy(debian_12_for_arm(), folder)
        project.configure(levels=[V2, V3, *LEVELS], image="arm64.tar")
        project.spec("tool", "## VECTORIZE", {"level.c": LEVEL_C}, build="""
            cc $CFLAGS -DLIBRARY -shared -fPIC level.c -o liblevel.so
            cc $CFLAGS level.c -L. -llevel -o tool
        """, install="install -D -t %i/bin tool; install -D -t %i/lib liblevel.so",
                     check="tool | grep $BLD_BUILD_LEVEL")
        project.become_ordinary_user()
        project.build("tool")
        yield project


def test_each_level_of_the_images_machine_is_built_and_proved(arm):
    manifest = arm.manifest("tool")
    assert manifest["arch"] == "debian12_aarch64_gcc12"
    assert [(variant["level"], variant["audit"]["grade"]) for variant in manifest["variants"]] == [
        (level, "proved") for level in LEVELS]
    assert [finding["details"]["reason"] for finding in manifest["variants"][0]["audit"]["findings"]] == [
        "outline-atomics"]
    for command in ("verify",), ("audit", "tool"):
        arm.bld(*command)


def test_the_check_passes_on_each_levels_oldest_cpu(arm):
    said = arm.bld("check", "tool").stdout
    assert all(cpu in said for cpu in ("cortex-a72", "neoverse-n1", "a64fx")), said


@pytest.mark.parametrize("cpu, level", [("cortex-a72", "armv8-a"), ("neoverse-n1", "neoverse-n1"), ("a64fx", "a64fx")])
def test_one_tree_picks_by_what_the_kernel_reports(arm, cpu, level):
    tool = arm.prefix("tool") / "bin/tool"
    assert arm.bld("run", "tool", "--", "env", "-i", f"QEMU_CPU={cpu}", tool).stdout.split() == [level] * 2


def test_code_above_the_level_is_refused_with_its_flag(arm):
    planted = {name: (arm_programs.KERNELS[name].body, f"-march={arm_programs.KERNELS[name].march}")
               for name in ("sve", "lse", "dotprod")}
    planted["pages"] = ("", "-Wl,-z,max-page-size=4096")
    files = {f"{name}.c": f"{arm_programs.DATA} void f(void) {{ {body} }}" for name, (body, _) in planted.items()}
    arm.spec("planted", files=files, install="mkdir %i/lib\n" + "\n".join(
        f"cc $CFLAGS -O3 {flag} -shared -fPIC {name}.c -o %i/lib/{name}.so" for name, (_, flag) in planted.items()))
    said = arm.bld("build", "planted", status=1).stderr
    for name, (_, flag) in planted.items():
        assert f"lib/{name}.so" in said and ("max-page-size" if name == "pages" else flag) in said, said
    assert "planted" not in arm.installed()


def test_a_plan_for_arm_shows_no_flags_of_this_machine(project):
    project.configure(levels=[V2, V3, "armv8-a", "neoverse-v2"])
    project.spec("pkg", "## VECTORIZE", build="echo %{selected_microarch} %{_target_cpu}")
    options = ["pkg", "--arch", "el9_aarch64_gcc12"]
    variants = project.json("plan", *options)["packages"][-1]["variants"]
    assert [variant["level"] for variant in variants] == ["armv8-a", "neoverse-v2"]
    said = json.dumps(variants) + project.bld("expand", *options).stdout
    assert "-march=armv8-a" in said and "x86" not in said
    for variant in variants:
        needs("aarch64-linux-gnu-gcc")
        output(["aarch64-linux-gnu-gcc", *variant["flags"].split(), "-E", "-xc", "/dev/null"])


def test_no_generated_program_that_dies_is_proved():
    needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
    results = [result for _, result in arm_programs.campaign(BLD, 24, 1)]
    assert ("runs", "proved") in results and ("dies", "assumed") in results
    assert not {("dies", "proved"), ("runs", "refused")} & set(results)
