"""The observer sees what any program of a build reads of the host, and is in no program's way."""

import os
import shlex
import shutil
import subprocess

import pytest

from harness import V2, needs, output
from host_overlay import overlay

BUILT, REUSED = {("pkg", V2): "built"}, {("pkg", V2): "reused"}
PACKAGE_LIST = "/var/lib/dpkg/status"
BARE_32 = "-m32 -nostdlib -static -fno-stack-protector"


@pytest.fixture
def host(project):
    return overlay(project, bin="/usr/local/bin", lib="/usr/local/lib", share="/usr/local/share")


def said(project):
    return (project.prefix("pkg") / "said").read_text().strip()


def reads(project):
    return project.manifest("pkg")["variants"][0]["reads"]


def compile_c(project, code, *options):
    output(["cc", project.write("input.c", code), *options])


@pytest.mark.parametrize("file, text, command", [
    ("share/v", "{}", "cat /usr/local/share/v"),
    ("share/v", "{}", "ln -s /usr/local/share/v link; cat link"),
    ("share/v", "{}", "cd /usr/local/lib; python3 -c 'print(open(\"../share/v\").read())'"),
    ("share/v.h", "#define V {}\n", "echo V | cpp -P -include /usr/local/share/v.h"),
    ("share/pkgconfig/v.pc", "Name: v\nDescription: v\nVersion: {}\n", "pkg-config --modversion v"),
    ("share/v.cmake", "message({})\n", "cmake -P /usr/local/share/v.cmake 2>&1"),
    ("bin/v", "#!/bin/sh\necho {}\n", "v"),
    ("bin/v", "#!/bin/sh\necho {}\n", "echo '#!/usr/local/bin/v' >script; chmod +x script; ./script")])
@pytest.mark.parametrize("section", ["prep", "install"])
def test_a_file_that_any_program_read_counts(project, host, file, text, command, section):
    project.spec("pkg", **{section: f"mkdir -p %i; {{ {command}; }} >%i/said"})
    for number in "12":
        project.write(f"host/{file}", text.format(number)).chmod(0o755)
        assert project.build("pkg") == BUILT and said(project) == number
    project.write("host/share/unrelated", "")
    assert project.build("pkg") == REUSED


@pytest.mark.parametrize("command", ["[ -e /usr/local/share/new ] && echo 2 || echo 1",
                                     "ls -a /usr/local/share | wc -l | tr 23 12",
                                     "readlink /usr/local/share/new || echo 1",
                                     "echo %(test -L /usr/local/share/new && echo 2 || echo 1)"])
def test_a_file_that_was_missed_counts(project, host, command):
    project.spec("pkg", install=f"{{ {command}; }} >%i/said")
    project.build("pkg")
    assert said(project) == "1"
    (host / "share/new").symlink_to("2")
    if command.startswith("[ -e"):
        (host / "share/2").touch()
    assert project.build("pkg") == BUILT and said(project) == "2"


def test_a_shared_library_counts_by_what_the_build_took_of_it(project, host):
    def make_library(code):
        compile_c(project, code, "-shared", "-fPIC", "-o", host / "lib/libv.so")

    make_library("int v(void) { return 1; }")
    compile_c(project, "int v(void); int main(void) { return v(); }", f"-L{host}/lib", "-lv",
              "-Wl,-rpath,/usr/local/lib", "-o", host / "bin/runs-on-v")
    project.spec("links", files={"t.c": "int v(void); int main(void) { return v(); }"}, build="cc t.c -lv")
    project.spec("copies", install="cksum </usr/local/lib/libv.so >%i/sum")
    project.spec("loads", install="runs-on-v || echo $? >%i/said")

    def built():
        return {name for (name, _), result in project.build("links", "copies", "loads").items() if result == "built"}

    built()
    make_library("int v(void) { return 2; }")
    assert built() == {"copies", "loads"}
    make_library("int v(void) { return 2; } int w;")
    assert built() == {"links", "copies", "loads"}


def test_the_machine_and_the_distributions_loaded_libraries_do_not_count(project):
    project.spec("pkg", install="id; sed 1d /etc/hosts /proc/cpuinfo; ls /sys")
    project.build("pkg")
    names = reads(project)
    assert "/usr/bin/sed" in names
    assert [name for name in names if ".so" in name or name.startswith(("/proc", "/sys", "/etc/passwd"))] == []


@pytest.mark.parametrize("section", ["prep", "build", "install", "post", "check"])
@pytest.mark.parametrize("command", ["sanitized", "gdb -batch -ex run -ex 'quit $_exitcode' /bin/true"])
def test_sanitizers_and_debuggers_work_in_every_section(project, section, command):
    needs("gdb")
    project.spec("tool", files={"p.c": "int main(void) { return 0; }"},
                 install="mkdir %i/bin; cc -fsanitize=address p.c -o %i/bin/sanitized")
    # A section that has been started twice in one place would find its own folder.
    project.spec("pkg", "BuildRequires: tool", **{section: f"mkdir once; {command}"})
    assert f"a program in %{section} uses ptrace itself" in project.bld("build", "pkg").stderr
    assert PACKAGE_LIST in reads(project)


