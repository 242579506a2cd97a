"""Packages that a spec folder's */cmsdist_packages.py make, and what planning remembers of them."""

import os

import pytest

from harness import V2, V3, output

# One package for each NAME=VERSION of list.txt, printed by a script that also looks for NAME.file.
GENERATOR = """
    from os.path import dirname
    from names import PREFIX

    def packages(table, factory):
        print("chatter")
        here = dirname(__file__)
        for line in open(here + "/list.txt").read().split():
            name, version = line.split("=")
            table[PREFIX + name] = f"{here}/make.sh {PREFIX}{name} {version} {factory.options.architecture}"
"""
SCRIPT = """
    #!/bin/sh
    echo "### RPM external $1 $2"
    echo "%define made_for $3"
    echo "%define made_by $(cat /proc/sys/kernel/random/uuid)"
    cat "${0%/*}/common.txt"
    if [ -f "${0%/*}/$1.file" ]; then echo "## INCLUDE gen/$1"; fi
"""


@pytest.fixture
def generated(project):
    project.write("specs/gen/cmsdist_packages.py", GENERATOR)
    project.write("specs/gen/names.py", "PREFIX = 'py-'")
    project.write("specs/gen/list.txt", "one=1.0\ntwo=2.0\n")
    project.write("specs/gen/common.txt", "%define common first\n")
    project.write("specs/gen/make.sh", SCRIPT).chmod(0o755)
    return project


def value(project, macro, *options, package="py-one"):
    return project.bld("eval", macro, "--package", package, *options).stdout.rstrip("\n")


def test_a_generated_package_builds(project):
    project.write("specs/gen/cmsdist_packages.py", """
        def packages(table):
            table["made"] = ["### RPM cms made 3.1", "cmd:echo Requires: low", "## IMPORT how"]
    """)
    project.write("specs/how.file", "%prep\n%build\n%install\necho %{realversion} $LOW_VERSION > %i/out\n")
    project.spec("low", "## NO_VERSION_SUFFIX")
    assert project.build("made") == {("low", V2): "built", ("made", V2): "built"}
    assert (project.prefix("made") / "out").read_text() == "3.1 1.0\n"


def test_a_result_is_remembered_across_edits_to_other_files(generated):
    generated.spec("other")
    first = value(generated, "%made_by")
    generated.spec("other", "# edited")
    assert value(generated, "%made_by") == first
    assert not list(generated.folder.glob("specs/**/__pycache__"))


@pytest.mark.parametrize("file, text, macro, expected", [
    ("list.txt", "one=1.1\ntwo=2.0\n", "%realversion", "1.1"),
    ("common.txt", "%define common other\n", "%common", "other"),
    ("py-one.file", "%define common included\n", "%common", "included"),
    ("make.sh", "#!/bin/sh\necho '### RPM external py-one 7'\n", "%realversion", "7"),
    ("cmsdist_packages.py", "def packages(t):\n t['py-one'] = ['### RPM cms py-one 8']\n", "%realversion", "8")])
def test_a_changed_input_is_never_missed(generated, file, text, macro, expected):
    assert value(generated, macro) != expected
    path = generated.folder / "specs/gen" / file
    times = path.stat() if path.exists() else None
    path.write_text(text)
    if times:
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert value(generated, macro) == expected


def test_a_changed_module_or_arch_is_never_missed(generated):
    assert value(generated, "%made_for", "--arch", "el8_amd64_gcc12") == "el8_amd64_gcc12"
    assert value(generated, "%made_for", "--arch", "el9_amd64_gcc13") == "el9_amd64_gcc13"
    generated.write("specs/gen/names.py", "PREFIX = 'px-'")
    error = generated.bld("plan", "py-one", "--arch", "el9_amd64_gcc13", status=2).stderr
    assert "unknown package 'py-one'" in error and "did you mean 'px-one'?" in error


def test_a_damaged_memory_counts_as_empty(generated):
    value(generated, "%common")
    memo, = generated.folder.glob("home/.cache/bld/plan/*.memo")
    assert b"common first" in memo.read_bytes()
    memo.write_bytes(memo.read_bytes().replace(b"common first", b"common wrong"))
    assert value(generated, "%common") == "first"


