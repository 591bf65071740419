"""Models that think, loop, fail or misuse their tools."""

from tests import replies
from tests.conversation.threads import change
from tests.standins.model import Call, Failure, Scripted, Silence, call


async def test_reasoning_goes_back_to_the_model_even_after_a_restart(bot, threads, model):
    thought = Scripted(calls=[replies.ADD_SUBTRACT], extra={"reasoning_content": "First, the edit."})
    thread = await threads.open("Add it", replies.estimate("simple"), thought, Silence(), "Added it.")
    await model.until(lambda: len(model.requests) == 3)
    await bot.restart()
    await thread.sees("Ready to deliver", "calc.py")
    [turn] = [message for message in model.requests[-1].messages if message["role"] == "assistant"]
    assert turn["reasoning_content"] == "First, the edit."


async def test_a_task_in_chinese_is_sized_by_its_estimate_like_any_other(bot, threads, model):
    for request, language in (("Rewrite the whole billing system", "en"), ("重写整个计费系统", "zh")):
        thread = await threads.at_plan(request, size={"language": language})
        assert "COMPLEX" in thread.posts[0].text and request in model.requests[-3].text
    assert model.requests[0].system == model.requests[3].system


async def test_a_call_repeated_for_ever_is_broken_off(bot, threads, model):
    model.respond = call("read_file", path="calc.py")
    thread = await threads.open("Fix it", replies.estimate("simple"))
    await thread.sees("Failed", "kept repeating the same call")
    assert len(model.requests) < 15


async def test_each_provider_fault_names_its_cause_and_fix_and_loses_no_work(idle_bot, threads, model):
    await idle_bot.start(model_timeout="1s")
    silent = Silence(), Silence()  # an outage is tried once more
    thread = await threads.open("Add it", replies.estimate("simple"), replies.ADD_SUBTRACT, *silent)
    await thread.sees("Failed", "did not answer", "MODEL_TIMEOUT", "kept and attached")
    for status, said in {
        401: ("refused the key", "OPENAI_API_KEY"),
        404: ("was not found", "Check MASTERMIND_MODEL"),
        429: ("rate limit", "Try again later"),
        500: ("provider's side", "Try again later"),
    }.items():
        model.respond = Failure(status)
        await thread.say("retry", "Failed", *said)
    model.script("It is there.")
    await thread.say("retry", "Ready to deliver", "calc.py")
    assert "Traceback" not in thread.transcript


async def test_a_fault_while_answering_at_a_checkpoint_leaves_it_open(bot, threads, model):
    thread = await threads.at_delivery()
    model.script(Failure(500))
    await thread.say("Why this way?", "could not answer", "Try again later")
    await thread.press("Approve", "Delivered")


async def test_misused_tools_are_explained_to_the_model_and_the_run_goes_on(
    bot, threads, model, project, tmp_path
):
    (tmp_path / "outside.txt").write_text("private words")
    (project.path / "link").symlink_to(tmp_path / "outside.txt")
    (project.path / "blob.bin").write_bytes(bytes(range(256)) * 8)
    project.commit({"huge.log": "a line of the log\n" * 200_000})
    wrong = [
        Call("write_file", '{"path": "a.py", '),
        call("read_file"),
        call("write_file", path="../escaped.txt", content="x"),
        *(call("read_file", path=path) for path in (str(tmp_path / "outside.txt"), "link", "blob.bin")),
    ]
    script = change(*wrong, call("read_file", path="huge.log"), replies.ADD_SUBTRACT)
    thread = await threads.open("Add it", Call("estimate", "{not json"), *script)
    await thread.sees("Ready to deliver", "Changed files: 1")
    *errors, huge, _ = [m["content"] for m in model.requests[-1].messages if m["role"] == "tool"]
    assert [error.startswith("Error") for error in errors] == [True] * len(wrong)
    assert len(huge) < 40_000 and "private words" not in model.requests[-1].text
    assert not list(tmp_path.rglob("escaped.txt"))


async def test_each_tier_falls_back_and_the_critic_only_to_a_strong_model(idle_bot, threads, model):
    await idle_bot.start(fallback_models="openai/spare", strong_fallback_models="openai/strong-spare")
    await (await threads.open("Hello?", Failure(500), "Hello.")).sees("Hello.")
    assert [request.model for request in model.requests] == ["standard", "spare"]

    thread = await threads.implemented(*[Failure(500)] * 4, replies.result(), high_impact=True)
    await thread.sees("Ready to deliver", "The Critic was omitted")
    critics = [request.model for request in model.requests if "report_critique" in request.tools]
    assert critics == ["strong", "strong-spare"] * 2
