"""The installed layout, and the choice of a variant at run time."""

import os
import shutil

import pytest

from harness import V2, V3, V4, Project, cpu_levels, needs, needs_level, output, scratch_folder
from samples import add_base, add_tool

NO_AVX2 = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}


@pytest.fixture(scope="module", params=["bubblewrap", "none"])
def built(request):
    with scratch_folder() as folder:
        project = Project(folder)
        project.configure(levels=[V2, V3, V4])
        add_base(project)
        add_tool(project, check='test "$(tool)" = "%{selected_microarch_name} $BLD_BUILD_LEVEL $BLD_BUILD_LEVEL"')
        project.become_ordinary_user()
        project.build("tool", "--sandbox", request.param)
        project.sandbox = request.param
        project.tool = project.prefix("tool") / "bin/tool"
        yield project


def test_program_library_and_plugin_come_from_the_best_level(built):
    assert output([built.tool], env={}).split() == [cpu_levels()[-1]] * 3


def test_the_launcher_and_the_loader_obey_the_same_mask(built):
    assert output([built.tool], env=NO_AVX2).split() == [V2] * 3
    assert built.json("cpu", env=NO_AVX2)["best"] == V2
    assert built.json("cpu")["best"] == cpu_levels()[-1]


@pytest.mark.parametrize("cpu, level", [("Nehalem", V2), ("Haswell", V3), ("Haswell,-xsave", V2)])
def test_emulated_machines(built, cpu, level):
    """The last has the AVX bits, and a system that left the registers off."""
    needs("qemu-x86_64")
    qemu = [shutil.which("qemu-x86_64"), "-cpu", cpu]
    prefix = built.tool.parents[1]
    assert (output([*qemu, prefix / ".bld/level"], env={}).strip() or V2) == level
    assert output([*qemu, prefix / ".bin.baseline/tool"], env={}).split() == [V2, level, level]


def test_run_pins_everything(built):
    for level in cpu_levels():
        assert built.bld("run", "tool", "--level", level, "--", "tool").stdout.split() == [level] * 3


def test_run_refuses_a_level_that_would_crash(built):
    assert f"cannot run {V3}" in built.bld("run", "tool", "--level", "v3", "--", "tool", env=NO_AVX2, status=1).stderr


def test_a_pinned_environment_is_safe_on_an_older_node(built):
    assert output([built.tool], env={"BLD_LEVEL": V3, **NO_AVX2}).split() == [V2] * 3


def test_arguments_status_and_a_built_in_path_pass_through(built):
    assert built.bld("run", "tool", "--", "tool", "a b;$c", status=7).stdout == "tool|a b;$c|data\n"


def test_the_launcher_works_through_a_link(built):
    link = built.folder / "alias"
    link.symlink_to(built.tool)
    assert output([link], env={}).split()[0] == cpu_levels()[-1]


def test_runpaths_are_relative(built):
    prefix = built.tool.parents[1]
    for program in (prefix / ".bin.baseline/tool", prefix / "variants" / V4 / "bin/tool"):
        runpath = output(["patchelf", "--print-rpath", program]).strip()
        assert runpath == "$ORIGIN/" + os.path.relpath(built.prefix("base") / "lib", program.parent)


def test_text_and_links_have_no_padding(built):
    prefix = built.tool.parents[1]
    assert output([prefix / "bin/tool-config"]) == f"{prefix}\n"
    assert os.readlink(built.prefix("base") / "lib/libbase.so") == "libbase.so.1"


def test_equal_files_are_stored_once(built):
    prefix = built.tool.parents[1]
    assert (prefix / "share/data").stat().st_ino == (prefix / "variants" / V3 / "share/data").stat().st_ino


def test_the_manifest_records_sandbox_and_checks(built):
    variants = built.manifest("tool")["variants"]
    assert [(v["level"], v["sandbox"], v["check"]) for v in variants] == [
        (level, built.sandbox, "passed" if level in cpu_levels() else "skipped") for level in (V2, V3, V4)]


