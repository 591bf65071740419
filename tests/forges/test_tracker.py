"""Listing, searching and filing issues, closing the thread's pull request, and who decides on it."""

import pytest

from core.engine.inbox import closing
from core.forges.tracker import IssueFilter
from core.wording import Words
from tests import replies
from tests.conversation.threads import change, on_slack
from tests.forges.sites import on_both
from tests.standins.model import call
from tests.waiting import eventually


@on_both
async def test_issues_and_pull_requests_are_listed_and_searched(site):
    await site.open_issue("Subtraction is missing", "We need minus.")
    await site.open_issue("Subtraction is slow", "")
    await site.open_pull({"a.py": ""})

    async def numbers(words="", **wanted):
        found = await site.forge.tracker.search(site.repository, IssueFilter(words.split(), **wanted), 10)
        return sorted(issue.number for issue in found)

    await eventually(lambda: numbers("slow"))  # Gitea indexes in the background.
    assert await numbers() == await numbers("subtraction") == [1, 2]
    assert await numbers("minus subtraction") == [1]
    assert await numbers(pulls=True) == [3]
    assert await numbers(state="closed") == await numbers(label="unknown") == []
    assert await numbers('repo:team/other " repo:team/other') == []


@on_slack
async def test_an_issue_is_filed_only_once_it_is_approved(site, start, threads, model):
    await site.open_issue("Subtraction is missing", "We need minus.")
    await start()
    looks = [call("list_issues", words="missing"), call("read_issue", number=1), call("read_issue", number=9)]
    filing = call("file_issue", title="Division is missing", body="Ask @maria.")
    thread = await threads.open("File it", replies.estimate("simple", changes=False), looks, filing, "Filed.")
    await thread.sees("file_issue", "team/app", "Division is missing")
    told = model.requests[-1].text
    assert "#1 Subtraction is missing" in told and "We need minus." in told and "404" in told
    assert len(site.hub.issues) == 1
    await thread.press("Approve", "Filed.")
    filed = await site.forge.issue(site.repository, 2)
    assert filed.title == "Division is missing" and "@maria" not in filed.body
    assert filed.url in model.requests[-1].text


@on_slack
@on_both
async def test_close_withdraws_the_pull_request_after_a_confirmation(site, start, threads, model):
    await start()
    thread = await threads.at_delivery()
    await thread.say("close", "has not ended")
    await thread.press("Approve", "Delivered")
    pull = await site.forge.pull(site.repository, 1)

    await thread.say("close", "Only", "can close it", user="ben")
    await thread.say("cerrar", "¿Cerrar el pull request #1?", pull.branch)
    await thread.press("Cerrar", "can close it", user="ben")
    await thread.say("close", "Close pull request #1?")
    assert (await site.forge.pull(site.repository, 1)).state == "open"
    await thread.press("Close", "I closed pull request #1 and deleted")
    assert (await site.forge.pull(site.repository, 1)).state == "closed"
    assert not await site.git("ls-remote", site.remote, f"refs/heads/{pull.branch}")
    await thread.say("close", "no open pull request")
    await site.has_noted_deletion()

    model.script(*change(replies.write("other.py")))
    await thread.say("Add other.py", "Ready to deliver", "Changed files: 1")
    await thread.press("Approve", "Delivered")
    pull = await site.forge.pull(site.repository, 2)
    assert "subtract" not in await site.file(pull.branch, "calc.py")

    await thread.say("close", "Close pull request #2?")
    await site.push({"theirs.py": ""}, pull.branch)
    await thread.say("approve", "I kept", "someone else has pushed")
    assert await site.fetched(pull.branch)


@on_slack
@on_both
async def test_close_keeps_a_branch_with_a_persons_commit_beneath_the_bots(site, start, threads, model):
    await start()
    thread = await threads.at_delivery()
    await thread.press("Approve", "Delivered")
    branch = (await site.forge.pull(site.repository, 1)).branch
    await site.push({"theirs.py": "theirs = 1\n"}, branch)
    model.script(*change(replies.write("other.py")))
    await thread.say("Also add other.py", "Ready to deliver")
    await thread.press("Approve", "Delivered")
    await site.has_moved(1)

    await thread.say("close", "Close pull request #1?", "is kept")
    await thread.press("Close", "I kept")
    assert await site.file(branch, "theirs.py") == "theirs = 1"


@on_slack
@pytest.mark.parametrize("pushes", [True, False], ids=["a push", "a deletion"])
async def test_close_goes_by_the_branch_as_it_is_at_the_last_moment(
    site, start, threads, monkeypatch, pushes
):
    await start()
    thread = await threads.at_delivery()
    await thread.press("Approve", "Delivered")
    await thread.say("close", "is deleted")
    branch, ends_at = (await site.forge.pull(site.repository, 1)).branch, closing._ends_at

    async def overtaken(*arguments):
        found = await ends_at(*arguments)
        await (
            site.push({"theirs.py": ""}, branch) if pushes else site.git("push", site.remote, f":{branch}")
        )
        return found

    monkeypatch.setattr(closing, "_ends_at", overtaken)
    said = await thread.press("Close", "I closed")
    assert ("I kept" in said.text) == bool(await site.git("ls-remote", site.remote, branch)) == pushes


