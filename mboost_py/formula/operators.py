"""Arithmetic, comparisons and logic on the values of an expression."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import limits
from ..data.values import Factor, as_factor, as_numbers, is_missing, label, logical
from ..errors import DataError, listing

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "**": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS: dict[str, Callable[..., Any]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


def numeric(value: Any) -> Any:
    """A float or a float array."""
    if isinstance(value, Factor):
        return as_numbers(value, "The value")
    if isinstance(value, bool | int | float | np.number | np.bool_):
        return np.float64(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.astype(float, copy=False)
    if isinstance(value, list) and not any(isinstance(item, str) for item in value):
        return np.array(value, float)
    raise ValueError(f"Expected numbers, but found {listing([value])}.")


def elements(value: Any) -> list[Any]:
    """A constant, or a vector of them, as a list."""
    if isinstance(value, Factor | dict):
        raise ValueError("Expected a constant or a vector such as c('a', 'b').")
    return value if isinstance(value, list) else np.ravel(value).tolist()


def binary(operator: str, left: Any, right: Any) -> Any:
    if operator in _ARITHMETIC:
        return _ARITHMETIC[operator](*conforming(left, right))
    if operator in _COMPARISONS:
        a, b = _comparable(operator, left, right)
        return truth(_COMPARISONS[operator](a, b), np.isnan(a) | np.isnan(b))
    if operator in ("&", "|"):
        a, b = conforming(left, right)
        decided = (a == 0) | (b == 0) if operator == "&" else (abs(a) > 0) | (abs(b) > 0)
        return truth(decided == (operator == "|"), ~decided & (np.isnan(a) | np.isnan(b)))
    if operator == "%in%":
        factor = left if isinstance(left, Factor) else as_factor(np.atleast_1d(numeric(left)))
        return logical(factor.codes_in(elements(right)) >= 0, is_missing(factor))
    if operator == ":":
        return sequence(left, right)
    raise ValueError(f"The operator {operator} cannot be used on values. Use one of {listing(_ARITHMETIC, 8)}.")


def unary(operator: str, value: Any) -> Any:
    if operator == "(":
        return value
    x = numeric(value)
    return truth(x == 0, np.isnan(x)) if operator == "!" else -x if operator == "-" else x


def sequence(from_: Any, to: Any, by: Any = None, length_out: Any = None, length: Any = None) -> np.ndarray:
    first, last = numeric(from_), numeric(to)
    if np.ndim(first) or np.ndim(last):
        raise ValueError("A sequence runs between two single numbers. For an interaction, use * inside I().")
    length = length if length_out is None else length_out
    step = float(by) if by is not None else 1.0 if last >= first else -1.0
    count = float(length) if length is not None else np.floor((last - first) / step + 1e-10) + 1
    if not 1 <= count <= limits.SEQUENCE:
        raise ValueError(f"A sequence must have from 1 to the limit of {limits.SEQUENCE:,} values, not {count:g}.")
    return first + step * np.arange(count) if length is None else np.linspace(first, last, int(count))


def truth(true: Any, missing: Any) -> Any:
    if np.ndim(true) > 1:
        raise ValueError("A matrix cannot be compared. Use a single column.")
    return logical(true, missing) if np.ndim(true) else float("nan") if missing else bool(true)


def conforming(*values: Any) -> list[Any]:
    """Numbers that can be combined element by element; a vector meets a matrix row by row."""
    arrays = [numeric(value) for value in values]
    if len(lengths := {len(array) for array in arrays if np.ndim(array)}) > 1:
        raise ValueError(f"Vectors of different lengths ({listing(sorted(lengths))}) cannot be combined.")
    if any(np.ndim(array) == 2 for array in arrays):
        return [array[:, None] if np.ndim(array) == 1 else array for array in arrays]
    return arrays


def _comparable(operator: str, left: Any, right: Any) -> list[Any]:
    """Both sides as numbers; levels become their ranks."""
    factors = [side for side in (left, right) if isinstance(side, Factor) and not side.logical]
    if not factors:
        return conforming(left, right)
    known = factors[0].labels
    others = [text for side in (left, right) for text in _labels(side)]
    levels = list(dict.fromkeys(known + others))
    if operator not in ("==", "!=") and not (factors[0].ordered and len(levels) == len(known)):
        raise DataError(f"{operator} needs an ordered factor, and levels among {listing(known)}.")
    return [_ranks(side, levels) for side in (left, right)]


def _labels(side: Any) -> list[str]:
    if isinstance(side, np.ndarray | list):
        raise ValueError("A factor can be compared with one level or another factor. For several, use %in%.")
    return side.labels if isinstance(side, Factor) else [label(side)]


def _ranks(side: Any, levels: list[str]) -> Any:
    if not isinstance(side, Factor):
        return np.float64(levels.index(label(side)))
    codes = side.codes_in(levels)
    return np.where(codes < 0, np.nan, codes)
