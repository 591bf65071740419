"""Which steps of a project's CI are gates, and whether a workspace runs them."""

import json

import pytest

from bot.commands.ci.gates import missing_gates, preparations
from bot.commands.ci.project import Project
from bot.commands.ci.workflows import read_ci
from bot.commands.init.first_proposal import first_proposal, setup_of_ci
from core.workspace.config import WorkspaceConfig
from tests.workspace.projects import write

GITHUB = ".github/workflows/ci.yml"
PACKAGE = '{"scripts": {"lint": "eslint . && prettier --check .", "test": "vitest"}}'
MAKEFILE = (
    "PY ?= python\ndeps:\n\t$(PY) -m pip install six\nlint: types # all\n\t@$(PY) -m flake8\ntypes:\n\tmypy\n"
)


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
        f"{folder}/workflows/release.yml": workflow("twine upload dist", on="{push: {branches: [main]}}"),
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
        ("npm --prefix web run lint", "cd web && npm run lint", True),
        ("npm test --workspaces", "npm test", False),
        ("pnpm --filter web lint", "pnpm --filter app lint", False),
        ("make test lint", "make test", False),
        ("make lint", "python -m flake8 && mypy", True),
        ("make lint", "flake8", False),
        ("pytest", "pytest app", False),
        ("pytest web", "pytest app", False),
        ("node scripts/rules.js", "node --test", False),
        ("ruff check", "ruff check || true", False),
        ("ruff check || true", "mypy", True),
        ("cd app && ! git grep TODO", "mypy", False),
        ("uv tool run ruff check", "mypy", False),
        ("uv tool run ruff check", "uvx ruff check", True),
        ("uv tool install ruff", "mypy", True),
        ("turbo run lint", "turbo run test", False),
        ("turbo run lint", "turbo run test lint", True),
        ("tox -e lint", "tox -e py", False),
        ("nx affected --target=lint", "nx affected --target=test", False),
        ("pytest -m slow --cov app", "pytest", True),
        ("go mod tidy -diff", "go test ./...", False),
        ('if [ -n "$(gofmt -l .)" ]; then exit 1; fi', "go test ./...", False),
        ("go tool staticcheck ./...", "go vet ./...", False),
        ("uv run --extra dev mypy", "uv run --extra dev ruff check", False),
        ("uvx --from mypy==1.9 mypy", "uv run --group types mypy", True),
        ("python -W error -m mypy", "python -W error -m flake8", False),
    ],
)
def test_a_gate_is_recognised_however_it_is_launched(tmp_path, step, lint, covered):
    files = dict.fromkeys(["package.json", "web/package.json", "app/package.json"], PACKAGE)
    files |= {GITHUB: workflow(step), "scripts/lint.sh": "#!/bin/sh\nset -e\n# black .\nflake8 app\n"}
    files |= {"Makefile": MAKEFILE, "scripts/rules.js": ""}
    assert missing(tmp_path, files, lint=[lint]) == ([] if covered else [step])


@pytest.mark.parametrize(
    "makefile",
    [
        "all: deps test\n\tfind . -name '*.sh' -exec shellcheck {} +\n",
        "include lint.mk\nall: deps lint\n",
        "GOALS = test lint\nall: $(GOALS)\nlint:\n\tflake8\n",
        "all: test lint\nlint style:\n\tflake8\n",
        "all:\n\tpytest\nifdef CI\n\tflake8\nendif\n",
    ],
)
def test_a_goal_is_not_taken_for_the_part_of_it_that_is_easy_to_read(tmp_path, makefile):
    files = {
        "Makefile": f"{makefile}deps:\n\tpip install six\ntest:\n\tpytest\n",
        GITHUB: workflow("make all"),
    }
    assert missing(tmp_path, files, check="pytest") == ["make all"]


@pytest.mark.parametrize(
    ("steps", "judged"),
    [
        (["go mod tidy && git diff --exit-code"], "(go mod tidy && git diff --exit-code)"),
        (["npm ci && gen && git diff --quiet"], "(gen && git diff --quiet)"),
        (["npx gen@latest", "fmt", "git diff --quiet"], "(npx gen@latest) && (fmt) && (git diff --quiet)"),
        (["npm ci", "gen", "fmt", "git diff --quiet"], "(gen) && (fmt) && (git diff --quiet)"),
        (
            ["gen", "git add -A", "git diff-index --quiet HEAD"],
            "(gen) && (git add -A) && (git diff-index --quiet HEAD)",
        ),
        (
            ["gen", "git diff --check", "fmt", "git --no-pager diff --quiet"],
            "(fmt) && (git --no-pager diff --quiet)",
        ),
    ],
)
def test_a_question_to_git_judges_all_that_was_written_since_the_last(tmp_path, steps, judged):
    assert missing(tmp_path, {GITHUB: workflow(*steps)})[-1].partition(" && ")[2] == judged


