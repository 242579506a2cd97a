"""What a nightly build needs: cmsdist's twins, a root of many branches, failures, and deploying only what is new."""

import shutil
import tarfile

import pytest

from harness import V2, V3, needs, needs_level, output
from repository import Repository

LEVEL = '#ifdef __AVX2__\n#define LEVEL 3\n#else\n#define LEVEL 2\n#endif\n'
MICROARCH = """
    %define default_microarch_name x86-64-v3
    %define default_microarch -march=%{default_microarch_name}
    %define selected_microarch %{?override_microarch}%{!?override_microarch:%{default_microarch}}
"""
TWINS = """
    def packages(table, factory):
        for level in factory.options.vectorization:
            table["jet_" + level] = ["%define vectorized_package " + level,
                                     "%define override_microarch -march=" + level,
                                     f"cmd:sed '1s/ jet / jet_{level} /' {factory.options.cmsdist}/jet.spec"]
"""


def add_twins(project, levels, twins):
    project.configure(levels=levels, defines={"package_vectorization": twins})
    project.write("specs/microarch.file", MICROARCH)
    project.write("specs/twins/cmsdist_packages.py", TWINS)
    source = LEVEL + "float scale(float x) { return x * LEVEL; }"
    project.spec("jet", "## INCLUDE microarch", {"jet.c": source},
                 build="cc -O2 %selected_microarch -shared -fPIC jet.c -o libjet.so",
                 install="install -D libjet.so %i/lib/libjet.so\necho %default_microarch_name > %i/default")


@pytest.mark.parametrize("levels, twin, own", [([V2, V3], V2, V3), ([V2], V3, V2), ([V2, V3], V3, V2)])
def test_a_spec_keeps_its_default_level_beside_its_twin(project, levels, twin, own):
    add_twins(project, levels, twin)
    project.spec("plain")
    assert set(project.build("jet", f"jet_{twin}", "plain")) == {("jet", own), (f"jet_{twin}", twin), ("plain", V2)}
    assert {(project.prefix(name) / "default").read_text() for name in ("jet", f"jet_{twin}")} == {own + "\n"}


def test_a_dependent_of_a_higher_default_is_not_proved_and_says_why(project):
    needs_level(V3)
    add_twins(project, [V2, V3], V2)
    project.spec("user", "Requires: jet", {"m.c": "float scale(float);\nint main(void) { return scale(1); }"},
                 build="cc -O2 m.c -ljet -o user", install="install -D user %i/bin/user")
    assert f"jet is built for {V3}; an older CPU needs a twin" in project.bld("build", "user").stderr
    assert project.manifest("user")["variants"][0]["audit"]["grade"] == "assumed"
    project.bld("run", "user", "--", "user", status=3)


@pytest.mark.parametrize("build, severity", [("cc $CFLAGS", None), ("cc -O2", "allowed"),
                                             (": %selected_microarch\ncc -O2", "warning")])
def test_the_audit_tells_of_a_march_that_bld_has_supplied(project, build, severity):
    project.spec("p", files={"m.c": "int main(void) {}"}, build=build + " m.c -o p", install="install -D p %i/bin/p")
    project.build("p")
    told = [finding for finding in project.manifest("p")["variants"][0]["audit"]["findings"]
            if f"bld supplied -march={V2} to 1 of 1" in finding["message"]]
    assert [finding["severity"] for finding in told] == ([severity] if severity else [])


def test_device_code_is_checked_without_the_directive_and_again_for_other_architectures(project):
    needs("nvcc")
    project.configure(system={"cuda": None})
    project.spec("p", "Requires: cuda", {"k.cu": "__global__ void k(float *p) { *p += 1; }"},
                 build="nvcc -arch=sm_80 -Xcompiler -fPIC -shared k.cu -o libk.so",
                 install="install -Dt %i/lib libk.so")
    project.build("p", "--cuda-archs", "80")
    assert "no machine code for sm_90" in project.bld("build", "p", "--cuda-archs", "80,90", status=1).stderr
    project.configure(system={"cuda": None}, packages={"p": {"cuda_archs": [80]}})
    project.build("p", "--cuda-archs", "80,90")


