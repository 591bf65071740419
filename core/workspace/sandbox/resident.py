"""Lives inside a kept sandbox, and starts its commands one at a time.

Requests come through a pipe. A command's output goes to stdout, followed by the request's mark and the exit
status. The bot trusts this process no more than the commands. It runs as a script, on the standard library.
A role's first command waits for it to start, so it imports little.
"""

# ruff: noqa: PTH101, PTH103, PTH108, PTH120, PTH123

import ctypes
import marshal
import os
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any, NoReturn
else:
    import _signal as signal  # the same without enums, which take a third of the start

PR_SET_NAME, PR_SET_CHILD_SUBREAPER = 15, 36
TIMED_OUT = -1
LEFT_BEHIND = "\n[What this command left running was ended. To keep a program, use `background`.]\n"
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
# Not as an argument, where other sandboxes could read it and its own `pkill -f` would match it.
_RUN_SCRIPT = 'eval "unset MASTERMIND_SCRIPT; $MASTERMIND_SCRIPT"'


def main(pipe: int, shell: str) -> None:
    _prctl(PR_SET_NAME, b"sandbox")  # so that `pkill python` passes it over
    for number in _ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    os.set_inheritable(pipe, False)
    with open(pipe, "rb") as requests, suppress(EOFError):
        while request := marshal.load(requests):
            if request["repository"]:
                _reset(request["git"], request["repository"])
            if not (keeper := os.fork()):
                _keep(request, shell)
            if os.waitpid(keeper, 0)[1]:
                return


def _reset(folder: str, files: dict[str, bytes]) -> None:
    """Other working trees stay, with their objects, since `TMPDIR` does."""
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            if entry.name not in ("objects", "worktrees"):
                import shutil

                shutil.rmtree(entry) if entry.is_dir(follow_symlinks=False) else os.unlink(entry)
        for name, content in files.items():
            os.makedirs(os.path.dirname(path := f"{folder}/{name}"), exist_ok=True)
            if not name.endswith("/"):
                with open(path, "wb") as file:
                    file.write(content)
                os.chmod(path, 0o700)  # Some are hooks.


def _keep(request: "dict[str, Any]", shell: str) -> "NoReturn":
    """A process for each command. Whatever loses its parent becomes this one's child, and stays findable."""
    _prctl(PR_SET_CHILD_SUBREAPER, 1)
    command = os.posix_spawn(
        shell,
        [shell, "-c", _RUN_SCRIPT],
        {**os.environ, "MASTERMIND_SCRIPT": request["script"]},
        setsid=True,
        setsigdef=(*_ENDING_SIGNALS, signal.SIGPIPE, signal.SIGXFSZ),
    )
    late = []

    def end_late(*_: object) -> None:
        late.append(True)
        _kill(-command)

    signal.signal(signal.SIGALRM, end_late)
    signal.setitimer(signal.ITIMER_REAL, request["timeout"])
    while (ended := os.wait())[0] != command:
        pass
    signal.setitimer(signal.ITIMER_REAL, 0)
    status = os.waitstatus_to_exitcode(ended[1])
    status = TIMED_OUT if late else status if status >= 0 else 128 - status
    left_some = not request["lasting"] and _end_the_rest(command)
    note = LEFT_BEHIND if left_some and not (late or request["quiet"]) else ""
    os.set_blocking(1, True)  # Node leaves a pipe that it shares non-blocking
    os.write(1, f"{note}{request['mark']}{status}\n".encode())
    os._exit(0)


def _end_the_rest(command: int) -> bool:
    """Says whether anything was still running."""
    found = False
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        found = True
        while True:
            _kill(-command)
            with suppress(OSError), open(f"/proc/self/task/{os.getpid()}/children") as children:
                for child in children.read().split():
                    _kill(int(child))
            os.wait()
    _kill(-command)  # where there is no subreaper, they are no children
    return found


def _kill(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, signal.SIGKILL)


def _prctl(option: int, value: int | bytes) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
