"""Which steps of a project's CI are gates, and whether a workspace runs them."""

import pytest

from bot.commands.ci.gates import installs, missing_gates
from bot.commands.ci.project import Project
from bot.commands.ci.workflows import read_ci
from core.workspace.config import WorkspaceConfig
from tests.workspace.projects import write

GITHUB = ".github/workflows/ci.yml"
PACKAGE = '{"scripts": {"lint": "eslint . && prettier --check .", "test": "vitest"}}'


def workflow(*steps, on="pull_request", job=""):
    lines = "".join(f"      - {step if ': ' in step else f'run: {step}'}\n" for step in steps)
    return f"on: {on}\njobs:\n  judge:\n    {job}\n    steps:\n{lines}"


def project_of(folder, files):
    return Project(write(folder, files), frozenset(files))


def missing(folder, files, **settings):
    project = project_of(folder, files)
    return [gate.command for gate in missing_gates(project, read_ci(project), WorkspaceConfig(**settings))]


@pytest.mark.parametrize("folder", [".github", ".gitea", ".forgejo"])
def test_steps_that_only_prepare_or_cannot_fail_a_pull_request_are_no_gates(tmp_path, folder):
    text = workflow(
        "uses: actions/checkout@v4",
        "corepack enable && pnpm install && python -m pip install -r requirements.txt",
        "sudo apt-get install -y gettext && node --version 2>&1",
        "{run: ./audit, continue-on-error: true}",
        "{run: ./upload-logs, if: failure()}",
        "{run: ./publish, if: github.ref == 'refs/heads/main'}",
        "docker compose up -d db && docker run -d redis",
        "docker compose run --rm web pytest",
        "uses: astral-sh/ruff-action@v3",
        "{run: house-rules --strict, working-directory: ./api}",
    )
    files = {
        f"{folder}/workflows/ci.yml": text,
        f"{folder}/workflows/release.yml": workflow("twine upload dist", on="push"),
        f"{folder}/workflows/tidy.yml": workflow("./tidy", on="{pull_request: {types: [closed]}}"),
    }
    assert missing(tmp_path, files) == [
        "docker compose run --rm web pytest",
        "astral-sh/ruff-action",
        "cd api && house-rules --strict",
    ]


@pytest.mark.parametrize(
    ("step", "lint", "covered"),
    [
        ("uv run ruff check app", "ruff check .", True),
        ("ruff format --check .", "ruff check .", False),
        ("python -m mypy app", ".venv/bin/mypy .", True),
        ("pnpm lint", "npm run lint", True),
        ("pnpm lint", "npx eslint . && npx prettier --check .", True),
        ("pnpm lint", "npx eslint .", False),
        ("eslint .", "yarn lint", True),
        ("bash scripts/lint.sh", "flake8 app", True),
        ("make lint", "make test", False),
        ("cd web && npm run lint", "cd app && npm run lint", False),
        ("cd web && npm run lint", "(cd app && npm test) && (cd web && npm run lint)", True),
    ],
)
def test_a_gate_is_recognised_however_it_is_launched(tmp_path, step, lint, covered):
    files = dict.fromkeys(["package.json", "web/package.json", "app/package.json"], PACKAGE)
    files |= {GITHUB: workflow(step), "scripts/lint.sh": "#!/bin/sh\nset -e\n# black .\nflake8 app\n"}
    assert missing(tmp_path, files, lint=[lint]) == ([] if covered else [step])


def test_what_a_commit_hook_runs_is_not_missing_unless_hooks_are_off(tmp_path):
    files = {
        GITHUB: workflow("pre-commit run --all-files", "uv run mypy ."),
        ".pre-commit-config.yaml": "repos: [{repo: local, hooks: [{id: types, entry: mypy}]}]",
    }
    assert missing(tmp_path, files) == []
    assert len(missing(tmp_path, files, hooks=False)) == 2


def test_a_matrix_and_a_called_workflow_are_followed(tmp_path):
    matrix = "strategy: {matrix: {node: [22.x], include: [{task: lint}, {task: types}]}}"
    steps = ["make ${{ matrix.task }}", "{uses: a/setup-node@v4, with: {node-version: '${{ matrix.node }}'}}"]
    files = {
        GITHUB: "on: [push]\njobs: {all: {uses: ./.github/workflows/shared.yml}}",
        ".github/workflows/shared.yml": workflow(*steps, on="workflow_call", job=matrix),
    }
    assert missing(tmp_path, files) == ["make lint", "make types"]
    assert read_ci(project_of(tmp_path, files)).versions == {"node": "22"}


def test_the_tools_that_actions_install_are_known_by_their_series(tmp_path):
    steps = [
        "{uses: actions/setup-python@v5, with: {python-version: '${{ env.PYTHON }}'}}",
        "{uses: actions/setup-node@v4, with: {node-version: lts/iron}}",
        "{uses: oven-sh/setup-bun@v2, with: {bun-version: 1.3.12}}",
        "{uses: pnpm/action-setup@v4, with: {version: 9}}",
        "{uses: astral-sh/setup-uv@v6, with: {version: latest}}",
        "{uses: golangci/golangci-lint-action@v6, with: {version: v1.60}}",
    ]
    project = project_of(tmp_path, {GITHUB: workflow(*steps, job="env: {PYTHON: 3.12.4}")})
    assert read_ci(project).versions == {"python": "3.12", "node": "20", "bun": "1", "pnpm": "9"}


def test_gitlab_jobs_inherit_and_include(tmp_path):
    files = {
        ".gitlab-ci.yml": """
include: [{local: /ci/base.yml}, {template: Security/SAST.gitlab-ci.yml}]
image: python:3.12-slim
.quick: &quick {script: [ruff check .]}
lint: {<<: *quick}
test:
  extends: .python
  script:
    - !reference [.python, migrate]
    - pytest
deploy: {script: ./deploy, only: [tags]}
load: {script: ./load-test, when: manual}
""",
        "ci/base.yml": """
.python:
  services: [{name: "postgres:16"}]
  before_script: [cd api, pip install -r needs.txt]
  migrate: [alembic upgrade head]
""",
    }
    assert missing(tmp_path, files) == ["ruff check .", "cd api && alembic upgrade head", "cd api && pytest"]
    ci = read_ci(project := project_of(tmp_path, files))
    assert (ci.images, ci.versions) == (["postgres:16"], {"python": "3.12"})
    assert installs(project, ci) == ["cd api && pip install -r needs.txt"]


def test_a_workflow_saved_on_windows_reads_the_same(tmp_path):
    assert missing(tmp_path, {GITHUB: "\ufeff" + workflow("make lint").replace("\n", "\r\n")}) == [
        "make lint"
    ]


@pytest.mark.parametrize("path", [GITHUB, ".gitlab-ci.yml"])
@pytest.mark.parametrize(
    "text", ["", "- a", "on: [push]\njobs: [a]", "on: push\njobs: {a: {steps: {run: [1]}, services: 3}}"]
)
def test_a_file_of_the_wrong_shape_has_no_gates(tmp_path, path, text):
    assert missing(tmp_path, {path: text}) == []


def test_a_file_that_is_not_yaml_is_named(tmp_path):
    assert read_ci(project_of(tmp_path, {GITHUB: "jobs: [\n"})).unreadable == [GITHUB]


def test_a_link_out_of_the_project_is_not_read(tmp_path):
    (tmp_path / "private").write_text("mine")
    (root := tmp_path / "project").mkdir()
    (root / "Makefile").symlink_to("../private")
    assert Project(root, frozenset(["Makefile"])).text("Makefile") == ""
