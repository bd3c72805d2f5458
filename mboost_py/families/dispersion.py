"""What the families with a log link and one positive nuisance parameter share."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from .. import checks
from ..errors import warn
from ..special import digamma, gammaln, zeta
from .abilities import LogLikelihood, SummedNuisance
from .family import Y

_Numbers = TypeVar("_Numbers", float, np.ndarray)
_LARGE = 1e3  # from here on, Stirling's series is exact to rounding, and differences of gamma functions are not


@dataclass(frozen=True, repr=False)
class Dispersed(SummedNuisance[Y], LogLikelihood[Y]):
    """A family with a log link and one positive nuisance parameter, which `nuirange` may bound."""

    nuirange: tuple[float, float] | None = None

    parameter: ClassVar[str]  # what users call the nuisance parameter
    limits: ClassVar[tuple[float, float]] = (1e-6, 1e10)  # where a search ends that would go on for ever
    near_zero: ClassVar[str] = "Check the response for extreme values."
    near_infinity: ClassVar[str] = "Check the response for extreme values."

    def __post_init__(self) -> None:
        if self.nuirange is None:
            return
        given = tuple(checks.numbers("nuirange", self.nuirange).tolist())
        if len(given) != 2 or not 0 <= given[0] < given[1]:
            raise ValueError(f"nuirange must be a lower bound of at least 0 and a larger upper one, not {given}.")
        object.__setattr__(self, "nuirange", given)

    @property
    def bounds(self) -> tuple[float, float]:
        """A bound of 0 cannot be attained, so the search ends just above it."""
        low, high = self.nuirange or self.limits
        return low or 1e-6 * min(high, 1), high

    def first_nuisance(self, y: Y) -> np.ndarray:
        return np.ones(1)

    def warn_of_nuisance(self, s: np.ndarray) -> None:
        low, high = self.bounds
        if not low < s[0] < high:
            side, cause = ("upper", self.near_infinity) if s[0] >= high else ("lower", self.near_zero)
            cure = "Widen nuirange to estimate it." if s[0] in (self.nuirange or ()) else cause
            warn(f"The {self.parameter} of {self} ended on its {side} bound, {s[0]:g}. {cure}")

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.exp(f)


def trigamma(x: _Numbers) -> _Numbers:
    """The second derivative of log gamma(x)."""
    return zeta(2, x)


def log_gamma_ratio(a: float, k: _Numbers) -> _Numbers:
    """The difference log gamma(a + k) - log gamma(a), which keeps its digits for a large a."""
    if a < _LARGE:
        return gammaln(a + k) - gammaln(a)
    b = a + k
    return (a - 0.5) * np.log1p(k / a) + k * (np.log(b) - 1) - k / (12 * a * b) + (a**-3.0 - b**-3.0) / 360


def digamma_gap(a: float, k: _Numbers) -> _Numbers:
    """The derivative of `log_gamma_ratio` in a."""
    if a < _LARGE:
        return digamma(a + k) - digamma(a)
    b = a + k
    return np.log1p(k / a) + k / (2 * a * b) + k * (a + b) / (12 * (a * b) ** 2) - (a**-4.0 - b**-4.0) / 120


def trigamma_gap(a: float, k: _Numbers) -> _Numbers:
    """The second derivative of `log_gamma_ratio` in a."""
    if a < _LARGE:
        return trigamma(a + k) - trigamma(a)
    b = a + k
    return -k / (a * b) - k * (a + b) / (2 * (a * b) ** 2) - (a**-3.0 - b**-3.0) / 6
