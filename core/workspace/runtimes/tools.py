"""The tools whose versions are known well enough to be fetched."""

from typing import NamedTuple


class Tool(NamedTuple):
    package: str
    """The tool's name on conda-forge."""
    programs: tuple[str, ...]
    """The first one tells the version."""
    series: int = 1
    """How many of a version's numbers another must share to stand in for it."""
    asks_version: str = "--version"


TOOLS = {
    "python": Tool("python", ("python3", "python", "pip", "pip3", "pytest"), 2),
    "node": Tool("nodejs", ("node", "npm", "npx", "corepack")),
    "go": Tool("go-nocgo", ("go", "gofmt"), 2, "version"),
    "ruby": Tool("ruby", ("ruby", "gem", "bundle", "bundler", "rake", "irb"), 2),
    "java": Tool("openjdk", ("java", "javac", "jar"), 1, "-version"),
    "rust": Tool("rust", ("rustc", "cargo", "rustdoc", "rustfmt", "cargo-fmt", "cargo-clippy"), 2),
    "php": Tool("php", ("php",), 2),
    "bun": Tool("bun", ("bun",)),
    "deno": Tool("deno", ("deno",)),
    "pnpm": Tool("pnpm", ("pnpm",)),
    "yarn": Tool("yarn", ("yarn",)),
    "poetry": Tool("poetry", ("poetry",)),
    "uv": Tool("uv", ("uv", "uvx"), 2),
}
ASDF_NAMES = {"node": "nodejs", "go": "golang"}


def tool_named(name: str) -> str:
    """asdf and mise name some tools differently."""
    name = name.lower().removeprefix("core:")
    return next((tool for tool, other in ASDF_NAMES.items() if other == name), name)


def programs_of(tool: str) -> tuple[str, ...]:
    return TOOLS[tool].programs if tool in TOOLS else (tool,)
