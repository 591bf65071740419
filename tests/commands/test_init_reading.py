"""`init` on applications: what it works out from the repository, with a model and without."""

import asyncio
import io
import subprocess
import sys
import zipfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from bot.commands.doctor.workspaces import examine_workspace
from bot.commands.init.guide import init
from bot.settings.loading import SetupError, load_settings
from core.workspace.checks import counter_check
from core.workspace.config import WorkspaceConfig
from tests.commands.test_ci_gates import GITHUB, workflow
from tests.commands.tty import CTRL_C, Tty
from tests.standins.model import Failure, call
from tests.waiting import eventually
from tests.workspace.projects import git, make_repository
from tests.workspace.sandboxes import script

TOKEN = "3f7a9c1e5b2d4f6081a3c5e7092b4d6f8a1c3e50"
PASSING = "import unittest\nclass Sums(unittest.TestCase):\n    def test_it(self): pass\n"
NEEDS_SETUP = {"api/tests/test_a.py": f"import helper\n{PASSING}", "api/tests/test_b.py": PASSING}
TESTS = "cd api && python -m unittest discover -s tests"


@pytest.fixture
def run_init(here, console, pipe_in):
    """With default answers. Returns whether it ended well, the workspace and what was printed."""

    async def run(files, check="", *, model=None):
        make_repository(here / "shop", files)
        models = ["openai/standard", "sk-stand-in-key", "", f"{model.url}/v1"] if model else ["-", "", ""]
        pipe_in(*models, "shop", check)
        verified = await asyncio.to_thread(init, console)
        return verified, load_settings().workspaces["shop"], console.export_text()

    return run


async def test_a_monorepo_with_nothing_at_its_root_gets_a_check_for_each_project(run_init):
    verified, shop, _ = await run_init(
        {
            "package.json": '{"private": true}',
            "apps/api/setup.cfg": "",
            "apps/api/tests/test_a.py": PASSING,
            "apps/web/Makefile": "test:\n\ttest ! -s page.html\n",
            "apps/web/page.html": "",
            "examples/old/Makefile": "test:\n\tfalse\n",
        }
    )
    assert verified and shop.browser
    assert {check.paths: check.command for check in shop.checks} == {
        ("apps/api/**",): "cd apps/api && python -m unittest discover -s tests",
        ("apps/web/**",): "cd apps/web && make test",
    }


async def test_the_lint_and_format_that_a_person_wrote_stay(run_init, here):
    (here / "mastermind.toml").write_text(
        '[workspaces.shop]\nsource = "shop"\nlint = ["echo lint"]\nformat = ["echo format"]\n'
    )
    verified, shop, _ = await run_init({"test_a.py": PASSING, "setup.cfg": ""})
    assert verified and shop.gate_commands == ("echo lint", "echo format")


def wheel_of(module):
    info, packed = f"{module}-1.dist-info", io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        wheel.writestr(f"{module}.py", "")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {module}\nVersion: 1\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    return packed.getvalue()


async def test_with_no_model_ci_gives_the_requirements_the_database_and_the_steps_that_work(run_init):
    job = "services: {db: {image: 'postgres:16', env: {POSTGRES_DB: till}}}"
    query = (
        "import ledger, subprocess\nsubprocess.run(['psql', '-d', 'till', '-c', 'select 1'], check=True)\n"
    )
    steps = [
        "pip install --no-index -r needs/ci.txt",
        "python checks/all.py",
        "python style",
        "licence-audit",
    ]
    files = {
        "needs/ci.txt": "./needs/ledger-1-py3-none-any.whl",
        "needs/ledger-1-py3-none-any.whl": wheel_of("ledger"),
        "checks/all.py": f"{query}{PASSING}unittest.main()",
        "style": "",
        GITHUB: workflow(*steps, job=job),
    }

    verified, shop, said = await run_init(files)

    assert verified and (shop.check, shop.services) == ("python checks/all.py", ("postgres",))
    assert steps[0] in shop.setup
    assert [gate.command for gate in shop.lint] == ["python style"]
    assert f"CI may refuse a green change:\n          licence-audit ({GITHUB})" in said


