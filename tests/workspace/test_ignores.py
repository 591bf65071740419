import pytest

from core.workspace.copies.ignores import Candidate, Ignores
from core.workspace.values import WorkspaceError


def test_a_failure_of_git_is_not_taken_for_nothing_ignored(tmp_path):
    log = Candidate("server.log", is_folder=False, rules=(("", b"*.log\n"),))
    with pytest.raises(WorkspaceError, match="not a git repository"):
        Ignores(tmp_path / "gone", secrets=False).among([log])
