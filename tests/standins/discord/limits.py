"""What Discord refuses in a request's body, and whom a message would notify."""

import re

FILE_BYTES = 10 * 1024 * 1024
SUPPRESS_EMBEDS = 1 << 2


def message_faults(message):
    content, embeds = message.get("content") or "", message.get("embeds") or []
    yield from _length("content", content, 0, 2000)
    yield from _length("nonce", str(message.get("nonce", "")), 0, 25)
    yield from _length("embeds", embeds, 0, 10)
    for embed in embeds:
        yield from _length("embed title", embed.get("title", ""), 0, 256)
        yield from _length("embed description", embed.get("description", ""), 0, 4096)
        yield from _length("embed footer", embed.get("footer", {}).get("text", ""), 0, 2048)
        for field in embed.get("fields", []):
            yield from _length("embed field", field["value"], 1, 1024)
        yield from _length("embed text", "".join(embed_lines(embed)).strip(), 1, 6000)
    yield from _length("all embeds", "".join(line for e in embeds for line in embed_lines(e)), 0, 6000)
    yield from _button_faults(message)
    if not (content.strip() or embeds or message.get("attachments") or message.get("components")):
        yield "the message is empty"


def modal_faults(modal):
    yield from _length("modal title", modal["title"], 1, 45)
    yield from _length("modal custom_id", modal["custom_id"], 1, 100)
    yield from _length("modal components", modal["components"], 1, 5)
    for label in modal["components"]:
        yield from _length("modal label", label["label"], 1, 45)


def thread_faults(thread):
    yield from _length("thread name", thread["name"].strip(), 1, 100)
    if thread.get("auto_archive_duration", 1440) not in (60, 1440, 4320, 10080):
        yield "auto_archive_duration is not one of the choices"


def embed_lines(embed):
    lines = [embed.get("title"), embed.get("description"), embed.get("footer", {}).get("text")]
    return [line for line in lines if line]


def buttons_of(message):
    return [button for row in message.get("components") or [] for button in row["components"]]


def pings(request):
    """Mentions in embeds notify nobody. Without `allowed_mentions`, every one in the content does."""
    allowed = request.get("allowed_mentions") or {"parse": ["users", "roles", "everyone"]}
    patterns = {"users": r"<@!?(\d+)>", "roles": r"<@&(\d+)>", "everyone": r"@(everyone|here)"}
    for kind, pattern in patterns.items():
        for mention in re.finditer(pattern, request.get("content") or ""):
            if kind in allowed.get("parse", []) or mention[1] in map(str, allowed.get(kind, [])):
                yield mention[0]


def _button_faults(message):
    rows, buttons = message.get("components") or [], buttons_of(message)
    yield from _length("rows", rows, 0, 5)
    for row in rows:
        yield from _length("row", row["components"], 1, 5)
    for button in buttons:
        yield from _length("label", button.get("label", ""), 1, 80)
        yield from _length("custom_id", button.get("custom_id", ""), 1, 100)
    if len({button.get("custom_id") for button in buttons}) < len(buttons):
        yield "two buttons share a custom_id"


def _length(name, value, least, most):
    if not least <= len(value) <= most:
        yield f"{name} has length {len(value)}, outside {least} to {most}"
