"""Samples of what a release stores. `BLD=PROGRAM python3 stored.py FILE` writes those of that bld to a new FILE.

A root names its own path, and a hash covers the host. So bld runs in a mount namespace that has the sample at HOME,
and an invented distribution, binutils and glibc.
"""

import base64
import json
import os
import shutil
import sys
from pathlib import Path

from harness import BLD, V2, V3, Project, needs, output, scratch_folder

HOME = Path("/var/opt/sample")
ENTER = f"""
    #!/bin/sh
    [ "$1" = --inside ] || exec unshare -rm "$0" --inside "$@"
    set -e
    shift
    mount --bind "$(dirname "$0")" {HOME.parent}
    cd {HOME}
    mount --bind host/os-release /etc/os-release
    mount --bind host/getconf /usr/bin/getconf
    exec "$@"
"""
WHEN = (1e9, 1e9)


class Sample(Project):
    """A project that bld sees at HOME."""

    def __init__(self, folder, program=BLD):
        needs("unshare", "mount")
        (folder / HOME.name).mkdir()
        super().__init__(folder / HOME.name)
        self.real_program = program
        self.program = self.script("../enter", ENTER).resolve()
        self.env["HOME"] = str(HOME / "home")

    def script(self, name, text):
        path = self.write(name, text)
        path.chmod(0o755)
        return path

    def start(self, *arguments, **options):
        return super().start(self.real_program, *arguments, **options)

    def run(self, *argv):
        return output([self.program, *argv], env=self.env)

    def restore(self, file):
        """One JSON object a line, for each folder, link and file. All get the same time."""
        entries = [json.loads(line) for line in file.read_text().splitlines()]
        for entry in entries:
            path = self.folder / entry["path"]
            if "link" in entry:
                path.symlink_to(entry["link"])
            elif "mode" not in entry:
                path.mkdir(exist_ok=True)
            else:
                path.write_bytes(entry["text"].encode() if "text" in entry else base64.b64decode(entry["base64"]))
                path.chmod(entry["mode"])
        for entry in entries:
            os.utime(self.folder / entry["path"], WHEN, follow_symlinks=False)

    def save(self, file):
        with open(file, "x") as out:
            for path in sorted(self.folder.rglob("*")):
                entry = {"path": str(path.relative_to(self.folder))}
                if path.is_symlink():
                    entry["link"] = os.readlink(path)
                elif path.is_file():
                    entry["mode"] = path.stat().st_mode & 0o777
                    try:
                        entry["text"] = path.read_bytes().decode()
                    except UnicodeDecodeError:
                        entry["base64"] = base64.b64encode(path.read_bytes()).decode()
                print(json.dumps(entry), file=out)


def describe(sample):
    """`top` has two levels, a toolfile and a %post. It needs `low`, whose source only the lock file pins."""
    sample.write("host/os-release", "ID=sample\nVERSION_ID=1\n")
    sample.script("host/getconf", "#!/bin/sh\necho glibc 2.36\n")
    sample.script("host/bin/ld", "#!/bin/sh\necho ld 2.40\n")
    sample.configure(levels=[V2, V3], cache="cache", trust="site.pub", toolfiles=["toolfiles"], compile_cache=False,
                     system={"gcc": {"prefix": "host", "version": "12.2.0"}})
    sample.write("words.txt", "low's words\n")
    sample.write("toolfiles/top.xml", '<tool name="top" base="@TOOL_ROOT@"/>\n')
    sample.spec("low", f"Source0: file://{HOME}/words.txt", install="cp %{_sourcedir}/words.txt %i")
    sample.spec("top", "Requires: low\n## VECTORIZE", install=r"""
        mkdir %i/bin
        printf '#!/bin/sh\necho %%s\ncat %%s/words.txt\n' $BLD_BUILD_LEVEL $LOW_ROOT > %i/bin/top
        chmod 755 %i/bin/top
        ln -s top %i/bin/link
        printf 'data\0%%s\0' %i > %i/data
    """, post="echo %i > $RPM_INSTALL_PREFIX/note")


def make_sample(folder, file):
    shutil.copytree(BLD.parent / "libexec", folder / "tool/libexec")
    sample = Sample(folder, shutil.copy(BLD, folder / "tool"))
    # Stand-ins for the two static programs, which have megabytes. This launcher always chooses the baseline.
    sample.script("../tool/libexec/bld-launcher", "#!/bin/sh\n")
    sample.script("../tool/libexec/bld-installer", '#!/bin/sh\nexec "$BLD_INSTALLER" "$@"\n')
    sample.env["BLD_INSTALLER"] = str(BLD.parent / "libexec/bld-installer")
    describe(sample)
    sample.bld("cache", "keygen", "site")
    sample.bld("lock", "top")
    sample.build("top")
    sample.bld("cache", "push", "top", "--key", "site.key")
    sample.bld("export", "top", "--out", "out")
    # That makes the root a dev area too.
    sample.run("out/install.sh", "root")
    output(["rm", "-r", "home", "site.key", "root/.bld/locks", "-f", "root/.bld/reserve"], cwd=sample.folder)
    sample.save(file)


if __name__ == "__main__":
    with scratch_folder() as scratch:
        make_sample(scratch, sys.argv[1])
