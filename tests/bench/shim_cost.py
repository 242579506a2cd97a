#!/usr/bin/env python3
"""What the compiler shim adds to one call, inside a real sandboxed build. The target is under 1 ms.

usage: shim_cost.py BLD

The build runs `gcc -###` with a compile's usual options, so the driver starts nothing further and its own cost hides
little. Batches through the shim alternate with batches through a copy of the driver, which the shim does not cover.
The compile cache is off, since it would replay the call.
"""

import collections
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

Times = collections.namedtuple("Times", "cpu wall")
TARGET_MS = 1
BATCHES, CALLS = 15, 100
SPEC = """### RPM external cost 1.0
Source0: shim_cost.py
Source1: driver
%prep
%build
install %{SOURCE1} gcc
touch a.c
%install
python3 %{SOURCE0} --inside > %i/times.json
"""


def timed(argv, repeat=1, **options):
    def now():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return Times(usage.ru_utime + usage.ru_stime, time.monotonic())

    start = now()
    for _ in range(repeat):
        result = subprocess.run(argv, **options)
    return result, Times(*(end - begin for begin, end in zip(start, now())))


def measure_inside():
    options = ["-###", "-O2", "-g", "-Wall", "-fPIC", *(f"-I/include/{n}" for n in range(20)), "-c", "a.c", "-o", "a.o"]
    batches = {"shim": [], "direct": []}
    for _ in range(BATCHES):
        for name, program in (("shim", "/usr/bin/gcc"), ("direct", "./gcc")):
            batches[name].append(timed(["/usr/bin/gcc", *options], CALLS, executable=program, check=True,
                                       stderr=subprocess.DEVNULL)[1])
    print(json.dumps(batches))


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--inside":
        return measure_inside()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "build.yaml").write_text("{specs: [.], root: root, levels: [x86-64-v2], compile_cache: false}\n")
        (folder / "cost.spec").write_text(SPEC)
        shutil.copy(__file__, folder / "shim_cost.py.file")
        shutil.copy("/usr/bin/gcc", folder / "driver.file")
        build = subprocess.run([os.path.abspath(sys.argv[1]), "build", "cost", "--json"], cwd=folder, check=True,
                               stdout=subprocess.PIPE)
        package = json.loads(build.stdout)["packages"][-1]
        batches = json.loads(Path(package["prefix"], "times.json").read_text())
    recorded = package["variants"][0]["audit"]["compiler_calls"]
    if recorded != BATCHES * CALLS:
        sys.exit(f"the shim recorded {recorded} calls, not {BATCHES * CALLS}")
    rows = {name: Times(*(statistics.median(column) * 1000 / CALLS for column in zip(*times)))
            for name, times in batches.items()}
    rows["added"] = Times(*(shim - direct for shim, direct in zip(rows["shim"], rows["direct"])))
    print(f"{'ms per call':12}{'CPU':>7}{'wall':>7}")
    for name, row in rows.items():
        print(f"{name:12}{row.cpu:7.2f}{row.wall:7.2f}")
    return 0 if rows["added"].cpu < TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
