"""What a page and a transcript show of a run, and what they keep back."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.chat.events import Quote
from core.chat.redaction import Redactor
from core.views.page_links import PageLinks
from core.views.pages.changes import Annotation, changed_files
from core.views.pages.highlighting import highlighted
from core.views.pages.run_page import run_page
from core.views.record.redacted import RedactedRecord
from core.views.record.transcript import transcript
from core.workspace.git.diff_text import Line
from tests.pages.records import file_diff, made_up_run, record_of

SECRET = 'plum"orchard-42'


def text_of(html):
    return unescape(re.sub("<[^>]*>", "", html))


def all_that_is_shown(record):
    now = datetime.now(UTC)
    page = text_of("".join(run_page(record, Redactor(), now)))
    return page + transcript(RedactedRecord(record, Redactor(), record.stored.words, now))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(" +-"), st.text("ab \t\"'<>&#/*\\`$é😀", max_size=12)), max_size=6),
    st.sampled_from(["a.py", "a.html", "a.md", "Makefile", "a.unknown"]),
)
def test_colouring_never_changes_a_line(lines, path):
    shown = highlighted([Line(sign, text, 1, 1) for sign, text in lines], path)
    assert [text_of(html) for html in shown] == [text for _, text in lines]


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        ("if total > limit:", "if total >= limit:", "="),
        ("user.is_admin = False", "user.is_admin = False\r", "‹U+000D›"),
        ("if access == 'user':", "if access == 'user\u202e':", "‹U+202E›"),
    ],
)
def test_the_edit_within_a_line_is_marked_even_if_it_cannot_be_seen(old, new, marked):
    _, added = highlighted([Line("-", old, 1, 1), Line("+", new, 2, 1)], "a.py")
    assert text_of(re.search("<mark>.*</mark>", added)[0]) == marked


def test_a_finding_is_put_at_the_line_or_the_file_that_it_cites():
    diff = "".join(
        file_diff(path, [], ["a", "b"]) for path in ("README.md", "a/x.py", "b/x.py", "src/pay.py")
    )
    cited = ["`pay.py:2` rounds down.", "See src/pay.py:99.", "x.py:1 could be either.", "b/x.py:1", "None."]
    files = changed_files("current", diff, [Annotation("Critic", text) for text in cited], str)
    assert [(file.path, list(file.annotations)) for file in files] == [
        ("a/x.py", []),
        ("b/x.py", [1]),
        ("src/pay.py", [2, None]),
        ("README.md", []),
    ]


def with_secrets(record):
    return replace(record, stored=record.stored.model_copy(update={"secrets": frozenset([SECRET])}))


@pytest.mark.parametrize(
    "way",
    ["stored with the run", "read from a file", "printed by a command", "written to a file", "in the diff"],
)
def test_a_secret_of_the_repository_is_hidden_by_a_process_that_never_met_it(way):
    entry = f"DB_PASSWORD={SECRET}"
    met = {
        "read from a file": [("read_file", {"path": "api/.env"}, f"1\t{entry}")],
        "printed by a command": [("run", {"command": "cat .env | head"}, f"Exit status 0\n{entry}")],
        "written to a file": [("write_file", {"path": ".env.local", "content": entry}, "Wrote it.")],
    }.get(way, [])
    diff = file_diff("db.py", [], [f"connect('{SECRET}')"]) + (
        file_diff(".env", [], [entry]) * (way == "in the diff")
    )
    stored = made_up_run(f"Use {SECRET}", ["db.py"], text=f"It is {SECRET}.")
    repeated = (
        "notes",
        {"command": f"login {SECRET}", "more": [{"deep": SECRET}]},
        f"Logged in with {SECRET}",
    )
    record = record_of(stored, diff, [repeated, *met], brief=f"Mind {SECRET}")

    shown = all_that_is_shown(with_secrets(record) if way == "stored with the run" else record)
    assert "orchard" not in shown and "connect('[redacted]')" in shown


def test_a_brief_gives_away_no_linked_message_and_no_other_runs_link():
    quote = Quote(kind="link", author="cleo", text="The salaries\nare frozen")
    link = PageLinks("https://runs.example", "key").to("0123456789", datetime.now(UTC))
    shown = all_that_is_shown(
        record_of(made_up_run(), brief=f"Mastermind: {link}\n{quote.marked}\nThe rest.")
    )
    assert "linked message from cleo" in shown and "The rest." in shown
    assert "frozen" not in shown and "salaries" not in shown and "mmr_" not in shown


def test_a_command_cannot_hide_itself_by_looking_like_an_env_file():
    command = "API_TOKEN=x rm -r tests && cat .env"
    assert command in all_that_is_shown(record_of(made_up_run(), calls=[("run", {"command": command}, "")]))


def test_a_transcript_that_is_too_long_loses_the_middle_of_its_longest_results(monkeypatch):
    monkeypatch.setattr("core.views.record.transcript.CHARACTERS", 3_000)
    calls = [("run", {"command": "ls"}, text) for text in ("s" * 900, f"first {'x' * 9_000} last")]
    record = record_of(made_up_run(), calls=calls)
    text = transcript(RedactedRecord(record, Redactor(), record.stored.words, datetime.now(UTC)))
    assert "s" * 900 in text and re.search("first x+\n.*left out.*\nx+ last", text) and len(text) < 3_500
