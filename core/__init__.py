"""Everything that is the same on every platform."""

from core import released

released.install()
