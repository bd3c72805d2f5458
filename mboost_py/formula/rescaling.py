"""The transforms that shift and scale a column, and those that take its powers."""

from dataclasses import dataclass

import numpy as np

from .. import checks, limits
from ..errors import DataError
from .learning import Transform, average, observed
from .operators import numeric_array

_CONSTANT = "A constant cannot be scaled. Leave the term out."


@dataclass(frozen=True)
class Rescaling:
    shift: float  # subtracted
    scale: float

    def apply(self, x: object) -> np.ndarray:
        return (numeric_array(x) - self.shift) / self.scale


@dataclass(frozen=True)
class Polynomials:
    """Polynomials by their three-term recurrence."""

    mean: float
    constant: float  # the polynomial of degree 0
    recurrence: list[list[float]]  # for each degree: its centre, the norm of the degree before, and its own norm

    def apply(self, x: object) -> np.ndarray:
        centred = numeric_array(x) - self.mean
        columns = [np.zeros(len(centred)), np.full(len(centred), self.constant)]
        for centre, previous_norm, norm in self.recurrence:
            columns.append(((centred - centre) * columns[-1] - previous_norm * columns[-2]) / norm)
        return np.column_stack(columns[2:])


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


def _scale(x: object, center: object = True, scale: object = True) -> Rescaling:
    column = observed(x)
    if center is True:
        shift = float(average(column))
    elif center is False:
        shift = 0.0
    else:
        shift = checks.number("center", center)
    if scale is False:
        return Rescaling(shift, 1.0)
    if scale is True:
        spread = np.sqrt(np.sum((column - shift) ** 2) / (len(column) - 1))
        if not spread > 0:
            raise DataError(_CONSTANT)
        scale = spread
    return Rescaling(shift, checks.number("scale", scale, 0))


def _standardize(x: object, center: object = True, rescale: object = True, ddof: object = 0) -> Rescaling:
    column = observed(x)
    spread = column.std(ddof=checks.whole("ddof", ddof, 0, len(column) - 1))
    if rescale and not spread > 0:
        raise DataError(_CONSTANT)
    center = checks.flag("center", center)
    scale = spread if checks.flag("rescale", rescale) else False
    return _scale(column, center, scale)


def _poly(x: object, degree: object = 1, raw: object = False) -> Polynomials:
    column = observed(x)
    degree = checks.whole("degree", degree, 1, limits.DEGREE)
    if checks.flag("raw", raw):
        return Polynomials(mean=0.0, constant=1.0, recurrence=[[0.0, 0.0, 1.0] for _ in range(degree)])
    if degree >= len(np.unique(column)):
        raise DataError(f"Degree {degree} needs more than {degree} distinct values. Lower the degree.")
    return _orthonormal(column, degree)


def _orthonormal(x: np.ndarray, degree: int) -> Polynomials:
    mean = float(x.mean())
    constant = len(x) ** -0.5
    previous = np.zeros(len(x))
    current = np.full(len(x), constant)
    previous_norm = 0.0
    recurrence = []
    for _ in range(degree):
        centre = float((x - mean) @ current**2)
        following = (x - mean - centre) * current - previous_norm * previous
        norm = float(np.linalg.norm(following))
        recurrence.append([centre, previous_norm, norm])
        previous, current = current, following / norm
        previous_norm = norm
    return Polynomials(mean, constant, recurrence)


def _fractional(x: object, p: object = (-2, -1, -0.5, 0.5, 1, 2, 3), scaling: object = True) -> FractionalPowers:
    column = observed(x)
    powers = checks.numbers("p", p)
    if len(powers) > limits.DEGREE or column.min() == column.max():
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


def _positive_scaling(x: np.ndarray) -> list[float]:
    """A shift that makes x positive, and the power of ten nearest to its mean after that."""
    shift = 0.0
    if x.min() <= 0:
        smallest_gap = np.diff(np.unique(x)).min()
        shift = np.ceil((smallest_gap - x.min()) * 10) / 10
    magnitude = round(float(np.log10(np.mean(x + shift))))
    return [shift, 10.0**magnitude]


SCALE = Transform(_scale, Rescaling.apply)
CENTER = Transform(lambda x: _scale(x, scale=False), Rescaling.apply)
STANDARDIZE = Transform(_standardize, Rescaling.apply)
POLY = Transform(_poly, Polynomials.apply)
FP = Transform(_fractional, FractionalPowers.apply)
