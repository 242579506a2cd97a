#!/usr/bin/env python3
"""Compares bld's plan of cmssw-tool-conf with a table of cmsBuild's. Exits 1 if they differ.

The table is tab-separated, with the columns name, group, version, requires, build_requires, sources and patches.
Dependencies are parted by commas, sources and patches by blanks. HOST in a URL stands for any host.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import cmsdist_setup


def same_files(expected: list[str], planned: list[str]) -> bool:
    patterns = [re.escape(item).replace("HOST", "[^/]+") for item in expected]
    return len(patterns) == len(planned) and all(map(re.fullmatch, patterns, planned))


def differences(row: dict[str, str], package: dict) -> list[str]:
    got = {key: package[key] for key in ("group", "version")}
    got |= {key: ",".join(sorted(package[key])) for key in ("requires", "build_requires")}
    wrong = [key for key in got if got[key] != row[key]]
    for key in ("sources", "patches"):
        got[key] = " ".join(package[key])
        if not same_files(row[key].split(), package[key]):
            wrong.append(key)
    return [f"{row['name']}: {key}\n  cmsBuild: {row[key]}\n  bld:      {got[key]}" for key in wrong]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("bld", "cmsdist", "table"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        cmsdist_setup.write_stand_in(work / "specs")
        command, env = cmsdist_setup.plan_command(arguments.bld, work, [work / "specs", arguments.cmsdist])
        plan = json.loads(subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout)
    planned = {package["name"]: package for package in plan["packages"]}
    with arguments.table.open(newline="") as table:
        rows = {row["name"]: row for row in csv.DictReader(table, delimiter="\t")}

    problems = [f"{name}: not in bld's plan" for name in sorted(rows.keys() - planned.keys())]
    problems += [f"{name}: not in the table" for name in sorted(planned.keys() - rows.keys())]
    compared = sorted((rows.keys() & planned.keys()) - {cmsdist_setup.STAND_IN})
    for name in compared:
        problems += differences(rows[name], planned[name])
    print(*problems, f"{len(compared)} packages compared, {len(problems)} differences", sep="\n")
    return 1 if problems or not compared else 0


if __name__ == "__main__":
    sys.exit(main())
