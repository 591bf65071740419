import shutil
from pathlib import Path

import pytest

from core.flow.evidence import CheckVerdict, new_failures, verdict_of
from core.workspace.sandbox import Sandbox, Unconfined
from tests.workspace.projects import (
    OTHER_THREAD,
    THREAD,
    borrow,
    changed,
    commit,
    make_repository,
    start,
    tool,
    write,
)

PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
FAILED_CASE = '<testsuite><testcase classname="c" name="t"><failure/></testcase></testsuite>'


class Counting:
    """A real sandbox that remembers its jobs."""

    def __init__(self, sandbox):
        self._sandbox, self.jobs = sandbox, []

    def __getattr__(self, name):
        return getattr(self._sandbox, name)

    async def run(self, job):
        self.jobs.append(job)
        return await self._sandbox.run(job)

    @property
    def setups(self):
        return sum(job.reach.public for job in self.jobs)


@pytest.fixture
def sandbox(confining):
    return Counting(confining)


async def test_a_pass_runs_once_and_a_failure_twice_with_the_base_shared(workspace_on, repository, sandbox):
    settings = {"check": "grep 'b = 1' src/b.py", "sandbox": sandbox}
    copy = await start(workspace_on(repository, **settings), {"c.txt": "c"})
    assert verdict_of(await copy.check()) == verdict_of(await copy.check()) == CheckVerdict.PASSED
    assert len(sandbox.jobs) == 1

    write(copy.root, {"src/b.py": "b = 2\n"})
    work = await copy.snapshot()
    assert verdict_of(await copy.check()) == CheckVerdict.BROKEN
    assert await copy.snapshot() == work

    restarted = await start(workspace_on(repository, **settings), earlier=work)
    other = await start(workspace_on(repository, **settings), {"src/b.py": ""}, thread=OTHER_THREAD)
    assert verdict_of(await restarted.check()) == verdict_of(await other.check()) == CheckVerdict.BROKEN
    assert len(sandbox.jobs) == 1 + 3 * 2 + 2


async def test_what_a_check_writes_is_undone(workspace_on, repository):
    copy = await start(workspace_on(repository, check="echo x > a.txt; touch made; rm c.txt"), {"c.txt": "c"})
    await copy.check()
    assert await changed(copy) == {"c.txt": "added"}


@pytest.mark.parametrize(
    "stray", ["out/ops.py", "src/x.log", "node_modules/m.js", "empty/", "deps/added", "deps/deep/added"]
)
async def test_a_check_cannot_rest_on_what_no_delivery_holds(workspace_on, repository, sandbox, stray):
    check = f"test -e deps/deep && test -e .attachments/a && test ! -e {stray}"
    workspace = workspace_on(repository, setup="mkdir -p deps/deep", check=check, sandbox=sandbox)
    copy = await borrow(workspace, THREAD, (await workspace.begin(THREAD, None)).work, {"a": b"a"})
    assert "status 0" in await copy.run(f"touch c.txt; mkdir -p $(dirname {stray}x) && touch {stray}")
    assert verdict_of(await copy.check()) == CheckVerdict.PASSED
    assert sandbox.setups == 1


async def test_a_check_sees_dependencies_as_setup_left_them(workspace_on, repository):
    workspace = workspace_on(repository, setup="mkdir deps; echo 1 > deps/m", check="grep 2 deps/m")
    copy = await start(workspace, {"c.txt": "c"})
    assert "status 0" in await copy.run("echo 2 > deps/m")
    assert not (await copy.check()).after.passed


async def test_reopening_drops_stray_files_but_not_dependencies(workspace_on, repository):
    copy = await start(workspace := workspace_on(repository, setup="mkdir out; touch out/dep"))
    work = await copy.snapshot()
    assert "status 0" in await copy.run("mkdir .attachments; touch x.log .attachments/planted")
    await borrow(workspace, THREAD, work, {"a": b"a"})
    paths = ("x.log", ".attachments/planted", ".attachments/a", "out/dep")
    assert [path for path in paths if (copy.root / path).exists()] == [".attachments/a", "out/dep"]


