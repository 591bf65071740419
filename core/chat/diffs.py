"""A change as few enough lines to read in a message."""

import re
import unicodedata

INLINE_LINES = 30
INLINE_CHARACTERS = 1_500
_SAYS_NOTHING = re.compile(r"index |--- |\+\+\+ |(?:new|deleted) file mode 100644$|similarity |rename to ")


def short_diff(patch: bytes) -> str | None:
    """The whole patch under plain file names. None if it is long, or a message would hide any of it."""
    if not patch or len(patch) > 3 * INLINE_CHARACTERS or b"\nGIT binary patch\n" in patch:
        return None
    shown: list[str] = []
    in_header = False
    for line in patch.decode(errors="replace").removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            in_header = True
            shown.append(re.split(r' "?b/', line)[-1].rstrip('"') + ":")
        elif line.startswith("@@"):
            shown += [] if in_header else ["…"]
            in_header = False
        elif not (in_header and _SAYS_NOTHING.match(line)):
            shown.append(line)
    text = "\n".join(shown)
    fits = len(shown) <= INLINE_LINES and len(text) <= INLINE_CHARACTERS
    return text if fits and _shows_as_written(text) else None


def _shows_as_written(text: str) -> bool:
    hidden = any(unicodedata.category(character)[0] == "C" for character in set(text) - set("\n\t"))
    return not (hidden or "```" in text or "\N{REPLACEMENT CHARACTER}" in text)
