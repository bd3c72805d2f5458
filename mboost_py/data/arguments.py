"""Arguments on the scale of a column, such as times and knots, convert as columns do."""

import numpy as np
import pandas as pd

from .. import checks
from ..errors import DataError
from .convert import convert
from .times import kind_of

_WORDS = {"date": "dates without a time zone", "zoned date": "dates with a time zone", "duration": "durations"}


def times_or_numbers(name: str, given: object) -> tuple[np.ndarray, str | None]:
    """Finite numbers, and their clock if they were times."""
    if np.ndim(given) <= 1:  # type: ignore[arg-type]
        days, clock = convert(pd.Series(given), name)
        if clock:
            return checks.numbers(name, days), clock
    return checks.numbers(name, given), None


def require_clock(name: str, given: object, owner: str, clock: str | None) -> None:
    """Times must be of the kind that their `owner` has, whose clock this is. Numbers are days, and suit any."""
    own = convert(pd.Series(given), name)[1] if np.ndim(given) <= 1 else None  # type: ignore[arg-type]
    if own and clock and kind_of(own) != kind_of(clock):
        ours, theirs = (_WORDS[kind_of(each)] for each in (own, clock))
        cure = f"Give {theirs}." if "duration" in (own, clock) else "Set or remove the zone with tz_localize."
        raise DataError(f"{name} holds {ours}, but {owner} holds {theirs}. {cure}")
