"""Mistakes in settings that load all the same."""

import os
from difflib import get_close_matches

from bot.commands.doctor.diagnosis import Diagnoses, Diagnosis
from bot.settings import env_file
from bot.settings.fields import PREFIX, VARIABLES, Settings
from bot.settings.loading import ENV_FILE, misspelt_variables
from bot.settings.platforms import PLATFORMS


async def examine_settings(settings: Settings) -> Diagnoses:
    files = [str(path.resolve()) for path in (ENV_FILE, settings.config) if path and path.is_file()]
    if files:
        yield Diagnosis("ok", f"Read from the environment and {' and '.join(files)}.")
    else:
        yield Diagnosis(
            "ok", f"Read from the environment alone: {ENV_FILE.resolve().parent} has no {ENV_FILE}."
        )
    for mistake in misspelt_variables():
        yield Diagnosis("FAIL", f"{mistake} Correct it or remove it.")

    in_file = env_file.read_values() if ENV_FILE.is_file() else {}
    unset = [name for name in VARIABLES if not os.environ.get(name)]
    prefixes = tuple(f"{platform.name.upper()}_" for platform in PLATFORMS)
    # Other programs have variables too, so these are only warnings.
    for name in sorted({*in_file, *(name for name in os.environ if name.startswith(prefixes))}):
        if name.upper() not in VARIABLES and not name.startswith(PREFIX):
            for meant in get_close_matches(name.upper(), unset, n=1, cutoff=0.8):
                yield Diagnosis("warn", f"{name} is not a setting, and is ignored. Did you mean `{meant}`?")
    for override in env_file.override_warnings(in_file):
        yield Diagnosis("warn", override)
    if in_file and ENV_FILE.stat().st_mode & 0o077:
        yield Diagnosis("warn", f"Other users can read {ENV_FILE}. Run `chmod 600 {ENV_FILE}`.")
    if in_file and (warning := await env_file.commit_warning()):
        yield Diagnosis("warn", warning)
