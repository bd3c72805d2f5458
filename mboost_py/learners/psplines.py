"""The basis and the difference penalty of a P-spline of one or two variables (Eilers & Marx 1996)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .. import checks, limits
from ..data.values import Factor, as_vector
from ..errors import DataError, listing
from . import settings
from .bsplines import SplineBasis
from .combined import Product, kronecker_sum
from .learner import Basis, Variable


@dataclass(frozen=True, eq=False)
class Tensor(Product):
    @property
    def names(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(map(str, range(self.left.width * self.right.width)))


class PSpline(NamedTuple):
    margins: list[SplineBasis]  # one per variable; the last one's coefficients run fastest
    basis: Basis
    matrix: np.ndarray  # the penalty
    nullity: int


def pspline(
    variables: Sequence[Variable], knots: Any, boundary: Any, degree: Any, differences: Any, cyclic: bool = False
) -> PSpline:
    """`knots` and `boundary` serve all variables, or are mappings by variable."""
    if len(variables) > 2:
        raise ValueError("A spline takes one or two variables. Join more with %X%.")
    each = zip(
        variables,
        _by_variable("knots", knots, variables),
        _by_variable("boundary.knots", boundary, variables),
        strict=True,
    )
    margins = [_margin(variable, count, ends, degree, cyclic) for variable, count, ends in each]
    order = checks.whole("differences", differences, 0, min(limits.DEGREE, *(m.width - 1 for m in margins)))
    penalties, nullity = [_roughness(m.width, order, cyclic) for m in margins], min(order, 1) if cyclic else order
    if len(margins) == 1:
        return PSpline(margins, margins[0], penalties[0], nullity)
    settings.check_width(margins[0].width * margins[1].width)
    return PSpline(margins, Tensor(*margins), kronecker_sum(*penalties), nullity**2)


def difference_matrix(width: int, order: int) -> np.ndarray:
    return np.diff(np.eye(width), order, axis=0)


def _by_variable(name: str, given: Any, variables: Sequence[Variable]) -> list[Any]:
    keys = [variable.key for variable in variables]
    if not isinstance(given, dict):
        if isinstance(given, list) and any(np.ndim(item) for item in given):
            raise ValueError(f"Name the entries of {name} after the variables: list({keys[0]} = ...).")
        return [given] * len(keys)
    if set(given) != set(keys):
        raise ValueError(f"{name} must have an entry for each of {listing(keys)}, but has {listing(given)}.")
    return [given[key] for key in keys]


def _margin(variable: Variable, knots: Any, boundary: Any, degree: Any, cyclic: bool) -> SplineBasis:
    if isinstance(variable.value, Factor) and not variable.value.from_text:
        raise DataError(f"A spline needs numbers, but {variable.key!r} is a factor. Use by= or %X% for it.")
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
        return SplineBasis(key, low, high, knots, degree, cyclic)
    places = np.sort(checks.numbers("knots", knots))
    settings.check_width(len(places) + degree + 1)
    if not (np.diff([low, *places, high]) > 0).all():
        raise ValueError(f"The knots must be distinct, and lie strictly between {low} and {high}.")
    return SplineBasis(key, low, high, tuple(places.tolist()), degree, cyclic)


@lru_cache(maxsize=8)
def _roughness(width: int, order: int, cyclic: bool) -> np.ndarray:
    if cyclic:
        differences = np.linalg.matrix_power(np.roll(np.eye(width), 1, axis=1) - np.eye(width), order)
    else:
        differences = difference_matrix(width, order)
    return differences.T @ differences
