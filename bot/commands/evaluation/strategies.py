"""The ways to choose the level that a run starts from."""

from enum import StrEnum


class Strategy(StrEnum):
    ROUTED = "routed"
    SIMPLE = "simple"
    COMPLEX = "complex"

    @property
    def label(self) -> str:
        return "routed" if self is Strategy.ROUTED else f"always-{self.name}"
