"""The versions that a project pins."""

import pytest

from core.wording import Words
from core.wording.evidence import doubts_and_check
from core.workspace.runtimes.pins import pin_files, pins_in
from core.workspace.text import as_text
from tests.workspace.projects import commit, start
from tests.workspace.sandboxes import script


@pytest.fixture
def nvm(tmp_path, monkeypatch):
    """A version manager with two versions that conda-forge and the host lack."""
    monkeypatch.setenv("NVM_DIR", str(tmp_path / "nvm"))
    for version in ("v71.2.0", "v71.10.1", "v72.0.0"):
        script(tmp_path / "nvm/versions/node" / version / "bin/node", f"echo {version}")


@pytest.mark.parametrize(
    ("path", "content", "pins"),
    [
        (".python-version", b"\xef\xbb\xbf# ours\r\n3.12.1\r\n3.11\r\n", {"python": (3, 12, 1)}),
        (".python-version", "cpython@3.9\r\n".encode("utf-16"), {"python": (3, 9)}),
        (".python-version", b"system\n", {}),
        (".python-version", b"my-env\n", {"python": ()}),
        (".nvmrc", b" v18.x # for now", {"node": (18,)}),
        (".nvmrc", b"lts/Iron\n", {"node": (20,)}),
        (".nvmrc", b"^18.17.0", {"node": (18,)}),
        (".node-version", b">=20 <23", {"node": (20,)}),
        (".python-version", b">=3.10.4,<3.13", {"python": (3, 10)}),
        (".python-version", b"3.11.4/envs/shop", {"python": (3, 11, 4)}),
        (".ruby-version", b"ruby-2.7.1-p83@shop", {"ruby": (2, 7, 1)}),
        (".node-version", b"", {}),
        (
            ".tool-versions",
            b"nodejs 20.1.0 18\njava temurin-21.0.2+13\n",
            {"node": (20, 1, 0), "java": (21, 0, 2)},
        ),
        (
            "mise.toml",
            b'[tools]\npython = [3.10]\nnode = { version = "22" }',
            {"python": (3, 10), "node": (22,)},
        ),
        ("mise.toml", b"[tools", {"mise": ()}),
    ],
)
def test_pins_are_read_as_people_write_them(path, content, pins):
    assert {pin.tool: pin.numbers for pin in pins_in(path, as_text(content)) if not pin.further} == pins


def test_mises_other_files_pin_the_folder_above_them():
    paths = [".config/mise.toml", "a/.config/mise/config.toml", "b/.mise/config.toml", "promise/config.toml"]
    pins = [pin for path in pin_files(paths) for pin in pins_in(path, "tools.node = '20'")]
    assert [pin.folder for pin in pins] == ["", "a/", "b/"]


async def test_further_pythons_answer_to_their_full_names(workspace_on, repository, tmp_path, monkeypatch):
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path / "pyenv"))
    for version in ("3.71", "3.72"):
        for name in ("python3", f"python{version}"):
            script(tmp_path / f"pyenv/versions/{version}.0/bin/{name}", f"echo {version}.0")
    commit(repository, {".python-version": "3.72\n3.71\npypy3.71\n"})
    copy = await start(workspace_on(repository, check="true"), {"a.py": ""})
    assert (await copy.run("python; python3.71")).split()[3:] == ["3.72.0", "3.71.0"]
    assert (await copy.evidence("run", None)).green
    copy = await start(workspace_on(repository, check="python3.71"), {"a.py": ""})
    assert "pypy3.71" in (await copy.evidence("run", None)).doubts[0].names[0]


async def test_each_folder_gets_its_own_version_in_setup_and_commands(workspace_on, repository, nvm):
    commit(
        repository, {".nvmrc": "71", "web/.tool-versions": "nodejs 72.0.0", "tests/sample/.nvmrc": "banana"}
    )
    copy = await start(workspace_on(repository, setup="node > built", check="true"), {"web/a.js": ""})
    said = await copy.execute("cat built; cd web && node; cd ../tests/sample && node")
    assert said.text.split()[3:] == ["v71.10.1", "v72.0.0", "v71.10.1"]
    assert (await copy.evidence("run", None)).green


async def test_a_command_at_the_root_gets_the_version_of_the_folder_that_it_names(
    workspace_on, repository, nvm
):
    commit(repository, {"web/.nvmrc": "72", "docs/.nvmrc": "71"})
    copy = await start(workspace_on(repository, check="node web/test.js"))
    assert await copy.run("node") == "Exit status 0\nv72.0.0"


async def test_a_change_of_pin_is_checked_against_the_base_on_the_old_version(workspace_on, repository, nvm):
    commit(repository, {".nvmrc": "71"})
    copy = await start(workspace_on(repository, check="node | grep v71"), {".nvmrc": "72"})
    check = (await copy.evidence("run", None)).check
    assert (check.before.passed, check.after.passed) == (True, False)


async def test_a_version_that_does_not_exist_is_a_doubt(workspace_on, repository, nvm):
    commit(repository, {".nvmrc": "71.99.0"})
    copy = await start(workspace_on(repository, check="node"), {"a.js": ""})
    found = await copy.evidence("run", None)
    assert found.unbroken and [doubt.kind for doubt in found.doubts] == ["toolchain"]
    assert "`.nvmrc: node 71.99.0 → 71.10.1`" in doubts_and_check(found, Words("en"))


async def test_a_setup_that_fails_for_want_of_the_version_says_so(workspace_on, repository):
    commit(repository, {".python-version": "someones-environment"})
    copy = await start(workspace_on(repository, setup="false", check="true"), {"a.py": ""})
    found = await copy.evidence("run", None)
    assert (found.check.why, [doubt.kind for doubt in found.doubts]) == ("cannot_start", ["toolchain"])


async def test_new_syntax_fails_on_the_old_python_that_is_pinned(workspace_on, repository):
    test = "import code_\n\ndef test_it():\n    assert code_.b\n"
    commit(repository, {".python-version": "3.9\n", "code_.py": "b = 1\n", "test_it.py": test})
    copy = await start(workspace_on(repository, check="pytest"), {"code_.py": "match 1:\n    case b: pass\n"})
    check = (await copy.evidence("run", None)).check
    assert (check.before.passed, check.after.passed) == (True, False) and "SyntaxError" in check.after.output
