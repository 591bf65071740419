"""What each message and click does to its thread."""

from collections.abc import Awaitable, Callable

from core.chat import commands, decisions
from core.chat.commands import Command, Verb
from core.chat.events import Click, Message, digest
from core.chat.markdown.text import lines
from core.chat.posts import Post
from core.chat.wording import Words
from core.engine import limits
from core.engine.inbox import apps, attachments, info_commands, shown, start_run, suggestions, thread_history
from core.engine.inbox.deciding import Decider, Incomplete
from core.engine.limits import Declined
from core.engine.outbox import phase_posts
from core.engine.run.session import Session
from core.engine.run.transitions import apply, post_card_again
from core.flow.checkpoints import Question
from core.flow.run import Choice, Ended, Outcome, State, Waiting, Working
from core.flow.signals import Remark, Reopen, Steer, Stop
from core.flow.sizing import Level
from core.store.documents import Arrival, SideTask, StoredRun

_DECIDING = (Verb.APPROVE, Verb.REJECT, Verb.REVISE, Verb.CONTINUE)


def _unfinished(record: StoredRun | None) -> Ended | None:
    """How the run ended, if `retry` can take it up."""
    state = record.run.state if record else None
    return state if isinstance(state, Ended) and state.outcome is not Outcome.SUCCEEDED else None


def _applies(command: Command, message: Message, state: State | None) -> bool:
    """Whether words that read as a command are one, given what came with them and what the run is doing."""
    waiting = state if isinstance(state, Waiting) else None
    if waiting and isinstance(question := waiting.subject, Question) and command.verb is not Verb.STOP:
        is_option = message.text.strip().casefold() in map(str.casefold, question.options)
        if is_option or command.verb in (*_DECIDING, Verb.RETRY):
            return False
    brought = {quote.kind for quote in message.quotes if not quote.own} - {"preview"}
    match command.verb:
        case Verb.REVISE:  # "Revise the README" is a task where nothing can be revised.
            return bool(waiting or not command.argument)
        case Verb.REMEMBER:
            return not (waiting and command.argument) and not (message.attachments or brought - {"reply"})
        case Verb.HELP:
            return not (message.attachments or brought)
    return True


