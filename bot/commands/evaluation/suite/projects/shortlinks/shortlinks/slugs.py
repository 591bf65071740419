import re

RESERVED = {"api", "health"}


def is_valid(slug):
    return bool(re.match(r"^[\w-]+$", slug)) and slug not in RESERVED
