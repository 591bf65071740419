"""What counts as a secret, and what takes its place."""

import re

MARK = "[redacted]"
SHORTEST = 8
"""Shorter values, such as a placeholder key of `none`, would match ordinary words."""
SECRET_NAME = re.compile(r"(^|_)(TOKEN|KEY|SECRET|PASSWORD)$", re.I)
