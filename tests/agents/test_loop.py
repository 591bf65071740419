"""The agent loop, with real LiteLLM against the scripted server and a journal kept in memory."""

import pytest
from pydantic import TypeAdapter

from bot.settings.loading import load_settings
from core.agents.briefs import BriefInputs, ThreadContext, open_context
from core.agents.journal import Entry, Returned, Started
from core.agents.loop import run_role
from core.agents.roles import ROLES
from core.flow.reports import Findings, Plan
from core.flow.run import Phase, Run
from core.flow.signals import OverBudget, Spoke, Unreachable, Unusable
from core.flow.sizing import Estimate
from core.models.client import Models
from core.models.tokens import count_tokens
from core.models.turns import Reply, ToolCall
from core.tools.workspace_tools import WorkspaceTools
from core.workspace.values import Overview
from tests import replies
from tests.standins.model import Call, Failure, Scripted, call

STORED = TypeAdapter(Entry)
READ = call("read_file", path="calc.py")


class Desk:
    images = ()
    on_text = None

    def __init__(self, phase, models):
        self.role, self.models = ROLES[phase], models
        material = BriefInputs(run=Run(request="Do it"), background=ThreadContext(), overview=Overview())
        self.entries = [open_context(self.role, material, 8000)]
        self.tools = WorkspaceTools(None, self.role.may).tools
        self.instructions, self.used = [], []
        self.output, self.halt = "contents", None

    async def record(self, entry):
        self.entries.append(STORED.validate_json(entry.model_dump_json()))

    async def use(self, call, answer):
        self.used.append(call.name)
        return Returned(call_id=call.id, text=self.output, changed_files=call.name == "write_file")

    async def out_of_budget(self):
        return self.halt

    async def work(self):
        ending = await run_role(self.role, self, self.models)
        if ending.complaint:
            await self.record(ending.complaint)
        return ending.signal


@pytest.fixture
async def desk_for(configured, monkeypatch):
    monkeypatch.setenv("MASTERMIND_CONTEXT_TOKENS", "8000")
    models = Models(load_settings().models)
    await models.load()
    yield lambda phase: Desk(phase, models)
    await models.aclose()


def words(tokens):
    text = " ".join(["word"] * tokens)
    assert count_tokens(text) == tokens
    return text


@pytest.mark.parametrize(
    ("phase", "tier", "tools"),
    [
        (Phase.SIZE, "standard", "estimate"),
        (Phase.EXPLORE, "fast", "list_files read_file search report_findings"),
        (Phase.PLAN, "standard", "list_files read_file search report_plan"),
        (Phase.IMPLEMENT, "standard", "list_files read_file search write_file edit_file delete_file run"),
        (Phase.REVIEW, "standard", "list_files read_file search run report_review"),
        (Phase.CRITIQUE, "strong", "list_files read_file search run report_critique"),
        (Phase.CLOSE, "standard", "report_result"),
    ],
)
async def test_each_role_gets_its_own_model_and_tools(desk_for, model, phase, tier, tools):
    model.script("Hello")
    await desk_for(phase).work()
    [request] = model.requests
    assert (request.model, request.tools) == (tier, tools.split())
    assert request.body["tool_choice"] == "auto"
    assert "max_tokens" not in request.body and "max_completion_tokens" not in request.body


async def test_findings_may_be_exactly_500_tokens(desk_for, model):
    model.script(replies.findings(words(501)), replies.findings(words(500)))
    desk = desk_for(Phase.EXPLORE)
    refused = await desk.work()
    assert isinstance(refused, Unusable) and 490 <= count_tokens(refused.cut.findings) <= 500
    assert await desk.work() == Findings(findings=words(500))
    assert "501 tokens long, and the limit is 500" in model.requests[1].text


