"""What the file tools do. A mistake raises Mistake, whose message tells the model how to do better."""

import difflib
import os
import re
from pathlib import Path

from core.tools.toolset import ToolError
from core.workspace.copies.copy import Copy
from core.workspace.copies.disk import descend, read_regular, remove_empty_parents, write_atomically
from core.workspace.copies.ignores import ATTACHMENTS, DEPENDENCY_FOLDERS
from core.workspace.sources.overview import listing
from core.workspace.text import Document, as_document

MAX_TEXT_BYTES = 25 * 2**20
_READ_CHARACTERS = 16_000
_LINE_CHARACTERS = 2000
_LISTING_CHARACTERS = 6000


def locate(copy: Copy, path: str, *, follow: bool = True) -> str:
    """The real path relative to the copy, with "" for its root."""
    given = Path(path.strip())
    if given.is_relative_to(copy.inside):
        given = given.relative_to(copy.inside)
    if given.is_absolute():
        tails = [Path(*given.parts[start:]) for start in range(1, len(given.parts))]
        known = (tail for tail in tails if ".." not in tail.parts and os.path.lexists(copy.root / tail))
        example = next(known, given.name or ".")
        raise ToolError(
            f"{path} is outside the workspace. Use a path relative to its root, such as `{example}`."
        )
    full = copy.root / given
    whole = follow or full.name == ".."
    resolved = os.path.realpath(full if whole else full.parent)
    real = Path(resolved) if whole else Path(resolved, full.name)
    # After a loop of links, realpath leaves the remaining links unresolved, so it must also be stable.
    if not real.is_relative_to(copy.root) or os.path.realpath(resolved) != resolved:
        raise ToolError(
            f"{path} leads outside the workspace, through `..` or a link. Use a relative path inside it."
        )
    return "/".join(real.relative_to(copy.root).parts)


def files_under(copy: Copy, path: str) -> tuple[str, list[str]]:
    """The folder's prefix and its files. Ignored ones appear only when they are what was asked for."""
    place = locate(copy, path)
    if not (copy.root / place).exists():
        raise _missing(copy, place)
    if not (copy.root / place).is_dir():
        return "", [place]

    def everything(folder: str) -> list[str]:
        found = descend(copy.root / folder, skip=DEPENDENCY_FOLDERS)
        start = len(str(copy.root)) + 1
        return [item.path[start:] for item in found if not item.is_dir(follow_symlinks=False)]

    prefix = f"{place}/" if place else ""
    paths = [path for path in copy.checkout.scanner.walk() if path.startswith(prefix)]
    if place:
        return prefix, sorted(paths or everything(place))
    return prefix, sorted(paths + ([] if (copy.root / ATTACHMENTS).is_symlink() else everything(ATTACHMENTS)))


def list_files(copy: Copy, path: str) -> str:
    prefix, paths = files_under(copy, path)
    return listing(paths, _LISTING_CHARACTERS, prefix) or "No files here."


def read_file(
    copy: Copy, path: str, start_line: int | None, end_line: int | None, *, numbered: bool = False
) -> str:
    text = _document(copy, locate(copy, path)).text
    if not text:
        return "The file is empty."
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    first = max(1, start_line or 1)
    last = min(len(lines), end_line if end_line and end_line > 0 else len(lines))
    if first > last:
        raise ToolError(
            f"{path} has {len(lines)} lines. Choose start_line and end_line within that, in order."
        )
    shown, room = [], _READ_CHARACTERS
    for number in range(first, last + 1):
        line = lines[number - 1]
        if len(line) > _LINE_CHARACTERS:
            line = f"{line[:_LINE_CHARACTERS]} [{len(line) - _LINE_CHARACTERS} more characters on this line]"
        if numbered:
            line = f"{number}: {line}"
        if (room := room - len(line) - 1) < 0:
            break
        shown.append(line)
    end = first + len(shown) - 1
    if len(shown) < len(lines):
        more = f" Continue with start_line={end + 1}." if end < last else ""
        shown.append(f"[Lines {first}-{end} of {len(lines)}.{more}]")
    return "\n".join(shown)


