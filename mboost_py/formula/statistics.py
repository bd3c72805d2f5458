"""The transforms that sum up a column in a number or a few."""

from collections.abc import Callable, Sequence

import numpy as np

from .. import checks
from ..data.rounding import whole_if_close
from ..errors import DataError, listing
from .learning import RowWeights, Transform, WeightedSample
from .operators import FloatValues, numeric_array

Statistic = Callable[[WeightedSample], FloatValues]
_QUARTILES = (0, 0.25, 0.5, 0.75, 1)


def _values(columns: Sequence[object], w: RowWeights, na_rm: object) -> WeightedSample:
    """The sample of all values of the columns.

    A gap that is not skipped makes them all missing, and so any statistic.
    """
    if not (np.isscalar(na_rm) and na_rm in (True, False)):
        raise ValueError(f"na.rm must be TRUE or FALSE, not {listing([na_rm])}.")
    values = WeightedSample(*np.hstack([WeightedSample.of(column, w) for column in columns]))
    missing = np.isnan(values.x)
    if missing.all():
        raise DataError("Its argument has no value that is not missing.")
    return WeightedSample(values.x * np.nan, values.w) if missing.any() and not na_rm else values.where(~missing)


def _of_one(statistic: Statistic) -> Callable[..., FloatValues]:
    return lambda w, /, x, na_rm=True: statistic(_values([x], w, na_rm))


def _of_several(statistic: Statistic) -> Callable[..., FloatValues]:
    return lambda w, /, x, *others, na_rm=True: statistic(_values([x, *others], w, na_rm))


def _numpys(statistic: Statistic) -> Callable[..., FloatValues]:
    def learn(w: RowWeights, /, x: object, na_rm: object = True) -> FloatValues:
        if isinstance(na_rm, float) and na_rm == 0:  # in this position NumPy has the axis, and a column has only one
            return statistic(WeightedSample.observed(x, w))
        return statistic(_values([x], w, checks.flag("na_rm", na_rm)))

    return learn


def _mean(w: RowWeights, /, x: object, trim: object = 0, na_rm: object = True) -> FloatValues:
    if isinstance(trim, bool):  # R refuses it, but here this place has always taken na.rm
        trim, na_rm = 0, trim
    values = _values([x], w, na_rm)
    share = checks.number("trim", trim, 0, ends="[)")
    if share >= 0.5:
        return values.median()
    total = whole_if_close(values.w.sum())
    if not (dropped := int(total * share)) or np.isnan(values.x).any():
        return values.mean()
    order = np.argsort(values.x)
    left = np.diff(np.cumsum(values.w[order]).clip(dropped, total - dropped), prepend=dropped)
    return WeightedSample(values.x[order], left).where(left > 0).mean()


def _quantile(w: RowWeights, /, x: object, probs: object = _QUARTILES, na_rm: object = True) -> FloatValues:
    values = _values([x], w, na_rm)
    shares = numeric_array(np.array(probs) if probs is _QUARTILES else probs)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(f"probs must be from 0 to 1, not {listing(shares.ravel().tolist())}.")
    if np.isnan(values.x).any():
        raise DataError("Missing values have no quantiles. Leave out na.rm = FALSE.")
    return values.quantiles(shares)[()]


def _numpys_quantile(
    w: RowWeights, /, x: object, probs: Sequence[float] = _QUARTILES, na_rm: object = True
) -> FloatValues:
    values = _values([x], w, na_rm)
    unweighted = np.quantile(values.x, probs)  # NumPy rounds in its own way, and checks the shares
    return unweighted if (values.w == 1).all() or np.isnan(unweighted).any() else values.quantiles(np.array(probs))[()]


_LEARNING: dict[str, Callable[..., FloatValues]] = {
    "mean": _mean,
    "median": _of_one(WeightedSample.median),
    "sd": _of_one(lambda values: values.deviation(1)),
    "quantile": _quantile,
    "min": _of_several(lambda values: values.x.min()),
    "max": _of_several(lambda values: values.x.max()),
    "sum": _of_several(WeightedSample.sum),
    "range": _of_several(lambda values: np.array([values.x.min(), values.x.max()])),
    "np.mean": _numpys(WeightedSample.mean),
    "np.median": _numpys(WeightedSample.median),
    "np.min": _numpys(lambda values: values.x.min()),
    "np.max": _numpys(lambda values: values.x.max()),
    "np.sum": _numpys(WeightedSample.sum),
    "np.std": _numpys(lambda values: values.deviation(0)),
    "np.quantile": _numpys_quantile,
}
STATISTICS = {name: Transform(learn, is_weighted=True) for name, learn in _LEARNING.items()}
