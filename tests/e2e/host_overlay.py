"""Lets a test change the host that bld sees, in a mount namespace of bld's own."""

import os
import shlex

from harness import needs


def overlay(project, **folders):
    """From here on, project.folder/host/NAME lies over each given folder of the host. Returns project.folder/host."""
    needs("unshare", "mount")
    host = project.folder / "host"
    mounts = ""
    for name, target in folders.items():
        (host / name).mkdir(parents=True, exist_ok=True)
        mounts += f"mount --bind {shlex.quote(str(host / name))} {target}\n"
    enter = project.write("enter", f"""#!/bin/sh
[ "$1" = --inside ] || exec unshare {"-m" if os.geteuid() == 0 else "-rm"} "$0" --inside "$@"
set -e
shift
{mounts}exec {shlex.quote(str(project.program))} "$@"
""")
    enter.chmod(0o755)
    project.program = enter
    return host
