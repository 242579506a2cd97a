"""What the audit refuses and what it lets through, in builds with real compilers."""

import re
import shutil

import pytest

import audit_samples as code
from harness import V2, V3, V4, Project, needs, needs_level, output, scratch_folder

SHARED = "-shared -fPIC"
INSTALL = "mkdir -p %i/lib; cp lib*.* %i/lib"


def add(project, files, build, header="", install=INSTALL):
    project.spec("pkg", header, files, build=build, install=install)


def audits(project, *arguments, status=0):
    """{level: audit} of a build of pkg."""
    [package] = [p for p in project.json("build", "pkg", *arguments, status=status)["packages"] if p["name"] == "pkg"]
    assert project.installed() == ([] if status else ["pkg"])
    return {variant["level"]: variant["audit"] for variant in package["variants"] if "audit" in variant}


def findings(audit, severity):
    return [finding for finding in audit["findings"] if finding["severity"] == severity]


def by_file(audit, severity):
    return {finding["file"].removeprefix("lib/"): finding for finding in findings(audit, severity)}


def refusal(project, *arguments):
    [error] = findings(audits(project, *arguments, status=1)[V2], "error")
    return error


def test_a_refusal_names_file_function_instruction_level_call_and_flag(project):
    """As in UCX: configure puts -mavx before our -march."""
    add(project, {"a.c": code.SCALE, "b.c": "int other(void) { return 1; }"}, f"""
        cc -mavx $CFLAGS -fPIC -c a.c; cc $CFLAGS -fPIC -c b.c
        cc {SHARED} b.o a.o -o built.so
    """, install="install -D built.so %i/lib/libpkg.so")
    error = project.bld("build", "pkg", status=1).stderr
    assert f"pkg {V2} failed in audit" in error
    assert re.search(rf"lib/libpkg.so: scale holds 'vmulss .*', which needs {V3} \(AVX\)", error)
    assert f"caused by -mavx in: cc -mavx -O2 -march={V2} -fPIC -c a.c" in error
    assert "## DROP_FLAGS -mavx" in error and project.installed() == []


@pytest.mark.parametrize("source, check", [(code.SCALE, "instructions"), ("int one(void) { return 1; }", "flags")])
def test_a_makefile_that_appends_march_native_fails(project, source, check):
    needs_level(V3)
    makefile = f"CFLAGS += -march=native -fPIC\nlibpkg.so: a.o\n\t$(CC) {SHARED} $^ -o $@\n"
    add(project, {"a.c": source, "Makefile": makefile}, "make")
    error = refusal(project)
    assert (error["check"], error["details"]["flag"]) == (check, "-march=native")


def test_drop_flags_cures_it_wherever_the_flag_stands(project):
    add(project, {"a.c": code.SCALE, "flags": "-mavx2 -march=native"},
        f"/usr/bin/gcc -O2 @flags -mfma {SHARED} a.c -o libpkg.so", "## DROP_FLAGS -march=native -mavx* -mfma")
    audit = audits(project)[V2]
    assert [finding["details"]["reason"] for finding in audit["findings"]] == ["supplied"]
    assert audit["flags"] == ["-O2", "-fPIC", f"-march={V2}"]


@pytest.mark.parametrize("declared", [False, True])
def test_unguarded_assembly_fails_unless_declared(project, declared):
    project.configure(levels=[V3])
    add(project, {"wide.S": code.WIDE_ASM, "a.c": code.SCALE},
        f"cc $CFLAGS -fPIC -c wide.S a.c; cc {SHARED} a.o wide.o -o libpkg.so",
        "## DISPATCHES lib/libpkg.* bin/typo" if declared else "")
    audit = audits(project, status=0 if declared else 1)[V3]
    [finding] = findings(audit, "allowed" if declared else "error")
    details = finding["details"]
    assert details.items() >= {"function": "wide", "instruction": "vpaddd zmm2, zmm1, zmm0", "needs": V4}.items()
    assert "wide.S" in details["call"] and "flag" not in details
    assert "## DISPATCHES lib/libpkg." in finding["message"]
    assert list(by_file(audit, "warning")) == (["bin/typo"] if declared else [])


