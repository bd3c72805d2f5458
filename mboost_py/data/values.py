"""The two kinds of value that a model sees: float arrays and factors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, folded, listing, warn
from .text import conversion_advice, has_digits

Level = str | int | float | bool
_EXACT = 2**53  # beyond it, floats skip whole numbers


@dataclass(frozen=True)
class Contrast:
    """The way in which a factor's levels are to become columns."""

    kind: str  # the name of patsy's class, or "Dummy" for all indicators
    level: Level | None = None  # the reference or omitted level: a label, or else a position


@dataclass(frozen=True, eq=False)
class Factor:
    """A categorical variable: its levels, and an integer code for each row."""

    codes: np.ndarray  # positions in `levels`, or -1 where missing
    levels: tuple[Level, ...]
    ordered: bool = False
    from_text: bool = False  # nobody declared it a factor
    contrast: Contrast | None = None  # asked for with C()

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | np.ndarray | list[np.intp]) -> "Factor":
        return replace(self, codes=self.codes[rows])

    @property
    def logical(self) -> bool:
        """Whether all levels are True or False."""
        return all(isinstance(level, bool) for level in self.levels)

    @property
    def labels(self) -> list[str]:
        """The text of each level."""
        return labels_of(self.levels)

    def codes_in(self, levels: Sequence[Level]) -> np.ndarray:
        """Each row's position among other levels, matched by label. It is -1 for a gap, or if there is no match."""
        if levels is self.levels:
            return self.codes
        ours, theirs = self.labels, labels_of(levels)
        if ours == theirs and len(set(ours)) == len(ours):
            return self.codes.astype(np.int32)
        position = dict(zip(theirs, range(len(theirs)), strict=True))
        new_codes = [position.get(text, -1) for text in ours]
        return np.array([*new_codes, -1], np.int32)[self.codes]  # the last entry serves the code -1

    def with_levels(self, levels: Sequence[Level]) -> "Factor":
        """The factor recoded to these levels. A row whose level is not among them becomes missing."""
        return replace(self, codes=self.codes_in(levels), levels=tuple(levels))

    def counts(self, w: np.ndarray | None = None) -> np.ndarray:
        """The number of rows that have each level, or their total weight."""
        return np.bincount(self.codes + 1, w, len(self.levels) + 1)[1:]

    def trimmed(self) -> "Factor":
        """The factor without the levels that no row has."""
        used = self.counts() > 0
        return self if used.all() else self.with_levels([self.levels[i] for i in np.flatnonzero(used)])

    def levels_outside(self, known: Sequence[Level]) -> list[Level]:
        """The levels that occur, and match none of the known ones by label."""
        labels, used = set(labels_of(known)), self.trimmed()
        return [level for level, text in zip(used.levels, used.labels, strict=True) if text not in labels]

    def to_pandas(self) -> pd.Categorical:
        return pd.Categorical.from_codes(self.codes, list(self.levels), ordered=self.ordered)


class LongIntegers(Factor):
    """Whole numbers that floats would round, until their use shows whether they are labels or amounts.

    No model holds one: `as_factor` or `as_numbers` converts it.
    """


Value = np.ndarray | Factor  # an array has one or two axes, and NaN where missing
Values = Mapping[str, Any]


def label(level: object) -> str:
    """The text by which a level is matched and shown, so that 1, 1.0 and "1" are one level."""
    if isinstance(level, float) and level.is_integer():
        return str(int(level))
    return str(level)


def labels_of(levels: Sequence[Level]) -> list[str]:
    """The `label` of each level."""
    return [level if type(level) is str else label(level) for level in levels]


def plain(level: object) -> Level:
    """Convert a level to a built-in type that can be saved."""
    if isinstance(level, np.number | np.bool_ | np.str_):
        level = level.item()
    if isinstance(level, Enum) and isinstance(level, Level):
        level = level.value
    return level if isinstance(level, Level) else str(level)


def logical(true: np.ndarray, missing: np.ndarray) -> Factor:
    """A factor with the levels False and True, from the masks of the true rows and the missing rows."""
    return Factor(np.where(missing, -1, true).astype(np.int32), (False, True))


def is_missing(value: Value) -> np.ndarray:
    """The mask of the missing rows. A row of a matrix is missing if any of its entries is."""
    if isinstance(value, Factor):
        return value.codes < 0
    return np.isnan(value) if value.ndim == 1 else np.isnan(value).sum(axis=1) > 0


