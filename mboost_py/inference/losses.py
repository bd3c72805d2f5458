"""The derivatives of any loss that is a sum over the rows, by differences of its gradient."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..families.abilities import Kinked, LogLikelihood, SurvivalCurves
from ..families.continuous import Huber
from ..families.distributions.distribution import Distribution
from ..families.family import BaseFamily, as_columns, weighted_quantile, weighted_sum
from ..special import ndtr
from .weights import RefitWeights

_DIFFERENCE_STEP = 1e-4


@dataclass(frozen=True, eq=False)
class Loss:
    """A family's loss and its derivatives at the predictors f and the nuisance parameters s.

    Arrays have a row per predictor or nuisance parameter, and a column per row of the data.
    """

    family: BaseFamily
    y: Any  # as the family's `weighted` gives it
    weights: RefitWeights
    f: np.ndarray
    s: np.ndarray
    bandwidth: float = 0.0  # over which a kink is smoothed
    pooling: np.ndarray | float = 0.0  # the share of each row's curvature that is replaced by the mean of all

    def moved(self, change: np.ndarray) -> "Loss":
        """The loss at f + change, with the nuisance parameters updated."""
        f = self.f + change
        return replace(self, f=f, s=self.family.next_nuisance(self.y, as_columns(f), self.weights.w, self.s))

    def smoothed(self, df: float) -> "Loss":
        """The loss with any kink convolved with a normal density, since a kink has no curvature (He et al. 2023)."""
        if not isinstance(self.family, Kinked):
            return self
        w, cases, residuals = self.weights.w, self.weights.cases, self.y - self.f[0]
        quartiles = weighted_quantile(w, residuals, 0.75) - weighted_quantile(w, residuals, 0.25)
        spread = quartiles / 1.35 or np.average(np.abs(residuals), weights=w)
        return replace(self, bandwidth=spread * ((df + np.log(cases)) / cases) ** 0.4)

    @cached_property
    def risk(self) -> float:
        """The weighted sum of the loss, after any smoothing."""
        if not isinstance(self.family, Kinked):
            return self.family.risk(self.y, as_columns(self.f), self.weights.w, self.s)
        z = (self.y - self.f[0]) / self.bandwidth
        density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        return self.bandwidth * weighted_sum(self.weights.w, z * self.u[0] + np.ptp(self.family.slopes) * density)

    @cached_property
    def u(self) -> np.ndarray:
        """The negative gradient, without weights."""
        if isinstance(self.family, Kinked):
            return self._used(
                self.family.slopes[0] + np.ptp(self.family.slopes) * ndtr((self.y - self.f) / self.bandwidth)
            )
        return self._used(np.atleast_2d(self.family.ngradient(self.y, as_columns(self.f), self.weights.w, self.s).T))

    def sharp_scores(self, by_row: bool) -> np.ndarray:
        """The negative gradient of a kinked loss without smoothing, which varies more than u does.

        If rows are independent, only its size matters, and that is known (Powell 1991).
        """
        assert isinstance(self.family, Kinked)
        below, above = self.family.slopes
        return self._used(
            np.full(len(self.y), np.sqrt(-below * above)) if by_row else np.where(self.y > self.f[0], above, below)
        )

    @cached_property
    def risk_per_unit(self) -> float:
        """The ratio of the risk's gradient to u, which is not 1 in every family of the user's own."""
        change = self._difference_steps[:, None] * np.sign(self.u)
        fall = replace(self, f=self.f - change).risk - replace(self, f=self.f + change).risk
        return float(fall / (2 * (change * self.u).sum(axis=0) @ self.weights.w))

    @cached_property
    def curvature(self) -> np.ndarray:
        """The second derivatives of each row's loss, in the shape (rows, predictors, predictors)."""
        slopes = [
            (replace(self, f=self.f - change[:, None]).u - replace(self, f=self.f + change[:, None]).u)
            / (2 * change.sum())
            for change in np.diag(self._difference_steps)
        ]
        matrices = np.transpose(slopes, (2, 0, 1))
        matrices = (matrices + matrices.transpose(0, 2, 1)) / 2
        return matrices + np.reshape(self.pooling, (-1, 1, 1)) * (np.average(matrices, 0, self.weights.w) - matrices)

    @property
    def has_straight_parts(self) -> bool:
        """Whether many rows have no curvature."""
        return isinstance(self.family, Kinked | Huber)

    def by_nuisance(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores of the nuisance parameters, the derivatives of u by them, and their information.

        All are empty unless the parameters maximise a likelihood.
        """
        if not (len(self.s) and isinstance(self.family, LogLikelihood) and hasattr(self.family, "loss")):
            return np.empty((0, self.f.shape[1])), np.empty((0, *self.f.shape)), np.empty((0, 0))
        # Several are thresholds or a correlation, and a single one is a scale.
        changes = np.diag(np.full(len(self.s), _DIFFERENCE_STEP) if len(self.s) > 1 else 10 * _DIFFERENCE_STEP * self.s)
        loss, f = self.family.loss, as_columns(self.f)

        def scores(s: np.ndarray) -> np.ndarray:
            found = [(loss(self.y, f, s - each) - loss(self.y, f, s + each)) / (2 * each.sum()) for each in changes]
            return self._used(np.array(found))

        moves = [
            (replace(self, s=self.s + each).u - replace(self, s=self.s - each).u) / (2 * each.sum()) for each in changes
        ]
        information = [
            (scores(self.s - each) - scores(self.s + each)) @ self.weights.w / (2 * each.sum()) for each in changes
        ]
        return scores(self.s), np.array(moves), np.array(information)

    @cached_property
    def dispersion(self) -> float:
        """The variance of the score over the information, which makes the loss act as a likelihood would."""
        w, each = self.weights.w, self.weights.each
        if isinstance(self.family, Distribution):
            return float(w @ each / w.sum())
        return float(w * each @ (self.u**2).sum(axis=0) / (w @ np.einsum("ikk->i", self.curvature)))

    @cached_property
    def units(self) -> np.ndarray:
        """A notable change in each predictor: 1 on the scale of a link, and otherwise about the size of a residual."""
        sizes = np.sqrt(np.average(self.u**2, 1, self.weights.w))
        if isinstance(self.family, Distribution):
            return np.where([link == "identity" for link in self.family.links.values()], 1 / sizes, 1)
        if self.family.ratio or self.family.has_probabilities or isinstance(self.family, SurvivalCurves):
            return np.ones(len(sizes))
        return np.array([10 * self.bandwidth]) if self.bandwidth else sizes

    @property
    def _difference_steps(self) -> np.ndarray:
        return np.maximum(_DIFFERENCE_STEP * self.units, 1e-10 * np.abs(self._used(self.f)).max(axis=1))

    def _used(self, values: np.ndarray) -> np.ndarray:
        """The values with 0 in the rows of weight 0, where they may be anything."""
        return np.where(self.weights.w > 0, values, 0.0)
