"""Throwaway surroundings, for commands that must leave the user's own alone."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from bot.settings.fields import PREFIX, VARIABLES, variable
from bot.settings.loading import SetupError
from core.workspace.git.program import git

_NEVER_COPIED = {".git", ".env", "__pycache__"}


@contextmanager
def default_settings() -> Iterator[None]:
    """No variable, `.env` or `mastermind.toml` is found, and the data folder and its Redis are temporary."""
    names = [name for name in os.environ if name.upper() in VARIABLES or name.upper().startswith(PREFIX)]
    put_aside = {name: os.environ.pop(name) for name in names}
    try:
        with tempfile.TemporaryDirectory(prefix="mastermind-") as folder, chdir(folder):
            os.environ[variable("data_dir")] = str(Path(folder, "data"))
            yield
    finally:
        os.environ.pop(variable("data_dir"), None)
        os.environ.update(put_aside)


async def fresh_repository(project: Path, folder: Path, leave_out: Collection[Path] = ()) -> None:
    """The project's files as the one commit of a repository that has no remote."""

    def ignored(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if name in _NEVER_COPIED or Path(parent, name) in leave_out]

    try:
        await asyncio.to_thread(
            shutil.copytree, project, folder, symlinks=True, ignore=ignored, dirs_exist_ok=True
        )
    except OSError as error:
        raise SetupError(
            f"Cannot copy {project}: {error}. Check its permissions and the free space."
        ) from None
    identity = ("-c", "user.name=Mastermind", "-c", "user.email=mastermind@localhost")
    await git(folder, "init", "--quiet", "--initial-branch=main")
    await git(folder, "add", "--all")
    await git(folder, *identity, "commit", "--quiet", "--allow-empty", "--message", f"Add {project.name}")
