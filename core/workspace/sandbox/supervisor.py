"""A process that stands between the bot and one command, and outlives both to clean up.

It reads its orders from stdin. When stdin closes (the bot cancelled, timed out or died), or the command ends
or outgrows its limits, it kills everything the command started. It runs as a script before every
command, so it imports little, and late.
"""

# ruff: noqa: PTH102, PTH103, PTH116, PTH119, PTH120, PTH123

import ctypes
import marshal
import os
import resource
import select
import sys
import time

TYPE_CHECKING = False  # importing `typing` would slow every command
if TYPE_CHECKING:
    import signal

    from core.workspace.sandbox.free_space import Allowance
else:
    import _signal as signal  # the same without enums, which take a third of the start

PR_SET_CHILD_SUBREAPER = 36
KILLED = 128 + signal.SIGKILL
DISK_FULL = 128 + signal.SIGXFSZ
CANNOT_START = 126
WATCH_SECONDS = 0.2
THREADS_A_PROCESS = 8
WATCH_ANEW, REST = b"w", b"r"  # what the bot may say later about a kept sandbox


def main() -> int:
    orders = marshal.load(sys.stdin.buffer)
    sys.path += orders["import_path"]
    if sys.platform == "linux":  # daemons that lose their parent become ours, and stay findable
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    scratch = orders["scratch"]
    try:
        for folder in ("", "/home", "/tmp", "/shm", "/git", "/given"):
            os.mkdir(scratch + folder, 0o700)
        for name, content in orders["files"].items():
            create(f"{scratch}/{name}", content)
        # By its short name: importing the package would load asyncio and pydantic.
        allowance = __import__("free_space").Allowance(
            [*orders["lasting"], scratch], orders["disk_bytes"], os.stat(scratch).st_ctime_ns
        )
        return run(orders["launch"], orders["memory_mb"], orders["processes"], allowance)
    except OSError as error:
        print(f"The command could not start: {error}", flush=True)
        return CANNOT_START
    finally:
        remove = 'rm -rf "$0" 2>/dev/null || { chmod -R u+rwx "$0"; rm -rf "$0"; }'
        os.spawnve(os.P_WAIT, "/bin/sh", ["sh", "-c", remove, scratch], {"PATH": os.defpath})


def create(path: str, content: bytes | str) -> None:
    """A `str` names a file to copy, and a path that ends in a slash is a folder."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if isinstance(content, str):
        with open(content, "rb") as source:
            content = source.read()
    if not path.endswith("/"):
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o700), "wb") as file:
            file.write(content)


def run(launch: dict[str, object], memory_mb: int, processes: int, allowance: "Allowance") -> int:
    command = os.fork()
    if command == 0:
        try:
            if resource.getrlimit(resource.RLIMIT_FSIZE)[1] == resource.RLIM_INFINITY:
                # The kernel stops one growing file sooner than watching could.
                resource.setrlimit(resource.RLIMIT_FSIZE, (allowance.largest_file,) * 2)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            cap_tasks(processes * THREADS_A_PROCESS)
            become(**launch)  # type: ignore[arg-type]
        except Exception as error:
            print(f"The command could not start: {error}", flush=True)
        os._exit(CANNOT_START)
    try:
        status = watch(command, memory_mb, processes, allowance)
    finally:
        end_everything(command)
    if status != DISK_FULL and not allowance.is_spent():
        return status
    deleted = [os.path.basename(path) for path in allowance.give_back()]
    named = ", ".join(deleted[:5]) + (f" and {len(deleted) - 5:,} more" if len(deleted) > 5 else "")
    print(
        "\nStopped: it wrote too much for the free disk space, or for MASTERMIND_DISK_GB.",
        f"What it wrote was deleted: {named or 'temporary files'}.".encode(errors="replace").decode(),
        flush=True,
    )
    return DISK_FULL


def cap_tasks(room: int) -> None:
    """The kernel stops runaway forks sooner than watching could. It counts all the user's threads."""
    try:
        with open("/proc/loadavg") as load:
            most = int(load.read().split()[3].partition("/")[2]) + room
    except OSError:
        return
    present = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    if present == resource.RLIM_INFINITY or most < present:
        resource.setrlimit(resource.RLIMIT_NPROC, (most, most))


def become(
    argv: list[str],
    cwd: str,
    env: dict[str, str],
    bubblewrap: list[str] | None = None,
    nono: tuple[list[str], list[str], bool, list[int]] | None = None,
) -> None:
    os.setsid()
    os.chdir(cwd)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    if bubblewrap:
        # Through a file, because the options hold the workspace's `env` and anyone can read arguments.
        options = os.memfd_create("options", 0)
        os.pwrite(options, b"".join(os.fsencode(word) + b"\0" for word in bubblewrap), 0)
        argv = [argv[0], "--args", str(options), *argv[1:]]
    if nono:
        sys.modules["nono_py.audit"] = type(sys)("unused")  # it would add 150 ms to every command
        __import__("landlock").confine(*nono)
    os.execve(argv[0], argv, env)


def watch(command: int, memory_mb: int, processes: int, allowance: "Allowance") -> int:
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    weigh_at, resting = time.monotonic() + WATCH_SECONDS, False
    while True:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                status = os.waitstatus_to_exitcode(ended[1])
                return status if status >= 0 else 128 - status
        pause = min(allowance.pause(), max(0, weigh_at - time.monotonic()))
        ready, _, _ = select.select([0, woken], [], [], None if resting else pause)
        if woken in ready and signal.SIGTERM in os.read(woken, 4096):
            return KILLED
        if 0 in ready:
            if not (said := os.read(0, 4096)):
                return KILLED
            resting = said.endswith(REST)
            if WATCH_ANEW in said:
                allowance.renew(time.time_ns())
        if allowance.is_spent():
            return DISK_FULL
        if time.monotonic() >= weigh_at:
            if limit := exceeded(memory_mb, processes):
                print(f"\nStopped: over {limit}.", flush=True)
                return KILLED
            weigh_at = time.monotonic() + WATCH_SECONDS


def exceeded(memory_mb: int, processes: int) -> str:
    """Weighs the memory in use. An rlimit counts reserved space, and Node and the JVM reserve gigabytes."""
    from contextlib import suppress

    import psutil

    family = psutil.Process().children(recursive=True)
    if len(family) > processes:
        return f"{processes:,} processes at once (the workspace's `processes`)"
    resident, limit = {}, memory_mb * 2**20
    for process in family:
        with suppress(psutil.Error):
            resident[process] = process.memory_info().rss
    if sum(resident.values()) > limit and sys.platform == "linux":
        for process in family:  # slower, but counts the pages that forks share only once
            with suppress(psutil.Error):
                resident[process] = process.memory_full_info().pss
    return f"{memory_mb} MB of memory (the workspace's `memory_mb`)" if sum(resident.values()) > limit else ""


def end_everything(command: int) -> None:
    kill(-command)
    search_at = time.monotonic() + 0.02  # most commands leave nothing outside their process group
    while True:
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        if time.monotonic() > search_at:
            import psutil

            for process in psutil.Process().children(recursive=True):
                kill(process.pid)
        time.sleep(0.001)


def kill(pid: int) -> None:
    try:  # noqa: SIM105
        os.kill(pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass


if __name__ == "__main__":
    os._exit(main())
