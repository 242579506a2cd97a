"""Where GitHub differs, and trouble that a real server does not make on demand."""

import email.utils
import json
import random
import re
import shutil

import pytest

from bot_github import running_github
from bot_site import SIGNED, UNSIGNED, Site
from harness import CHECKOUT, needs, output, scratch_folder, wait_until


@pytest.fixture
def site():
    with running_github() as github, scratch_folder() as folder:
        yield Site(folder, github)


def refusal(status, message="no", **headers):
    return lambda: (status, {name.replace("_", "-"): value for name, value in headers.items()}, {"message": message})


def test_long_lists_are_read_to_their_end_and_labels_of_others_stay(site):
    number = site.open()
    site.forge.set_labels(number, {"bug", "fully-signed"})
    for _ in range(230):
        site.say(number, None, "please test")
    request = site.say(number, "tess", "please test")
    site.bot()
    for index in range(150):
        site.forge.add_status(site.heads[number], "other", state="success", context=str(index), description="")
    before = site.snapshot(number)
    site.bot()
    assert site.runs(number) == [request] and site.snapshot(number) == before
    assert site.labels(number) == {"bug", "tests-approved"} | UNSIGNED


def test_rate_limits_are_waited_out(site):
    number = site.open()
    site.forge.on("GET .*/comments", refusal(429, Retry_After=1))
    # The server's clock is years off.
    date = email.utils.formatdate(10**9, usegmt=True)
    site.forge.on("POST .*/comments", refusal(403, "API rate limit exceeded", X_RateLimit_Remaining=0,
                                              X_RateLimit_Reset=10**9 + 1, Date=date))
    site.forge.on("POST .*/labels", refusal(403, "You have exceeded a secondary rate limit", Retry_After=1))
    site.forge.on("GET .*/statuses", refusal(502))
    assert site.bot().stderr.count("rate limit") == 3 and site.labels(number) == {"tests-pending"} | UNSIGNED
    requests = site.forge.requests
    repeats = [(one, two) for one, two in zip(requests, requests[1:]) if one[2] in (403, 429) and one[1] != "/user"]
    assert len(repeats) == 3 and all(one[:2] == two[:2] and two[3] - one[3] >= 0.99 for one, two in repeats)

    site.forge.on("GET .*/comments", refusal(429, Retry_After=86400))
    assert "does not lift" in site.bot(status=1).stderr
    site.forge.on("GET .*/comments", refusal(403, "You have exceeded a secondary rate limit"))
    bot = site.start_bot()
    wait_until(lambda: re.search("waiting (1m|60)", (site.folder / "bot.log").read_text()), "a wait of a minute")
    bot.terminate()
    bot.wait()


def test_many_writes_are_paced_and_polling_asks_only_what_changed(site):
    numbers = [site.open() for _ in range(4)]
    bot = site.start_bot("--poll")
    try:
        wait_until(lambda: all(len(site.labels(number)) == 3 for number in numbers), "the labels")
        site.say(numbers[-1], "sam", "+externals")
        wait_until(lambda: site.labels(numbers[-1]) == {"tests-pending"} | SIGNED, "the signature")

        def is_free():
            return {status for _, _, status, _ in site.forge.requests[-50:]} == {304}

        wait_until(is_free, "rounds that cost nothing")
    finally:
        bot.terminate()
        bot.wait()
    writes = site.forge.history(None)
    assert len(writes) == 25 and writes[-1][3] - writes[19][3] > 4


def test_a_refusal_ends_one_pull_request_and_nothing_is_posted_twice(site):
    first, second = site.open(), site.open()
    request = site.say(first, "tess", "please test")
    site.forge.on(f"POST .*/{first}/labels", refusal(403, "Resource not accessible by integration"))
    error = site.bot(status=1).stderr
    assert "HTTP 403: Resource not accessible" in error and "rate limit" not in error
    assert site.runs(first) == [] and site.labels(second) == {"tests-pending"} | UNSIGNED

    site.forge.on("POST .*/statuses", refusal(502))
    site.bot(status=1)
    site.bot()
    assert site.states(first) == ["pending", "success"] and site.runs(first) == [request]


def test_a_verdict_outlives_an_outage_and_is_cut_to_fit(site):
    number = site.open()
    request = site.say(number, "tess", "please test")
    site.forge.on("PATCH", refusal(401))
    site.bot(status=1)
    assert site.states(number) == ["pending"]

    file = site.results / f".bld/{number}-{request}.json"
    verdict = json.loads(file.read_text())
    verdict["summary"] += "\n````\n```\n" + f"@someone {site.forge.token} \u00e9\n" * 20000 + "````\n"
    file.write_text(json.dumps(verdict))
    site.bot()
    summary = site.summary(number)
    assert site.states(number) == ["pending", "success"] and summary.startswith("+1")
    assert 10000 < len(summary.encode()) <= 60000 and "\u00e9\n````\n\nThis is cut short" in summary
    before = site.snapshot(number)
    site.bot()
    assert site.snapshot(number) == before


