#!/usr/bin/env python3
"""Builds small random stacks for two levels, and runs each as on a machine of either. BLD names the program.

It exits with 1 if an answer differs, or if fewer than 90% of the stacks in which nothing follows the level stay free.
"""

import argparse
import collections
import importlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
harness, mixed_stacks = map(importlib.import_module, ["harness", "mixed_stacks"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=300, help="how many")
    parser.add_argument("--first", type=int, default=12, help="the tests take those below 12")
    parser.add_argument("--control", action="store_true", help="lets all levels mix, to show what would go wrong")
    options = parser.parse_args()
    total = collections.Counter()
    for seed in range(options.first, options.first + options.seeds):
        with harness.scratch_folder() as folder:
            agrees, follows, rules = mixed_stacks.try_stack(harness.Project(folder), seed, options.control)
        is_plain = bool(rules) and not follows
        is_free = set(rules) <= {"free"}
        if not agrees or (is_plain and not is_free):
            print(f"seed {seed}: {'is not free' if agrees else 'answers differently'}", flush=True)
        total.update({"stacks": 1, "answer differently": not agrees, "have levels, and nothing follows": is_plain,
                      "of those stay free": is_plain and is_free})
        total.update(f"variants are {rule}" for rule in rules)
    for name, count in total.items():
        print(f"{count:6d}  {name}")
    stay_free = total["of those stay free"] >= 0.9 * total["have levels, and nothing follows"]
    return 0 if stay_free and not total["answer differently"] else 1


if __name__ == "__main__":
    sys.exit(main())
