"""The repository that one command sees. It borrows the fetched objects, and is deleted afterwards.

The host only writes its first files. Every `git` that opens it runs inside the sandbox.
"""

import json
import os
import secrets
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from core.workspace.git.program import git, sealed_environment

DEFAULT_AUTHOR = ("Mastermind", "mastermind@localhost")
_KEPT_INDEXES = 4
_REFRESHED_INDEX_BYTES = 2**19  # about 5,000 files; past that, reading them all before each command is slow
_CONFIG = """\
[core]
bare = false
logAllRefUpdates = true
[gc]
auto = 0
[maintenance]
auto = false
[remote "origin"]
url = .
fetch = +refs/remotes/origin/*:refs/remotes/origin/*
"""
_EXCLUDED = "/.attachments/\n/.mastermind/\n.venv/\nnode_modules/\n__pycache__/\n.tox/\n"
# Submodules and LFS content are in place already, and git must neither fetch them nor see them as edits.
_SETTLE = """\
[ ! -f .gitmodules ] || git config -f .gitmodules --name-only --get-regexp '\\.path$' |
  while read -r key; do git config "${key%.path}.update" none; done
[ ! -f .gitattributes ] || ! grep -qs filter=lfs .gitattributes ||
  git ls-files -z ':(attr:filter=lfs)' | git update-index --assume-unchanged -z --stdin"""
_STAGE = "git update-index --add --remove --replace -z --stdin"
STAGE_THE_CHANGE = f'{_STAGE} <"$(git rev-parse --git-dir)/changed"'
# Git gives no earlier commit only for a new working tree.
_POST_CHECKOUT = f"""#!/bin/sh
case $1 in *[!0]*) exit;; esac
[ -n "$MASTERMIND_COPY" ] || exit 0
{shlex.quote(sys.executable)} -I -S "${{0%/*}}/new_worktree.py" "$MASTERMIND_COPY"
"""
# Git would refuse a second working tree for the branch that the copy has, and a folder that was used before.
_ANY_WORKTREE = """\
git() {
  [ "$1 $2" != "worktree add" ] || { shift 2; set -- worktree add --force "$@"; }
  command git "$@"
}"""
_MARK_UNREAD = "git config core.trustctime false; git ls-files -z | xargs -0 touch -ach -t 200001011200 --"
_RETURN_STASHED = """\
while [ -f .git/refs/stash ] && git stash pop --quiet; do
  echo "[A stash does not outlast its command, so it was applied again.]"
done"""


@dataclass(frozen=True)
class History:
    repository: Path  # bare; every object in it can be read, so it must hold no thread's drafts
    commit: str
    branch: str = "main"
    refs: Mapping[str, str] = field(default_factory=dict)  # full names, such as refs/tags/v1, and their ids
    changed: Sequence[str] = ()  # the paths that differ from `commit`
    staged: bool = False  # whether the change is in the index, where a plain `git diff` does not show it
    author: tuple[str, str] = DEFAULT_AUTHOR  # the name and address that a delivered commit will have
    leaves_unread: bool = False  # whether git's own look at the files is kept out of their access times

    @property
    def objects(self) -> Path:
        return self.repository.resolve() / "objects"


async def files_of(history: History) -> dict[str, bytes | Path]:
    """The repository's files by name: their content, or a file to copy."""
    branch = f"refs/heads/{history.branch}"
    refs = {**history.refs, branch: history.commit}
    name, email = (json.dumps(part, ensure_ascii=False) for part in history.author)  # Git quotes alike.
    texts = {
        "HEAD": f"ref: {branch}\n",
        "config": f"{_CONFIG}[user]\nname = {name}\nemail = {email}\n",
        "packed-refs": "".join(f"{commit} {name}\n" for name, commit in sorted(refs.items())),
        "objects/info/alternates": f"{history.objects}\n",
        "info/exclude": _EXCLUDED,
        "changed": "".join(f"{path}\0" for path in history.changed),
        "refs/heads/": "",
        "hooks/post-checkout": _POST_CHECKOUT,
    }
    files: dict[str, bytes | Path] = {name: os.fsencode(text) for name, text in texts.items()}
    files |= {
        f"hooks/{name}": Path(__file__).with_name(name) for name in ("new_worktree.py", "worktree_imports.py")
    }
    files["index"] = await _index(history)
    if (shallow := history.repository / "shallow").exists():
        files["shallow"] = shallow
    return files


def around(command: str, history: History, folder: Path) -> str:
    """The command, between the lines that finish the repository at `folder` and that save what it stashed."""
    lines = [_SETTLE, 'export MASTERMIND_COPY="$(pwd -P)"']
    lines += [_ANY_WORKTREE] if "worktree add" in command else []
    changed = shlex.quote(str(folder / "changed"))
    if history.changed and history.staged:
        lines += [f"{_STAGE} <{changed}"]
    elif history.changed:
        untracked = f"xargs -0 git --literal-pathspecs ls-files -z --others -- <{changed}"
        add = "git --literal-pathspecs add --force --intent-to-add --pathspec-from-file=- --pathspec-file-nul"
        lines += [f"{untracked} | {add}"]
    with suppress(OSError):
        if _index_path(history).stat().st_size <= _REFRESHED_INDEX_BYTES:
            lines += ["git update-index -q --refresh"]  # `git diff-index` trusts the index's file times
            lines += [_MARK_UNREAD] if history.leaves_unread else []
    before = "\n".join(lines)
    return f"{{ {before}\n}} >/dev/null 2>&1\n{command}\nstatus=$?\n{_RETURN_STASHED}\nexit $status"


def redirecting_git(program: str, folder: Path, root: Path) -> bytes:
    """A `git` for a root that cannot be given a `.git`, because other commands share it."""
    real, inside = shlex.quote(program), shlex.quote(str(root))
    script = f"""#!/bin/sh
directory=.; [ "$1" != -C ] || directory=$2
case $(cd "$directory" 2>/dev/null && pwd -P)/ in
  {inside}/*) exec {real} --git-dir={shlex.quote(str(folder))} --work-tree={inside} "$@";;
esac
exec {real} "$@"
"""
    return os.fsencode(script)


def _index_path(history: History) -> Path:
    return history.repository.resolve() / "indexes" / history.commit


async def _index(history: History) -> Path:
    """Kept for the last few commits, because making one takes half a second on 100,000 files."""
    index = _index_path(history)
    with suppress(FileNotFoundError):
        os.utime(index)
        return index
    index.parent.mkdir(exist_ok=True)
    with suppress(FileNotFoundError):
        for old in sorted(index.parent.iterdir(), key=os.path.getmtime)[:-_KEPT_INDEXES]:
            old.unlink()
    fresh = index.with_name(secrets.token_hex(6))
    env = sealed_environment() | {"GIT_INDEX_FILE": str(fresh)}
    await git(history.repository, "read-tree", history.commit, env=env)
    return fresh.replace(index)
