"""What is surprising in cmsdist's dialect: where bld does as cmsBuild does, and where it must not."""

import textwrap

import pytest

from harness import V2, V3


def spec(project, text, name="pkg"):
    project.write(f"specs/{name}.spec", f"### RPM external {name} 1.0\n" + textwrap.dedent(text).lstrip("\n"))


def script(project, section="build", *options):
    return project.json("expand", "pkg", *options)["sections"][section]


def planned(project, *options):
    return project.json("plan", "pkg", *options)["packages"][-1]


def test_cmsbuilds_directives_ignore_if_and_ours_obey_it(project):
    project.write("specs/once.file", "%define seen 1")
    spec(project, """
        %if 0
        ## INITENV SET A b
        ## INCLUDE once
        ## VECTORIZE
        %endif
        ## INCLUDE once
        %prep
        %build
        echo [%{?seen}]
    """)
    expanded = project.json("expand", "pkg")
    assert expanded["env"] == [{"verb": "SET", "variable": "A", "value": "b"}]
    assert expanded["sections"]["build"] == "echo []\n"
    assert len(planned(project, "--levels", f"{V2},{V3}")["variants"]) == 1


def test_import_goes_last_and_include_in_place(project):
    project.write("specs/pkg/middle.file", "%define who middle")
    project.write("specs/middle.file", "%define who hidden")
    project.write("specs/last.file", "## INCLUDE absent\n%{!?who:%define who last}\n%prep\n%build\necho %first %who")
    spec(project, "## IMPORT last\n## INCLUDE middle\n%global first %who\n%define who spec")
    assert script(project) == "echo middle spec\n"


def test_macros_expand_in_comments_and_lint_names_each_line_where_that_matters(project):
    project.spec("low")
    spec(project, """
        #%define one 1
        %dnl %define two 2
        %define pair first\\
        echo second
        %define tags a\\
        Requires: low
        # %tags
        %prep
        %build
        echo %{?one}-%{?two} # %global\tthree 3

        # %pair
        true # not %pair
        # %%pair and %%define are plain, and %n does no harm
        %pair # a call
        cat <<END
        #!%{n}/bin/sh
        END
    """)
    assert script(project).splitlines() == [
        "echo 1- # ", "", "# first", "echo second", "true # not first", "echo second",
        "# %pair and %define are plain, and pkg does no harm", "first", "echo second # a call", "cat <<END",
        "#!pkg/bin/sh", "END"]
    assert [(p["line"], p["rule"]) for p in project.json("lint", "pkg", status=1)["problems"]] == [
        (2, "define-in-comment"), (8, "macro-in-comment"), (11, "define-in-comment"), (13, "macro-in-comment"),
        (14, "macro-in-comment")]


def test_sections_are_one_stream_in_a_fixed_order(project):
    spec(project, """
        %post
        echo %step
        %install
        echo %step
        %define step install
        %build
        %define step build
        %define drop_files %i/junk
        %define keep_archives 1
        %prep
    """)
    assert script(project, "post") == "echo install\n"
    install = script(project, "install")
    assert install.startswith("echo build\n") and "/junk" in install and "pkgconfig" in install and "*.a" not in install


def test_unknown_macros_survive(project):
    text = "date +%Y%m\ncat <<END\n%{!static:%{shared:a \\\n %{pie:b}}}\nEND\n"
    project.spec("pkg", build=text)
    assert script(project) == text + "\n"


def test_conditional_lines_vanish_from_a_continued_command(project):
    project.spec("pkg", build="run \\\n%if 0\n --a \\\n%else\n --b \\\n%endif\n --c")
    assert script(project) == "run \\\n --b \\\n --c\n"


def test_a_define_keeps_newlines_and_loses_one_level_of_backslashes(project):
    project.spec("pkg", "%define loop for x in a; do\\\n tr ' ' '\\\\n' \\\\\\\n <$x\\\ndone", build="%loop")
    assert script(project) == "for x in a; do\n tr ' ' '\\n' \\\n <$x\ndone\n"


def test_shorthands_expand_unless_their_percent_sign_is_doubled(project):
    project.spec("pkg", "Source: https://example.org/a%%20b/%n.tgz", build="echo %n %{n}x %%n %nx")
    assert script(project) == "echo pkg pkgx %n %nx\n"
    assert planned(project)["sources"] == ["https://example.org/a%20b/pkg.tgz"]


def test_of_a_doubled_setup_the_last_folder_counts(project):
    project.spec("pkg", files={"a": ""}, prep="%setup -n %setup -q -n %n-%{realversion}")
    assert script(project, "prep") == "rm -rf pkg-1.0\nbld_unpack 0\ncd pkg-1.0\n"


def test_a_requires_line_in_a_section_is_dropped_but_a_scripts_text_is_not(project):
    kept = "echo 'Requires: a' > a.pc\ncat > b.pc <<END\nRequires: b\nEND"
    project.spec("pkg", build=f"Requires: absent\n{kept}")
    assert script(project) == kept + "\n" and planned(project)["requires"] == []


