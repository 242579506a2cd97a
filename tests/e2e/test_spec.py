"""The spec reader: its errors, its sections and directives, and foreign specs with variants."""

import random
import re

import pytest

from harness import CHECKOUT, V2, V3, output

TITLE = "### RPM external pkg 1.0\n"


def test_an_error_leads_back_through_macros_and_includes(project):
    project.write("specs/macros.file", "#\n%define inner %[1 +]\n%define outer x%inner\n")
    project.write("specs/outer.file", "## INCLUDE macros\n\n## INCLUDE uses\n")
    project.write("specs/uses.file", "Source: a \\\n  b %{outer}\n")
    project.spec("pkg", "## INCLUDE outer")
    error = project.bld("plan", "pkg", status=2).stderr.replace(f"{project.folder}/specs/", "")
    assert error.splitlines()[:-1] == [
        "uses.file:2:5: error: a value is missing in the expression '1 +'",
        "    2 |   b %{outer}",
        "      |     ^",
        "note: in macro 'inner', defined at macros.file:2",
        "note: in macro 'outer', defined at macros.file:3",
        "note: included from outer.file:3",
        "note: included from pkg.spec:2"]


@pytest.mark.parametrize("text, place, message", [
    ("Requires: %{lua: print(1)}", "2:11", "Lua macros are not supported"),
    ("%prep\n%build\n%{lua:\nprint(1)\n}", "4:1", "Lua macros are not supported"),
    ("Requries: a", "2:1", "did you mean 'Requires'?"),
    ("Source 1: a", "2:1", "a colon must follow 'Source'"),
    ("Source0 https://example.org/a", "2:1", "a colon must follow 'Source0'"),
    ("%define a b \\ \n  c", "3:3", "on line 2, blanks follow the backslash"),
    ("%define a b\\\nc\n# %a", "4", "a macro in this comment expands to several lines"),
    ("%define cmsdist_package_initenv %[\\\n]\n%prep", "4:1", "a value is missing"),
    ("\n\ufeff## VECTORIZE", "3:1", "holds a byte order mark"),
    ("requires:\u00a0a", "2:10", "holds a no-break space"),
    ("Requires: absent", "2:11", "unknown package 'absent'"),
    ("\n%if 1\n%if 0\n%endif", "3:1", "this %if has no %endif"),
    ("%else", "2:1", "%else has no %if"),
    ("%if %{nothing}\n%endif", "2:1", "undefined macro '%{nothing}'"),
    ("%define a %{b\n%prep", "2:1", "never closed"),
    ("%define self %self\nSource: %self", "3:9", "nested more than 64 deep"),
    ("Source: ../outside", "2:9", "not a path inside the spec folders"),
    ("Source0: https://example.org/a\nSource0: https://example.org/b", "3:1", "Source0 is given twice"),
    ("## SHA256 0 abc", "2:4", "not a SHA-256 digest"),
    ("%prep\n## VECTORIZE", "3:4", "move it above the first section"),
    ("%prep\n%patch1 -p1", "3:1", "the spec has no Patch1"),
    ("%prep\n%build\n%setup", "4:1", "%setup belongs in %prep"),
    ("Requires:\u00a0a", "2:10", "holds a no-break space"),
    ("##\u00a0VECTORIZE", "2:3", "holds a no-break space"),
    ("%if 1 ==\u00a01\n%endif", "2:1", "column 9 holds a no-break space"),
    ("%prep\n\x1b[35m%build\x1b[0m", "3:1", "colour code"),
    ("\x1b[36m# a comment\x1b[m", "2:1", "colour code"),
    ("%prep\r%build", "2:6", "carriage return")])
def test_a_mistake_is_named_with_its_place(project, text, place, message):
    project.write("specs/pkg.spec", TITLE + text)
    error = project.bld("expand", "pkg", status=2).stderr
    assert f"pkg.spec:{place}: error: " in error and message in error and "\x1b" not in error


def test_line_ends(project):
    path = project.spec("pkg", "# no\u00a0harm here", build="echo 'nor\u00a0here'")
    text, planned = path.read_bytes(), project.json("plan", "pkg")
    path.write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    assert project.json("plan", "pkg") == planned
    path.write_bytes(text.replace(b"\n", b"\r"))
    assert "end with a carriage return (CR) alone" in project.bld("plan", "pkg", status=2).stderr


