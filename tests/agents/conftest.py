import pytest

from tests.conversation.conftest import idle_bot, threads  # noqa: F401
from tests.workspace.conftest import confining, workspace_on  # noqa: F401
from tests.workspace.projects import make_repository, start


@pytest.fixture
def copy_of(workspace_on, tmp_path):  # noqa: F811
    """The private copy of a repository that holds these files."""
    return lambda files: start(workspace_on(make_repository(tmp_path / "repository", files)))
