"""Smoothing parameters by restricted maximum likelihood (Wood 2011), for a quadratic log-likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from ..errors import DataError

_FLAT, _ROUNDS, _LONGEST = 1e-3, 200, 3.0
SAFE_FALL = 2.0  # of the log of a smoothing parameter, for one quadratic approximation
_RANGE = -20.0, 22.0  # of the log of a smoothing parameter, about the information in its columns


@dataclass(frozen=True, eq=False)
class Smoothing:
    """A penalised quadratic problem at given smoothing parameters, whose logs are `logs`.

    The coefficients b minimise b'(H + S)b / 2 - z'b, where H is the `information`, and S is a multiple of the identity
    on each of the `spans`.
    """

    information: np.ndarray
    z: np.ndarray
    spans: Sequence[np.ndarray]
    dispersion: float
    logs: np.ndarray

    @cached_property
    def penalty(self) -> np.ndarray:
        """The diagonal of S."""
        return np.exp(self.logs) @ self._indicators

    @cached_property
    def coef(self) -> np.ndarray:
        """The solution, (H + S)^-1 z."""
        return cho_solve(self._factor, self.z)

    def step(self, coef: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The step to the solution from `coef`, which has these scores.

        With collinear columns, rounding would swamp the difference of two solutions.
        """
        return cho_solve(self._factor, scores - self.penalty * coef)

    @cached_property
    def inverse(self) -> np.ndarray:
        """The inverse of H + S."""
        lower = np.tril(lapack.dpotri(*self._factor)[0])
        return lower + np.tril(lower, -1).T

    @property
    def df(self) -> np.ndarray:
        """The effective degrees of freedom of each column."""
        return 1 - self.penalty * self.inverse.diagonal()

    def searched(self, fall: float = np.inf) -> "Smoothing":
        """The problem at the smoothing parameters that REML chooses, found by Newton's method on their logs.

        No log drops by more than `fall`, since it could run away if the likelihood is not quadratic.
        """
        usual = starting_logs(self.information, self.spans)
        here, (low, high) = self, (usual + end for end in _RANGE)
        low = np.maximum(low, self.logs - fall)
        for _ in range(_ROUNDS):
            slope, curvature = here._derivatives
            free = (np.abs(slope) > _FLAT / 10) & np.where(slope > 0, here.logs > low, here.logs < high)
            if not (np.abs(slope[free]) > _FLAT).any():
                return here
            values, vectors = np.linalg.eigh(curvature[np.ix_(free, free)])
            step = np.zeros(len(slope))
            step[free] = -vectors @ (slope[free] @ vectors / np.abs(values).clip(1e-9))
            step *= min(1, _LONGEST / np.abs(step).max())
            tries = (replace(here, logs=np.clip(here.logs + step / 2**k, low, high)) for k in range(12))
            if (better := next((each for each in tries if each.criterion < here.criterion), None)) is None:
                if np.abs(slope[free]).max() < 0.05:  # rounding hides what is left
                    return here
                break
            here = better
        raise DataError("The search for the smoothing does not converge. Use fewer terms or knots.")

    @cached_property
    def covariance_factor(self) -> np.ndarray:
        """What the uncertainty of the smoothing adds to the covariance (Kass & Steffey 1989), as its root."""
        values, vectors = np.linalg.eigh(self._derivatives[1] / 2)
        return self.inverse @ self._penalty_gradients.T @ vectors / np.sqrt(values.clip(0.1))

    @cached_property
    def _indicators(self) -> np.ndarray:
        """A row for each span, with 1 in its columns."""
        indicators = np.zeros((len(self.spans), len(self.z)))
        for row, span in zip(indicators, self.spans, strict=True):
            row[span] = 1
        return indicators

    @property
    def _penalty_gradients(self) -> np.ndarray:
        """A row for each span, with the gradient S b of its penalty."""
        return self._indicators * self.penalty * self.coef

    @cached_property
    def _factor(self) -> tuple[np.ndarray, bool]:
        return cho_factor(self.information + np.diag(self.penalty), lower=True, check_finite=False)

    @cached_property
    def criterion(self) -> float:
        """Minus twice the restricted log-likelihood, up to a constant."""
        try:
            volume = 2 * np.log(self._factor[0].diagonal()).sum()
        except np.linalg.LinAlgError:
            return np.inf
        return float(volume - self.z @ self.coef / self.dispersion - self._indicators.sum(axis=1) @ self.logs)

    @cached_property
    def _derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the Hessian of the criterion by the logs."""
        weighted, gradients = self._indicators * self.penalty, self._penalty_gradients
        own = gradients @ self.coef / self.dispersion + weighted @ self.inverse.diagonal()
        shared = 2 * gradients @ self.inverse @ gradients.T / self.dispersion + weighted @ self.inverse**2 @ weighted.T
        return own - self._indicators.sum(axis=1), np.diag(own) - shared


def starting_logs(information: np.ndarray, spans: Sequence[np.ndarray]) -> np.ndarray:
    """The logs of the smoothing parameters to start from: each is the mean information of its columns."""
    return np.log([max(information.diagonal()[span].mean(), 1e-100) for span in spans])
