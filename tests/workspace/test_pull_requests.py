import pytest

from core.flow.place import Target
from core.forges.github import GitHub
from core.workspace.config import WorkspaceConfig
from core.workspace.git.remote import Remote
from core.workspace.sources.comparison import Outdated
from core.workspace.values import DeliveryFailed, WorkspaceError
from tests.standins.github import GitHubStandIn
from tests.workspace.projects import BRANCH, THREAD, WHEN, commit, deliver, git, start


@pytest.fixture
def bare(repository, tmp_path):
    git(tmp_path, "clone", "--bare", str(repository), "hosted/team/app.git")
    return tmp_path / "hosted/team/app.git"


@pytest.fixture
async def hub(bare, tmp_path, monkeypatch):
    # An operator's own credential helper must not be handed the token to store.
    (tmp_path / "gitconfig").write_text(f"[credential]\nhelper = store --file {tmp_path}/stored\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    async with GitHubStandIn(tmp_path / "hosted") as standin:
        yield standin


@pytest.fixture
def workspace(workspace_on, hub):
    return workspace_on(f"{hub.url}/team/app.git", forge=GitHub(hub.token, hub.url))


def stored_anywhere(secret, folder):
    return any(secret.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


async def test_delivery_opens_one_pull_request_that_a_follow_up_updates(workspace, hub, bare, tmp_path):
    first = await deliver(await start(workspace, {"one": ""}))
    copy = await start(workspace, {"two": ""}, earlier=first.work)
    for _ in range(2):
        second = await copy.deliver("More", "The second plan.", WHEN)

    [pull] = hub.pulls
    assert (pull["title"], pull["head"], pull["base"]) == ("Fix it", BRANCH, "main")
    assert pull["body"] == "The plan and the evidence.\n\n---\n\nThe second plan."
    assert first.pull_request == second.pull_request == pull["html_url"]
    assert git(bare, "diff", "--name-only", "main", BRANCH).split() == ["one", "two"]
    assert not stored_anywhere(hub.token, tmp_path)


@pytest.mark.parametrize("after_acting", [False, True])
async def test_an_api_failure_can_be_retried_without_a_duplicate(workspace, hub, bare, after_acting):
    copy = await start(workspace, {"one": ""})
    hub.fail(502, method="POST", after_acting=after_acting)
    with pytest.raises(DeliveryFailed, match=r"was pushed, but .* GitHub answered 502") as failure:
        await deliver(copy)
    assert failure.value.pushed == BRANCH
    assert git(bare, "diff", "--name-only", "main", BRANCH) == "one"
    assert [(await deliver(copy)).pull_request] == [pull["html_url"] for pull in hub.pulls]


@pytest.mark.parametrize("rewritten", [False, True], ids=["base as it was", "base rewritten"])
async def test_a_retry_after_a_push_on_top_still_brings_back_nothing_that_the_base_dropped(
    workspace, repository, hub, bare, rewritten
):
    commit(repository, {"secret": ""})
    git(repository, "push", str(bare), "main")
    copy = await start(workspace, {"one": ""})
    hub.fail(502, method="POST")
    with pytest.raises(DeliveryFailed, match="was pushed, but"):
        await deliver(copy)
    git(repository, "fetch", str(bare), f"{BRANCH}:{BRANCH}")
    theirs = commit(repository, {"theirs": ""}, BRANCH)
    git(repository, "push", "--force", str(bare), BRANCH, f"main~{int(rewritten)}:main")

    if rewritten:
        with pytest.raises(Outdated):
            await deliver(copy)
    else:
        delivery = await deliver(copy)
        assert delivery.own_commits == (git(bare, "rev-parse", f"{theirs}^"),)
    assert len(hub.pulls) == (not rewritten) and git(bare, "rev-parse", BRANCH) == theirs


async def test_a_long_title_and_body_are_cut_to_fit(workspace, hub):
    await (await start(workspace, {"one": ""})).deliver("t" * 999, "b" * 99_999, WHEN)
    assert hub.pulls[0]["body"].endswith("limit.]")


async def test_a_local_clone_gets_the_branch_and_so_does_its_origin(
    workspace_on, repository, hub, bare, tmp_path
):
    git(repository, "remote", "add", "origin", f"{hub.url}/team/app.git")
    workspace = workspace_on(repository, forge=GitHub(hub.token, hub.url))
    delivery = await deliver(await start(workspace, {"one": ""}))
    assert git(repository, "rev-parse", BRANCH) == git(bare, "rev-parse", BRANCH) == delivery.commit
    assert delivery.pull_request == hub.pulls[0]["html_url"]

    git(tmp_path, "clone", str(bare), "teammate")
    theirs = commit(tmp_path / "teammate", {"theirs": ""}, BRANCH)
    git(tmp_path / "teammate", "push", "origin", BRANCH)
    assert (await workspace.begin(THREAD, delivery.work)).work.base == theirs


@pytest.mark.parametrize(
    ("target", "head", "base"),
    [
        (Target(base="shared"), f"{BRANCH}-shared", "shared"),
        (Target(branch="shared", pull=1), "shared", "main"),
    ],
    ids=["into it", "onto it"],
)
async def test_a_local_clone_can_work_on_a_branch_that_only_its_origin_has(
    workspace_on, repository, hub, bare, target, head, base
):
    git(repository, "remote", "add", "origin", f"{hub.url}/team/app.git")
    git(bare, "branch", "shared", "main")
    workspace = workspace_on(repository, forge=GitHub(hub.token, hub.url)).at(target)
    delivery = await deliver(await start(workspace, {"one": ""}))
    assert [(pull["head"], pull["base"]) for pull in hub.pulls] == [(head, base)]
    assert git(bare, "rev-parse", head) == delivery.commit


@pytest.mark.parametrize(
    ("settings", "pulls"),
    [
        ({}, 0),
        ({"github_repository": "team/app"}, 1),
        ({"github_repository": "team/app", "pull_requests": False}, 0),
    ],
)
async def test_another_remote_gets_a_pull_request_only_when_configured(
    workspace_on, hub, bare, settings, pulls
):
    workspace = workspace_on(bare.as_uri(), forge=GitHub(hub.token, hub.url), **settings)
    assert (await deliver(await start(workspace, {"one": ""}))).commit == git(bare, "rev-parse", BRANCH)
    assert len(hub.pulls) == pulls


async def test_the_token_is_not_offered_to_another_host(workspace_on, hub, tmp_path):
    async with GitHubStandIn(tmp_path / "hosted") as other:
        source = f"{other.url}/team/app.git"
        workspace = workspace_on(source, forge=GitHub(hub.token, hub.url), github_repository="team/app")
        with pytest.raises(WorkspaceError, match="Cannot read"):
            await workspace.verify_access()
        assert set(other.authorizations) == {""}


async def test_credentials_in_a_url_work_but_are_never_shown_or_stored(workspace_on, hub, tmp_path):
    def source(password):
        return f"{hub.url}/team/app.git".replace("://", f"://x-access-token:{password}@")

    assert hub.token not in await workspace_on(source(hub.token)).verify_access()
    with pytest.raises(WorkspaceError, match="Authentication failed") as failure:
        await workspace_on(source("wrong-secret")).verify_access()
    assert "wrong-secret" not in str(failure.value)
    assert not stored_anywhere(hub.token, tmp_path)


async def test_a_bad_token_is_explained(hub):
    with pytest.raises(WorkspaceError, match="wrong or expired"):
        await GitHub("bad", hub.url).abilities("team/app")


@pytest.mark.parametrize(
    ("url", "repository", "lent"),
    [
        ("https://github.com/team/app", "team/app", True),
        ("https://github.com/team/app.js.git/", "team/app.js", True),
        ("git@github.com:team/app.git", "team/app", False),
        ("github.com:team/app.git", "team/app", False),
        ("ssh://git@github.com:22/team/app.git", "team/app", False),
        ("http://github.com/team/app", "team/app", False),
        ("https://github.com.example.com/team/app", None, False),
        ("https://example.com/github.com/team/app", None, False),
    ],
)
async def test_github_remotes_are_recognised(url, repository, lent):
    github, remote = GitHub("token"), Remote.parse(url)
    assert github.repository(WorkspaceConfig(), remote) == repository
    assert bool((await github.with_login(remote)).login) == lent
