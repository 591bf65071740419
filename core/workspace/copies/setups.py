"""Runs a workspace's `setup` in a clean copy, and keeps what it made as a cached result."""

import json
import os
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from core.locks import locked
from core.workspace.copies.checkout import Checkout, Snapshot
from core.workspace.copies.commands import set_up_in
from core.workspace.copies.disk import descend, is_folder, lock_of, make_folders, name_for, scratch_folder
from core.workspace.copies.ignores import DEPENDENCY_FOLDERS
from core.workspace.copies.installed import RECORD, Installed, SetupResult, mend
from core.workspace.copies.own_package import link_to_sources
from core.workspace.copies.reads import mark_unread, read_among
from core.workspace.copies.scanner import folders_of
from core.workspace.copies.sharing import is_in_use, large_among
from core.workspace.git.bare_repository import SUBMODULE, Tree, differing
from core.workspace.sandbox.shell import Shell

_READ = "read.json"


class SetupFailed(Exception):
    def __init__(self, command: str | None, output: str) -> None:
        self.cause, self.output = f"The setup command `{command}` failed:", output
        super().__init__(f"{self.cause}\n{output}")


class Conditions(NamedTuple):
    """How one run of `setup` differs from a cold one with the network."""

    earlier: Path | None = None
    """A cached result. The run starts with its `HOME`, and unless `offline` with its dependency folders."""
    offline: bool = False
    may_fail: bool = False
    """What a failed run made is kept too."""
    family: str = ""


COLD = Conditions()


def files_read(cache: Path) -> list[str]:
    """The project's files that went into this result."""
    try:
        return list(json.loads((cache / _READ).read_bytes()))
    except FileNotFoundError:
        return []


def is_dependency_folder(path: Path) -> bool:
    return is_folder(path) and (path.name in DEPENDENCY_FOLDERS or (path / "pyvenv.cfg").exists())


