"""## RESULTS, ## TOLERANCE and `bld results`."""

import json
import re

import pytest

from harness import V2, V3, needs, needs_level, output
from repository import Repository


def add_stack(project, count, guilty, header=""):
    """Libraries of which one multiplies and adds, and a program that prints what each gives."""
    project.configure(levels=[V2, V3])
    names = [f"f{number}" for number in range(count)]
    for name in names:
        term = "x * x + y" if name == guilty else "x + y"
        project.spec(name, "## VECTORIZE", {"f.c": f"double {name}(double x, double y) {{ return {term}; }}"},
                     install=f"mkdir %i/lib; cc $CFLAGS -shared -fPIC f.c -o %i/lib/lib{name}.so")
    source = "#include <stdio.h>\n" + "".join(f"double {name}(double, double);\n" for name in names)
    source += "int main(void) {\n" + "".join(f'printf("{name} %.17g\\n", {name}(0.1, -0.00999));\n' for name in names)
    links = " ".join(f"-L${name.upper()}_ROOT/lib -l{name}" for name in names)
    project.spec("app", f"## RESULTS app; echo %i\n{header}\nRequires: {' '.join(names)}", {"app.c": source + "}"},
                 install=f"mkdir %i/bin; cc $CFLAGS app.c {links} -o %i/bin/app")


def test_the_one_package_with_fma_is_named_and_the_setting_ends_the_difference(project):
    needs_level(V3)
    add_stack(project, 10, "f6")
    project.build("app")
    found = project.json("results", "app")
    assert found["ok"] and [level["level"] for level in found["levels"]] == [V2, V3]
    high = found["levels"][1]
    assert (high["values"], high["differences"], high["causes"]) == (10, 1, ["f6"])
    assert 0 < high["worst"] < 1e-12 and high["first"][0]["line"] == 7 and high["runs"] <= 10

    setting = re.search(r"packages: .*", project.bld("results", "app").stdout).group()
    project.write("build.yaml", f"root: root\nlevels: [v2, v3]\n{setting}\n")
    project.build("app")
    assert project.json("results", "app")["levels"][1]["result"] == "same"


def test_a_level_beyond_the_tolerance_is_not_installed(project):
    needs_level(V3)
    add_stack(project, 1, "f0", "## VECTORIZE\n## TOLERANCE 1e-17")
    assert "beyond its tolerance of 1e-17" in project.bld("build", "app", status=1).stderr
    assert project.installed() == ["f0"]
    project.configure(levels=[V2, V3], packages={"app": {"tolerance": False}})
    assert f"its result is not that of {V2}: 1 of 1 values differs" in project.bld("build", "app").stderr
    project.configure(levels=[V2, V3], packages={"app": {"tolerance": [0, 1e-15]}})
    assert "warning" not in project.bld("build", "app").stderr
    assert project.json("results", "app")["ok"]


def test_bound_packages_are_tried_as_one(project):
    needs_level(V3)
    project.configure(levels=[V2, V3])
    header = "#ifdef __AVX2__\n#define WIDTH 4\n#else\n#define WIDTH 2\n#endif\nint width(void);\n"
    project.spec("lib", "## VECTORIZE", {"w.h": header, "w.c": '#include "w.h"\nint width(void) { return WIDTH; }'},
                 install="install -Dt %i/include w.h; mkdir %i/lib; cc $CFLAGS -shared -fPIC w.c -o %i/lib/libw.so")
    project.spec("app", "## VECTORIZE\n## RESULTS app\nRequires: lib",
                 {"a.c": '#include <stdio.h>\n#include <w.h>\nint main(void) { printf("%d", WIDTH + width()); }'},
                 install="mkdir %i/bin; cc $CFLAGS a.c -I$LIB_ROOT/include -L$LIB_ROOT/lib -lw -o %i/bin/app")
    project.build("app")
    high = project.json("results", "app")["levels"][1]
    assert high["causes"] == ["lib", "app"] and "FMA" not in json.dumps(high)


def test_a_result_that_is_not_repeatable_is_called_that(project):
    project.configure(levels=[V2, V3])
    project.spec("p", "## VECTORIZE\n## RESULTS od -An -N8 -tu4 /dev/urandom")
    assert "not repeatable" in project.bld("build", "p").stderr
    found = project.json("results", "p", status=1)
    assert [level["result"] for level in found["levels"]] == ["not repeatable", "not run"]
    project.configure(packages={"p": {"tolerance": "1e-9"}})
    assert "not repeatable" in project.bld("build", "p", status=1).stderr


