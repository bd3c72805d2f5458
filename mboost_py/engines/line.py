"""How far to go along a fit."""

import math
from abc import ABC, abstractmethod
from typing import Generic, Protocol, TypeVar

from ..errors import DataError

AUTO_SHARE = 0.1  # of the best length
ROUGH = 0.05  # the tolerance of a search in a fold that only tunes. A step is a tenth of its result anyway
HALVINGS = 30
RISE = 1e-10  # a relative rise in risk that is more than rounding
# The search ends where the slope has fallen to this part of its first value. That settles which end of a flat
# stretch is meant, and gives a finite length where the risk only approaches its lower bound.
_LEVEL = 1e-12
_SECANTS, _CLOSE = 6, 1e-7  # after so small a move, a secant is within about 1e-11


class HasRisk(Protocol):
    """Any state of a fit that knows its risk."""

    @property
    def risk(self) -> float: ...


State = TypeVar("State", bound=HasRisk)


class Line(ABC, Generic[State]):
    """The states along one learner's fit, as a function of the step length, with the line searches on them."""

    origin: State
    family: object  # to name in errors

    @abstractmethod
    def at(self, length: float) -> State:
        """The state after a step of this length."""

    @abstractmethod
    def descent(self, length: float) -> float:
        """Minus the risk's slope."""

    def halved(self, full: float, size: float) -> tuple[float, State]:
        """The step, halved until it does not raise the risk. `size` is what a rise is measured against."""
        risk = self.origin.risk
        noise = math.sqrt(RISE) * size + RISE
        for halvings in range(HALVINGS + 1):
            length = full / 2**halvings
            moved = self.at(length)
            if moved.risk <= risk + RISE * size:
                break
        else:
            if not math.isfinite(moved.risk):
                raise DataError(
                    f"With {self.family}, even the shortest step makes the risk infinite. If the fit has reached the "
                    "edge of the link's domain, use a log or logit link; otherwise rescale the response."
                )
            if not moved.risk <= risk + noise:
                raise DataError(
                    f"With {self.family}, a step still raises the risk after {HALVINGS} halvings. "
                    "Lower nu, or rescale the response."
                )
            length, moved = 0.0, self.origin  # converged, as far as the risk's rounding can tell
        if halvings and moved.risk >= risk and self.at(-full).risk < risk - noise:
            raise DataError(
                f"With {self.family}, the risk falls against the direction of the step. "
                "Check that ngradient is the negative gradient of the loss."
            )
        return length, moved

    def best_length(
        self, guess: float = 0.0, longest: float = math.inf, is_smooth: bool = False, tolerance: float = 0.0
    ) -> float:
        """The step length at the nearest minimum of the risk, to a relative `tolerance` or else to rounding.

        Only ratios of lengths matter, so units do not.
        """
        from scipy.optimize import brentq

        first = self.descent(0.0)
        if not first > 0:
            return 0.0
        guess = min(guess or abs(self.origin.risk / first) / 16 or 1.0, longest)
        if self.origin.risk == 0 and self.at(guess).risk == 0:  # separated classes have rounded the risk away
            return 0.0
        known = {0.0: 1 - _LEVEL}

        def excess(ratio: float) -> float:
            if ratio not in known:
                share = self.descent(ratio * guess) / first
                known[ratio] = (-1 if math.isnan(share) else min(max(share, -1e6), 1e6)) - _LEVEL
            return known[ratio]

        before, ratio = 0.0, 1.0
        for _ in range(_SECANTS if is_smooth else 0):  # from a good guess, a few secants do
            fall = (excess(before) - excess(ratio)) / (ratio - before)
            if not fall > 0 or not 0 < ratio + excess(ratio) / fall < min(8, longest / guess):
                break
            before, ratio = ratio, ratio + excess(ratio) / fall
            if abs(ratio - before) < max(_CLOSE, math.sqrt(tolerance)) * ratio and fall * ratio > 0.1:
                return guess * ratio
            if ratio == before:
                break

        low, high = 0.0, 1.0
        while excess(high) > 0:
            if high >= longest / guess:
                return longest
            low, high = high, min(2 * high, longest / guess)
            if high > 1e60:
                raise DataError(
                    "The risk decreases without limit along a step, so nu='auto' cannot find a step length. Give nu "
                    "a number. If the family is your own, first check that ngradient is the negative gradient of the "
                    "loss."
                )
        # brentq leaves its function in a reference cycle, which must not keep this line's rows in memory.
        root = brentq(lambda x, f: f(x), low, high, (excess,), xtol=1e-30, rtol=max(1e-14, tolerance), maxiter=500)
        return guess * float(root)
