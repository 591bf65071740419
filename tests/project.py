"""A small real repository with pytest tests."""

import subprocess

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
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        command = ["git", *identity, *arguments]
        return subprocess.run(command, cwd=self.path, check=True, capture_output=True, text=True).stdout

    def commit(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(content)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Change files")

    @property
    def branches(self):
        """Those that the bot delivered."""
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads/mastermind/").split()

    def delivered(self, path):
        [branch] = self.branches
        return self.git("show", f"{branch}:{path}")
