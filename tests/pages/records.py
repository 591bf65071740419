"""Made-up runs, stored as the bot stores them, for pages that no scripted conversation could fill quickly."""

import json
import secrets
from datetime import UTC, datetime, timedelta

from core.agents.briefs import ThreadContext
from core.agents.journal import Opened, Returned
from core.chat.events import Address, Person
from core.flow.evidence import Checked, CheckRun, Evidence, FileChange
from core.flow.run import Ended, Outcome, Run
from core.flow.sizing import Level, assumed_estimate
from core.flow.spend import Spend
from core.models.turns import Reply, ToolCall
from core.store.batch import Batch
from core.store.documents import StoredRun, Thread
from core.store.history import Journaled
from core.store.record import RunRecord
from core.workspace.values import Patch

SPEND = Spend(calls=1, input_tokens=900, output_tokens=100, dollars=0.01)


def made_up_run(request="Tidy up", paths=(), created=None, **fields):
    changed = tuple(FileChange(path=path, status="modified") for path in paths)
    check = Checked(command="make test", after=CheckRun(passed=True, output="ok", tests=3))
    usual = {
        "estimate": assumed_estimate(Level.SIMPLE),
        "state": Ended(outcome=Outcome.SUCCEEDED),
        "evidence": Evidence(changed=changed, undelivered=changed, check=check),
        "spend": {"execute": SPEND},
        "step": 1,
    }
    run, created = Run(request=request, **usual | fields), created or datetime.now(UTC)
    return StoredRun(
        id=secrets.token_hex(5),
        address=Address(platform="slack", channel="C1", thread=secrets.token_hex(5)),
        requester=Person(id="U1", name="ana"),
        language="en",
        background=ThreadContext(),
        run=run,
        created=created,
        ended=created if isinstance(run.state, Ended) else None,
    )


def file_diff(path, removed=(), added=()):
    lines = [*(f"-{line}" for line in removed), *(f"+{line}" for line in added)]
    heading = f"--- a/{path}\n+++ b/{path}\n@@ -1,{len(removed)} +1,{len(added)} @@"
    return "\n".join([f"diff --git a/{path} b/{path}", heading, *lines, ""])


def record_of(stored, diff="", calls=(), brief="The brief."):
    """Each call is its tool's name, its arguments and its result."""
    entries = [Opened(role="executor", system="You are Mastermind.", brief=brief)]
    for number, (name, arguments, result) in enumerate(calls):
        call = ToolCall(id=f"call-{number}", name=name, arguments=json.dumps(arguments))
        entries += [
            Reply(tool_calls=(call,), model="some/model", spend=SPEND),
            Returned(call_id=call.id, text=result),
        ]
    journal = [
        Journaled(entry=entry, at=stored.created + timedelta(seconds=n)) for n, entry in enumerate(entries)
    ]
    return RunRecord(stored, (), {"1": journal}, {"current": Patch(base="0" * 40, patch=diff.encode())})


async def keep(store, *records):
    async with store.redis.pipeline(transaction=False) as pipe:
        for record in records:
            stored = record.stored
            batch = Batch(stored.address.key, store.keep)
            batch.save(Thread(address=stored.address, run=stored.id), stored)
            batch.list_run(stored)
            for name, patch in record.patches.items():
                batch.work(stored.id, name, patch)
            for name, entries in record.journals.items():
                for each in entries:
                    batch.journal(stored.id, name, each.entry, each.at)
            for command in batch.commands:
                pipe.execute_command(*command)
        await pipe.execute()
