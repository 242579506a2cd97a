#!/usr/bin/env python3
"""Times every command, install.sh, the profile scripts, the modules and the launcher, on small and large stacks.

A shape is PACKAGES or PACKAGES:FILES, where FILES are those of the package `top`. A cell has CPU seconds, or with
--wall those of the clock. BLD names the program, and LMOD_CMD Lmod's.
"""

import argparse
import collections
import contextlib
import importlib
import random
import shutil
import struct
import sys
import time
from pathlib import Path

from cmsdist_speed import start_cpu_clock

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
harness, logins, servers = map(importlib.import_module, ["harness", "logins", "servers"])
# The packages of a group need only each other, so that no environment outgrows what the kernel passes to a program.
GROUP = 70
SIGNED = "--key site.key --cache http://{user}@{server}/cache"
TRUSTED = "--cache http://{server}/cache --trust site.pub"
COMMIT = "git add specs build.yaml && git -c user.name=x -c user.email=x@example.org commit -qm x"

# In their order, as (name, script). A step without a name only prepares the next.
STEPS = [
    ("plan, cold", "bld plan"), ("build, cold", "bld build"), ("build, nothing to do", "bld build"),
    *((words, f"bld {words}") for words in [
        "plan", "fetch", "lock", "lint", "list --available", "list", "graph top", "graph --dependents p0", "info top",
        "expand top", "eval %i --package top", "explain top", "prefix top", "env top", "run top -- top", "audit top",
        "check top", "results top", "verify", "sbom top", "log top", "report", "cpu", "doctor", "completion bash",
        "manual", "release create one", "release use one", "release list"]),
    ("bench top", "bld bench top --rounds 3 --out times.json"), ("compare", "bld compare times.json times.json"),
    ("", "bld prefix top > prefix"), ("init.sh", '. "$(<prefix)/etc/profile.d/init.sh"'),
    ("init.csh", 'tcsh -fc "source $(<prefix)/etc/profile.d/init.csh"'), ("the launcher", '"$(<prefix)/bin/top"'),
    *((f"module load, {tool}", f"{tool} load top") for tool in logins.TOOLS),
    ("cache keygen", "bld cache keygen site"), ("cache push, HTTP", f"bld cache push --release one {SIGNED}"),
    ("cache push, nothing to do", f"bld cache push --release one {SIGNED}"),
    ("build, from the cache", f"bld build --root second {TRUSTED}"),
    ("release install", f"bld release install one --root third {TRUSTED}"),
    ("export, a bundle", "bld export --release one --out bundle"), ("install.sh", "bundle/install.sh area"),
    ("export, an archive", "bld export --release one --format tar --at /opt/s --out stack.tar"),
    ("", f"git init -q && {COMMIT} && sed -i 's/^%build$/&\\n# A comment./' specs/p0.spec && {COMMIT}"),
    ("ci run, after a comment", "bld ci run --base HEAD~ --out tested"),
    ("build, after that comment", "bld build"), ("", "bld release create two"),
    ("release diff", "bld release diff one two"), ("", "bld release use two"),
    ("release remove", "bld release remove one"), ("gc --keep 1", "bld gc --keep 1"),
    ("remove --dependents", "bld remove p0 --dependents --all --root second"),
    ("new", "bld new hello hello-1.tar.gz"), ("checksum", "bld checksum hello"), ("bump", "bld bump hello 2"),
    ("", "printf '### RPM external bad 1\\nRequires: top\\n%%prep\\n%%build\\nfalse\\n' > specs/bad.spec"),
    ("", "! bld build bad"),
    ("shell", "bld shell bad -- true"),
]


def write_stack(project, count: int, files: int) -> None:
    chance = random.Random(0)
    names = [f"p{number}" for number in range(count - 1)]
    for number, name in enumerate(names):
        earlier = names[number - number % GROUP:number]
        needs = chance.sample(earlier, min(len(earlier), 3))
        project.spec(name, "".join(f"Requires: {need}\n" for need in needs), install=f"""
            mkdir -p %i/bin %i/include %i/share/man
            echo {name} | tee %i/include/{name}.h > %i/bin/{name}
        """)
    header = f"## VECTORIZE\n## RESULTS top\n## BENCH top\nRequires: {' '.join(names[:GROUP])}"
    project.spec("top", header, check="top", build="""
        echo 'int puts(const char*); int main(void) { puts(sizeof LEVEL ? "1.5" : LEVEL); }' > top.c
        cc $CFLAGS -DLEVEL=\\"$BLD_BUILD_LEVEL\\" top.c -o top
    """, install=f"""
        install -D top %i/bin/top
        for folder in $(seq {files // 100}); do
          mkdir -p %i/share/$folder
          seq -f "$folder %%g" 10000 | split -l 100 - %i/share/$folder/
        done
    """)
    project.configure(stack=["top", *names], levels=[harness.V2, harness.V3])
    for version in 1, 2:
        project.archive(f"hello-{version}", {"Makefile": "install:\n"})


def sweep(project, server: str, wanted: list[str] | None) -> dict[str, tuple[float, float]]:
    """The CPU seconds and the wall seconds of each step."""
    start = f'bld() {{ "{project.program}" "$@"; }}\nexport MODULEPATH={project.root}/releases/one/modulefiles\n'
    start += "".join(logins.module_function(tool).replace("module()", f"{tool}()") for tool in logins.TOOLS)
    times = {}
    for name, script in STEPS:
        if wanted and not any(name.startswith(word) for word in wanted):
            continue
        script = script.replace("{user}", f"{servers.USER}:{servers.PASSWORD}").replace("{server}", server)
        with open(start_cpu_clock(), "rb", buffering=0) as clock:
            began = time.perf_counter()
            harness.output(["bash", "-c", start + script], cwd=project.folder, env=project.env)
            times[name] = struct.unpack("Q", clock.read(8))[0] / 1e9, time.perf_counter() - began
        if name:
            print(f"{times[name][0]:9.3f} CPU s {times[name][1]:9.3f} s  {name}", file=sys.stderr, flush=True)
    times.pop("", None)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["10", "700", "7000", "10:100000"])
    parser.add_argument("--wall", action="store_true")
    parser.add_argument("--only", action="append", help="the steps whose names start so; repeatable")
    parser.add_argument("--keep", type=Path, help="work in this folder and leave it, for a profiler")
    options = parser.parse_args()
    rows = collections.defaultdict(list)
    for shape in options.shapes:
        count, files = [*map(int, shape.split(":")), 100][:2]
        with contextlib.ExitStack() as stack:
            folder = (options.keep or stack.enter_context(harness.scratch_folder())) / shape.replace(":", "-")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            project = harness.Project(folder)
            write_stack(project, count, files)
            server = stack.enter_context(servers.nginx()).http.removeprefix("http://")
            for name, (cpu, wall) in sweep(project, server, options.only).items():
                rows[name].append(wall if options.wall else cpu)
    print(f"| Work | {' | '.join(options.shapes)} |\n|---|{'---|' * len(options.shapes)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(f'{cell:.3f}' if cell < 1 else f'{cell:.1f}' for cell in cells)} |")


if __name__ == "__main__":
    main()
