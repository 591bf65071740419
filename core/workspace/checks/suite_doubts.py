"""Doubts from comparing the tests that ran with a change to those that ran on its base."""

import posixpath
import re
from collections.abc import Iterator, Set
from itertools import pairwise

from core.flow.evidence import Doubt
from core.flow.file_kinds import is_code, kind_of
from core.workspace.checks.incomplete_checks import without_parameters
from core.workspace.checks.results import Results
from core.workspace.checks.versions import Versions

_MOST_FILES = 200
_TEST_START = re.compile(
    r"^(?:[ \t]*@(?!Test\b).*\n){0,9}[ \t]*"
    r"(?:(?:async )?def (test\w*)|func ((?:Test|Example|Fuzz)\w+)|add_test\((?:NAME )?(\w+)"
    r"|TEST(?:_F)?\(\w+, ?(\w+)"
    r"|(?:it|test)(?:\.\w+)?\(\s*['\"`](.+?)['\"`],"
    r"|(?:#\[(?:\w+::)?test\]|@(?:Parameterized)?Test\b)[^{]{0,300}?(?:fn|void) (\w+))",
    re.MULTILINE,
)
_DECLARATION = re.compile(
    r"\b(?:def|class|fn|func(?: \([^)\n]{0,80}\))?|function\*?|struct|enum|trait|interface) (\w+)"
    r"|^(?:export )?(?:const|let|var|type) (\w+)|\bexports\.(\w+) =|^(\w+)(?:: .{0,80})? = "
    r"|\b(\w+)\([^()\n]{0,200}\)(?: throws [\w, ]+|: [\w<>\[\] |]+)?\s{0,9}\{|['\"]--(\w[\w-]+)",
    re.MULTILINE,
)
_SKIP = re.compile(r"skip|xfail|expectedFailure|#\[ignore|@(Disabled|Ignore)", re.IGNORECASE)
_PARAMETERS = re.compile(r"\b(?:def|function) \w+\(([^)]{0,600})")
_KEYWORDS = {
    "if",
    "for",
    "while",
    "switch",
    "catch",
    "function",
    "constructor",
    "self",
    "cls",
    "main",
    "index",
}


async def of(before: Results | None, after: Results | None, files: Versions) -> list[Doubt]:
    doubts = []
    if names := _never_ran(before, after):
        doubts.append(Doubt(kind="never_ran", names=names))
    if not before or not before.ran:
        return doubts
    if not after or after.ran is None:
        return [*doubts, Doubt(kind="no_tests", before=before.ran)]
    was_skipped, skipped = before.skipped or 0, after.skipped or 0
    silenced = sorted(set(after.skipped_names) & before.names - after.names)
    excused = 0
    if skipped > was_skipped and (silenced or not await _only_new_are_skipped(before, after, files)):
        doubts.append(Doubt(kind="more_skipped", names=tuple(silenced), before=was_skipped, after=skipped))
        excused = skipped - was_skipped
    if after.ran + excused < before.ran:
        lost = before.names - after.names - set(silenced)
        gone, unexplained = await _gone_with_their_feature(lost, after, files)
        if after.ran + excused + gone < before.ran:
            names = tuple(sorted(unexplained))
            doubts.append(Doubt(kind="fewer_tests", names=names, before=before.ran, after=after.ran))
    return doubts


async def _only_new_are_skipped(before: Results, after: Results, files: Versions) -> bool:
    """A new test that is skipped here, say for another system, takes nothing away."""
    if (after.ran or 0) < (before.ran or 0):
        return False
    if before.passed_names and after.skipped_names:
        return True
    new = 0
    for path in [path for path in files.changed if is_code(path)][:_MOST_FILES]:
        old = {title for title, _ in _tests(await files.old(path))}
        new += sum(
            title not in old and bool(_SKIP.search(body)) for title, body in _tests(await files.new(path))
        )
    return (after.skipped or 0) - (before.skipped or 0) <= new


def _never_ran(before: Results | None, after: Results | None) -> tuple[str, ...]:
    """What cannot be loaded now, and what could not be before and is now left out, not mended."""
    if not after:
        return ()
    left_out: list[str] = []
    if before and before.ran is not None and after.ran is not None:
        grew = after.ran + (after.skipped or 0) > before.ran + (before.skipped or 0)
        known = {word for name in (*after.names, *after.skipped_names) for word in _words(name)}
        for name in before.unloaded:
            stem = re.split(r"[./]", name.removesuffix(".py"))[-1]
            if not (stem in known if after.passed_names and stem.startswith("test") else grew):
                left_out.append(name)
    return tuple(dict.fromkeys([*after.unloaded, *left_out]))


async def _gone_with_their_feature(lost: Set[str], after: Results, files: Versions) -> tuple[int, Set[str]]:
    """How many tests used something that the change removes, and the lost tests that did not."""
    paths = [path for path in files.changed if path in files.before][:_MOST_FILES]
    code = [path for path in paths if is_code(path) or path.endswith("CMakeLists.txt")]
    removed = await _removed_names([path for path in code if kind_of(path) == "source"], files)
    titles = []
    for path in code:
        old, kept = await files.old(path), {title for title, _ in _tests(await files.new(path))}
        whole_file = path not in files.after and not removed.isdisjoint(_words(_imports(old)))
        titles += [
            title
            for title, body in _tests(old)
            if title not in kept and (whole_file or not removed.isdisjoint(_words(body)))
        ]
    # With no test file edited, a test that still runs lost only cases that it takes from the source.
    tests_edited = any(kind_of(path) == "test" for path in paths)
    surviving = set() if tests_edited else set(map(without_parameters, after.names))
    # A doctest is named after what it documents.
    endings = tuple(separator + title for title in (*titles, *removed) for separator in ("::", ".", " > "))
    explained = {
        name
        for name in lost
        if (plain := without_parameters(name)) in surviving
        or f"::{plain}".endswith(endings)
        or not removed.isdisjoint(_words(name.removeprefix(plain) or name.partition(" - ")[2]))
    }
    return max(len(explained), len(titles)), lost - explained


async def _removed_names(sources: list[str], files: Versions) -> set[str]:
    """Modules, definitions, parameters and options that the changed source no longer mentions."""
    declared: set[str] = set()
    for path in sources:
        old = await files.old(path)
        declared.update(name for groups in _DECLARATION.findall(old) for name in groups if name)
        for parameters in _PARAMETERS.findall(old):
            declared.update(re.findall(r"(\w+)(?:: [^,=]{1,80})? ?=", parameters))
        declared -= {title for title, _ in _tests(old)}
        if path not in files.after:
            declared.add(posixpath.splitext(posixpath.basename(path))[0])
    for path in [path for path in files.changed if kind_of(path) == "source"][:_MOST_FILES]:
        declared -= _words(await files.new(path))
    return declared - _KEYWORDS


def _tests(text: str) -> Iterator[tuple[str, str]]:
    """Each test's title, and its text up to the next."""
    for found, following in pairwise([*_TEST_START.finditer(text), None]):
        if found:
            yield found[found.lastindex or 0], text[found.start() : following.start() if following else None]


def _imports(text: str) -> str:
    first = _TEST_START.search(text)
    return text[: first.start()] if first else text


def _words(text: str) -> set[str]:
    return {*re.findall(r"\w+", text), *re.findall(r"--(\w[\w-]+)", text)}
