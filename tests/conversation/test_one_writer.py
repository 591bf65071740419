"""Only a thread's owner changes its run, only through the rules, and each signal is kept."""

import ast
from datetime import timedelta
from pathlib import Path

import pytest
from pydantic import ValidationError

from bot.wiring import SHARED_QUEUE
from core.engine.thread import change
from core.flow.rules import advance
from core.store.batch import Batch
from core.store.store import open_store
from tests import replies
from tests.conversation.threads import on_slack

ROOT = Path(__file__).parents[2]


def test_nothing_but_the_owner_can_store_a_run():
    def files_with(matches):
        sources = (path for top in ("core", "bot", "adapters") for path in (ROOT / top).rglob("*.py"))
        trees = {path: ast.parse(path.read_text()) for path in sources if "suite" not in path.parts}
        return {
            str(path.relative_to(ROOT)) for path, tree in trees.items() if any(map(matches, ast.walk(tree)))
        }

    def calling(*names):
        return files_with(lambda node: isinstance(node, ast.Call) and ast.unparse(node.func).endswith(names))

    def assigns_to_a_run(node):
        assigned = isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
        return assigned and "run" in ast.unparse(node.value).split(".")

    assert calling("batch.save") == {"core/engine/thread/owner.py"}
    readers = {"core/store/store.py", "core/store/tallies.py"}
    assert calling("keys.run") - readers == {"core/store/batch.py"}
    assert all(path.startswith("core/flow/") for path in files_with(assigns_to_a_run))


@on_slack
async def test_every_stored_run_is_what_the_rules_returned(bot, threads, model, monkeypatch, redis_url):
    by_the_rules, stored_runs, save = [], [], Batch.save

    def advancing(run, signal):
        assert not by_the_rules or run.model_dump() == by_the_rules[-1]
        by_the_rules.append((after := advance(run, signal)).model_dump())
        return after

    def saving(self, thread, stored):
        stored_runs.append(not by_the_rules or stored.run.model_dump() == by_the_rules[-1])
        save(self, thread, stored)

    monkeypatch.setattr(change, "advance", advancing)
    monkeypatch.setattr(Batch, "save", saving)
    thread = await threads.implemented(replies.result())
    await thread.sees("Ready to deliver")
    await thread.press("Approve", "Delivered")
    assert len(stored_runs) > 10 and all(stored_runs)

    async with open_store(redis_url, SHARED_QUEUE, timedelta(days=1)) as store:
        [stored] = await store.latest(None, 1)
        history, journal = await store.history(stored.id), await store.timed_journal(stored.id, 0)
    with pytest.raises(ValidationError, match="frozen"):
        stored.language = "es"
    assert len(history) == len(by_the_rules) and history[-1].state == stored.run.state
    assert [each.by.name.lower() for each in history if each.signal == "Decision"] == ["ana", "ana"]
    assert [each.at for each in history] == sorted(each.at for each in history)
    assert all(stored.created <= each.at <= stored.ended for each in journal)