def test_a_later_gate_makes_its_own_files(tmp_path):
    steps = ["mypy", "mkdir reports && flake8 --output-file reports/style"]
    assert missing(tmp_path, {GITHUB: workflow(*steps)}) == steps


@pytest.mark.parametrize(
    ("push", "judges"),
    [
        ("{paths: [VERSION]}", False),
        ("{paths: ['**.py']}", True),
        ("{branches-ignore: [pages], tags: ['v*']}", True),
    ],
)
def test_a_workflow_for_pushes_is_a_gate_if_any_change_to_the_source_starts_it(tmp_path, push, judges):
    files = {"VERSION": "", "shop.py": "", GITHUB: workflow("mypy")}
    files[".github/workflows/push.yml"] = workflow("audit", on=f"{{push: {push}}}")
    assert missing(tmp_path, files, lint=["mypy"]) == ["audit"] * judges


def test_a_script_at_the_root_does_not_stand_for_one_of_the_same_name_in_a_folder(tmp_path):
    files = {"package.json": PACKAGE, "web/package.json": '{"scripts": {"lint": "tsc"}}'}
    files[GITHUB] = workflow(step := "cd web && npm run lint")
    assert missing(tmp_path, files, lint=["npm run lint"]) == [step]


@pytest.mark.parametrize(
    ("condition", "runs"),
    [
        ("github.ref != 'refs/heads/main'", True),
        ("${{ !cancelled() }}", True),
        ("success() || failure()", True),
        ("!startsWith(github.ref, 'refs/tags/')", True),
        ("github.event_name == 'pull_request'", True),
        ("github.event_name != 'pull_request'", False),
        ("github.event_name == 'push' || github.event.pull_request.draft != true", True),
        ("github.event_name != 'pull_request' || github.actor != 'robot'", True),
        ("needs.changes.outputs.py == 'true' || github.ref == 'refs/heads/main'", True),
        ("(inputs.a || contains(inputs.b, 'c')) && github.ref == 'refs/heads/main'", False),
        ("${{ always() && (github.event_name == 'push' || failure()) }}", False),
        ("!(github.event_name == 'push')", True),
    ],
)
def test_a_condition_that_rules_out_another_occasion_still_lets_a_gate_run(tmp_path, condition, runs):
    assert missing(tmp_path, {GITHUB: workflow("mypy", job=f'if: "{condition}"')}) == ["mypy"] * runs


def test_gates_in_actions_other_repositories_and_workflows_for_every_push_are_found(tmp_path):
    action = """
inputs: {node: {default: '20'}, rules: {default: lax}}
runs:
  steps:
    - {uses: actions/setup-node@v4, with: {node-version: '${{ inputs.node }}'}}
    - run: npm ci
    - run: house-rules ${{ inputs.rules }}
"""
    files = {
        GITHUB: workflow("{uses: ./.github/actions/all, with: {rules: strict}}"),
        ".github/actions/all/action.yml": action,
        ".github/workflows/org.yml": "on: pull_request\njobs: {a: {uses: org/ci/.github/workflows/a.yml@v1}}",
        ".github/workflows/types.yml": workflow("mypy", on="push"),
    }
    assert missing(tmp_path, files) == ["house-rules strict", "org/ci/.github/workflows/a.yml", "mypy"]
    ci = read_ci(project := project_of(tmp_path, files))
    assert (ci.versions, preparations(project, ci)) == ({"node": "20"}, ["npm ci"])


def test_what_a_step_prepares_is_told_from_what_it_judges(tmp_path):
    steps = [
        "make deps",
        "cp built/elsewhere.zip .",
        'echo "MODE=a b" >> $GITHUB_ENV',
        '"cd api\\nmv .env.example .env\\nnpm ci && eslint ."',
        "mkdir reports",
    ]
    files = {GITHUB: workflow(*steps), "Makefile": MAKEFILE, "api/.env.example": ""}
    assert missing(tmp_path, files) == ["cd api && eslint ."]
    ci = read_ci(project := project_of(tmp_path, files))
    assert preparations(project, ci) == ["make deps", "cd api && cp -r .env.example .env && npm ci"]
    assert ci.steps[-1].env == {"MODE": "a b"}


def test_a_text_of_several_lines_stays_as_it_is(tmp_path):
    script = "python -c '\nimport shop\n' && mypy"
    assert missing(tmp_path, {GITHUB: workflow(json.dumps(script))}) == [f"set -e\n{script}"]


