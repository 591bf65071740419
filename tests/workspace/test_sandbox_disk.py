"""A command that writes without end."""

import subprocess
import sys
from pathlib import Path

import pytest

from core.workspace.sandbox import Job
from tests.workspace.sandboxes import CONFINING, chosen

pytestmark = pytest.mark.parametrize("choice", CONFINING)

FLOOD_A_DISK = """
import asyncio, pathlib, shutil, sys
from core.workspace.sandbox import Job, choose_sandbox

async def main(choice, disk):
    job = Job("echo > edit; yes > server.log", pathlib.Path(disk), timeout=60)
    outcome = await (await choose_sandbox(choice)).run(job)
    left = [file.name for file in job.root.iterdir()]
    print(outcome.disk_full, *left, shutil.disk_usage(disk).used < 10**6)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.parametrize(
    "flood",
    [
        "yes > server.log; echo went on",
        "yes > ~/server.log",
        "mkdir logs; for n in $(seq 200); do yes | head -c 500000 > logs/$n; done",
    ],
)
async def test_past_the_cap_it_is_ended_and_its_files_are_deleted(choice, tmp_path, flood):
    (root := tmp_path / "copy").mkdir()
    (root / "old").write_bytes(bytes(2_000_000))
    sandbox = await chosen(choice, disk_bytes=8_000_000)
    outcome = await sandbox.run(Job(f"echo > edit; {flood}", root, home=tmp_path / "home", timeout=60))
    assert outcome.disk_full
    assert "MASTERMIND_DISK_GB. What it wrote was deleted" in outcome.output
    assert (root / "edit").exists()
    assert 2_000_000 < sum(path.stat().st_size for path in tmp_path.rglob("*")) < 3_000_000


async def test_on_a_small_disk_with_no_cap_the_space_comes_back(choice, tmp_path):
    await chosen(choice)
    mount = 'mount -t tmpfs -o size=30m disk "$0" && exec "$@"'
    on_a_small_disk = ["/usr/bin/env", "unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if subprocess.run([*on_a_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount a small disk here")
    flood = [*on_a_small_disk, sys.executable, "-c", FLOOD_A_DISK, choice, tmp_path]
    assert subprocess.check_output(flood, cwd=Path(__file__).parents[2], text=True) == "True edit True\n"
