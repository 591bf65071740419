"""A git repository of any size, the same each time."""

from pathlib import Path

from tests.project import FILES, Project

USUAL_FILES = 1_000
_FUNCTIONS = 40
_FILES_PER_FOLDER = 25


def module_path(number: int) -> str:
    return f"src/package_{number // _FILES_PER_FOLDER}/module_{number}.py"


def make_repository(path: Path, files: int) -> None:
    """The tests' calculator, among modules of about 4 KB."""
    modules = {module_path(number): _module(number) for number in range(files - len(FILES))}
    project = Project(path, {"README.md": FILES["README.md"]})
    project.git("config", "gc.auto", "0")  # or git packs a large one in the background, while it is measured
    project.commit(FILES | modules)
    project.git("gc", "--quiet")


def _module(number: int) -> str:
    return "\n\n".join(
        f'def scale_{number}_{n}(value):\n    """Scales a value, and shifts it."""\n'
        f"    return value * {number} + {n}\n"
        for n in range(_FUNCTIONS)
    )
