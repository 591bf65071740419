from datetime import timedelta


def parse_duration(text):
    """Read a length such as "45m"."""
    if not text.endswith("m"):
        raise ValueError(f"not a duration: {text!r}")
    return timedelta(minutes=int(text[:-1]))
