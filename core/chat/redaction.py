"""Keeps configured secrets out of posts and logs."""

import re
from collections.abc import Iterable

from core.chat.markdown.text import literal
from core.chat.posts import File, Post
from core.secrets import MARK, SHORTEST


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets = sorted({s for s in secrets if len(s) >= SHORTEST}, key=len, reverse=True)
        # Titles and names are escaped for Markdown before they come here.
        self._spellings = [form for s in self.secrets for form in dict.fromkeys([s, literal(s)]) if form]

    def text(self, text: str) -> str:
        for secret in self._spellings:
            text = _without_opening(text.replace(secret, MARK), secret)
        return text

    def unfinished(self, text: str) -> str:
        """For text that is still being written, whose end may be the start of a secret."""
        text = self.text(text)
        cut = (n for s in self.secrets for n in range(1, len(s)) if text.endswith(s[:n]))
        return text[: len(text) - max(cut, default=0)]

    def post(self, post: Post) -> Post:
        texts = {field: self.text(getattr(post, field)) for field in ("text", "title", "footer", "topic")}
        buttons = tuple(b.model_copy(update={"label": self.text(b.label)}) for b in post.buttons)
        files = tuple(map(self._file, post.files))
        return post.model_copy(update={**texts, "buttons": buttons, "files": files})

    def _file(self, file: File) -> File:
        content = file.content
        for secret in self.secrets:
            content = content.replace(secret.encode(), MARK.encode())
        return File(name=self.text(file.name), content=content)


def _without_opening(text: str, secret: str) -> str:
    """Text that was shortened before it came here may end in the first part of a secret."""
    if "…" not in text:
        return text
    opening = rf"{re.escape(secret[:SHORTEST])}[^\s…]{{0,{len(secret)}}}(?= ?…)"
    return re.sub(opening, lambda found: MARK if secret.startswith(found[0]) else found[0], text)
