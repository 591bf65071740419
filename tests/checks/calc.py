"""A project with twenty tests, for seeing what evidence a change gets."""

from tests.workspace.projects import start

UNITTEST = "python -S -m unittest -v"
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
ADD = "def add(a, b):\n    return a + b\n"
HALF = "def half(a):\n    return a // 2\n"
CALC = ADD + HALF
BROKEN = CALC.replace("a + b", "a - b")
HARMLESS = CALC.replace("a + b", "b + a")
HEAD = "import unittest\nimport calc\nclass Calc(unittest.TestCase):\n    def test_smoke(self): pass\n"
ADDING = "".join(
    f"    def test_add_{n}(self): self.assertEqual(calc.add({n}, 1), {n + 1})\n" for n in range(17)
)
HALVING = "".join(
    f"    def test_even_{n}(self): self.assertEqual(calc.half({2 * n}), {n})\n" for n in range(2)
)
TESTS = HEAD + ADDING + HALVING
FILES = {"calc.py": CALC, "test_calc.py": TESTS, "README.md": "# Calc\n"}


async def weigh(workspace, files, *, removed=(), **options):
    """All the evidence that a run gathers for writing these files."""
    copy = await start(workspace, files)
    for path in removed:
        (copy.root / path).unlink()
    return await weigh_copy(copy, **options)


async def weigh_copy(copy, *, secrets=()):
    evidence = await copy.evidence("run", None, secrets=secrets)
    if not evidence.needs_counter_check:
        return evidence
    return evidence.with_counter_check(await copy.counter_check(await copy.snapshot(), "run"))


def doubts(evidence):
    return {doubt.kind: doubt.names for doubt in evidence.doubts}
