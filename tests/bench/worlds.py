#!/usr/bin/env python3
"""Builds bld and the small starter packages in other systems, from a clone of this checkout's HEAD, and prints a table.

Run it as root on Debian, with mmdebstrap, and for the guest with qemu-system-x86. A second run goes on where the first
stopped, and compiles only what has changed. docs/dev/worlds.md describes the worlds.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PACKAGES = ["xxhash", "zlib", "lz4", "libdeflate", "numactl", "ucx"]
CLONE = "/home/user/bld"
STACK_TOOLS = "g++ make patch cmake pkg-config autoconf automake libtool python3 curl"
PASSED_ON = ["http_proxy", "https_proxy", "no_proxy"]


@dataclass
class World:
    release: str
    user: str  # "root", "user", or "sudo" for a user who may use it
    installed: str = ""  # what the administrator has installed beforehand; the rest is up to ./bootstrap
    environment: dict[str, str] = field(default_factory=dict)
    conda: str = ""  # what the user has installed in ~/tools
    settings: dict[str, object] = field(default_factory=dict)  # laid over the starter build.yaml


WORLDS = {
    "debian11": World("bullseye", "sudo"),
    "debian12": World("bookworm", "root"),
    "debian13": World("trixie", "sudo"),
    "clang": World("trixie", "sudo", "clang libomp-dev", {"CXX": "clang++"},
                   settings={"compilers": {"c": "clang", "cxx": "clang++"}}),
    "gcc15": World("bookworm", "user", STACK_TOOLS, {"BLD_CONDA_GLIBC": "2.34"},
                   "gcc=15 gxx=15 binutils sysroot_linux-64=2.34 cmake=4",
                   {"system": {name: {"prefix": "/home/user/tools"} for name in ("gcc", "cmake")}}),
}
GUEST_OF = "debian12"

# After a chroot, the kernel would refuse the user namespace of bld's sandbox.
ENTER = """
mount --bind "$0" "$0" && cd "$0"
mount --rbind /dev dev && mount --rbind /sys sys && mount -t proc proc proc
pivot_root . mnt && umount -l /mnt
exec "$@"
"""


class System:
    """A world's file tree, and the commands that run in it."""

    def __init__(self, name: str, work: Path) -> None:
        self.world = WORLDS[name]
        self.tree = work / f"{name}.system"
        self.log = work / f"{name}.log"

    def call(self, argv: list[str | Path], capture: bool = False) -> str:
        with self.log.open("a") as log:
            print("+", argv[-1], file=log, flush=True)
            return subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE if capture else log,
                                  stderr=log, text=True, check=True).stdout

    def run(self, script: str, as_root: bool = False, capture: bool = False) -> str:
        variables = {"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "HOME": "/home/user", "LC_ALL": "C.UTF-8",
                     "DEBIAN_FRONTEND": "noninteractive", "CMAKE_ARGS": "-DCMAKE_BUILD_TYPE=None",
                     **{name: os.environ[name] for name in PASSED_ON if name in os.environ}, **self.world.environment}
        become = [] if as_root or self.world.user == "root" else \
            ["setpriv", "--reuid=user", "--regid=user", "--init-groups"]
        return self.call(["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", ENTER, self.tree, *become,
                          "env", "-i", *(f"{name}={value}" for name, value in variables.items()),
                          "bash", "-eo", "pipefail", "-c", script], capture)

    def install(self, packages: str) -> None:
        self.run(f"apt-get install -qq -y --no-install-recommends {packages}", as_root=True)

    def create(self) -> None:
        if not self.tree.exists():
            part = self.tree.with_suffix(".part")
            shutil.rmtree(part, ignore_errors=True)
            self.call(["mmdebstrap", "--variant=apt", "--include=git,ca-certificates,sudo,mount,passwd",
                       "--dpkgopt=force-unsafe-io",
                       "--dpkgopt=path-exclude=/usr/share/[dlm][oa][cn]*/*", self.world.release, part])
            part.rename(self.tree)
        # The system reaches the network as its host does, and trusts the same authorities.
        for file in "/etc/resolv.conf", "/etc/hosts", "/etc/ssl/certs/ca-certificates.crt":
            shutil.copy(file, self.tree / file[1:])
        if micromamba := shutil.which("micromamba"):
            shutil.copy(micromamba, self.tree / "usr/local/bin")
        if self.world.user == "sudo":
            (self.tree / "etc/sudoers.d/user").write_text("user ALL=(ALL) NOPASSWD: ALL\n")
        self.run("id user || useradd -m user", as_root=True)
        if self.world.installed:
            self.run("apt-get update -qq", as_root=True)
            self.install(self.world.installed)
        if self.world.conda:
            self.run("[ -e ~/tools/done ] || { micromamba create -q -y -p ~/tools --override-channels -c conda-forge "
                     f"{self.world.conda} && touch ~/tools/done; }}")
        self.call(["git", "-C", CHECKOUT, "bundle", "create", "-q", self.tree / "bld.bundle", "HEAD"])
        self.run(f"git init -q {CLONE} && cd {CLONE} && git fetch -q /bld.bundle HEAD && git checkout -q FETCH_HEAD")
        presets = json.dumps({"world": {"levels": ["x86-64-v2"], **self.world.settings}})
        self.run(f"cd {CLONE} && {{ cat build.yaml; echo presets: {shlex.quote(presets)}; }} > world.yaml")

    def bld(self) -> str:
        sandbox = " --sandbox none" if self.world.user == "root" else ""
        return f"{CLONE}/build/bld --config {CLONE}/world.yaml --preset world{sandbox}"

    def compiler_of(self, file: str) -> str:
        """By the file's own account. The C library's start files add their compiler, which is never the newer one."""
        notes = self.run(f"readelf -p .comment {file}", capture=True)
        name = "clang" if "clang version" in notes else "gcc"
        versions = re.findall(r"clang version (\d+)\.(\d+)" if name == "clang" else r"GCC: .*\) (\d+)\.(\d+)", notes)
        return f"{name} {'.'.join(max(versions, key=lambda version: int(version[0])))}"


