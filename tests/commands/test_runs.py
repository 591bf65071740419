import json

import pytest

from bot.commands import history, terminal
from bot.settings.loading import SetupError, load_settings
from tests import replies


async def test_a_stored_run_shows_its_reports_calls_and_costs_without_secrets(
    configured, model, console, monkeypatch
):
    secret = 'a-"quoted"-sécret'
    monkeypatch.setenv("DEPLOY_TOKEN", secret)
    model.script(
        *(replies.estimate("complex", risk="high"), replies.findings(), replies.plan(), replies.ADD_SUBTRACT),
        *("Done.", replies.review(), replies.critique(), replies.result(), "Hello."),
    )
    settings = load_settings()
    record = await terminal.run(settings, console, f"Subtract [/x] with {secret}", yes=True)
    later = await terminal.run(settings, console, "Say hello", yes=True)
    console.export_text()

    await history.show_run(settings, console, record.id.upper(), as_json=False)
    shown = console.export_text()
    await history.list_runs(settings, console, limit=20, as_json=False)
    listed = console.export_text()
    await history.list_runs(settings, console, limit=20, as_json=True)
    newest, oldest = json.loads(console.export_text())
    await history.show_run(settings, console, record.id, as_json=True)
    calls = json.loads(console.export_text())["calls"]

    for part in (
        "Planner",
        "CRITIC REPORT",
        "openai/strong",
        "edit_file calc.py",
        "price unknown · 960 tokens",
    ):
        assert part in shown
    assert listed.index(later.id) < listed.index(record.id)
    assert "sécret" not in shown + listed
    assert (newest["id"], oldest["request"]) == (later.id, "Subtract [/x] with [redacted]")
    assert len(calls) == oldest["cost"]["calls"] == 8
    assert "calc.py" in calls[3]["tool_calls"][0]["result"]


async def test_no_runs_and_an_unknown_id_say_what_to_do(configured, console):
    await history.list_runs(load_settings(), console, limit=20, as_json=False)
    assert "No runs are stored" in console.export_text()
    with pytest.raises(SetupError, match="`mastermind runs` lists them"):
        await history.show_run(load_settings(), console, "*", as_json=False)
