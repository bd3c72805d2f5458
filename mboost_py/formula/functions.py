"""The functions that a formula may call and that learn nothing from the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from math import prod

import numpy as np

from .. import checks, limits, special
from ..data.matching import matched, merged
from ..data.values import Contrast, Factor, Level, Value, as_factor, is_missing, label, logical, plain
from ..errors import listing
from ..trees.inference import ctree_control
from .contrasts import as_contrast
from .operators import FloatValues, conforming, elements, is_na, numeric, numeric_array, sequence


@dataclass(frozen=True, eq=False)
class Surv:
    """A survival response as it was written. The family checks it."""

    start: Value | None
    time: Value
    status: Value
    end: Value | None = None  # of type "interval2": the event lies between `time` and this, unless the status is 0

    def parts(self) -> list[Value]:
        """Any start, the time, the status and any end."""
        return [part for part in (self.start, self.time, self.status, self.end) if part is not None]

    def __getitem__(self, rows: np.ndarray) -> "Surv":
        start, end = (None if part is None else part[rows] for part in (self.start, self.end))
        return Surv(start, self.time[rows], self.status[rows], end)


ValueOrSurv = Value | Surv  # what has a value for each row


def parts_of(variable: ValueOrSurv) -> list[Value]:
    """The columns that make up a variable: the parts of a survival response, or else the variable itself."""
    return variable.parts() if isinstance(variable, Surv) else [variable]


def surv(time: Value, time2: Value | None = None, event: Value | None = None, type: str | None = None) -> Surv:
    """R's Surv(), for right-censored times, for follow-up in (start, stop], or for events between two times."""
    if type is not None and checks.choice("type", type, ("right", "counting", "interval2")) == "interval2":
        return _between(*conforming(time, time2))
    if time2 is not None and event is not None:
        return Surv(time, time2, event)
    status = event if time2 is None else time2
    return Surv(None, time, np.ones(len(time)) if status is None else status)


def _between(left: FloatValues, right: FloatValues) -> Surv:
    """Interval-censored times, in which a gap or infinity is an open end. A row with two gaps is missing."""
    has_event = np.isfinite(right)
    time = np.where(np.isnan(left) & np.isnan(right), np.nan, np.where(np.isnan(left) | np.isneginf(left), 0, left))
    return Surv(None, time, 1.0 * has_event, np.where(has_event | np.isneginf(right), right, time))


def factor(x: object, levels: object = None) -> Factor:
    """Convert a column to a declared factor. If `levels` are given, any other value becomes missing."""
    result = replace(as_factor(_column(x)), from_text=False)
    if levels is None:
        return result
    declared = merged(Factor(np.empty(0, np.int32), distinct("levels", levels))).levels
    return matched(result, declared).with_levels(declared)


def with_contrast(data: object, contrast: object = None, levels: object = None) -> Factor:
    """C(): a factor that carries the contrast with which it is to be coded."""
    return replace(factor(data, levels), contrast=None if contrast is None else as_contrast(contrast))


def combine(*items: object) -> list[object] | np.ndarray:
    """R's c(): one vector of all items. It is a list for text, logical values and contrasts, and else an array."""
    flat = [element for item in items for element in elements(item) if element is not None]
    kinds = {type(element) for element in flat if not is_na(element)}
    if kinds == {bool} or any(isinstance(element, str | Contrast) for element in flat):
        return flat
    return np.array(flat, float)


def cbind(*columns: object) -> np.ndarray:
    arrays = [numeric_array(column) for column in columns]
    n = max((len(array) for array in arrays if array.ndim), default=1)
    return np.column_stack([array if array.ndim else np.full(n, array) for array in arrays])


def ifelse(test: object, yes: object, no: object) -> Value:
    if _has_labels(yes) or _has_labels(no):
        return _choose_labels(numeric(_column(test)), yes, no)
    condition, if_true, if_false = conforming(test, yes, no)
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, if_true, if_false))


def _has_labels(x: object) -> bool:
    return isinstance(x, str) or (isinstance(x, Factor) and not x.logical)


def _choose_labels(condition: np.ndarray, yes: object, no: object) -> Factor:
    if_true, if_false = (x if isinstance(x, Factor) else _constant_factor(x, len(condition)) for x in (yes, no))
    levels = sorted({*if_true.labels, *if_false.labels})
    codes = np.where(condition != 0, if_true.codes_in(levels), if_false.codes_in(levels))
    return Factor(np.where(np.isnan(condition), -1, codes).astype(np.int32), tuple(levels))


