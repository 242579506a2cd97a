#!/usr/bin/env python3
"""Runs clang-tidy on all that build/ compiles, tests too.

Nearly all of its time goes to the libraries' headers, so the folders of one program are read as one translation unit.
"""

import json
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
WORK = TOP / "build/tidy"

programs = defaultdict(list)
for unit in json.loads((TOP / "build/compile_commands.json").read_text()):
    target = re.search(r"CMakeFiles/([^/]+)\.dir/", unit["command"])[1]
    programs[re.sub("^(bld|test)_.*", r"\1", target)].append(unit)

WORK.mkdir(exist_ok=True)
failed = False
for name, units in programs.items():
    options = {}
    for unit in units:
        words = shlex.split(unit["command"].replace("-isystem ", "-isystem"))
        options.update(dict.fromkeys(word for word in words if word.startswith(("-D", "-I", "-isystem", "-std="))))
    source = WORK / f"{name}.cpp"
    source.write_text("".join(f'#include "{unit["file"]}"\n' for unit in units))
    print(name, flush=True)
    command = ["clang-tidy", "--quiet", f"--config-file={TOP}/.clang-tidy", source, "--", *options]
    failed |= subprocess.run(command).returncode != 0
sys.exit(failed)