def test_each_faulty_file_is_refused_for_its_own_reason(project):
    needs("gfortran", "clang")
    add(project, {"a.c": code.SCALE, "a.f90": code.FORTRAN, "supports.c": code.SUPPORTS, "vain.c": code.ASKS_IN_VAIN,
                  "amiss.c": code.ASKS_AMISS, "flags": "@more", "more": "'-mfma'", "b.c": "int b(void) { return 1; }",
                  "main.c": "int run(void *); int main(int n, char **v) { return run(v); }",
                  "a.cpp": "namespace deep { %s }" % code.SCALE}, f"""
        cc $CFLAGS {SHARED} -mavx2 supports.c -o libwhole.so
        cc $CFLAGS vain.c main.c -o libvain.bin
        cc $CFLAGS {SHARED} amiss.c -o libamiss.so
        env -i PATH=/usr/bin /usr/bin/gcc -O2 {SHARED} -mavx a.c -o libabsolute.so
        cc $CFLAGS {SHARED} @flags a.c -o libresponse.so
        gfortran $FFLAGS {SHARED} -march=haswell a.f90 -o libfortran.so
        /usr/bin/clang $CFLAGS {SHARED} -mavx2 a.c -o libclang.so
        g++ $CXXFLAGS {SHARED} -mavx a.cpp -o libcxx.so
        cc $CFLAGS {SHARED} -s -mavx a.c -o libstripped.so
        cc $CFLAGS -fPIC -mavx -c a.c; cc $CFLAGS -fPIC -c b.c; ar rc libstatic.a a.o b.o
        cc {SHARED} -Wl,-u,scale b.o -L. -lstatic -o libinner.so
        cc $CFLAGS -flto -mavx2 -c a.c -o lto.o; ar rc libbytecode.a lto.o
        rm a.o
    """, "%define keep_archives 1")
    errors = {name: error["details"] for name, error in by_file(audits(project, status=1)[V2], "error").items()}
    assert {name: (details.get("reason"), details.get("flag")) for name, details in errors.items()} == {
        "libwhole.so": ("whole-file", "-mavx2"), "libvain.bin": ("unguarded", None),
        "libamiss.so": ("wrong-check", None), "libabsolute.so": ("unguarded", "-mavx"),
        "libresponse.so": ("unguarded", "-mfma"), "libfortran.so": ("unguarded", "-march=haswell"),
        "libclang.so": ("unguarded", "-mavx2"), "libcxx.so": ("unguarded", "-mavx"),
        "libstripped.so": ("unguarded", "-mavx"), "libstatic.a": ("unguarded", "-mavx"),
        "libinner.so": ("unguarded", "-mavx"), "libbytecode.a": (None, "-mavx2")}
    assert errors["libcxx.so"]["function"] == "deep::scale(float, float)"
    assert errors["libstatic.a"]["member"] == "a.o" and errors["libvain.bin"]["via"] == "_start"


def test_code_above_the_level_is_found_however_it_came_into_the_tree(project):
    needs("clang")
    output(["gcc", "-shared", project.write("wide.s", code.WIDE_ASM), "-o", project.folder / "specs/prebuilt.file"])
    add(project, {"a.c": code.SCALE, "pragma.c": '#pragma GCC target("avx2")\n' + code.SCALE}, f"""
        cc $CFLAGS {SHARED} pragma.c -o libpragma.so
        cc $CFLAGS -fPIC -flto -mavx2 -c a.c; echo a.o > objects; cc $CFLAGS {SHARED} -flto -Wl,@objects -o liblto.so
        clang $CFLAGS -flto -mavx2 -c a.c -o libbitcode.o; ar rcS libbitcode.a libbitcode.o
        cp %{{SOURCE1}} 'lib prébuilt [1].so'; head -c 2000 libpragma.so > libcut.so
    """, "Source1: prebuilt\n%define keep_archives 1", INSTALL + """
        mkdir %i/lib/.debug; cp libpragma.so %i/lib/.debug/hidden.so; ln %i/lib/libpragma.so %i/lib/$'same\\xe9'
    """)
    errors = by_file(audits(project, status=1)[V2], "error")
    assert {name[:4] if name.startswith("same") else name for name in errors} == {
        "libpragma.so", "liblto.so", "libbitcode.o", "libbitcode.a", "lib prébuilt [1].so", "libcut.so", "same",
        ".debug/hidden.so"}
    assert errors["libbitcode.a"]["details"]["flag"] == "-mavx2"
    assert "'## DISPATCHES lib/lib?prébuilt??1].so'" in errors["lib prébuilt [1].so"]["message"]


