"""Whose the commits are, and which branches never get one."""

import subprocess

import pytest

from core.flow.place import Target
from core.workspace.sources.comparison import Outdated
from core.workspace.sources.target import CommitDetails, Identity
from core.workspace.values import DeliveryFailed
from tests.workspace.conftest import confining, repository, workspace_on  # noqa: F401
from tests.workspace.projects import BRANCH, WHEN, commit, deliver, git, start

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def gitconfig(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "gitconfig"


async def test_the_author_is_the_setting_or_else_gits_own(workspace_on, repository, gitconfig):
    async def author(file, **identity):
        copy = await start(workspace_on(repository), {file: ""})
        await copy.deliver("Fix it", "Long.", WHEN, CommitDetails(body="Why.", author=Identity(**identity)))
        assert git(repository, "log", "-1", "--format=%B", BRANCH) == "Fix it\n\nWhy."
        return git(repository, "log", "-1", "--format=%an <%ce>", BRANCH)

    assert await author("1") == "Mastermind <mastermind@localhost>"
    gitconfig.write_text("[user]\nname = José Ñ\nemail = jose@example.com\n", encoding="utf-8")
    assert await author("2") == "José Ñ <jose@example.com>"
    git(repository, "config", "user.email", "work@example.com")
    assert await author("3") == "José Ñ <work@example.com>"
    assert await author("4", name="Bot", email="bot@example.com") == "Bot <bot@example.com>"


async def test_a_commit_is_signed_where_git_is_set_to_sign(workspace_on, repository, gitconfig, tmp_path):
    key = tmp_path / "key"
    gitconfig.write_text(f"[user]\nsigningkey = {key}\n[gpg]\nformat = ssh\n[commit]\ngpgsign = yes\n")
    copy = await start(workspace_on(repository.as_uri()), {"one": ""})
    with pytest.raises(DeliveryFailed, match="Git is set to sign commits"):
        await deliver(copy)

    subprocess.run(["ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", key], check=True)
    first = await deliver(copy)
    (tmp_path / "signers").write_text(f"mastermind@localhost {key.with_suffix('.pub').read_text()}")
    trusted = f"gpg.ssh.allowedSignersFile={tmp_path}/signers"
    assert git(repository, "-c", trusted, "log", "-1", "--format=%G?", BRANCH) == "G"
    assert await deliver(copy) == first  # Though no two of its signatures are alike.
    theirs = commit(repository, {"one": "edited since"}, BRANCH)
    assert (await deliver(copy)).commit == theirs


@pytest.mark.parametrize(
    "target",
    [
        Target(base="feature", branch="main"),
        Target(branch="feature", fork=True),
        Target(branch="feature", purpose="review"),
    ],
    ids=["base", "fork", "review"],
)
async def test_nothing_is_pushed_to_a_base_a_fork_or_a_branch_under_review(workspace_on, repository, target):
    git(repository, "branch", "feature")
    before = git(repository, "show-ref")
    with pytest.raises(DeliveryFailed, match="nothing is pushed"):
        await deliver(await start(workspace_on(repository).at(target), {"one": ""}))
    assert git(repository, "show-ref") == before


async def test_a_merge_is_pushed_once_and_never_over_newer_commits(workspace_on, repository):
    git(repository, "branch", "feature")
    head, main = commit(repository, {"ours": ""}, "feature"), commit(repository, {"theirs": ""})
    copy = await start(workspace_on(repository).at(Target(branch="feature", purpose="merge", head=head)))

    commit(repository, {"newer": ""}, "feature")
    with pytest.raises(Outdated, match="pushed"):
        await deliver(copy)

    git(repository, "branch", "--force", "feature", head)
    assert await deliver(copy) == await deliver(copy)
    assert git(repository, "log", "-1", "--format=%P", "feature") == f"{head} {main}"
    assert git(repository, "diff", "--name-only", "main", "feature") == "ours"
