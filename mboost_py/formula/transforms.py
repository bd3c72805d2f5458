"""The table of the functions that learn from the training data, by their names in a formula."""

from typing import Any

from . import factors, regression_splines, rescaling
from .learning import Transform
from .statistics import STATISTICS

TRANSFORMS: dict[str, Transform[Any]] = {
    **STATISTICS,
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
    "ns": regression_splines.R_NATURAL,
    "cr": regression_splines.NATURAL,
    "cc": regression_splines.CYCLIC,
}
