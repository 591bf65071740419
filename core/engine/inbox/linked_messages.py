"""Reads the messages that a message links to, as far as the people concerned may see them."""

import logging
import re
from collections.abc import Sequence
from functools import partial

from core.chat.events import Address, Message, Person, Quote, Said, Unread
from core.chat.platform import Platform, PlatformError, TeamPlatform, patiently

log = logging.getLogger(__name__)

LINKS = 5
"""How many linked messages are read for a mention, and again for the thread above it."""
_URL = re.compile(r"https://[^\s<>()`|]*[^\s<>()`|.,;:!?*_\"']")


async def read_links(
    platform: Platform, address: Address, message: Message | Said, readers: Sequence[Person], limit: int
) -> tuple[list[Quote], list[Unread]]:
    """Up to `limit` of them, and only those that every one of the `readers` may see."""
    quotes: list[Quote] = []
    unread: list[Unread] = []
    if not isinstance(platform, TeamPlatform):
        return quotes, unread
    shown = {quote.url.partition("?")[0] for quote in message.quotes if quote.kind != "preview"}
    tried = 0
    for url in dict.fromkeys(_URL.findall(message.text)):
        if url.partition("?")[0] in shown:
            continue
        if tried == limit:
            break
        try:
            found = [await patiently(partial(platform.linked_message, url, one, address)) for one in readers]
        except PlatformError as error:
            # The thread is not told why: that would show what exists in channels that its people cannot see.
            log.info("Could not read a linked message: %s", error)
            unread.append(Unread(cause="link", name=url))
            tried += 1
            continue
        if said := found[0]:
            quotes.append(said.as_quote("link", url))
            unread += said.unread
            tried += 1
    return quotes, unread
