"""Arguments on the scale of a column, such as times and knots, convert as columns do."""

import numpy as np
import pandas as pd

from .. import checks
from .convert import convert


def times_or_numbers(name: str, given: object) -> tuple[np.ndarray, str | None]:
    """Finite numbers, and their clock if they were times."""
    if np.ndim(given) <= 1:  # type: ignore[arg-type]
        days, clock = convert(pd.Series(given), name)
        if clock:
            return checks.numbers(name, days), clock
    return checks.numbers(name, given), None
