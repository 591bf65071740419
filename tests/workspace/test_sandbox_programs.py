"""Fetching a program that the machine lacks."""

import asyncio
import logging

import pytest

from core.programs import ProgramError, find_program


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")


async def test_a_program_on_path_is_used_as_it_is(tmp_path):
    (tmp_path / "bwrap").touch(0o755)
    assert await find_program("bwrap") == tmp_path / "bwrap"
    assert not (tmp_path / "cache").exists()


async def test_callers_share_one_install_that_replaces_a_half_finished_one(tmp_path, caplog):
    (stump := tmp_path / "cache/programs/redis-server/bin/redis-server").parent.mkdir(parents=True)
    stump.touch()
    with caplog.at_level(logging.WARNING, "core.programs"):
        found = await asyncio.gather(find_program("redis-server"), find_program("redis-server"))
    assert found == [stump, stump]
    assert sum("from conda-forge" in message for message in caplog.messages) == 1
    process = await asyncio.create_subprocess_exec(stump, "--version", stdout=asyncio.subprocess.PIPE)
    assert (await process.communicate())[0].startswith(b"Redis server")


async def test_a_failed_install_names_the_cause_and_the_fix(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(ProgramError, match=r"Not a directory.*apt install bubblewrap"):
        await find_program("bwrap")
