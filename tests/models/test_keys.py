"""Each tier's address gets that tier's key, and no other."""

from contextlib import aclosing

from core.models.client import Models
from core.models.config import ModelConfig, ModelOptions
from core.models.turns import Tier
from tests.models.examples import ask, failure_of
from tests.standins.model import Failure, ModelStandIn


async def test_tiers_with_one_model_name_go_to_their_own_servers_with_their_own_keys(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "usual-key")
    monkeypatch.setenv("OTHER", "other-key")
    async with ModelStandIn() as other:
        model.respond = other.respond = "Done."
        config = ModelConfig(
            names=dict.fromkeys(Tier, ("openai/m",)),
            api_base=model.url,
            options={Tier.STRONG: {"openai/m": ModelOptions(api_base=other.url, api_key_env="OTHER")}},
        )
        async with aclosing(Models(config)) as models:
            await ask(models)
            await ask(models, tier=Tier.STRONG)
    assert [request.headers["authorization"] for request in model.requests] == ["Bearer usual-key"]
    assert [request.headers["authorization"] for request in other.requests] == ["Bearer other-key"]


async def test_a_tiers_own_server_never_gets_the_hosted_providers_key(model, connect, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hosted-key")
    model.script(Failure(401))
    assert "api_key_env" in await failure_of(ask(connect(own=ModelOptions(api_base=model.url))))
    assert "hosted-key" not in str(model.requests[0].headers)


async def test_a_tiers_missing_key_is_named_and_no_other_is_sent(model, connect, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hosted-key")
    assert "Set OTHER." in await failure_of(ask(connect(own=ModelOptions(api_key_env="OTHER"))))
    assert not model.requests


async def test_a_tiers_key_is_never_shown(model, connect, monkeypatch):
    monkeypatch.setenv("OTHER", "plum-orchard-42")
    model.script(Failure(400, "Bad key plum-orchard-42"))
    assert "plum" not in await failure_of(ask(connect(own=ModelOptions(api_key_env="OTHER"))))
