import asyncio
import os
import subprocess
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from redis import Redis

from core.programs import find_program
from tests.bots import Bot
from tests.environment import environment
from tests.project import CHECK, Project
from tests.standins.discord import DiscordStandIn
from tests.standins.model import ModelStandIn
from tests.standins.slack import SlackStandIn

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_real_accounts(monkeypatch):
    """A developer's own tokens must never reach a test, nor one test's `.env` the next."""
    with patch.dict(os.environ, environment(), clear=True):
        yield
        monkeypatch.undo()


@pytest.fixture(scope="session")
def _redis_server():
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "redis.sock")
        program = asyncio.run(find_program("redis-server"))
        arguments = ["--port", "0", "--unixsocket", socket, "--save", "", "--requirepass", "test-password"]
        with subprocess.Popen([program, *arguments], cwd=folder, stdout=subprocess.DEVNULL) as server:
            while not socket.exists():
                assert server.poll() is None
                time.sleep(0.01)
            yield f"unix://:test-password@{socket}"
            server.terminate()


@pytest.fixture
def redis_url(_redis_server):
    """A real, empty Redis."""
    with Redis.from_url(_redis_server) as redis:
        redis.flushall()
    return _redis_server


@pytest.fixture
async def model():
    async with ModelStandIn() as model:
        yield model
    assert not model.rejected


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def configured(tmp_path, monkeypatch, model, project, redis_url):
    """The environment of a bot with a scripted model and a real repository, in an empty folder."""
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    for name, value in {
        **model.env,
        "REDIS_URL": redis_url,
        "MASTERMIND_DATA_DIR": str(tmp_path / "data"),
        "MASTERMIND_WORKSPACE": str(project.path),
        "MASTERMIND_CHECK": CHECK,
        "MASTERMIND_MODEL_RETRIES": "0",
        "MASTERMIND_OUTAGE_WAIT": "0.001s",
    }.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(params=[SlackStandIn, DiscordStandIn], ids=["slack", "discord"])
async def chat(request, monkeypatch):
    """Each platform in turn. No test may break its limits or ping anyone."""
    async with request.param() as chat:
        for name, value in chat.env.items():
            monkeypatch.setenv(name, value)
        yield chat
    assert not chat.violations
    assert not chat.pings


@pytest.fixture
async def idle_bot(configured, chat, monkeypatch):
    """Not started yet, for tests that choose its settings."""
    bot = Bot(chat, monkeypatch)
    yield bot
    await bot.stop()


@pytest.fixture
async def bot(idle_bot):
    await idle_bot.start()
    return idle_bot
