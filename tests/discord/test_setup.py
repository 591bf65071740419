import socket

import pytest

from adapters.discord.invite import application_id, invite_link
from core.chat.platform import Refused, TryAgain


async def problems(adapter):
    async with adapter:
        return [text for fine, text in await adapter.diagnose() if not fine]


async def test_the_invite_link_comes_from_the_token(discord):
    assert invite_link(application_id(discord.env["DISCORD_TOKEN"])) == (
        f"https://discord.com/oauth2/authorize?client_id={discord.id_of('mastermind')}"
        "&scope=bot+applications.commands&permissions=309237763136"
    )


@pytest.mark.parametrize("token", ["", "xoxb-1-2", "a.b.c", "ñ.b.c", "aGVsbG8.b.c"])
def test_other_text_has_no_application_id(token):
    assert application_id(token) is None


@pytest.mark.parametrize("token", ["wrong", "", "two\nlines", "“quoted”"])
async def test_a_bad_token_names_the_setting_and_the_fix(adapter_for, token):
    with pytest.raises(Refused, match=r"DISCORD_TOKEN.*Reset Token"):
        await problems(adapter_for(DISCORD_TOKEN=token))


async def test_a_wrong_api_url_names_the_setting(discord, adapter_for):
    with pytest.raises(Refused, match="DISCORD_API_URL"):
        await problems(adapter_for(DISCORD_API_URL=discord.url))


async def test_an_api_that_does_not_answer_can_be_tried_again(adapter_for):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(TryAgain, match="DISCORD_API_URL"):
            await problems(adapter_for(DISCORD_API_URL=f"http://127.0.0.1:{deaf.getsockname()[1]}"))


@pytest.mark.parametrize("discord", [{"message_content": False}], indirect=True)
async def test_a_missing_intent_and_an_unchosen_server_are_noted_but_are_no_fault(adapter_for):
    async with adapter_for() as adapter:
        findings = await adapter.diagnose()
    assert all(fine for fine, _ in findings)
    report = "\n".join(text for _, text in findings)
    assert "intent is off" in report
    assert "Elsewhere" in report


async def test_a_chosen_server_that_the_bot_is_not_in_gets_the_invite_link(discord, adapter_for):
    [problem] = await problems(adapter_for(servers=["1234"]))
    assert "1234" in problem
    assert invite_link(discord.id_of("mastermind")) in problem


async def test_choosing_no_server_is_a_fault_only_for_a_public_app(discord, adapter_for):
    [problem] = await problems(adapter_for(servers=[]))
    assert "`discord_servers`" in problem
    assert discord.id_of("server") in problem
    discord.world.public = False
    assert await problems(adapter_for(servers=[])) == []


async def test_missing_permissions_are_listed(discord, adapter_for):
    discord.world.denied |= {"attach", "react"}
    [problem] = await problems(adapter_for())
    assert "permissions: Add Reactions, Attach Files." in problem
