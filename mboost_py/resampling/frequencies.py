"""Tables of frequencies, whose rows are no observations: a fold that holds one out loses a whole cell."""

import math
from collections.abc import Sequence

import numpy as np

from ..data.values import Value
from ..errors import DataError
from .copies import patterns

_FEW_ROWS, _MANY_CASES = 100, 10  # rows, and cases in each on average


def refuse_frequency_table(w: np.ndarray, covariates: Sequence[Value], responses: Sequence[Value]) -> None:
    """Raise an error if the rows look like a table of frequencies. It is for weights whose meaning was not stated."""
    used = w > 0
    if (w % 1).any() or not np.ptp(w[used]):
        return
    n, total = int(used.sum()), w.sum()
    covariates, responses = ([value[used] for value in values] for values in (covariates, responses))
    cell, outcome = patterns(covariates, n), patterns(responses, n)
    shares_cell = np.bincount(cell)[cell] > 1
    is_discrete = outcome.max() < 0.75 * n
    lists_each_once = patterns([cell, outcome], n).max() + 1 >= 0.98 * n
    is_small = n <= _FEW_ROWS and total >= _MANY_CASES * n * math.gcd(*map(int, w[used]))  # in no smaller unit
    is_grid = all(patterns([value], n).max() < 0.75 * n for value in covariates)
    if is_discrete and ((lists_each_once and shares_cell.mean() >= 0.5) or (is_small and is_grid)):
        raise DataError(
            f"These {n:,} rows, whose weights add up to {total:,.0f}, look like a table of frequencies. If the weights "
            "count independent cases, fit with resample='cases'. If they are exposures, precisions or survey weights, "
            "fit with resample='rows'."
        )
