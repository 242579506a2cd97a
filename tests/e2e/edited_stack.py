"""A small stack that is edited at random. Its oracle is a clean build, and programs that find what they name."""

import collections
import hashlib
import json
import os
import random
import shutil

from harness import V2, V3, needs, output
from host_overlay import overlay
from trees import built_files, differences

WAYS = ["reused", "reused after a dependency was built", "restamped in this root", "restamped from an upstream root",
        "restamped from a cache", "downloaded", "replayed compiles", "replayed links and tests",
        "earlier names as links"]
# How much of a literal an optimiser stores from instructions depends on its length.
ENDS = ["/" + "x" * length for length in range(1, 17)]
# Each prints paths in its own prefix and in low's. By language: the compiler, the source's frame, and one statement.
PROGRAMS = {
    "c": ("cc", "#include <stdio.h>\n#include <string.h>\nint main(void) {{\nchar path[999];\n{}}}\n",
          'strcpy(path, {} "{}"); puts(path);\n'),
    "cc": ("c++", "#include <cstdio>\n#include <string>\nint main() {{\n{}}}\n",
           'puts(std::string({} "{}").c_str());\n'),
    "F90": ("gfortran -ffree-line-length-none", "character(999) :: path\n{}end\n",
            "path = {} // '{}'\nprint '(a)', trim(path)\n")}

LOW_C = """
    #include <tune.h>
    #include <host.h>
    #include "local.h"
    #if __has_include(<extra.h>)
    #include <extra.h>
    #else
    #define EXTRA 0
    #endif
    int numbers[] = {TUNE, HOST, LOCAL, EXTRA, DEFINED, %d};
    __asm__(".pushsection .rodata\\n.incbin \\"blob\\"\\n.popsection");
"""


class Stack:
    """top needs low, and for its build alone, data. Each number of `state` is one thing that a user can edit."""

    def __init__(self, project, holder):
        """`holder` is the name of the package with the programs."""
        self.holder = holder
        self.project = project
        self.state = dict.fromkeys(["source", "blob", "pin", "patch", "spec", "comment", "side", "listed", "unread",
                                    "define", "host", "host_extra", "twin", "local_archive", "vectorize",
                                    "idle", "host_tool", "host_remark"], 0)
        overlay(project, include="/usr/local/include", bin="/usr/local/bin")

    def optional(self, name, key, text):
        """The file is missing for an even number."""
        path = self.project.write(name, text)
        if self.state[key] % 2 == 0:
            path.unlink()

    def archive(self, name, files):
        """The same files give the same bytes."""
        kept = self.project.folder / "kept" / hashlib.sha256(repr((name, files)).encode()).hexdigest()
        if not kept.exists():
            kept.parent.mkdir(exist_ok=True)
            self.project.archive(name, files).rename(kept)
        return shutil.copy(kept, self.project.folder / f"{name}.tar.gz"), hashlib.sha256(kept.read_bytes()).hexdigest()

    def write(self, **settings):
        project, state = self.project, self.state
        project.configure(levels=[V2, V3], trust="site.pub", defines={"number": str(state["define"])},
                          packages={"low": {"vectorize": state["vectorize"] % 2 == 0}}, **settings)
        project.write("host/include/host.h", f"#define HOST {state['host']} /* {state['host_remark']} */\n")
        project.write("host/bin/hosttool", f"#!/bin/sh\necho {state['host_tool']}\n").chmod(0o755)
        self.optional("host/include/extra.h", "host_extra", f"#define EXTRA {state['host_extra']}\n")
        self.optional("host/include/low.h", "twin", "#define LOW -1\n")
        project.write("specs/side/local.h", f"#define LOCAL {state['side']}\n")
        self.optional("specs/side/new.txt", "listed", f"{state['listed']}\n")
        project.write("specs/unread.txt", f"{state['unread']}\n")
        patched = "site/tune.h" if state["patch"] % 2 else "site/unused.h"
        project.write("specs/tune.patch",
                      f"--- /dev/null\n+++ b/{patched}\n@@ -0,0 +1 @@\n+#define TUNE {state['patch']}\n")

        low, _ = self.archive("low", {"low.c": LOW_C % state["source"], "generic/tune.h": "#define TUNE -1\n",
                                      "blob": str(state["blob"])})
        project.spec("low", f"Source0: file://{low}\nPatch0: tune\n# {state['comment']}",
                     prep="%setup -n low\n%patch0 -p1",
                     build="cc $CFLAGS -fPIC -DDEFINED=%number -Isite -Igeneric -I%{cmsdist_directory}/side -c low.c",
                     install=f"""
                         mkdir %i/lib %i/include
                         cc -shared low.o -o %i/lib/liblow.so
                         echo '#define LOW {state["spec"]}' > %i/include/low.h
                         for end in {" ".join(ENDS)}; do hosttool > %i$end; done
                         : {state["idle"]}
                     """)
        pinned, digest = self.archive("pinned", {"v": str(state["pin"])})
        project.write("bld.lock", json.dumps({"format": 1, "sources": {f"file://{pinned}": digest}}))
        loose, _ = self.archive("loose", {"v": str(state["local_archive"])})
        project.spec("data", f"Source0: file://{pinned}\nSource1: file://{loose}", install="""
            for archive in %{_sourcedir}/*; do tar -xOf $archive; done > %i/v
            cat /dev/null $(find %{cmsdist_directory}/side -name '*.txt') >> %i/v
        """)
        project.spec("top", "Requires: low\nBuildRequires: data", install="""
            printf '#include <low.h>\\nint low = LOW;\\n' > top.c
            cc $CFLAGS -I$LOW_ROOT/include -c top.c
            cp top.o $DATA_ROOT/v %i
            cksum < $LOW_ROOT/lib/liblow.so > %i/sum
        """)
        sources = {f"p.{ending}": frame.format("".join(line.format(top, end) for top in ("OWN", "LOW") for end in ENDS))
                   for ending, (_, frame, line) in PROGRAMS.items()}
        # Without a build id, which follows the pieces of a hash.
        compiles = [f"""{compiler} -O2 -DOWN='"%i"' -DLOW=\\"$LOW_ROOT\\" -Wl,--build-id=none"""
                    f" p.{ending} -o %i/p-{ending}"
                    for ending, (compiler, _, _) in PROGRAMS.items()]
        project.spec(self.holder, "Requires: low", sources, install="\n".join([*compiles, "cp $LOW_ROOT/x* %i"]))

    def names(self):
        return ["low", "data", "top", self.holder]

    def installed(self):
        return {name: built_files(self.project.prefix(name)) for name in self.names()}

    def run_programs(self, prefix):
        for ending in PROGRAMS:
            paths = output([prefix / f"p-{ending}"]).split()
            assert [open(path).read() for path in paths] == [f"{self.state['host_tool']}\n"] * 2 * len(ENDS), ending

    def build(self, counters, *options):
        packages = self.project.json("build", *self.names(), *options)["packages"]
        variants = {package["name"]: package["variants"][0] for package in packages if package["variants"][0]["level"]}
        for name, variant in variants.items():
            reason = variant["reason"]
            place = "in this root" if "this root" in reason else "from a cache" if "the cache" in reason else None
            counters[f"restamped {place or 'from an upstream root'}" if variant["result"] == "restamped"
                     else variant["result"]] += 1
            if variant["result"] == "built":
                audit = self.project.manifest(name, *options)["variants"][0]["audit"]
                counters["replayed compiles"] += audit["cache_hits"]
                counters["replayed links and tests"] += audit["other_hits"]
        counters["reused after a dependency was built"] += [variants[n]["result"] for n in ("low", "top")] == [
            "built", "reused"]
        return {variant["result"] for variant in variants.values()}

    def remove_earlier_builds(self, counters):
        current = [self.project.manifest(name)["hash"] for name in self.names()]
        earlier = [f"{p['name']}/{p['hash']}" for p in self.project.json("list")["packages"]
                   if p["hash"] not in current]
        if earlier:
            self.project.bld("remove", *earlier)
        self.project.bld("gc")
        counters["earlier names as links"] += sum(map(os.path.islink, self.project.root.glob("*/external/*/*")))

    def travel(self, way, counters):
        """Takes the stack to another place, or has it come back from there."""
        project = self.project
        inner = project.prefix(self.holder).relative_to(project.root)
        if "cache" in way:
            project.bld("cache", "push", *self.names(), "--key", "site.key")
            shutil.rmtree(project.root)
        if "edit" in way:
            self.state["comment"] += 10
            self.write()
        if "upstream" in way:
            self.build(counters, "--root", "there", "--upstream", "root")
            inner = project.prefix(self.holder, "--root", "there").relative_to(project.folder / "there")
        if "bundle" in way:
            project.bld("export", self.holder, "--out", "bundle")
            output([project.folder / "bundle/install.sh", project.folder / "there"])
        if "cache" not in way:
            project.root.rename(project.folder / "aside")
            self.run_programs(project.folder / "there" / inner)
            shutil.rmtree(project.folder / "there")
            (project.folder / "aside").rename(project.root)


