"""Early cutoff: what is restamped equals a real build, and all else is built."""

import os
import random
import shutil
import signal
import textwrap

import pytest

from harness import V2, V3, needs_level, output
from trees import content_of, digest

LIBRARY = {"name.c": 'const char *name(void) { return PREFIX; }\nint number(void) { return NUMBER; }\n'}
PROGRAM = {"main.c": """
    #include <stdio.h>
    const char *name(void); int number(void);
    int main(void) { return printf("%s %s %d\\n", PREFIX, name(), number()) < 0; }
"""}


def add_low(project, comment="", number="1", more="", header=""):
    project.spec("low", f"## VECTORIZE\n{header}\n# {comment}\n## SED name.c s/const/const /", LIBRARY, install=f"""
        # {comment}
        mkdir %i/lib
        cc $CFLAGS -g -shared -fPIC -DPREFIX='"%i"' -DNUMBER={number} name.c -o %i/lib/liblow.so
        echo %i >%i/where
        {more}
    """)


def add_stack(project):
    project.configure(levels=[V2, V3])
    add_low(project)
    project.spec("tool", "Requires: low", install="""
        mkdir %i/bin; printf '#!/bin/sh\\ncat %%s/where\\n' $LOW_ROOT >%i/bin/tool; chmod +x %i/bin/tool
        ln -s $LOW_ROOT/where %i/link-to-%{v}
    """, post="echo %i >>$RPM_INSTALL_PREFIX/tools-%{v}")
    project.spec("top", "## VECTORIZE\nRequires: low\nBuildRequires: tool", PROGRAM, install="""
        mkdir %i/bin; tool >%i/said
        cc $CFLAGS -DPREFIX='"%i"' main.c -L$LOW_ROOT/lib -llow -o %i/bin/top
    """, check="top")


def results(project, *arguments):
    by_name = {}
    for (name, _), result in project.build(*arguments).items():
        by_name.setdefault(name, []).append(result)
    return by_name


def assert_equal_to_a_real_build(project, *names):
    """Builds them again in the same place."""
    restamped = {name: content_of(project.prefix(name)) for name in names}
    project.bld("verify", *names)
    project.bld("build", "--rebuild", *names)
    assert {name: content_of(project.prefix(name)) for name in names} == restamped


def test_a_comment_builds_nothing_and_the_earlier_prefixes_can_go(project):
    add_stack(project)
    project.build("top")
    earlier = {name: project.manifest(name)["hash"] for name in ("low", "tool", "top")}
    add_low(project, comment="two lines\n        # now")
    done = project.bld("build", "top", "-j", "3")
    assert done.stdout.count(" restamped  ") == 5 and ": install\n" not in done.stderr
    assert f"top was restamped from {earlier['top'][:8]} in this root." in done.stdout
    assert f"restamped from {earlier['low'][:8]}" in project.bld("explain", "low").stdout
    project.bld("remove", *[f"{name}/{old}" for name, old in earlier.items()])
    said = project.bld("run", "top", "--level", V2, "--", "top").stdout.split()
    assert [os.path.realpath(path) for path in said[:2]] == [str(project.prefix("top")), str(project.prefix("low"))]
    assert_equal_to_a_real_build(project, "low", "tool", "top")


def test_the_same_output_spares_the_dependents_level_by_level(project):
    add_stack(project)
    project.build("top")
    add_low(project, more="true")
    assert results(project, "top") == {"low": ["built"] * 2, "tool": ["restamped"], "top": ["restamped"] * 2}
    add_low(project, number=f"$([ $BLD_BUILD_LEVEL = {V2} ] && echo 1 || echo 2)")
    [top] = [package for package in project.json("build", "top")["packages"] if package["name"] == "top"]
    assert [variant["action"] for variant in top["variants"]] == ["restamp", "build"]
    assert top["variants"][1]["not_restamped"] == "the files of low have changed"
    add_low(project, comment="new")
    assert set(project.build("top", "--no-cutoff").values()) == {"built"}


def test_it_makes_no_difference_where_the_same_archive_came_from(project):
    archive = project.archive("copy", {"text": "1"}, top="pkg-1.0")
    pin = digest(archive)
    header = f"Source0: file://{project.folder}/no.tgz\n## SHA256 0 {pin}\n## ALTERNATE 0 file://{archive} {pin}"
    for comment, result in ("from the alternate", "built"), ("from the download cache", "restamped"):
        project.spec("pkg", header, prep="%setup -n pkg-1.0", install=f"# {comment}\ncp text %i/")
        assert set(project.build("pkg").values()) == {result}


def test_a_higher_level_of_a_dependency_is_hidden_unless_the_spec_names_it(project):
    project.configure(levels=[V2, V3])
    project.spec("dep", "## VECTORIZE", install="echo $BLD_BUILD_LEVEL >%i/file")
    project.spec("blind", "Requires: dep", {"look": "cat $DEP_ROOT/*/*/file"}, install="sh look >%i/seen || :")
    project.spec("open", "Requires: dep", install="cp $DEP_X86_64_V3_ROOT/file %i/seen")
    project.build("blind", "open")
    project.spec("dep", "## VECTORIZE", install="echo ${BLD_BUILD_LEVEL/v3/new} >%i/file")
    assert results(project, "blind", "open") == {"dep": ["built"] * 2, "blind": ["restamped"], "open": ["built"]}
    assert [(project.prefix(name) / "seen").read_text() for name in ("blind", "open")] == ["", "x86-64-new\n"]


