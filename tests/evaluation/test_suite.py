import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from bot.commands.evaluation.tasks import BUNDLED, load_sizing, load_tasks
from bot.settings.loading import SetupError
from tests.workspace.projects import git

TASKS = load_tasks(BUNDLED)
BANDS = {"simple": range(1, 3), "medium": range(3, 6), "complex": range(6, 100)}
# These owe their level to steps or risk, so they may change fewer files than their band.
BUG_HUNTS = {"drifting-series", "missing-links", "overnight-bookings"}
HIGH_RISK = {"access-audit", "case-blind-slugs", "hash-tokens"}
HASTY_ANSWERS = {
    "training-vat": "Portugal pays 23% and Germany 7%.",
    "preview-settings": "Un timeout de 90 segundos y páginas de 35.",
}

TASK = 'level = "simple"\nproject = "."\nrequest = """\nAñade\nesto\n"""\ncheck = "a"\nhidden_check = "b"\n'
EXAMPLE = (
    '[[example]]\nrequest = "Hi"\nlanguage = "en"\nlevel = "simple"\nchanges = false\nwhy = "No files."\n'
)


def each(tasks):
    return pytest.mark.parametrize("task", tasks, ids=lambda task: task.name)


def run(command, folder):
    program, *arguments = shlex.split(command)
    assert program == "python"
    # -S hides installed packages: the projects may use only the standard library.
    return subprocess.run(
        [sys.executable, "-B", "-S", *arguments], cwd=folder, capture_output=True, text=True
    )


def assert_passes(command, folder):
    result = run(command, folder)
    assert result.returncode == 0, result.stderr
    assert "Ran 0 tests" not in result.stderr


@pytest.mark.parametrize(("project", "check"), sorted({(t.project.name, t.check) for t in TASKS}))
def test_each_visible_check_passes_untouched(project, check):
    assert_passes(check, BUNDLED / "projects" / project)


@each([task for task in TASKS if task.hidden_check])
def test_the_hidden_check_fails_untouched_and_both_pass_with_the_reference(task, tmp_path):
    shutil.copytree(task.project, tmp_path, dirs_exist_ok=True)
    shutil.copytree(task.hidden, tmp_path, dirs_exist_ok=True)
    untouched = run(task.hidden_check, tmp_path)
    assert untouched.returncode == 1
    assert "FAILED (" in untouched.stderr

    git(tmp_path, "init")
    git(tmp_path, "apply", task.folder / "reference.patch")
    assert_passes(task.check, tmp_path)
    assert_passes(task.hidden_check, tmp_path)


@each([task for task in TASKS if task.hidden_check])
def test_the_reference_changes_as_many_files_as_the_level_says(task, tmp_path):
    files = len(git(tmp_path, "apply", "--numstat", task.folder / "reference.patch").splitlines())
    if task.name in BUG_HUNTS:
        assert task.level == "medium"
        assert 0 < files < BANDS["medium"].stop
    elif task.name in HIGH_RISK:
        assert task.level == "complex"
    else:
        assert files in BANDS[task.level]


@each([task for task in TASKS if task.answer_patterns])
def test_a_question_accepts_its_reference_but_not_an_echo_or_a_hasty_answer(task):
    reference = (task.folder / "reference.md").read_text(encoding="utf-8")
    assert task.level == "simple"
    assert task.accepts(reference)
    assert task.accepts(reference.upper())
    assert not task.accepts(task.request)
    assert not task.accepts(HASTY_ANSWERS[task.name])


def test_there_are_five_tasks_of_each_level():
    assert Counter(task.level for task in TASKS) == dict.fromkeys(BANDS, 5)


def test_sizing_examples_cover_each_level_in_both_languages_with_and_without_changes():
    examples = load_sizing(BUNDLED)
    assert Counter(example.language for example in examples) == {"en": 30, "es": 30}
    assert len({example.request for example in examples}) == 60
    assert len({(example.language, example.level, example.changes) for example in examples}) == 12


def test_a_folder_of_tasks_or_one_task_loads_like_the_suite(monkeypatch):
    assert load_tasks(BUNDLED / "tasks") == TASKS
    monkeypatch.chdir(TASKS[0].folder)
    assert load_tasks(Path()) == TASKS[:1]


def test_files_saved_with_a_bom_and_crlf_load(tmp_path):
    (tmp_path / "task.toml").write_text(TASK, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "sizing.toml").write_text(EXAMPLE, encoding="utf-8-sig", newline="\r\n")
    [task] = load_tasks(tmp_path)
    assert (task.request, task.project, task.hidden) == ("Añade\nesto", tmp_path.resolve(), None)
    assert not task.accepts("Done.")
    assert [example.request for example in load_sizing(tmp_path)] == ["Hi"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"simple"', '"easy"', 'level: .* Write "simple", "medium" or "complex"'),
        ('"."', '"missing"', "project: .* relative to this file"),
        ('"."', "3", "project: .* relative to this file"),
        ("Añade\nesto", " ", "request: .* Write the request"),
        ('check = "a"', "", "check: Field required. Give the command"),
        ("hidden_check", "hiden_check", "hiden_check: .* use one of: .*hidden_check"),
        ('hidden_check = "b"', "", "Set exactly one of hidden_check"),
        ('"b"', '"b"\nanswer_patterns = ["x"]', "Set exactly one of hidden_check"),
        ('hidden_check = "b"', 'answer_patterns = ["("]', "answer_patterns: .* List regular expressions"),
        ('"b"', '"b"\nfolder = "x"', "folder: .* Remove the field"),
        ('"simple"', "simple", ".*line 1.* valid TOML"),
    ],
)
def test_a_bad_task_names_the_file_the_field_and_the_fix(tmp_path, old, new, message):
    (tmp_path / "task.toml").write_text(TASK.replace(old, new), encoding="utf-8")
    with pytest.raises(SetupError, match=rf"task\.toml: {message}"):
        load_tasks(tmp_path)


def test_a_file_in_another_encoding_is_refused_with_the_fix(tmp_path):
    (tmp_path / "task.toml").write_text(TASK, encoding="utf-16")
    with pytest.raises(SetupError, match=r"task\.toml: .* in UTF-8"):
        load_tasks(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EXAMPLE + EXAMPLE.replace('"en"', '"fr"'), 'example 2: language: .* Write "en" or "es"'),
        (EXAMPLE + EXAMPLE.replace("example", "examples"), "Start each one with"),
        ("example = [1]", "Start each one with"),
    ],
)
def test_a_bad_sizing_file_names_the_example_and_the_fix(tmp_path, text, message):
    (tmp_path / "sizing.toml").write_text(text, encoding="utf-8")
    with pytest.raises(SetupError, match=rf"sizing\.toml.*{message}"):
        load_sizing(tmp_path)


def test_tasks_are_required_and_sizing_examples_are_optional(tmp_path):
    assert load_sizing(tmp_path) == []
    with pytest.raises(SetupError, match="Check the path"):
        load_sizing(tmp_path / "missing")
    with pytest.raises(SetupError, match=r"no task\.toml found"):
        load_tasks(tmp_path)
