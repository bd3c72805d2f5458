"""One parameter of a distribution as an ordinary loss, while the other parameters are held fixed."""

from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np

from ..abilities import RowSum
from ..family import Outcome, Parts, weighted_sum
from .distribution import LINKS, Distribution
from .starts import joint_starts


@dataclass(frozen=True, repr=False)
class ConditionalLoss(RowSum[Parts]):
    """The loss of parameter k of a distribution. In y, the other parameters follow the response: see `given`."""

    distribution: Distribution
    k: int

    def __repr__(self) -> str:
        return repr(self.distribution)

    def given(self, y: Parts, f: np.ndarray) -> Outcome:
        """The response, the predictors of all parameters, and the same on their own scales."""
        return Outcome((*y, *f, *self.distribution.natural(f)))

    def read(self, *arguments: object) -> NoReturn:
        raise NotImplementedError("The distribution reads the response.")

    def loss(self, y: Parts, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self._filled(y, f, 1)[0]

    def ngradient(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.evaluate(y, f, w, s)[1]

    def evaluate(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        rows = self._filled(y, f, self.distribution.rows_for(self.k))
        return weighted_sum(w, rows[0]), rows[1 + self.k]

    def start(self, y: Parts, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        response, f, _ = self._joined(y, offset)
        given = np.where(np.arange(len(f)) == self.k, np.nan, 0.0)
        return float(joint_starts(self.distribution, response, w, np.array(f), given)[self.k])

    @cached_property
    def _links(self) -> list[str]:
        return list(self.distribution.links.values())

    def _filled(self, y: Parts, f: np.ndarray, rows: int) -> np.ndarray:
        out = np.empty((rows, len(f)))
        self.distribution.fill_for(self.k, *self._joined(y, f), out)
        return out

    def _joined(self, y: Parts, own: np.ndarray) -> tuple[Parts, list[np.ndarray], list[np.ndarray]]:
        """The response, f and theta, with this predictor for parameter k."""
        count = len(self._links)
        f, theta = list(y[-2 * count : -count]), list(y[-count:])
        f[self.k] = np.require(own, float, ["C", "W"])
        theta[self.k] = LINKS[self._links[self.k]].inverse(f[self.k])
        return y[: -2 * count], f, theta
