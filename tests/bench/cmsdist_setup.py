"""What the checks against a cmsdist checkout share."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ARCH = "el8_amd64_gcc12"
TARGET = "cmssw-tool-conf"
# Its generator asks GitHub for a version, so a spec stands in for it.
STAND_IN = "cmsLHEtoEOSManager"

# Older cmsBuild takes a generator's value for a shell command, and newer cmsdist gives lists of lines too.
READS_COMMAND = "cmd = self.virtual_packages[pkgName]\n"
READS_LISTS = (
    "cmd = self.virtual_packages[pkgName]; cmd = cmd if isinstance(cmd, str) else "
    "'; '.join(x[4:] if x.startswith('cmd:') else 'echo ' + __import__('shlex').quote(x) for x in cmd)\n"
)


def write_stand_in(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    spec = f"### RPM cms {STAND_IN} 1.0\n## NOCOMPILER\n%prep\n%build\n%install\n"
    (folder / f"{STAND_IN}.spec").write_text(spec)


def plan_command(bld: Path, work: Path, specs: list[Path]) -> tuple[list[str], dict[str, str]]:
    """The command and its environment, with the root and the caches below `work`."""
    config = work / "build.yaml"
    config.write_text(f"specs: {json.dumps([str(folder) for folder in specs])}\narch: {ARCH}\n")
    env = dict(os.environ, XDG_CACHE_HOME=str(work / "cache"), XDG_DATA_HOME=str(work / "data"))
    return [str(bld), "--config", str(config), "plan", TARGET, "--json"], env


def copy_cmsdist(checkout: Path, work: Path) -> Path:
    cmsdist = Path(shutil.copytree(checkout, work / "cmsdist", symlinks=True))
    subprocess.run(["chmod", "-R", "u+w", cmsdist], check=True)
    write_stand_in(cmsdist)
    return cmsdist


def cmsbuild_environment(work: Path) -> dict[str, str]:
    return {"PATH": "/usr/bin:/bin", "HOME": str(work), "TMPDIR": str(work), "USER": "bench"}


def cmsbuild_command(pkgtools: Path, work: Path, cmsdist: Path) -> list[str]:
    """Up to its own options. It runs in bubblewrap, with no network and with bash as /bin/sh, and fills work/area."""
    script = Path(shutil.copytree(pkgtools, work / "pkgtools", symlinks=True)) / "cmsBuild"
    script.chmod(0o755)
    script.write_text(script.read_text().replace(READS_COMMAND, READS_LISTS))
    (work / "area").mkdir()
    box = ["bwrap", "--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/var/tmp"]
    box += ["--bind", str(work), str(work), "--ro-bind", os.path.realpath("/bin/bash"), os.path.realpath("/bin/sh")]
    offline = ["--no-bootstrap", "--server", "file:///nonexistent", "--upload-server", "127.0.0.1"]
    options = ["-c", str(cmsdist), "-a", ARCH, "-i", str(work / "area"), "--define", "rhel=8"]
    return box + [sys.executable, str(script), *offline, *options]
