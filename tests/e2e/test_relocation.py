"""Packages move to another root through the default cache. No spec lists a file to edit."""

import os
import shutil

import pytest

from harness import V2, V3, Project, needs, output, scratch_folder
from moving import add_cut_path, files_naming, path_of_length, push

# Long enough to take a first line beyond the kernel's 255 characters in a root of 100, and not in a short one.
LANGUAGE = "language-" + "x" * 85
CONFIG = """
flags=-I{root} -L{root}/lib
url=file://{root}/share
staged=${{DESTDIR}}{root}/etc
others={old}2 {old}.old /srv{old}
"""


def add_language(project):
    """An interpreter that prints its arguments, and a static library that knows the package's prefix."""
    project.spec(LANGUAGE, "## VECTORIZE\n%define keep_archives 1", {
        "main.c": """
            #include <stdio.h>
            int main(int argc, char **argv) { return printf("%s %s\\n", argv[1], argv[argc - 1]) < 0; }
        """,
        "home.c": "const char *language_home(void) { return PREFIX; }",
    }, install="""
        mkdir %i/bin %i/lib
        cc $CFLAGS main.c -o %i/bin/language
        cc $CFLAGS -fPIC -DPREFIX='"%i"' -c home.c && ar rcD %i/lib/libhome.a home.o
    """)


@pytest.fixture(scope="module")
def site():
    """Its first root is gone, and only the cache has what was built there."""
    with scratch_folder() as folder:
        project = Project(folder)
        project.configure(levels=[V2, V3], trust="site.pub")
        add_language(project)
        language = f"${LANGUAGE.upper().replace('-', '_')}_ROOT"
        project.spec("app", f"## VECTORIZE\nRequires: {LANGUAGE}", {
            "app.c": """
                #include <stdio.h>
                static const char path[] = PREFIX "/lib:" PREFIX "/share";
                int main(void) { return fwrite(path, 1, sizeof path - 1, stdout) == 0; }
            """,
            "config": CONFIG.format(root="@ROOT@", old=project.root),
        }, install=f"""
            mkdir %i/bin %i/share
            cc $CFLAGS -DPREFIX='"%i"' app.c -o %i/bin/app
            printf '#!%%s/bin/language --option\\nline 2\\n' {language} > %i/bin/script
            chmod 555 %i/bin/script
            sed "s|@ROOT@|%{{instroot}}|g" config > %i/share/config
            printf 'data\\0%%s\\0' %i > %i/share/data
            ln -s %i/share/config %i/share/own-link
            ln -s {language}/bin/language %i/bin/other-link
            ln -s /etc/passwd %i/share/host-link
            mkdir %i/share/.git && touch "%i/share/.git/$(printf 'a b\\377')"
        """, post="""
            mkdir -p $RPM_INSTALL_PREFIX/common && echo %i > $RPM_INSTALL_PREFIX/common/app
        """)
        project.bld("cache", "keygen", "site")
        project.build("app")
        push(project, "app")
        shutil.rmtree(project.root)
        yield project


def move(site, root, *options):
    assert set(site.build("app", "--root", root, *options).values()) == {"downloaded"}
    return site.prefix("app", "--root", root)


def assert_at_home(site, prefix, root):
    assert [os.path.normpath(path) for path in output([prefix / ".bin.baseline/app"]).split(":")] == [
        f"{prefix}/lib", f"{prefix}/share"]
    assert os.path.normpath((prefix / "share/data").read_text().split("\0")[1]) == str(prefix)
    assert (prefix / "share/config").read_text() == CONFIG.format(root=root, old=site.root).lstrip("\n")
    assert (root / "common/app").read_text() == f"{prefix}\n"
    assert (prefix / "share/own-link").resolve() == prefix / "share/config"
    assert (prefix / "bin/other-link").resolve(strict=True).is_relative_to(root)
    assert os.readlink(prefix / "share/host-link") == "/etc/passwd"
    assert os.listdir(os.fsencode(prefix / "share/.git")) == [b"a b\xff"]
    for script in (prefix / "bin/script", prefix / "variants" / V3 / "bin/script"):
        assert output([script, "word"]) == "--option word\n"
        assert script.read_text().splitlines()[1:] == ["line 2"] and script.stat().st_mode & 0o777 == 0o555
    site.bld("verify", "--root", root)


@pytest.mark.parametrize("length", [0, 100, 115])
def test_text_binaries_links_and_first_lines_follow(site, length):
    root = path_of_length(site.folder, max(length, len(str(site.folder)) + 2))
    prefix = move(site, root)
    assert_at_home(site, prefix, root)
    assert {path.name for path in files_naming(root, site.root)} == {"config"}
    interpreter = site.prefix(LANGUAGE, "--root", root) / "bin/language"
    assert (len(str(interpreter)) > 255) == (length >= 100)


