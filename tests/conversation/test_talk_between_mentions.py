"""What is said without a mention reaches the run as material, and never as the mention's own words."""

from tests import replies
from tests.conversation.threads import change, on_slack
from tests.standins.model import call

pytestmark = on_slack


async def test_it_is_not_lost_to_a_teammates_question(bot, threads, model):
    thread = await threads.at_delivery()
    card = thread.card
    await thread.say("Our style guide says minus", mention=False)
    model.script("It is one function.")
    await thread.say("Is it large?", "one function", user="ben")
    model.script(call("edit_file", path="calc.py", old="subtract", new="minus"), "Renamed it.")
    await thread.say("revise as I said", "Ready to deliver")
    assert "style guide says minus" in model.requests[-1].text
    assert "“as I said”" in card.text


async def test_it_does_not_spoil_the_name_of_a_branch(bot, threads):
    thread = await threads.open("branch=mian Add it", *change(replies.ADD_SUBTRACT))
    await thread.sees("has no branch `mian`")
    await thread.say("That is a typo", mention=False, user="ben")
    await thread.say("main")
    assert "Ready to deliver" in (await thread.sees("main")).text


async def test_it_comes_with_the_answer_to_a_question(bot, threads, model):
    thread = await threads.open("Add it", replies.estimate("simple"), call("ask", question="Which name?"))
    await thread.sees("Which name?")
    await thread.say("Our style guide says minus", mention=False, user="ben")
    model.script(replies.ADD_SUBTRACT, "Added it.")
    await thread.say("As Ben says", "Ready to deliver")
    assert "> ben: Our style guide says minus" in model.requests[-1].text


async def test_a_teammates_suggestion_keeps_its_file(bot, threads, model):
    thread = await threads.at_delivery()
    await thread.say("Use these names", "ben suggests", user="ben", files={"names.txt": b"minus"})
    model.script(call("read_file", path=".attachments/names.txt"), "Read it.")
    await thread.press("Use this suggestion", "Ready to deliver")
    assert "(attached: .attachments/names.txt)" in model.requests[-1].text
    assert "minus" in model.requests[-1].messages[-1]["content"]
