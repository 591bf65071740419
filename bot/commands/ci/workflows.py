"""The steps that GitHub Actions, Gitea Actions and GitLab CI run on a proposed change."""

import io
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import yaml
from dotenv import dotenv_values

from bot.commands.ci.conditions import may_hold
from bot.commands.ci.project import Project, normal_folder, table
from core.workspace.globs import matches
from core.workspace.runtimes.pins import Pin
from core.workspace.runtimes.tools import TOOLS, tool_named

_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_GITLAB = ".gitlab-ci.yml"
_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_EXPRESSION = re.compile(r"\$\{\{\s*([\w.-]+)\s*\}\}")
_NEGATED = re.compile(r"\S+\s*(![=~]\s*\S+|==\s*null)")
"""A condition that rules an occasion out does not wait for it."""
_TO_LATER_STEPS = re.compile(r"""(?m)^\s*(echo|cat) +(["']?)(.+?)\2 *>> *"?\$\{?(?:GITHUB|GITEA)_ENV""")
_GITLAB_OTHER_OCCASION = re.compile(r"CI_COMMIT_TAG|CI_DEFAULT_BRANCH|schedule|^(tags|main|master)$")
_DEPTH = 4
_MOST = 200
"""YAML's aliases can make a small file stand for any number of values."""


@dataclass(frozen=True)
class Step:
    file: str
    script: str = ""
    action: str = ""
    """The ready-made action that it uses, where it has no script."""
    folder: str = ""
    env: dict[str, str] = field(default_factory=dict)
    job: str = ""
    paths: tuple[str, ...] = ()
    """The changes that it runs for, if not all."""


@dataclass
class Ci:
    files: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    """Of the services that jobs start."""
    service_env: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    """For each tool that can be pinned, the first series that a job asks for."""
    unreadable: list[str] = field(default_factory=list)


def read_ci(project: Project) -> Ci:
    ci = Ci()
    workflows = {
        path: _load(project, path, ci) for path in sorted(filter(_WORKFLOW.fullmatch, project.paths))
    }
    events = {path: _events(each.get("on")) for path, each in workflows.items()}
    proposed = [path for path in workflows if {"pull_request", "merge_group"} & events[path].keys()]
    for path in (path for path in workflows if path in proposed or "push" in events[path]):
        if path in proposed or not proposed or _for_any_change(project, events[path]["push"]):
            _read_workflow(project, path, workflows, ci)
    if _GITLAB in project.paths:
        _read_gitlab(project, ci)
    return ci


def _for_any_change(project: Project, push: dict[str, Any]) -> bool:
    """Where pull requests have workflows, one for some branches, or for a version file, tends to publish."""
    paths = _texts(push.get("paths"))
    for_source = not paths or any(matches(path, paths) for path in project.source)
    return for_source and "**" in _texts(push.get("branches", "**"))


def hook_commands(project: Project) -> list[str]:
    """Those that the project's own pre-commit hooks run."""
    repos = _items(_load(project, ".pre-commit-config.yaml", Ci()).get("repos"))
    return _texts([table(hook).get("entry") for repo in repos for hook in _items(table(repo).get("hooks"))])


