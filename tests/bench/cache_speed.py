#!/usr/bin/env python3
"""Times a package's build from source, and its install from a folder cache into empty roots.

The build starts with its sources at hand and an empty compile cache. Each install starts with an empty
XDG_CACHE_HOME, and the figure is their median. Exits 1 if that is less than 100 times as fast.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LEAST_RATIO = 100
INSTALLS = 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", nargs="?", default="ucx")
    parser.add_argument("--bld", default=Path(__file__).resolve().parents[2] / "build/bld")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="bld-") as folder:
        def bld(user, *arguments):
            return subprocess.run(
                [options.bld, "--json", "--root", f"{folder}/{user}/root", "--cache", f"{folder}/cache", *arguments],
                env={**os.environ, "XDG_CACHE_HOME": f"{folder}/{user}"}, check=True, stdout=subprocess.PIPE).stdout

        def timed_build(user, expected):
            start = time.monotonic()
            packages = json.loads(bld(user, "build", options.package, "--trust", f"{folder}/site.pub"))["packages"]
            seconds = time.monotonic() - start
            results = {variant["result"] for package in packages for variant in package["variants"]} - {"system"}
            if results != {expected}:
                sys.exit(f"every variant should be {expected}, and the results are {results}")
            return seconds

        bld("builder", "cache", "keygen", f"{folder}/site")
        bld("builder", "fetch", options.package)
        build = timed_build("builder", "built")
        bld("builder", "cache", "push", options.package, "--key", f"{folder}/site.key")
        install = statistics.median(timed_build(f"user{number}", "downloaded") for number in range(INSTALLS))
    print(f"build {build:.1f} s, install {install:.2f} s: {build / install:.0f} times as fast")
    return 0 if build / install >= LEAST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