def test_generators_run_only_for_a_name_without_a_spec(project):
    project.write("specs/gen/cmsdist_packages.py", "raise SystemExit('it ran')")
    project.spec("plain")
    project.bld("plan", "plain")
    assert "it ran" in project.bld("plan", "other", status=2).stderr


def test_a_spec_replaces_a_generator_that_fails(project):
    project.write("specs/gen/cmsdist_packages.py", """
        def packages(table):
            table["bad"] = "echo no luck >&2; false"
            table["good"] = ["### RPM cms good 1"]
    """)
    project.spec("top", "Requires: bad good")
    error = project.bld("plan", "top", status=2).stderr
    assert "gen/cmsdist_packages.py: error: generating 'bad' failed" in error and "no luck" in error
    assert [p["message"] for p in project.json("lint", "top", status=2)["problems"]] == ["generating 'bad' failed"]
    project.write("mine/bad.spec", "### RPM cms bad 5\n")
    assert value(project, "%realversion", "--specs", "mine", package="bad") == "5"


def test_a_generator_is_in_the_sandbox(project):
    project.write("home/private", "text")
    project.write("specs/gen/cmsdist_packages.py", f"""
        import os, socket

        def packages(table):
            seen = [os.path.exists("{project.folder}/home/private"), os.access(__file__, os.W_OK),
                    "SECRET" in os.environ, [name for _, name in socket.if_nameindex()]]
            table["made"] = ["### RPM cms made 1", f"%define seen {{seen}}"]
    """)
    result = project.bld("eval", "%seen", "--package", "made", env={"SECRET": "1"})
    assert result.stdout == "[False, False, False, ['lo']]\n"


def test_an_error_in_a_generated_spec_names_generator_package_and_line(project):
    project.write("specs/gen/cmsdist_packages.py", "def packages(t):\n t['made'] = ['### RPM cms made 1', 'Oops']")
    assert "gen/cmsdist_packages.py(made):2:1: error: 'Oops'" in project.bld("plan", "made", status=2).stderr


def test_a_package_for_one_target_as_cmsbuild_names_it(project):
    project.write("specs/gen/cmsdist_packages.py", """
        def packages(table, factory):
            for target in factory.options.vectorization:
                table["low_" + target] = [f"%define vectorized_package {target}",
                                          f"cmd:sed 's/ low / low_{target} /' {factory.options.cmsdist}/low.spec"]
    """)
    project.spec("low", install="echo %{selected_microarch} $CFLAGS > %i/flags")
    project.spec("top", f"Requires: low low_{V3}", install="cat $LOW_ROOT/flags $LOW_X86_64_V3_ROOT/flags > %i/out")
    assert f"--define package_vectorization={V3}" in project.bld("plan", "top", status=2).stderr
    project.configure(defines={"package_vectorization": V3})
    assert project.build("top").keys() == {("low", V2), (f"low_{V3}", V3), ("top", V2)}
    assert (project.prefix("top") / "out").read_text() == f"-march={V2} -O2 -march={V2}\n-march={V3} -O2 -march={V3}\n"


@pytest.mark.parametrize("body", [
    'for p in /a /a/ /a/b /a/b/ //a /a//b "/a b/-n" a/b . ""; do dirname "$p"; basename "$p"; done; basename /a.c .c',
    'echo "$0" $# "$1" "$2"; trap "echo last" EXIT; set -e; exit 0; echo never',
    "(return 0 2>/dev/null) && echo sourced || echo run"])
def test_the_quick_start_of_a_script_changes_no_result(project, body):
    script = project.write("specs/gen/make.sh", f"#!/bin/bash\necho '### RPM cms made 1'\necho %prep\n{body}\n")
    script.chmod(0o755)
    command = f'{script} "a b" c'
    project.write("specs/gen/cmsdist_packages.py", f"def packages(table): table['made'] = {command!r}")
    assert project.json("expand", "made")["sections"]["prep"] == output(command, shell=True).split("%prep\n")[1]
