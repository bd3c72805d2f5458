"""The held-out risk of resampled fits."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..hints import OneAxes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class CVResult:
    """What `cvrisk` returns: the held-out risk of every fold at every step."""

    def __init__(self, risk: np.ndarray) -> None:
        self._risk = risk

    @property
    def risk(self) -> pd.DataFrame:
        """The risk per unit of held-out weight, with a row per fold and a column per step from 0."""
        folds, steps = self._risk.shape
        return pd.DataFrame(self._risk, pd.RangeIndex(folds, name="fold"), pd.RangeIndex(steps, name="step"), copy=True)

    @property
    def mstop(self) -> int:
        """The first step with the smallest mean risk."""
        return int(self._risk.mean(axis=0).argmin())

    @property
    def mstop_1se(self) -> int:
        """The first step whose mean risk is within one standard error of the smallest."""
        mean, at_best = self._risk.mean(axis=0), self._risk[:, self.mstop]
        error = at_best.std(ddof=1) / np.sqrt(len(at_best)) if len(at_best) > 1 else 0.0
        return int(np.argmax(mean <= mean[self.mstop] + error))

    def plot(self, *, ax: OneAxes = None) -> "Figure":
        """Draw the folds' curves, their mean and the chosen step."""
        from ..plots.risk import draw_folds

        return draw_folds(self.risk, self.mstop, self.mstop_1se, ax=ax)

    def __repr__(self) -> str:
        folds, steps = self._risk.shape
        return f"<CVResult: mstop={self.mstop}, mstop_1se={self.mstop_1se}; {folds} folds, {steps - 1} steps>"

    @property
    def _length(self) -> int:
        return self._risk.shape[1] - 1

    def _facts(self) -> dict[str, str]:
        """For a model's summary."""
        return {"Resampling": f"best mstop = {self.mstop} of {self._length}, on {len(self._risk)} folds"}
