"""What a role is told: a system prompt that never varies, then a brief of the run so far."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import Field

from core.agents.journal import Opened
from core.agents.roles import Role
from core.flow.evidence import new_failures, verdict_of
from core.flow.run import Run
from core.flow.value import Value
from core.workspace.text import clip
from core.workspace.values import Overview


class ThreadContext(Value):
    """What the thread adds to a request."""

    history: str = ""
    earlier: str = ""
    """The thread's previous run and how it ended."""
    attachments: dict[str, str] = Field(default_factory=dict)
    """Each one's path in the copy, and its opening."""
    lessons: dict[str, str] = Field(default_factory=dict)
    """By id."""
    linked: dict[str, str] = Field(default_factory=dict)
    """What the thread's links lead to, such as an issue or a pull request, by a short name."""
    workspaces: dict[str, str] = Field(default_factory=dict)
    """The descriptions of the channel's workspaces by name, where there are several to choose from."""
    branches: tuple[str, ...] = ()
    """Some other branches that a request could name."""
    place: str = ""
    """Where the run works, in a phrase: "shop, on branch main"."""


@dataclass(frozen=True)
class BriefInputs:
    """Everything that a brief is made from. A role never sees another role's transcript."""

    run: Run
    background: ThreadContext
    overview: Overview
    checks: tuple[str, ...] = ()
    patch: bytes = b""
    inherited: bytes = b""
    """The patch that the run began with."""
    files: Mapping[str, str] = field(default_factory=dict)
    question: str = ""


@dataclass(frozen=True)
class FileDiff:
    path: str
    text: str

    @property
    def conflicted(self) -> bool:
        return "\n+<<<<<<< " in self.text


def file_diffs(patch: bytes) -> list[FileDiff]:
    """Each is clipped by itself in a brief, so that a long one hides none of the others."""
    parts = re.split(r"^(?=diff --git )", patch.decode(errors="replace"), flags=re.M)[1:]
    return [
        FileDiff(
            path=re.split(r' "?b/', part.partition("\n")[0])[-1].rstrip('"'),
            text=re.sub(r"^index .*\n|^GIT binary patch\n(?s:.*)", "", part, flags=re.M),
        )
        for part in parts
    ]


def room_for(context_tokens: int) -> int:
    """The most characters that one diff, file set or tool result may take of a model's context."""
    return min(context_tokens * 3 // 4, 60_000)


def open_context(role: Role, material: BriefInputs, context_tokens: int) -> Opened:
    room = room_for(context_tokens)
    brief = _templates().get_template("brief.md.j2")
    return Opened(
        role=role.name,
        system=_templates().get_template(f"{role.name}.md").render().strip(),
        brief=brief.render(vars(material), role=role, room=room, clip=partial(_share, room)).strip(),
        heard=len(material.run.instructions),
    )


def _share(room: int, text: str, share: float = 1) -> str:
    return clip(text.strip("\n"), int(room * share))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("core.agents", "prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(file_diffs=file_diffs, standing=verdict_of, new_failures=new_failures)
    return templates
