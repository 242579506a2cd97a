"""What the bot does on any forge: here on a real Gitea, and on the mock of GitHub."""

import contextlib
import functools
import http.server
import json
import re

import pytest

from bot_gitea import running_gitea
from bot_github import running_github, serving
from bot_site import CI, SIGNED, UNSIGNED, Site, add_hello
from harness import V3, output, scratch_folder, wait_until


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        yield server


@pytest.fixture(params=["gitea", "github"])
def site(request):
    forge = request.getfixturevalue("gitea").repository() if request.param == "gitea" else running_github()
    with forge as server, scratch_folder() as folder:
        yield Site(folder, server)


on_gitea = pytest.mark.parametrize("site", ["gitea"], indirect=True)


@contextlib.contextmanager
def polling(site):
    bot = site.start_bot("--poll")
    try:
        yield bot
    finally:
        bot.terminate()
        bot.wait()


def test_please_test_gives_a_verdict_and_a_package_to_install(site):
    with serving(functools.partial(http.server.SimpleHTTPRequestHandler, directory=site.results)) as url:
        site.configure(ci={"url": url})
        add_hello(site.author, "new")
        number = site.open(fork=True)
        request = site.say(number, "tess", "please test")
        event = site.event(issue={"number": number, "pull_request": {}})
        assert "tests-approved" in site.bot(env={"GITHUB_EVENT_PATH": event}).stdout

        assert site.labels(number) == {"tests-approved"} | UNSIGNED
        assert site.states(number) == ["pending", "success"]
        summary = site.summary(number)
        assert summary.startswith(f"+1 for {site.heads[number]}") and f"({url}/{number}/{request}/log.txt)" in summary

        area = site.folder / "area"
        area.mkdir()
        command = re.search(r"```\n(.*install\.sh.*)\n```", summary)[1]
        output(["bash", "-c", command], cwd=area, env={"PATH": "/usr/bin:/bin", "HOME": str(area)})
    [script] = area.glob("**/hello/*/etc/profile.d/init.sh")
    assert output(["bash", "-c", '. "$0" && hello', script], env={"PATH": "/usr/bin:/bin"}) == "new\n"

    before = site.snapshot(number)
    site.bot("--event", event)
    site.bot()
    assert site.snapshot(number) == before and not any((site.folder / "tmp").iterdir())

    site.say(number, "tess", "abort")
    site.say(number, "sam", "+externals")
    site.bot()
    assert site.labels(number) == {"tests-approved"} | SIGNED and site.summary(number).startswith(summary[:200])

    add_hello(site.author, "new", flags="-mavx")
    leaky = site.open()
    site.say(leaky, "walt", f"/ok to test {site.heads[leaky][:7]}")
    pulls = json.loads(site.bot("--json").stdout)["pulls"]
    assert [(pull["number"], pull["labels"][0]) for pull in pulls] == [(1, "tests-approved"), (2, "tests-rejected")]
    assert site.labels(leaky) == {"tests-rejected"} | UNSIGNED and site.states(leaky)[-1] == "failure"
    summary = site.summary(leaky)
    assert summary.startswith("-1") and f"needs {V3} (AVX)" in summary and "caused by -mavx" in summary


def test_only_permitted_people_are_heard(site):
    site.author.configure(ci={**CI, "testers": ["stranger"], "signers": ["stranger"]})
    number = site.open()
    head = site.heads[number]
    for text in ("please test", f"/ok to test {head}", "+externals", "hold"):
        site.say(number, "stranger", text)
    site.say(number, "stranger", '+1\n\n<!-- bld-bot {"format":1} -->')
    site.bot()
    assert site.labels(number) == {"tests-pending"} | UNSIGNED and "stranger" not in site.summary(number)

    site.say(number, "walt", "+externals")
    site.say(number, "tess", "hold")
    site.say(number, "tess", "/ok to test 0123456789")
    site.say(number, "tess", "please test for vax")
    site.forge.edit(site.say(number, "sam", "I will have a look"), "+externals")
    site.bot()
    assert site.labels(number) == {"tests-pending"} | UNSIGNED
    assert site.states(number) == ["pending"] and site.runs(number) == []
    reasons = re.findall(r"of `(\w+)` is ignored: (.{16})", site.summary(number))
    assert reasons == [("walt", "only the signers"), ("tess", "only the signers"), ("tess", "0123456789 is no"),
                       ("tess", "`for` takes `Oth"), ("sam", "it was edited; w")]

    # Write access is enough to post a status, but only the bot's own count.
    request = site.say(number, "tess", "please test")
    site.forge.add_status(head, "walt", state="failure", context="bld/tests",
                          description=f"#{number}: -1 (comment {request})")
    site.bot()
    assert site.runs(number) == [request] and "tests-approved" in site.labels(number)


