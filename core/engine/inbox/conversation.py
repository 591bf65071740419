"""What each message and click does to its thread."""

from collections.abc import Awaitable, Callable

from core.chat import commands
from core.chat.commands import Command, Verb
from core.chat.decisions import Token
from core.chat.events import Click, Message, Person, digest
from core.chat.markdown.text import code, lines
from core.chat.platform import PlatformError
from core.chat.posts import Post
from core.chat.wording import Words
from core.engine import limits
from core.engine.inbox import attachments, info_commands, start_run
from core.engine.limits import Declined
from core.engine.outbox import phase_posts
from core.engine.run.session import Session
from core.engine.run.transitions import apply
from core.flow.run import Choice, Ended, Outcome, Waiting, Working
from core.flow.signals import Decision, Reopen, Steer, Stop
from core.store.documents import Arrival, SideTask, StoredRun

_DECIDING = (Verb.APPROVE, Verb.REJECT, Verb.REVISE, Verb.CONTINUE)


def _unfinished(record: StoredRun | None) -> Ended | None:
    """How the run ended, if `retry` can take it up."""
    state = record.run.state if record else None
    return state if isinstance(state, Ended) and state.outcome is not Outcome.SUCCEEDED else None


class Conversation:
    """Handles one arrival."""

    def __init__(self, session: Session, arrival: Arrival, interrupt: Callable[[], Awaitable[None]]) -> None:
        self._session = session
        self._arrival = arrival
        self._author = arrival.event.author
        self._interrupt = interrupt
        self._words = session.words

    def reply(self, post: Post | str) -> None:
        post = Post(id="", text=post) if isinstance(post, str) else post
        self._session.post(post.model_copy(update={"id": digest(self._arrival.event.id, "reply")}))

    async def handle(self) -> None:
        event, session = self._arrival.event, self._session
        try:
            if isinstance(event, Message):
                self._words = Words(commands.guess_language(event.text) or session.thread.language)
            if refusal := session.services.access.refusal(event, event.address.channel):
                raise Declined(self._words(f"refusal.{refusal}", server=event.server, user=event.author.id))
            await (self._click(event) if isinstance(event, Click) else self._message(event))
        except Declined as declined:
            self.reply(str(declined))

    async def _click(self, click: Click) -> None:
        token, record = Token.parse(click.token), self._session.record
        state = record and record.run.state
        if not (token and record and isinstance(state, Waiting)):
            raise Declined(self._words("reply.stale"))
        if (token.run, token.number) != (record.id, state.number):
            raise Declined(self._words("reply.stale"))
        await self._decide(record, state, token.choice, click.feedback.strip())

    async def _message(self, message: Message) -> None:
        if message.hidden:
            raise Declined(self._words("reply.hidden"))
        if (size := len(message.text)) > limits.MESSAGE_CHARACTERS:
            raise Declined(
                self._words("refusal.message", size=f"{size:,}", limit=f"{limits.MESSAGE_CHARACTERS:,}")
            )
        command, record = commands.parse(message.text), self._session.record
        waiting = record is not None and isinstance(record.run.state, Waiting)
        if command is None or (command.verb is Verb.REVISE and command.argument and not waiting):
            await self._free_text(message)  # "Revise the README" is a task where nothing can be revised.
            return
        self._words = Words(command.language or self._session.thread.language)
        if command.verb in _DECIDING:
            await self._typed_decision(message, command)
        elif command.verb is Verb.STOP:
            await self._stop()
        elif command.verb is Verb.RETRY:
            await self._retry(message)
        else:
            self.reply(await info_commands.answer(self._session, message, command, self._words))

    async def _free_text(self, message: Message) -> None:
        session, record = self._session, self._session.record
        level, task = commands.split_level(message.text)
        if not any(map(str.isprintable, "".join(task.split()))) and not message.attachments:
            raise Declined(self._words("reply.empty"))
        state = record and record.run.state
        if record and isinstance(state, Working) and self._refusal(record):
            raise Declined(self._words("reply.busy"))
        if isinstance(state, Waiting) and commands.is_near_approval(task):
            label = self._words(f"choice.{state.choices[0]}")
            raise Declined(self._words("reply.hint", label=label, command=label.lower()))

        enclosures = await attachments.download(session, message, self._words)
        if record and isinstance(state, Working):
            reads_only = record.run.estimate and not record.run.changes
            apply(session, Steer(enclosures.mentioned_in(task)))
            enclosures.notices.append(self._words("reply.steered_reading" if reads_only else "reply.steered"))
        elif record and isinstance(state, Waiting):
            session.thread.asides.append(
                SideTask(
                    id=digest(message.id, "aside"),
                    run=record.id,
                    asker=self._author.id,
                    language=self._words.language,
                    question=enclosures.mentioned_in(task),
                )
            )
        else:
            session.thread.language = self._words.language
            await start_run.start_run(
                session, message, task or enclosures.mentioned_in("").strip(), level, enclosures
            )
        self._keep(enclosures)

    def _keep(self, enclosures: attachments.Downloads) -> None:
        enclosures.stage(self._session)
        if enclosures.notices:
            self.reply(lines(*enclosures.notices))

    async def _typed_decision(self, message: Message, command: Command) -> None:
        session, record = self._session, self._session.record
        if not (record and record.checkpoint and isinstance(waiting := record.run.state, Waiting)):
            ended = _unfinished(await start_run.latest_task(session))
            retry = phase_posts.how_to_retry(session, ended, self._words) if ended else None
            raise Declined(lines(self._words("reply.nothing_waiting"), retry))
        if self._arrival.at < record.checkpoint.at:  # Its author cannot have seen this version.
            raise Declined(self._words("reply.too_early"))
        self._require_authority(record, Choice(command.verb))
        enclosures = await attachments.download(session, message, self._words)
        await self._decide(
            record, waiting, Choice(command.verb), enclosures.mentioned_in(command.argument).strip()
        )
        self._keep(enclosures)

    async def _decide(self, record: StoredRun, waiting: Waiting, choice: Choice, feedback: str) -> None:
        self._require_authority(record, choice)
        if choice not in waiting.choices:
            labels = (code(self._words(f"choice.{offered}").lower()) for offered in waiting.choices)
            raise Declined(self._words("reply.wrong_choice", choices=" / ".join(labels)))
        if choice is Choice.REVISE and not feedback:
            raise Declined(self._words("reply.needs_feedback"))
        apply(self._session, Decision(waiting.number, choice, feedback), by=await self._name(self._author))

    async def _stop(self) -> None:
        session, record = self._session, self._session.record
        active = record if record and not isinstance(record.run.state, Ended) else None
        if not active and not session.thread.asides:
            raise Declined(self._words("reply.nothing_to_stop"))
        if active:
            self._require_authority(active)
        await self._interrupt()
        name = await self._name(self._author) if active and active.checkpoint else ""
        if session.thread.asides:  # With its id, this takes the place of any preview of the answer.
            session.post(Post(id=session.thread.asides[0].id, text=self._words("reply.dropped")))
            session.thread.asides.clear()
        if active:
            apply(session, Stop(), by=name)

    async def _retry(self, message: Message) -> None:
        session = self._session
        record = await start_run.latest_task(session)
        if not (record and (ended := _unfinished(record))):
            raise Declined(self._words("reply.nothing_to_retry"))
        self._require_authority(record)
        if ended.reopens:
            if record is not session.record:
                session.thread.run = session.thread.worked[record.workspace] = record.id
                await session.load()
            apply(session, Reopen())
            return
        run = record.run
        level = run.level if run.estimate else run.chosen_level
        enclosures = attachments.Downloads(openings=record.background.attachments)
        again = await start_run.start_run(session, message, run.request, level, enclosures)
        # The task is still the requester's, whoever retries it, so self-approval cannot be dodged this way.
        again.requester, again.run.instructions = record.requester, run.instructions

    def _refusal(self, record: StoredRun, choice: Choice | None = None) -> str | None:
        return self._session.services.access.refusal_to_decide(self._author, record.requester.id, choice)

    def _require_authority(self, record: StoredRun, choice: Choice | None = None) -> None:
        if refusal := self._refusal(record, choice):
            raise Declined(self._words(f"refusal.{refusal}"))

    async def _name(self, person: Person) -> str:
        try:
            return await self._session.services.platforms[self._session.address.platform].name_of(person)
        except PlatformError:
            return person.name or person.id
