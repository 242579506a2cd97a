"""What the bot does on any forge: here on a real Gitea, and on the mock of GitHub."""

import contextlib
import functools
import http.server
import json
import re

import pytest

from bot_gitea import PASSWORD, running_gitea
from bot_github import running_github, serving
from bot_site import CI, SIGNED, UNSIGNED, Site, add_hello, git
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


@on_gitea
def test_a_change_of_an_externals_own_repository_is_tested_with_its_spec(site):
    site.configure(ci={"repositories": {"owner/Hello": "hello"}})
    forge, source = site.forge, site.folder / "hello"
    forge.call("POST", "/user/repos", name="hello", private=True, default_branch="main")
    forge.call("PUT", "/repos/owner/hello/collaborators/bot", permission="read")
    source.mkdir()
    git(source, "init", "-q")

    def push(branch, name, text):
        (source / name).write_text(text)
        git(source, "add", name)
        git(source, "commit", "-qm", name)
        git(source, "push", "-q", f"http://owner:{PASSWORD}@{forge.host}/owner/hello.git", f"HEAD:refs/heads/{branch}")
        return git(source, "rev-parse", "HEAD")

    first = push("main", "hello.c", "int word(void);\nint main(void) { return word() != ANSWER; }")
    push("main", "answer.h", "#define ANSWER 42")
    git(source, "checkout", "-q", first)
    head = push("word", "word.c", "int word(void) { return 42; }")
    wait_until(lambda: len(forge.call("GET", "/repos/owner/hello/branches") or []) == 2, "the branches")
    other = forge.call("POST", "/repos/owner/hello/pulls", title="word", head="word", base="main")["number"]

    add_hello(site.author, "old", build="cc $CFLAGS -include answer.h hello.c word.c -o hello", check="hello")
    number = site.open()
    site.say(number, "tess", "please test")
    site.bot()
    assert "tests-rejected" in site.labels(number)
    site.say(number, "tess", f"please test with owner/specs2#{other}")
    site.say(number, "tess", f"please test with Owner/hello#{other}")
    site.bot()
    summary = site.summary(number)
    assert site.labels(number) == {"tests-approved", "requires-external"} | UNSIGNED, summary
    assert f"owner/hello/{other}-{head}" in summary and "lists no `owner/specs2`" in summary


@on_gitea
def test_architectures_are_tested_side_by_side_each_with_its_status(site):
    slow, good, bad = archs = ["slow_amd64_gcc12", "good_amd64_gcc12", "bad_amd64_gcc12"]
    site.configure(ci={"archs": archs})
    site.author.spec("p", build=f"""
        [ %cmsplatf != {slow} ] || (exec -a {site.folder}/sleeper sleep 600)
        test 1 = "$(echo %cmsplatf | grep -vc {bad})" || exit 1
    """)
    number = site.open()

    def states():
        statuses = site.forge.call("GET", f"commits/{site.heads[number]}/status")["statuses"] or []
        return {status["context"].removeprefix("bld/tests"): status["status"] for status in statuses}

    site.say(number, "tess", f"please test for {slow}")
    with polling(site):
        wait_until(lambda: site.sleepers() == 1, "the slow build")
        site.say(number, "tess", f"please test for {good}, {bad}")
        expected = {"": "pending", f"/{slow}": "pending", f"/{good}": "success", f"/{bad}": "failure"}
        wait_until(lambda: states() == expected, "the two verdicts")
        assert site.sleepers() == 1 and "tests-started" in site.labels(number)
        site.say(number, "tess", "abort")
        wait_until(lambda: site.sleepers() == 0 and "tests-rejected" in site.labels(number), "the abort")
    assert states() == {**expected, "": "failure"}
    assert re.findall(r"^([+-]1) for .* for `(\w+)`", site.summary(number), re.M) == [("-1", bad), ("+1", good)]
    before = site.snapshot(number)
    site.bot()
    assert site.snapshot(number) == before
