"""An approved change leaves: its commit, its pull request's description, and the start of following it."""

import re
from datetime import UTC, datetime

from core.chat.markdown.text import lines, literal, paragraphs, row, shorten
from core.chat.platform import PlatformError, thread_link
from core.chat.wording import Words, describe
from core.engine.forge import pulls
from core.engine.forge.pulls import OpenedPull, Pulls
from core.engine.run.run_files import RunFiles
from core.engine.run.session import Session
from core.flow.run import Run
from core.forges.links import pull_number
from core.forges.registry import Hosted
from core.store.documents import StoredRun
from core.workspace.sources.target import CommitDetails
from core.workspace.values import Delivery, DeliveryFailed

SUBJECT_CHARACTERS = 72
_ASKS_TO_FIX = re.compile(
    r"\b(?:fix|close|resolve|solve|implement|arregla|corrige|resuelve|implementa|cierra)"
    r"(?:\W+(?:this|that|the|issue|bug|please|est[eao]|el|la|incidencia))*\W*(?:http|(?:[\w./-]+)?#\d|$)",
    re.I,
)


def subject_and_body(run: Run) -> tuple[str, str]:
    """Of the commit."""
    subject, _, body = run.commit.strip().partition("\n")
    return subject or (run.estimate.title.strip() if run.estimate else "") or run.request, body.strip()


async def deliver(session: Session, record: StoredRun, files: RunFiles) -> Delivery:
    assert record.approved
    services, run = session.services, record.run
    redact = services.redactor.text
    subject, body = subject_and_body(run)
    summary = run.result.summary if run.result else run.text
    details = CommitDetails(body=quiet(redact(body or summary)), author=services.forges.author)
    hosted = await services.forges.hosting(files.workspace.config)
    await _require_open(record, hosted)
    description = paragraphs(_description(record), _issues(record, hosted), await credits(session, record))
    delivery = await (await files.copy()).deliver(
        shorten(redact(subject), SUBJECT_CHARACTERS), quiet(redact(description)), record.approved, details
    )
    if delivery.pull_request:
        await _follow(session, record, delivery)
    return delivery


async def _require_open(record: StoredRun, hosted: Hosted | None) -> None:
    """Or a new pull request would be opened, with all of that branch's commits, which nobody approved."""
    target = record.place.target
    if not (target.pull and target.branch and hosted and hosted.forge):
        return
    if (await hosted.forge.pull(hosted.repository, target.pull)).state != "open":
        raise DeliveryFailed(Words(record.language)("pull.not_open", number=target.pull))


def quiet(text: str) -> str:
    """A forge notifies whoever an @name names. In code it does not, and a decorator must stay as it is."""
    return re.sub(
        r"(?s)(```.*?```|`[^`\n]*`)|(?<![\w/])@(?=\w)",
        lambda found: found[1] or "@\N{ZERO WIDTH SPACE}",
        text,
    )


async def credits(session: Session, record: StoredRun) -> str:
    """Who asked, who approved, and where."""
    platform, words = session.services.platforms[record.address.platform], Words(record.language)
    try:
        requester = await platform.name_of(record.requester)
    except PlatformError:
        requester = record.requester.name or record.requester.id
    link = await thread_link(platform, record.address)
    return row(
        words("pull.requested", name=literal(requester)),
        record.approver and words("pull.approved", name=literal(record.approver)),
        link and words("pull.thread", url=link),
    )


def _description(record: StoredRun) -> str:
    """The result and its evidence, the plan and the CRITIC REPORT."""
    run, words = record.run, Words(record.language)
    sections = [describe.result(run, words)]
    if run.plan:
        sections.append(f"## Plan\n\n{describe.plan(run.plan, words)}")
    if run.review:
        sections.append(f"## {words('flow.review', verdict=run.review.verdict)}\n\n{run.review.text()}")
    if run.critique:
        heading = words("flow.critic_report", verdict=run.critique.verdict)
        sections.append(f"## {heading}\n\n{describe.critique(run.critique, words)}")
    return paragraphs(*sections)


def _issues(record: StoredRun, hosted: Hosted | None) -> str:
    """Forges know their keywords only in English. An issue is closed only if fixing it was the request."""
    issues, request = record.place.issues, record.run.request
    only_the_link = not re.sub(r"\S*[/#=]\S+", "", request).strip()
    closes = len(issues) == 1 and (only_the_link or _ASKS_TO_FIX.search(request))
    home = f"/{hosted.repository.lower()}/issues/" if hosted else " "
    return lines(
        *(
            f"{'Closes' if closes else 'See'} #{url.rpartition('/')[2]}"
            if home in url.lower()
            else f"See {url}"
            for url in issues
        )
    )


async def _follow(session: Session, record: StoredRun, delivery: Delivery) -> None:
    """Staged with the run's end, so that following never takes the bot's own push for a person's."""
    store, url = session.services.store, delivery.pull_request
    known = await Pulls(store).opened(url)
    target = record.place.target.model_copy(update={"pull": pull_number(url)})
    record.place = record.place.model_copy(update={"pull_url": url, "target": target})
    if known is None and target.branch:  # It is a person's.
        return
    pull = known or OpenedPull(
        url=url,
        workspace=record.workspace,
        address=record.address,
        requester=record.requester,
        language=record.language,
        opened=datetime.now(UTC),
        commits=(),
    )
    update = {
        "commits": (*pull.commits[-50:], delivery.commit),
        "addressed": pull.addressed | set(record.place.feedback),
    }
    pulls.stage(session.batch, pull.model_copy(update=update), store.keep)
