"""A Word file as Markdown, with its tables, notes and comments."""

import io

import mammoth
from markdownify import markdownify

from core.documents.values import CHARACTERS, DocumentError, Extract

_PICTURE = "(a picture)"
_HTML_CHARACTERS = 3 * CHARACTERS


def read(content: bytes) -> Extract:
    html = mammoth.convert_to_html(
        io.BytesIO(content),
        style_map="comment-reference => sup",
        include_embedded_style_map=False,
        convert_image=lambda _: [mammoth.html.text(_PICTURE)],
    ).value
    text = markdownify(
        html[:_HTML_CHARACTERS],
        heading_style="atx",
        table_infer_header=True,
        escape_asterisks=False,
        escape_underscores=False,
    ).strip()
    pictures = html.count(_PICTURE)
    if pictures and not text.replace(_PICTURE, "").strip():
        raise DocumentError("scanned")
    if len(text) > CHARACTERS or len(html) > _HTML_CHARACTERS:
        return Extract(f"{text[:CHARACTERS]}\n[… cut here …]", cut=True, pictures=pictures)
    return Extract(text, pictures=pictures)
