"""Formats a run's change, and then gathers the evidence for it."""

from core.flow.evidence import Evidence, Gate
from core.flow.parts import committed_apart
from core.flow.run import Part, Run
from core.steps.deliver.change import SUBJECT_CHARACTERS, subject_and_body, wrapped
from core.steps.files import RunFiles
from core.steps.step import StepInput, StepMeans
from core.wording.markdown import paragraphs, shorten
from core.workspace.values import Patch


async def formatted_and_judged(given: StepInput, means: StepMeans, files: RunFiles) -> Evidence:
    formatted = await files.format()
    found = await judged(given, means, files, files.start)
    return found.with_gates(
        _with_earlier_rounds(formatted, given.run, {change.path for change in found.undelivered})
    )


async def judged(given: StepInput, means: StepMeans, files: RunFiles, since: Patch | None = None) -> Evidence:
    """The check, the linters and the hooks, on the files that the copy holds."""
    copy, run = await files.copy(), given.run
    subject, body = subject_and_body(run)
    sign_off = (
        "Signed-off-by: {} <{}>".format(*copy.checkout.author) if files.workspace.config.sign_off else None
    )
    subject = shorten(" ".join(subject.split()), SUBJECT_CHARACTERS)
    body = wrapped(means.redact(body or paragraphs(*run.summaries)))
    message = means.redact(paragraphs(subject, body, sign_off)) + "\n"
    if not (run.commit or _needs_message(run)):
        message = ""
    return await copy.evidence(given.run_id, since, secrets=means.secrets, only_use=True, message=message)


def _needs_message(run: Run) -> bool:
    """Whether it leaves as one commit. Where each part is one, its message was judged with that part."""
    return not committed_apart(run) and (run.own_pull if isinstance(run, Part) else True)


def _with_earlier_rounds(formatted: list[Gate], run: Run, changed: set[str]) -> list[Gate]:
    """What a formatter did before a retry is still in the change, so the card still names it."""
    gates = {gate.name: gate for gate in formatted}
    for earlier in run.evidence.gates:
        if files := [path for path in earlier.files if path in changed]:
            now = gates.get(earlier.name) or Gate(kind="format", name=earlier.name)
            gates[now.name] = now.model_copy(update={"files": tuple(dict.fromkeys([*files, *now.files]))})
    return list(gates.values())
