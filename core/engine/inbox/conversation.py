"""What each message and click does to its thread."""

from collections.abc import Awaitable, Callable

from core.chat import commands, decisions
from core.chat.commands import Command, Verb
from core.chat.events import Click, Message, digest
from core.chat.posts import Post
from core.engine import limits
from core.engine.inbox import (
    apps,
    attachments,
    closing,
    info_commands,
    shown,
    start_run,
    suggestions,
    thread_history,
)
from core.engine.inbox.deciding import Decider, Incomplete
from core.engine.limits import Declined
from core.engine.services import Services
from core.engine.thread.change import Change
from core.engine.thread.earlier_runs import latest_task
from core.flow.checkpoints import Choice, Question
from core.flow.run import Ended, Outcome, Run, Waiting, Working
from core.flow.signals import Remark, Reopen, Steer, Stop
from core.flow.sizing import Level
from core.store.documents import Arrival, SideTask, StoredRun
from core.views import endings
from core.wording import Words
from core.wording.markdown import lines

_DECIDING = (Verb.APPROVE, Verb.REJECT, Verb.REVISE, Verb.CONTINUE)


def _unfinished(stored: StoredRun | None) -> Ended | None:
    """How the run ended, if `retry` can take it up."""
    state = stored.run.state if stored else None
    return state if isinstance(state, Ended) and state.outcome is not Outcome.SUCCEEDED else None


def _could_set_to_work(arrival: Arrival) -> bool:
    """Whether it is a person's message that, once the run has ended, would start or reopen one."""
    if not isinstance(message := arrival.event, Message) or message.author.bot:
        return False
    command = commands.parse(message.text)
    return not (command and _applies(command, message, None)) or command.verb is Verb.RETRY


def _applies(command: Command, message: Message, run: Run | None) -> bool:
    """Whether words that read as a command are one, given what came with them and what the run is doing."""
    waiting = run.state if run and isinstance(run.state, Waiting) else None
    if waiting and isinstance(question := waiting.subject, Question) and command.verb is not Verb.STOP:
        is_option = message.text.strip().casefold() in map(str.casefold, question.options)
        if is_option or command.verb in (*_DECIDING, Verb.RETRY, Verb.USE):
            return False
    brought = {quote.kind for quote in message.quotes if not quote.own} - {"preview"}
    match command.verb:
        case Verb.REVISE:  # "Revise the README" is a task where nothing can be revised.
            return bool(waiting or not command.argument)
        case Verb.REMEMBER:
            return not (waiting and command.argument) and not (message.attachments or brought - {"reply"})
        case Verb.USE:  # Elsewhere "use 2" is steering, or a task.
            return bool(run and run.attempts > 1 and command.argument.isdecimal())
        case Verb.HELP:
            return not (message.attachments or brought)
    return True


