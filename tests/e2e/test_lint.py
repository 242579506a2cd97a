"""bld lint, and bld graph."""

import json

import pytest

from harness import CHECKOUT

DIGEST = "0" * 64


def found(project, *arguments, status=1):
    problems = project.json("lint", *arguments, status=status)["problems"]
    return [(p["file"].rsplit("/", 1)[-1], p["line"], p["rule"]) for p in problems]


def test_each_rule_names_its_line(project):
    spec = project.write("specs/pkg.spec", f"""
        ### RPM external pkg 1.0
        ## VECTORISE                                              # unknown-directive
        ##NOCOMPILER                                              # unknown-directive
        ## Prose is no directive.
        # %define old 1                                           # define-in-comment
        # %%define escaped 1
        Source0: https://example.org/%{{realversoin}}.tgz         # unexpanded-macro
        ## SHA256 0 {DIGEST}
        Source1: https://example.org/a%%20b.tgz                   # missing-digest
        Source2: git+https://example.org/x.git?obj=main/{"a" * 40}&output=/x.tgz
        %if 0
        ## INITENV SET A b                                        # directive-in-if
        %endif
        %define fetch curl -O
        %prep
        sed -i s/a/b/ Makefile                                    # bare-sed
        sed s/a/b/ in > out
        perl -pi -e s/a/b/ Makefile                               # bare-sed
        perl -Mstrict -Iinc run.pl
        %build
        cd x && %fetch https://example.org/$NAME                  # network
        cp x %{{instrot}}                                         # unexpanded-macro
        date +%Y
        make\u00a0all                                             # pasted-character
        cat > script <<END
        wget it
        END
        Requires: late                                            # tag-in-section
        %install
    """)
    marked = enumerate(spec.read_text().splitlines(), 1)
    assert found(project) == [("pkg.spec", number, line.split()[-1]) for number, line in marked if "   # " in line]
    text = project.bld("lint", "pkg", status=1).stdout
    assert "pkg.spec:2:4: warning [unknown-directive]: unknown directive 'VECTORISE'" in text
    assert "did you mean 'VECTORIZE'?" in text and "did you mean 'instroot'?" in text
    assert text.endswith("0 errors, 12 warnings\n")


def test_what_silences_a_warning(project):
    project.spec("pkg", "Source: https://example.org/a.tgz", build="wget x\nsed -i s/a/b/ x")
    assert [rule for _, _, rule in found(project)] == ["missing-digest", "network", "bare-sed"]
    project.write("bld.lock", json.dumps({"format": 1, "sources": {"https://example.org/a.tgz": DIGEST}}))
    project.configure(packages={"pkg": {"network": True}})
    assert found(project, "--ignore", "bare-sed", status=0) == []
    assert "the rules are" in project.bld("lint", "--ignore", "error", status=2).stderr


def test_one_run_shows_the_errors_of_all_specs(project):
    project.write("specs/shared.file", "# %define x 1\n")
    project.spec("a", "## INCLUDE shared\nRequires: absent")
    project.spec("b", "## INCLUDE shared", build="%{error:late}")
    project.spec("c", "Requires: d")
    project.spec("d", "Requires: c")
    project.write("specs/e.spec", "no title\n")
    project.configure(packages={"gone": {"vectorize": True}})
    assert found(project, status=2) == [
        ("build.yaml", 1, "unknown-package"), ("a.spec", 3, "error"), ("b.spec", 6, "error"), ("d.spec", 2, "error"),
        ("e.spec", 1, "error"), ("shared.file", 1, "define-in-comment")]


def test_our_own_specs_are_clean(project):
    assert found(project, "--config", CHECKOUT / "build.yaml", status=0) == []


@pytest.fixture
def diamond(project):
    project.spec("top", "Requires: left right\nBuildRequires: tool\n## INSTALL_DEPENDENCIES extra")
    for name, header in {"left": "Requires: low", "right": "Requires: left", "low": "", "extra": ""}.items():
        project.spec(name, header)
    project.configure(system={"tool": {"version": '4"2'}, "gcc": {"version": "12"}})
    return project


def test_graph_as_a_tree(diamond):
    assert diamond.bld("graph", "top").stdout.splitlines() == [
        "top 1.0", "  left 1.0", "    low 1.0", "  right 1.0", "    left 1.0 (see above)", "  gcc 12 (system)",
        '  tool 4"2 (build, system)', "  extra 1.0 (companion)"]


def test_graph_as_dot_and_json(diamond):
    dot = diamond.bld("graph", "top", "--dot").stdout
    for line in ('"right" -> "left";', '"top" -> "tool" [style=dashed];',
                 r'"tool" [label="tool\n4\"2", style=filled];'):
        assert f"\n  {line}\n" in dot
    edges = {(e["from"], e["to"]): (e["kind"], e["implicit"]) for e in diamond.json("graph", "top")["edges"]}
    assert len(edges) == 11 and edges["low", "gcc"] == ("run", True) and edges["top", "extra"] == ("companion", False)
