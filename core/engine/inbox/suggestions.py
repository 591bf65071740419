"""Keeps the feedback of people who may not decide, and offers it to those who may."""

import re

from core.chat.events import Click
from core.chat.markdown.text import code_block, literal, paragraphs
from core.chat.posts import Button, Post
from core.chat.wording import Words
from core.engine.inbox.deciding import Decider
from core.engine.limits import Declined
from core.engine.run.session import Session
from core.engine.run.transitions import apply
from core.flow.checkpoints import Question
from core.flow.run import Choice, Ended, Waiting, Working
from core.flow.signals import Remark, Steer
from core.store.documents import StoredRun, Suggestion
from core.store.run_requests import RunRequest

MOST = 10
CHARACTERS = 1_500
"""It is shown whole, in one message, since whoever takes it up answers for all of it."""
TOKEN = re.compile(r"suggestion:([0-9a-f]+):(\d+):(\d+)")
"""The run, the suggestion, and the number of the question that it answers, or 0."""


async def keep(session: Session, record: StoredRun, decider: Decider, text: str, words: Words) -> None:
    refusal = await decider.refusal() or ""
    if not text or len(text) > CHARACTERS or len(record.suggestions) >= MOST:
        too_much = text and words("suggestion.not_kept", most=MOST, characters=f"{CHARACTERS:,}")
        raise Declined(paragraphs(refusal, too_much))
    record.suggestions.append(Suggestion(author=await decider.name(), text=text))
    index, state = len(record.suggestions) - 1, record.run.state
    answers = state.number if isinstance(state, Waiting) and isinstance(state.subject, Question) else 0
    button = Button(label=words("suggestion.use"), token=f"suggestion:{record.id}:{index}:{answers}")
    post = _post(record, index, words)
    session.post(post.model_copy(update={"text": paragraphs(refusal, post.text), "buttons": (button,)}))


async def take(session: Session, record: StoredRun, decider: Decider, click: Click, words: Words) -> None:
    """The suggestion then counts as if whoever pressed its button had said it."""
    found = TOKEN.fullmatch(click.token)
    assert found
    index, answers = int(found[2]), int(found[3])
    if found[1] != record.id or index >= len(record.suggestions) or record.suggestions[index].taken:
        raise Declined(words("reply.stale"))
    await decider.require_authority()
    suggestion, taken = record.suggestions[index], words("suggestion.taken", name=await decider.name())
    suggestion.taken = True
    session.post(_post(record, index, words).model_copy(update={"footer": taken}))
    match record.run.state:
        case Working():
            apply(session, Steer(suggestion.text))
        case Waiting() as waiting if waiting.number == answers:
            await decider.decide(waiting, Choice.ANSWER, suggestion.text)
        case Waiting() as waiting if Choice.REVISE in waiting.choices:
            await decider.decide(waiting, Choice.REVISE, suggestion.text)
        case Waiting():
            apply(session, Remark(suggestion.text))
        case Ended():
            request = RunRequest(
                id=click.id,
                address=click.address,
                author=click.author,
                text=suggestion.text,
                workspace=record.workspace,
            )
            session.thread.requests.append(request)


def _post(record: StoredRun, index: int, words: Words) -> Post:
    suggestion = record.suggestions[index]
    heading = words("suggestion.kept", name=literal(suggestion.author))
    return Post(id=f"{record.id}:suggestion:{index}", text=paragraphs(heading, code_block(suggestion.text)))
