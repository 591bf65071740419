"""The Critic: on request, omitted, and still objecting."""

import pytest

from tests import replies
from tests.conversation.threads import plain, run_id
from tests.standins.model import Failure, call


async def test_the_stored_report_costs_no_call_and_stays_in_its_channel(bot, threads, model):
    thread = await threads.implemented(replies.critique(), replies.result(), high_impact=True)
    await thread.sees("Ready to deliver")
    run, calls = run_id(await thread.say("status", "run ")), len(model.requests)
    report = ("CRITIC REPORT: APPROVE", "operands", run)

    await thread.say("Show me the critic report", *report)
    await threads.told("critic", *report, user="ben")
    await threads.told(f"informe del crítico {run}", *report)
    await threads.told(f"critic {run}", "This channel has no run", channel="ops")
    await threads.told("runs", "no runs in this channel", channel="ops")
    assert len(model.requests) == calls


async def test_a_report_made_on_request_is_advice_about_the_present_version(bot, threads, model, project):
    thread = await threads.at_delivery()
    model.script(call("run", command="echo spoilt > calc.py"), replies.critique("REJECT", "It is untested."))
    await thread.say("critic", "not part of a SIMPLE run", "Asking the Critic now")
    await thread.sees("CRITIC REPORT: REJECT", "Advice only")
    assert model.requests[-1].model == "strong" and "+def subtract" in model.requests[-1].text
    await thread.say("critic", "It is untested.")
    assert len(model.requests) == 5

    model.script(replies.write("test_more.py"), "Added a test.", replies.critique("APPROVE", "Now tested."))
    await thread.say("revise add a test", "Ready to deliver")
    await thread.say("critic", "Now tested.")
    await thread.press("Approve", "Delivered")
    assert "def subtract" in project.delivered("calc.py")


async def test_with_no_strong_model_the_critic_is_omitted_and_never_downgraded(idle_bot, threads, model):
    await idle_bot.start(strong_model=None)
    thread = await threads.implemented(replies.result(), high_impact=True)
    await thread.sees("Ready to deliver", "The Critic was omitted: no strong model")
    await thread.say("critic", "MASTERMIND_STRONG_MODEL")
    assert not any("report_critique" in request.tools for request in model.requests)


@pytest.mark.parametrize(
    ("critic", "said"),
    [
        ([Failure(500)] * 2, "not replaced by a weaker model: The model openai/strong failed"),
        (["Fine."] * 3, "gave no usable report"),
    ],
    ids=["unreachable", "unusable"],
)
async def test_the_card_says_why_there_was_no_critic(bot, threads, model, critic, said):
    thread = await threads.implemented(*critic, replies.result(), high_impact=True)
    await thread.sees("Ready to deliver", said)
    assert [r.model for r in model.requests if "report_critique" in r.tools] == ["strong"] * len(critic)


async def test_a_critic_that_was_not_due_is_explained_only_on_request(bot, threads, model):
    thread = await threads.implemented(replies.result())
    assert "Critic" not in (await thread.sees("Ready to deliver")).text
    model.script(replies.critique())
    await thread.say("critic", "no trigger fired")


async def test_objections_that_outlast_the_retries_go_on_the_deliver_card(bot, threads):
    objection = replies.critique("REVISE", "It accepts strings.")
    again = ["Tried again.", replies.review(), objection]
    thread = await threads.implemented(objection, *again, *again, replies.result(), high_impact=True)
    await thread.sees("CRITIC REPORT: REVISE", "Sent back to Implementer (retry 1 of 2)")
    await thread.sees("CRITIC REPORT: REVISE", "(retry 2 of 2)")
    assert (await thread.sees("Ready to deliver", "still objects (REVISE)", "It accepts strings.")).buttons


async def test_a_rejection_leads_to_a_new_plan_checkpoint(bot, threads):
    thread = await threads.implemented(
        replies.critique("REJECT"), replies.plan("Start over."), high_impact=True
    )
    await thread.sees("CRITIC REPORT: REJECT", "Sent back to Planner")
    await thread.sees("Plan: approve it?", "Start over.", "changes so far")
    status = await thread.say("status", "waiting for the plan")
    assert "✓ Planner → ○ Implementer → ○ Reviewer" in plain(status)
