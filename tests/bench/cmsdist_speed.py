#!/usr/bin/env python3
"""Times the planning of cmssw-tool-conf by cmsBuild and by bld: cold, warm, and after an edit to zlib.spec.

Both work on one copy of cmsdist. cmsBuild runs once, in bubblewrap, with no network and with bash as /bin/sh.
bld's figures are medians. Exits 1 if bld is less than 30 times as fast, or needs 100 MB.
"""

import argparse
import ctypes
import os
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cmsdist_setup

LEAST_RATIO = 30
MOST_MEGABYTES = 100
STAGES = ("cold", "warm", "edit")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def start_cpu_clock() -> int:
    """A counter of the nanoseconds of all later descendants. rusage would miss those that die with a sandbox."""
    perf_event_open, software, task_clock, size, inherit, exclude_kernel, close_on_exec = 298, 1, 1, 128, 2, 32, 8
    # The task clock counts the kernel's time all the same; the flag only spares the need for privileges.
    attributes = struct.pack("IIQ24xQ", software, size, task_clock, inherit | exclude_kernel).ljust(size, b"\0")
    clock = ctypes.CDLL(None, use_errno=True).syscall(perf_event_open, attributes, 0, -1, -1, close_on_exec)
    if clock < 0:
        sys.exit(f"perf_event_open: {os.strerror(ctypes.get_errno())}; kernel.perf_event_paranoid must be 2 or less")
    return clock


def measure(command: list[str], env: dict[str, str], log: Path) -> Cost:
    with log.open("w") as output, open(start_cpu_clock(), "rb", buffering=0) as clock:
        start = time.perf_counter()
        child = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        cpu = struct.unpack("Q", clock.read(8))[0] / 1e9
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0 or cmsdist_setup.TARGET not in log.read_text():
        sys.exit(f"{command[0]} failed:\n{log.read_text()[-2000:]}")
    return Cost(wall, cpu, usage.ru_maxrss * 1024 / 1e6)


def run_stages(command: list[str], env: dict[str, str], work: Path) -> list[Cost]:
    costs = []
    for stage in STAGES:
        if stage == "edit":
            with (work / "cmsdist" / "zlib.spec").open("a") as spec:
                spec.write("# an edit\n")
        costs.append(measure(command, env, work / "log"))
    return costs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("bld", "cmsdist", "pkgtools"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--runs", type=int, default=5, help="of bld")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        cmsdist = cmsdist_setup.copy_cmsdist(arguments.cmsdist, work)
        env = cmsdist_setup.cmsbuild_environment(work)
        cmsbuild = cmsdist_setup.cmsbuild_command(arguments.pkgtools, work, cmsdist)
        theirs = run_stages([*cmsbuild, "--pretend", "build", cmsdist_setup.TARGET], env, work)
        runs = []
        for _ in range(arguments.runs):
            shutil.rmtree(work / "cache", ignore_errors=True)
            runs.append(run_stages(*cmsdist_setup.plan_command(arguments.bld, work, [cmsdist]), work))

    met = True
    print(f"{'':6}{'cmsBuild: wall':>15}{'CPU':>9}{'bld: wall':>12}{'CPU':>9}{'memory':>9}"
          f"{'ratio: wall':>13}{'CPU':>6}")
    for stage, other, costs in zip(STAGES, theirs, zip(*runs)):
        own = Cost(*map(statistics.median, zip(*costs)))
        print(
            f"{stage:6}{other.wall:14.2f}s{other.cpu:8.2f}s{own.wall:11.3f}s{own.cpu:8.3f}s{own.megabytes:6.0f} MB"
            f"{other.wall / own.wall:13.1f}{other.cpu / own.cpu:6.1f}"
        )
        met = met and other.wall / own.wall >= LEAST_RATIO and own.megabytes < MOST_MEGABYTES
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
