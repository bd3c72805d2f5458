"""The held-out scores and predictions of a model's refits."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from .. import checks
from ..data.values import Factor
from ..errors import BoostWarning, listing, warn
from ..hints import Data, PerRow, SomeAxes
from ..model.model import Model
from ..model.prediction import Prediction
from ..scoring.conformal import cv_plus
from ..scoring.observed_and_predicted import NumberPredictions, ScoredPredictions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..inspection.summary_tables import Summary


class FoldResult(NamedTuple):
    """One fold's refitted model, and its predictions for the rows that it held out."""

    scored: ScoredPredictions
    rows: np.ndarray  # those held out
    predictions: pd.Series | pd.DataFrame
    model: Model


class Evaluation:
    """What `evaluate` returns.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> list(mb.evaluate(model).scores)
    ['loss', 'rmse', 'mae', 'r2', 'deviance']
    """

    def __init__(
        self, model: Model, folds: Sequence[FoldResult], choices: Sequence[str], groups: Factor | None, related: int
    ) -> None:
        self._related = related  # the number of sets of related rows, if the folds had to find them
        self._model, self._folds, self._choices, self._groups = model, folds, choices, groups
        joined = type(folds[0].scored).joined([fold.scored for fold in folds])
        self._pooled = pd.Series(joined.scores(), name="score", dtype=float)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", BoostWarning)
            self._scores = pd.DataFrame([fold.scored.scores() for fold in folds]).rename_axis("fold")
        if partly := self._scores.columns[self._scores.isna().any() & self._pooled.notna()].tolist():
            warn(f"Some folds are too small to have {listing(partly)}, which is NaN there. Use pooled, or fewer folds.")

    @property
    def scores(self) -> pd.DataFrame:
        """The model's ``score`` on the held-out rows, with a row per fold."""
        return self._scores.copy()

    @property
    def pooled(self) -> pd.Series:
        """The scores of all held-out predictions together. ``loss`` is the weighted mean of the folds'.

        ``auc``, ``gini``, ``c_index`` and ``c_uno`` count the pairs of rows that share a fold. If the folds are too
        small, they count all pairs, and each row is rated by its rank among the training rows of its fold.
        So does ``auc@t``. That rank is of the predictor, so it leaves out what the strata's baselines tell.
        """
        return self._pooled.copy()

    @property
    def predictions(self) -> pd.Series | pd.DataFrame:
        """Each row's held-out prediction of ``type="response"``: the mean if there are several, and NaN if none."""
        index = self._model.needs_rows("evaluate").rows.index
        by_position = pd.concat([fold.predictions.set_axis(fold.rows) for fold in self._folds]).groupby(level=0).mean()
        return by_position.reindex(range(len(index))).set_axis(index)

    def interval(
        self, newdata: Data, level: float = 0.9, *, offset: PerRow | None = None, unseen: str | None = None
    ) -> pd.DataFrame:
        """``lower`` and ``upper`` limits for a new row's response, by CV+ (Barber et al. 2021).

        About the share `level` of new rows is covered, and at least 2 * `level` - 1, even if the model is wrong, as
        long as they are drawn like the training rows. That holds on average, not for each kind of row. The limits widen
        with the square root of the family's variance. `newdata`, `offset` and `unseen` are those of ``predict``.

        Every row must have been held out, unless there is a single fold: that gives split conformal intervals.
        """
        family, level = self._model.description.family, checks.number("level", level, 0, 1)
        parts = []
        for scored, _, _, model in self._folds:
            if not isinstance(scored, NumberPredictions):
                cure = "Use the model's own interval()." if model.parameters else "Use its probabilities."
                cure = "Two of its quantiles are an interval already." if family.quantiles else cure
                raise ValueError(f"CV+ intervals are for a model with one predictor of a number, not {family}. {cure}")
            prediction, s = Prediction(model, newdata, unseen), model.predictors.nuisance
            mean, glm = family.expected(prediction.link(offset)[0], s), family.glm(s)
            old, new = (
                np.ones(len(mu)) if glm is None else np.sqrt(glm.variance(mu)) for mu in (scored.predicted, mean)
            )
            parts.append((np.abs(scored.y - scored.predicted) / old, scored.w, mean, new))
        weights = self._model.needs_rows("evaluate").weights
        w = weights[np.unique(np.concatenate([fold.rows for fold in self._folds]))]
        if len(self._folds) > 1 and (never := np.count_nonzero(weights) - len(w)):
            raise ValueError(
                f"CV+ needs every row to be held out, but no fold held out {never:,} of them. Evaluate on k folds. "
                "Rows that are ordered in time are not exchangeable, so CV+ guarantees no coverage for them."
            )
        lower, upper = cv_plus(parts, level, w.sum())
        if np.isinf(upper).all():
            warn(f"{len(w)} held-out rows are too few for a level of {level:g}, so the limits are infinite.")
        return pd.DataFrame({"lower": np.maximum(lower, family.least), "upper": upper}, prediction.index)

    def summary(self) -> Summary:
        """The pooled scores, with their mean and spread between folds, as text, HTML or LaTeX."""
        from ..inspection.summary_tables import Summary

        description = self._model.description
        related = f", of {self._related:,} groups of rows that look related" if self._related else ""
        facts = {
            "Model": f"{description.algorithm} of {description.response}, {description.family}",
            "Folds": f"{len(self._folds)}{related}",
            "Repeated in each": ", ".join(["the fit", *self._choices]),
        }
        table = pd.DataFrame({"pooled": self._pooled, "mean of folds": self._scores.mean(), "sd": self._scores.std()})
        return Summary("Held-out scores", facts, table)

    def plot(self, *, ax: SomeAxes = None) -> Figure:
        """Draw a panel for each score, with its folds and the pooled value.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.checks import draw_scores

        return draw_scores(self._scores, self._pooled, ax=ax)

    def __repr__(self) -> str:
        scores = ", ".join(f"{name}={value:.4g}" for name, value in self._pooled.items())
        return f"<Evaluation on {len(self._folds)} folds: {scores}>"
