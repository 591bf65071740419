"""Diffs on cards, from real patches."""

import subprocess

import pytest

from core.chat.diffs import between, short_diff

BASE = "".join(f"line {number}\n" for number in range(1, 41))


@pytest.fixture
def patch(project):
    project.commit({"a.txt": BASE})

    def make(files):
        project.git("reset", "--hard", "--quiet")
        for name, content in files.items():
            (project.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        project.git("add", "--all")
        return subprocess.check_output(["git", "diff", "--cached", "--binary"], cwd=project.path)

    return make


def changed_lines(diff):
    return [line for line in diff.decode().splitlines() if line.startswith(("+", "-"))]


def test_a_short_diff_names_its_files_plainly_and_keeps_lines_that_look_like_headers(patch):
    shown = short_diff(patch({"año nuevo.txt": "++ kept\n"}))
    assert shown == "año nuevo.txt (new file)\n+++ kept"


@pytest.mark.parametrize("content", ["x\n" * 31, "y" * 2000, b"\0", b"caf\xe9", "a\u202eb", "```", "a\rb"])
def test_a_diff_that_a_message_would_not_show_faithfully_is_not_inline(patch, content):
    assert short_diff(patch({"new.txt": content})) is None


def test_only_what_differs_between_two_versions_is_shown(patch):
    kept = BASE.replace("line 5\n", "five\n")
    first = patch({"a.txt": kept.replace("line 20\n", "twenty\n"), "same.txt": "x\n", "gone.txt": "g\n"})
    second = patch({"a.txt": kept + "last\n", "same.txt": "x\n"})
    paths, diff = between(first, second)
    assert paths == ["a.txt", "gone.txt"]
    assert changed_lines(diff) == ["-twenty", "+line 20", "+last", "-g"]


def test_a_file_in_a_folder_whose_name_ends_like_gits_prefix_keeps_its_whole_path(patch, project):
    (project.path / "plan b").mkdir()
    assert short_diff(patch({"plan b/notes.md": "x\n"})) == "plan b/notes.md (new file)\n+x"


def test_a_renamed_file_has_its_new_name():
    rename = b"diff --git a/a.py b/plan b/c.py\nrename from a.py\nrename to plan b/c.py\n"
    assert short_diff(rename) == "plan b/c.py (rename from a.py)"
