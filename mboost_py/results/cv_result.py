"""The held-out risk of resampled fits."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..engines.stopping import Stop
from ..hints import OneAxes, SomeAxes
from ..resampling.candidates import Candidates
from ..resampling.tuning import Risks, chosen_stop

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class CVResult:
    """What `cvrisk` returns: the held-out risk of every fold at every step.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> mb.cvrisk(model, 5).risk.shape
    (5, 101)
    """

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
        return self._chosen(False).mstop

    @property
    def mstop_1se(self) -> int:
        """The first step whose mean risk is within one standard error of the smallest."""
        return self._chosen(True).mstop

    def plot(self, *, ax: OneAxes = None) -> "Figure":
        """Draw the folds' curves, their mean and the chosen step.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.risk import draw_folds

        return draw_folds(self.risk, self.mstop, self.mstop_1se, ax=ax)

    def __repr__(self) -> str:
        folds, steps = self._risk.shape
        return f"<CVResult: mstop={self.mstop}, mstop_1se={self.mstop_1se}; {folds} folds, {steps - 1} steps>"

    @property
    def _record(self) -> Risks:
        return self._risk

    def _chosen(self, within_error: bool) -> Stop:
        return chosen_stop(self._record, within_error)

    def _covering(self, stop: Stop) -> Stop:
        """A stop that is at least as long as this one, and as all that were tried."""
        return Stop(max(stop.mstop, self._risk.shape[1] - 1))

    def _facts(self) -> dict[str, str]:
        """The line on the resampling in a model's summary."""
        folds, steps = self._risk.shape
        return {"Resampling": f"best mstop = {self.mstop} of {steps - 1}, on {folds} folds"}


class CyclicCVResult(CVResult):
    """What `cvrisk` returns for a cyclic distributional model: the held-out risk at each candidate for the counts.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboostLSS("age ~ hipcirc", mb.datasets.load("bodyfat"), method="cyclic")
    >>> list(mb.cvrisk(model, 3).mstop)
    ['mu', 'sigma']
    """

    def __init__(self, candidates: Candidates) -> None:
        super().__init__(candidates.risk)
        self._candidates = candidates

    @property
    def risk(self) -> pd.DataFrame:
        """The risk per unit of held-out weight, with a row per fold and a column per candidate."""
        columns = pd.MultiIndex.from_arrays(self._candidates.counts.T, names=self._candidates.parameters)
        return super().risk.set_axis(columns, axis=1)

    @property
    def mstop(self) -> dict[str, int]:  # type: ignore[override]
        """The first candidate with the smallest mean risk."""
        return self._by_name(self._chosen(False))

    @property
    def mstop_1se(self) -> dict[str, int]:  # type: ignore[override]
        """The candidate with the fewest updates whose mean risk is within one standard error of the smallest."""
        return self._by_name(self._chosen(True))

    def plot(self, *, ax: SomeAxes = None) -> "Figure":
        """Draw a heat map of the mean risk for each pair of parameters, at the best counts of the others.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.risk import draw_candidates

        return draw_candidates(self.risk.mean(), self.mstop, ax=ax)

    def __repr__(self) -> str:
        folds, count = self._risk.shape
        return f"<CyclicCVResult: mstop={self.mstop}; {folds} folds, {count} candidates>"

    @property
    def _record(self) -> Risks:
        return self._candidates

    def _covering(self, stop: Stop) -> Stop:
        return Stop.at_counts(np.maximum(self._candidates.counts.max(axis=0), stop.counts or 0))

    def _by_name(self, stop: Stop) -> dict[str, int]:
        return dict(zip(self._candidates.parameters, stop.counts or (), strict=True))

    def _facts(self) -> dict[str, str]:
        folds, count = self._risk.shape
        return {"Resampling": f"best mstop = {self.mstop} of {count} candidates, on {folds} folds"}


def cv_result(risks: Risks) -> CVResult:
    """The public result for these held-out risks, which are by step or by candidate."""
    return CyclicCVResult(risks) if isinstance(risks, Candidates) else CVResult(risks)
