"""`bld audit` on files that bld did not build."""

import json
import os
import random
import re

import pytest

import audit_samples as code
from harness import V2, V3, V4, needs, output


def compile_to(project, name, source, *flags, compiler="gcc", ending="c"):
    path = project.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    output([compiler, "-O2", "-fPIC", project.write(f"source.{ending}", source), *flags, "-o", path])
    return path


def errors(project, *arguments, status=1):
    result = project.json("audit", *arguments, status=status)
    [variant] = result["variants"]
    assert result["ok"] == variant["ok"] == (status == 0)
    return {f["file"]: f for f in variant["audit"]["findings"] if f["severity"] == "error"}


def grades(project, folder="tree", level=V2):
    """{file: "proved", "assumed" or "refused"}"""
    process = project.start("--json", "audit", folder, "--level", level)
    found = json.loads(process.communicate()[0])["variants"][0]["audit"]["findings"]
    return {**{name: "proved" for name in os.listdir(project.folder / folder)},
            **{f["file"].split("/")[0]: "assumed" for f in found if "grade" in f["details"]},
            **{f["file"].split("/")[0]: "refused" for f in found if f["severity"] == "error"}}


def test_a_function_may_have_a_name_like_arms_marks_for_code(project):
    plain = compile_to(project, "plain.o", code.SCALE, "-c", f"-march={V3}")
    output(["objcopy", "--redefine-sym", "scale=$scale", plain])
    compile_to(project, "tree/libswift.so", "", "-shared", plain)
    assert "$scale holds" in errors(project, "tree", "--level", V2)["libswift.so"]["message"]


def test_a_folder_is_held_against_the_level(project):
    compile_to(project, "tree/libv3.so", code.SCALE, "-shared", f"-march={V3}")
    compile_to(project, "tree/sub/wide.o", code.WIDE_ASM, "-c", ending="s")
    compile_to(project, f"tree/glibc-hwcaps/{V3}/libv3.so", code.SCALE, "-shared", f"-march={V3}")
    project.write("tree/notes.txt", "no code")
    project.write("build.yaml", "broken: [")
    assert list(errors(project, "tree", "--level", V2)) == ["libv3.so", "sub/wide.o"]
    assert list(errors(project, "tree", "--level", "v3")) == ["sub/wide.o"]
    assert errors(project, "tree", "--level", V4, status=0) == {}
    assert errors(project, "tree", "--level", V3, "--dispatches", "sub", status=0) == {}
    text = project.bld("audit", "tree/sub/wide.o", "--level", V2, status=1).stdout
    assert text.startswith(f"error: wide.o: wide holds 'vpaddd zmm2, zmm1, zmm0', which needs {V4} (AVX512F)")
    assert re.search(rf"^{V2} +FAILED +1 +1 ", text, re.M)


@pytest.mark.parametrize("arguments, message", [
    (["./specs"], "--level"), (["/no/such", "--level", V2], "does not exist"), (["lib/libx.so"], "does not exist"),
    (["specs", "--level", "v9"], "unknown CPU level"), (["specs", "--level", V2, "--cuda-archs", "9x"], "9x"),
    (["./pipe", "--level", V2], "neither a file nor a folder"), (["pkg", "--dispatches", "x"], "## DISPATCHES")])
def test_bad_usage(project, arguments, message):
    os.mkfifo(project.folder / "pipe")
    assert message in project.bld("audit", *arguments, status=2).stderr


def test_a_path_without_code_is_pointed_out(project):
    assert "warning: no x86-64 program" in project.bld("audit", "build.yaml", "--level", V2).stdout


