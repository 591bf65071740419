"""Picks the lines of a failed command's output that name the cause."""

import re

from core.workspace.checks.output import plain

CAUSE_LINES = 3
# The most telling kind first. Tools end with a summary, such as pip's "See above for output".
_CAUSES = (
    r"(?i)certificate.verify.failed|UnknownIssuer|self.signed cert|unable to get local issuer|no space left"
    r"|read-only file system"
    r"|could not resolve|name resolution|ENOTFOUND|EAI_AGAIN|command not found|: not found$|^Stopped: ",
    r"No module named|Cannot find (module|package)|No matching distribution|fatal error|requires a different",
    r"^[\sE]*(?!subprocess\.|pip\.)[\w.]*[a-z](Error|Exception): ",
    r"(?i)^(?!.*(subprocess-exited|generation-failed|see above|complete log)).*(\berror\b|\bfatal\b|ERR[!_])",
)


def excerpt(output: str, last_lines: int) -> str:
    """The cause, where it is not among the last lines, and those lines."""
    lines = [line[:300] for line in plain(output).splitlines() if line]
    last = lines[-last_lines:]
    matches = ([line for line in lines if re.search(cause, line)] for cause in _CAUSES)
    causes = [line for line in dict.fromkeys(next(filter(None, matches), [])) if line not in last]
    shown = [*causes[:CAUSE_LINES], "…", *last] if causes else last
    return "\n".join(f"  │ {line}" for line in shown or ["(no output)"])