async def test_a_plan_may_be_exactly_700_tokens_and_is_never_cut(desk_for, model):
    def plan(tokens):
        frame = count_tokens(Plan(steps=["word"], criteria=["works"]).text()) - 1
        return call("report_plan", steps=[words(tokens - frame)], criteria=["works"])

    model.script(plan(701), plan(700))
    desk = desk_for(Phase.PLAN)
    assert await desk.work() == Unusable("report_plan was 701 tokens long, and the limit is 700")
    assert count_tokens((await desk.work()).text()) == 700


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ("It all looks fine.", "plain text, not a call to report_review"),
        (Call("report_review", '{"verdict": "PA'), "not JSON"),
        (Call("report_review", "[]"), "invalid arguments"),
        (call("report_review", verdict="MAYBE", evidence=[]), "verdict: Input should be 'PASS' or 'FAIL'"),
    ],
)
async def test_an_unusable_report_is_sent_back_with_its_fault(desk_for, model, reply, complaint):
    model.script(reply, replies.review())
    desk = desk_for(Phase.REVIEW)
    assert complaint in (await desk.work()).reason
    assert (await desk.work()).verdict == "PASS"
    assert complaint in model.requests[1].text


@pytest.mark.parametrize(
    "reply", ["", Scripted(text="Half an ans", truncated=True)], ids=["empty", "cut off"]
)
async def test_an_empty_or_cut_off_answer_is_not_passed_on(desk_for, model, reply):
    model.script(reply, "A whole answer.")
    desk = desk_for(Phase.EXECUTE)
    assert isinstance(await desk.work(), Unusable)
    assert (await desk.work()).text == "A whole answer."


async def test_a_tool_that_the_role_lacks_is_refused_with_those_it_has(desk_for, model):
    model.script(replies.write("x.py"), replies.findings())
    desk = desk_for(Phase.EXPLORE)
    assert isinstance(await desk.work(), Findings)
    assert not desk.used
    assert "You have: list_files, read_file, search, report_findings" in model.requests[1].text


async def test_a_repeated_call_is_warned_about_then_broken_off(desk_for, model):
    model.respond = READ
    signal = await desk_for(Phase.EXPLORE).work()
    assert signal == Unusable("it kept repeating the same call to read_file", start_over=True)
    assert ["already made this exact call" in r.text for r in model.requests] == [False, False, True, True]


async def test_a_repeated_write_is_broken_off_and_left_to_the_evidence(desk_for, model):
    model.respond = replies.write("x.py")
    signal = await desk_for(Phase.EXECUTE).work()
    assert isinstance(signal, Spoke) and "broken off" in signal.text


async def test_running_the_same_tests_after_each_edit_is_no_repetition(desk_for, model):
    for number in range(5):
        model.script(replies.write("x.py", str(number)), call("run", command="pytest"))
    model.script("Done.")
    assert (await desk_for(Phase.EXECUTE).work()).text == "Done."
    assert "already made" not in model.requests[-1].text


async def test_a_command_that_was_in_flight_is_reported_as_interrupted_and_not_replayed(desk_for, model):
    desk = desk_for(Phase.EXECUTE)
    calls = [ToolCall(id="a", name="run", arguments="{}"), ToolCall(id="b", name="read_file", arguments="{}")]
    desk.entries += [Reply(tool_calls=calls), Started(call_id="a")]
    model.script("Done.")
    await desk.work()
    assert desk.used == ["read_file"]
    assert "interrupted" in model.requests[0].text


async def test_a_journaled_reply_is_not_paid_for_again(desk_for, model):
    desk = desk_for(Phase.EXECUTE)
    desk.entries.append(Reply(text="Done."))
    assert (await desk.work()).text == "Done."
    assert not model.requests


async def test_steering_reaches_the_model_even_while_it_writes_its_last_words(desk_for, model):
    desk = desk_for(Phase.EXECUTE)
    model.script(lambda _: desk.instructions.append("Use tabs") or "Done.", "Done, with tabs.")
    assert await desk.work() == Spoke("Done, with tabs.", heard=1)
    assert "Use tabs" in model.requests[1].messages[-1]["content"]


async def test_no_call_is_made_past_the_budget(desk_for, model):
    desk = desk_for(Phase.EXECUTE)
    desk.halt = OverBudget()
    assert await desk.work() is desk.halt
    assert not model.requests


