"""Keeps the import paths of released versions working. The product itself uses none of them.

`table` says where each name went. Names that have no successor are defined in the modules beside it.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from core.released.table import MODULES, NAMES


def _look_up(module: ModuleType, name: str) -> Any:
    path = module.__name__
    renamed = NAMES.get(path, {})
    if name == "__all__":
        homes = [module, *map(import_module, MODULES[path])]
        return sorted({*renamed, *(key for home in homes for key in vars(home) if not key.startswith("_"))})
    if not name.startswith("__"):
        current = renamed.get(name, name)
        if current in vars(module):
            return vars(module)[current]
        for home in map(import_module, MODULES[path]):
            if current in vars(home):
                return vars(home)[current]
    raise AttributeError(f"module {path!r} has no attribute {name!r}")


class _Loader:
    """Loads the module that is at a released path today, if there is one, and adds the names that left it."""

    def __init__(self, current: Any) -> None:
        self._current = current

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if self._current:
            self._current.exec_module(module)
        vars(module)["__getattr__"] = partial(_look_up, module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._current, name)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in MODULES:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:  # A folder that holds only stale bytecode has no loader.
            spec = ModuleSpec(name, None, is_package=any(old.startswith(f"{name}.") for old in MODULES))
        loader: Any = _Loader(spec.loader)
        spec.loader = loader
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
