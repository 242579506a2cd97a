"""Servers that send something other than the archive that the spec was written for."""

import gzip
import hashlib
import shutil

import pytest

from harness import V2, output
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


def serve_from_folder(project, files):
    """With --offline, so that nothing but the folder is asked."""
    for name, text in files.items():
        project.write(f"mirror/{name}", text)
    project.configure(mirrors=["./mirror"])


def test_a_script_gets_what_it_downloads_without_a_network(project):
    serve_from_folder(project, {"config.sub": "sub", "data-1.0.txt": "data", "named": "named", "piped": "piped"})
    project.write("specs/rpm-preamble.file", "%define get_sub() curl -L -k -s -o %1 http://files.invalid/config.sub")
    project.spec("pkg", prep="%get_sub ./sub", install="""
        cp sub %i
        cd %i
        wget -q --no-check-certificate "https://files.invalid/data-%{realversion}.txt"
        curl -sSfLO https://files.invalid/named && wget -qO second https://files.invalid/named
        curl -sL https://files.invalid/piped | tr a-z A-Z > loud
        wget -O- https://files.invalid/piped > quiet
        if false; then curl -O https://files.invalid/absent; fi
        """)
    assert "network" not in project.bld("lint", "pkg").stdout
    assert project.build("pkg", "--offline") == {("pkg", V2): "built"}
    installed = {path.name: path.read_text() for path in project.prefix("pkg").iterdir() if path.is_file()}
    assert installed == {"sub": "sub", "data-1.0.txt": "data", "named": "named", "second": "named", "loud": "PIPED",
                         "quiet": "piped"}
    assert project.build("pkg", "--offline") == {("pkg", V2): "reused"}


def test_a_script_download_is_pinned_like_a_source(project):
    serve_from_folder(project, {"table": "first"})
    project.spec("pkg", install="curl -o %i/table https://files.invalid/table")
    project.bld("lock", "pkg", "--offline")
    lock = project.folder / "bld.lock"
    assert digest(b"first") in lock.read_text()
    project.build("pkg", "--offline")

    project.write("mirror/table", "second")
    assert project.build("pkg", "--offline", "--rebuild") == {("pkg", V2): "built"}
    assert (project.prefix("pkg") / "table").read_text() == "first"
    lock.write_text(lock.read_text().replace(digest(b"first"), digest(b"second")))
    assert project.build("pkg", "--offline") == {("pkg", V2): "built"}
    assert (project.prefix("pkg") / "table").read_text() == "second"


@pytest.mark.parametrize("script", [
    "curl -d x=1 https://files.invalid/file",
    "curl -I https://files.invalid/file",
    "curl -o out http://localhost:9/file",
    "curl -o out https://files.invalid/$name/file",
    "# curl -O https://files.invalid/file",
    "cat > get.sh <<EOF\ncurl -O https://files.invalid/file\nEOF",
])
def test_only_a_plain_download_that_the_build_runs_is_fetched_ahead(project, script):
    serve_from_folder(project, {"file": "text"})
    project.spec("pkg", build=script + "\ncurl -O https://files.invalid/plain/file")
    fetched = project.json("fetch", "pkg", "--offline")["sources"]
    assert [source["url"] for source in fetched] == ["https://files.invalid/plain/file"]


@pytest.mark.parametrize("kind", ["archive", "folder", "wheel", "download"])
def test_any_form_of_a_release_stands_in_for_a_pip_source(project, kind):
    given = project.archive("tool_2.0.orig", {"setup.py": "mine"}, top="tool-2.0")
    if kind == "folder":
        given = project.write("checkout/setup.py", "mine").parent
    elif kind == "wheel":
        given = project.write("tool-2.0-py3-none-any.whl", "mine")
    elif kind == "download":
        project.write("files.list", given.name)
        output(["tar", "czf", "download.tgz", "files.list", given.name], cwd=project.folder)
        given = project.folder / "download.tgz"
    project.spec("pkg", "Source: pip://tool/1.0?output=/source.tar.gz", install="""
        tar xfz %{_sourcedir}/source.tar.gz
        file=$(cat files.list)
        case $file in
          tool-2.0-py3-none-any.whl) cp $file %i/text ;;
          *.tar.gz) tar -xzOf $file > %i/text ;;
        esac
        """)
    project.configure(packages={"pkg": {"source": str(given)}})
    project.build("pkg", "--offline")
    assert (project.prefix("pkg") / "text").read_text() == "mine"
