"""PostgreSQL and Redis, which a workspace asks for by name. Each sandbox gets empty ones of its own."""

import os
import re
import secrets
import shlex
import shutil
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from yarl import URL

from core.programs import ProgramError, find_program
from core.workspace.config import Service, ServiceName
from core.workspace.sandbox.job import SandboxError

_HOST = "127.0.0.1"
_SPARE_PORTS = range(20_000, 32_000)  # below those that the kernel hands to clients
_POSTGRES_PROGRAMS = ("psql", "pg_isready", "pg_dump", "pg_restore", "createdb", "dropdb", "createuser")
_POSTGRES_SCHEMES = ("postgres", "postgis", "pgsql", "psql", "ecto", "jdbc+postgres")
# They name another way to the server, or want the TLS that it does not have.
_OTHER_WAYS = ("host", "port", "ssl", "sslrootcert", "channel_binding", "ssl_cert_reqs")
# Text is sorted as in the official image, which CI uses. That takes PostgreSQL 15, built with ICU.
_POSTGRES = """\
printf %s "$PGPASSWORD" >"$TMPDIR/postgres.password" &&
create() {{
  {user} {bin}/initdb -D "$TMPDIR/postgres" -N -E UTF8 -U "$PGUSER" -A {login} \
    --pwfile="$TMPDIR/postgres.password" "$@" >/dev/null
}} && {{ create --locale-provider=icu --icu-locale=en-US 2>/dev/null || create; }} &&
exec {user} {bin}/postgres -D "$TMPDIR/postgres" -h 127.0.0.1 -k '' -F -c dynamic_shared_memory_type=mmap"""
# A killed server would leave its System V segment on the host, unless that is marked for removal.
_POSTGRES_READY = """\
{bin}/psql -d postgres -c 'select 1' || exit
for database in {databases}; do {bin}/createdb -- "$database"; done
set -- $(sed -n 7p "$TMPDIR/postgres/postmaster.pid"); ipcrm -m "$2"; true"""
_REDIS = """\
printf 'requirepass "%s"\\n' "$REDISCLI_AUTH" >"$TMPDIR/redis.conf" &&
exec {server} "$TMPDIR/redis.conf" --bind 127.0.0.1 --port {port} --dir "$TMPDIR" --save ''"""


@dataclass(frozen=True)
class NamedService:
    service: Service
    env: Mapping[str, str]
    port: int
    programs: Sequence[Path]


async def named_service(name: ServiceName, env: Mapping[str, str], *, own_loopback: bool) -> NamedService:
    """`env` is the workspace's. Its addresses for this kind of service are pointed at the new one.

    On a loopback of its own, a service has the usual port and needs no password, as projects' tests expect.
    On the host's, it has a spare port and a random password, so that no other run can use it.
    """
    try:
        return await {"postgres": _postgres, "redis": _redis}[name](env, own_loopback)
    except ProgramError as error:
        raise SandboxError(f"The service `{name}` cannot start. {error}") from None


async def _postgres(env: Mapping[str, str], own_loopback: bool) -> NamedService:
    def declared(*names: str) -> str | None:
        return next((env[name] for name in names if "${" not in env.get(name, "${")), None)

    user = declared("POSTGRES_USER", "PGUSER") or "postgres"
    password = declared("POSTGRES_PASSWORD", "PGPASSWORD") or "postgres"
    database = declared("POSTGRES_DB", "PGDATABASE") or "test"
    port = _port(declared("POSTGRES_PORT", "PGPORT"), 5432)
    meant = _expanded(env, _postgres_variables(port, user, password, database))
    urls = _addresses(meant, _POSTGRES_SCHEMES, "DATABASE_URL", "postgresql://localhost")
    main = urls["DATABASE_URL"]
    user, database = main.user or user, main.name or database
    if own_loopback:
        port, password = main.explicit_port or port, main.password or password
    else:
        port, password = _spare_port(), secrets.token_hex(12)
    urls = {name: url.with_path(url.name or database, keep_query=True) for name, url in urls.items()}
    variables = _postgres_variables(port, user, password, database)
    variables |= {name: _pointed(url, port, user, password) for name, url in urls.items()}
    folder = await _postgres_folder()
    words = {
        "bin": shlex.quote(str(folder)),
        # It refuses to run as root. In a user namespace of its own it is nobody, with the same rights.
        "user": "unshare --user" if os.geteuid() == 0 and sys.platform == "linux" else "",
        "login": "trust" if own_loopback else "scram-sha-256",
        "databases": shlex.join({url.name for url in urls.values()}),
    }
    service = Service(command=_POSTGRES.format(**words), ready=_POSTGRES_READY.format(**words))
    programs = [folder / name for name in _POSTGRES_PROGRAMS]
    return NamedService(service, _expanded(env, variables) | variables, port, programs)


