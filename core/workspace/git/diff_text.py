"""Splits git's diff by file."""

import re


def by_file(diff: str) -> dict[str, str]:
    files: dict[str, str] = {}
    for part in re.split(r"^(?=diff --git )", diff, flags=re.M)[1:]:
        path = _path(part)
        files[path] = files.get(path, "") + part  # A file that becomes a link has two parts.
    return files


def _path(part: str) -> str:
    """A name may hold " b/", so the header is cut in half: only a rename has two different names."""
    if renamed := re.search(r"^rename to (.*)", part, re.M):
        return _unquoted(renamed[1])
    names = part.partition("\n")[0].removeprefix("diff --git ")
    return _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")


def _unquoted(name: str) -> str:
    """Git escapes the bytes of an unusual name as C does, and so does Python."""
    if not name.startswith('"'):
        return name
    return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
