"""The row of totals that a spreadsheet often has below or above its data."""

import numpy as np

from ..errors import DataError
from .values import Value

_FEWEST_TERMS, _LEAST_RATIO = 8, 3.0  # with fewer, or beside a value nearly as large, a sum could match by chance
_ROUNDING = 1e-4


def refuse_total_row(column: Value, name: str) -> None:
    """Raise an error if the first or the last number of a column is the sum of all others."""
    if not isinstance(column, np.ndarray) or column.ndim != 1 or column.dtype.kind != "f":
        return
    x = column[np.isfinite(column)]
    if np.count_nonzero(x) <= _FEWEST_TERMS:
        return
    for place, total, others, cure in (("last", x[-1], x[:-1], ":-1"), ("first", x[0], x[1:], "1:")):
        if abs(total - others.sum()) <= _ROUNDING * abs(total) and abs(total) > _LEAST_RATIO * np.abs(others).max():
            raise DataError(
                f"The {place} value of {name!r}, {total:g}, is the sum of all others, so that row seems to hold "
                f"totals. Remove it, for example with data[{cure}]."
            )
