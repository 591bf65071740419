"""A thread's undelivered patch is stored once, whatever is asked afterwards."""

from redis import Redis

from tests import replies
from tests.conversation.threads import on_slack
from tests.standins.model import call


@on_slack
async def test_a_question_reads_the_threads_patch_without_storing_it_again(bot, threads, model, redis_url):
    fill = call("run", command="head -c 1500000 /dev/urandom | base64 > data.txt")
    thread = await threads.at_delivery(edit=fill)
    await thread.say("stop", "Stopped")
    model.script("It is a lock.")
    await thread.say("What is a mutex?", "It is a lock.")

    with Redis.from_url(redis_url) as redis:
        before, patches = redis.info("stats")["total_net_input_bytes"], redis.keys("mastermind:work:*")
        model.script(replies.estimate("simple", changes=False), call("list_files"), "These.")
        await thread.say("Which files are there?", "These.")
        assert redis.info("stats")["total_net_input_bytes"] - before < 500_000
        assert redis.keys("mastermind:work:*") == patches
    assert "data.txt" in model.requests[-1].messages[-1]["content"]
    model.script(replies.estimate("simple"), replies.write("more.py"), "Added more.")
    await thread.say("Add more", "Ready to deliver", "data.txt", "more.py")
