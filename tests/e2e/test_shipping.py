"""The version, the Debian package, the manual page and the completions."""

import re

import pytest

from harness import BLD, CHECKOUT, V2, V3, needs, needs_level, output
from repository import Repository


def commands(project, *words):
    return project.bld("completion", "--words", "--", *words, "").stdout.split()


def all_commands(project):
    """Each as a list of words, groups too."""
    names = [[name] for name in commands(project)]
    groups = [name for name in names if "Subcommands:" in project.bld(*name, "--help").stdout]
    return groups, [name for name in names if name not in groups] + [
        group + [name] for group in groups for name in commands(project, *group)]


def test_the_version_has_a_section_in_the_changelog(project):
    number, development = re.fullmatch(r"bld ([\d.]+)(-dev(?:\+\w+)?)?\n", project.bld("--version").stdout).groups()
    sections = re.findall(r"^## (.*)", (CHECKOUT / "CHANGELOG.md").read_text(), re.M)
    assert sections[0] == number + (" (not released yet)" if development else "")
    assert sections[-1] == "0.1.0"


def test_the_version_tells_commits_apart_and_is_rewritten_only_for_another(project):
    source = project.folder / "version.cpp"

    def version(top=project.folder, released="OFF"):
        output(["cmake", f"-DTOP={top}", "-DVERSION=1.2.3", f"-DRELEASED={released}", f"-DOUTPUT={source}",
                "-P", CHECKOUT / "cmake/version.cmake"], cwd=top)
        return re.search('return "(.*)"', source.read_text())[1]

    repository = Repository(project)
    for text in "first", "second":
        project.write("file", text)
        commit = repository.commit()
        assert version() == f"1.2.3-dev+{commit[:7]}"
    written = source.stat().st_mtime_ns
    version()
    assert source.stat().st_mtime_ns == written
    assert version(released="ON") == "1.2.3"
    assert version(top=project.folder / "specs") == "1.2.3-dev", "an unpacked archive took another project's commit"


def test_every_example_runs(project):
    """With stand-ins for the starter specs. That of 'ci bot' names a forge, so it is only parsed."""
    needs("man")
    needs_level(V3)
    project.configure(levels=[V2, V3], stack=["xxhash"])
    times = '{"benchmarks": [{"name": "case", "real_time": 1, "time_unit": "ms"}]}'
    project.spec("xxhash", "## VECTORIZE\n## BENCH xxhsum", {"xxhsum": f"#!/bin/sh\necho '{times}'\n"},
                 install="install -D xxhsum %i/bin/xxhsum")
    project.spec("fftw", "## RESULTS echo 1")
    project.spec("ucx", "## VECTORIZE", install="mkdir %i/lib; test $BLD_BUILD_LEVEL != '%{?broken}'")
    for name in ("before.json", "after.json"):
        project.write(name, times)
    repository = Repository(project)
    repository.git("update-ref", "refs/remotes/origin/main", repository.commit())
    project.build("xxhash")

    groups, names = all_commands(project)
    examples = {" ".join(name): project.bld(*name, "--help").stdout.split("Example:\n")[1].strip()
                for name in [[], *names, *groups]}
    examples["ci bot"] += " --help"
    for version in ("2.12", "2.13"):
        project.archive(f"hello-{version}", {"configure": version})
    examples["new"] = examples["new"].replace("https://example.org", project.folder.as_uri())
    examples["shell"] = f"bld build ucx --define broken={V3} || {examples['shell']}"
    examples["results"] = f"bld build fftw && {examples['results']} && bld remove fftw"
    # These are about releases that the others do not make. The group's own example is that of `create`.
    assert examples.pop("release") == examples["release create"]
    examples["release diff"] = f"bld release create 2027.2 && {examples['release diff']}"
    examples["release remove"] = f"bld release create 2026.4 && {examples['release remove']}"
    push = "bld cache push --release 2027.1 --key site.key --cache site-cache"
    examples["release install"] = f"{push} && {examples.pop('release install')}"
    examples["remove"] = examples.pop("remove")
    for example in examples.values():
        output(["bash", "-o", "pipefail", "-c", example], cwd=project.folder, input="",
               env={**project.env, "PATH": f"{BLD.parent}:/usr/bin:/bin"})
    assert project.installed() == ["xxhash"]


def test_every_command_has_an_example_and_a_section_in_the_manual(project):
    needs("man")
    page = project.write("bld.1", project.bld("manual").stdout)
    text = output(["man", "--warnings=all", "-l", page], env={"MANWIDTH": "200", "PATH": "/usr/bin:/bin"})
    _, names = all_commands(project)
    assert len(names) > 25
    for name in names:
        assert re.search(rf"Example:\n .*bld .*{' '.join(name)}", project.bld(*name, "--help").stdout), name
        assert f"\n   bld {' '.join(name)}\n" in text


@pytest.mark.parametrize("line, expected", [
    ("bld bui", ["build"]), ("bld --root build pl", ["plan"]), ("bld ci r", ["run"]),
    ("bld build --kee", ["--keep-going"]), ("bld build -j 2 ze", ["zebra"]), ("bld audit ze", ["zebra"]),
    ("bld log zebra --level has", ["haswell"]), ("bld --specs more plan oka", ["okapi"]),
    ("bld build --sandbox n", ["none"]), ("bld completion f", ["fish"])])
def test_the_shells_complete(project, line, expected):
    needs("fish", "zsh")
    project.spec("zebra")
    project.write("more/okapi.spec", "")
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
    depends = set(re.findall(r"[\w.+-]+", output(["dpkg", "-f", package, "Depends"])))
    assert {"bubblewrap", "patchelf", "g++", "make", "cmake", "python3", "autoconf", "automake", "libtool"} <= depends
    assert {"libarchive13", "libcurl4"} <= depends
    output(["dpkg", "-x", package, project.folder / "system"])
    usr = project.folder / "system/usr"
    for name in ("man/man1/bld.1.gz", "bash-completion/completions/bld", "doc/bld/docs/specs.md", "doc/bld/copyright",
                 "zsh/vendor-completions/_bld", "fish/vendor_completions.d/bld.fish"):
        assert (usr / "share" / name).stat().st_size > 0

    (project.folder / "build.yaml").unlink()
    project.become_ordinary_user()
    project.program = usr / "bin/bld"
    before = sorted(usr.rglob("*"))
    assert project.build("xxhash", "--levels", V2) == {("xxhash", V2): "built"}
    assert project.prefix("xxhash", "--levels", V2).is_relative_to(project.folder / "home/.local/share/bld")
    assert sorted(usr.rglob("*")) == before
