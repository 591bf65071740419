"""Tells the settings and files that hold a credential from those that commands may see."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_FOLDERS = (".ssh", ".gnupg", ".aws", ".docker")
_ALWAYS = (
    *("credentials", "credentials.toml", "credentials.json", "auth.toml", "auth.json", "token", ".env"),
    *(".netrc", ".pypirc", ".git-credentials", "settings-security.xml"),
)
_SOMETIMES = (
    *(".npmrc", "npmrc", "etc/npmrc", "npm/npmrc", "lib/node_modules/npm/npmrc", ".yarnrc", ".yarnrc.yml"),
    *("pip.conf", "uv.toml", ".condarc", "condarc", "config", "config.toml", "go.env", "gradle.properties"),
    *("settings.xml", "conf/settings.xml"),
)
_IN_ADDRESS = r"://[^/\s]+@|(^|\s)[^\s/:@]+:[^\s/@]+@|[?&]\w*(token|key|sig\w*)="
_IN_FILE = re.compile(
    rf"{_IN_ADDRESS}|(token|password|passphrase|secret|_auth|authident|api.?key)\"?\s*[=:>]|PRIVATE KEY",
    re.IGNORECASE,
)


def holds_password(setting: str) -> bool:
    return bool(re.search(_IN_ADDRESS, setting, re.IGNORECASE))


def file_holds_credential(file: Path) -> bool:
    try:
        text = file.read_text(errors="replace")
    except OSError:
        return True
    # Maven's own settings file shows a password in a comment.
    return bool(_IN_FILE.search(re.sub(r"(?s)<!--.*?-->", "", text)))


def credentials_in(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        with suppress(PermissionError):  # then commands cannot look in it either
            yield from (folder / name for name in _FOLDERS if (folder / name).is_dir())
            yield from (folder / name for name in _ALWAYS if (folder / name).is_file())
            files = (folder / name for name in _SOMETIMES)
            yield from (file for file in files if file.is_file() and file_holds_credential(file))
