"""What a sweep needs of a loss: its best constant, and each row's gradient and curvature."""

from dataclasses import dataclass

import numpy as np

from ..families.abilities import Kinked, ShiftInvariant, SquaredError
from ..families.categorical import Multinomial
from ..families.exponentials import softmax
from ..families.family import BaseFamily, weighted_mean, weighted_quantile, weighted_sum

_DELTA, _FLOOR = 1e-6, 1e-3  # relative to the predictor, and to the mean curvature
_KINK_WIDTH = 0.1  # of the mean absolute residual: within it, a kink is rounded to a parabola
_SCALINGS, _REFRESH = 50, 3


@dataclass(frozen=True, repr=False)
class Softmax(Multinomial):
    """The multinomial loss with a predictor for every class, so that no fit depends on which class is the last."""

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return _losses_and_gradient(y, f)[0]

    def evaluate(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        losses, u = _losses_and_gradient(y, f)
        return weighted_sum(w, losses), u.T

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return super().mean(f[:, :-1] - f[:, -1:], s)


def _losses_and_gradient(y: np.ndarray, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    losses = np.empty(len(y))
    return losses, softmax(y.astype(np.intp), np.require(f.T, float, ["C", "W"]), losses)


def class_constants(y: np.ndarray, w: np.ndarray, f: np.ndarray) -> np.ndarray:
    """What to add to each class's row of f to make its mean probability its share. An absent one has half a row."""
    counts = np.bincount(y, w, len(f))
    counts[counts == 0] = w[w > 0].min() / 2
    odds, scales = np.exp(f - f.max(axis=0)), np.ones(len(f))
    for _ in range(_SCALINGS):  # iterative proportional fitting
        shares = scales * (odds @ (w / (scales @ odds))) / w.sum()
        factors = counts / counts.sum() / shares
        scales *= factors
        if np.abs(factors - 1).max() < 1e-14:
            break
    return np.log(scales)


def best_start(family: BaseFamily, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> np.ndarray:
    """The constant for each row of the offset. A family's own start is R's, which is not always the best."""
    if isinstance(family, Softmax):
        return class_constants(y, w, offset)
    if family.quantiles:
        return np.asarray(family.start(y, w, offset[0], s))
    if len(offset) > 1:  # the hazards of several causes
        return np.zeros(len(offset))
    if isinstance(family, Kinked):
        return np.array([weighted_quantile(w, y - offset[0], family.quantile or 0.5)])
    return np.array([family.start(y, w, offset[0], s)])


def gradient_rows(u: np.ndarray, w: np.ndarray) -> np.ndarray:
    """The negative gradient with a row per predictor.

    It is 0 where there is no weight, as it may not be finite there.
    """
    return np.where(w > 0, u[None] if u.ndim == 1 else u.T, 0.0)


class Curvature:
    """The weighted second derivative of the risk in each row.

    It is a finite difference where rows are independent and smooth, and that of a parabola where the loss has a kink.
    Elsewhere it is one number for each predictor, `common`, which is estimated from the steps so far.
    """

    def __init__(self, family: BaseFamily, y: np.ndarray, w: np.ndarray) -> None:
        self.family, self.y, self.w = family, y, w
        self.by_row = family.smooth and not isinstance(family, ShiftInvariant)
        self.common: np.ndarray | None = None

    def needs_refresh(self, sweeps: int) -> bool:
        """Whether to compute the curvature anew. That of a smooth loss changes slowly, that of squared error never."""
        return sweeps % _REFRESH == 0 if self.by_row else not isinstance(self.family, SquaredError)

    def at(self, f: np.ndarray, s: np.ndarray, u: np.ndarray, risk: float) -> np.ndarray:
        """The weighted curvature at the predictor f, with a row per predictor."""
        if isinstance(self.family, SquaredError):
            return self.w[None]
        if isinstance(self.family, Kinked):
            return self.w * self._parabolas(f)[1]
        if not self.by_row:
            if self.common is None:
                self.common = np.array([self._first_guess(row, risk) for row in u])
            return np.outer(self.common, self.w)
        c = self._second_derivatives(f, s, u)
        return self.w * np.maximum(c, _FLOOR * np.array([[weighted_mean(self.w, np.abs(row))] for row in c]))

    def gradient(self, f: np.ndarray, u: np.ndarray) -> np.ndarray:
        """The negative gradient that goes with this curvature: u, unless the loss has a kink."""
        return self._parabolas(f)[0] if isinstance(self.family, Kinked) else u

    def update_common(self, step: np.ndarray, fall: np.ndarray) -> None:
        """Update `common` from the secant: how far u fell along a step. That is noisy, so the change is limited."""
        for k, (own_step, own_fall) in enumerate(zip(step, fall, strict=True)):
            if self.common is not None and (size := weighted_sum(self.w, own_step**2)):
                self.common[k] *= np.clip(weighted_sum(self.w, own_step * own_fall) / size / self.common[k], 0.8, 1.5)

    def _first_guess(self, u: np.ndarray, risk: float) -> float:
        squares = weighted_sum(self.w, u**2)
        spread = np.sqrt(squares / self.w.sum())
        guess = (squares / abs(risk) if self.family.has_best_step and risk else spread) or 1.0
        return float(max(guess, spread**2) if self.family.smooth else guess)

    def _second_derivatives(self, f: np.ndarray, s: np.ndarray, u: np.ndarray) -> np.ndarray:
        if isinstance(self.family, Softmax):
            p = np.abs(u)  # the probability of the class, or of all others
            return p * (1 - p)
        delta = _DELTA * (np.abs(f).mean() or 1)
        return gradient_rows(u[0] - self.family.ngradient(self.y, f[0] + delta, self.w, s), self.w) / delta

    def _parabolas(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The negative slope and the curvature of the parabolas that touch a kinked loss from above.

        Rows that sit on the kink, as ties do, then hold their cell still, and the others may move far.
        """
        assert isinstance(self.family, Kinked)
        below, above = self.family.slopes
        residuals = np.where(self.w > 0, self.y - f, 0.0)
        widths = [[_KINK_WIDTH * weighted_mean(self.w, np.abs(row)) or 1.0] for row in residuals]
        size = np.maximum(np.abs(residuals), widths)
        return np.where(residuals < 0, -below, above) * residuals / size, (above - below) / 2 / size
