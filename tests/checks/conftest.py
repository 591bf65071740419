from tests.workspace.conftest import confining, workspace_on

__all__ = ["confining", "workspace_on"]