GUARDED = """
    cd $RPM_INSTALL_PREFIX
    mkdir -p etc/common
    cat etc/common/seen <(echo %realversion) 2>/dev/null | sort -u > seen.new && mv seen.new etc/common/seen
    [ $(cat etc/common/newest || echo 0) -lt %realversion ] || exit 0
    echo %realversion > etc/common/newest
    echo "release %realversion in $PWD" > login.sh
    touch etc/common/only-%realversion
"""


def add_common(project, post=GUARDED):
    project.spec("common", "## NOCOMPILER\n## NO_VERSION_SUFFIX", post=post)


def shared_files(root):
    return (root / "login.sh").read_text(), (root / "etc/common/seen").read_text().split()


def test_a_guard_in_post_sees_the_root_after_a_build_and_a_download(project):
    add_common(project)
    for version, newest in (20, 20), (10, 20), (30, 30):
        assert "warning" not in project.bld("build", f"common@{version}").stderr
        assert shared_files(project.root)[0] == f"release {newest} in {project.root}\n"
    assert shared_files(project.root)[1] == ["10", "20", "30"]
    assert sorted(path.name for path in project.root.glob("etc/common/only-*")) == ["only-20", "only-30"]
    project.bld("verify")

    project.bld("cache", "keygen", "site")
    other = project.folder / "other"
    for version in 30, 10:
        project.bld("cache", "push", f"common@{version}", "--key", "site.key")
        results = project.build(f"common@{version}", "--root", other, "--trust", "site.pub")
        assert results == {("common", V2): "downloaded"}
    assert shared_files(other) == (f"release 30 in {other}\n", ["10", "30"])


@pytest.mark.parametrize("post", ["echo %realversion > $RPM_INSTALL_PREFIX/login.sh",
                                  "echo %realversion > %i/once && mv %i/once $RPM_INSTALL_PREFIX/login.sh"])
def test_without_a_guard_the_latest_install_wins(project, post):
    add_common(project, post)
    for version in "20", "10":
        project.build(f"common@{version}")
        assert (project.root / "login.sh").read_text() == version + "\n"


def test_a_night_with_a_failure_keeps_and_pushes_all_that_has_finished(project):
    project.spec("tool")
    project.spec("good", "BuildRequires: tool")
    project.spec("bad", "BuildRequires: tool", build="false")
    project.spec("top", "Requires: good bad")
    project.bld("build", "-k", "top", status=1)
    project.bld("gc")
    assert sorted(project.installed()) == ["good", "tool"]
    project.bld("cache", "keygen", "site")
    project.configure(stack=["top", "bad@2"])
    project.bld("cache", "push", "--all", "--key", "site.key")

    project.spec("bad", "BuildRequires: tool")
    results = project.build("top", "--root", "next", "--trust", "site.pub")
    assert {name: result for (name, _), result in results.items()} == {
        "tool": "downloaded", "good": "downloaded", "bad": "built", "top": "built"}
    project.build("top")
    project.bld("gc")
    assert sorted(project.installed()) == ["bad", "good", "top"]


def add_program(project, word):
    source = f'#include <stdio.h>\nint big(void);\nint main(void) {{ printf("{word} %d", big()); }}'
    project.spec("p", "Requires: big", {"m.c": source},
                 build="cc $CFLAGS m.c -lbig -o p", install="install -D p %i/bin/p")


def deploy(project, central, *arguments):
    """Returns the names in the archive."""
    project.bld("export", *arguments, "--format", "tar", "--at", central, "--out", "night.tar")
    output(["tar", "xf", project.folder / "night.tar", "-C", central])
    return tarfile.open(project.folder / "night.tar").getnames()


@pytest.fixture
def central(project):
    folder = project.folder / "home/central"
    folder.mkdir()
    project.spec("big", files={"b.c": "int big(void) { return 7; }"}, build="cc $CFLAGS -shared -fPIC b.c -o libbig.so",
                 install="install -Dt %i/lib libbig.so")
    add_program(project, "old")
    project.build("p")
    deploy(project, folder, "p")
    return folder


def test_an_archive_over_a_deployment_adds_to_it(project, central):
    add_program(project, "new")
    project.build("p@2")
    names = deploy(project, central, "p@2", "--over", central)
    assert not [name for name in names if "/big" in name]
    assert deploy(project, central, "p@2", "--over", central) == []
    shutil.rmtree(project.root)
    project.bld("verify", "--root", central)
    scripts = sorted(central.glob("*/external/p/*/etc/profile.d/init.sh"))
    assert [output(["bash", "-c", '. "$0" && p', script]) for script in scripts] == ["old 7", "new 7"]
    known = (central / "etc/modulefiles/.modulerc").read_text()
    assert all(f"{name}/{version}-" in known for name, version in [("big", "1.0"), ("p", "1.0"), ("p", "2")])


