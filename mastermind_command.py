"""The `mastermind` command's entry point, under a name that no other project has."""

import os
import sys
from pathlib import Path


def main() -> None:
    """Looks in PYTHONPATH last, because the user's project may have a `core` or `bot` of its own."""
    here = Path(__file__).resolve().parent
    named = {Path(entry).resolve() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
    if os.environ.get("PYTHONPATH"):
        sys.path.sort(key=lambda entry: Path(entry).resolve() in named - {here})

    from bot import cli

    cli.main()
