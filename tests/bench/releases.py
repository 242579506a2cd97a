#!/usr/bin/env python3
"""Times releases and modules on a large stack, or runs the random history of tests/e2e with further seeds.

BLD names the program, and LMOD_CMD Lmod's.
"""

import argparse
import collections
import importlib
import random
import resource
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
harness, logins, released_stack = map(importlib.import_module, ["harness", "logins", "released_stack"])
DEPENDENCIES = 60


def measure(what, action):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, used = time.perf_counter(), cpu()
    action()
    print(f"{time.perf_counter() - start:7.2f} s {cpu() - used:7.2f} CPU s  {what}", flush=True)


def time_stack(project, count):
    """Each package needs up to three of the first 60, and `top` all of those."""
    chance = random.Random(0)
    names = [f"p{number}" for number in range(count - 1)]
    for number, name in enumerate(names):
        needs = chance.sample(names[:min(number, DEPENDENCIES)], min(number, 3))
        project.spec(name, "".join(f"Requires: {need}\n" for need in needs), install=f"""
            mkdir -p %i/bin %i/include %i/lib/pkgconfig %i/share/man
            touch %i/bin/{name} %i/include/{name}.h %i/lib/lib{name}.so.1
            ln -s lib{name}.so.1 %i/lib/lib{name}.so
        """)
    logins.add_script(project, "top", "Requires: " + " ".join(names[:DEPENDENCIES]))
    project.configure(stack=["top", *names[DEPENDENCIES:]])
    measure(f"build of {count} packages", project.build)
    measure("the same again", project.build)
    measure("release create", lambda: project.bld("release", "create", "r1"))
    measure("release use", lambda: project.bld("release", "use", "r1"))
    for folder in "releases/r1/modulefiles", "etc/modulefiles":
        for tool in logins.TOOLS:
            measure(f"{tool}: load with {DEPENDENCIES} dependencies from {folder}",
                    lambda: logins.said(project, tool, "module load top && top", folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", type=int, default=700)
    parser.add_argument("--seeds", type=int, default=0, help="run that many random histories instead")
    options = parser.parse_args()
    total = collections.Counter()
    for seed in range(1, options.seeds + 1):
        with harness.scratch_folder() as folder:
            total += released_stack.run_campaign(harness.Project(folder), seed, rounds=2)
        print(f"seed {seed} holds; so far {dict(total)}", flush=True)
    if not options.seeds:
        with harness.scratch_folder() as folder:
            time_stack(harness.Project(folder), options.packages)


if __name__ == "__main__":
    main()