def run_campaign(project, seed, share=slice(None), further_edits=8):
    """Makes each kind of edit in `share` once, and then some that may undo an earlier one. Returns the counters."""
    needs("gfortran")
    chance, counters = random.Random(seed), collections.Counter()
    stack = Stack(project, "h" * chance.randint(1, 16))
    project.bld("cache", "keygen", "site")
    always = ["comment", "host_remark", "idle"]
    steps = [(key, 1) for key in always + [key for key in stack.state if key not in always][share]]
    steps += [(way, None) for way in ("cache", "cache and edit", "upstream and edit", "bundle")]
    chance.shuffle(steps)
    steps += [(chance.choice(list(stack.state)), chance.randrange(4)) for _ in range(further_edits)]
    root, aside = project.root, project.folder / "aside"
    for step, (key, number) in enumerate([("spec", 0), *steps]):
        if number is None:
            stack.travel(key, counters)
        else:
            stack.state[key] = number
        stack.write()
        results = stack.build(counters)
        assert key != "unread" or results == {"reused"}
        if chance.random() < 0.5 or key == "comment":
            stack.remove_earlier_builds(counters)
        stack.run_programs(project.prefix(stack.holder))
        project.bld("verify", *(f"{name}/{project.manifest(name)['hash']}" for name in stack.names()))
        incremental = stack.installed()

        # Binaries name the root, so the clean one takes its place for a moment.
        root.rename(aside)
        stack.write(compile_cache=False)
        project.build(*stack.names(), "--cache", "none", env={"XDG_CACHE_HOME": str(project.folder / f"caches/{step}")})
        for name, files in stack.installed().items():
            assert differences(files, incremental[name]) == [], f"{name}, after step {step} of {steps}"
        shutil.rmtree(root)
        aside.rename(root)
        stack.write()
        counters["steps"] += 1
    return counters
