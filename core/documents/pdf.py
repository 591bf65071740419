"""A PDF's text, page by page."""

import pypdfium2
from pypdfium2 import raw

from core.documents.values import CHARACTERS, DocumentError, Extract


def read(content: bytes) -> Extract:
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise DocumentError("encrypted" if locked else "damaged") from error
    pages: list[str] = []
    room, scans, has_text = CHARACTERS, 0, False
    for number, page in enumerate(document, 1):
        text = _text_of(page)
        has_text |= bool(text)
        if not text and any(page.get_objects()):
            scans += 1
            text = "(a picture, with no text)"
        pages.append(f"[Page {number}]\n{text[:room]}")
        page.close()
        if (room := room - len(text) - len("[Page 1000]\n\n\n")) < 0:
            pages.append(f"[… cut here, in page {number} of {len(document)} …]")
            break
    if scans and not has_text:
        raise DocumentError("scanned")
    return Extract("\n\n".join(pages), cut=room < 0, pictures=scans)


def _text_of(page: pypdfium2.PdfPage) -> str:
    # PDFium marks a hyphen at the end of a line with U+FFFE.
    text: str = page.get_textpage().get_text_range().replace("\ufffe", "-")
    return "\n".join(text.splitlines()).strip()
