"""What a released version stored still opens, whole, and its waiting run can be finished.

A released `format-N.json` is never edited. After raising `FORMAT`, run these tests with WRITE_SAMPLE=1.
"""

import io
import json
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from redis import Redis
from rich.console import Console

from bot.commands.terminal import open_terminal
from bot.settings.loading import load_settings
from core.store.format import FORMAT, StoreError, load
from tests import replies

HERE = Path(__file__).parent
THREAD = "stored"
READ = {
    "string": lambda redis, key: redis.get(key),
    "list": lambda redis, key: redis.lrange(key, 0, -1),
    "hash": lambda redis, key: redis.hgetall(key),
    "zset": lambda redis, key: dict(redis.zrange(key, 0, -1, withscores=True)),
}
WRITE = {
    "string": lambda redis, key, value: redis.set(key, value),
    "list": lambda redis, key, value: redis.rpush(key, *value),
    "hash": lambda redis, key, value: redis.hset(key, mapping=value),
    "zset": lambda redis, key, value: redis.zadd(key, value),
}
DATE, SECONDS = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", r"\b\d{10}(?=\.\d)"


def stored_ago(version, age):
    """The sample with its times moved, since a card expires and a lesson fades whatever their format."""
    text = (HERE / f"format-{version}.json").read_text()
    shift = datetime.now(UTC) - age - datetime.fromisoformat(f"{max(re.findall(DATE, text))}Z")
    shift = timedelta(seconds=int(shift.total_seconds()))
    text = re.sub(DATE, lambda date: (datetime.fromisoformat(date[0]) + shift).isoformat(), text)
    return json.loads(re.sub(SECONDS, lambda time: str(int(time[0]) + int(shift.total_seconds())), text))


@pytest.fixture
def redis(configured, redis_url, monkeypatch):
    monkeypatch.delenv("MASTERMIND_WORKSPACE")
    monkeypatch.delenv("MASTERMIND_CHECK")
    monkeypatch.setenv("LOGNAME", "requester")
    with Redis.from_url(redis_url, decode_responses=True) as redis:
        yield redis


@pytest.fixture
async def terminal(redis):
    async with open_terminal(load_settings(), Console(file=io.StringIO())) as terminal:
        terminal.keyboard.address = terminal.keyboard.address.model_copy(update={"thread": THREAD})
        yield terminal


async def test_the_present_format_has_its_sample(redis, terminal, model):
    model.script(replies.estimate("complex", high_impact=True), replies.findings(), replies.plan())
    model.script(replies.write("calc.py"), "Done.", replies.review(), replies.critique(), replies.result())
    for text in ("remember Use tabs.", "Write a calculator", "approve"):
        await terminal.keyboard.say(text)
    keys = [key for key in sorted(redis.keys()) if key.split(":")[1] not in ("docket", "due", "seen")]
    stored = {key: [redis.type(key), READ[redis.type(key)](redis, key)] for key in keys}

    sample = HERE / f"format-{FORMAT}.json"
    if os.environ.get("WRITE_SAMPLE") and not sample.exists():
        sample.write_text(json.dumps(stored, indent=1) + "\n")
    assert {key.split(":")[1] for key in json.loads(sample.read_text())} == {
        key.split(":")[1] for key in keys
    }


@pytest.mark.parametrize(("days", "reopening"), [(0, []), (8, ["retry"])])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
async def test_a_run_that_was_waiting_in_each_format_can_be_delivered(
    redis, terminal, model, version, days, reopening, tmp_path
):
    for key, (kind, value) in stored_ago(version, timedelta(days=days, minutes=1)).items():
        WRITE[kind](redis, key, value)
    for text in ("lessons", "critic", *reopening, "approve"):
        await terminal.keyboard.say(text)

    stored, store = await terminal.latest(), terminal.services.store
    assert (stored.run.state.outcome, stored.run.request) == ("succeeded", "Write a calculator")
    assert (stored.run.critique.verdict, list(stored.background.lessons.values())) == (
        "APPROVE",
        ["Use tabs."],
    )
    entries = [entry for step in range(stored.run.step) for entry in await store.journal(stored.id, step)]
    assert sum(entry.kind == "reply" for entry in entries) == stored.run.total_spend.calls == 8
    assert (tmp_path / "data/files" / THREAD / "calc.py").read_text() == "x = 1\n"
    assert not model.requests


def test_data_from_a_later_version_is_refused_with_the_fix():
    with pytest.raises(StoreError, match=r"format 999.*Upgrade"):
        load(str, b'{"format":999,"value":"x"}')
