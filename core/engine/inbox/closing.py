"""`close`: withdraws a pull request that the thread opened, once someone has confirmed it."""

from datetime import datetime

from core.chat.events import Click, Message, Person, digest
from core.chat.platform import display_name
from core.chat.posts import Button, Post
from core.engine.limits import Declined
from core.engine.services import Services
from core.engine.thread.change import Change
from core.flow.run import Ended
from core.forges.forge import Forge
from core.forges.links import pull_number
from core.forges.values import ForgeError, Pull
from core.store import keys
from core.store.documents import OpenClosing
from core.store.pulls import OpenedPull, Pulls
from core.store.run_requests import Notice
from core.wording import Words
from core.wording.markdown import code, paragraphs, row
from core.workspace.values import WorkspaceError

TOKEN = "close:"
"""Opens the token of a confirmation's buttons."""


class Closer:
    """One person, acting on the pull requests of one thread."""

    def __init__(self, change: Change, services: Services, person: Person, words: Words) -> None:
        self._change = change
        self._services = services
        self._person = person
        self._words = words

    @property
    def only_open_card(self) -> str | None:
        """The confirmation that a typed decision is about. After other work, `approve` may mean that."""
        closings, stored = self._change.thread.closings, self._change.stored
        if len(closings) != 1 or (stored and stored.checkpoint):
            return None
        [(card, closing)] = closings.items()
        return card if closing.last_ending == self._last_ending else None

    @property
    def _last_ending(self) -> datetime | None:
        return self._change.stored.ended if self._change.stored else None

    async def ask(self, message: Message) -> None:
        """Posts a confirmation for each of the thread's open pull requests."""
        change, words = self._change, self._words
        self._require_rest()
        listed = await Pulls(self._services.store).listed(keys.OPEN_PULLS)
        own = [(each, await self._now(each)) for each in listed if each.address.key == change.address.key]
        if not (own := [(opened, pull) for opened, pull in own if pull.state == "open"]):
            raise Declined(words("close.nothing"))
        for opened, _ in own:
            self._require_authority(opened)
        for card in list(change.thread.closings):
            self._end(card, words("decided.replaced"))
        for opened, pull in sorted(own, key=lambda each: each[1].number):
            card, deletes = digest(message.id, pull.url), await self._is_all_ours(opened, pull)
            fate = words("close.deletes" if deletes else "close.keeps", branch=code(pull.branch))
            post = Post(
                id=card,
                title=words("close.title", number=pull.number),
                text=paragraphs(fate, pull.url),
                tone="attention",
                buttons=(
                    Button(label=words("close.confirm"), token=f"{TOKEN}{card}:yes", style="danger"),
                    Button(label=words("close.cancel"), token=f"{TOKEN}{card}:no"),
                ),
            )
            change.thread.closings[card] = OpenClosing(
                post=change.post(post), pull=opened.url, last_ending=self._last_ending
            )

    async def click(self, click: Click) -> None:
        card, _, answer = click.token.removeprefix(TOKEN).partition(":")
        await self.decide(card, confirmed=answer == "yes")

    async def decide(self, card: str, *, confirmed: bool) -> None:
        words, closing = self._words, self._change.thread.closings.get(card)
        if not (closing and (opened := await Pulls(self._services.store).opened(closing.pull))):
            raise Declined(words("reply.stale"))
        self._require_authority(opened)
        name = await display_name(self._services.platforms[opened.address.platform], self._person)
        if confirmed:
            self._require_rest()
            await self._close(opened, card)
        self._end(card, words("close.confirmed" if confirmed else "close.cancelled", name=name))

    async def _close(self, opened: OpenedPull, card: str) -> None:
        """A branch that holds anyone else's commit is kept."""
        (forge, repository), words = await self._forge(opened), self._words
        pull = await self._now(opened)
        if pull.state == "merged":
            raise Declined(words("close.merged", number=pull.number))
        try:
            if pull.state == "open":
                await forge.tracker.close_pull(repository, pull.number)
            deletes = await self._is_all_ours(opened, pull) and await self._delete_branch(opened, pull)
        except WorkspaceError as error:
            raise Declined(words("close.failed", number=pull.number, reason=error)) from None
        text = words(
            "close.deleted" if deletes else "close.kept", number=pull.number, branch=code(pull.branch)
        )
        # Under the id of the watcher's news of a close, so that the thread is not told twice.
        post = Post(id=digest(card, "closed"), text=text)
        news = Notice(
            id=digest(opened.url, "closed"), address=opened.address, post=post, withdraws=opened.url
        )
        if not await self._services.send(news):
            self._change.post(post)

    async def _delete_branch(self, opened: OpenedPull, pull: Pull) -> bool:
        source = self._services.channel(opened.address).repository(opened.workspace)
        return source is not None and await source.branches.delete_hosted(pull.branch, pull.head)

    async def _is_all_ours(self, opened: OpenedPull, pull: Pull) -> bool:
        """Whether the bot made every commit of the branch. A list without the head is not the whole."""
        forge, repository = await self._forge(opened)
        try:
            commits = set(await forge.commits(repository, pull.number))
            is_ours = pull.head in commits and commits.issubset(opened.commits)
            return is_ours and await _ends_at(forge, repository, pull)
        except ForgeError as error:
            raise Declined(self._words("close.failed", number=pull.number, reason=error)) from None

    async def _forge(self, opened: OpenedPull) -> tuple[Forge, str]:
        hosted = await self._services.channel(opened.address).hosted(opened.workspace)
        if not (hosted and hosted.forge and hosted.holds(opened.url)):
            raise Declined(self._words("close.no_forge", url=opened.url))
        return hosted.forge, hosted.repository

    async def _now(self, opened: OpenedPull) -> Pull:
        (forge, repository), number = await self._forge(opened), pull_number(opened.url)
        try:
            return await forge.pull(repository, number)
        except ForgeError as error:
            raise Declined(self._words("close.failed", number=number, reason=error)) from None

    def _require_rest(self) -> None:
        if (stored := self._change.stored) and not isinstance(stored.run.state, Ended):
            raise Declined(self._words("close.busy"))

    def _require_authority(self, opened: OpenedPull) -> None:
        if self._services.access.refusal_to_decide(self._person, opened.requester.id):
            raise Declined(self._words("close.not_yours", name=opened.requester.name or opened.requester.id))

    def _end(self, card: str, why: str) -> None:
        post = self._change.thread.closings.pop(card).post
        self._change.post(post.model_copy(update={"buttons": (), "footer": row(why, post.footer)}))


async def _ends_at(forge: Forge, repository: str, pull: Pull) -> bool:
    """A pull request's head lags behind a push, and stops following its branch once it is closed."""
    try:
        return (await forge.branch(repository, pull.branch)).head == pull.head
    except ForgeError as error:
        if error.status != 404:
            raise
        return True
