"""Translation between each platform and the core's events and posts."""

import core  # noqa: F401  # It keeps the released import paths working.
