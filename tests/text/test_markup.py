import pytest

from adapters.discord.dialect import DISCORD
from adapters.slack.dialect import SLACK
from tests.text.reading import both_dialects, bubbles, unescaped, written


@pytest.mark.parametrize(
    ("markdown", "slack", "discord"),
    [
        ("**a** *b* _c_ ~~d~~", "*a* _b_ _c_ ~d~", "**a** *b* *c* ~~d~~"),
        ("**a\nb**", "*a*\n*b*", "**a**\n**b**"),
        ("# Title\ntext", "*Title*\ntext", "### Title\ntext"),
        ("one\ntwo\n\n\nthree", "one\ntwo\n\nthree", "one\ntwo\n\nthree"),
        ("- a\n  - b\n\n7. c", "• a\n    • b\n\n7. c", "- a\n   - b\n\n7. c"),
        ("> a\n> b", "> a\n> b", "> a\n> b"),
        ("> a\n>\n> b", "> a\n> b", "> a\n> b"),
        ("`a < b`", "`a &lt; b`", "`a < b`"),
        ("```py\na & b\n```", "```\na &amp; b\n```", "```py\na & b\n```"),
        ("[a](https://x.test/?b&c)", "<https://x.test/?b&amp;c|a>", "[a](<https://x.test/?b&c>)"),
        ("See https://x.test/a_(b).", "See <https://x.test/a_(b)>.", "See <https://x.test/a_(b)>."),
        ("![plot](https://x.test/p.png)", "<https://x.test/p.png|plot>", "[plot](<https://x.test/p.png>)"),
        ("[the parser](src/parse.py)", "the parser (src/parse.py)", "the parser (src/parse.py)"),
        ("这是**重点**内容", "这是\u200b*重点*\u200b内容", "这是\u200b**重点**\u200b内容"),
    ],
)
def test_markdown_becomes_each_platforms_own(markdown, slack, discord):
    assert (written(SLACK, markdown), written(DISCORD, markdown)) == (slack, discord)


@both_dialects
@pytest.mark.parametrize(
    "text",
    [
        "pkg/__init__.py and __main__ call snake_case_name",
        "src/*.py and tests/*.py, or **/*.js and **/*.ts",
        "2*3*4 and 2**8 or 2**9",
        "f(*args, **kwargs)",
        "handlers[name](event) and rows[0](a, b)",
        "<div class='a'>x</div> &lt; <!-- note -->",
        "List<std::string> a || b",
        r"C:\Users\dev\.config and \\server\share and ^\d+\.\d+$",
        "[1]: notes.txt",
        "**unfinished `code [link](",
    ],
)
def test_what_only_resembles_markup_stays_as_typed(dialect, text):
    assert unescaped(dialect, written(dialect, text)) == text


def test_discord_is_kept_from_styling_a_name():
    assert written(DISCORD, "__init__.py snake_case") == r"\_\_init\_\_.py snake_case"


@both_dialects
def test_an_unfinished_fence_is_closed(dialect):
    assert written(dialect, "Here:\n```\nx = 1") == "Here:\n```\nx = 1\n```"


@both_dialects
@pytest.mark.parametrize("markdown", ["````\n```py\nx\n```\n````", "Type ```` ```py ```` first"])
def test_code_that_holds_a_fence_does_not_end_early(dialect, markdown):
    text = written(dialect, markdown)
    assert text.count("```") in (0, 2)
    assert "```py" in unescaped(dialect, text)


@both_dialects
def test_a_narrow_table_is_aligned(dialect):
    table = "| File | Lines |\n|---|--:|\n| `a.py` | 7 |\n| 日本語.py | 12 |"
    assert (
        written(dialect, table) == "```\nFile       Lines\n---------  -----\na.py       7\n日本語.py  12\n```"
    )


def test_a_table_too_wide_for_a_phone_becomes_records():
    table = "| File | Problem |\n|---|---|\n| a.py | The retry loop never ends when the server is down |"
    problem = "Problem: The retry loop never ends when the server is down"
    assert written(SLACK, table) == f"*File: a.py*\n• {problem}"
    assert written(DISCORD, table) == f"**File: a.py**\n- {problem}"


@both_dialects
@pytest.mark.parametrize(
    "markdown",
    [
        "| a |\n|---|\n| b | kept |",
        "> " * 50 + "kept",
        "- " * 50 + "kept",
        "```kept too\nx\n```",
        '[a](b "kept")',
    ],
)
def test_what_the_parser_would_drop_is_shown(dialect, markdown):
    assert "kept" in written(dialect, markdown)


@both_dialects
@pytest.mark.parametrize("ping", ["@everyone", "@here", "<@123>", "<@!123>", "<@&123>", "<!channel>"])
@pytest.mark.parametrize(
    "place", ["{}", "**{}**", "[{}](https://x.test)", "[a]({})", "https://x.test/{}", "# {}"]
)
@pytest.mark.parametrize("title", ["", "{}"])
def test_nobody_is_pinged(dialect, ping, place, title):
    (bubble,) = bubbles(dialect, place.format(ping), title=title.format(ping), footer=ping)
    assert ping not in bubble.text + bubble.title + bubble.footer
    assert unescaped(dialect, bubble.footer) == ping


@both_dialects
def test_a_ping_cannot_be_put_together_from_pieces(dialect):
    assert "@everyone" not in written(dialect, r"\@everyone @[everyone](x) &#64;everyone @\everyone")


@both_dialects
def test_code_can_be_copied_as_it_was(dialect):
    assert written(dialect, "```\n@here\ndef _f(*a): ...\n```") == "```\n@here\ndef _f(*a): ...\n```"
