"""bsignal: each row is a curve, whose coefficient is smooth along it (Marx & Eilers 1999; Brockhaus et al. 2015)."""

from dataclasses import dataclass

import numpy as np

from .. import checks
from ..data.values import Values
from ..forms.form import Form, whole
from ..forms.linear import LinearForm
from ..linalg.design import Design
from . import settings
from .bsplines import SplineBasis
from .combined import varying
from .kernels import side_by_side
from .learner import Basis, Linear, Variable, values_of
from .psplines import pspline, with_attainable_df
from .settings import UNSET, Numeric


@dataclass(frozen=True, eq=False)
class SignalBasis(Basis):
    """The basis of a functional covariate: the integrals of each row's centred curve times each B-spline."""

    keys: tuple[str, ...]
    means: np.ndarray
    positions: np.ndarray
    spline: SplineBasis

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.keys

    @property
    def names(self) -> tuple[str, ...]:
        return self.spline.names

    @property
    def coefficient_curve(self) -> tuple[np.ndarray, np.ndarray]:
        return self.positions, self.spline.design({self.spline.key: self.positions}).matrix()

    def design(self, values: Values) -> Design:
        centred = side_by_side(self.keys, values) - self.means
        return Design.of_matrix(centred * self._trapezoids @ self.coefficient_curve[1])

    def lowered(self, coefficients: np.ndarray) -> Form:
        """A linear form, whose slopes are the coefficient curve times the weights of the trapezoidal rule."""
        return LinearForm(whole(self.keys), self.means, self._trapezoids * (self.coefficient_curve[1] @ coefficients))

    @property
    def _trapezoids(self) -> np.ndarray:
        """The weight of each position in the trapezoidal rule."""
        return np.convolve(np.abs(np.diff(self.positions)), [0.5, 0.5])


def bsignal(
    *variables: Variable,
    by: Variable | None = None,
    s: object = None,
    knots: Numeric = 10,
    degree: object = 3,
    differences: object = 1,
    df: object = UNSET,
    lambda_: object = None,
) -> Linear:
    """Build the learner of a bsignal() term, whose variables are the values of a curve at the positions `s`."""
    keys = tuple(key for key, _ in variables)
    curves = side_by_side(keys, values_of(variables))
    positions = np.arange(1.0, curves.shape[1] + 1) if s is None else checks.numbers("s", s)
    if len(positions) != curves.shape[1] or abs(np.sign(np.diff(positions)).sum()) != max(len(positions) - 1, 1):
        raise ValueError(
            f"A curve needs two columns or more, and s a position for each, in order. There are {curves.shape[1]} "
            f"columns and {len(positions)} positions."
        )
    (spline,), _, matrix, nullity = pspline([Variable("s", positions)], knots, None, degree, differences)
    basis = SignalBasis(keys, np.average(curves, 0, variables[0].weights), positions, spline)
    learner = varying(Linear(basis, settings.penalty(matrix, nullity, df, lambda_, 4, prefer="lambda")), by)
    return with_attainable_df(learner, basis)
