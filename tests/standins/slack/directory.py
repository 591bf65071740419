"""The stand-in workspace's credentials, people and emoji."""

import hashlib

BOT_TOKEN = "xoxb-stand-in"
APP_TOKEN = "xapp-stand-in"
SIGNING_SECRET = "stand-in-signing-secret"
APP, TEAM, OTHER_TEAM = "A0APP", "T0HOME", "T0AWAY"
BOT_USER, BOT = "U0MASTERMIND", "B0MASTERMIND"
OWN = {"user": BOT_USER, "bot_id": BOT, "app_id": APP, "team": TEAM, "bot_profile": {"name": "mastermind"}}
GROUPS = {"leads": ["cleo"]}
CHANNELS = ("dev", "ops")

_EMOJI = {
    "✅": "white_check_mark",
    "👍": "+1",
    "❌": "x",
    "👎": "-1",
    "👀": "eyes",
    "🎉": "tada",
    "❤": "heart",
}
_SKIN_TONES = "🏻🏼🏽🏾🏿"


def make_id(prefix, name):
    return prefix + hashlib.sha256(name.encode()).hexdigest()[:10].upper()


def team_of(name):
    return OTHER_TEAM if name == "outsider" else TEAM


def emoji_name(emoji):
    name = _EMOJI.get(emoji[0], f"u{ord(emoji[0]):x}")
    return f"{name}::skin-tone-{_SKIN_TONES.index(emoji[-1]) + 2}" if emoji[-1] in _SKIN_TONES else name


def emoji_character(name):
    return next((character for character, known in _EMOJI.items() if known == name), f":{name}:")
