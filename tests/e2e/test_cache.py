"""The signed binary cache: in a folder, behind nginx, and in MinIO."""

import functools
import http.server
import json
import random
import shutil
import socket
import threading

import pytest

import servers
from harness import V2, V3, V4, Project, cpu_levels, needs, output, scratch_folder
from moving import ODD_NAME, add_guest, cut_short, files_naming, flip_byte, make_host_library, push
from samples import add_base, add_tool
from servers import PASSWORD, USER

EVERY_VARIANT = [(name, level) for name in ("base", "tool") for level in (V2, V3)]
DOWNLOADED = dict.fromkeys(EVERY_VARIANT, "downloaded")
UPLOADED = dict.fromkeys(EVERY_VARIANT, "uploaded")


@pytest.fixture(scope="module")
def site():
    """tool and base, built for two levels and pushed to the folder `cache`."""
    with scratch_folder() as folder:
        project = Project(folder)
        project.env["no_proxy"] = "127.0.0.1"
        project.configure(levels=[V2, V3], cache="cache", trust=["site.pub"])
        add_base(project)
        add_tool(project)
        project.bld("cache", "keygen", "site")
        project.build("tool")
        assert push(project, "tool") == UPLOADED
        yield project


@pytest.fixture
def root():
    """The options for an empty root."""
    with scratch_folder() as folder:
        yield "--root", folder / "root"


@pytest.fixture(scope="module")
def web():
    with servers.nginx() as server:
        yield server


@pytest.fixture
def note(project):
    """`note` needs `maker` for its build alone. Both are built, and `note` is pushed."""
    project.configure(cache="cache", trust="site.pub")
    project.bld("cache", "keygen", "site")
    project.spec("maker", install="echo text > %i/text")
    project.spec("note", f"BuildRequires: maker\nSource0: file://{project.archive('note-1.0', {'a': 'b'})}",
                 install="cp $MAKER_ROOT/text %i/")
    project.build("note")
    assert push(project, "note") == {("note", V2): "uploaded"}
    return project


def entry_of(project, package="note"):
    folder = project.folder / "cache/v1" / package
    [manifest], [archive] = folder.glob("*.manifest"), folder.glob("*.tar.zst")
    return manifest, archive


def actions(project, *arguments, **options):
    return {package["name"]: [variant["action"] for variant in package["variants"]]
            for package in project.json("plan", *arguments, **options)["packages"]
            if package["needed"] and package["variants"]}


def test_a_hit_installs_every_level_in_an_empty_root(site, root):
    plan = site.json("plan", "tool", *root)["packages"][-1]
    assert plan["action"] == "download" and [variant["action"] for variant in plan["variants"]] == ["download"] * 2
    assert not root[1].exists()
    assert site.build("tool", *root) == DOWNLOADED
    prefix = site.prefix("tool", *root)
    best = V3 if V3 in cpu_levels() else V2
    assert output([prefix / "bin/tool"], env={}).split() == [best] * 3
    assert files_naming(root[1], site.root) == []
    site.bld("verify", *root)
    assert set(site.build("tool", *root).values()) == {"reused"}


def test_an_entry_is_a_zstd_archive_and_a_manifest_that_openssl_can_check(site):
    needs("zstd", "openssl")
    variant = site.manifest("tool")["variants"][1]
    head, text = (site.folder / f"cache/v1/tool/{variant['key']}.manifest").read_bytes().split(b"\n", 1)
    (site.folder / "text").write_bytes(text)
    (site.folder / "signature").write_bytes(bytes.fromhex(head.split()[2].decode()))
    output("openssl pkeyutl -verify -pubin -inkey site.pub -rawin -in text -sigfile signature".split(), cwd=site.folder)
    entry = json.loads(text)
    [need] = entry["needs"]
    assert need["library"] == "libc.so.6" and "GLIBC_2.2.5" in need["versions"]
    archive = site.folder / f"cache/v1/tool/tool-{V3}-{entry['sha256']}.tar.zst"
    assert output(["tar", "--zstd", "-xOf", archive, "tree/share/data"]) == "data\n"
    assert len(list(archive.parent.glob("*.tar.zst"))) == 2


def test_levels_are_downloaded_and_built_side_by_side(site, root):
    assert site.build("base", *root, "--levels", V2) == {("base", V2): "downloaded"}
    assert site.build("base", *root) == {("base", V2): "reused", ("base", V3): "downloaded"}
    results = site.build("tool", *root, "--levels", f"{V2},{V3},{V4}")
    assert [results["tool", level] for level in (V2, V3, V4)] == ["downloaded", "downloaded", "built"]
    assert [variant["level"] for variant in site.manifest("tool", *root)["variants"]] == [V2, V3, V4]


