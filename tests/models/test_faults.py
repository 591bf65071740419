import socket

import pytest

from core.models.config import ContextOverflow
from core.models.turns import Tier
from tests.models.examples import CLAUDE, QUESTION, ask, both_protocols, both_ways, failure_of
from tests.standins.model import Failure, Scripted, Silence


@both_ways
@both_protocols
@pytest.mark.parametrize(("status", "fix"), [(401, "_API_KEY"), (404, "MASTERMIND_MODEL"), (400, "tools")])
async def test_a_refusal_is_not_retried_and_names_the_fix(model, connect, name, streamed, status, fix):
    model.respond = Failure(status)
    message = await failure_of(ask(connect(name), streamed=streamed))
    assert name in message and str(status) in message and fix in message
    assert len(model.requests) == 1


@both_protocols
@pytest.mark.parametrize("fault", [Failure(429), Failure(500), Silence()])
async def test_a_passing_fault_is_retried(model, connect, name, fault):
    model.script(fault, "Done.")
    reply = await ask(connect(name, timeout=1))
    assert (reply.text, reply.spend.calls) == ("Done.", 1)


@pytest.mark.parametrize(
    ("fault", "cause"), [(Failure(429), "rate limit"), (Failure(503), "503"), (Silence(), "1 seconds")]
)
async def test_a_lasting_fault_is_explained_and_locks_nothing_out(model, connect, fault, cause):
    models = connect(retries=0, timeout=1)
    model.script(fault, "Back.")
    assert cause in await failure_of(ask(models))
    assert (await ask(models)).text == "Back."


@both_protocols
@pytest.mark.parametrize("fault", [{"cut_after": 0}, {"cut_after": 4}, {"stall_after": 4}])
async def test_a_stream_that_breaks_or_stalls_starts_over(model, connect, name, fault):
    model.script(Scripted("a b c d e", **fault), "Whole answer.")
    seen = []
    reply = await connect(name, timeout=1).complete(Tier.STANDARD, QUESTION, on_text=seen.append)
    assert reply.text == seen[-1] == "Whole answer."


@pytest.mark.parametrize("cut_after", [0, 1, 3])
async def test_a_stream_that_keeps_breaking_falls_back(model, connect, cut_after):
    model.respond = lambda request: Scripted("a b c d", cut_after=cut_after if request.model == "a" else None)
    reply = await ask(connect("openai/a", "openai/b", retries=1), streamed=True)
    assert (reply.model, reply.text) == ("openai/b", "a b c d")
    assert [request.model for request in model.requests].count("a") <= 2


async def test_a_stream_that_never_finishes_is_an_error_and_not_half_an_answer(model, connect):
    model.respond = Scripted("a b c d", cut_after=3)
    assert "broke off" in await failure_of(ask(connect(), streamed=True))
    assert len(model.requests) == 3


async def test_a_tier_falls_back_only_within_its_own_list(model, connect):
    model.respond = Failure(500)
    models = connect("openai/standard", strong=("openai/strong", "openai/spare"), retries=0)
    assert "MASTERMIND_STRONG_MODEL" in await failure_of(ask(models, tier=Tier.STRONG))
    assert [request.model for request in model.requests] == ["strong", "spare"]


async def test_a_tier_with_no_model_is_never_served_by_another(connect):
    models = connect()
    assert not models.has(Tier.STRONG)
    assert "MASTERMIND_STRONG_MODEL" in await failure_of(ask(models, tier=Tier.STRONG))


async def test_an_unknown_model_in_one_tier_leaves_the_others_working(model, connect):
    models = connect(strong=("no-such-model",))
    model.script("Done.")
    assert "no-such-model has no known provider" in await failure_of(ask(models, tier=Tier.STRONG))
    assert (await ask(models)).text == "Done."


async def test_a_hosted_model_without_its_key_names_the_key(model, connect, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_BASE", model.url)
    assert "Set ANTHROPIC_API_KEY" in await failure_of(ask(connect(CLAUDE, api_base=None)))
    assert not model.requests


async def test_a_server_that_is_down_names_the_setting(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        models = connect(api_base=f"http://127.0.0.1:{unused.getsockname()[1]}", retries=0)
        message = await failure_of(ask(models))
    assert "could not be reached" in message and "MASTERMIND_API_BASE" in message


@pytest.mark.parametrize("status", [400, 401, 500])
async def test_a_key_is_sent_but_never_shown(model, connect, monkeypatch, status):
    monkeypatch.setenv("OPENAI_API_KEY", "plum-orchard-42")
    model.script(Failure(status, "Bad key plum-orchard-42"))
    assert "plum" not in await failure_of(ask(connect(retries=0)))
    assert model.requests[0].headers["authorization"] == "Bearer plum-orchard-42"


@both_ways
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("openai/standard", "This model's maximum context length is 8192 tokens."),
        (CLAUDE, "prompt is too long: 250000 tokens > 200000 maximum"),
    ],
)
async def test_a_conversation_that_is_too_long_is_told_apart(model, connect, name, words, streamed):
    model.respond = Failure(400, words)
    with pytest.raises(ContextOverflow):
        await ask(connect(name), streamed=streamed)
    assert len(model.requests) == 1


@both_ways
@pytest.mark.parametrize(("first", "second", "fix"), [(401, 500, "_API_KEY"), (500, 401, "Try again later")])
async def test_when_a_fallback_fails_too_the_first_models_fault_is_told(
    model, connect, streamed, first, second, fix
):
    model.respond = lambda request: Failure(first if request.model == "a" else second)
    message = await failure_of(ask(connect("openai/a", "openai/b"), streamed=streamed))
    assert "openai/a" in message and str(first) in message and fix in message
    assert model.requests[-1].model == "b"


@both_ways
async def test_a_fallback_of_another_provider_gets_none_of_the_firsts_settings(model, connect, streamed):
    model.script("Done.")
    reply = await ask(connect("ollama_chat/not-served", CLAUDE), streamed=streamed)
    assert (reply.model, reply.text) == (CLAUDE, "Done.")
    assert "num_ctx" not in model.requests[0].body
