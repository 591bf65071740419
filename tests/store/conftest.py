from datetime import timedelta

import pytest

from core.store.store import open_store


@pytest.fixture
async def store(redis_url):
    async with open_store(redis_url, "bot", timedelta(days=1)) as store:
        yield store
