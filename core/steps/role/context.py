"""Connects the agent loop to its journal, its private copy and its tools."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace

from core.agents import journal, loop
from core.agents.briefs import open_context, room_for
from core.agents.journal import Entry, Returned, Told
from core.agents.parse_report import complaint
from core.agents.roles import Role, narrowed
from core.flow.checkpoints import Answer, Need
from core.flow.reports import Plan
from core.flow.rules import uses_strong_model
from core.flow.run import Phase, Run
from core.flow.signals import Fault, Outgrown, OverBudget, Signal, Spent, Spoke, Unusable
from core.flow.spend import Spend, total
from core.models.images import IMAGE_MB, IMAGE_TYPES, IMAGES, fit_image
from core.models.turns import Image, Reply, Tier, ToolCall
from core.steps.files import RunFiles
from core.steps.parts.planning import vetted
from core.steps.role import lost_sandbox
from core.steps.role.brief_inputs import gather
from core.steps.role.files import RoleFiles
from core.steps.role.toolsets import toolsets_for
from core.steps.step import Note, Port, StepInput, StepMeans, StepResult
from core.tools.elsewhere import ReplanTool
from core.tools.toolset import ToolError, ToolOffer, ToolOutput, Toolset
from core.wording.markdown import shorten
from core.workspace.values import WorkspaceError


def _as_it_serves(role: Role, given: StepInput, *, can_run: bool, side_task: bool) -> Role:
    """The role with the tools, the model and the report's fields that are of use in this run."""
    thread, run = given.background, given.run
    useful = {
        "workspace": thread.workspaces,
        "branch": thread.branches or thread.linked,
        "review": thread.branches or thread.linked,
        "merge": thread.linked or given.continues or run.place.pull_url,
        "closes": run.place.issues,
        **dict.fromkeys(("parts", "separate"), run.changes and run.attempts == 1 and run.purpose == "change"),
    }
    return replace(
        narrowed(role, run, can_run=can_run),
        tier=Tier.STRONG if uses_strong_model(run) and not side_task else role.tier,
        unasked=frozenset(name for name in role.unasked if not useful.get(name)),
    )


