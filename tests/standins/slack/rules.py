"""Slack's limits on what a bot sends, and what in it would ping."""

import json
import re

PER_MINUTE = {
    "chat.update": 50,
    "conversations.replies": 50,
    "reactions.add": 50,
    "reactions.remove": 20,
    "usergroups.users.list": 20,
    "users.info": 100,
    "files.getUploadURLExternal": 100,
    "files.completeUploadExternal": 100,
}
RATE_LIMITS = {method: (calls, 60) for method, calls in PER_MINUTE.items()} | {"chat.postMessage": (3, 3)}
"""Calls, and the seconds that they may take up. Posts count per channel."""

_MENTION = re.compile(r"<(?:@[UW]|!(?:channel|here|everyone|subteam\^))[^>]*>")
_BARE_MENTION = re.compile(r"(?<!\w)@(?:channel|here|everyone|leads)\b")


class SlackError(Exception):
    """An `ok: false` answer."""

    def __init__(self, code, **extra):
        super().__init__(code)
        self.answer = {"ok": False, "error": code, **extra}


class Violation(SlackError):
    """An error that a correct bot never causes."""

    def __init__(self, code, detail):
        super().__init__(code, response_metadata={"messages": [detail]})
        self.detail = detail


def within(what, value, limit, code="invalid_blocks"):
    if not 1 <= len(value) <= limit:
        raise Violation(code, f"{what} has length {len(value)}, outside 1 to {limit}")


def check_blocks(blocks):
    if not blocks:
        return
    within("blocks", blocks, 50)
    _check_ids("block_id", blocks)
    for block in blocks:
        match block["type"]:
            case "header":
                within("header", block["text"]["text"], 150)
            case "section" if "text" in block:
                within("section", block["text"]["text"], 3000)
            case "context":
                within("context", block["elements"], 10)
                for element in block["elements"]:
                    within("context text", element["text"], 3000)
            case "actions":
                within("actions", block["elements"], 25)
                _check_ids("action_id", block["elements"])
    for button in buttons(blocks):
        within("button label", button["text"]["text"], 75)
        within("button value", button["value"], 2000)
        if button.get("style") not in (None, "primary", "danger"):
            raise Violation("invalid_blocks", f"no button style {button['style']}")
    if sum(len(item["text"]) for item in text_objects(blocks)) > 13_000:
        raise Violation("msg_blocks_too_long", "the blocks hold over 13,000 characters")


def _check_ids(key, items):
    ids = [item[key] for item in items if key in item]
    for value in ids:
        within(key, value, 255)
    if len(set(ids)) < len(ids):
        raise Violation("invalid_blocks", f"a {key} is repeated")


def check_view(view):
    within("modal title", view["title"]["text"], 24, "invalid_arguments")
    within("submit label", view["submit"]["text"], 24, "invalid_arguments")
    within("private_metadata", view.get("private_metadata") or " ", 3000, "invalid_arguments")
    check_blocks(view["blocks"])


def text_objects(blocks):
    for block in blocks:
        if block["type"] == "markdown":
            yield {"type": "mrkdwn", "text": block["text"]}
        elif block["type"] == "context":
            yield from block["elements"]
        elif "text" in block:
            yield block["text"]


def buttons(blocks):
    return [element for block in blocks if block["type"] == "actions" for element in block["elements"]]


def pings(text, blocks, *, link_names):
    marked_up = [(text, link_names)] + [
        (item["text"], not item.get("verbatim")) for item in text_objects(blocks) if item["type"] == "mrkdwn"
    ]
    return [
        ping
        for content, parsed in marked_up
        for ping in _MENTION.findall(content) + (_BARE_MENTION.findall(content) if parsed else [])
    ]


def structured(value):
    """An argument that is JSON text in a form or a query, and already parsed in a JSON body."""
    return json.loads(value) if isinstance(value, str) else value


def is_on(value):
    return value in (True, "1", "true")
