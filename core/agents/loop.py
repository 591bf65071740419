"""The one loop that serves every role. All of its state is the journal, so it resumes anywhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from core.agents import journal
from core.agents.briefs import room_for
from core.agents.journal import Entry, Returned, Started, Told
from core.agents.parse_report import complaint, read_last_words, read_report
from core.agents.roles import Role, report_spec
from core.flow.checkpoints import Answer, Need
from core.flow.signals import Fault, NeedsPerson, Outage, OverBudget, PhaseEnd, Spoke, Unreachable, Unusable
from core.models.config import ContextOverflow, ModelError, ModelOutage
from core.models.turns import Image, Reply, Tier, ToolCall, ToolSpec, Turn
from core.tools.toolset import ToolOffer
from core.workspace.text import clip

COMPACT_AT = 0.8
LARGEST_CONTEXT = 150_000
"""Past this, a longer transcript costs more than it helps."""
BREAK_OFF_AT = 3

INTERRUPTED = (
    "Error: this call was interrupted by a restart, and its changes to files were dropped. Whatever it does "
    "outside the workspace may have happened, so check before you make it again."
)
CUT_OFF = (
    "Error: your output limit cut this call off, so it was not made. Say less, or build a large file "
    "in parts: write its start, then add to it with edit_file."
)
REPEATED = "\n\nYou already made this exact call. Do something else, or finish now."


class Model(Protocol):
    """What the loop needs of the models."""

    def sees(self, tier: Tier) -> bool: ...

    def context_tokens(self, tier: Tier) -> int: ...

    async def complete(
        self,
        tier: Tier,
        turns: Sequence[Turn],
        tools: Sequence[ToolSpec] = (),
        on_text: Callable[[str], None] | None = None,
        *,
        reason: bool = False,
    ) -> Reply: ...


class AgentContext(Protocol):
    """What a role works with."""

    @property
    def entries(self) -> Sequence[Entry]: ...

    @property
    def tools(self) -> Sequence[ToolOffer]: ...

    @property
    def instructions(self) -> Sequence[str]: ...

    @property
    def images(self) -> Sequence[Image]: ...

    @property
    def on_text(self) -> Callable[[str], None] | None:
        """Set where someone may watch the reply being written."""

    async def record(self, entry: Entry) -> None:
        """Journal it durably, together with the files as the last tool left them."""

    async def use(self, call: ToolCall, answer: Answer | None) -> Returned | Need: ...

    async def out_of_budget(self) -> OverBudget | Fault | None: ...


@dataclass(frozen=True)
class Ending:
    signal: PhaseEnd
    complaint: Entry | None = None
    """What to tell the model. It is journaled with the retry that it costs, in one write."""


async def run_role(role: Role, context: AgentContext, model: Model) -> Ending:
    while True:
        last = context.entries[-1]
        heard = journal.heard(context.entries)
        if call := journal.next_call(context.entries):
            if ending := await _answer(call, role, context, model):
                return ending
        elif news := context.instructions[heard:]:
            text = "The requester adds, and this overrides what came before:\n" + "\n".join(news)
            await context.record(Told(text=text, heard=heard + len(news)))
        elif isinstance(last, Reply):
            said = read_last_words(role, last)
            if isinstance(said, Unusable):
                return Ending(said, Told(text=complaint(role, said)))
            return Ending(_spoke(said, context.entries) if isinstance(said, str) else said)
        elif isinstance(last, Returned) and last.final:
            return Ending(_spoke(last.text, context.entries))
        elif halt := await context.out_of_budget():
            return Ending(halt)
        else:
            try:
                await context.record(await _ask(role, context, model))
            except ModelOutage as error:
                return Ending(Outage(str(error), error.retry_after))
            except ModelError as error:
                return Ending(Unreachable(str(error)))


def _specs(role: Role, context: AgentContext) -> list[ToolSpec]:
    return [*(tool.spec for tool in context.tools), *filter(None, [report_spec(role)])]


async def _ask(role: Role, context: AgentContext, model: Model) -> Entry:
    """The model's next reply, or else the compaction that has to come first."""
    turns = journal.transcript(context.entries, context.images if model.sees(role.tier) else ())
    window, size = min(model.context_tokens(role.tier), LARGEST_CONTEXT), journal.rough_tokens(turns)
    if size > window * COMPACT_AT and (
        compacted := journal.compact(context.entries, window // 3, keep_latest=True)
    ):
        return compacted
    try:
        return await model.complete(
            role.tier, turns, _specs(role, context), context.on_text, reason=role.reasons
        )
    except ContextOverflow:
        if compacted := journal.compact(context.entries, size // 4, keep_latest=False):
            return compacted
        raise


async def _answer(call: ToolCall, role: Role, context: AgentContext, model: Model) -> Ending | None:
    reply = journal.latest_reply(context.entries)
    if reply.truncated and call == reply.tool_calls[-1]:
        cut_off = Unusable(f"the model's output limit cut off its call to {call.name}")
        return Ending(cut_off, Returned(call_id=call.id, text=CUT_OFF))
    if call.name == role.report_tool:
        report = read_report(role, call.arguments)
        if not isinstance(report, Unusable):
            return Ending(report)
        sent_back = Returned(call_id=call.id, text=complaint(role, report))
        if call == next(other for other in reply.tool_calls if other.name == call.name):
            return Ending(report, sent_back)
        await context.record(sent_back)  # One reply costs one retry, however many reports it holds.
        return None

    offered = [spec.name for spec in _specs(role, context)]
    repeats = journal.repeats(context.entries, call)
    if repeats >= BREAK_OFF_AT:
        return _break_off(call, role, context.entries)
    if call.name not in offered:
        text = f"Error: you have no tool named {call.name!r}. You have: {', '.join(offered)}."
        result = Returned(call_id=call.id, text=text)
        if "read" not in role.may:  # It has nothing to do but report, so this was its report.
            return Ending(Unusable(f"it called {call.name!r}, a tool that it does not have"), result)
    elif context.entries[-1] == Started(call_id=call.id):
        result = Returned(call_id=call.id, text=INTERRUPTED)
    else:
        tool = next(tool for tool in context.tools if tool.name == call.name)
        answer = journal.answer_to(context.entries, call)
        if not tool.replay_safe and (answer or not tool.asks_first):
            await context.record(Started(call_id=call.id))
        outcome = await context.use(call, answer)
        if not isinstance(outcome, Returned):
            return Ending(NeedsPerson(outcome))
        result = outcome
    # One reply's results share twice the room of one, so that together they always fit.
    room = room_for(model.context_tokens(role.tier))
    text = clip(result.text, min(room, 2 * room // len(reply.tool_calls)))
    await context.record(result.model_copy(update={"text": text + REPEATED if repeats else text}))
    return None


async def work(role: Role, desk: AgentContext, models: Model) -> Ending:
    return await run_role(role, desk, models)


def _break_off(call: ToolCall, role: Role, entries: Sequence[Entry]) -> Ending:
    reason = f"it kept repeating the same call to {call.name}"
    if role.speaks and any(isinstance(entry, Returned) and entry.changed_files for entry in entries):
        # The work may well be done, and the evidence will tell.
        return Ending(_spoke(f"The model gave no summary: {reason} and was broken off.", entries))
    return Ending(Unusable(reason, start_over=True))


def _spoke(text: str, entries: Sequence[Entry]) -> Spoke:
    return Spoke(text, heard=journal.heard(entries), files_read=len(journal.paths_read(entries)))