def test_init_sh_names_no_variant(built):
    script = f". {built.tool.parents[1]}/etc/profile.d/init.sh; echo $PATH $LD_LIBRARY_PATH; tool"
    paths, levels = output(["/bin/sh", "-c", script], env={"PATH": "/usr/bin"}).splitlines()
    assert "variants" not in paths and levels.split() == [cpu_levels()[-1]] * 3


def test_a_level_above_the_machine_is_built_with_tools_that_run(project):
    project.configure(levels=[V2, V3])
    add_base(project)
    add_tool(project)
    project.spec("user", "## VECTORIZE\nBuildRequires: tool",
                 install="tool; echo $TOOL_ROOT $(type -p tool) > %i/used",
                 check=f'test "$BLD_BUILD_LEVEL" = {V2}')
    # Masked, bld takes this machine for a v2 one.
    result = project.bld("build", "user", env=NO_AVX2)
    assert f"user {V3}: %check is skipped" in result.stderr
    tool = project.prefix("tool")
    assert (project.prefix("user") / "variants" / V3 / "used").read_text() == f"{tool}/variants/{V3} {tool}/bin/tool\n"


def test_lib64_gets_hwcaps_links_too(project):
    needs_level(V3)
    project.configure(levels=[V2, V3])
    add_base(project, libdir="lib64")
    add_tool(project, header="", libdir="lib64")
    project.build("tool")
    assert output([project.prefix("tool") / "bin/tool"], env={}).split() == [V2, V3, V3]


def test_a_named_level_is_chosen_without_hwcaps(project):
    needs_level(V3)
    project.configure(levels=[V2, "haswell"])
    add_base(project)
    add_tool(project)
    project.build("tool")
    prefix = project.prefix("tool")
    assert output([prefix / "bin/tool"], env={}).split() == ["haswell"] * 3
    script = f". {prefix}/etc/profile.d/init.sh; {prefix}/.bin.baseline/tool"
    assert output(["/bin/sh", "-c", script], env={"PATH": "/usr/bin"}).split() == [V2, "haswell", "haswell"]
    assert output(["/bin/sh", "-c", script], env={"PATH": "/usr/bin", **NO_AVX2}).split() == [V2] * 3


def test_a_further_level_joins_the_same_prefix(project):
    needs_level(V3)
    add_base(project)
    add_tool(project)
    project.build("tool")
    prefix = project.prefix("tool")
    baseline = (prefix / "bin/tool").stat().st_ino

    results = project.build("tool", "--levels", f"{V2},{V3}")
    assert results == {("base", V2): "reused", ("base", V3): "built", ("tool", V2): "reused", ("tool", V3): "built"}
    assert (prefix / ".bin.baseline/tool").stat().st_ino == baseline
    assert output([prefix / "bin/tool"], env={}).split() == [V3] * 3

    # Asking for less takes nothing away.
    assert project.build("tool", "--rebuild") == {("base", V2): "reused", ("tool", V2): "built"}
    assert output([prefix / "bin/tool"], env={}).split() == [V3] * 3


def test_sandboxed_builds_use_unsandboxed_and_padded_dependencies(project):
    project.configure(packages={"tool": {"padding": 302}})
    add_base(project)
    add_tool(project)
    project.spec("user", "BuildRequires: tool", install="tool x > %i/said || test $? = 7")
    project.build("base", "--sandbox", "none")
    project.build("user")
    assert (project.prefix("user") / "said").read_text() == "tool|x|data\n"
    assert len(str(project.root / project.manifest("tool")["variants"][0]["padding"])) == 302
    project.bld("run", "tool", "--", "tool", "x", status=7)


def test_a_level_that_lacks_a_file_is_refused(project):
    project.configure(levels=[V2, V3])
    project.spec("odd", "## VECTORIZE", install=f'touch %i/core; [ "$BLD_BUILD_LEVEL" = {V3} ] || touch %i/plugin')
    assert "plugin" in project.bld("build", "odd", status=1).stderr
    assert project.installed() == []