def test_a_test_that_is_lost_or_endless_gets_no_verdict(site):
    site.add_sleeper()
    number = site.open()
    site.say(number, "tess", "please test")
    bot = site.start_bot()
    wait_until(site.sleepers, "the build")
    bot.kill()
    bot.wait()
    wait_until(lambda: not site.sleepers(), "the build to end with the bot")
    site.bot()
    assert site.states(number) == ["pending", "error"] and "the bot died" in site.summary(number)

    site.say(number, "tess", "please test")
    site.bot("--timeout", 0.5)
    assert site.states(number)[2:] == ["pending", "error"] and "it took over" in site.summary(number)
    assert site.labels(number) == {"tests-rejected"} | UNSIGNED


def test_a_bot_on_another_machine_that_was_first_keeps_the_test(site):
    number = site.open()
    request = site.say(number, "tess", "please test")

    def rival():
        site.say(number, site.forge.bot, site.summary(number))
        site.forge.add_status(site.heads[number], site.forge.bot, state="pending", context="bld/tests",
                              description=f"#{number}: started (comment {request})")

    site.forge.on("POST .*/statuses", rival)
    site.bot()
    site.bot()
    assert site.runs(number) == [] and "has started" in site.summary(number)
    assert site.labels(number) == {"tests-started"} | UNSIGNED


def test_without_a_record_of_the_push_only_later_comments_and_full_names_count(site):
    site.forge.shows_pushes = False
    number = site.open()
    site.say(number, "sam", "+externals")
    site.say(number, "tess", f"/ok to test {site.heads[number][:12]}")
    site.bot()
    assert site.labels(number) == {"tests-pending"} | UNSIGNED
    site.say(number, "sam", "+externals")
    site.bot()
    assert site.labels(number) == {"tests-pending"} | SIGNED

    site.push(number)
    request = site.say(number, "tess", f"/ok to test {site.heads[number]}")
    site.bot()
    assert site.runs(number) == [request] and site.labels(number) == {"tests-approved"} | UNSIGNED


def test_a_second_pull_request_for_a_commit_neither_gets_nor_covers_its_verdict(site):
    first = site.open()
    site.say(first, "tess", "please test")
    second = site.forge.open(site, "copy", site.heads[first])
    site.bot()
    assert site.states(first)[-1] == "success" and site.labels(second) == {"tests-pending"} | UNSIGNED


def test_the_token_follows_no_link_or_redirect_out_of_the_api(site):
    number = site.open()
    with running_github() as elsewhere:
        site.forge.on("GET .*/pulls/1", refusal(301, Location=f"{elsewhere.api}/repositories/7/pulls/1"))
        assert "outside the API" in site.bot(status=1).stderr
        site.forge.on("POST .*/comments", refusal(307, Location="/repositories/7/issues/1/comments"))
        link = f'<{elsewhere.api}/x?page=2>; rel="next"'
        site.forge.on("GET .*/comments", lambda: (203, {"Link": link}, [{"id": 1}]))
        site.bot()
        assert elsewhere.requests == [] and "not tested yet" in site.summary(number)
    assert any(path.endswith("/comments?page=2") for _, path, _, _ in site.forge.requests)


def test_events_name_a_pull_request_an_issue_or_nothing(site):
    first, second, closed = site.open(), site.open(), site.open()
    site.forge.change(closed, state="closed")
    site.say(closed, "tess", "please test")

    def served(**event):
        pulls = json.loads(site.bot("--json", "--event", site.event(**event)).stdout)["pulls"]
        return [pull["number"] for pull in pulls]

    assert served(issue={"number": first}) == served(issue={"number": first, "pull_request": None}) == []
    assert served(issue={"number": closed, "pull_request": {}}) == [closed] and site.forge.history(None) == []
    assert served(pull_request={"number": second}) == [second] and site.labels(first) == set()
    assert served(schedule="0 * * * *") == [first, second]


