"""The role that reads a repository and proposes its settings. It can only read, and have proposals tried."""

import json
import posixpath
import shutil
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.commands.ci.gates import missing_gates
from bot.commands.ci.project import Project
from bot.commands.ci.workflows import Ci
from bot.commands.doctor.causes import excerpt
from bot.commands.init.first_proposal import EXAMPLE_ENV_FILES
from bot.commands.init.progress import Progress
from bot.commands.init.proposal import Proposal
from bot.commands.init.trial import TrialResult
from core.agents import journal
from core.agents.briefs import room_for
from core.agents.journal import Entry, Opened, Returned
from core.agents.loop import Model, run_role
from core.agents.roles import READ, Role
from core.flow.checkpoints import Answer
from core.flow.file_kinds import kind_of
from core.flow.signals import Fault, Outage, Spoke, Unreachable, Unusable
from core.flow.spend import Cap, Spend, total
from core.models.turns import Image, Reply, Tier, ToolCall
from core.tools.arguments import parse_arguments
from core.tools.schemas import spec_of
from core.tools.toolset import ToolError, ToolOffer, ToolOutput
from core.tools.workspace_tools import call_tool, workspace_offers
from core.workspace.config import WorkspaceConfig
from core.workspace.copies.copy import Copy
from core.workspace.runtimes import pins
from core.workspace.sandbox.browser import find_browser
from core.workspace.sources.overview import importance, listing
from core.workspace.text import clip

CONFIGURER = Role("configurer", Tier.STANDARD, READ, speaks=True)
RETRIES = 2
MOST_CALLS = 25
_OUTPUT_LINES = 40
_PROGRAMS = "python3 uv poetry node npm corepack pnpm yarn bun go cargo java mvn ruby bundle php make cmake"
_MANIFESTS = ("package.json", "pyproject.toml", "Makefile", "tox.ini", "pnpm-workspace.yaml", "justfile")
_DECLARATIONS = (".pre-commit-config.yaml", *pins.FILES, *EXAMPLE_ENV_FILES)
_PACKAGE_KEYS = ("name", "packageManager", "engines", "workspaces", "scripts", "lint-staged")
_ABRIDGED = f"\n(Of its keys, only these are shown, where it has them: {', '.join(_PACKAGE_KEYS)}.)"


@dataclass
class Configurer:
    """What the agent loop needs of a role, kept in memory: an interrupted `init` is simply run again."""

    copy: Copy
    cap: Cap
    progress: Progress
    try_out: Callable[[Proposal], Awaitable[tuple[Proposal, TrialResult]]]
    entries: list[Entry] = field(default_factory=list)
    trials: int = 0
    cut_off: Spend = field(default_factory=Spend)
    tools: Sequence[ToolOffer] = (*workspace_offers(READ), ToolOffer(spec_of("propose", Proposal)))
    instructions: Sequence[str] = ()
    image_names: Sequence[str] = ()
    attended: bool = False
    on_text: Callable[[str], None] | None = None

    @property
    def spend(self) -> Spend:
        return self.cut_off + total(entry.spend for entry in self.entries if isinstance(entry, Reply))

    async def work(self, models: Model, project: Project, ci: Ci, first: Proposal, remarks: str) -> str:
        """Returns its last words, or why it could not go on."""
        room = room_for(models.context_tokens(CONFIGURER.tier))
        self.entries.append(_opening(project, ci, first, remarks, room, self.progress.redactor.text))
        for _ in range(1 + RETRIES):
            ending = await run_role(CONFIGURER, self, models)
            if not ending.complaint:
                break
            self.entries.append(ending.complaint)
        match ending.signal:
            case Spoke(text=text):
                return text
            case (
                Unreachable(reason=reason)
                | Outage(reason=reason)
                | Fault(reason=reason)
                | Unusable(reason=reason)
            ):
                return f"The model could not finish: {reason}"
        return ""

    async def load_images(self, names: Sequence[str]) -> Mapping[str, Image]:
        return {}

    def away_from_files(self) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    async def record(self, entry: Entry) -> None:
        self.entries.append(entry)

    def charge_cut_off(self, model: str, spend: Spend) -> None:
        self.cut_off += spend

    async def out_of_budget(self) -> Fault | None:
        if self.spend.calls >= MOST_CALLS or self.cap.reached(self.spend):
            return Fault(f"it has used a run's budget, or {MOST_CALLS} calls.")
        self.progress.show_action("The model is reading the repository")
        return None

    async def use(self, call: ToolCall, answer: Answer | None) -> Returned:
        if call.name != "propose":
            self.progress.show_action(f"{call.name} {journal.subject(call)}")
            return Returned(
                call_id=call.id,
                text=self.progress.redactor.text(await call_tool(self.copy, call.name, call.arguments)),
            )
        try:
            output = await self._propose(parse_arguments(call.name, Proposal, call.arguments))
        except ToolError as error:
            output = error.output
        return Returned(
            call_id=call.id,
            text=self.progress.redactor.text(output.text),
            failed=output.failed,
            final=output.final,
        )

    async def _propose(self, proposal: Proposal) -> ToolOutput:
        written = proposal.model_dump_json(exclude={"left_out"})
        if self.trials > RETRIES:
            return ToolOutput("", final=True)
        if self.progress.redactor.text(written) != written or "${{" in written or "[redacted]" in written:
            raise ToolError(
                "Not tried: settings cannot hold a secret or a ${{ }} expression. Use a dummy value."
            )
        self.trials += 1
        _, outcome = await self.try_out(proposal)
        complete = bool(proposal.left_out) or not (outcome.missing or outcome.uncovered)
        if (outcome.clean and complete) or self.trials > RETRIES or not self.copy.can_run:
            return ToolOutput("", final=True)
        left = f"Proposals left: {1 + RETRIES - self.trials}. To keep this one, reply with a sentence."
        return ToolOutput(f"{report(outcome)}\n\n{left}")


