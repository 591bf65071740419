"""CI and reviewers' comments, as they are read, judged and answered."""

from datetime import UTC, datetime, timedelta

import pytest

from core.forges import material
from core.watchers.feedback import JUDGED
from tests import replies
from tests.conversation.threads import change, on_slack, plain
from tests.forges.following import judging
from tests.forges.sites import on_both
from tests.standins.model import call

HUNK = "@@ -8,0 +9,6 @@\n" + "\n".join(f"+line {number}" for number in range(9, 15))


def a_minute_later(site):
    """Looks are a minute apart. A test's would all fall in the second of the pull request's last update."""
    site.hub.issues[1]["updated"] = f"{datetime.now(UTC) + timedelta(minutes=1):%Y-%m-%dT%H:%M:%SZ}"


async def shown(site, *review_bots):
    pull = await site.forge.pull(site.repository, 1)
    found = await material.of_pull(site.forge, site.repository, pull, review_bots)
    return found.texts.get(f"feedback on {pull.url}", "")


@pytest.mark.parametrize("site", ["gitea"], indirect=True)
async def test_a_comment_on_a_removed_line_comes_with_that_line(site):
    await site.push({"a.py": "one\ntwo\nthree\nfour\n"})
    await site.open_pull({"a.py": "four\n"})
    comments = [{"path": "a.py", "old_position": 2, "body": "Keep this."}]
    await site.act("maria", "POST", "/pulls/1/reviews", event="COMMENT", comments=comments)
    said = await shown(site)
    assert "maria on a.py:2 (removed lines, numbered as in the base): Keep this." in said
    assert said.endswith("-two\n```")


async def test_a_suggestion_comes_with_its_whole_range_even_after_a_push(site):
    await site.open_pull({"a.py": "a\n"})
    place = {"path": "a.py", "start_line": 10, "line": 14, "diff_hunk": HUNK}
    comment = site.hub.add_line_comment(1, "maria", "```suggestion\nx\n```", **place)
    said = await shown(site)
    assert "maria on a.py:10-14: " in said and "+line 10" in said and "+line 9" not in said

    await site.push({"a.py": "b\n"}, "feature")
    comment.update(line=None, start_line=None, original_line=14, original_start_line=10)
    assert f"a.py:10-14 (numbered as in commit {comment['commit_id'][:7]}" in await shown(site)


@pytest.mark.parametrize(("author", "is_shown"), [("Copilot", True), ("stranger", False)])
async def test_an_answer_brings_an_apps_finding_but_no_strangers_words(
    followed, site, model, author, is_shown
):
    judging(model, "please do this")
    finding = site.hub.add_line_comment(1, author, "This leaks a handle.", path="a.py", line=1)
    assert await followed.news() == model.requests == []
    answer = "Good catch, please do this"
    site.hub.add_line_comment(1, "maria", answer, path="a.py", line=1, in_reply_to_id=finding["id"])
    a_minute_later(site)
    [notice] = await followed.news()
    assert answer in notice.post.text
    assert ("leaks a handle" in await shown(site)) == ("leaks a handle" in model.requests[0].text) == is_shown


async def test_only_the_named_apps_findings_count(site):
    await site.open_pull({"a.py": "a\n"})
    for author in ("lint[bot]", "lint", "coverage[bot]"):
        await site.comment(1, author, f"From {author}.")
    assert [line for line in (await shown(site, "Lint")).splitlines() if line] == [
        "[comment-1] lint[bot]: From lint[bot]."
    ]


async def test_a_resolved_conversation_no_longer_counts(followed, site, model):
    first = site.hub.add_line_comment(1, "maria", "Rename it.", path="a.py", line=1)
    site.hub.add_line_comment(1, "maria", "Really.", path="a.py", line=1, in_reply_to_id=first["id"])
    site.hub.resolved.add(first["id"])
    assert await followed.news() == [] and await shown(site) == ""


async def test_the_model_judges_which_comments_ask_for_work(followed, site, model):
    judging(model, "name could be clearer")
    for text in ("/retest", "cc @bob", "Nice work!"):
        await site.comment(1, "maria", text)
    assert await followed.news() == []
    await site.comment(1, "maria", "Nice work! The name could be clearer.")
    a_minute_later(site)
    [notice] = await followed.news()
    assert "could be clearer" in notice.post.text and "retest" not in notice.post.text
    assert [request.model for request in model.requests] == ["fast", "fast"]


async def test_a_request_for_changes_counts_by_itself_and_the_comments_beside_it_are_judged(followed, site):
    await site.comment(1, "maria", "Nice work!")
    await site.comment_on_lines(
        1, "maria", ("a.py", 1, "Rename it."), ("a.py", 1, "Neat."), asks_for_changes=True
    )
    [notice] = await followed.news()
    quoted = {line for line in notice.post.text.splitlines() if line.startswith("- ")}
    assert quoted == {"- maria: requested changes", "- maria (`a.py:1`): Rename it."}


