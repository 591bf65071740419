"""What every part of taking a message in shares: declining it, and asking the platform for more of it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from core.chat.platform import TryAgain

T = TypeVar("T")


class Declined(Exception):
    """The message cannot be taken. Says why, in words for its author."""


async def patiently(call: Callable[[], Awaitable[T]]) -> T:
    for pause in (0.5, 2):
        try:
            return await call()
        except TryAgain as error:
            await asyncio.sleep(min(error.after or pause, 5))
    return await call()
