import pytest

from tests.conversation.threads import Threads


@pytest.fixture
async def idle_bot(idle_bot, monkeypatch):
    """With no check unless a test sets one, because running pytest is most of a run's time."""
    monkeypatch.delenv("MASTERMIND_CHECK")
    return idle_bot


@pytest.fixture
def threads(chat, model):
    return Threads(chat, model)
