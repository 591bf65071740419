"""What is stored about a screenshot. Its bytes lie beside the run's patches."""

import hashlib
from collections.abc import Sequence

from core.flow.value import Value
from core.workspace.values import Patch

KEPT = 4


class Picture(Value):
    number: int
    """Counts a run's pictures from 1."""
    media_type: str
    url: str
    width: int
    patch: str
    """The name of the patch that its attempt was making."""
    version: str
    """What that patch held at the time."""

    @property
    def name(self) -> str:
        return f"screenshot-{self.number}.{self.media_type.rpartition('/')[2]}"

    def shows(self, work: Patch) -> bool:
        return self.version == version_of(work)

    def carried(self, before: Patch, after: Patch | None) -> "Picture":
        """For an edit that changes nothing to be seen."""
        return self.model_copy(update={"version": version_of(after)}) if self.shows(before) else self


def version_of(work: Patch | None) -> str:
    return hashlib.sha256(work.patch if work else b"").hexdigest()[:16]


def next_number(pictures: Sequence[Picture]) -> int:
    return pictures[-1].number + 1 if pictures else 1
