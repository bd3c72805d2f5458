"""Arithmetic, comparisons and logic on the values of an expression."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import Any, TypeAlias, overload

import numpy as np

from .. import checks, limits
from ..data.values import Factor, Value, as_factor, as_numbers, label, logical
from ..errors import DataError, listing

FloatValues: TypeAlias = np.ndarray | np.float64
Truth: TypeAlias = Factor | bool | float  # the float is NaN, for a single answer that is missing
Computed: TypeAlias = FloatValues | Truth  # of an operator or a transform

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "**": np.power,
    "%%": lambda x, y: np.where(np.isinf(y), np.mod(x, y), np.mod(np.mod(x, y), y)),  # a tiny negative x rounds up to y
    "%/%": np.floor_divide,
}
_COMPARISONS: dict[str, np.ufunc] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


@overload
def numeric(value: Value) -> np.ndarray: ...
@overload
def numeric(value: object) -> FloatValues: ...
def numeric(value: object) -> FloatValues:
    """Convert a value to a float or a float array. Text and factors of labels are refused."""
    if isinstance(value, Factor):
        return as_numbers(value, "The value")
    if isinstance(value, bool | int | float | np.number | np.bool_):
        return np.float64(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.astype(float, copy=False)
    if isinstance(value, list) and not any(isinstance(item, str) for item in value):
        return np.array(value, float)
    raise ValueError(f"Expected numbers, but found {listing([value])}.")


def numeric_array(value: object) -> np.ndarray:
    """As `numeric`, with a single number as an array without axes."""
    return np.asarray(numeric(value))


def elements(value: object) -> list[object]:
    """A constant, or a vector of them, as a list."""
    if isinstance(value, Factor | dict):
        raise ValueError("Expected a constant or a vector such as c('a', 'b').")
    return value if isinstance(value, list) else np.asarray(value).ravel().tolist()


def is_na(constant: object) -> bool:
    """Whether a constant is the formula's NA, which is held as NaN."""
    return isinstance(constant, float) and bool(np.isnan(constant))


def binary(operator: str, left: object, right: object) -> Computed:
    """Apply an arithmetic, comparing or logical operator, %in% or `:`, with R's rules for missing values."""
    if operator in _ARITHMETIC:
        return _ARITHMETIC[operator](*conforming(left, right))
    if operator in _COMPARISONS:
        first, second = _comparable(operator, left, right)
        return truth(_COMPARISONS[operator](first, second), np.isnan(first) | np.isnan(second))
    if operator in ("&", "|"):
        return _logic(operator, *conforming(left, right))
    if operator == "%in%":
        return _among(left, right)
    if operator == ":":
        return sequence(left, right)
    raise ValueError(f"The operator {operator} cannot be used on values. Use one of {listing(_ARITHMETIC, 8)}.")


def unary(operator: str, value: object) -> object:
    """Apply a sign, the negation `!`, or brackets."""
    if operator == "(":
        return value
    x = numeric(value)
    if operator == "!":
        return truth(x == 0, np.isnan(x))
    return -x if operator == "-" else x


def sequence(
    from_: object, to: object, by: object = None, length_out: object = None, length: object = None
) -> np.ndarray:
    """R's seq(): evenly spaced numbers between two ends, by their step or their count."""
    ends = numeric(from_), numeric(to)
    if any(map(np.ndim, ends)):
        raise ValueError("A sequence runs between two single numbers. For an interaction, use * inside I().")
    first, last = map(np.float64, map(float, ends))
    length = length if length_out is None else length_out
    if length is not None:
        return np.linspace(first, last, _count(np.ceil(checks.number("length.out", length))))
    # R's two allowances for an end that rounding has moved.
    if by is None:
        count = _count(np.floor(abs(last - first) + 2.0**-23) + 1)
        return first + np.sign(last - first) * np.arange(count)
    step = checks.number("by", by)
    count = _count(np.floor((last - first) / step + 1e-10) + 1)
    return np.clip(first + step * np.arange(count), min(first, last), max(first, last))


def _count(count: float) -> int:
    """The length of a sequence as an int, if it is within the limit."""
    if not 1 <= count <= limits.SEQUENCE:
        raise ValueError(f"A sequence must have from 1 to the limit of {limits.SEQUENCE:,} values, not {count:g}.")
    return int(count)


