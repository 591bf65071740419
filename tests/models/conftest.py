import asyncio

import pytest

from core.models.client import Models
from core.models.config import ModelConfig
from core.models.litellm_setup import load_litellm
from core.models.turns import Tier
from tests.standins.model import ModelStandIn


@pytest.fixture(autouse=True)
def no_back_off(monkeypatch):
    load_litellm()
    monkeypatch.setattr("litellm.router_python_host.PythonHost.sleep", lambda *_: asyncio.sleep(0))


@pytest.fixture
async def model():
    async with ModelStandIn() as model:
        yield model


@pytest.fixture
async def connect(model):
    """Makes `Models` whose standard tier is the given names, served by the stand-in."""
    made = []

    def connect(*names, strong=(), **settings):
        tiers = {Tier.STANDARD: names or ("openai/standard",), Tier.STRONG: strong}
        made.append(Models(ModelConfig(names=tiers, **{"api_base": model.url, **settings})))
        return made[-1]

    yield connect
    for models in made:
        await models.aclose()
