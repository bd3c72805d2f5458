"""Columns that gradient boosting keeps at their best fit, without shrinkage, while the other terms grow."""

import math
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

import numpy as np

from ..errors import DataError
from ..families.abilities import SquaredError
from ..families.family import BaseFamily, weighted_sum
from .line import Line

_TOLERANCE, _ROUNDS = 1e-14, 200
_STALE = 3  # rounds after which the curvature is measured anew


class HasGradient(Protocol):
    """Any state of a fit that has a predictor f, a risk and a negative gradient u."""

    @property
    def f(self) -> np.ndarray: ...
    @property
    def risk(self) -> float: ...
    @property
    def u(self) -> np.ndarray: ...


State = TypeVar("State", bound=HasGradient)


class MandatoryColumns:
    """The unpenalised fit of the mandatory columns, by Newton's method.

    The columns are made orthonormal under the weights, and one estimate of the curvature serves many steps.
    """

    def __init__(self, columns: np.ndarray, w: np.ndarray, family: BaseFamily) -> None:
        self.w, self.family = w, family
        self.is_smooth = family.smooth or isinstance(family, SquaredError)
        sizes = np.sqrt(columns**2 @ w / w.sum()).clip(np.finfo(float).tiny)
        _, values, axes = np.linalg.svd(np.linalg.qr(columns.T / sizes * np.sqrt(w / w.sum())[:, None], "r"), False)
        known = values > 1e-9  # in a fold, a rare level may be missing
        self.back = axes[known].T / values[known] / sizes[:, None]
        self.axes = self.back.T @ columns
        self.inverse: np.ndarray | None = None

    def fitted(self, point: State, at: Callable[[np.ndarray], State]) -> tuple[State, np.ndarray]:
        """The point at which the columns fit best, and the change in their coefficients."""
        total = np.zeros(len(self.axes))
        for rounds in range(_ROUNDS):
            scores = self._scores(point)
            if self.is_smooth and (self.inverse is None or rounds % _STALE == _STALE - 1):
                self.inverse = self._inverse_curvature(point, scores, at)
            change = scores / self.w.sum() if self.inverse is None else self.inverse @ scores
            size = abs(point.risk) + 1e-300
            if not scores @ change > _TOLERANCE * size * self.is_smooth:
                break
            line = _NewtonLine(self, point, change @ self.axes, at)
            length, moved = line.halved(1.0, size) if self.is_smooth else line.halved(line.best_length(), size)
            gain, point, total = point.risk - moved.risk, moved, total + length * change
            if not self.is_smooth and gain <= 1e-9 * size:
                break
        else:
            if self.is_smooth:
                raise DataError(
                    f"The mandatory terms have no best fit with {self.family}. They may separate the classes."
                )
        return point, self.back @ total

    def _scores(self, point: HasGradient) -> np.ndarray:
        return self.axes @ np.where(self.w > 0, self.w * point.u[0], 0)

    def _inverse_curvature(self, point: State, scores: np.ndarray, at: Callable[[np.ndarray], State]) -> np.ndarray:
        delta = 1e-5 * (np.abs(point.f[0, self.w > 0]).mean() or 1)
        curvature = np.array([(scores - self._scores(at(point.f + delta * axis))) / delta for axis in self.axes])
        values, vectors = np.linalg.eigh(np.nan_to_num(curvature + curvature.T) / 2)
        return vectors / np.maximum(np.abs(values), 1e-9 * np.abs(values).max() + 1e-300) @ vectors.T


class _NewtonLine(Line[State], Generic[State]):
    """The states along one Newton step of the mandatory columns."""

    def __init__(
        self, block: MandatoryColumns, origin: State, direction: np.ndarray, at: Callable[[np.ndarray], State]
    ) -> None:
        self.w, self.family, self.origin, self.direction, self.point_at = block.w, block.family, origin, direction, at

    def at(self, length: float) -> State:
        return self.point_at(self.origin.f + length * self.direction)

    def descent(self, length: float) -> float:
        point = self.at(length) if length else self.origin
        return weighted_sum(self.w, point.u[0] * self.direction) if math.isfinite(point.risk) else -math.inf
