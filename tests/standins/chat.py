"""What the Slack and Discord stand-ins have in common, so that one suite can drive both."""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass, field


@dataclass
class Sent:
    """A person's message."""

    id: str
    thread: str
    """The thread that it is in, or that a reply to it would open."""
    reactions: list = field(default_factory=list)
    """The bot's reactions to it, as emoji characters."""


@dataclass
class Shown:
    """One of the bot's messages as people see it now. Edits change it in place."""

    id: str
    thread: str
    text: str = ""
    """Title, body and footer, in the platform's markup, joined by newlines."""
    buttons: list = field(default_factory=list)
    """Labels."""
    files: dict = field(default_factory=dict)
    marker: str = ""
    """The marker or nonce that it was sent with."""
    versions: list = field(default_factory=list)
    """Every text it has had, the current one last."""


class ChatStandIn(ABC):
    """Use as `async with`. People and channels are named ("ana", "dev"); `id_of` gives the platform's id.

    People: ana, ben and cleo are members, and cleo is in the group or role "leads". "outsider" is from
    another organisation or shares no server. "robot" is another bot. Channels: "dev" and "ops".
    """

    def __init__(self):
        self.shown = []
        self.violations = []
        """Each request that broke one of the platform's limits or rules."""
        self.pings = []
        """Each mention in the bot's messages that would have notified someone."""
        self.departed = set()
        """The names of those who have left the team."""
        self._change = asyncio.Event()

    def changed(self):
        """Stand-ins call this whenever something that a test may wait for has happened."""
        self._change.set()
        self._change = asyncio.Event()

    async def until(self, condition, timeout=30):
        async with asyncio.timeout(timeout):
            while not (result := condition()):
                await self._change.wait()
        return result

    def posts(self, thread):
        return [message for message in self.shown if message.thread == thread]

    def transcript(self, thread):
        return "\n---\n".join(
            "\n".join([message.text, *(f"[{name}]" for name in [*message.buttons, *message.files])])
            for message in self.posts(thread)
        )

    async def wait_for(self, thread, text="", *, button=None, timeout=30):
        """The thread's latest message that holds the text and the button."""

        def found():
            matches = (m for m in reversed(self.posts(thread)) if text in m.text)
            return next((m for m in matches if button is None or button in m.buttons), None)

        try:
            return await self.until(found, timeout)
        except TimeoutError:
            raise AssertionError(f"No {text!r} [{button}] in:\n{self.transcript(thread)}") from None

    @property
    @abstractmethod
    def env(self):
        """The settings that point a bot at this stand-in."""

    @property
    @abstractmethod
    def connections(self):
        """How many sockets are ready for events."""

    @abstractmethod
    def id_of(self, name):
        """The id of a person, channel, group or (Discord) "server"."""

    @abstractmethod
    async def say(
        self, text, *, user="ana", channel="dev", thread=None, mention=True, direct=False, files=None
    ):
        """Send a message and return its `Sent`.

        The bot's mention goes where the text has `@bot`, or else first. `files` maps names to bytes.
        """

    @abstractmethod
    async def forward(self, sent, comment, **options):
        """Pass a message on with a comment, which `say` sends with the options. Returns the comment."""

    @abstractmethod
    async def edit(self, sent, addition):
        """Add text to a message. `@bot` in it is the bot's mention."""

    @abstractmethod
    def link_to(self, sent):
        """The URL that "Copy link" gives."""

    @abstractmethod
    def restrict(self, channel, members):
        """Let only these people, and the bot, see a channel."""

    @abstractmethod
    async def click(self, message, label, *, user="ana", feedback=None):
        """Press a button that the message has or once had, and fill in the form if `feedback` is given.

        Raises `TimeoutError` if the bot has not acknowledged it within 3 seconds.
        """

    @abstractmethod
    async def react(self, message, emoji, *, user="ana"):
        """React with an emoji character, with or without a skin tone."""

    @abstractmethod
    async def replay(self, sent):
        """Deliver a person's message again, as the platform does."""

    @abstractmethod
    async def drop_sockets(self):
        """Close every socket without warning."""

    @abstractmethod
    def silence_sockets(self):
        """Leave the present sockets open but dead: nothing is sent or answered on them."""

    @abstractmethod
    def fail_posts(self, status, times=1):
        """Answer the next posts, edits or uploads with 429 or 500, without applying them."""

    @abstractmethod
    def lose_replies(self, times=1):
        """Apply the next posts or uploads, then close the connection instead of answering."""
