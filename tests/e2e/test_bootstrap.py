"""What ./bootstrap decides on other hosts. Package managers and compilers are stand-ins; the downloads are real."""

import hashlib
import http.server
import re
import shutil
import subprocess
import threading

import pytest

from harness import CHECKOUT, needs, output

BASICS = "bash sh env cat cp rm mkdir chmod ln dirname realpath sed grep sort tr head paste nproc sha256sum tar gzip"
TOOLS = "gcc g++ gfortran ninja make patch pkg-config autoconf automake libtoolize python3 awk cmp find git xz bzip2"
CMAKE = """
if [ "$1" = -S ]; then
  mkdir -p "$4" && printf '#!/bin/sh\\necho "bld ran: $*"\\n' >"$4/bld" && chmod +x "$4/bld"
  case "$*" in *PORTABLE=ON*) echo BLD_PORTABLE:BOOL=ON ;; esac >"$4/CMakeCache.txt"
fi
"""
MICROMAMBA = """#!/bin/sh
echo "micromamba $*" >>"$HOST/calls"
mkdir -p "$5/bin" "$5/include" "$5/lib"
cp "$HOST/spare-cmake" "$5/bin/cmake"
printf '#!/bin/sh\\n' >"$5/bin/x86_64-conda-linux-gnu-gcc"
printf '#!/bin/sh\\n: >"$2"\\n' >"$5/bin/x86_64-conda-linux-gnu-ar"
chmod +x "$5"/bin/*
"""
UBUNTU_22_04 = {"g++": "4:11.2.0-1ubuntu1", "nlohmann-json3-dev": "3.10.5-2", "libzydis-dev": "3.2.1-1"}


class Host:
    """A clone on a machine whose whole PATH is ours. It has all tools, no package manager and no root."""

    def __init__(self, project, address):
        self.project, self.folder = project, project.folder
        self.asked, self.served = [], {}
        (self.folder / "bin").mkdir()
        for name in [*BASICS.split(), "curl"]:
            (self.folder / "bin" / name).symlink_to(shutil.which(name))
        for name in TOOLS.split():
            self.program(name, "exit 1", logged=False)
        self.program("cmake", CMAKE)
        shutil.copy(self.folder / "bin/cmake", self.folder / "spare-cmake")
        self.program("id", "echo 1000", logged=False)
        self.program("uname", "echo x86_64", logged=False)
        self.program("getconf", "echo glibc 2.28", logged=False)

        script = (CHECKOUT / "cmake/conda.sh").read_text()
        for name, data in {
            "micromamba-releases": MICROMAMBA.encode(),
            "zydis": project.archive("zydis", {"include/Zydis/Disassembler.h": "", "src/Zydis.c": ""}).read_bytes(),
            "zycore-c": project.archive("zycore", {"include/Zycore/Zycore.h": ""}).read_bytes(),
        }.items():
            self.served[f"/{name}"] = data
            script, count = re.subn(rf'"?https://\S+/{name}/\S+\s+\S+',
                                    f"{address}/{name} {hashlib.sha256(data).hexdigest()}", script)
            assert count == 1
        project.write("cmake/conda.sh", script)
        shutil.copy(CHECKOUT / "bootstrap", self.folder)

    def program(self, name, text="", logged=True):
        log = f'echo "{name} $*" >>"$HOST/calls"\n' if logged else ""
        self.project.write(f"bin/{name}", f"#!/bin/sh\n{log}{text}\n").chmod(0o755)

    def lacks(self, *names):
        for name in names:
            (self.folder / "bin" / name).unlink()

    def root(self):
        self.program("id", "echo 0", logged=False)

    def sudo(self, allowed):
        self.program("sudo", 'case $1 in -*) ;; *) exec "$@" ;; esac' if allowed else "exit 1")

    def apt(self, absent=(), versions=None):
        self.program("apt-get")
        self.program("dpkg-query", f'for name; do :; done\ncase " {" ".join(absent)} " in *" $name "*) exit 1 ;; esac\n'
                     "echo installed", logged=False)
        cases = "".join(f"{name}) version='{version}' ;; " for name, version in (versions or {}).items())
        self.program("apt-cache", f"shift\nfor name; do\nversion=1:99.0-1\ncase $name in {cases}esac\n"
                     'printf "%s:\\n  Installed: (none)\\n  Candidate: %s\\n" $name "$version"\ndone', logged=False)

    def bootstrap(self, *arguments, status=0, **env):
        self.project.write("calls", "")
        self.asked.clear()
        result = subprocess.run(["./bootstrap", *arguments], cwd=self.folder, stdin=subprocess.DEVNULL, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                env={"PATH": str(self.folder / "bin"), "HOST": str(self.folder), **env})
        assert result.returncode == status, result.stdout
        return result.stdout

    def calls(self, start=""):
        return [line for line in (self.folder / "calls").read_text().splitlines() if line.startswith(start)]

    def installed(self):
        return {word for line in self.calls(("apt-get install", "dnf install")) for word in line.split()[2:]
                if not word.startswith("-")}

    def took_conda(self):
        [configure] = self.calls("cmake -S")
        return "conda-linux-gnu-g++" in configure


