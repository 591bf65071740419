import pytest

from core.chat.events import Address, Said
from core.chat.posts import Bubble

CARD = Bubble(marker="b" * 20, text="Steps", title="Plan", footer="v1", card=True)


async def test_history_has_the_starter_the_bots_cards_and_readable_mentions(discord, platform, address):
    await platform.send(address, CARD, again=False)
    text = f"@bot ask <@&{discord.id_of('leads')}>"
    await discord.say(text, user="ben", thread=address.thread, role=True, files={"log.txt": b"x"})
    last = await discord.say("go on", thread=address.thread)
    await discord.say("later", thread=address.thread)
    history = await platform.history(address, last.id, 50)
    assert [(said.author, said.text, said.own, said.hidden) for said in history] == [
        ("ana", "a task", False, False),
        ("mastermind", "Plan\nSteps\nv1", True, False),
        ("ben", "ask @leads\n[log.txt]", False, False),
    ]
    assert await platform.download(history[-1].attachments[0]) == b"x"


async def test_a_long_thread_is_paged_and_its_latest_messages_kept(discord, platform, address):
    discord.seed(address.thread, map(str, range(1000)))
    last = await discord.say("sum up", thread=address.thread)
    history = await platform.history(address, last.id, 250)
    assert [said.text for said in history] == [str(number) for number in range(750, 1000)]


async def test_a_forum_posts_history_starts_with_the_post(discord, platform):
    post = await discord.say("It crashes", channel="forum", mention=False)
    last = await discord.say("why?", thread=post.thread)
    address = Address(platform="discord", channel=discord.id_of("forum"), thread=post.thread)
    assert await platform.history(address, last.id, 50) == [
        Said(author="ana", text="It crashes", id=post.id, author_id=discord.id_of("ana"))
    ]


async def test_a_mention_that_replies_to_a_message_has_it_as_history(discord, bot, platform):
    report = await discord.say("It crashes", user="ben", mention=False)
    await discord.say("fix this", reply_to=report)
    event = await bot.next()
    assert event.has_history
    assert await platform.history(event.address, event.id, 50) == [
        Said(author="ben", text="It crashes", id=report.id, author_id=discord.id_of("ben"))
    ]


@pytest.mark.parametrize("discord", [{"message_content": False}], indirect=True)
async def test_without_the_intent_other_peoples_talk_is_hidden(discord, platform, address):
    await platform.send(address, CARD, again=False)
    discord.seed(address.thread, ["talk"])
    last = await discord.say("go on", thread=address.thread)
    history = await platform.history(address, last.id, 50)
    assert [said.hidden for said in history] == [False, False, True]
    assert history[2].text == ""
