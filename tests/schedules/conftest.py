from tests.conversation.conftest import idle_bot, threads
from tests.resilience.conftest import replicas

__all__ = ["idle_bot", "replicas", "threads"]
