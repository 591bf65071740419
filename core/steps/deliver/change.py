"""An approved change leaves, with its commit message and its pull request's description."""

import re
import textwrap
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from core.flow.destination import Difference
from core.flow.parts import committed_apart, pulls
from core.flow.place import Place
from core.flow.run import Run
from core.flow.signals import Carried, Delivered
from core.forges.closing_keywords import closed_by, disarmed
from core.forges.links import pull_number
from core.forges.mentions import quiet, without_commands
from core.forges.registry import Hosted
from core.steps.deliver.follow_through import FollowThrough
from core.steps.files import RunFiles
from core.steps.step import News, StartsFrom, StepInput, StepMeans, StepResult
from core.wording import describe
from core.wording.destination import beyond_the_diff
from core.wording.markdown import lines, paragraphs, shorten
from core.wording.replies import to_reviewers
from core.workspace.sources.comparison import Outdated
from core.workspace.sources.repository import Repository
from core.workspace.sources.target import CommitDetails, PartCommit
from core.workspace.values import BaseGone, Delivery, DeliveryFailed

SUBJECT_CHARACTERS = 72
_CODE_OR_TRAILER = re.compile(r"    |\t|\w+-[\w-]+: ")


def subject_and_body(run: Run) -> tuple[str, str]:
    """The commit message's subject line and body."""
    return run.commit_subject, run.commit.strip().partition("\n")[2].strip()


def wrapped(body: str) -> str:
    """As git's custom and commit-msg hooks want it. Addresses, code and trailers stay whole."""
    filler, rows, fenced = textwrap.TextWrapper(72, break_long_words=False, break_on_hyphens=False), [], False
    for line in body.split("\n"):
        fenced ^= line.lstrip().startswith("```")
        filler.subsequent_indent = "  " * line.lstrip().startswith(("- ", "* "))
        rows.append(line if fenced or _CODE_OR_TRAILER.match(line) else filler.fill(line))
    return "\n".join(rows)


async def deliver(given: StepInput, means: StepMeans, files: RunFiles) -> StepResult:
    """If the card is out of date, nothing leaves, and the change is carried onto the present base."""
    hosted = await means.channel.hosting(given.run.place.workspace)
    place, difference = await _place_now(given, files, hosted)
    try:
        if not difference:
            delivery = await _publish(given, means, files, hosted)
            delivered = Delivered(delivery.pull_request, pull_number(delivery.pull_request))
            return StepResult(
                (delivered,), notes=(delivery, *await _follow_through(given, means, files, hosted, delivery))
            )
    except Outdated as outdated:
        difference = outdated.difference
    except BaseGone:
        difference = Difference(kind="history")
    if difference.kind == "taken":
        free = f"{place.target.own_branch}-{given.thread[:10]}"
        place = place.on_pull("", own_branch=free)
    work = await files.begin()
    moved = await files.workspace.at(place.target).carry(given.thread, files.start or work, work)
    into = place.into if place.target.pull else moved.now.into
    _, began, now = moved
    place = place.model_copy(update={"target": moved.target, "into": into})
    carried = Carried(difference, now.conflicts, place, now.work.base, now.ref)
    return StepResult((carried,), now.work, (StartsFrom(began),))


async def _follow_through(
    given: StepInput, means: StepMeans, files: RunFiles, hosted: Hosted | None, delivery: Delivery
) -> list[News]:
    if not (hosted and hosted.forge and delivery.pull_request):
        return []
    after = FollowThrough(hosted.forge, hosted.repository, delivery, given.words)
    if delivery.pull_request == given.run.place.pull_url:
        replies = to_reviewers(given.run, given.words).items()
        await after.reply(
            {to: without_commands(quiet(disarmed(means.redact(text), []))) for to, text in replies}
        )
    else:
        await after.announce(files.workspace.config)
    return after.news


