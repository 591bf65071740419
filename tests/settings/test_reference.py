"""docs/settings.md lists every setting, with its real default and meaning."""

import re
import tomllib
from datetime import timedelta
from pathlib import Path

import pytest

from bot.settings.fields import Settings, variable
from core.chat.access import Access
from core.workspace.config import WorkspaceConfig

DOCS = Path(__file__).parents[2] / "docs"
TABLES = {"workspaces", "channels", "access", "prices", "tiers", "mcp"}


def shown(default):
    match default:
        case "":
            return ""
        case bool():
            return f"`{str(default).lower()}`"
        case timedelta():
            seconds = int(default.total_seconds())
            unit, size = next(u for u in (("d", 86400), ("m", 60), ("s", 1)) if seconds % u[1] == 0)
            return f"`{seconds // size}{unit}`"
        case int() | float() | str():
            return f"`{default}`"
    return ""


def rows(model, name=str):
    fields = {
        key: field for key, field in model.model_fields.items() if model is not Settings or key not in TABLES
    }
    return [
        f"| `{name(key)}` | {shown(field.default)} | {field.description} |" for key, field in fields.items()
    ]


def test_the_reference_matches_the_code():
    documented = [line for line in (DOCS / "settings.md").read_text().splitlines() if line.startswith("| `")]
    assert sorted(documented) == sorted(rows(Settings, variable) + rows(Access) + rows(WorkspaceConfig))


EXAMPLES = [
    pytest.param(example, id=page.stem)
    for page in sorted(DOCS.glob("*.md"))
    for example in re.findall(r"```toml\n(.*?)```", page.read_text(), re.S)
    if re.search(rf"^\[+({'|'.join(TABLES)})", example, re.M)
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_every_example_of_the_settings_file_loads(example):
    table = tomllib.loads(example)
    assert Settings(**table).model_fields_set == table.keys()
