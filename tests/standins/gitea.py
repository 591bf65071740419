"""A real Gitea on loopback, on SQLite. It is installed from conda-forge if it is not on PATH."""

import asyncio
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from core.programs import find_program

PASSWORD = "password-for-tests"
SETTINGS = """
RUN_USER = {user}
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$50
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
[repository.pull-request]
DELAY_CHECK_FOR_INACTIVE_DAYS = -1
[log]
LEVEL = Warn
"""


@contextmanager
def running_gitea():
    """Yields its address. Its administrator is `admin`."""
    with tempfile.TemporaryDirectory() as home, socket.socket() as free, ThreadPoolExecutor() as installing:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        # Gitea refuses to run as root, and another user may not see into root's cache.
        user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        program = shutil.copy(installing.submit(asyncio.run, find_program("gitea")).result(), home)
        settings = Path(home, "app.ini")
        settings.write_text(SETTINGS.format(user=user.pw_name, home=home, port=port))
        options = {"cwd": home, "env": {"HOME": home, "USER": user.pw_name, "PATH": os.environ["PATH"]}}
        if os.getuid() == 0:
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in (home, settings):
                os.chown(path, user.pw_uid, user.pw_gid)
        gitea, log = [program, "--config", settings], Path(home, "log.txt")
        with (
            log.open("w") as out,
            subprocess.Popen([*gitea, "web"], stdout=out, stderr=out, **options) as server,
        ):
            try:
                while not _listens(port):
                    assert server.poll() is None, log.read_text()
                    time.sleep(0.05)
                account = [
                    "--username",
                    "admin",
                    "--password",
                    PASSWORD,
                    "--email",
                    "admin@example.com",
                    "--admin",
                ]
                subprocess.run(
                    [*gitea, "admin", "user", "create", *account], check=True, stdout=out, **options
                )
                yield f"http://127.0.0.1:{port}"
            finally:
                server.kill()


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
