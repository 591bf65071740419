"""A Slack message as one text, without the lookups that the reader makes."""

from adapters.slack.api import Payload
from adapters.slack.blocks import Blocks
from adapters.slack.markup import as_typed
from adapters.slack.reading import attachment_text


def full_text(message: Payload) -> str:
    reader = Blocks({})
    blocks = [block for block in message.get("blocks", ()) if block["type"] not in ("rich_text", "actions")]
    pieces = [reader.text(blocks) or as_typed(message.get("text", ""))]
    pieces += [attachment_text(attachment, reader, {}) for attachment in message.get("attachments", ())]
    pieces += [f"[{file['name']}]" for file in message.get("files", ()) if file.get("name")]
    return "\n".join(filter(None, pieces))
