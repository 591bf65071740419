import pytest

from tests.slack.bot import running
from tests.standins.slack import SlackStandIn


@pytest.fixture
async def slack(request):
    async with SlackStandIn(http=getattr(request, "param", "socket") == "http") as standin:
        yield standin
    assert standin.violations == []
    assert standin.pings == []


@pytest.fixture
async def bot(slack):
    async with running(slack) as bot:
        yield bot


@pytest.fixture
def platform(bot):
    return bot.adapter.platform


@pytest.fixture
async def address(slack, bot):
    """A thread that a mention has opened."""
    await slack.say("hello")
    return (await bot.heard())[0].address
