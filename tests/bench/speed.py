#!/usr/bin/env python3
"""Prints each of bld's speed targets beside its baseline from the same run. Exits 1 if one is missed."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
LEVELS = ["x86-64-v2", "x86-64-v3", "x86-64-v4"]

PLAIN_BUILD = """
for level; do
  mkdir $level && cd $level
  tar -xf "$ARCHIVE" --strip-components=1
  [ ! -d debian.upstream ] || mv debian.upstream debian
  sed -i 's/^BASE_CFLAGS="-g /BASE_CFLAGS="/' config/m4/compiler.m4
  mkdir -p config/aux && autoreconf --install --force
  ./configure --prefix="$PWD/installed" $OPTIONS CFLAGS="-O2 -march=$level" CXXFLAGS="-O2 -march=$level" \
    CPPFLAGS="-I$NUMA/include" LDFLAGS="-L$NUMA/lib -Wl,-rpath,$NUMA/lib"
  make -j$JOBS && make -j$JOBS install
  cd ..
done
"""


class Area:
    """A folder with a root and a download cache of its own."""

    def __init__(self, program, folder):
        self.program, self.folder = program, folder
        folder.mkdir()
        self.env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache"), "XDG_DATA_HOME": str(folder / "data"),
                    "CUDA_HOME": "/nonexistent"}

    def bld(self, *arguments):
        return subprocess.run([self.program, *arguments], cwd=self.folder, env=self.env, check=True, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout

    def build(self, *arguments):
        """The variants that were built or downloaded."""
        packages = json.loads(self.bld("build", "--json", *arguments))["packages"]
        return [(package["name"], variant["level"], variant["result"]) for package in packages
                for variant in package["variants"] if variant["result"] in ("built", "downloaded")]

    def take_starter_specs(self):
        shutil.copy(CHECKOUT / "build.yaml", self.folder)
        for name in ("specs", "toolfiles"):
            shutil.copytree(CHECKOUT / name, self.folder / name)


def seconds(work, times=1):
    spans = []
    for _ in range(times):
        start = time.monotonic()
        work()
        spans.append(time.monotonic() - start)
    return statistics.median(spans)


def require(condition, what):
    if not condition:
        sys.exit(f"the measurement is void: {what}")


def ucx_rows(area):
    area.take_starter_specs()
    archive = json.loads(area.bld("fetch", "ucx", "--json"))["sources"][-1]["file"]
    area.build("numactl")
    plain = area.folder / "plain"
    plain.mkdir()
    script = re.sub(r"(?m)^#.*", "", area.bld("expand", "ucx"))
    env = {**os.environ, "ARCHIVE": archive, "NUMA": area.bld("prefix", "numactl").strip(),
           "JOBS": str(len(os.sched_getaffinity(0))),
           "OPTIONS": " ".join(re.findall(r"--(?:enable|disable|without)-\S+", script))}
    baseline = seconds(lambda: subprocess.run(["bash", "-ec", PLAIN_BUILD, "plain", *LEVELS], cwd=plain, env=env,
                                              check=True, capture_output=True))

    def build_all():
        require(area.build("ucx") == [("ucx", level, "built") for level in LEVELS], "UCX was not built")

    cold = seconds(build_all)
    yield "UCX at three levels, cold", f"{cold:.0f} s", f"{baseline:.0f} s", baseline / cold, 1
    idle = seconds(lambda: require(area.build("ucx") == [], "something was built"), 21)
    yield "nothing to do, for UCX", f"{idle * 1000:.1f} ms", "30 ms", 0.030 / idle, 1

    cache = ["--cache", area.folder / "binaries", "--trust", "site.pub"]
    area.bld("cache", "keygen", "site")
    area.bld("cache", "push", "ucx", "--key", "site.key", *cache)
    roots = iter(range(5))
    install = seconds(lambda: require([row[2] for row in area.build("ucx", "--root", f"empty{next(roots)}", *cache)]
                                      == ["downloaded"] * 6, "UCX was not downloaded"), 5)
    yield "UCX from a cache into an empty root", f"{install:.2f} s", f"{cold:.0f} s", cold / install, 100

    with open(area.folder / "specs/ucx.spec", "a") as spec:
        spec.write("true\n")
    warm = seconds(build_all)
    yield "UCX after an edit to the spec", f"{warm:.0f} s", f"{baseline:.0f} s", baseline / warm, 3


def level_rows(area):
    area.take_starter_specs()
    area.build("xxhash", "--levels", "v2,v3")
    built = area.build("xxhash")
    yield "adding a level to xxhash", f"{len(built)} built", "1 new", 1 / len(built), 1

    prefix = Path(area.bld("prefix", "xxhash").strip())
    best = json.loads(area.bld("cpu", "--json"))["best"]
    programs = [prefix / "bin/xxhsum", prefix / "variants" / best / "bin/xxhsum"]
    pairs = [[seconds(lambda: subprocess.run([program, "/dev/null"], check=True, capture_output=True))
              for program in programs] for _ in range(500)]
    added = statistics.median(launched - direct for launched, direct in pairs)
    yield "added by the launcher", f"{added * 1000:.2f} ms", "1 ms", 0.001 / added, 1


def planning_rows(area):
    def measure(count):
        specs = area.folder / str(count)
        specs.mkdir()
        for number in range(count):
            needed = " ".join(f"p{other}" for other in range(3 * number + 1, min(3 * number + 4, count)))
            shared = f" p{count - 1}" if number < count - 1 else ""
            line = f"Requires: {needed}{shared}\n" if shared else ""
            (specs / f"p{number}.spec").write_text(f"### RPM external p{number} 1\n## VECTORIZE\n{line}%prep\n%build\n")
        peaks = []

        def plan():
            child = subprocess.Popen([area.program, "plan", "p0", "--specs", specs], cwd=area.folder, env=area.env,
                                     stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            require(status == 0, "planning failed")
            peaks.append(usage.ru_maxrss / 1000)

        return seconds(plan, 5), max(peaks)

    small, large = measure(1000), measure(10000)
    for index, (what, form) in enumerate([("time", "{:.2f} s"), ("memory", "{:.0f} MB")]):
        limit = 12 * small[index]
        yield (f"planning 10,000 specs: {what}", form.format(large[index]), f"12 x {form.format(small[index])}",
               limit / large[index], 1)


def main():
    groups = {"planning": planning_rows, "levels": level_rows, "ucx": ucx_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=groups, action="append", help="one group of rows; repeatable")
    parser.add_argument("--bld", type=Path, default=CHECKOUT / "build/bld")
    options = parser.parse_args()
    missed = 0
    print(f"{'Work':40}{'bld':>10}{'Against':>14}{'Ratio':>8}{'Target':>8}")
    with tempfile.TemporaryDirectory(prefix="bld-") as folder:
        for name in options.only or groups:
            for work, own, other, ratio, target in groups[name](Area(options.bld.resolve(), Path(folder, name))):
                missed += ratio < target
                print(f"{work:40}{own:>10}{other:>14}{ratio:8.2f}{target:8}{'  missed' * (ratio < target)}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
