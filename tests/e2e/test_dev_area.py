"""--upstream, and builds from a folder that is being edited."""

import os
import shutil

import pytest

from harness import V2, V3, needs_level, output
from samples import add_base, add_tool


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


@pytest.fixture
def central(project):
    """A read-only root that has base, and a project that is not root's."""
    project.configure(levels=[V2, V3])
    add_base(project, post="echo %i/lib > %i/libdir; mkdir -p %{instroot}/share; echo note > %{instroot}/share/base")
    add_tool(project)
    project.become_ordinary_user()
    project.build("base", "--root", "central")
    output(["chmod", "-R", "a-w", project.folder / "central"])
    return project.folder / "central"


def test_only_what_differs_is_built_and_the_upstream_root_is_left_alone(project, central):
    needs_level(V3)
    before = snapshot(central)
    plan = project.json("plan", "tool", "--upstream", central)["packages"]
    assert {p["name"]: p["action"] for p in plan} == {"gcc": "system", "base": "reuse", "tool": "build"}
    assert not project.root.exists()

    results = project.build("tool", "--upstream", central)
    assert results == {("base", V2): "reused", ("base", V3): "reused", ("tool", V2): "built", ("tool", V3): "built"}
    assert project.prefix("base").is_symlink() and project.prefix("base").resolve().is_relative_to(central)
    assert (project.root / "share/base").read_text() == "note\n"
    assert output([project.prefix("tool") / "bin/tool"], env={}).split() == [V3] * 3
    assert project.bld("run", "tool", "--level", V2, "--", "tool").stdout.split() == [V2] * 3
    assert set(project.build("tool").values()) == {"reused"}
    assert snapshot(central) == before


def test_a_build_can_follow_the_upstream_paths_and_sees_no_other_package(project, central):
    output(["chmod", "-R", "u+w", central])
    project.spec("other")
    project.build("other", "--root", central)
    other = project.prefix("other", "--root", central)
    project.spec("user", "Requires: base", install=f"""
        test ! -e {other} || exit 1
        lib=$(cat $BASE_ROOT/libdir)
        echo 'int base_level(); int main() {{ return !base_level(); }}' > user.c
        cc user.c -L$lib -Wl,-rpath,$lib -lbase -o %i/user
        echo $lib > %i/libdir
    """)
    project.build("user", "--upstream", central)
    prefix = project.prefix("user")
    assert str(central) not in output(["readelf", "-d", prefix / "user"])
    assert (prefix / "libdir").read_text() == f"{project.prefix('base')}/lib\n"
    output([prefix / "user"], env={})


@pytest.mark.parametrize("options", [["--rebuild"], ["--levels", "v2,v3,v4"]])
def test_a_local_build_takes_the_place_of_the_link(project, central, options):
    project.build("base", "--upstream", central)
    before = snapshot(central)
    assert set(project.build("base", "--upstream", central, *options).values()) == {"built"}
    assert not project.prefix("base").is_symlink()
    assert snapshot(central) == before


def test_a_package_that_vanished_upstream_is_built(project, central):
    project.build("base", "--upstream", central)
    output(["chmod", "-R", "u+w", central])
    shutil.rmtree(central)
    assert set(project.build("base").values()) == {"built"}


def test_a_wrong_upstream_root_is_named(project, central):
    assert "specs is no root of bld" in project.bld("plan", "base", "--upstream", "specs", status=2).stderr
    error = project.bld("plan", "base", "--upstream", central, "--root", central / "mine", status=2).stderr
    assert "inside one another" in error
    project.configure(levels=[V2, V3], upstream=["central"])
    assert project.json("plan", "base")["packages"][-1]["action"] == "reuse"
    assert project.json("plan", "base", "--root", central)["packages"][-1]["action"] == "reuse"


def test_after_an_edit_only_that_file_is_compiled(project):
    names = ["one", "two", "three"]
    for name in names:
        project.write(f"work/{name}.c", f"int {name}(void) {{ return 1; }}\n")
    project.write("work/main.c", "int one(), two(), three(); int main() { return one() + two() + three(); }\n")
    project.write("work/Makefile", "sum: main.o one.o two.o three.o\n\tcc $^ -o $@\n")
    project.spec("sum", files={"README": ""}, build="make", install="install -D sum %i/bin/sum")
    source = ["--source", "sum=work"]

    def compiled():
        project.build("sum", *source)
        audit = project.manifest("sum", *source)["variants"][0]["audit"]
        return audit["cache_misses"], audit["cache_hits"]

    assert compiled() == (4, 0)
    project.write("work/two.c", "int two(void) { return 5; }\n")
    assert compiled() == (1, 3)
    project.bld("run", "sum", *source, "--", "sum", status=7)
    assert len(os.listdir(project.folder / "work")) == 5