class RoleContext:
    """Serves one phase of a run or, with no `phase`, a side task."""

    def __init__(
        self,
        role: Role,
        phase: Phase | None,
        given: StepInput,
        means: StepMeans,
        port: Port,
        files: RunFiles,
        question: str = "",
    ) -> None:
        self.role = _as_it_serves(role, given, can_run=means.can_run, side_task=phase is None)
        self.entries: list[Entry] = []
        self.tools: list[ToolOffer] = []
        self.attended = means.attended
        answering = self.role.speaks and "write" not in self.role.may and phase is not Phase.IMPLEMENT
        self.on_text: Callable[[str], None] | None = port.show_draft if answering else None
        self._phase = phase
        self._question = question
        self._given = given
        self._means = means
        self._port = port
        self._files = RoleFiles(files, self.role)
        self._toolsets: dict[str, Toolset] = {}
        self._images: dict[str, Image | None] = {}
        self._kept = 0
        """How many of the entries are stored. The rest go with the next write."""
        self._notes: list[Note] = []
        self._cut_off = Spend()
        self._lost_sandbox = False
        """The model has yet to be told that what it left running is gone."""

    @property
    def instructions(self) -> Sequence[str]:
        """Those who judge the work are not told of steering that its author has yet to see."""
        instructions = self._port.steering().instructions
        judging = self._phase in (Phase.REVIEW, Phase.CRITIQUE, Phase.CLOSE)
        return instructions[: self._given.run.heeded] if judging else instructions

    @property
    def image_names(self) -> Sequence[str]:
        attachments = self._port.steering().attachments
        return [name for name, kind in attachments.items() if kind in IMAGE_TYPES][-IMAGES:]

    @property
    def spend(self) -> Spend:
        return self._cut_off + total(entry.spend for entry in self.entries if isinstance(entry, Reply))

    async def work(self) -> loop.Ending:
        """Begins, or carries on from the journal, until the role ends or has to wait."""
        if not self.entries:
            await self._load()
        if not self.entries:
            await self._open()
        ending = await loop.run_role(self.role, self, self._means.models)
        if isinstance(ending.signal, Spoke) and journal.ended_by(self.entries) == ReplanTool.name:
            return loop.Ending(Outgrown(ending.signal.text))
        report = await vetted(ending.signal, self._given, self._means)
        if report is ending.signal or not isinstance(report, Unusable):
            return replace(ending, signal=report)
        text, call = complaint(self.role, report), journal.next_call(self.entries)
        return loop.Ending(report, Returned(call_id=call.id, text=text) if call else Told(text=text))

    def result(self, ending: loop.Ending, *first: Signal) -> StepResult:
        """The ending, after any signals that must come `first`, with whatever is not stored yet."""
        return StepResult(
            (*first, ending.signal),
            notes=tuple(self._notes),
            entries=(*self.entries[self._kept :], *filter(None, [ending.complaint])),
            heard=journal.heard(self.entries) if isinstance(ending.signal, Plan) else None,
        )

    async def _load(self) -> None:
        given = self._given
        self.entries = await self._port.journal()
        self._kept = len(self.entries)
        toolsets = await toolsets_for(
            self.role, given, self._means, self._port, self._files, self._notes.append
        )
        self.tools = [tool for toolset in toolsets for tool in toolset.tools]
        self._toolsets = {tool.name: toolset for toolset in toolsets for tool in toolset.tools}
        answers = [answer for answer in given.run.answers if self._phase and answer.step == given.run.step]
        if answered := journal.missing_answer(self.entries, answers):
            self.entries.append(answered)
        if self._counts_on_sandbox():
            if told := lost_sandbox.told_now(self.entries):
                self.entries.append(told)
            self._lost_sandbox = not told

    def _counts_on_sandbox(self) -> bool:
        return "build" in self.role.may and lost_sandbox.counts_on_sandbox(self.entries)

    async def _open(self) -> None:
        tokens = self._means.models.context_tokens(self.role.tier)
        inputs = await gather(
            self.role, self._given, self._files, room_for(tokens), can_run=self._means.can_run
        )
        start = self._files.run.start if self._phase else None
        inputs = replace(
            inputs,
            run=self._with_steering(inputs.run),
            inherited=start.patch if start else b"",
            question=self._question,
            images=tuple(self.image_names),
        )
        opened = open_context(self.role, inputs, tokens)
        self.entries.append(opened.model_copy(update={"tools": loop.specs_of(self.role, self.tools)}))

    def _with_steering(self, run: Run) -> Run:
        steering = self._port.steering()
        return run.model_copy(update={"instructions": steering.instructions, "remarks": steering.remarks})

    async def load_images(self, names: Sequence[str]) -> Mapping[str, Image]:
        for name in set(names) - self._images.keys():
            content = await self._port.attachment(name)
            allowed = content and len(content) <= IMAGE_MB * 2**20
            self._images[name] = await asyncio.to_thread(fit_image, content) if content and allowed else None
        return {name: image for name, image in self._images.items() if image}

    def away_from_files(self) -> AbstractAsyncContextManager[None]:
        sandbox = self._files.run.sandbox
        return sandbox.running() if sandbox else nullcontext()

    async def record(self, entry: Entry) -> None:
        if self._lost_sandbox and isinstance(entry, Returned):
            entry, self._lost_sandbox = lost_sandbox.told_with(entry), False
        self.entries.append(entry)
        progress = StepResult(
            (Spent(self._phase, entry.spend),) if self._phase and isinstance(entry, Reply) else (),
            self._files.run.work if isinstance(entry, Returned) and entry.changed_files else None,
            tuple(self._notes),
            tuple(self.entries[self._kept :]),
        )
        self._kept = len(self.entries)
        self._notes.clear()
        await self._port.keep(progress)

    async def use(self, call: ToolCall, answer: Answer | None = None) -> Returned | Need:
        subject = shorten(self._means.redact(journal.subject(call)), 60)
        self._port.show_action(f"{call.name} {subject}".strip())
        files, tool = self._files.run, next(tool for tool in self.tools if tool.name == call.name)
        sandbox = files.sandbox
        before = await files.begin() if tool.changes_files and "write" in self.role.may else None
        try:
            output = await self._toolsets[call.name].call(call, answer)
        except ToolError as error:
            output = error.output
        if not isinstance(output, ToolOutput):
            return output
        touched, known = journal.paths_in(call), journal.guides_shown(self.entries)
        guides = await self._files.guides(touched, known) if touched else {}
        if before:
            copy = await files.copy()
            try:
                files.work = await copy.snapshot()
            except WorkspaceError as error:
                await copy.restore(before)
                output = ToolError(f"what this call changed was undone. {error}").output
        if sandbox and sandbox is not files.sandbox:  # A new attachment brought a new copy.
            self._lost_sandbox |= self._counts_on_sandbox()
        changed = before is not None and files.work != before
        return Returned(call_id=call.id, changed_files=changed, guides=guides, **vars(output))

    def charge_cut_off(self, model: str, spend: Spend) -> None:
        self._cut_off += spend
        self._port.charge_cut_off(self._phase, model, spend)

    async def out_of_budget(self) -> OverBudget | Fault | None:
        return await self._port.out_of_budget(self.spend)
