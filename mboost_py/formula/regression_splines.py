"""The transforms bs(), cr() and cc(). patsy places the knots, which are kept instead of its objects."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import patsy
from patsy.mgcv_cubic_splines import CC, CR
from patsy.splines import BS

from .. import checks, limits
from ..data.cycles import end_of_cycle
from .learning import Transform, Weighted, Weights, observed
from .operators import numeric_array


@dataclass(frozen=True, eq=False)
class BSplines:
    knots: np.ndarray  # with the bounds, repeated
    degree: int
    include_intercept: bool

    def apply(self, x: object) -> np.ndarray:
        return _skipping_missing(self._basis, x, self.knots[0])

    def _basis(self, x: np.ndarray) -> np.ndarray:
        """patsy refuses values beyond the bounds; here the basis continues linearly."""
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
        curvature = BSpline(knots, np.eye(len(knots) - 4), 3)(knots[[0, -1]], 2)[
            :, 1 - self.splines.include_intercept :
        ]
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


def _place_knots(spline: BS | CR | CC, x: object, df: object, knots: object, **options: object) -> None:
    count = None if df is None else checks.whole("df", df, 1, limits.BASIS)
    inner = None if knots is None else checks.numbers("knots", knots)
    column = observed(x)
    width = count or np.asarray(inner).size
    if len(column) * width > limits.CELLS:
        raise ValueError(f"The basis would pass the limit of {limits.CELLS:,} values. Use fewer knots.")
    spline.memorize_chunk(column, df=count, knots=inner, **options)
    spline.memorize_finish()


def _bs(
    w: Weights,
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
    column = Weighted.observed(x, w)
    if Boundary_knots is not None:
        if len(ends := checks.numbers("Boundary.knots", Boundary_knots)) != 2:
            raise ValueError("Boundary.knots must be two numbers.")
        lower_bound, upper_bound = np.sort(ends)
        column = column.where((lower_bound <= column.x) & (column.x <= upper_bound))
    knots = [] if df is None and knots is None else knots
    degree = checks.whole("degree", degree, 0, limits.DEGREE)
    include_intercept = checks.flag("include_intercept", include_intercept) or checks.flag("intercept", intercept)
    spline = BS()
    bounds = {"lower_bound": lower_bound, "upper_bound": upper_bound}
    _place_knots(spline, column.x, df, knots, degree=degree, include_intercept=include_intercept, **bounds)
    places = spline._all_knots.copy()
    if knots is None and (column.w != 1).any():  # patsy's quantiles know no weights
        inner = places[degree + 1 : -degree - 1]
        inner[:] = column.quantiles(np.linspace(0, 1, len(inner) + 2)[1:-1]).clip(places[0], places[-1])
    return BSplines(places, degree, include_intercept)


def _ns(
    w: Weights,
    /,
    x: object,
    df: object = None,
    knots: object = None,
    intercept: object = False,
    Boundary_knots: object = None,
) -> NaturalSplines:
    count = None if df is None or knots is not None else checks.whole("df", df, 1, limits.BASIS) + 2
    return NaturalSplines(_bs(w, x, count, knots, intercept=intercept, Boundary_knots=Boundary_knots))


def _regression_spline(
    kind: type[CR | CC], basis: Callable[[CubicSplines, object], np.ndarray]
) -> Transform[CubicSplines]:
    def learn(
        w: Weights,
        /,
        x: object,
        df: object = None,
        knots: object = None,
        lower_bound: object = None,
        upper_bound: object = None,
        constraints: object = None,
    ) -> CubicSplines:
        spline = kind()
        if kind is CC and upper_bound is None and lower_bound is None:
            upper_bound = end_of_cycle(observed(x))
        _place_knots(spline, x, df, knots, lower_bound=lower_bound, upper_bound=upper_bound, constraints=constraints)
        column, rules = Weighted.observed(x, w), spline._constraints
        if isinstance(constraints, str) and (column.w != 1).any():  # patsy centres without weights
            rules = np.average(basis(CubicSplines(spline._all_knots, None), column.x), 0, column.w)[None]
        return CubicSplines(spline._all_knots, rules)

    return Transform(learn, basis, is_weighted=True)


B_SPLINES = Transform(_bs, BSplines.apply, is_weighted=True)
R_NATURAL = Transform(_ns, NaturalSplines.apply, is_weighted=True)
NATURAL = _regression_spline(CR, CubicSplines.natural)
CYCLIC = _regression_spline(CC, CubicSplines.cyclic)
