"""Tests that take their cases from an empty folder may vanish with no error, before and after a change."""

import posixpath
from collections.abc import Container, Iterable

from core.flow.evidence import Doubt, Note
from core.flow.file_kinds import is_code, kind_of
from core.workspace.copies.checkout import Checkout
from core.workspace.git.program import git


async def doubts(checkout: Checkout, notes: Iterable[Note], unused: Container[str]) -> list[Doubt]:
    missing = [path for note in notes if note.kind == "submodule_missing" for path in note.names]
    names = [path for path in missing if path not in unused and await _may_hold_tests(checkout, path)]
    return [Doubt(kind="never_ran", names=tuple(names))] if names else []


async def _may_hold_tests(checkout: Checkout, submodule: str) -> bool:
    """A runner finds what lies among the tests by itself. Anything else, a test has to name."""
    if kind_of(f"{submodule}/") == "test":
        return True
    name, commit = posixpath.basename(submodule), checkout.base.work.base
    found = await git(checkout.objects.path, "grep", "-lzwF", "-e", name, commit, check=False)
    paths = (line.removeprefix(f"{commit}:") for line in found.fields)
    return any(kind_of(path) == "test" and is_code(path) for path in paths)
