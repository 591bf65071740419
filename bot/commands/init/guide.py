"""The questions of `init`, in order."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path

from rich.console import Console

from adapters.discord.invite import application_id, invite_link
from adapters.slack.manifest import creation_link
from bot.commands.init.interview import NONE, Interview, Validator
from bot.commands.init.suggestions import suggest_check
from bot.settings import env_file
from bot.settings.loading import CONFIG_FILE, ENV_FILE
from core.forges.github import origin_of
from core.models.catalog import ModelFacts, look_up
from core.models.config import ModelConfig
from core.models.litellm_setup import load_litellm
from core.workspace.git.remote import is_url
from core.workspace.values import WorkspaceError

SUGGESTED_MODEL = "anthropic/claude-sonnet-4-5"


def init(console: Console) -> None:
    """Writes nothing until the last question is answered."""
    interview = Interview(console, env_file.read_values())
    with console.status("Starting"):
        load_litellm()
    interview.say(
        f"This writes {ENV_FILE.resolve()}. Enter takes what is in brackets, and {NONE} means none."
    )
    for title, section in (
        ("Models", _models),
        ("Workspace", _workspace),
        ("Slack", _slack),
        ("Discord", _discord),
    ):
        interview.say(f"\n{title}", "bold")
        section(interview)
    env_file.write_values(interview.answers)

    interview.say(f"\nWrote {ENV_FILE}, which only you can read.", "green")
    for override in env_file.override_warnings(interview.answers):
        interview.say(override, "yellow")
    if warning := asyncio.run(env_file.commit_warning()):
        interview.say(warning, "yellow")
    values = {**interview.present, **interview.answers}
    start = "serve" if values.get("SLACK_BOT_TOKEN") or values.get("DISCORD_TOKEN") else "chat"
    interview.say(f"Next, in this folder: `mastermind doctor`, then `mastermind {start}`.")


def _matching(pattern: str, problem: str) -> Validator:
    return lambda answer: None if re.fullmatch(pattern, answer) else problem


def _entry(model: str) -> ModelFacts:
    return look_up(model, ModelConfig(names={}))


def _unknown_model(model: str) -> str | None:
    if _entry(model).provider:
        return None
    return "That names no known provider. Write anthropic/MODEL, openai/MODEL, ollama_chat/MODEL or the like."


def _models(interview: Interview) -> None:
    interview.say("Use LiteLLM's names, such as anthropic/MODEL, openai/MODEL or ollama_chat/MODEL.")
    for name, question, suggested in (
        ("MASTERMIND_MODEL", "Model", SUGGESTED_MODEL),
        ("MASTERMIND_STRONG_MODEL", "Strong model, without which there is no Critic", ""),
    ):
        model = interview.ask(name, question, suggested=suggested, validator=_unknown_model)
        keys = _entry(model).missing_keys if model else ()
        # Where a provider takes either of two names, the one that is already in use.
        key = next((key for key in keys if key in interview.present), keys[-1] if keys else None)
        if key and key not in interview.answers:
            validator = _matching(r"[!-~]+", "A key has no spaces or accents. Paste it again.")
            interview.ask(key, key, secret=True, validator=validator)
    interview.ask(
        "MASTERMIND_API_BASE",
        "URL of your own model server or proxy",
        validator=_matching(r"https?://\S+", "It must start with http:// or https://."),
    )


def _workspace(interview: Interview) -> None:
    def validator(source: str) -> str | None:
        named = CONFIG_FILE.exists() and re.fullmatch(r"[\w-]+", source)  # `doctor` checks a configured name.
        if is_url(source) or named or os.path.isdir(os.path.expanduser(source)):  # noqa: PTH111, PTH112
            return None
        return "There is no such folder. Give a folder, a repository or a git URL."

    here = str(Path.cwd()) if Path(".git").exists() else ""
    source = interview.ask(
        "MASTERMIND_WORKSPACE", "Repository, folder or git URL", suggested=here, validator=validator
    )
    if not source:
        return
    interview.say(
        f"The check runs in a sandbox with no network. If it needs packages, give the workspace a `setup` in "
        f"{CONFIG_FILE}: see docs/workspaces.md."
    )
    suggested, origin = "", None
    with suppress(OSError, WorkspaceError):  # Both only save typing.
        suggested = "" if is_url(source) else suggest_check(Path(source).expanduser())
        origin = asyncio.run(origin_of(source))
    interview.ask("MASTERMIND_CHECK", "Command that checks a change", suggested=suggested)
    if origin and "github.com" in origin.url:
        interview.say("For pull requests, make a token with write access to Contents and Pull requests.")
        interview.ask("GITHUB_TOKEN", "GITHUB_TOKEN", secret=True)


def _slack(interview: Interview) -> None:
    if not interview.confirm("Set Slack up?"):
        return
    interview.say(f"1. Create the app with this link, which fills in its manifest:\n{creation_link()}")
    interview.say("2. Under OAuth & Permissions, install it and copy the bot token.")
    validator = _matching(r"xoxb-\S+", "The bot token starts with xoxb-.")
    if not interview.ask("SLACK_BOT_TOKEN", "Bot token", secret=True, validator=validator):
        return
    interview.say("3. Under Basic Information, make an app-level token with the scope connections:write.")
    validator = _matching(r"xapp-\S+", "The app-level token starts with xapp-.")
    interview.ask("SLACK_APP_TOKEN", "App-level token", secret=True, validator=validator)
    interview.say("4. In a channel, type /invite @mastermind.")


def _discord(interview: Interview) -> None:
    def validator(token: str) -> str | None:
        return None if application_id(token) else "That is not a bot token. Under Bot, choose Reset Token."

    if not interview.confirm("Set Discord up?"):
        return
    interview.say("1. Create an application at https://discord.com/developers/applications")
    interview.say("2. Under Bot, switch Message Content Intent on, then Reset Token and copy it.")
    token = interview.ask("DISCORD_TOKEN", "Bot token", secret=True, validator=validator)
    if not (application := application_id(token)):
        return
    interview.say(f"3. Add the bot to your server:\n{invite_link(application)}")
    interview.say("4. With Developer Mode on, right-click the server and choose Copy Server ID.")
    interview.ask(
        "MASTERMIND_DISCORD_SERVERS",
        "Server id",
        validator=_matching(r"\d[\d, ]*", "A server's id is a number."),
    )
