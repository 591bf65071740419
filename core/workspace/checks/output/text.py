"""Ways to cut up a runner's output."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

_STACK = re.compile(
    r"\s*(at |❯ |>? *\d+ ?\||\+ expected|\+ actual|[-+] (Expected|Received)$|stack backtrace|note: )"
)
_BODY_CHARACTERS = 20_000


def find(pattern: str, log: str) -> list[re.Match[str]]:
    return list(re.finditer(pattern, log, re.MULTILINE))


def sections(heading: str, log: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each line that matches, with the text from there to the next such line."""
    for found, following in pairwise([*find(heading, log), None]):
        if found:
            end = following.start() if following else len(log)
            yield found, log[found.end() : min(end, found.end() + _BODY_CHARACTERS)]


def tally(summaries: Iterable[str]) -> Counter[str]:
    """From `2 failed, 1 passed` and the like."""
    counts: Counter[str] = Counter()
    for summary in summaries:
        for number, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", summary):
            counts[word] += int(number)
    return counts


def opening(body: str, lines: int = 4) -> str:
    """An error's first lines, up to its stack or its source."""
    kept: list[str] = []
    for line in filter(str.strip, body.splitlines()):
        if _STACK.match(line) or len(kept) == lines:
            break
        kept.append(line)
    return "\n".join(kept)
