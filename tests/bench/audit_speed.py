#!/usr/bin/env python3
"""How much faster `bld audit` reads code than `objdump -d`, both on one core and on the same files.

usage: audit_speed.py BLD [FILE...]

Without files it takes every fourth x86-64 shared library in /usr/lib/x86_64-linux-gnu, by name.
Use a Release build. The target is a ratio of 5.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from shim_cost import timed

TARGET = 5


def default_files():
    names = sorted(Path("/usr/lib/x86_64-linux-gnu").glob("*.so*"))
    return [path for path in names if not path.is_symlink() and path.read_bytes()[:4] == b"\x7fELF"][::4]


def main():
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    files = [Path(name) for name in sys.argv[2:]] or default_files()
    with tempfile.TemporaryDirectory() as folder:
        # The copies also put both programs on the page cache alike.
        copies = [shutil.copy(path, f"{folder}/{index}-{path.name}") for index, path in enumerate(files)]
        audit = [sys.argv[1], "audit", folder, "--level", "x86-64", "-j1", "--json"]
        result, ours = timed(audit, stdout=subprocess.PIPE)
        read = json.loads(result.stdout)["variants"][0]["audit"]["code_files"]
        _, theirs = timed(["objdump", "-d", *copies], stdout=subprocess.DEVNULL, check=True)
    print(f"{read} of {len(files)} files hold code; {sum(path.stat().st_size for path in files) / 1e6:.0f} MB")
    print(f"{'':12}{'CPU':>8}{'wall':>8}")
    print(f"{'bld audit':12}{ours.cpu:7.2f}s{ours.wall:7.2f}s")
    print(f"{'objdump -d':12}{theirs.cpu:7.2f}s{theirs.wall:7.2f}s")
    print(f"{'ratio':12}{theirs.cpu / ours.cpu:8.1f}{theirs.wall / ours.wall:8.1f}   target: {TARGET}")
    return 0 if theirs.cpu >= TARGET * ours.cpu else 1


if __name__ == "__main__":
    sys.exit(main())