def test_an_older_branch_leaves_the_deployed_shared_files(project, central):
    add_common(project)
    for version in "20", "10":
        project.build(f"common@{version}", "--root", version)
        deploy(project, central, f"common@{version}", "--root", version, "--over", central)
    assert shared_files(central) == (f"release 20 in {central}\n", ["10", "20"])


def test_a_deployed_prefix_is_not_overwritten_by_other_files(project, central):
    project.spec("dice", install="head -c 20 /dev/urandom > %i/roll")
    project.build("dice")
    deploy(project, central, "dice", "--over", central)
    project.build("dice", "--rebuild")
    error = project.bld("export", "dice", "--format=tar", "--at", central, "--over", central, "--out=x.tar",
                        status=1).stderr
    assert "has another build of" in error and "--upstream" in error


def test_the_dev_area_of_a_test_uses_the_deployment_in_place(project, central):
    shutil.rmtree(project.root)
    project.configure(ci={"over": str(central)})
    repository = Repository(project)
    repository.branch()
    add_program(project, "new")
    repository.test()
    assert [path.name.split("-")[0] for path in repository.out.glob("bundle/*.zst")] == ["p"]
    shutil.rmtree(project.root)
    area = project.folder / "home/area"
    for _ in range(2):
        output([repository.out / "install.sh", area])
    assert output(["bash", "-c", '. "$0" && p', area / "env.sh"]) == "new 7"

    central.rename(central.with_name("unmounted"))
    project.program = repository.out / "install.sh"
    assert "this machine lacks that build" in project.bld("home/second", status=1).stderr
    assert not (project.folder / "home/second").exists()


def test_a_given_source_is_a_part_of_the_change(project):
    project.spec("p", files={"m.c": "int main(void) {}"}, build="cc $CFLAGS m.c -o p")
    project.spec("other")
    repository = Repository(project)
    repository.branch()
    source = project.write("home/p/m.c", "this does not compile").parent
    [failure] = repository.test("--source", f"p={source}", status=1)["failures"]
    assert (failure["package"], failure["phase"]) == ("p", "build")
    (source / "m.c").write_text("int main(void) { return 0; }")
    repository.test("--source", f"p={source}")
    assert f"p is built from {source}" in repository.summary
    repository.test("other", "--source", f"p={source}", status=1)
    assert "no package under test needs it" in repository.summary


def test_the_hints_for_missing_downloads_work(project):
    project.spec("p", "Source0: https://files.invalid/a.tar.gz\nSource1: https://files.invalid/b.tar.gz",
                 prep="%setup -q -n a -a 1\ncurl -s -o guess https://files.invalid/config.guess",
                 install="cat b/f guess > %i/f")
    options = ["--offline", "--source", f"p={project.archive('a', {'f': 'a'})}"]
    assert "--source p:Source1=PATH" in project.bld("build", "p", *options, status=1).stderr
    assert "has no Source7" in project.bld("build", "p", "--source", "p:Source7=a.tar.gz", status=2).stderr
    assert "names no source" in project.bld("build", "p", "--source", "p:first=a.tar.gz", status=2).stderr
    options += ["--source", f"p:Source1={project.archive('b', {'f': 'b'})}"]
    assert "a folder that 'mirrors'" in project.bld("build", "p", *options, status=1).stderr
    project.write("archives/config.guess", "c")
    project.configure(mirrors=["archives"])
    project.build("p", *options)
    assert (project.prefix("p", *options) / "f").read_text() == "bc"


def test_the_hint_for_a_build_folder_in_a_script_works(project):
    install = "mkdir %i/bin\nprintf '#!/bin/sh\\necho %%s\\n' $PWD > '%i/bin/p config'\n"
    project.spec("p", install=install)
    error = project.bld("build", "p", status=1).stderr
    project.spec("p", install=install + error.split("end %install with: ")[1].splitlines()[0])
    project.build("p")
    assert str(project.prefix("p")) in (project.prefix("p") / "bin/p config").read_text()
