"""The mandatory columns of autoboost, at their best fit beside the other terms."""

from typing import NamedTuple

import numpy as np

from ..engines.mandatory import MandatoryColumns
from ..families.family import BaseFamily
from .losses import gradient_rows

_ALTERNATIONS = 10  # between the columns and the nuisance parameters


class _State(NamedTuple):
    f: np.ndarray
    risk: float
    u: np.ndarray


class MandatoryFit:
    """The unpenalised fit of some columns under the weights w. They are rows, and y is the weighted response."""

    def __init__(self, columns: np.ndarray, family: BaseFamily, y: np.ndarray, w: np.ndarray) -> None:
        self.columns, self.family, self.y, self.w = MandatoryColumns(columns, w, family), family, y, w

    def fitted(self, f: np.ndarray, s: np.ndarray, iterate: bool = False) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The predictor and the nuisance parameters after the fit, and the change in the coefficients.

        With `iterate`, the two are fitted in turn several times, as they may be far from their best.
        """

        def at(f: np.ndarray) -> _State:
            risk, u = self.family.evaluate(self.y, f[0], self.w, s)
            return _State(f, risk, gradient_rows(u, self.w))

        changes = []
        for _ in range(_ALTERNATIONS if iterate and len(s) else 1):
            state, change = self.columns.fitted(at(f), at)
            f = state.f
            s = self.family.next_nuisance(self.y, f[0], self.w, s) if len(s) else s
            changes.append(change)
        return f, s, np.sum(changes, axis=0)
