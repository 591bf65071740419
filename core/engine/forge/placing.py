"""Settles where a run works. Options and links choose before it is sized, and its estimate after."""

import re
from collections.abc import Awaitable
from typing import TypeVar

from core.chat.markdown.text import lines
from core.chat.wording import Words
from core.engine.forge import linked as links
from core.engine.forge import material, pulls, review
from core.engine.forge.asking import Asker, Unanswered, options_in
from core.engine.forge.channel import ChannelWorkspaces
from core.engine.forge.targets import Aim, target_for
from core.engine.inbox import start_run
from core.engine.run.run_files import RunFiles
from core.engine.run.session import Session
from core.engine.run.transitions import apply
from core.flow.signals import Fault, NeedsPerson, Placed, Reviewing
from core.flow.sizing import Estimate
from core.forges.links import repository_of_issue, urls_in
from core.forges.place import Place
from core.forges.values import ForgeError, Pull
from core.store.documents import StoredRun
from core.workspace.config import WorkspaceConfig
from core.workspace.sources.branches import PREFIX
from core.workspace.sources.target import Target
from core.workspace.values import DeliveryFailed

T = TypeVar("T")
_ABOUT_BRANCHES = re.compile(r"\b(?:branch|rama|review|revis|backport)", re.I)


async def before_sizing(session: Session, record: StoredRun) -> NeedsPerson | Fault | None:
    if record.place.links_read or record.workspace not in session.services.workspaces:
        return None
    return await _or_interruption(session, _Placing(session, record).by_request())


async def after_sizing(
    session: Session, record: StoredRun, estimate: Estimate
) -> Estimate | NeedsPerson | Fault:
    return await _or_interruption(session, _Placing(session, record).by_estimate(estimate))


async def prepare(session: Session, record: StoredRun, files: RunFiles) -> None:
    """A merge or a review starts with a change in place, which every role's brief is to show."""
    purpose = record.place.target.purpose
    if purpose != "change":
        await files.begin()
    if purpose == "review" and not record.place.reviewed:
        await review.run_branch(session, record, files)


async def _or_interruption(session: Session, placing: Awaitable[T]) -> T | NeedsPerson | Fault:
    try:
        return await placing
    except Unanswered as unanswered:
        question, terminal = unanswered.question, session.services.terminal
        if terminal and terminal.unattended:
            return Fault(lines(question.question, *(f"- {option}" for option in question.options)))
        return NeedsPerson(question)
    except DeliveryFailed as error:
        return Fault(str(error))


