"""All that one message shows, as a platform's reader collects it."""

from dataclasses import dataclass, field
from typing import Any

from core.chat.events import Attachment, Quote, QuoteKind, Said, Unread


@dataclass
class Content:
    """What an adapter's reader gives, for a mention and for an earlier message alike."""

    typed: str = ""
    quotes: list[Quote] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)

    def show(self, text: str) -> None:
        if text.strip():
            self.quotes.append(Quote(kind="content", text=text))

    def quote(self, kind: QuoteKind, other: Said, url: str = "") -> None:
        self.quotes.append(other.as_quote(kind, url))
        self.unread += other.unread

    def message_fields(self) -> dict[str, Any]:
        return {
            "text": self.typed,
            "quotes": self.quotes,
            "attachments": self.attachments,
            "unread": self.unread,
        }

    def said(self, author: str, **fields: Any) -> Said:
        """An earlier message is never a command, so all that is its author's own goes into its text."""
        shown = [quote.text for quote in self.quotes if quote.kind == "content"]
        # An app's text is often a summary of what it shows.
        typed = "" if any(self.typed in text for text in shown) else self.typed
        names = [f"[{attachment.name}]" for attachment in self.attachments]
        return Said(
            author=author,
            text="\n".join(filter(None, [typed, *shown, *names])),
            quotes=tuple(quote for quote in self.quotes if quote.kind != "content"),
            attachments=tuple(self.attachments),
            unread=tuple(self.unread),
            **fields,
        )
