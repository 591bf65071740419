from hypothesis import example, given
from hypothesis import strategies as st

from core.workspace.text import as_document, as_text

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1)


@given(TEXT, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
@example("ONE=':\\\\'\nTWO=':\\\\'\n", "utf-8")
def test_any_text_reads_as_it_was_saved_and_is_written_back_the_same(text, encoding):
    saved = text.encode(encoding)
    document = as_document(saved)
    assert (document.text, document.encode(text)) == (text, saved)


@given(st.text("abc áéñü€¿\n", min_size=1))
def test_windows_text_is_written_back_the_same(text):
    saved = f"{text} año".encode("cp1252")
    assert as_document(saved).encode(as_text(saved)) == saved
