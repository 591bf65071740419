import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from adapters.slack import files
from core.chat.events import Attachment
from core.chat.platform import Refused
from core.chat.posts import File, Post, Upload
from tests.standins.slack import SlackStandIn


async def attached(slack, bot, name="log.txt", content=b"boom"):
    await slack.say("look", files={name: content})
    [message] = await bot.heard()
    return message.attachments[0]


@pytest.mark.parametrize("content", [b"\x00\xff", b"x" * 3_000_000], ids=["binary", "large"])
async def test_an_upload_lands_in_the_thread(slack, platform, address, content):
    await platform.send(
        address, Upload(marker="a" * 20, file=File(name="ñ &.diff", content=content)), again=False
    )
    assert [shown.files for shown in slack.posts(address.thread)] == [{"ñ &.diff": content}]


async def test_an_empty_file_arrives_as_a_note_that_says_so(slack, platform, address):
    for part in platform.lay_out(Post(id="post", text="Done.", files=(File(name="a.py", content=b""),))):
        await platform.send(address, part, again=False)
    assert slack.posts(address.thread)[-1].files == {"a.py.empty.txt": b"a.py: 0 bytes\n"}


@pytest.mark.parametrize("stubs", [False, True])
async def test_an_attachment_is_described_and_downloads_even_if_it_is_html(slack, bot, platform, stubs):
    slack.file_stubs = stubs
    attachment = await attached(slack, bot, "page.html", b"<html></html>")
    assert (attachment.name, attachment.size) == ("page.html", 13)
    assert await platform.download(attachment) == b"<html></html>"


@pytest.mark.parametrize(("stubs", "redirects"), [(False, False), (False, True), (True, False)])
async def test_without_the_scope_a_download_names_it(slack, bot, platform, stubs, redirects):
    slack.file_stubs, slack.login_redirects = stubs, redirects
    slack.scopes.remove("files:read")
    attachment = await attached(slack, bot)
    with pytest.raises(Refused, match="files:read"):
        await platform.download(attachment)
    slack.scopes.add("files:read")
    assert await platform.download(attachment) == b"boom"


async def test_a_deleted_file_says_so(slack, bot, platform):
    attachment = await attached(slack, bot)
    slack.contents.clear()
    with pytest.raises(Refused, match="Attach it again"):
        await platform.download(attachment)


async def test_the_token_goes_to_no_other_server(platform):
    async with SlackStandIn() as elsewhere:
        with pytest.raises(Refused, match="not stored in Slack"):
            await platform.download(
                Attachment(name="doc", size=1, source=f"{elsewhere.origin}/api/auth.test")
            )
    assert elsewhere.calls == []


@pytest.fixture
async def file_host():
    """Another origin. It answers with the Authorization header that it got."""

    async def echo(request):
        return web.Response(text=request.headers.get("Authorization", "no token"))

    app = web.Application()
    app.router.add_get("/{path:.*}", echo)
    async with TestServer(app) as server:
        yield server.make_url("/").origin()


@pytest.mark.parametrize(
    ("hosts", "got"), [("TOKEN_HOSTS", b"Bearer xoxb-stand-in"), ("SIGNED_HOSTS", b"no token")]
)
async def test_a_redirect_to_slacks_hosts_is_followed_with_the_token_only_where_needed(
    slack, bot, platform, file_host, monkeypatch, hosts, got
):
    monkeypatch.setattr(files, hosts, (file_host,))
    slack.file_redirect = str(file_host)
    assert await platform.download(await attached(slack, bot)) == got


async def test_a_redirect_to_any_other_host_is_named_and_not_followed(slack, bot, platform, file_host):
    slack.file_redirect = str(file_host)
    with pytest.raises(Refused, match=r"127\.0\.0\.1, which is not its file host"):
        await platform.download(await attached(slack, bot))


async def test_endless_redirects_end(slack, bot, platform):
    slack.file_redirect = slack.origin
    with pytest.raises(Refused, match="kept redirecting"):
        await platform.download(await attached(slack, bot))
