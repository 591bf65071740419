"""What commands and `setup` reach, against servers on this machine's loopback."""

import asyncio
import os
import shutil
import socket
from ipaddress import ip_address

import pytest

from core.workspace.config import WorkspaceConfig
from core.workspace.sandbox.shell import Shell
from tests.workspace.sandboxes import CONFINING, chosen

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


@pytest.fixture(params=CONFINING)
async def sandbox(request, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return await chosen(request.param)


@pytest.fixture
def run(sandbox, tmp_path):
    async def run(allowed, arguments, **options):
        shell = Shell(WorkspaceConfig(allowed_hosts=allowed), sandbox)
        return (await shell.run(tmp_path, f"curl -sS -m 20 {arguments}", **options)).output

    return run


@pytest.fixture
def set_up(sandbox, tmp_path):
    async def set_up(arguments, **settings):
        config = WorkspaceConfig(setup=f"curl -sS -m 20 {arguments}", **settings)
        return (await Shell(config, sandbox).set_up(tmp_path, config.setup)).output

    return set_up


@pytest.fixture
def asked():
    return []


@pytest.fixture
async def port(asked):
    async def answer(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).decode())
        if asked[-1].startswith("CONNECT"):
            writer.write(b"HTTP/1.0 200 OK\r\n\r\n")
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


@pytest.mark.parametrize("way", ["", "--proxytunnel", "--noproxy '*'"])
async def test_setup_does_not_reach_the_hosts_loopback(set_up, port, asked, way):
    output = await set_up(f"{way} http://localhost:{port}/")
    assert asked == []
    assert ("(7)" if "noproxy" in way else f"Refused: localhost:{port}.") in output


async def test_setup_reaches_the_registries_in_use_and_the_allowed_hosts(set_up, port, monkeypatch):
    page = f"http://127.0.0.1:{port}/"
    assert await set_up(page, allowed_hosts=[f"127.0.0.1:{port}"]) == "reached"
    assert await set_up(page, env={"NPM_CONFIG_REGISTRY": page}) == "reached"
    monkeypatch.setenv("PIP_INDEX_URL", f"{page}simple")
    assert await set_up(page) == "reached"


async def test_a_registry_opens_no_other_port_and_nothing_to_commands(
    set_up, run, port, unused_tcp_port, monkeypatch
):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{port}/simple")
    assert "Refused" in await set_up(f"http://127.0.0.1:{unused_tcp_port}/")
    assert "Refused" in await run(["127.0.0.1:1"], f"http://127.0.0.1:{port}/")


@pytest.mark.parametrize("mode", ["", "--proxytunnel"])
async def test_setup_goes_through_the_hosts_proxy_but_not_to_its_loopback(
    set_up, port, asked, monkeypatch, mode
):
    async def only_the_proxy_knows_names(host, port):
        if host != "127.0.0.1":
            raise socket.gaierror
        return [ip_address(host)]

    monkeypatch.setattr("core.workspace.sandbox.proxy._resolve", only_the_proxy_knows_names)
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:pw@127.0.0.1:{port}")
    assert await set_up(f"{mode} http://packages.example/a") == "reached"
    assert "Refused" in await set_up(f"{mode} http://127.0.0.1:{port}/")
    [request] = asked
    assert "packages.example:80" in request.splitlines()[0] and "Basic bWU6cHc=" in request


async def test_connections_share_a_lookup_unless_it_failed(run, port, monkeypatch):
    lookups = []

    async def fails_once(host, port):
        lookups.append(host)
        if len(lookups) == 1:
            raise socket.gaierror
        return [ip_address(host)]

    monkeypatch.setattr("core.workspace.sandbox.proxy._resolve", fails_once)
    output = await run([f"127.0.0.1:{port}"], f"http://127.0.0.1:{port}/[1-5]")
    assert (output.count("reached"), len(lookups)) == (4, 2)


@pytest.mark.parametrize(
    "settings", [{"allowed_hosts": ["docs.example"]}, {"allowed_hosts": ["localhost:1"]}]
)
async def test_a_server_of_the_commands_own_is_reached_beside_the_proxy(tmp_path, settings):
    (tmp_path / "page").write_text("own")
    serve = "python -m http.server -b 127.0.0.1 8000 >/dev/null 2>&1 &"
    command = f"{serve} until curl -sf http://127.0.0.1:8000/page; do sleep 0.05; done"
    shell = Shell(WorkspaceConfig(timeout=30, **settings), await chosen("bubblewrap"))
    assert (await shell.run(tmp_path, command)).output.startswith("own")
