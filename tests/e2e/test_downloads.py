"""Servers that send something other than the archive that the spec was written for."""

import gzip
import hashlib
import shutil

import pytest

from harness import V2
from web_pages import web_pages

PAGE = b"<!DOCTYPE html>\n<html><body>Please log in</body></html>"


def digest(data):
    return hashlib.sha256(data).hexdigest()


def tar_of(project, text):
    return gzip.decompress(project.archive("pkg-1.0", {"text": text}).read_bytes())


def add(project, url, pin=None):
    project.env["no_proxy"] = "*"
    project.spec("pkg", f"Source: {url}\n" + (f"## SHA256 0 {pin}" if pin else ""), prep="%setup", install="cp text %i")


def kept(project):
    return [path.read_bytes() for path in project.folder.glob("home/.cache/bld/downloads/files/*/*")]


def test_a_pin_on_the_content_outlasts_another_compression_but_no_other_change(project):
    tar = tar_of(project, "same")
    fast, small, edited = gzip.compress(tar, 1), gzip.compress(tar, 9), gzip.compress(tar_of(project, "edited"))
    with web_pages({"/pkg.tgz": [fast, small, small, fast, edited]}) as site:
        def fetch_afresh(command, status=0):
            shutil.rmtree(project.folder / "home/.cache/bld/downloads", ignore_errors=True)
            return project.bld(command, "pkg", status=status).stderr

        add(project, f"{site}/pkg.tgz", digest(fast))
        fetch_afresh("fetch")
        error = fetch_afresh("build", status=1)
        for part in (f"expected {digest(fast)}", f"received {digest(small)}", f"content  {digest(tar)}", "pkg.spec:2"):
            assert part in error
        assert kept(project) == [] and project.installed() == []

        add(project, f"{site}/pkg.tgz", digest(tar))
        fetch_afresh("build")
        assert kept(project) == [small] and (project.prefix("pkg") / "text").read_text() == "same"
        fetch_afresh("fetch")
        assert kept(project) == [fast] and project.build("pkg") == {("pkg", V2): "reused"}
        assert f"received {digest(edited)}" in fetch_afresh("fetch", status=1)


@pytest.mark.parametrize("pinned", [True, False])
def test_a_web_page_is_named_never_kept_and_the_next_place_is_asked(project, pinned):
    archive = gzip.compress(tar_of(project, "real"))
    with web_pages({"/mirror/pkg.tgz": [PAGE], "/pkg.tgz": [PAGE, archive]}) as site:
        add(project, f"{site}/pkg.tgz", digest(archive) if pinned else None)
        project.configure(mirrors=[f"{site}/mirror/"])
        error = project.bld("fetch", "pkg", status=1).stderr
        assert all(f"  {site}{path}: the server sent an HTML page" in error for path in ("/mirror/pkg.tgz", "/pkg.tgz"))
        assert kept(project) == [] and not list(project.folder.glob("home/.cache/bld/downloads/pins/*"))

        assert f"cannot use {site}/mirror/pkg.tgz: the server sent an HTML page" in project.bld("build", "pkg").stderr
    assert kept(project) == [archive] and (project.prefix("pkg") / "text").read_text() == "real"


def test_a_new_pin_is_noticed_for_a_url_with_a_password(project):
    first, second = (gzip.compress(tar_of(project, text)) for text in ("first", "second"))
    with web_pages({"/pkg.tgz": [first, second]}) as site:
        add(project, site.replace("://", "://user:word@") + "/pkg.tgz")
        project.build("pkg")
        project.bld("lock", "pkg")
        lock = project.folder / "bld.lock"
        lock.write_text(lock.read_text().replace(digest(first), digest(second)))
        assert project.build("pkg") == {("pkg", V2): "built"}
    assert (project.prefix("pkg") / "text").read_text() == "second"


def test_the_signature_of_an_archive_is_not_taken_for_one(project):
    add(project, project.write("pkg.tar.sign", "text").as_uri())
    project.bld("fetch", "pkg")
    assert kept(project) == [b"text"]
