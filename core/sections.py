"""What every group of settings is made of."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Section(BaseModel):
    """A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


def _read_duration(value: object) -> object:
    if not isinstance(value, str):
        return value
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd]?)", value.strip().lower()):
        return float(found[1]) * _SECONDS[found[2]]
    raise ValueError("write a duration such as 90s, 10m, 12h or 7d")


Duration = Annotated[timedelta, BeforeValidator(_read_duration), Field(gt=timedelta(0))]
