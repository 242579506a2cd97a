"""From sources to an installed package: edits, patches, reuse, and the store."""

import json
import shutil

import pytest

from harness import V2, V3, output
from trees import digest


def test_a_second_build_builds_nothing_and_an_edit_builds_the_dependents(project):
    project.spec("low", install="touch %i/file")
    project.spec("high", "Requires: low")
    project.spec("apart")
    assert set(project.build("high", "apart").values()) == {"built"}
    assert set(project.build("high", "apart").values()) == {"reused"}
    assert len(list((project.root / ".bld/runs").iterdir())) == 1
    old = project.prefix("high")

    project.spec("low", install="touch %i/other")
    error = project.bld("prefix", "high", status=1).stderr
    assert f"installed: high/{old.name.split('-')[1]}" in error and "bld build high" in error
    assert project.build("high", "apart") == {("low", V2): "built", ("high", V2): "built", ("apart", V2): "reused"}
    assert project.prefix("high/" + old.name.split("-")[1][:8]) == old != project.prefix("high")


def test_a_reused_package_does_not_need_its_build_dependencies(project):
    project.spec("tool")
    project.spec("pkg", "BuildRequires: tool")
    project.build("pkg")
    shutil.rmtree(project.prefix("tool"))
    assert project.build("pkg") == {("pkg", V2): "reused"}


def test_sed_runs_after_setup_and_before_patch(project):
    project.write("specs/fix.patch", "--- a/text\n+++ b/text\n@@ -1 +1 @@\n-it's $edited\n+patched\n")
    project.spec("pkg", "## SED text s/original/it's $edited/\n## SED **/*.am s/ -g//\nPatch0: fix",
                 {"text": "original\n", "a/b/x.am": "cc -g\n", "a/y.am": "cc\n"},
                 prep="%setup -q -n pkg-1.0\n%patch0 -p1", install="cat text a/b/x.am > %i/all")
    project.build("pkg")
    assert (project.prefix("pkg") / "all").read_text() == "patched\ncc\n"


@pytest.mark.parametrize("directive", ["text s/absent/x/", "no-such-file s/a/b/"])
def test_a_sed_that_changes_nothing_fails_with_its_line(project, directive):
    project.spec("pkg", f"## SED {directive}", {"text": "original\n"})
    assert "pkg.spec:2: error: ## SED changed no file" in project.bld("build", "pkg", status=1).stderr


def remote_spec(project, url, header=""):
    project.spec("pkg", f"Source0: {url}\n{header}", prep="%setup -q -n pkg-1.0", install="cp text %i")


def test_the_alternate_is_used_with_its_own_top_folder_and_recorded(project):
    alternate = project.archive("other", {"text": "alternate"}, top="pkg-1.0.dfsg")
    remote_spec(project, f"file://{project.folder}/pkg.tar.gz",
                f"## SHA256 0 {'0' * 64}\n## ALTERNATE 0 file://{alternate} {digest(alternate)}")
    project.build("pkg")
    assert (project.prefix("pkg") / "text").read_text() == "alternate"
    assert project.manifest("pkg")["variants"][0]["sources"] == [
        {"declared": f"file://{project.folder}/pkg.tar.gz", "url": f"file://{alternate}", "sha256": digest(alternate)}]


def test_a_further_level_is_built_from_the_same_archive(project):
    original = project.archive("pkg", {"text": "original"}, top="pkg-1.0")
    alternate = project.archive("other", {"text": "alternate"})
    remote_spec(project, f"file://{original}", f"## VECTORIZE\n## SHA256 0 {digest(original)}\n"
                f"## ALTERNATE 0 file://{alternate} {digest(alternate)}")
    hidden = original.rename(project.folder / "hidden")
    project.build("pkg")
    hidden.rename(original)
    shutil.rmtree(project.folder / "home/.cache")
    project.build("pkg", "--levels", f"{V2},{V3}")
    assert (project.prefix("pkg") / "variants" / V3 / "text").read_text() == "alternate"


def test_fetch_then_offline(project):
    archive = project.archive("pkg-1.0", {"text": "x"})
    remote_spec(project, f"file://{archive}")
    assert project.json("fetch", "pkg")["sources"][0]["sha256"] == digest(archive)
    archive.unlink()
    assert project.build("pkg", "--offline") == {("pkg", V2): "built"}


def test_a_pin_is_checked_on_reuse(project):
    archive = project.archive("pkg-1.0", {"text": "first"})
    remote_spec(project, f"file://{archive}")
    project.build("pkg")
    project.bld("lock", "pkg")
    lock, first = project.folder / "bld.lock", digest(archive)
    assert project.build("pkg") == {("pkg", V2): "reused"}

    project.archive("pkg-1.0", {"text": "second"})
    lock.write_text(lock.read_text().replace(first, digest(archive)))
    assert project.build("pkg") == {("pkg", V2): "built"}
    assert (project.prefix("pkg") / "text").read_text() == "second"


