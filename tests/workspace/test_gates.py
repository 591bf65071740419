"""Linters, formatters and commit hooks, on tiny projects."""

import json
import sys

import pytest

from core.flow.evidence import verdict_of
from core.wording import Words
from core.wording.evidence import doubts_and_check
from tests.workspace.projects import BRANCH, commit, git, make_repository, start, write

RUFF = f"{sys.executable} -m ruff"
LINT, FORMAT = f"{RUFF} check --no-cache .", f"{RUFF} format --no-cache"
TIDY, UNTIDY = 'name = "shop"\n', "name='shop'\n"
NO_BREAKPOINT = "#!/bin/sh\n! git diff --cached | grep '^+.*breakpoint()'\n"
OLD_HUSKY = '. "$(dirname "$0")/_/husky.sh"\n[ -n "$CI" ] && exit 0\n'
LOCAL_HOOKS = """\
repos:
- repo: local
  hooks:
  - {id: debug, name: debug, language: pygrep, entry: 'breakpoint\\(', types: [python]}
"""


@pytest.fixture
def verify(workspace_on, repository):
    """Formats and judges these edits as a run does. Gives the evidence, the card's words and the copy."""

    async def verify(files, message="Add it\n", source=repository, **settings):
        copy = await start(workspace_on(source, **{"check": "true"} | settings), files)
        await copy.snapshot()
        formatted = await copy.format("run", None)
        found = (await copy.evidence("run", None, message=message)).with_gates(formatted)
        return found, doubts_and_check(found, Words("en")), copy

    return verify


def commit_hook(repository, path, text):
    (write(repository, {path: text}) / path).chmod(0o755)
    commit(repository, {"hooked": path})


async def test_a_lint_refuses_what_ci_would_and_is_named_when_it_passes(verify):
    lint = [LINT, {"paths": ["web/**"], "command": "false"}]
    found, card, _ = await verify({"src/b.py": "import os\n"}, lint=lint)
    assert verdict_of(found.check) == "broken" and LINT in card and "F401" in found.check.after.output
    found, card, _ = await verify({"src/b.py": "b = 2\n"}, lint=lint)
    assert found.green and f"Also passed: `{LINT}`" in card


async def test_a_broken_check_waits_for_quick_gates_only(verify, monkeypatch):
    monkeypatch.setattr("core.workspace.gates.runner.SECONDS_AFTER_A_BROKEN_CHECK", 0)
    settings = {"check": "test ! -e src/bad.py", "lint": ["sleep 1"]}
    found, _, _ = await verify({"src/bad.py": ""}, **settings)
    assert verdict_of(found.check) == "broken" and not found.gates
    found, _, _ = await verify({"src/good.py": ""}, **settings)
    assert [gate.name for gate in found.gates] == ["sleep 1"]

    monkeypatch.setattr("core.workspace.gates.runner.SECONDS_AFTER_A_BROKEN_CHECK", 60)
    found, _, _ = await verify({"src/bad.py": ""}, **settings)
    assert [gate.name for gate in found.gates] == ["sleep 1"]


async def test_only_new_findings_count_where_the_base_has_some(verify, repository):
    commit(repository, {"src/b.py": "import os\n\nb = 1\n"})
    found, card, _ = await verify({"src/b.py": "# Moved down.\nimport os\n\nb = 2\n"}, lint=LINT)
    assert found.green and "finds nothing new" in card
    found, _, _ = await verify({"src/b.py": "import os\n\nb = missing\n"}, lint=LINT)
    assert verdict_of(found.check) == "broken" and "F821" in found.check.after.output


async def test_mending_one_of_two_findings_is_no_doubt(verify, repository):
    commit(repository, {"src/b.py": "import os\nimport re\n"})
    assert (await verify({"src/b.py": "import os\n"}, lint=f"{LINT} --select F401"))[0].green


async def test_a_new_finding_comes_with_the_file_that_heads_its_list(verify, repository):
    commit(repository, {"b.txt": "one\ntwo\nthree\n"})
    lint = "echo b.txt; sed 's/^/  1:1  error  /' b.txt; false"
    found, _, _ = await verify({"b.txt": "one\ntwo\nthree\nfour\n"}, lint=lint)
    assert found.check.after.output == "b.txt\n  1:1  error  three\n  1:1  error  four"


async def test_a_renamed_file_is_not_blamed_for_its_old_findings(workspace_on, repository):
    commit(repository, {"old.py": "import os\n"})
    lint = f"{RUFF} check --no-cache {{files}}"
    copy = await start(workspace_on(repository, check="true", lint=lint))
    (copy.root / "old.py").rename(copy.root / "moved.py")
    found = await copy.evidence("run", None)
    assert [gate.outcome for gate in found.gates] == ["old_failures"]


