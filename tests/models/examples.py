from unittest.mock import patch

import pytest

from core.models.client import STREAMS
from core.models.turns import System, Tier, ToolSpec, User

CLAUDE = "anthropic/claude-sonnet-4-5"
QUESTION = (System(text="Be brief."), User(text="What is in a.py?"))
READ = ToolSpec(
    name="read_file",
    description="Read a file.",
    parameters={"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)

both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
both_protocols = pytest.mark.parametrize("name", ["openai/standard", CLAUDE])


async def ask(models, turns=QUESTION, *, streamed=False, tier=Tier.STANDARD):
    """A watched call comes whole when too many others are streaming."""
    with patch("core.models.client.STREAMS", STREAMS if streamed else 0):
        return await models.complete(tier, turns, [READ], [].append)
