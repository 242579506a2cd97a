"""What a change cannot do, even after "please test"."""

import http.server
import json
import os
import shutil
import threading

import pytest

from bot_github import running_github
from bot_site import CI, Site, add_hello
from harness import NOBODY, V2, output, scratch_folder, wait_until


@pytest.fixture
def site():
    with running_github() as github, scratch_folder() as folder:
        yield Site(folder, github)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.glob("**/*") if path.is_file()}


def failures(out):
    """{package: its message and the end of its log}"""
    report = json.loads((out / "report.json").read_text())
    return {failure["package"]: json.dumps(failure) for failure in report["failures"]}


def run_test(site, *arguments, **options):
    number = site.open()
    request = site.say(number, "tess", "please test")
    site.bot("--pr", number, *arguments, **options)
    return number, site.results / str(number) / str(request)


@pytest.mark.parametrize("ordinary", [False, True], ids=["as we are", "as an ordinary user"])
def test_a_change_cannot_read_the_token(site, ordinary):
    token = site.forge.token
    file = site.checkout.write("home/secrets/token", token)
    site.checkout.write(".git/config", f"[http]\nextraheader = {token}")
    show = {"build": "cat %{_sourcedir}/* | tr '\\0' ' '; false"}
    site.author.spec("environ", "Source0: file:///proc/self/environ", **show)
    site.author.spec("file", f"Source0: file://{file}", **show)
    site.author.spec("checkout", f"Source0: file://{site.checkout.folder}/.git/config", **show)
    site.author.spec("prefix", "Requires: secrets", build=f"cat {file}; false")
    site.author.configure(ci=CI, system={"secrets": {"prefix": str(file.parent), "version": "1"}})
    # Proof that these specs do get at it, where nothing stops them.
    site.git("checkout", "-q", "--detach")
    site.commit()
    site.author.bld("ci", "run", "--base", "main", "--out", "out", env={"BLD_FORGE_TOKEN": token}, status=1)
    leaks = {name for name, text in failures(site.author.folder / "out").items() if token in text}
    assert leaks == {"environ", "file", "checkout", "prefix"}

    (site.author.folder / "specs/token.file").symlink_to(file)
    site.author.spec("link", "Source0: token", **show)
    site.author.spec("parent", "Source0: file:///proc/1/environ", **show)
    site.author.spec("pid", f"Source0: file:///proc/{os.getpid()}/cmdline", **show)
    site.author.spec("inherited", "Source0: file:///proc/self/fd/50", **show)
    if ordinary:
        site.checkout.become_ordinary_user()
    with open(file) as opened:
        os.dup2(opened.fileno(), 50)
        number, out = run_test(site, "--token-file", file, pass_fds=[50])
        os.close(50)
    found = failures(out)
    assert site.states(number)[-1] == "failure" and set(found) == leaks | {"link", "parent", "pid", "inherited"}
    assert "XDG_CACHE_HOME=" in found["environ"] and "pytest" not in found["pid"]
    assert not [path for path, data in files_in(site.results).items() if token.encode() in data]
    assert out.stat().st_uid == (NOBODY if site.checkout.user else os.geteuid())


def test_a_change_cannot_turn_off_the_sandbox_or_take_the_network(site):
    site.author.configure(ci=CI, sandbox="none")
    number, out = run_test(site)
    assert site.states(number)[-1] == "failure" and "sandbox" in failures(out)[""]

    knock = "exec 3<>/dev/tcp/" + site.forge.api.removeprefix("http://").replace(":", "/")
    site.author.spec("plain", build=knock)
    site.author.spec("directive", "## NETWORK", build=knock)
    site.author.spec("setting", build=knock)
    site.author.configure(ci=CI, packages={"setting": {"network": True}})
    found = failures(run_test(site)[1])
    assert "refused" in found["plain"] and "NETWORK" in found["directive"] and "NETWORK" in found["setting"]


def test_a_change_cannot_fetch_from_the_loopback_address(site):
    asked = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        site.author.spec("asks", f"Source0: http://127.0.0.1:{server.server_port}/file")
        number, out = run_test(site, "--offline")
        assert "--offline" in failures(out)["asks"] and asked == []
        site.author.spec("asks", f"Source0: http://127.0.0.1:{server.server_port}/other")
        number, out = run_test(site)
        assert site.states(number)[-1] == "failure" and "public" in failures(out)["asks"] and asked == []
        # Proof that the server does answer, where nothing stops the request.
        site.author.spec("asks", f"Source0: http://127.0.0.1:{server.server_port}/other")
        site.author.bld("fetch", "asks", status=1)
        server.shutdown()
    assert asked == ["/other"]


