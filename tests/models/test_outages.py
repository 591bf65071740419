"""Which faults are worth waiting for, for how long, and how long a call may take."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from core.models.config import ModelError, ModelOutage
from core.models.turns import Tier
from tests.models.examples import CLAUDE, QUESTION, ask, both_protocols, both_ways, failure_of
from tests.standins.model import Failure, KeepAlives, Scripted


async def outage_of(call):
    with pytest.raises(ModelOutage) as caught:
        await call
    return caught.value


@both_protocols
@pytest.mark.parametrize("status", [429, 500, 503, 529])
async def test_an_overloaded_provider_is_an_outage_after_the_retries(model, connect, name, status):
    model.respond = Failure(status, "Overloaded")
    assert (await outage_of(ask(connect(name)))).retry_after is None
    assert len(model.requests) == 3


@both_ways
@both_protocols
@pytest.mark.parametrize("status", [429, 503])
async def test_a_long_retry_after_is_handed_to_the_caller_at_once(model, connect, name, streamed, status):
    model.respond = Failure(status, retry_after=90)
    assert (await outage_of(ask(connect(name), streamed=streamed))).retry_after == 90
    assert len(model.requests) == 1


async def test_retry_after_may_be_a_date(model, connect):
    model.respond = Failure(429, retry_after=format_datetime(datetime.now(UTC) + timedelta(hours=1), True))
    assert (await outage_of(ask(connect()))).retry_after == pytest.approx(3600, abs=120)


@both_ways
async def test_geminis_retry_delay_is_read(model, connect, streamed):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}]
    error = {"code": 429, "message": "Quota exceeded.", "status": "RESOURCE_EXHAUSTED", "details": details}
    model.respond = Failure(429, body={"error": error})
    assert (await outage_of(ask(connect("gemini/gemini-3.5-flash"), streamed=streamed))).retry_after == 37
    assert len(model.requests) == 1


async def test_a_rate_limited_model_gives_way_to_its_fallback(model, connect):
    model.script(Failure(429, retry_after=90), "Done.")
    assert (await ask(connect("openai/a", "openai/b"))).model == "openai/b"


async def test_the_wait_is_for_whichever_model_comes_back_first(model, connect):
    model.script(Failure(401), Failure(429, retry_after=90), Failure(429, retry_after=20))
    assert (await outage_of(ask(connect("openai/a", "openai/b", "openai/c")))).retry_after == 20


@pytest.mark.parametrize(
    ("name", "failure"),
    [
        (CLAUDE, Failure(400, "Your credit balance is too low to access the Anthropic API.")),
        ("openai/standard", Failure(429, "You exceeded your current quota.", "insufficient_quota")),
        ("openrouter/some/model", Failure(402, "This request requires more credits.")),
    ],
)
async def test_an_account_without_credit_is_not_waited_for(model, connect, name, failure):
    model.respond = failure
    with pytest.raises(ModelError, match="Add credit") as caught:
        await ask(connect(name))
    assert not isinstance(caught.value, ModelOutage) and len(model.requests) == 1


@pytest.mark.parametrize(("name", "streamed"), [("openai/a", False), ("openai/a", True), (CLAUDE, True)])
async def test_keep_alives_are_silence(model, connect, name, streamed):
    model.respond = KeepAlives()
    call = ask(connect(name, timeout=0.5, retries=0), streamed=streamed)
    assert "did not answer within 0.5 seconds" in await failure_of(call, ModelOutage)


async def test_a_long_reply_that_nobody_watches_may_outlast_the_time_out(model, connect):
    model.script(Scripted("word " * 50, chunk_delay=0.05))
    reply = await connect(timeout=2, retries=0).complete(Tier.STANDARD, QUESTION)
    assert reply.text == "word " * 50


async def test_a_reply_that_never_ends_is_stopped_at_the_deadline_and_paid_for_once(model, connect):
    model.respond = Scripted("word " * 200, chunk_delay=0.1)
    assert "MASTERMIND_MODEL_DEADLINE" in await failure_of(ask(connect(deadline=1), streamed=True))
    await model.until(lambda: model.abandoned)
    assert len(model.requests) == 1
