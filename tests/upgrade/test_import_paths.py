"""Programs that were written against a released version still import, and the product needs no old path.

Each line of `released-names.txt` is a released module and its public names. Lines are never removed.
"""

import ast
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from core.released.table import MODULES

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def test_every_released_name_imports_from_its_released_module():
    released = [line.split() for line in (HERE / "released-names.txt").read_text().splitlines()]
    gone = [
        f"{module}.{name}"
        for module, *names in released
        for name in ("__name__", *names)
        if not hasattr(import_module(module), name)
    ]
    assert gone == []


def test_a_renamed_class_is_the_same_class_under_both_names():
    assert import_module("core.store.documents").Record is import_module("core.store.documents").StoredRun


def imports_of_the_product():
    for path in (path for package in ("bot", "core", "adapters") for path in (ROOT / package).rglob("*.py")):
        if {"released", "suite"}.isdisjoint(path.relative_to(ROOT).parts):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ImportFrom):
                    yield from ((path, node.module, alias.name) for alias in node.names)


def is_current(module, name):
    found = import_module(module)
    if hasattr(found, "__path__") and (submodule := find_spec(f"{module}.{name}")):
        return submodule.origin is not None
    return name in vars(found)


def test_the_product_imports_nothing_through_a_released_path():
    stale = [
        f"{path.relative_to(ROOT)}: {module}.{name}"
        for path, module, name in imports_of_the_product()
        if (module in MODULES and not is_current(module, name))
        or (module.startswith("core.released") and name != "install")
    ]
    assert stale == []