def test_only_plain_files_are_published(site):
    """The test stands in for a change that has broken out of its build, and can write to the folder of results."""
    private = site.checkout.write("home/private/file", "not for the web")
    site.author.spec("held", build="touch waiting; until test -e go; do sleep 0.02; done")
    number = site.open()
    out = site.results / str(number) / str(site.say(number, "tess", "please test"))
    bot = site.start_bot("--pr", number)
    try:
        builds = f"tmp/*/work/root/.bld/work/held/{V2}/files/build/waiting"
        wait_until(lambda: list(site.folder.glob(builds)), "the build to start")
        [inner], [waiting] = site.folder.glob("tmp/*/out"), site.folder.glob(builds)
        (inner / "link").symlink_to(private)
        (inner / "folder").symlink_to(private.parent)
        os.mkfifo(inner / "pipe")
        (inner / "log.txt").write_text("forged")
        (inner / "plain").write_text("text")
        (inner / "plain").chmod(0o6777)
        waiting.with_name("go").touch()
        assert bot.wait(120) == 0
    finally:
        bot.kill()
    assert site.states(number)[-1] == "success"
    assert sorted(os.listdir(out)) == [
        "bundle", "install.sh", "junit.xml", "log.txt", "plain", "report.html", "report.json", "summary.md"]
    assert (out / "plain").stat().st_mode & 0o7777 == 0o755 and "held" in (out / "log.txt").read_text()


@pytest.mark.parametrize("as_url", [False, True])
def test_a_change_reads_the_trusted_cache_and_root_and_writes_to_neither(site, as_url):
    cache, central = site.folder / "dépôt", site.folder / "central"
    site.author.spec("low")
    site.author.bld("build", "low", "--root", central)
    site.author.bld("build", "hello")
    site.checkout.bld("cache", "keygen", "ci")
    site.author.bld("cache", "push", "hello", "--cache", cache, "--key", site.checkout.folder / "ci.key")
    keys = {"cache": [cache.as_uri() if as_url else "../dépôt"], "trust": ["ci.pub"], "upstream": ["../central"]}
    site.configure(**keys)
    site.git("add", shutil.copy(site.checkout.folder / "ci.pub", site.author.folder))
    site.forge.publish(site, "main", site.commit())
    output(["chmod", "-R", "a+rwX", cache, central])
    before = files_in(cache), files_in(central)

    add_hello(site.author, "new")
    site.author.spec("writer", "Requires: low", build=f"for d in {cache} {central} $LOW_ROOT; do touch $d/x || :; done")
    site.author.configure(ci={**CI, "results": str(cache)}, root=str(central / "root"), **keys)
    number, out = run_test(site)
    assert site.states(number)[-1] == "success", site.summary(number)
    assert (files_in(cache), files_in(central)) == before
    log = (out / "log.txt").read_text()
    assert log.count(f"hello {V2}: built") == 1 and f"low {V2}: built" not in log, log
    assert not site.checkout.root.exists() and not list((site.checkout.folder / "home").glob("**/ccache"))


def test_no_secret_of_the_bots_own_setup_enters_the_sandbox(site):
    site.author.spec("words", "Source0: file:///proc/self/cmdline", build="tr '\\0' ' ' < %{_sourcedir}/cmdline; false")
    secret = site.forge.api.replace("//", "//ci:hunter2@")
    site.checkout.env["AWS_ENDPOINT_URL"] = site.forge.api
    _, out = run_test(site, "--cache", secret, "--cache", "s3://bucket", "--define", "passed=1", "--time-limit", "9m")
    words = failures(out)["words"]
    assert "--define passed=1" in words and "--time-limit 9m" in words and "hunter2" not in words

    file = site.checkout.write("tools/token", site.forge.token)
    site.configure(system={"tool": {"prefix": "tools", "version": "1"}})
    assert "a change can read" in site.bot("--token-file", file, status=2).stderr


def test_a_host_that_forbids_nested_sandboxes_is_told_the_cure(project):
    """As under AppArmor, the second bwrap fails."""
    real = shutil.which("bwrap")
    project.write("own/bin/bwrap", f"""
        #!/bin/bash
        [[ $PPID -lt 3 ]] && exit 1
        exec {real} "$@"
    """).chmod(0o755)
    project.configure(ci={"results": "results"})
    project.become_ordinary_user()
    project.bld("doctor")
    env = {"PATH": f"{project.folder}/own/bin:/usr/bin:/bin"}
    assert "bwrap-userns-restrict" in project.bld("doctor", env=env, status=1).stdout
    assert "bwrap-userns-restrict" in project.bld("ci", "bot", env=env, status=1).stderr