def is_long(numbers: np.ndarray) -> bool:
    """Whether any number is so large that floats no longer hold every whole number near it."""
    return bool((np.abs(numbers) >= _EXACT).any())


def warn_of_rounded_labels(value: Value, name: str) -> None:
    """Warn if labels are floats so large that different ones may have been rounded to the same."""
    if isinstance(value, np.ndarray) and is_long(value):
        warn(
            f"The labels in {name} are floats of 16 digits or more, so different ones may have been rounded to the "
            "same. Read them as text or as whole numbers, with dtype=str or dtype='Int64'."
        )


def as_factor(value: Value) -> Factor:
    """The value as a factor. Numbers get a level for each distinct value, in rising order."""
    if isinstance(value, LongIntegers):
        return Factor(value.codes, value.levels)
    if isinstance(value, Factor):
        return value
    if value.ndim != 1:
        raise DataError("A matrix cannot be a factor. Give a single column.")
    codes, numbers = pd.factorize(value, sort=True)
    levels = tuple(int(level) if level.is_integer() else level for level in numbers.tolist())
    return Factor(codes.astype(np.int32), levels)


def as_numbers(value: Value, name: str) -> np.ndarray:
    """The value as floats, with logical values as 0 and 1. A factor of labels is refused."""
    if not isinstance(value, Factor):
        return value
    if value.logical or isinstance(value, LongIntegers):
        return np.array([*value.levels, np.nan], float)[value.codes]
    raise DataError(
        f"{name} must hold numbers, but is a factor with the levels {listing(value.levels)}. "
        + (_numbers_as_text(value) or "Convert it to numbers, or use it as a factor.")
    )


def as_vector(value: Value, name: str) -> np.ndarray:
    """The value as one column of floats. A matrix or a factor of labels is refused."""
    numbers = as_numbers(value, name)
    if numbers.ndim != 1:
        raise DataError(f"{name} must be one column, but has {numbers.shape[1]}.")
    return numbers


def checked_weights(name: str, w: np.ndarray) -> np.ndarray:
    """Return the weights, after checking that none is negative and that each column has a positive one."""
    if (w < 0).any():
        raise DataError(
            f"{name} cannot be negative, but the smallest is {w.min():g}. Correct it, or use 0 to leave a row out."
        )
    if not w.any(axis=0).all():
        raise DataError(f"{name} must be positive for some rows, but all are 0.")
    return w


def is_constant(value: Value) -> bool:
    """Whether all rows are equal or, for a factor, whether it has fewer than two levels."""
    if isinstance(value, Factor):
        return len(value.levels) < 2
    if value.ndim == 1 and value[0] != value[-1]:  # settles nearly every column of a wide frame
        return False
    return bool((value == value[0]).all())


def text_complaint(value: Value, name: str) -> str | None:
    """A message that says why a column of text is probably not meant as a factor, or None."""
    if not (isinstance(value, Factor) and value.from_text):
        return None
    if cause := _numbers_as_text(value):
        return f"The column {name!r} is text. {cause} Otherwise {_as_factor_or_not_at_all(name)}"
    if len(value) >= 10 and len(value.levels) > 0.9 * len(value):
        return (
            f"The column {name!r} is text that differs in nearly every row ({listing(value.levels, 2)}), like "
            f"an identifier. Convert any numbers or dates. Otherwise {_as_factor_or_not_at_all(name)}"
        )
    return None


def refuse_ambiguous_text(value: Value, name: str) -> None:
    """Refuse text that is mostly numbers or dates but could not be read as such, lest it pass for a factor."""
    if isinstance(value, Factor) and _numbers_as_text(value):
        raise DataError(text_complaint(value, name))


def _as_factor_or_not_at_all(name: str) -> str:
    removal = f"`- {name}`" if name.replace(".", "_").isidentifier() else f"- Q({name!r})"
    return f"wrap it in factor() if it is one, or leave it out with {removal}."


def lookalike_levels(factor: Factor) -> list[str]:
    """The first two levels that differ only in spaces or letter case."""
    seen: dict[str, str] = {}
    for text in factor.labels:
        twin = seen.setdefault(folded(text), text)
        if twin != text:
            return [twin, text]
    return []


def _numbers_as_text(factor: Factor) -> str | None:
    if not (factor.from_text and has_digits(factor.levels)):
        return None
    return conversion_advice(pd.Series(factor.labels, dtype=object), factor.counts())
