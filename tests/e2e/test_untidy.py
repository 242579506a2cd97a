"""Files as people really save them, and folders as they name them: the clean result, or a message with the cause."""

import hashlib
import json
import re

import pytest

from harness import V2, V3, Project, needs_level

FILES = {
    "build.yaml": """# Settings
specs: [specs]
root: root
levels: v2 v3
cuda_archs: 80 90
flags: -O2 -g
defines:
  who: you
packages:
  one:
    vectorize: true
""",
    "specs/shared.file": """# Shared
Requires: one two
%define greeting hello %who
## INITENV SET GREETING %greeting
""",
    "specs/last.file": """Requires: absent
echo imported >> %i/text
""",
    "specs/pkg.spec": """### RPM external pkg 1.0
# A package
## INCLUDE shared
## IMPORT last
## EXPECT text source
## DROP_FLAGS -mavx -mfma
Source0: URL
%if "%cuda_arch" == "80 90"
## SED source s/old/new/
%endif
%prep
%setup -q -n pkg-1.0
%build
cat > text <<END
%greeting
END
echo $CFLAGS $(ls $ONE_ROOT/variants) $(gcc -mavx -mfma -dM -E - </dev/null | grep -c AVX) >> text
%install
cp text source %i
""",
}


def each_line(pattern, replacement):
    return lambda text: re.sub(pattern, replacement, text, flags=re.MULTILINE)


def with_commas(text):
    for pair in ("one two", "v2 v3", ": 80 90", "-O2 -g", "EXPECT text source", "-mavx -mfma\n"):
        text = text.replace(pair, ", ".join(pair.rsplit(" ", 1)))
    return text


SPOILS = {
    "clean": str,
    "CRLF": each_line("\n", "\r\n"),
    "BOM": lambda text: "\xef\xbb\xbf" + text,
    "tabs": lambda text: each_line(r"^(#+|%\w+|\w+:|## [A-Z_]+) +", "\\1\t")(text).replace("  ", "\t"),
    "trailing blanks": each_line(r"(?<!^%greeting)\n", " \t\n"),
    "no last newline": str.rstrip,
    "Latin-1": each_line("^# ", "# caf\xe9 \xa0\xb5 "),
    "lower case": each_line("^(Requires: one|Source)", lambda match: match[0].lower()),
    "commas": with_commas,
    "spellings": lambda text: text.replace("v2 v3", "X86-64-V2 x86_64_v3").replace(": 80 90", ": sm_90 8.0"),
}


@pytest.mark.parametrize("spoil", SPOILS.values(), ids=SPOILS)
def test_untidy_files_build_the_same(project, spoil):
    project.spec("one")
    project.spec("two")
    archive = project.archive("pkg-1.0", {"source": "old"})
    lock = json.dumps({"format": 1, "sources": {archive.as_uri(): hashlib.sha256(archive.read_bytes()).hexdigest()}},
                      indent=2)
    for name, text in {**FILES, "bld.lock": lock + "\n"}.items():
        (project.folder / name).write_bytes(spoil(text.replace("URL", archive.as_uri())).encode("latin-1"))

    built = project.bld("build", "pkg")
    assert "no declared digest" not in built.stderr and project.installed() == ["one", "pkg", "two"]
    prefix = project.prefix("pkg")
    assert (prefix / "text").read_text() == f"hello you\n-O2 -g -march={V2} {V3} 0\nimported\n"
    assert (prefix / "source").read_text() == "new"
    assert project.manifest("pkg")["env"] == [{"verb": "SET", "variable": "GREETING", "value": "hello you"}]


def test_every_option_takes_the_other_spellings(project):
    needs_level(V3)
    project.spec("pkg", "## VECTORIZE", install="install -D /dev/null %i/bin/a; echo %selected_microarch %cuda_arch")
    options = ["--levels", "x86_64_v3, V2", "--cuda-archs", "sm_90, 8.0 compute_90a"]
    assert project.build("pkg", *options).keys() == {("pkg", V2), ("pkg", V3)}
    for command, shown in {"expand": f"echo -march={V3} 80 90 90a", "log": f"\n-march={V3} 80 90 90a",
                           "env": f"variants/{V3}/bin", "audit": V3}.items():
        assert shown in project.bld(command, "pkg", "--level", "x86_64_v3", *options).stdout
    path = project.bld("run", "pkg", "--level", "x86_64_v3", *options, "--", "printenv", "PATH").stdout
    assert f"variants/{V3}/bin" in path


def test_blanks_after_a_backslash_are_named(project):
    project.spec("pkg", build="echo a \\ \n --b\necho \\\\ \n# \\ ")
    cause = "blanks follow the backslash, so the line is not continued"
    said = project.bld("build", "pkg", status=1).stderr
    # Once before the build, and once with its cure after the failure.
    assert re.findall(rf"(?m)^(\w+): .*pkg.spec:(\d+): {cause}", said) == [("pkg", "6"), ("hint", "6")]
    [problem] = project.json("lint", status=1)["problems"]
    assert (problem["line"], problem["rule"]) == (6, "broken-continuation")


