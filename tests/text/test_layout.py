import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.discord.dialect import DISCORD
from adapters.slack.dialect import SLACK
from core.chat.markdown.layout import lay_out
from core.chat.posts import Button, File, Post
from tests.text.reading import both_dialects, bubbles, size, unescaped, uploads

APPROVE = (Button(label="Approve", token="t"),)

MARKUP = st.sampled_from(
    [
        *'*_`~|<>&[]()\\#!-"\n\r\t 😀界',
        *["**", "__", "~~", "```", "\n```\n", "\n\n", "\n- ", "\n> ", "\n# ", "\n    ", "\n1. ", "]("],
        *["@everyone", "<@1>", "<!here>", "https://x.test/", "\n|a|b|\n|-|-|\n|", "[a](https://x.test/&)"],
    ]
)
WORD = None
FRAGMENTS = st.lists(MARKUP | st.just(WORD) | st.text(max_size=5), max_size=40)


@st.composite
def texts(draw):
    """Any text, with numbered words planted in it."""
    fragments = draw(FRAGMENTS) * draw(st.sampled_from([1, 1, 10, 60, 200]))
    return "".join(f"Ж{n}Ж" if fragment is WORD else fragment for n, fragment in enumerate(fragments))


def assert_fits(dialect, parts):
    assert 1 <= len(parts) <= 4
    for bubble in parts:
        text, title = (3000, 150) if dialect is SLACK else (4000 if bubble.card else 1690, 256)
        assert size(bubble.text) <= text and size(bubble.title) <= title and size(bubble.footer) <= 300
        assert (bubble.text + bubble.title + bubble.footer).strip()
        assert bubble.text.count("```") % 2 == 0
        if dialect is SLACK:
            without_links = re.sub(r"(?i)<https?://[^<>]+>", "", bubble.text + bubble.title + bubble.footer)
            assert not re.search(r"<|&(?!amp;|lt;|gt;)", without_links)


@both_dialects
@settings(max_examples=120)
@given(texts(), st.sampled_from(["", "Plan"]) | texts(), texts())
def test_any_text_is_delivered_whole_and_within_the_limits(dialect, text, title, footer):
    parts = bubbles(dialect, text, title=title, footer=footer)
    assert_fits(dialect, parts)
    if attached := uploads(dialect, text, title=title):
        assert attached[0].file.content.decode() == text
        return
    shown = re.sub(r"(?a:```[\w+#.-]*\n)|[\W_]", "", "".join(bubble.text for bubble in parts))
    assert all(word in shown for word in re.findall(r"Ж\d+Ж", text))


