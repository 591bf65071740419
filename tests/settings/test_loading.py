"""Settings as people really write them, and what they are told when one is wrong."""

import os
from datetime import timedelta
from pathlib import Path

import pytest

from bot.settings.loading import SetupError, all_workspaces, load_settings, misspelt_variables, secrets_in
from core.models.turns import Tier

ENV = (
    "# Models\nMASTERMIND_MODEL=openai/gpt-x\n"
    "export MASTERMIND_CHECK='make añadir'\nOPENAI_API_KEY = sk-from-the-file \n"
)
TOML = '[workspaces.api]\nsource = "añejo"\ncheck = """\nmake\nmake test"""\n\n[channels]\n123 = "api"\n'
SAVED_AS = {
    "clean": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "no-break spaces": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").encode(),
    "no last newline": lambda text: text.strip().encode(),
}


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(toml=None, **env):
    if toml is not None:
        Path("mastermind.toml").write_text(toml)
    os.environ.update(env)
    return load_settings()


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_give_the_same_settings_however_they_were_saved(save, tmp_path):
    Path(".env").write_bytes(save(ENV))
    Path("mastermind.toml").write_bytes(save(TOML))
    settings = load()
    assert (settings.model, settings.check) == ("openai/gpt-x", "make añadir")
    assert os.environ["OPENAI_API_KEY"] == "sk-from-the-file"
    assert settings.workspaces["api"].source == str(tmp_path / "añejo")
    assert settings.workspaces["api"].check == "make\nmake test"
    assert settings.channels == {"123": "api"}


def test_the_environment_wins_over_dotenv_which_wins_over_the_settings_file():
    Path(".env").write_text("MASTERMIND_MODEL=dotenv\nMASTERMIND_FAST_MODEL=dotenv\n")
    settings = load('model = "toml"\nfast_model = "toml"\nstrong_model = "toml"', MASTERMIND_MODEL="env")
    assert (settings.model, settings.fast_model, settings.strong_model) == ("env", "dotenv", "toml")


def test_fast_defaults_to_standard_and_strong_has_no_default():
    names = load(
        MASTERMIND_MODEL="a", MASTERMIND_FALLBACK_MODELS="b, c", MASTERMIND_STRONG_MODEL=""
    ).models.names
    assert names == {Tier.STANDARD: ("a", "b", "c"), Tier.FAST: ("a", "b", "c"), Tier.STRONG: ()}


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("90s", 90), ("10m", 600), ("1.5 H", 5400), ("2d", 172800)]
)
def test_durations_are_written_as_people_write_them(text, seconds):
    assert load(MASTERMIND_CHECKPOINT_TIMEOUT=text).checkpoint_timeout == timedelta(seconds=seconds)


def test_discord_ids_may_be_numbers():
    settings = load(
        "[access]\nusers = [80351110224678912]\ndiscord_servers = [1]", MASTERMIND_DISCORD_SERVERS="2,3"
    )
    assert settings.full_access.users == {"80351110224678912"}
    assert settings.full_access.discord_servers == {"1", "2", "3"}


@pytest.mark.parametrize(
    ("toml", "env", "message"),
    [
        (None, {"MASTERMIND_RUNS_PER_USER": "many"}, "MASTERMIND_RUNS_PER_USER is wrong: .* integer"),
        (None, {"MASTERMIND_RETENTION": "soon"}, "MASTERMIND_RETENTION is wrong: .* 7d"),
        (None, {"MASTERMIND_RETENTION": "1d"}, "longer than MASTERMIND_CHECKPOINT_TIMEOUT"),
        (None, {"REDIS_URL": "localhost:6379"}, "REDIS_URL is wrong: it must start with redis://"),
        (None, {"MASTERMIND_API_BASE": "localhost:11434"}, "MASTERMIND_API_BASE is wrong: .* http://"),
        (None, {"MASTERMIND_CONFIG": "absent.toml"}, "Cannot read absent.toml"),
        ("[workspace.api]\nsource = 'x'", {}, "workspaces"),
        ("[acess]", {}, "unknown setting `acess`. Did you mean `access`"),
        (
            "[workspaces.api]\nchek = 'make'",
            {},
            "`workspaces.api.chek` in mastermind.toml .* no such setting",
        ),
        ("[channels]\nC1 = 'api'", {}, r"add \[workspaces.api\]"),
        ("[access]\nself_approval = false", {}, "needs approvers"),
        ("[access]\nusers = 'U1'", {}, r"`access.users` in mastermind.toml is wrong: write a list"),
        ("model = “x”", {}, "line 1.*curly quotes"),
        ("log_level = 3", {}, "`log_level` in mastermind.toml is wrong"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix(toml, env, message):
    with pytest.raises(SetupError, match=message):
        load(toml, **env)


@pytest.mark.parametrize(
    ("line", "message"),
    [("SLACK_BOT_TOKEN: xoxb-secret", "Line 3 of .env"), ("SLACK_BOT_TOKEN=“xoxb-secret”", "curly quotes")],
)
def test_a_wrong_line_of_dotenv_is_named_without_its_value(line, message):
    Path(".env").write_text(f"MASTERMIND_MODEL=x\n\n{line}\n")
    with pytest.raises(SetupError, match=message) as raised:
        load()
    assert "secret" not in str(raised.value)


def test_a_misspelt_variable_is_pointed_out():
    load(MASTERMIND_STRONG_MODLE="x")
    assert list(misspelt_variables()) == [
        "MASTERMIND_STRONG_MODLE is not a setting, and is ignored. Did you mean `MASTERMIND_STRONG_MODEL`?"
    ]


@pytest.mark.parametrize("choice", ["api", "añejo"], ids=["by name", "by source"])
def test_the_default_workspace_can_be_a_configured_one(choice):
    workspaces, default = all_workspaces(load(TOML, MASTERMIND_WORKSPACE=choice))
    assert (default, list(workspaces)) == ("api", ["api"])


def test_two_default_sources_never_share_a_name():
    assert (
        all_workspaces(load(MASTERMIND_WORKSPACE="a"))[1] != all_workspaces(load(MASTERMIND_WORKSPACE="b"))[1]
    )


def test_every_kind_of_configured_secret_is_known_and_nothing_else():
    settings = load(
        'github_token = "in-the-file"\n[workspaces.a]\nsource = "https://me:in-a-source@host/r.git"\n'
        'env = { DB_PASSWORD = "in-a-workspace", MODE = "ordinary", DB = "pg://postgres:postgres@db" }',
        SLACK_BOT_TOKEN="a-token",
        ANTHROPIC_API_KEY="a-key",
        REDIS_URL="redis://:p%40ss@host",
        MASTERMIND_RUN_BUDGET_TOKENS="10000000",
    )
    found = set(secrets_in(settings))
    assert found >= {"in-the-file", "in-a-source", "in-a-workspace", "a-token", "a-key", "p@ss"}
    assert not found & {"ordinary", "postgres", "10000000"}
