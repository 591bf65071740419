"""Gathers what a role's brief is made from."""

import json

from core.agents.briefs import BriefInputs
from core.agents.roles import Role
from core.engine.run.run_files import RunFiles
from core.flow.run import Phase, Run, Working
from core.flow.sizing import Level
from core.store.documents import StoredRun
from core.tools.workspace_tools import call_tool

OPENED_FIRST = 5


async def gather(role: Role, record: StoredRun, files: RunFiles, question: str) -> BriefInputs:
    if "read" in role.may and record.continues:
        await files.begin()  # The brief shows the work that earlier runs left.
    return await files.material(files=await _first_files(record.run, files), question=question)


async def _first_files(run: Run, files: RunFiles) -> dict[str, str]:
    """The files that the estimate named, so that the role after it need not spend a call to open them."""
    first = Phase.EXECUTE if run.level is Level.SIMPLE else Phase.EXPLORE
    if run.estimate is None or run.state != Working(phase=first):
        return {}
    return {
        path: await call_tool(await files.copy(), "read_file", json.dumps({"path": path}), numbered=True)
        for path in run.estimate.read[:OPENED_FIRST]
    }
