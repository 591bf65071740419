"""Only a person's message to the bot starts a run, and only once."""


async def test_a_mention_that_is_delivered_again_even_after_a_restart_is_one_run(bot, threads, chat, model):
    thread = await threads.open("What is a mutex?", "A lock.")
    await chat.replay(thread.sent)
    await thread.sees("A lock.")
    await bot.restart()
    await chat.replay(thread.sent)
    listed = await thread.say("runs", "What is a mutex?")
    assert listed.text.count("mutex") == 1
    assert len(thread.posts) == 2 and len(model.requests) == 1


async def test_other_bots_and_people_talking_start_nothing(bot, threads, chat, model):
    await chat.say("Deploy everything", user="robot")
    await chat.say("Lunch?", mention=False)
    answer = await threads.told("runs", "no runs in this channel")
    assert chat.shown == [answer] and not model.requests