class Setups:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    async def fill(
        self,
        cache: Path,
        checkout: Checkout,
        snapshot: Snapshot,
        conditions: Conditions = COLD,
        *,
        fresh: bool = False,
    ) -> None:
        """Unless `cache` holds a result already. Raises SetupFailed."""
        if (cache / RECORD).exists() and not fresh:
            return
        async with locked(cache.with_suffix(".lock")):
            if (cache / RECORD).exists() and not fresh:
                return
            async with self._run(checkout, snapshot, conditions) as result, locked(lock_of(cache)):
                if is_in_use(cache):  # It is evicted later, like any other.
                    cache.rename(cache.with_name(f"replaced-{secrets.token_hex(6)}"))
                elif cache.exists():
                    cache.rename(result.with_name("replaced"))
                result.rename(cache)

    async def fill_from_kin(
        self, cache: Path, checkout: Checkout, snapshot: Snapshot, family: str, *, fresh: bool
    ) -> None:
        """Starts from what was installed under another `env`, unless that had a secret that is gone."""
        results = {other: SetupResult.read(other) for other in cache.parent.glob("*/")}
        kin = [
            (result.ended, other)
            for other, result in results.items()
            if result and result.family == family and set(result.secrets) <= set(self._secrets())
            if set(files_read(other)) <= snapshot.tree.keys()
        ]
        if kin and not fresh:
            with suppress(SetupFailed):
                return await self.fill(cache, checkout, snapshot, Conditions(max(kin)[1], family=family))
        return await self.fill(cache, checkout, snapshot, Conditions(family=family), fresh=fresh)

    async def succeeds(self, checkout: Checkout, snapshot: Snapshot, conditions: Conditions) -> bool:
        try:
            async with self._run(checkout, snapshot, conditions):
                return True
        except SetupFailed:
            return False

    def moves(self, result: SetupResult, checkout: Checkout) -> list[tuple[str, str]]:
        """Where `setup` saw its folders, and where commands see those of `checkout`."""
        return list(zip((result.root, result.home), self._seen_at(checkout), strict=True))

    @asynccontextmanager
    async def _run(
        self, checkout: Checkout, snapshot: Snapshot, conditions: Conditions
    ) -> AsyncIterator[Path]:
        shell = self._shell
        async with scratch_folder(checkout.objects.home) as folder:
            clean = Checkout(checkout.objects, folder / "setup")
            await clean.restore(snapshot.work)
            before = await clean.off_loop(clean.scanner.scan)
            await self._start_from(conditions, clean)
            clean.home.mkdir(exist_ok=True)
            await clean.off_loop(lambda: mark_unread(clean.root, snapshot.tree))
            outcome = await set_up_in(shell, clean, snapshot, offline=conditions.offline)
            if (outcome.status and not conditions.may_fail) or outcome.timed_out or outcome.disk_full:
                raise SetupFailed(shell.setup, shell.output(outcome))
            await clean.off_loop(
                lambda: self._collect(clean, snapshot, before, folder / "result", conditions)
            )
            yield folder / "result"

    async def _start_from(self, conditions: Conditions, clean: Checkout) -> None:
        if not (earlier := conditions.earlier):
            return
        async with locked(lock_of(earlier), shared=True):
            if result := SetupResult.read(earlier):
                made = () if conditions.offline else result.paths
                paths = [path for path in made if is_dependency_folder(earlier / "files" / path)]
                start = Installed(paths=paths, moves=self.moves(result, clean))
                await clean.off_loop(lambda: mend(clean.folder, earlier, start))

    def _collect(
        self, clean: Checkout, snapshot: Snapshot, before: Tree, result: Path, conditions: Conditions
    ) -> None:
        """Moves what `setup` made or edited, and nothing else, into `result`."""
        files = [path for path, entry in snapshot.tree.items() if entry.mode != SUBMODULE]
        read = read_among(clean.root, files)  # before the scan, which reads them all
        if conditions.family and conditions.earlier:  # What it found installed, it did not read again.
            read = sorted({*read, *files_read(conditions.earlier)})
        made = _made(clean.root, clean.with_submodules(snapshot.tree))
        environments = [clean.home / ".venv", *(clean.root / path for path in made)]
        link_to_sources(environments, clean.root, self._shell.sandbox.inside(clean.root), read)
        clean.leave_out(Installed(paths=made))
        after = clean.scanner.scan()
        edited = [path for path in differing(before, after) if path in snapshot.tree]
        edits = [(path, after[path], snapshot.tree[path]) for path in edited if path in after]
        (result / "files").mkdir(parents=True)
        for path in (*made, *(path for path, _, _ in edits)):
            make_folders(result / "files", path.rpartition("/")[0])
            (clean.root / path).rename(result / "files" / path)
        clean.home.rename(result / "home")
        ended = time.time_ns()
        for found in descend(result):
            facts = found.stat(follow_symlinks=False)
            if facts.st_mtime_ns > ended:
                os.utime(found, ns=(ended, ended), follow_symlinks=False)
            needed = 0o700 if found.is_dir(follow_symlinks=False) else 0o400
            if facts.st_mode & needed != needed:
                Path(found).chmod(facts.st_mode | needed)
        root, home = self._seen_at(clean)
        (result / _READ).write_text(json.dumps(read))
        SetupResult(
            id=secrets.token_hex(8),
            revision=snapshot.revision,
            ended=ended,
            root=root,
            home=home,
            paths=tuple(made),
            edits=tuple(edits),
            edited=tuple(edited),
            large=large_among(result, ["home", *(f"files/{path}" for path in made)]),
            family=conditions.family,
            secrets=self._secrets(),
        ).write(result)

    def _secrets(self) -> tuple[str, ...]:
        return tuple(map(name_for, self._shell.config.secret_env.items()))

    def _seen_at(self, checkout: Checkout) -> tuple[str, str]:
        """Where commands see the root and `HOME`. A sandbox that has mounts shows each at a fixed place."""
        root = self._shell.sandbox.inside(checkout.root)
        return str(root), str(checkout.home) if root == checkout.root else ""


def _made(root: Path, tree: Tree) -> list[str]:
    """The topmost paths that the commit does not have."""
    folders, made, pending = folders_of(tree), [], [""]
    while pending:
        folder = pending.pop()
        for child in list(os.scandir(root / folder)):
            path = folder + child.name
            if path in folders:
                pending += [f"{path}/"] if is_folder(Path(child)) else []
            elif path not in tree and child.name not in ("__pycache__", ".git"):
                made += [path] if child.is_symlink() or child.is_dir() or child.is_file() else []
    return made
