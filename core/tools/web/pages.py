"""Turns a download into text that a model can read."""

import asyncio
import warnings
from contextlib import suppress
from urllib.parse import urljoin

from core.documents import DocumentError, is_document, read_document
from core.tools.toolset import ToolError
from core.tools.web.download import Download
from core.workspace.text import as_text

_HTML_BYTES = 2 * 2**20
"""Converting more would take many seconds."""
_NOT_CONTENT = ("script", "style", "noscript", "template", "svg", "nav", "iframe")


async def page_text(page: Download) -> str:
    if is_document(page.url.name, page.content):
        try:
            return (await read_document(page.content)).text
        except DocumentError as error:
            raise ToolError(f"The file cannot be read: {error}") from None
    html = page.media_type in ("text/html", "application/xhtml+xml")
    text = await asyncio.to_thread(_from_html if html else _plain, page)
    if text is None:
        raise ToolError(f"That address holds {page.media_type}, which is not text.")
    return text


def _plain(page: Download) -> str | None:
    with suppress(LookupError, UnicodeError):
        return page.content.decode(page.charset) if page.charset else as_text(page.content)
    raise ToolError(f"The page is not in the encoding that it names ({page.charset}).")


def _from_html(page: Download) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    with warnings.catch_warnings(action="ignore"):
        soup = BeautifulSoup(page.content[:_HTML_BYTES], "html.parser", from_encoding=page.charset)
    for tag in soup.find_all(_NOT_CONTENT):
        tag.decompose()
    for link in soup.find_all("a", href=True):
        with suppress(ValueError):
            link["href"] = urljoin(str(page.url), str(link["href"]))
    for picture in soup.find_all("img"):  # its address may be the whole picture
        picture.replace_with(str(picture.get("alt") or ""))
    converter = MarkdownConverter(heading_style="atx", escape_asterisks=False, escape_underscores=False)
    try:
        text = str(converter.convert_soup(soup))
    except RecursionError:
        text = soup.get_text("\n")
    return text.strip() + "\n[… the page is cut here …]" * (len(page.content) > _HTML_BYTES)