HIDING = {
    "gzip": "echo $P | gzip >file.gz",
    "xz in tar": "echo $P | xz >a.xz; tar cf file.tar a.xz; rm a.xz",
    "zlib": "python3 -c 'import sys, zlib; sys.stdout.buffer.write(zlib.compress(sys.argv[1].encode()))' $P >file",
    "cut short": "echo id-${H:0:7} >file",
    "cut very short": "echo id ${H:0:4} >file",
    "split": "echo $H | fold -w 3 >file",
    "capitals": "echo ${H^^} >file",
    "base64": "echo $P | base64 >file",
    "digest": "echo $P >a; sha256sum a >file",
    "short digest": "echo $P | md5sum | sed 's/^/a1/' | cut -c1-10 >file",
    "record": "echo a,sha256=$(echo $P | openssl dgst -sha256 -binary | base64 | tr -d =),5 >file",
    **{name: f"echo $P | openssl dgst -{name} -binary | base64 -w0 >file; echo >>file"
       for name in ("md5", "sha1", "sha512")},
    "digest in code": """echo "char d[] = \\"$(echo $P | md5sum)\\";" | cc -shared -xc - -o file""",
    "name": "touch ${H:3:9}",
    "wide": "echo $H | iconv -t utf-16le >file",
    "pyc": "echo \"p = '$P'\" >m.py; python3 -m compileall --invalidation-mode timestamp -q m.py",
    "pickle": "python3 -c \"import pickle, zlib; pickle.dump([zlib.compress(b'$P')], open('file', 'wb'))\"",
    "debug": "echo \"int f;\" >f.c; cc -g -gz -c $P/f.c",
    "dependency": "echo ${DEP_VERSION:4:12} >file",
}


def test_a_hidden_hash_means_a_build(project):
    names = {f"p{number}": way for number, way in enumerate(HIDING)}
    project.spec("dep")
    for name, way in names.items():
        project.spec(name, "Requires: dep", {"hide": f"P=$1 H=${{1##*-}}; cd $P; {HIDING[way]}"},
                     install="bash hide %i")
    project.spec("sum", "Requires: dep", install="echo %i | cksum >%i/file")
    project.spec("honest", "Requires: dep", {"data": "id 0123abcd4567ef89\n\x01\x02\x03\x04", "old.txt": "a1b2c3d4e5"},
                 install="cp data %i; gzip -n <old.txt >%i/old.gz; printf '\\0%%s\\0' %i >%i/path\n"
                         "for tag in CXX FC; do echo lt_prog_compiler_static_$tag=; done >%i/script\n"
                         "echo 'short t[] = {0x6630, 0x6631, 0x6633, 0x6637, 0x6638};' | cc -shared -xc - -o %i/table")
    project.build("sum", "honest", *names)
    project.spec("dep", "# A comment.")
    found = results(project, "sum", "honest", *names)
    assert {names.get(name, name) for name in found if found[name] == ["restamped"]} == {"dep", "honest"}
    assert "not restamped: file.gz holds a hash in an archive" in project.bld("explain", "p0").stdout


def test_python_packages_are_restamped(project):
    record = """
        import base64, hashlib, pathlib
        for name in ("plain.py", "named.py", "edited.py"):
            data = pathlib.Path(name).read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            print(f"{name},sha256={digest},{len(data)}", end="\\r\\n")
    """
    project.spec("dep")
    project.spec("p", "Requires: dep", {"record.py": textwrap.dedent(record)}, install="""
        script=$PWD/record.py; cd %i; mkdir p-1.dist-info
        echo 'words = "d4", "e5"' >plain.py; echo 'prefix = "%i"' >named.py; echo '#!%i/python' >edited.py
        python3 -c 'import pickle; pickle.dump({n: ("text", 0.5, [n] * 9) for n in range(300)}, open("data", "wb"))'
        python3 -m compileall -q .; python3 $script >p-1.dist-info/RECORD
        echo '#!/usr/bin/env python' >edited.py""")
    project.build("p")
    project.spec("dep", "# A comment.")
    assert results(project, "p")["p"] == ["restamped"]
    prefix = project.prefix("p")
    rows = (prefix / "p-1.dist-info/RECORD").read_bytes().split(b"\r\n")
    assert rows[0].startswith(b"plain.py,sha256=") and rows[1:] == [b"named.py,,", b"edited.py,,", b""]
    assert_equal_to_a_real_build(project, "p")
    said = output(["sh", "-c", "/usr/bin/python3 -Euvc 'import plain, named, edited; print(named.prefix)' 2>&1"],
                  cwd=prefix)
    assert f"matches {prefix}/plain.py" in said and f"\n{prefix}\n" in said and "# created" in said
    assert "4 of 4 packages are intact" in project.bld("verify", "p").stdout


