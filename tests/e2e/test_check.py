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


WIDE = """
    #include <setjmp.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/wait.h>
    #include <unistd.h>
    volatile float x = 2;
    __attribute__((target("avx2"), noinline)) void wide(void) { x = x * x; }
    sigjmp_buf back;
    void go_back(int number) { siglongjmp(back, 1); }
    void give_up(int number) { _exit(3); }
    void raise_again(int number) { signal(number, SIG_DFL); raise(number); }
    int main(int count, char **words) {
      int died = 0;
      switch (words[1][0]) {
        case 'g': signal(SIGILL, give_up); wide(); break;
        case 'r': sigaction(SIGILL, &(struct sigaction){.sa_handler = raise_again}, 0); wide(); break;
        case 'h': if (signal(SIGILL, go_back) != SIG_DFL) return 1; if (!sigsetjmp(back, 1)) wide(); break;
        case 'f': if (!fork()) wide(), _exit(0); wait(&died); break;
        case 's': if (!fork()) execlp("pkg", "pkg", "wide", NULL); wait(&died); break;
        case 'w': wide();
      }
    }
"""


@pytest.mark.parametrize("check", ["pkg give-up", "pkg raise-again || true"])
def test_a_handler_hides_no_crash(project, check):
    add(project, WIDE, check, "## DISPATCHES bin/pkg")
    assert "pkg: illegal instruction (SIGILL) on Nehalem: wide holds" in project.bld("build", "pkg", status=1).stderr


def test_a_program_may_try_an_instruction_and_do_without_it(project):
    add(project, WIDE, "pkg handler; pkg fork; pkg spawn", "## DISPATCHES bin/pkg")
    assert " tested " in project.bld("build", "pkg").stdout


def test_cpuinfo_agrees_with_the_cpu_also_for_a_script_and_an_ordinary_user(project):
    project.configure(levels=[V2, V3])
    names = {"sse4_2": "sse4.2", "aes": "aes", "avx": "avx", "fma": "fma", "bmi2": "bmi2", "avx512f": "avx512f"}
    asks = "".join(f'if (__builtin_cpu_supports("{ours}")) puts("{name}");' for name, ours in names.items())
    add(project, f"int puts(const char *); int main(void) {{ {asks} }}", f"""
        printf '#!/bin/sh -e\\ncd /proc; grep -m1 ^flags cpuinfo\\n' >flags; chmod +x flags
        test "$(./flags | grep -owE '{"|".join(names)}' | sort)" = "$(pkg | sort)"
        """, "## VECTORIZE")
    project.become_ordinary_user()
    project.build("pkg")
    assert [(check["cpu"], check["result"]) for check in checks(project).values()] == [
        ("Nehalem", "passed"), ("Haswell", "passed")]


def test_doctor_runs_a_program_in_the_emulator(project):
    assert "it runs programs on a Nehalem" in project.bld("doctor").stdout
    project.write("broken/qemu-x86_64-static", "no program").chmod(0o755)
    path = f"{project.folder}/broken:{project.env['PATH']}"
    assert "no CPU can be emulated here" in project.bld("doctor", env={"PATH": path}).stdout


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
