"""The weighted second derivative of the risk in each row, for any family."""

import numpy as np

from ...families.abilities import ShiftInvariant, SquaredError
from ...families.family import BaseFamily, as_columns, weighted_sum

_NUDGE, _FLOOR = 1e-6, 1e-3  # relative to the predictor, and to the mean curvature


def gradient_rows(u: np.ndarray, w: np.ndarray) -> np.ndarray:
    """A row per predictor. Rows without weight may stray anywhere."""
    return np.where(w > 0, u[None] if u.ndim == 1 else u.T, 0.0)


class Curvature:
    """By a difference where rows are independent and smooth. Elsewhere one number, learned from the steps so far."""

    def __init__(self, family: BaseFamily, y: object, w: np.ndarray) -> None:
        self.family, self.y, self.w = family, y, w
        self.by_row = family.smooth and not isinstance(family, ShiftInvariant)
        self.common = 0.0

    def at(self, f: np.ndarray, s: np.ndarray, u: np.ndarray, risk: float) -> np.ndarray:
        if isinstance(self.family, SquaredError):
            return self.w[None]
        if not self.by_row:
            if not self.common:
                squares = weighted_sum(self.w, u[0] ** 2)
                spread = np.sqrt(squares / self.w.sum())
                self.common = (squares / abs(risk) if self.family.has_best_step and risk else spread) or 1.0
                self.common = max(self.common, spread**2) if self.family.smooth else self.common
            return self.common * self.w[None]
        c = np.empty_like(f)
        for k in range(len(f)):
            moved, nudge = f.copy(), _NUDGE * (np.abs(f[k]).mean() or 1)
            moved[k] += nudge
            c[k] = (
                u[k] - gradient_rows(self.family.ngradient(self.y, as_columns(moved), self.w, s), self.w)[k]
            ) / nudge
            c[k] = self.w * np.maximum(c[k], _FLOOR * weighted_sum(self.w, np.abs(c[k])) / self.w.sum())
        return c

    def learn(self, step: np.ndarray, fall: np.ndarray) -> None:
        """From how far u fell along a step. The secant is noisy, so it moves the estimate only a little."""
        if self.common and (size := weighted_sum(self.w, step**2)):
            self.common *= np.clip(weighted_sum(self.w, step * fall) / size / self.common, 0.8, 1.5)
