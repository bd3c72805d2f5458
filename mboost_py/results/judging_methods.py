"""How any model is judged, and how it explains a prediction."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from .. import checks
from ..data.containers import is_partitioned
from ..errors import DataError
from ..hints import Data, Offsets, OneAxes, PerRow, SomeAxes
from ..inspection.checking import calibration
from ..inspection.judging import AnyFit, Test, sheet_of
from ..model.votes import AdaFit
from ..storage.stripping import without_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Judging:
    _fit: AnyFit

    def score(
        self,
        newdata: Data | None = None,
        *,
        weights: PerRow | None = None,
        times: ArrayLike | None = None,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.Series:
        """Every score that suits the family. One that these rows leave undefined is NaN, with a warning.

        Parameters
        ----------
        newdata : DataFrame or mapping, optional
            Rows with the response. By default the training rows, whose scores flatter the model: see `evaluate`.
        weights : str or array, optional
            By default 1 for new rows, and their own for the training rows.
        times : array, optional
            For survival curves: where to take the Brier score.
        offset, unseen
            As in `predict`.
        """
        test = Test(newdata, weights, offset, unseen, times)
        if is_partitioned(newdata):
            from ..partitions.answers import summed_scores

            light = replace(self._fit, training=None) if isinstance(self._fit, AdaFit) else without_rows(self._fit)
            return pd.Series(summed_scores(light, test), name="score")
        return pd.Series(sheet_of(self._fit, test).scores(), dtype=float, name="score")

    def plot_calibration(
        self,
        newdata: Data | None = None,
        time: float | None = None,
        *,
        weights: PerRow | None = None,
        offset: Offsets | None = None,
        ax: OneAxes = None,
    ) -> "Figure":
        """Draw what was observed against what was predicted, in up to ten bins, with 95% intervals.

        For survival, that is the probability of the event by `time`. The other arguments are those of `score`.

        Parameters
        ----------
        newdata, weights, offset
            As in `score`.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.checks import draw_calibration

        test = Test(newdata, weights, offset, times=None if time is None else [time])
        return draw_calibration(*calibration(self._fit, test), ax=ax)


class Explaining(ABC):
    def explain(
        self, newdata: Data | None = None, *, offset: Offsets | None = None, unseen: str | None = None
    ) -> pd.DataFrame:
        """A ``base`` and a share for each term that contributes, which add up to each row's prediction of the link.

        The shares are centred on the training rows, and the base holds any offset. With several classes or parameters,
        the columns of each stand under its name. `newdata`, `offset` and `unseen` are those of `predict`.
        """
        return self._explanation(newdata, offset, unseen)

    def plot_explanation(
        self, row: Any, *, offset: Offsets | None = None, max_terms: int = 12, ax: SomeAxes = None
    ) -> "Figure":
        """Draw the steps from the base to one row's prediction.

        Parameters
        ----------
        row : DataFrame of one row, Series, mapping or label
            A label is that of a training row.
        offset
            As in `predict`.
        max_terms : int
            The smaller shares beyond so many are added up.
        ax : Axes or sequence of Axes, optional
            One for each class or parameter.
        """
        from ..plots.explanation import draw_explanations

        if isinstance(row, pd.Series):
            row = {name: [value] for name, value in row.items()}
        is_label = not (isinstance(row, dict) or hasattr(row, "columns"))
        table = self._explanation(None if is_label else row, offset, "raise")
        if is_label:
            table = table[table.index.isin([row])]
        if len(table) != 1:
            raise DataError(f"plot_explanation takes one row, but {len(table)} were found. Pass data.iloc[[i]].")
        shares = table.iloc[0]
        if shares.isna().any():
            raise DataError("This row has no prediction, since a value that is needed is missing. Fill it in.")
        outer = shares.index.unique(0) if shares.index.nlevels > 1 else []
        parts = {f"link of {name}": shares[name] for name in outer} or {"on the scale of the link": shares}
        return draw_explanations(parts, checks.whole("max_terms", max_terms, 1), ax=ax)

    @abstractmethod
    def _explanation(self, newdata: Data | None, offset: Offsets | None, unseen: str | None) -> pd.DataFrame: ...
