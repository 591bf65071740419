import pytest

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
    return await models.complete(tier, turns, [READ], [].append if streamed else None)
