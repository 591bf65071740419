"""Runs commands that a model wrote, confined to the private copy."""

from core.workspace.sandbox.choice import choose_sandbox
from core.workspace.sandbox.job import CommandResult, Job, SandboxError
from core.workspace.sandbox.runner import Sandbox

__all__ = ["CommandResult", "Job", "Sandbox", "SandboxError", "choose_sandbox"]
