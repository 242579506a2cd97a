"""%check on the oldest CPU of a level: by `bld check`, and in a build whose audit has to assume."""

import pytest

from harness import V2, V3, V4, cpu_levels, needs, needs_level

# vzeroupper, which no reading of the file can find.
MADE_AT_RUN_TIME = r"""
    #include <string.h>
    #include <sys/mman.h>
    int main(void) {
      void *code = mmap(0, 4, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      memcpy(code, "\xc5\xf8\x77\xc3", 4);
      ((void (*)(void))code)();
    }
"""
BY_ARGUMENT = """
    __attribute__((target("avx2"), noinline)) float wide(float x) { return x * x; }
    int main(int count, char **words) { return count > 1 && wide(count) != 4; }
"""


@pytest.fixture(autouse=True)
def emulator():
    needs("qemu-x86_64")
    needs_level(V3)


def add(project, source, check, header="", flags=""):
    project.spec("pkg", header, {"a.c": source, "expected": "1"}, build=f"cc $CFLAGS {flags} a.c -o pkg",
                 install="install -Dt %i/bin pkg", check=check)


def checks(project, *arguments, status=0):
    result = project.json("check", "pkg", *arguments, status=status)
    assert result["ok"] == (status == 0)
    return {check["level"]: check for check in result["checks"]}


@pytest.mark.parametrize("command", ["sh -c 'env pkg'", "env -i %i/bin/pkg", "pkg || true"])
def test_the_whole_process_tree_runs_on_the_oldest_cpu(project, command):
    project.configure(levels=[V2, V3])
    add(project, MADE_AT_RUN_TIME, command, "## VECTORIZE")
    project.build("pkg")
    found = checks(project, status=1)
    assert (found[V2]["result"], found[V3]["result"]) == ("failed", "passed")
    assert "SIGILL" in found[V2]["message"] and found[V2]["cpu"] == "Nehalem"
    assert list(checks(project, "--level", "v3")) == [V3]


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_build_tests_what_it_cannot_prove(project, sandbox):
    add(project, BY_ARGUMENT, "mkdir once; pkg", "## DISPATCHES bin/pkg")
    assert " tested " in project.bld("build", "pkg", "--sandbox", sandbox).stdout
    assert project.manifest("pkg")["variants"][0]["audit"]["grade"] == "tested"


def test_a_check_that_compiles_a_program_is_tested_too(project):
    add(project, BY_ARGUMENT, "cc -c a.c; cc a.o -o user; ./user; pkg", "## DISPATCHES bin/pkg")
    assert " tested " in project.bld("build", "pkg").stdout


def test_without_a_check_it_is_assumed(project):
    add(project, BY_ARGUMENT, "", "## DISPATCHES bin/pkg")
    assert " assumed " in project.bld("build", "pkg").stdout
    assert checks(project)[V2]["result"] == "not run"


def test_a_crash_fails_the_build_with_file_function_and_instruction(project):
    add(project, BY_ARGUMENT, "pkg wide", "## DISPATCHES bin/pkg")
    error = project.bld("build", "pkg", status=1).stderr
    assert "pkg: illegal instruction (SIGILL) on Nehalem: wide holds 'vmulss" in error and project.installed() == []


def test_the_crash_of_a_static_program_is_seen_too(project):
    add(project, BY_ARGUMENT, "pkg wide", "## DISPATCHES bin/pkg", "-static")
    assert "illegal instruction (SIGILL) on Nehalem" in project.bld("build", "pkg", status=1).stderr


def test_a_check_that_needs_the_build_folder_is_not_run(project):
    add(project, "int main(void) {}", "pkg; grep 1 expected")
    project.build("pkg")
    check = checks(project)[V2]
    assert check["result"] == "not run" and "needs the build folder (expected)" in check["message"]


def test_a_failing_check_shows_its_output(project):
    add(project, "int main(void) {}", "test -e %i/bin/pkg")
    project.build("pkg")
    (project.prefix("pkg") / "bin/pkg").unlink()
    assert "test -e" in checks(project, status=1)[V2]["message"]


def test_a_level_that_cannot_run_here_is_never_passed(project):
    project.configure(levels=[V2, V4])
    add(project, "int main(void) {}", "pkg", "## VECTORIZE")
    project.build("pkg")
    assert checks(project)[V4]["result"] == ("passed" if V4 in cpu_levels() else "not run")
    older = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F"}
    assert project.json("check", "pkg", "--level", V4, env=older)["checks"][0]["result"] == "not run"
