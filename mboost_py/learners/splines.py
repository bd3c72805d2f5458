"""bbs: penalised B-splines (Eilers & Marx 1996)."""

from functools import lru_cache
from typing import Any

import numpy as np

from .. import checks, limits
from ..data.values import Factor, as_vector, doubt_about_text
from ..errors import DataError, warn
from . import settings
from .base import Basis, Linear, Variable
from .bsplines import SplineBasis
from .combined import Projected, varying
from .linear import bols
from .settings import UNSET


def bbs(
    *variables: Variable,
    by: Variable | None = None,
    knots: Any = 20,
    boundary_knots: Any = None,
    degree: Any = 3,
    differences: Any = 2,
    df: Any = UNSET,
    lambda_: Any = None,
    center: Any = False,
) -> Linear:
    if len(variables) != 1:
        raise ValueError("A spline takes one variable.")
    key, value = variables[0]
    if isinstance(value, Factor):
        if doubt := doubt_about_text(value, key):
            raise DataError(doubt)
        warn(f"{key!r} is a factor, so its spline is replaced by an unpenalised bols({key}).")
        return bols(*variables, by=by)
    basis: Basis = spline_basis(variables[0], knots, boundary_knots, degree)
    order = checks.whole("differences", differences, 0, min(basis.width - 1, limits.DEGREE))
    matrix, nullity = roughness(basis.width, order), order
    if checks.flag("center", center):
        basis = Projected(basis, np.linalg.pinv(difference_matrix(basis.width, order)))
        matrix, nullity = np.ones(basis.width), 0
    learner = varying(Linear(basis, settings.penalty(matrix, nullity, df, lambda_, 4, prefer="lambda")), by)
    settings.check_df_is_attainable(learner.penalty)
    return learner


def spline_basis(variable: Variable, knots: Any, boundary: Any, degree: Any) -> SplineBasis:
    key, x = variable.key, as_vector(variable.value, repr(variable.key))
    low, high = float(x.min()), float(x.max())
    if low == high:
        raise DataError(f"{key!r} is constant, and a spline needs variation. Leave it out.")
    if boundary is not None:
        ends = checks.numbers("boundary.knots", boundary)
        if len(ends) != 2 or ends[0] > low or ends[1] < high:
            raise ValueError(
                f"boundary.knots must be two numbers that enclose {key!r}, which runs from {low} to {high}."
            )
        low, high = float(ends[0]), float(ends[1])
    degree = checks.whole("degree", degree, 0, limits.DEGREE)
    if np.ndim(knots) == 0 or len(knots) == 1:
        knots = checks.whole("The number of knots", knots[0] if np.ndim(knots) else knots)
        settings.check_width(knots + degree + 1)
        if (high - low) / (knots + 1) <= 4 * np.spacing(max(-low, high)):
            raise DataError(f"{key!r} varies only in its last digits, too little to place knots. Leave it out.")
        return SplineBasis(key, low, high, knots, degree)
    places = np.sort(checks.numbers("knots", knots))
    settings.check_width(len(places) + degree + 1)
    if not (np.diff([low, *places, high]) > 0).all():
        raise ValueError(f"The knots must be distinct, and lie strictly between {low} and {high}.")
    return SplineBasis(key, low, high, tuple(places.tolist()), degree)


def difference_matrix(width: int, order: int) -> np.ndarray:
    return np.diff(np.eye(width), order, axis=0)


@lru_cache(maxsize=8)
def roughness(width: int, order: int) -> np.ndarray:
    differences = difference_matrix(width, order)
    return differences.T @ differences
