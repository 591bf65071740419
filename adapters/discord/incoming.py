"""Discord's messages, interactions and reactions as the core's events."""

import asyncio
from contextlib import suppress
from typing import Any

import discord

from adapters.discord import reading
from adapters.discord.client import Client
from core.chat.access import works_in
from core.chat.events import Address, Click, Message, Person, Reaction, message_id

PLATFORM = "discord"


class Translator:
    """Its ids come from Discord's alone, so every replica gives one act the same id."""

    def __init__(self, client: Client, servers: frozenset[str]) -> None:
        self._client = client
        self._servers = servers

    def is_addressed(self, message: discord.Message) -> bool:
        own_id = self._client.own_id
        if message.author.id == own_id or not reading.is_spoken(message):
            return False
        return (
            isinstance(message.channel, discord.DMChannel)
            or any(person.id == own_id for person in message.mentions)
            # Autocomplete often picks the bot's role, which has the same name.
            or any(role.tags and role.tags.bot_id == own_id for role in message.role_mentions)
        )

    async def message(self, message: discord.Message) -> Message:
        channel: Any = message.channel
        if isinstance(channel, discord.PartialMessageable):
            channel = await self._client.fetch_channel(channel.id)
        if isinstance(channel, discord.TextChannel):
            address = Address(platform=PLATFORM, channel=str(channel.id), thread=str(message.id))
            has_history = message.type is discord.MessageType.reply
        else:
            address = _in_place(channel)
            has_history = message.id != channel.id  # a forum post has its first message's id
        guild = getattr(channel, "guild", None)
        return Message(
            id=message_id(channel.id, message.id),
            address=address,
            text=reading.readable(message, guild, self._client.own_id),
            attachments=reading.attachments(message),
            has_history=has_history,
            hidden=guild is not None and reading.is_hidden(message, self._client.sees_content),
            **await self._act(_person(message.author), guild.id if guild else None),
        )

    async def click(self, interaction: discord.Interaction) -> Click:
        data: Any = interaction.data
        return Click(
            id=f"click:{interaction.id}",
            address=_in_place(interaction.channel),
            token=data["custom_id"],
            feedback="".join(label["component"]["value"] for label in data.get("components", ())),
            **await self._act(_person(interaction.user), interaction.guild_id),
        )

    async def reaction(self, reaction: discord.RawReactionActionEvent) -> Reaction | None:
        author = reaction.message_author_id
        if author is None:
            channel = self._client.get_partial_messageable(reaction.channel_id)
            author = (await channel.fetch_message(reaction.message_id)).author.id
        if author != self._client.own_id:
            return None
        target = message_id(reaction.channel_id, reaction.message_id)
        person = _person(reaction.member) if reaction.member else Person(id=str(reaction.user_id))
        return Reaction(
            id=f"reaction:{target}:{reaction.user_id}:{reaction.emoji}",
            platform=PLATFORM,
            message_id=target,
            emoji=str(reaction.emoji),
            **await self._act(person, reaction.guild_id),
        )

    async def _act(self, person: Person, server: int | None) -> dict[str, Any]:
        return {
            "author": person if server else await self._with_membership(person),
            "server": str(server) if server else None,
            "private_app": self._client.private,
            "direct": server is None,
        }

    async def _with_membership(self, person: Person) -> Person:
        """A DM says nothing of its author's servers or roles, so ask."""
        homes = [
            guild
            for guild in self._client.guilds
            if works_in(str(guild.id), self._servers, private_app=self._client.private)
        ]
        found = await asyncio.gather(*(_roles_in(guild, int(person.id)) for guild in homes))
        memberships = [roles for roles in found if roles is not None]
        return person.model_copy(
            update={"outsider": not memberships, "groups": frozenset[str]().union(*memberships)}
        )


def _in_place(channel: Any) -> Address:
    """A thread, a forum post, a DM or a voice channel's chat: none can hold a thread of its own."""
    parent = channel.parent_id if isinstance(channel, discord.Thread) else channel.id
    private = isinstance(channel, discord.Thread) and channel.is_private()
    return Address(platform=PLATFORM, channel=str(parent), thread=str(channel.id), private=private)


def _person(user: discord.User | discord.Member) -> Person:
    # `Member.roles` would leave out any role that is not cached.
    roles = user._roles if isinstance(user, discord.Member) else ()
    return Person(id=str(user.id), name=user.display_name, bot=user.bot, groups=frozenset(map(str, roles)))


async def _roles_in(guild: discord.Guild, user_id: int) -> frozenset[str] | None:
    with suppress(discord.NotFound, discord.Forbidden):
        return _person(await guild.fetch_member(user_id)).groups
    return None
