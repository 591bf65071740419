"""The one place that says which tools a role gets in a run."""

from core.agents.roles import Role
from core.engine.run.run_files import RunFiles
from core.engine.run.session import Session
from core.engine.schedules.tool import ScheduleTool, can_schedule
from core.flow.sizing import Estimate
from core.store.documents import StoredRun
from core.tools.toolset import Toolset
from core.tools.workspace_tools import WorkspaceTools


async def toolsets_for(role: Role, session: Session, record: StoredRun, files: RunFiles) -> list[Toolset]:
    """`role.may` is already narrowed to what this run and this machine allow."""
    toolsets: list[Toolset] = [WorkspaceTools(files.copy, role.may)]
    if role.report is Estimate and can_schedule(session.services, record):
        toolsets.append(ScheduleTool(session.services, record))
    return toolsets
