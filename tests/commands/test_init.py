import base64
import os
import subprocess
import sys
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from adapters.discord.invite import invite_link
from adapters.slack.manifest import creation_link
from bot.commands.init.guide import init
from bot.commands.init.suggestions import Commands, suggest
from bot.settings import env_file
from bot.settings.loading import SetupError, all_workspaces, load_settings
from core.chat.events import digest
from tests.bots import mastermind
from tests.workspace.projects import make_repository, write

DISCORD_TOKEN = base64.b64encode(b"123456789012345678").decode() + ".secret.secret"


async def test_piped_answers_become_a_private_env_file_that_keeps_what_was_there(project, monkeypatch):
    monkeypatch.chdir(project.path)
    project.commit({"Makefile": "test:\n", "test_calc.py": "import unittest\n"})
    Path(".env").write_text("# Mine\nOTHER='a b' # kept\n\nexport MASTERMIND_MODEL=openai/old")
    models = ["anthropic/small", "sk-ant-secret", "anthropic/large", ""]
    platforms = ["y", "xoxb-secret", "xapp-secret", "y", DISCORD_TOKEN, "42"]

    status, out, err = await mastermind("init", stdin="\n".join([*models, "", "python calc.py", *platforms]))

    assert (status, err) == (0, "")
    assert Path(".env").stat().st_mode & 0o777 == 0o600
    kept = "# Mine\nOTHER='a b' # kept\n\nexport MASTERMIND_MODEL=anthropic/small\n"
    assert Path(".env").read_text().startswith(kept)
    settings = load_settings()
    assert (settings.strong_model, os.environ["ANTHROPIC_API_KEY"]) == ("anthropic/large", "sk-ant-secret")
    [(name, workspace)] = all_workspaces(settings)[0].items()
    assert (settings.workspace, workspace.source, workspace.check) == (
        name,
        str(project.path),
        "python calc.py",
    )
    assert "MASTERMIND_WORKSPACE" not in Path(".env").read_text()
    assert "The check passes: python calc.py" in out
    assert (settings.slack_app_token, settings.discord_servers) == ("xapp-secret", ("42",))
    assert creation_link() in out and invite_link("123456789012345678") in out
    assert "git would commit .env" in out
    assert "-secret" not in out and ".secret" not in out


def test_a_second_run_with_no_answers_changes_and_shows_no_secret(project, monkeypatch, console, pipe_in):
    monkeypatch.chdir(project.path)
    project.commit({".gitignore": ".env\n"})
    before = (
        "MASTERMIND_MODEL=openai/some\nOPENAI_API_KEY=sk-hunter2\nSLACK_BOT_TOKEN=xoxb-hunter2\n"
        "MASTERMIND_WORKSPACE=https://me:hunter2@example.com/a.git\n"
    )
    Path(".env").write_text(before)
    pipe_in()

    init(console)

    assert Path(".env").read_text() == before
    assert "hunter2" not in (out := console.export_text()) and "git would commit" not in out


@pytest.mark.parametrize(
    ("answers", "fix"),
    [
        (["hunter2"], "MASTERMIND_MODEL: That names no known provider"),
        (["ollama_chat/a", "", "hunter2:11434"], "must start with http"),
        (["ollama_chat/a", "", "", "~hunter2/nowhere"], "no such folder"),
        (["ollama_chat/a", "", "", "", "xoxb-hunter2"], "Answer y or n"),
        (["ollama_chat/a", "", "", "", "y", "xapp-hunter2"], "starts with xoxb-"),
        (["ollama_chat/a", "", "", "", "n", "y", "hunter2é"], "not a bot token"),
    ],
)
def test_a_wrong_piped_answer_is_explained_and_nothing_is_written(here, console, pipe_in, answers, fix):
    pipe_in(*answers)
    with pytest.raises(SetupError, match=fix) as refusal:
        init(console)
    assert "hunter2" not in str(refusal.value) + console.export_text()
    assert not Path(".env").exists()


@given(st.text(st.sampled_from("a '\"\\$#{}=é:-"), min_size=1))
@example('pytest "${HOME}" # it\'s \\')
def test_any_value_reads_back_as_it_was_written(value):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        env_file.write_values({"ONE": value, "TWO": value})
        assert env_file.read_values() == {"ONE": value, "TWO": value}


@pytest.mark.parametrize(
    ("name", "content", "command"),
    [
        ("package.json", '{"scripts": {"test": "jest"}}', "npm test"),
        ("package.json", '{"scripts": {"test": "echo no test && exit 1"}}', ""),
        ("Makefile", "all:\n\ntest: all\n", "make test"),
        ("Makefile", "test := unit\ncheck:\n", "make check"),
        ("go.mod", "", "go test ./..."),
    ],
)
def test_the_suggested_check_follows_the_project(tmp_path, name, content, command):
    (tmp_path / name).write_text(content)
    assert suggest(tmp_path).check == command


