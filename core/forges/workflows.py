"""Which runs of a commit's workflows count, and what their jobs came to."""

from collections.abc import Iterable, Sequence
from typing import Any

from core.forges.values import FAILURES, CiJob


def newest(runs: Iterable[Any]) -> list[Any]:
    """A later run of the same workflow, for the same kind of event, supersedes an earlier one."""
    in_order = sorted(runs, key=lambda run: run["id"])
    return list(
        {(run.get("workflow_id") or run.get("path"), run.get("event")): run for run in in_order}.values()
    )


def without_bystanders(jobs: Sequence[Any]) -> list[Any]:
    """When one of a run's jobs fails, others are cancelled through no fault of their own."""
    has_cause = any(job.get("conclusion") in {*FAILURES} - {"cancelled"} for job in jobs)
    return [job for job in jobs if not (has_cause and job.get("conclusion") == "cancelled")]


def name_of(run: Any) -> str:
    """The workflow's file. A run's own name may hold a commit's subject, and so differ from the base's."""
    return str(run.get("path") or run.get("name") or "").partition("@")[0].rpartition("/")[2]


def jobs_of(run: Any, jobs: Sequence[Any]) -> list[CiJob]:
    """A run can fail, or wait, with no job that shows it. It then stands as a job itself."""
    workflow, state = name_of(run), run.get("conclusion") or "pending"
    found = [as_job(job, workflow) for job in jobs]
    shown = any(job.state == state or {job.state, state} <= {*FAILURES} for job in found)
    return found if shown else [*found, CiJob(workflow, state, "", workflow)]


def as_job(job: Any, workflow: str) -> CiJob:
    """From a job of Actions, or from any app's check run."""
    output = job.get("output") or {}
    summary = "\n".join(filter(None, [output.get("title"), output.get("summary")]))
    return CiJob(job.get("name") or "", job["conclusion"] or "pending", summary, workflow)
