"""The incoming half: hands each event to the reception, and only then acknowledges it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import discord

from adapters.discord import writing
from adapters.discord.catch_up import CatchUp
from adapters.discord.client import Client
from adapters.discord.connection import Connection
from adapters.discord.faults import ALREADY_ACKNOWLEDGED, UNKNOWN_INTERACTION
from adapters.discord.incoming import PLATFORM, Translator
from core.background import BackgroundTasks
from core.chat.events import Click, Event, Message
from core.chat.platform import EventSink, RecallingSink, Refused

log = logging.getLogger(__name__)

_PERSIST_SECONDS = 600.0
_DRAIN_SECONDS = 2.0
_CLICK_SECONDS = 1.5
"""How long reading a click may hold up its acknowledgement, for which Discord allows three seconds."""
_CLICKS = (discord.InteractionType.component, discord.InteractionType.modal_submit)

Translate = Callable[[], Awaitable[Event | None]]


class DiscordGateway:
    def __init__(self, client: Client, url: str | None, servers: frozenset[str]) -> None:
        self._client = client
        self._servers = servers
        self._catch_up: CatchUp | None = None
        self._connection = Connection(client, url)
        self._translator = Translator(client, servers)
        self._handling = BackgroundTasks("Gave up on a Discord event")
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    @property
    def connected(self) -> bool:
        return self._connection.ready

    async def listen(self, reception: EventSink) -> None:
        self._client.listener = partial(self._route, reception)
        catching_up = BackgroundTasks("Gave up on missed Discord events")
        if isinstance(reception, RecallingSink):
            self._catch_up = CatchUp(self._client, self._servers, reception)
            catching_up.start(self._catch_up.keep())
        try:
            await self._connection.keep()
        finally:
            self._client.listener = None
            await catching_up.cancel()
            await self._handling.wait(_DRAIN_SECONDS)
            await self._handling.cancel()

    def _route(self, reception: EventSink, name: str, args: tuple[Any, ...]) -> None:
        match name, args:
            case "resumed", _:
                self._connection.mark_ready()
            case "connect", _:
                self._connection.mark_ready()
                self._fell_behind()
            case "ready", _ if self._catch_up:  # discord.py may announce no server that came with it.
                self._catch_up.wake()
            case "guild_available", [guild] if self._catch_up:
                self._catch_up.fell_behind(guild.id)
            case "message", [message]:
                forwards = self._translator.forwards_before(message)
                if self._translator.is_addressed(message):
                    translate = partial(self._translator.message, message, forwards)
                    self._handling.start(self._in_turn(reception, message, translate))
            case "raw_message_edit", [edit] if self._translator.is_addressed(edit.message):
                edited = partial(self._translator.edited, edit.message)
                self._handling.start(self._in_turn(reception, edit.message, edited))
            case "interaction", [interaction] if interaction.type in _CLICKS:
                self._handling.start(self._on_click(reception, interaction))
            case "raw_reaction_add", [reaction] if reaction.user_id != self._client.own_id:
                self._handling.start(self._on_reaction(reception, reaction))
            case "guild_join", _ if self._client.private:
                # Someone else may have added it, if the app was made public since the bot started.
                self._client.private = False
                self._handling.start(self._check_privacy())

    async def _in_turn(self, reception: EventSink, message: discord.Message, translate: Translate) -> None:
        # A look-up or a retry must not let a later message overtake this one.
        async with self._turns.setdefault(message.channel.id, asyncio.Lock()):
            if self._catch_up:
                server = message.guild.id if message.guild else None
                # An edited message is an old one, so the socket has not taken over from there.
                first = None if message.edited_at else message.id
                await self._catch_up.before_live_event(server, message.channel.id, first)
            await self._hand_in(reception, translate)

    def _fell_behind(self) -> None:
        if self._catch_up:
            self._catch_up.fell_behind_everywhere()

    async def _on_reaction(self, reception: EventSink, reaction: discord.RawReactionActionEvent) -> None:
        if self._catch_up:
            await self._catch_up.before_live_event(reaction.guild_id, reaction.channel_id)
        await self._hand_in(reception, partial(self._translator.reaction, reaction))

    async def _on_click(self, reception: EventSink, interaction: discord.Interaction) -> None:
        data: Any = interaction.data
        token = data["custom_id"]
        pressed = interaction.type is discord.InteractionType.component
        if pressed and (form := reception.form_for(token)):
            await _respond(partial(interaction.response.send_modal, writing.modal(form, token)))
        else:
            await self._hand_in(reception, partial(self._read_click, interaction))
            await _respond(interaction.response.defer)

    async def _read_click(self, interaction: discord.Interaction) -> Click:
        """A click waits for what its channel missed, such as a `reject`. Its acknowledgement cannot."""
        acknowledging = asyncio.get_running_loop().call_later(
            _CLICK_SECONDS, lambda: self._handling.start(_respond(interaction.response.defer))
        )
        try:
            if self._catch_up and interaction.channel_id:
                await self._catch_up.before_live_event(interaction.guild_id, interaction.channel_id)
            return await self._translator.click(interaction)
        finally:
            acknowledging.cancel()

    async def _hand_in(self, reception: EventSink, translate: Translate) -> None:
        """Discord never delivers an event again, so outlast a restart of the store."""
        deadline, pause = time.monotonic() + _PERSIST_SECONDS, 0.05
        event = None
        while True:
            try:
                if not event:
                    async with self._client.trying("read an event", "View Channels, Read Message History"):
                        event = await translate()
                if isinstance(event, Message) and event.direct and isinstance(reception, RecallingSink):
                    await reception.keep_conversation(PLATFORM, event.address.channel)
                if event:
                    await reception.accept(event)
                return
            except Exception as error:
                if isinstance(error, Refused):
                    raise
                if time.monotonic() > deadline:
                    self._fell_behind()
                    raise
                log.warning("Could not store a Discord event yet: %r", error)
            await asyncio.sleep(pause)
            pause = min(pause * 2, 2.0)

    async def _check_privacy(self) -> None:
        async with self._client.trying("read the app's settings"):
            self._client.private = not (await self._client.application_info()).bot_public


async def _respond(response: Callable[[], Awaitable[object]]) -> None:
    """It is no fault if this replica or another has answered already, or the three seconds have passed."""
    try:
        with suppress(discord.InteractionResponded):
            await response()
    except discord.HTTPException as error:
        if error.code not in (ALREADY_ACKNOWLEDGED, UNKNOWN_INTERACTION):
            raise