def test_a_moved_package_moves_again(site):
    second, third = path_of_length(site.folder, 99), site.folder / "third"
    move(site, second)
    push(site, "app", "--root", second, "--cache", "again")
    shutil.rmtree(second)
    assert_at_home(site, move(site, third, "--cache", "again"), third)
    assert files_naming(third, second) == []


def test_a_build_uses_moved_packages_and_can_move_too(site):
    site.spec("user", "Requires: app", install=f"""
        mkdir %i/bin
        $APP_ROOT/bin/script word > %i/said
        echo 'char *language_home(); int main() {{ return puts(language_home()) < 0; }}' > user.c
        cc $CFLAGS -include stdio.h user.c ${LANGUAGE.upper().replace('-', '_')}_ROOT/lib/libhome.a -o %i/bin/user
    """)
    built, moved = path_of_length(site.folder, 101), site.folder / "moved"
    assert site.build("user", "--root", built)["user", V2] == "built"
    assert (site.prefix("user", "--root", built) / "said").read_text() == "--option word\n"
    push(site, "user", "--root", built)
    assert site.build("user", "--root", moved)["user", V2] == "downloaded"
    home = output([site.prefix("user", "--root", moved) / "bin/user"]).strip()
    assert os.path.normpath(home) == str(site.prefix(LANGUAGE, "--root", moved))


def test_a_local_build_gets_a_short_first_line_too(site):
    root = path_of_length(site.folder, 114)
    assert site.build("app", "--root", root, "--levels", V2, "--check-reproducible")["app", V2] == "built"
    assert output([site.prefix("app", "--root", root, "--levels", V2) / "bin/script", "word"]) == "--option word\n"


@pytest.mark.parametrize("name, reason", [("p" * 200, "at most 115 fit"), ("my root", "contains a space")])
def test_an_unfit_root_is_refused_before_anything_is_written(site, name, reason):
    assert reason in site.bld("build", "app", "--root", name, status=2).stderr
    assert not (site.folder / name).exists()


def test_a_root_200_characters_longer_is_refused_or_works_and_paddings_do_not_mix(project):
    project.spec("home", "", {"home.c": "#include <stdio.h>\nint main(void) { return puts(PREFIX) < 0; }"},
                 install="""mkdir %i/bin && cc $CFLAGS -DPREFIX='"%i"' home.c -o %i/bin/home""")
    project.configure(trust="site.pub")
    project.bld("cache", "keygen", "site")
    project.build("home")
    push(project, "home")
    short_key = project.manifest("home")["variants"][0]["key"]
    far = project.root.with_name("root" + "p" * 200)
    error = project.bld("build", "home", "--root", far, status=2).stderr
    assert "at most 115 fit" in error and "'padding'" in error and not far.exists()

    project.configure(trust="site.pub", packages={"home": {"padding": len(str(far)) + 13}})
    assert project.build("home", "--root", "padded") == {("home", V2): "built"}
    assert project.manifest("home", "--root", "padded")["variants"][0]["key"] != short_key
    push(project, "home", "--root", "padded")
    shutil.rmtree(project.folder / "padded")
    assert project.build("home", "--root", far) == {("home", V2): "downloaded"}
    prefix = project.prefix("home", "--root", far)
    assert os.path.normpath(output([prefix / "bin/home"]).strip()) == str(prefix)
    project.bld("verify", "--root", far)


def test_a_path_in_pieces_moves_only_if_the_user_insists(project):
    project.configure(trust="site.pub")
    add_cut_path(project)
    project.bld("cache", "keygen", "site")
    project.build("cut")
    push(project, "cut")
    run = project.bld("build", "cut", "--root", "second")
    assert "cannot mend the paths in bin/cut" in run.stderr and "--force-relocation" in run.stderr
    assert " built " in run.stdout
    assert project.build("cut", "--root", "third", "--force-relocation") == {("cut", V2): "downloaded"}
    shutil.rmtree(project.root)
    assert project.build("cut") == {("cut", V2): "downloaded"}
    assert os.path.samefile(output([project.prefix("cut") / "bin/cut"]).split()[1], project.root)


def test_gdb_still_takes_a_split_debug_file(project):
    needs("gdb")
    project.configure(trust="site.pub")
    project.bld("cache", "keygen", "site")
    project.spec("split", "## DEBUG_INFO split", {"main.c": "int main(void) { return 0; }"},
                 install="mkdir %i/bin && cc $CFLAGS -g3 -DPREFIX=%i main.c -o %i/bin/main")
    project.build("split")
    push(project, "split")
    assert project.build("split", "--root", "second") == {("split", V2): "downloaded"}
    prefix = project.prefix("split", "--root", "second")
    assert ".debug_line" not in output(["readelf", "-SW", prefix / "bin/main"])
    assert "Line 1 of" in output(["gdb", "-batch", "-nx", "-ex", "info line main", prefix / "bin/main"])
