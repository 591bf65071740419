"""What an operator sees, and what is cleaned up."""

import json
import logging
import os
import re
import time
from datetime import timedelta

import pytest
from redis.exceptions import ConnectionError as RedisConnectionError

from bot.logs import configure_logs
from core.chat.redaction import Redactor
from tests.resilience.scenes import at_the_deliver_card, metric, on_one_platform, readiness
from tests.resilience.servers import get
from tests.waiting import eventually


@on_one_platform
async def test_readiness_follows_redis_and_liveness_does_not(own_redis, replicas):
    port = await replicas.start()
    assert await readiness(port, 200) == {"redis": True, "worker": True, "slack": True}

    await own_redis.kill()
    assert await readiness(port, 503) == {"redis": False, "worker": True, "slack": True}
    assert (await get(port, "/healthz"))[0] == 200
    await own_redis.start()
    await readiness(port, 200)


async def test_a_silently_dead_socket_is_replaced_and_readiness_is_false_meanwhile(
    replicas, chat, model, monkeypatch
):
    monkeypatch.setattr("adapters.slack.socket_mode.HEARTBEAT", timedelta(seconds=1))
    slack = "SLACK_BOT_TOKEN" in chat.env
    port = await replicas.start()
    model.script("Here is the answer.")

    # The first attempts to reconnect fail, so that the gap is long enough to see.
    if slack:
        chat.fail("apps.connections.open", 500, times=3)
    else:
        chat.gateway.refusals = 4
    chat.silence_sockets()
    asked = await chat.say("A question into the silence")

    assert await readiness(port, 503) == {
        "redis": True,
        "worker": True,
        "slack" if slack else "discord": False,
    }
    await chat.wait_for(asked.thread, "the answer")
    await readiness(port, 200)


@on_one_platform
async def test_metrics_count_a_run(replicas, chat, model):
    port = await replicas.start()
    card = await at_the_deliver_card(chat, model)
    await chat.click(card, "Approve")
    await chat.wait_for(card.thread, "Delivered")

    expected = {
        'runs_total{level="SIMPLE",outcome="succeeded"}': 1,
        'events_total{platform="slack",result="new"}': 2,
        'model_calls_total{model="openai/standard",role="executor"}': 2,
        'tokens_total{model="openai/standard"}': 360,
        'phase_seconds_count{phase="deliver"}': 1,
    }
    assert {sample: await metric(port, sample) for sample in expected} == expected


@on_one_platform
async def test_every_key_but_lessons_expires_and_docket_keeps_no_finished_task(replicas, chat, model, redis):
    await replicas.start()
    chat.fail("files.getUploadURLExternal", "file_uploads_disabled")
    card = await at_the_deliver_card(chat, model, files={"notes.txt": b"notes"})
    await chat.wait_for((await chat.say("remember we use tabs")).thread, "Remembered")
    await chat.react(card, "✅")
    await chat.wait_for(card.thread, "Delivered")
    await at_the_deliver_card(chat, model)

    async def lasting():
        return {key for key in await redis.keys() if await redis.ttl(key) == -1}

    async def docket_is_tidy():
        return not any(re.search(r"docket:.*[0-9a-f]{16}", key) for key in await lasting())

    await eventually(docket_is_tidy)
    assert {key.split(":")[1] for key in await lasting()} == {"lessons", "docket"}


@on_one_platform
async def test_a_private_copy_past_the_retention_period_is_removed_and_its_run_goes_on(
    replicas, chat, model, project, tmp_path
):
    data = tmp_path / "kept"
    first = await replicas.start(data_dir=data)
    card = await at_the_deliver_card(chat, model)
    await replicas.stop(first)
    copies = list(data.glob("workspaces/*/copies/*/"))
    (recent := copies[0].with_name("recent")).mkdir()
    for old in copies:
        os.utime(old, (time.time() - timedelta(days=31).total_seconds(),) * 2)

    await replicas.start(data_dir=data)
    await eventually(lambda: not any(old.exists() for old in copies))
    assert recent.exists()
    await chat.click(card, "Approve")
    await chat.wait_for(card.thread, "Delivered")
    assert "def subtract" in project.delivered("calc.py")


@pytest.fixture
def log(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    yield logging.getLogger("core.test")
    for name in ("bot", "core", "adapters"):
        logging.getLogger(name).setLevel(logging.NOTSET)


@pytest.mark.parametrize("form", ["json", "text"])
def test_a_secret_is_kept_out_of_logs_whatever_characters_it_has(log, capsys, form):
    secret = 'hunter2 "ñ" \\ hunter2'
    configure_logs("info", form, Redactor([secret]))
    log.error("Refused %s", secret, exc_info=ValueError(secret))

    logged = capsys.readouterr().err
    assert "hunter2" not in logged and logged.count("[redacted]") == 2


def test_an_unreachable_redis_is_one_line_and_no_traceback(log, capsys):
    configure_logs("info", "json", Redactor())
    log.error("Error in %s", "the scheduler", exc_info=RedisConnectionError("100% down"))

    line = json.loads(capsys.readouterr().err)
    assert line["message"] == "Error in the scheduler (100% down)"
    assert set(line) == {"timestamp", "level", "name", "message", "run_id"}


@on_one_platform
async def test_a_full_disk_makes_the_bot_unready(replicas, monkeypatch):
    port = await replicas.start("gateway")
    monkeypatch.setattr("core.workspace.copies.space.FULL_BYTES", 2**60)

    assert await readiness(port, 503) == {"redis": True, "slack": True, "disk": False}
