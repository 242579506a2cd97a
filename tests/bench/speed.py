#!/usr/bin/env python3
"""Prints each of bld's speed targets beside its baseline from the same run. Exits 1 if one is missed."""

import argparse
import contextlib
import ctypes
import json
import os
import re
import resource
import runpy
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cmsdist_setup

CHECKOUT = Path(__file__).resolve().parents[2]
TREES = runpy.run_path(CHECKOUT / "tests/e2e/trees.py")
LEVELS = ["x86-64-v2", "x86-64-v3", "x86-64-v4"]
JOBS = str(len(os.sched_getaffinity(0)))

PLAIN_BUILD = """
for level; do
  mkdir $level && cd $level
  tar -xf "$ARCHIVE" --strip-components=1
  [ ! -d debian.upstream ] || mv debian.upstream debian
  sed -i 's/^BASE_CFLAGS="-g /BASE_CFLAGS="/' configure
  sed -i 's, test/apps , ,' Makefile.in
  ./configure --prefix="$PWD/installed" $OPTIONS --with-verbs="$RDMA" --with-rdmacm="$RDMA" \
    CFLAGS="-O3 -march=$level" CXXFLAGS="-O3 -march=$level" LDFLAGS="-Wl,-rpath,$RDMA/lib"
  make -j$JOBS && make -j$JOBS install
  cd ..
done
"""

# The starter stack has no small package that is built with Meson.
ZSTD = """### RPM external zstd 1.5.4
Source0: apt:libzstd=1.5.4+dfsg2
## SHA256 0 8cf4bbb65e77ec348d052c8d6230eba66d435bddf64c8b5be2fcb16880c19953
Requires: zlib
%define setup_options -n zstd-1.5.4/build/meson
%define meson_options -Dzlib=enabled -Dlzma=disabled -Dlz4=disabled
## INCLUDE build-with-meson
"""


class Area:
    """A folder with a root and a download cache of its own."""

    def __init__(self, program, folder):
        self.program, self.folder = program, folder
        folder.mkdir()
        self.env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache"), "XDG_DATA_HOME": str(folder / "data"),
                    "CUDA_HOME": "/nonexistent"}

    def bld(self, *arguments):
        result = subprocess.run([self.program, *arguments], cwd=self.folder, env=self.env, text=True,
                                capture_output=True)
        require(result.returncode == 0, f"bld failed\n{result.stderr}")
        return result.stdout

    def build(self, *arguments):
        """The variants that were built, restamped or downloaded."""
        packages = json.loads(self.bld("build", "--json", *arguments))["packages"]
        return [(package["name"], variant["level"], variant["result"]) for package in packages
                for variant in package["variants"] if variant["result"] in ("built", "restamped", "downloaded")]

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


def cpu_seconds(work):
    # bubblewrap does not wait for the first process in its sandbox, whose time counts only if it is reaped here.
    set_child_subreaper = 36
    ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)

    def used():
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    work()
    return used() - before


def require(condition, what):
    if not condition:
        sys.exit(f"the measurement is void: {what}")


