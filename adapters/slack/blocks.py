"""Block Kit as the text that people see."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from adapters.slack.api import Payload
from adapters.slack.markup import as_typed, link
from core.chat.events import Unread

# Where blocks and elements keep what they show, in the order of reading. Slack keeps adding kinds, and
# the new ones use these names too.
_SHOWN = (
    *("name", "title", "rich_text_title", "subtitle", "caption", "label", "hero_image", "text", "body"),
    *("description", "details", "output", "sources", "subtext", "fields", "elements", "child_blocks"),
    *("tasks", "element", "placeholder", "initial_value", "option_groups", "options", "hint", "accessory"),
    "actions",
)
_WITHOUT_WORDS = ("divider", "context_actions")
_MEDIA = ("image", "video", "call", "file")


class Blocks:
    """Reads one message's blocks, and notes in `unread` those that words cannot give."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names
        self.unread: list[Unread] = []

    def text(self, blocks: Iterable[Payload]) -> str:
        texts = []
        for block in blocks:
            kind = block.get("type", "block")
            texts.append(text := "" if kind in _WITHOUT_WORDS else self._read(block))
            if kind in _MEDIA or not (text or kind in (*_WITHOUT_WORDS, "rich_text", "section", "context")):
                self.unread.append(Unread(cause="kind", name=block.get("alt_text") or kind))
        return "\n".join(filter(None, texts))

    def _read(self, node: Any) -> str:
        match node:
            case str():
                return node
            case list():
                return "\n".join(filter(None, map(self._read, node)))
            case {"type": "mrkdwn" | "plain_text" | "markdown", "text": str(text)}:
                return as_typed(text, self._names)
            case {"type": "raw_number", "value": number}:
                return str(node.get("text") or number)
            case {"rows": list(rows)}:
                return self._read([self._parts(node), *map(self._row, rows)])
            case {"chart": chart}:
                return self._read([self._parts(node), json.dumps(chart, ensure_ascii=False)])
            case {"type": "rich_text_section"}:
                return self._line(node).removesuffix("\n")
            case {"type": "rich_text_preformatted"}:
                return f"```\n{self._line(node)}\n```"
            case {"type": "rich_text_quote"}:
                return "\n".join(f"> {line}" for line in self._line(node).splitlines())
            case {"type": "rich_text_list", "elements": list(items)}:
                indent, ordered = "    " * node.get("indent", 0), node.get("style") == "ordered"
                return "\n".join(
                    f"{indent}{f'{number}.' if ordered else '•'} {self._read(item)}"
                    for number, item in enumerate(items, node.get("offset", 0) + 1)
                )
            case {"type": "image"}:
                return self._read([self._parts(node), f"[image: {node.get('alt_text', '')}]"])
            case {"type": "button" | "workflow_button"}:
                return f"[{link(node.get('url', ''), self._parts(node))}]"
            case {"type": "alert", "level": level} | {"type": "task_card", "status": level}:
                return f"({level}) {self._parts(node)}"
            case dict():
                url = node.get("url") or node.get("title_url") or node.get("video_url") or ""
                return link(url, self._parts(node)) or self._read(node.get("fallback"))
        return ""

    def _parts(self, node: Payload) -> str:
        return self._read([node.get(key) for key in _SHOWN])

    def _row(self, row: Any) -> str:
        cells = (self._read(cell) for cell in (row if isinstance(row, list) else [row]))
        return "| " + " | ".join(" ".join(cell.replace("|", r"\|").splitlines()) for cell in cells) + " |"

    def _line(self, node: Payload) -> str:
        return "".join(map(self._inline, node.get("elements", ())))

    def _inline(self, element: Payload) -> str:
        match element:
            case {"type": "text", "text": str(text), "style": {"code": True}}:
                return f"`{text}`"
            case {"type": "text", "text": str(text), "style": {"strike": True}}:
                return f"~{text}~"
            case {"user_id": who} | {"usergroup_id": who} | {"team_id": who} | {"range": who}:
                return f"@{self._names.get(who, who)}"
            case {"type": "channel", "channel_id": channel}:
                return f"#{channel}"
            case {"type": "emoji", "name": name}:
                return f":{name}:"
            case {"type": "date", "timestamp": int(seconds)} if 0 <= seconds < 2**35:
                return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
            case {"type": "color", "value": str(colour)}:
                return colour
        return self._read(element) or f"[{element.get('type')}]"
