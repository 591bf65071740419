"""The namespaces and mounts of a bubblewrap sandbox."""

from collections.abc import Mapping
from pathlib import Path

from core.workspace.sandbox.job import Job
from core.workspace.sandbox.view import View

WORKSPACE = Path("/workspace")
HOME = Path("/home/sandbox")
TMP = Path("/tmp")
GIVEN = Path("/run/sandbox")


def options(job: Job, view: View, scratch: Path, env: Mapping[str, str]) -> list[str]:
    words: list[str | Path] = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    if job.network:
        words += ["--share-net"]
    words += ["--bind", scratch / "tmp", TMP, "--bind", job.home or scratch / "home", HOME]
    words += ["--ro-bind", scratch / "given", GIVEN]
    visible: dict[Path, bool] = {}

    def showing(path: Path) -> bool:
        return next((visible[parent] for parent in path.parents if parent in visible), False)

    for path in sorted([*view.shown, *view.hidden]):  # parents first, so that the closest rule wins
        show = path not in view.hidden
        if show and not showing(path):
            words += ["--ro-bind", path, path]
        elif not show and showing(path):
            words += ["--tmpfs", path] if path.is_dir() else ["--ro-bind", "/dev/null", path]
        visible[path] = show
    for link, target in view.links.items():
        if not showing(link):
            words += ["--symlink", target, link]
    words += ["--proc", "/proc", "--dev", "/dev", "--bind", scratch / "shm", "/dev/shm"]
    words += ["--ro-bind" if job.read_only else "--bind", job.root, WORKSPACE]
    if job.history:
        words += ["--bind", scratch / "git", WORKSPACE / ".git"]
    words += ["--chdir", WORKSPACE, "--remount-ro", "/"]
    for name, value in env.items():
        words += ["--setenv", name, value]
    return [str(word) for word in words]