async def _place_now(
    given: StepInput, files: RunFiles, hosted: Hosted | None
) -> tuple[Place, Difference | None]:
    """Where the change would go, given what has happened to the pull request that its card named."""
    place, target, source = given.run.place, given.run.place.target, files.workspace.source
    if not (target.pull and hosted and hosted.forge and isinstance(source, Repository)):
        return place, None
    pull = await hosted.forge.pull(hosted.repository, target.pull)
    if pull.state != "open" and target.branch:  # The branch is a person's, who may want it to stay closed.
        raise DeliveryFailed(given.words("pull.not_open", number=target.pull))
    if pull.state != "open":
        place = place.model_copy(update={"target": target.model_copy(update={"pull": 0}), "pull_url": ""})
        return place, Difference(kind="closed") if pull.state == "closed" else None
    if place.into in ("", pull.base):
        return place, None
    target = target.model_copy(update={"base": pull.base, "branch": pull.branch})
    retargeted = Difference(kind="retargeted", names=(pull.base,))
    return place.model_copy(update={"target": target, "into": pull.base}), retargeted


async def _publish(given: StepInput, means: StepMeans, files: RunFiles, hosted: Hosted | None) -> Delivery:
    assert given.approved
    run, closing = given.run, closed_by(given.run)

    def safe(text: str) -> str:
        return disarmed(means.redact(text), [_reference(url, hosted) for url in closing])

    subject, body = subject_and_body(run)
    details = CommitDetails(
        body=wrapped(quiet(safe(body or paragraphs(*run.summaries)))),
        author=means.author,
        into=run.place.into,
        new_branch=run.place.target.own_branch not in ("", *given.branches.values()),
        sign_off=files.workspace.config.sign_off,
        footing=run.beyond_diff.footing or run.base,
        commits=frozenset(commit.id for commit in run.beyond_diff.commits),
        series=_series(given, lambda text: quiet(safe(text))),
    )
    issues = _issues(given.run.place.issues, closing, hosted)
    description = without_commands(
        quiet(safe(paragraphs(_description(given), issues, await means.credits())))
    )
    return await (await files.copy()).deliver(
        shorten(safe(subject), SUBJECT_CHARACTERS), description, given.approved, details
    )


def _series(given: StepInput, safe: Callable[[str], str]) -> tuple[PartCommit, ...]:
    commits = []
    for part in committed_apart(given.run):
        subject, body = subject_and_body(part)
        message = paragraphs(shorten(safe(subject), SUBJECT_CHARACTERS), wrapped(safe(body or part.text)))
        paths = (path for change in part.evidence.changed for path in (change.path, change.old_path) if path)
        commits.append(
            PartCommit(message=message, patch=given.patches[part.own_patch].patch, paths=tuple(paths))
        )
    return tuple(commits)


def _description(given: StepInput) -> str:
    """The result and its evidence, the plan and the CRITIC REPORT."""
    run, words = given.run, given.words
    if any(other.place.workspace != run.place.workspace for other in pulls(run)):
        # The plan and the reports tell of every repository, and this one's readers may not see the others.
        own = run.model_copy(
            update={"parts": [], **dict.fromkeys(("plan", "review", "critique", "omission"))}
        )
        return paragraphs(_description(replace(given, run=own)), describe.verdicts_in_brief(run, words))
    sections = [beyond_the_diff(run.beyond_diff, words), describe.result(run, words, run.earlier_summaries)]
    if run.plan:
        sections.append(f"## Plan\n\n{describe.plan(run.plan, words)}")
    if run.review:
        sections.append(f"## {words('flow.review', verdict=run.review.verdict)}\n\n{run.review.text()}")
    if run.critique:
        heading = words("flow.critic_report", verdict=run.critique.verdict)
        sections.append(f"## {heading}\n\n{describe.critique(run.critique, words)}")
    return paragraphs(*sections)


def _issues(urls: Iterable[str], closing: Collection[str], hosted: Hosted | None) -> str:
    """Forges know their keywords only in English."""
    return lines(*(f"{'Closes' if url in closing else 'See'} {_reference(url, hosted)}" for url in urls))


def _reference(url: str, hosted: Hosted | None) -> str:
    is_at_home = hosted and f"/{hosted.repository.lower()}/issues/" in url.lower()
    return f"#{url.rpartition('/')[2]}" if is_at_home else url