VENV = "python -m venv .venv && .venv/bin/pip install"


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        ({"test_a.py": ""}, f"{VENV} pytest", "python -m pytest"),
        (
            {
                "pyproject.toml": "[project.optional-dependencies]\ntests = ['pytest']",
                "requirements-dev.txt": "",
            },
            f"{VENV} -e '.[tests]' -r requirements-dev.txt pytest",
            "python -m pytest",
        ),
        (
            {"pyproject.toml": "[dependency-groups]\ndev = ['pytest', {include-group = 'a'}]\na = ['b>1']"},
            f"{VENV} pytest 'b>1'",
            "python -m pytest",
        ),
        ({"test_a.py": "", "uv.lock": ""}, "uv sync", "uv run pytest -q"),
        ({"test_a.py": "", "poetry.lock": ""}, "poetry install", "poetry run pytest -q"),
        ({"package.json": '{"test": "jest"}', "package-lock.json": ""}, "npm ci", "npm test"),
        (
            {"package.json": '{"test": "jest"}', "pnpm-lock.yaml": ""},
            "pnpm install --frozen-lockfile",
            "pnpm test",
        ),
        ({"Cargo.toml": "", "test_a.py": ""}, "cargo fetch", "cargo test"),
        ({"Cargo.toml": "", "setup.py": "", "test_a.py": ""}, f"{VENV} -e . pytest", "python -m pytest"),
        ({"go.mod": "", "Makefile": "test:"}, "go mod download", "make test"),
        ({"CMakeLists.txt": "project(a)", "Makefile": "test:"}, "", "make test"),
        (
            {"CMakeLists.txt": "enable_testing()", "Makefile": "test:"},
            "cmake -B build && cmake --build build",
            "cmake --build build && ctest --test-dir build --output-on-failure",
        ),
        ({"meson.build": ""}, "meson setup build", "meson test -C build --print-errorlogs"),
    ],
)
def test_setup_follows_the_lock_files(tmp_path, monkeypatch, files, setup, check):
    monkeypatch.setattr("shutil.which", lambda program: program)
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert suggest(tmp_path) == Commands(setup, check)


def test_a_workspace_moves_out_of_the_env_file_under_its_old_name(here, console, pipe_in):
    (here / "shop").mkdir()
    Path(".env").write_text("MASTERMIND_WORKSPACE=shop\nMASTERMIND_CHECK='echo \"no luck\"; false'\n")
    Path("mastermind.toml").write_text("# Mine\n[access]\n")
    pipe_in("-")

    assert not init(console)

    workspaces, default = all_workspaces(load_settings())
    assert list(workspaces) == [default] == [f"default-{digest(str(here / 'shop'))[:6]}"]
    assert workspaces[default].check == 'echo "no luck"; false'
    assert "# Mine\n[access]\n" in Path("mastermind.toml").read_text()
    assert "│ no luck" in console.export_text()


ONE_TEST = "import unittest\nclass Calc(unittest.TestCase):\n    def test_it(self): pass\n"


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_a.py": ONE_TEST},
        {"test/test_a.py": ONE_TEST},
        {"test_a.py": ONE_TEST, "tests/sample.txt": ""},
        {"tests/__init__.py": "", "tests/data.py": "", "tests/test_a.py": f"from . import data\n{ONE_TEST}"},
    ],
    ids=["in tests", "in test", "beside a folder of data", "in a package"],
)
def test_the_suggested_unittest_command_runs_the_tests(tmp_path, files):
    _, *arguments = suggest(write(tmp_path, files)).check.split()
    ran = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0 and "Ran 1 test" in ran.stderr


@pytest.mark.parametrize(
    "text",
    ['[workspace]\nsource = "."', '[workspaces]\nsource = "."', '[[workspaces]]\nsource = "."'],
)
def test_a_misnamed_workspace_table_is_explained(here, console, pipe_in, text):
    Path("mastermind.toml").write_text(text)
    pipe_in("ollama_chat/a")
    with pytest.raises(SetupError, match=r"\[workspaces\.NAME\]"):
        init(console)
    assert not Path(".env").exists()


def test_an_empty_default_workspace_is_not_written_twice(here, console, pipe_in):
    Path("mastermind.toml").write_text('workspace = ""')
    pipe_in("ollama_chat/a")
    with pytest.raises(SetupError, match="Remove the line"):
        init(console)
    assert Path("mastermind.toml").read_text() == 'workspace = ""'


def test_ctrl_c_skips_the_trial_of_the_token_and_keeps_what_was_written(here, console, pipe_in, monkeypatch):
    def press_ctrl_c(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("bot.commands.init.trying.try_token", press_ctrl_c)
    pipe_in("-", "", "", ".")

    with suppress(KeyboardInterrupt):  # One that escaped would end the test run.
        init(console)

    assert "Next, in this folder" in console.export_text()


@pytest.fixture
def on_gitea(monkeypatch):
    """The person says that the host is a Gitea, and gives no token."""
    answer = {"forge": "gitea", "forge_url": "https://git.example"}
    monkeypatch.setattr("bot.commands.init.guide.ask_forge", lambda *_: answer)


def test_a_known_workspace_gets_its_forge_though_another_has_one(here, console, pipe_in, on_gitea):
    make_repository(here / "shop", {"a.txt": ""})
    Path("mastermind.toml").write_text(
        '[workspaces.shop]\nsource = "shop"\n'
        '[workspaces.other]\nforge = "gitea"\nforge_url = "https://git.example"\n'
    )
    pipe_in("-", "", "", "shop")

    init(console)

    assert load_settings().workspaces["shop"].forge_url == "https://git.example"


def test_a_gitea_that_cannot_be_written_down_is_not_dropped_silently(here, console, pipe_in, on_gitea):
    pipe_in("ollama_chat/a", "", "", "https://me:hunter2@git.example/a/b.git")

    init(console)

    assert "no pull request" in (out := console.export_text()) and "hunter2" not in out
