from hypothesis import given
from hypothesis import strategies as st

from core.models.tokens import count_tokens, cut_to_tokens


def test_common_words_are_one_token_each():
    assert count_tokens("the quick brown fox") == 4
    assert cut_to_tokens("the quick brown fox", 2) == "the quick"


def test_a_special_token_is_only_text():
    assert count_tokens("<|endoftext|>") > 1


def test_a_huge_word_is_counted():
    assert count_tokens("a" * 1_000_000) == 125_000


@given(st.text(), st.integers(1, 200), st.integers(0, 3000))
def test_a_cut_is_an_opening_that_fits_and_spares_what_already_does(piece, times, limit):
    text = piece * times
    cut = cut_to_tokens(text, limit)
    assert text.startswith(cut)
    assert count_tokens(cut) <= limit
    assert (cut == text) == (count_tokens(text) <= limit)
