from datetime import UTC, datetime, timedelta

import pytest

from core.flow.lessons import Lesson, choose

NOW = datetime(2026, 1, 1, tzinfo=UTC)
MONTH = timedelta(days=30)


def lesson(text, months_old=0, **fields):
    return Lesson(text=text, used=NOW - months_old * MONTH, **fields)


def chosen(request, *lessons, tokens=10):
    return [lesson.text for lesson in choose(lessons, request, NOW, MONTH, lambda _: tokens)]


def test_a_lesson_halves_with_each_half_life_unless_a_person_gave_it():
    assert [lesson("x", months).weight(NOW, MONTH) for months in (0, 1, 2)] == [1, 0.5, 0.25]
    assert lesson("x", 99, remembered=True).weight(NOW, MONTH) == 1


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("Invoices round in cents.", "Fix the invoice total"),
        ("Las facturas van en céntimos.", "Arregla la factura"),
        ("发票金额以分为单位", "修复发票的总额"),
    ],
)
def test_only_lessons_that_share_a_term_with_the_request_are_used(text, task):
    assert chosen(task, lesson(text), lesson("Deploys should wait for this approval.")) == [text]


def test_a_remembered_lesson_applies_to_every_task():
    assert chosen("Fix the invoice", lesson("Use tabs.", remembered=True)) == ["Use tabs."]


def test_the_strongest_lessons_fill_the_token_budget():
    lessons = [lesson(f"invoice rule {age}", age) for age in (2, 0, 1)]
    assert chosen("invoice", *lessons, tokens=150) == ["invoice rule 0", "invoice rule 1"]