def truth(true: np.ndarray | np.bool_, missing: np.ndarray | np.bool_) -> Truth:
    """A logical result from its masks: a factor for a column, and a bool or NaN for a single value."""
    if true.ndim > 1:
        raise ValueError("A matrix cannot be compared. Use a single column.")
    if true.ndim == 1:
        return logical(np.asarray(true), np.asarray(missing))
    return float("nan") if missing else bool(true)


def conforming(*values: object) -> list[FloatValues]:
    """Convert values to numbers that can be combined element by element. A vector meets a matrix row by row."""
    operands = [numeric(value) for value in values]
    lengths = {length for operand in operands for length in operand.shape[:1]}
    if len(lengths) > 1:
        raise ValueError(f"Vectors of different lengths ({listing(sorted(lengths))}) cannot be combined.")
    if any(operand.ndim == 2 for operand in operands):
        return [operand.reshape(-1, 1) if operand.ndim == 1 else operand for operand in operands]
    return operands


def _logic(operator: str, left: FloatValues, right: FloatValues) -> Truth:
    """Apply & or |. One side can settle the answer although the other is missing."""
    missing = np.isnan(left) | np.isnan(right)
    if operator == "&":
        false = (left == 0) | (right == 0)
        return truth(~false, missing & ~false)
    true = (np.abs(left) > 0) | (np.abs(right) > 0)
    return truth(true, missing & ~true)


def _among(left: object, right: object) -> Truth:
    """R's %in%. It is never missing: a gap matches NA, and nothing else."""
    factor = left if isinstance(left, Factor) else as_factor(np.atleast_1d(numeric(left)))
    table = [element for element in elements(right) if element is not None]
    holds_text = isinstance(left, Factor) and not left.logical
    if holds_text or any(isinstance(element, str) for element in table):
        labels = {text for element in table if not is_na(element) for text in _spellings(element)}
        matches = [not labels.isdisjoint(_spellings(level)) for level in factor.levels]
    else:
        numbers = set(table)
        matches = [level in numbers for level in factor.levels]
    found = np.array([*matches, any(map(is_na, table))])  # the last entry serves the code -1
    codes = factor.codes if isinstance(left, Factor) or np.ndim(numeric(left)) else factor.codes[0]
    return truth(found[codes], np.zeros_like(codes, bool))


def _spellings(level: object) -> list[str]:
    """The texts that a level matches. A logical value matches Python's word and R's."""
    return [label(level), label(level).upper()] if isinstance(level, bool) else [label(level)]


def _spelt_like(side: object, known: list[str]) -> object:
    """Logical values in the spelling that the known labels have."""
    if isinstance(side, Factor) and side.logical:
        return replace(side, levels=tuple(label(_spelt_like(level, known)) for level in side.levels))
    return next((text for text in _spellings(side) if text in known), side) if isinstance(side, bool) else side


def _comparable(operator: str, left: object, right: object) -> list[FloatValues]:
    """Both sides as numbers; levels become their ranks."""
    factors = [side for side in (left, right) if isinstance(side, Factor) and not side.logical]
    if not factors:
        if texts := [side for side in (left, right) if isinstance(side, str | date)]:
            raise ValueError(
                f"Expected numbers, but found {listing(texts, 1)}: the other side holds no labels. "
                "Write a number without quotes. Compare dates in the data, and use the result as a column."
            )
        return conforming(left, right)
    known = factors[0].labels
    left, right = (_spelt_like(side, known) for side in (left, right))
    others = [text for side in (left, right) for text in _labels(side)]
    levels = list(dict.fromkeys(known + others))
    if operator not in ("==", "!=") and not (factors[0].ordered and len(levels) == len(known)):
        raise DataError(f"{operator} needs an ordered factor, and levels among {listing(known)}.")
    return [_ranks(side, levels) for side in (left, right)]


def _labels(side: object) -> list[str]:
    if isinstance(side, np.ndarray | list | None):
        raise ValueError("A factor can be compared with one level or another factor. For several, use %in%.")
    if isinstance(side, Factor):
        return side.labels
    return [] if is_na(side) else [label(side)]


def _ranks(side: object, levels: list[str]) -> FloatValues:
    if not isinstance(side, Factor):
        return np.float64(np.nan if is_na(side) else levels.index(label(side)))
    codes = side.codes_in(levels)
    return np.where(codes < 0, np.nan, codes)
