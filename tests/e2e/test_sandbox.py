"""What a build can see and touch."""

import os
import shutil
import socket

import pytest

from harness import CHECKOUT, needs, output


def installed_text(project, name, file):
    return (project.prefix(name) / file).read_text()


@pytest.mark.parametrize("ordinary", [True, False])
def test_the_host_is_read_only_and_home_is_gone(project, ordinary):
    project.write("home/secret", "x")
    project.spec("probe", install=f"""
        test ! -e {project.folder}/home/secret
        test ! -e {project.folder}/build.yaml
        test ! -e "$HOME"
        for folder in / /usr /usr/bin /etc; do test ! -w $folder; done
        grep -x 'CapEff:.0*' /proc/self/status
        env > %i/env
        /bin/sh -c 'echo ${{BASH_VERSION:+bash}}' > %i/sh
    """)
    if ordinary:
        project.become_ordinary_user()
    project.build("probe", env={"TOKEN": "hunter2", "CFLAGS": "-march=native", "LIBRARY_PATH": "/elsewhere"})
    env = installed_text(project, "probe", "env")
    assert "hunter2" not in env and "/elsewhere" not in env
    assert "\nCFLAGS=-O2 -march=x86-64-v2\n" in env
    assert installed_text(project, "probe", "sh") == "bash\n"


def test_dash_is_still_dash(project):
    needs("dash")
    project.spec("pkg", install="dash -c 'echo ${BASH_VERSION-none}' >%i/version; command -v dash >%i/path")
    project.build("pkg")
    assert installed_text(project, "pkg", "version").strip() == "none"
    assert installed_text(project, "pkg", "path").strip() == "/usr/bin/dash"


