"""Bounds on the expected number of false selections (Meinshausen & Buehlmann 2010; Shah & Samworth 2013)."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, inf

import numpy as np

from ..errors import warn

ASSUMPTIONS = ("unimodal", "r-concave", "none")
EQUAL = 1e-10  # round numbers often put a bound exactly at what was asked for


@dataclass(frozen=True)
class Bound:
    """The bound of stability selection on the expected number of false selections, as a function of q and cutoff."""

    p: int  # learners
    B: int  # subsamples, not counting complements
    assumption: str

    def __call__(self, q: int, cutoff: float) -> float:
        """The bound, which is infinite where the theorem does not hold."""
        p, B, theta = self.p, self.B, q / self.p
        if self.assumption == "none":
            return q * theta / (2 * cutoff - 1) if cutoff > 0.5 else inf
        if self.assumption == "unimodal":
            if cutoff < self._least_unimodal(q) or 2 * cutoff - 1 <= 1 / (2 * B):
                return inf
            if cutoff <= 0.75:
                return q * theta / (2 * (2 * cutoff - 1 - 1 / (2 * B)))
            return 4 * q * theta * (1 - cutoff + 1 / (2 * B)) / (1 + 1 / B)
        if cutoff <= theta or ceil(4 * B * q / p) + 1 >= 2 * B:
            return inf
        t = ceil(round(2 * B * cutoff, 10))
        return p * min(_largest_tail(theta**2, t - B, B, -2), _largest_tail(theta, t, 2 * B, -4))

    def solved(self, q: int | None, cutoff: float | None, pfer: float | None) -> tuple[int, float, float]:
        """The values of q, cutoff and pfer, from two of them. The pfer that comes back is the bound attained."""
        if q is None:
            assert cutoff is not None and pfer is not None
            q = self._q(cutoff, pfer)
        elif cutoff is None:
            assert pfer is not None
            cutoff = self._cutoff(q, pfer)
        attained = self._finite(q, cutoff)
        if pfer is not None and attained > pfer * (1 + EQUAL):
            warn(
                f"pfer = {pfer:g} is unattainable with q = {q} of {self.p} learners: even a cutoff of 1, which is "
                f"used, gives {attained:.3g}. Lower q, or raise pfer."
            )
        return q, cutoff, attained

    def _q(self, cutoff: float, pfer: float) -> int:
        """The largest q that keeps the bound within pfer."""
        if q := bisect_left(range(1, self.p + 1), True, key=lambda q: self(q, cutoff) > pfer * (1 + EQUAL)):
            return q
        raise ValueError(
            f"pfer = {pfer:g} is unattainable with cutoff = {cutoff:g} and {self.p} learners: even q = 1 gives "
            f"{self._finite(1, cutoff):.3g}. Raise pfer or cutoff."
        )

    def _cutoff(self, q: int, pfer: float) -> float:
        """The smallest cutoff that keeps the bound within pfer, or else 1."""
        if self.assumption == "none":
            return min(1.0, (q * q / (pfer * self.p) + 1) / 2)
        grid = [i / (2 * self.B) for i in range(1, 2 * self.B + 1)]
        if self.assumption == "unimodal":
            grid = [cutoff for cutoff in grid[self.B + 1 :] if cutoff > self._least_unimodal(q)]
        limit = pfer * (1 - EQUAL if self.assumption == "unimodal" else 1 + EQUAL)
        return [*grid, 1.0][bisect_left(grid, True, key=lambda cutoff: self(q, cutoff) <= limit)]

    def _least_unimodal(self, q: int) -> float:
        square = (q / self.p) ** 2
        return 0.5 + min(square, 1 / (2 * self.B) + 0.75 * square)

    def _finite(self, q: int, cutoff: float) -> float:
        if (bound := self(q, cutoff)) == inf:
            raise ValueError(
                f"Under the assumption {self.assumption!r} there is no bound for q = {q} of {self.p} learners, "
                f"cutoff = {cutoff:g} and B = {self.B}. Lower q, raise cutoff or B, or use assumption='none' with a "
                "cutoff above 0.5."
            )
        return bound


def _largest_tail(eta: float, t: int, n: int, power: int) -> float:
    """The largest P(X >= t) among the (1/power)-concave laws on 0..n whose mean is at most eta * n."""
    from scipy.optimize import minimize_scalar

    mean = eta * n
    first = ceil(2 * mean) + 1
    if t < first or first >= n:
        return 1.0

    def below(log_a: float, k: int) -> float:
        mass = _mass(log_a, max(k + 1, t), power)
        return (k + 1 - mean) * mass[:t].sum() / (np.arange(k + 1, 0, -1) @ mass[: k + 1])

    least = 1.0
    for k in range(max(first, t - 1), n):  # shorter laws have no mass from t on
        ends = _log_shift(mean, k + 1, power), _log_shift(mean, k, power)
        inside = minimize_scalar(below, bounds=ends, args=(k,), options={"xatol": 1e-4}).fun
        least = min(least, inside, *(below(end, k) for end in ends))
    return 1 - least


@lru_cache(maxsize=4096)
def _log_shift(mean: float, k: int, power: int) -> float:
    """The log of the a at which the law proportional to (a + i)^power on 0..k has this mean."""
    from scipy.optimize import brentq

    return brentq(lambda log_a: (np.arange(k + 1) - mean) @ _mass(log_a, k + 1, power), -40, 40)


def _mass(log_a: float, count: int, power: int) -> np.ndarray:
    return (1 + np.arange(count) * np.exp(-log_a)) ** power
