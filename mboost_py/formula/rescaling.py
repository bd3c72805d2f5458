"""The transforms that shift and scale a column, and those that take its powers."""

from dataclasses import dataclass
from itertools import product
from math import comb

import numpy as np

from .. import checks, limits
from ..errors import DataError
from .learning import RowWeights, Transform, WeightedSample
from .operators import numeric_array

_CONSTANT = "A constant cannot be scaled. Leave the term out."


@dataclass(frozen=True)
class Rescaling:
    """The map (x - shift) / scale that scale(), center() or standardize() has learned."""

    shift: float  # subtracted
    scale: float

    def apply(self, x: object) -> np.ndarray:
        return (numeric_array(x) - self.shift) / self.scale


@dataclass(frozen=True)
class Polynomials:
    """The polynomials that poly() has learned for one variable, held as their three-term recurrence."""

    mean: float
    constant: float  # the polynomial of degree 0
    recurrence: list[list[float]]  # for each degree: its centre, the norm of the degree before, and its own norm

    def apply(self, x: object) -> np.ndarray:
        centred = numeric_array(x) - self.mean
        columns = [np.zeros(len(centred)), np.full(len(centred), self.constant)]
        for centre, previous_norm, norm in self.recurrence:
            columns.append(((centred - centre) * columns[-1] - previous_norm * columns[-2]) / norm)
        return np.column_stack(columns[2:])


@dataclass(frozen=True)
class JointPolynomials:
    """The products of several variables' polynomials, up to a total degree. The first variable runs fastest."""

    margins: list[Polynomials]

    @property
    def arity(self) -> int:
        return len(self.margins)

    def apply(self, *columns: object) -> np.ndarray:
        degree = len(self.margins[0].recurrence)
        own = [
            np.pad(margin.apply(x), ((0, 0), (1, 0)), constant_values=1)
            for margin, x in zip(self.margins, columns, strict=True)
        ]
        orders = [each[::-1] for each in product(range(degree + 1), repeat=self.arity) if 0 < sum(each) <= degree]
        return np.column_stack([np.prod([x[:, k] for x, k in zip(own, each, strict=True)], axis=0) for each in orders])


@dataclass(frozen=True, eq=False)
class FractionalPowers:
    """Fractional polynomials (Sauerbrei & Royston 1999)."""

    shift: float  # added
    scale: float
    powers: np.ndarray

    def apply(self, x: object) -> np.ndarray:
        z = (numeric_array(x)[:, None] + self.shift) / self.scale
        if (z <= 0).any():
            raise DataError(
                f"FP() is defined above {0 - self.shift:g} only. Give scaling = c(shift, scale) with a larger shift."
            )
        powers = z**self.powers
        logarithm = np.log(z)
        return np.hstack([powers, logarithm, powers * logarithm, logarithm**2])


def _scale(w: RowWeights, /, x: object, center: object = True, scale: object = True) -> Rescaling:
    column = WeightedSample.observed(x, w)
    if center is True:
        shift = float(column.mean())
    elif center is False:
        shift = 0.0
    else:
        shift = checks.number("center", center)
    if scale is False:
        return Rescaling(shift, 1.0)
    if scale is True:
        spread = column.deviation(1, shift)
        if not spread > 0:
            raise DataError(_CONSTANT)
        scale = spread
    return Rescaling(shift, checks.number("scale", scale, 0))


def _standardize(
    w: RowWeights, /, x: object, center: object = True, rescale: object = True, ddof: object = 0
) -> Rescaling:
    column = WeightedSample.observed(x, w)
    spread = column.deviation(checks.whole("ddof", ddof, 0, max(round(column.w.sum()) - 1, 0)))
    if rescale and not spread > 0:
        raise DataError(_CONSTANT)
    center = checks.flag("center", center)
    scale = spread if checks.flag("rescale", rescale) else False
    return _scale(w, x, center, scale)


