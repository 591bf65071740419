"""A small real repository with pytest tests."""

import tempfile
from pathlib import Path
from zipfile import ZipFile

from tests.workspace.projects import git, write

CHECK = "python -m pytest -q -p no:xdist -p no:hypothesispytest -p no:anyio -p no:asyncio"
FILES = {
    "README.md": "# Calc\n\nThe release name is Heron.\n",
    "calc.py": "def add(a, b):\n    return a + b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}


class Project:
    def __init__(self, path, files=FILES):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit(files)

    def git(self, *arguments):
        return git(self.path, *arguments)

    def commit(self, files):
        write(self.path, files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Change files")

    @property
    def branches(self):
        """Those that the bot delivered."""
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads/mastermind/").split()

    def delivered(self, path):
        [branch] = self.branches
        return file_at(self.path, branch, path)


def file_at(repository, revision, path):
    """To the last newline, which `git` strips from what it prints."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "file.zip")
        git(repository, "archive", "--output", archive, revision, path)
        with ZipFile(archive) as files:
            return files.read(path).decode()
