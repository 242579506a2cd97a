"""File systems that refuse what a local disk allows."""

import tarfile

from harness import output

NO_LINKS_BETWEEN_FOLDERS = """
    #define _GNU_SOURCE
    #include <errno.h>
    #include <fcntl.h>
    #include <string.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int linkat(int here, const char *from, int there, const char *to, int flags) {
      long folder = strrchr(from, '/') - from;
      if (folder == strrchr(to, '/') - to && !strncmp(from, to, folder))
        return syscall(SYS_linkat, here, from, there, to, flags);
      errno = EXDEV;
      return -1;
    }
    int link(const char *from, const char *to) { return linkat(AT_FDCWD, from, AT_FDCWD, to, 0); }
"""


def test_hard_links_are_copied_where_they_are_refused_between_folders_as_on_afs(project):
    output(["cc", "-shared", "-fPIC", project.write("afs.c", NO_LINKS_BETWEEN_FOLDERS), "-o", "afs.so"],
           cwd=project.folder)
    project.env["LD_PRELOAD"] = str(project.folder / "afs.so")
    tool = project.write("tool", "#!/bin/sh\necho works\n")
    tool.chmod(0o755)
    with tarfile.open(project.folder / "p.tar", "w") as archive:
        archive.add(tool, "p/a/tool")
        for name in "p/a/near", "p/b/far":
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.LNKTYPE, "p/a/tool"
            archive.addfile(entry)
    project.spec("p", f"Source: {project.folder.as_uri()}/p.tar", prep="%setup -n p",
                 install="{ a/near; b/far; } > %i/said")
    project.build("p")
    project.bld("export", "p", "--format", "tar", "--at", "/opt/site", "--out", "p.tgz")
    assert (project.prefix("p") / "said").read_text() == "works\nworks\n"
