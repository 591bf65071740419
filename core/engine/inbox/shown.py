"""A decision counts only if it was made after its card, with all that the card asks about, was shown."""

from core.chat import decisions
from core.chat.events import Message
from core.store.documents import Arrival, OpenCheckpoint, StoredRun
from core.store.outbox import CardReceipt, is_queued, receipt_of
from core.store.store import Store


async def receipt_for(store: Store, thread: str, checkpoint: OpenCheckpoint) -> CardReceipt | None:
    """None while the card waits its turn in the outbox."""
    card = checkpoint.card.id
    if receipt := await receipt_of(store, thread, card):
        return receipt
    if decisions.preview_id(card) is None and not await is_queued(store, thread, card):
        return CardReceipt(state="shown", at=checkpoint.at)  # Version 1 kept no receipts.
    return None


async def awaits_receipt(store: Store, stored: StoredRun | None) -> bool:
    """People can answer a card before its sender hears back, which after a lost reply takes a while."""
    if not (stored and stored.checkpoint):
        return False
    receipt = await receipt_of(store, stored.address.key, stored.checkpoint.card.id)
    return receipt is not None and receipt.state == "sending"


async def was_shown_before(store: Store, checkpoint: OpenCheckpoint, arrival: Arrival) -> bool:
    if not isinstance(message := arrival.event, Message):
        return True  # A button or a reaction is on the card itself, which is sent last.
    receipt = await receipt_for(store, message.address.key, checkpoint)
    if receipt is None or receipt.at is None:
        return False
    # The platform's own order also exposes a message that was typed early and delivered late.
    typed, card = _position(message.id), _position(receipt.message_id)
    return typed > card if typed and card else arrival.at >= receipt.at


def _position(message_id: str) -> tuple[int, ...]:
    """Slack and Discord number their messages in the order that people see them. Empty for other ids."""
    numbers = message_id.partition(":")[2].split(".")
    return tuple(map(int, numbers)) if all(map(str.isdecimal, numbers)) else ()