def test_rebuild_builds_the_named_package_alone(site, root):
    results = site.build("tool", *root, "--rebuild", "--levels", V2)
    assert results == {("base", V2): "downloaded", ("tool", V2): "built"}


def test_a_hit_needs_no_source_no_build_dependency_and_no_build_tools(note, root):
    (note.folder / "note-1.0.tar.gz").unlink()
    shutil.rmtree(note.folder / "home/.cache")
    assert actions(note, "note", *root) == {"note": ["download"]}
    run = note.bld("build", "note", *root, "--offline", "--verbose")
    assert " downloaded " in run.stdout and "patchelf" not in run.stderr
    assert [package["name"] for package in note.json("list", *root)["packages"]] == ["note"]


@pytest.mark.parametrize("as_url", [False, True])
def test_caches_and_keys_may_lie_in_any_folder(note, root, as_url):
    folder = note.folder / ODD_NAME
    folder.mkdir()
    note.bld("cache", "keygen", folder / "clé du site")
    cache = ("--cache", (folder / "the cache").as_uri() if as_url else folder / "the cache")
    for result in ("uploaded", "present"):
        assert push(note, "note", *cache, key=folder / "clé du site") == {("note", V2): result}
    assert (folder / "the cache/v1/note").is_dir()
    assert note.build("note", *root, *cache, "--trust", folder / "clé du site.pub") == {("note", V2): "downloaded"}


def test_the_default_cache_is_a_folder(note, root):
    note.configure()
    assert push(note, "note") == {("note", V2): "uploaded"}
    assert list(note.folder.glob("home/.cache/bld/binaries/v1/note/*.manifest"))
    assert actions(note, "note", *root, "--trust", "site.pub", "--cache", "none")["note"] == ["build"]
    assert note.build("note", *root, "--trust", "site.pub") == {("note", V2): "downloaded"}


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def push_as_stranger(project, *_):
    project.bld("cache", "keygen", "stranger")
    push(project, "note", key="stranger")


def put_other_entry(project, manifest, _):
    push(project, "maker")
    shutil.copy(entry_of(project, "maker")[0], manifest)


DAMAGE = {
    "unsigned": lambda _, manifest, __: manifest.write_text(manifest.read_text().split("\n", 1)[1]),
    "untrusted key": push_as_stranger,
    "manifest does not match the signature": lambda _, manifest, __: replace_text(manifest, ":420,", ":493,"),
    "altered or cut short": lambda _, manifest, __: cut_short(manifest),
    "archive has been altered": lambda _, __, archive: flip_byte(archive),
    "archive is cut short": lambda _, __, archive: cut_short(archive),
    "larger than": lambda _, __, archive: archive.write_bytes(archive.read_bytes() * 2),
    "cannot download its archive": lambda _, __, archive: archive.unlink(),
    "signed for another variant": put_other_entry,
}


@pytest.mark.parametrize("reason", DAMAGE)
def test_a_bad_entry_is_named_and_built_from_source(note, root, reason):
    DAMAGE[reason](note, *entry_of(note))
    run = note.bld("--json", "build", "note", *root)
    assert f"note {V2}: warning: the entry in the cache {note.folder}/cache is refused" in run.stderr
    variant = json.loads(run.stdout)["packages"][-1]["variants"][0]
    assert reason in run.stderr and reason in variant["reason"] and variant["result"] == "built"
    assert (note.prefix("note", *root) / "text").read_text() == "text\n"
    assert push(note, "note") == {("note", V2): "uploaded"}
    assert push(note, "note") == {("note", V2): "present"}


def test_no_changed_manifest_is_taken(note, root):
    manifest = entry_of(note)[0]
    good = manifest.read_bytes()
    chance = random.Random(5)
    for at in chance.sample(range(202), 8) + chance.sample(range(len(good)), 4):
        manifest.write_bytes(good[:at] + bytes([good[at] ^ 1 << chance.randrange(8)]) + good[at + 1:])
        assert actions(note, "note", *root)["note"] == ["build"], at
    manifest.write_bytes(good)
    assert actions(note, "note", *root)["note"] == ["download"]


