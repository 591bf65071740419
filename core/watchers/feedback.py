"""Which of a pull request's new comments ask for work."""

import logging
from datetime import UTC, datetime

from core.agents.triage import asking_among
from core.forges.links import pull_number
from core.forges.marks import OWN
from core.forges.material import from_writers, in_full, with_findings_answered
from core.forges.registry import Hosted
from core.forges.values import Comment
from core.models.config import ModelError, ModelOutage
from core.store.pulls import OpenedPull
from core.watchers.means import WatcherMeans
from core.wording.markdown import paragraphs

JUDGED = 20
"""Comments in one call."""

log = logging.getLogger(__name__)


async def asking_for_work(
    means: WatcherMeans, opened: OpenedPull, hosted: Hosted, new: list[Comment], said: list[Comment]
) -> list[Comment]:
    """`said` is all of the feedback, for what the new comments answer. Raises `ModelOutage`."""
    assert hosted.forge
    new = [comment for comment in new if comment.kind != "approved" and OWN not in comment.text]
    number = pull_number(opened.url)
    counted = await from_writers(hosted.forge, hosted.repository, number, new, hosted.review_bots)
    asking = {comment.id for comment in counted if comment.kind == "changes_requested"}
    unclear = [comment for comment in counted if comment.id not in asking]
    for first in range(0, len(unclear), JUDGED):
        some = unclear[first : first + JUDGED]
        asking |= await _judged(means, opened, some, with_findings_answered(some, said))
    return [comment for comment in counted if comment.id in asking]


async def _judged(
    means: WatcherMeans, opened: OpenedPull, comments: list[Comment], shown: list[Comment]
) -> set[str]:
    """The pull request's requester pays. Where no model can judge, every comment counts."""
    ids, among = {comment.id for comment in comments}, {comment.id for comment in shown}
    payer = (opened.address.platform, opened.requester.id, datetime.now(UTC).date())
    if means.daily_cap.reached(await means.store.spent(*payer)):
        return ids
    text = means.redactor.text(paragraphs(*(in_full(comment, among) for comment in shown)))
    try:
        asking, spend = await asking_among(means.models, ids, text)
    except ModelOutage:
        raise
    except ModelError as error:
        log.warning("Could not judge the comments on %s: %s", opened.url, error)
        return ids
    await means.store.charge(*payer, spend)
    return asking
