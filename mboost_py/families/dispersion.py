"""What the families with a log link and one positive nuisance parameter share."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from .. import checks
from ..errors import warn
from ..special import zeta
from .abilities import LogLikelihood, SummedNuisance
from .family import BaseFamily, Y

_Numbers = TypeVar("_Numbers", float, np.ndarray)


@dataclass(frozen=True, repr=False)
class Dispersed(SummedNuisance[Y], LogLikelihood[Y]):
    nuirange: tuple[float, float] = (0, 100)

    parameter: ClassVar[str]  # what users call the nuisance parameter
    near_zero: ClassVar[str] = "Check the response for extreme values."

    def __post_init__(self) -> None:
        low, high = keep_pair(self, "nuirange")
        if not 0 <= low < high:
            raise ValueError(f"nuirange must be a lower bound of at least 0 and a larger upper one, not {low, high}.")

    @property
    def bounds(self) -> tuple[float, float]:
        """A bound of 0 cannot be attained, so the search ends just above it."""
        low, high = self.nuirange
        return low or 1e-6 * min(high, 1), high

    def first_nuisance(self, y: Y) -> np.ndarray:
        return np.ones(1)

    def review(self, s: np.ndarray) -> None:
        low, high = self.bounds
        if not low < s[0] < high:
            side = "upper" if s[0] >= high else "lower"
            cure = "Widen nuirange to estimate it." if s[0] in self.nuirange else self.near_zero
            warn(f"The {self.parameter} of {self} ended on its {side} bound, {s[0]:g}. {cure}")

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.exp(f)


def keep_pair(family: BaseFamily, name: str) -> tuple[float, float]:
    """Check that an argument is two numbers, and store it as a tuple, which cannot change."""
    values = checks.numbers(name, getattr(family, name)).tolist()
    if len(values) != 2:
        raise ValueError(f"{name} must be two numbers, but has {len(values)}.")
    object.__setattr__(family, name, tuple(values))
    return values[0], values[1]


def trigamma(x: _Numbers) -> _Numbers:
    return zeta(2, x)
