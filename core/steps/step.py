"""What a step is given, what it may ask while it works, and what it returns."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from core.agents.briefs import ThreadContext
from core.agents.journal import Entry
from core.agents.loop import Model
from core.flow.attempt import Attempt
from core.flow.destination import Conflict
from core.flow.run import Origin, Phase, Run
from core.flow.signals import Fault, OverBudget, ReplyDrafted, Signal
from core.flow.spend import Spend
from core.forges.channel import ChannelWorkspaces
from core.models.turns import Image
from core.tools.mcp.servers import McpServers
from core.tools.toolset import Toolset
from core.wording import Words
from core.workspace.git.combining import Share
from core.workspace.sources.target import Identity
from core.workspace.values import Delivery, Patch


@dataclass(frozen=True)
class StepInput:
    """The state that a step starts from."""

    run_id: str
    run: Run
    attempt: Attempt
    thread: str
    """The thread's key, which names its branch and its private copy."""
    person: str = ""
    """Whose share of the sandboxes its commands use."""
    work: Patch | None = None
    """The attempt's patch. None until the run needs files."""
    start: Patch | None = None
    """The files as the run found them."""
    patches: Mapping[str, Patch] = field(default_factory=dict)
    """All of the run's patches by name, its parts' among them."""
    continues: bool = False
    """An earlier run of the thread left work in this place."""
    branches: Mapping[str, str] = field(default_factory=dict)
    """The branches that the bot has made for the thread, by `Place.branch_key`."""
    half_delivered: bool = False
    """One of the thread's deliveries pushed its branch, and failed to open the pull request."""
    background: ThreadContext = field(default_factory=ThreadContext)
    language: str = "en"
    origin: Origin = "message"
    by_app: bool = False
    """An app wrote the request, not a person."""
    approved: datetime | None = None
    """When the delivery was approved."""

    @property
    def words(self) -> Words:
        return Words(self.language)


async def _nobody() -> str:
    return ""


@dataclass(frozen=True)
class StepMeans:
    """What a step works with. None of it is a run's state."""

    models: Model
    channel: ChannelWorkspaces
    mcp: McpServers = field(default_factory=McpServers)
    redact: Callable[[str], str] = str
    learn_secrets: Callable[[Iterable[str]], None] = lambda _: None
    """Has these values redacted from now on."""
    secrets: tuple[str, ...] = ()
    """The configured secrets, which no change may hold."""
    can_run: bool = True
    attended: bool = True
    """Someone is there to answer a question."""
    author: Identity = field(default_factory=Identity)
    credits: Callable[[], Awaitable[str]] = _nobody
    """Gives the line that says who asked, who approved, and where."""
    scheduling: Toolset | None = None
    """The sizer's tool for making a schedule, where one may be made."""
    log: Toolset | None = None
    """The tool that reads what was done in the thread, where anything was."""


@dataclass(frozen=True)
class News:
    """A plain line for the thread."""

    text: str


@dataclass(frozen=True)
class SharedFile:
    name: str
    content: bytes


@dataclass(frozen=True)
class Pictured:
    """A screenshot for people to see, of the files as its step result leaves them."""

    url: str
    width: int
    image: Image


@dataclass(frozen=True)
class Reformatted:
    """The result's patch is `before` in another layout, so pictures of that one stay true."""

    before: Patch


@dataclass(frozen=True)
class StartsFrom:
    """The files as the run found them."""

    patch: Patch


@dataclass(frozen=True)
class Kept:
    """A patch to store beside the attempt's own."""

    name: str
    patch: Patch


@dataclass(frozen=True)
class Pushed:
    """A delivery failed after it had pushed this branch."""

    branch: str
    own_commits: tuple[str, ...]


Note = (
    News
    | ReplyDrafted
    | SharedFile
    | Pictured
    | Reformatted
    | StartsFrom
    | Kept
    | Pushed
    | ThreadContext
    | Delivery
)
"""What a step has to tell besides its signals. A `ThreadContext` replaces the run's own."""


@dataclass(frozen=True)
class StepResult:
    """All of it is stored in one write, or none of it."""

    signals: tuple[Signal, ...] = ()
    patch: Patch | None = None
    """The attempt's patch, if it has changed."""
    notes: tuple[Note, ...] = ()
    entries: tuple[Entry, ...] = ()
    """New entries for the attempt's journal."""
    heard: int | None = None
    """How many of the run's instructions the result takes in, if it is void without them all."""


@dataclass(frozen=True)
class Steering:
    """What people have added to the run, up to this moment."""

    instructions: Sequence[str] = ()
    remarks: Sequence[str] = ()
    attachments: Mapping[str, str] = field(default_factory=dict)
    """Media types by name, oldest first."""


@dataclass(frozen=True)
class EarlierWork:
    """What the thread's last run in this place left."""

    patch: Patch | None = None
    conflicts: tuple[Conflict, ...] = ()
    shares: tuple[Share, ...] = ()
    """Its parts' work, if it ended before they were merged. They then stand for `patch`."""


class Port(Protocol):
    """All that a step may ask of whoever took it."""

    async def journal(self) -> list[Entry]:
        """The attempt's entries so far."""

    async def keep(self, progress: StepResult) -> None:
        """Stores what is done so far, so that another worker could go on from it."""

    async def earlier_work(self) -> EarlierWork: ...

    def steering(self) -> Steering: ...

    async def attachment(self, name: str) -> bytes | None: ...

    async def out_of_budget(self, spent: Spend) -> OverBudget | Fault | None:
        """`spent` is what the attempt's journal has cost."""

    def charge_cut_off(self, phase: Phase | None, model: str, spend: Spend) -> None:
        """For a model call that gave no reply. It does not wait, so a cancelled step can call it."""

    def show_action(self, action: str) -> None: ...

    def show_draft(self, text: str) -> None:
        """An answer, as far as it is written."""
