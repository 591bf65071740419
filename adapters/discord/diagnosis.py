"""What `doctor` says about the Discord app."""

from collections.abc import Iterator

import discord
from discord.http import Route

from adapters.discord.client import Client
from adapters.discord.invite import PERMISSIONS, invite_link
from core.chat.platform import Observation, PlatformError

_CHOOSE = "`discord_servers` under `[access]` in mastermind.toml"


async def diagnose(client: Client, chosen: frozenset[str]) -> list[Observation]:
    try:
        async with client.trying("check the app"):
            app = await client.application_info()
            joined = await client.http.request(Route("GET", "/users/@me/guilds"))
    except PlatformError as error:
        return [(False, str(error))]
    client.adopt(app)
    link = invite_link(str(app.id))
    observed = [(True, f"DISCORD_TOKEN logs in as {client.user}."), *_settings(app, client.sees_content)]
    names = {server["id"]: f"{server['name']} ({server['id']})" for server in joined}
    observed += _servers(names, chosen, client.private, link)
    for server in joined:
        if not chosen or server["id"] in chosen:
            observed.append(_permissions(names[server["id"]], int(server["permissions"]), link))
    return observed


def _settings(app: discord.AppInfo, sees_content: bool) -> Iterator[Observation]:
    if sees_content:
        yield True, "The Message Content intent is on."
    else:
        fix = "To give it whole threads, switch the intent on under Bot in the Developer Portal."
        yield True, f"The Message Content intent is off: the bot reads only DMs and its own mentions. {fix}"
    if app.interactions_endpoint_url:
        fix = "Clear it under General Information in the Developer Portal."
        yield False, f"The app has an Interactions Endpoint URL, so clicks never reach the bot. {fix}"


def _servers(
    names: dict[str, str], chosen: frozenset[str], private: bool, link: str
) -> Iterator[Observation]:
    for server in sorted(chosen - names.keys()):
        yield False, f"The bot is not in the server {server}. Correct {_CHOOSE}, or invite it: {link}"
    if chosen:
        for server in sorted(names.keys() - chosen):
            yield True, f"The bot is in {names[server]} and refuses it. To allow it, add the id to {_CHOOSE}."
    elif not names:
        yield False, f"The bot is in no server. Invite it: {link}"
    elif private:
        yield True, "The app is private, so the bot answers in every server that you add it to."
    else:
        fix = f"Put an id in {_CHOOSE}, or switch Public Bot off. It is in {', '.join(names.values())}."
        yield False, f"The app is public and no server is chosen, so the bot answers nobody. {fix}"


def _permissions(server: str, granted: int, link: str) -> Observation:
    missing = [name for name, bit in PERMISSIONS.items() if not granted & bit]
    if missing and not discord.Permissions(granted).administrator:
        fix = f"Give them to its role, or invite it again: {link}"
        return False, f"In {server} the bot lacks these permissions: {', '.join(missing)}. {fix}"
    return True, f"In {server} the bot has the permissions that it needs, unless a channel overrides them."
