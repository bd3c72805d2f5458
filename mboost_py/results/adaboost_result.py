"""The AdaBoost model that users hold."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks
from ..data.values import Level, label
from ..engines.stopping import Stop
from ..formula.parser import evenly_spaced
from ..hints import Data, Offsets, OneAxes, PerRow
from ..inspection.explanations import vote_explanation
from ..inspection.importance import vote_importance
from ..model.votes import AdaFit, Voter
from .judging_methods import Explaining, Judging
from .result import Result, read_only

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..inspection.summary_tables import Summary


class AdaBoostResult(Result[AdaFit], Judging, Explaining):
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

    _fit: AdaFit

    def __repr__(self) -> str:
        counts = f"mstop={self.mstop}, {len(self.selected)} of {len(self.terms)} terms selected"
        return f"<AdaBoostResult: {len(self.classes)} classes of {self._fit.description.response}, {counts}>"

    @property
    def nu(self) -> float:
        """The factor that shrinks each vote."""
        return self._fit.method.nu

    @property
    def max_depth(self) -> int:
        """The most splits on the way to a leaf."""
        return self._fit.method.max_depth

    @property
    def classes(self) -> list[Level]:
        """The levels of the response that occur in rows of positive weight."""
        return self._fit.classes

    @property
    def terms(self) -> list[str]:
        """The names of the columns that a tree can split."""
        return list(self._fit.columns.names)

    @property
    def selected(self) -> list[str]:
        """The columns that some tree splits, in the order of `terms`."""
        return [self._fit.columns.names[j] for j in self._fit.path.active]

    @property
    def selection_path(self) -> np.ndarray:
        """For each tree, the position in `terms` of its first split's column; -1 if it has no split."""
        return read_only(np.array([columns[0] if columns else -1 for columns in self._fit.path.columns], int))

    @property
    def alpha(self) -> np.ndarray:
        """Each tree's vote: ``nu * log((K - 1) * (1 - error) / error)`` for K classes.

        A tree without error gets 1 more than all the others together.
        """
        return read_only(self._fit.path.alpha)

    @property
    def error(self) -> np.ndarray:
        """Each tree's own error rate, under the weights that it was grown with. See also `error_path`."""
        return read_only(self._fit.path.error)

    def fitted(self, type: str = "class") -> pd.Series | pd.DataFrame:
        """The predictions for the training rows.

        Parameters
        ----------
        type
            As in `predict`.
        """
        return self.predict(type=type)

    def predict(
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
        voter = Voter(self._fit, newdata, unseen)
        *_, last = voter.stages()
        return voter.present(*last, type)

    def predict_path(self, newdata: Data | None = None, type: str = "class", *, unseen: str = "raise") -> pd.DataFrame:
        """As `predict`, with a column, or one per class, for each step from 0 to `mstop`.

        Parameters
        ----------
        newdata, type, unseen
            As in `predict`.
        """
        voter = Voter(self._fit, newdata, unseen)
        return pd.concat([voter.present(*stage, type) for stage in voter.stages()], axis=1, keys=self._steps)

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
        if newdata is None:
            if weights is not None:
                raise ValueError("weights belong to new data. Pass newdata too, or leave them out.")
            return pd.Series(self._fit.path.risk / self._fit.path.weight, self._steps, name="error")
        voter = Voter(self._fit, newdata, unseen)
        y, w = voter.truth()[0], voter.weights(weights)
        return pd.Series([w @ (poll.leader != y) / w.sum() for poll, _ in voter.stages()], self._steps, name="error")

    def error_bound(self) -> pd.Series:
        """An upper bound on the training error at each step from 0 to `mstop`.

        It is the product of ``(1 - error) * exp(-alpha / 2) + error * exp(alpha / 2)`` over the trees. For two
        classes that is the mean exponential loss. For more it can exceed 1, and then says nothing.
        """
        error, half = self.error, self.alpha / 2
        with np.errstate(divide="ignore", over="ignore", under="ignore"):
            logs = np.logaddexp(np.log1p(-error) - half, np.log(error) + half)
            return pd.Series(np.exp(np.r_[0, logs.cumsum()]), self._steps, name="bound")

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
        step = self.mstop if step is None else checks.whole("step", step, 0, self.mstop)
        voter = Voter(self._fit.at(Stop(step)), newdata, unseen)
        return pd.Series(voter.margins([step])[step], voter.index, name="margin")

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
        if steps is None:
            steps = [-(-self.mstop // part) for part in (20, 4, 1)]
        steps = sorted({checks.whole("Each step", step, 0, self.mstop) for step in np.ravel(steps).tolist()})
        if not steps:
            raise ValueError("steps is empty. Name at least one step, or leave it out.")
        voter = Voter(self._fit.at(Stop(steps[-1])), newdata, unseen)
        w = voter.weights()
        mass = {m: pd.Series(w[w > 0]).groupby(margins[w > 0]).sum() for m, margins in voter.margins(steps).items()}
        table = pd.DataFrame(mass).sort_index().fillna(0).cumsum()
        return (table / table.iloc[-1]).rename_axis(index="margin", columns="step")

    def varimp(self, by: str = "term") -> pd.DataFrame:
        """The ``alpha`` owed to each column, its ``share``, and the ``frequency`` of trees that use it.

        A tree's vote is divided among its splits in proportion to their fall in Gini impurity.

        Parameters
        ----------
        by : {"term", "variable"}
            By variable, the terms that use the same columns of the data count as one.
        """
        return vote_importance(self._fit, by)

    def summary(self) -> "Summary":
        """The settings and the selected terms, as text, HTML (``as_html``) or LaTeX (``as_latex``)."""
        from ..inspection.summary_tables import Summary

        fit, path, about = self._fit, self._fit.path, self._fit.description
        facts = {
            "Formula": evenly_spaced(about.formula),
            "Classes": ", ".join(map(label, fit.classes)),
            "Rows": f"{about.nobs} used, {about.dropped} dropped for missing values",
            "Steps": f"mstop = {len(path)}, nu = {self.nu}, max_depth = {self.max_depth}",
        }
        facts |= about.notes
        if path.ending:
            facts["Ended"] = path.ending
        facts |= self._tuning_facts()
        facts["Training error"] = f"{path.risk[-1] / path.weight:.4g}"
        facts["Error bound"] = f"{min(self.error_bound().iloc[-1], 1):.4g}"
        if path.oob_risk is not None:
            facts["Held-out error"] = f"{path.oob_risk[-1] / path.oob_weight:.4g}"
        facts["Selected"] = f"{len(path.active)} of {len(fit.columns)} terms"
        table = self.varimp().iloc[path.active][["frequency", "share"]].map("{:.3f}".format)
        title = "Discrete AdaBoost" if len(fit.classes) == 2 else "AdaBoost by SAMME"
        return Summary(f"{title} (adaboost)", facts, table, ["Share is a term's part of all votes."])

    def plot(self, newdata: Data | None = None, *, unseen: str = "raise", ax: OneAxes = None) -> "Figure":
        """Draw the training error and its bound by step, and the error of any held-out rows and of `newdata`.

        Parameters
        ----------
        unseen
            As in `predict`.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.margins import draw_errors

        path, curves = self._fit.path, {"training": self.error_path()}
        if path.oob_risk is not None:
            curves["held out"] = path.oob_risk / path.oob_weight
        if self._cv is not None:
            curves["resampled"] = self._cv.risk.mean()
        if newdata is not None:
            curves["test"] = self.error_path(newdata, unseen=unseen)
        return draw_errors(pd.DataFrame(curves, self._steps), self.error_bound(), ax=ax)

    def plot_margins(
        self, newdata: Data | None = None, *, steps: ArrayLike | None = None, unseen: str = "raise", ax: OneAxes = None
    ) -> "Figure":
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

    def plot_varimp(self, by: str = "term", *, max_bars: int = 20, ax: OneAxes = None) -> "Figure":
        """Draw each selected term's or variable's share of the votes.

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

        table = self.varimp(by)
        shares = table.loc[table["frequency"] > 0, "share"]
        return draw_importance(shares, xlabel="share of the votes", max_bars=max_bars, ax=ax)

    @property
    def _steps(self) -> pd.Index:
        return pd.RangeIndex(self.mstop + 1, name="step")

    def _explanation(self, newdata: Data | None, offset: Offsets | None, unseen: str | None) -> pd.DataFrame:
        if offset is not None:
            raise ValueError("adaboost has no offset. Leave it out.")
        return vote_explanation(self._fit, newdata, unseen)
