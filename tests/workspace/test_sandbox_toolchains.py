"""Programs and settings of the host reach commands by themselves, and credentials do not."""

import os
import shutil
import tomllib
import zipfile

import pytest

from core.workspace.config import WorkspaceConfig
from core.workspace.sandbox.command_line import simple_commands
from core.workspace.sandbox.host_settings import read_host_settings
from core.workspace.sandbox.shell import Shell
from tests.workspace.sandboxes import CONFINING, chosen, script


@pytest.fixture(params=CONFINING)
async def sandbox(request):
    return await chosen(request.param)


@pytest.fixture
def root(tmp_path):
    (copy := tmp_path / "copy").mkdir()
    return copy


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "operator").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CONFIG_HOME", "CARGO_HOME", "RUSTUP_HOME", "NPM_CONFIG_USERCONFIG"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def on_path(monkeypatch):
    return lambda folder: monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


async def check(sandbox, root, command, then="true", **settings):
    shell = Shell(WorkspaceConfig(check=command, **settings), sandbox)
    return (await shell.run(root, f"{command}; {{ {then}; }} 2>/dev/null")).output


def test_programs_are_read_from_a_command_line():
    command = "cd web && CI=1 timeout 60 pnpm test | tee 'a; b'\n(env -i bash -c 'cargo test') || echo deploy"
    programs = [words[0] for words in simple_commands(command)]
    assert programs == ["cd", "pnpm", "tee", "bash", "cargo", "echo"]


async def test_a_linked_package_finds_its_interpreter_and_library(sandbox, root, home, on_path):
    node = home / ".nvm/versions/node/v22"
    script(node / "bin/node", 'cat "$(dirname "$(readlink -f "$1")")/../answer"')
    write(node / "lib/node_modules/pnpm/bin/pnpm.cjs", "#!/usr/bin/env node\n")
    (node / "lib/node_modules/pnpm/bin/pnpm.cjs").chmod(0o755)
    write(node / "lib/node_modules/pnpm/answer", "works\n")
    write(node / "etc/npmrc", "_authToken=secret")
    (node / "bin/pnpm").symlink_to("../lib/node_modules/pnpm/bin/pnpm.cjs")
    on_path(node / "bin")
    assert await check(sandbox, root, "pnpm test", f"cat {node}/etc/npmrc; touch {node}/bin/x") == "works\n"
    assert not (node / "bin/x").exists()


async def test_a_shim_stands_for_the_version_that_its_manager_names(sandbox, root, home, on_path):
    script(home / ".pyenv/versions/9/bin/python", "echo nine")
    script(home / ".pyenv/shims/python", "exit 1")
    script(home / ".pyenv/bin/pyenv", f"echo {home}/.pyenv/versions/9/bin/$2")
    on_path(home / ".pyenv/shims")
    assert await check(sandbox, root, "python check.py") == "nine\n"


@pytest.mark.parametrize("listed", [False, True])
async def test_cargo_finds_rustups_toolchains_but_not_its_token(sandbox, root, home, on_path, listed):
    script(home / ".cargo/bin/rustup", 'cat "$RUSTUP_HOME/toolchains/stable/name"')
    (home / ".cargo/bin/cargo").symlink_to("rustup")
    write(home / ".rustup/toolchains/stable/name", "stable\n")
    write(home / ".cargo/credentials.toml", "token = 'secret'")
    write(home / ".cargo/config.toml", "[registry]\ntoken = 'secret'")
    on_path(home / ".cargo/bin")
    toolchain = [home / ".cargo"] if listed else []
    assert (
        await check(sandbox, root, "cargo test", f"cat {home}/.cargo/c*", toolchain=toolchain) == "stable\n"
    )


async def test_a_program_in_the_home_folder_opens_nothing_else_there(sandbox, root, home, on_path):
    for folder in ("bin", ".local/bin"):
        script(home / folder / f"tool{len(folder)}", "echo found")
        on_path(home / folder)
    private = [
        home / name for name in ("bin/deploy", "lib/notes", ".local/share/keyring", ".local/bin/other")
    ]
    for file in private:
        write(file, "secret")
    assert await check(sandbox, root, "tool3; tool10", f"cat {' '.join(map(str, private))}") == "found\n" * 2


async def test_a_makefile_reaches_build_tools_that_the_check_does_not_name(sandbox, root, tmp_path, on_path):
    script(tmp_path / "go/bin/go", "echo ok")
    on_path(tmp_path / "go/bin")
    script(root / "check.sh", "go test")
    assert await check(sandbox, root, "./check.sh") == "ok\n"


async def test_what_a_check_would_download_is_fetched_with_setup(sandbox, root, tmp_path, on_path):
    script(tmp_path / "go/bin/go", 'case $1 in mod) pwd > ~/modules;; *) basename "$(cat ~/modules)";; esac')
    on_path(tmp_path / "go/bin")
    write(root / "api/go.mod", "")
    shell = Shell(WorkspaceConfig(check="cd api && go test ./..."), sandbox)
    assert shell.setup == "go mod download"
    await shell.set_up(root, shell.setup, home=tmp_path / "home")
    assert (await shell.run(root, shell.config.check, home=tmp_path / "home")).output == "api\n"


