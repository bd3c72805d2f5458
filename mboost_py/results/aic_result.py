"""An information criterion by step."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..hints import OneAxes
from ..inspection.criteria import TITLES

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class AICResult:
    """What ``model.aic()`` returns: an information criterion at every step.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> model.aic().mstop
    51
    """

    def __init__(self, method: str, criterion: np.ndarray, df: np.ndarray) -> None:
        self._method = method
        self._table = pd.DataFrame({"criterion": criterion, "df": df}, pd.RangeIndex(1, len(df) + 1, name="step"))

    @property
    def method(self) -> str:
        """Which criterion it is."""
        return self._method

    @property
    def criterion(self) -> pd.Series:
        """Its value by step, from 1. It is infinite where the df leave too few observations."""
        return self._table["criterion"].copy()

    @property
    def df(self) -> pd.Series:
        """The degrees of freedom by step, from 1."""
        return self._table["df"].copy()

    @property
    def mstop(self) -> int:
        """The first step with the smallest criterion."""
        return int(self._table["criterion"].idxmin())

    def plot(self, *, ax: OneAxes = None) -> "Figure":
        """Draw the criterion against the steps, and mark its minimum.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.risk import draw_curves

        name = TITLES[self._method]
        return draw_curves(self.criterion.to_frame(name), ylabel=name, mark=self.mstop, ax=ax)

    def __repr__(self) -> str:
        value, df = self._table.loc[self.mstop]
        return f"<AICResult: mstop={self.mstop}, {TITLES[self._method]} {value:.6g}, df {df:.4g}>"