def test_damaged_specs_give_located_errors_and_never_a_crash(project):
    """One lint reads them all. No shell macro is among the pieces, so no random text runs."""
    rng = random.Random(4)
    seed = ("%define f(a:) %{-a*} %[%1 + 1]\n## INCLUDE x\n%if 0%{?a} || v\"1\" < v\"2\"\nSource0: x\nPatch1: x\n"
            "%else\n## SHA256 0 0\n%endif\n## INITENV SET A %{f -a 1 2}\n## SED a b\n%prep\n%setup -a0 -n a\n"
            "%patch1 -p1\n%build\ncat <<E\n%{expand:%%global g %{sub abc 1 2}}\nE\n%{?g:a \\\n b}\n%post\n")
    pieces = re.findall(r"\w+|[^(]", seed)
    project.write("specs/x", "#")
    for number in range(400):
        text = re.findall(r"\w+|.|\n", seed)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text[at:at + rng.randint(0, 3)] = rng.choices(pieces, k=rng.randint(0, 2))
        project.write(f"specs/p{number}.spec", f"### RPM cms p{number} 1\n" + "".join(text).replace("%(", "% ("))
    errors = [p for p in project.json("lint", status=2)["problems"] if p["severity"] == "error"]
    assert 100 < len(errors) < 400 and all(p["file"].endswith(".spec") and p["line"] > 0 for p in errors)


def test_the_example_of_the_manual_is_clean(project):
    example = (CHECKOUT / "docs/specs.md").read_text().split("```spec\n")[1].split("```")[0]
    project.write("specs/hello.spec", example.replace("<digest>", "0" * 64))
    project.spec("zlib")
    assert project.json("lint", "hello")["ok"]


def test_absent_sections_get_their_defaults(project):
    project.archive("pkg-1.0", {"configure": """
        #!/bin/sh
        p=${1#--prefix=}
        printf 'all:\\n\\ttouch made\\ninstall:\\n\\tmkdir -p %s/lib/pkgconfig\\n' $p > Makefile
        printf '\\tfor f in z.so z.a z.la pkgconfig/z.pc; do cp made %s/lib/$$f; done\\n' $p >> Makefile
    """}).rename(project.folder / "specs/pkg.tgz.file")
    project.write("specs/pkg.spec", TITLE + "Source: pkg.tgz\n")
    project.build("pkg")
    assert [path.name for path in (project.prefix("pkg") / "lib").iterdir()] == ["z.so"]


def test_autosetup_with_a_second_archive_patches_and_an_edit(project):
    project.archive("more", {"b": "more\n"}).rename(project.folder / "specs/more.tgz.file")
    for number, (old, new) in enumerate([("two", "three"), ("three", "four")]):
        project.write(f"specs/p{number}.patch", f"--- x/a\n+++ y/a\n@@ -1 +1 @@\n-{old}\n+{new}\n")
    project.spec("pkg", "Source1: more.tgz\nPatch: p0\nPatch: p1\n## SED a s/one/two/", {"a": "one\n"},
                 prep="%autosetup -p1 -a 1", install="cat a more/b > %i/out")
    project.build("pkg")
    assert (project.prefix("pkg") / "out").read_text() == "four\nmore\n"


def test_an_edit_whose_pattern_is_gone_in_the_next_release(project):
    for version, flags in (("1.0", "-O2 -Werror"), ("2.0", "-O2")):
        project.archive(f"pkg-{version}", {"flags": flags})
    source = f"Source: {project.folder.as_uri()}/pkg-%{{realversion}}.tar.gz"
    project.spec("pkg", f"{source}\n## SED flags s/ -Werror//", prep="%setup", install="cp flags %i")
    project.build("pkg")
    assert (project.prefix("pkg") / "flags").read_text() == "-O2"
    error = project.bld("build", "pkg@2.0", status=1).stderr
    assert "pkg.spec:3: error: ## SED changed no file" in error and "s/ -Werror//" in error

    project.spec("pkg", source, prep="%setup\nsed -i 's/ -Werror//' flags")
    [problem] = project.json("lint", "pkg@2.0", "--ignore", "missing-digest", status=1)["problems"]
    assert (problem["line"], problem["rule"]) == (5, "bare-sed")