def _load(project: Project, path: str, ci: Ci) -> dict[str, Any]:
    """Every value stays text, so `on` is no boolean and GitLab's own tags do no harm."""
    try:
        return table(yaml.load(project.text(path), yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        ci.unreadable.append(path)
        return {}


def _items(value: object, depth: int = _DEPTH) -> list[Any]:
    """One value, or those of a list and of the lists in it."""
    if not isinstance(value, list):
        return [value] if value else []
    inner = (item for each in value for item in _items(each, depth - 1)) if depth else ()
    return list(islice(inner, _MOST))


def _texts(value: object) -> list[str]:
    return [item for item in _items(value) if isinstance(item, str)]


def _events(on: object) -> dict[str, dict[str, Any]]:
    """With their filters. Not those that wait for a tag, or for a pull request's closing or labels."""
    events = {name: table(filters) for name, filters in table(on).items()}
    return {name: {} for name in _texts(on)} | {
        name: filters
        for name, filters in events.items()
        if {"opened", "synchronize", "checks_requested"} & set(_texts(filters.get("types", "opened")))
        and ({"branches", "branches-ignore"} & filters.keys() or "tags" not in filters)
    }


def _variables(*tables: object) -> dict[str, str]:
    return {name: text for each in tables for name, text in table(each).items() if isinstance(text, str)}


def _read_workflow(project: Project, path: str, workflows: dict[str, dict[str, Any]], ci: Ci) -> None:
    if path in ci.files or path not in workflows:
        return
    ci.files.append(path)
    workflow = workflows[path]
    paths = tuple(_texts([each.get("paths") for each in _events(workflow.get("on")).values()]))
    for name, written in table(workflow.get("jobs")).items():
        if not _judges(job := table(written)):
            continue
        for called in _texts(job.get("uses")):
            if called.startswith("./"):
                _read_workflow(project, normal_folder(called), workflows, ci)
            else:
                ci.steps.append(Step(path, action=called.partition("@")[0], job=name))
        _note_services(job.get("services"), ci)
        defaults = (table(table(each.get("defaults")).get("run")) for each in (workflow, job))
        usual, matrix = _variables(*defaults), table(table(job.get("strategy")).get("matrix"))
        shared = _variables(workflow.get("env"), job.get("env"))
        for step in islice(_steps(project, job.get("steps"), ci), _MOST):
            given, env = usual | _variables(step), _variables(shared, step.get("env"))
            values, action = _expressions(matrix, env), given.get("uses", "").partition("@")[0]
            env = _filled(env, _expressions({}, env))  # A matrix's values may need what is not here.
            for key, asked in _variables(step.get("with")).items():
                # `node-version` names its tool. A bare `version` is that of the tool in the action's name.
                for tool in re.split("[/-]", action) if key == "version" else [key.removesuffix("-version")]:
                    _note_version(tool, _for_each(asked, values)[0], ci)
            for line in _for_each(f"{given.get('working-directory', '.')}\n{given.get('run', '')}", values):
                folder, _, script = line.partition("\n")
                ci.steps.append(Step(path, script.strip(), action, normal_folder(folder), env, name, paths))
                _note_compose_services(project, ci.steps[-1], ci)
                for program, _, text in _TO_LATER_STEPS.findall(script):
                    shared |= assignments(
                        project.text(normal_folder(folder, text)) if program == "cat" else text
                    )


def _steps(project: Project, written: object, ci: Ci, depth: int = _DEPTH) -> Iterator[dict[str, Any]]:
    """With the steps of the repository's own composite actions in place of those that use them."""
    for step in filter(_judges, map(table, _items(written))):
        used = _variables(step).get("uses", "")
        files = [normal_folder(used, name) for name in ("action.yml", "action.yaml") if used.startswith("./")]
        if not (depth and (file := next((each for each in files if each in project.paths), ""))):
            yield step
            continue
        action = _load(project, file, ci)
        defaults = {
            name: table(each).get("default", "") for name, each in table(action.get("inputs")).items()
        }
        inputs = {f"inputs.{name}": [text] for name, text in _variables(defaults, step.get("with")).items()}
        inputs["github.action_path"] = [used]
        for inner in _steps(project, table(action.get("runs")).get("steps"), ci, depth - 1):
            yield (
                {"working-directory": "."}
                | _filled(inner, inputs)
                | {
                    "with": _filled(inner.get("with"), inputs),
                    "env": _variables(step.get("env")) | _filled(inner.get("env"), inputs),
                }
            )


def _filled(texts: object, values: dict[str, list[str]]) -> dict[str, Any]:
    return {name: _for_each(text, values)[0] for name, text in _variables(texts).items()}


def assignments(text: str) -> dict[str, str]:
    """The values that lines such as `NAME=value` and `export NAME=value` give."""
    lines = "\n".join(re.findall(r"(?m)^(?:export +)?\w+ *=.*", text))
    return _variables(dotenv_values(stream=io.StringIO(lines), interpolate=False))


def _note_services(services: object, ci: Ci) -> None:
    for service in map(table, table(services).values()):
        ci.images += _texts(service.get("image"))
        ci.service_env |= _variables(service.get("env"))


def _note_compose_services(project: Project, step: Step, ci: Ci) -> None:
    if started := re.search(r"docker[ -]compose .*\bup\b", step.script):
        for file in re.findall(r" (?:-f|--file)[ =](\S+)", started[0]) or _COMPOSE_FILES:
            _note_services(_load(project, normal_folder(step.folder, file), Ci()).get("services"), ci)


def _note_version(name: str, version: str, ci: Ci) -> None:
    """Only the series, because CI's choice of a patch release is no pin that a card should doubt over."""
    if (tool := tool_named(name)) in TOOLS and (numbers := Pin(tool, version.partition("-")[0]).numbers):
        ci.versions.setdefault(tool, ".".join(map(str, numbers[: TOOLS[tool].series])))


def _judges(part: dict[str, Any]) -> bool:
    """Whether a job or step runs on a pull request, and can fail it."""
    runs = may_hold(" ".join(_texts(part.get("if"))))
    return runs and not (part.get("environment") or part.get("continue-on-error") == "true")


def _expressions(matrix: dict[str, Any], env: dict[str, str]) -> dict[str, list[str]]:
    """The values of those `${{ }}` expressions that the workflow itself settles."""
    rows = [matrix, *map(table, _items(matrix.get("include")))]
    return {
        "github.sha": ["HEAD"],
        "github.workspace": ["."],
        **{f"env.{name}": [value] for name, value in env.items()},
        **{f"matrix.{name}": _texts([row.get(name) for row in rows]) for row in rows for name in row},
    }


def _for_each(text: str, values: dict[str, list[str]]) -> list[str]:
    """The text with each value of the expressions that it holds."""
    texts = [text]
    for name in dict.fromkeys(_EXPRESSION.findall(text)):
        place = re.compile(rf"\$\{{\{{\s*{re.escape(name)}\s*\}}\}}")
        filled = [value.join(place.split(each)) for each in texts for value in values.get(name, ())]
        texts = filled[:_MOST] or texts
    return texts


def _read_gitlab(project: Project, ci: Ci) -> None:
    jobs: dict[str, Any] = {}
    pending = [_GITLAB]
    while pending:
        if (path := pending.pop().lstrip("/")) in project.paths and path not in ci.files:
            ci.files.append(path)
            jobs = (loaded := _load(project, path, ci)) | jobs
            includes = _items(loaded.get("include"))
            pending += _texts([table(each).get("local", each) for each in includes])
    usual = {name: jobs.get(name) for name in ("before_script", "services", "image")} | table(
        jobs.get("default")
    )
    for name, written in jobs.items():
        job = usual | _inherited(table(written), jobs)
        if name.startswith(".") or not job.get("script") or not _gitlab_judges(job):
            continue
        ci.images += _texts([table(each).get("name", each) for each in _items(job.get("services"))])
        for image in _texts(table(job.get("image")).get("name", job.get("image"))):
            tool, _, tag = posixpath.basename(image).partition(":")
            _note_version(tool, tag, ci)
        env, folder = _variables(jobs.get("variables"), job.get("variables")), ""
        for line in (*_lines(job.get("before_script"), jobs), *_lines(job["script"], jobs)):
            ci.steps.append(Step(_GITLAB, line.strip(), folder=folder, env=env, job=name))
            if moved := re.match(r"cd +([\w./-]+)", line):  # A job's lines share one shell.
                folder = normal_folder(folder, moved[1])
            elif line.startswith("export "):
                env = env | assignments(line)


def _inherited(job: dict[str, Any], jobs: dict[str, Any], depth: int = _DEPTH) -> dict[str, Any]:
    parents = [*(jobs.get(name) for name in _texts(job.get("extends"))), *_items(job.get("<<"))]
    merged: dict[str, Any] = {}
    for each in [*(_inherited(table(parent), jobs, depth - 1) for parent in parents[:_DEPTH] if depth), job]:
        merged |= each | {"variables": _variables(merged.get("variables"), each.get("variables"))}
    return merged


def _lines(script: Any, jobs: dict[str, Any]) -> Iterator[str]:
    for line in script if isinstance(script, list) and not _is_reference(script, jobs) else [script]:
        yield from _texts(table(jobs[line[0]]).get(line[1]) if _is_reference(line, jobs) else line)


def _is_reference(value: object, jobs: dict[str, Any]) -> bool:
    """`!reference [.job, script]`"""
    return isinstance(value, list) and len(value) == 2 and _texts(value) == value and value[0] in jobs


def _gitlab_judges(job: dict[str, Any]) -> bool:
    rules = [rule for rule in map(table, _items(job.get("rules"))) if rule.get("when") != "never"]
    occasions = _texts(job.get("only")) or [" ".join(_texts(rule.get("if"))) for rule in rules]
    wanted = [_NEGATED.sub("", each) for each in occasions]
    elsewhere = wanted and all(
        _GITLAB_OTHER_OCCASION.search(each) and "MERGE_REQ" not in each for each in wanted
    )
    optional = job.get("when") == "manual" or job.get("allow_failure") == "true"
    return not (elsewhere or optional or job.get("environment"))