def report(outcome: TrialResult) -> str:
    lines = [
        f"{each.grade}: {each.text}" + (f"\n{excerpt(each.output, _OUTPUT_LINES)}" if each.output else "")
        for each in outcome.verdicts
    ]
    lines += [] if outcome.config.commands else ["FAIL: There is no check."]
    lines += [f"CI also runs: {gate}" for gate in outcome.missing]
    lines += [f"No check covers source such as {path}" for path in outcome.uncovered]
    return "\n".join(lines)


def _opening(
    project: Project, ci: Ci, first: Proposal, remarks: str, room: int, redact: Callable[[str], str]
) -> Opened:
    templates = Environment(
        loader=PackageLoader("bot.commands.init", "prompts"), undefined=StrictUndefined, trim_blocks=True
    )
    files, left = {}, room
    for path, text in _telling_files(project, ci):
        if 0 < len(shown := clip(text.strip(), room // 8)) <= left:
            files[path], left = shown, left - len(shown)
    brief = templates.get_template("brief.md.j2").render(
        listing=listing(project.paths, room // 12),
        files=files,
        gates=missing_gates(project, ci, WorkspaceConfig()),
        programs=[*filter(shutil.which, _PROGRAMS.split()), *(["Chromium"] if find_browser() else [])],
        first=first.model_dump_json(exclude_defaults=True),
        remarks=remarks,
    )
    system = templates.get_template("configurer.md").render()
    return Opened(role=CONFIGURER.name, system=system, brief=redact(brief.strip()))


def _telling_files(project: Project, ci: Ci) -> Iterator[tuple[str, str]]:
    """The files that say how it is built and judged, the most telling first."""
    near = [
        path
        for path in project.paths
        if path.count("/") <= 2 and not importance(f"{posixpath.dirname(path)}/")[0]
    ]
    near.sort(key=lambda path: (path.count("/"), path))
    judging = {gate.step.file for gate in missing_gates(project, ci, WorkspaceConfig())}
    declared = [path for path in near if posixpath.basename(path) in (*_DECLARATIONS, *_MANIFESTS)]
    words = {
        posixpath.normpath(posixpath.join(s.folder, word)) for s in ci.steps for word in s.script.split()
    }
    scripts = [path for path in near if path in words and project.text(path).startswith("#!")]
    others = [path for path in near if "/" not in path and kind_of(path) == "build"]
    workflows = sorted(ci.files, key=lambda path: path not in judging)
    for path in dict.fromkeys([*workflows[: len(judging)], *scripts, *declared, *workflows, *others]):
        if posixpath.basename(path) == "package.json":
            package = project.package(path)
            yield path, json.dumps({key: package[key] for key in _PACKAGE_KEYS if key in package}) + _ABRIDGED
        else:
            yield path, project.text(path)
