"""Reads a suite: tasks with hidden checks, and sizing examples."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    DirectoryPath,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from bot.settings.loading import SetupError

BUNDLED = Path(__file__).parent / "suite"

_LEVEL_FIX = 'Write "simple", "medium" or "complex".'
_REQUEST_FIX = "Write the request as a teammate would type it, in quotes."

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Entry = TypeVar("Entry", bound=BaseModel)


class Task(BaseModel):
    """A request on a project and how to judge it. A field's description is the fix for a bad value."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    folder: Path
    request: Text = Field(description=_REQUEST_FIX)
    level: Literal["simple", "medium", "complex"] = Field(description=_LEVEL_FIX)
    project: Annotated[DirectoryPath, AfterValidator(Path.resolve)] = Field(
        description="Give the project's folder, relative to this file."
    )
    check: Text = Field(description="Give the command that runs the project's own tests.")
    hidden_check: Text | None = Field(default=None, description="Give the command that judges the result.")
    answer_patterns: tuple[re.Pattern[str], ...] = Field(
        default=(), description=r"List regular expressions in single quotes, such as ['\b42\b']."
    )

    @model_validator(mode="after")
    def _has_one_judge(self) -> Self:
        if bool(self.hidden_check) == bool(self.answer_patterns):
            raise ValueError("Set exactly one of hidden_check (a change) and answer_patterns (a question)")
        return self

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def hidden(self) -> Path | None:
        """The files to lay over the result before the hidden check, if it needs any."""
        folder = self.folder / "hidden"
        return folder if folder.is_dir() else None

    def accepts(self, answer: str) -> bool:
        """Whether this is a question and the answer matches every pattern, in any case."""
        return bool(self.answer_patterns) and all(
            re.search(pattern.pattern, answer, re.IGNORECASE) for pattern in self.answer_patterns
        )


class SizingExample(BaseModel):
    """A request and the size that the rules give it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    request: Text = Field(description=_REQUEST_FIX)
    language: Literal["en", "es"] = Field(description='Write "en" or "es".')
    level: Literal["simple", "medium", "complex"] = Field(description=_LEVEL_FIX)
    changes: bool = Field(description="Write true if the request changes files, or else false.")
    why: Text = Field(description="Say in a line which rule gives this level.")


def load_tasks(folder: Path) -> list[Task]:
    """The tasks in a suite, a folder of task folders or one task folder, by name."""
    for pattern in ("task.toml", "tasks/*/task.toml", "*/task.toml"):
        if files := sorted(folder.resolve().glob(pattern)):
            return [_task(file) for file in files]
    raise SetupError(
        f"{folder}: no task.toml found. Give a suite, a folder of task folders or one task's folder. "
        f"{BUNDLED} is a suite to copy."
    )


def load_sizing(folder: Path) -> list[SizingExample]:
    """The examples in a suite's sizing.toml. A folder without that file has none."""
    file = folder / "sizing.toml"
    if folder.is_dir() and not file.exists():
        return []
    match _read(file):
        case {"example": [*examples], **rest} if not rest and all(isinstance(e, dict) for e in examples):
            return [
                _validate(SizingExample, example, f"{file}, example {number}")
                for number, example in enumerate(examples, 1)
            ]
    raise SetupError(f"{file}: example: Expected only a list of examples. Start each one with [[example]].")


def _task(file: Path) -> Task:
    fields = _read(file)
    if "folder" in fields:
        raise SetupError(f"{file}: folder: A task's folder is where this file is. Remove the field.")
    if isinstance(fields.get("project"), str):
        fields["project"] = file.parent / fields["project"]
    return _validate(Task, {**fields, "folder": file.parent}, str(file))


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SetupError(f"{file}: {error.strerror}. Check the path and its permissions.") from error
    except ValueError as error:
        raise SetupError(f"{file}: {error}. Save it as valid TOML, in UTF-8.") from error


def _validate(model: type[Entry], fields: dict[str, Any], place: str) -> Entry:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        fixes = {name: field.description for name, field in model.model_fields.items() if field.description}
        unknown = f"Remove it, or use one of: {', '.join(fixes)}."
        lines = []
        for problem in error.errors():
            match problem["loc"]:
                case (str(field), *_):
                    lines.append(f"{place}: {field}: {problem['msg']}. {fixes.get(field, unknown)}")
                case _:
                    lines.append(f"{place}: {problem['ctx']['error']}.")
        raise SetupError("\n".join(lines)) from error