def test_each_instruction_needs_its_own_level(project):
    needed = {"popcnt %eax, %eax": V2, "pshufb %xmm0, %xmm1": V2, "crc32 %eax, %eax": V2, "cmpxchg16b (%rax)": V2,
              "lahf": V2, "lzcnt %eax, %eax": V3, "movbe (%rax), %eax": V3, "shlx %eax, %eax, %eax": V3,
              "vzeroupper": V3, "vfmadd132ps %xmm0, %xmm0, %xmm0": V3, "kmovw %k1, %eax": V4,
              "vpternlogd $0, %xmm0, %xmm0, %xmm0": V4, "vpermb %zmm0, %zmm0, %zmm0": "more than any level",
              "pclmulqdq $0, %xmm0, %xmm0": "sandybridge", "tzcnt %eax, %eax": None, "endbr64": None,
              "prefetchw (%rax)": None}
    for index, instruction in enumerate(needed):
        compile_to(project, f"tree/{index}", code.WIDE_ASM.replace("vpaddd %zmm0, %zmm1, %zmm2", instruction), "-c",
                   ending="s")
    found = errors(project, "tree", "--level", "x86-64")
    assert [found.get(str(i), {}).get("details", {}).get("needs") for i in range(len(needed))] == list(needed.values())


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_guards_are_seen_in_any_kind_of_file(project, compiler):
    needs(compiler)
    main = "int main(int n, char **words) { return run((const int *)words); }\n"
    sources = {"choose": code.FAST + code.CHOOSE, "supports": code.SUPPORTS, "hook": code.HOOK,
               "vain": code.ASKS_IN_VAIN}
    kinds = {"so": ["-shared", "-s"], "pie": ["-pie"], "fixed": ["-fno-pic", "-no-pie", "-s"]}
    for name, source in sources.items():
        for optimisation in ("-O0", "-O2"):
            for kind, flags in kinds.items():
                if kind == "so" or optimisation == "-O2":
                    compile_to(project, f"tree/{name}{optimisation}.{kind}", source + main, optimisation, *flags,
                               compiler=compiler)
    assert set(errors(project, "tree", "--level", V2)) == {"vain-O2.pie", "vain-O2.fixed"}
    # Whoever calls a library may have asked it about the CPU first.
    assert [grades(project)[f"vain{optimisation}.so"] for optimisation in ("-O0", "-O2")] == ["assumed"] * 2