async def test_plain_pytest_tells_old_failures_from_new_ones(workspace_on, repository):
    tests = "def test_old(): assert False\ndef test_b(): assert open('src/b.py').read() == 'b = 1\\n'\n"
    commit(repository, {"test_it.py": tests, "test_unloadable.py": "import missing\n"})
    copy = await start(workspace_on(repository, check=PYTEST), {"c.txt": "c"})
    assert verdict_of(await copy.check()) == CheckVerdict.OLD_FAILURES

    write(copy.root, {"src/b.py": "b = 2\n"})
    assert new_failures(await copy.check()) == ("test_it::test_b",)


@pytest.mark.parametrize("place", ['"$MASTERMIND_JUNIT"', "out/TEST-c.xml"])
async def test_a_report_is_read_where_it_is_written_and_never_twice(workspace_on, repository, place):
    check = f"mkdir -p out; test -e silent || echo '{FAILED_CASE}' > {place}; false"
    copy = await start(workspace_on(repository, check=check), {"c.txt": "c"})
    assert (await copy.check()).after.failures == ("c::t",)

    write(copy.root, {"silent": ""})
    result = await copy.check()
    assert result.after.failures is None
    assert verdict_of(result) == CheckVerdict.BROKEN


async def test_checks_are_chosen_by_path_and_judged_apart(workspace_on, repository):
    checks = [
        {"paths": ["web/**"], "command": "false"},
        {"paths": ["**/*.py"], "command": "test ! -e bad.py"},
    ]
    copy = await start(workspace_on(repository, check="true", checks=checks), {"good.py": ""})
    assert (await copy.check()).command == "test ! -e bad.py"
    write(copy.root, {"notes.md": ""})
    assert (await copy.check()).command == "test ! -e bad.py; true"
    write(copy.root, {"web/a/b.js": ""})
    assert verdict_of(await copy.check()) == CheckVerdict.RED_BEFORE_AND_AFTER
    write(copy.root, {"bad.py": ""})
    assert verdict_of(await copy.check()) == CheckVerdict.BROKEN


@pytest.mark.parametrize(
    ("settings", "why", "detail"),
    [
        ({}, "no_check", ""),
        ({"check": "true", "sandbox": Sandbox(None)}, "no_sandbox", ""),
        ({"check": "no-such-program"}, "cannot_start", "not found"),
        ({"check": "true", "setup": "echo no registry; false"}, "cannot_start", "no registry"),
        ({"check": "true", "setup": "true", "lock_files": ["c.*"]}, "dependencies", "c.txt"),
        (
            {"check": "true", "services": [{"command": "echo $((6*7)); false", "ready": "false"}]},
            "cannot_start",
            "42",
        ),
        (
            {
                "check": "true",
                "timeout": 3,
                "services": [{"command": "sleep 9", "ready": "test -e x"}],
            },
            "cannot_start",
            "did not get ready",
        ),
    ],
)
async def test_an_unverified_change_says_why(workspace_on, repository, settings, why, detail):
    copy = await start(workspace_on(repository, **settings))
    assert (await copy.check()).why == "no_changes"
    write(copy.root, {"c.txt": "c"})
    result = await copy.check()
    assert result.why == why and detail in result.text


@pytest.mark.parametrize("status", [0, 1])
async def test_a_change_that_stops_the_check_from_starting_is_broken(workspace_on, repository, status):
    commit(repository, {"check.sh": f"exit {status}"})
    copy = await start(workspace_on(repository, check="sh check.sh"), {"check.sh": "no-such-program"})
    assert verdict_of(await copy.check()) == CheckVerdict.BROKEN


async def test_a_check_that_hangs_fails_at_the_time_limit(workspace_on, repository):
    copy = await start(workspace_on(repository, check="test ! -e c || sleep 60", timeout=1), {"c": ""})
    assert "time limit of 1 s" in (await copy.check()).after.output


async def test_one_thread_cannot_alter_the_setup_that_others_get(workspace_on, repository, sandbox):
    commit(repository, {"requirements.txt": "v1"})
    setup = "mkdir deps && cat requirements.txt src/*.py > deps/all"
    workspace = workspace_on(repository, setup=setup, setup_on_change=True, sandbox=sandbox)
    first = await start(workspace, {"src/b.py": "altered"})
    assert sandbox.setups == 0
    assert "v1b = 1" in await tool(first, "run", command="cat deps/all; echo altered > deps/all")
    assert await changed(first) == {"src/b.py": "modified"}

    second = await start(workspace, thread=OTHER_THREAD)
    assert "v1b = 1" in await tool(second, "run", command="cat deps/all; rm -r deps")
    assert "v1b = 1" in await tool(second, "run", command="cat deps/all")
    assert sandbox.setups == 1

    for copy, expected in ((first, "v2altered"), (second, "v2b = 1")):
        write(copy.root, {"requirements.txt": "v2"})
        assert expected in await tool(copy, "run", command="cat deps/all")