async def test_a_gates_download_is_fetched_too_and_cannot_fail_setup(sandbox, root, tmp_path, on_path):
    script(tmp_path / "uv/bin/uv", 'echo "$@" >> ~/asked; [ "$1" = tool ]')
    on_path(tmp_path / "uv/bin")
    lint = ["uv run --group docs sphinx-build docs", "uvx --from ruff==0.9 ruff check ."]
    shell, home = Shell(WorkspaceConfig(setup="true", lint=lint), sandbox), tmp_path / "home"
    assert (await shell.set_up(root, shell.setup, home=home)).status == 0
    assert (await shell.run(root, "cat ~/asked", home=home)).output.splitlines() == [
        "run --group docs true",
        "tool run --from ruff==0.9 ruff --help",
    ]


async def test_setup_gets_the_hosts_certificates_and_registries(sandbox, root, home, monkeypatch):
    write(home / "company.pem", "certificate\n")
    write(home / ".npmrc", "registry=https://npm.example/\n//npm.example/:_authToken=secret\nprefix=/opt\n")
    write(home / ".config/pip/pip.conf", "[global]\nindex-url = https://pip.example/simple\n")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(home / "company.pem"))
    monkeypatch.setenv("HTTPS_PROXY", "http://me:secret@proxy.example")
    command = 'cat "$NODE_EXTRA_CA_CERTS" ~/.npmrc; echo $PIP_INDEX_URL; env | grep me:secret'
    outcome = await Shell(WorkspaceConfig(setup=command), sandbox).set_up(root, command)
    assert outcome.output == "certificate\nregistry=https://npm.example/\nhttps://pip.example/simple\n"


def test_pnpms_own_settings_count_where_npm_has_none(home):
    write(home / ".config/pnpm/rc", "registry=https://a.example/\nmanage-package-manager-versions=false\n")
    write(home / ".npmrc", "registry=https://b.example/\n")
    settings = read_host_settings().files[".npmrc"]
    assert settings == "registry=https://b.example/\nmanage-package-manager-versions=false\n"


@pytest.mark.parametrize(
    ("needs", "setup", "command"),
    [
        ("python3", "pip install --no-index tool-1-py3-none-any.whl", "python -c 'import tool'"),
        (
            "npm",
            "npm install -g --offline --install-links ./package",
            "test $(tool) = installed && npx --offline tool",
        ),
        ("corepack", "corepack enable yarn", "test -x ~/.local/bin/yarn && echo installed"),
    ],
    ids=["pip", "npm", "corepack"],
)
async def test_what_setup_installs_for_the_whole_machine_is_there_for_the_check(
    confining, root, tmp_path, needs, setup, command
):
    if not shutil.which(needs):
        pytest.skip(f"needs {needs}")
    with zipfile.ZipFile(root / "tool-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tool.py", "print('installed')")
        wheel.writestr("tool-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tool\nVersion: 1\n")
        wheel.writestr("tool-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tool-1.dist-info/RECORD", "")
    write(root / "package/package.json", '{"name": "tool", "version": "1.0.0", "bin": "tool.sh"}')
    script(root / "package/tool.sh", "echo installed")
    shell = Shell(WorkspaceConfig(setup=setup, check=command), confining)

    outcome = await shell.set_up(root, setup, home=tmp_path / "home")

    assert outcome.status == 0, outcome.output
    assert (await shell.run(root, command, home=tmp_path / "home")).output == "installed\n"


def test_settings_files_lose_their_passwords_and_keep_the_rest(home, monkeypatch):
    monkeypatch.setenv("UV_INDEX_URL", "https://secret@uv.example")
    write(
        home / ".cargo/config.toml", "[registries.own]\nindex = 'sparse+https://c.example'\ntoken = 'secret'"
    )
    write(
        home / ".m2/settings.xml",
        """<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
        <servers><server><password>secret</password></server></servers>
        <proxies><proxy><host>p.example</host><password>secret</password></proxy></proxies>
        <profiles><profile><properties><gpg.passphrase>secret</gpg.passphrase></properties></profile></profiles>
        <mirrors><mirror><url>https://m.example</url></mirror></mirrors></settings>""",
    )
    settings = read_host_settings()
    assert "secret" not in repr((settings.env, settings.files))
    cargo = tomllib.loads(settings.files[".cargo/config.toml"])
    assert cargo == {"registries": {"own": {"index": "sparse+https://c.example"}}}
    assert "<mirrors><mirror><url>https://m.example</url>" in settings.files[".m2/settings.xml"]
    assert settings.withheld == ["UV_INDEX_URL", "Maven's proxy"]


async def test_tests_can_commit_in_repositories_of_their_own(sandbox, root):
    command = 'cd "$TMPDIR" && git init -q && git commit -q --allow-empty -m One && git log --format=%an'
    assert await check(sandbox, root, command) == "Mastermind\n"
