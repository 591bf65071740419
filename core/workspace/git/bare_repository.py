"""A workspace's bare repository. Git works only here: it never looks at files that a model can write."""

import asyncio
import os
import re
import sys
import tempfile
from collections.abc import Container, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple

from cachetools import LRUCache

from core.flow.evidence import FileChange
from core.locks import locked
from core.workspace.copies.disk import read_regular, remove, write_atomically
from core.workspace.git.changes import changes_between
from core.workspace.git.program import git, sealed_environment
from core.workspace.values import BaseGone, Patch, WorkspaceError

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
FETCH_OPTIONS = (
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--update-shallow",
    "--no-recurse-submodules",
)
_ID = re.compile(r"[0-9a-f]{40}")
_UNSAFE = re.compile(r"(?:^|/)(?:\.{0,2}|\.git)(?:/|\Z)", re.IGNORECASE)
_LARGE_TREE = 500
_REMEMBERED_TREES = 6
_REMEMBERED_CHANGES = 4
_REMEMBERED_BYTES = 2**18
_AUTHOR = "Mastermind <mastermind@localhost>"
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_CONFIG = b"[core]\nbare = true\n[gc]\nauto = 0\npackRefs = false\n[maintenance]\nauto = false\n"


class TreeEntry(NamedTuple):
    mode: str
    blob: str


Tree = Mapping[str, TreeEntry]


class Sides(NamedTuple):
    """The versions of a file in conflict. A side that lacks the file has None."""

    base: TreeEntry | None = None
    upstream: TreeEntry | None = None
    own: TreeEntry | None = None


class Merge(NamedTuple):
    tree: str
    conflicts: Mapping[str, Sides]


def differing(old: Tree, new: Tree) -> list[str]:
    if old == new:
        return []
    changed = [path for path, entry in new.items() if old.get(path) != entry]
    none_deleted = len(old) == len(new) - sum(path not in old for path in changed)
    return sorted(changed if none_deleted else changed + [path for path in old if path not in new])