def test_the_network_is_there_only_on_request(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"(: </dev/tcp/127.0.0.1/{server.getsockname()[1]}) && echo reached > %i/net || echo no > %i/net"
        project.spec("closed", install=connect)
        project.spec("open", "## NETWORK", install=connect)
        project.build("closed", "open")
    assert installed_text(project, "closed", "net") == "no\n"
    assert installed_text(project, "open", "net") == "reached\n"
    assert project.manifest("open")["variants"][0]["network"] is True


def test_only_declared_dependencies_are_visible_and_none_is_writable(project):
    for name, header in [("stranger", ""), ("deep", ""), ("libs_tool", ""), ("tool", ""),
                         ("lib", "Requires: deep\nBuildRequires: libs_tool")]:
        project.spec(name, header, install="touch %i/file")
    project.spec("top", "Requires: lib\nBuildRequires: tool", install=f"""
        ls {project.root}/*/external > %i/seen
        test ! -w $LIB_ROOT/file
    """)
    project.build("stranger")
    project.build("top")
    assert installed_text(project, "top", "seen").split() == ["deep", "lib", "tool", "top"]


def test_shell_macros_run_in_the_sandbox(project):
    project.write("home/secret", "x")
    text = f"%(test -e {project.folder}/home/secret && echo seen || echo hidden)"
    assert project.bld("eval", text).stdout == "hidden\n"
    assert project.bld("eval", text, "--sandbox", "none").stdout == "seen\n"


def test_check_cannot_change_what_is_installed(project):
    project.spec("pkg", install="touch %i/file", check="touch %i/late")
    assert "Read-only" in project.bld("build", "pkg", status=1).stderr


@pytest.mark.parametrize("script", ["ln -s {outside} %i/etc", "rmdir %i; ln -s {outside} %i"])
def test_a_link_in_the_tree_does_not_lead_blds_own_writes_outside(project, script):
    outside = project.folder / "outside"
    outside.mkdir()
    project.spec("pkg", install=script.format(outside=outside))
    project.bld("build", "pkg", status=1)
    assert list(outside.iterdir()) == [] and project.installed() == []


def with_broken_bwrap(project, complaint):
    stub = project.write("stubs/bwrap", f"#!/bin/sh\necho 'bwrap: {complaint}' >&2\nexit 1\n")
    stub.chmod(0o755)
    return {"PATH": f"{stub.parent}:{project.env['PATH']}"}


@pytest.mark.parametrize("complaint", ["Creating new namespace failed: Operation not permitted",
                                       "setting up uid map: Permission denied"])
def test_denied_namespaces_are_explained_and_never_bypassed(project, complaint):
    project.spec("pkg", install="touch %i/file")
    env = with_broken_bwrap(project, complaint)
    error = project.bld("build", "pkg", env=env, status=1).stderr
    assert complaint in error and "namespaces" in error and "--sandbox none" in error
    assert project.installed() == []
    assert "problem  sandbox" in project.bld("doctor", env=env, status=1).stdout

    project.build("pkg", "--sandbox", "none", env=env)
    assert project.manifest("pkg")["variants"][0]["sandbox"] == "none"


def test_bootstrap_warns_and_goes_on_without_namespaces(project):
    """The real script and the real bld, with the compile step and the package query stubbed."""
    project.spec("pkg", install="touch %i/file")
    env = with_broken_bwrap(project, "Creating new namespace failed: Operation not permitted")
    project.write("stubs/cmake", "#!/bin/sh\n").chmod(0o755)
    project.write("stubs/dpkg-query", "#!/bin/sh\necho installed\n").chmod(0o755)
    project.write("build/CMakeCache.txt", "")
    os.symlink(project.program, project.folder / "build/bld")
    shutil.copy(CHECKOUT / "bootstrap", project.folder)
    text = output("./bootstrap build pkg 2>&1", shell=True, cwd=project.folder, env={**project.env, **env})
    assert "WARNING: going on with --sandbox none" in text
    assert 'Try: eval "$(build/bld --sandbox none env pkg)"' in text
    project.write("mine/build.yaml", "{specs: [.], root: root}")
    project.write("mine/own.spec", "### RPM external own 1.0\n%prep\n%build\n%install\n")
    for command in ("./bootstrap build own --specs mine", "cd mine && ../bootstrap build own"):
        text = output(f"! ({command}) 2>&1", shell=True, cwd=project.folder, env={**project.env, **env})
        assert "cannot make a sandbox" in text and "going on" not in text
    assert project.manifest("pkg")["variants"][0]["sandbox"] == "none"


def test_a_failed_unsandboxed_rebuild_leaves_the_prefix_alone(project):
    flag = project.folder / "fail"
    project.spec("pkg", install=f"test ! -e {flag} || {{ echo bad > %i/file; false; }}\necho good > %i/file")
    project.build("pkg", "--sandbox", "none")
    flag.touch()
    project.build("pkg", "--sandbox", "none", "--rebuild", status=1)
    assert installed_text(project, "pkg", "file") == "good\n"
    flag.unlink()
    project.build("pkg", "--sandbox", "none", "--rebuild")
    assert [path.name for path in project.root.glob(".*") if not path.is_symlink()] == [".bld"]


@pytest.mark.parametrize("arch, folder", [("el9_amd64_gcc12", "lib64"), ("debian12_amd64_gcc12", "lib")])
def test_build_systems_choose_the_library_folder_of_the_architecture(project, arch, folder):
    needs("cmake")
    if not os.path.exists("/etc/debian_version"):
        pytest.skip("this host is no Debian, whose build systems choose lib")
    project.configure(arch=arch)
    project.spec("low", files={"low.c": "int low(void) { return 0; }", "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(low C)
        include(GNUInstallDirs)
        add_library(low SHARED low.c)
        install(TARGETS low)
        """}, build="cmake -B made -DCMAKE_INSTALL_PREFIX=%i && make -C made", install="""
        make -C made install
        gcc $CFLAGS -print-multi-os-directory > %i/answer
        ls /etc/passwd /etc/debian_version > %i/seen || ! touch /etc/new
        """)
    project.spec("high", "Requires: low", files={"CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(high C)
        find_library(LOW low REQUIRED)
        """}, build="cmake -B made")
    project.build("high")
    assert (project.prefix("low") / folder / "liblow.so").is_file()
    assert (project.prefix("low") / "answer").read_text() == f"../{folder}\n"
    assert (project.prefix("low") / "seen").read_text().split()[::-1] == \
        ["/etc/passwd", "/etc/debian_version"][:1 if folder == "lib64" else 2]


@pytest.mark.parametrize("preamble", [True, False])
def test_under_a_preamble_a_dependencys_version_stays_in_the_shell(project, preamble):
    if preamble:
        project.write("specs/rpm-preamble.file", "%define unused 1")
    project.spec("low")
    project.spec("told", "## INITENV SET TOLD_VERSION 7")
    project.spec("high", "Requires: low told", install="""
        echo ${LOW_VERSION%%%%-*} $(sh -c 'echo ${LOW_VERSION:+exported} ${LOW_ROOT:+root} $TOLD_VERSION') > %i/seen
        """)
    project.build("high")
    assert (project.prefix("high") / "seen").read_text() == ("1.0 root 7\n" if preamble else "1.0 exported root 7\n")
