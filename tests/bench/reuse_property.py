#!/usr/bin/env python3
"""Edits a small stack at random, holds each build against a clean one, and counts the ways in which work was reused.

It needs root, or user namespaces for `unshare -rm`. BLD names the program.
"""

import argparse
import collections
import importlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
harness, edited_stack = map(importlib.import_module, ["harness", "edited_stack"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="how many")
    parser.add_argument("--first", type=int, default=2, help="the tests take the seeds 0 and 1")
    options = parser.parse_args()
    total = collections.Counter()
    for seed in range(options.first, options.first + options.seeds):
        with harness.scratch_folder() as folder:
            total += edited_stack.run_campaign(harness.Project(folder), seed)
        print(f"seed {seed} holds", flush=True)
    for way in ["steps", *edited_stack.WAYS]:
        print(f"{total[way]:8}  {way}")
    return 0 if all(total[way] for way in edited_stack.WAYS) else 1


if __name__ == "__main__":
    sys.exit(main())
