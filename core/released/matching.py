"""The `search` tool's matching. A pattern that could run away gets a process of its own, to be killed."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from core.workspace.text import as_text

_LINE_CHARACTERS = 240
_PLAIN = re.compile(r"""(?:[\w !"#%&',/:;<=>@`~|-]|\\[.()\[\]{}*+?^$]){1,200}""", re.ASCII)


def is_plain(pattern: str) -> bool:
    """ASCII text, or a choice of such texts. Matching one cannot run away."""
    return bool(_PLAIN.fullmatch(pattern))


def find_plain(pattern: str, root: str, paths: list[str], limit: int, seconds: float) -> list[str]:
    """Blocks, and raises TimeoutError. Decoding is the slow part, so only likely files get that far."""
    texts = pattern.replace("\\", "").encode().split(b"|")
    deadline = time.monotonic() + seconds

    def likely(path: str) -> bool:
        if time.monotonic() > deadline:
            raise TimeoutError
        with suppress(OSError):
            data = Path(root, path).read_bytes().replace(b"\0", b"")  # UTF-16 and UTF-32 pad ASCII with NULs
            return any(text in data for text in texts)
        return False

    return list(islice(_matches(re.compile(pattern), root, filter(likely, paths)), limit))


def _matches(pattern: re.Pattern[str], root: str, paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        with suppress(OSError):
            text = as_text(Path(root, path).read_bytes()) or ""
            for number, line in enumerate(text.split("\n"), 1):
                if match := pattern.search(line.removesuffix("\r")):
                    start = max(0, match.start() - _LINE_CHARACTERS // 2)
                    yield f"{path}:{number}: {line[start : start + _LINE_CHARACTERS].rstrip()}"


def main() -> None:
    pattern, root, paths, limit = json.load(sys.stdin)
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        sys.exit(str(error))
    json.dump(list(islice(_matches(compiled, root, paths), limit)), sys.stdout)


if __name__ == "__main__":
    main()
