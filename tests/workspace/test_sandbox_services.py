"""Real PostgreSQL and Redis by name, and other services from a table."""

import asyncio
import socket

import pytest
from pydantic import ValidationError

from core.workspace.config import WorkspaceConfig
from core.workspace.sandbox import SandboxError
from core.workspace.sandbox.services import services_for
from core.workspace.sandbox.shell import Shell
from tests.workspace.sandboxes import CONFINING, chosen, kept_shell

BOTH = ["postgres", "redis"]
ADD = """psql "$DATABASE_URL" -qc 'create table if not exists t (n int); insert into t values (1)' 2>/dev/null
psql "$DATABASE_URL" -Atc 'select count(*) from t'; redis-cli incr n"""


def web_server(port):
    return {
        "command": f"python -m http.server -b 127.0.0.1 {port}",
        "ready": f"(: </dev/tcp/127.0.0.1/{port})",
    }


@pytest.mark.parametrize(("choice", "network"), [("bubblewrap", False), ("nono", False), ("nono", True)])
async def test_a_role_keeps_its_databases_and_a_check_beside_it_gets_empty_ones(tmp_path, choice, network):
    sandbox, settings = await chosen(choice), {"services": BOTH, "network": network}
    async with kept_shell(sandbox, tmp_path, **settings) as run:
        assert (await run(ADD)).output == "1\n1\n"
        async with asyncio.TaskGroup() as together:
            check = together.create_task(Shell(WorkspaceConfig(**settings), sandbox).run(tmp_path, ADD))
            assert (await run(ADD)).output == "2\n2\n"
        assert check.result().output == "1\n1\n"
        if not sandbox.has_own_loopback:
            stranger = "PGPASSWORD=x psql -c 'select 1'; REDISCLI_AUTH=x redis-cli -p $REDIS_PORT get n"
            output = (await run(stranger)).output
            assert "password authentication failed" in output and "NOAUTH" in output


async def test_the_projects_own_address_is_pointed_at_the_service(tmp_path):
    env = {
        "DATABASE_URL": "postgresql+psycopg://app:pw@db:5433/app_test?sslmode=disable",
        "SHADOW": "postgres://localhost/shadow",
        "REPORTS": "postgres://reports.example/all",
        "DB_PORT": "${PGPORT}",
    }
    shell = Shell(WorkspaceConfig(services=["postgres"], env=env), await chosen("bubblewrap"))
    command = """echo $DATABASE_URL $REPORTS $DB_PORT
    psql $SHADOW -Atc "select user, current_database(), 'apple' < 'Banana'" """
    assert (await shell.run(tmp_path, command)).output == (
        "postgresql+psycopg://app:pw@127.0.0.1:5433/app_test?sslmode=disable "
        "postgres://reports.example/all 5433\napp|shadow|t\n"
    )


@pytest.mark.parametrize("own_loopback", [True, False])
@pytest.mark.parametrize(
    ("name", "written", "meant"),
    [
        (
            "DATABASE_URL",
            "postgresql+asyncpg://${PGUSER}@${PGHOST}:${PGPORT}/shop",
            "postgresql+asyncpg://{pg}/shop",
        ),
        ("DATABASE_URL", "postgresql:///shop?host=/run/postgresql", "postgresql://{pg}/shop"),
        ("DATABASE_URL", "postgis://db/shop?sslmode=require", "postgis://{pg}/shop?sslmode=disable"),
        ("OTHER", "postgres://0.0.0.0:5432/${POSTGRES_DB}_2", "postgres://{pg}/test_2"),
        (
            "OTHER",
            "jdbc:postgresql://localhost:5432/shop",
            "jdbc:postgresql://127.0.0.1:{PGPORT}/shop?user=postgres&password={PGPASSWORD}",
        ),
        ("REDIS_URL", "rediss://${REDIS_HOST}:${REDIS_PORT}/2", "redis://{redis}/2"),
        ("OTHER", "redis://:${REDIS_PASSWORD}@${REDIS_HOST}:${REDIS_PORT}/1", "redis://{redis}/1"),
    ],
)
async def test_an_address_keeps_its_driver_and_database_however_it_is_written(
    name, written, meant, own_loopback
):
    config = WorkspaceConfig(services=BOTH, env={name: written})
    env = (await services_for(config, own_loopback=own_loopback)).env
    pg = "postgres:{PGPASSWORD}@127.0.0.1:{PGPORT}".format(**env)
    redis = ("" if own_loopback else f":{env['REDIS_PASSWORD']}@") + f"127.0.0.1:{env['REDIS_PORT']}"
    assert env[name] == meant.format(pg=pg, redis=redis, **env)


