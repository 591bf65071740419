"""The agent loop and the tools as they were released, on top of today's."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol

from pydantic import BaseModel, create_model

from core.agents.journal import Entry, Returned
from core.agents.loop import Ending, Model, run_role
from core.agents.roles import Role
from core.engine.run.agent_context import RunAgentContext
from core.engine.run.run_files import RunFiles
from core.engine.run.session import Session
from core.flow.checkpoints import Answer
from core.flow.run import Phase
from core.flow.signals import Fault, OverBudget
from core.models.turns import Image, ToolCall
from core.store.documents import SideTask, StoredRun
from core.tools.arguments import parse_arguments
from core.tools.schemas import spec_of
from core.tools.workspace_tools import CALLS, call_tool, workspace_offers
from core.workspace.copies.copy import Copy


class LoopDesk(Protocol):
    @property
    def entries(self) -> Sequence[Entry]: ...

    @property
    def instructions(self) -> Sequence[str]: ...

    @property
    def images(self) -> Sequence[Image]: ...

    @property
    def on_text(self) -> Callable[[str], None] | None: ...

    async def record(self, entry: Entry) -> None: ...

    async def use(self, call: ToolCall) -> Returned: ...

    async def out_of_budget(self) -> OverBudget | Fault | None: ...


class _Adapted:
    attended = False

    def __init__(self, role: Role, desk: LoopDesk) -> None:
        self._desk = desk
        self._images = {f"picture {number}": image for number, image in enumerate(desk.images, 1)}
        self.image_names = list(self._images)
        self.tools = workspace_offers(role.may)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._desk, name)

    async def load_images(self, names: Sequence[str]) -> Mapping[str, Image]:
        return self._images

    async def use(self, call: ToolCall, answer: Answer | None) -> Returned:
        return await self._desk.use(call)


async def work(role: Role, desk: LoopDesk | RunAgentContext, models: Model) -> Ending:
    context: Any = desk if isinstance(desk, RunAgentContext) else _Adapted(role, desk)
    return await run_role(role, context, models)


class EngineDesk(RunAgentContext):
    images: Sequence[Image] = ()

    def __init__(
        self, session: Session, record: StoredRun, bench: RunFiles, role: Role, job: Phase | SideTask
    ) -> None:
        super().__init__(session, record, bench, role, job)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    access: Literal["read", "write", "run"]
    action: Callable[..., Awaitable[str]]
    fields: dict[str, Any]

    @property
    def parameters(self) -> dict[str, Any]:
        arguments: type[BaseModel] = create_model(self.name, **self.fields)
        return {"required": [], **spec_of(self.name, arguments).parameters}

    def parse(self, arguments: str) -> dict[str, Any]:
        return dict(parse_arguments(self.name, create_model(self.name, **self.fields), arguments))


async def _act(name: str, copy: Copy, numbered: bool = False, **arguments: Any) -> str:
    return await call_tool(copy, name, json.dumps(arguments), numbered=numbered)


TOOLS = {
    name: Tool(
        name,
        spec_of(name, kind).description,
        kind.access,
        partial(_act, name),
        {key: (f.annotation, ... if f.is_required() else f.default) for key, f in kind.model_fields.items()},
    )
    for name, kind in CALLS.items()
}
