"""Backports, on a real Gitea."""

import contextlib
import urllib.error

import pytest

from bot_gitea import running_gitea
from bot_site import Site, add_hello
from harness import scratch_folder, wait_until

RELEASE = "Release-1.x"


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        yield server


@pytest.fixture
def site(gitea):
    with gitea.repository() as forge, scratch_folder() as folder:
        site = Site(folder, forge)
        forge.publish(site, RELEASE, site.git("rev-parse", "HEAD"))
        yield site


def merge(site, number, style="merge"):
    def is_merged():
        # Gitea refuses until it has tried the merge itself.
        with contextlib.suppress(urllib.error.HTTPError):
            site.forge.call("POST", f"pulls/{number}/merge", Do=style)
        return site.forge.call("GET", f"pulls/{number}")["merged"]

    wait_until(is_merged, "the merge")


def backports(site):
    return [pull for pull in site.forge.call("GET", "pulls?state=all") if pull["base"]["ref"] == RELEASE]


@pytest.mark.parametrize("style", ["merge", "squash", "rebase"])
def test_a_backport_arrives_once_and_is_tested(site, style):
    site.git("checkout", "-q", "--detach")
    site.author.spec("first")
    site.commit()
    site.author.spec("second")
    number = site.open()
    merge(site, number, style)
    site.say(number, "tess", f"please backport to {RELEASE}")
    site.bot()
    assert backports(site) == []

    for _ in range(2):
        site.say(number, "walt", f"please backport to {RELEASE}")
        site.bot()
    [pull] = backports(site)
    assert f"Backport of #{number}" in pull["body"] and f"is #{pull['number']}." in site.summary(number)
    assert {file["filename"] for file in site.forge.call("GET", f"pulls/{pull['number']}/files")} == {
        "specs/first.spec", "specs/second.spec"}
    assert "tests-approved" in site.labels(pull["number"])


def test_a_label_asks_too_and_a_conflict_is_explained(site):
    site.git("checkout", "-q", "--detach")
    add_hello(site.author, "released")
    site.forge.publish(site, RELEASE, site.commit())
    site.git("checkout", "-q", "main")
    add_hello(site.author, "new", flags="-g")
    number = site.open()
    label = site.forge.call("POST", "labels", name=f"backport {RELEASE}", color="#000000")["id"]
    site.forge.call("POST", f"issues/{number}/labels", user="walt", labels=[label])
    merge(site, number)
    for _ in range(2):
        site.bot("--pr", number)
    text = site.summary(number)
    assert "nothing was pushed" in text and "    specs/hello-1.0.tar.gz.file\n" in text
    assert f"git cherry-pick -x -m 1 {site.forge.call('GET', f'pulls/{number}')['merge_commit_sha']}" in text
    assert backports(site) == [] and len(site.forge.call("GET", "branches")) == 3

    site.say(number, "walt", "please backport nowhere")
    site.bot()
    assert "no such branch" in site.forge.comments(number)[-1]["body"]