def interaction(*factors: object) -> Factor:
    """A factor with a level for each combination that occurs. The last factor varies fastest, as in R's strata()."""
    parts = [as_factor(_column(x)) for x in factors]
    codes = np.column_stack([part.codes for part in parts])
    complete = (codes >= 0).all(axis=1)
    rows, inverse = np.unique(codes[complete], axis=0, return_inverse=True)
    levels = [".".join(label(part.levels[i]) for part, i in zip(parts, row, strict=True)) for row in rows]
    joined = np.full(len(codes), -1, np.int32)
    joined[complete] = inverse.ravel()
    return Factor(joined, distinct("The combined levels", levels))


def _crossed(*factors: object) -> Factor:
    """R's interaction(): the first factor varies fastest, and combinations that do not occur are levels too."""
    parts = [as_factor(_column(x)) for x in factors]
    occurring = interaction(*parts)
    if prod(len(part.levels) for part in parts) <= limits.COLUMNS:
        backwards = product(*(part.labels for part in reversed(parts)))
        return occurring.with_levels(list(dict.fromkeys(".".join(reversed(labels)) for labels in backwards)))
    # Too many to list, so only those that occur.
    codes = occurring.codes[np.lexsort([part.codes for part in parts])]
    return occurring.with_levels([occurring.levels[code] for code in dict.fromkeys(codes[codes >= 0].tolist())])


def log(x: object, base: object = None) -> FloatValues:
    """The logarithm, which is natural unless a base is given."""
    if base is None:
        return np.log(numeric(x))
    values, bases = conforming(x, base)
    # As a quotient, log(1000, 10) falls short of 3.
    return np.select([bases == 10, bases == 2], [np.log10(values), np.log2(values)], np.log(values) / np.log(bases))[()]


def _round(x: object, digits: object = 0) -> FloatValues:
    return np.round(numeric(x), checks.whole("digits", digits, -15, 15))


def _power(x: object, exponent: object) -> FloatValues:
    """Raise x to a power, element by element."""
    bases, exponents = conforming(x, exponent)
    return np.power(bases, exponents)


def _clip(x: object, low: object, high: object) -> FloatValues:
    values, lowest, highest = conforming(x, low, high)
    return np.clip(values, lowest, highest)


def _is_na(x: object) -> Factor:
    column = _column(x)
    return logical(is_missing(column), np.zeros(len(column), bool))


def _column(x: object) -> Value:
    if not isinstance(x, np.ndarray | Factor):
        raise ValueError(f"Expected a column, but found {listing([x])}.")
    return x


def _constant_factor(level: object, n: int) -> Factor:
    if np.asarray(level).ndim:
        raise ValueError("The two results of ifelse() must both be numbers, or both be labels.")
    if is_na(level):
        return Factor(np.full(n, -1, np.int32), ())
    return Factor(np.zeros(n, np.int32), (plain(level),))


def distinct(name: str, given: object) -> tuple[Level, ...]:
    """The entries of the argument `name` as levels. Two entries with the same label are refused."""
    levels = tuple(map(plain, elements(given)))
    if len(set(map(label, levels))) < len(levels):
        raise ValueError(f"{name} must be distinct, but are {listing(levels)}.")
    return levels


def _elementwise(function: Callable[[FloatValues], FloatValues]) -> Callable[[object], FloatValues]:
    return lambda x: function(numeric(x))


_R_TO_NUMPY = {
    "ceiling": "ceil",
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "asinh": "arcsinh",
}
_SHARED = "abs sqrt exp expm1 log1p log2 log10 sin cos tan sinh cosh tanh floor trunc sign".split()  # noqa: SIM905
_NUMPY: dict[str, Callable[..., FloatValues | Factor]] = {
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

FUNCTIONS: dict[str, Callable[..., object]] = {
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
    "interaction": _crossed,
    "C": with_contrast,
    "Treatment": lambda reference=None: Contrast("Treatment", reference),
    "Sum": lambda omit=None: Contrast("Sum", omit),
    "Helmert": lambda: Contrast("Helmert"),
    "Poly": lambda: Contrast("Poly"),
    "Diff": lambda: Contrast("Diff"),
}
