"""What every model with terms has."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..hints import OneAxes
from ..inspection.importance import importance
from ..model.averaged import AutoFit
from ..model.boosted import Fit
from .result import read_only

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Terms(ABC):
    _fit: Fit | AutoFit

    @property
    def terms(self) -> list[str]:
        """The names of the learners."""
        return list(self._fit.description.learners.names)

    @property
    def selected(self) -> list[str]:
        """The names of the terms that were ever chosen, in the order of `terms`."""
        return [self._fit.description.names[j] for j in self._fit.active if j < len(self._fit.description.learners)]

    def varimp(self, by: str = "term") -> pd.DataFrame:
        """The ``reduction`` in risk per observation, its ``share`` and the selection ``frequency``.

        Parameters
        ----------
        by : {"term", "variable"}
            By variable, the terms that use the same columns are added up.
        """
        return self._importance(by)

    def plot_varimp(self, by: str = "term", *, max_bars: int = 20, ax: OneAxes = None) -> "Figure":
        """Draw the fall in risk that is owed to each selected term or variable.

        Parameters
        ----------
        by
            As in `varimp`.
        max_bars
            The most that are shown.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.importance import draw_importance

        table = self._importance(by)
        values = table.loc[table["frequency"] > 0, "reduction"]
        return draw_importance(values, xlabel="fall in risk per observation", max_bars=max_bars, ax=ax)

    @abstractmethod
    def _importance(self, by: str) -> pd.DataFrame: ...


class Selections(Terms):
    """Of a model whose terms were chosen one step at a time."""

    _fit: Fit

    @property
    def selection_path(self) -> np.ndarray:
        """For each step, the winner's position in `terms`."""
        return read_only(self._fit.path.selected)

    def _importance(self, by: str) -> pd.DataFrame:
        return importance(self._fit, by)