@pytest.mark.parametrize("kind", ["folder", "archive"])
def test_source_replaces_the_download(project, kind):
    remote_spec(project, f"file://{project.folder}/missing.tar.gz")
    for text in ("one", "two"):
        folder = project.write("work tree/text", text).parent
        path = folder if kind == "folder" else project.archive("x", {"text": text})
        assert project.build("pkg", "--source", f"pkg={path}") == {("pkg", V2): "built"}
        assert (project.prefix("pkg", "--source", f"pkg={path}") / "text").read_text() == text


def test_what_post_writes_under_the_root_is_installed_and_seen_by_dependents(project):
    project.spec("common", install="touch %i/file", post="""
        %{relocateConfig}file
        mkdir -p $RPM_INSTALL_PREFIX/share
        echo $CMS_INSTALL_PREFIX/%{pkgrel} > $RPM_INSTALL_PREFIX/share/where
        echo 'export FROM_POST=yes' >> $RPM_INSTALL_PREFIX/%{pkgrel}/etc/profile.d/init.sh
    """)
    project.spec("user", "Requires: common", install='cp %{cmsroot}/share/where %i; test "$FROM_POST" = yes')
    project.build("user")
    assert (project.root / "share/where").read_text() == f"{project.prefix('common')}\n"
    assert (project.prefix("user") / "where").read_text() == f"{project.prefix('common')}\n"
    assert project.manifest("user")["variants"][0]["root_files"] == []
    assert project.bld("run", "user", "--", "sh", "-c", "echo $FROM_POST $COMMON_ROOT").stdout == (
        f"yes {project.prefix('common')}\n")


def test_a_failed_check_installs_nothing(project):
    project.spec("pkg", install="touch %i/file", check="test -e %i/file && test -e %i/absent")
    assert "failed in check" in project.bld("build", "pkg", status=1).stderr
    assert project.installed() == []


def test_an_edited_toolfile_is_installed_without_a_build(project):
    project.configure(toolfiles=["toolfiles"])
    project.spec("pkg", install="touch %i/file")
    for name in ("first", "second"):
        project.write("toolfiles/pkg.xml", f'<tool name="pkg" version="@TOOL_VERSION@"><lib name="{name}"/></tool>\n')
        results = project.build("pkg")
        assert name in (project.prefix("pkg") / "etc/scram.d/pkg.xml").read_text()
    assert results == {("pkg", V2): "reused"}


def test_odd_file_names_and_modes_survive(project):
    project.spec("pkg", "## VECTORIZE", install=r"""
        mkdir %i/locked
        echo %i > "%i/locked/$(printf 'caf\351 "x"')"
        chmod 444 %i/locked/*
        chmod 555 %i/locked
    """)
    project.become_ordinary_user()
    project.build("pkg")
    project.build("pkg", "--levels", f"{V2},{V3}")
    [file] = (project.prefix("pkg") / "locked").iterdir()
    assert bytes(file).endswith(b'caf\xe9 "x"') and file.read_text() == f"{project.prefix('pkg')}\n"
    assert file.stat().st_mode & 0o777 == 0o444


def test_a_root_of_100_characters_with_accents_works(project):
    root = project.folder / "é"
    root = root.with_name("é" + "r" * (100 - len(bytes(root))))
    project.spec("pkg", install="echo %i > %i/where")
    project.build("pkg", "--root", root)
    prefix = project.prefix("pkg", "--root", root)
    assert (prefix / "where").read_text() == f"{prefix}\n"


@pytest.mark.parametrize("name, cause", [("my root", "a space"), ("r" * 130, "characters")])
def test_a_root_that_cannot_work_is_refused_before_anything_is_written(project, name, cause):
    project.spec("pkg")
    assert cause in project.bld("build", "pkg", "--root", name, status=2).stderr
    assert not (project.folder / name).exists()


def test_newer_formats_are_refused(project):
    project.spec("pkg")
    project.build("pkg")
    manifest = project.prefix("pkg") / ".bld/manifest.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format": 99}))
    assert "newer" in project.bld("build", "pkg", status=2).stderr
    (project.root / ".bld/format").write_text("99\n")
    assert "format 99" in project.bld("list", status=2).stderr


def test_a_system_package_is_visible_and_its_version_is_hashed(project):
    program = project.write("opt/bin/gadget", "#!/bin/sh\necho gadget 1.2\n")
    program.chmod(0o755)
    project.configure(system={"gadget": {"prefix": "opt"}})
    project.spec("pkg", "BuildRequires: gadget", install="gadget > %i/said")
    project.build("pkg")
    program.write_text("#!/bin/sh\necho gadget 1.30\n")
    assert project.build("pkg") == {("pkg", V2): "built"}
    assert output(["cat", project.prefix("pkg") / "said"]) == "gadget 1.30\n"
