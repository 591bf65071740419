"""A role starts the application, looks at it, and leaves nothing running."""

import io
import uuid

import pytest
from PIL import Image

from core.workspace.sandbox.kept_shell import GONE
from tests import replies
from tests.conversation.threads import on_slack, plain
from tests.standins.model import Silence, call
from tests.waiting import eventually
from tests.workspace.sandboxes import chosen, needs_browser, running

pytestmark = on_slack
SERVE = call("run", command="python3 -m http.server -b 127.0.0.1 8000", background=True)


@pytest.fixture
async def start(idle_bot, project):
    await chosen("bubblewrap")
    workspace = f'[workspaces.site]\nsource = "{project.path}"\n'
    return lambda settings="": idle_bot.start(workspace + settings, workspace="site", vision="true")


@pytest.fixture
def nap():
    return f"sleep 100.{uuid.uuid4().int % 10**9}"


def paint(colour):
    return replies.write("index.html", f'<body style="background: {colour}"><script>oops()</script>')


def look(width):
    return call("screenshot", url="localhost:8000", width=width)


@needs_browser
async def test_the_card_has_the_last_pictures_and_says_which_are_out_of_date(
    start, idle_bot, threads, model, chat, monkeypatch
):
    monkeypatch.setattr("core.engine.thread.change.KEPT", 2)
    await start("""browser = true\nformat = [{ paths = ["*.html"], command = "sed -i '$a\\\\' {files}" }]""")
    script = [[paint("red"), SERVE, look(300), look(400)], [paint("blue"), look(500)], "It is blue."]
    thread = await threads.open("Paint the page", replies.estimate("simple"), *script)
    card = plain(await thread.sees("Ready to deliver"))
    assert "400 px wide, taken before later edits\n" in card and "500 px wide\n" in f"{card}\n"
    assert "formatted" in card
    assert "oops is not defined" in model.requests[-1].text and "image/png" in str(
        model.requests[-1].messages
    )

    def pictures():
        files = [content for post in thread.posts for name, content in post.files.items() if ".png" in name]
        images = [Image.open(io.BytesIO(content)).convert("RGB") for content in files]
        return [(image.width, image.getpixel((100, 100))) for image in images]

    await chat.until(lambda: len(pictures()) == 2)
    assert pictures() == [(400, (255, 0, 0)), (500, (0, 0, 255))]

    await idle_bot.restart()
    chat.fail("files.getUploadURLExternal", "file_uploads_disabled", times=3)
    model.script(replies.write("long.py", "x = 1\n" * 60), "Added it.")
    await thread.press("Revise", "could not upload", "screenshot-2.png", feedback="Add a long file")
    await thread.sees("Ready to deliver", "500 px wide, taken before later edits")
    await thread.press("Approve", "Delivered")


async def test_a_checkpoint_and_stop_end_what_runs_and_the_model_is_told(start, threads, model, nap):
    await start()
    background = call("run", command=nap, background=True)
    thread = await threads.open(
        "Try it", replies.estimate("simple"), background, call("ask", question="Go on?")
    )
    await thread.sees("Go on?")
    assert "Running in the background" in model.requests[-1].text and running(nap) == []
    assert "screenshot" not in model.requests[-1].tools

    model.script(background, Silence())
    await thread.say("Yes")
    await model.until(lambda: len(model.requests) == 5)
    assert model.requests[-1].text.count(GONE) == 1 and len(running(nap)) == 1
    await thread.say("stop", "Stopped")
    await eventually(lambda: not running(nap))


async def test_after_a_takeover_the_model_is_told_and_the_check_has_an_empty_database(
    start, idle_bot, threads, model
):
    count = "redis-cli incr runs"
    await start(f"services = ['redis']\ncheck = 'test $({count}) = 1'\ncounter_check = false")
    script = [[replies.ADD_SUBTRACT, call("run", command=count), call("run", command=f"{count} ")], Silence()]
    thread = await threads.open("Add subtraction", replies.estimate("simple"), *script)
    await model.until(lambda: len(model.requests) == 3)
    assert "Redis at $REDIS_URL" in model.requests[-1].system and "status 0\n2" in model.requests[-1].text

    model.script(call("run", command=f"echo now $({count})"), "Added it.")
    await idle_bot.restart()
    await thread.sees("Ready to deliver", "Check passed")
    assert model.requests[-2].text.endswith(GONE) and "now 1" in model.requests[-1].text
