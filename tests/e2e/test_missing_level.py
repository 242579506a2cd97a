"""Building for a level that the machine lacks.

bld is told that there is no AVX2, and the tools that a build runs are started on qemu's Nehalem.
"""

import pytest

from harness import V2, V3, needs, needs_level, output
from repository import Repository
from samples import LEVEL_H

OLD_HOST = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}
RUN = "qemu-x86_64 -cpu Nehalem"
TOOL = '#include <stdio.h>\nvolatile float x = 3;\nint main(void) { printf("%g", x * x); }'
FILES = {"level.h": LEVEL_H, "tool.c": TOOL,
         "app.c": '#include <stdio.h>\n#include "level.h"\nint main(void) { printf("%d " LEVEL, NUMBER); }'}


@pytest.fixture(autouse=True)
def two_levels(project):
    needs_level(V3)
    needs("qemu-x86_64")
    project.configure(levels=[V2, V3])


def add_app(project, make_number, header="", install=""):
    project.spec("app", f"## VECTORIZE\n{header}", FILES, install=f"install -Dt %i/bin app\n{install}",
                 build=f"{make_number}\ncc $CFLAGS -DNUMBER=$(cat number) app.c -o app")


def answer(project):
    return output([project.prefix("app") / "bin/app"], env={})


@pytest.mark.parametrize("steps", ["cc -O2 tool.c -o tool", "cc -c tool.c; ar rc libt.a tool.o; cc libt.a -o tool"])
def test_a_tool_that_is_made_without_cflags_runs(project, steps):
    add_app(project, f"{steps}\n{RUN} ./tool > number")
    assert project.build("app", env=OLD_HOST)["app", V3] == "built"
    assert answer(project) == f"9 {V3}"


def test_the_program_and_the_plugin_of_a_dependency_run(project):
    host = '#include <dlfcn.h>\nint main(int n, char **v) { ((int (*)(void))dlsym(dlopen(v[1], 2), "main"))(); }'
    project.spec("dep", "## VECTORIZE", {"tool.c": TOOL, "host.c": host}, install="""
        mkdir %i/bin %i/plugins; cc $CFLAGS tool.c -o %i/bin/tool; cc host.c -o %i/bin/host
        cc $CFLAGS -shared -fPIC tool.c -o %i/plugins/p.so
    """)
    add_app(project, f"cc -march={V2} -xc - -o host <<'END'\n{host}\nEND\n"
                     f"{RUN} $DEP_ROOT/bin/tool > number; {RUN} ./host $DEP_ROOT/plugins/p.so >> number",
            "BuildRequires: dep")
    assert project.build("app", env=OLD_HOST)["app", V3] == "built"
    assert answer(project) == f"99 {V3}"


@pytest.mark.parametrize("make_number, install", [
    (f"cc $CFLAGS tool.c -o tool; {RUN} ./tool > number", ""),
    (f"cc $CFLAGS tool.c -o tool; {RUN} ./tool > number || echo 0 > number", ""),
    (f"cc -O2 tool.c -o tool; {RUN} ./tool > number", "cp tool %i/bin")])
def test_the_other_levels_are_installed(project, make_number, install):
    add_app(project, make_number, install=install)
    done = project.bld("build", "app", env=OLD_HOST)
    assert f"{V3}  needs another machine" in done.stdout and f"cannot run {V3}" in done.stderr
    assert answer(project) == f"9 {V2}"
    project.bld("verify")


def add_stubborn_app(project):
    """Its tool runs on this machine if the build can see AVX2, which it can when bld pins the level."""
    add_app(project, f'cc $CFLAGS tool.c -o tool; $([ "$BLD_LEVEL" ] || echo {RUN}) ./tool > number')


def test_a_later_run_on_a_newer_machine_adds_the_level(project):
    add_stubborn_app(project)
    project.spec("user", "## VECTORIZE\nRequires: app", install="app > %i/said")
    project.build("user", env=OLD_HOST)
    again = project.build("user", env=OLD_HOST)
    assert again == {**dict.fromkeys(again, "reused"), ("app", V3): "needs another machine"}
    added = project.build("user")
    assert (added["app", V2], added["app", V3]) == ("reused", "built") and answer(project) == f"9 {V3}"
    assert (project.prefix("user") / "variants" / V3 / "said").read_text() == f"9 {V3}"
    project.bld("verify")


def test_an_old_machine_takes_the_level_from_a_cache_and_never_spoils_that(project):
    add_stubborn_app(project)
    project.build("app", env=OLD_HOST)
    project.build("app", "--root", "new")
    project.bld("cache", "keygen", "site")
    for root in "new", "root":
        project.bld("cache", "push", "app", "--root", root, "--key", "site.key", "--cache", "cache", env=OLD_HOST)
    assert project.build("app", "--cache", "cache", "--trust", "site.pub", env=OLD_HOST)["app", V3] == "downloaded"
    assert answer(project) == f"9 {V3}"


def test_no_release_is_made_without_the_level(project):
    project.configure(levels=[V2, V3], stack=["app"])
    add_stubborn_app(project)
    project.build(env=OLD_HOST)
    assert V3 in project.bld("release", "create", "first", env=OLD_HOST, status=1).stderr
    project.build()
    project.bld("release", "create", "first")


def test_a_baseline_that_cannot_be_built_fails(project):
    project.configure(levels=[V3])
    add_stubborn_app(project)
    assert "put a lower level first" in project.bld("build", "app", env=OLD_HOST, status=1).stderr


def test_a_deliberate_trap_is_no_missing_instruction(project):
    add_app(project, "cc -xc - -o trap <<< 'int main(void) { __builtin_trap(); }'; ./trap || echo 7 > number")
    assert project.build("app", env=OLD_HOST)["app", V3] == "built"


def test_a_change_is_not_tested_at_that_level(project):
    repository = Repository(project)
    project.spec("other")
    repository.branch()
    add_stubborn_app(project)
    project.env.update(OLD_HOST)
    assert [job["result"] for job in repository.test()["jobs"]] == ["passed", "not tested"]
    assert f"Not tested, since the build needs a machine of that level: `app {V3}`" in repository.summary
