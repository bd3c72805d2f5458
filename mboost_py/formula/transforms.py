"""The table of the functions that learn from the training data, by their names in a formula."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import factors, regression_splines, rescaling
from .learning import Transform, observed
from .operators import Numbers


def _statistic(function: Callable[[np.ndarray], Numbers]) -> Transform[Numbers]:
    return Transform(lambda x, na_rm=True: function(observed(x)))


def _quantile(x: object, probs: Sequence[float] = (0, 0.25, 0.5, 0.75, 1), na_rm: object = True) -> Numbers:
    return np.quantile(observed(x), probs)


_STATISTICS = {name: _statistic(getattr(np, name)) for name in ("mean", "median", "min", "max", "sum")}
_STATISTICS["quantile"] = Transform(_quantile)

TRANSFORMS: dict[str, Transform[Any]] = {
    **_STATISTICS,
    **{f"np.{name}": statistic for name, statistic in _STATISTICS.items()},
    "np.std": _statistic(np.std),
    "sd": _statistic(lambda x: np.sqrt(np.sum((x - x.mean()) ** 2) / (len(x) - 1))),
    "range": _statistic(lambda x: np.array([x.min(), x.max()])),
    "scale": rescaling.SCALE,
    "center": rescaling.CENTER,
    "standardize": rescaling.STANDARDIZE,
    "poly": rescaling.POLY,
    "FP": rescaling.FP,
    "cut": factors.CUT,
    "factor": factors.FACTOR,
    "as.factor": factors.FACTOR,
    "ordered": factors.ORDERED,
    "as.ordered": factors.ORDERED,
    "relevel": factors.RELEVEL,
    "as.numeric": factors.AS_NUMERIC,
    "as.integer": factors.AS_INTEGER,
    "bs": regression_splines.B_SPLINES,
    "cr": regression_splines.NATURAL,
    "cc": regression_splines.CYCLIC,
}
