"""The command line, settings and wiring."""

import core  # noqa: F401  # It keeps the released import paths working.
