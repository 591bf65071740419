"""What the agent loop needs from any family of tools."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from core.flow.checkpoints import Answer, Need
from core.models.turns import Image, ToolCall, ToolSpec
from core.workspace.sandbox import SandboxError
from core.workspace.values import WorkspaceError


class ToolError(Exception):
    """A call that cannot be carried out. The model is shown the message, so it says how to do better."""

    @property
    def output(self) -> "ToolOutput":
        return ToolOutput(f"Error: {self}".encode(errors="replace").decode(), failed=True)


@contextmanager
def explained() -> Iterator[None]:
    """Turns what a bad path or argument raises into a `ToolError`."""
    try:
        yield
    except (WorkspaceError, SandboxError) as error:
        raise ToolError(str(error)) from None
    except OSError as error:
        raise ToolError(f"{error.strerror}. Check the path with list_files.") from None
    except (ValueError, LookupError) as error:
        raise ToolError(f"{error}. Use ordinary text in the arguments.") from None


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
    status: int | None = None
    """The exit status of a command that ran to its end."""


class Toolset(Protocol):
    @property
    def tools(self) -> Sequence[ToolOffer]: ...

    async def call(self, call: ToolCall, answer: Answer | None) -> ToolOutput | Need:
        """A need pauses the run. The same call then comes again, with the person's answer.

        Raises `ToolError` for a call that cannot be carried out.
        """
