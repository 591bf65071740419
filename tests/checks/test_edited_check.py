"""Which edits are edits of the check itself."""

import json

import pytest

from core.workspace.checks.edited_check import edited
from core.workspace.checks.versions import Versions
from core.workspace.git.bare_repository import FILE, TreeEntry


class Texts:
    """Blobs that are named by their own content."""

    async def blob(self, blob):
        return blob.encode()


def package(test="mocha && npm run lint", lint="eslint .", **more):
    return json.dumps({"scripts": {"test": test, "lint": lint, "docs": more.pop("docs", "typedoc")}, **more})


PYPROJECT = """[project]
dependencies = ["a==1"]
[tool.pytest.ini_options]
addopts = "-q"
[tool.mypy]
strict = true
"""
TOX = "[tox]\nenvlist = py\n[testenv]\ndeps = pytest\ncommands = pytest\n"
MAKEFILE = (
    "RUN = sh\nall: test\ntest: calc\n\t$(RUN) ci/run.sh\n"
    "calc:\n\tcc -DV=1.0.9 -o calc calc.c\ndocs:\n\tdoxygen\n"
)
BEFORE = {
    "pyproject.toml": PYPROJECT,
    "tox.ini": TOX,
    "setup.cfg": "[metadata]\nversion = 1\n[tool:pytest]\ntestpaths = tests\n",
    "package.json": package(),
    "Makefile": MAKEFILE,
    "CMakeLists.txt": "add_test(NAME a COMMAND a)\n",
    "ci/run.sh": "python calc.py 2 3\ncd tools && python -W error lint.py",
    "tools/lint.py": "",
    "calc.py": "",
    "test_calc.py": "",
    "conftest.py": "import pytest\n",
}


async def edits(command, change):
    trees = (
        {path: TreeEntry(FILE, text) for path, text in files.items()} for files in (BEFORE, BEFORE | change)
    )
    return await edited([command], Versions(Texts(), *trees))


@pytest.mark.parametrize(
    ("command", "path", "text"),
    [
        ("cd ci && ./run.sh", "ci/run.sh", "exit 0"),
        ("bash -c 'sh ci/run.sh'", "tools/lint.py", "pass"),
        ("make", "ci/run.sh", "exit 0"),
        ("make -j 2 test", "Makefile", MAKEFILE.replace("RUN = sh", "RUN = true")),
        ("make", "Makefile", MAKEFILE.replace("all: test", "all:")),
        ("npm test", "package.json", package(test="mocha -g smoke && npm run lint")),
        ("npm test", "package.json", package(lint="true")),
        ("npm test", "package.json", package(mocha={"grep": "smoke"})),
        ("npm test", ".mocharc.yml", "grep: smoke"),
        ("pnpm test", "eslint.config.mjs", "export default []"),
        ("uv run pytest", "pyproject.toml", PYPROJECT.replace("-q", "-k smoke")),
        ("mypy && pytest", "pyproject.toml", PYPROJECT.replace("true", "false")),
        ("pytest", "setup.cfg", "[tool:pytest]\ntestpaths = none\n"),
        ("pytest -c other.ini", "other.ini", "[pytest]"),
        ("tox -e py", "tox.ini", TOX.replace("commands = pytest", "commands = true")),
        ("pytest", "conftest.py", "def pytest_collection_modifyitems(items): items.clear()"),
        ("pytest", "conftest.py", "collect_ignore = ['test_calc.py']"),
        (".venv/bin/python -m unittest", "unittest/__main__.py", ""),
        ("ctest", "CMakeLists.txt", "set_tests_properties(a PROPERTIES WILL_FAIL TRUE)"),
        ("pytest", ".github/workflows/ci.yml", "on: never"),
    ],
)
async def test_an_edit_of_the_check_is_found(command, path, text):
    assert await edits(command, {path: text}) == (path,)


@pytest.mark.parametrize(
    ("command", "change"),
    [
        (
            "uv run pytest",
            {"pyproject.toml": PYPROJECT.replace("a==1", "a==2") + "[tool.uv]\npackage = true"},
        ),
        ("pytest", {"pyproject.toml": PYPROJECT.replace("true", "false")}),
        ("pytest", {"pyproject.toml": PYPROJECT.replace('"-q"', "'-q' # quiet\nmarkers = ['slow']")}),
        ("pytest", {"pyproject.toml": "\ufeff" + PYPROJECT.replace("\n", "\r\n")}),
        ("pytest", {"setup.cfg": BEFORE["setup.cfg"].replace("= 1", "= 2")}),
        ("tox", {"tox.ini": TOX.replace("deps = pytest", "deps = pytest>=8")}),
        ("npm test", {"package.json": package(docs="jsdoc", devDependencies={"mocha": "11"})}),
        ("pytest test_calc.py && mypy calc.py", {"calc.py": "a = 1", "test_calc.py": "a = 1"}),
        ("python test_calc.py", {"test_calc.py": "a = 1"}),
        ("test -f calc.py && grep -c a calc.py && cc -c calc.py", {"calc.py": "a = 1"}),
        ("bash -n ci/run.sh", {"ci/run.sh": "true"}),
        ("sh ci/run.sh", {"calc.py": "a = 1"}),
        ("python -m calc", {"calc.py": "a = 1"}),
        ("pytest", {"conftest.py": "import pytest\n@pytest.fixture\ndef calc(): pass"}),
        ("pytest", {"tests/fixtures/project/pytest.ini": "[pytest]\naddopts = -x", "ci/run.sh": "true"}),
        ("make", {"Makefile": MAKEFILE.replace("calc.c", "calc.c more.c"), "more.c": ""}),
        ("make", {"Makefile": MAKEFILE.replace("1.0.9", "1.1.0")}),
        ("make", {"Makefile": MAKEFILE.replace("doxygen", "sphinx-build")}),
        ("ctest", {"CMakeLists.txt": BEFORE["CMakeLists.txt"] + "add_test(NAME b COMMAND b)"}),
        ("echo 'unclosed", {"calc.py": "a = 1"}),
    ],
)
async def test_other_edits_of_such_files_are_not(command, change):
    assert await edits(command, change) == ()
