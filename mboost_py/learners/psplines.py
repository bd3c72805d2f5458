"""The basis and the difference penalty of a P-spline of one or two variables (Eilers & Marx 1996)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from .. import checks, limits
from ..data.arguments import times_or_numbers
from ..data.cycles import end_of_cycle
from ..data.values import Factor, as_vector
from ..errors import DataError, listing
from . import settings
from .bsplines import SplineBasis
from .combined import Product, kronecker_sum
from .learner import Basis, Linear, Variable
from .settings import Numeric

PerVariable: TypeAlias = Numeric | dict[str, Numeric]
SettingT = TypeVar("SettingT")


@dataclass(frozen=True, eq=False)
class Tensor(Product):
    """The tensor product of two spline bases, whose columns are simply numbered."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.left.width * self.right.width)))


class PSpline(NamedTuple):
    """The basis of a P-spline, with its penalty matrix and the dimension of that matrix's null space."""

    margins: list[SplineBasis]  # one per variable; the last one's coefficients run fastest
    basis: Basis
    matrix: np.ndarray  # the penalty
    nullity: int


def pspline(
    variables: Sequence[Variable],
    knots: PerVariable,
    boundary: object,
    degree: object,
    differences: object,
    cyclic: bool = False,
) -> PSpline:
    """Build the basis and the difference penalty for one or two variables.

    `knots` and `boundary` serve all variables, or are mappings by variable.
    """
    if len(variables) > 2:
        raise ValueError("A spline takes one or two variables. Join more with %X%.")
    all_knots: list[Numeric] = _by_variable("knots", knots, variables)
    if (
        len(variables) == 2
        and not isinstance(knots, dict)
        and np.shape(knots) == (2,)
        and boundary is None
        and not _are_places(knots, variables)
    ):
        counts = ", ".join(f"{key} = {count:g}" for (key, _), count in zip(variables, np.ravel(knots), strict=True))
        raise ValueError(f"A vector gives the positions of the knots. For their numbers, write knots = list({counts}).")
    all_ends = _by_variable("boundary.knots", boundary, variables)
    margins = [_margin(*each, degree, cyclic) for each in zip(variables, all_knots, all_ends, strict=True)]
    highest = min(limits.DEGREE, *(margin.width - 1 for margin in margins))
    order = checks.whole("differences", differences, 0, highest)
    penalties = [_roughness(margin.width, order, cyclic) for margin in margins]
    nullity = min(order, 1) if cyclic else order
    if len(margins) == 1:
        return PSpline(margins, margins[0], penalties[0], nullity)
    settings.check_width(margins[0].width * margins[1].width)
    return PSpline(margins, Tensor(*margins), kronecker_sum(*penalties), nullity**2)


def with_attainable_df(learner: Linear, spline: Basis) -> Linear:
    """The learner with a default df raised above its unpenalised part. A stated df below that is refused.

    Each copy of the spline that `by` makes has an unpenalised part, and the raised default gives each 2 df more.
    """
    penalty = learner.penalty
    if penalty.is_default and penalty.df is not None and penalty.df <= penalty.nullity:
        penalty = replace(penalty, df=penalty.nullity + 2 * (learner.basis.width // spline.width))
    settings.check_df_is_attainable(penalty)
    return replace(learner, penalty=penalty)


def difference_matrix(width: int, order: int) -> np.ndarray:
    """The matrix D, of the shape (width - order, width), for which D @ b are the differences of that order."""
    return np.diff(np.eye(width), order, axis=0)


def _by_variable(name: str, given: SettingT | dict[str, SettingT], variables: Sequence[Variable]) -> list[SettingT]:
    keys = [variable.key for variable in variables]
    if not isinstance(given, dict):
        if isinstance(given, list) and any(np.ndim(item) for item in given):
            raise ValueError(f"Name the entries of {name} after the variables: list({keys[0]} = ...).")
        return [given] * len(keys)
    if set(given) != set(keys):
        raise ValueError(f"{name} must have an entry for each of {listing(keys)}, but has {listing(given)}.")
    return [given[key] for key in keys]


def _are_places(knots: Numeric, variables: Sequence[Variable]) -> bool:
    low, high = np.sort(times_or_numbers("knots", knots)[0])
    numbers = [as_vector(value, repr(key)) for key, value in variables]
    return bool(low % 1 or high % 1) or all(x.min() < low < high < x.max() for x in numbers)


def _margin(variable: Variable, knots: Numeric, boundary: object, degree: object, cyclic: bool) -> SplineBasis:
    if isinstance(variable.value, Factor) and not variable.value.from_text:
        raise DataError(f"A spline needs numbers, but {variable.key!r} is a factor. Use by= or %X% for it.")
    key = variable.key
    x = as_vector(variable.value, repr(variable.key))
    low, high = float(x.min()), float(x.max())
    if low == high:
        raise DataError(f"{key!r} is constant, and a spline needs variation. Leave it out.")
    if boundary is not None:
        ends = times_or_numbers("boundary.knots", boundary)[0]
        if len(ends) != 2 or ends[0] > low or ends[1] < high:
            raise ValueError(
                f"boundary.knots must be two numbers that enclose {key!r}, which runs from {low} to {high}."
            )
        low, high = float(ends[0]), float(ends[1])
    elif cyclic:
        high = end_of_cycle(x)
    degree = checks.whole("degree", degree, 0, limits.DEGREE)
    entries = knots if settings.has_entries(knots) else [knots]
    if len(entries) == 1:
        count = checks.whole("The number of knots", entries[0])
        settings.check_width(count + degree + 1)
        if (high - low) / (count + 1) <= 4 * np.spacing(max(-low, high)):
            raise DataError(f"{key!r} varies only in its last digits, too little to place knots. Leave it out.")
        return SplineBasis(key, low, high, count, degree, cyclic)
    places = np.sort(times_or_numbers("knots", knots)[0])
    settings.check_width(len(places) + degree + 1)
    if not (np.diff([low, *places, high]) > 0).all():
        raise ValueError(f"The knots must be distinct, and lie strictly between {low} and {high}.")
    return SplineBasis(key, low, high, tuple(places.tolist()), degree, cyclic)


@lru_cache(maxsize=8)
def _roughness(width: int, order: int, cyclic: bool) -> np.ndarray:
    """The penalty D'D of the differences of this order, which wrap around if cyclic."""
    if cyclic:
        differences = np.linalg.matrix_power(np.roll(np.eye(width), 1, axis=1) - np.eye(width), order)
    else:
        differences = difference_matrix(width, order)
    return differences.T @ differences
