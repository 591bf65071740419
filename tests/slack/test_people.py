from dataclasses import replace
from datetime import timedelta

import pytest

from adapters.slack.api import Api
from adapters.slack.people import People
from core.chat.events import Person
from tests.slack.bot import CARD, running
from tests.standins.slack import methods


async def test_an_outsider_is_marked_whatever_they_do(slack, bot, platform, address):
    await platform.send(address, CARD, again=False)
    await slack.say("hello", user="outsider")
    await slack.click(slack.shown[0], "Approve", user="outsider")
    await slack.click(slack.shown[0], "Revise", user="outsider", feedback="No")
    await slack.react(slack.shown[0], "✅", user="outsider")
    assert [event.author.outsider for event in await bot.heard()] == [True] * 4


async def test_in_a_shared_channel_the_team_field_is_not_trusted(slack, bot):
    await slack.say("hello", user="outsider", team="T0HOME", user_team=None)
    [message] = await bot.heard()
    assert message.author.outsider


async def test_someone_who_cannot_be_looked_up_is_an_outsider(slack, bot):
    slack.scopes.remove("users:read")
    await slack.say("hello", team=None)
    [message] = await bot.heard()
    assert message.author.outsider


async def test_a_passing_fault_in_a_lookup_delays_the_event_and_refuses_nobody(slack, bot):
    slack.redeliver_after = 0.1
    slack.fail("users.info", 500, times=2)
    await slack.say("hello", team=None)
    [message] = await bot.heard()
    assert not message.author.outsider


@pytest.mark.parametrize(("enterprise", "outsider"), [("E1", False), ("E2", True)])
async def test_another_team_of_the_same_grid_is_not_outside(slack, monkeypatch, enterprise, outsider):
    user = {"team_id": "T2", "enterprise_user": {"enterprise_id": enterprise}}
    monkeypatch.setitem(methods.METHODS, "users.info", (lambda *_: {"user": user}, None))
    api = Api(slack.env["SLACK_BOT_TOKEN"], slack.env["SLACK_API_URL"])
    async with api.opened():
        await api.identify()
        api.me = replace(api.me, enterprise="E1")
        assert (await People(api, frozenset()).person("U2", "T2")).outsider is outsider


async def test_groups_are_looked_up_once_for_many_messages(slack):
    leads = slack.id_of("leads")
    async with running(slack, {leads, "S0GONE"}) as bot:
        await slack.say("hello", user="cleo")
        await slack.say("hello", user="ana")
        groups = {event.author.id: event.author.groups for event in await bot.heard()}
    assert groups == {slack.id_of("cleo"): {leads}, slack.id_of("ana"): set()}
    assert [method for method, _ in slack.calls].count("usergroups.users.list") == 2


async def test_leaving_a_group_counts_once_the_answer_is_stale(slack, monkeypatch):
    monkeypatch.setattr("adapters.slack.people.FRESH_FOR", timedelta(0))
    async with running(slack, {slack.id_of("leads")}) as bot:
        await slack.say("hello", user="cleo")
        assert (await bot.heard())[0].author.groups
        slack.groups["leads"].clear()
        await slack.say("hello", user="cleo")
        assert not (await bot.heard())[0].author.groups


async def test_a_name_falls_back_to_the_id(slack, platform):
    assert await platform.name_of(Person(id=slack.id_of("ben"))) == "ben"
    assert await platform.name_of(Person(id="U0GONE")) == "U0GONE"
