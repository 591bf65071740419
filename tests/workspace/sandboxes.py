"""The sandboxes under test, and programs to run in them."""

import pytest

from core.workspace.sandbox import SandboxError, choose_sandbox

CONFINING = ("bubblewrap", "nono")


async def chosen(choice, **options):
    try:
        return await choose_sandbox(choice, **options)
    except SandboxError as error:
        pytest.skip(str(error))


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
