"""The transforms bs(), ns(), cr() and cc(). The knots lie where patsy would put them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import patsy

from .. import checks, limits
from ..data.cycles import end_of_cycle
from .learning import RowWeights, Transform, WeightedSample
from .operators import numeric_array


@dataclass(frozen=True, eq=False)
class BSplines:
    """The B-spline basis that bs() has learned. `apply` gives its columns."""

    knots: np.ndarray  # with the bounds, repeated
    degree: int
    include_intercept: bool

    def apply(self, x: object) -> np.ndarray:
        return _skipping_missing(self._basis, x, self.knots[0])

    def _basis(self, x: np.ndarray) -> np.ndarray:
        """The basis at x. It continues linearly beyond the bounds, where patsy would refuse the values."""
        from scipy.interpolate import BSpline

        width = len(self.knots) - self.degree - 1
        spline = BSpline(self.knots, np.eye(width), self.degree)
        inside = np.clip(x, self.knots[0], self.knots[-1])
        basis = spline(inside) + (x - inside)[:, None] * spline(inside, 1)
        return basis if self.include_intercept else basis[:, 1:]


@dataclass(frozen=True, eq=False)
class NaturalSplines:
    """The cubic B-splines without curvature at the bounds, in the orthonormal coordinates that R has."""

    splines: BSplines

    def apply(self, x: object) -> np.ndarray:
        from scipy.interpolate import BSpline

        knots = self.splines.knots
        basis = BSpline(knots, np.eye(len(knots) - 4), 3)
        first = 0 if self.splines.include_intercept else 1
        curvature = basis(knots[[0, -1]], 2)[:, first:]  # a row for each bound
        return self.splines.apply(x) @ np.linalg.qr(curvature.T, "complete")[0][:, 2:]


@dataclass(frozen=True, eq=False)
class CubicSplines:
    """Cubic regression splines, natural or cyclic."""

    knots: np.ndarray  # with the bounds
    constraints: np.ndarray | None  # a row for each

    def natural(self, x: object) -> np.ndarray:
        return self._apply(patsy.cr, x)

    def cyclic(self, x: object) -> np.ndarray:
        return self._apply(patsy.cc, x)

    def _apply(self, splines: Callable[..., np.ndarray], x: object) -> np.ndarray:
        basis = partial(
            splines,
            knots=self.knots[1:-1],
            lower_bound=self.knots[0],
            upper_bound=self.knots[-1],
            constraints=self.constraints,
        )
        return _skipping_missing(basis, x, self.knots[0])


def _skipping_missing(basis: Callable[[np.ndarray], np.ndarray], x: object, stand_in: float) -> np.ndarray:
    column = numeric_array(x)
    finite = np.isfinite(column)
    values = np.array(basis(np.where(finite, column, stand_in)))
    values[~finite] = np.nan
    return values


def _bounds(x: np.ndarray, lower_bound: object, upper_bound: object) -> tuple[float, float]:
    low = float(x.min()) if lower_bound is None else checks.number("lower_bound", lower_bound)
    high = float(x.max()) if upper_bound is None else checks.number("upper_bound", upper_bound)
    if low >= high:
        raise ValueError(f"A spline needs a range of values, but this one would run from {low:g} to {high:g}.")
    return low, high


def _knots(
    sample: WeightedSample, bounds: tuple[float, float], df: object, knots: object, knotless_df: int
) -> np.ndarray:
    """The inner knots, as given or at quantiles of the sample. Each adds a column to the `knotless_df`."""
    if df is None and knots is None:
        raise ValueError("The spline needs df or knots. Give one of them.")
    count = None if df is None else checks.whole("df", df, max(knotless_df, 1), limits.BASIS) - knotless_df
    if knots is not None:
        inner = np.sort(checks.numbers("knots", knots))
        if count not in (None, len(inner)):
            raise ValueError(f"These knots give df = {knotless_df + len(inner)}. Give either df or knots.")
    elif count and not len(sample.x):
        raise ValueError("No value lies between the bounds, so the knots cannot be placed. Widen the bounds.")
    else:
        inner = sample.quantiles(np.linspace(0, 1, count + 2)[1:-1]) if count else np.empty(0)
        inner = inner.clip(sample.x.min(), sample.x.max()) if count else inner  # rounding may pass a tied end
    if len(stray := inner[(inner < bounds[0]) | (inner > bounds[1])]):
        raise ValueError(f"The knots must lie between {bounds[0]:g} and {bounds[1]:g}, but one is at {stray[0]:g}.")
    return inner


def _check_size(rows: int, width: int) -> None:
    if rows * width > limits.CELLS:
        raise ValueError(f"The basis would pass the limit of {limits.CELLS:,} values. Use fewer knots.")


def _bs(
    w: RowWeights,
    /,
    x: object,
    df: object = None,
    knots: object = None,
    degree: object = 3,
    include_intercept: object = False,
    lower_bound: object = None,
    upper_bound: object = None,
    intercept: object = False,
    Boundary_knots: object = None,
) -> BSplines:
    column = WeightedSample.observed(x, w)
    if Boundary_knots is not None:
        if len(ends := checks.numbers("Boundary.knots", Boundary_knots)) != 2:
            raise ValueError("Boundary.knots must be two numbers.")
        lower_bound, upper_bound = np.sort(ends)
        column = column.where((lower_bound <= column.x) & (column.x <= upper_bound))
    knots = [] if df is None and knots is None else knots
    degree = checks.whole("degree", degree, 0, limits.DEGREE)
    include_intercept = checks.flag("include_intercept", include_intercept) or checks.flag("intercept", intercept)
    low, high = _bounds(column.x, lower_bound, upper_bound)
    inner = _knots(column, (low, high), df, knots, degree + include_intercept)
    _check_size(len(column.x), len(inner) + degree + include_intercept)
    return BSplines(np.r_[[low] * (degree + 1), inner, [high] * (degree + 1)], degree, include_intercept)


def _ns(
    w: RowWeights,
    /,
    x: object,
    df: object = None,
    knots: object = None,
    intercept: object = False,
    Boundary_knots: object = None,
) -> NaturalSplines:
    count = None
    if df is not None and knots is None:  # each bound's constraint costs one B-spline
        count = checks.whole("df", df, 1 + (intercept is True), limits.BASIS) + 2
    return NaturalSplines(_bs(w, x, count, knots, intercept=intercept, Boundary_knots=Boundary_knots))


def _regression_spline(is_cyclic: bool) -> Transform[CubicSplines]:
    basis = CubicSplines.cyclic if is_cyclic else CubicSplines.natural

    def learn(
        w: RowWeights,
        /,
        x: object,
        df: object = None,
        knots: object = None,
        lower_bound: object = None,
        upper_bound: object = None,
        constraints: object = None,
    ) -> CubicSplines:
        column = WeightedSample.observed(x, w)
        if is_cyclic and upper_bound is None and lower_bound is None:
            upper_bound = end_of_cycle(column.x)
        low, high = _bounds(column.x, lower_bound, upper_bound)
        centres = isinstance(constraints, str) and bool(checks.choice("constraints", constraints, ["center"]))
        rules = None if centres or constraints is None else np.atleast_2d(numeric_array(constraints))
        lost = int(centres) if rules is None else len(rules)
        distinct = WeightedSample.of(np.unique(column.x[(low <= column.x) & (column.x <= high)]), None)
        places = np.r_[low, _knots(distinct, (low, high), df, knots, 2 - is_cyclic - lost), high]
        if not np.diff(places).all():
            raise ValueError("The knots must differ from each other and from the bounds. Use fewer.")
        _check_size(len(column.x), len(places))
        if centres:
            rules = np.average(basis(CubicSplines(places, None), column.x), 0, column.w)[None]
        return CubicSplines(places, rules)

    return Transform(learn, basis, is_weighted=True)


B_SPLINES = Transform(_bs, BSplines.apply, is_weighted=True)
R_NATURAL = Transform(_ns, NaturalSplines.apply, is_weighted=True)
NATURAL = _regression_spline(is_cyclic=False)
CYCLIC = _regression_spline(is_cyclic=True)
