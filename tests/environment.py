"""An environment that holds none of the developer's own settings, tokens or keys."""

import os

_SETTINGS = ("MASTERMIND_", "SLACK_", "DISCORD_", "GITHUB_", "GITEA_", "REDIS_")


def environment(*servers):
    """This process's other variables, and those that point a bot at these stand-ins."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(_SETTINGS) or "API_" in name or name.endswith("_AUTH_TOKEN"))
    }
    return inherited | {name: value for server in servers for name, value in server.env.items()}
