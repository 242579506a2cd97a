"""One limit on the jobs of all packages, variants and build tools."""

import os

import pytest

from harness import V2, V3, needs

# Each job notes when it ran. Clocks are shared across sandboxes, and folders are not.
JOB = "s=$$(date +%s%N); sleep 0.25; echo $$s $$(date +%s%N) >> spans"
FILES = {
    "Makefile": "all: a b c d e f\na b c d e f:\n\t" + JOB + "\nnested:\n\t$(MAKE) -j64 all\n",
    "build.ninja": f"rule job\n  command = {JOB}\n" + "".join(f"build {name}: job\n" for name in "abcdef"),
}


def peak(project, names, folder=""):
    steps = []
    for name in names:
        for file in (project.prefix(name) / folder).rglob("spans"):
            for line in file.read_text().splitlines():
                start, end = map(int, line.split())
                steps += [(start, 1), (end, -1)]
    assert steps
    running = [0]
    for _, step in sorted(steps):
        running.append(running[-1] + step)
    return max(running)


def add_jobs(project, name, command, header=""):
    project.spec(name, header, FILES, build=command, install="cp spans %i")


@pytest.mark.parametrize("command, expected", [
    ("make %{makeprocesses}", 3), ("make", 1), ("make -j64", 3), ("make -kj", 3), ("make -j 2", 2), ("make -j1", 1),
    ("make nested", 3), ("ninja %{makeprocesses}", 3), ("ninja", 3), ("ninja -j2", 2)])
def test_a_build_uses_the_jobs_that_it_asks_for(project, command, expected):
    needs(command.split()[0])
    add_jobs(project, "pkg", command)
    project.build("pkg", "-j3")
    assert peak(project, ["pkg"]) == expected


def test_packages_and_variants_share_one_limit(project):
    needs("ninja")
    project.configure(levels=[V2, V3])
    add_jobs(project, "one", "make %{makeprocesses}", "## VECTORIZE")
    add_jobs(project, "two", "make -j64")
    add_jobs(project, "three", "ninja")
    project.build("one", "two", "three", "-j5")
    assert 4 <= peak(project, ["one", "two", "three"]) <= 5


def test_variants_run_side_by_side(project):
    project.configure(levels=[V2, V3])
    add_jobs(project, "pkg", "make", "## VECTORIZE")
    project.build("pkg", "-j2")
    assert peak(project, ["pkg"]) == 2


def test_lto_joins_the_jobserver(project):
    project.spec("pkg", files={
        "a.c": "int f(void); int main(void) { return f(); }", "b.c": "int f(void) { return 0; }",
        "Makefile": "a: a.c b.c\n\t+cc $(CFLAGS) -flto=jobserver -flto-partition=max -fno-inline $^ -o $@\n"},
        build="make %{makeprocesses}", install="install -D a %i/bin/a", check="a")
    project.build("pkg", "-j2")
    assert "warning" not in project.bld("log", "pkg").stdout


def take_from_outside(project, *tools):
    """ninja 1.13 and make 4.4, which Debian 12 lacks, as system packages. Returns the spec's line for them."""
    if "BLD_NEWER_TOOLS" not in os.environ:
        pytest.skip("BLD_NEWER_TOOLS does not name a folder with ninja/bin/ninja 1.13 and make/bin/make 4.4")
    project.configure(system={tool: {"prefix": f"{os.environ['BLD_NEWER_TOOLS']}/{tool}"} for tool in tools})
    return "BuildRequires: " + " ".join(tools)


@pytest.mark.parametrize("tools", [["ninja"], ["ninja", "make"]])
def test_make_lto_and_a_new_ninja_share_one_limit(project, tools):
    """ninja takes only the FIFO form of the jobserver, and make 4.3, which gcc's LTO step starts, stops at that."""
    header = take_from_outside(project, *tools)
    steps = {"lto": "cc $$CFLAGS -flto=auto -flto-partition=max -fno-inline a.c b.c -o program",
             "pooled": "make -j64", "serial": "make -C serial", "absolute": "/usr/bin/make -C absolute"}
    rules = "".join(f"rule {name}\n  command = {command}\nbuild _{name}: {name}\n" for name, command in steps.items())
    project.spec("pkg", header, {
        **FILES, "build.ninja": FILES["build.ninja"] + rules, "serial/Makefile": FILES["Makefile"],
        "absolute/Makefile": f"all:\n\t{JOB}\n",
        "a.c": "int f(void); int main(void) { return f(); }", "b.c": "int f(void) { return 0; }"},
        build="ninja %{makeprocesses}; ./program", install="cp --parents spans */spans %i")
    add_jobs(project, "beside", "make %{makeprocesses}", header)
    project.build("pkg", "beside", "-j4")
    log = project.bld("log", "pkg").stdout
    assert "Jobserver mode detected" in log and "warning" not in log
    assert peak(project, ["pkg", "beside"]) == 4
    assert peak(project, ["pkg"], "serial") == 1


@pytest.mark.parametrize("newer", [True, False])
def test_ninja_takes_slots_that_fall_free_later(project, newer):
    needs("ninja")
    header = take_from_outside(project, "ninja") if newer else ""
    # The shell takes both other slots, and gives them back once ninja's first job has ended.
    add_jobs(project, "pkg", """
        exec 9<>$BLD_JOBSERVER
        read -n2 -u9
        (until test -e spans; do sleep 0.01; done; printf ++ >&9) &
        ninja
    """, header)
    project.build("pkg", "-j3")
    assert peak(project, ["pkg"]) > 1


def test_the_hosts_ninja_gives_back_the_slots_that_it_no_longer_uses(project):
    needs("ninja")
    # The last job finds both other slots in the jobserver, even though it runs a ninja and a shell of its own first.
    last = "ninja -C inner && /bin/sh -c 'read -n2 -t60 <>$$BLD_JOBSERVER && printf ++ >$$BLD_JOBSERVER'"
    project.spec("pkg", files={
        "inner/build.ninja": FILES["build.ninja"],
        "build.ninja": FILES["build.ninja"] + f"rule last\n  command = {last}\nbuild g: last a b c d e f\n"},
        build="ninja", install="cp --parents spans inner/spans %i")
    project.build("pkg", "-j3")
    assert peak(project, ["pkg"], "inner") == 3


@pytest.mark.parametrize("preload", ["", "libm.so.6"])
def test_a_job_of_ninja_keeps_its_environment_and_its_status(project, preload):
    needs("ninja")
    project.spec("pkg", files={"build.ninja": "rule job\n  command = echo $${LD_PRELOAD-unset} > seen; exit $$STATUS\n"
                                              "build a: job\n"},
                 build=f"{preload and 'export LD_PRELOAD=' + preload}\nSTATUS=0 ninja\nSTATUS=3 ninja && exit 1\ntrue",
                 install="cp seen %i")
    project.build("pkg", "-j2")
    assert (project.prefix("pkg") / "seen").read_text() == (preload or "unset") + "\n"


def test_a_make_with_a_lower_limit_leaves_its_siblings_their_share(project):
    project.configure(levels=[V2, V3])
    add_jobs(project, "pkg", "make -j5", "## VECTORIZE")
    project.build("pkg", "-j6")
    assert peak(project, ["pkg"], f"variants/{V3}") == 3