def test_signatures_and_requests_belong_to_a_commit_and_holds_to_a_person(site):
    number = site.open()
    first = site.heads[number]

    def after(*comments):
        for user, text in comments:
            site.say(number, user, text)
        site.bot("--pr", number)
        return site.labels(number) - {"tests-pending"}

    assert after(("sam", "+externals")) == SIGNED
    assert after(("sue", "-externals")) == {"externals-rejected", "pending-signatures"}
    held = {"externals-approved", "pending-signatures", "hold"}
    assert after(("sue", "+externals"), ("sam", "hold"), ("sue", "hold"), ("sue", "unhold"), ("sue", "unhold")) == held

    # The push comes before the bot has read these.
    site.say(number, "tess", "please test")
    site.say(number, "tess", f"/ok to test {first}")
    site.push(number)
    assert after() == UNSIGNED | {"hold"} and site.states(number) == ["pending"]
    assert after(("sam", "unhold"), ("sam", "+externals")) == SIGNED

    # A signature for another commit, which the bot never sees, does not come back with the head.
    second = site.heads[number]
    site.push(number)
    site.say(number, "sam", "+externals")
    site.push(number, second)
    assert after() == UNSIGNED
    assert after(("sam", "+externals")) == SIGNED

    site.forge.publish(site, "release", site.git("rev-parse", "main"))
    site.forge.change(number, base="release")
    assert after() == UNSIGNED and site.runs(number) == []


def test_with_and_for(site):
    site.author.spec("low")
    low = site.open()
    site.author.spec("high", "Requires: low")
    high = site.open()
    request = site.say(high, "sam", f"Please test with #{low} for other_amd64_gcc12\n\nIt needs both.")
    site.bot("--pr", high)
    assert site.labels(high) == {"tests-approved", "requires-external"} | UNSIGNED
    assert f"with {site.heads[low]}, for `Other_amd64_gcc12`" in site.summary(high)

    site.say(high, "sam", f"please test with #{low}")
    site.push(low)
    site.bot("--pr", high)
    assert f"#{low} was pushed to after the request" in site.summary(high)
    assert site.states(high)[-1] == "error" and site.runs(high) == [request]


@on_gitea
def test_a_polling_bot_stops_a_test_on_abort_push_and_its_own_end(site):
    site.add_sleeper()
    number = site.open()
    other = site.open()

    def start():
        site.say(number, "tess", "please test")
        wait_until(lambda: site.sleepers() == 1, "the build")
        assert site.labels(number) == {"tests-started"} | UNSIGNED

    def is_stopped():
        return site.sleepers() == 0 and site.labels(number) == {"tests-pending"} | UNSIGNED

    with polling(site) as bot:
        start()
        site.say(number, "stranger", "abort")
        site.say(other, "sam", "+externals")
        wait_until(lambda: site.labels(other) == {"tests-pending"} | SIGNED, "the other pull request to be served")
        site.bot("--pr", number)
        assert site.sleepers() == 1 and site.labels(number) == {"tests-started"} | UNSIGNED

        site.say(number, "walt", "abort")
        wait_until(is_stopped, "the abort")
        assert "aborted" in site.summary(number)
        start()
        site.push(number)
        wait_until(is_stopped, "the push to stop the test")
        start()
        assert bot.poll() is None
    assert site.sleepers() == 0 and not any((site.folder / "tmp").iterdir())
    assert site.states(number)[-1] == "error" and "told to stop" in site.summary(number)


@on_gitea
def test_bots_that_start_together_run_one_test(site):
    number = site.open()
    request = site.say(number, "tess", "please test")
    assert [bot.wait() for bot in [site.start_bot() for _ in range(3)]] == [0, 0, 0]
    assert site.states(number) == ["pending", "success"] and site.runs(number) == [request]
    assert site.summary(number).startswith("+1") and (site.folder / "bot.log").read_text().count("testing") == 1
