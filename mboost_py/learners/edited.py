"""The learner of an edited term that no basis can express."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np

from ..data.values import Level, Values
from ..forms.axes import PieceAxis
from ..forms.combined import ProductForm, sum_of
from ..forms.form import Form
from ..forms.structure import axes_of, walk
from ..forms.tables import PiecewisePolynomial, constant
from ..linalg.pieces import RowIndex
from .learner import Learner, Update
from .model_matrix import ROWS


@dataclass(frozen=True, eq=False)
class FormLearner(Learner[np.ndarray]):
    """A term that is given by forms, and is never fitted.

    Its design has the shape (forms, n). The only parameter of a fit is the position of a form.
    """

    forms: tuple[Form, ...]
    keys: tuple[str, ...]
    complete_keys: tuple[str, ...]
    known: dict[str, tuple[Level, ...]]
    stepwise: bool = False
    abstains: bool = False
    is_alone: bool = False

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.keys

    @property
    def complete_inputs(self) -> tuple[str, ...]:
        return self.complete_keys

    @property
    def takes_gaps(self) -> bool:
        return not self.complete_keys

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return self.known

    @property
    def stands_alone(self) -> bool:
        return self.is_alone

    def design(self, values: Values) -> np.ndarray:
        return np.array([np.broadcast_to(form.evaluate(values), len(values[ROWS])) for form in self.forms])

    def on_rows(self, design: np.ndarray, rows: RowIndex) -> np.ndarray:
        return design[:, rows]

    def fitter(self, design: np.ndarray, w: np.ndarray) -> NoReturn:
        raise NotImplementedError("An edited term is never fitted.")

    def add_fit(self, design: np.ndarray, length: float, params: np.ndarray, out: np.ndarray) -> None:
        out += length * design[params[0]]

    def outside(self, values: Values) -> list[tuple[str, np.ndarray]]:
        masks = ((key, (values[key] < low) | (values[key] > high)) for key, (low, high) in self._ranges.items())
        return [(key, beyond) for key, beyond in masks if beyond.any()]

    def is_sound(self, params: np.ndarray) -> bool:
        return params.shape == (1,) and params.dtype.kind == "i" and bool(0 <= params[0] < len(self.forms))

    def lowered(self, updates: list[Update]) -> Form:
        """The forms that the updates name."""
        named = ((length, self.forms[params[0]]) for length, params in updates)
        return sum_of([form if length == 1 else ProductForm((constant(length), form)) for length, form in named])

    @cached_property
    def _ranges(self) -> dict[str, tuple[float, float]]:
        """The range of each variable of a spline, widened by any broken lines, which alone have two coefficients."""
        splines = [form for form in walk(self.forms) if isinstance(form, PiecewisePolynomial)]
        curved = axes_of(form for form in splines if form.table.shape[-1] > 2)
        edges: dict[str, list[float]] = {a.key: [] for a in curved if isinstance(a, PieceAxis) and not a.periodic}
        for axis in axes_of(splines):
            if isinstance(axis, PieceAxis) and axis.key in edges:
                edges[axis.key].extend(axis.edges)
        return {key: (min(own), max(own)) for key, own in edges.items()}