class BareRepository:
    def __init__(self, home: Path, *, from_git: bool = False) -> None:
        self.home = home
        self.path = home / "git"
        """The repository that holds every thread's drafts. It can read `history` too."""
        self.history = home / "history"
        """The repository that holds only what came from the source, so commands may be shown it."""
        self.from_git = from_git
        """Whether `.gitattributes` and submodules apply, which they do not in a plain folder."""
        # An id names its content, so what is remembered by ids is never out of date.
        self._blobs: LRUCache[str, bytes] = LRUCache(_REMEMBERED_BYTES, lambda blob: len(blob) + 100)
        self._changes: LRUCache[tuple[str, str], tuple[FileChange, ...]] = LRUCache(_REMEMBERED_CHANGES)
        self._trees: LRUCache[str, Tree] = LRUCache(_REMEMBERED_TREES)
        self._last_tree = ""

    async def prepare(self) -> None:
        alternates = self.path / "objects/info/alternates"
        if not alternates.exists():
            async with locked(self.home / "lock"):
                for repository in (self.history, self.path):
                    if not (repository / "HEAD").exists():
                        fresh = self.home / "git.new"
                        remove(fresh)
                        await git(self.home, "init", "--quiet", "--bare", "--template=", str(fresh))
                        (fresh / "config").write_bytes(_CONFIG)
                        fresh.rename(repository)
                write_atomically(alternates, b"../../history/objects\n")
        (self.home / "used").touch()

    def has(self, commit: str) -> bool:
        """Whether a commit and its history are here. Asking keeps it from being cleaned up."""
        try:
            os.utime(self.path / "refs/kept" / commit)
        except FileNotFoundError:
            return False
        return True

    def keep(self, commit: str) -> None:
        # Written directly, because a killed `git update-ref` leaves a lock file behind.
        write_atomically(self.path / "refs/kept" / commit, f"{commit}\n".encode())

    def keep_fetched(self, commit: str) -> None:
        """Keeps a commit that came from the source, and so is in `history`."""
        self.copy_shallow()
        write_atomically(self.history / "refs/kept" / commit, f"{commit}\n".encode())
        self.keep(commit)

    def copy_shallow(self) -> None:
        """Git reads where a shallow history ends from each repository's own file."""
        files = [file for file in (self.history / "shallow", self.path / "shallow") if file.exists()]
        if ends := {line for file in files for line in file.read_bytes().splitlines(keepends=True)}:
            write_atomically(self.path / "shallow", b"".join(sorted(ends)))

    async def add_to_history(self, commit: str) -> None:
        """Lets commands see a base that a delivery made, or that was fetched before `history` existed."""
        if not (self.history / "refs/kept" / commit).exists():
            async with locked(self.home / "lock"):
                await git(self.history, "fetch", *FETCH_OPTIONS, str(self.path), commit)
                self.keep_fetched(commit)

    async def fetched_refs(self) -> dict[str, str]:
        """The source's tags and branches, by their full names."""
        arguments = ("for-each-ref", "--format=%(refname) %(objectname)", "refs/tags", "refs/remotes")
        return dict(
            line.rsplit(" ", 1) for line in (await git(self.history, *arguments)).text.split("\n") if line
        )

    async def tree(self, revision: str) -> Tree:
        tree = self._trees.get(revision)
        if tree is None:
            tree = await self._read_tree(revision)
        if _ID.fullmatch(revision) and len(tree) >= _LARGE_TREE:
            self._trees[revision], self._last_tree = tree, revision
        return tree

    async def _read_tree(self, revision: str) -> Tree:
        """A large tree is worked out from the last one, with which it then shares most of its memory."""
        if known := self._last_tree:
            tree = self._trees[known]
            difference = await git(self.path, "diff-tree", "-r", "-z", known, revision, check=False)
            if not difference.status:
                tree = dict(tree)
                fields = difference.fields
                for facts, path in zip(fields[::2], fields[1::2], strict=True):
                    _, mode, _, blob, status = facts.split()
                    if status == "D":
                        tree.pop(path, None)
                    elif not _UNSAFE.search(path):
                        tree[path] = TreeEntry(mode, blob)
                return tree

        def parse(listing: bytes) -> Tree:
            lines = (line.split("\t", 1) for line in os.fsdecode(listing).split("\0")[:-1])
            return {
                path: TreeEntry(sys.intern(facts[:6]), facts[-40:])
                for facts, path in lines
                if not _UNSAFE.search(path)
            }

        return await asyncio.to_thread(parse, (await git(self.path, "ls-tree", "-r", "-z", revision)).out)

    async def tree_id(self, revision: str) -> str:
        return (await git(self.path, "rev-parse", f"{revision}^{{tree}}")).text

    async def blob(self, blob: str) -> bytes:
        if (content := self._blobs.get(blob)) is None:
            content = (await git(self.path, "cat-file", "blob", blob)).out
            if _ID.fullmatch(blob) and len(content) < _REMEMBERED_BYTES // 2:
                self._blobs[blob] = content
        return content

    async def export(self, blobs: Iterable[str], into: IO[bytes]) -> None:
        """Fills a file for `next_blob` to read in the same order."""
        if request := "".join(f"{blob}\n" for blob in blobs).encode():
            await git(self.path, "cat-file", "--batch", "--buffer", stdin=request, stdout=into)
            into.seek(0)

    async def record(
        self,
        root: Path,
        tree: Tree,
        parent: str = "",
        parent_tree: Tree | None = None,
        *,
        stored: Container[str] = (),
        in_history: bool = False,
    ) -> str:
        """Commits the files under `root` that `tree` names. The same files give the same commit.

        The blobs of the `stored` paths are here already, and may differ from the files.
        """
        old = parent_tree or {}

        def write(stream: IO[bytes]) -> None:
            stream.write(f"commit refs/new\nmark :1\ncommitter {_AUTHOR} 0 +0000\ndata 0\n".encode())
            stream.write(f"from {parent}\n".encode() if parent else b"")
            for path in sorted(differing(old, tree), key=tree.__contains__):  # deletions first
                quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
                if path not in tree:
                    stream.write(f'D "{quoted}"\n'.encode())
                    continue
                mode, file = tree[path].mode, root / path
                if path in stored or mode == SUBMODULE:
                    stream.write(f'M {mode} {tree[path].blob} "{quoted}"\n'.encode())
                    continue
                data = os.fsencode(os.readlink(file)) if mode == LINK else read_regular(file)  # noqa: PTH115
                stream.write(f'M {mode} inline "{quoted}"\ndata {len(data)}\n'.encode() + data + b"\n")
            # The reset leaves no ref to write, so concurrent imports share no lock.
            stream.write(b"\nget-mark :1\nreset refs/new\n\n")
            stream.seek(0)

        with tempfile.TemporaryFile(dir=self.home) as stream:
            await asyncio.to_thread(write, stream)
            repository = self.history if in_history else self.path
            return (await git(repository, "fast-import", "--quiet", stdin=stream)).text

    async def commit(self, tree: str, *parents: str, message: str = "", when: datetime = _EPOCH) -> str:
        stamp = f"{_AUTHOR} {int(when.timestamp())} +0000"
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        text = "\n".join([*lines, f"author {stamp}", f"committer {stamp}", "", message.replace("\0", "")])
        arguments = ("hash-object", "-w", "-t", "commit", "--stdin")
        return (await git(self.path, *arguments, stdin=text.encode(errors="replace"))).text

    async def patch(self, old: str, new: str) -> bytes:
        arguments = ("diff-tree", "-r", "-p", "--binary", "--full-index", old, new)
        patch = (await git(self.path, *arguments, "--find-renames")).out
        # Git cannot apply every rename that it can describe, such as a file's into a folder of its own name.
        if b"\nrename from " in patch and await self.apply(old, patch) != await self.tree_id(new):
            return (await git(self.path, *arguments)).out
        return patch

    async def changes(self, old: str, new: str) -> tuple[FileChange, ...]:
        if (changes := self._changes.get((old, new))) is None:
            changes = await changes_between(self.path, old, new)
            if _ID.fullmatch(old) and _ID.fullmatch(new):
                self._changes[old, new] = changes
        return changes

    async def apply(self, revision: str, patch: bytes, *options: str) -> str | None:
        """The tree that results, or None if the patch does not fit."""
        if not patch:
            return revision
        with tempfile.TemporaryDirectory(dir=self.home) as folder:
            env = sealed_environment() | {"GIT_INDEX_FILE": f"{folder}/index"}
            await git(self.path, "read-tree", revision, env=env)
            arguments = ("apply", "--cached", "--whitespace=nowarn", *options)
            if (await git(self.path, *arguments, env=env, stdin=patch, check=False)).status:
                return None
            return (await git(self.path, "write-tree", env=env)).text

    async def rebuild(self, work: Patch) -> str:
        tree = await self.apply(work.base, work.patch)
        if tree is None:
            raise BaseGone(f"The saved change does not fit commit {work.base[:10]}. Start a new thread.")
        return tree

    async def is_ancestor(self, old: str, new: str) -> bool:
        return old == new or await self.fork_point(old, new) == old

    async def commits(self, head: str, *options: str, without: Iterable[str]) -> list[str]:
        """The history of `head` that none of the commits in `without` has, oldest first."""
        excluded = [f"^{commit}" for commit in without if commit]
        if f"^{head}" in excluded:
            return []
        listed = await git(
            self.path, "rev-list", "--topo-order", "--reverse", *options, head, *excluded, "--"
        )
        return listed.text.split()

    async def fork_point(self, one: str, other: str) -> str:
        return (await git(self.path, "merge-base", one, other, check=False)).text

    async def merge(self, base: str, upstream: str, thread: str) -> Merge:
        """Three-way merge of any revisions. Conflicted files hold markers that name the sides."""
        root = await self.commit(await self.tree_id(base))
        sides = {"upstream": upstream, "this-thread": thread}
        # Git labels a side as it was named. These names get a repository of their own, so merges share none.
        with tempfile.TemporaryDirectory(dir=self.home) as temporary:
            names = Path(temporary)
            (names / "refs").mkdir()
            (names / "HEAD").write_text("ref: refs/heads/unused\n")
            for name, side in sides.items():
                (names / "refs" / name).write_text(await self.commit(await self.tree_id(side), root))
            env = sealed_environment() | {"GIT_DIR": ".", "GIT_OBJECT_DIRECTORY": str(self.path / "objects")}
            arguments = ("merge-tree", "--write-tree", "-z", "--no-messages", *sides)
            merged = await git(names, "--bare", *arguments, env=env, check=False)
        if merged.status > 1 or not merged.out:
            raise WorkspaceError(f"Git could not merge: {merged.error}\nMastermind needs git 2.38 or newer.")
        tree, *stages = filter(None, merged.fields)
        conflicts: dict[str, Sides] = {}
        for facts, _, path in (stage.partition("\t") for stage in stages):
            mode, blob, number = facts.split()
            side = Sides._fields[int(number) - 1]
            conflicts[path] = conflicts.get(path, Sides())._replace(**{side: TreeEntry(mode, blob)})
        return Merge(tree, conflicts)

    async def contains(self, revision: str, base: str, changed: str) -> bool:
        """Whether `revision` already holds everything that turned `base` into `changed`."""
        return await self.merge(base, revision, changed) == Merge(await self.tree_id(revision), {})


def next_blob(exported: IO[bytes]) -> bytes:
    size = int(exported.readline().split()[-1])
    return exported.read(size + 1)[:-1]
