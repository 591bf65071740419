"""The pages as people use them, in a real Chromium."""

import re
import socket

from playwright.async_api import expect

from core.flow.reports import Review
from tests import replies
from tests.conversation.threads import QUICK_CHECK, Threads, on_slack
from tests.pages.browser import DESKTOP, PHONE, fits, reading
from tests.pages.records import file_diff, keep, made_up_run, record_of
from tests.standins.model import call

expect.set_options(timeout=30_000)
MARKUP = '<img src="http://127.0.0.1:9/x" onerror="document.title=1"><script>document.title=1</script>'


def link_on(message):
    return re.search(r"http://127\.0\.0\.1:\d+/runs/\w+/\w+", message.text)[0]


@on_slack
async def test_a_reviewer_follows_a_run_from_its_card_on_a_phone_and_a_desktop(idle_bot, chat, model):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    await idle_bot.start(web_url=f"http://127.0.0.1:{port}/", web_port=port, check=QUICK_CHECK)
    thread = await Threads(chat, model).at_plan()
    async with reading() as reader:
        pages = [
            await reader.open(link_on(thread.posts[0]), PHONE, color_scheme="dark"),
            await reader.open(link_on(thread.posts[0]), DESKTOP),
        ]
        for page in pages:
            await expect(page.locator("#verdict")).to_contain_text("Plan: approve it?")
            await page.locator(".step > summary", has_text="Explorer").press("Enter")

        finding = "`calc.py:2` takes any type."
        work = [replies.ADD_SUBTRACT, call("run", command="echo $((6 * 7))")]
        model.script(work, "Added it.", replies.review("PASS", finding), replies.result())
        await thread.press("Approve", "Ready to deliver")

        for page in pages:
            await expect(page.locator("#verdict h2")).to_have_text("Ready to deliver")
            await expect(page.locator(".step[open] > summary:focus")).to_contain_text("Explorer")
            await expect(page.locator("#heading")).to_contain_text("Requested by ana")
            await expect(page.locator("#timeline")).to_contain_text("ana approved")

            await page.locator("#strip a", has_text="Implementer").click()
            command = page.locator("[id$=implement] .call", has_text="echo")
            await expect(command.locator("pre").last).to_be_hidden()
            await command.locator("summary").click()
            await expect(command.locator("pre").last).to_contain_text("42", use_inner_text=True)

            await page.get_by_role("link", name="Changes").click()
            await expect(page.locator("ins").first).to_have_text("def subtract(a, b):")
            await expect(page.locator("ins").first).to_be_in_viewport()
            await expect(page.locator("ins .k").first).to_have_text("def")
            await expect(page.locator("ins[data-new='2'] + .annotation")).to_contain_text("takes any type")
            assert await fits(page)
        dark, light = [
            await page.evaluate("getComputedStyle(document.body).backgroundColor") for page in pages
        ]
        assert dark != light

        from_card = await reader.open(link_on(thread.card))
        await thread.press("Approve", "Delivered")
        await expect(from_card.locator("#verdict h2")).to_have_text("Delivered")
    assert link_on(await thread.say("status", "done", "Open the run's page"))


async def test_markup_stays_text_on_both_pages(site):
    path, svg = f"{MARKUP}.svg", f'<svg onload="document.title=1">{MARKUP}</svg>'
    said = f"{MARKUP} ![a](http://127.0.0.1:9/y) [b](javascript:alert(1))\n\n| a |\n|--:|\n| {'x' * 300} |"
    review = Review(verdict="PASS", evidence=[{"criterion": said, "evidence": said}], findings=[said])
    stored = made_up_run(MARKUP, [path], text=said, review=review)
    calls = [
        ("share_file", {"path": path, MARKUP: {MARKUP: 1}}, svg),
        (MARKUP, {"command": MARKUP}, "</pre>" + MARKUP),
    ]
    await keep(site.store, record_of(stored, file_diff(path, ["<svg/>"], [svg]), calls, brief=MARKUP))

    async with reading() as reader:
        page = await reader.open(site.overview, PHONE)
        await expect(page.locator("#charts svg")).to_have_count(3)
        assert await fits(page) and not await page.locator("img").count()
        await page.get_by_role("link", name="<img src").click()
        await page.wait_for_load_state()
        await page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")

        await expect(page.locator("h1")).to_have_text(MARKUP)
        await expect(page.locator("ins")).to_have_text(svg)
        await expect(page.locator(".path")).to_have_text(path)
        await expect(page.locator(".call pre").last).to_have_text("</pre>" + MARKUP)
        assert not await page.locator("img, [onload], [href^=javascript], main script").count()
        assert await fits(page) and await page.title() != "1"
