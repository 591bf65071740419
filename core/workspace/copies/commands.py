"""Runs a command in a copy, with its `HOME` and its view of the history."""

from collections.abc import Mapping

from core.workspace.copies.checkout import Checkout, Snapshot
from core.workspace.sandbox import CommandResult
from core.workspace.sandbox.shell import Shell


async def run_in(
    shell: Shell,
    checkout: Checkout,
    snapshot: Snapshot,
    command: str,
    env: Mapping[str, str] | None = None,
    *,
    read_only: bool = False,
) -> CommandResult:
    """`snapshot` is what the checkout holds."""
    return await shell.run(checkout.root, command, env)


async def set_up_in(shell: Shell, checkout: Checkout, snapshot: Snapshot, command: str) -> CommandResult:
    return await shell.set_up(checkout.root, command)
