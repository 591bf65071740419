"""What is stored about threads and runs."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from core.agents.briefs import ThreadContext
from core.chat.events import Address, Click, Message, Person
from core.chat.posts import Post
from core.flow.run import Ended, Origin, Phase, Run, Working
from core.flow.sizing import Level
from core.flow.spend import Spend
from core.flow.value import Value
from core.store.pictures import Picture
from core.store.run_requests import Notice, OpenOffer, RunRequest
from core.wording import Words

RunLength = Literal["quick", "long"]


class ReceiptStored(Value):
    """Wakes a thread that has put messages off until its card's sender heard back."""

    kind: Literal["receipt"] = "receipt"
    id: str
    address: Address


class Arrival(Value):
    """An entry of a thread's inbox. A reaction to a card arrives as the click that it stands for."""

    event: Message | Click | RunRequest | Notice | ReceiptStored
    at: datetime


class Card(Value):
    """Tells which checkpoint a message asks about, for reactions to it."""

    address: Address
    tokens: tuple[str, ...]
    post: str = ""


class SideTask(Value):
    """Model work that changes nothing in its run: an answer at a checkpoint, or the Critic on request."""

    id: str
    run: str
    asker: str
    language: str
    question: str | None = None


class OpenClosing(Value):
    """A card that asks whether to close a pull request."""

    post: Post
    pull: str
    last_ending: datetime | None = None
    """When the thread's run had ended. Any work since then gives the thread another time, or none."""


class Thread(BaseModel):
    address: Address
    language: str = "en"
    run: str | None = None
    """The latest, and the only one that can be active."""
    runs: list[str] = []
    """All of them, oldest first."""
    side_spend: Spend = Spend()
    """What its side tasks have cost."""
    worked: dict[str, str] = {}
    """By workspace and branch, the latest run that had a private copy."""
    attachments: dict[str, str] = {}
    """Media types by name, oldest first."""
    side_tasks: list[SideTask] = []
    told_of_hidden_text: bool = False
    seen: set[str] = set()
    """Digests of the files that were downloaded, and of the notices about what could not be read."""
    read_until: str = ""
    """The latest message before which the thread was read."""
    branches: dict[str, str] = {}
    """The branches that the bot has made for it, by `Place.branch_key`."""
    half_delivered: dict[str, list[str]] = {}
    """By workspace and branch, the bot's commits from deliveries that failed after their push."""
    deferred: list[Arrival] = []
    """What people said and did during a delivery, or while a card awaited its receipt."""
    requests: list[RunRequest] = []
    """Runs that start, in turn, when the thread has no other."""
    offers: dict[str, OpenOffer] = {}
    """By the token of their button, oldest first."""
    closings: dict[str, OpenClosing] = {}
    """The confirmations that `close` is waiting for, by the id of their post."""
    reviewed: frozenset[str] = frozenset()
    """Digests of the edits that its automatic reviews have covered."""


class OpenCheckpoint(Value):
    """A checkpoint as it was put to the thread."""

    card: Post
    at: datetime
    reminded: bool = False


class Suggestion(Value):
    """Feedback from someone who may not decide, kept for those who may."""

    author: str
    text: str
    taken: bool = False


class OutageWait(Value):
    since: datetime
    until: datetime
    """When to call the model again."""


class StoredRun(Value):
    """A run, and what its conversation knows of it. Only the thread's owner replaces it."""

    id: str
    address: Address
    requester: Person
    language: str
    background: ThreadContext
    run: Run
    created: datetime
    ended: datetime | None = None
    waited: float = 0
    """Seconds spent waiting for people."""

    origin: Origin = "message"
    request_id: str = ""
    pull_requester: str = ""
    """The id of who asked for the pull request that it follows up on."""
    previous_task: str | None = None
    """The thread's latest run before this one that was more than a quick answer."""
    continues: str | None = None
    """The run whose work this one starts from."""

    follows: tuple[str, ...] = ()
    """The runs whose logs it can read: the thread's latest task, and the last few to use tools since."""
    secrets: frozenset[str] = frozenset()
    """The `.env` values that the thread's runs could read, for any process that shows it to redact."""

    posts: int = 0
    status_post: str | None = None
    checkpoint: OpenCheckpoint | None = None
    approved: datetime | None = None
    approver: str = ""
    """The name of who approved the delivery."""
    delivered_to: str = ""
    forge_reply: str = ""
    """What its end is to post on the issue or pull request where it was asked for."""
    slot: RunLength | None = None
    """The kind of slot that it holds or waits for."""
    queued: bool = False
    suggestions: tuple[Suggestion, ...] = ()
    pictures: tuple[Picture, ...] = ()
    """The executor's last screenshots, oldest first."""
    outage: OutageWait | None = None
    """The latest. It is over once `run.outage` is empty."""

    @property
    def words(self) -> Words:
        return Words(self.language)

    @property
    def state(self) -> str:
        """How it ended, or else `working` or `waiting`."""
        return self.run.state.outcome if isinstance(self.run.state, Ended) else self.run.state.kind

    @property
    def delivering(self) -> bool:
        return self.run.state == Working(phase=Phase.DELIVER)

    @property
    def slot_needed(self) -> RunLength | None:
        """A run is quick while it is being sized, and if it is SIMPLE. A delivery needs no slot."""
        if not isinstance(self.run.state, Working) or self.delivering:
            return None
        return "quick" if self.run.level is Level.SIMPLE else "long"

    @property
    def borrows_work(self) -> bool:
        """It only reads the work of the run that it continues, so it stores no patch of its own."""
        return self.continues is not None and not self.run.changes

    @property
    def next_post(self) -> str:
        return f"{self.id}:{self.posts}"

    def seconds_worked(self, now: datetime) -> float:
        until = self.ended or (self.checkpoint.at if self.checkpoint else now)
        return (until - self.created).total_seconds() - self.waited


class Tally(Value):
    """The little of a run that counts and charts need. It is written with the run."""

    run: str
    created: datetime
    level: Level
    state: str
    changes: bool
    spend: Spend
    asked: datetime | None
    """When its open card was posted."""

    @classmethod
    def of(cls, stored: StoredRun) -> "Tally":
        return cls(
            run=stored.id,
            created=stored.created,
            level=stored.run.level,
            state=stored.state,
            changes=stored.run.changes,
            spend=stored.run.total_spend,
            asked=stored.checkpoint and stored.checkpoint.at,
        )
