"""Redis, the sandbox and git."""

import re
from pathlib import Path

from redis.asyncio import Redis

from bot.commands.doctor.diagnosis import Diagnoses, Diagnosis
from bot.settings.fields import Settings
from bot.wiring import redis_url, sandbox_for
from core.workspace.git.program import git

OLDEST_GIT = (2, 38)
OLDEST_REDIS = (6, 2)


def _version(text: object) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", str(text))[:2]))


async def examine_redis(settings: Settings) -> Diagnoses:
    async with redis_url(settings) as url, Redis.from_url(url, socket_timeout=10) as redis:
        info = await redis.info()
        await redis.eval("return redis.call('SET', KEYS[1], 1, 'EX', 1)", 1, "mastermind:doctor")
    version = info["redis_version"]
    place = "at REDIS_URL" if settings.redis_url else f"(private, in {settings.data_dir / 'redis'})"
    if _version(version) < OLDEST_REDIS:
        yield Diagnosis("FAIL", f"Redis {version} {place} is too old. Use 6.2 or newer.")
    else:
        yield Diagnosis("ok", f"Redis {version} {place} takes writes and scripts.")
    if info.get("aof_enabled"):
        yield Diagnosis("ok", "It persists every write to an append-only file.")
    else:
        yield Diagnosis(
            "warn",
            "It has no append-only file, so a restart loses every run and checkpoint since its last "
            "snapshot, if it takes any. Set `appendonly yes`.",
        )
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        yield Diagnosis("warn", "When it is full it drops runs. Set `maxmemory-policy noeviction`.")


async def examine_sandbox(settings: Settings) -> Diagnoses:
    sandbox = await sandbox_for(settings)
    match sandbox.name:
        case "none":
            yield Diagnosis("FAIL", f"No sandbox works, so no command or check can run. {sandbox.why}")
        case "unconfined":
            yield Diagnosis("warn", sandbox.why)
        case name:
            yield Diagnosis("ok", f"{name} confines commands. {sandbox.why}".strip())


async def examine_git() -> Diagnoses:
    version = (await git(Path("/"), "--version")).text
    if _version(version) < OLDEST_GIT:
        yield Diagnosis("FAIL", f"{version} is too old. Install git 2.38 or newer.")
    else:
        yield Diagnosis("ok", version)
