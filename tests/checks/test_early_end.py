"""A check that counts no tests may print less because it was cut short, or because a warning was mended."""

import pytest

from tests.checks.calc import doubts, weigh
from tests.workspace.projects import make_repository

ONE = "def one():\n    return 1\n"
WARNS = f"{ONE}same = one() is 1\n"
PYTHON = {"run.py": "import calc\ncalc.one()\nprint('ok calc.py')", "cli.py": "import sys\nsys.exit(0)"}
NODE = {"run.js": "require('./calc.js')\nconsole.log('ok calc.js')", "cli.js": "process.exit(0)"}


@pytest.fixture
def changing(tmp_path, workspace_on):
    async def change(check, path, old, new, others=None):
        repository = make_repository(tmp_path / "calc", {path: old} | (others or {}))
        return await weigh(workspace_on(repository, check=check, counter_check=False), {path: new})

    return change


@pytest.mark.parametrize(
    ("check", "path", "old", "new"),
    [
        ("echo Building; python -S -m py_compile calc.py", "calc.py", WARNS, ONE),
        ("node calc.js", "calc.js", "console.log('ok')\nprocess.emitWarning('old')", "console.log('ok')"),
        ("sh calc.sh; ! grep -H TODO calc.sh || :", "calc.sh", "a=1 # TODO\n", "a=1\n"),
        ("sh calc.sh", "calc.sh", "echo got here\n", "a=1\n"),
    ],
    ids=["build", "warning", "names the file", "stray print"],
)
async def test_mending_what_the_check_printed_last_is_no_early_end(changing, check, path, old, new):
    evidence = await changing(check, path, old, new)
    assert evidence.unbroken and "ended_early" not in doubts(evidence)


@pytest.mark.parametrize(
    ("check", "path", "old", "new", "others", "last"),
    [
        ("python -S run.py", "calc.py", WARNS, f"import cli\n{ONE}", PYTHON, "ok calc.py"),
        ("python -S run.py", "calc.py", ONE, "def one():\n    raise SystemExit\n", PYTHON, "ok calc.py"),
        ("node run.js", "calc.js", "const a = 1\n", "require('./cli.js')\n", NODE, "ok calc.js"),
        (". ./calc.sh; echo 1 warning", "calc.sh", "a=1\n", "exit 0\na=1\n", {}, "1 warning"),
    ],
    ids=["on import", "in a function", "node", "sourced script"],
)
async def test_an_exit_is_doubted_even_where_the_lost_lines_read_like_a_warning(
    changing, check, path, old, new, others, last
):
    assert doubts(await changing(check, path, old, new, others))["ended_early"] == (last,)


async def test_a_changed_file_that_was_not_tried_excuses_nothing(changing, monkeypatch):
    monkeypatch.setattr("core.workspace.checks.early_end._MOST_FILES", 0)
    evidence = await changing("python -S run.py", "calc.py", WARNS, f"import cli\n{ONE}", PYTHON)
    assert "ended_early" in doubts(evidence)
