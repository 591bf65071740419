"""What a pooled copy, a cached setup or a cached result may carry from one use to the next."""

import asyncio

from core.flow.evidence import CheckVerdict, verdict_of
from core.workspace.copies.attachments import Attachments
from core.workspace.copies.scanner import Scanner
from core.workspace.copies.space import DiskSpace
from core.workspace.values import Patch
from tests.workspace.projects import (
    OTHER_THREAD,
    THREAD,
    changed,
    deliver,
    git,
    make_repository,
    start,
    write,
)
from tests.workspace.test_checks import FAILED_CASE
from tests.workspace.test_git_features import add_submodule
from tests.workspace.test_pool import base_of

BREAKING = {"src/b.py": "b = 2\n"}


def one_test(needs):
    """A check of `b`, whose only test also fails without that file."""
    failure = f"echo '{FAILED_CASE}' > $MASTERMIND_JUNIT; exit 1"
    return f"if ! grep 'b = 1' src/b.py || ! test -e {needs}; then {failure}; fi"


async def verdict(workspace, files, run):
    return verdict_of(await (await start(workspace, files)).check(run))


async def test_a_change_that_needs_an_attachment_is_not_green(workspace_on, repository):
    async def sample(name):
        return b"1,2"

    workspace = workspace_on(repository, check="python src/b.py")
    attached = Attachments(("sample.csv",), sample)
    async with workspace.borrow(THREAD, await base_of(workspace), attached) as copy:
        write(copy.root, {"src/b.py": "b = open('.attachments/sample.csv').read()\n"})
        assert verdict_of((await copy.evidence("run", None)).check) == CheckVerdict.BROKEN
        assert (copy.root / ".attachments/sample.csv").read_text() == "1,2"


async def test_the_base_is_tried_again_once_its_submodule_can_be_fetched(workspace_on, repository, tmp_path):
    library = make_repository(tmp_path / "away", {"lib.txt": "pinned\n"})
    add_submodule(repository, "lib", "../library", git(library, "rev-parse", "HEAD"))
    check = one_test("lib/lib.txt")
    assert await verdict(workspace_on(repository, check=check), BREAKING, "1") == CheckVerdict.OLD_FAILURES
    library.rename(tmp_path / "library")
    assert await verdict(workspace_on(repository, check=check), BREAKING, "2") == CheckVerdict.BROKEN


async def test_the_base_is_tried_again_after_setup_ran_again(workspace_on, repository, tmp_path):
    index = write(tmp_path / "index", {"old": ""})
    setup = f"cp -r {index} out"
    workspace = workspace_on(repository, setup=setup, toolchain=[index], check=one_test("out/new"))
    assert await verdict(workspace, BREAKING, "1") == CheckVerdict.OLD_FAILURES
    write(index, {"new": ""})
    await DiskSpace(tmp_path / "data", 1e-9).trim()
    assert await verdict(workspace, BREAKING, "2") == CheckVerdict.BROKEN


async def test_an_edit_of_setups_that_people_then_adopt_is_not_undone(workspace_on, tmp_path):
    folder = write(tmp_path / "folder", {"generated.txt": "old\n"})
    workspace = workspace_on(folder, setup="echo new > generated.txt")
    await (await start(workspace)).run("true")
    write(folder, {"generated.txt": "new\n"})
    await deliver(await start(workspace, {"c.txt": "c"}))
    assert (folder / "generated.txt").read_text() == "new\n"


async def test_a_change_keeps_an_edit_that_setup_makes_too(workspace_on, repository):
    copy = await start(workspace_on(repository, setup="echo 'b = 2' > src/b.py"), BREAKING)
    await copy.run("true")
    assert await changed(copy) == {"src/b.py": "modified"}


async def test_a_copy_holds_nothing_from_another_workspaces_setup(workspace_on, repository):
    one = workspace_on(repository, setup="echo $KEY > settings", env={"KEY": "private"})
    work = await base_of(one)
    async with one.borrow(THREAD, work) as first:
        assert await first.run("cat settings") == "Exit status 0\nprivate"
    async with workspace_on(repository).borrow(THREAD, work) as second:
        assert not (second.root / "settings").exists()


async def test_a_copy_borrowed_for_its_evidence_is_scanned_once(workspace_on, repository, monkeypatch):
    workspace, scanned, scan = workspace_on(repository, check="echo x > a.txt; touch x.log"), [], Scanner.scan
    work = await (await start(workspace, BREAKING)).snapshot()
    monkeypatch.setattr(Scanner, "scan", lambda self, *rest: scanned.append(self) or scan(self, *rest))
    async with workspace.borrow(THREAD, work) as copy:
        assert (await copy.evidence("run", None, only_use=True)).green
    assert scanned.count(copy.checkout.scanner) == 1

    async with workspace.borrow(THREAD, work) as again:
        assert again.root == copy.root
        assert (await again.snapshot(), (again.root / "x.log").exists()) == (work, False)


async def test_one_check_does_not_see_what_the_last_one_wrote(workspace_on, repository):
    checks = [{"paths": ["src/*"], "command": f"test ! -e x.log && echo {n} > x.log"} for n in (1, 2)]
    workspace = workspace_on(repository, checks=checks)
    async with workspace.borrow(THREAD, await (await start(workspace, BREAKING)).snapshot()) as copy:
        assert (await copy.evidence("run", None, only_use=True)).green


async def test_the_counter_check_keeps_its_install_when_the_copy_goes_to_another_thread(
    workspace_on, repository
):
    workspace = workspace_on(repository, setup="cp requirements.txt out || true", check="grep v2 out")
    draft = await start(workspace, {"requirements.txt": "v2", **BREAKING})
    work, approved = await draft.snapshot(), [(await draft.dependency_edits()).version]
    async with workspace.borrow(THREAD, work, approved=approved) as copy:
        assert (await copy.evidence("run", None)).green
        async with workspace.borrow(OTHER_THREAD, work):
            pass  # The second copy now has to be cleaned, which takes a while.
        checking = asyncio.create_task(copy.counter_check(work, "run"))
        await asyncio.sleep(0)
    async with workspace.borrow(OTHER_THREAD, Patch(base=work.base)):
        assert (await checking).outcome == "unnoticed"
