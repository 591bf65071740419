"""The host's Chromium inside the sandbox, on pages that the sandbox serves."""

import asyncio
import io
import socket
from contextlib import aclosing
from datetime import timedelta

import pytest
from PIL import Image

from core.workspace.config import WorkspaceConfig
from core.workspace.sandbox import SandboxError
from core.workspace.sandbox.browser import read_screenshot
from core.workspace.sandbox.kept_shell import KeptShell
from core.workspace.sandbox.shell import Shell
from tests.workspace.projects import write
from tests.workspace.sandboxes import chosen, needs_browser, script

PAGES = {
    "index.html": """<body style="margin: 0; height: 1000px; transition: 2s linear">
        <img src="missing.png"><script>
        alert("Hello"); console.log("chatter"); console.error("No price for", 7);
        fetch("colour").then(r => r.text()).then(c => document.body.style.background = c); undefinedName()
        </script><script>onresize = () => document.body.animate([{background: "red"}, {}], 1000)
        </script>""",
    "colour": "rgb(0, 128, 255)",
    "hero.html": '<body style="margin: 0"><div style="height: 100vh"></div><p style="height: 2000px; '
    'margin: 0; background: red">',
    "hangs.html": "<script>while (true) {}</script>",
}


@pytest.fixture
async def look(tmp_path):
    write(tmp_path, PAGES)
    async with aclosing(KeptShell(Shell(WorkspaceConfig(browser=True), await chosen("bubblewrap")))) as kept:
        await kept.run(tmp_path, "python -m http.server -b 127.0.0.1 8000", "background")

        async def look(url):
            return read_screenshot(await kept.run(tmp_path, kept.screenshot_command(url, 400), "quiet"))

        yield look


@needs_browser
async def test_a_screenshot_shows_the_settled_page_and_its_console_errors(look):
    shot = await look("http://localhost:8000/")
    picture = Image.open(io.BytesIO(shot.picture)).convert("RGB")
    assert (picture.size, picture.getpixel((300, 900))) == ((400, 1000), (0, 128, 255))
    for error in ("No price for 7", "undefinedName is not defined", "missing.png"):
        assert error in shot.remarks
    assert "chatter" not in shot.remarks and "favicon" not in shot.remarks

    hero = Image.open(io.BytesIO((await look("http://localhost:8000/hero.html")).picture)).convert("RGB")
    assert (hero.height, hero.getpixel((9, 790)), hero.getpixel((9, 810))) == (2000, (255,) * 3, (255, 0, 0))


@needs_browser
async def test_a_page_that_hangs_and_one_of_the_hosts_each_get_a_plain_message(look, monkeypatch):
    monkeypatch.setattr("core.workspace.sandbox.browser._PAGE_SECONDS", 2)
    hung = await look("http://localhost:8000/hangs.html")
    assert not hung.picture and hung.remarks.startswith("The page hangs")

    monkeypatch.setattr("core.workspace.sandbox.browser._PAGE_SECONDS", 5)
    visits = []
    async with await asyncio.start_server(lambda *streams: visits.append(streams), "127.0.0.1", 0) as host:
        outside = await look(f"http://127.0.0.1:{host.sockets[0].getsockname()[1]}/")
    assert (outside.picture, visits) == (b"", []) and "CONNECTION_REFUSED" in outside.remarks


@needs_browser
async def test_with_the_hosts_network_another_runs_page_is_not_taken_for_this_ones(tmp_path):
    shell = Shell(WorkspaceConfig(browser=True, network=True), await chosen("bubblewrap"))
    with socket.create_server(("127.0.0.1", 0)) as other:
        async with aclosing(KeptShell(shell)) as kept:
            command = kept.screenshot_command(f"http://localhost:{other.getsockname()[1]}/", 400)
            shot = read_screenshot(await kept.run(tmp_path, command))
    assert not shot.picture and "a server outside your sandbox has that port" in shot.remarks


@needs_browser
async def test_playwright_finds_the_hosts_chromium_as_its_own(tmp_path):
    listing = '{\n "name": "chromium-headless-shell",\n "revision": "1187"\n}'
    write(tmp_path, {"web/node_modules/playwright-core/browsers.json": listing})
    command = "~/.cache/ms-playwright/chromium_headless_shell-1187/chrome-linux/headless_shell --version"
    outcome = await Shell(WorkspaceConfig(), await chosen("bubblewrap")).run(tmp_path, command)
    assert outcome.status == 0 and "Chrom" in outcome.output and "chromium.d" not in outcome.output


@needs_browser
async def test_a_test_runner_starts_chromium_with_no_options_of_its_own(tmp_path):
    command = "$PUPPETEER_EXECUTABLE_PATH --headless --dump-dom 'data:text/html,<p>shown' 2>/dev/null"
    assert (
        "<p>shown</p>"
        in (await Shell(WorkspaceConfig(), await chosen("bubblewrap")).run(tmp_path, command)).output
    )


async def test_a_browser_that_is_stopped_at_the_time_limit_says_so(tmp_path):
    shell = Shell(WorkspaceConfig(timeout=timedelta(seconds=0.2)), await chosen("bubblewrap"))
    stopped = read_screenshot(await shell.run(tmp_path, "sleep 9"))
    assert not stopped.picture and "took longer than the workspace's `timeout`" in stopped.remarks


async def test_under_nono_one_sentence_says_why_there_is_no_browser(tmp_path):
    shell = Shell(WorkspaceConfig(browser=True), await chosen("nono"))
    with pytest.raises(SandboxError, match="No browser can start under the nono sandbox"):
        KeptShell(shell).screenshot_command("http://localhost:8000/", 400)
    assert "need bubblewrap.]" in (await shell.run(tmp_path, "echo chromium: socket failed; false")).output


async def test_without_chromium_the_way_to_get_it_is_named(tmp_path, monkeypatch):
    shell = Shell(WorkspaceConfig(browser=True), await chosen("off"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match="apt install chromium"):
        KeptShell(shell).screenshot_command("http://localhost:8000/", 400)


@pytest.mark.parametrize(("tool", "verb"), [("bun", "x"), ("uv", "tool run")])
async def test_a_package_manager_comes_with_its_runner(tmp_path, monkeypatch, tool, verb):
    sandbox = await chosen("auto")
    script(tmp_path / "tools/bin" / tool, 'echo "$@"')
    monkeypatch.setenv("PATH", str(tmp_path / "tools/bin"), prepend=":")
    (root := tmp_path / "copy").mkdir()
    outcome = await Shell(WorkspaceConfig(check=f"{tool}x vitest"), sandbox).run(root, f"{tool}x vitest")
    assert outcome.output == f"{verb} vitest\n"
