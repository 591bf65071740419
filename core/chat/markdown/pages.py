"""Fills messages with blocks, and cuts a block that is too long at a natural place."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace

from core.chat.markdown.blocks import Block, Code, Line, Span, merged, plain
from core.chat.markdown.dialect import Dialect, units, write

_PAUSES = ("\n\n", "\n", ". ", "。", "; ", ", ", "，", " ")


def paginate(blocks: Iterable[Block], rooms: Sequence[int], dialect: Dialect) -> tuple[list[str], bool]:
    """One page at most for each room, no longer than it, and whether they hold all the blocks."""
    source = iter(blocks)
    waiting: list[Block] = []
    pages = []
    for room in rooms:
        placed: list[tuple[Block, str]] = []
        used = 0
        while block := waiting.pop() if waiting else next(source, None):
            gap = "" if not placed else "\n\n" if block.apart else "\n"
            text = write(block, dialect)
            free = room - used - len(gap)
            if units(text) <= free:
                if text.strip():
                    placed.append((block, gap + text))
                    used += len(gap) + units(text)
                continue
            head, rest = _cut(block, free, dialect) if used < room // 2 else (None, block)
            if head is None and not placed and isinstance(block, Line):
                waiting.append(_without_first_link(block))
                continue
            waiting.append(rest)
            if head:
                placed.append((head, gap + write(head, dialect)))
            else:
                for _ in range(_better_on_next_page(placed, room)):
                    waiting.append(placed.pop()[0])
            break
        if (page := "".join(text for _, text in placed)).strip():
            pages.append(page)
        if not waiting:
            break
    return pages, not waiting


def _better_on_next_page(placed: Sequence[tuple[Block, str]], room: int) -> int:
    """A heading, or a short line that ends in a colon, belongs with what follows it."""
    last, text = placed[-1]
    introduces = isinstance(last, Line) and (last.heading or plain(last.spans).endswith(":"))
    return int(introduces and len(placed) > 1 and len(text) < room // 10)


def _cut(block: Block, room: int, dialect: Dialect) -> tuple[Block | None, Block]:
    text = block.text if isinstance(block, Code) else plain(block.spans)
    ends = range(1, min(len(text), room))
    most = bisect_right(ends, room, key=lambda end: units(write(_split(block, end)[0], dialect)))
    natural = (at + len(pause) for pause in _PAUSES if (at := text.rfind(pause, most // 2, most)) >= 0)
    for end in (next(natural, most), most):
        head, rest = _split(block, end)
        if (head.text if isinstance(head, Code) else head.spans) and units(write(head, dialect)) <= room:
            return head, rest
    return None, block


def _split(block: Block, end: int) -> tuple[Block, Block]:
    """Split after `end` characters, or before the link or short piece of code that lies there."""
    if isinstance(block, Code):
        return replace(block, text=block.text[:end].removesuffix("\n")), replace(block, text=block.text[end:])
    head: list[Span] = []
    rest = list(block.spans)
    for index, span in enumerate(block.spans):
        if end < len(span.text):
            rest = rest[index:]
            if not (span.url or (span.code and len(span.text) < 100)):
                head.append(replace(span, text=span.text[:end]))
                rest[0] = replace(span, text=span.text[end:])
            break
        head.append(span)
        end -= len(span.text)
    return replace(block, spans=merged(head)), Line(tuple(rest), quoted=block.quoted)


def _without_first_link(line: Line) -> Line:
    """A link that is longer than a whole message can only be shown as text."""
    return replace(line, spans=merged([line.spans[0].unlinked(), *line.spans[1:]]))
