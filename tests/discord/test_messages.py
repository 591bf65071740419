import pytest

from core.chat.events import Address, Message, Person
from core.chat.platform import Refused

without_intent = pytest.mark.parametrize("discord", [{"message_content": False}], indirect=True)


async def test_a_mention_is_addressed_to_the_thread_that_it_would_open(discord, bot):
    sent = await discord.say("fix it", user="cleo")
    assert await bot.next() == Message(
        id=sent.id,
        author=Person(id=discord.id_of("cleo"), name="cleo", groups={discord.id_of("leads")}),
        server=discord.id_of("server"),
        address=Address(platform="discord", channel=discord.id_of("dev"), thread=sent.thread),
        text="fix it",
    )


@pytest.mark.parametrize("role", [False, True])
async def test_the_mention_is_removed_wherever_it_stands(discord, bot, role):
    for typed, meant in {
        "@bot": "",
        "approve @bot": "approve",
        "please @bot fix it": "please fix it",
        "thanks @bot, now test": "thanks, now test",
        "@bot run\n    indented  twice\n@bot go": "run\n    indented  twice\ngo",
    }.items():
        await discord.say(typed, role=role)
        assert (await bot.next()).text == meant


async def test_other_mentions_become_names(discord, bot):
    ben, leads, ops = discord.world.user("ben")["id"], discord.id_of("leads"), discord.id_of("ops")
    await discord.say(f"ask <@{ben}> and <@&{leads}> in <#{ops}> <a:party:123> about <@42>")
    assert (await bot.next()).text == "ask @ben and @leads in #ops :party: about <@42>"


async def test_talk_everyone_other_roles_notices_and_its_own_posts_are_dropped(discord, bot):
    for text in ["just talking", "@everyone look", f"<@&{discord.id_of('leads')}> look"]:
        await discord.say(text, mention=False)
    world = discord.world
    direct = world.direct_channel(world.user("ana"))
    discord.gateway.announce(world.add_message(direct, world.bot, content="my own"))
    discord.gateway.announce(world.add_message(direct, world.user("ana"), type=6))  # pinned a message
    await discord.say("this one", direct=True)
    assert (await bot.next()).text == "this one"
    assert not bot.events


async def test_another_bot_and_another_server_are_marked_for_the_core_to_judge(discord, bot):
    await discord.say("hello", user="robot", channel="elsewhere")
    event = await bot.next()
    assert (event.author.bot, event.server, event.private_app) == (True, discord.id_of("other server"), False)


async def test_in_a_thread_the_channel_is_its_parent(discord, bot):
    first = await discord.say("talk", mention=False)
    await discord.say("and you?", thread=first.thread)
    event = await bot.next()
    assert (event.address.channel, event.address.thread) == (discord.id_of("dev"), first.thread)
    assert event.has_history


async def test_messages_in_a_thread_that_is_not_cached_find_its_parent_and_keep_their_order(discord, bot):
    first = await discord.say("talk", mention=False)
    discord.world.add_thread(
        discord.world.channels[discord.id_of("dev")], first.thread, "t", discord.world.bot
    )
    for number in range(5):
        await discord.say(str(number), thread=first.thread, role=True)
    events = [await bot.next() for _ in range(5)]
    assert [(e.text, e.address.channel) for e in events] == [(str(n), discord.id_of("dev")) for n in range(5)]


@pytest.mark.parametrize(("channel", "has_history"), [("forum", False), ("voice", True)])
async def test_forum_posts_and_voice_chats_are_answered_in_place(discord, bot, channel, has_history):
    sent = await discord.say("help", channel=channel)
    event = await bot.next()
    assert (event.address.channel, event.address.thread) == (discord.id_of(channel), sent.thread)
    assert event.has_history is has_history


async def test_a_direct_message_needs_no_mention_and_carries_the_authors_roles(discord, bot):
    sent = await discord.say("hello", user="cleo", direct=True, mention=False)
    event = await bot.next()
    assert event.address.channel == event.address.thread == sent.thread
    assert (event.direct, event.server, event.author.groups) == (True, None, {discord.id_of("leads")})


@pytest.mark.parametrize(
    ("discord", "servers", "user", "outsider"),
    [
        ({"public": True}, None, "ana", False),
        ({"public": True}, None, "outsider", True),
        ({"public": True}, [], "ana", True),
        ({"public": False}, [], "ana", False),
        ({"public": False}, [], "outsider", True),
        ({"public": False}, ["1234"], "ana", True),
    ],
    indirect=["discord"],
)
async def test_the_author_of_a_dm_is_an_outsider_unless_in_a_chosen_server(
    discord, listen, servers, user, outsider
):
    bot = await listen(servers=servers)
    await discord.say("hello", user=user, direct=True)
    event = await bot.next()
    assert (event.author.outsider, event.private_app) == (outsider, not discord.world.public)


@pytest.mark.parametrize("discord", [{"public": False}], indirect=True)
async def test_an_app_made_public_is_not_taken_for_private_in_the_next_server_it_joins(discord, bot):
    await discord.say("before")
    assert (await bot.next()).private_app
    discord.world.public = True
    joined = discord.world.guild_create(discord.id_of("other server"))
    del joined["unavailable"]
    discord.gateway.dispatch("GUILD_CREATE", joined)
    await discord.say("after", channel="elsewhere")
    assert not (await bot.next()).private_app


@without_intent
async def test_without_the_intent_only_a_role_mention_is_hidden(discord, bot):
    for options, seen in [
        ({"role": True}, ("", True)),
        ({}, ("fix it", False)),
        ({"direct": True, "mention": False}, ("fix it", False)),
    ]:
        await discord.say("fix it", **options)
        event = await bot.next()
        assert (event.text, event.hidden) == seen
    assert discord.gateway.identified == [13825]


async def test_another_process_can_download_an_attachment(discord, bot, platform):
    await discord.say("read this", files={"data.csv": b"a,b\n"})
    [attachment] = (await bot.next()).attachments
    assert (attachment.name, attachment.size) == ("data.csv", 4)
    assert await platform.download(attachment) == b"a,b\n"
    discord.world.files.clear()
    with pytest.raises(Refused, match="Attach it again"):
        await platform.download(attachment)