@pytest.mark.parametrize("compiler, optimisation", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")])
def test_a_check_counts_only_for_the_code_that_depends_on_it(project, compiler, optimisation):
    needs(compiler)
    for name, source in code.PATTERNS.items():
        compile_to(project, f"tree/{name}", source, optimisation, "-shared", compiler=compiler)
    found = grades(project)
    assert [name for name in found if found[name] == ("proved" if name.startswith("bad") else "refused")] == []
    assert (found["abort"], found["bad-constructor"]) == ("proved", "refused")


@pytest.mark.parametrize("compiler, flags", [("gcc", "-O2"), ("clang", "-O2 -fno-pic -no-pie -s"), ("gcc", "-O1 -c")])
def test_a_program_is_proved_only_if_it_runs_and_refused_only_if_it_must_die(project, compiler, flags):
    needs(compiler)
    for name, (source, _) in code.PROGRAMS.items():
        compile_to(project, f"tree/{name}", source, "-w", f"-march={V2}", *flags.split(), compiler=compiler)
    found = grades(project)
    expected = {name: grade for name, (_, grade) in code.PROGRAMS.items()}
    if "-c" in flags:
        # In an object, main is an export like any other.
        found, expected = ({name for name in each if each[name] == "proved"} for each in (found, expected))
    assert found == expected


def test_a_payload_is_open(project):
    needs("zip")
    compile_to(project, "plain", "int main(void) {}")
    compile_to(project, "high", code.SCALE, "-shared", f"-march={V3}")
    project.write("embed.s", '.section .rodata\n.incbin "high"\n')
    output(["bash", "-ec", """cd "$0"; mkdir tree; zip -q a.zip high; tar czf a.tgz high; cp plain tree
        cat plain a.zip >tree/zip-after-program; cat plain a.tgz >tree/tgz-after-program
        { echo '#!/bin/sh'; echo exit; cat a.tgz; } >tree/installer; tar czf tree/packed-installer -C tree installer
        ar rc tree/deb a.tgz; cc -c embed.s -o tree/embedded; { echo header; cat high; } >tree/image
        { cat plain; head -c 100 /dev/zero; } >tree/padded""", project.folder])
    found = grades(project)
    assert {name: grade for name, grade in found.items() if grade != "assumed"} == {
        "plain": "proved", "padded": "proved", "zip-after-program": "refused"}


def test_an_archives_check_does_not_cover_what_its_users_can_call(project):
    check = compile_to(project, "check.o", code.SUPPORTS, "-c")
    target = '__attribute__((target("avx2")))'
    members = {
        "hidden": [compile_to(project, "hidden.o", code.SUPPORTS + target + code.SCALE, "-c", "-fvisibility=hidden")],
        "guarded": [compile_to(project, "guarded.o", code.SUPPORTS, "-c", "-fvisibility=hidden")],
        "override": [check, compile_to(project, "weak.o", "__attribute__((weak))" + code.SCALE, "-c"),
                     compile_to(project, "strong.o", target + code.SCALE, "-c")]}
    (project.folder / "tree").mkdir()
    for name, objects in members.items():
        output(["ar", "rc", project.folder / "tree" / name, *objects])
    assert grades(project) == {"hidden": "assumed", "guarded": "proved", "override": "assumed"}


def test_a_callback_without_symbol_and_unwind_entry_is_not_taken_for_data(project):
    source = code.FAST + "void later(void *);\nvoid run(void) { later(fast); }\n"
    bare = ["-s", "-fno-asynchronous-unwind-tables"]
    compile_to(project, "library", source, "-shared", *bare)
    assert errors(project, "library", "--level", V2)["library"]["details"]["via"] == "run"
    # At a fixed address and unaligned, nothing tells its address from a number.
    main = "void *volatile kept;\nvoid later(void *p) { kept = p; }\nint main(void) { run(); }\n"
    compile_to(project, "program", "int pad(void) { return 1; }" + source + main, "-Os", "-fno-pic", "-no-pie",
               "-fno-toplevel-reorder", *bare)
    assert re.search("^warning: program: .*\n.*no proof", project.bld("audit", "program", "--level", V2).stdout)


def test_a_note_that_makes_the_loader_demand_a_level_counts(project):
    source = "int one(void) { return 1; }"
    compile_to(project, "tree/linked", source, "-shared", f"-Wl,-z,{V3}")
    compile_to(project, "tree/object", source, "-c", "-mneeded", "-fcf-protection", f"-march={V4}")
    found = errors(project, "tree", "--level", V2)
    assert {name: error["details"]["needs"] for name, error in found.items()} == {"linked": V3, "object": V4}
    assert list(errors(project, "tree", "--level", "haswell")) == ["object"]


def test_folders_with_spaces_and_accents_and_one_that_is_closed(project):
    compile_to(project, "mes données/déjà vu/lib é.so", code.SCALE, "-shared", f"-march={V3}")
    assert list(errors(project, "mes données", "--level", "x86_64_v2")) == ["déjà vu/lib é.so"]
    assert errors(project, "mes données/", "--level", V2, "--dispatches", "déjà vu/*", status=0) == {}
    (project.folder / "mes données/closed").mkdir(0)
    project.become_ordinary_user()
    found = errors(project, "mes données", "--level", V2)
    assert list(found) == ["closed", "déjà vu/lib é.so"] and "Permission denied" in found["closed"]["message"]
    assert "closed: Permission denied" in project.bld("audit", "mes données/closed", "--level", V2, status=1).stderr


def test_a_static_program_passes_with_glibcs_ifuncs(project):
    compile_to(project, "program", '#include <stdio.h>\nint main(void) { return puts(""); }', "-static", "-s")
    assert "let through" in project.bld("audit", "program", "--level", "x86-64").stdout


def test_glibcs_checks_do_not_cover_a_static_programs_own_code(project):
    main = "int main(int n, char **words) { return strlen(words[0]) + fast(malloc(n + 64)); }"
    compile_to(project, "program", "#include <stdlib.h>\n#include <string.h>\n" + code.FAST + main, "-static")
    assert errors(project, "program", "--level", V2)["program"]["details"]["function"] == "fast"


@pytest.mark.parametrize("recorded, status", [("v2", 0), ("v3", 1)])
def test_a_go_program_is_taken_at_its_recorded_level(project, recorded, status):
    settings = f'.section .go.buildinfo, "aw"\n.ascii "\\nbuild\\tGOAMD64={recorded}\\n"\n'
    compile_to(project, "program", "_start: ret\n" + settings, "-nostdlib", "-static", ending="s")
    assert len(errors(project, "program", "--level", V2, status=status)) == status


def test_damaged_files_give_findings_and_never_a_crash(project):
    source = code.FAST + code.CHOOSE
    library = compile_to(project, "a.so", source, "-shared", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro")
    output(["ar", "rc", project.folder / "a.a", compile_to(project, "a.o", source, "-c")])
    (project.folder / "tree").mkdir()
    seeded = random.Random(1)
    for index in range(1500):
        data = bytearray((library, project.folder / "a.a", project.folder / "a.o")[index % 3].read_bytes())
        for _ in range(seeded.randint(1, 12)):
            at, length = seeded.randrange(len(data)), seeded.randint(1, 8)
            data[at:at + length] = bytes([seeded.choice([0, 255, seeded.randrange(256)])]) * length
        (project.folder / "tree" / str(index)).write_bytes(data)
    (project.folder / "tree/cut").write_bytes(library.read_bytes()[:1000])
    assert "cannot be read" in errors(project, "tree", "--level", V2)["cut"]["message"]
