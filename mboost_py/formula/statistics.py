"""The transforms that sum up a column in a number or a few."""

from collections.abc import Callable, Sequence

import numpy as np

from .. import checks
from ..errors import DataError, listing
from .learning import Transform, average, observed
from .operators import Numbers, numeric_array

Statistic = Callable[[np.ndarray], Numbers]
_QUARTILES = (0, 0.25, 0.5, 0.75, 1)


def _values(columns: Sequence[object], na_rm: object) -> np.ndarray:
    """All values in one vector. A gap that is not skipped makes them all missing, and so any statistic."""
    if not (np.isscalar(na_rm) and na_rm in (True, False)):
        raise ValueError(f"na.rm must be TRUE or FALSE, not {listing([na_rm])}.")
    values = np.concatenate([numeric_array(column).ravel() for column in columns])
    missing = np.isnan(values)
    if missing.all():
        raise DataError("Its argument has no value that is not missing.")
    return np.full(len(values), np.nan) if missing.any() and not na_rm else values[~missing]


def _of_one(statistic: Statistic) -> Transform[Numbers]:
    return Transform(lambda x, na_rm=True: statistic(_values([x], na_rm)))


def _of_several(statistic: Statistic) -> Transform[Numbers]:
    return Transform(lambda x, *others, na_rm=True: statistic(_values([x, *others], na_rm)))


def _numpys(statistic: Statistic) -> Transform[Numbers]:
    def learn(x: object, na_rm: object = True) -> Numbers:
        if isinstance(na_rm, float) and na_rm == 0:  # in this position NumPy has the axis, and a column has only one
            return statistic(observed(x))
        return statistic(_values([x], checks.flag("na_rm", na_rm)))

    return Transform(learn)


def _mean(x: object, trim: object = 0, na_rm: object = True) -> Numbers:
    if isinstance(trim, bool):  # R refuses it, but here this place has always taken na.rm
        trim, na_rm = 0, trim
    values = _values([x], na_rm)
    share = checks.number("trim", trim, 0, ends="[)")
    if share >= 0.5:
        return np.median(values)
    dropped = int(len(values) * share)
    return average(np.sort(values)[dropped:-dropped] if dropped else values)


def _quantile(x: object, probs: object = _QUARTILES, na_rm: object = True) -> Numbers:
    """Positions count from 1 as in R: their rounding decides on which side of a quantile an equal value falls."""
    values = np.sort(_values([x], na_rm))
    shares = numeric_array(np.array(probs) if probs is _QUARTILES else probs)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(f"probs must be from 0 to 1, not {listing(shares.ravel().tolist())}.")
    if np.isnan(values).any():
        raise DataError("Missing values have no quantiles. Leave out na.rm = FALSE.")
    position = 1 + (len(values) - 1) * shares
    below, above = (values[rounded(position).astype(int) - 1] for rounded in (np.floor, np.ceil))
    weight = position % 1
    return np.where(below == above, below, (1 - weight) * below + weight * above)[()]


def _numpys_quantile(x: object, probs: Sequence[float] = _QUARTILES, na_rm: object = True) -> Numbers:
    return np.quantile(_values([x], na_rm), probs)


STATISTICS: dict[str, Transform[Numbers]] = {
    "mean": Transform(_mean),
    "median": _of_one(np.median),
    "sd": _of_one(lambda x: np.sqrt(np.sum((x - average(x)) ** 2) / (len(x) - 1))),
    "quantile": Transform(_quantile),
    "min": _of_several(np.min),
    "max": _of_several(np.max),
    "sum": _of_several(lambda x: np.float64(x.sum(dtype=np.longdouble))),
    "range": _of_several(lambda x: np.array([x.min(), x.max()])),
    **{f"np.{name}": _numpys(getattr(np, name)) for name in ("mean", "median", "min", "max", "sum", "std")},
    "np.quantile": Transform(_numpys_quantile),
}
