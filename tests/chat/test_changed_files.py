"""The list of a change's files stays short without hiding the one that matters."""

from core.flow.evidence import FileChange
from core.wording import Words
from core.wording.changed_files import listed


def edits(*paths):
    return [FileChange(path=path, status="modified", added=1, removed=1) for path in paths]


def test_a_crowded_folder_does_not_hide_a_lone_source_file_or_the_test_settings():
    changes = edits("calc.py", "pytest.ini", *(f"shop/mod{n}.py" for n in range(28)))
    assert listed(changes, Words("en")) == [
        "`calc.py` +1 −1",
        "`shop/` +28 −28 (source: 28)",
        "`pytest.ini` +1 −1",
    ]


def test_what_still_does_not_fit_is_counted_by_kind():
    changes = edits("README.md", *(f"package{n}/main.py" for n in range(15)))
    assert listed(changes, Words("en"))[12:] == ["and 4 more (source: 3, docs: 1)"]


def test_a_rename_shows_both_names():
    change = FileChange(path="new.py", old_path="old.py", status="renamed")
    assert listed([change], Words("en")) == ["`old.py` → `new.py`"]


def test_folders_of_one_size_are_summed_up_alike():
    changes = edits(*(f"{folder}/mod{n}.py" for folder in ("api", "cart", "pay") for n in range(6)))
    assert listed(changes, Words("en")) == [f"`{name}/` +6 −6 (source: 6)" for name in ("api", "cart", "pay")]
