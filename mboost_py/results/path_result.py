"""What a result can do beside the core if one path of steps has led to it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from .. import checks
from ..engines.path import Path
from ..engines.stopping import Stop
from ..hints import Counts, Data, Offsets, OneAxes, Which
from ..inspection.coefficients import INTERCEPT, coefficient_paths, column_sds, is_linear, is_straight, short_labels
from ..inspection.importance import falls_by_step
from ..inspection.which import positions, positions_if_given
from ..model.prediction import Prediction, labelled_predictions
from ..resampling.procedures import Boosting, Procedure
from ..resampling.stopping_rule import StoppingRule
from ..resampling.tuning import LONGEST, LONGEST_AUTO
from .cv_result import CVResult
from .result import Result, read_only

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PathResult(Result):
    """A model with its history. ``model[m]`` is a new model with m steps, which is fitted further if need be."""

    __iter__ = None  # __getitem__ would make it iterable, without end

    def __getitem__(self, m: Counts) -> Self:
        self._model.needs_history("model[m]")
        return type(self)(self._model.at(self._stop_at(m, "In model[m], the number of steps")), self._cv)

    @property
    def mstop(self) -> int:
        """The number of steps."""
        return len(self._path("mstop"))

    @property
    def risk(self) -> np.ndarray:
        """The summed weighted loss of the training rows at steps 0 to `mstop`. AdaBoost's loss is 1 for an error."""
        return read_only(self._path("risk").risk)

    @property
    def oob_risk(self) -> np.ndarray | None:
        """The `risk` of the held-out rows, if there are any."""
        risk = self._path("oob_risk").oob_risk
        return None if risk is None else read_only(risk)

    @property
    def cv(self) -> CVResult | None:
        """The resampling that chose `mstop`, unless that was given."""
        return self._cv

    @property
    def nu(self) -> float | str | dict[str, float]:
        """The step length, as it was given. In AdaBoost it is the factor that shrinks each vote."""
        nu = self._model.description.method.nu
        return dict(nu) if isinstance(nu, dict) else nu

    @property
    def selection_path(self) -> np.ndarray:
        """For each step, the position in `terms` of the term that was selected."""
        return read_only(self._path("selection_path").selected)

    def predict_path(
        self, newdata: Data | None = None, type: str = "link", *, offset: Offsets | None = None, unseen: str = "raise"
    ) -> pd.DataFrame:
        """As `predict`, with a column for each step from 0 to `mstop`.

        Parameters
        ----------
        newdata, type, offset, unseen
            As in `predict`.
        """
        path = self._path("predict_path")
        description, prediction = self._model.description, Prediction(self._model, newdata, unseen)
        stages = zip(prediction.stages(offset), path.nuisance, strict=True)
        if type == "link":
            return self._wide(np.array([f.copy() for f, _ in stages]), self._steps, prediction.index)
        return pd.concat(
            [labelled_predictions(description, f.copy(), s, type, prediction.index) for f, s in stages],
            axis=1,
            keys=self._steps,
        )

    def coef_path(self, which: Which | None = None) -> pd.DataFrame:
        """As `coef`, with a row for each step from 0 to `mstop`.

        Parameters
        ----------
        which
            Terms, by position or name, or variables; by default all.
        """
        self._model.needs_history("coef_path")
        return coefficient_paths(
            self._of_one_parameter("coef_path"), positions_if_given(self._model.description, which)
        )

    def plot(self, *args: Any, **kwargs: Any) -> Figure:
        """`plot_path` for a linear model, and `plot_effects` for any other, or after an edit."""
        return (self.plot_path if is_linear(self._model.description) and not self.edits else self.plot_effects)(
            *args, **kwargs
        )

    def plot_path(self, which: Which | None = None, *, standardize: bool = False, ax: OneAxes = None) -> Figure:
        """Draw the coefficients against the steps, without the intercept unless `which` names it.

        If any term is a curve or a tree, it draws the reduction in risk that each term accounts for instead. With
        `standardize`, a coefficient is that of one standard deviation of its column, so that their sizes can be
        compared.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.paths import draw_path

        model, description = self._model, self._model.description
        model.needs_history("plot_path")
        intercept, _ = description.intercept or (None, None)
        terms = (
            [j for j in model.predictors.terms if j != intercept] if which is None else positions(description, which)
        )
        if not is_straight(description, terms):
            return draw_path(falls_by_step(model, terms), ylabel="reduction in risk per observation", ax=ax)
        table = coefficient_paths(model, terms)
        if checks.flag("standardize", standardize) and terms:
            training = model.needs_rows("Standardising")
            scales = np.concatenate([column_sds(description, j, training.rows.table, training.weights) for j in terms])
            table *= scales.repeat(model.path.predictors)
        if which is None and isinstance(table.columns, pd.MultiIndex):
            table = table.loc[:, table.columns.get_level_values("coefficient") != INTERCEPT]
        ylabel = "coefficient per standard deviation" if standardize else "coefficient"
        return draw_path(table.set_axis(short_labels(table.columns), axis=1), ylabel=ylabel, ax=ax)

    def plot_risk(self, *, ax: OneAxes = None) -> Figure:
        """Draw the folds' risk if the model was tuned; else the training risk, and any held-out risk.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.risk import draw_curves

        if self._cv is not None:
            return self._cv.plot(ax=ax)
        path, training = self._path("plot_risk"), self._model.training
        if path.oob_risk is None:
            return draw_curves(pd.DataFrame({"training": path.risk}), ylabel="training risk", ax=ax)
        curves, ylabel = pd.DataFrame({"training": path.risk, "held out": path.oob_risk}), "risk"
        if training is not None and training.rows.held_out is not None:
            curves /= [training.weights.sum(), training.rows.held_out.sum()]
            ylabel = "risk per observation"
        return draw_curves(curves, ylabel=ylabel, mark=int(path.oob_risk.argmin()), ax=ax)

    @property
    def _steps(self) -> pd.Index:
        return pd.RangeIndex(len(self._model.path) + 1, name="step")

    def _path(self, purpose: str) -> Path:
        """The steps, or an error that says that this purpose needs them."""
        self._model.needs_history(purpose)
        return self._model.path

    def _procedure(self) -> Procedure:
        if self._origin is not None:
            return self._origin
        if "Deselection" in self._model.description.notes:
            raise ValueError("This model does not keep the terms that deselect dropped. Pass what deselect returned.")
        return Boosting(self._model, self._inferred_rule())

    def _inferred_rule(self) -> StoppingRule:
        """The stopping rule of a model that was loaded or cut: its folds' tuning, if it stops where they chose."""
        description, stop, cv = self._model.description, self._model.stop, self._cv
        if description.tuning is not None:
            is_chosen = stop == (stop.none() if cv is None else cv._chosen(False))
            return StoppingRule("auto", LONGEST_AUTO) if is_chosen else StoppingRule(stop)
        if cv is None or stop not in (cv._chosen(False), cv._chosen(True)):
            return StoppingRule(stop)
        is_minimum = stop == cv._chosen(False)
        return StoppingRule("cv" if is_minimum else "1se", LONGEST, description.family.resampling, len(cv.risk))

    def _stop_at(self, steps: object, name: str) -> Stop:
        """The stop that the user's argument `name` means."""
        return Stop(checks.whole(name, steps))

    def _longest(self, max_mstop: object) -> Stop:
        """The stop at `max_mstop`, or by default at the end of the longest path that tuning has examined."""
        if max_mstop is not None:
            return self._stop_at(max_mstop, "max_mstop")
        own = self._model.stop
        return own if self._cv is None else self._cv._covering(own)

    def _cap(self, max_mstop: object) -> Stop:
        """The limit on a run that ends by a rule of its own. By default it may be as long as one that is tuned."""
        stop = self._longest(max_mstop)
        if max_mstop is not None or stop.length >= LONGEST:
            return stop
        return Stop(LONGEST) if stop.counts is None else Stop.at_counts([LONGEST * bool(n) for n in stop.counts])
