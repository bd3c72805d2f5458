"""Forms that equal another one, except in some cells or between the ends of a broken line."""

import numpy as np

from ..forms.axes import BinAxis, LevelAxis, PieceAxis
from ..forms.combined import GapGuard, ProductForm, sum_of
from ..forms.form import Form, whole
from ..forms.tables import Lookup, PiecewisePolynomial


def with_cells(form: Form, axis: LevelAxis | BinAxis, values: np.ndarray) -> Form:
    """The form with a new value in each cell of an axis. Where that is NaN, and at gaps and new levels, it stays."""
    values = np.pad(values, (0, 2 if isinstance(axis, LevelAxis) else 1), constant_values=np.nan)
    stays = np.isnan(values)
    return _overlaid(form, Lookup((axis,), stays.astype(float)), Lookup((axis,), np.where(stays, 0.0, values)))


def with_line(form: Form, key: str, x: np.ndarray, y: np.ndarray) -> Form:
    """The form with the broken line through the points (x, y) from the first rising x to the last, both included."""
    axes = BinAxis(key, x[-1:]), PieceAxis(key, x)  # a piece excludes its right end, so a bin holds the last point
    line, stays = np.zeros((2, 3, len(x) + 1, 2))
    line[0, 1:-1] = np.column_stack([y[:-1] / 2 + y[1:] / 2, np.diff(y) / 2])
    line[0, -1, 0] = y[-1]
    stays[0, 0, 0] = stays[1, :, 0] = 1
    return _overlaid(
        form,
        GapGuard(PiecewisePolynomial(axes, stays), whole([key]), 1.0),
        GapGuard(PiecewisePolynomial(axes, line), whole([key]), 0.0),
    )


def _overlaid(form: Form, stays: Form, new: Form) -> Form:
    """The form f stays + new. Where `stays` is 1 and `new` is 0, that is f to the last bit."""
    return sum_of([ProductForm((form, stays)), new])
