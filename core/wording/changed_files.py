"""A change's files as a short list, source first."""

from collections import Counter
from collections.abc import Sequence

from core.flow.evidence import FileChange
from core.flow.file_kinds import kind_of, reading_order
from core.wording import Words
from core.wording.markdown import code

LINES = 12


def listed(changes: Sequence[FileChange], words: Words) -> list[str]:
    """Files of one kind in one folder share a line as needed, and source is the last to do so."""
    folders: dict[tuple[int, str], list[FileChange]] = {}
    for change in sorted(changes, key=lambda change: reading_order(change.path)):
        folders.setdefault((reading_order(change.path)[0], change.path.rpartition("/")[0]), []).append(change)
    count, shared = len(changes), set[tuple[int, str]]()
    turns = {key: (key[0] == 0, -len(group)) for key, group in folders.items() if len(group) > 2}
    for turn in sorted(set(turns.values())):
        # Folders of one size go together, or one of them would look special.
        alike = [key for key in turns if turns[key] == turn] if count > LINES else []
        shared.update(alike)
        count -= sum(len(folders[key]) - 1 for key in alike)
    rows = [
        row for key, group in folders.items() for row in ([group] if key in shared else [[c] for c in group])
    ]
    entries = [_file(row[0], words) if len(row) == 1 else _folder(row, words) for row in rows[:LINES]]
    if rest := Counter(kind_of(change.path) for row in rows[LINES:] for change in row):
        kinds = ", ".join(words(f"kind.{kind}", count=count) for kind, count in rest.items())
        entries.append(f"{words('changes.more', count=rest.total())} ({kinds})")
    return entries


def _folder(changes: Sequence[FileChange], words: Words) -> str:
    folder = changes[0].path.rpartition("/")[0] or "."
    statuses = Counter(change.status for change in changes if change.status != "modified")
    notes = [words(f"kind.{kind_of(changes[0].path)}", count=len(changes))]
    notes += [f"{words(f'changes.{status}')}: {count}" for status, count in statuses.items()]
    return f"{code(folder + '/')}{_size(changes)} ({', '.join(notes)})"


def _file(change: FileChange, words: Words) -> str:
    path = f"{code(change.old_path)} → {code(change.path)}" if change.old_path else code(change.path)
    notes = [words(f"changes.{change.status}")] if change.status in ("added", "deleted") else []
    notes += [words("changes.binary")] if change.binary else []
    return f"{path}{_size([change])}" + (f" ({', '.join(notes)})" if notes else "")


def _size(changes: Sequence[FileChange]) -> str:
    added, removed = sum(change.added for change in changes), sum(change.removed for change in changes)
    return f" +{added} −{removed}" if added or removed else ""
