"""Passwords and tokens reach nothing that bld writes or prints."""

import subprocess

import pytest

import servers
from harness import V2
from repository import Repository
from servers import PASSWORD, USER

TOKEN = "tk-5c1d9e7a30"


@pytest.fixture(scope="module")
def web():
    with servers.nginx() as server:
        yield server


def leaks(project, *folders):
    """Of the root and bld's own cache, the files that others can reach. Of the given folders, all."""
    def below(folder, all_files):
        for path in folder.iterdir() if folder.is_dir() else []:
            if path.is_symlink() or not (all_files or path.stat().st_mode & 0o005):
                continue
            yield from below(path, all_files) if path.is_dir() else [path]

    def content(path):
        return subprocess.check_output(["zstd", "-dc", path]) if path.suffix == ".zst" else path.read_bytes()

    files = [*below(project.root, False), *below(project.folder / "home", False)]
    files += [path for folder in folders for path in below(project.folder / folder, True)]
    assert files
    return [path for path in files if any(secret.encode() in content(path) for secret in (PASSWORD, TOKEN))]


def said(project, *arguments, status=0):
    result = project.bld(*arguments, status=status)
    return result.stdout + result.stderr


@pytest.mark.parametrize("password, options", [(PASSWORD, []), ("%{word}", ["--define", f"word={PASSWORD}"])])
def test_a_password_and_a_token_go_nowhere(project, web, password, options):
    (web.files / "private").mkdir(exist_ok=True)
    (web.files / "private/pkg.tar.gz").write_bytes(project.archive("pkg", {"v": "1"}).read_bytes())
    project.env["no_proxy"] = "127.0.0.1"
    project.configure(defines={"forge_token": TOKEN}, cache="cache", trust="site.pub")
    url = web.http.replace("//", f"//{USER}:{password}@") + "/private/pkg.tar.gz"
    project.spec("pkg", f"Source0: {url}", prep="%setup -n pkg", build="test -n %{forge_token}", install="cp v %i")
    project.bld("cache", "keygen", "site")
    text = said(project, "-v", "build", "pkg", "--report", "out/report.html", *options)
    text += said(project, "cache", "push", "pkg", "--key", "site.key", *options)
    text += said(project, "export", "pkg", "--out", "out", *options)
    for command in ("plan", "expand", "explain", "fetch", "lock", "lint", "graph", "log", "sbom", "audit", "build"):
        text += said(project, command, "pkg", *options) + said(project, command, "pkg", "--json", *options)
    text += said(project, "explain", "pkg", "--define", "forge_token=tk-another1", *options)
    text += (project.folder / "bld.lock").read_text()
    assert PASSWORD not in text and TOKEN not in text
    assert leaks(project, "cache", "out", "root/.bld/logs", "root/.bld/runs") == []
    assert project.build("pkg", "--root", "other", *options) == {("pkg", V2): "downloaded"}


def test_a_failed_build_and_its_report_show_none(project):
    project.configure(defines={"forge_token": TOKEN})
    project.spec("pkg")
    repository = Repository(project)
    repository.branch()
    project.spec("pkg", build="echo %{forge_token}\nfalse %{forge_token}")
    assert TOKEN not in said(project, "build", "pkg", status=1)
    repository.test(status=1)
    assert leaks(project, "out", "root/.bld/logs", "root/.bld/runs") == []


def test_an_installed_file_may_hold_one_only_in_private(project):
    project.configure(defines={"forge_token": TOKEN})
    project.spec("pkg", install="echo %{forge_token} > %i/settings")
    assert "settings: holds a password or a token" in said(project, "build", "pkg", status=1)
    project.spec("pkg", "## INITENV SET ACCESS %{forge_token}")
    assert "INITENV" in said(project, "build", "pkg", status=2)
    project.spec("pkg", install="echo %{forge_token} > %i/settings\nchmod 600 %i/settings")
    project.build("pkg")
    assert "settings of pkg holds a password" in said(project, "export", "pkg", "--out", "out", status=1)
    assert leaks(project) == []
