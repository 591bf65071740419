"""The `search` tool's matching. It is a process of its own, so a runaway pattern can be killed."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from core.workspace.text import as_text

_LINE_CHARACTERS = 240


def _matches(pattern: re.Pattern[str], root: str, paths: list[str]) -> Iterator[str]:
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