@pytest.mark.parametrize("path, reason", [("../../../../escaped", "no path below"), ("link/escaped", "a link")])
def test_even_a_signed_entry_writes_only_its_own_tree(note, root, path, reason):
    needs("openssl")
    manifest = entry_of(note)[0]
    head, text = manifest.read_text().split("\n", 1)
    entry = json.loads(text)
    files = entry["manifest"]["variants"][0]["files"]
    files[:] = [{"path": "link", "type": "link", "target": str(note.folder)}, {**files[0], "path": path}]
    note.spec("pair", install="ln -s / %i/a; echo text > %i/b")
    note.build("pair")
    push(note, "pair")
    archive = entry_of(note, "pair")[1]
    entry.update(sha256=archive.name.split("-")[-1].split(".")[0], size=archive.stat().st_size)
    shutil.copy(archive, manifest.parent / archive.name.replace("pair", "note"))
    note.write("text", json.dumps(entry))
    output("openssl pkeyutl -sign -inkey site.key -rawin -in text -out signature".split(), cwd=note.folder)
    signature = (note.folder / "signature").read_bytes().hex()
    manifest.write_text(f"ed25519 {head.split()[1]} {signature}\n{json.dumps(entry)}")
    assert reason in note.bld("build", "note", *root).stderr
    assert not (note.folder / "escaped").exists() and not list(root[1].rglob("escaped"))


def test_a_later_cache_stands_in_for_a_bad_entry(note, root):
    shutil.copytree(note.folder / "cache", note.folder / "spare")
    flip_byte(entry_of(note)[1])
    assert note.build("note", *root, "--cache", "cache", "--cache", "spare") == {("note", V2): "downloaded"}


def test_an_entry_from_another_source_than_the_pinned_one_is_refused(note, root):
    note.bld("lock", "note")
    replace_text(note.folder / "bld.lock", note.manifest("note")["variants"][0]["sources"][0]["sha256"], "0" * 64)
    assert "pinned to another digest" in note.bld("plan", "note", *root).stderr


def test_a_hit_is_refused_where_the_host_lacks_a_library_or_symbol_version(project, root):
    library = add_guest(project, trust="site.pub")
    project.bld("cache", "keygen", "site")
    project.build("guest")
    push(project, "guest")
    assert actions(project, "guest", *root) == {"guest": ["download"]}
    library.unlink()
    assert "needs libhost.so, which this host lacks" in project.bld("plan", "guest", *root).stderr
    make_host_library(project, "HOST_1")
    run = project.bld("build", "guest", *root)
    assert f"needs the symbol version HOST_2, which this host's {library} lacks" in run.stderr
    assert " built " in run.stdout
    output([project.prefix("guest", *root) / "bin/guest"])


def test_a_build_without_the_sandbox_is_pushed_only_if_the_user_insists(note, root):
    note.spec("loose", install="echo %i > %i/home")
    note.spec("top", "Requires: loose", install="touch %i/file")
    note.build("loose", "--sandbox", "none")
    note.build("top")
    error = note.bld("cache", "push", "top", "--key", "site.key", status=1).stderr
    assert f"loose {V2} was built without the sandbox" in error and not (note.folder / "cache/v1/top").exists()
    push(note, "top", "--allow-unsandboxed")
    assert set(note.build("top", *root).values()) == {"downloaded"}


def test_a_changed_file_is_not_signed(note):
    (note.prefix("note") / "text").write_text("edit\n")
    error = note.bld("cache", "push", "note", "--key", "site.key", "--replace", status=1).stderr
    assert "text has changed since it was installed" in error


def test_companions_are_pushed_along(note, root):
    note.spec("main", "## INSTALL_DEPENDENCIES maker", install="touch %i/file")
    note.build("main")
    assert set(push(note, "main")) == {("main", V2), ("maker", V2)}
    assert set(note.build("main", *root).values()) == {"downloaded"}


def test_keys_are_private_never_replaced_and_not_mixed_up(site):
    secret = site.folder / "site.key"
    before = secret.read_bytes()
    assert secret.stat().st_mode & 0o777 == 0o600
    assert "never replaced" in site.bld("cache", "keygen", "site", status=2).stderr and secret.read_bytes() == before
    assert "no secret Ed25519 key" in site.bld("cache", "push", "tool", "--key", "site.pub", status=2).stderr
    assert "no public Ed25519 key" in site.bld("plan", "tool", "--trust", "site.key", status=2).stderr
    assert "cannot read the key" in site.bld("plan", "tool", "--trust", "absent.pub", status=2).stderr


@pytest.mark.parametrize("url, reason", [
    (f"gopher://{USER}:{PASSWORD}@127.0.0.1/", "is no cache"),
    (f"s3://{USER}:{PASSWORD}@bucket?endpoint=http://127.0.0.1:1", "no bucket's name"),
    (f"s3://bucket?endpoint=http://127.0.0.1:1&secret={PASSWORD}", "unknown option 'secret'"),
    ("s3://bucket?endpoint=127.0.0.1:1", "no http or https endpoint")])