def _postgres_variables(port: int, user: str, password: str, database: str) -> dict[str, str]:
    values = {"HOST": _HOST, "PORT": str(port), "USER": user, "PASSWORD": password}
    variables = {prefix + name: value for prefix in ("PG", "POSTGRES_") for name, value in values.items()}
    return variables | {"PGDATABASE": database, "POSTGRES_DB": database}


async def _postgres_folder() -> Path:
    """Debian keeps the server off PATH."""
    packaged = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/postgres"), key=lambda path: float(path.parts[4])
    )
    server = packaged[-1] if packaged and not shutil.which("postgres") else await find_program("postgres")
    return server.resolve().parent


async def _redis(env: Mapping[str, str], own_loopback: bool) -> NamedService:
    port = _port(env.get("REDIS_PORT"), 6379)
    variables = {"REDIS_HOST": _HOST, "REDIS_PORT": str(port), "REDIS_PASSWORD": ""}
    urls = _addresses(_expanded(env, variables), ("redis",), "REDIS_URL", "redis://localhost/0")
    port = urls["REDIS_URL"].explicit_port or port if own_loopback else _spare_port()
    password = None if own_loopback else secrets.token_hex(12)
    variables |= {"REDIS_PORT": str(port), "REDIS_PASSWORD": password or ""}
    variables |= {
        name: _pointed(url.with_scheme("redis"), port, None, password) for name, url in urls.items()
    }
    # Redis refuses a password where it has none, and redis-cli sends even an empty one.
    env = {name: value for name, value in env.items() if name != "REDISCLI_AUTH"}
    variables |= {"REDISCLI_AUTH": password} if password else {}
    server = await find_program("redis-server")
    client = server.with_name("redis-cli")
    service = Service(
        command=_REDIS.format(server=shlex.quote(str(server)), port=port),
        ready=f"{shlex.quote(str(client))} -h {_HOST} -p {port} ping | grep -q PONG",
    )
    return NamedService(service, _expanded(env, variables) | variables, port, [server, client])


def _addresses(env: Mapping[str, str], schemes: tuple[str, ...], main: str, default: str) -> dict[str, URL]:
    """`main`, and others that mean a local server: this machine, or a bare name such as CI gives its own."""
    urls = {main: URL(default)}
    for name, value in env.items():
        with suppress(ValueError):
            # Without a host, an address means a Unix socket.
            url = URL(re.sub(r"^([\w+]+://([^/]*@)?)/", r"\1localhost/", value.replace("jdbc:", "jdbc+", 1)))
            local = url.host in (_HOST, "0.0.0.0", "host.docker.internal") or "." not in (url.host or ".")
            if url.scheme.startswith(schemes) and url.host and (local or name == main):
                urls[name] = url
    return urls


def _pointed(url: URL, port: int, user: str | None, password: str | None) -> str:
    url = url.with_host(_HOST).with_port(port).without_query_params(*_OTHER_WAYS)
    url = url.update_query(sslmode="disable") if "sslmode" in url.query else url
    if url.scheme.startswith("jdbc+"):
        return str(url.update_query(user=user or "", password=password or "")).replace("+", ":", 1)
    return str(url.with_user(user).with_password(password))


def _expanded(env: Mapping[str, str], values: Mapping[str, str]) -> dict[str, str]:
    """A workspace hands a value on under a name of its own with `DB_PORT = "${PGPORT}"`."""
    return {
        name: re.sub(r"\$\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)
        for name, text in env.items()
    }


def _port(declared: str | None, usual: int) -> int:
    return int(declared) if declared and declared.isdecimal() else usual


def _spare_port() -> int:
    for _ in range(100):
        port = secrets.choice(_SPARE_PORTS)
        with suppress(OSError), socket.create_server((_HOST, port)):
            return port
    raise SandboxError("A service cannot start, because this machine's loopback has no free port.")