@pytest.mark.parametrize("command", ["date +%%N", "echo $RANDOM$RANDOM", "head -c 9 /dev/urandom | base32",
                                     "head -c 900 /dev/urandom | tr -dc a-z", "cut -c1-8 /proc/sys/kernel/random/uuid"])
def test_planning_does_not_remember_what_chance_or_the_clock_gave(project, command):
    for name in ("one", "two"):
        project.spec(name, f"%global word %({command} | cut -c1-30 # {name})")
    first, second = ({package["hash"] for package in project.json("plan", "one", "two")["packages"][-2:]}
                     for _ in range(2))
    assert len(first | second) == 4


def test_an_indented_directive_that_comes_too_late_gets_a_note(project):
    spec = project.spec("pkg", build="true\n  ## VECTORIZE")
    assert project.json("plan", "pkg")["packages"][-1]["notes"] == [
        f"{spec}:7: ## VECTORIZE stands in a section, where planning cannot see it"]


def test_a_subpackage_shares_the_prefix(project):
    project.write("specs/subpackage-debug.file", """
        %package -n %{pkgname}-debug
        Requires: %{pkgcategory}+%{pkgname}
        %description -n %{pkgname}-debug
        Prose.
        %post -n %{pkgname}-debug
        echo sub >> %i/out
        %files -n %{pkgname}-debug -f %_builddir/files.debug
        %defattr(-, root, root)
    """)
    project.spec("pkg", "## SUBPACKAGE debug IF %wanted", post="echo main > %i/out")
    for options, expected in (((), "main\n"), (("--define", "wanted=1"), "main\nsub\n")):
        assert project.build("pkg", *options) == {("pkg", V2): "built"}
        assert (project.prefix("pkg", *options) / "out").read_text() == expected


def test_versions_and_their_suffixes(project):
    headers = {"a": "%{late}-CMS3\n%define late 2.1", "b": "1\n## REVISION 2", "c": "1\n## NO_VERSION_SUFFIX",
               "cmssw-x": "1", "data-Ab-Cd": "1", "data-other": "1"}
    for name, rest in headers.items():
        project.write(f"specs/{name}.spec", f"# first\n### RPM cms {name} {rest}\n## NOCOMPILER\n")
    folders = [p["prefix"].split("/")[-1].replace(p["hash"], "#") for p in project.json("plan", *headers)["packages"]]
    assert folders == ["2.1-#", "1", "1", "1", "1", "1-#"]


def test_an_unconditional_cuda_arch_does_not_defeat_the_option(project):
    project.write("specs/cuda-flags.file", """
        %define cuda_arch 60 70
        %define nvcc_flags_cuda_archs %(for a in %cuda_arch; do printf 'sm_%%s ' $a; done)
        %define commas %(echo %cuda_arch | tr ' ' ,)
    """)
    project.spec("pkg", "## INCLUDE cuda-flags", build="echo %commas %nvcc_flags_cuda_archs")
    project.spec("plain")
    assert project.json("expand", "pkg")["sections"]["build"] == "echo 60,70 sm_60 sm_70 \n"
    text = project.json("expand", "pkg", "--cuda-archs", "80,90a")["sections"]["build"]
    assert text.startswith("echo 80,90a -gencode") and "sm_90a" in text and "60" not in text
    plans = [project.json("plan", "pkg", "plain", "--cuda-archs", arch)["packages"] for arch in ("80", "90")]
    assert [a["name"] for a, b in zip(*plans) if a["hash"] != b["hash"]] == ["pkg"]


