"""Arguments on the scale of a column, such as times and knots, convert as columns do."""

import numpy as np
import pandas as pd

from .. import checks
from ..errors import DataError
from .convert import convert
from .times import kind_of

_WORDS = {"date": "dates without a time zone", "zoned date": "dates with a time zone", "duration": "durations"}


def times_or_numbers(name: str, given: object) -> tuple[np.ndarray, str | None]:
    """Read an argument as finite numbers, and return them with their time type, or None if they are no times."""
    if np.ndim(given) <= 1:  # type: ignore[arg-type]
        days, time_type = convert(pd.Series(given), name)
        if time_type:
            return checks.numbers(name, days), time_type
    return checks.numbers(name, given), None


def require_time_type(name: str, given: object, owner: str, time_type: str | None) -> None:
    """Refuse times of another kind than those of the variable `owner`, which has this time type.

    Plain numbers count as days, and suit any time type.
    """
    own = convert(pd.Series(given), name)[1] if np.ndim(given) <= 1 else None  # type: ignore[arg-type]
    if own and time_type and kind_of(own) != kind_of(time_type):
        ours, theirs = (_WORDS[kind_of(each)] for each in (own, time_type))
        cure = f"Give {theirs}." if "duration" in (own, time_type) else "Set or remove the zone with tz_localize."
        raise DataError(f"{name} holds {ours}, but {owner} holds {theirs}. {cure}")
