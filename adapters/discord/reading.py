"""What a Discord message says, and the ids that name it."""

import re

import discord

from core.chat.events import Attachment, Said, message_id

_TAG = re.compile(r"<(@!?|@&|#|a?:\w+:)([0-9]{1,20})>")


def ids_in(name: str) -> list[int]:
    """The parts of a message id or of an attachment's source."""
    return [int(part) for part in name.split(":")]


def is_spoken(message: discord.Message) -> bool:
    """Discord's own notices (a pin, a renamed thread) are messages too."""
    return not message.is_system()


def is_hidden(message: discord.Message, sees_content: bool) -> bool:
    return not (sees_content or message.content or message.attachments or message.embeds or message.stickers)


def readable(message: discord.Message, guild: discord.Guild | None, own_id: int) -> str:
    """The text without the bot's mention, and with names in place of other ids."""
    own = f"<@!?{own_id}>"
    if guild and guild.self_role:
        own = f"(?:{own}|<@&{guild.self_role.id}>)"
    people = {person.id: person.display_name for person in message.mentions}

    def name(tag: re.Match[str]) -> str:
        kind, target = tag[1], int(tag[2])
        if kind == "@&":
            role = guild.get_role(target) if guild else None
            return f"@{role.name if role else target}"
        if kind == "#":
            channel = guild.get_channel_or_thread(target) if guild else None
            return f"#{channel.name if channel else target}"
        if kind.startswith("@"):
            return f"@{people[target]}" if target in people else tag[0]
        return kind.removeprefix("a")

    return _TAG.sub(name, re.sub(rf" {own}(?![\w<])|{own} ?", "", message.content)).strip()


def attachments(message: discord.Message) -> tuple[Attachment, ...]:
    """Their links expire, so the source says where to ask for a fresh one."""
    return tuple(
        Attachment(
            name=file.filename,
            size=file.size,
            source=f"{message_id(message.channel.id, message.id)}:{file.id}",
        )
        for file in message.attachments
    )


def said(message: discord.Message, guild: discord.Guild | None, own_id: int, sees_content: bool) -> Said:
    lines: list[str | None] = [readable(message, guild, own_id)]
    for embed in message.embeds:
        if embed.type == "rich":
            fields = (f"{field.name}: {field.value}" for field in embed.fields)
            lines += [embed.title, embed.description, *fields, embed.footer.text]
    lines += [f"[{file.filename}]" for file in message.attachments]
    return Said(
        author=message.author.display_name,
        text="\n".join(filter(None, lines)),
        own=message.author.id == own_id,
        hidden=is_hidden(message, sees_content),
    )
