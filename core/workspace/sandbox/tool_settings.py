"""What build tools must be told to work in a sandbox: where HOME is, and whether there is a network."""

from collections.abc import Collection

HOME_FILES = {
    # Tests that make repositories of their own need an identity too.
    ".gitconfig": "[user]\nname = Mastermind\nemail = mastermind@localhost\n",
    # HOME is a mount of its own, and pnpm would then put its store in the project.
    ".config/pnpm/rc": "store-dir=~/.pnpm-store\nfrozen-lockfile=false\n",
}
_ALWAYS = {
    "CI": "true",  # or some test runners wait for edits
    "NO_COLOR": "1",
    # In CI, pnpm and Yarn refuse to update a lock file, which an approved install must do.
    "pnpm_config_frozen_lockfile": "false",
    "YARN_ENABLE_IMMUTABLE_INSTALLS": "false",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",  # elsewhere it is named after the copy's path, which varies
    "POETRY_VIRTUALENVS_PREFER_ACTIVE_PYTHON": "true",  # or Poetry 1 ignores a pinned Python
    "POETRY_KEYRING_ENABLED": "false",
    "UV_LINK_MODE": "copy",
    "PIP_NO_CACHE_DIR": "1",  # it would be copied with the rest of HOME, and never read
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "COREPACK_ENABLE_AUTO_PIN": "0",
    "GOFLAGS": "-modcacherw",
}
_OFFLINE = {"UV_OFFLINE": "1", "UV_NO_SYNC": "1", "CARGO_NET_OFFLINE": "true", "GOPROXY": "off"}
_JAVA_PROXY = (
    " -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=${HTTP_PROXY##*:}"
    " -Dhttp.nonProxyHosts=$(echo $NO_PROXY | tr , '|')"
    " -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=${HTTP_PROXY##*:}"
    " -Daether.connector.http.useSystemProperties=true"
)
_INSTALLED_BY_SETUP = (
    *("$PWD/.venv/bin", "$PWD/node_modules/.bin"),
    *("$HOME/.venv/bin", "$HOME/.local/bin", "$HOME/.cargo/bin", "$HOME/go/bin"),
)


def variables(*, network: bool) -> dict[str, str]:
    return _ALWAYS | ({} if network else _OFFLINE)


def exports(programs: Collection[str], *, network: bool, proxied: bool) -> list[str]:
    """The settings that name a folder, which only the command's own shell knows."""
    lines = [f'export PATH="{":".join(_INSTALLED_BY_SETUP)}:$PATH"']
    if "npx" in programs:  # or it would try to download what `npm install -g` put there
        lines += ["[ ! -d ~/.local/lib/node_modules ] || export NPM_CONFIG_PREFIX=~/.local"]
    if "java" in programs:  # it ignores HOME, TMPDIR and HTTPS_PROXY
        options = """-Duser.home='$HOME' -Djava.io.tmpdir='$TMPDIR' -XX:-UsePerfData $JAVA_TOOL_OPTIONS"""
        lines += [f'export JAVA_TOOL_OPTIONS="{options}{_JAVA_PROXY if proxied else ""}"']
    if not network:
        lines += ["[ ! -d ~/.wheels ] || export PIP_NO_INDEX=1 PIP_FIND_LINKS='~/.wheels'"]
    return lines


def aliases(programs: Collection[str]) -> dict[str, bytes]:
    """Programs that not every installation of their tool brings."""
    runners = {"bun": "x", "uv": "tool run"}
    return {
        f"{tool}x": f'#!/bin/sh\nexec {tool} {verb} "$@"\n'.encode()
        for tool, verb in runners.items()
        if tool in programs
    }
