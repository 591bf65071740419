"""The outgoing half: Discord's REST API, with no need for a socket or its cache."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

import discord

from adapters.discord import reading, writing
from adapters.discord.client import CALL_SECONDS, Client
from adapters.discord.dialect import DISCORD
from adapters.discord.faults import THREAD_ARCHIVED, THREAD_EXISTS, UNKNOWN_CHANNEL
from core.chat.events import Address, Attachment, Person, Said, message_id
from core.chat.markdown.layout import lay_out
from core.chat.platform import Refused
from core.chat.posts import Bubble, Part, Post, Upload

_TRANSFER_SECONDS = 120.0
_NONCE_SURELY_LASTS = timedelta(minutes=1)
_TO_POST = (
    "View Channels, Send Messages, Create Public Threads, Send Messages in Threads, Embed Links, Attach Files"
)
_TO_READ = "View Channels, Read Message History"


class DiscordPlatform:
    def __init__(self, client: Client) -> None:
        self._client = client

    def lay_out(self, post: Post) -> Sequence[Part]:
        return lay_out(post, DISCORD)

    async def send(self, address: Address, part: Part, *, again: bool) -> str:
        seconds = _TRANSFER_SECONDS if isinstance(part, Upload) else CALL_SECONDS
        async with self._client.trying("post", _TO_POST, seconds):
            if again and (earlier := await self._find(address, part)):
                return message_id(address.thread, earlier.id)
            # Posting first needs no memory of which threads exist, and only a new one pays extra.
            try:
                return await self._post(address, part)
            except discord.NotFound as error:
                if error.code != UNKNOWN_CHANNEL or address.thread == address.channel:
                    raise
            await self._open_thread(address, part.topic)
            return await self._post(address, part)

    async def edit(self, address: Address, message_id: str, bubble: Bubble) -> None:
        channel, message = reading.ids_in(message_id)
        http, params = self._client.http, writing.request(bubble, new=False)
        async with self._client.trying("edit its message", _TO_POST):
            try:
                await http.edit_message(channel, message, params=params)
            except discord.HTTPException as error:
                if error.code != THREAD_ARCHIVED:
                    raise
                await http.edit_channel(channel, archived=False)
                await http.edit_message(channel, message, params=params)

    async def acknowledge(self, message_id: str) -> None:
        channel, message = reading.ids_in(message_id)
        async with self._client.trying("react", f"{_TO_READ}, Add Reactions"):
            await self._client.http.add_reaction(channel, message, "👀")

    async def history(self, address: Address, before: str, limit: int) -> Sequence[Said]:
        client = self._client
        channel_id, last = reading.ids_in(before)
        channel = client.get_partial_messageable(channel_id)
        async with client.trying("read the thread", _TO_READ):
            if str(channel_id) == address.thread:
                found = [m async for m in channel.history(limit=limit, before=discord.Object(last))]
                messages = [
                    _referred_to(m) if m.type is discord.MessageType.thread_starter_message else m
                    for m in reversed(found)
                ]
            else:
                # Before the message that opens a thread there is only the one that it replies to.
                messages = [_referred_to(await channel.fetch_message(last))][:limit]
            spoken = [message for message in messages if message and reading.is_spoken(message)]
            guild = await self._guild_for(address, spoken)
        return [reading.said(message, guild, client.own_id, client.sees_content) for message in spoken]

    async def download(self, attachment: Attachment) -> bytes:
        channel, holder, file_id = reading.ids_in(attachment.source)
        async with self._client.trying("download the attachment", _TO_READ, _TRANSFER_SECONDS):
            message = await self._client.get_partial_messageable(channel).fetch_message(holder)
            if file := discord.utils.get(message.attachments, id=file_id):
                with suppress(discord.NotFound):
                    return await file.read()
        raise Refused(f"{attachment.name} is no longer on Discord. Attach it again.")

    async def name_of(self, person: Person) -> str:
        if person.name:
            return person.name
        async with self._client.trying("look up a name"):
            return (await self._client.fetch_user(int(person.id))).display_name

    async def _post(self, address: Address, part: Part) -> str:
        with writing.request(part, new=True) as params:
            sent = await self._client.http.send_message(address.thread, params=params)
        return message_id(address.thread, sent["id"])

    async def _open_thread(self, address: Address, topic: str) -> None:
        try:
            await self._client.http.start_thread_with_message(
                address.channel, address.thread, name=writing.thread_name(topic), auto_archive_duration=1440
            )
        except discord.HTTPException as error:
            if error.code != THREAD_EXISTS:
                raise

    async def _find(self, address: Address, part: Part) -> discord.Message | None:
        """An earlier attempt whose nonce may have lapsed. History omits nonces, so this goes by looks.

        Another post can look the same, and to repeat one is better than to lose one. So only buttons,
        whose tokens are unique, are looked for beyond the last thing that someone else said.
        """
        unique = isinstance(part, Bubble) and bool(part.buttons)
        thread = self._client.get_partial_messageable(int(address.thread))
        with suppress(discord.NotFound, discord.Forbidden):
            for message in [m async for m in thread.history(limit=100)]:
                if message.author.id != self._client.own_id:
                    if not unique:
                        break
                elif writing.shows(message, part):
                    age = discord.utils.utcnow() - message.created_at
                    return message if age > _NONCE_SURELY_LASTS else None
        return None

    async def _guild_for(self, address: Address, messages: list[discord.Message]) -> discord.Guild | None:
        """The server, for the names of its roles. It is fetched only if one is mentioned."""
        channel = self._client.get_channel(int(address.channel))
        if isinstance(channel, discord.abc.GuildChannel):
            return channel.guild
        if any(message.raw_role_mentions for message in messages):
            fetched = await self._client.fetch_channel(int(address.channel))
            if isinstance(fetched, discord.abc.GuildChannel):
                return await self._client.fetch_guild(fetched.guild.id, with_counts=False)
        return None


def _referred_to(message: discord.Message) -> discord.Message | None:
    target = message.reference.resolved if message.reference else None
    return target if isinstance(target, discord.Message) else None
