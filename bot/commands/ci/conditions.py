"""Whether the `if` of a workflow's job or step can hold for a pull request."""

import re

_CALL = re.compile(r"(?<=\w)\(([^()]*)\)")
_GROUP = re.compile(r"(!?)\s*(?<!\w)\(([^()]*)\)")
_OTHER_OCCASION = re.compile(r"refs/(?!pull)|(failure|cancelled)\[|event_name\s*==|^false$")


def may_hold(condition: str) -> bool:
    """What cannot be told is taken to hold, so that no gate is lost."""
    text = condition.replace("${{", "").replace("}}", "")
    while (simpler := _GROUP.sub(_settled, _CALL.sub(r"[\1]", text))) != text:
        text = simpler
    return any(all(map(_term_may_hold, option.split("&&"))) for option in text.split("||"))


def _settled(group: re.Match[str]) -> str:
    return " true" if group[1] or may_hold(group[2]) else " false"


def _term_may_hold(term: str) -> bool:
    term = term.strip()
    if term.startswith("!") or "!=" in term:  # It rules one occasion out, and waits for none.
        return not ("event_name" in term and "pull_request'" in term)
    return "pull_request" in term or not _OTHER_OCCASION.search(term)
