"""What the tests of caches, bundles and relocation share."""

import os
import shutil
import subprocess

from harness import NOBODY, needs, output

STRANGER = NOBODY - 1
ODD_NAME = "Zoë's dépôt #1 (100%41?) $HOME"
# All that install.sh may use, beside curl or wget.
TOOLS = "sh cat chmod cp dirname mktemp readlink rm sha256sum uname".split()


class Machine:
    """A user's view of another machine."""

    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        self.user = {"user": STRANGER, "group": STRANGER, "extra_groups": []} if os.geteuid() == 0 else {}
        self.env = {"PATH": str(folder / "bin"), "HOME": str(self.home), "TMPDIR": str(folder / "tmp")}
        folder.chmod(0o755)
        for name in ("bin", "home", "tmp"):
            (folder / name).mkdir()
            (folder / name).chmod(0o777)
        self.add(*TOOLS)

    def add(self, *tools):
        needs(*tools)
        for tool in tools:
            (self.folder / "bin" / tool).symlink_to(shutil.which(tool))

    def start(self, *argv, **options):
        return subprocess.Popen(argv, cwd=self.home, env=self.env, text=True, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, **self.user, **options)

    def run(self, *argv, status=0):
        process = self.start(*argv)
        text = process.communicate()[0]
        assert process.returncode == status, text
        assert os.listdir(self.folder / "tmp") == []
        return text


def path_of_length(folder, length):
    path = folder / ("p" * (length - len(str(folder)) - 1))
    assert len(str(path)) == length
    return path


def push(project, *arguments, key="site", **options):
    """Returns {(package, level): result}."""
    pushed = project.json("cache", "push", *arguments, "--key", f"{key}.key", **options)
    return {(variant["package"], variant["level"]): variant["result"] for variant in pushed["variants"]}


def files_naming(folder, text):
    return [path for path in folder.rglob("*")
            if (os.fsencode(text) in os.fsencode(os.readlink(path)) if path.is_symlink()
                else path.is_file() and os.fsencode(text) in path.read_bytes())]


def flip_byte(path, at=None):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if at is None else at] ^= 1
    path.write_bytes(data)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-20])


def preload(project, source):
    """The environment in which that C source stands in for functions of libc."""
    library = project.folder / "preload.so"
    output(["gcc", "-shared", "-fPIC", project.write("preload.c", source), "-o", library])
    return {"LD_PRELOAD": str(library)}


def make_host_library(project, version):
    """host/lib/libhost.so, whose one function has that symbol version."""
    source = project.write("host/host.c", "int host(void) { return 0; }")
    script = project.write("host/host.map", f"{version} {{ global: host; }};")
    library = project.folder / "host/lib/libhost.so"
    library.parent.mkdir(exist_ok=True)
    output(["cc", "-shared", "-fPIC", source, f"-Wl,--version-script={script},-soname,libhost.so", "-o", library])
    return library


def add_guest(project, **settings):
    """A package that links libhost.so, which the host provides."""
    library = make_host_library(project, "HOST_2")
    project.configure(system={"host": {"prefix": "host", "version": "1"}}, **settings)
    project.spec("guest", "Requires: host", install="""
        mkdir %i/bin
        echo 'int host(void); int main(void) { return host(); }' > guest.c
        cc $CFLAGS guest.c -L$HOST_ROOT/lib -lhost -o %i/bin/guest
    """)
    return library


def add_cut_path(project):
    """A package whose program holds the root in pieces: its end becomes part of an instruction."""
    project.spec("cut", "", {"cut.c": """
        #include <stdio.h>
        #include <string.h>
        __attribute__((noinline)) void get(char *path) { strcpy(path, "root: " ROOT); }
        int main(void) { char path[200]; get(path); return puts(path) < 0; }
    """}, install="""
        mkdir %i/bin
        cc $CFLAGS -DROOT='"%{instroot}"' cut.c -o %i/bin/cut
    """)