@pytest.fixture
def host(project):
    needs("curl")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            machine.asked.append(self.path)
            self.send_response(200 if self.path in machine.served else 404)
            self.end_headers()
            self.wfile.write(machine.served.get(self.path, b""))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        machine = Host(project, f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield machine
        server.shutdown()


@pytest.mark.parametrize("user", ["root", "sudo"])
def test_a_current_debian_takes_what_it_lacks_from_apt(host, user):
    host.apt(absent=["libzydis-dev", "patchelf"])
    host.lacks("libtoolize", "git")
    host.root() if user == "root" else host.sudo(allowed=True)
    assert "bld ran: build ucx" in host.bootstrap("build", "ucx")
    assert host.installed() == {"libzydis-dev", "patchelf", "libtool", "git"}
    assert not host.took_conda() and host.asked == []


def test_a_host_that_has_everything_needs_neither_root_nor_the_network(host):
    host.apt()
    host.sudo(allowed=False)
    host.bootstrap("build", "ucx")
    assert host.calls() == host.calls("cmake") and not host.took_conda() and host.asked == []


def test_the_versions_that_the_tests_are_built_with_are_new_enough(host):
    needs("dpkg-query", "apt-cache", "pkg-config")
    host.program("apt-get")
    host.lacks("pkg-config")
    for name in "dpkg-query", "dpkg", "apt-cache", "pkg-config":
        (host.folder / "bin" / name).symlink_to(shutil.which(name))
    text = host.bootstrap()
    assert not host.took_conda(), text


@pytest.mark.parametrize("versions, reason", [
    (UBUNTU_22_04, "nlohmann-json3-dev 3.10.5-2 (bld needs 3.11), libzydis-dev 3.2.1-1 (bld needs 4.0)"),
    ({"libzydis-dev": "(none)"}, "libzydis-dev is not offered"),
    ({"g++": "4:9.3.0-1"}, "g++ 9.3.0-1 (bld needs 12)")])
def test_libraries_that_are_too_old_in_apt_are_not_installed(host, versions, reason):
    host.apt(absent=["libzydis-dev", "libfmt-dev"], versions=versions)
    host.root()
    host.lacks("make")
    assert reason in host.bootstrap("build", "ucx")
    assert host.installed() == {"make"} and host.took_conda()


def test_old_libraries_and_a_failed_attempt_of_an_earlier_release_do_not_stand_in_the_way(host):
    host.apt(versions=UBUNTU_22_04)
    host.project.write("build/CMakeCache.txt", "BLD_PORTABLE:BOOL=OFF\n")
    host.bootstrap()
    assert host.took_conda()


def test_enterprise_linux_finishes_by_itself_and_only_once(host):
    host.program("dnf")
    host.root()
    host.lacks("g++", "gfortran", "pkg-config", "cmake", "cmp", "ninja")
    assert "bld ran: build ucx" in host.bootstrap("build", "ucx")
    assert host.installed() == {"gcc-c++", "gcc-gfortran", "pkgconf-pkg-config", "cmake", "diffutils"}
    assert host.took_conda() and sorted(host.asked) == sorted(host.served)
    assert (host.folder / "build/conda-forge/include/Zycore/Zycore.h").exists()

    host.bootstrap("build", "ucx")
    assert host.asked == [] and host.calls("micromamba") == [] and host.calls("cmake -S") == []


@pytest.mark.parametrize("manager", ["apt", "dnf", None])
def test_a_user_without_root_gets_the_libraries_from_conda_forge(host, manager):
    host.apt(absent=["libzydis-dev"]) if manager == "apt" else manager and host.program(manager)
    host.sudo(allowed=False)
    host.lacks("git", "autoconf")
    assert "bld ran: build ucx" in host.bootstrap("build", "ucx")
    assert host.took_conda() and host.installed() == set()
    assert all(call.startswith("sudo -nl ") for call in host.calls("sudo"))

    host.bootstrap("build", "ucx")
    assert host.calls("sudo") == [], "it would ask for a password each time"


@pytest.mark.parametrize("manager, last_words", [
    ("apt", "apt-get install cmake curl g++"), ("dnf", "dnf install cmake curl gcc-c++"), (None, "cmake curl g++")])
def test_what_only_root_can_supply_is_named_in_one_command_before_any_download(host, manager, last_words):
    host.apt(absent=["libzydis-dev"]) if manager == "apt" else manager and host.program(manager)
    host.lacks("g++", "cmake", "curl", "git")
    assert host.bootstrap("build", "ucx", status=1).endswith(f": {last_words}\n")
    assert host.calls() == [] and not (host.folder / "build").exists()


def test_bld_alone_needs_none_of_the_tools_of_the_starter_specs(host):
    host.program("dnf")
    host.lacks("gcc", "g++", "cmake", "make")
    assert "bld is ready" in host.bootstrap()


def test_a_failed_installation_names_its_command(host):
    host.program("dnf", "exit 1")
    host.root()
    host.lacks("patch")
    assert host.bootstrap("build", "ucx", status=1).endswith(": dnf install patch\n")
    assert host.asked == []


@pytest.mark.parametrize("program, text, found", [
    ("getconf", "echo glibc 2.17", "glibc 2.17"), ("getconf", "exit 1", "no glibc"),
    ("uname", "echo ppc64le", "ppc64le")])
def test_a_host_that_cannot_run_bld_is_left_alone(host, program, text, found):
    host.program("dnf")
    host.root()
    host.lacks("make")
    host.program(program, text, logged=False)
    assert found in host.bootstrap("build", "ucx", status=1)
    assert host.calls() == [] and host.asked == []


@pytest.mark.parametrize("name", ["/zydis", "/zycore-c", "/micromamba-releases"])
@pytest.mark.parametrize("trouble", ["replaced", "missing"])
def test_a_bad_download_is_not_used_and_the_printed_command_mends_it(host, name, trouble):
    right = host.served.pop(name)
    if trouble == "replaced":
        host.served[name] = right + b"\n"
    text = host.bootstrap(status=1)
    assert ("does not have the digest" in text) == (trouble == "replaced")
    assert host.calls() == []

    host.served[name] = right
    output(["bash", "-c", text.splitlines()[-1].split("again: ")[1]], env={"PATH": str(host.folder / "bin")})
    host.bootstrap()
    assert name not in host.asked and host.took_conda()


def test_wget_and_the_users_own_conda_serve_as_well(host):
    needs("wget")
    host.lacks("curl")
    (host.folder / "bin/wget").symlink_to(shutil.which("wget"))
    host.project.write("elsewhere/conda", MICROMAMBA).chmod(0o755)
    host.bootstrap(CONDA_EXE=str(host.folder / "elsewhere/conda"))
    assert host.took_conda() and sorted(host.asked) == ["/zycore-c", "/zydis"]


def test_zydis_may_come_from_a_folder(host):
    assert "must name the sources of Zydis 4" in host.bootstrap(ZYDIS_SOURCE="mine", status=1)
    host.project.write("mine/include/Zydis/Disassembler.h", "")
    host.project.write("mine/dependencies/zycore/include/Zycore/Zycore.h", "")
    host.bootstrap(ZYDIS_SOURCE="mine")
    assert host.asked == ["/micromamba-releases"]


@pytest.mark.parametrize("command", ["test", "package"])
def test_what_needs_a_current_debian_says_so_at_once(host, command):
    host.program("dnf")
    host.root()
    assert "needs Debian or Ubuntu" in host.bootstrap(command, status=1)
    host.apt(versions=UBUNTU_22_04)
    assert "too old" in host.bootstrap(command, status=1)
    assert host.calls() == []