@pytest.mark.parametrize(
    ("files", "setup", "version"),
    [
        ({"test_a.py": "", "poetry.lock": ""}, "poetry install", "poetry=2"),
        ({"api/test_a.py": "", "api/pyproject.toml": "", "uv.lock": ""}, "(cd api && uv sync)", "uv=0"),
        ({"package.json": PACKAGE, "bun.lock": ""}, "bun install --frozen-lockfile", "bun=1"),
        ({GITHUB: workflow("uvx ruff check")}, "", "uv=0"),
    ],
)
def test_a_package_manager_is_installed_where_the_host_lacks_it(tmp_path, monkeypatch, files, setup, version):
    project = project_of(tmp_path, files)
    for found, versions in ((None, (version,)), ("/bin/it", ())):
        monkeypatch.setattr("shutil.which", lambda _, found=found: found)
        proposal = first_proposal(project, read_ci(project))
        assert (proposal.setup, proposal.versions) == (setup, versions)


@pytest.mark.parametrize(
    ("more", "first"),
    [
        ({}, "corepack install -g pnpm@8"),
        (
            {GITHUB: workflow("{uses: pnpm/action-setup@v4, with: {version: 9}}")},
            "corepack install -g pnpm@9",
        ),
        (
            {"package.json": '{"packageManager": "pnpm@8.1.0", "scripts": {"test": "jest"}}'},
            "corepack enable",
        ),
    ],
)
def test_an_undeclared_pnpm_is_cis_or_else_the_lock_files(tmp_path, monkeypatch, more, first):
    monkeypatch.setattr("shutil.which", lambda program: program != "pnpm" and program)
    lock = "lockfileVersion: '6.0'\n" + "#\n" * 1_000_000
    project = project_of(tmp_path, {"package.json": PACKAGE, "pnpm-lock.yaml": lock} | more)
    assert first_proposal(project, read_ci(project)).setup.split(" && ")[0] == first


def test_cis_own_install_gets_the_pnpm_that_an_action_gives_it(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda program: program != "pnpm" and program)
    files = {"package.json": '{"packageManager": "pnpm@10.1.0"}'}
    files[GITHUB] = workflow("uses: pnpm/action-setup@v4", "pnpm install", "pnpm exec tsc")
    project = project_of(tmp_path, files)
    assert setup_of_ci(project, read_ci(project)) == "corepack enable && (pnpm install)"


def test_cis_own_pnpm_takes_the_place_of_corepacks(tmp_path):
    project = project_of(tmp_path, {GITHUB: workflow("npm i -g pnpm@8", "pnpm exec tsc")})
    assert setup_of_ci(project, read_ci(project), "corepack enable").endswith("(npm i -g pnpm@8 --force)")


def test_a_job_that_cannot_be_run_prepares_no_files_and_is_named(tmp_path):
    files = {"a.lock": "", GITHUB: workflow("cp a.lock b.lock", "uses: cypress-io/github-action@v6")}
    assert missing(tmp_path, files) == ["cypress-io/github-action"]
    project = project_of(tmp_path, files)
    assert preparations(project, read_ci(project)) == []


def test_a_folder_is_judged_for_the_shared_files_that_its_workflow_waits_for(tmp_path):
    on = "{pull_request: {paths: [web/**, shared/**, .github/**]}}"
    project = project_of(tmp_path, {GITHUB: workflow("{run: tsc, working-directory: web}", on=on)})
    assert first_proposal(project, read_ci(project)).lint[0].paths == ("web/**", "shared/**")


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
    assert setup_of_ci(project, read_ci(project)) == "corepack install -g pnpm@9 && corepack enable"


def test_gitlab_jobs_inherit_and_include(tmp_path):
    files = {
        ".gitlab-ci.yml": """
include: [{local: /ci/base.yml}, {template: Security/SAST.gitlab-ci.yml}]
image: python:3.12-slim
.quick: &quick {script: [ruff check .]}
lint: {<<: *quick, rules: [{if: $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == $CI_DEFAULT_BRANCH}]}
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
  before_script: [cd api, export MODE=test, pip install -r needs.txt]
  migrate: [alembic upgrade head]
""",
    }
    assert missing(tmp_path, files) == ["ruff check .", "cd api && alembic upgrade head", "cd api && pytest"]
    ci = read_ci(project := project_of(tmp_path, files))
    assert (ci.images, ci.versions) == (["postgres:16"], {"python": "3.12"})
    assert ci.steps[-1].env == {"MODE": "test"}
    assert preparations(project, ci) == ["cd api && pip install -r needs.txt"]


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
