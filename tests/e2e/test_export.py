"""Bundles: install.sh runs as another user, with no bld and no compiler in reach, and with the first root gone."""

import os
import shutil
import signal
import socket
from xml.etree import ElementTree

import pytest

import servers
from harness import V2, V3, Project, cpu_levels, output, scratch_folder
from moving import ODD_NAME, Machine, add_cut_path, add_guest, cut_short, files_naming, flip_byte, path_of_length
from samples import add_base, add_tool

BEST = V3 if V3 in cpu_levels() else V2


@pytest.fixture
def machine():
    with scratch_folder() as folder:
        yield Machine(folder)


@pytest.fixture(scope="module")
def site():
    with scratch_folder() as folder:
        folder.chmod(0o755)
        project = Project(folder)
        project.configure(levels=[V2, V3], toolfiles=["toolfiles"])
        project.write("toolfiles/tool.xml", '<tool name="tool" version="@TOOL_VERSION@" base="@TOOL_ROOT@"/>')
        project.spec("maker", install="touch %i/file")
        add_base(project)
        add_tool(project, "## VECTORIZE\n## BENCH tool\nBuildRequires: maker")
        project.build("tool")
        project.write("out/summary.md", "kept")
        project.bld("export", "tool", "--out", "out")
        project.bld("export", "maker", "--out", "other")
        project.root.rename(folder / "gone")
        (folder / "gone").chmod(0o700)
        project.script = folder / "out/install.sh"
        yield project


def prefix_in(area, name):
    [prefix] = area.glob(f"*/external/{name}/*")
    return prefix


def snapshot(area):
    return {path: (path.lstat().st_ino, path.lstat().st_mtime_ns) for path in area.rglob("*")
            if not path.is_dir() and ".bld/locks" not in str(path)}


def copy_of_bundle(site, machine):
    return shutil.copytree(site.folder / "out", machine.folder / "copy")


def test_the_installer_is_static_and_the_folder_keeps_its_other_files(site):
    assert "There is no dynamic section" in output(["readelf", "-d", site.folder / "out/bundle/installer"])
    assert sorted(os.listdir(site.folder / "out")) == ["bundle", "install.sh", "summary.md"]


def test_an_area_at_a_path_of_100_characters_works(site, machine):
    area = path_of_length(machine.home, 100)
    said = machine.run(site.script, area)
    assert machine.run("sh", "-c", said.split("Next, run:\n")[1]).split() == [BEST] * 3
    assert sorted(path.name for path in area.glob("*/external/*")) == ["base", "tool"]
    tool = prefix_in(area, "tool")
    assert machine.run(tool / "bin/tool", "x", status=7).endswith("|x|data\n")
    assert machine.run(tool / "bin/tool-config") == f"{tool}\n"
    machine.env["GLIBC_TUNABLES"] = "glibc.cpu.hwcaps=-AVX2"
    assert machine.run(tool / "bin/tool").split() == [V2] * 3
    assert (tool / "variants" / V3 / "bin/tool").exists()
    assert ElementTree.parse(area / "etc/scram.d/tool.xml").getroot().get("base") == str(tool)
    assert files_naming(area, site.root) == []
    site.bld("verify", "--root", area)


def test_csh_modules_and_bld_can_use_the_area(site, machine):
    machine.add("tcsh", "printenv")
    modules = "/usr/share/modules/init/sh"
    if not os.path.exists(modules):
        pytest.skip("environment-modules is not installed")
    machine.run(site.script)
    area = machine.home / "dev-area"
    assert machine.run("tcsh", "-fc", f"source {area}/env.csh\ntool").split() == [BEST] * 3
    load = f". {modules}; module use {area}/etc/modulefiles; module -s load tool/1.0; tool"
    assert output(["sh", "-c", load], env={"PATH": "/usr/bin:/bin"}).split() == [BEST] * 3
    assert set(site.build("tool", "--root", area).values()) == {"reused"}
    assert {p["name"]: p["requested"] for p in site.json("list", "--root", area)["packages"]} == {
        "base": False, "tool": True}


