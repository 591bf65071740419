import pytest

from core.workspace.git.remote import is_url


@pytest.mark.parametrize("source", ["https://a.example/app", "git@a.example:team/app", "work:team/app.git"])
def test_an_address_is_told_from_a_path(source):
    assert is_url(source)


@pytest.mark.parametrize("source", ["app.git", "notes:2026", "./work:team/app.git", "/srv/a:b.git"])
def test_a_path_may_hold_a_colon(source):
    assert not is_url(source)
