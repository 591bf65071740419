"""Takes the engine's place behind a real gateway."""

from core.chat.posts import Form
from tests.waiting import eventually

OPENS_A_FORM = "revise"
"""A button's token."""


class Recorder:
    """A reception that keeps what it is given, after failing as often as it is told to."""

    def __init__(self, chat, adapter):
        self._chat = chat
        self.adapter = adapter
        self.events = []
        self.failures = 0

    async def accept(self, event):
        if self.failures:
            self.failures -= 1
            raise ConnectionError("The store is away.")
        self.events.append(event)

    def form_for(self, token):
        form = Form(title="What should change in this plan?", label="Feedback", submit="Send")
        return form if token == OPENS_A_FORM else None

    async def next(self):
        await eventually(lambda: self.events)
        return self.events.pop(0)

    async def heard(self):
        """The distinct events since the last call, once all are acknowledged. Only Slack can tell that."""
        await self._chat.settled()
        events, self.events = self.events, []
        return list(dict.fromkeys(events))
