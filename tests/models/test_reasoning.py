"""Reasoning that a model writes into its text."""

import pytest

from core.models.reasoning import without_reasoning
from core.models.turns import Tier
from tests.models.examples import QUESTION


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("<think>Hmm.</think>\n\nParis.", "Paris."),
        ("\n<thinking>\nUse `a`, or\n```\nb\n</thinking>Paris.", "Paris."),
        ("Paris.<think>Hmm.</think> Yes.", "Paris.Yes."),
        ("<think>Hmm, and it was cut off", ""),
        ("Hmm.\n</think>\n\nParis.", "Paris."),
    ],
)
def test_it_is_removed(written, answer):
    assert without_reasoning(written) == answer


@pytest.mark.parametrize(
    "answer",
    [
        "It strips `<think>` and `</think>`.",
        "  Like this:\n```\n<think>x</think>\n```",
        "The <think> tag opens it.",
        "The </think> tag closes it, if a <",
    ],
)
def test_an_answer_about_the_tags_is_left_alone(answer):
    assert without_reasoning(answer) == answer


def test_none_of_it_shows_wherever_a_stream_is_cut():
    written = "<think>Hmm.</think>\nParis."
    shown = {without_reasoning(written[:end], finished=False) for end in range(len(written) + 1)}
    assert all("Paris.".startswith(text) for text in shown)


async def test_it_is_neither_streamed_nor_returned(model, connect):
    model.script("<think>Let me see.</think> It is Paris.")
    seen = []
    reply = await connect().complete(Tier.STANDARD, QUESTION, on_text=seen.append)
    assert (seen, reply.text) == (["It ", "It is ", "It is Paris."], "It is Paris.")


async def test_a_model_once_seen_to_omit_the_opening_tag_is_not_streamed_until_it_closes(model, connect):
    models, seen = connect(), []
    model.respond = "Let me see.\n</think>\nParis."
    await models.complete(Tier.STANDARD, QUESTION)
    await models.complete(Tier.STANDARD, QUESTION, on_text=seen.append)
    assert seen == ["Paris."]
