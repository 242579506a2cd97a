"""A package with more dependencies than bubblewrap and the shells take quickly one by one."""

import os

import pytest

from harness import Project, needs, output, scratch_folder

NAMES = [f"p{number}" for number in range(110)]


@pytest.fixture(scope="module")
def stack():
    with scratch_folder() as folder:
        project = Project(folder)
        for name in (*NAMES, "hidden"):
            project.spec(name, f"## INITENV SET LAST {name}", install="mkdir %i/bin; touch %i/bin/x")
        project.spec("top", "Requires: " + " ".join(NAMES), install="""
            test -f $P109_ROOT/bin/x
            if touch $P0_ROOT/bin/y || ls $P0_ROOT/../../hidden; then exit 1; fi
        """)
        project.become_ordinary_user()
        project.build("hidden")
        project.build("top")
        yield project


@pytest.mark.parametrize("shell, command", [("sh", ". {}.sh"), ("tcsh", "source {}.csh")])
def test_the_profile_is_that_of_each_dependency_in_turn(stack, shell, command):
    needs(shell)

    def load():
        script = command.format(stack.prefix("top") / "etc/profile.d/init") + "\necho $P7_ROOT $LAST $PATH\n"
        return output([shell, "-f"], input=script, env={"PATH": "/usr/bin:/bin"}).split()

    at_once = load()
    assert at_once[:2] == [str(stack.prefix("p7")), "p109"] and at_once[2].count(":") == len(NAMES) + 1

    [profile] = (stack.prefix("p109") / "etc/profile.d").glob(f"init.{command.rsplit('.')[-1]}")
    text, times = profile.read_text(), profile.stat()
    profile.write_text(text.replace("p109;", "edited;").replace("'p109'", "edited"))
    os.utime(profile, (times.st_atime, times.st_mtime + 1000))
    assert load() == [at_once[0], "edited", at_once[2]]
