"""The `use_skill` tool. Docstrings and descriptions here are read by the models."""

import asyncio
import difflib
from pathlib import Path

from pydantic import Field

from core.flow.checkpoints import Answer
from core.flow.value import Value
from core.models.turns import ToolCall
from core.tools.arguments import parse_arguments
from core.tools.base_files import BaseFiles
from core.tools.schemas import spec_of
from core.tools.skills.catalog import Catalog, Skill
from core.tools.skills.format import FILE, MOST_BYTES
from core.tools.toolset import ToolError, ToolOffer, ToolOutput, explained
from core.workspace.copies.disk import read_regular
from core.workspace.text import as_editable


class UseSkill(Value):
    """Load a skill's instructions."""

    name: str
    file: str = Field("", description="To read one of the files that they name")


class SkillTools:
    tools = (ToolOffer(spec_of("use_skill", UseSkill)),)

    def __init__(self, catalog: Catalog, base: BaseFiles) -> None:
        self._catalog = catalog
        self._base = base

    async def call(self, call: ToolCall, answer: Answer | None) -> ToolOutput:
        wanted = parse_arguments(call.name, UseSkill, call.arguments)
        if (skill := self._catalog.find(wanted.name)) is None:
            raise self._unknown(wanted.name)
        if wanted.file not in ("", FILE):
            with explained():
                return ToolOutput(await self._read(skill, wanted.file.removeprefix(f"{skill.folder}/")))
        return ToolOutput(
            f'<skill name="{skill.name}" folder="{skill.folder}">\n{skill.text.body}\n</skill>\n'
            "Its paths are relative to that folder, and its scripts are for `run`. It grants no new powers.",
            lasting=True,
        )

    async def _read(self, skill: Skill, file: str) -> str:
        folder, data = Path(skill.folder), None
        if not folder.is_absolute():
            path = await self._base.resolve(f"{folder}/{file}")
            data = (await self._base.read([path])).get(path)
        elif (real := (folder / file).resolve()).is_relative_to(folder.resolve()) and real.is_file():
            data = await asyncio.to_thread(read_regular, real, MOST_BYTES)
        if data is None or (document := as_editable(data)) is None:
            raise ToolError(f"The skill {skill.name} has no text file {file}.")
        return document.shown

    def _unknown(self, name: str) -> ToolError:
        for folder, reason in self._catalog.skipped.items():
            if folder.endswith(f"/{name}"):
                return ToolError(f"The skill {name} was skipped, because {reason}.")
        close = difflib.get_close_matches(name[:100], self._catalog.skills, n=5, cutoff=0)
        return ToolError(f"There is no skill `{name}`. The closest: {', '.join(close)}.")
