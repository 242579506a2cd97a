"""A restamped package has an earlier build's bytes, and every path in them leads to equal files."""

import os
import shutil
import signal
import textwrap

import pytest

from harness import V2, V3, needs_level, output
from trees import built_files, digest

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
        ln -s $LOW_ROOT/where %i/link
    """, post="echo %i >>$RPM_INSTALL_PREFIX/tools")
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
    restamped = {name: built_files(project.prefix(name)) for name in names}
    project.bld("verify", *names)
    project.bld("build", "--rebuild", *names)
    assert {name: built_files(project.prefix(name)) for name in names} == restamped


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


def test_the_same_output_spares_the_dependents(project):
    add_stack(project)
    project.build("top")
    add_low(project, more="true")
    assert results(project, "top") == {"low": ["built"] * 2, "tool": ["restamped"], "top": ["restamped"] * 2}
    add_low(project, comment="new")
    assert set(project.build("top", "--no-cutoff").values()) == {"built"}


def test_a_level_that_is_dropped_is_not_left_behind_an_earlier_name(project):
    add_stack(project)
    project.build("top")
    add_low(project, "a comment")
    assert results(project, "top")["low"] == ["restamped"] * 2
    project.configure(levels=[V2, V3], packages={"low": {"vectorize": False}})
    assert results(project, "top")["low"] == ["built"]
    project.bld("verify", *(f"{name}/{project.manifest(name)['hash']}" for name in ("low", "top")))


def test_an_earlier_prefix_with_another_higher_level_means_a_build(project):
    add_stack(project)
    project.build("top")
    add_low(project, number=f"$([ $BLD_BUILD_LEVEL = {V2} ] && echo 1 || echo 2)")
    packages = {package["name"]: package["variants"] for package in project.json("build", "top")["packages"]}
    assert "which has other files" in packages["tool"][0]["not_restamped"]
    assert [variant["not_restamped"] for variant in packages["top"]] == ["the files of low have changed"] * 2


def test_the_bytes_stay_and_are_stored_once(project):
    add_stack(project)
    project.build("top")
    earlier, program = project.prefix("low"), project.prefix("top") / ".bin.baseline/top"
    add_low(project, comment="new")
    project.build("top")
    assert (project.prefix("top") / ".bin.baseline/top").samefile(program)
    assert (project.prefix("low") / "where").read_text() == f"{earlier}\n"


def test_names_follow_through_edits_removals_and_an_edit_that_is_undone(project):
    def step(comment):
        before = [f"{package['name']}/{package['hash']}" for package in project.json("list")["packages"]]
        add_low(project, comment=comment)
        assert set(project.build("top", "tool").values()) == {"restamped"}
        project.bld("remove", *before)
        project.bld("gc")
        project.bld("verify")
        assert os.path.realpath(project.bld("run", "tool", "--", "tool").stdout.strip()) == str(project.prefix("low"))

    add_stack(project)
    project.build("top")
    for comment in ("one", "two", "", "three"):
        step(comment)
    assert len(list(project.prefix("low").parent.iterdir())) == 2
    project.bld("remove", "low", "--dependents")
    assert list(project.root.glob("*/external/*/*")) == []


@pytest.mark.parametrize("remove", [False, True])
def test_a_package_is_built_against_a_restamped_one(project, remove):
    config = 'echo "-L%i/lib -Wl,-rpath,%i/lib -llow" >%i/libs'
    add_low(project, more=config)
    project.spec("mid", "Requires: low", {"m.c": "int number(void); int mid(void) { return number(); }"},
                 install="mkdir %i/lib; cc -shared -fPIC m.c $(cat $LOW_ROOT/libs) -o %i/lib/libmid.so")
    project.build("mid")
    earlier = [f"{name}/{project.manifest(name)['hash']}" for name in ("low", "mid")]
    add_low(project, comment="new", more=config)
    assert set(project.build("mid").values()) == {"restamped"}
    if remove:
        project.bld("remove", *earlier)
    project.spec("top", "Requires: mid", PROGRAM, check="top", install="""
        mkdir %i/bin; cp $(cat $LOW_ROOT/where)/libs %i
        cc -DPREFIX='"%i"' main.c -Wl,--no-as-needed -L$MID_ROOT/lib -lmid $(cat %i/libs) -o %i/bin/top""")
    project.build("top")
    project.bld("build", "--rebuild", "low", "mid")
    if not remove:
        project.bld("remove", *earlier)
    assert project.build("top")["top", V2] == "reused"
    assert os.path.isdir((project.prefix("top") / "libs").read_text().split()[0][2:])


def test_an_earlier_prefix_that_gets_other_files_is_no_longer_relied_on(project):
    for comment, options in ("", []), ("# new", []), ("", ["--rebuild"]):
        project.spec("p", comment, install="echo %i >%i/where; date +%%N >%i/data")
        project.build("p", *options)
    project.spec("p", "# new", install="echo %i >%i/where; date +%%N >%i/data")
    assert "earlier prefix, which now has other files" in project.bld("verify", status=1).stdout
    project.build("p")
    project.bld("verify")


def test_a_lost_link_is_named_and_made_again(project):
    for comment in ("", "# new"):
        project.spec("p", comment, install="echo %i >%i/where")
        project.build("p")
    earlier = (project.prefix("p") / "where").read_text().strip()
    shutil.rmtree(earlier)
    assert "its files name this earlier prefix" in project.bld("verify", status=1).stdout
    project.build("p")
    assert os.path.samefile(earlier, project.prefix("p"))


def test_an_archive_has_the_earlier_names(project):
    for comment in ("", "# new"):
        project.spec("p", comment, install="echo %i >%i/where")
        project.build("p")
    place = project.folder / "deployed"
    project.bld("export", "p", "--format", "tar", "--at", place, "--out", "p.tar")
    place.mkdir()
    output(["tar", "-C", place, "-xf", project.folder / "p.tar"])
    prefix = place / project.prefix("p").relative_to(project.root)
    assert os.path.samefile((prefix / "where").read_text().strip(), prefix)


def test_it_makes_no_difference_where_the_same_archive_came_from(project):
    archive = project.archive("copy", {"text": "1"}, top="pkg-1.0")
    pin = digest(archive)
    header = f"Source0: file://{project.folder}/no.tgz\n## SHA256 0 {pin}\n## ALTERNATE 0 file://{archive} {pin}"
    for comment, result in ("from the alternate", "built"), ("from the download cache", "restamped"):
        project.spec("pkg", header, prep="%setup -n pkg-1.0", install=f"# {comment}\ncp text %i/")
        assert set(project.build("pkg").values()) == {result}


def test_a_higher_level_of_a_dependency_counts_for_a_build_that_looked_at_it(project):
    project.configure(levels=[V2, V3])
    project.spec("dep", "## VECTORIZE", install=f"[ $BLD_BUILD_LEVEL = {V2} ] || date +%%N >%i/file")
    project.spec("blind", "Requires: dep", install="ls $DEP_ROOT")
    project.spec("open", "Requires: dep", {"look": "cat $DEP_ROOT/*/*/file"}, install="sh look >%i/seen")
    project.build("blind", "open")
    project.build("dep", "--rebuild")
    assert results(project, "blind", "open") == {"dep": ["reused"] * 2, "blind": ["reused"], "open": ["built"]}


# Each way to hide a path, with the way to get it back.
HIDING = {
    "gzip": ("gzip", "gzip -d"),
    "base64": ("base64", "base64 -d"),
    "split": ("fold -w 3", "tr -d '\\n'"),
    "wide": ("iconv -t utf-16le", "iconv -f utf-16le"),
}


def test_a_hidden_path_stays_true_and_makes_two_builds_differ(project):
    project.spec("dep")
    for name, (hide, _) in HIDING.items():
        project.spec(name, "Requires: dep", install=f"echo %i | {hide} >%i/file")
        project.spec(f"on-{name}", f"Requires: {name}")
    project.spec("named", "Requires: dep", install="touch %i/lib-%{v}")
    project.build("named", *(f"on-{name}" for name in HIDING))
    earlier = project.manifest("dep")["hash"]
    project.spec("dep", "# A comment.")
    assert {name for name, found in results(project, "named", *HIDING).items() if found != ["restamped"]} == {"named"}
    project.bld("remove", f"dep/{earlier}", "--dependents")
    for name, (_, show) in HIDING.items():
        path = output(["sh", "-c", f"{show} <file"], cwd=project.prefix(name)).strip()
        assert os.path.samefile(path, project.prefix(name))
    project.build("on-gzip")
    project.build("gzip", "--rebuild")
    assert results(project, "on-gzip")["on-gzip"] == ["built"]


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
    earlier = project.prefix("p")
    project.spec("dep", "# A comment.")
    assert results(project, "p")["p"] == ["restamped"]
    prefix = project.prefix("p")
    rows = (prefix / "p-1.dist-info/RECORD").read_bytes().split(b"\r\n")
    assert rows[0].startswith(b"plain.py,sha256=") and rows[1:] == [b"named.py,,", b"edited.py,,", b""]
    said = output(["sh", "-c", "/usr/bin/python3 -Euvc 'import plain, named, edited; print(named.prefix)' 2>&1"],
                  cwd=prefix)
    assert f"matches {prefix}/plain.py" in said and f"\n{earlier}\n" in said and "# created" in said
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