class Conversation:
    """Handles one arrival."""

    def __init__(self, session: Session, arrival: Arrival, interrupt: Callable[[], Awaitable[None]]) -> None:
        assert isinstance(arrival.event, Message | Click)
        self._session = session
        self._arrival = arrival
        self._event = arrival.event
        self._author = arrival.event.author
        self._interrupt = interrupt
        self._words = session.words

    def reply(self, post: Post | str) -> None:
        post = Post(id="", text=post) if isinstance(post, str) else post
        self._session.post(post.model_copy(update={"id": digest(self._arrival.event.id, "reply")}))

    async def handle(self) -> None:
        event, session = self._event, self._session
        if isinstance(event, Message):
            if event.author.bot:
                await apps.handle(session, event)
                return
            self._words = Words(commands.guess_language(event.text) or session.thread.language)
        if refusal := session.services.access.refusal(event, event.address.channel):
            self.reply(self._words(f"refusal.{refusal}", server=event.server, user=event.author.id))
            return
        card_refused = await self._card_was_refused()
        try:
            await (self._click(event) if isinstance(event, Click) else self._message(event))
        except Declined as declined:
            self.reply(str(declined))
            card_refused |= isinstance(declined, Incomplete)
        if card_refused:
            post_card_again(session)

    async def _card_was_refused(self) -> bool:
        session = self._session
        if not (checkpoint := session.record and session.record.checkpoint):
            return False
        receipt = await shown.receipt_for(session.services.store, session.address.key, checkpoint)
        return receipt is not None and receipt.state == "refused"

    def _decider(self, record: StoredRun) -> Decider:
        return Decider(self._session, record, self._arrival, self._words)

    async def _click(self, click: Click) -> None:
        session, record = self._session, self._session.record
        if record is None:
            raise Declined(self._words("reply.stale"))
        if suggestions.TOKEN.fullmatch(click.token):
            await suggestions.take(session, record, self._decider(record), click, self._words)
            return
        decider = self._decider(record)
        waiting, choice, said = decider.read_click(click)
        if said and not decider.may_decide:
            await self._suggest(record, said)
        else:
            await decider.decide(waiting, choice, said)

    async def _suggest(self, record: StoredRun, text: str) -> None:
        downloads = attachments.Downloads()
        if isinstance(self._event, Message):
            downloads = await attachments.download(self._session, self._event, self._words)
        said = lines(text, downloads.material(own_posts=False))
        await suggestions.keep(self._session, record, self._decider(record), said, self._words)
        self._keep(downloads)

    async def _message(self, message: Message) -> None:
        if message.hidden:
            raise Declined(self._words("reply.hidden"))
        if (size := len(message.text)) > limits.MESSAGE_CHARACTERS:
            raise Declined(
                self._words("refusal.message", size=f"{size:,}", limit=f"{limits.MESSAGE_CHARACTERS:,}")
            )
        command, record = commands.parse(message.text), self._session.record
        state = record.run.state if record else None
        if command is None or not _applies(command, message, state):
            await self._free_text(message)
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
        record = self._session.record
        level, task = commands.split_level(message.text)
        if not (any(map(str.isprintable, "".join(task.split()))) or message.attachments or message.quotes):
            raise Declined(self._words("reply.empty"))
        if record and isinstance(record.run.state, Working):
            await self._steer(record, message, task)
        elif record and isinstance(waiting := record.run.state, Waiting):
            await self._at_checkpoint(record, waiting, message, message.text.strip())
        else:
            await self._start(message, task, level)

    async def _start(self, message: Message, task: str, level: Level | None) -> None:
        session = self._session
        downloads = await attachments.download(session, message, self._words)
        session.thread.language = self._words.language
        await start_run.start_run(session, message, downloads.as_request(task), level, downloads)
        self._keep(downloads)

    async def _steer(self, record: StoredRun, message: Message, text: str) -> None:
        if not self._decider(record).may_decide:
            await self._suggest(record, text)
            return
        downloads = await attachments.download(self._session, message, self._words)
        await thread_history.catch_up(self._session, message, downloads, self._words)
        reads_only = record.run.estimate and not record.run.changes
        apply(self._session, Steer(downloads.mentioned_in(text)))
        downloads.notices.append(self._words("reply.steered_reading" if reads_only else "reply.steered"))
        self._keep(downloads)

    async def _at_checkpoint(self, record: StoredRun, waiting: Waiting, message: Message, text: str) -> None:
        session, decider = self._session, self._decider(record)
        if isinstance(question := waiting.subject, Question):
            await self._decide(
                record, waiting, message, Choice.ANSWER, decisions.typed_answer(question, text)
            )
            return
        if commands.is_near_approval(text):
            label = self._words(f"choice.{waiting.choices[0]}")
            raise Declined(self._words("reply.hint", label=label, command=label.lower()))
        if text and not (decider.may_decide or commands.is_question(text)):
            await self._suggest(record, text)
            return
        downloads = await attachments.download(session, message, self._words)
        await thread_history.catch_up(session, message, downloads, self._words)
        said = downloads.mentioned_in(text)
        if remark := said if decider.may_decide else attachments.as_material(downloads.talk):
            apply(session, Remark(remark))
        session.thread.asides.append(
            SideTask(
                id=digest(message.id, "aside"),
                run=record.id,
                asker=self._author.id,
                language=self._words.language,
                question=said,
            )
        )
        self._keep(downloads)

    def _keep(self, downloads: attachments.Downloads) -> None:
        downloads.stage(self._session)
        if downloads.notices:
            self.reply(lines(*downloads.notices))

    async def _typed_decision(self, message: Message, command: Command) -> None:
        session, record = self._session, self._session.record
        if not (record and record.checkpoint and isinstance(waiting := record.run.state, Waiting)):
            ended = _unfinished(await start_run.latest_task(session))
            retry = phase_posts.how_to_retry(session, ended, self._words) if ended else None
            raise Declined(lines(self._words("reply.nothing_waiting"), retry))
        await self._decide(record, waiting, message, Choice(command.verb), command.argument)

    async def _decide(
        self, record: StoredRun, waiting: Waiting, message: Message, choice: Choice, said: str
    ) -> None:
        decider = self._decider(record)
        if said and not decider.may_decide:
            await self._suggest(record, said)
            return
        if not await decider.saw_card():
            if said:  # It was meant for the run, if not for this card.
                apply(self._session, Remark(said))
            raise Declined(self._words("reply.too_early"))
        await decider.require_authority(choice)
        downloads = await attachments.download(self._session, message, self._words)
        if said:
            await thread_history.catch_up(self._session, message, downloads, self._words)
        material = downloads.material(own_posts=bool(said) and choice is Choice.REVISE)
        await decider.decide(waiting, choice, said or material)
        if said and material:  # Apart, because the words may be a branch's name, and the card quotes them.
            apply(self._session, Steer(material))
        self._keep(downloads)

    async def _stop(self) -> None:
        session, record = self._session, self._session.record
        active = record if record and not isinstance(record.run.state, Ended) else None
        if not active and not session.thread.asides:
            raise Declined(self._words("reply.nothing_to_stop"))
        if active:
            await self._decider(active).require_authority()
        await self._interrupt()
        name = await self._decider(active).name() if active and active.checkpoint else ""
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
        await self._decider(record).require_authority()
        if ended.reopens or ended.resumes:
            if record is not session.record:
                session.thread.run = record.id
                if record.base:
                    session.thread.worked[record.work_key] = record.id
                session.start = session.work = session.revised = None
                await session.load()
            apply(session, Reopen())
            return
        run = record.run
        level = run.level if run.estimate else run.chosen_level
        downloads = attachments.Downloads(openings=record.background.attachments)
        again = await start_run.start_run(session, message, run.request, level, downloads)
        self._keep(downloads)
        # The task is still the requester's, whoever retries it, so self-approval cannot be dodged this way.
        again.requester, again.run.instructions = record.requester, run.instructions
        again.run.remarks, again.origin, again.request_id = run.remarks, record.origin, record.request_id