async def test_the_transcript_only_grows_until_it_is_compacted_and_always_fits(desk_for, model):
    desk = desk_for(Phase.EXECUTE)
    desk.output = "a line of the file\n" * 200
    thinking = {"reasoning_content": "private"}
    model.script(
        *(Scripted(calls=[call("read_file", path=f"{n}.py")], extra=thinking) for n in range(20)), "Done."
    )
    assert (await desk.work()).files_read == 20

    assert max(count_tokens(request.text) for request in model.requests) < 8000
    compactions = 0
    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        if later.messages[: len(earlier.messages)] != earlier.messages:
            compactions += 1
            assert "Their output was dropped" in later.text and "Do it" in later.text
            assert not any("reasoning_content" in message for message in later.messages)
    assert 1 <= compactions <= 6


async def test_a_providers_overflow_is_answered_by_compacting(desk_for, model):
    overflow = Failure(400, "This model's maximum context length is 4096 tokens", "context_length_exceeded")
    desk = desk_for(Phase.EXECUTE)
    desk.output = "x" * 5000
    model.script(READ, overflow, "Done.")
    assert (await desk.work()).text == "Done."

    model.script(overflow)
    assert isinstance(await desk_for(Phase.EXECUTE).work(), Unreachable)


async def test_an_estimate_written_as_text_is_not_posted_as_the_answer(desk_for, model):
    model.script('{"files": 1, "tool_calls": 1, "domain": "known", "risk": "low", "changes": false}')
    assert await desk_for(Phase.SIZE).work() == Estimate(
        files=1, tool_calls=1, domain="known", risk="low", changes=False
    )


async def test_json_that_someone_asked_for_is_an_answer(desk_for, model):
    model.script('{"files": 1}')
    assert await desk_for(Phase.SIZE).work() == Spoke('{"files": 1}')


async def test_an_incomplete_estimate_is_sent_back_naming_what_it_lacks(desk_for, model):
    model.script(call("estimate", files=1, risk="low", read=None), replies.estimate("simple"))
    desk = desk_for(Phase.SIZE)
    assert "it lacks tool_calls, domain, changes" in (await desk.work()).reason
    await desk.work()
    assert '"domain": "known" | "partial" | "new"' in model.requests[1].text


@pytest.mark.parametrize(
    "text",
    ['```json\n{"files": 1, "tool_calls": 1, "risk": "low"}\n```', '<tool_call>[{"name": "estimate"'],
)
async def test_a_botched_call_written_as_text_is_sent_back(desk_for, model, text):
    model.script(text)
    assert isinstance(await desk_for(Phase.SIZE).work(), Unusable)


async def test_a_call_that_the_output_limit_cut_off_is_not_made_and_costs_a_retry(desk_for, model):
    model.script(
        Scripted(calls=[Call("write_file", '{"path": "a", "content": "lo')], truncated=True), "Done."
    )
    desk = desk_for(Phase.EXECUTE)
    assert "output limit" in (await desk.work()).reason
    await desk.work()
    assert not desk.used and "in parts" in model.requests[1].text


async def test_many_large_results_at_once_are_all_seen_and_cannot_hide_a_loop(desk_for, model):
    desk = desk_for(Phase.EXECUTE)
    desk.output = "a line of the file\n" * 800
    model.respond = [call("read_file", path=f"{number}.py") for number in range(5)]
    assert "kept repeating" in (await desk.work()).reason
    assert len(model.requests) == 4
    for request in model.requests[1:]:
        assert [message["role"] for message in request.messages[-5:]] == ["tool"] * 5
        assert count_tokens(request.text) < 8000


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"read": ["a.py"], "risk": "high"}, {"read": ("a.py",), "risk": "high", "changes": False}),
        ({"changes": True}, {"risk": "low", "changes": True}),
        ({"files": 1}, None),
        ({"changes": True, "files": "many"}, None),
    ],
)
async def test_an_estimate_that_only_leaves_criteria_out_can_be_completed(desk_for, model, fields, expected):
    model.script(call("estimate", **fields))
    partial = (await desk_for(Phase.SIZE).work()).partial
    assert partial == (expected and Estimate(files=1, tool_calls=1, domain="known", **expected))


async def test_several_bad_reports_in_one_reply_cost_one_retry(desk_for, model):
    model.script([call("estimate", files=number) for number in range(3)], replies.estimate("simple"))
    desk = desk_for(Phase.SIZE)
    assert isinstance(await desk.work(), Unusable)
    assert isinstance(await desk.work(), Estimate)
