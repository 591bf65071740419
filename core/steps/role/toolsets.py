"""The one function that says which tools a role gets in a run."""

from collections.abc import Callable, Iterator
from functools import partial

from core.agents.briefs import room_for
from core.agents.roles import Role
from core.flow.reports import Critique, Review
from core.flow.run import Part, Run
from core.flow.sizing import Estimate
from core.forges.links import is_among
from core.steps.role.elsewhere import Elsewhere
from core.steps.role.files import RoleFiles
from core.steps.step import Note, Pictured, Port, SharedFile, StepInput, StepMeans
from core.tools.elsewhere import AcrossWorkspaces, ReplanTool
from core.tools.issues import IssueTools
from core.tools.mcp.toolset import mcp_tools
from core.tools.people import AskTool, ShareTool
from core.tools.replies import ReplyTool
from core.tools.screenshot import ScreenshotTool
from core.tools.skills.toolset import SkillTools
from core.tools.toolset import Toolset
from core.tools.web.guard import addresses_in
from core.tools.web.toolset import WebTools
from core.tools.workspace_tools import WorkspaceTools

_PAGE_CHARACTERS = 20_000


async def toolsets_for(
    role: Role, given: StepInput, means: StepMeans, port: Port, files: RoleFiles, note: Callable[[Note], None]
) -> list[Toolset]:
    """`role.may` is already narrowed to what this run and this machine allow."""
    elsewhere = Elsewhere(given, means, files.run)
    own = WorkspaceTools(files.copy, role.may)
    toolsets: list[Toolset] = [AcrossWorkspaces(own, elsewhere.names, elsewhere.copy_of)]
    if "write" in role.may and _may_replan(given.run, elsewhere):
        toolsets.append(ReplanTool())
    # Whoever asked on the forge is not in the thread, so an answer asks back in its own text.
    if "ask" in role.may and (given.run.changes or not given.run.asked_on):
        toolsets.append(AskTool())
    if "write" in role.may and given.run.place.target.pull and given.run.place.unanswered:
        toolsets.append(ReplyTool(given.run.place.unanswered, note))
    if "share" in role.may:
        toolsets.append(_share_tool(role, files, note))
    if "build" in role.may and files.run.workspace.config.browser:
        shown = (lambda *picture: note(Pictured(*picture))) if "share" in role.may else None
        toolsets.append(ScreenshotTool(partial(files.copy, writes=True), shown))
    if "read" in role.may and (catalog := await files.skills()).skills:
        toolsets.append(SkillTools(catalog, await files.base()))
    if role.speaks and "read" in role.may and means.log:
        toolsets.append(means.log)
    if role.report is Estimate and means.scheduling:
        toolsets.append(means.scheduling)
    if "read" in role.may and files.run.workspace.has_forge and not given.run.place.target.fork:
        toolsets += await _issue_tools(role, given, means)
    # The sizer gets none, so a question costs the same whatever is configured. Nor does the review of a fork,
    # where a stranger wrote what the model reads, or a run that was asked for on the forge.
    if "read" in role.may and not (given.run.place.target.fork or given.run.asked_on):
        config, room = files.run.workspace.config, room_for(means.models.context_tokens(role.tier))
        written = partial(_addresses_by_people, given, port)
        toolsets.append(WebTools(config.allowed_hosts, written, min(_PAGE_CHARACTERS, room - 500)))
        toolsets.append(await mcp_tools(means.mcp, config.mcp, means.redact, may_ask="ask" in role.may))
    return toolsets


def _may_replan(run: Run, elsewhere: Elsewhere) -> bool:
    """Whether the work could turn out to need another workspace or, when revised, several pull requests."""
    revised = run.sent_back_by == "person" and run.place.delivery in ("pull_request", "branch")
    alone = not isinstance(run, Part) and run.attempts == 1 and run.purpose == "change"
    return alone and bool(elsewhere.names or revised)


async def _issue_tools(role: Role, given: StepInput, means: StepMeans) -> list[Toolset]:
    """Those who judge the work need none."""
    run = given.run
    hosted = None if role.report in (Review, Critique) else await means.channel.hosted(run.place.workspace)
    if not (hosted and hosted.forge):
        return []
    tools = IssueTools(
        hosted.forge,
        hosted.repository,
        means.redact,
        room_for(means.models.context_tokens(role.tier)),
        shows_strangers="write" not in role.may and (run.place.target.distrusted or not run.asked_on),
        may_file="ask" in role.may,
    )
    return [tools.guarded()]


def _share_tool(role: Role, files: RoleFiles, note: Callable[[Note], None]) -> ShareTool:
    async def is_new(path: str) -> bool:
        changes = await (await files.copy()).changes(files.run.start) if "write" in role.may else ()
        return any(change.path == path and change.status == "added" for change in changes)

    return ShareTool(files.copy, is_new, lambda name, content: note(SharedFile(name, content)))


def _addresses_by_people(given: StepInput, port: Port) -> Iterator[str]:
    """What `fetch` may read. An address in a page, a tool's result or an issue grants nothing."""
    run, steering = given.run, port.steering()
    request = [] if given.origin == "forge" or given.by_app else [run.request]
    said = [*request, *steering.instructions, *steering.remarks, *(answer.text for answer in run.answers)]
    # The page of an issue that was read would add what was filtered out: comments by anyone at all.
    for address in (*addresses_in(said), *given.background.addresses):
        if not is_among(address, run.place.read):
            yield address
