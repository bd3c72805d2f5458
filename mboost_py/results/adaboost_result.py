"""The AdaBoost model that users hold."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks
from ..data.values import Level
from ..engines.adaboost import VotePath
from ..engines.stopping import Stop
from ..hints import Data, OneAxes, PerRow
from ..inspection.importance import importance_labels
from ..model.voting import NO_CHANCE, VotingMethod
from ..scoring.margins import errors_by_step, margin_distribution, margins
from .path_result import PathResult
from .result import read_only

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class AdaBoostResult(PathResult):
    """A weighted vote of classification trees, as `adaboost` returns it. It is immutable.

    ``model[m]`` is a new model with m trees, fitted further if need be and if the fit has not ended early.
    At step 0 no tree has voted, so all classes tie and the first is predicted. The plot methods return a
    matplotlib Figure, which they neither show nor save.

    Examples
    --------
    >>> import mboost_py as mb
    >>> mb.adaboost("Species ~ .", mb.datasets.load("iris"), mstop=3).classes
    ['setosa', 'versicolor', 'virginica']
    """

    _plotted_importance = "share", "share of the votes"

    @property
    def max_depth(self) -> int:
        """The maximum depth of a tree."""
        assert isinstance(self._model.description.method, VotingMethod)
        return self._model.description.method.max_depth

    @property
    def classes(self) -> list[Level]:
        """The levels of the response that occur in rows of positive weight."""
        start = self._model.predictors.start
        return self._model.description.predictor_names(len(start))[start > NO_CHANCE / 2].tolist()

    @property
    def selection_path(self) -> np.ndarray:
        """For each tree, the position in `terms` of its first split's column; -1 if it has no split."""
        return read_only(
            np.array([columns[0] if columns else -1 for columns in self._record("selection_path").columns], int)
        )

    @property
    def alpha(self) -> np.ndarray:
        """Each tree's vote: ``nu * log((K - 1) * (1 - error) / error)`` for K classes.

        A tree without error gets 1 more than all the others together.
        """
        return read_only(self._record("alpha").alpha)

    @property
    def error(self) -> np.ndarray:
        """Each tree's own error rate, under the weights that it was grown with. See also `error_path`."""
        return read_only(self._record("error").error)

    def fitted(self, type: str = "class") -> pd.Series | pd.DataFrame:
        """The predictions for the training rows. `type` is that of `predict`."""
        return self.predict(type=type)

    def predict(  # type: ignore[override]
        self, newdata: Data | None = None, type: str = "class", *, unseen: str = "raise"
    ) -> pd.Series | pd.DataFrame:
        """Predict one row for each row given, with NaN where a value that is needed is missing.

        Parameters
        ----------
        newdata : DataFrame or mapping, optional
            By default the training rows. It needs the columns of the selected terms only.
        type : {"class", "link", "response"}
            The class with the most votes, the earlier one in a tie; the votes, with a column per class; or
            their softmax as class probabilities, which grow overconfident with many trees.
        unseen : {"raise", "zero"}
            With "zero", the trees that use a factor cast no vote at a level that the model has not seen.
        """
        return super().predict(newdata, type, unseen=unseen)

    def predict_path(self, newdata: Data | None = None, type: str = "class", *, unseen: str = "raise") -> pd.DataFrame:  # type: ignore[override]
        """As `predict`, with a column, or one per class, for each step from 0 to `mstop`.

        Parameters
        ----------
        newdata, type, unseen
            As in `predict`.
        """
        return super().predict_path(newdata, type, unseen=unseen)

    def error_path(
        self, newdata: Data | None = None, *, weights: PerRow | None = None, unseen: str = "raise"
    ) -> pd.Series:
        """The misclassification rate at each step from 0 to `mstop`.

        Parameters
        ----------
        newdata : DataFrame or mapping, optional
            Test rows with their response. Incomplete ones are left out, with a warning. By default the
            training rows, under their weights.
        weights : str or array, optional
            The weights of the test rows.
        unseen : {"raise", "zero"}
            As in `predict`.
        """
        record = self._record("error_path")
        if newdata is not None:
            return pd.Series(errors_by_step(self._model, newdata, weights, unseen), self._steps, name="error")
        if weights is not None:
            raise ValueError("weights apply only to new data. Pass newdata too, or leave them out.")
        return pd.Series(record.risk / record.weight, self._steps, name="error")

    def error_bound(self) -> pd.Series:
        """An upper bound on the training error at each step from 0 to `mstop`.

        It is the product of ``(1 - error) * exp(-alpha / 2) + error * exp(alpha / 2)`` over the trees. For two
        classes that is the mean exponential loss. For more it can exceed 1, and then says nothing.
        """
        return pd.Series(self._record("error_bound").error_bound, self._steps, name="bound")

    def margins(self, newdata: Data | None = None, *, step: int | None = None, unseen: str = "raise") -> pd.Series:
        """By how much each row's own class leads the best other one, as a share of all votes.

        A margin lies in [-1, 1], and is negative where the prediction is wrong.

        Parameters
        ----------
        newdata : DataFrame or mapping, optional
            Rows with their response; by default the training rows.
        step : int, optional
            The number of trees that vote; by default all.
        unseen : {"raise", "zero"}
            As in `predict`.
        """
        self._model.needs_history("margins")
        step = self.mstop if step is None else checks.whole("step", step, 0, self.mstop)
        return margins(self._model.at(Stop(step)), newdata, unseen)

    def margin_distribution(
        self, newdata: Data | None = None, *, steps: ArrayLike | None = None, unseen: str = "raise"
    ) -> pd.DataFrame:
        """The share of the rows with at most a given margin, with a row per margin and a column per step.

        Parameters
        ----------
        newdata, unseen
            As in `error_path`.
        steps : int or list of int, optional
            By default a twentieth, a quarter and all of `mstop`.
        """
        self._model.needs_history("margin_distribution")
        if steps is None:
            steps = [-(-self.mstop // part) for part in (20, 4, 1)]
        steps = sorted({checks.whole("Each step", step, 0, self.mstop) for step in np.ravel(steps).tolist()})
        if not steps:
            raise ValueError("steps is empty. Name at least one step, or leave it out.")
        return margin_distribution(self._model, steps, newdata, unseen)

    def varimp(self, by: str = "term") -> pd.DataFrame:
        """The ``alpha`` that each column accounts for, its ``share``, and the ``frequency`` of trees that use it.

        A tree's vote is divided among its splits in proportion to their reduction in Gini impurity.

        Parameters
        ----------
        by : {"term", "variable"}
            By variable, the terms that use the same columns of the data count as one.
        """
        if self.edits:
            return super().varimp(by).rename(columns={"reduction": "alpha"})
        group, names = importance_labels(self._model, by).factorize()
        votes, frequency = self._record("varimp").votes_by_group(group)
        return pd.DataFrame(
            {"alpha": votes, "share": votes / (votes.sum() or 1), "frequency": frequency}, names.rename(by)
        )

    def plot(self, newdata: Data | None = None, *, unseen: str = "raise", ax: OneAxes = None) -> Figure:
        """Draw the training error and its bound by step, and the error of any held-out rows and of `newdata`.

        An edited model has no steps, and draws `plot_effects` instead.

        Parameters
        ----------
        unseen
            As in `predict`.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.margins import draw_errors

        if self.edits and newdata is None:
            return self.plot_effects(ax=ax)
        path, curves = self._record("The error by step"), {"training": self.error_path()}
        if path.oob_risk is not None:
            curves["held out"] = path.oob_risk / path.oob_weight
        if self._cv is not None:
            curves["resampled"] = self._cv.risk.mean()
        if newdata is not None:
            curves["test"] = self.error_path(newdata, unseen=unseen)
        return draw_errors(pd.DataFrame(curves, self._steps), self.error_bound(), ax=ax)

    def plot_margins(
        self, newdata: Data | None = None, *, steps: ArrayLike | None = None, unseen: str = "raise", ax: OneAxes = None
    ) -> Figure:
        """Draw the curves of `margin_distribution`.

        Parameters
        ----------
        newdata, unseen
            As in `predict`.
        steps
            The numbers of trees to show.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.margins import draw_margins

        return draw_margins(self.margin_distribution(newdata, steps=steps, unseen=unseen), ax=ax)

    def _record(self, purpose: str) -> VotePath:
        record = self._model.needs_history(purpose).record
        assert isinstance(record, VotePath)
        return record
