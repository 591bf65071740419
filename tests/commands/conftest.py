import io
import os
import sys

import pytest
from rich.console import Console


@pytest.fixture
def console():
    """`console.export_text()` is what was printed."""
    return Console(file=io.StringIO(), record=True, width=200)


@pytest.fixture
def pipe_in(monkeypatch):
    """Puts lines on this process's standard input, and then ends it."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "w") as feed:
        monkeypatch.setattr(sys, "stdin", stdin)

        def give(*lines):
            feed.writelines(f"{line}\n" for line in lines)
            feed.close()

        yield give


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty folder to work in, with no settings."""
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setenv("MASTERMIND_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "here"
