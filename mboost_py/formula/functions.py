"""The functions that a formula may call and that learn nothing from the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from .. import checks
from ..data.values import Factor, as_factor, is_missing, label, logical, plain
from ..errors import listing
from ..trees.inference import ctree_control
from .contrasts import Contrast, as_contrast
from .operators import conforming, elements, numeric, sequence


@dataclass(frozen=True, eq=False)
class Surv:
    """A survival response as it was written. The family checks it."""

    start: Any
    time: Any
    status: Any

    def parts(self) -> list[Any]:
        return [part for part in (self.start, self.time, self.status) if part is not None]


def surv(time: Any, time2: Any = None, event: Any = None, type: str | None = None) -> Surv:
    if type is not None:
        checks.choice("type", type, ("right", "counting"))
    if time2 is not None and event is not None:
        return Surv(time, time2, event)
    status = event if time2 is None else time2
    return Surv(None, time, np.ones(len(time)) if status is None else status)


def factor(x: Any, levels: Any = None) -> Factor:
    result = replace(as_factor(_column(x)), from_text=False)
    return result if levels is None else result.with_levels(distinct("levels", levels))


def with_contrast(data: Any, contrast: Any = None, levels: Any = None) -> Factor:
    return replace(factor(data, levels), contrast=None if contrast is None else as_contrast(contrast))


def combine(*items: Any) -> Any:
    flat = [element for item in items for element in elements(item)]
    return flat if any(isinstance(element, str | Contrast | None) for element in flat) else np.array(flat, float)


def cbind(*columns: Any) -> np.ndarray:
    arrays = [numeric(column) for column in columns]
    n = max((len(array) for array in arrays if np.ndim(array)), default=1)
    return np.column_stack([array if np.ndim(array) else np.full(n, array) for array in arrays])


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    if not any(isinstance(x, str) or (isinstance(x, Factor) and not x.logical) for x in (yes, no)):
        test, yes, no = conforming(test, yes, no)
        return np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))
    test = numeric(_column(test))
    branches = [x if isinstance(x, Factor) else _constant_factor(x, len(test)) for x in (yes, no)]
    levels = sorted({text for branch in branches for text in branch.labels})
    codes = np.where(test != 0, *(branch.codes_in(levels) for branch in branches))
    return Factor(np.where(np.isnan(test), -1, codes).astype(np.int32), tuple(levels))


def interaction(*factors: Any) -> Factor:
    """A level for each combination that occurs."""
    parts = [as_factor(_column(x)) for x in factors]
    codes = np.column_stack([part.codes for part in parts])
    complete = (codes >= 0).all(axis=1)
    rows, inverse = np.unique(codes[complete], axis=0, return_inverse=True)
    levels = [".".join(label(part.levels[i]) for part, i in zip(parts, row, strict=True)) for row in rows]
    joined = np.full(len(codes), -1, np.int32)
    joined[complete] = inverse.ravel()
    return Factor(joined, distinct("The combined levels", levels))


def log(x: Any, base: Any = None) -> Any:
    return np.log(numeric(x)) / (1 if base is None else np.log(numeric(base)))


def _round(x: Any, digits: Any = 0) -> Any:
    return np.round(numeric(x), checks.whole("digits", digits, -15, 15))


def _power(x: Any, exponent: Any) -> Any:
    return np.power(*conforming(x, exponent))


def _clip(x: Any, low: Any, high: Any) -> Any:
    return np.clip(*conforming(x, low, high))


def _is_na(x: Any) -> Factor:
    return logical(is_missing(_column(x)), np.zeros(len(x), bool))


def _column(x: Any) -> Any:
    if not isinstance(x, np.ndarray | Factor):
        raise ValueError(f"Expected a column, but found {listing([x])}.")
    return x


def _constant_factor(level: Any, n: int) -> Factor:
    if np.ndim(level):
        raise ValueError("The two results of ifelse() must both be numbers, or both be labels.")
    missing = isinstance(level, float) and np.isnan(level)
    return Factor(np.full(n, -1 if missing else 0, np.int32), () if missing else (plain(level),))


def distinct(name: str, given: Any) -> tuple[Any, ...]:
    levels = tuple(map(plain, elements(given)))
    if len(set(map(label, levels))) < len(levels):
        raise ValueError(f"{name} must be distinct, but are {listing(levels)}.")
    return levels


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x: function(numeric(x))


_R_TO_NUMPY = {
    "ceiling": "ceil",
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "asinh": "arcsinh",
}
_SHARED = "abs sqrt exp expm1 log1p log2 log10 sin cos tan sinh cosh tanh floor trunc sign".split()  # noqa: SIM905
_NUMPY: dict[str, Callable[..., Any]] = {
    **{name: _elementwise(getattr(np, name)) for name in (*_SHARED, *_R_TO_NUMPY.values(), "log", "square", "cbrt")},
    "round": _round,
    "minimum": lambda *values: reduce(np.minimum, conforming(*values)),
    "maximum": lambda *values: reduce(np.maximum, conforming(*values)),
    "power": _power,
    "clip": _clip,
    "where": ifelse,
    "isnan": _is_na,
}
MISSINGNESS_TESTS = ("is.na", "isnan", "np.isnan")

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_NUMPY,
    **{f"np.{name}": function for name, function in _NUMPY.items()},
    **{name: _NUMPY[twin] for name, twin in _R_TO_NUMPY.items()},
    "log": log,
    "pmin": _NUMPY["minimum"],
    "pmax": _NUMPY["maximum"],
    "is.na": _NUMPY["isnan"],
    "plogis": _elementwise(special.expit),
    "qlogis": _elementwise(special.logit),
    "pnorm": _elementwise(special.ndtr),
    "qnorm": _elementwise(special.ndtri),
    "ifelse": ifelse,
    "I": lambda x: x,
    "c": combine,
    "seq": sequence,
    "cbind": cbind,
    "Surv": surv,
    "ctree_control": ctree_control,
    "interaction": interaction,
    "C": with_contrast,
    "Treatment": lambda reference=None: Contrast("Treatment", reference),
    "Sum": lambda omit=None: Contrast("Sum", omit),
    "Helmert": lambda: Contrast("Helmert"),
    "Poly": lambda: Contrast("Poly"),
    "Diff": lambda: Contrast("Diff"),
}