class _Placing:
    """Changes the run only in `_settle`, so that a question or a fault leaves nothing half chosen."""

    def __init__(self, session: Session, record: StoredRun) -> None:
        self._session = session
        self._record = record
        self._words = Words(record.language)
        self._channel = ChannelWorkspaces(session.services, record.address)
        self._asker = Asker(record.run, self._channel, self._words)
        self._workspace = record.workspace
        self._place = record.place
        self._linked = links.Linked(texts=dict(record.background.linked))

    async def by_request(self) -> None:
        request, channel = self._record.run.request, self._channel
        options = options_in(request)
        if "repo" in options:
            self._move_to(await self._asker.workspace(options["repo"], self._workspace))
        pointers, outside = await links.pointers_in(self._text, channel, self._workspace)
        named = [pointer.workspace for pointer in pointers if pointer.names_workspace]
        if named and "workspace" not in self._place.fixed:
            self._move_to(named[0])
        await self._read_links()
        self._linked.texts |= dict.fromkeys(
            outside[:5], "(Not read: it is in none of this channel's workspaces.)"
        )

        trees = [p.link.branch for p in pointers if p.workspace == self._workspace and p.link.branch]
        if branch := options.get("branch") or await self._branch_in(trees):
            branch = await self._known_branch(branch)
            base = "" if self._place.target.pull else branch  # The sizer is shown its files.
            self._update(branch=branch, target=self._place.target.model_copy(update={"base": base}))
        if self._record.origin == "forge":
            pulls.count_round(self._session.batch, self._record, self._session.services.store.keep)
        self._update(links_read=True)
        await self._describe()
        await self._settle()

    async def by_estimate(self, estimate: Estimate) -> Estimate:
        sized_for = self._workspace
        named = estimate.workspace or self._outside(estimate)
        if named and "workspace" not in self._place.fixed:
            self._move_to(await self._asker.workspace(named, self._workspace))
        if self._workspace != sized_for:
            await self._read_links()  # `#12` is another issue there.
            estimate = estimate.model_copy(update={"read": ()})
        branch = self._place.branch or (estimate.branch and await self._known_branch(estimate.branch))
        if self._channel.repository(self._workspace):
            estimate = await self._aim(estimate, branch)
        else:
            self._update(delivery="folder" if self._config.source else "")
            estimate = estimate.model_copy(update={"review": False, "merge": False})
        self._update(name=self._channel.label(self._workspace))
        if not estimate.title and urls_in(request := self._record.run.request):  # It would be the subject.
            estimate = estimate.model_copy(update={"title": self._with_short_links(request)})
        await self._settle()
        if estimate.review and self._place.target.pull:
            apply(self._session, Reviewing(self._place.pull_url))
        return estimate

    async def _aim(self, estimate: Estimate, branch: str) -> Estimate:
        place, hosted = self._place, await self._channel.hosted(self._workspace)
        merges = estimate.merge or place.target.purpose == "merge"
        reviews = estimate.review and not (estimate.changes or merges)
        pull = await self._pull(branch if reviews or merges else "")
        if pull and not self._stays_on(pull, branch, as_a_whole=merges or reviews):
            pull = None
        if pull and pull.url not in self._linked.texts and hosted and hosted.forge:
            self._linked.add(await material.of_pull(hosted.forge, hosted.repository, pull), pull.url)

        aim = Aim(self._record.address.key, branch, pull, reviews, merges, estimate.changes, place.target)
        chosen = await target_for(aim, self._channel, self._workspace, self._words)
        target = chosen.target
        self._linked.notes += chosen.notes
        if chosen.conflicts:
            self._linked.texts["files in conflict with the base"] = lines(*chosen.conflicts[:100])
        if pull and target.purpose != "change":  # The run's own diff is the whole of it.
            self._linked.texts.pop(material.diff_of(pull.url), None)
        self._update(
            target=target,
            into=chosen.into,
            delivery="pull_request" if hosted and hosted.forge and self._config.pull_requests else "branch",
            pull_url=pull.url if pull and target.pull else "",
        )
        merges = target.purpose == "merge"
        update = {
            "review": target.purpose == "review",
            "merge": merges,
            "changes": estimate.changes or merges,
        }
        return estimate.model_copy(update=update)

    async def _pull(self, branch: str) -> Pull | None:
        """The open pull request that the request, the thread or else this branch is about."""
        place, hosted = self._place, await self._channel.hosted(self._workspace)
        if not (hosted and (forge := hosted.forge)):
            return None
        try:
            pull = await forge.pull(hosted.repository, place.target.pull) if place.target.pull else None
        except ForgeError:
            if place.target.branch or "pull" in place.fixed:
                raise
            return None  # The thread's own branch can be worked on without it.
        if branch and not (pull and branch in (pull.branch, pull.base)):
            pull = await forge.open_pull(hosted.repository, branch)
        return pull if pull and pull.state == "open" else None

    def _with_short_links(self, text: str) -> str:
        for url in filter(None, [*self._place.issues, self._place.pull_url]):
            text = text.replace(url, f"#{url.rpartition('/')[2]}")
        return text

    def _stays_on(self, pull: Pull, branch: str, *, as_a_whole: bool) -> bool:
        """A branch named beside a pull request is where its change should go too, as in a backport."""
        if branch != pull.base:
            return branch in ("", pull.branch)
        is_the_threads = pull.branch.startswith(PREFIX + self._record.address.key[:10])
        return is_the_threads or (not self._place.branch and (as_a_whole or "pull" in self._place.fixed))

    @property
    def _config(self) -> WorkspaceConfig:
        return self._session.services.workspaces[self._workspace].config

    @property
    def _text(self) -> str:
        return lines(self._record.run.request, *self._place.mentioned)

    def _outside(self, estimate: Estimate) -> str:
        """The repository that a change or a review seems to be meant for, if it is not the channel's."""
        if not (estimate.changes or estimate.review) or self._place.issues or self._place.target.pull:
            return ""
        if not self._config.source:
            return ""
        return next(filter(None, map(repository_of_issue, urls_in(self._record.run.request))), "")

    async def _read_links(self) -> None:
        pointers, _ = await links.pointers_in(self._text, self._channel, self._workspace)
        self._linked = await links.read(
            pointers, self._channel, self._workspace, self._record.run.request, self._words
        )
        if self._record.origin != "forge":  # Nobody asked for them, and each round would say it again.
            left_out = self._linked.left_out.items()
            self._linked.notes += [self._words("link.left_out", url=url, count=n) for url, n in left_out if n]
        self._update(issues=tuple(self._linked.issues) or self._place.issues)
        if (pull := self._linked.pull) and pull.state == "open":
            same = pull.number == self._place.target.pull
            target = self._place.target if same else Target(pull=pull.number)
            self._update(target=target, pull_url=pull.url, fixed=self._place.fixed | {"pull"})

    async def _branch_in(self, paths: list[str]) -> str:
        """A link to a branch may go on with a folder, and may name a tag or a commit instead."""
        repository = paths and self._channel.repository(self._workspace)
        names = await repository.branches.names() if repository else []
        return max((name for name in names if f"{paths[0]}/".startswith(f"{name}/")), key=len, default="")

    async def _known_branch(self, given: str) -> str:
        if not (repository := self._channel.repository(self._workspace)):
            self._asker.without_branches(given)
            return ""
        if (pull := await self._pull("")) and given == pull.branch:  # A fork's is not among the names.
            return given
        names, default = await repository.branches.names(), (await repository.last_seen()).branch
        return self._asker.branch(given, self._workspace, names, default)

    async def _describe(self) -> None:
        """What the sizer needs in order to choose."""
        others: tuple[str, ...] = ()
        if repository := self._channel.repository(self._workspace):
            await self._session.services.workspaces[self._workspace].overview()  # Threads share its fetch.
            seen = await repository.last_seen()
            may_choose = len(self._channel.names) > 1 or self._place.target != Target()
            may_choose |= bool(_ABOUT_BRANCHES.search(self._text))
            others = seen.others or ((seen.branch,) if may_choose else ())
        update = {"branches": others, "workspaces": self._channel.descriptions(self._workspace)}
        self._record.background = self._record.background.model_copy(update=update)

    def _move_to(self, workspace: str) -> None:
        if workspace != self._workspace:
            self._place = Place(mentioned=self._place.mentioned, links_read=self._place.links_read)
        self._workspace = workspace
        self._update(fixed=self._place.fixed | {"workspace"})

    def _update(self, **fields: object) -> None:
        self._place = self._place.model_copy(update=fields)

    async def _settle(self) -> None:
        session, record, redact = self._session, self._record, self._session.services.redactor.text
        self._update(
            feedback=(*self._place.feedback, *self._linked.feedback),
            read=(*self._place.read, *self._linked.left_out),
        )
        place, moved = self._place, self._workspace != record.workspace
        lessons = await start_run.lessons_for(session, self._workspace, record.run.request) if moved else None
        continues = session.thread.worked.get(place.work_key(self._workspace))
        continues = None if place.target.purpose == "review" else continues
        unreviewed = record.run.inherits_unreviewed
        if continues != record.continues:
            unreviewed = start_run.leaves_unreviewed(await session.services.store.record(continues))

        record.workspace, record.place, record.continues = self._workspace, place, continues
        record.background = record.background.model_copy(
            update={
                "linked": {name: redact(text) for name, text in self._linked.texts.items()},
                "lessons": record.background.lessons if lessons is None else lessons,
                "place": _in_a_phrase(self._channel.label(self._workspace), place),
            }
        )
        apply(session, Placed(inherits_unreviewed=unreviewed))
        if self._linked.notes:
            session.tell(lines(*self._linked.notes))


def _in_a_phrase(name: str, place: Place) -> str:
    """For the model. The usual place goes without saying."""
    if place.target.pull:
        return f"{name}, on pull request #{place.target.pull}"
    branch = place.target.branch or place.target.base
    return f"{name}, on branch {branch}" if branch else ""
