"""Losses for counts, all with a log link."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp

from ..errors import DataError
from . import responses
from .base import BaseFamily, Outcome, weighted_sum


@dataclass(frozen=True, repr=False)
class Poisson(BaseFamily):
    """The Poisson likelihood. Put the log of an exposure in ``offset()``."""

    def read(self, response: Any, name: str) -> Outcome:
        y = responses.counts(self, responses.numbers(self, response, name), name)
        return Outcome((y, gammaln(y + 1)))

    def loss(self, y: Any, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        count, log_factorial = y
        return np.exp(f) - count * f + log_factorial

    def ngradient(self, y: Any, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y[0] - np.exp(f)

    def evaluate(self, y: Any, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        (count, log_factorial), mu = y, np.exp(f)
        return weighted_sum(w, mu - count * f + log_factorial), count - mu

    def start(self, y: Any, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        if not w @ y[0] > 0:
            raise DataError(f"{self} has nothing to fit: every count of positive weight is 0.")
        return float(np.log(w @ y[0]) - logsumexp(offset, b=w))

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.exp(f)

    def working_weights(self, y: Any, f: np.ndarray) -> np.ndarray:
        return np.exp(f)

    def working_residuals(self, y: Any, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y[0] * np.exp(-f) - 1
