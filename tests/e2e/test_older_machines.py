"""Ways in which a package that works where it was built has died on another machine."""

import re
import shutil
import subprocess

import pytest

import audit_samples as code
from harness import V2, V3, V4, Project, cpu_levels, needs, needs_level, output, scratch_folder
from moving import Machine
from samples import LEVEL_H

LOADER = "/lib64/ld-linux-x86-64.so.2"
MAIN = "float scale(float, float);\nint main(int n, char **words) { return scale(n, 2) != 3; }\n"


def refusals(project, level=V2):
    built = project.json("build", "pkg", status=1)["packages"][-1]
    assert project.installed() == []
    [variant] = [variant for variant in built["variants"] if variant["level"] == level]
    return [finding for finding in variant["audit"]["findings"] if finding["severity"] == "error"]


def emulate(cpu, *argv):
    needs("qemu-x86_64")
    return output([shutil.which("qemu-x86_64"), "-cpu", cpu, *argv], env={})


def test_a_cmake_project_that_appends_march_native(project):
    def add(header):
        project.spec("pkg", header, {"a.c": code.SCALE + MAIN, "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.16)
            project(pkg C)
            string(APPEND CMAKE_C_FLAGS " -march=native")
            add_executable(tool a.c)
            install(TARGETS tool)
        """}, build="cmake -B out -DCMAKE_INSTALL_PREFIX=%i; make -C out", install="make -C out install")

    add("")
    [error] = refusals(project)
    assert (error["file"], error["details"]["flag"]) == ("bin/tool", "-march=native")
    assert re.search(rf"-march={V2} -march=native .*a\.c", error["details"]["call"])
    project.bld("cache", "keygen", "site")
    project.bld("cache", "push", "pkg", "--key", "site.key", "--cache", project.folder / "cache", status=1)
    assert list(project.folder.glob("cache/**/*.*")) == []

    # The compile cache has seen the wrong call, and must not answer the right one with its result.
    add("## DROP_FLAGS -march=native")
    project.build("pkg")
    emulate("Nehalem", project.prefix("pkg") / "bin/tool")


def test_no_declaration_covers_march_native(project):
    project.spec("pkg", "## DISPATCHES bin/*", {"a.c": code.SCALE + MAIN},
                 install="mkdir %i/bin; cc $CFLAGS -march=native a.c -o %i/bin/tool")
    [error] = refusals(project)
    assert error["details"]["flag"] == "-march=native"


def test_of_two_libraries_with_avx512_the_guarded_and_declared_one_passes(project):
    """It asks the kernel, which the audit cannot follow."""
    guard = """
        #include <stdlib.h>
        void wide(void);
        int run(void) { if (system("grep -qw avx512f /proc/cpuinfo") == 0) wide(); return 0; }
    """

    def add(libraries):
        project.spec("pkg", "## DISPATCHES lib/libguarded.so", {"wide.S": code.WIDE_ASM, "guard.c": guard}, build="""
            cc $CFLAGS -shared wide.S -o libplain.so
            cc $CFLAGS -shared -fPIC wide.S guard.c -o libguarded.so
        """, install=f"mkdir %i/lib; cp {libraries} %i/lib")

    project.configure(levels=[V3])
    add("libplain.so libguarded.so")
    [error] = refusals(project, level=V3)
    assert (error["file"], error["details"]["function"], error["details"]["needs"]) == ("lib/libplain.so", "wide", V4)
    add("libguarded.so")
    project.build("pkg")
    [finding] = project.manifest("pkg")["variants"][0]["audit"]["findings"]
    assert (finding["severity"], finding["details"]["reason"]) == ("allowed", "declared")


def test_a_configure_that_adds_what_the_build_machine_runs(project):
    needs_level(V3)

    def add(header):
        project.spec("pkg", header, {"a.c": code.SCALE, "main.c": MAIN, "configure": """
            #!/bin/sh
            echo 'int main(void) { __asm__("vzeroupper"); return 0; }' > conftest.c
            if cc -mavx conftest.c -o conftest && ./conftest; then CFLAGS="-mavx $CFLAGS"; fi
            printf 'CFLAGS = %s\\ntool: a.o main.o\\n\\tcc $^ -o $@\\n' "$CFLAGS" > Makefile
        """}, build="./configure; make", install="install -D tool %i/bin/tool")

    add("")
    [error] = refusals(project)
    assert error["details"].items() >= {"flag": "-mavx", "needs": V3}.items()
    assert f"cc -mavx -O2 -march={V2}" in error["details"]["call"]
    add("## DROP_FLAGS -mavx")
    project.build("pkg")
    emulate("Nehalem", project.prefix("pkg") / "bin/tool")


@pytest.mark.parametrize("lacking", [V2, V3])
def test_a_plugin_that_configure_skips_for_one_level(project, lacking):
    def add(header):
        project.spec("pkg", f"## VECTORIZE\n{header}", {"fabric.h": "", "a.c": code.SCALE, "configure": """
            #!/bin/sh
            if echo '#include "fabric.h"' | cc -E - > /dev/null; then echo core fabric; else echo core; fi > modules
        """}, build=f"[ $BLD_BUILD_LEVEL != {lacking} ] || rm fabric.h; ./configure", install="""
            mkdir %i/lib
            for module in $(cat modules); do cc $CFLAGS -shared a.c -o %i/lib/lib$module.so; done
        """)

    project.configure(levels=[V2, V3])
    add("## EXPECT lib/libfabric.so")
    assert [(error["check"], error["file"]) for error in refusals(project, level=lacking)] == [
        ("expect", "lib/libfabric.so")]
    add("")
    if lacking == V3:
        assert [(error["check"], error["file"]) for error in refusals(project, level=V3)] == [
            ("levels", "lib/libfabric.so")]
    else:
        assert f"lib/libfabric.so: {V3} installs it, and the baseline does not" in project.bld("build", "pkg").stderr


def test_a_build_that_leaves_an_old_library_in_a_hwcaps_folder(project):
    project.spec("pkg", "", {"old.c": code.SCALE, "new.c": code.SCALE + "int extra;"}, install=f"""
        mkdir -p %i/lib/glibc-hwcaps/{V3}
        library() {{ cc $CFLAGS -shared -fPIC -Wl,-soname,lib$1.so.1 ${{@:3}} -o %i/lib/$2/lib$1.so.1; }}
        for name in stale good; do library $name . new.c; done
        for name in stale alone linked; do library $name glibc-hwcaps/{V3} -march={V3} old.c; done
        library good glibc-hwcaps/{V3} -march={V3} new.c
        ln -s glibc-hwcaps/{V3}/liblinked.so.1 %i/lib
    """)
    errors = {error["file"].split("/")[-1]: error["message"] for error in refusals(project)}
    assert set(errors) == {"libstale.so.1", "libalone.so.1", "liblinked.so.1"}
    assert "whose extra it lacks" in errors["libstale.so.1"] and "loads lib/libalone.so.1" in errors["libalone.so.1"]


@pytest.fixture(scope="module")
def suite():
    """A program, its library, and a plugin that the library opens by a full path. It prints what it has mapped."""
    needs_level(V3)
    with scratch_folder() as folder:
        folder.chmod(0o755)
        project = Project(folder)
        project.configure(levels=[V2, V3, V4])
        project.spec("pkg", "## VECTORIZE", {"level.h": LEVEL_H, "one.c": """
            #include "level.h"
            const char *level = LEVEL;
        """, "core.c": """
            #include <dlfcn.h>
            #include "level.h"
            const char *level = LEVEL;
            int load(void) { return dlopen(PLUGIN, RTLD_NOW) == 0; }
        """, "tool.c": """
            #include <stdio.h>
            #include "level.h"
            int load(void);
            int main(void) {
              if (load()) return 1;
              FILE *maps = fopen("/proc/self/maps", "r");
              for (int c; (c = getc(maps)) != EOF;) putchar(c);
              return puts(LEVEL) < 0;
            }
        """}, install="""
            mkdir -p %i/bin %i/lib/plugins
            cc $CFLAGS -shared -fPIC one.c -o %i/lib/plugins/one.so
            cc $CFLAGS -shared -fPIC -DPLUGIN='"%i/lib/plugins/one.so"' -Wl,-soname,libcore.so.1 core.c \\
                -o %i/lib/libcore.so.1.0
            ln -s libcore.so.1.0 %i/lib/libcore.so.1
            cc $CFLAGS tool.c %i/lib/libcore.so.1 -o %i/bin/tool
        """)
        project.build("pkg")
        project.home = project.prefix("pkg")
        yield project


def mapped(text, prefix):
    """Without the filters and pointers, which hold no code that runs."""
    files = set(re.findall(rf" {re.escape(str(prefix))}/(\S+)$", text, re.M))
    return {name for name in files if not name.startswith((".bld/pointers/", "lib/"))}


BASELINE = {".bin.baseline/tool", ".lib.baseline/libcore.so.1.0", ".lib.baseline/plugins/one.so"}


def files_at(level):
    return {f"variants/{level}/{name}" for name in ("bin/tool", "lib/libcore.so.1.0", "lib/plugins/one.so")}


def test_at_the_lowest_level_only_its_files_are_mapped(suite):
    tool = suite.home / "bin/tool"
    assert mapped(output([tool], env={}), suite.home) == files_at(cpu_levels()[-1])
    for text in (suite.bld("run", "pkg", "--level", "x86_64_v2", "--", "tool").stdout,
                 output([tool], env={"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}),
                 emulate("Nehalem", suite.home / ".bin.baseline/tool")):
        assert mapped(text, suite.home) == BASELINE


def test_an_exported_tree_runs_without_hwcaps_and_without_the_loaders_cache(suite):
    suite.bld("export", "pkg", "--out", "out")
    with scratch_folder() as folder:
        machine = Machine(folder)
        machine.run(suite.folder / "out/install.sh", machine.home / "area")
        [prefix] = machine.home.glob("area/*/external/pkg/*")
        assert (prefix / "lib/libcore.so.1").resolve() == prefix / "lib/libcore.so.1.0"
        text = machine.run(LOADER, "--inhibit-cache", "--glibc-hwcaps-mask", "none", prefix / ".bin.baseline/tool")
        assert mapped(text, prefix) == BASELINE and str(suite.root) not in text


def test_an_old_library_in_an_installed_variant_and_a_link_that_leaves_the_tree(suite):
    library, link = suite.home / "variants" / V3 / "lib/libcore.so.1.0", suite.home / "lib/glibc-hwcaps" / V4
    suite.bld("audit", "pkg")
    library.rename(suite.folder / "library")
    link.rename(suite.folder / "link")
    try:
        output(["cc", "-shared", suite.write("old.c", "const char *level;"), "-Wl,-soname,libcore.so.1", "-o", library])
        link.symlink_to("/usr/lib")
        assert "lib/libcore.so.1.0: the loader prefers it to the baseline's library, whose load it lacks" in suite.bld(
            "audit", "pkg", status=1).stdout
        text = suite.bld("verify", status=1).stdout
        assert f"variants/{V3}/lib/libcore.so.1.0" in text and "leads to /usr/lib" in text
    finally:
        (suite.folder / "library").replace(library)
        (suite.folder / "link").replace(link)


def with_registers(state, detector, program):
    """Runs a program on a CPU that reports AVX-512 and that register state, by answering the detector's questions."""
    entry = re.search(r"start address (\w+)", output(["objdump", "-f", detector]))[1]
    leaf7 = sum(1 << bit for bit in (3, 5, 8, 16, 17, 28, 30, 31))  # BMI1, AVX2, BMI2; AVX-512 F, DQ, CD, BW, VL
    answers = {"cpuid": (" if $eax == 7 && $ecx == 0", f"$rax = $rcx = $rdx = 0, $rbx = {leaf7}, $pc = $pc + 2"),
               "xgetbv": (" if $ecx == 0", f"$rax = {state}, $rdx = 0, $pc = $pc + 3")}
    script = f"starti\nset language c\nset $base = (long) $pc - {entry}\n"
    for address, name in re.findall(r"^ *(\w+):\s+(cpuid|xgetbv)\s*$",
                                    output(["objdump", "-d", "--no-show-raw-insn", detector]), re.M):
        script += "break *($base + 0x{}){}\ncommands\nsilent\nset {}\ncontinue\nend\n".format(address, *answers[name])
    with scratch_folder() as folder:
        (folder / "script").write_text(script + "continue\n")
        return subprocess.run([shutil.which("gdb"), "-nx", "-batch", "-x", folder / "script", program], env={},
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def test_avx512_whose_registers_are_left_off_gives_v3(suite):
    needs("gdb")
    chooser = suite.home / ".bld/level"
    # With the registers on, glibc itself uses them, so only a real v4 machine can show that they make the difference.
    for state, level in [(0x07, V3)] + [(0xe7, V4)] * (V4 in cpu_levels()):
        assert level in with_registers(state, chooser, chooser).splitlines()
        text = with_registers(state, LOADER, suite.home / ".bin.baseline/tool")
        assert f"variants/{level}/lib/libcore.so.1.0" in mapped(text, suite.home), text