def test_compilers_are_observed_in_a_section_that_uses_ptrace(project, host):
    needs("gdb")
    project.spec("pkg", install="gdb -batch -ex run /bin/true\n"
                                "echo V | cc -E -P -include /usr/local/share/v - >%i/said")
    for number in "12":
        project.write("host/share/v", f"#define V {number}\n")
        assert project.build("pkg") == BUILT and said(project) == number


@pytest.mark.parametrize("insists", [False, True])
def test_only_a_build_that_insists_on_io_uring_gets_the_coarse_record(project, insists):
    code = "#include <errno.h>\n#include <unistd.h>\nint main(void) { syscall(425, 0, 0); return errno == ENOSYS; }"
    project.spec("pkg", files={"p.c": code}, build="cc p.c; ./a.out" + ("" if insists else " || true"))
    assert project.build("pkg") == BUILT
    assert (PACKAGE_LIST in reads(project)) == insists


@pytest.fixture
def runs_32_bits(project):
    program = project.write("exits", "")
    compile_c(project, 'void _start(void) { __asm__("int $0x80" :: "a"(1), "b"(0)); }', *BARE_32.split(), "-o", program)
    if subprocess.run(["sh", "-c", program]).returncode != 0:
        pytest.skip("this kernel runs no 32-bit programs")


def test_ldd_keeps_the_exact_record_though_it_asks_the_32_bit_loader(project):
    project.spec("pkg", build="ldd /bin/ls")
    assert project.build("pkg") == BUILT and PACKAGE_LIST not in reads(project)


def test_what_a_32_bit_program_opens_as_the_loader_does_is_recorded(project, host, runs_32_bits):
    code = """
        static int call(int n, int b, const void *c, int d) {
          __asm__ volatile("int $0x80" : "+a"(n) : "b"(b), "c"(c), "d"(d) : "memory");
          return n;
        }
        void _start(void) {
          char text[9];
          int file = call(295, -100, "/usr/local/share/v", 0);
          call(4, 1, text, call(3, file, text, sizeof text));
          call(252, 0, 0, 0);
        }"""
    project.spec("pkg", files={"p.c": code}, build=f"cc {BARE_32} p.c", install="./a.out >%i/said")
    for number in "12":
        project.write("host/share/v", number + "\n")
        assert project.build("pkg") == BUILT and said(project) == number
    assert PACKAGE_LIST not in reads(project)


@pytest.mark.parametrize("options, call", [
    ("", '__asm__ volatile("int $0x80" :: "a"(20))'),
    (f"{BARE_32} -e main", '__asm__ volatile("int $0x80" :: "a"(5), "b"("/nowhere"), "c"(0))'),
    ("", '__asm__ volatile("syscall" :: "a"(0x40000002), "D"("/nowhere"), "S"(0))')])
def test_any_other_32_bit_call_gives_the_coarse_record(project, runs_32_bits, options, call):
    project.spec("pkg", files={"p.c": f"int main(void) {{ {call}; }}"}, build=f"cc {options} p.c; ./a.out || true")
    assert "'a.out' got past the observer" in project.bld("build", "pkg").stderr
    assert PACKAGE_LIST in reads(project)


@pytest.mark.parametrize("call", ["process_vm_readv", "ptrace"])
def test_a_container_that_denies_a_call_gives_the_coarse_record(project, call):
    compile_c(project, f"""
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(int argc, char **argv) {{
          struct sock_filter filter[] = {{
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_{call}, 0, 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}};
          prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
          return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){{4, filter}}) ||
                 execv(argv[1], argv + 1);
        }}""", "-o", project.folder / "deny")
    project.program = project.write("denied", f'#!/bin/sh\nexec ./deny {shlex.quote(str(project.program))} "$@"\n')
    project.program.chmod(0o755)
    project.spec("pkg", files={"p.c": "int p;"}, build="cc -c p.c")
    assert "ptrace is denied here" in project.bld("build", "pkg").stderr
    assert PACKAGE_LIST in reads(project) and project.build("pkg") == REUSED
    assert list((project.folder / "home/.cache/bld/ccache").glob("pkg/*/*")) == []


def test_a_record_that_could_not_be_written_fails_the_build(project):
    project.spec("pkg", files={"p.c": "int p;"},
                 build="mkdir /bld-work/shim/accesses; cc -c p.c || true; rmdir /bld-work/shim/accesses")
    assert "the record of what %build has read could not be written" in project.bld("build", "pkg", status=1).stderr


def test_the_shims_memory_does_not_follow_an_objects_size(project):
    project.spec("pkg", files={"t.s": ".globl t\nt: .fill 60000000,1,7\n"}, check="cc -c t.s; cc -shared t.o")
    project.build("pkg")
    shutil.rmtree(project.root)
    # Both calls are replayed now, so the shim is the largest process.
    project.build("pkg")
    assert project.manifest("pkg")["variants"][0]["check_memory"] < 20_000_000


def test_an_observed_program_has_all_the_cpus_that_it_was_given(project):
    cpus = os.sched_getaffinity(0)
    project.spec("pkg", install=f"for run in $(seq 20); do nproc; done >%i/all; taskset -c {max(cpus)} nproc >%i/one")
    project.build("pkg")
    assert (project.prefix("pkg") / "all").read_text() == f"{len(cpus)}\n" * 20
    assert (project.prefix("pkg") / "one").read_text() == "1\n"