def test_random_comments_are_read_as_the_grammar_says(site):
    """Edited, so that none acts and each command is listed as ignored."""
    options = r"( with( #[1-9]\d{0,8})+)?( for [a-z0-9][\w.+-]*)?"
    grammar = re.compile(rf"(@bot )?((please )?(test{options}|abort( test)?|[+-]externals|(un)?hold)"
                         r"|(please test|/ok to test)( .*)?)", re.ASCII)
    pieces = ["please", "Please", "test", "TEST", "test", "with #2", "with", "#03", "#99999999999", "for", "for a_b",
              "abort", "+externals", "-externals", "hold", "unhold", "/ok to test", "@bot", "@x", ">", "`", "\u00e9",
              "\0", "\n"]
    generator = random.Random(6)
    number = site.open()
    for _ in range(25):
        site.forge.notes.clear()
        expected = []
        while len(expected) < 4:
            text = generator.choice([" ", ", ", "\t"]).join(generator.choices(pieces, k=generator.randint(1, 4)))
            comment = site.say(number, "sam", "")
            site.forge.edit(comment, text)
            if grammar.fullmatch(" ".join(text.strip().split("\n")[0].lower().replace(",", " ").split())):
                expected.append(str(comment))
        site.bot("--login", "bot", "--pr", number)
        assert re.findall(r"/comment/(\d+)\)", site.summary(number)) == expected, site.forge.comments(number)


@pytest.mark.parametrize("arguments, env, message", [
    ([], {"GITHUB_API_URL": ""}, "--api is missing"), ([], {"BLD_FORGE_TOKEN": ""}, "no token"),
    ([], {"BLD_FORGE_TOKEN": "a\nb"}, "one word"), (["--repo", "a/.."], {}, "OWNER/NAME"),
    (["--api", "file:///x"], {}, "http(s)"), (["--forge", "svn"], {}, "'github' or 'gitea'"),
    (["--sandbox", "none"], {}, "without the sandbox"), (["--event", "build.yaml", "--poll"], {}, "neither"),
    (["--event", "absent"], {}, "no event file"), (["--token-file", "/etc/passwd"], {}, "a change can read"),
    ([], {"GITHUB_EVENT_NAME": "pull_request"}, "pull_request_target")])
def test_a_bad_setup_is_refused_before_any_request(site, arguments, env, message):
    assert message in site.bot(*arguments, env=env, status=2).stderr and site.forge.requests == []


def test_a_wrong_token_is_not_shown(site):
    error = site.bot(env={"BLD_FORGE_TOKEN": "expired-token"}, status=1).stderr
    assert "HTTP 401: Bad credentials" in error and "expired-token" not in error


def test_a_backport_that_actions_may_not_open_names_the_setting(site):
    number = site.open()
    head = site.heads[number]
    for branch in "old", f"backport/{number}-to-old":
        site.forge.publish(site, branch, head)
    site.forge.pulls[number].update(state="closed", merged_at="2020-01-01T00:00:00Z", merge_commit_sha=head)
    site.say(number, "walt", "please backport to old")
    site.forge.on("POST .*/pulls$", refusal(403, "GitHub Actions is not permitted to create or approve pull requests."))
    done = site.bot("--pr", number, status=1)
    assert "Settings > Actions > General" in done.stdout + done.stderr and "the token must" not in done.stderr


def test_a_run_without_a_pull_request_event_serves_the_open_ones(site):
    number = site.open()
    site.bot(env={"GITHUB_EVENT_NAME": "schedule", "GITHUB_EVENT_PATH": site.event(schedule="2,17,32,47 * * * *")})
    assert site.labels(number) == {"tests-pending"} | UNSIGNED


def test_the_example_workflow_passes_actionlint_and_its_step_works(site):
    needs("actionlint")
    workflow = shutil.copy(CHECKOUT / "docs/examples/bot-workflow.yml", site.folder)
    output(["actionlint", workflow], cwd=site.folder)
    number = site.open()
    [step] = re.findall(r"run: bld (.*)", (site.folder / "bot-workflow.yml").read_text())
    site.checkout.bld(*step.split(), env={"GITHUB_EVENT_NAME": "pull_request_target",
                                          "GITHUB_EVENT_PATH": site.event(pull_request={"number": number})})
    assert site.labels(number) == {"tests-pending"} | UNSIGNED


def test_a_polling_bot_reads_past_a_full_page_and_takes_a_new_token(site):
    number = site.open()
    site.bot()
    while len(site.forge.comments(number)) < 100:
        site.say(number, None, "a remark")
    token = site.folder / "token"
    token.write_text(site.forge.token)
    start = len(site.forge.requests)
    bot = site.start_bot("--poll", "--token-file", token)
    wait_until(lambda: any("/comments" in seen[1] and seen[2] == 304 for seen in site.forge.requests[start:]),
               "an unchanged page")
    site.forge.token = "the-next-token"
    token.write_text(site.forge.token + "\n")
    site.say(number, "sam", "hold")
    wait_until(lambda: "hold" in site.labels(number), "the bot to read comment 101")
    bot.terminate()
    bot.wait()