async def failed_after_its_push(site, threads, *, opened=True):
    thread = await threads.at_delivery()
    site.hub.fail(502, method="POST", after_acting=opened)
    await thread.press("Approve", "was pushed, but")
    return thread, (await site.git("ls-remote", site.remote, "mastermind/*")).partition("refs/heads/")[2]


@on_slack
@pytest.mark.parametrize("replaces", [False, True], ids=["on the bot's", "in its place"])
async def test_close_keeps_a_persons_commit_that_a_retried_delivery_found(site, start, threads, replaces):
    await start()
    thread, branch = await failed_after_its_push(site, threads)
    files = {"calc.py": f"{await site.file(branch, 'calc.py')}\n", "theirs.py": ""}
    theirs = await site.push(files, branch, start="main" if replaces else branch)
    await thread.say("retry", "Ready to deliver")
    await thread.press("Approve", "Delivered")

    await thread.say("close", "Close pull request #1?")
    await thread.press("Close", "I closed")
    assert theirs in await site.git("ls-remote", site.remote, branch)


@on_slack
@pytest.mark.parametrize("path", ["theirs.py", "calc.py"])
async def test_a_retry_opens_the_pull_request_of_a_branch_that_was_pushed_to_since(
    site, start, threads, path
):
    await start()
    thread, branch = await failed_after_its_push(site, threads, opened=False)
    theirs = await site.push({path: "theirs = 1\n"}, branch)
    await thread.say("retry", "Ready to deliver")
    await thread.press("Approve", "Delivered", "/pull/1", "the check ran without them")
    assert (await site.forge.pull(site.repository, 1)).head == theirs
    await thread.say("close", "is kept")


@on_slack
async def test_a_follow_up_with_no_edit_offers_the_pull_request_that_failed(site, start, threads, model):
    await start()
    thread, _ = await failed_after_its_push(site, threads, opened=False)
    model.script(replies.estimate("simple"), "It is all there.")
    await thread.say("Open the pull request", "Ready to deliver", "Add subtraction: `calc.py`")
    await thread.press("Approve", "Delivered", "/pull/1")
    assert (await site.forge.pull(site.repository, 1)).title == "Add subtraction"

    await thread.say("close", "Close pull request #1?")
    await thread.press("Close", "I closed pull request #1 and deleted")
    model.script(replies.estimate("simple"), "Nothing is left.")
    await thread.say("Anything else to change?", "No files were changed")


@on_slack
async def test_a_retry_offers_the_pull_request_of_a_branch_that_was_amended_since(site, start, threads):
    await start()
    thread, branch = await failed_after_its_push(site, threads, opened=False)
    files = {"calc.py": f"{await site.file(branch, 'calc.py')}\n", "theirs.py": ""}
    theirs = await site.push(files, branch, start="main")
    await thread.say("retry", "Ready to deliver")
    await thread.press("Approve", "Ready to deliver", theirs[:7], "theirs.py")
    await thread.press("Approve", "Delivered", "/pull/1")
    assert (await site.forge.pull(site.repository, 1)).head == theirs


@on_slack
async def test_close_knows_the_bots_commit_from_a_delivery_that_was_not_retried(site, start, threads, model):
    await start()
    thread, _ = await failed_after_its_push(site, threads)
    model.script(*change(replies.write("other.py")))
    await thread.say("Also add other.py", "Ready to deliver")
    await thread.press("Approve", "Delivered")

    await thread.say("close", "Close pull request #1?")
    await thread.press("Close", "I closed pull request #1 and deleted")


@on_slack
async def test_a_late_approve_is_not_taken_for_an_old_confirmation_to_close(site, start, threads, model):
    await start()
    thread = await threads.at_delivery()
    await thread.press("Approve", "Delivered")
    await thread.say("close", "Close pull request #1?")
    model.script(*change(replies.write("other.py")))
    await thread.say("Also add other.py", "Ready to deliver")
    await thread.say("approve", "Delivered")

    await thread.say("approve", Words("en")("reply.nothing_waiting"))
    assert (await site.forge.pull(site.repository, 1)).state == "open"


@on_slack
async def test_whoever_asked_for_the_pull_request_decides_on_a_teammates_addition(
    site, start, threads, model
):
    await start()
    thread = await threads.at_delivery()
    await thread.press("Approve", "Delivered")
    model.script(*change(replies.write("other.py")))
    await thread.say("Also add other.py", "Ready to deliver", user="ben")
    await thread.press("Approve", "Ask ben, ana", user="cleo")
    await thread.press("Approve", "Delivered", user="ana")
