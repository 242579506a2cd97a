"""Hard links, modes, file times and compiled Python files, on every way by which a package reaches a root."""

import os
import shutil
import tarfile

from harness import V2, V3, output
from moving import push

INSTALL = """
    mkdir -p %i/{bin,lib,libexec/tools,share}
    cc $CFLAGS -shared -fPIC q.c -o %i/lib/libq.so
    cc $CFLAGS -DHOME='"%i"' p.c -L%i/lib -lq -o %i/bin/p
    for name in a b c; do ln %i/bin/p %i/libexec/tools/$name; done
    cd %i/share
    echo %i > z.source; ln z.source z.link; cp z.source z.copy
    echo $BLD_BUILD_LEVEL > a.compiled
    for mode in 444 555 600; do install -m $mode z.source mode.$mode; done
    for name in timed hashed stale old; do echo 'N = 1' > $name.py; done
    touch -d 2001-02-03 *.py
    python3 -m compileall -q --invalidation-mode timestamp timed.py stale.py
    python3 -m compileall -q hashed.py
    echo 'N = 2' > stale.py
    python3 -c 'import os, struct; open("old.pyc", "wb").write(struct.pack(
        "<H2sIQ", 3379, b"\\r\\n", int(os.stat("old.py").st_mtime), 6))'
"""


def check(prefix):
    for tree in (prefix, prefix / "variants" / V3):
        share = tree / "share"
        tools = tree / (".libexec.baseline" if tree == prefix else "libexec") / "tools"
        assert len({(tools / name).stat().st_ino for name in "abc"}) == 1
        assert (share / "z.link").samefile(share / "z.source") and not (share / "z.copy").samefile(share / "z.source")
        assert (share / "a.compiled").stat().st_mtime_ns >= (share / "z.source").stat().st_mtime_ns
        assert all((share / f"mode.{mode:o}").stat().st_mode & 0o777 == mode for mode in (0o444, 0o555, 0o600))
    log = output(["bash", "-c", "/usr/bin/python3 -Bvc 'import timed, hashed, stale; assert stale.N == 2' 2>&1"],
                 cwd=prefix / "share")
    assert all(f"matches {prefix}/share/{name}.py" in log for name in ("timed", "hashed"))
    assert not list(prefix.glob("share/__pycache__/stale*"))


def test_they_last_through_a_restamp_a_cache_a_bundle_and_an_archive(project):
    project.configure(levels=[V2, V3], cache="cache", trust=["site.pub"])
    project.bld("cache", "keygen", "site")
    files = {"q.c": "int q(void) { return 0; }", "p.c": "int q(void); char *home = HOME;\n"
             "#ifdef __AVX2__\nint wide = 1;\n#endif\nint main(void) { return q(); }"}
    for header in ("## VECTORIZE", "## VECTORIZE\n# a comment"):
        project.spec("pkg", header, files, install=INSTALL)
        results = project.build("pkg")
        check(project.prefix("pkg"))
    assert set(results.values()) == {"restamped"}
    inner = project.prefix("pkg").relative_to(project.root)
    times = {path: path.stat().st_mtime_ns for path in project.prefix("pkg").rglob("*")}

    push(project, "pkg")
    assert set(project.build("pkg", "--root", "second").values()) == {"downloaded"}
    project.bld("verify", "--root", "second")
    project.bld("export", "pkg", "--out", "bundle")
    umask = os.umask(0o077)
    try:
        project.bld("export", "pkg", "--format", "tar", "--at", project.folder / "unpacked", "--out", "all.tar")
    finally:
        os.umask(umask)
    assert times == {path: path.stat().st_mtime_ns for path in times}
    shutil.rmtree(project.root)
    output([project.folder / "bundle/install.sh", project.folder / "area"])
    (project.folder / "unpacked").mkdir()
    output(["tar", "-xf", "../all.tar"], cwd=project.folder / "unpacked")
    for root in ("second", "area", "unpacked"):
        prefix = project.folder / root / inner
        check(prefix)
        assert (prefix / "share/z.link").read_text().startswith(str(prefix.parent))
        output([prefix / "libexec/tools/b"], env={})
    assert (project.folder / "area" / inner / "share/old.py").stat().st_mtime == 981158400
    project.bld("verify", "--root", "unpacked")
    with tarfile.open(project.folder / "all.tar") as archive:
        assert all(entry.mode & 0o004 for entry in archive if not entry.name.endswith("mode.600"))
        assert all(os.path.dirname(entry.linkname) == os.path.dirname(entry.name) for entry in archive if entry.islnk())
