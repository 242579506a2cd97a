"""What passes the audit runs on the oldest CPU of its level, and what runs there passes."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from harness import BLD, CHECKOUT, V2, V3, needs, needs_level, output

BIN = "install -Dt %i/bin pkg"
LIB = "install -Dt %i/lib *.so"
KERNEL = "void NAME(int *restrict a, const int *restrict b, int n) { for (int i = 0; i < n; i++) a[i] += b[i] * 3; }"
TEMPLATE = """
    #include <numeric>
    #include <vector>
    double NAME(int n) {
      std::vector<double> v;
      for (int i = 0; i < 50 * n; i++) v.push_back(i * 0.5);
      return std::accumulate(v.begin(), v.end(), 0.0);
    }
"""
SQUARE = "float square(float x) { return x * x; }"


def audit_of(project, status=0, name="pkg", level=V2):
    [package] = [p for p in project.json("build", name, status=status)["packages"] if p["name"] == name]
    return next(variant["audit"] for variant in package["variants"] if variant["level"] == level)


def errors(project, name="pkg"):
    return [finding for finding in audit_of(project, 1, name)["findings"] if finding["severity"] == "error"]


def add_kernels(project, main, flags="-mavx2", header="", link="", **sections):
    head = "#include <pthread.h>\n#include <stdio.h>\nvoid fast(int*, const int*, int), slow(int*, const int*, int);\n"
    files = {f"{name}.c": KERNEL.replace("NAME", name) for name in ("fast", "slow")}
    project.spec("pkg", header, {**files, "main.c": head + "int a[64], b[64];\n" + main}, install=BIN, **sections,
                 build=f"cc $CFLAGS -O3 {flags} -c fast.c; cc $CFLAGS main.c slow.c fast.o -o pkg -pthread {link}")


def chooser(feature):
    return f'int main(int c, char **v) {{ (__builtin_cpu_supports("{feature}") ? fast : slow)(a, b, 63 + c); }}'


def test_the_right_guard_is_proved_and_every_view_says_so(project):
    add_kernels(project, chooser("avx2"))
    assert " proved " in project.bld("build", "pkg").stdout
    assert " proved " in project.bld("audit", "pkg").stdout
    assert project.json("audit", "pkg")["variants"][0]["audit"]["grade"] == "proved"


@pytest.mark.parametrize("feature, flags", [("sse4.2", "-mavx2"), ("avx", "-mavx2"),
                                            ("avx2", "-march=x86-64-v4 -mprefer-vector-width=512")])
def test_a_guard_of_a_lower_feature_covers_nothing(project, feature, flags):
    add_kernels(project, chooser(feature), flags)
    [error] = errors(project)
    assert (error["details"]["function"], error["details"]["reason"]) == ("fast", "wrong-check")


@pytest.mark.parametrize("way", [
    "int main(void) { banner();\n#pragma omp parallel\nfast(a, b, 64);\n}",
    "void *work(void *p) { fast(a, b, 64); return p; }\n"
    "int main(void) { pthread_t t; banner(); pthread_create(&t, 0, work, 0); pthread_join(t, 0); }",
    "__attribute__((constructor)) void early(void) { fast(a, b, 64); }\nint main(void) { banner(); }"])
def test_a_banner_guards_no_region_thread_or_constructor(project, way):
    add_kernels(project, 'void banner(void) { if (__builtin_cpu_supports("avx2")) puts("AVX2"); }\n' + way,
                link="-fopenmp")
    assert [error["details"]["function"] for error in errors(project)] == ["fast"]


@pytest.mark.parametrize("header", ["", "## DISPATCHES *"])
def test_a_merged_template_is_refused_with_both_objects(project, header):
    main = 'double fast(int), slow(int);\nint main(int c, char**) { return (__builtin_cpu_supports("avx2") ? ' \
           'fast(c) : slow(c)) < 0; }'
    project.spec("pkg", header, {"main.cc": main, **{f"{n}.cc": TEMPLATE.replace("NAME", n) for n in ("fast", "slow")}},
                 build="c++ $CXXFLAGS -mavx2 -c fast.cc; c++ $CXXFLAGS -c slow.cc main.cc\n"
                       "c++ fast.o slow.o main.o -o pkg", install=BIN)
    [error] = errors(project)
    assert error["details"]["reason"] == "merged" and "std::vector" in error["details"]["function"]
    assert "fast.o and slow.o both define it" in error["message"] and "-mavx2 -c fast.cc" in error["message"]


def test_a_template_that_another_package_exports_is_refused(project):
    entry = 'double fast(int);\ndouble entry(int n) { return __builtin_cpu_supports("avx2") ? fast(n) : 0; }'
    project.spec("dep", "", {"fast.cc": TEMPLATE.replace("NAME", "fast"), "entry.cc": entry}, install=LIB,
                 build="c++ $CXXFLAGS -fPIC -mavx2 -c fast.cc; c++ $CXXFLAGS -shared -fPIC entry.cc fast.o -o libd.so")
    main = "double entry(int), own(int);\nint main(int c, char**) { return entry(c) + own(c); }"
    project.spec("pkg", "Requires: dep", {"own.cc": TEMPLATE.replace("NAME", "own"), "main.cc": main},
                 build="c++ $CXXFLAGS -shared -fPIC own.cc -o libown.so\n"
                       "c++ $CXXFLAGS main.cc -L$DEP_ROOT/lib -ld -L. -lown -o pkg", install=f"{BIN}\n{LIB}")
    assert any("libd.so of dep and libown.so both define" in error["message"] for error in errors(project))


def test_dispatches_does_not_excuse_a_program_that_is_too_high_from_main_on(project):
    project.spec("pkg", "## DISPATCHES *", {"a.c": "volatile float x = 2;\nint main(void) { return x * x != 4; }"},
                 build="cc $CFLAGS -mavx2 a.c -o pkg", install=BIN)
    assert "from main on" in errors(project)[0]["message"]


def test_a_lower_twin_is_held_against_its_dependency(project):
    project.configure(levels=[V3])
    project.spec("dep", "", {"a.c": SQUARE}, build="cc $CFLAGS -shared -fPIC a.c -o libdep.so", install=LIB)
    spec = project.spec(f"pkg_{V2}", "Requires: dep", {"a.c": "float square(float);\nint main() { square(1); }"},
                        build="cc -O2 a.c -L$DEP_ROOT/lib -ldep -o pkg", install=BIN)
    spec.write_text(f"%define vectorized_package {V2}\n%define override_microarch_name {V2}\n"
                    f"%define override_microarch -march={V2}\n{spec.read_text()}")
    [error] = errors(project, f"pkg_{V2}")
    assert error["check"] == "dependencies" and f"libdep.so of dep, which is built for {V3}" in error["message"]


def open_files(audit):
    assert (audit["grade"] == "proved") == all("grade" not in finding["details"] for finding in audit["findings"])
    return {finding["file"]: finding["message"] for finding in audit["findings"] if "grade" in finding["details"]}


def test_what_is_loaded_or_linked_from_outside_is_open_unless_it_is_proved(project):
    vendor = project.folder / "vendor"
    (vendor / "lib").mkdir(parents=True)
    output(["gcc", "-shared", "-fPIC", project.write("a.c", SQUARE), "-o", vendor / "lib/libvendor.so"])
    project.configure(system={"vendor": {"prefix": str(vendor), "version": "1"}}, host_libraries=["libz.so.*"])
    project.spec("dep", "## DISPATCHES lib/libhigh.so", {"a.c": SQUARE}, install=LIB, build="""
        cc $CFLAGS -shared -fPIC a.c -o liblow.so; cc $CFLAGS -mavx2 -shared -fPIC a.c -o libhigh.so""")
    project.spec("pkg", "Requires: dep vendor", {"a.c": "int main(void) {}"}, install="""
        mkdir %i/bin; cd %i/bin
        for name in low high vendor z; do
          cc $CFLAGS $OLDPWD/a.c -L$DEP_ROOT/lib -L$VENDOR_ROOT/lib -Wl,--no-as-needed -l$name -o $name
        done
        ln -s low own; ln -s /etc/passwd data; ln -s /usr/bin/env program; ln -s /opt/none/tool gone""")
    found = open_files(audit_of(project))
    assert set(found) == {"bin/high", "bin/vendor", "bin/z", "bin/program", "bin/gone"}
    assert found["bin/high"] == "loads libhigh.so of dep, which is not proved"

    # An earlier release has called it proved.
    file = project.prefix("pkg") / ".bld/manifest.json"
    manifest = json.loads(file.read_text())
    manifest["variants"][0]["audit"].update(grade="proved", findings=[])
    file.chmod(0o644)
    file.write_text(json.dumps(manifest))
    assert open_files(project.json("audit", "pkg")["variants"][0]["audit"]) == found


def test_an_archives_higher_template_is_open_even_if_hidden(project):
    entry = 'double fast(int);\ndouble entry(int n) { return __builtin_cpu_supports("avx2") ? fast(n) : 0; }'
    project.spec("pkg", "%define keep_archives 1", {"fast.cc": TEMPLATE.replace("NAME", "fast"), "entry.cc": entry},
                 build="c++ $CXXFLAGS -fvisibility-inlines-hidden -mavx2 -c fast.cc; c++ $CXXFLAGS -c entry.cc",
                 install="mkdir %i/lib; ar rc %i/lib/libp.a *.o")
    assert "exports its copy of" in open_files(audit_of(project))["lib/libp.a"]


def test_tzcnt_needs_bmi_where_the_compiler_has_relied_on_it(project):
    files = {"a.c": "int zeros(unsigned x) { return x ? __builtin_ctz(x) : 32; }", "b.c": "int b(void) { return 1; }"}
    project.spec("pkg", "", files, install=LIB, build="""
        for name in a b; do cc $CFLAGS -fPIC -c $name.c; cc $CFLAGS -fPIC -mbmi -c $name.c -o $name-bmi.o; done
        cc -shared a.o b-bmi.o -o libsafe.so; cc -shared a-bmi.o b.o -o libwrong.so""")
    assert list(open_files(audit_of(project))) == ["lib/libwrong.so"]


@pytest.mark.parametrize("pack, name", [("zip a.whl k.so", "a.whl"), ("tar czf a.tgz k.so", "a.tgz"),
                                        ("zip in.jar k.so; tar cJf a.txz in.jar", "a.txz")])
def test_code_in_archives_is_audited(project, pack, name):
    needs("zip")
    project.spec("pkg", "", {"k.c": SQUARE}, build=f"cc $CFLAGS -mavx2 -shared -fPIC k.c -o k.so; {pack}",
                 install=f"cp {name} %i")
    [error] = errors(project)
    assert name in error["file"] and "k.so" in error["file"] + error["message"]


def test_a_file_of_another_machine_is_named_and_not_proved(project):
    needs("clang")
    project.spec("pkg", "", {"k.c": SQUARE}, install="clang --target=aarch64-linux-gnu -O2 -c k.c -o %i/arm.o")
    audit = audit_of(project)
    assert audit["grade"] == "assumed"
    assert [f["file"] for f in audit["findings"] if f["message"].startswith("not audited")] == ["arm.o"]


@pytest.mark.parametrize("line", ["#pragma omp declare simd notinbranch",
                                  '__attribute__((target_clones("avx2", "avx512f", "default")))'])
def test_clones_need_no_directive(project, line):
    project.spec("pkg", "", {"k.c": f"{line}\n{SQUARE}"}, install=LIB,
                 build="cc $CFLAGS -fopenmp-simd -shared -fPIC k.c -o libk.so")
    assert audit_of(project)["grade"] == "proved"


@pytest.mark.parametrize("name, status", [("_ITM_RM256", 0), ("_ITM_RU8", 1)])
def test_a_compiler_runtime_may_export_its_wide_transactional_accesses(project, name, status):
    code = f'#include <immintrin.h>\n__attribute__((target("avx"))) __m256 {name}(__m256 *p) {{ return *p; }}'
    project.spec("pkg", "", {"k.c": code}, install=LIB, build="cc $CFLAGS -shared -fPIC k.c -o libk.so")
    assert ("vmovaps" in project.bld("build", "pkg", status=status).stderr) == bool(status)


def test_a_library_that_only_links_another_needs_no_recorded_compile(project):
    project.spec("pkg", "", {"k.c": SQUARE}, install="mkdir %i/lib; cp lib*.so %i/lib", build="""
        cc $CFLAGS -shared -fPIC k.c -o libk.so
        cc -shared -Wl,--no-as-needed libk.so -o libfront.so
        """)
    assert audit_of(project)["findings"] == []


def test_pips_note_of_its_input_is_no_finding(project):
    project.spec("pkg", install="""
        mkdir %i/pkg-1.0.dist-info
        for name in direct_url other; do echo "file://$PWD/pkg.tar.gz" > %i/pkg-1.0.dist-info/$name.json; done
        """)
    (finding,) = audit_of(project)["findings"]
    assert "other.json" in finding["message"] and "direct_url" not in finding["message"]


def add_refused(project, header=""):
    main = '#include <stdio.h>\nvoid fast(int*, int*, int);\nint main(int c, char **v) { if (c > 1) fast(0, 0, 0); ' \
           "return !fopen(DATA, \"r\"); }"
    project.configure(levels=[V2, V3])
    project.spec("pkg", f"## VECTORIZE\n{header}", {"fast.c": KERNEL.replace("NAME", "fast"), "main.c": main},
                 build="cc $CFLAGS -O3 -mavx2 -c fast.c; "
                       """cc $CFLAGS -DDATA='"%i/data"' main.c fast.o -o pkg""",
                 install=f"{BIN}; echo %i > %i/data", check="mkdir once; pkg; ./pkg")


def test_after_a_refusal_a_new_directive_needs_no_second_compile(project):
    needs_level(V3)
    add_refused(project)
    project.bld("build", "pkg", "--keep-going", status=1)
    add_refused(project, "## DISPATCHES bin/pkg")
    project.build("pkg")
    prefix = project.prefix("pkg")
    assert [(v["audit"]["cache_hits"], v["audit"]["cache_misses"]) for v in project.manifest("pkg")["variants"]] == [
        (1, 0)] * 2
    assert output([prefix / "bin/pkg"]) == "" and (prefix / "data").read_text() == f"{prefix}\n"


def test_generated_programs_agree_with_qemu():
    needs("qemu-x86_64", "clang")
    campaign = runpy.run_path(str(CHECKOUT / "tests/bench/guard_programs.py"))["campaign"]
    results = [result for _, result in campaign(str(BLD), 48, 7)]
    assert ("dies", "proved") not in results and ("runs", "refused") not in results
    assert results.count(("runs", "proved")) >= 15 and results.count(("dies", "refused")) >= 10


RUST = 'fn main() { print!("{}", 1 + cfg!(target_feature = "sse4.2") as u8 + cfg!(target_feature = "avx2") as u8); }'
GO = """
    package main
    import ("fmt"; "runtime/debug")
    func main() {
      info, _ := debug.ReadBuildInfo()
      for _, setting := range info.Settings { if setting.Key == "GOAMD64" { fmt.Print(setting.Value[1:]) } }
    }
"""
LANGUAGES = {
    "rustc": ({"pkg.rs": RUST}, "rustc -O pkg.rs"),
    "cargo": ({"src/main.rs": RUST, "Cargo.toml": '[package]\nname = "pkg"\nversion = "1.0.0"\n'},
              "CARGO_HOME=$PWD/home cargo build --release --offline; cp target/release/pkg ."),
    "go": ({"go.mod": "module pkg\n", "main.go": GO}, "GOCACHE=$PWD/cache go build"),
}


@pytest.mark.parametrize("tool", LANGUAGES)
def test_the_level_reaches_other_languages(project, tool):
    needs_level(V3)
    if not shutil.which(tool, path="/usr/bin"):
        pytest.skip(f"{Path('/usr/bin', tool)} is not installed")
    files, build = LANGUAGES[tool]
    project.configure(levels=[V2, V3])
    project.spec("pkg", "## VECTORIZE", files, build=build, install=BIN)
    project.build("pkg")
    assert [output([project.prefix("pkg") / "bin/pkg"], env={"BLD_LEVEL": level}) for level in (V2, V3)] == ["2", "3"]
