import asyncio

from core.background import BackgroundTasks


async def test_a_failed_task_is_logged_and_a_cancelled_one_is_not(caplog):
    async def fail():
        raise ValueError("no such event")

    background = BackgroundTasks("Gave up")
    background.start(fail())
    background.start(asyncio.Event().wait())
    await background.wait(0.01)
    await background.cancel()
    assert [(r.message, str(r.exc_info[1])) for r in caplog.records] == [("Gave up", "no such event")]
    assert asyncio.all_tasks() == {asyncio.current_task()}
