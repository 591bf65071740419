"""The counter-check does not wait out the workspace's time limit on tests that hang without their fix."""

from core.workspace.checks import counter_check
from tests.checks.calc import CALC, FILES, TESTS, UNITTEST, weigh
from tests.workspace.projects import make_repository


async def test_a_fix_for_an_endless_loop_is_proved_by_its_test(tmp_path, workspace_on, monkeypatch):
    monkeypatch.setattr(counter_check, "LEAST_PATIENCE", 1)
    endless = CALC + "def wait():\n    while True:\n        __import__('time').sleep(1)\n"
    workspace = workspace_on(make_repository(tmp_path / "calc", FILES | {"calc.py": endless}), check=UNITTEST)
    fix = {
        "calc.py": CALC + "def wait():\n    pass\n",
        "test_calc.py": TESTS + "    def test_wait(self): calc.wait()\n",
    }

    evidence = await weigh(workspace, fix)

    assert evidence.green and evidence.counter_check.outcome == "tests_fail"


async def test_a_check_that_hangs_on_garbled_source_has_noticed_it(tmp_path, workspace_on, monkeypatch):
    monkeypatch.setattr(counter_check, "LEAST_PATIENCE", 1)
    workspace = workspace_on(make_repository(tmp_path / "calc", FILES), check=f"{UNITTEST} || sleep 9999")

    evidence = await weigh(workspace, {"calc.py": f"{CALC}# Sums.\n"})

    assert evidence.green and evidence.counter_check.outcome == "noticed"