def test_a_section_is_expanded_when_its_dependencies_are_installed(project):
    project.spec("low", "## NOCOMPILER", install="echo 'echo from low > %%{i}/out' > %i/template")
    project.spec("pkg", "Requires: low\n## NOCOMPILER",
                 install="%{expand:%(cat %{cmsroot}/%{cmsplatf}/%{directpkgreqs}/template)}")
    project.build("pkg")
    assert (project.prefix("pkg") / "out").read_text() == "from low\n"


def test_rhel_comes_from_the_architecture(project):
    for arch, expected in (("el8_amd64_gcc12", "8 el8_amd64 12 x86_64"), ("ubuntu24_aarch64_gcc13", " aarch64")):
        value = project.bld("eval", "%{?rhel} %{?rhel:%cmsos %cmscompilerv }%_arch", "--arch", arch).stdout
        assert value == expected + "\n"


def test_the_hash_covers_what_cmsbuilds_omits_and_no_change_is_missed(project):
    files = {"rpm-preamble.file": "%define tool %{?mode}\n%define idle 1\n", "outer.file": "## INCLUDE inner\n",
             "inner.file": "#\n", "last.file": "#\n", "data.file/deep/x": "#\n", "fix.patch": "#\n"}
    for name, text in files.items():
        project.write(f"specs/{name}", text)
    project.spec("pkg", "## INCLUDE outer\n## IMPORT last\nSource: data\nPatch: fix", build="%tool")
    hashes = [planned(project)["hash"]]
    project.write("specs/rpm-preamble.file", "%define tool %{?mode}\n%define idle 2\n")
    assert planned(project, "--define", "unused=1", "--root", "other", "-j7")["hash"] == hashes[0]
    for option in ("--define=mode=a", "--define=mode=b", "--arch=el9_amd64_gcc12", f"--levels={V3}"):
        hashes.append(planned(project, option)["hash"])
    for name, text in files.items():
        project.write(f"specs/{name}", text + "%define tool edited\n")
        hashes.append(planned(project)["hash"])
    assert len(set(hashes)) == len(hashes)


@pytest.mark.parametrize("line", ["%tool", '"%{cmsdist_directory}"/run'])
def test_a_file_of_the_spec_folder_counts_however_it_is_named(project, line):
    project.write("specs/rpm-preamble.file", "%define tool %{cmsdist_directory}/run\n")
    project.spec("pkg", install=f"{line} > %i/said")
    for text in ("one", "two"):
        project.write("specs/run", f"#!/bin/sh\necho {text}").chmod(0o755)
        project.build("pkg")
        assert (project.prefix("pkg") / "said").read_text() == f"{text}\n"


def test_a_warm_plan_sees_a_new_define_and_a_changed_shell_answer(project):
    project.spec("one")
    project.spec("two")
    project.write("specs/choice", "one")
    spec(project, "Requires: %(echo %{?want} | tr A-Z a-z)\nBuildRequires: %(cat %{cmsdist_directory}/choice)")
    assert [planned(project, "--define", f"want={name}")["requires"] for name in ("ONE", "TWO", "ONE")] == [
        ["one"], ["two"], ["one"]]
    project.write("specs/choice", "two")
    assert planned(project)["build_requires"] == ["two"]


def test_lists_of_dependencies_do_not_depend_on_the_target(project):
    for name, header in {"a": "BuildRequires: hidden", "b": "Requires: a", "c": "", "tool": "BuildRequires: d", "d": "",
                         "hidden": "", "top": "Requires: c a pkg"}.items():
        project.spec(name, header + "\n## NO_VERSION_SUFFIX")
    project.spec("pkg", "Requires: b c\nBuildRequires: tool",
                 install="echo '%requiredtools|%directpkgreqs|%buildrequiredtools|%allpkgreqs' > %i/lists")
    project.build("top")
    built = (project.prefix("pkg") / "lists").read_text().strip()
    assert f"'{built}'" in script(project, "install")
    run, direct, build, everything = built.replace("external/", "").replace("/1.0", "").split("|")
    assert (run, direct, build, sorted(everything.split())) == ("a b c", "b c", "tool", ["a", "b", "c", "d", "tool"])


def test_packages_share_no_temporary_folder_and_cannot_write_to_the_specs(project):
    project.write("specs/tools/run", "#!/bin/sh\necho ran").chmod(0o755)
    project.spec("low", build="touch %{_tmppath}/left")
    project.spec("pkg", "Requires: low", install="""
        test -d %{_tmppath} -a ! -e %{_tmppath}/left -a ! -w %{cmsdist_directory}
        %{cmsdist_directory}/tools/run > %i/out
    """)
    project.build("pkg")
    assert (project.prefix("pkg") / "out").read_text() == "ran\n"


def test_what_cmsbuild_lets_pass_is_an_error(project):
    project.spec("other", "Requires: pkg")
    for header, message in {"## INCLUDE absent": "pkg.spec:2:12: error: there is no file 'absent.file'",
                            "Requires: other": "cycle: pkg -> other -> pkg",
                            "Requires: other >= 2": "pkg.spec:2:17: error: a dependency cannot have a version range",
                            "## INITENV -PATH A b": "pkg.spec:2:12: error: unknown INITENV verb '-PATH'"}.items():
        project.spec("pkg", header)
        assert message in project.bld("plan", "pkg", status=2).stderr
