"""The binomial likelihood."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from .. import checks
from ..compiled import kernel
from ..errors import DataError
from . import responses
from .base import BaseFamily, Outcome


@dataclass(frozen=True, repr=False)
class Binomial(BaseFamily):
    """The likelihood of a response with two levels. The second level is the event.

    Parameters
    ----------
    type : {"adaboost", "glm"}
        Both report log-odds. They differ in the size of a step only: as in R, the default takes
        steps 4 / log(2) times as long as "glm" does.
    link : {"logit"}
    """

    type: str = "adaboost"
    link: str = "logit"

    def __post_init__(self) -> None:
        checks.choice("type", self.type, ("adaboost", "glm"))
        checks.choice("link", self.link, ("logit",))

    @property
    def stride(self) -> float:
        return 2.0 if self.type == "adaboost" else 1.0  # R fits half the log-odds

    @property
    def _gain(self) -> float:
        return 2 / np.log(2) if self.type == "adaboost" else 1.0  # R's gradient is that of a loss in bits

    def read(self, response: Any, name: str) -> Outcome:
        factor = responses.two_classes(self, response, name)
        return Outcome(factor.codes.astype(float), factor.levels, factor.codes)

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, (1 - 2 * y) * f)

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.evaluate(y, f, w, s)[1]

    def evaluate(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        u = np.empty(len(f))
        return _logistic(y, f, w, self._gain, u), u

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        if not (w @ y > 0 and w @ (1 - y) > 0):
            raise DataError(f"{self} needs both classes among the rows of positive weight.")
        return super().start(y, w, offset, s) if offset.any() else self.first_guess(y, w)

    def first_guess(self, y: np.ndarray, w: np.ndarray) -> float:
        return float(np.log(w @ y) - np.log(w @ (1 - y)))

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return expit(f)

    def working_weights(self, y: np.ndarray, f: np.ndarray) -> np.ndarray | None:
        return self.stride**2 * expit(f) * expit(-f)

    def working_residuals(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        sign = 2 * y - 1
        return sign / expit(sign * f)


@kernel
def _logistic(y: np.ndarray, f: np.ndarray, w: np.ndarray, gain: float, u: np.ndarray) -> float:
    """The risk and u from one exponential per row."""
    risk = logs = 0.0
    product = 1.0
    for i in range(len(f)):
        sign = 2 * y[i] - 1
        margin = sign * f[i]
        e = np.exp(-abs(margin))
        u[i] = gain * sign * (e if margin > 0 else 1.0) / (1 + e)
        risk += w[i] * (abs(margin) - margin) / 2
        if w[i] == 1 and e > 1e-4:  # one logarithm serves many rows
            product *= 1 + e
            if product > 1e100:
                logs, product = logs + np.log(product), 1.0
        elif w[i] != 0:
            logs += w[i] * np.log1p(e)
    return risk + logs + np.log(product)