@pytest.mark.parametrize("flag", [f"-march={V2}", "-mno-avx"])
def test_a_v3_variant_forced_to_v2_fails(project, flag):
    project.configure(levels=[V2, V3])
    add(project, {"a.c": code.SCALE, "Makefile": f"libpkg.so:\n\t$(CC) $(CFLAGS) {flag} {SHARED} a.c -o $@\n"}, "make",
        "## VECTORIZE")
    [error] = findings(audits(project, status=1)[V3], "error")
    assert (error["check"], error["file"], error["details"]["flag"]) == ("flags", "lib/libpkg.so", flag)
    assert f"below {V3}" in error["message"]


def test_one_lower_call_among_others_is_a_warning(project):
    project.configure(levels=[V3])
    add(project, {"a.c": code.SCALE, "check.c": "int check(void) { return 1; }"},
        f"cc $CFLAGS -fPIC -c a.c; cc $CFLAGS -march=x86-64 -fPIC -c check.c; cc {SHARED} *.o -o libpkg.so")
    [warning] = findings(audits(project)[V3], "warning")
    assert "1 of its 2 calls" in warning["message"] and "check.c" in warning["details"]["call"]


@pytest.mark.parametrize("sandbox, folder", [("bubblewrap", "/usr/bin/"), ("none", "")])
def test_a_build_that_ignores_cflags_still_gets_its_level(project, sandbox, folder):
    needs("gfortran", "clang")
    project.configure(levels=[V3])
    sources = {"gcc": "a.c", "g++": "a.c", "clang": "a.c", "gfortran": "a.f90"}
    add(project, {"a.c": code.SCALE, "a.f90": code.FORTRAN, "flags": f"-O2 {SHARED}"},
        "\n".join(f"{folder}{compiler} @flags {source} -o lib{compiler}.so" for compiler, source in sources.items()))
    (finding,) = audits(project, "--sandbox", sandbox)[V3]["findings"]
    assert finding["severity"] == "allowed" and f"supplied -march={V3} to 4 of 4" in finding["message"]
    assert len(by_file(project.json("audit", project.prefix("pkg"), "--level", V2, status=1)["variants"][0]["audit"],
                       "error")) == len(sources)


def test_a_way_that_is_undecided_is_a_warning_if_a_flag_made_the_code(project):
    add(project, {"fast.c": code.FAST, "stores.c": code.STORES, "both.c": code.FAST + code.STORES}, f"""
        cc $CFLAGS -fPIC -mavx2 -DTARGET= -c fast.c
        cc $CFLAGS {SHARED} stores.c fast.o -o libflag.so
        cc $CFLAGS {SHARED} both.c -o libattribute.so
    """)
    assert [(f["severity"], f["file"], f["details"]["reason"]) for f in audits(project)[V2]["findings"]] == [
        ("allowed", "lib/libattribute.so", "undecided"), ("warning", "lib/libflag.so", "undecided")]


GUARDED = {
    "libifunc.so": "undecided", "libclones.so": "ifunc", "libsupports.so": "cpuid", "libchoose.so": "cpuid",
    "libchoose.a": "cpuid", "libstripped.so": "cpuid", "libdata.so": "data", "libclang.so": "cpuid"}


