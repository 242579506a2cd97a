"""What the checks against a cmsdist checkout share."""

import json
import os
from pathlib import Path

ARCH = "el8_amd64_gcc12"
TARGET = "cmssw-tool-conf"
# Its generator asks GitHub for a version, so a spec stands in for it.
STAND_IN = "cmsLHEtoEOSManager"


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