def test_a_bad_url_is_a_usage_error(site, url, reason):
    error = site.bld("plan", "tool", "--cache", url, status=2).stderr
    assert reason in error and PASSWORD not in error


def test_https_with_put(site, root, web):
    cache = ("--cache", f"{web.https}/team/")
    env = {"SSL_CERT_FILE": str(web.certificate)}
    assert "HTTP 401" in site.bld("cache", "push", "tool", "--key", "site.key", *cache, env=env, status=1).stderr
    netrc = site.write("home/.netrc", f"machine 127.0.0.1 login {USER} password {PASSWORD}\n")
    assert push(site, "tool", *cache, env=env) == UPLOADED
    assert set(push(site, "tool", *cache, env=env).values()) == {"present"}
    netrc.unlink()
    assert "certificate" in site.bld("plan", "tool", *root, *cache).stderr
    assert actions(site, "tool", *root, *cache, "--offline", env=env)["tool"] == ["build"] * 2
    assert site.build("tool", *root, *cache, env=env) == DOWNLOADED


def test_credentials_reach_no_log_no_manifest_and_no_sandbox(note, root, web):
    note.env.update(no_proxy="127.0.0.1", AWS_ACCESS_KEY_ID=USER, AWS_SECRET_ACCESS_KEY=PASSWORD)
    private = web.http.replace("://", f"://{USER}:{PASSWORD}@") + "/private"
    note.spec("curious", "Requires: note", install="(env; cat /proc/*/cmdline /proc/*/environ || true) > %i/seen")
    runs = [note.bld("cache", "push", "note", "--key", "site.key", "--cache", private, "-v")]
    flip_byte(next(web.files.glob("private/v1/note/*.zst")))
    runs += [note.bld(*command, "curious", *root, "--cache", private, "--cache", private.replace(USER, "wrong"), "-v")
             for command in (["plan", "--json"], ["build"])]
    assert "altered" in runs[-1].stderr and "HTTP 401" in runs[-1].stderr and "Try: " in runs[-1].stdout
    assert b"CFLAGS" in (note.prefix("curious", *root) / "seen").read_bytes()
    assert not any(PASSWORD in run.stdout + run.stderr for run in runs)
    assert not any(files_naming(folder, PASSWORD) for folder in (root[1], note.folder, web.files))


def test_the_password_of_a_source_is_not_published(note, root, web):
    note.env["no_proxy"] = "127.0.0.1"
    (web.files / "private").mkdir(exist_ok=True)
    shutil.copy(note.folder / "note-1.0.tar.gz", web.files / "private")
    note.spec("closed", f"Source0: {web.http.replace('://', f'://{USER}:{PASSWORD}@')}/private/note-1.0.tar.gz",
              install="touch %i/file")
    note.build("closed")
    push(note, "closed")
    assert files_naming(note.folder / "cache", PASSWORD) == []
    assert note.build("closed", *root) == {("closed", V2): "downloaded"}


def test_a_cache_that_is_down_is_one_warning(site, root):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{closed.getsockname()[1]}"
        run = site.bld("build", "tool", *root, "--cache", down, "--cache", "cache")
    assert run.stderr.count("cannot read the cache") == 1 and run.stdout.count(" downloaded ") == 4


def test_downloads_run_in_parallel(site, root):
    all_four = threading.Barrier(len(EVERY_VARIANT), timeout=20)

    class Gate(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path.endswith(".zst"):
                all_four.wait()
            super().do_GET()

    handler = functools.partial(Gate, directory=site.folder / "cache")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        results = site.build("tool", *root, "-j", "1", "--cache", f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    assert results == DOWNLOADED


def test_s3(site, root):
    with servers.minio("builds") as endpoint:
        cache = ("--cache", f"s3://builds/c++/team?endpoint={endpoint}")
        env = {"AWS_ACCESS_KEY_ID": USER, "AWS_SECRET_ACCESS_KEY": PASSWORD}
        miss = site.bld("plan", "tool", *root, *cache, env=env)
        assert miss.stderr == "" and "download" not in miss.stdout
        wrong = {**env, "AWS_SECRET_ACCESS_KEY": PASSWORD + "x"}
        error = site.bld("cache", "push", "tool", "--key", "site.key", *cache, env=wrong, status=1).stderr
        assert "HTTP 403" in error and PASSWORD not in error
        assert push(site, "tool", *cache, env=env) == UPLOADED
        assert "download" not in site.bld("plan", "tool", *root, *cache).stdout
        env["AWS_ENDPOINT_URL"] = endpoint
        assert site.build("tool", *root, "--cache", "s3://builds/c++/team/", env=env) == DOWNLOADED
    assert files_naming(root[1], PASSWORD) == []