async def test_with_no_model_a_job_keeps_its_migration_and_gets_examples_for_its_secrets(run_init):
    reads = "import os, subprocess\nsubprocess.run(['psql', '-c', 'table sales'], check=True)\n"
    steps = ["docker compose up -d db", "python migrate.py", "python -m unittest"]
    files = {
        "compose.yml": "services: {db: {image: 'postgres:17'}}",
        ".env.example": "MAIL_PASSWORD=example\nUNUSED=1",
        "migrate.py": "import os\nos.system('psql -c \"create table sales ()\"')",
        "test_a.py": f"{reads}os.environ['MAIL_PASSWORD']\n{PASSING}",
        GITHUB: workflow(*steps, job="env: {MAIL_PASSWORD: '${{ secrets.MAIL }}'}"),
    }

    verified, shop, _ = await run_init(files)

    assert verified and shop.check == "(python migrate.py) && (python -m unittest)"
    assert (shop.services, shop.env) == (("postgres",), {"MAIL_PASSWORD": "example"})


async def test_with_no_model_ci_prepares_its_files_and_its_tests_run_once(run_init):
    steps = ["cp .env.example .env", "python -m unittest", "python list.py", "git diff --exit-code"]
    files = {".env.example": "", "test_a.py": f"open('.env')\n{PASSING}", "list.py": ""}
    verified, shop, said = await run_init(files | {GITHUB: workflow(*steps)})
    assert verified and shop.commands == ("python -m unittest",) and "CI also runs" not in said
    assert shop.lint[0].command.endswith("(python list.py) && (git diff --exit-code)")


async def test_where_ci_runs_no_tests_the_gate_that_notices_broken_source_is_the_check(run_init):
    files = {"app.py": "", "style": "", GITHUB: workflow("python style", "python app.py", "npx cypress run")}
    verified, shop, _ = await run_init(files)
    assert verified and (shop.check, shop.gate_commands) == ("python app.py", ("python style",))


@pytest.mark.parametrize("in_ci", [False, True])
async def test_broken_tests_give_way_to_a_gate_only_if_ci_does_not_run_them(run_init, in_ci):
    steps = ["python app.py", *["make test"] * in_ci]
    files = {"app.py": "", "Makefile": "test:\n\tpython gone.py\n", GITHUB: workflow(*steps)}
    verified, shop, said = await run_init(files)
    assert (verified, shop.check) == ((False, "make test") if in_ci else (True, "python app.py"))
    assert ("`make test` fails, and CI does not run it" in said) is not in_ci


async def test_with_no_model_a_tool_that_a_makefile_downloads_is_a_gate(run_init, tmp_path, monkeypatch):
    script(tmp_path / "uv/bin/uv", '[ -n "$UV_OFFLINE" ] || touch ~/"$3"; test -e ~/"$3"')
    monkeypatch.setenv("PATH", str(tmp_path / "uv/bin"), prepend=":")
    files = {"test_a.py": PASSING, "setup.cfg": "", "Makefile": "lint:\n\tuv tool run ruff check .\n"}
    verified, shop, _ = await run_init(files | {GITHUB: workflow("make lint")})
    assert verified and shop.gate_commands == ("make lint",)


async def test_with_no_model_a_gate_with_old_findings_stays_if_it_would_show_a_new_one(run_init):
    files = {"test_a.py": PASSING, "setup.cfg": "", "shop/old.py": "(", "shop/fine.py": ""}
    files |= {
        "audit.py": "import absent",
        GITHUB: workflow("python -m compileall -q shop", "python audit.py"),
    }
    verified, shop, said = await run_init(files)
    assert verified and shop.gate_commands == ("python -m compileall -q shop",)
    assert "Only new findings count." in said


async def test_with_no_model_cis_tests_are_the_check_though_one_already_fails(run_init):
    tests = f"{PASSING}    def test_more(self): pass\n    def test_old(self): self.fail()\nunittest.main()"
    verified, shop, _ = await run_init({"checks/all.py": tests, GITHUB: workflow("python checks/all.py")})
    assert verified and shop.check == "python checks/all.py"


async def test_a_check_that_hangs_on_garbled_source_does_not_hold_init_up(run_init, monkeypatch):
    monkeypatch.setattr(counter_check, "LEAST_PATIENCE", 1)
    verified, _, _ = await run_init({"shop.py": ""}, "python shop.py || sleep 9999")
    assert verified


async def test_a_check_that_cannot_fail_is_refused(run_init, model):
    model.script(*(call("propose", checks=[{"command": each}]) for each in ("echo ok", "python app.py")))
    verified, shop, _ = await run_init({"app.py": ""}, model=model)
    assert "FAIL: The check passes even with the source garbled: echo ok" in model.requests[1].text
    assert verified and shop.check == "python app.py"


async def test_doctor_tries_a_hook_that_only_the_clone_has(here):
    make_repository(here / "shop", {"app.py": ""})
    (hook := here / "shop/.git/hooks/pre-commit").parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\n")
    hook.chmod(0o755)
    shop = WorkspaceConfig(source=str(here / "shop"), check="true")
    *_, last = [each async for each in examine_workspace(load_settings(), shop)]
    assert last.text == "The hook runs: .git/hooks/pre-commit"


