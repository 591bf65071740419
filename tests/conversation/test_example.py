"""docs/example-thread.md is what the product posts. `UPDATE_EXAMPLE=1` writes it again."""

import os
import re
from pathlib import Path

from tests import replies
from tests.conversation.threads import on_discord
from tests.project import CHECK
from tests.standins.model import Scripted, call

PAGE = Path(__file__).parents[2] / "docs/example-thread.md"
START = "## The thread\n\n"
PRICES = "".join(
    f'[prices."openai/{name}"]\ninput = {price}\noutput = {5 * price}\n'
    for name, price in {"fast": 1, "standard": 3, "strong": 15}.items()
)
REQUEST = "complex: add subtraction to the calculator, with a test and a line in the README"
QUESTION = "does this change how add behaves?"
WORDS_IN_VERSION_1 = 233
"""What the bot posted before this run's Deliver card, counted between spaces."""
FINDINGS = ["has only `add`", "tests it with pytest", "test_add", "No test covers a negative result"]
TEST = "from calc import subtract\n\n\ndef test_subtract():\n    assert subtract(5, 3) == 2\n"
SCRIPT = [
    replies.estimate("medium", reason="A new function, its test and its documentation."),
    replies.findings("- `calc.py:1` has only `add`.\n- `test_calc.py` tests it with pytest."),
    call(
        "report_plan",
        steps=[
            "Add `subtract(a, b)` to `calc.py`.",
            "Test it in `test_subtract.py`.",
            "List it in `README.md`.",
        ],
        criteria=["`subtract(5, 3)` is 2.", "`add` behaves as before."],
    ),
    "No. The plan only adds a function beside `add`.",
    [
        replies.ADD_SUBTRACT,
        replies.BREAK_ADD,
        replies.write("test_subtract.py", TEST),
        call("edit_file", path="README.md", old="# Calc\n", new="# Calc\n\nIt has `add` and `subtract`.\n"),
    ],
    "Added `subtract`, its test and the README line. All tests pass.",
    replies.MEND_ADD,
    "I had changed `add` by mistake, and have restored it.",
    call(
        "report_review",
        evidence=[
            {"criterion": "`subtract(5, 3)` is 2", "evidence": "`test_subtract` passes."},
            {"criterion": "`add` behaves as before", "evidence": "the diff leaves it alone."},
        ],
        verdict="PASS",
    ),
    replies.critique(evidence="No test covers a negative result."),
    replies.result("The calculator now subtracts.", "Each calculator function gets a line in the README."),
]


def metered(reply):
    calls = [] if isinstance(reply, str) else reply if isinstance(reply, list) else [reply]
    return Scripted(text="" if calls else reply, calls=calls, tokens=(1500, 100))


def quoted(message):
    extras = " ".join(
        [*(f"[{label}]" for label in message.buttons), *(f"📎 {name}" for name in message.files)]
    )
    lines = "\n".join(filter(None, [message.text, extras])).splitlines()
    return re.sub(r"(?<=[^>\n])\n(?=> )", "  \n", "\n".join(f"> {line}".rstrip() for line in lines))


def without_ids_and_times(text):
    return re.sub(r"\b[0-9a-f]{6,10}\b|\d+\.\d s|\d+ min \d+ s", "…", text)


@on_discord
async def test_the_example_thread_is_what_the_product_posts(idle_bot, threads, chat, project):
    project.commit({"pytest.ini": f"[pytest]\naddopts = {CHECK.partition('-q ')[2]}\n"})
    await idle_bot.start(PRICES, check="python -m pytest -q")
    thread = await threads.open(REQUEST, *map(metered, SCRIPT))
    page, shown = [f"**Requester:** @Mastermind {REQUEST}"], 0

    def then(action):
        nonlocal shown
        page.extend([*map(quoted, thread.posts[shown:]), action])
        shown = len(thread.posts)

    await thread.sees("Plan: approve it?")
    await chat.wait_for(thread.id, "COMPLEX · waiting")
    then(f"**Requester:** @Mastermind {QUESTION}")
    await thread.say(QUESTION, "still open")
    then("_The requester reacts to the plan with 👍._")
    await chat.react(thread.card, "👍")
    await thread.sees("Ready to deliver")
    await thread.file()
    then("_The requester presses Approve._")
    await thread.press("Approve", "Delivered")
    then("_By now the status card at the top has become:_")
    page.append(quoted(await chat.wait_for(thread.id, "COMPLEX · done")))

    opening, _, documented = PAGE.read_text(encoding="utf-8").partition(START)
    posted = "\n\n".join(page) + "\n"
    if os.environ.get("UPDATE_EXAMPLE"):
        PAGE.write_text(opening + START + (documented := posted), encoding="utf-8")
    before_the_card = posted.partition("> Ready to deliver")[0].splitlines()
    said = " ".join(line[1:] for line in before_the_card if line.startswith(">"))
    assert len(said.split()) <= WORDS_IN_VERSION_1 / 2
    assert all(finding in said for finding in FINDINGS)
    assert without_ids_and_times(posted) == without_ids_and_times(documented)
