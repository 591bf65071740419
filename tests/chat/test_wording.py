"""The fixed wording is complete in both languages, and all of it is used."""

import re
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest

from core.chat.access import Refusal
from core.chat.commands import Verb, parse
from core.chat.events import Unread
from core.documents.values import Cause as DocumentCause
from core.flow.checkpoints import Choice
from core.flow.destination import Conflict, Difference
from core.flow.evidence import CheckVerdict, CounterCheck, DoubtKind, FileChange, Unchecked
from core.flow.file_kinds import FileKind
from core.flow.reports import Objection
from core.flow.run import Cause, Move, Omission, Outcome, PartKind, Phase, Waiting
from core.flow.sizing import Estimate
from core.wording import LANGUAGES, phrases
from core.workspace.values import Delivery

ROOT = Path(__file__).parents[2]


def options(model, field):
    return get_args(model.model_fields[field].annotation)


CHECKPOINTS = [options(kind, "kind")[0] for kind in options(Waiting, "subject")]
BUILT_FROM_VALUES = {
    "phase.": Phase,
    "choice.": Choice,
    "decided.": [*Choice, Outcome.EXPIRED],
    "state.": [*Outcome, *CHECKPOINTS],
    "card.": CHECKPOINTS,
    "status.": [*options(Estimate, "domain"), *options(Estimate, "risk")],
    "changes.": set(options(FileChange, "status")) - {"modified"},
    "kind.": get_args(FileKind),
    "check.": {*CheckVerdict, *options(Unchecked, "why")} - {CheckVerdict.UNVERIFIED},
    "doubt.": get_args(DoubtKind),
    "flow.moved_": options(Move, "cause"),
    "no_critic.": options(Omission, "why"),
    "setback.": set(get_args(Cause)) - {"person", "conflict", "merge"},
    "conflict.": options(Conflict, "kind"),
    "kept.": options(Conflict, "kept"),
    "deleted.": set(options(Conflict, "kept")) - {"neither"},
    "outdated.": options(Difference, "kind"),
    "end.": options(Delivery, "kind"),
    "document.": get_args(DocumentCause),
    "unread.": options(Unread, "cause"),
    "refusal.": get_args(Refusal),
    "mention.": set(Outcome) - {Outcome.SUCCEEDED},
    "parts.name_": get_args(PartKind),
    "gate.": CheckVerdict,
    "verdict.": CheckVerdict,
    "proof.": set(options(CounterCheck, "outcome")) - {"skipped"},
    "proof_detail.": ["noticed", "unnoticed"],
    "severity.": options(Objection, "severity"),
    "lane.": get_args(PartKind),
    "moment.": [*Choice, "retry", "said"],
}


def test_both_languages_have_the_same_keys_and_placeholders():
    english, spanish = (
        {
            key: {field for _, field, *_ in Formatter().parse(text) if field}
            for key, text in phrases(language).items()
        }
        for language in LANGUAGES
    )
    assert english == spanish


def test_every_key_is_used_and_every_key_in_use_exists():
    files = (p for top in ("core", "adapters", "bot") for p in (ROOT / top).rglob("*"))
    source = "".join(file.read_text() for file in files if file.suffix in (".py", ".html"))
    built = {f"{prefix}{value}" for prefix, values in BUILT_FROM_VALUES.items() for value in values}
    assert {key for key in phrases("en") if f'"{key}"' not in source and f"'{key}'" not in source} <= built
    assert built | set(re.findall(r"""words\(\s*["']([\w.]+\w)["']""", source)) <= phrases("en").keys()


@pytest.mark.parametrize("language", LANGUAGES)
def test_help_lists_every_command_in_a_form_that_works(language):
    commands = re.findall(r"^- (.*?`):", phrases(language)["reply.help"], re.MULTILINE)
    listed = re.findall(r"`([^`<\[:]+)[^`]*`", "".join(commands))
    assert {parse(words).verb for words in listed} == set(Verb)