async def test_doctor_names_a_hook_that_cannot_run(here):
    make_repository(here / "shop", {"app.py": "", ".husky/pre-commit": "no-such-tool"})
    shop = WorkspaceConfig(source=str(here / "shop"), check="true")
    *_, hook = [each async for each in examine_workspace(load_settings(), shop)]
    assert hook.grade == "warn" and "The hook cannot run" in hook.text and "no-such-tool" in hook.text


async def test_doctor_tries_each_gate_and_names_those_that_only_ci_runs(here):
    make_repository(here / "shop", {"style": "", GITHUB: workflow("python style", "licence-audit")})
    shop = WorkspaceConfig(source=str(here / "shop"), check="true", lint=["python style", "no-such-linter"])
    *_, passes, missing, only_ci = [each async for each in examine_workspace(load_settings(), shop)]
    assert (passes.grade, missing.grade, only_ci.grade) == ("ok", "FAIL", "warn")
    assert "The gate cannot start: no-such-linter" in missing.text
    assert f"licence-audit ({GITHUB})" in only_ci.text and "style" not in only_ci.text


async def test_what_would_spoil_every_card_is_named(run_init):
    job = "env: {SECRET_KEY: secret_key}"
    files = {
        "test_a.py": PASSING,
        "app.py": "secret_key = None",
        ".husky/pre-commit": "no-such-tool",
        GITHUB: workflow("python -m unittest", job=job),
    }
    _, _, said = await run_init(files)
    assert "The hook cannot run" in said and "The source has the value of SECRET_KEY" in said


@pytest.mark.parametrize(
    ("files", "check", "cause"),
    [
        ({"web/package.json": "{}"}, "", "Proposed settings\nNone."),
        (NEEDS_SETUP, TESTS, "cannot load some of its tests"),
        (
            {"test_a.py": PASSING + "    def test_b(self): 1 / 0\n    def test_c(self): 1 / 0\n"},
            "",
            "Most tests fail with nothing changed (2 of 3)",
        ),
    ],
    ids=["no check", "tests that do not load", "tests that mostly fail"],
)
async def test_it_never_ends_quietly_without_a_working_check(run_init, files, check, cause):
    verified, _, said = await run_init(files, check)
    assert not verified and cause in said and "has no check that was seen to work" in said


async def test_the_model_reads_sees_each_trial_and_corrects_its_proposal(run_init, model):
    checks = [{"command": TESTS, "paths": ["api/**"]}]
    model.script(
        call("read_file", path="api/needs/helper.py"),
        call("propose", checks=checks, env=["OPENAI_API_KEY=sk-stand-in-key"]),
        call("propose", checks=checks),
        call(
            "propose",
            setup="cp api/needs/helper.py api/tests",
            checks=checks,
            lint=[{"command": "python style"}],
            env=["MODE=a b"],
        ),
    )
    files = {"api/needs/helper.py": "# a helper", "style": "", GITHUB: workflow(TESTS, "python style")}

    verified, shop, said = await run_init(NEEDS_SETUP | files, model=model)

    assert verified and "CI also runs" not in said
    assert (shop.setup, shop.env) == ("cp api/needs/helper.py api/tests", {"MODE": "a b"})
    opening, read, refused, failed = model.requests
    assert opening.tools == ["list_files", "read_file", "search", "propose"]
    assert "run: python style" in opening.text and "# a helper" in read.text
    assert "cannot hold a secret" in refused.text
    assert "No module named 'helper'" in failed.text and "CI also runs: python style" in failed.text
    assert "Proposals left: 2" in failed.text


async def test_the_model_may_raise_a_limit_that_a_trial_hit(run_init, model, here):
    (here / "mastermind.toml").write_text('[workspaces.shop]\nsource = "shop"\ntimeout = "1s"\n')
    checks = [{"command": "sleep 2"}]
    model.script(call("propose", checks=checks), call("propose", checks=checks, timeout_minutes=2))
    verified, shop, _ = await run_init({"a.txt": ""}, model=model)
    assert "Stopped at the time limit of 1 s" in model.requests[1].text
    assert verified and shop.timeout == timedelta(minutes=2)


async def test_a_check_that_barely_ends_in_time_gets_more(run_init, here):
    (here / "mastermind.toml").write_text('[workspaces.shop]\nsource = "shop"\ntimeout = "7s"\n')
    verified, shop, _ = await run_init({"a.txt": ""}, "sleep 2")
    assert verified and shop.timeout >= timedelta(minutes=1)