@pytest.fixture(scope="module")
def guarded():
    needs("clang")
    with scratch_folder() as folder:
        project = Project(folder)
        project.configure(levels=["x86-64", V3])
        add(project, {"ifunc.c": code.IFUNC, "clones.c": code.CLONES, "supports.c": code.SUPPORTS, "fast.c": code.FAST,
                      "choose.c": code.CHOOSE, "data.s": code.DATA_IN_TEXT, "a.c": code.SCALE,
                      "main.c": "int main(int n) { return __builtin_ctz(n); }"}, f"""
            cc $CFLAGS -mavx512f -c a.c -o conftest.o
            cc $CFLAGS -mavx512f main.c a.c -o conftest; rm conftest
            cc $CFLAGS -fcf-protection main.c -o tool
            for name in ifunc clones supports; do cc $CFLAGS {SHARED} $name.c -o lib$name.so; done
            clang $CFLAGS {SHARED} supports.c -o libclang.so
            cc $CFLAGS -fPIC -mavx2 -DTARGET= -c fast.c; cc $CFLAGS -fPIC -c choose.c
            cc {SHARED} fast.o choose.o -o libchoose.so; ar rc libchoose.a fast.o choose.o
            echo '{{ global: run; local: *; }};' > symbols
            cc {SHARED} -s -Wl,--version-script=symbols fast.o choose.o -o libstripped.so
            cc {SHARED} data.s -o libdata.so
        """, "## VECTORIZE\n%define keep_archives 1", INSTALL + "; install -D tool %i/bin/tool")
        project.audits = audits(project)
        yield project


def test_guarded_code_passes_and_the_report_says_why(guarded):
    audit = guarded.audits["x86-64"]
    assert {name: finding["details"]["reason"] for name, finding in by_file(audit, "allowed").items()} == GUARDED
    assert findings(audit, "warning") == [] and audit["code_files"] == len(GUARDED) + 1


def test_a_probe_of_configure_leaves_no_trace(guarded):
    assert "-mavx512f" not in guarded.audits["x86-64"]["flags"] and "-mavx2" in guarded.audits["x86-64"]["flags"]


def test_tzcnt_and_endbr64_fit_the_baseline(guarded):
    listing = output(["objdump", "-d", guarded.prefix("pkg") / "bin/tool"])
    assert "tzcnt" in listing and "endbr64" in listing
    assert [f for f in guarded.audits["x86-64"]["findings"] if "tool" in f["file"]] == []


def test_audit_of_a_package_shows_each_variant(guarded):
    text = guarded.bld("audit", "pkg").stdout
    assert re.search(rf"^x86-64 +passed +9 +0 +0 +\d+ +assumed +\d+ +none\n{V3} +passed ", text, re.M)
    assert "note: lib/libsupports.so: let through AVX, AVX2 in fast: it lies behind a check of the CPU" in text
    result = guarded.json("audit", "pkg", "--level", "v3")
    assert result["variants"][0].pop("mixing")["rule"] == "free"
    assert result["ok"] and result["variants"] == [{"level": V3, "ok": True, "audit": guarded.audits[V3]}]
    assert "its levels are" in guarded.bld("audit", "pkg", "--level", V4, status=1).stderr


def test_audit_of_a_package_reads_the_files_again(project):
    add(project, {"a.c": code.SCALE}, f"cc $CFLAGS {SHARED} a.c -o libpkg.so")
    project.build("pkg")
    output(["gcc", "-shared", project.write("wide.s", code.WIDE_ASM), "-o", project.prefix("pkg") / "lib/libpkg.so"])
    assert "error: lib/libpkg.so: wide holds" in project.bld("audit", "pkg", status=1).stdout


def test_no_optimisation_and_a_prebuilt_file_are_reported(project):
    output(["gcc", "-c", project.write("a.c", code.SCALE), "-o", project.folder / "specs/prebuilt.o.file"])
    add(project, {"a.c": code.SCALE}, f"cc {SHARED} a.c -o libplain.so; cc $CFLAGS -O0 -O1 {SHARED} a.c -o libfast.so",
        "Source1: prebuilt.o", INSTALL + "; objcopy --rename-section .text=.code %{SOURCE1} %i/lib/prebuilt.o")
    result = project.bld("build", "pkg")
    assert "compiled without optimisation: lib/libplain.so\n" in result.stderr
    assert "no recorded compiler call made lib/prebuilt.o," in result.stderr
    assert "passed, 2 warnings" in result.stdout


