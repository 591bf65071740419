"""Every result shows its cost, and caps hold for any provider."""

from tests import replies
from tests.conversation.threads import change

# Each scripted call reads 100 tokens and writes 20, so at these prices it costs $0.12.
PRICES = "".join(f'[prices."openai/{name}"]\ninput = 1000\noutput = 1000\n' for name in ("standard", "fast"))


async def test_a_run_pauses_at_its_cap_and_continue_repeats_no_call(idle_bot, threads, model):
    await idle_bot.start(PRICES, run_budget_usd=0.3)
    script = [replies.estimate("medium"), replies.findings(), replies.ADD_SUBTRACT, "Added it."]
    thread = await threads.open("Add it", *script)
    assert (await thread.sees("Budget reached", "$0.36")).buttons == ["Continue", "Stop"]
    assert "+def subtract" in await thread.file()
    await thread.say("approve", "not a choice here", "`continue` / `stop`")
    assert len(model.requests) == 3

    card = await thread.press("Continue", "Ready to deliver", "$0.48 · 480 tokens")
    assert "Explorer" not in card.text
    await thread.say("cost", "Sizing: $0.12 · 120", "Explorer: $0.12 · 120", "Mastermind: $0.24 · 240")


async def test_a_model_with_no_price_is_capped_by_tokens_and_never_shown_as_free(idle_bot, threads, model):
    await idle_bot.start(run_budget_tokens=200)
    thread = await threads.open("Add it", *change(replies.ADD_SUBTRACT))
    await thread.sees("Budget reached", "price unknown · 240 tokens")
    await thread.press("Stop", "Stopped", "kept and attached", "price unknown")
    assert "$" not in thread.transcript and len(model.requests) == 2


async def test_the_daily_cap_is_each_persons_and_outlives_a_restart(idle_bot, threads, model):
    await idle_bot.start(PRICES, daily_budget_usd=0.1)
    await (await threads.open("One?", "One.")).sees("One.", "$0.12")
    await idle_bot.restart()
    refusal = await threads.told("Two?", "daily budget of $0.1", "00:00 UTC", "MASTERMIND_DAILY_BUDGET_USD")
    assert "SIMPLE" not in refusal.text and len(model.requests) == 1
    await (await threads.open("Three?", "Three.", user="ben")).sees("Three.")
