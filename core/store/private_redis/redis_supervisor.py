"""A script that runs the private Redis in the background, and stops it once no client holds `clients.lock`.

Arguments: the program, and an open descriptor that holds the lock on `server.lock`.
"""

import fcntl
import os
import subprocess
import sys
import threading


def keep(program: str, server_lock: int) -> None:
    if os.fork():  # the starter waits for this half only
        return
    os.umask(0o077)
    clients = os.open("clients.lock", os.O_RDWR)
    try:
        # Redis holds the lock too, so that killing this process cannot put two servers on one folder.
        server = subprocess.Popen([program, "./redis.conf"], pass_fds=[server_lock])
    except OSError as error:
        sys.exit(str(error))

    def stop_when_unused() -> None:
        fcntl.flock(clients, fcntl.LOCK_EX)  # kept until exit, so a newcomer waits for the flush
        server.terminate()

    threading.Thread(target=stop_when_unused, daemon=True).start()
    if status := server.wait():
        sys.exit(f"{program} ended with status {status}")


if __name__ == "__main__":
    keep(sys.argv[1], int(sys.argv[2]))