async def test_every_comment_of_a_long_discussion_is_judged(followed, site, model):
    for text in ["Nice work!"] * JUDGED + ["Rename it."]:
        await site.comment(1, "maria", text)
    [notice] = await followed.news()
    assert notice.post.text == f"There is feedback:\n- maria: Rename it.\n\n{followed.url}"
    assert len(model.requests) == 2


async def test_a_job_that_fails_later_is_reported_too(followed, site):
    site.hub.add_job(followed.head, "title", "failure")
    site.hub.add_job(followed.head, "tests", None)
    [first] = await followed.news()
    site.hub.jobs[1]["conclusion"] = site.hub.runs[1]["conclusion"] = "failure"
    [second] = await followed.news()
    assert "`title`" in first.post.text and "`tests`" in second.post.text and "title" not in second.post.text


@pytest.mark.parametrize("forbidden", [set(), {"check-runs"}], ids=["classic", "fine-grained"])
@pytest.mark.parametrize(
    ("runs", "failed", "blocked", "passed"),
    [
        ([("failure", {"build": "failure"}), ("success", {"build": "success"})], [], [], True),
        ([("failure", {"build": "failure"}), (None, {"build": None})], [], [], False),
        ([("cancelled", {"build": "cancelled"})], ["ci.yml / build"], [], False),
        ([("failure", {"a": "failure", "b": "cancelled"})], ["ci.yml / a"], [], False),
        ([("action_required", {})], [], ["ci.yml"], False),
        ([("startup_failure", {})], ["ci.yml"], [], False),
    ],
    ids=["superseded", "running again", "timed out", "fail-fast", "needs action", "never started"],
)
async def test_a_workflow_is_read_from_its_newest_run(site, forbidden, runs, failed, blocked, passed):
    site.hub.forbidden = forbidden
    site.hub.add_job("abc", "docs", "success")
    for conclusion, jobs in runs:
        run = site.hub.add_run("abc", "ci.yml", conclusion)
        for name, state in jobs.items():
            site.hub.add_job("abc", name, state, run=run)
    result = await site.forge.ci(site.repository, "abc")
    assert [[job.title for job in jobs] for jobs in (result.failed, result.blocked)] == [failed, blocked]
    assert result.passed == passed


async def test_another_workflows_failure_on_the_base_excuses_nothing(followed, site):
    for commit, workflow in [(followed.head, "ci.yml"), (await site.fetched("main"), "docs.yml")]:
        site.hub.add_job(commit, "build", "failure", run=site.hub.add_run(commit, workflow, "failure"))
    site.hub.add_run(followed.head, "deploy.yml", "action_required")
    waiting, failed = await followed.news()
    assert "waiting for a person" in waiting.post.text and not waiting.offer
    assert "ci.yml / build" in failed.post.text and failed.offer


@pytest.mark.parametrize(("rule", "protected"), [("non_fast_forward", False), ("pull_request", True)])
async def test_a_ruleset_protects_a_branch_only_if_it_refuses_commits(site, rule, protected):
    site.hub.rules["main"] = ["deletion", rule]
    assert (await site.forge.branch(site.repository, "main")).protected == protected


@on_slack
@on_both
async def test_one_fix_answers_each_comment_and_withdraws_the_other_offer(site, start, threads, model):
    await start()
    thread = await threads.at_delivery()
    await thread.press("Approve", "Delivered")
    pull = await site.forge.pull(site.repository, 1)
    await site.set_status(pull.head, "lint", "failure")
    offer = await thread.sees("CI failed")
    judging(model, "Add a docstring.")
    await site.request_changes(1, "maria", "Add a docstring.", "calc.py", 1)
    await thread.sees("Add a docstring.")
    [asked] = [comment for comment in await site.forge.feedback(site.repository, 1) if comment.lines]

    reply = call("reply_to_comment", comment=asked.id, text="Added one, @everyone.")
    model.script(*change(replies.write("doc.py"), reply))
    await thread.press("Fix", "Ready to deliver")
    assert "maria (calc.py:1): Added one" in plain(thread.card)
    assert not [each for each in await site.forge.feedback(site.repository, 1) if each.author == "bot"]
    await thread.press("Approve", "Delivered")
    said = await site.forge.feedback(site.repository, 1)
    [answer] = [comment for comment in said if comment.answers == asked.id]
    assert answer.text.startswith("Added one, @\N{ZERO WIDTH SPACE}everyone.")
    assert not material.awaits_reply(asked, said) and not offer.buttons


@on_slack
async def test_a_fix_that_is_started_again_still_answers_its_comment(site, start, threads, model):
    await start()
    thread = await threads.at_delivery()
    await thread.press("Approve", "Delivered")
    judging(model, "Add a docstring.")
    await site.request_changes(1, "maria", "Add a docstring.", "calc.py", 1)
    await thread.sees("Add a docstring.")
    model.script(*change(replies.write("doc.py")))
    await thread.press("Fix", "Ready to deliver", "maria (calc.py:1)")
    await thread.press("Reject", "Rejected")

    model.script(*change(replies.write("doc.py")))
    await thread.say("retry", "Ready to deliver")
    assert "maria (calc.py:1)" in plain(thread.card)
