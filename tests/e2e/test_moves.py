"""A move is right, or it is refused with the file's name."""

import gzip
import json
import os
import re
import shutil
import subprocess
import tarfile
import urllib.parse
import zipfile

import pytest

from harness import needs, output

SHOW = '#include <stdio.h>\nint main(void) { return !fopen(DATA, "r"); }'


def move(project, *arguments, gone=None):
    """Through two dev areas, with each earlier root removed. Returns the prefix."""
    inner = project.prefix("pkg", *arguments).relative_to(project.root)
    project.bld("export", "pkg", "--out", "one", *arguments)
    shutil.rmtree(project.root)
    if gone:
        shutil.rmtree(gone)
    first, second = project.folder / "a-b.c", project.folder / "another/longer-area+1.2"
    output([project.folder / "one/install.sh", first])
    project.bld("export", "pkg", "--out", "two", "--root", first)
    shutil.rmtree(first)
    output([project.folder / "two/install.sh", second])
    project.bld("verify", "--root", second)
    return second / inner


def refusal(project):
    project.bld("export", "pkg", "--out", "one")
    done = subprocess.run([project.folder / "one/install.sh", project.folder / "area"], capture_output=True, text=True)
    assert done.returncode == 1 and not (project.folder / "area").exists()
    return done.stderr


def add_writer(project, code):
    project.spec("pkg", "", {"w.py": "import json, os, re, sys, urllib.parse\np = sys.argv[1]\n" + code},
                 install="python3 w.py %i > %i/out")
    project.build("pkg")


@pytest.mark.parametrize("upstream", [False, True])
@pytest.mark.parametrize("build", [
    r'cc -DDATA=\"$(pkg-config --variable=prefix dep)\" a.c', r'cc -DDATA=\"$(cat $DEP_ROOT/where)\" a.c',
    r'echo "#define DATA \"$(pkg-config --variable=prefix dep)\"" > config.h; cc -include config.h a.c'])
def test_a_path_from_a_dependencys_text_file(project, build, upstream):
    project.spec("dep", install=r"""
        mkdir -p %i/share/pkgconfig; echo %i > %i/where
        printf 'prefix=%i\nName: dep\nDescription: d\nVersion: 1\n' > %i/share/pkgconfig/dep.pc
    """)
    project.spec("pkg", "Requires: dep", {"a.c": SHOW}, build=build, install="cp a.out %i")
    arguments = ("--upstream", project.folder / "up") if upstream else ()
    if upstream:
        project.build("dep", "--root", "up")
    project.build("pkg", *arguments)
    assert output([move(project, *arguments, gone=upstream and project.folder / "up") / "a.out"]) == ""


@pytest.mark.parametrize("upstream", [False, True])
def test_a_runpath_from_a_dependency_with_another_padding(project, upstream):
    files = {"q.c": "int q(void) { return 0; }", "where.c": "#include <stdio.h>\nint main(void) { puts(LIB); }"}
    project.spec("dep", "", files, install="""
        mkdir -p %i/bin %i/lib; cc -shared -fPIC q.c -o %i/lib/libq.so; cc -DLIB='"%i/lib"' where.c -o %i/bin/where
    """)
    project.spec("pkg", "Requires: dep", {"a.c": "int q(void); int main(void) { return q(); }"},
                 build="cc a.c -lq -Wl,-rpath,$(where)", install="cp a.out %i")
    arguments = ("--upstream", project.folder / "up") if upstream else ()
    if upstream:
        project.build("dep", "--root", "up")
    else:
        project.configure(packages={"dep": {"padding": 200}})
    project.build("pkg", *arguments)
    program = move(project, *arguments, gone=upstream and project.folder / "up") / "a.out"
    assert re.fullmatch(r"\$ORIGIN/../../dep/[^:]*/lib\n", output(["patchelf", "--print-rpath", program]))
    output([program], env={})


@pytest.mark.parametrize("write, read", [
    ("re.escape(p)", lambda text, path: re.fullmatch(text, path)),
    ("json.dumps(p).replace('/', '\\\\/')", lambda text, path: json.loads(text) == path),
    ("urllib.parse.quote(p, safe='')", lambda text, path: urllib.parse.unquote(text) == path)])
def test_an_escaped_path(project, write, read):
    add_writer(project, f"print({write}, end='')")
    assert read((project.prefix("pkg") / "out").read_text(), str(project.prefix("pkg")))
    prefix = move(project)
    assert read((prefix / "out").read_text(), str(prefix))


@pytest.mark.parametrize("code", ["utf-16-le", "utf-32-le"])
def test_a_wide_string(project, code):
    add_writer(project, f"sys.stdout.buffer.write(p.encode('{code}'))")
    prefix = move(project)
    assert os.path.samefile((prefix / "out").read_bytes().decode(code), prefix)


@pytest.mark.parametrize("head", ["b'\\xd9' + bytes([len(p)])", "b'\\x0a' + bytes([len(p), 1])", "b's:%d:\"' % len(p)"])
def test_a_path_behind_its_length_keeps_that_length(project, head):
    add_writer(project, f"sys.stdout.buffer.write({head} + p.encode())")
    for prefix in (project.prefix("pkg"), None):
        prefix = prefix or move(project)
        data = (prefix / "out").read_bytes()
        p = data[data.index(b"/"):]
        assert data == eval(head) + p and os.path.samefile(p, prefix)


def test_paths_in_zip_and_gzip_files(project):
    needs("zip")
    project.spec("pkg", install="""
        mkdir app; echo 'print("%i")' > app/__main__.py; cp app/__main__.py w
        zip -0 %i/stored.zip w; zip -r %i/small.zip w app; gzip -c w > %i/w.gz; tar czf %i/w.tgz w
        python3 -m zipapp -c -p /usr/bin/python3 app -o %i/app.pyz
    """)
    project.build("pkg")
    prefix = move(project)
    texts = [zipfile.ZipFile(prefix / name).read("w") for name in ("stored.zip", "small.zip")]
    texts += [gzip.open(prefix / "w.gz").read(), tarfile.open(prefix / "w.tgz").extractfile("w").read()]
    for path in [text.decode().split('"')[1] for text in texts] + output([prefix / "app.pyz"]).split():
        assert os.path.samefile(path, prefix)


@pytest.mark.parametrize("install", ["echo %i | xz > %i/odd", "echo %i | fold -w 50 > %i/odd",
                                     "echo %i | gzip > w.gz; tar cf %i/odd w.gz"])
def test_what_cannot_be_mended_is_refused_by_name(project, install):
    project.spec("pkg", install=install)
    project.build("pkg")
    assert "cannot mend the paths in odd" in refusal(project)


def test_a_stale_path_in_a_manual_page_stops_no_move(project):
    project.spec("pkg", install="mkdir -p %i/share/man; echo %i | fold -w 50 | xz > %i/share/man/a.1.xz")
    project.build("pkg")
    assert (move(project) / "share/man/a.1.xz").exists()


def test_memory_does_not_grow_with_a_file(project):
    needs("prlimit")
    project.spec("pkg", install="(echo %i; head -c 300M /dev/zero | tr '\\0' x) > %i/big")
    limit = ["prlimit", "--data=250000000"]
    for command in (["build", "pkg"], ["export", "pkg", "--out", "out"]):
        output([*limit, project.program, *command], cwd=project.folder, env=project.env)
    output([*limit, project.folder / "out/install.sh", project.folder / "area"])
    [big] = project.folder.glob("area/*/*/pkg/*/big")
    with big.open() as file:
        assert file.readline() == f"{big.parent}\n"
