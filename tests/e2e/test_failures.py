"""What fails is reported as failed, and what a package chose stays as it chose."""

import re

import pytest

from harness import V2, V3, needs_level, output

CHECKS = {
    "false | tee log": 1,
    "false | tee log\ntrue": 1,
    "(echo ok; exit 3) | grep -q ok\ntrue": 1,
    "word=$(false | head -1)": 1,
    "first() { false | head -1; }\nfirst": 1,
    "(echo ok; kill -ILL $BASHPID) | grep ok": 1,
    "yes | head -1": 1,
    "{ yes || true; } | head -1": 0,
    "(echo usage; exit 2) | grep usage || true\necho done": 0,
    "false | tee log || true": 0,
    "set +o pipefail\nfalse | head": 0,
    "[[ ab =~ a(b) ]]\ntest ${BASH_REMATCH[1]} = b": 0,
    "mkdir -p sub && cd $_ && test ${PWD##*/} = sub": 0,
}
ENDS = {
    "false && touch x": 1,
    "! true": 1,
    "for i in 1; do false && true; done": 1,
    "[ -d / ] && (false) && true": 1,
    "[ -d /missing ]": 1,
    "[ -d /missing ] && touch x": 0,
    "for i in 1; do test -d /missing && true; done": 0,
    "false && true\ntrue": 0,
}


@pytest.mark.parametrize("check", CHECKS)
def test_a_pipe_of_a_check(project, check):
    project.spec("pkg", check=check)
    project.bld("build", "pkg", status=CHECKS[check])
    assert project.installed() == ([] if CHECKS[check] else ["pkg"])


@pytest.mark.parametrize("section, script", [*(("install", script) for script in ENDS),
                                             *((name, "false && touch x") for name in ("prep", "build", "post"))])
def test_the_last_command_of_a_section(project, section, script):
    project.spec("pkg", **{section: script})
    project.bld("build", "pkg", status=ENDS[script])
    assert [event["phase"] for event in project.events("failed")] == [section] * ENDS[script]


def test_a_placeholder_that_nothing_fills_stops_the_build_before_it_starts(project):
    project.configure(toolfiles=["toolfiles"])
    project.write("toolfiles/pkg.xml", '<tool>\n<a b="@LOW_ROOT@/lib"/>\n</tool>\n')
    project.spec("pkg", build="false")
    error = project.bld("build", "pkg", status=2).stderr
    assert "pkg.xml:2:7: error: nothing fills the placeholder @LOW_ROOT@" in error
    project.spec("low")
    project.spec("pkg", "Requires: low")
    project.build("pkg")
    assert f"{project.prefix('low')}/lib" in (project.prefix("pkg") / "etc/scram.d/pkg.xml").read_text()


def test_levels_go_when_a_package_is_no_longer_vectorized(project):
    needs_level(V3)
    project.configure(levels=[V2, V3])
    project.spec("pkg", "## VECTORIZE", {"p.c": "#include <stdio.h>\nint main(void) { puts(LEVEL); }"},
                 install='mkdir %i/bin\ncc $CFLAGS -DLEVEL=\\"$BLD_BUILD_LEVEL\\" p.c -o %i/bin/p')
    project.build("pkg")
    assert output([project.prefix("pkg") / "bin/p"]) == f"{V3}\n"
    project.configure(levels=[V2, V3], packages={"pkg": {"vectorize": False}})
    assert project.build("pkg", "--root", "dev", "--upstream", "root") == {("pkg", V2): "restamped"}
    assert project.build("pkg") == {("pkg", V2): "reused"}
    assert output([project.prefix("pkg") / "bin/p"]) == f"{V2}\n"
    project.bld("verify")


RULE = "p:\n\t$(CC) $(CFLAGS) -frecord-gcc-switches p.c -o p\n"
CONFIGURE = '#!/bin/sh\n{}\ncc $CFLAGS -frecord-gcc-switches p.c -o p\n'


@pytest.mark.parametrize("files, build, flags, level", [
    ({"Makefile": "CFLAGS ?= -Ofast\n" + RULE}, "make", "-O2", "-O2"),
    ({"Makefile": "CFLAGS += -O3\n" + RULE}, "make", "-O2", "-O3"),
    ({"Makefile": "CFLAGS := -O3 $(CFLAGS)\n" + RULE}, "make", "-O2", "-O2"),
    ({"configure": CONFIGURE.format('CFLAGS="${CFLAGS--Ofast}"')}, "./configure", "-O2", "-O2"),
    ({"Makefile": "CFLAGS ?= -O1\n" + RULE}, "make", "-O2", "-O2"),
    ({"Makefile": "CFLAGS ?= -O3\n" + RULE}, "make", "-O1", "-O1"),
    ({"Makefile": "CFLAGS ?= -O3\n" + RULE}, "make CFLAGS=-O1", "-O2", "-O1"),
])
def test_a_package_gets_flags_and_a_later_flag_of_its_own_wins(project, files, build, flags, level):
    project.configure(flags=flags)
    project.spec("pkg", files={"p.c": "int main(void) { return 0; }", **files}, build=build, install="cp p %i")
    project.build("pkg")
    switches = output(["readelf", "-p", ".GCC.command.line", project.prefix("pkg") / "p"])
    assert re.findall(r"-O\w+", switches)[-1] == level and f"-march={V2}" in switches


@pytest.mark.parametrize("settings, expected", [({}, ["-g", "-O1"]), ({"flags": "-O3"}, ["-O3"])])
def test_in_a_cmsdist_tree_a_package_keeps_its_default_flags(project, settings, expected):
    project.configure(**settings)
    project.write("specs/rpm-preamble.file", "%define unused 1\n")
    files = {"p.c": "int main(void) { return 0; }", "configure": CONFIGURE.format('CFLAGS="${CFLAGS--g -O1}"')}
    project.spec("pkg", files=files, build="./configure", install="cp p %i")
    project.build("pkg")
    switches = output(["readelf", "-p", ".GCC.command.line", project.prefix("pkg") / "p"])
    assert re.findall(r" (-O\w+|-g)\b", switches) == expected and f"-march={V2}" in switches