def write_file(copy: Copy, path: str, content: str) -> str:
    place = locate(copy, path)
    file = copy.root / place
    if file.is_dir() or path.endswith("/"):
        raise ToolError(f"{path} is a folder. Name a file; its folders are made for you.")
    existing = as_document(read_regular(file, MAX_TEXT_BYTES)) if file.is_file() else None
    document = existing or Document("")
    return _save(copy, place, document, document.with_line_endings(content), "Wrote")


def edit_file(copy: Copy, path: str, old: str, new: str) -> str:
    place = locate(copy, path)
    document = _document(copy, place)
    if not old:
        raise ToolError("`old` is empty. Give the exact text to replace, or use write_file for a whole file.")
    if old == new:
        raise ToolError("`old` and `new` are the same, so nothing would change.")
    text = document.text
    pattern = r"\r?\n".join(map(re.escape, old.replace("\r\n", "\n").split("\n")))
    found = list(re.finditer(pattern, text))
    if len(found) > 1:
        raise ToolError(f"`old` occurs {len(found)} times in {place}. Add nearby lines to make it unique.")
    if not found:
        lines = [line[:200] for line in text.splitlines()[:5000]]
        close = difflib.get_close_matches(old.strip().partition("\n")[0][:200], lines, n=1)
        hint = f" The closest line is:\n{close[0]}" if close else ""
        raise ToolError(
            f"`old` is not in {place}. Read the file and copy the text exactly, with its spaces.{hint}"
        )
    edited = text[: found[0].start()] + document.with_line_endings(new) + text[found[0].end() :]
    return _save(copy, place, document, edited, "Edited")


def delete_file(copy: Copy, path: str) -> str:
    place = locate(copy, path, follow=False)
    file = copy.root / place
    if not os.path.lexists(file):
        raise _missing(copy, place)
    if file.is_dir() and not file.is_symlink():
        raise ToolError(f"{path} is a folder. Delete its files one by one; an emptied folder goes by itself.")
    file.unlink()
    remove_empty_parents(copy.root, place)
    return f"Deleted {place}."


def _document(copy: Copy, place: str) -> Document:
    file = copy.root / place
    if not file.exists():
        raise _missing(copy, place)
    if file.is_dir():
        raise ToolError(f"{place or '.'} is a folder. Use list_files to see what it holds.")
    if (size := file.stat().st_size) > MAX_TEXT_BYTES:
        raise ToolError(
            f"{place} is {size / 2**20:.0f} MB, over the limit of {MAX_TEXT_BYTES // 2**20} MB. "
            "If you can run commands, use `head` or `grep` on it."
        )
    document = as_document(read_regular(file))
    if document is None:
        raise ToolError(
            f"{place} ({size} bytes) is binary, or in an unusual encoding, so only commands can use it."
        )
    return document


def _save(copy: Copy, place: str, document: Document, text: str, verb: str) -> str:
    if ".git" in place.lower().split("/"):
        raise ToolError("`.git` is not part of the workspace. Just edit the files: commits are made for you.")
    try:
        data = document.encode(text)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"{place} is encoded as {document.encoding}, which has no {text[error.start]!r}. "
            "Use an escape sequence or another character."
        ) from None
    file = copy.root / place
    write_atomically(file, data, file.stat().st_mode & 0o777 if file.is_file() else 0o644)
    if copy.checkout.scanner.is_ignored(place):
        return f"{verb} {place}, but that path is ignored, so it is not part of the change."
    return f"{verb} {place}."


def _missing(copy: Copy, place: str) -> ToolError:
    paths = list(copy.checkout.scanner.walk())
    name = place.rpartition("/")[2]
    close = [path for path in paths if path.rpartition("/")[2] == name][:3]
    close = close or difflib.get_close_matches(place, paths[:5000], n=3, cutoff=0.75)
    hint = f"Did you mean {' or '.join(close)}?" if close else "Use list_files to see what exists."
    return ToolError(f"{place} does not exist. {hint}")