async def test_a_service_that_cannot_be_installed_is_named(tmp_path, monkeypatch):
    shell = Shell(WorkspaceConfig(services=["redis"]), await chosen("auto"))
    (tmp_path / "cache").touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    with pytest.raises(SandboxError, match=r"The service `redis` cannot start.*apt install"):
        await shell.run(tmp_path, "true")


def test_an_unknown_name_gets_one_message_with_the_choices():
    with pytest.raises(
        ValidationError, match=r'1 validation error(?s:.*)write "postgres", "redis", or a table'
    ):
        WorkspaceConfig(services=["mysql"])


async def test_a_service_that_never_starts_stops_a_check_but_not_a_role(tmp_path):
    sandbox = await chosen("bubblewrap")
    settings = {"services": [{"command": "echo no licence; sleep 100", "ready": "false"}], "timeout": 4}
    async with kept_shell(sandbox, tmp_path, **settings) as run:
        check, command = await asyncio.gather(
            Shell(WorkspaceConfig(**settings), sandbox).run(tmp_path, "echo ran"), run("echo ran")
        )
    assert check.status == 127 and check.output.endswith("did not get ready. Its output:\nno licence\n")
    assert command.status == 0 and command.output.endswith("no licence]\nran\n")


async def test_a_service_that_nothing_waits_for_is_named_when_it_fails(tmp_path):
    config = WorkspaceConfig(services=[{"command": "no-such-queue"}, {"command": "sleep 100"}])
    output = (await Shell(config, await chosen("auto")).run(tmp_path, "sleep 1")).output
    assert output.startswith("The service `no-such-queue` failed.") and output.endswith("not found\n")


@pytest.mark.parametrize("choice", CONFINING)
async def test_two_runs_take_turns_at_a_port_of_the_hosts(tmp_path, choice, unused_tcp_port):
    config = WorkspaceConfig(services=[web_server(unused_tcp_port)], network=True)
    shell, get = Shell(config, await chosen(choice)), f"curl -s 127.0.0.1:{unused_tcp_port}/name"
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "name").write_text(name)
    outcomes = await asyncio.gather(*(shell.run(tmp_path / name, get) for name in "ab"))
    assert [outcome.output for outcome in outcomes] == ["a", "b"]


async def test_a_port_in_use_is_named_and_its_server_is_not_used(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        config = WorkspaceConfig(services=[web_server(other.getsockname()[1])], network=True)
        outcome = await Shell(config, await chosen("auto")).run(tmp_path, "touch ran")
    assert outcome.status == 127 and "another server answers on its port" in outcome.output
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("choice", CONFINING)
async def test_the_workspaces_own_redis_password_gives_way_to_the_services(tmp_path, choice):
    env = {"REDIS_PASSWORD": "theirs", "REDISCLI_AUTH": "theirs", "CACHE_PASSWORD": "${REDIS_PASSWORD}"}
    command = """for password in "$REDIS_PASSWORD" "$CACHE_PASSWORD"; do
    redis-cli -p $REDIS_PORT --no-auth-warning ${password:+-a $password} ping; done
    test "$REDISCLI_AUTH" != theirs && echo replaced"""
    shell = Shell(WorkspaceConfig(services=["redis"], env=env), await chosen(choice))
    assert (await shell.run(tmp_path, command)).output == "PONG\nPONG\nreplaced\n"
