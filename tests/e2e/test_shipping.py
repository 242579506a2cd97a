"""The Debian package, the manual page and the completions."""

import re

import pytest

from harness import BLD, V2, needs, output


def commands(project, *words):
    return project.bld("completion", "--words", "--", *words, "").stdout.split()


def test_every_command_has_an_example_and_a_section_in_the_manual(project):
    needs("man")
    page = project.write("bld.1", project.bld("manual").stdout)
    text = output(["man", "--warnings=all", "-l", page], env={"MANWIDTH": "200", "PATH": "/usr/bin:/bin"})
    groups = ["cache", "ci"]
    names = [[name] for name in commands(project) if name not in groups]
    names += [[group, name] for group in groups for name in commands(project, group)]
    assert len(names) > 25
    for name in names:
        assert re.search(rf"Example:\n .*bld .*{' '.join(name)}", project.bld(*name, "--help").stdout), name
        assert f"\n   bld {' '.join(name)}\n" in text


@pytest.mark.parametrize("line, expected", [
    ("bld bui", ["build"]), ("bld --root build pl", ["plan"]), ("bld ci r", ["run"]),
    ("bld build --kee", ["--keep-going"]), ("bld build -j 2 ze", ["zebra"])])
def test_the_shells_complete(project, line, expected):
    needs("fish", "zsh")
    project.spec("zebra")
    options = {"cwd": project.folder, "env": {**project.env, "PATH": f"{BLD.parent}:/usr/bin:/bin", "LINE": line}}
    scripts = {
        "bash": 'source <(bld completion bash); COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _bld;'
                'echo "${COMPREPLY[@]}"',
        "zsh": 'compdef() { :; }; compadd() { echo ${(P)2}; }; source <(bld completion zsh); words=(${=LINE});'
               'CURRENT=$#words; _bld',
        "fish": 'bld completion fish | source; complete -C "$LINE"',
    }
    for shell, script in scripts.items():
        assert output([shell, "-c", script], **options).split() == expected, shell


def test_the_package_builds_a_starter_spec_in_an_empty_folder(project):
    needs("cpack", "dpkg-shlibdeps")
    output(["cpack", "-B", project.folder / "deb", "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=gzip"], cwd=BLD.parent)
    [package] = (project.folder / "deb").glob("bld_*_amd64.deb")
    assert {"bubblewrap", "patchelf", "libarchive13"} <= set(re.findall(r"[\w.+-]+", output(["dpkg", "-f", package])))
    output(["dpkg", "-x", package, project.folder / "system"])
    usr = project.folder / "system/usr"
    for name in ("man/man1/bld.1", "bash-completion/completions/bld", "doc/bld/docs/specs.md"):
        assert (usr / "share" / name).stat().st_size > 0

    (project.folder / "build.yaml").unlink()
    project.become_ordinary_user()
    project.program = usr / "bin/bld"
    before = sorted(usr.rglob("*"))
    assert project.build("xxhash", "--levels", V2) == {("xxhash", V2): "built"}
    assert project.prefix("xxhash", "--levels", V2).is_relative_to(project.folder / "home/.local/share/bld")
    assert sorted(usr.rglob("*")) == before