async def test_checking_the_base_really_runs_setup_and_every_check(workspace_on, repository, sandbox):
    checks = [{"paths": ["web/**"], "command": "test -e installed"}]
    workspace = workspace_on(
        repository, setup="touch installed", check="test ! -e c", checks=checks, sandbox=sandbox
    )
    copy = await start(workspace, {"c": ""})
    for _ in range(2):
        result = await copy.check_base()
        assert (result.command, result.after.passed) == ("test ! -e c; test -e installed", True)
    assert sandbox.setups == 2


INSTALL = """
import pathlib, sys, sysconfig
pathlib.Path(sysconfig.get_path("purelib"), "app.pth").write_text(str(pathlib.Path("src").absolute()))
script = pathlib.Path(".venv/bin/run-tests")
script.write_text(f"#!{sys.executable}\\nimport unittest\\nunittest.main(None)\\n")
script.chmod(0o755)
"""
SERVER_TEST = """
import sys, os, unittest, urllib.request, app
class Served(unittest.TestCase):
    def test_it(self):
        self.assertEqual(sys.prefix, os.path.abspath(".venv"))
        port = open(os.environ["TMPDIR"] + "/port").read()
        self.assertEqual(urllib.request.urlopen(f"http://127.0.0.1:{port}/page").read(), app.PAGE)
"""
SERVER = """
import http.server, os
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
with open(os.environ["TMPDIR"] + "/port", "w") as file:
    file.write(str(server.server_port))
server.serve_forever()
"""


@pytest.mark.parametrize("moves", [False, True], ids=["best sandbox", "each copy at its own path"])
async def test_a_python_project_with_a_venv_and_a_server_is_verified(
    workspace_on, tmp_path, confining, moves
):
    sandbox = Counting(Sandbox(Unconfined()) if moves else confining)
    files = {"install.py": INSTALL, "server.py": SERVER, "test_app.py": SERVER_TEST}
    workspace = workspace_on(
        make_repository(tmp_path / "python", files | {"page": "hi", "src/app.py": "PAGE = b''"}),
        setup="python -m venv --without-pip .venv && .venv/bin/python install.py",
        services=[{"command": "python server.py", "ready": 'test -s "$TMPDIR/port"'}],
        check="run-tests",
        network=not sandbox.has_own_loopback,  # it has no loopback of its own
        sandbox=sandbox,
    )
    fixed = await (await start(workspace, {"src/app.py": "PAGE = b'hi'"})).check()
    wrong = await (await start(workspace, {"src/app.py": "PAGE = b'ho'"}, thread=OTHER_THREAD)).check()

    assert verdict_of(fixed) == CheckVerdict.PASSED, fixed
    assert "b'hi' != b'ho'" in wrong.after.output
    assert sum("install.py" in job.command for job in sandbox.jobs) == 1


@pytest.mark.skipif(not shutil.which("npm"), reason="Node is not installed")
async def test_a_node_project_is_verified_and_set_up_once(workspace_on, tmp_path, sandbox):
    files = {
        "package.json": '{"name": "app", "devDependencies": {"tester": "file:tester"}}',
        "tester/package.json": '{"name": "tester", "version": "1.0.0", "bin": "main.js"}',
        "tester/main.js": "#!/usr/bin/env node\nrequire('assert').equal(require(process.cwd()), 42)",
        "index.js": "module.exports = 0",
    }
    workspace = workspace_on(
        make_repository(tmp_path / "node", files),
        setup="npm install --offline --install-links --no-audit --no-fund --no-update-notifier",
        check="tester",
        toolchain=[Path(shutil.which("node")).resolve().parents[1]],
        sandbox=sandbox,
    )
    for thread in ("aa", "bb"):
        copy = await start(workspace, {"index.js": "module.exports = 42"}, thread=thread)
        result = await copy.check()
        assert verdict_of(result) == CheckVerdict.PASSED, result
        assert await changed(copy) == {"index.js": "modified"}
    assert sandbox.setups == 1
