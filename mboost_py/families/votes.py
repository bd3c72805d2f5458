"""The family of AdaBoost, whose predictors are the votes for each class."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from ..data.values import Level, as_factor, label
from ..errors import DataError
from .abilities import RowSum
from .categorical import read_classes
from .family import Outcome, Response


@dataclass(frozen=True, repr=False)
class Votes(RowSum[np.ndarray]):
    """The family of AdaBoost. Its loss is 1 if another class than the row's own has the most votes.

    Probabilities are the softmax of the votes.
    """

    has_probabilities = True
    takes_offset = False

    def read(self, response: Response, name: str) -> Outcome:
        if isinstance(response, np.ndarray) and response.ndim == 1:
            factor = as_factor(response)
            if len(factor.levels) > 2 and (response % 1).any():
                raise DataError(
                    f"adaboost needs classes, but the response {name!r} holds fractions. "
                    "If every value is a class, wrap it in factor(). Otherwise use gamboost."
                )
            response = factor
        classes = read_classes(self, response, name, "factor")
        return Outcome(classes.codes, classes.levels, classes.codes, len(classes.levels))

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return (self.classify(f, s) != y).astype(float)

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> NoReturn:
        raise ValueError("adaboost has no residuals. Use margins().")

    def classify(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return f.argmax(axis=1)

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        odds = np.exp(f - f.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def facts(self, response: str, levels: tuple[Level, ...] | None) -> dict[str, str]:
        return {"Classes": ", ".join(map(label, levels or ()))}

    def __repr__(self) -> str:
        return "adaboost"  # errors name the family, and this is what the user called