async def test_after_two_retries_the_first_proposal_is_tried(run_init, model):
    model.script(*(call("propose", checks=[{"command": f"exit {status}"}]) for status in (1, 2, 3, 4)))
    verified, shop, _ = await run_init({"test_a.py": PASSING}, model=model)
    assert (verified, shop.check, len(model.requests)) == (True, "python -m unittest discover", 3)


async def test_a_model_that_cannot_be_used_is_explained_and_done_without(run_init, model):
    model.script(Failure(401, "Incorrect API key"))
    verified, shop, said = await run_init({"test_a.py": PASSING}, model=model)
    assert verified and shop.check == "python -m unittest discover" and "The model could not finish" in said


async def test_a_check_that_was_written_before_is_tried_again(here, console, pipe_in):
    make_repository(here / "shop", {"a.txt": ""})
    Path("mastermind.toml").write_text(
        text := 'workspace = "a"\n[workspaces.a]\nsource = "shop"\ncheck = "false"'
    )
    pipe_in("-")
    assert not await asyncio.to_thread(init, console)
    assert Path("mastermind.toml").read_text() == text


async def test_the_old_check_stays_and_is_tried_when_a_fresh_reading_is_declined(here):
    make_repository(here / "shop", {"test_a.py": PASSING})
    Path("mastermind.toml").write_text(
        text := 'workspace = "a"\n[workspaces.a]\nsource = "shop"\ncheck = "python -m unittest test_a"'
    )
    dialogue = [
        *[("Model [", "-"), ("Strong model", ""), ("URL of", ""), ("Repository", ""), ("checks a", "")],
        *[("again?", "y"), ("Slack up", ""), ("Discord up", ""), ("these settings?", "n")],
        ("other commands?", "n"),
    ]
    async with Tty("init") as tty:
        for question, answer in dialogue:
            await tty.expect(question)
            tty.type(f"{answer}\n")
        await tty.expect("Trying its commands")
        assert await tty.process.wait() == 0
    assert Path("mastermind.toml").read_text() == text


async def test_a_piped_token_is_never_written_down_as_a_command(run_init):
    with pytest.raises(SetupError, match="holds a token") as refusal:
        await run_init({"a.txt": ""}, TOKEN)
    assert TOKEN not in str(refusal.value) and not Path("mastermind.toml").exists()


async def test_at_a_terminal_a_token_is_no_address_and_a_person_confirms(here):
    make_repository(here / "shop", {"test_a.py": PASSING})
    git(here / "shop", "remote", "add", "origin", "https://git.example/team/shop.git")
    dialogue = [
        *[("Model [", "-"), ("Strong model", ""), ("URL of", ""), ("Repository", "shop"), ("checks a", "")],
        *[("a Gitea", "y"), ("web address", TOKEN), ("web address", "https://shorttoken")],
        *[("web address", "-"), ("Slack up", ""), ("Discord up", ""), ("Use these settings?", "n")],
        *[("other commands?", "y"), ("installs", ""), ("checks a", "exit 3"), ("other commands?", "")],
    ]
    async with Tty("init") as tty:
        for question, answer in dialogue:
            await tty.expect(question)
            tty.type(f"{answer}\n")
        assert await tty.process.wait() == 1
    written = Path("mastermind.toml").read_text() + Path(".env").read_text()
    assert "exit 3" in written and TOKEN not in written and "shorttoken" not in written


async def test_ctrl_c_ends_a_trial_and_keeps_the_answers(here):
    make_repository(here / "shop", {"a.txt": ""})
    async with Tty("init") as tty:
        tty.type("-\n\n\nshop\nsleep 87\n\n\n")
        sleeper = await eventually(
            lambda: [one for one in psutil.Process(tty.process.pid).children(True) if _is_sleep(one)], 60
        )
        tty.type(CTRL_C)
        await tty.expect("has no check that was seen to work")
        assert await tty.process.wait() == 1
    await eventually(lambda: not any(map(_is_sleep, sleeper)))
    assert load_settings().workspaces["shop"].check == "sleep 87"


def _is_sleep(process):
    with suppress(psutil.Error):
        return process.cmdline() == ["sleep", "87"]


def test_the_first_question_waits_for_no_heavy_library(here):
    script = """
import sys
from bot import cli
class Input:
    isatty = bool
    def readline(self):
        sys.exit(f"Loaded: {sorted({'litellm', 'docket', 'mcp', 'discord'} & sys.modules.keys())}")
sys.stdin = Input()
cli.app(["init"])
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Model [" in ran.stdout and ran.stderr == "Loaded: []\n"