def test_a_package_built_on_an_upstream_area_is_exported_with_its_dependencies(site, machine):
    machine.run(site.script, "central")
    site.spec("addon", "Requires: tool", install="ln -s $TOOL_ROOT/bin %i/bin")
    root = ("--root", machine.folder / "dev")
    site.build("addon", *root, "--upstream", machine.home / "central")
    site.bld("export", "addon", *root, "--out", machine.folder / "out")
    shutil.rmtree(machine.home / "central")
    shutil.rmtree(root[1])
    machine.run(machine.folder / "out/install.sh", "area")
    assert machine.run(prefix_in(machine.home / "area", "addon") / "bin/tool", "x", status=7).endswith("|x|data\n")


def test_running_it_again_changes_nothing_and_another_bundle_joins(site, machine):
    area = machine.home / "area"
    machine.run(site.script, area)
    (area / "mine").write_text("work")
    before = snapshot(area)
    assert "already installed" in machine.run(site.script, "area/")
    assert snapshot(area) == before
    machine.run(site.folder / "other/install.sh", area)
    assert prefix_in(area, "maker").exists() and machine.run(prefix_in(area, "tool") / "bin/tool")


def test_two_installs_at_once_give_one_area(site, machine):
    runs = [machine.start(site.script, "area") for _ in range(2)]
    texts = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], texts
    assert sorted("already installed" in text for text in texts) == [False, True]


@pytest.mark.parametrize("target, reason", [
    ("my area", "contains a space"), ("$(touch x)", "contains '$'"), ("p" * 116, "at most 115 fit"),
    ("--typo", "no option"), ("/etc/passwd", "neither an empty folder nor a dev area"), ("..", "neither an empty")])
def test_an_unfit_target_is_refused_before_anything_is_written(site, machine, target, reason):
    assert reason in machine.run(site.script, target, status=2)
    assert os.listdir(machine.home) == [] and not (machine.folder / ".bld").exists()


def test_a_target_that_the_user_cannot_write_is_named(site, machine):
    (machine.folder / "closed").mkdir(0o555)
    assert "a TARGET that you can write to" in machine.run(site.script, machine.folder / "closed/area", status=1)


@pytest.mark.parametrize("file, damage, reason", [
    ("installer", flip_byte, "digest"), ("index.json", flip_byte, "digest"), ("launcher", flip_byte, "digest"),
    (f"tool-{V3}-*", flip_byte, "altered"), (f"tool-{V2}-*", cut_short, "cut short"), ("base-*", os.unlink, "lacks")])
def test_a_damaged_bundle_leaves_no_area(site, machine, file, damage, reason):
    copy = copy_of_bundle(site, machine)
    damage(next(copy.glob(f"bundle/{file}")))
    assert reason in machine.run(copy / "install.sh", "new/area", status=1)
    assert os.listdir(machine.home) == []


def test_a_failure_leaves_an_empty_folder_empty_and_an_area_as_it_was(site, machine):
    copy = copy_of_bundle(site, machine)
    flip_byte(next(copy.glob("bundle/tool-*")))
    machine.run(copy / "install.sh", ".", status=1)
    assert os.listdir(machine.home) == []
    machine.run(site.folder / "other/install.sh", ".")
    before = snapshot(machine.home)
    machine.run(copy / "install.sh", ".", status=1)
    assert snapshot(machine.home) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_install_that_is_stopped_leaves_no_half_made_area(site, machine, stop):
    machine.add("curl")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        run = machine.start(site.script, "--from", f"http://127.0.0.1:{server.getsockname()[1]}", "area",
                            start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        while True:
            with server.accept()[0] as client:
                name = client.recv(4096).split()[1].decode()
                if name.endswith(".zst"):
                    os.killpg(run.pid, stop)
                    assert run.wait() != 0
                    break
                client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + (site.folder / f"out{name}").read_bytes())
        run.communicate()
    left = [path.relative_to(machine.home).as_posix() for path in machine.home.glob("*/*")]
    assert left == ([] if stop == signal.SIGINT else ["area/.bld"])
    assert machine.start(site.script, "area").wait() == 0
    assert os.listdir(machine.home / "area/.bld/incoming") == []