def try_world(system: System, packages: list[str], row: dict[str, str]) -> None:
    system.create()
    system.run(f"cd {CLONE} && ./bootstrap")
    row["Libraries"] = "conda-forge" if (system.tree / CLONE[1:] / "build/conda-forge").exists() else "apt"
    row["bld built by"] = system.compiler_of(f"{CLONE}/build/bld")
    report = json.loads(system.run(f"{system.bld()} --json build --keep-going {' '.join(packages)}", capture=True))
    row["Built"] = ", ".join(package["name"] for package in report["packages"]
                             if any(variant["level"] for variant in package["variants"]))
    library = f"$(find $({system.bld()} prefix {packages[-1]})/lib -type f -name '*.so.*' | sed -n 1p)"
    row["Packages built by"] = system.compiler_of(library)
    # Only a bld that found all the static libraries can make a bundle.
    system.run(f"rm -rf ~/bundle && {system.bld()} export {packages[-1]} --allow-unsandboxed --out ~/bundle")


def try_guest(system: System, row: dict[str, str]) -> None:
    """Boots the system's tree, with the bld and the UCX that were built in it."""
    for script in Path(__file__).parent.glob("guest_*.sh"):
        shutil.copy(script, system.tree)
    system.install("busybox-static kmod iproute2")
    system.run("bash /guest_image.sh", as_root=True)
    serial = system.log.with_name("guest.serial")
    system.call(["timeout", "1800", "qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "2048",
                 "-nic", "none", "-display", "none", "-serial", f"file:{serial}", "-no-reboot",
                 "-kernel", system.tree / "guest/kernel", "-initrd", system.tree / "guest/initramfs",
                 "-append", "console=ttyS0 quiet panic=-1", "-virtfs",
                 f"local,path={system.tree},mount_tag=host,security_model=none,readonly=on,multidevs=remap"])
    text = serial.read_text(errors="replace")
    with system.log.open("a") as log:
        log.write(text)
    row.update(re.findall(r"^FOUND (.+?): (.*?)\s*$", text, re.M))
    if "ALL DONE" not in text:
        raise subprocess.CalledProcessError(1, "the guest's script")


def print_table(rows: list[dict[str, str]]) -> None:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([row.get(column, "") for column in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def main() -> int:
    names = [*WORLDS, "guest"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=names, metavar="WORLD", help=f"of {', '.join(names)}; or all")
    parser.add_argument("--work", type=Path, default=CHECKOUT / "build/worlds", help="holds the systems and the logs")
    parser.add_argument("--packages", nargs="+", default=PACKAGES, metavar="PKG")
    options = parser.parse_args()
    if unknown := set(options.worlds) - set(names):
        parser.error(f"there is no world {', '.join(unknown)}; choose from {', '.join(names)}")
    if os.geteuid() != 0:
        parser.error("it needs root, to make and enter the systems")
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)

    rows = []
    for name in options.worlds:
        system = System(GUEST_OF if name == "guest" else name, work)
        if name == "guest" and not system.tree.exists():
            parser.error(f"the guest runs what {GUEST_OF} has built, so name that world first")
        system.log = work / f"{name}.log"
        system.log.write_text("")
        print(f"{name}: the log is {system.log}", file=sys.stderr)
        row = {"World": name, "Result": "passed", "Time": ""}
        start = time.monotonic()
        try:
            if name == "guest":
                try_guest(system, row)
            else:
                row["As"] = system.world.user
                try_world(system, options.packages, row)
        except subprocess.CalledProcessError:
            row["Result"] = "FAILED"
            print(*system.log.read_text(errors="replace").splitlines()[-40:], sep="\n", file=sys.stderr)
        rows.append({**row, "Time": f"{time.monotonic() - start:.0f} s"})

    if hosts := [row for row in rows if row["World"] != "guest"]:
        print_table(hosts)
    for row in rows:
        if row["World"] == "guest":
            print("", *(f"{key}: {value}" for key, value in row.items()), sep="\n")
    return any(row["Result"] != "passed" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
