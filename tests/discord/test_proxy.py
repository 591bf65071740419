import socket

import pytest


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


async def test_rest_and_the_socket_go_through_https_proxy(discord, listen, closed_port, monkeypatch):
    # The stand-in answers a request for any host, as a proxy would.
    monkeypatch.setenv("https_proxy", discord.url)
    monkeypatch.setenv("no_proxy", "")
    bot = await listen(
        DISCORD_API_URL=f"http://{closed_port}/api/v10", DISCORD_GATEWAY_URL=f"ws://{closed_port}/gateway"
    )
    await discord.say("hello")
    assert (await bot.next()).text == "hello"


async def test_no_proxy_is_honoured(adapter_for, closed_port, monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://{closed_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert (await adapter_for().diagnose())[0][0]
