#!/usr/bin/env python3
"""Prints the speed of the installed GROMACS at each level that this machine runs, beside another build of it.

All simulate the same box of water on one core. They take turns, and the table has each one's median.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
WATER = ["sh", str(CHECKOUT / "specs/gromacs-water.file"), "4", "1000", "-ntomp", "1", "-nb", "cpu", "-pme", "cpu",
         "-update", "cpu", "-resetstep", "200"]


def nanoseconds_a_day(command: list[str], env: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, env={**os.environ, **env}, capture_output=True, text=True)
    found = re.search(r"Performance: +([\d.]+)", done.stderr)
    if done.returncode != 0 or not found:
        raise SystemExit(done.stderr)
    return float(found[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bld", default=f"{CHECKOUT}/build/bld --config {CHECKOUT}", help="with its options")
    # Debian's plain gmx would start a rank on each core.
    parser.add_argument("--peer", default="gmx_mpi", help="the command that starts the other build, with one rank")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    bld = shlex.split(arguments.bld)

    def ask(*words: str) -> dict:
        return json.loads(subprocess.run([*bld, "--json", *words], stdout=subprocess.PIPE, check=True).stdout)

    built = {variant["level"] for variant in ask("audit", "gromacs")["variants"]}
    runs = {level: ([*bld, "run", "gromacs", "--level", level, "--", *WATER], {})
            for level in ask("cpu")["levels"] if level in built}
    runs["the other build"] = (WATER, {"GMX": arguments.peer})
    rounds = [{name: nanoseconds_a_day(*run) for name, run in runs.items()} for _ in range(arguments.rounds)]
    speeds = {name: statistics.median(speed[name] for speed in rounds) for name in runs}
    for name, speed in speeds.items():
        print(f"{name:16} {speed:6.1f} ns a day  {speed / speeds['the other build']:.2f} times")


if __name__ == "__main__":
    main()
