"""The forge's part of `init`: which one it is, its token, and a trial of that."""

import asyncio
import os
from contextlib import suppress
from urllib.parse import urlsplit

from adapters.adapter import matching
from adapters.terminal.lines import at_a_terminal
from bot.commands.doctor.forges import examine_token
from bot.commands.doctor.report import show_findings
from bot.commands.init.interview import Interview
from bot.settings.forges import forges_for
from bot.settings.loading import SetupError, all_workspaces, load_settings
from core.forges.links import site_of_api, web_address
from core.workspace.sources.origin import origin_of
from core.workspace.values import WorkspaceError

_TOKEN = matching(r"[!-~]+", "A token has no spaces or accents. Paste it again.")


def ask_forge(interview: Interview, source: str) -> dict[str, str]:
    """Returns what the workspace's table must say. From a pipe, only GitHub's token is asked for."""
    origin = None
    with suppress(OSError, WorkspaceError):  # `doctor` names the cause.
        origin = asyncio.run(origin_of(source))
    if not (site := web_address(origin).rsplit("/", 2)[0] if origin else ""):
        return {}
    known, host = {**interview.present, **os.environ}, urlsplit(site).hostname
    if host in ("github.com", urlsplit(site_of_api(known.get("GITHUB_API_URL", ""))).hostname):
        _ask_github(interview)
        return {}
    # Never guessed, since the host would be sent GITEA_TOKEN.
    if not (
        at_a_terminal() and interview.confirm(f"Is {host} a Gitea or Forgejo, to open pull requests on?")
    ):
        return {}
    site = interview.choose("Its web address", site).rstrip("/")
    interview.say(f"Make a token with write:repository and read:issue at {site}/user/settings/applications")
    interview.ask("GITEA_TOKEN", "GITEA_TOKEN", secret=True, validator=_TOKEN)
    return {"forge": "gitea", "forge_url": site}


def _ask_github(interview: Interview) -> None:
    interview.say(
        "For pull requests, make a token with write access to Contents and Pull requests, and read access to "
        "Issues, Actions and Commit statuses. Or give none, and use a GitHub App with those permissions."
    )
    if interview.ask("GITHUB_TOKEN", "GITHUB_TOKEN", secret=True, validator=_TOKEN) or not at_a_terminal():
        return
    if interview.ask("GITHUB_APP_ID", "The App's id"):
        interview.ask("GITHUB_APP_PRIVATE_KEY", "The path of its .pem file", secret=True)


def try_token(interview: Interview) -> None:
    """Says what it cannot do, before an approval finds out."""
    with suppress(SetupError):  # `doctor` names the cause.
        settings = load_settings()
        configs, name = all_workspaces(settings)
        if (forges := forges_for(settings)).of(configs[name]):
            findings = [("Pull requests", examine_token(forges, configs[name]))]
            asyncio.run(show_findings(findings, settings, interview.console))
