"""What the engine is built from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property

from core.chat.access import Access
from core.chat.events import Address
from core.chat.platform import Platform
from core.chat.posts import Post
from core.chat.redaction import Redactor
from core.engine.limits import Limits
from core.engine.metrics import Metrics
from core.engine.queue import Queue
from core.engine.slots import Slots
from core.flow.spend import Cap
from core.forges.channel import ChannelWorkspaces
from core.forges.registry import Forges
from core.models.client import Models
from core.store.documents import Arrival, ReceiptStored
from core.store.run_requests import Notice, RunRequest
from core.store.store import Store
from core.tools.mcp.servers import McpServers
from core.views.endings import RetryBy
from core.views.page_links import PageLinks
from core.wording import Words
from core.workspace.workspace import Workspace


@dataclass
class Services:
    store: Store
    queue: Queue
    models: Models
    platforms: Mapping[str, Platform]
    workspaces: Mapping[str, Workspace]
    default_workspace: str
    channels: Mapping[str, str | tuple[str, ...]]
    """Each channel's workspace, or workspaces, by channel id."""
    can_run: bool
    access: Access
    limits: Limits
    redactor: Redactor
    attended: bool = True
    """Someone is there to answer a role's question."""
    retry_by: RetryBy = "mention"
    metrics: Metrics = field(default_factory=Metrics)
    next_live_edit: dict[str, float] = field(default_factory=dict)
    """By platform, on the event loop's clock: all of a process's threads share its edit rate."""
    forges: Forges = field(default_factory=Forges)
    mcp: McpServers = field(default_factory=McpServers)
    secrets: tuple[str, ...] = ()
    """The configured ones, which no change may hold."""
    page_links: PageLinks | None = None
    """Set where runs' pages are served."""

    @cached_property
    def slots(self) -> Slots:
        return Slots(self.store, self.limits)

    def with_link(self, post: Post, run: str, words: Words) -> Post:
        """With a fresh link to the run's page, where there is one."""
        if self.page_links is None:
            return post
        url = self.page_links.to(run, datetime.now(UTC))
        return post.model_copy(update={"link": words("page.open", url=url)})

    def workspaces_of(self, address: Address) -> tuple[str, ...]:
        names = self.channels.get(address.channel, self.default_workspace)
        watched = (name for name, each in self.workspaces.items() if each.config.channel == address.channel)
        return tuple(dict.fromkeys([*((names,) if isinstance(names, str) else names), *watched]))

    def channel(self, address: Address) -> ChannelWorkspaces:
        return ChannelWorkspaces(self.workspaces_of(address), self.workspaces, self.forges)

    @property
    def follow_interval(self) -> timedelta:
        return self.limits.follow_interval

    @property
    def daily_cap(self) -> Cap:
        return self.limits.daily_cap

    async def send(self, event: Notice | RunRequest | ReceiptStored) -> bool:
        """Puts the event in its thread's inbox, and says whether it is new. Its id is known for a week."""
        new, wakeup = await self.store.accept(Arrival(event=event, at=datetime.now(UTC)))
        await self.queue.add(wakeup)
        return new