@pytest.mark.parametrize("lint", ["no-such-linter", "echo bad settings; false", f"{LINT} && true"])
async def test_a_lint_that_gives_no_verdict_is_a_doubt(verify, repository, lint):
    commit(repository, {"old.py": "import os\n"})
    found, card, _ = await verify({"src/b.py": "b = 2\n"}, lint=lint)
    assert found.unbroken and [doubt.kind for doubt in found.doubts] == ["gate"] and "✅" not in card


@pytest.mark.parametrize(
    "lint", ["echo x.py: $(wc -l <a.txt) errors", "echo x.py; sed 's/.*/1 | ERROR | x/' a.txt"]
)
async def test_old_findings_hide_no_new_one_that_is_only_counted_or_in_a_table(verify, lint):
    found, _, _ = await verify({"a.txt": "line\n" * 21}, lint=f"{lint}; false")
    assert not found.green


async def test_loosening_a_lint_edits_the_check(verify):
    found, _, _ = await verify({"src/b.py": "import os\n", "ruff.toml": 'lint.ignore = ["F401"]'}, lint=LINT)
    assert [(doubt.kind, doubt.names) for doubt in found.doubts] == [("check_edited", ("ruff.toml",))]


async def test_a_formatter_gets_the_changed_files_that_are_its_own(verify):
    entry = {"paths": ["*.py"], "command": f'cd src && {FORMAT} "{{files}}"'}
    found, card, copy = await verify({"-a $(b) c.py": UNTIDY, "data.json": "{'a':1}"}, format=[entry])
    assert found.green and "formatted `-a $(b) c.py`." in card
    assert [(copy.root / name).read_text() for name in ("-a $(b) c.py", "data.json")] == [TIDY, "{'a':1}"]


async def test_a_formatter_that_rewrites_everything_keeps_to_the_change(verify, repository):
    commit(repository, {"other.py": UNTIDY, "legacy.py": UNTIDY})
    found, card, copy = await verify({"new.py": UNTIDY, "legacy.py": f"{UNTIDY}b = 2\n"}, format=FORMAT)
    assert {change.path: change.removed for change in found.undelivered} == {"new.py": 0, "legacy.py": 0}
    assert (copy.root / "new.py").read_text() == TIDY
    assert "its edits to `legacy.py`, `other.py` were undone" in card


@pytest.mark.parametrize(
    ("formatter", "said"),
    [
        ("echo half > new.py; echo crashed; false", "crashed"),
        (": > new.py", "undone"),
        ("rm new.py", "undone"),
    ],
)
async def test_a_formatter_that_fails_loses_no_work(verify, formatter, said):
    _, card, copy = await verify({"new.py": UNTIDY}, format=formatter)
    assert (copy.root / "new.py").read_text() == UNTIDY and said in card


@pytest.mark.parametrize("kind", ["clone", "hooksPath", "declared", "husky", "package", "pre-commit"])
async def test_a_hook_that_refuses_a_breakpoint_breaks_the_change(verify, repository, kind):
    match kind:
        case "clone":
            commit_hook(repository, ".git/hooks/pre-commit", NO_BREAKPOINT)
        case "hooksPath":
            commit_hook(repository, "tools/git/pre-commit", NO_BREAKPOINT)
            git(repository, "config", "core.hooksPath", "tools/git")
        case "declared":
            write(repository, {"Makefile": "hooks:\n\tgit config core.hooksPath ./ci/hooks\n"})
            commit_hook(repository, "ci/hooks/pre-commit", NO_BREAKPOINT)
        case "husky":
            commit(repository, {".husky/pre-commit": f"{OLD_HUSKY}{NO_BREAKPOINT}"})
        case "package":
            commit(
                repository, {"package.json": json.dumps({"simple-git-hooks": {"pre-commit": NO_BREAKPOINT}})}
            )
        case "pre-commit":
            commit(repository, {".pre-commit-config.yaml": LOCAL_HOOKS})
    found, card, _ = await verify({"src/b.py": "breakpoint()\n"})
    assert verdict_of(found.check) == "broken" and "breakpoint()" in card and "pre-commit" in card
    found, card, _ = await verify({"src/b.py": "b = 2\n"})
    assert found.green and "Also passed" in card


