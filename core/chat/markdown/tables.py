"""Neither platform draws tables: a narrow one becomes aligned code, any other a list of records."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from core.chat.markdown.blocks import BULLET, Block, Code, Line, Span, bold, merged, plain

PHONE_COLUMNS = 40
"""Code any wider wraps on a phone, which scrambles columns."""

Row = Sequence[Sequence[Span]]


def table_blocks(rows: Sequence[Row]) -> Iterator[Block]:
    texts = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    has_links = any(span.url for row in rows for cell in row for span in cell)
    if has_links or sum(widths) + 2 * (len(widths) - 1) > PHONE_COLUMNS:
        yield from _records(rows[0], rows[1:])
        return
    texts.insert(1, ["-" * width for width in widths])
    padded = (
        "  ".join(text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
        for row in texts
    )
    yield Code("\n".join(line.rstrip() for line in padded), apart=True)


def _records(header: Row, rows: Sequence[Row]) -> Iterator[Line]:
    for row in rows:
        fields = [
            [*name, Span(": "), *cell] if name else cell
            for name, cell in zip(header, row, strict=True)
            if cell
        ]
        for index, field in enumerate(fields):
            yield Line(merged(field), item=BULLET) if index else Line(merged(bold(field)), apart=True)
    for column, name in enumerate(header):
        if name and not any(row[column] for row in rows):
            yield Line(merged([*name, Span(": —")]), apart=True)
