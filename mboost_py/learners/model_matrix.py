"""A model matrix whose every column is a learner."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod

import numpy as np

from .. import limits
from ..data.values import Factor, Level, Value, Values, is_missing
from ..errors import DataError
from ..forms.combined import ProductForm, guarded, shifted
from ..forms.form import Form, Input, whole
from ..forms.linear import line
from ..forms.tables import by_level, constant
from ..formula.contrasts import DUMMY, Coding, code, default_contrast
from ..formula.learning import WeightedSample
from ..formula.terms import Interaction
from ..linalg.design import Design
from ..linalg.smoothing import Penalty
from .learner import Basis, Linear
from .linear import suffixes

ColumnFactor = tuple[str, Coding | None, int]  # a variable, its coding if it is a factor, and which of its columns
ColumnFactors = tuple[ColumnFactor, ...]  # a column is their product; the intercept has none
# The key under which the values hold anything with the right length, for the intercept's sake.
# It is no column's name, as the empty one of a file's row labels would be.
ROWS = "\0rows"
WEIGHTS = "\0weights"  # the key of those, in the values that a `Summed` function gets
_GAPS = -1  # in place of a column's number: the indicator of the variable's gaps
_UNPENALISED = Penalty(np.zeros(1), 1)


@dataclass(frozen=True, eq=False)
class Column(Basis):
    """One column of a model matrix as a basis: the product of its parts, less its mean."""

    name: str
    parts: ColumnFactors
    mean: float
    fill: float = math.nan  # what a gap counts as

    straight = True

    @property
    def takes_gaps(self) -> bool:
        return not math.isnan(self.fill) or marks_gaps(self.parts)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(key for key, _, _ in self.parts)

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def centre(self) -> np.ndarray:
        return np.array([self.mean])

    @property
    def spans_constant(self) -> bool:
        return not self.parts

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return {key: coding.levels for key, coding, _ in self.parts if coding}

    def design(self, values: Values) -> Design:
        column = np.zeros(len(values[ROWS])) + _column(self.parts, values, self.fill)  # the intercept is one number
        return Design.of_matrix((column - self.mean)[:, None])

    def lowered(self, coefficients: np.ndarray) -> Form:
        """The form b (product of the parts - mean), which at a gap is b (fill - mean)."""
        (slope,) = coefficients
        if not self.parts:
            return constant(slope * (1 - self.mean))
        if marks_gaps(self.parts):
            return guarded(constant(-slope * self.mean), whole(self.inputs), slope * (1 - self.mean), {})
        # Only the name tells whether a part is a column of a matrix.
        inputs = tuple(
            Input(key, index if not coding and f"{key}[{index}]" in self.name else None)
            for key, coding, index in self.parts
        )
        form = self._lowered_without_gaps(inputs, slope)
        if self.takes_gaps:
            return guarded(form, inputs, slope * (self.fill - self.mean), self.levels)
        # A gap in another column of its matrix leaves it without an answer too.
        return form if inputs == whole(self.inputs) else guarded(form, whole(self.inputs), np.nan, {})

    def _lowered_without_gaps(self, inputs: tuple[Input, ...], slope: float) -> Form:
        """The form slope (product of the parts - mean), given the input of each part."""
        if len(self.parts) == 1:
            ((key, coding, index),) = self.parts
            if coding:
                return by_level(key, coding.levels, slope * (coding.matrix[:, index] - self.mean))
            return line(inputs[0], self.mean, slope)
        parts = tuple(
            by_level(key, coding.levels, coding.matrix[:, index]) if coding else line(variable)
            for variable, (key, coding, index) in zip(inputs, self.parts, strict=True)
        )
        return ProductForm((constant(slope), shifted(ProductForm(parts), -self.mean)))


@dataclass(frozen=True, eq=False)
class Centred(Basis):
    """The columns of a straight basis in the data's units, without its intercept, less their means."""

    basis: Basis
    means: np.ndarray
    straight = True

    @classmethod
    def of(cls, basis: Basis, values: Values, w: np.ndarray | None) -> "Centred":
        """Centre a basis at its weighted means on these rows, or only drop its intercept if w is None."""
        width = basis.width - 1 if "Intercept" in basis.names else basis.width
        raw = cls(basis, np.zeros(width))
        return raw if w is None else cls(basis, w @ raw.design(values).matrix() / w.sum())

    @property
    def separable(self) -> bool:
        return self.basis.separable

    @property
    def takes_gaps(self) -> bool:
        return self.basis.takes_gaps

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.basis.inputs

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self.basis.names if name != "Intercept")

    @property
    def centre(self) -> np.ndarray:
        return self.means

    @property
    def modifiers(self) -> tuple[str, ...]:
        return self.basis.modifiers

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return self.basis.levels

    def design(self, values: Values) -> Design:
        x = self.basis.design(values).matrix()
        unscaling = self.basis.unscaling
        if unscaling is not None:
            x = x @ np.linalg.inv(unscaling)
        return Design.of_matrix(x[:, [name != "Intercept" for name in self.basis.names]] - self.means)

    def lowered(self, coefficients: np.ndarray) -> Form:
        """The form of the basis, with the coefficients in its own units, less means @ b."""
        own = np.zeros(self.basis.width)
        own[[name != "Intercept" for name in self.basis.names]] = coefficients
        if self.basis.unscaling is not None:
            own = np.linalg.inv(self.basis.unscaling) @ own
        return shifted(self.basis.lowered(own), -float(self.means @ coefficients))


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns of a model matrix as a list of learners.

    There may be many thousands, so they are kept as plain lists, and one becomes an object only when it is asked for.
    """

    names: tuple[str, ...]
    parts: tuple[ColumnFactors, ...]
    means: np.ndarray  # what is subtracted from each column
    constant: tuple[int, float] | None = None  # the position and value of the column that is the intercept
    fills: dict[str, float] = field(default_factory=dict)  # by name: what a gap counts as

    are_columns = True

    @classmethod
    def intercept_only(cls) -> "Columns":
        """The model matrix whose only column is the intercept."""
        return cls(("Intercept",), ((),), np.zeros(1), (0, 1.0))

    @property
    def intercepts(self) -> list[int]:
        """The position of the intercept, as a list of one or none."""
        return [self.constant[0]] if self.constant else []

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, position: int) -> Linear:
        name = self.names[position]
        column = Column(name, self.parts[position], float(self.means[position]), self.fills.get(name, math.nan))
        return Linear(column, _UNPENALISED)

    def inputs(self, position: int) -> tuple[str, ...]:
        """The keys of the variables that one column reads."""
        return tuple(key for key, _, _ in self.parts[position])

    def subset(self, positions: Sequence[int]) -> "Columns":
        """The columns at these positions."""
        names = tuple(self.names[j] for j in positions)
        parts = tuple(self.parts[j] for j in positions)
        constant = None
        if self.constant and self.constant[0] in positions:
            constant = positions.index(self.constant[0]), self.constant[1]
        return Columns(names, parts, self.means[list(positions)], constant, self.fills)

    def after_intercept(self) -> "Columns":
        """These columns with an intercept put before them."""
        return Columns(("Intercept", *self.names), ((), *self.parts), np.r_[0, self.means], (0, 1.0), self.fills)

    def matrix(self, values: Values) -> np.ndarray:
        """Evaluate the columns, less their means, as an array of the shape (columns, n)."""
        matrix, fills = np.empty((len(self), len(values[ROWS]))), self.fills
        columns = [  # in a wide frame nearly all are variables as they stand
            values[name]
            if not fills and parts == ((name, None, 0),)
            else np.broadcast_to(_column(parts, values, fills.get(name, math.nan)), matrix.shape[1])
            for name, parts in zip(self.names, self.parts, strict=True)
        ]
        np.concatenate([np.empty(0), *columns], out=matrix.reshape(-1))
        if self.means.any():
            matrix -= self.means[:, None]
        return matrix

    def filling_gaps(self, values: Values, w: np.ndarray) -> "Columns":
        """The columns with each gap filled by the weighted mean, and an indicator for each variable with gaps."""
        incomplete = self._with_gaps(values)
        fills = {
            self.names[j]: float(WeightedSample.observed(_column(self.parts[j], values), w).mean()) for j in incomplete
        }
        keys = dict.fromkeys(key for j in incomplete for key in self.inputs(j) if is_missing(values[key]).any())
        marks = {f"is.na({key})": ((key, None, _GAPS),) for key in keys}
        return self._extended({name: parts for name, parts in marks.items() if name not in self.names}, fills)

    def with_gaps_at_both_ends(self, values: Values) -> "Columns":
        """The columns for trees: a gap lies below all values of its column, and above all those of a copy."""
        fills, copies = {}, {}
        for j in self._with_gaps(values):
            copy = f"{self.names[j]} (gaps high)"
            fills[self.names[j]], fills[copy] = beyond_ends(np.asarray(_column(self.parts[j], values)))
            copies[copy] = self.parts[j]
        return self._extended(copies, fills)

    def _with_gaps(self, values: Values) -> list[int]:
        keys = {key for parts in self.parts for key, _, _ in parts}
        incomplete = {key for key in keys if is_missing(values[key]).any()}
        return [j for j in range(len(self)) if not incomplete.isdisjoint(self.inputs(j))]

    def _extended(self, more: dict[str, ColumnFactors], fills: dict[str, float]) -> "Columns":
        means = np.pad(self.means, (0, len(more)))
        return Columns((*self.names, *more), (*self.parts, *more.values()), means, self.constant, self.fills | fills)

    def centred(self, values: Values, w: np.ndarray) -> "Columns":
        """The columns centred at their weighted means, except for the intercept.

        Other constant columns become exactly 0, and so are never selected.
        """
        matrix = self.matrix(values)
        means = matrix @ (w / w.sum()) if np.ptp(w) else matrix.mean(axis=1)
        suspects = np.flatnonzero(matrix[:, 0] == matrix[:, -1])
        flat = [j for j in suspects.tolist() if (matrix[j] == matrix[j, 0]).all()]
        means[flat] = matrix[flat, 0]
        if self.constant:
            means[self.constant[0]] = 0
        return replace(self, means=means)


def model_columns(terms: Sequence[Interaction], intercept: bool, values: Values) -> Columns:
    """Build the columns of a linear formula's terms.

    As in R, a factor gets contrasts if an earlier term covers the term without it, and else all its indicators.
    """
    names = ["Intercept"] if intercept else []
    columns: list[ColumnFactors] = [()] if intercept else []
    coder = _Coder(values, intercept)
    n = len(values[ROWS])
    own = len(values)
    for term in terms:
        if len(term) == 1 and _is_vector(values[term[0]]):
            names.append(term[0])
            columns.append(((term[0], None, 0),))
        else:
            choices = [coder.choices(key, term) for key in term]
            _check_size(len(names) + prod(map(len, choices)) - own, n, term)
            for chosen in product(*reversed(choices)):  # the first variable runs fastest
                names.append(":".join(name for name, _ in reversed(chosen)))
                columns.append(tuple(part for _, part in reversed(chosen)))
        coder.earlier.append(term)
    if len(set(names)) < len(names):
        twice = next(name for i, name in enumerate(names) if name in names[:i])
        raise DataError(
            f"Two columns of the model would be called {twice!r}. Rename the data's column, or leave it out."
        )
    return Columns(tuple(names), tuple(columns), np.zeros(len(names)), (0, 1.0) if intercept else None)


class _Coder:
    def __init__(self, values: Values, intercept: bool) -> None:
        self.values = values
        self.has_constant = intercept
        self.earlier: list[Interaction] = []
        self._with_key: dict[str, list[Interaction]] = {}
        self._codings: dict[tuple[str, bool], Coding] = {}

    def choices(self, key: str, term: Interaction) -> list[tuple[str, ColumnFactor]]:
        value = self.values[key]
        if not isinstance(value, Factor):
            width = 1 if value.ndim == 1 else value.shape[1]
            return [(key + suffix, (key, None, i)) for i, suffix in enumerate(suffixes(width))]
        full = not (self.has_constant and self._covered(set(term) - {key}))
        self.has_constant = True  # without an intercept, the first factor takes its place
        if (key, full) not in self._codings:
            self._codings[key, full] = code(value, key, DUMMY if full else default_contrast(value))
        coding = self._codings[key, full]
        return [(key + suffix, (key, coding, i)) for i, suffix in enumerate(coding.suffixes)]

    def _covered(self, margin: set[str]) -> bool:
        while self.earlier:
            term = self.earlier.pop()
            for key in term:
                self._with_key.setdefault(key, []).append(term)
        return not margin or any(margin.issubset(term) for term in self._with_key.get(min(margin), ()))


def _is_vector(value: Value) -> bool:
    return not isinstance(value, Factor) and value.ndim == 1


def _check_size(added: int, n: int, term: Interaction) -> None:
    if added > limits.COLUMNS or added * n > limits.CELLS:
        raise DataError(
            f"With {':'.join(term)!r} the formula adds {added:,} columns of {n:,} rows, over the limit of "
            f"{limits.COLUMNS:,} columns or {limits.CELLS:,} values. Use fewer interactions or levels."
        )


def beyond_ends(x: np.ndarray) -> tuple[float, float]:
    """Two numbers, just below and just above all observed values."""
    low, high = np.nanmin(x), np.nanmax(x)
    margin = (high - low) / 100 or 1
    return float(low - margin), float(high + margin)


def marks_gaps(parts: ColumnFactors) -> bool:
    """Whether these parts make the indicator of a variable's missing values."""
    return len(parts) == 1 and parts[0][2] == _GAPS


def _column(parts: ColumnFactors, values: Values, fill: float = math.nan) -> np.ndarray | float:
    if marks_gaps(parts):
        return is_missing(values[parts[0][0]]).astype(float)
    column: np.ndarray | float = 1.0
    for position, (key, coding, index) in enumerate(parts):
        value = values[key]
        if coding:
            value = np.where(value.codes < 0, np.nan, coding.matrix[value.codes_in(coding.levels), index])
        elif value.ndim == 2:
            value = value[:, index]
        column = column * value if position else value
    return column if math.isnan(fill) else np.where(np.isnan(column), fill, column)
