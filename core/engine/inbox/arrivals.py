"""Hands each entry of a thread's inbox to whatever deals with it."""

import logging
from collections.abc import Awaitable, Callable

from redis.exceptions import RedisError

from core.chat import commands
from core.chat.commands import Verb
from core.chat.events import Click, Message, digest
from core.chat.posts import Post
from core.engine import limits
from core.engine.inbox import notices
from core.engine.inbox.conversation import Conversation
from core.engine.limits import Declined
from core.engine.services import Services
from core.engine.thread.change import Change
from core.store.documents import Arrival, ReceiptStored, Thread
from core.store.leases import Fenced
from core.store.run_requests import Notice, RunRequest

log = logging.getLogger(__name__)


async def handle(
    change: Change,
    services: Services,
    arrival: Arrival,
    interrupt: Callable[[], Awaitable[None]],
    resumes: int,
) -> None:
    """`interrupt` ends the step in progress. `resumes` counts the workers that died here in a row."""
    try:
        if resumes > limits.RESUMES + 1:
            raise Declined(change.words("fault.resumes", count=resumes))
        if reply := await _dispatch(change, services, arrival, interrupt):
            _reply(change, arrival, reply)
    except Declined as declined:
        _reply(change, arrival, str(declined))
    except (Fenced, RedisError):
        raise
    except Exception as error:
        log.exception("An event could not be handled")
        _reply(change, arrival, change.words("fault.internal", kind=type(error).__name__))


def waits_for_receipt(arrival: Arrival, thread: Thread) -> bool:
    """Any message but `stop` may decide the card. A click proves that it was shown, but overtakes nothing."""
    if isinstance(event := arrival.event, Message):
        return _verb(event) is not Verb.STOP
    return isinstance(event, Click) and bool(thread.deferred)


async def _dispatch(
    change: Change, services: Services, arrival: Arrival, interrupt: Callable[[], Awaitable[None]]
) -> str | None:
    match event := arrival.event:
        case Notice():
            notices.post_notice(change, event)
        case ReceiptStored():
            pass
        case RunRequest():
            change.thread.requests.append(event)
        case Click() if event.token.startswith(notices.OFFER):
            return await notices.take_offer(change, services, event)
        case _ if change.stored and change.stored.delivering and _verb(event) is not Verb.STATUS:
            # An approved delivery is never left half done, and what is said meanwhile is about its result.
            if _verb(event) is Verb.STOP:
                return change.words("fault.delivering")
            change.thread.deferred.append(arrival)
        case _:
            await Conversation(change, services, arrival, interrupt).handle()
    return None


def _verb(event: Message | Click) -> Verb | None:
    command = commands.parse(event.text) if isinstance(event, Message) else None
    return command.verb if command else None


def _reply(change: Change, arrival: Arrival, text: str) -> None:
    change.post(Post(id=digest(arrival.event.id, "reply"), text=text))