@pytest.mark.parametrize("tool", ["curl", "wget"])
def test_from_a_url(site, machine, tool):
    machine.add(tool)
    machine.run(site.script, "first")
    with servers.nginx() as web:
        url = f"{web.http}/pr/1"
        site.bld("export", "tool", "--root", machine.home / "first", "--out", web.files / "pr/1", "--url", url)
        shutil.rmtree(machine.home / "first")
        fetch = {"curl": "curl -fsS", "wget": "wget -qO-"}[tool]
        machine.run("sh", "-c", f"{fetch} {url}/install.sh | sh -s -- area")
        next(web.files.glob("pr/1/bundle/base-*")).unlink()
        assert "cannot download bundle/base-" in machine.run("sh", "-c", f"{fetch} {url}/install.sh | sh", status=1)
    assert os.listdir(machine.home) == ["area"]
    assert machine.run("sh", "-c", ". area/env.sh; tool x", status=7).endswith("|x|data\n")


def test_a_bundle_may_lie_in_any_folder_and_an_area_may_have_accents(site, machine):
    machine.run(site.script, "première")
    out = machine.folder / ODD_NAME
    export = ("export", "tool", "--root", machine.home / "première", "--out", out)
    assert "%20" in site.bld(*export, "--url", "http://127.0.0.1/my bundle", status=2).stderr
    command = site.bld(*export).stdout.splitlines()[-1]
    shutil.rmtree(machine.home / "première")
    said = machine.run("sh", "-c", command.replace("TARGET", "deuxième"))
    assert machine.run("sh", "-c", said.split("Next, run:\n")[1]).split() == [BEST] * 3
    assert machine.run("sh", "-c", ". ./deuxième/env.sh; tool x", status=7).endswith("|x|data\n")


def test_a_script_alone_says_what_it_lacks(site, machine):
    script = shutil.copy(site.script, machine.folder)
    assert "--from" in machine.run(script, status=2)
    machine.run(script, "--from", site.folder / "out", "area")
    assert (machine.home / "area/env.sh").exists()


def test_what_would_not_work_is_installed_only_if_the_user_insists(project, machine):
    library = add_guest(project)
    add_cut_path(project)
    project.build("guest", "cut")
    out = machine.folder / "out"
    assert "bin/cut of cut" in project.bld("export", "guest", "cut", "--out", out).stderr
    library.unlink()
    assert "needs libhost.so, which this host lacks" in machine.run(out / "install.sh", status=1)
    assert "cannot mend the paths in bin/cut" in machine.run(out / "install.sh", "--skip-host-check", status=1)
    assert os.listdir(machine.home) == []
    machine.run(out / "install.sh", "--skip-host-check", "--force-relocation")

    project.bld("export", "cut", "--out", out)
    assert [path.name[:4] for path in out.glob("bundle/*.zst")] == ["cut-"]
    (out / "install.sh").write_text("mine")
    assert "did not write" in project.bld("export", "cut", "--out", out, status=2).stderr


@pytest.mark.parametrize("options", [[], ["--format", "tar", "--at", "/opt/site"]])
def test_the_next_export_clears_what_a_killed_one_left_and_spares_a_running_one(project, options):
    project.spec("big", install="head -c 20M /dev/urandom > %i/data")
    project.build("big")
    out = project.folder / "out"
    mine = project.write("out/bld-mine/file", "")
    command = "export", "big", "--out", "out/result", *options

    def scratch():
        folders = *out.glob("bld-*"), *out.glob("result/bundle/bld-*")
        return [folder for folder in folders if (folder / "files").exists()]

    # On a busy machine an export may end before the signal comes.
    for _ in range(20):
        stopped = project.start(*command)
        while not scratch() and stopped.poll() is None:
            pass
        stopped.send_signal(signal.SIGSTOP)
        if stopped.returncode is None:
            os.waitid(os.P_PID, stopped.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if scratch():
            break
        stopped.kill()
        stopped.communicate()
    [folder] = scratch()
    project.bld(*command)
    assert scratch() == [folder]
    stopped.kill()
    stopped.communicate()
    project.bld(*command)
    assert not folder.exists() and scratch() == [] and mine.exists()
