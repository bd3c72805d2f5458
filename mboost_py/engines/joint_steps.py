"""The states of a distributional fit, and a step from one to the next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import threads
from ..errors import DataError
from ..families.distributions.distribution import LINKS, Distribution
from ..families.family import Parts, weighted_sum
from .line import AUTO_SHARE, RISE, Line

_FARTHEST = 10  # on the scale of the link. The risk may fall for ever, towards df = inf or a probability of 0


@dataclass(eq=False)
class State:
    """The predictors f, the parameters theta and the risk of a distributional fit at one step.

    An update changes one parameter, so states share the arrays of the others.
    """

    f: Sequence[np.ndarray]
    theta: Sequence[np.ndarray]
    rows: np.ndarray  # the loss, and then u of each parameter if that was asked for
    risk: float

    def risk_under(self, weights: np.ndarray) -> float:
        risk = weighted_sum(weights, self.rows[0])
        return math.inf if math.isnan(risk) else risk


class Direction(NamedTuple):
    """The fit of learner j to the gradient of parameter k."""

    k: int
    j: int
    params: np.ndarray
    values: np.ndarray


class Step(NamedTuple):
    """An update of one parameter, with the state that it leads to."""

    direction: Direction
    length: float
    state: State


class JointLikelihood:
    """The weighted negative log-likelihood of a distribution, which gives the `State` at any predictors."""

    def __init__(self, family: Distribution, y: Parts, w: np.ndarray) -> None:
        self.family, self.y, self.w = family, y, w
        self.total = float(w.sum())
        self.links = list(family.links.values())

    def at(self, f: Sequence[np.ndarray]) -> State:
        return self._state(f, self.family.natural(f), slopes=True)

    def moved(self, state: State, k: int, row: np.ndarray, slopes: bool = True) -> State:
        """The state in which the predictor of parameter k is `row`. Without `slopes` it has no gradients."""
        f, theta = list(state.f), list(state.theta)
        f[k], theta[k] = row, LINKS[self.links[k]].inverse(row)
        return self._state(f, theta, slopes)

    def gradient(self, state: State, k: int) -> np.ndarray:
        """The negative gradient in the predictor of parameter k."""
        u = state.rows[1 + k]
        if math.isfinite(u.dot(u)):
            return u
        u = np.where(self.w > 0, u, 0.0)  # rows without weight may stray anywhere
        if not math.isfinite(u.dot(u)):
            raise DataError(
                f"The gradient of {self.family.parameters[k]!r} in {self.family} is no longer finite: the fit has "
                "diverged. Lower mstop, or give that parameter fewer or smoother terms."
            )
        return u

    def _state(self, f: Sequence[np.ndarray], theta: Sequence[np.ndarray], slopes: bool) -> State:
        n = len(self.w)
        out = np.empty((1 + slopes * len(f), n))

        def part(rows: slice) -> None:
            y, some_f, some_theta = (tuple(array[rows] for array in arrays) for arrays in (self.y, f, theta))
            block = np.empty((len(out), len(y[0])))
            self.family.fill(y, some_f, some_theta, block)
            out[:, rows] = block

        if n > threads.LARGE:
            threads.by_blocks(part, n)
        else:
            self.family.fill(self.y, f, theta, out)
        risk = weighted_sum(self.w, out[0])
        return State(f, theta, out, risk if math.isfinite(risk) else math.inf)


class ParameterLine(Line[State]):
    """The states along one learner's fit, in which only that learner's parameter changes."""

    def __init__(self, likelihood: JointLikelihood, origin: State, direction: Direction) -> None:
        self.likelihood, self.origin, self.direction, self.family = likelihood, origin, direction, likelihood.family
        self.size = max(abs(origin.risk), likelihood.total)

    @cached_property
    def u(self) -> np.ndarray:
        return self.likelihood.gradient(self.origin, self.direction.k)

    def at(self, length: float, slopes: bool = True) -> State:
        k = self.direction.k
        return self.likelihood.moved(self.origin, k, self.origin.f[k] + length * self.direction.values, slopes)

    def descent(self, length: float) -> float:
        state = self.at(length) if length else self.origin
        if not math.isfinite(state.risk):
            return -math.inf
        return weighted_sum(self.likelihood.w, state.rows[1 + self.direction.k] * self.direction.values)

    def tried(self, length: float) -> Step | None:
        """A trial step without gradients, to compare the parameters by. None if it would raise the risk."""
        state = self.at(length, slopes=False)
        return Step(self.direction, length, state) if state.risk <= self.origin.risk + RISE * self.size else None

    def step(self, nu: float | None, tolerance: float) -> Step:
        """The step of length nu, or a share of the best length if nu is None, halved while the risk rises."""
        return Step(self.direction, *self.halved(AUTO_SHARE * self.best(tolerance) if nu is None else nu, self.size))

    def best(self, tolerance: float = 0.0) -> float:
        """The step length of least risk.

        The first guess takes the squared gradient for the curvature, so it has the right units.
        """
        w, values = self.likelihood.w, self.direction.values
        curvature = weighted_sum(w, (values * self.u) ** 2)
        if not curvature > 0:
            return 0.0
        has_units = self.likelihood.family.has_units(self.direction.k)
        longest = math.inf if has_units else _FARTHEST / np.abs(values[w > 0]).max()
        return self.best_length(self.descent(0.0) / curvature, longest, is_smooth=True, tolerance=tolerance)