def _poly(
    w: RowWeights, /, x: object, *others: object, degree: object = 1, raw: object = False
) -> Polynomials | JointPolynomials:
    """Learn the polynomials of poly(). As in R, single values after the columns are `degree` and `raw`."""
    columns = [each for each in others if np.size(each) > 1]  # type: ignore[arg-type]
    single = [each for each in others if np.size(each) <= 1]  # type: ignore[arg-type]
    if single[2:]:
        raise ValueError("poly() takes columns, degree and raw.")
    degree, raw = (*single, *(degree, raw)[len(single) :])
    margins = [_of_one(w, column, degree, raw) for column in (x, *columns)]
    if comb(len(margins) + len(margins[0].recurrence), len(margins)) > limits.BASIS or len(margins) > 6:
        raise ValueError(
            f"poly() is limited to 6 variables and {limits.BASIS:,} columns. Use fewer, or a lower degree."
        )
    return JointPolynomials(margins) if columns else margins[0]


def _of_one(w: RowWeights, x: object, degree: object, raw: object) -> Polynomials:
    column = WeightedSample.observed(x, w)
    degree = checks.whole("degree", degree, 1, limits.DEGREE)
    if checks.flag("raw", raw):
        return Polynomials(mean=0.0, constant=1.0, recurrence=[[0.0, 0.0, 1.0] for _ in range(degree)])
    if degree >= len(np.unique(column.x)):
        raise DataError(f"Degree {degree} needs more than {degree} distinct values. Lower the degree.")
    return _orthonormal(column, degree)


def _orthonormal(column: WeightedSample, degree: int) -> Polynomials:
    x, w = column
    mean = float(column.mean())
    constant = float(w.sum()) ** -0.5
    previous = np.zeros(len(x))
    current = np.full(len(x), constant)
    previous_norm = 0.0
    recurrence = []
    for _ in range(degree):
        centre = float((x - mean) @ (w * current**2))
        following = (x - mean - centre) * current - previous_norm * previous
        norm = float(np.linalg.norm(np.sqrt(w) * following))
        recurrence.append([centre, previous_norm, norm])
        previous, current = current, following / norm
        previous_norm = norm
    return Polynomials(mean, constant, recurrence)


def _fractional(
    w: RowWeights, /, x: object, p: object = (-2, -1, -0.5, 0.5, 1, 2, 3), scaling: object = True
) -> FractionalPowers:
    column = WeightedSample.observed(x, w)
    powers = checks.numbers("p", p)
    if len(powers) > limits.DEGREE or not np.ptp(column.x):
        raise ValueError(f"FP() needs a variable that varies, and at most {limits.DEGREE} powers.")
    if scaling is True:
        shift_and_scale = _positive_scaling(column)
    elif scaling is False:
        shift_and_scale = [0.0, 1.0]
    else:
        shift_and_scale = checks.numbers("scaling", scaling).tolist()
    if len(shift_and_scale) != 2 or shift_and_scale[1] <= 0:
        raise ValueError("scaling must be TRUE, FALSE or c(shift, scale), with a positive scale.")
    shift, scale = shift_and_scale
    return FractionalPowers(shift, scale, powers)


def _positive_scaling(column: WeightedSample) -> list[float]:
    """A shift that makes x positive, and the power of ten nearest to its mean after that."""
    x, shift = column.x, 0.0
    if x.min() <= 0:
        smallest_gap = np.diff(np.unique(x)).min()
        shift = np.ceil((smallest_gap - x.min()) * 10) / 10
    magnitude = round(float(np.log10(column.mean() + shift)))
    return [shift, 10.0**magnitude]


SCALE = Transform(_scale, Rescaling.apply, is_weighted=True)
CENTER = Transform(lambda w, /, x: _scale(w, x, scale=False), Rescaling.apply, is_weighted=True)
STANDARDIZE = Transform(_standardize, Rescaling.apply, is_weighted=True)
POLY = Transform(_poly, lambda learned, *columns: learned.apply(*columns), is_weighted=True)
FP = Transform(_fractional, FractionalPowers.apply, is_weighted=True)
