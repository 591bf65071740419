"""One `.env` serves the command itself, `docker --env-file` and `kubectl`, which keep quotes."""

import os
from pathlib import Path

import pytest

from bot.settings import env_file
from bot.settings.loading import load_settings


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_command_with_spaces_is_written_without_quotes():
    env_file.write_values({"MASTERMIND_CHECK": "make && pytest -k 'not slow'"})
    assert Path(".env").read_text() == "MASTERMIND_CHECK=make && pytest -k 'not slow'\n"


@pytest.mark.parametrize("check", ["pytest -q", 'pytest "${HOME}" # it\'s', "'./my check.sh'", '"a" && "b"'])
def test_a_file_passed_on_as_docker_does_gives_the_same_check(check, monkeypatch):
    env_file.write_values({"MASTERMIND_CHECK": check})
    monkeypatch.setenv(*Path(".env").read_text().rstrip("\n").split("=", 1))
    Path(".env").unlink()
    assert load_settings().check == check


def test_quotes_that_a_person_wrote_are_dropped_from_settings_and_keys_only(monkeypatch):
    for name in ("MASTERMIND_CHECK", "OPENAI_API_KEY", "OTHER"):
        monkeypatch.setenv(name, '"a b"')
    assert (load_settings().check, os.environ["OPENAI_API_KEY"], os.environ["OTHER"]) == (
        "a b",
        "a b",
        '"a b"',
    )
