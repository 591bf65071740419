import pytest

from bot.commands.doctor.models import examine_models
from bot.settings.fields import Settings
from tests.standins.model import call


@pytest.fixture
def examine(model):
    async def examine(**settings):
        model.respond = call("confirm", word="ready")
        return [vars(found) async for found in examine_models(Settings(api_base=model.url, **settings))]

    return examine


async def test_doctor_warns_of_a_retirement_and_names_the_successor(examine):
    said = str(await examine(model="anthropic/claude-sonnet-4-5"))
    assert "retired on 2026-11-30. Its successor is claude-sonnet-5-5." in said


async def test_doctor_warns_when_one_address_gets_two_providers_keys(examine):
    said = str(await examine(model="openai/local", strong_model="anthropic/claude-opus-5-5"))
    assert "MASTERMIND_API_BASE gets the calls and keys of openai/local and anthropic/claude-opus-5-5" in said


async def test_doctor_tries_one_model_again_where_a_tier_calls_it_differently(examine, model):
    await examine(models={"standard": {"name": "openai/m"}, "fast": {"max_tokens": 50}})
    assert [request.body.get("max_tokens") for request in model.requests] == [None, 50]
