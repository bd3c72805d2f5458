"""Losses for a response on the real line."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import responses
from .base import BaseFamily, Outcome, weighted_mean


@dataclass(frozen=True, repr=False)
class Gaussian(BaseFamily):
    """Squared error, for the conditional mean."""

    squared = True
    smooth = False  # least squares steps cannot overshoot, so there is nothing to check

    def read(self, response: Any, name: str) -> Outcome:
        return Outcome(responses.numbers(self, response, name))

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return (y - f) ** 2

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y - f

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        r = y - offset
        mean = weighted_mean(w, r)
        return mean + weighted_mean(w, r - mean)  # the second pass makes a constant's residuals exactly 0

    def working_weights(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return np.ones(len(f))
