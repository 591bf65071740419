"""The hooks of `.pre-commit-config.yaml`. They are fetched once, to where no command can alter them."""

import json
import os
import shlex
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from core.locks import locked
from core.workspace.checks.versions import Versions
from core.workspace.copies.disk import lock_of, name_for, read_regular, write_atomically
from core.workspace.gates.hooks import STAGES, Hook, Stage
from core.workspace.sandbox.shell import Shell

CONFIG = ".pre-commit-config.yaml"
_PROGRAM = shlex.join([sys.executable, "-I", "-m", "pre_commit"])
_FETCH_AGAIN_SECONDS = 600
_LONGEST = 100_000
# pre-commit drops git's variables when it clones, and under nono git then stops at /etc/gitconfig.
_GIT_WITHOUT_SYSTEM_SETTINGS = r"""
printf '#!/bin/sh\nGIT_CONFIG_NOSYSTEM=1 exec "%s" "$@"\n' "$(command -v git)" >"$TMPDIR/git"
chmod +x "$TMPDIR/git"; PATH=$TMPDIR:$PATH"""
# The other hooks' lines would push a failure off the card, and differ from the base's for no reason.
_ONLY_FAILURES = r""">"$TMPDIR/said" 2>&1; status=$?
grep -avE '(\.Passed|[.)]Skipped)$' "$TMPDIR/said"; exit $status"""

Table = Mapping[str, Any]


@asynccontextmanager
async def hooks_of(shell: Shell, files: Versions, home: Path) -> AsyncIterator[tuple[list[Hook], Path]]:
    """Also gives the folder that they must be able to read. Like `setup`, only the base gets the network."""
    base, config = _parsed(await files.old(CONFIG)) or {}, _parsed(await files.new(CONFIG))
    # An install may save a secret of `env`, so a fork's code, which gets none, has a store of its own.
    conditions = (shell.sandbox.name, shell.fingerprint, sys.prefix, shell.config.secret_env)
    store = home / "setups" / f"hooks-{name_for(base, conditions)}"
    async with locked(lock_of(store), shared=True):
        await _fetch(shell, base, store)
        if config is None:
            yield [Hook("pre-commit", CONFIG, "", CONFIG)], store
            return
        repos = config["repos"]
        ready = [each for each in repos if _is_own(each) or _marker(store, each).exists()]
        hooks = [Hook("pre-commit", _name(each), "", CONFIG) for each in repos if each not in ready]
        present = [path for path in files.changed if path in files.after]
        for stage in STAGES:
            if ready and (stage == "pre-commit" or _names_stage({**config, "repos": ready}, store, stage)):
                script = _run({**config, "repos": ready}, store, stage, present)
                hooks.append(
                    Hook(stage, "pre-commit" + f" ({stage})" * (stage != "pre-commit"), script, CONFIG)
                )
        yield hooks, store


def _parsed(text: str) -> Table | None:
    import yaml

    with suppress(yaml.YAMLError, RecursionError, TypeError, KeyError):
        # Aliases let a short file stand for a huge one, so it is written out only as far as the limit.
        chunks, size = [], 0
        for chunk in json.JSONEncoder(default=str).iterencode(yaml.safe_load(text[:_LONGEST])):
            chunks.append(chunk)
            if (size := size + len(chunk)) > _LONGEST:
                return None
        config: dict[str, Any] = json.loads("".join(chunks))
        if all(
            isinstance(hook["id"], str) and each["repo"] for each in config["repos"] for hook in each["hooks"]
        ):
            # Or a hook's old finding would hide a later hook's new one.
            for table in (config, *(hook for each in config["repos"] for hook in each["hooks"])):
                table.pop("fail_fast", None)
            return config
    return None


async def _fetch(shell: Shell, config: Table, store: Path) -> None:
    """One repository at a time, so that one that cannot be had leaves the others usable."""
    async with locked(store.with_suffix(".lock")):
        store.mkdir(exist_ok=True)
        os.utime(store)
        tried = store / "tried"
        wanted = [each for each in config.get("repos", ()) if not _marker(store, each).exists()]
        if tried.exists() and (not wanted or time.time() - tried.stat().st_mtime < _FETCH_AGAIN_SECONDS):
            return
        fetched = shlex.quote(str(store / "fetched"))
        lines = [
            'git init -q "$TMPDIR/project" && cd "$TMPDIR/project" || exit',
            _GIT_WITHOUT_SYSTEM_SETTINGS,
        ]
        for each in wanted or [None]:
            install = _call({**config, "repos": [each] if each else []}, fetched, "install-hooks")
            lines.append(f"{install} && touch {shlex.quote(str(_marker(store, each)))}")
        (store / "fetched").mkdir(exist_ok=True)
        await shell.download(store / "fetched", "\n".join(lines))
        write_atomically(tried, b"")


def _run(config: Table, store: Path, stage: Stage, paths: Sequence[str]) -> str:
    given = '--commit-msg-filename "$1"'
    if stage == "pre-commit":  # The files are named, so that the base's versions can be tried too.
        given = shlex.join(["--files", *(f"./{path}" for path in paths)]) if paths else ""
    # pre-commit writes to its index of repositories, so it gets a copy, which leads to the fetched ones.
    own, index = '"$TMPDIR/pre-commit"', shlex.quote(str(store / "fetched/db.db"))
    prepare = f"mkdir -p {own}; cp {index} {own} 2>/dev/null"
    return f"{prepare}\n{_call(config, own, 'run')} --hook-stage {stage} {given} {_ONLY_FAILURES}"


def _call(config: Table, quoted_home: str, action: str) -> str:
    file = '"$TMPDIR/hooks.yaml"'
    written = f"printf %s {shlex.quote(json.dumps(config))} >{file}"
    return f"{written} && PRE_COMMIT_HOME={quoted_home} {_PROGRAM} {action} --config {file}"


def _names_stage(config: Table, store: Path, stage: Stage) -> bool:
    """A hook may also get its stage from the repository that it comes from."""
    found = store.glob("fetched/*/.pre-commit-hooks.yaml")
    manifests = (read_regular(file, _LONGEST) for file in found if file.resolve() == file and file.is_file())
    return stage in json.dumps(config) or any(stage.encode() in manifest for manifest in manifests)


def _is_own(repo: Table) -> bool:
    return repo["repo"] in ("local", "meta")


def _marker(store: Path, repo: Table | None) -> Path:
    return store / "fetched" / f"ready-{name_for(repo)}"


def _name(repo: Table) -> str:
    return f"pre-commit ({', '.join(hook['id'] for hook in repo['hooks'])})"
