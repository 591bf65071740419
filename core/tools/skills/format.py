"""Reads a SKILL.md: leniently to use it, and strictly to check one that was just written."""

import re
from dataclasses import dataclass

from core.workspace.text import as_editable

FILE = "SKILL.md"
MOST_BYTES = 2**20
DESCRIPTION_CHARACTERS = 1024
HOW_TO_WRITE = (
    "A skill is a folder NAME, beside the repository's other skills or else in .agents/skills, holding "
    "SKILL.md: YAML front matter with `name` (NAME: lower-case letters, digits, hyphens) and `description` "
    "(what it does and when to use it), then instructions in Markdown. Its scripts go in the same folder."
)
_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
_PARTS = re.compile(r"\s*---[ \t]*\n(.{0,20000}?)^---[ \t]*$(.*)", re.S | re.M)
_FIELD = re.compile(r"^([\w-]+):[ \t]*(.*(?:\n[ \t]+.*)*)", re.M)


class BrokenSkill(Exception):
    """Says what is wrong with its SKILL.md."""


@dataclass(frozen=True)
class SkillText:
    name: str
    description: str
    body: str
    on_request: bool
    """Its author wants it used only when a person names it."""
    valid_yaml: bool


def read_skill(data: bytes) -> SkillText:
    import yaml

    if len(data) > MOST_BYTES:
        raise BrokenSkill(f"its {FILE} is over {MOST_BYTES // 2**20} MB")
    document = as_editable(data)
    if not document or not (parts := _PARTS.match(document.shown.replace("\r\n", "\n"))):
        raise BrokenSkill(f"its {FILE} does not start with front matter between two lines of ---")
    try:
        fields = yaml.load(parts[1], yaml.BaseLoader)  # Every value stays text.
    except (yaml.YAMLError, RecursionError):
        fields = None
    valid_yaml = isinstance(fields, dict)
    if not valid_yaml:  # People leave colons unquoted, and other agents let that pass.
        fields = dict(_FIELD.findall(parts[1].replace("\N{NO-BREAK SPACE}", " ")))
    texts = {key.lower(): " ".join(value.split()) for key, value in fields.items() if isinstance(value, str)}
    if not texts.get("description"):
        raise BrokenSkill(f"its {FILE} has no description")
    on_request = texts.get("disable-model-invocation", "").lower() == "true"
    return SkillText(texts.get("name", ""), texts["description"], parts[2].strip(), on_request, valid_yaml)


def fault_of(folder_name: str, data: bytes) -> str | None:
    """Why an agent that keeps to the specification would refuse it."""
    try:
        skill = read_skill(data)
    except BrokenSkill as error:
        return str(error)
    faults = {
        "its front matter is not valid YAML: quote a value that holds a colon": not skill.valid_yaml,
        "its name must be 1 to 64 lower-case letters, digits and inner hyphens": not _NAME.fullmatch(
            skill.name
        ),
        f"its name must be that of its folder, {folder_name}": skill.name != folder_name,
        f"its description is over {DESCRIPTION_CHARACTERS} characters": len(skill.description)
        > DESCRIPTION_CHARACTERS,
        "it has no instructions after the front matter": not skill.body,
    }
    return next((fault for fault, found in faults.items() if found), None)