def test_a_level_that_this_cpu_lacks_is_emulated_or_not_run(project):
    needs("qemu-x86_64-static")
    project.configure(levels=["v2", "v3", "v4"])
    project.spec("p", "## VECTORIZE\n## RESULTS echo 1.5")
    project.build("p")
    program, project.program = project.program, "qemu-x86_64-static"
    found = json.loads(project.bld("-cpu", "Nehalem", program, "results", "p", "--json").stdout)
    assert [(level["result"], level["emulated"]) for level in found["levels"]] == [
        ("baseline", False), ("same", True), ("not run", False)]


def test_mistakes_are_named(project):
    for header, status, message in [("## TOLERANCE 1e-9", 2, "no result to judge"),
                                    ("## RESULTS true\n## TOLERANCE 5%%", 2, "'5%' is no tolerance"),
                                    ("## RESULTS false | cat", 1, "failed in results"),
                                    ("## RESULTS yes", 1, "more than 64 MiB")]:
        project.spec("p", header)
        assert message in project.bld("build", "p", status=status).stderr
    project.spec("p")
    project.build("p")
    assert "add '## RESULTS COMMAND'" in project.bld("results", "p", status=2).stderr


def test_ci_run_holds_the_results_of_affected_packages_against_the_base(project):
    def set_value(value, tolerance="1e-6"):
        project.spec("data", install=f"echo {value} >%i/value")
        project.spec("app", f"Requires: data\n## RESULTS cat $DATA_ROOT/value\n## TOLERANCE {tolerance}")

    repository = Repository(project)
    set_value("1.0")
    repository.branch()
    set_value("1.0000001")
    [difference] = [found for found in repository.test()["differences"] if found["kind"] == "results"]
    assert (difference["package"], difference["added"]) == ("app", ["line 1: 1.0000001"])
    assert "results: `1 of 1 values differs, by up to 1e-07" in repository.summary
    assert "1.0000001" in (repository.out / "report.html").read_text()
    set_value("1.1")
    assert [failure["phase"] for failure in repository.test(status=1)["failures"]] == ["results"]
    set_value("1.1", "0.5")
    assert repository.test()["weakened"] == ["app: its ## TOLERANCE is widened from 1e-06 to 0.5"]
    assert "weakened its own checks" in repository.summary


def test_a_tolerance_gates_a_package_of_one_level_on_its_libraries(project):
    needs_level(V3)
    add_stack(project, 1, "f0", "## TOLERANCE 0")
    project.build("app", "--levels", V2)
    assert f"on the libraries of {V3} is not that of {V2}" in project.bld("build", "app", status=1).stderr


def test_a_gate_without_numbers_fails(project):
    project.spec("app", "## RESULTS echo done; echo 1.5 >&2\n## TOLERANCE 1e-9")
    assert "prints no number" in project.bld("build", "app", status=1).stderr


@pytest.mark.parametrize("term", ["exp(i / 997.)", '__builtin_cpu_supports("avx2") ? wide(i) : i'])
def test_the_baseline_gives_what_an_old_machine_gives(project, term):
    """glibc picks its exp() by the CPU, and so may the package's own code."""
    needs_level(V3)
    needs("qemu-x86_64")
    source = f"""
        #include <math.h>
        #include <stdio.h>
        __attribute__((target("avx2"), noinline)) static double wide(int i) {{ return i + .5; }}
        int main(void) {{ for (int i = 0; i < 9000; i++) printf("%.17g\\n", (double)({term})); }}
    """
    project.configure(levels=[V2, V3])
    project.spec("app", "## VECTORIZE\n## RESULTS app", {"a.c": source},
                 install="mkdir %i/bin; cc $CFLAGS a.c -lm -o %i/bin/app")
    assert f"its result is not that of {V2}" in project.bld("build", "app").stderr
    assert project.json("results", "app")["levels"][1]["result"] == "differs"
    prefix = project.prefix("app")
    on_nehalem = output(["qemu-x86_64", "-cpu", "Nehalem", prefix / ".bin.baseline/app"])
    assert (prefix / "etc/bld-results.txt").read_text() == on_nehalem
