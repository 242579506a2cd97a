"""After any edit, an incremental build equals a clean one. BLD_SEEDS=N tries N seeds."""

import hashlib
import json
import os
import random
import shutil

import pytest

from harness import V2, V3
from host_overlay import overlay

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

    def __init__(self, project):
        self.project = project
        self.state = dict.fromkeys(["source", "blob", "pin", "patch", "spec", "comment", "side", "listed", "unread",
                                    "define", "host", "host_extra", "twin", "local_archive", "vectorize"], 0)
        overlay(project, include="/usr/local/include")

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
        project.configure(levels=[V2, V3], defines={"number": str(state["define"])},
                          packages={"low": {"vectorize": state["vectorize"] % 2 == 0}}, **settings)
        project.write("host/include/host.h", f"#define HOST {state['host']}\n")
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

    def installed(self):
        """Each variant's files, with their digests."""
        return {(name, variant["level"]): variant["files"]
                for name in ("low", "data", "top") for variant in self.project.manifest(name)["variants"]}


@pytest.mark.parametrize("seed", range(int(os.environ.get("BLD_SEEDS", 1))))
def test_an_incremental_build_equals_a_clean_one(project, seed):
    chance = random.Random(seed)
    stack = Stack(project)
    # Each kind of edit once, and then some that may undo an earlier one.
    edits = [(key, 1) for key in chance.sample(list(stack.state), len(stack.state))]
    edits += [(chance.choice(list(stack.state)), chance.randrange(4)) for _ in range(8)]
    root, aside = project.root, project.folder / "aside"
    for step, (key, number) in enumerate([("spec", 0), *edits]):
        stack.state[key] = number
        stack.write()
        results = project.build("top", "data")
        incremental = stack.installed()
        assert key != "unread" or set(results.values()) == {"reused"}

        # Binaries name the root, so the clean one takes its place for a moment.
        root.rename(aside)
        stack.write(compile_cache=False)
        project.build("top", "data", env={"XDG_CACHE_HOME": str(project.folder / f"caches/{step}")})
        assert stack.installed() == incremental, f"after step {step} of {edits}"
        shutil.rmtree(root)
        aside.rename(root)
