#!/usr/bin/env python3
"""Holds the audit against real packages that choose their code at run time.

usage: dispatching_packages.py BLD FOLDER [PACKAGE...]

FOLDER is a conda environment, as `micromamba create -p FOLDER -c conda-forge PACKAGE...` makes it. Without names, all
its packages count. The files of each are audited for x86-64-v2. On qemu's Nehalem, its libraries are loaded and its
programs are asked for their version. The targets: no package that runs there is refused, and no `proved` one dies.
"""

import collections
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path


def dies(file: Path, scratch: str) -> bool:
    with file.open("rb") as stream:
        if stream.read(4) != b"\x7fELF" or not (file.parent.name == "bin" or ".so" in file.suffixes):
            return False
    command = [str(file), "--version"] if file.parent.name == "bin" else ["-E", f"LD_PRELOAD={file}", "/bin/true"]
    try:
        return subprocess.run(["qemu-x86_64", "-cpu", "Nehalem", *command], stdin=subprocess.DEVNULL, cwd=scratch,
                              capture_output=True, timeout=20).returncode == -signal.SIGILL
    except subprocess.TimeoutExpired:
        return False


def judge(bld: str, folder: Path, names: list[str]) -> tuple[str, str, list[str]]:
    """Whether the package "runs" or "dies", its grade or "refused", and the errors."""
    files = [name for name in names if (folder / name).is_file() and not (folder / name).is_symlink()]
    with tempfile.TemporaryDirectory(dir=folder.parent) as tree:
        for name in files:
            Path(tree, name).parent.mkdir(parents=True, exist_ok=True)
            os.link(folder / name, Path(tree, name))
        audit = subprocess.run([bld, "audit", tree, "--level", "x86-64-v2", "--json"], stdout=subprocess.PIPE)
        end = "dies" if any(dies(folder / name, tree) for name in files) else "runs"
    [variant] = json.loads(audit.stdout)["variants"]
    errors = [f"{f['file']}: {f['message']}" for f in variant["audit"]["findings"] if f["severity"] == "error"]
    return end, variant["audit"]["grade"] if variant["ok"] else "refused", errors


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    folder = Path(sys.argv[2]).resolve()
    records = [json.loads(file.read_text()) for file in sorted(folder.glob("conda-meta/*.json"))]
    packages = {record["name"]: record for record in records}
    if not packages or set(sys.argv[3:]) - set(packages):
        sys.exit(f"{folder} lacks {', '.join(sorted(set(sys.argv[3:]) - set(packages))) or 'packages'}")
    tally: collections.Counter[tuple[str, str]] = collections.Counter()
    for name in sys.argv[3:] or packages:
        end, grade, errors = judge(sys.argv[1], folder, packages[name]["files"])
        tally[end, grade] += 1
        print(f"{name:20}{packages[name]['version']:14}{end:6}{grade}", *errors, sep="\n  ", flush=True)
    print(", ".join(f"{count} {end} and {grade}" for (end, grade), count in sorted(tally.items())))
    return 1 if tally["runs", "refused"] or tally["dies", "proved"] else 0


if __name__ == "__main__":
    sys.exit(main())
