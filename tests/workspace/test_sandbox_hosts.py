"""`allowed_hosts`, against servers on this machine's loopback."""

import asyncio
import shutil

import pytest

from core.workspace.config import WorkspaceConfig
from core.workspace.sandbox.shell import Shell
from tests.workspace.sandboxes import CONFINING, chosen

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


@pytest.fixture(params=CONFINING)
async def run(request, tmp_path):
    sandbox = await chosen(request.param)

    async def run(allowed, arguments, **options):
        shell = Shell(WorkspaceConfig(allowed_hosts=allowed), sandbox)
        return (await shell.run(tmp_path, f"curl -sS -m 20 {arguments}", **options)).output

    return run


@pytest.fixture
async def port():
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\n\r\nreached")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]


@pytest.mark.parametrize("mode", ["", "--proxytunnel"])
async def test_a_listed_host_is_reached(run, port, mode):
    assert await run([f"127.0.0.1:{port}"], f"{mode} http://127.0.0.1:{port}/") == "reached"


@pytest.mark.parametrize("mode", ["", "--proxytunnel"])
async def test_another_host_is_refused_by_name(run, port, mode):
    output = await run(["127.0.0.1"], f"{mode} http://localhost:{port}/")
    assert "reached" not in output
    assert "Refused: localhost" in output


async def test_another_port_is_refused(run, port, unused_tcp_port):
    assert "Refused" in await run([f"127.0.0.1:{unused_tcp_port}"], f"-p http://127.0.0.1:{port}/")


async def test_there_is_no_way_around_the_proxy_and_none_for_readers(run, port):
    assert "(7)" in await run(["127.0.0.1"], f"--noproxy '*' http://127.0.0.1:{port}/")
    assert "(7)" in await run(["127.0.0.1"], f"http://127.0.0.1:{port}/", read_only=True)