def test_a_line_of_a_string_is_no_comment(project):
    for word in ("one", "two"):
        project.spec("p", install=f"echo '\n#{word}\n' >%i/a\ncat >%i/b <<E\n#{word}\nE")
        assert results(project, "p") == {"p": ["built"]}


def test_what_the_build_read_is_checked_first(project):
    project.write("specs/setting.file", "1")
    project.spec("p", install="cp %{cmsdist_directory}/setting.file %i")
    project.spec("user", "Requires: p", install="echo %i >%i/file")
    project.build("user")
    project.write("specs/setting.file", "2")
    project.spec("p", "# A comment.", install="cp %{cmsdist_directory}/setting.file %i")
    assert "p was not restamped: the spec folder's setting.file has changed." in project.bld("build", "user").stdout
    assert (project.prefix("p") / "setting.file").read_text() == "2"


def test_a_damaged_prefix_or_a_build_with_the_network_is_no_source(project):
    project.spec("p", install="echo right >%i/file")
    project.spec("n", "## NETWORK\nRequires: p")
    project.build("n")
    (project.prefix("p") / "file").write_text("wrong\n")
    project.spec("p", "# A comment.", install="echo right >%i/file")
    assert results(project, "n") == {"p": ["built"], "n": ["built"]}


@pytest.mark.parametrize("place", ["cache", "upstream"])
def test_the_earlier_files_may_be_elsewhere(project, place):
    needs_level(V3)
    add_stack(project)
    project.build("top", "--root", "central")
    options = ["--upstream", "central"]
    if place == "cache":
        project.bld("cache", "keygen", "site")
        project.bld("cache", "push", "top", "tool", "--root", "central", "--key", "site.key")
        options = ["--trust", "site.pub"]
    add_low(project, comment="new")
    assert set(project.build("top", *options).values()) == {"restamped"}
    shutil.rmtree(project.folder / "central")
    project.bld("verify")
    project.bld("export", "top", "--out", "bundle")
    shutil.rmtree(project.root)
    output([project.folder / "bundle/install.sh", project.folder / "area"])
    said = output(["bash", "-c", ". area/env.sh; top"], cwd=project.folder).split()
    assert all(os.path.isdir(path) and path.endswith(V3) for path in said[:2])


def test_an_untrusted_cache_is_no_source(project):
    project.spec("p", install="echo %i >%i/file")
    project.build("p", "--root", "other")
    project.bld("cache", "keygen", "site")
    project.bld("cache", "push", "p", "--root", "other", "--key", "site.key")
    project.spec("p", "# A comment.", install="echo %i >%i/file")
    assert results(project, "p") == {"p": ["built"]}


def test_a_kill_at_any_step_loses_nothing(project):
    add_stack(project)
    project.build("top")
    for step in range(1, 8):
        add_low(project, comment=f"step {step}")
        with project.start("build", "top") as process:
            for _ in range(step):
                process.stderr.readline()
            process.send_signal(signal.SIGKILL)
        assert "built" not in project.build("top").values()
    project.bld("verify")


def test_after_random_edits_each_restamped_package_equals_a_real_build(project):
    add_stack(project)
    project.build("top")
    chance, low, seen = random.Random(int(os.environ.get("SEED", 1))), {}, set()
    edits = [("comment", "round {}"), ("more", ": {}"), ("number", "{}"), ("more", "echo {} >%i/extra"),
             ("header", "## INITENV SET WORD {}"), ("header", "%define unused {}")]
    for round in range(2, 2 + int(os.environ.get("ROUNDS", 6))):
        for key, text in chance.sample(edits, chance.randint(1, 2)) if round > 3 else [edits[round - 2]]:
            low[key] = text.format(round)
        add_low(project, **low)
        found = results(project, "top")
        seen |= {(name, *found[name]) for name in found}
        if names := [name for name in found if "restamped" in found[name]]:
            assert_equal_to_a_real_build(project, *names)
    assert {("low", "restamped", "restamped"), ("top", "restamped", "restamped"), ("top", "built", "built")} <= seen


def test_a_slow_prep_is_kept_unless_it_holds_a_path(project):
    for step in ("first", "second"):
        project.spec("plain", "## SED file s/given/made/", {"file": "given\n"}, prep="%setup -n plain-1.0\nsleep 2",
                     install=f"cp file %i/{step}")
        project.spec("named", prep="sleep 2; echo %i >file", install=f"cp file %i/{step}")
        project.build("plain", "named")
    assert "%prep is that of an earlier build" in project.bld("log", "plain").stdout
    assert "%prep is not kept for the next build: its files name a prefix" in project.bld("log", "named").stdout
    assert (project.prefix("plain") / "second").read_text() == "made\n"
    assert (project.prefix("named") / "second").read_text() == f"{project.prefix('named')}\n"


def test_a_prep_that_configures_is_not_traced(project):
    project.spec("pkg", files={"configure": "#!/bin/sh\ngrep TracerPid /proc/self/status > tracer"},
                 prep="%setup\n./configure", install="cp tracer %i")
    project.build("pkg")
    assert (project.prefix("pkg") / "tracer").read_text().split() == ["TracerPid:", "0"]
