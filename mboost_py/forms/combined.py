"""The forms that are made of others, and functions that build them, or a plainer form with the same values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from ..data.matching import matched
from ..data.values import Level, Values, as_factor, is_missing
from .axes import LevelAxis, PieceAxis
from .form import Form, Input
from .linear import LinearForm
from .tables import Lookup, PiecewisePolynomial, constant


@dataclass(frozen=True, eq=False)
class SumForm(Form):
    """A sum of forms: f = f_1 + f_2 + ..., which is NaN if any of them is."""

    parts: tuple[Form, ...]

    def evaluate(self, values: Values) -> np.ndarray:
        """The sum in each row."""
        return np.asarray(sum(part.evaluate(values) for part in self.parts))


@dataclass(frozen=True, eq=False)
class ProductForm(Form):
    """A product of forms: f = f_1 f_2 ..., which is NaN if any of them is, even if another is 0."""

    parts: tuple[Form, ...]

    def evaluate(self, values: Values) -> np.ndarray:
        """The product in each row."""
        return np.asarray(prod(part.evaluate(values) for part in self.parts))


@dataclass(frozen=True, eq=False)
class GapGuard(Form):
    """A form with a stated value at gaps: f = `at_gap` if any of the inputs has a gap, and else the form's value.

    A gap does not excuse an unseen level: a row with a gap gives NaN if a factor in `levels` has another level there.
    """

    form: Form
    inputs: tuple[Input, ...]
    at_gap: float
    levels: Mapping[str, Sequence[Level]] = field(default_factory=dict)

    def evaluate(self, values: Values) -> np.ndarray:
        """The stated value or the form's, in each row."""
        at_gap = np.array(self.at_gap)
        for key, levels in self.levels.items():
            factor = matched(as_factor(values[key]), levels)
            at_gap = np.where((factor.codes >= 0) & (factor.codes_in(levels) < 0), np.nan, at_gap)
        has_gap = np.any([is_missing(each.read(values)) for each in self.inputs], axis=0)
        return np.where(has_gap, at_gap, self.form.evaluate(values))


def sum_of(forms: Sequence[Form]) -> Form:
    """The form f_1 + f_2 + ..., without a sum inside a sum, or a sum of one."""
    parts = tuple(part for form in forms for part in (form.parts if isinstance(form, SumForm) else [form]))
    return parts[0] if len(parts) == 1 else SumForm(parts)


def shifted(form: Form, shift: float) -> Form:
    """The form f + shift."""
    if isinstance(form, Lookup):
        return replace(form, table=form.table + shift)
    if isinstance(form, LinearForm):
        return replace(form, intercept=form.intercept + shift)
    return sum_of([form, constant(shift)])


def guarded(form: Form, inputs: tuple[Input, ...], at_gap: float, levels: Mapping[str, Sequence[Level]]) -> Form:
    """The form with a stated value where any of its inputs has a gap. A lookup of one factor has a cell for that."""
    if len(inputs) > 1:
        return GapGuard(form, inputs, at_gap, levels)
    if isinstance(form, Lookup) and len(form.axes) == 1 and isinstance(form.axes[0], LevelAxis):
        return replace(form, table=np.r_[form.table[:-2], at_gap, form.table[-1]])
    return GapGuard(form, inputs, at_gap)


def sum_of_products(lefts: Sequence[Form], rights: Sequence[Form]) -> Form:
    """The form sum_i lefts[i] rights[i], where the forms of each side differ only in their coefficients.

    Tables multiply into one table, as long as that is a polynomial in at most two variables.
    """
    left, right = lefts[0], rights[0]
    if isinstance(left, Lookup | PiecewisePolynomial) and isinstance(right, Lookup | PiecewisePolynomial):
        axes = left.axes + right.axes
        variables = sum(isinstance(axis, PieceAxis) for axis in axes)
        if variables <= 2:
            left_tables, right_tables = ([form.table for form in side] for side in (lefts, rights))  # type: ignore[attr-defined]
            table = np.tensordot(left_tables, right_tables, (0, 0))
            # The powers of the left go behind the cells of the right.
            powers = np.arange(len(left.axes), left.table.ndim)
            table = np.moveaxis(table, powers.tolist(), (powers + len(right.axes)).tolist())
            return PiecewisePolynomial(axes, table) if variables else Lookup(axes, table)  # type: ignore[arg-type]
    return sum_of([ProductForm(pair) for pair in zip(lefts, rights, strict=True)])
