"""Where a check counts no tests, an early exit shows as output that stops part of the way.

So does a mended warning, if it was the last thing printed. More runs of the check tell the two apart.
"""

import posixpath
import re
from collections.abc import Sequence

from core.flow.evidence import Doubt
from core.flow.file_kinds import is_code, kind_of
from core.workspace.checks.trial import Passed, Trial
from core.workspace.checks.trials import Trials
from core.workspace.checks.versions import Versions, permissions
from core.workspace.copies.checkout import Snapshot

# Scripting languages parse this, and fail only when they come to it. A shell parses only as far as it runs.
_TRIPWIRE = b"\nthe_check_got_this_far();\n"
_MOST_FILES = 6


class EarlyEnd:
    def __init__(self, trials: Trials, base: Snapshot, snapshot: Snapshot, files: Versions) -> None:
        self._trials = trials
        self._base = base
        self._snapshot = snapshot
        self._files = files

    async def doubts(self, check: Passed) -> list[Doubt]:
        command, after, before = check
        if not isinstance(before, Trial) or before.tests or after.tests or not before.clean:
            return []
        usual, now = _lines(before), _lines(after)
        lost = usual[len(now) :]
        if not lost or _gist(usual[: len(now)]) != _gist(now):
            return []
        if await self._are_remarks(lost) and not await self._may_stop_in_a_file(command, before, after):
            return []
        return [Doubt(kind="ended_early", names=(lost[-1],))]

    async def _are_remarks(self, lost: Sequence[str]) -> bool:
        """Whether the lines warn, name a changed file, or are text that the change took out of the source.

        No tripwire shows an exit from inside a function, so a change that adds the word has no such excuse.
        """
        files, text = self._files, "\n".join(lost)
        code = [path for path in files.changed if is_code(path)]
        old = "\n".join([await files.old(path) for path in code])
        new = "\n".join([await files.new(path) for path in code])
        only_source = all(kind_of(path) == "source" for path in code)  # A test's text may be its verdict.
        return new.lower().count("exit") <= old.lower().count("exit") and bool(
            re.search(r"(?i)warn(ing)?\b|deprecated", text)
            or set(re.findall(r"[\w@+.-]*\w", text)) & set(map(posixpath.basename, files.changed))
            or (only_source and all(old.count(line) > new.count(line) for line in lost))
        )

    async def _may_stop_in_a_file(self, command: str, before: Trial, after: Trial) -> bool:
        """Whether the check gets to the end of a changed file on the base, and no longer does."""
        files = self._files
        edited = [path for path in files.changed if path in files.before and path in files.after]
        code = [path for path in edited if is_code(path) and files.is_plain(path)]
        if len(code) > _MOST_FILES:  # Too many to try, and any of them may be the one.
            return True
        for path in code:
            if not await self._trips(self._snapshot, path, command, after) and await self._trips(
                self._base, path, command, before
            ):
                return True
        return False

    async def _trips(self, snapshot: Snapshot, path: str, command: str, usual: Trial) -> bool:
        content = await self._files.content(snapshot.tree, path) + _TRIPWIRE
        edits = {path: (content, permissions(snapshot.tree[path]))}
        trial = await self._trials.edited(snapshot, command, edits)
        return not (isinstance(trial, Trial) and trial.clean and _gist(_lines(trial)) == _gist(_lines(usual)))


def _lines(trial: Trial) -> list[str]:
    return [line.strip() for line in trial.result.output.splitlines() if line.strip()]


def _gist(lines: Sequence[str]) -> list[str]:
    """Numbers are left out, since times differ from run to run."""
    return [re.sub(r"\d+", "", line) for line in lines]
