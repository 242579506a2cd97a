"""Compilers that are not the host's, laid out as Spack, EasyBuild, a site's modules and gcc-toolset do."""

import shutil
from pathlib import Path

import pytest

from harness import output

MAIN = {"p.c": "int main(void) { return 0; }"}


def program(path, target, *options, link=()):
    """Makes a program that calls gmp() if `link` gives it one, and then becomes `target` with those options."""
    path.parent.mkdir(parents=True, exist_ok=True)
    words = "".join(f'"{word}", ' for word in (target, *options))
    output(["cc", "-x", "c", "-", "-o", path, *link], input=f"""
        #include <string.h>
        #include <unistd.h>
        int gmp(void);
        int main(int count, char **given) {{
          char *all[4096] = {{{words}}};
          memcpy(all + {1 + len(options)}, given + 1, count * sizeof *given);
          return {"gmp() + " if link else ""}execv(all[0], all);
        }}""")


def libraries(project, *flags):
    """mpfr, which needs gmp, each in a prefix of its own and behind a link. Returns how to link with it."""
    link = []
    for name, code in ("low", "int low(void) { return 0; }"), ("high", "int low(void); int gmp() { return low(); }"):
        folder = project.folder / name / "lib"
        folder.mkdir(parents=True)
        output(["cc", "-shared", "-fPIC", "-x", "c", "-", "-x", "none", f"-Wl,-soname,lib{name}.so.1", *link, "-o",
                folder / f"lib{name}.so.1.2"], input=code)
        (folder / f"lib{name}.so.1").symlink_to(f"lib{name}.so.1.2")
        link = ["-x", "none", folder / f"lib{name}.so.1", f"-Wl,-rpath-link,{project.folder}/low/lib",
                *(flag.format(folder) for flag in flags)]
    return link


def own_linker(path, link=()):
    """It marks what it links."""
    program(path, Path(shutil.which("ld")).resolve(), "--defsym=own_linker=1", link=link)


def own_gcc(project, *options, link=(), place="gcc", **system):
    for name in "gcc", "g++":
        program(project.folder / place / "bin" / name, f"/usr/bin/{name}", *options, link=link)
    project.configure(system={"gcc": {"prefix": place}, **system})
    return project.folder / place


def symbols_of_a_build(project, *options, **sections):
    project.spec("p", files=MAIN, build="gcc $CFLAGS p.c -o p", install="nm p > %i/symbols", **sections)
    project.build("p", *options)
    return (project.prefix("p", *options) / "symbols").read_text()


@pytest.mark.parametrize("flags", [["-Wl,-rpath,{}"], ["-Wl,--disable-new-dtags,-rpath,{}"],
                                   ["-Wl,-rpath,$ORIGIN/../../{.parent.name}/lib"]])
def test_a_gcc_finds_its_libraries_and_its_linker_in_other_prefixes_and_nothing_beside_them(project, flags):
    link = libraries(project, *flags)
    own_linker(project.folder / "binutils/bin/ld", link)
    # Spack writes the folder into gcc's specs, with no slash at its end.
    specs = project.write("gcc/specs", f"*self_spec:\n+ -B{project.folder}/binutils/bin\n\n")
    own_gcc(project, f"-specs={specs}", link=link)
    private = project.write("low/lib/private", "")
    assert "own_linker" in symbols_of_a_build(project, check=f"test ! -e {private}")
    project.bld("doctor")


@pytest.mark.parametrize("sandbox", [[], ["--sandbox", "none"]])
def test_a_module_may_give_the_libraries_of_cc1_and_doctor_notices_when_it_does_not(project, sandbox):
    cc1 = output(["/usr/bin/gcc", "-print-prog-name=cc1"]).strip()
    program(project.folder / "gcc/libexec/cc1", cc1, link=libraries(project))
    own_gcc(project, f"-B{project.folder}/gcc/libexec/")
    report = project.bld("doctor", *sandbox, status=1).stdout
    assert "libhigh.so.1" in report and "load the compiler's module" in report
    project.env["LD_LIBRARY_PATH"] = f"{project.folder}/other:{project.folder}/high/lib:{project.folder}/low/lib"
    project.bld("doctor", *sandbox)
    assert "main" in symbols_of_a_build(project, *sandbox, check="[[ $LD_LIBRARY_PATH != */other* ]]")


def test_the_linker_of_gcc_toolset_is_found_through_its_own_alternatives(project):
    top = project.folder / "toolset/root"
    own_gcc(project, f"-B{top}/usr/libexec/", place="toolset/root/usr")
    own_linker(top / "usr/bin/ld.bfd")
    for name, target in ("usr/libexec/ld", "../bin/ld"), ("usr/bin/ld", top / "etc/alternatives/ld"), (
            "etc/alternatives/ld", top / "usr/bin/ld.bfd"):
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).symlink_to(target)
    assert "own_linker" in symbols_of_a_build(project)


@pytest.mark.parametrize("sandbox", [[], ["--sandbox", "none"]])
def test_binutils_of_another_module_serve_every_build(project, sandbox):
    own_linker(project.folder / "binutils/bin/ld")
    own_gcc(project, binutils={"prefix": "binutils"})
    assert "own_linker" in symbols_of_a_build(project, *sandbox)
    project.bld("doctor", *sandbox)


def test_a_view_may_link_to_a_gcc_in_another_prefix(project):
    real = own_gcc(project, f"-isystem{project.folder}/gcc/lib/gcc", "-includeown.h")
    project.write("gcc/lib/gcc/own.h", "int own_header;")
    (project.folder / "view/bin").mkdir(parents=True)
    (project.folder / "view/bin/gcc").symlink_to(real / "bin/gcc")
    project.configure(system={"gcc": {"prefix": "view"}})
    assert "own_header" in symbols_of_a_build(project)


def test_doctor_finds_a_compiler_that_cannot_link(project):
    own_gcc(project, "-Wl,--no-such-option")
    checks = {check["name"]: check for check in project.json("doctor", status=1)["checks"]}
    for name in "compiler", "c++":
        assert checks[name]["status"] == "problem" and "no-such-option" in checks[name]["detail"]


def test_specs_read_gcc_root_and_no_program_does(project):
    for name in "binutils", "zsh":
        project.spec(name)
    names = "GCC_ROOT|BINUTILS_ROOT|ZSH_VERSION"
    project.spec("p", "Requires: binutils zsh", install=f"""
        echo $GCC_ROOT $BINUTILS_ROOT $ZSH_VERSION > %i/read
        env | grep -cE '^({names})=' > %i/exported || true""")
    project.build("p")
    prefix = project.prefix("p")
    assert (prefix / "read").read_text().split()[:2] == ["/usr", str(project.prefix("binutils"))]
    assert (prefix / "exported").read_text() == "0\n"

    texts = [project.bld("env", "p", "--shell", shell).stdout for shell in ("sh", "csh", "fish")]
    texts += [project.bld("run", "p", "--", "env").stdout]
    texts += [path.read_text() for path in project.root.glob("*/external/*/1.0*/etc/modulefiles/*/1.0*")]
    assert len(texts) == 10 and all("_ROOT" in text or "_VERSION" in text for text in texts)
    assert not [name for name in names.split("|") for text in texts if name in text]
    script = f". {prefix}/etc/profile.d/init.sh; echo $GCC_ROOT $ZSH_VERSION; printenv GCC_ROOT || true"
    assert output(["sh", "-c", script], env={**project.env, "GCC_ROOT": "/mine"}) == "/usr\n"
