"""What the agent loop needs from any family of tools."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from core.flow.checkpoints import Answer, Need
from core.models.turns import Image, ToolCall, ToolSpec


class ToolError(Exception):
    """A call that cannot be carried out. The model is shown the message, so it says how to do better."""


@dataclass(frozen=True)
class ToolOffer:
    """One tool, as a role is offered it."""

    spec: ToolSpec
    replay_safe: bool = True
    """If not, a call that a crash interrupted is reported to the model and never made again."""
    changes_files: bool = False
    asks_first: bool = False
    """Until there is an answer, a call does nothing but return a need."""

    @property
    def name(self) -> str:
        return self.spec.name


@dataclass(frozen=True)
class ToolOutput:
    text: str
    images: tuple[Image, ...] = ()
    failed: bool = False
    lasting: bool = False
    """It stays in the model's context when older results are dropped."""
    final: bool = False
    """The text is for people, and ends the role's work with no further model call."""


class Toolset(Protocol):
    @property
    def tools(self) -> Sequence[ToolOffer]: ...

    async def call(self, call: ToolCall, answer: Answer | None) -> ToolOutput | Need:
        """A need pauses the run. The same call then comes again, with the person's answer.

        Raises `ToolError` for a call that cannot be carried out.
        """
