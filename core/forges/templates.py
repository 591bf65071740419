"""Puts a description into a repository's pull request template."""

import re

_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.S)
_DESCRIPTION = re.compile(
    r"^(?:#+ |\*\*).*\b(?:summary|description|describe|what|changes|overview|resumen|descripción|cambios)\b.*"
    r"(?:\s*<!--(?s:.*?)-->)*",
    re.I | re.M,
)
_COMMENT = re.compile(r"<!--.*?-->", re.S)


def filled(template: str, description: str) -> str:
    """Under the heading that asks for one, or else first. No box is ticked: those are a person's word."""
    template = _FRONT_MATTER.sub("", template.replace("\r\n", "\n")).strip()
    hidden = [range(*comment.span()) for comment in _COMMENT.finditer(template)]
    shown = (
        found for found in _DESCRIPTION.finditer(template) if not any(found.start() in r for r in hidden)
    )
    at = next((found.end() for found in shown), 0)
    return "\n\n".join(filter(None, [template[:at], description, template[at:].strip()]))
