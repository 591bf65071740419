"""A message's attachments: their limits, their download, and what a model is first shown of each."""

import asyncio
import re
from dataclasses import dataclass, field
from functools import partial

from core.chat.events import Message
from core.chat.markdown.text import code
from core.chat.platform import PlatformError, patiently
from core.chat.wording import Words
from core.engine import limits
from core.engine.limits import Declined
from core.engine.run.session import Session
from core.models.turns import Tier
from core.workspace.copies.attachments import attachment_path
from core.workspace.text import as_text, clip

OPENING_CHARACTERS = 3_000
# Known by content: a provider refuses a mislabelled image, and with it every later call of the thread.
IMAGE_TYPES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


@dataclass
class Downloads:
    """A message's attachments, downloaded but not yet staged."""

    files: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    openings: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def stage(self, session: Session) -> None:
        for name, (media_type, content) in self.files.items():
            session.thread.attachments[name] = media_type
            session.batch.attachment(name, content)

    def mentioned_in(self, text: str) -> str:
        return "\n".join([text, *(f"(attached: {path})" for path in self.openings)])


async def download(session: Session, message: Message, words: Words) -> Downloads:
    _check_limits(session, message, words)
    platform, enclosures = session.services.platforms[message.address.platform], Downloads()
    for attachment in message.attachments:
        try:
            content = await patiently(partial(platform.download, attachment))
        except PlatformError as error:
            raise Declined(str(error)) from error
        name, copies = attachment.name, 1
        while name in session.thread.attachments or name in enclosures.files:
            copies += 1
            name = f"{copies}-{attachment.name}"
        image = next((kind for kind, magic in IMAGE_TYPES.items() if re.match(magic, content, re.S)), "")
        enclosures.files[name] = (image, content)
        opening, notice = _of_image(session, content) if image else await asyncio.to_thread(_of_text, content)
        enclosures.openings[attachment_path(name)] = opening
        if notice:
            enclosures.notices.append(words(notice, name=code(name), limit=limits.IMAGE_MB))
    return enclosures


def _check_limits(session: Session, message: Message, words: Words) -> None:
    count = len(message.attachments)
    if count > limits.ATTACHMENTS:
        raise Declined(words("refusal.attachments", size=count, limit=limits.ATTACHMENTS))
    if count + len(session.thread.attachments) > limits.THREAD_ATTACHMENTS:
        raise Declined(words("refusal.thread_attachments", limit=limits.THREAD_ATTACHMENTS))
    for attachment in message.attachments:
        if (size := attachment.size / 2**20) > limits.ATTACHMENT_MB:
            name, limit = code(attachment.name), limits.ATTACHMENT_MB
            shown = f"{max(size, limit + 0.1):.1f}"  # Rounding must not make it look as if it fits.
            raise Declined(words("refusal.attachment", name=name, size=shown, limit=limit))


def _of_image(session: Session, content: bytes) -> tuple[str, str | None]:
    """What the model is told, and the key of any notice for the thread."""
    if not session.services.models.sees(Tier.STANDARD):
        return "(an image, which you cannot see)", "reply.blind"
    if len(content) > limits.IMAGE_MB * 2**20:
        return "(an image, too large to show you)", "reply.large_image"
    return "(an image)", None


def _of_text(content: bytes) -> tuple[str, str | None]:
    if (text := as_text(content)) is None:
        return "(a binary file)", "reply.binary"
    return clip("\n".join(text.splitlines()), OPENING_CHARACTERS) or "(an empty file)", None
