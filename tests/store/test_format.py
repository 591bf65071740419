from core.chat.posts import Post
from core.store.format import FORMAT, dump, load
from core.store.migrations import MIGRATIONS


def test_half_a_surrogate_pair_is_stored_as_a_replacement_character():
    assert load(Post, dump(Post(id="1", text="cut \ud83d off"))).text == "cut \ufffd off"


def test_every_earlier_format_has_its_migration():
    assert sorted(MIGRATIONS) == list(range(1, FORMAT))
