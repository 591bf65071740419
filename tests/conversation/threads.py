"""A thread as a person takes part in it, and the scripts that take a run to each checkpoint."""

import re

import pytest

from tests import replies
from tests.standins.discord import DiscordStandIn
from tests.standins.slack import SlackStandIn

QUICK_CHECK = "grep -q 'a + b' calc.py"
on_slack = pytest.mark.parametrize("chat", [SlackStandIn], ids=["slack"], indirect=True)
on_discord = pytest.mark.parametrize("chat", [DiscordStandIn], ids=["discord"], indirect=True)


def plain(message):
    """Its text without the emphasis and escapes in which the platforms differ."""
    return re.sub("[*\\\\\u200b]", "", message.text)


def run_id(message):
    return re.search(r"\b[0-9a-f]{10}\b", message.text)[0]


class Thread:
    """Reads the bot's messages in order: each `sees` goes on from where the last one stopped."""

    def __init__(self, chat, sent):
        self.chat = chat
        self.sent = sent
        self.id = sent.thread
        self.card = None
        """The latest message seen that had buttons."""
        self._read = 0

    @property
    def posts(self):
        return self.chat.posts(self.id)

    @property
    def transcript(self):
        return self.chat.transcript(self.id)

    async def _next(self, matches, wanted):
        try:
            message = await self.chat.until(lambda: next(filter(matches, self.posts[self._read :]), None))
        except TimeoutError:
            raise AssertionError(f"No {wanted!r} after message {self._read} of:\n{self.transcript}") from None
        self._read = self.posts.index(message) + 1
        self.card = message if message.buttons else self.card
        return message

    async def sees(self, *texts):
        return await self._next(lambda message: all(text in plain(message) for text in texts), texts)

    async def file(self, suffix=".diff"):
        message = await self._next(lambda m: any(name.endswith(suffix) for name in m.files), suffix)
        return next(iter(message.files.values())).decode()

    async def say(self, text, *answer, **options):
        """Returns the next message that holds the `answer`, if one is given."""
        await self.chat.say(text, thread=self.id, **options)
        return await self.sees(*answer) if answer else None

    async def press(self, label, *answer, **options):
        await self.chat.click(self.card, label, **options)
        return await self.sees(*answer)


class Threads:
    def __init__(self, chat, model):
        self._chat = chat
        self._model = model

    async def open(self, text, *script, **options):
        self._model.script(*script)
        return Thread(self._chat, await self._chat.say(text, **options))

    async def told(self, text, *answer, **options):
        """What the bot answers in a new thread."""
        return await (await self.open(text, **options)).sees(*answer)

    async def at_plan(self, text="Add subtraction", *, size=None, **options):
        estimate = replies.estimate("complex", **size or {})
        thread = await self.open(text, estimate, replies.findings(), replies.plan(), **options)
        await thread.sees("Plan: approve it?")
        return thread

    async def at_delivery(self, text="Add subtraction", edit=replies.ADD_SUBTRACT, **options):
        thread = await self.open(text, replies.estimate("simple"), edit, "Added it.", **options)
        await thread.sees("Ready to deliver")
        return thread

    async def implemented(self, *script, text="Add subtraction", **size):
        """A COMPLEX run whose change the Reviewer has passed. `script` is what follows that."""
        thread = await self.at_plan(text, size=size)
        self._model.script(replies.ADD_SUBTRACT, "Added it.", replies.review(), *script)
        await thread.press("Approve", "Reviewer: PASS")
        return thread


def change(*edits):
    """The script of a SIMPLE run."""
    return replies.estimate("simple"), list(edits), "Done."
