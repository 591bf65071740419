"""What we rely on inside LiteLLM, so that an upgrade which renames it fails here."""

import asyncio

import pytest

from bot.commands.init.guide import SUGGESTED_MODEL
from core.models.catalog import look_up
from core.models.config import ModelConfig
from core.models.litellm_setup import NOT_FOUND, REPLACED, load_litellm
from core.models.turns import Tier
from tests.models.examples import ask


def test_everything_that_is_set_or_replaced_exists():
    assert NOT_FOUND == []


async def test_everything_that_is_replaced_is_still_on_a_calls_path(model, connect, monkeypatch):
    called = set()

    def watched(name, function):
        return lambda *args, **kwargs: called.add(name) or function(*args, **kwargs)

    for owner, name, _ in REPLACED:
        monkeypatch.setattr(owner, name, watched(name, getattr(owner, name)))
    model.respond = "Done."
    for streamed in (False, True):
        await ask(connect("openai/gpt-4o"), streamed=streamed)
    await model.until(lambda: called == {name for _, name, _ in REPLACED}, timeout=5)


def test_the_fields_that_are_read_from_its_errors_exist():
    error = load_litellm().exceptions.MidStreamFallbackError("", "m", "openai", original_exception=KeyError())
    assert isinstance(error.original_exception, KeyError)


def test_the_table_has_the_columns_that_are_read():
    facts = look_up("anthropic/claude-sonnet-4-5", ModelConfig(names={}))
    assert (str(facts.retires), facts.successor) == ("2026-11-30", "claude-sonnet-5-5")
    assert (facts.sees, facts.reasons, facts.context_tokens) == (True, True, 200_000)
    assert facts.parameters["max_tokens"] == 64_000


def test_the_model_that_init_suggests_is_known_and_has_no_retirement_date():
    facts = look_up(SUGGESTED_MODEL, ModelConfig(names={}))
    assert facts.table_key and facts.retires is None


async def test_loading_goes_on_when_a_task_that_waits_for_it_is_cancelled(connect):
    models = connect("openai/gpt-4o")
    first = asyncio.create_task(models.load())
    await asyncio.sleep(0)
    first.cancel()
    with pytest.raises(asyncio.CancelledError):
        await first
    await models.load()
    assert models.sees(Tier.STANDARD)