def test_links_build_paths_and_expect_fail_a_build(project):
    add(project, {"a.c": code.SCALE}, f"""
        cc $CFLAGS {SHARED} a.c -Wl,--no-as-needed -lelf -o libpkg.so
        echo "Libs: -L$PWD" > libpkg.conf
    """, "## EXPECT lib/libpkg.so lib/plugins/*.so")
    errors = findings(audits(project, status=1)[V2], "error")
    assert {(error["check"], error["file"]) for error in errors} == {
        ("links", "lib/libpkg.so"), ("build-path", "lib/libpkg.conf"), ("expect", "lib/plugins/*.so")}


def test_a_path_that_cannot_be_relocated_is_reported(project):
    add(project, {"a.c": '#include <string.h>\nvoid where(char *to) { strcpy(to, PREFIX); }'},
        f"cc $CFLAGS {SHARED} -DPREFIX='\"ROOT=%{{cmsroot}}\"' a.c -o libpkg.so")
    assert by_file(audits(project)[V2], "warning")["libpkg.so"]["check"] == "relocation"


@pytest.mark.parametrize("policy", ["keep", "strip", "split"])
def test_debug_information_is_a_choice(project, policy):
    needs("gdb")
    add(project, {"a.c": code.SCALE}, f"cc $CFLAGS -g {SHARED} a.c -o libpkg.so", f"## DEBUG_INFO {policy}")
    sizes = audits(project)[V2]["debug"]
    library = project.prefix("pkg") / "lib/libpkg.so"
    assert (".debug_info" in output(["readelf", "-SW", library])) == (policy == "keep")
    answer = output(["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "info line scale", library])
    assert ('Line 1 of "a.c"' in answer) == (policy != "strip")
    assert sizes["policy"] == policy and sizes["debug"] > 0
    assert (sizes["after"] < sizes["before"], sizes["split"] > 0) == (policy != "keep", policy == "split")
    assert {"keep": " kept", "strip": " cut to ", "split": " split off"}[policy] in project.bld("audit", "pkg").stdout


def test_device_code_and_the_static_cuda_runtime(project):
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        pytest.skip("nvcc is not installed")
    project.configure(levels=["x86-64"], cuda_archs=[80, "90a"])
    build = "nvcc %s -shared -Xcompiler -fPIC -cudart static k.cu -o libpkg.so"
    makefile = "LAST = $(subst -real,,$(lastword $(filter %-real,$(subst ;, ,$(CUDAARCHS)))))\nlibpkg.so:\n\t"
    makefile += build % "-O2 -gencode arch=compute_$(LAST),code=sm_$(LAST)"
    add(project, {"k.cu": code.KERNEL, "Makefile": makefile},
        "make; cp libpkg.so libtwin.so; cp libpkg.so libvendor.so", "## CUDA\n## DISPATCHES lib/libvendor.so")
    found = [f for f in audits(project, status=1)["x86-64"]["findings"] if f["check"] == "cuda"]
    assert [(f["severity"], f["file"]) for f in found] == [
        ("error", "lib/libpkg.so"), ("error", "lib/libtwin.so"), ("allowed", "lib/libvendor.so")]
    assert all("no machine code for sm_80 and no PTX for compute_90 (found: sm_90a)" in f["message"] for f in found)

    add(project, {"k.cu": code.KERNEL}, build % "$NVCCFLAGS", "## CUDA")
    assert findings(audits(project)["x86-64"], "warning") == []
    library = project.prefix("pkg") / "lib/libpkg.so"
    assert "cpuid" in output(["objdump", "-d", library])
    project.bld("audit", library, "--level", "x86_64", "--cuda-archs", "sm_80, 9.0a")
    assert "sm_100" in project.bld("audit", library, "--level", "x86-64", "--cuda-archs", "80,100", status=1).stdout