class Conversation:
    """Handles one arrival."""

    def __init__(
        self, change: Change, services: Services, arrival: Arrival, interrupt: Callable[[], Awaitable[None]]
    ) -> None:
        assert isinstance(arrival.event, Message | Click)
        self._change = change
        self._services = services
        self._arrival = arrival
        self._event = arrival.event
        self._author = arrival.event.author
        self._interrupt = interrupt
        self._words = change.words

    def reply(self, post: Post | str) -> None:
        post = Post(id="", text=post) if isinstance(post, str) else post
        self._change.post(post.model_copy(update={"id": digest(self._arrival.event.id, "reply")}))

    async def handle(self) -> None:
        event, change = self._event, self._change
        if isinstance(event, Message):
            if event.author.bot:
                await apps.handle(change, self._services, event)
                return
            self._words = Words(commands.guess_language(event.text) or change.thread.language)
        if refusal := self._services.access.refusal(event, event.address.channel):
            self.reply(self._words(f"refusal.{refusal}", server=event.server, user=event.author.id))
            return
        card_refused = await self._card_was_refused()
        try:
            await (self._click(event) if isinstance(event, Click) else self._message(event))
        except Declined as declined:
            self.reply(str(declined))
            card_refused |= isinstance(declined, Incomplete)
        if card_refused:
            change.post_card_again()

    async def _card_was_refused(self) -> bool:
        change = self._change
        if not (checkpoint := change.stored and change.stored.checkpoint):
            return False
        receipt = await shown.receipt_for(self._services.store, change.address.key, checkpoint)
        return receipt is not None and receipt.state == "refused"

    def _decider(self, stored: StoredRun) -> Decider:
        return Decider(self._change, self._services, stored, self._arrival, self._words)

    @property
    def _closer(self) -> closing.Closer:
        return closing.Closer(self._change, self._services, self._author, self._words)

    async def _click(self, click: Click) -> None:
        change, stored = self._change, self._change.stored
        if click.token.startswith(closing.TOKEN):
            await self._closer.click(click)
            return
        if stored is None:
            raise Declined(self._words("reply.stale"))
        if suggestions.TOKEN.fullmatch(click.token):
            await suggestions.take(change, stored, self._decider(stored), click, self._words)
            return
        decider = self._decider(stored)
        waiting, choice, said = decider.read_click(click)
        if said and not decider.may_decide:
            await self._suggest(stored, said)
        else:
            await decider.decide(waiting, choice, said)

    async def _suggest(self, stored: StoredRun, text: str) -> None:
        downloads = attachments.Downloads()
        if isinstance(self._event, Message):
            downloads = await attachments.download(self._change, self._services, self._event, self._words)
        said = lines(text, downloads.material(own_posts=False))
        await suggestions.keep(self._change, stored, self._decider(stored), said, self._words)
        self._keep(downloads)

    async def _message(self, message: Message) -> None:
        if message.hidden:
            raise Declined(self._words("reply.hidden"))
        if (size := len(message.text)) > limits.MESSAGE_CHARACTERS:
            raise Declined(
                self._words("refusal.message", size=f"{size:,}", limit=f"{limits.MESSAGE_CHARACTERS:,}")
            )
        command, stored = commands.parse(message.text), self._change.stored
        if command is None or not _applies(command, message, stored.run if stored else None):
            await self._free_text(message)
            return
        self._words = Words(command.language or self._change.thread.language)
        if command.verb is Verb.CLOSE:
            await self._closer.ask(message)
        elif command.verb in (Verb.APPROVE, Verb.REJECT) and (card := self._closer.only_open_card):
            await self._closer.decide(card, confirmed=command.verb is Verb.APPROVE)
        elif command.verb in _DECIDING:
            await self._typed_decision(message, command)
        elif command.verb is Verb.STOP:
            await self._stop()
        elif command.verb is Verb.RETRY:
            await self._retry(message)
        elif command.verb is Verb.USE and stored:
            await self._decider(stored).use(int(command.argument))
        else:
            self.reply(
                await info_commands.answer(self._change, self._services, message, command, self._words)
            )

    async def _free_text(self, message: Message) -> None:
        stored = self._change.stored
        level, task = commands.split_level(message.text)
        shows = message.attachments or message.quotes or (message.title and not stored)
        if not (any(map(str.isprintable, "".join(task.split()))) or shows):
            raise Declined(self._words("reply.empty"))
        if stored and isinstance(stored.run.state, Working):
            await self._steer(stored, message, task)
        elif stored and isinstance(waiting := stored.run.state, Waiting):
            await self._at_checkpoint(stored, waiting, message, message.text.strip())
        else:
            await self._start(message, task, level)

    async def _start(self, message: Message, task: str, level: Level | None) -> None:
        change = self._change
        downloads = await attachments.download(change, self._services, message, self._words)
        change.thread.language = self._words.language
        await start_run.start_run(
            change, self._services, message, downloads.as_request(task), level, downloads
        )
        self._keep(downloads)

    async def _steer(self, stored: StoredRun, message: Message, text: str) -> None:
        if not self._decider(stored).may_decide:
            await self._suggest(stored, text)
            return
        downloads = await attachments.download(self._change, self._services, message, self._words)
        await thread_history.catch_up(self._change, self._services, message, downloads, self._words)
        reads_only = stored.run.estimate and not stored.run.changes
        self._change.apply(Steer(downloads.mentioned_in(text)), by=self._author)
        downloads.notices.append(self._words("reply.steered_reading" if reads_only else "reply.steered"))
        self._keep(downloads)

    async def _at_checkpoint(self, stored: StoredRun, waiting: Waiting, message: Message, text: str) -> None:
        change, decider = self._change, self._decider(stored)
        if isinstance(question := waiting.subject, Question):
            await self._decide(
                stored, waiting, message, Choice.ANSWER, decisions.typed_answer(question, text)
            )
            return
        if commands.is_near_approval(text):
            label = self._words(f"choice.{waiting.choices[0]}")
            raise Declined(self._words("reply.hint", label=label, command=label.lower()))
        if text and not (decider.may_decide or commands.is_question(text)):
            await self._suggest(stored, text)
            return
        downloads = await attachments.download(change, self._services, message, self._words)
        await thread_history.catch_up(change, self._services, message, downloads, self._words)
        said = downloads.mentioned_in(text)
        if remark := said if decider.may_decide else attachments.as_material(downloads.talk):
            change.apply(Remark(remark), by=self._author)
        change.thread.side_tasks.append(
            SideTask(
                id=digest(message.id, "side task"),
                run=stored.id,
                asker=self._author.id,
                language=self._words.language,
                question=said,
            )
        )
        self._keep(downloads)

    def _keep(self, downloads: attachments.Downloads) -> None:
        downloads.stage(self._change)
        if downloads.notices:
            self.reply(lines(*downloads.notices))

    async def _typed_decision(self, message: Message, command: Command) -> None:
        change, stored = self._change, self._change.stored
        if not (stored and stored.checkpoint and isinstance(waiting := stored.run.state, Waiting)):
            ended = _unfinished(await latest_task(change.stored, self._services.store))
            retry = endings.how_to_retry(ended, self._services.retry_by, self._words) if ended else None
            raise Declined(lines(self._words("reply.nothing_waiting"), retry))
        await self._decide(stored, waiting, message, Choice(command.verb), command.argument)

    async def _decide(
        self, stored: StoredRun, waiting: Waiting, message: Message, choice: Choice, said: str
    ) -> None:
        decider = self._decider(stored)
        if said and not decider.may_decide:
            await self._suggest(stored, said)
            return
        if not await decider.saw_card():
            if said:  # It was meant for the run, if not for this card.
                self._change.apply(Remark(said), by=self._author)
            raise Declined(self._words("reply.too_early"))
        await decider.require_authority(choice)
        downloads = await attachments.download(self._change, self._services, message, self._words)
        if said:
            await thread_history.catch_up(self._change, self._services, message, downloads, self._words)
        material = downloads.material(own_posts=bool(said) and choice is Choice.REVISE)
        await decider.decide(waiting, choice, said or material)
        if said and material:  # Apart, because the words may be a branch's name, and the card quotes them.
            self._change.apply(Steer(material), by=self._author)
        self._keep(downloads)

    async def _stop(self) -> None:
        change, stored = self._change, self._change.stored
        active = stored if stored and not isinstance(stored.run.state, Ended) else None
        if not active and not change.thread.side_tasks:
            raise Declined(self._words("reply.nothing_to_stop"))
        if active:
            await self._decider(active).require_authority()
        await self._interrupt()
        by = await self._decider(active).person() if active and active.checkpoint else self._author
        if change.thread.side_tasks:  # With its id, this takes the place of any preview of the answer.
            change.post(Post(id=change.thread.side_tasks[0].id, text=self._words("reply.dropped")))
            change.thread.side_tasks.clear()
        if active:
            for arrival in list(filter(_could_set_to_work, change.thread.deferred)):
                change.thread.deferred.remove(arrival)
                change.post(Post(id=digest(arrival.event.id, "reply"), text=self._words("reply.dropped")))
            change.apply(Stop(), by=by)

    async def _retry(self, message: Message) -> None:
        change = self._change
        stored = await latest_task(change.stored, self._services.store)
        if not (stored and (ended := _unfinished(stored))):
            raise Declined(self._words("reply.nothing_to_retry"))
        await self._decider(stored).require_authority()
        if ended.reopens or ended.resumes:
            if stored is not change.stored:
                await change.return_to(stored)
            change.apply(Reopen(), by=self._author)
            return
        downloads = attachments.Downloads(openings=dict(stored.background.attachments))
        await start_run.start_again(change, self._services, message, stored, downloads)
        self._keep(downloads)
