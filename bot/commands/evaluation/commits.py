"""Tasks from a repository's own history: a commit's message is the request, and its tests are the judge."""

import asyncio
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bot.settings.loading import SetupError
from core.flow.evidence import Check, Checked, CheckRun
from core.flow.file_kinds import kind_of
from core.prose import URL
from core.workspace.config import WorkspaceConfig
from core.workspace.copies.disk import remove
from core.workspace.git.program import Finished, git, sealed_environment
from core.workspace.git.remote import Remote, is_url, operator_environment
from core.workspace.values import Patch
from core.workspace.workspace import Workspace

_CLOSED = {"network": False, "allowed_hosts": (), "mcp": (), "github_repository": None, "forge_url": None}
"""Any of these could lead a model to the project as it is today."""


@dataclass(frozen=True)
class Fix:
    """A commit that changes both source and tests."""

    repository: Path
    """The repository's git folder."""
    commit: str
    request: str
    config: WorkspaceConfig

    @property
    def name(self) -> str:
        return self.commit[:8]

    async def check_out_parent(self, folder: Path) -> None:
        """A new repository that holds no object, branch or tag from after the parent."""
        parent = await _read(self.repository, "rev-parse", f"{self.commit}^")
        await git(folder.parent, "init", "--quiet", "--initial-branch=main", folder.name)
        fetch = ("fetch", "--quiet", "--no-tags", "--update-shallow", "--no-write-fetch-head")
        await _read(folder, *fetch, "--", str(self.repository), parent.text)
        await git(folder, "reset", "--quiet", "--hard", parent.text)

    async def check(self, workspace: Workspace, work: Patch, *, whole: bool = False) -> Check:
        """Checks `work` with exactly the commit's test files, or with all of its files."""
        listed = await _read(self.repository, "ls-tree", "-r", "-z", "--name-only", self.commit)
        wanted = {path for path in listed.fields if whole or kind_of(path) == "test"}
        async with workspace.borrow("hidden-check", work) as copy:
            for path in await copy.off_loop(copy.files):
                if (whole or kind_of(path) == "test") and path not in wanted:
                    await asyncio.to_thread(remove, copy.root / path)
            with tempfile.TemporaryDirectory() as scratch:
                env = sealed_environment() | {
                    "GIT_DIR": str(self.repository),
                    "GIT_WORK_TREE": str(copy.root),
                    "GIT_INDEX_FILE": f"{scratch}/index",
                }
                paths = b"".join(os.fsencode(path) + b"\0" for path in wanted)
                await git(copy.root, "read-tree", "--no-sparse-checkout", self.commit, env=env)
                await git(copy.root, "checkout-index", "--force", "-z", "--stdin", env=env, stdin=paths)
            return await copy.check()

    async def standard(self, workspace: Workspace) -> CheckRun | str:
        """The result of the real fix, which an attempt must match, or else why the commit is no task."""
        untouched = (await workspace.begin("hidden-check", None)).work
        fixed = await self.check(workspace, untouched, whole=True)
        if not isinstance(fixed, Checked):
            return f"its check did not run ({fixed.why}). {fixed.text}"
        if not is_as_good(fixed.after, fixed.after):
            return f"`{fixed.command}` fails on the commit itself"
        unfixed = await self.check(workspace, untouched)
        if not isinstance(unfixed, Checked):
            return f"its check did not run ({unfixed.why}). {unfixed.text}"
        return "its tests pass without the fix" if is_as_good(unfixed.after, fixed.after) else fixed.after


def is_as_good(result: CheckRun, standard: CheckRun) -> bool:
    """It ran as many tests as the real fix did, and failed only those that the real fix fails."""
    if (result.tests or 0) < (standard.tests or 0):
        return False
    excused = set(standard.failures or ())
    return result.passed or bool(result.failures and not result.partial and set(result.failures) <= excused)


async def read_fixes(config: WorkspaceConfig, revisions: str, scratch: Path) -> tuple[list[Fix], set[Path]]:
    """The fixes in a range, oldest first, and the paths on this machine that would give them away."""
    if not config.commands:
        raise SetupError("--commits needs the command that runs the project's tests. Give --check COMMAND.")
    source = config.source or os.curdir
    if is_url(source):
        await Remote.parse(source).clone(folder := scratch / "history.git")
    elif not (folder := Path(source).resolve()).is_dir():
        raise SetupError(f"There is no repository at {folder}. Give --workspace PATH.")
    repository = Path((await _read(folder, "rev-parse", "--path-format=absolute", "--git-common-dir")).text)
    # A commit with one parent is neither a merge nor the start of the history.
    one_parent = ("--min-parents=1", "--max-parents=1")
    commits = await _read(folder, "rev-list", "--reverse", *one_parent, "--end-of-options", revisions, "--")
    fixes, closed = [], config.model_copy(update=_CLOSED)
    for commit in commits.text.split():
        changed = await _read(repository, "diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit)
        if {"source", "test"} <= set(map(kind_of, changed.fields)):
            fixes.append(Fix(repository, commit, await _request(repository, commit), closed))
    if not fixes:
        raise SetupError(f"No commit in {revisions} changes both source and tests. Give a wider range.")
    checked_out = await _read(folder, "ls-tree", "-z", "--name-only", "HEAD")
    return fixes, {repository, *(folder / name for name in checked_out.fields)}


async def _request(repository: Path, commit: str) -> str:
    """The message without its trailers, and without links, which `fetch` would follow to the fix."""
    shown = await _read(
        repository,
        "log",
        "-1",
        "--no-show-signature",
        "--encoding=UTF-8",
        "--format=%B%x00%(trailers)",
        commit,
    )
    message, _, trailers = shown.out.decode(errors="replace").partition("\0")
    return URL.sub("(link)", message.strip().removesuffix(trailers.strip()).strip())


async def _read(folder: Path, *arguments: str) -> Finished:
    env = operator_environment({"safe.bareRepository": "all"})
    finished = await git(folder, *arguments, env=env, check=False)
    if finished.status:
        raise SetupError(
            f"Cannot read the commits in {folder}: {finished.error}\n"
            "Give a repository as --workspace, and a range such as HEAD~20..HEAD as --commits."
        )
    return finished
