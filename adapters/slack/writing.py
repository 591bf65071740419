"""Bubbles and forms in Block Kit."""

from adapters.slack.api import Payload
from core.chat.posts import Bubble, Button, Form

FORM = "feedback"
"""The id of the modal, of its one block and of that block's input."""

_LABEL_LIMIT = 75
_MODAL_TITLE_LIMIT = 24
_NOTIFICATION_LENGTH = 300


def as_blocks(bubble: Bubble) -> Payload:
    blocks: list[Payload] = []
    if bubble.title:
        blocks.append({"type": "header", "text": _plain(bubble.title)})
    if bubble.text:
        # Without `verbatim`, Slack turns a bare @here into a ping.
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": bubble.text, "verbatim": True}})
    if bubble.footer:
        blocks.append({"type": "context", "elements": [_plain(bubble.footer)]})
    if bubble.buttons:
        blocks.append({"type": "actions", "elements": [_button(*pair) for pair in enumerate(bubble.buttons)]})
    if blocks:
        # Slack may drop metadata that an app has not registered, so the marker goes here too.
        blocks[0]["block_id"] = bubble.marker
    summary = bubble.title or bubble.text or bubble.footer or "…"
    return {"blocks": blocks, "text": summary[:_NOTIFICATION_LENGTH]}


def as_text(bubble: Bubble) -> Payload:
    """An edit keeps a message's old blocks unless it names an empty list."""
    return {"blocks": [], "text": "\n".join(filter(None, [bubble.title, bubble.text, bubble.footer])) or "…"}


def metadata(marker: str) -> Payload:
    return {"event_type": "mastermind_post", "event_payload": {"marker": marker}}


def carries(message: Payload, marker: str) -> bool:
    in_metadata = message.get("metadata", {}).get("event_payload", {}).get("marker") == marker
    return in_metadata or any(block.get("block_id") == marker for block in message.get("blocks", ()))


def modal(form: Form, state: str) -> Payload:
    field = {"type": "plain_text_input", "action_id": FORM, "multiline": True}
    return {
        "type": "modal",
        "callback_id": FORM,
        "private_metadata": state,
        "title": _plain(form.title[:_MODAL_TITLE_LIMIT]),
        "submit": _plain(form.submit[:_MODAL_TITLE_LIMIT]),
        "blocks": [{"type": "input", "block_id": FORM, "label": _plain(form.label), "element": field}],
    }


def _button(position: int, button: Button) -> Payload:
    return {
        "type": "button",
        "action_id": f"button-{position}",
        "text": _plain(button.label[:_LABEL_LIMIT]),
        "value": button.token,
    } | ({} if button.style == "plain" else {"style": button.style})


def _plain(text: str) -> Payload:
    return {"type": "plain_text", "text": text}