def ucx_rows(area):
    area.take_starter_specs()
    archive = json.loads(area.bld("fetch", "ucx", "--json"))["sources"][-1]["file"]
    area.build("rdma-core")
    plain = area.folder / "plain"
    plain.mkdir()
    script = re.sub(r"(?m)^#.*", "", area.bld("expand", "ucx"))
    env = {**os.environ, "ARCHIVE": archive, "RDMA": area.bld("prefix", "rdma-core").strip(), "JOBS": JOBS,
           "OPTIONS": " ".join(re.findall(r"--(?:enable|disable|without)-\S+", script))}
    baseline = seconds(lambda: subprocess.run(["bash", "-ec", PLAIN_BUILD, "plain", *LEVELS], cwd=plain, env=env,
                                              check=True, capture_output=True))

    def build_all():
        require(area.build("ucx") == [("ucx", level, "built") for level in LEVELS], "UCX was not built")

    cold = seconds(build_all)
    yield "UCX at three levels, cold", f"{cold:.0f} s", f"{baseline:.0f} s", baseline / cold, 1.15
    idle = seconds(lambda: require(area.build("ucx") == [], "something was built"), 21)
    yield "nothing to do, for UCX", f"{idle * 1000:.1f} ms", "25 ms", 0.025 / idle, 1

    cache = ["--cache", area.folder / "binaries", "--trust", "site.pub"]
    area.bld("cache", "keygen", "site")
    area.bld("cache", "push", "ucx", "--key", "site.key", *cache)
    roots = iter(range(5))
    install = seconds(lambda: require([row[2] for row in area.build("ucx", "--root", f"empty{next(roots)}", *cache)]
                                      == ["downloaded"] * 4, "UCX was not downloaded"), 5)
    yield "UCX from a cache into an empty root", f"{install:.2f} s", f"{cold:.0f} s", cold / install, 100

    lowest = area.folder / "specs/libnl-static.spec"
    lowest.write_text(lowest.read_text().replace("%build\n", "%build\n# A comment.\n"))
    comment = seconds(lambda: require([row[2] for row in area.build("ucx")] == ["restamped"] * 5, "no restamp"))
    yield "UCX after a comment in the lowest spec", f"{comment:.2f} s", f"{baseline:.0f} s", baseline / comment, 50

    with open(area.folder / "specs/ucx.spec", "a") as spec:
        spec.write("true\n")
    warm = seconds(build_all)
    yield "UCX after an edit to the spec", f"{warm:.0f} s", f"{baseline:.0f} s", baseline / warm, 10


def cutoff_rows(area):
    """UCX needs rdma-core, and Open MPI needs UCX."""
    area.take_starter_specs()
    area.build("openmpi")
    spec, names = area.folder / "specs/rdma-core.spec", ["rdma-core", "ucx", "openmpi"]

    def build(built, *options):
        done = []
        span = seconds(lambda: done.extend(area.build("openmpi", *options)))
        expected = {(name, "built" if name in built else "restamped") for name in names}
        require({(name, result) for name, _, result in done} == expected, f"bld has done {done}")
        return span

    def files():
        return [TREES["built_files"](Path(area.bld("prefix", name).strip())) for name in names]

    spec.write_text(spec.read_text().replace("%build\n", "%build\n# A comment.\n"))
    comment = build([])
    spec.write_text(spec.read_text().replace("%build\n", "%build\ntrue\n"))
    script = build(["rdma-core"])
    restamped = files()
    area.bld("remove", "rdma-core", "--dependents")
    baseline = build(names, "--no-cutoff")
    differing = [path for pair in zip(restamped, files()) for path in TREES["differences"](*pair)]
    require(not differing, f"a real build gives other files: {differing[:20]}")
    yield "MPI stack after a comment", f"{comment:.1f} s", f"{baseline:.0f} s", baseline / comment, 50
    yield "MPI stack after an edit with no effect", f"{script:.1f} s", f"{baseline:.0f} s", baseline / script, 10


def fix_rows(area):
    """A new function in a low library changes its binary, and leaves its headers alone."""
    area.take_starter_specs()
    (area.folder / "specs/zstd.spec").write_text(ZSTD)
    area.bld("fetch", "ucx", "zstd")
    lowest = {"libnl-static": "lib/utils.c", "zlib": "adler32.c"}
    dependents = {"rdma-core": "CMake", "ucx": "Autoconf", "zstd": "Meson"}

    def build(name):
        done = area.build(name, "--levels", LEVELS[0])
        require(done == [(name, LEVELS[0], "built")], f"bld has done {done}")

    def costs():
        for name in lowest:
            build(name)
        return [cpu_seconds(lambda: build(name)) for name in dependents]

    cold = costs()
    # The first is linked into rdma-core, so the fix also reaches UCX.
    for name, source in lowest.items():
        spec = area.folder / f"specs/{name}.spec"
        fix = f"echo 'int fixed(void) {{ return 1; }}' >> {source}"
        spec.write_text(spec.read_text().replace("%build\n", f"%build\n{fix}\n"))
    for (name, kind), first, again in zip(dependents.items(), cold, costs()):
        yield f"CPU after a fix below {name} ({kind})", f"{again:.1f} s", f"{first:.1f} s", first / again, 8


