"""Signs that a failed check left something untried, so that its old failures may hide new ones."""

import re
from collections.abc import Iterable

_STOPPED = re.compile(r"^!+ .*(stopping after \d+ failures|Interrupt|Exit)", re.MULTILINE)  # pytest's banner
_FAIL_FAST = re.compile(r"\s--?(bail|fail-?fast|stop-on-failure)\b")
_PREAMBLE = re.compile(r"[\s(]*(cd|export|source|\.)\s")
_RUNNER = re.compile(r"\b((py|vi|unit|next|c)?test|gotestsum|jest|mocha|rspec|phpunit|tox|nox)\b")


def stopped_early(command: str, output: str) -> bool:
    """JUnit XML does not record it. In doubt about a chain of `&&`, the answer is yes."""
    if _STOPPED.search(output) or _FAIL_FAST.search(command):
        return True
    steps = [bool(_RUNNER.search(step)) for step in command.split("&&") if not _PREAMBLE.match(step)]
    return len(steps) > 1 and (any(steps[:-1]) or not steps[-1])


def lost_tests(passed_before: Iterable[str], ran: Iterable[str], patch: bytes) -> bool:
    """Whether a test no longer runs although the patch removes no line that names it."""
    lost = set(map(_without_parameters, passed_before)) - set(map(_without_parameters, ran))
    if not lost:
        return False
    removed = "\n".join(re.findall(r"^-(?!-- ).*", patch.decode(errors="replace"), re.MULTILINE))
    words = set(re.findall(r"\w+", removed))
    # The last word only, because runners put a file's or a group's name in front.
    return any(words.isdisjoint(re.findall(r"\w+", name)[-1:]) for name in lost)


def _without_parameters(name: str) -> str:
    return name.partition("[")[0] if name.endswith("]") else name
