"""The repository and HOME that a command gets, in each sandbox."""

import asyncio
import shutil
from dataclasses import replace

import pytest

from core.workspace.config import WorkspaceConfig
from core.workspace.sandbox import History, Job
from core.workspace.sandbox.shell import Shell
from tests.workspace.projects import OTHER_THREAD, git, start
from tests.workspace.sandboxes import CONFINING, chosen


@pytest.fixture(params=CONFINING)
async def sandbox(request, tmp_path):
    return await chosen(request.param, hidden=[tmp_path / "data"])


@pytest.fixture
def root(tmp_path):
    (copy := tmp_path / "data/año 1").mkdir(parents=True)
    return copy


@pytest.fixture
def history(tmp_path, root):
    git(root, "init", "--quiet")
    for version in ("one", "two"):
        (root / "calc.py").write_text(f"{version}\n")
        git(root, "add", ".")
        git(root, "commit", "-m", f"Write {version}")
    first, second = git(root, "rev-parse", "HEAD~", "HEAD").split()
    git(root, "clone", "--bare", "--no-hardlinks", ".", bare := tmp_path / "data/history")
    shutil.rmtree(root / ".git")
    return History(bare, second, "stable", {"refs/tags/v1": first, "refs/remotes/origin/old": first})


def shell(sandbox, **settings):
    return Shell(WorkspaceConfig(**settings), sandbox)


@pytest.mark.parametrize("read_only", [False, True])
async def test_a_command_sees_history_tags_branches_and_the_change(sandbox, root, history, read_only):
    (root / "calc.py").write_text("three\n")
    (root / "new *.py").write_text("new\n")
    command = (
        "git log --format='%an %s'; git describe --tags --abbrev=0; git branch --show-current;"
        "git show origin/old:calc.py; git diff --name-status"
    )
    history = replace(history, changed=["calc.py", "new *.py"])
    outcome = await shell(sandbox).run(root, command, history=history, read_only=read_only)
    assert (
        outcome.output == "Teammate Write two\nTeammate Write one\nv1\nstable\none\nM\tcalc.py\nA\tnew *.py\n"
    )


async def test_what_a_command_does_to_the_repository_is_discarded(sandbox, root, history):
    command = "git commit -q --allow-empty -m Mine && git tag -d v1 && git config alias.x y"
    assert (await shell(sandbox).run(root, command, history=history)).status == 0
    outcome = await shell(sandbox).run(root, "git log -1 --format=%s; git tag", history=history)
    assert outcome.output == "Write two\nv1\n"


async def test_a_command_cannot_change_the_shared_history(sandbox, root, history):
    def stored():
        return {path: path.read_bytes() for path in history.repository.rglob("*") if path.is_file()}

    await shell(sandbox).run(root, "true", history=history)
    before = stored()
    command = f"""git gc -q --prune=now; echo > .git/index; cd {history.objects} || exit 9
        touch planted ../HEAD; for file in */*; do echo > $file; rm -f $file; done; exit 0"""
    assert (await shell(sandbox).run(root, command, history=history)).status == 0
    assert stored() == before


async def test_another_threads_draft_is_in_no_file_or_object_within_reach(
    sandbox, workspace_on, repository, tmp_path
):
    workspace = workspace_on(repository, sandbox=sandbox)
    theirs = await start(workspace, {"draft.txt": "their draft"})
    await theirs.snapshot()
    mine = await start(workspace, {"draft.txt": "my draft"}, thread=OTHER_THREAD)
    stores = " ".join(map(str, (tmp_path / "data").rglob("objects")))
    seen = await mine.run(
        f"""exec 2>/dev/null; cat draft.txt {theirs.root}/draft.txt
        for store in .git/objects {stores}; do
          GIT_OBJECT_DIRECTORY=$store git cat-file --batch-all-objects --batch | grep -aE 'draft|b = 1'
        done"""
    )
    assert "my draft" in seen and "b = 1" in seen
    assert "their draft" not in seen


async def test_work_left_in_a_stash_comes_back(sandbox, root, history):
    (root / "calc.py").write_text("three\n")
    outcome = await shell(sandbox).run(root, "git stash -q; cat calc.py; exit 3", history=history)
    assert (outcome.status, outcome.output[:4]) == (3, "two\n")
    assert (root / "calc.py").read_text() == "three\n"


@pytest.mark.parametrize(("check", "status"), [("true", 0), ("echo generated > calc.py", 1)])
async def test_a_check_that_wants_a_clean_tree_sees_only_its_own_edits(sandbox, root, history, check, status):
    (root / "calc.py").write_text("three\n")
    check += " && git diff --exit-code"
    history = replace(history, changed=["calc.py"])
    assert (await shell(sandbox, check=check).run(root, check, history=history)).status == status


async def test_history_can_be_turned_off(sandbox, root, history):
    command = f"git log || ls {history.objects}"
    assert (await shell(sandbox, history=False).run(root, command, history=history)).status != 0


async def test_readers_share_a_root_that_they_cannot_write_and_bisect_elsewhere(sandbox, root, history):
    command = """{ echo > calc.py; touch new; } 2>/dev/null
        git worktree add -q "$TMPDIR/old" v1 && cd "$TMPDIR/old" && git log -1 --format=%s"""
    reads = (shell(sandbox).run(root, command, history=history, read_only=True) for _ in "ab")
    assert [outcome.output for outcome in await asyncio.gather(*reads)] == ["Write one\n"] * 2
    assert (root / "calc.py").read_text() == "two\n"
    assert not (root / "new").exists()


async def test_a_reader_has_no_network_even_where_other_commands_do(sandbox, root):
    async with await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0) as server:
        connect = f"echo > /dev/tcp/127.0.0.1/{server.sockets[0].getsockname()[1]}"
        assert (await shell(sandbox, network=True).run(root, connect)).status == 0
        assert (await shell(sandbox, network=True).run(root, connect, read_only=True)).status != 0


async def test_a_home_lasts_from_setup(sandbox, root):
    home = root.parent / "home"
    await shell(sandbox).set_up(root, "echo kept > ~/cache", home=home)
    assert (await shell(sandbox).run(root, "cat ~/cache", home=home)).output == "kept\n"


async def test_the_whole_output_is_kept_beside_the_short_one(sandbox, root):
    outcome = await sandbox.run(Job("seq 100000", root))
    assert outcome.log.split() == [str(number) for number in range(1, 100_001)]
    assert "bytes left out" in outcome.output
