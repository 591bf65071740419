"""Guesses a project's check command from its files."""

import re
from pathlib import Path

# A file, what it must hold, and the command. The first that fits wins.
_CHECKS = (
    ("Makefile", r"^test\s*:", "make test"),
    ("package.json", r'"test"\s*:\s*"(?!echo)', "npm test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pom.xml", "", "mvn test"),
    ("gradlew", "", "./gradlew test"),
    ("pyproject.toml", "pytest", "python -m pytest"),
    ("tests/test_*.py", r"^import unittest", "python -m unittest discover -s tests"),
    ("tests/test_*.py", "", "python -m pytest"),
    ("test_*.py", "", "python -m pytest"),
)


def suggest_check(folder: Path) -> str:
    for pattern, sign, command in _CHECKS:
        files = (file for file in folder.glob(pattern) if file.is_file())
        if any(re.search(sign, file.read_text(errors="replace"), re.M) for file in files):
            return command
    return ""