def test_a_foreign_spec_gets_variants_variables_and_toolfiles_from_build_yaml(project):
    project.write("specs/flags.file", "%define selected_microarch -march=nocona\n")
    project.write("specs/scram-tools.file/tools/my-lib/my-lib.xml", '<tool base="@TOOL_ROOT@"/>\n')
    project.write("specs/scram-tools.file/tools/my-lib/vectorized.tmpl",
                  '<tool name="@TOOL_VECTORIZATION@" @TOOL_VECTORIZATION_KEY@="@TOOL_ROOT@/lib"/>\n')
    project.spec("my-lib", "## INCLUDE flags", install="echo %{selected_microarch} > %i/flag")
    project.spec("top", "Requires: my-lib", install="cat $MY_LIB_ROOT/flag $MY_LIB_X86_64_V3_ROOT/flag > %i/out")
    project.configure(levels=[V2, V3], packages={"my-lib": {"vectorize": True}})
    assert project.build("top").keys() == {("my-lib", V2), ("my-lib", V3), ("top", V2)}
    assert (project.prefix("top") / "out").read_text() == f"-march={V2}\n-march={V3}\n"
    prefix = project.prefix("my-lib")
    shown = output(["sh", "-c", '. "$0"/etc/profile.d/init.sh; echo $MY_LIB_X86_64_V3_ROOT', project.prefix("top")])
    assert shown == f"{prefix}/variants/{V3}\n"
    assert {path.name: path.read_text() for path in (prefix / "etc/scram.d").iterdir()} == {
        "my-lib.xml": f'<tool base="{prefix}"/>\n',
        f"my-lib_{V3}.xml": f'<tool name="{V3}" X86_64_V3="{prefix}/variants/{V3}/lib"/>\n'}


@pytest.mark.parametrize("line", ["%global tag %{pkgname}", "%global tag %{macrobody:pkgname}",
                                  "%define tag %{pkgname}"])
def test_a_preamble_may_depend_on_the_package(project, line):
    project.write("specs/rpm-preamble.file", line)
    for name in "ab":
        project.spec(name, "## NOCOMPILER\nSource: https://example.org/%{tag}")
    assert [p["sources"][0][-2:] for p in project.json("plan", "a", "b")["packages"]] == ["/a", "/b"]


def test_a_spec_that_is_copied_out_of_its_tree_keeps_that_trees_files(project):
    project.write("specs/tools/data", "from the tree\n")
    project.write("specs/scram-tools.file/tools/pkg/pkg.xml", "<tool/>\n")
    project.write("mine/pkg.spec", project.spec("pkg", install="cp %{cmsdist_directory}/tools/data %i").read_text())
    project.configure(specs=["mine", "specs"])
    project.build("pkg")
    assert (project.prefix("pkg") / "etc/scram.d/pkg.xml").exists()
    assert (project.prefix("pkg") / "data").read_text() == "from the tree\n"
    project.write("mine/tools/data", "my own\n")
    project.build("pkg")
    assert (project.prefix("pkg") / "data").read_text() == "my own\n"


def test_the_string_builtins_of_later_rpm_releases(project):
    text = "%{lower:aB} %{upper:aB} %{len:a b} %{reverse:abc} %{sub abcdef 2 -2} %{rep ab 2 -} %len"
    assert project.bld("eval", text + "\n%define len 9\n%len").stdout == "ab AB 3 cba bcde ab-ab %len\n9\n"


def test_a_digest_never_applies_to_another_version(project):
    project.spec("pkg", f"""
        Source: https://example.org/pkg-%{{realversion}}.tgz
        %if "%{{realversion}}" == "2"
        ## SHA256 0 {"2" * 64}
        %else
        ## SHA256 0 {"1" * 64}
        %endif
    """)
    project.bld("lint", "pkg")
    project.bld("lint", "pkg@2")
    assert "pkg-3.tgz has no digest" in project.bld("lint", "pkg@3", status=1).stdout


def test_the_rarer_directives_of_cmsbuild(project):
    project.spec("low")
    project.spec("low-toolfile")
    project.spec("pkg", "Requires: low low-toolfile\n## BUILDREQUIRE-TOOLFILE\n## BUILDIF false\n## NO_AUTO_DEPENDENCY",
                 build="exit 1")
    package = project.json("plan", "pkg")["packages"][-1]
    assert (package["requires"], package["build_requires"]) == (["low"], ["low-toolfile"])
    project.build("pkg")
    profile = project.prefix("pkg") / "etc/profile.d/init.sh"
    assert output(["sh", "-c", '. "$0"; echo "$PKG_CATEGORY [$LOW_ROOT]"', profile]) == "external []\n"