@both_dialects
@pytest.mark.parametrize(
    "piece", ["x", "&", "😀", "*", "[", "![", "[a](", "`", "> ", "|a|\n|-|\n", "*a ", "\n"]
)
def test_a_megabyte_of_anything_is_attached_after_its_opening(dialect, piece):
    text = "a " + piece * (1_000_000 // len(piece))
    parts = bubbles(dialect, text)
    assert_fits(dialect, parts)
    (upload,) = uploads(dialect, text)
    assert upload.file.name.endswith(".md") and upload.file.name in parts[-1].text
    assert upload.file.content.decode() == text


def test_a_300_line_code_block_on_discord_keeps_its_fences_and_lines():
    lines = [f"    x{n} = {n}" for n in range(300)]
    parts = bubbles(DISCORD, "\n".join(["```python", *lines, "```"]))
    assert_fits(DISCORD, parts)
    assert all(part.text.startswith("```python\n") and part.text.endswith("\n```") for part in parts)
    assert [line for part in parts for line in part.text.splitlines()[1:-1]] == lines


def test_an_edit_that_grows_to_4100_characters_on_slack_loses_nothing():
    text = " ".join(f"Sentence {n:03} is here." for n in range(200))[:4100]
    (preview,), (first, second) = bubbles(SLACK, text[:2000]), bubbles(SLACK, text)
    assert first.marker == preview.marker != second.marker
    assert first.text.rstrip().endswith(".")
    assert first.text + second.text == text


@both_dialects
def test_a_growing_text_never_has_fewer_bubbles(dialect):
    counts = [len(bubbles(dialect, "Some words. " * times)) for times in range(1, 2000, 50)]
    assert counts == sorted(counts) and counts[-1] == 4


@both_dialects
def test_a_style_that_spans_a_cut_is_closed_and_opened_again(dialect):
    mark = dialect.marks["bold"]
    parts = bubbles(dialect, "**" + "word " * 700 + "end**")
    assert len(parts) > 1
    assert all(re.fullmatch(rf"{re.escape(mark)}\w[\w ]*{re.escape(mark)} ?", part.text) for part in parts)


@both_dialects
def test_no_link_is_cut(dialect):
    parts = bubbles(dialect, " ".join(f"[link {n}](https://x.test/{n})" for n in range(150)))
    links = [dialect.link.format(url=f"https://x.test/{n}", label=f"link {n}") for n in range(150)]
    assert len(parts) > 1
    assert all(any(link in part.text for part in parts) for link in links)


@both_dialects
def test_a_link_longer_than_a_message_is_spelt_out(dialect):
    url = "https://x.test/" + "a" * 4000
    assert "".join(part.text for part in bubbles(dialect, f"[it]({url})")) == f"it ({url})"


def test_a_heading_stays_with_its_text():
    first, second = bubbles(SLACK, "a" * 2900 + "\n\n# Next\n\n" + "b" * 200)
    assert (first.text, second.text) == ("a" * 2900, "*Next*\n\n" + "b" * 200)


@both_dialects
def test_the_title_comes_first_and_a_decision_changes_only_the_last_bubble(dialect):
    text = "A step of the plan.\n" * 390
    asked = bubbles(dialect, text, title="Plan", footer="Waiting", buttons=APPROVE)
    decided = bubbles(dialect, text, title="Plan", footer="Approved " * 100)
    assert [part.title for part in asked[:2]] == ["Plan", ""]
    assert [(part.footer, part.buttons) for part in asked[-2:]] == [("", ()), ("Waiting", APPROVE)]
    assert asked[:-1] == decided[:-1]
    assert (asked[-1].marker, asked[-1].text) == (decided[-1].marker, decided[-1].text)
    assert decided[-1].footer.endswith("…")


@both_dialects
def test_a_title_is_not_styled(dialect):
    (bubble,) = bubbles(dialect, title="Fix __init__ & <b>\nnow")
    assert unescaped(dialect, bubble.title) == "Fix __init__ & <b> now"


@both_dialects
def test_markers_differ_and_do_not_move_when_the_text_grows(dialect):
    files = (File(name="a", content=b"1"),) * 2
    short, long = (
        [p.marker for p in lay_out(Post(id="p", text="a " * n, files=files), dialect)] for n in (1, 9999)
    )
    assert len(set(long)) == len(long) == 7
    assert short == [long[0], *long[-2:]]


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("change.diff", "change.diff"),
        ("../../docs/año 1.md", "docs_año_1.md"),
        ("<@1>\n.txt", "_1_.txt"),
        ("..", "file"),
        ("a" * 300 + ".py", "a" * 97 + ".py"),
    ],
)
def test_file_names_are_made_safe(name, safe):
    assert uploads(SLACK, files=(File(name=name, content=b"x"),))[0].file.name == safe


def test_an_empty_file_is_replaced_by_a_note():
    (upload,) = uploads(SLACK, files=(File(name="a.py", content=b""),))
    assert upload.file == File(name="a.py.empty.txt", content=b"a.py: 0 bytes\n")


def test_a_file_over_discords_limit_arrives_in_numbered_pieces():
    limit = 10 * 1024**2
    files = (File(name="fits", content=bytes(limit)), File(name="big", content=bytes(limit) + b"end"))
    fits, first, second = (upload.file for upload in uploads(DISCORD, files=files))
    assert (fits, first.name, second.name) == (files[0], "big.001-of-002", "big.002-of-002")
    assert first.content + second.content == files[1].content