def level_rows(area):
    area.take_starter_specs()
    for name, header in [("every-level", "## VECTORIZE"), ("baseline-only", "")]:
        (area.folder / f"specs/{name}.spec").write_text(
            f"### RPM external {name} 1\n{header}\nRequires: xxhash\n%prep\n%build\n%install\n")
    area.build("every-level", "baseline-only", "--levels", "v2,v3")
    built = area.build("every-level", "baseline-only")
    new = [(name, LEVELS[-1], "built") for name in ("xxhash", "every-level")]
    require(set(new) <= set(built), "the new level was not built")
    yield "adding a level, with two dependents", f"{len(built)} built", f"{len(new)} new", len(new) / len(built), 1

    prefix = Path(area.bld("prefix", "xxhash").strip())
    best = json.loads(area.bld("cpu", "--json"))["best"]
    programs = [prefix / "bin/xxhsum", prefix / "variants" / best / "bin/xxhsum"]
    pairs = [[seconds(lambda: subprocess.run([program, "/dev/null"], check=True, capture_output=True))
              for program in programs] for _ in range(500)]
    added = statistics.median(launched - direct for launched, direct in pairs)
    yield "added by the launcher", f"{added * 1000:.2f} ms", "1 ms", 0.001 / added, 1


def trivial_rows(checkouts, area):
    """Both tools read the same specs in one copy of cmsdist, and start each run with nothing installed or cached."""
    if not checkouts:
        print("20 trivial packages: skipped, since --cmsbuild does not name the checkouts to compare with")
        return
    require(shutil.which("rpmbuild") and shutil.which("cpio"), "cmsBuild needs rpmbuild and cpio")
    cmsdist = cmsdist_setup.copy_cmsdist(checkouts[0], area.folder)
    names = [f"trivial{number}" for number in range(20)]
    for name in names:
        (cmsdist / f"{name}.spec").write_text(
            f"### RPM external {name} 1.0\n## NOCOMPILER\n%prep\n%build\necho {name} > made\n%install\ncp made %i\n")
    (area.folder / "build.yaml").write_text(f"specs: [cmsdist]\narch: {cmsdist_setup.ARCH}\nroot: area\n")
    cmsbuild = [*cmsdist_setup.cmsbuild_command(checkouts[1], area.folder, cmsdist), "-j", JOBS, "--builders", JOBS]
    env = cmsdist_setup.cmsbuild_environment(area.folder)

    def measure(build):
        for name in ("area", "cache"):
            shutil.rmtree(area.folder / name, ignore_errors=True)
        (area.folder / "area").mkdir()
        span = seconds(build)
        made = (area.folder / "area" / cmsdist_setup.ARCH).glob("external/*/*/made")
        require(sorted(file.read_text().strip() for file in made) == sorted(names), "not all packages were installed")
        return span

    builds = [lambda: area.bld("build", *names),
              lambda: subprocess.run([*cmsbuild, "build", *names], env=env, check=True, capture_output=True)]
    own, other = map(statistics.median, zip(*[list(map(measure, builds)) for _ in range(5)]))
    yield "20 trivial packages, against cmsBuild", f"{own:.2f} s", f"{other:.2f} s", other / own, 10


