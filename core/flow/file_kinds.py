"""What a file is for, judged by its path."""

import re
from typing import Literal, get_args

FileKind = Literal["source", "test", "data", "build", "prose", "other"]
"""In the order that people want to read them. `other` is pictures, lock files and editors' settings."""

_TEST = re.compile(
    r"(^|/)(?i:(unit_?|integration_?)?tests?|specs?|testing|testdata|e2e|__(tests|snapshots|mocks|fixtures)__)/"
    r"|(^|/)(test[_-][^/]*|tests?\.\w+|conftest\.py)$"
    r"|[._-](tests?|spec|test-d|unittest)\.\w+(\.snap)?$|Tests?\.\w+$"
)
_PROSE = re.compile(
    r"\.(md|mdx|markdown|rst|adoc|asciidoc|org|rdoc|pod|tex)$"
    r"|(^|/)(readme|changelog|changes|history|news|licen[cs]e|copying|notice|notes|authors|contributors"
    r"|contributing|thanks|todo)([-_.](?!py$|js$|ts$|rs$|go$)[a-z]{2,6})??(\.txt)?$"
    r"|(^|/)(docs?|changelog(\.d)?|news(fragments)?)/.*\.txt$",
    re.IGNORECASE,
)
_BUILD = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|tox\.ini|noxfile\.py|pytest\.(ini|toml)|mypy\.ini|ruff\.toml"
    r"|MANIFEST\.in|Pipfile|requirements[^/]*\.(txt|in)|requirements/[^/]*|package\.json|[tj]sconfig[^/]*\.json"
    r"|pnpm-workspace\.yaml|[^/]*\.config\.[cm]?[jt]s|Cargo\.toml|go\.(mod|work)|pom\.xml|[^/]*\.gradle(\.kts)?"
    r"|gradle\.properties|Gemfile|Rakefile|[^/]*\.gemspec|composer\.json|mix\.exs|[^/]*\.csproj|CMakeLists\.txt"
    r"|[^/]*\.(cmake|mk)(\.in)?|(GNUm|M|m)akefile(\.\w+)?|meson\.build|meson_options\.txt|configure\.ac"
    r"|[Jj]ustfile|VERSION(\.txt)?)$"
)
_OTHER = re.compile(
    r"\.(lock|lockb|lockfile|sum|png|jpe?g|gif|svg|ico|webp|pdf|woff2?|ttf|mp[34])$|-lock\.(json|yaml)$"
    r"|(^|/)(\.[^/]+$|\.(github|gitlab|circleci|vscode|idea|devcontainer|changeset)/|CODEOWNERS$|py\.typed$)",
    re.IGNORECASE,
)
_SOURCE = re.compile(
    r"\.(pyi?|pyx|[cm]?[jt]sx?|vue|svelte|[ch](c|h|pp|xx)?|mm?|rs|go|java|kts?|scala|groovy|clj[sc]?|cs|fs|swift"
    r"|rb|php|p[lm]|lua|r|jl|dart|exs?|erl|hs|mli?|zig|nim|(ba|z)?sh|ps1|f90|s|asm|cu|sol)$",
    re.IGNORECASE,
)


def kind_of(path: str) -> FileKind:
    if _TEST.search(path):
        return "test"
    if _BUILD.search(path):
        return "build"
    if _PROSE.search(path):
        return "prose"
    if _OTHER.search(path):
        return "other"
    return "source" if is_code(path) else "data"


def is_code(path: str) -> bool:
    """Whether it is in a programming language, as a source file or a test may be."""
    return bool(_SOURCE.search(path))


def reading_order(path: str) -> tuple[int, str]:
    """A sort key that puts source first, then tests, and prose near the end."""
    return get_args(FileKind).index(kind_of(path)), path