async def test_fetched_hooks_mend_files_and_one_that_cannot_be_fetched_is_named(verify, repository, tmp_path):
    manifest = "- {id: newline, name: newline, language: script, entry: newline.sh, types: [python]}"
    library = make_repository(tmp_path / "hooks", {".pre-commit-hooks.yaml": manifest})
    commit_hook(library, "newline.sh", "#!/bin/sh\nsed -i '$a\\' \"$@\"\n")
    repos = [
        {"repo": str(library), "rev": git(library, "rev-parse", "HEAD"), "hooks": [{"id": "newline"}]},
        {"repo": str(tmp_path / "gone"), "rev": "v1", "hooks": [{"id": "spelling"}]},
    ]
    commit(repository, {".pre-commit-config.yaml": json.dumps({"repos": repos})})
    found, card, copy = await verify({"src/b.py": "b = 2"}, toolchain=[library])
    assert (copy.root / "src/b.py").read_text() == "b = 2\n" and found.unbroken and not found.green
    assert "Also passed: `pre-commit`" in card and "`pre-commit (spelling)` could not run" in card


async def test_a_commit_msg_hook_judges_the_message(verify, repository):
    commit_hook(repository, ".githooks/commit-msg", "#!/bin/sh\ngrep -q '^fix: ' \"$1\"\n")
    found, card, _ = await verify({"src/b.py": "b = 2\n"}, "It's $(two)\n")
    assert not found.unbroken and "refuses the commit message, which begins: It's $(two)" in card
    assert (await verify({"src/b.py": "b = 2\n"}, "fix: two\n"))[0].green


async def test_a_hook_that_lacks_its_program_costs_no_retry_and_can_be_turned_off(verify, repository):
    commit(repository, {".husky/pre-commit": "git diff --cached --quiet || lint-staged\n"})
    found, card, _ = await verify({"src/b.py": "b = 2\n"})
    assert found.unbroken and "`.husky/pre-commit` could not run" in card and "✅" not in card
    assert (await verify({"src/b.py": "b = 2\n"}, hooks=False))[0].green


async def test_emptying_a_hook_edits_the_check(verify, repository):
    commit(repository, {".husky/pre-commit": NO_BREAKPOINT})
    found, _, _ = await verify({"src/b.py": "breakpoint()\n", ".husky/pre-commit": ""})
    assert [(doubt.kind, doubt.names) for doubt in found.doubts] == [("check_edited", (".husky/pre-commit",))]


async def test_loosening_what_a_hook_runs_edits_the_check(verify, repository):
    commit(repository, {".husky/pre-commit": LINT})
    found, _, _ = await verify({"src/b.py": "import os\n", "ruff.toml": 'lint.ignore = ["F401"]'})
    assert [(doubt.kind, doubt.names) for doubt in found.doubts] == [("check_edited", ("ruff.toml",))]


async def test_a_hook_from_macos_or_windows_runs_on_the_branch_that_is_delivered(verify, repository):
    commit(repository, {".husky/pre-commit": f"[[ $(git branch --show-current) == {BRANCH} ]]\r\ntrue\r\n"})
    assert (await verify({"src/b.py": "b = 2\n"}))[0].green


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".lefthook.yaml", "pre-commit:\n  jobs: []"),
        ("lefthook.toml", "[pre-commit.commands.lint]"),
        (".config/lefthook.json", '{"pre-commit": {}}'),
        ("lefthook.yml", "# commit-msg:\npre-commit: {}"),
    ],
)
async def test_lefthook_runs_whichever_name_its_file_has(verify, repository, path, text):
    commit_hook(repository, "node_modules/.bin/lefthook", '#!/bin/sh\necho "asked to $*"; exit 1\n')
    commit(repository, {path: text})
    found, _, _ = await verify({"src/b.py": "b = 2\n"})
    assert [(gate.name, gate.output.strip()) for gate in found.gates] == [
        (f"{path} (pre-commit)", "asked to run pre-commit")
    ]


async def test_one_hooks_old_finding_hides_no_later_hooks_new_one(verify, repository):
    def hook(word):
        return {"id": word, "name": word, "language": "pygrep", "entry": word, "files": "py$"}

    hooks = [hook("legacy"), hook("breakpoint"), *(hook(f"absent{number}") for number in range(2))]
    config = {"fail_fast": True, "repos": [{"repo": "local", "hooks": hooks}]}
    commit(repository, {".pre-commit-config.yaml": json.dumps(config), "old.py": "legacy = 1\n"})
    found, card, _ = await verify({"old.py": "legacy = 1\nbreakpoint()\n"})
    assert not found.unbroken and "old.py:2:breakpoint()" in card and "absent" not in card


async def test_a_formatter_cannot_alter_what_is_installed(verify):
    settings = {"setup": "true", "setup_on_change": True, "format": "echo more | tee -a {files}"}
    _, _, copy = await verify({"requirements.txt": "one\n", "c.txt": "one\n"}, **settings)
    assert [(copy.root / name).read_text() for name in ("requirements.txt", "c.txt")] == [
        "one\n",
        "one\nmore\n",
    ]