def nix_rows(area):
    """Nix has its sandbox on too, and a store of its own. Each run starts with nothing installed."""
    if not shutil.which("nix-build"):
        print("20 trivial packages: skipped, since nix-build is not installed")
        return
    names = [f"trivial{number}" for number in range(20)]
    (area.folder / "specs").mkdir()
    for name in names:
        (area.folder / f"specs/{name}.spec").write_text(
            f"### RPM external {name} 1.0\n%prep\n%build\necho {name} > made\n%install\ncp made %i\n")
    (area.folder / "build.yaml").write_text("specs: [specs]\n")
    (area.folder / "default.nix").write_text("""builtins.genList (n: derivation rec {
        name = "trivial${toString n}"; system = builtins.currentSystem; builder = "/bin/bash"; PATH = "/usr/bin";
        args = ["-ec" "echo ${name} > made; mkdir $out; cp made $out"]; }) 20""")
    options = {"sandbox": "true", "sandbox-fallback": "false", "sandbox-paths": "/usr /bin /lib /lib64",
               "substituters": "", "build-users-group": "", "max-jobs": JOBS}
    nix = ["nix-build", "--no-out-link", *(word for pair in options.items() for word in ("--option", *pair))]
    rounds = iter(range(99))

    def measure(build):
        root = area.folder / f"root{next(rounds)}"
        span = seconds(lambda: build(root))
        return span if {file.read_text().strip() for file in root.glob("**/*trivial*/**/made")} == set(names) else None

    def by_nix(root):
        return subprocess.run([*nix, "--store", root], cwd=area.folder, env=area.env, capture_output=True, text=True)

    builds = [lambda root: area.bld("build", "--root", root, *names), by_nix]
    # Nix 2.8 now and then kills a builder that has just finished. Such a round does not count.
    whole = [spans for spans in (list(map(measure, builds)) for _ in range(15)) if all(spans)]
    require(len(whole) >= 5, "too few rounds have installed all packages")
    own, other = map(statistics.median, zip(*whole))
    yield "20 trivial packages, against Nix", f"{own:.2f} s", f"{other:.2f} s", other / own, 1


def planning_rows(area):
    def write_specs(count):
        specs = area.folder / str(count)
        specs.mkdir()
        for number in range(count):
            needed = " ".join(f"p{other}" for other in range(3 * number + 1, min(3 * number + 4, count)))
            shared = f" p{count - 1}" if number < count - 1 else ""
            line = f"Requires: {needed}{shared}\n" if shared else ""
            (specs / f"p{number}.spec").write_text(f"### RPM external p{number} 1\n## VECTORIZE\n{line}%prep\n%build\n")
        return specs

    def plan(specs):
        start = time.monotonic()
        child = subprocess.Popen([area.program, "plan", "p0", "--specs", specs], cwd=area.folder, env=area.env,
                                 stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        require(status == 0, "planning failed")
        return time.monotonic() - start, usage.ru_maxrss / 1000

    def summary(runs):
        spans, peaks = zip(*runs)
        return statistics.median(spans), max(peaks)

    folders = [write_specs(1000), write_specs(10000)]
    # In turns, so that a drift in the machine's speed meets both sizes.
    small, large = map(summary, zip(*[list(map(plan, folders)) for _ in range(9)]))
    for index, (what, form) in enumerate([("time", "{:.2f} s"), ("memory", "{:.0f} MB")]):
        limit = 12 * small[index]
        yield (f"planning 10,000 specs: {what}", form.format(large[index]), f"12 x {form.format(small[index])}",
               limit / large[index], 1)


def main():
    groups = {"planning": planning_rows, "trivial": lambda area: trivial_rows(options.cmsbuild, area),
              "nix": nix_rows, "levels": level_rows, "ucx": ucx_rows, "cutoff": cutoff_rows, "fix": fix_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=groups, action="append", help="one group of rows; repeatable")
    parser.add_argument("--bld", type=Path, default=CHECKOUT / "build/bld")
    parser.add_argument("--cmsbuild", nargs=2, type=Path, metavar=("CMSDIST", "PKGTOOLS"),
                        help="checkouts of those two, for the row that compares with cmsBuild")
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