@pytest.mark.parametrize("name, text, cause", [
    ("build.yaml", "```yaml\nroot: root\n```".encode(), ":1:1: error: this line holds the fence of a Markdown"),
    ("build.yaml", "root: root\n\u200blevels: v2".encode(), ":2:1: error: this line holds a zero-width space"),
    ("build.yaml", "flags:\n- \u201c-O2\u201d".encode(), ":2:3: error: this line holds a curly quote"),
    ("build.yaml", "root: root".encode("utf-16"), "UTF-16"),
    ("specs/pkg.spec", "### RPM external pkg 1.0".encode("utf-16"), "UTF-16"),
    ("bld.lock", '{"format": 1, "sources": {}}'.encode("utf-16"), "UTF-16"),
    ("bld.lock", b'{"format": 1, "sources": {\n<<<<<<< HEAD\n=======\n>>>>>>> other\n}}', "a merge conflict"),
    ("bld.lock", b"", "the file is empty"),
    ("bld.lock", b'{"format": 1, "sources": {},}', "line 1, column 29")])
def test_what_cannot_be_read_is_named(project, name, text, cause):
    project.spec("pkg")
    (project.folder / name).write_bytes(text)
    error = project.bld("plan", "pkg", status=2).stderr
    assert error.startswith(str(project.folder / name)) and cause in error and "\nhint: " in error


def test_a_directive_or_section_that_would_be_passed_over_is_named(project):
    project.spec("low")
    project.write("specs/pkg.spec", """
        ### RPM external pkg 1.0
        ## vectorize
        ##NOCOMPILER
        ## NOTE that this is prose
        Requires: low # and why
        %prep
        %Build
        date \\
          %Y_m
         %install
        %configure
    """)
    package = project.json("plan", "pkg")["packages"][-1]
    assert package["requires"] == ["low"]
    assert [note.split("pkg.spec:")[1] for note in package["notes"]] == [
        "2: unknown directive 'vectorize'; did you mean 'VECTORIZE'?",
        "3: this is read as a comment; start the line with '## NOCOMPILER'",
        *(f"{line}: this starts no section; write it in the first column, in lower case" for line in (7, 10))]
    problems = project.json("lint", "pkg", status=1)["problems"]
    assert [p["line"] for p in problems if p["rule"] == "unexpanded-macro"] == [7, 10, 11]


def test_a_build_yml_is_named(project):
    project.spec("pkg")
    (project.folder / "build.yaml").rename(project.folder / "build.yml")
    assert "build.yml was not read" in project.bld("plan", "pkg", status=2).stderr


def test_commas_part_places_unless_a_folder_has_that_name(project):
    project.spec("pkg", "Source: https://127.0.0.1:1/pkg-1.0.tar.gz")
    (project.folder / "old, kept").mkdir()
    project.archive("pkg-1.0", {"text": ""}).rename(project.folder / "old, kept/pkg-1.0.tar.gz")
    project.configure(mirrors="old, kept", cache="the first, second")
    project.build("pkg", "--offline")
    project.bld("cache", "keygen", "k")
    project.bld("cache", "push", "pkg", "--key", "k.key")
    assert (project.folder / "the first").is_dir()


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_folders_with_blanks_and_accents(project, sandbox):
    """All but the root, which may hold accents and no blank."""
    (folder := project.folder / "l'été à Genève").mkdir()
    odd = Project(folder)
    odd.env["XDG_CACHE_HOME"] = str(folder / "mémoire cache")
    odd.write("build.yaml", f"""
        specs: mes spécifications
        root: {project.folder}/été
        levels: v2
        mirrors: les archives reçues
        cache: dépôt binaire
    """)
    odd.write("les archives reçues/fix.patch", "--- a\n+++ a\n@@ -1 +1 @@\n-1\n+2\n")
    odd.write("arbre de travail é/a.c", "int main(void) { return 0; }")
    archive = odd.archive("données", {"a": "1\n"})
    odd.spec("pkg", f"""
        ## INCLUDE shared
        Source0: https://127.0.0.1:1/replaced.tgz
        Source1: {archive.as_uri().replace("%", "%%")}
        Patch0: https://127.0.0.1:1/fix.patch
    """, prep="%setup -a 1\n%patch0 -d données", build="cc -c a.c && cc a.o -o a",
             install='install -D a %i/bin/a; echo %word | cat données/a "%{cmsdist_directory}/data" - > %i/text')
    odd.write("specs/shared.file", '%define word %(cat "%{cmsdist_directory}/data")')
    odd.write("specs/data", "3\n")
    (folder / "specs").rename(folder / "mes spécifications")

    options = ["--offline", "--sandbox", sandbox, "--source", "pkg=arbre de travail é"]
    assert odd.json("plan", "pkg", *options)["packages"][-1]["notes"] == []
    odd.build("pkg", *options)
    assert (odd.prefix("pkg", *options) / "text").read_text() == "2\n3\n3\n"
    odd.bld("run", "pkg", *options, "--", "a")
    odd.bld("cache", "keygen", "k")
    odd.bld("cache", "push", "pkg", "--key", "k.key", "--allow-unsandboxed", *options)
    elsewhere = ["--root", project.folder / "hiver", "--trust", "k.pub"]
    assert odd.build("pkg", *options, *elsewhere) == {("pkg", V2): "downloaded"}


def test_a_spec_folder_that_needs_quotes_is_named(project):
    project.write("my specs/run", "#!/bin/sh").chmod(0o755)
    project.spec("pkg", build="%{cmsdist_directory}/run").rename(project.folder / "my specs/pkg.spec")
    error = project.bld("build", "pkg", "--specs", "my specs", status=1).stderr
    assert f"pkg.spec:6: %{{cmsdist_directory}} is '{project.folder}/my specs', so this path needs quotes" in error

    project.write("my specs/g/cmsdist_packages.py", """
        def packages(table, factory):
            table["made"] = factory.options.cmsdist + "/run"
    """)
    assert "this path holds a blank" in project.bld("plan", "made", "--specs", "my specs", status=2).stderr
