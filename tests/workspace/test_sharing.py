"""Copies share what `setup` installed, and so does another version of the project."""

import json
import shutil

import pytest

from core.workspace.copies.disk import size_of
from core.workspace.copies.retention import evict
from tests.workspace.projects import OTHER_THREAD, commit, give_back, start, tool
from tests.workspace.sandboxes import CONFINING, chosen

LARGE = (
    "mkdir -p out/.store/lib; echo one > out/.store/lib/a.js; ln -s .store/lib out/lib; ln -s /etc out/etc; "
    "echo tool > ~/tool; head -c 20M /dev/zero | tee ~/large > out/large"
)


@pytest.fixture
async def sharing(workspace_on, repository, confining, tmp_path):
    if not await confining.can_share(tmp_path):
        pytest.skip("No overlay can be mounted here.")
    return lambda **settings: workspace_on(repository, setup=LARGE, **settings)


async def test_copies_share_large_folders_and_see_only_their_own_writes(sharing, tmp_path):
    workspace = sharing(check="grep one out/lib/a.js && grep tool ~/tool")
    mine, other = await start(workspace, {"c.py": ""}), await start(workspace, thread=OTHER_THREAD)
    spoil = "echo two > out/lib/a.js; rm ~/tool out/large"
    assert await mine.run(spoil) == "Exit status 0"
    assert await mine.run("cat out/lib/a.js") == "Exit status 0\ntwo"
    assert await other.run("cat out/lib/a.js ~/tool") == "Exit status 0\none\ntool"
    assert (await mine.check()).after.passed
    assert sum(map(size_of, tmp_path.glob("data/workspaces/*/copies"))) < 2**20
    await mine.run(spoil)
    await give_back(workspace)
    assert await (await start(workspace, thread="next")).run("cat out/lib/a.js") == "Exit status 0\none"


async def test_a_shared_result_outlasts_eviction_and_a_fresh_setup(sharing, tmp_path):
    copy = await start(workspace := sharing(check="true"))
    await copy.execute("true")
    [cache] = tmp_path.glob("data/workspaces/*/setups/*/")
    assert not evict(cache)
    assert (await (await start(workspace, thread=OTHER_THREAD)).check_base()).after.passed
    assert len(list(cache.parent.glob("*/files/out/large"))) == 2
    assert (await copy.execute("cat out/lib/a.js")).text.endswith("one")
    await give_back(workspace)
    assert all(map(evict, list(cache.parent.glob("*/"))))


async def test_a_check_that_removes_a_shared_folder_gets_one_of_its_own(sharing):
    copy = await start(sharing(check="rm -r out && mkdir out"), {"c.py": ""})
    assert (await copy.check()).after.passed


async def test_file_tools_read_shared_folders_as_commands_see_them(sharing):
    copy = await start(sharing())
    await copy.run("echo two > out/lib/b.js; rm out/large")
    assert "one" in await tool(copy, "read_file", path="out/lib/a.js")
    assert "b.js:1: two" in await tool(copy, "search", pattern="one|two", path="out/lib")
    assert "large" not in await tool(copy, "list_files", path="out")
    assert "outside the workspace" in await tool(copy, "read_file", path="out/etc/passwd")
    assert "Use a command" in await tool(copy, "write_file", path="out/lib/a.js", content="lost")


async def test_editing_env_starts_from_what_was_installed_unless_a_secret_is_gone(workspace_on, repository):
    async def installs(**env):
        setup = "mkdir -p node_modules; echo $MODE >> node_modules/runs"
        copy = await start(workspace := workspace_on(repository, setup=setup, env=env))
        said = await copy.run("cat node_modules/runs")
        await give_back(workspace)
        return said.split()[3:]

    assert await installs(MODE="a", API_KEY="private") == ["a"]
    assert await installs(MODE="b", API_KEY="private", MORE="1") == ["a", "b"]
    assert await installs(MODE="c") == ["c"]


SITE = "$(echo .venv/lib/python*/site-packages)"


@pytest.mark.parametrize(
    ("name", "install"),
    [(CONFINING[0], f"echo $PWD/src > {SITE}/shop.pth"), (CONFINING[1], f"ln -s $PWD/src/shop {SITE}/shop")],
    ids=["editable", "linked"],
)
async def test_another_working_tree_runs_its_own_python_code(workspace_on, repository, name, install):
    for version in range(4):
        commit(repository, {"src/shop/__init__.py": f"version = {version}\n"})
    setup = f"python -m venv --without-pip .venv && echo 'x = 1' > {SITE}/library.py && {install}"
    copy = await start(workspace_on(repository, setup=setup, sandbox=await chosen(name)))
    show = "python -c 'import library, shop; print(shop.version); exit(shop.version > 1)'"
    await copy.execute("git worktree add $TMPDIR/old main~2")
    assert (await copy.execute(f"(cd $TMPDIR/old && {show}); {show}")).text.split()[3:] == ["1", "3"]
    bisect = f"cd $TMPDIR/old && git bisect start main main~3 && git bisect run {show}"
    found = await copy.execute(f"{bisect} && git show bisect/bad:src/shop/__init__.py")
    assert found.text.endswith("version = 2") and not found.changed


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
async def test_another_working_tree_has_the_modules_and_its_own_packages(workspace_on, repository):
    manifests = {"package.json": {"workspaces": ["lib"]}, "lib/package.json": {"name": "@shop/lib"}}
    commit(
        repository, {"lib/index.js": "exports.v = 'old'", **{k: json.dumps(v) for k, v in manifests.items()}}
    )
    setup = "npm install --offline --no-audit && echo \"exports.v = 'dep'\" > node_modules/dep.js"
    copy = await start(workspace_on(repository, setup=setup), {"lib/index.js": "exports.v = 'new'"})
    show = """node -p 'require("dep").v + require("@shop/lib").v'"""
    said = await copy.run(f"{show}; git worktree add -q $TMPDIR/old main && cd $TMPDIR/old && {show}")
    assert said.split()[3:] == ["depnew", "depold"]
