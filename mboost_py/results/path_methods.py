"""The methods of one predictor that a path of steps has led to."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import checks
from ..hints import Data, OneAxes, PerRow, Which
from ..inspection.coefficients import INTERCEPT, coefficient_paths, is_linear, is_straight, short_labels
from ..inspection.columns import spreads
from ..inspection.importance import falls_by_step
from ..inspection.which import positions, positions_if_given
from ..model.boosted import Fit
from ..model.prediction import Predictor, present
from .effect_methods import Effects
from .term_methods import Selections

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Paths(Selections, Effects):
    _fit: Fit

    @property
    def start(self) -> float:
        """The constant that the predictor starts from."""
        return self._fit.path.start

    def predict_path(
        self, newdata: Data | None = None, type: str = "link", *, offset: PerRow | None = None, unseen: str = "raise"
    ) -> pd.DataFrame:
        """As `predict`, with a column for each step from 0 to `mstop`.

        Parameters
        ----------
        newdata, type, offset, unseen
            As in `predict`.
        """
        fit, steps = self._fit, pd.RangeIndex(len(self._fit.path) + 1, name="step")
        predictor = Predictor(fit.model, newdata, unseen)
        staged = predictor.staged(fit.path, offset)
        if type == "link":
            return self._wide(staged, steps, predictor.index)
        stages = zip(staged, fit.path.nuisance, strict=True)
        columns = [present(fit.description, f, s, type, predictor.index) for f, s in stages]
        return pd.concat(columns, axis=1, keys=steps)

    def coef_path(self, which: Which | None = None) -> pd.DataFrame:
        """As `coef`, with a row for each step from 0 to `mstop`.

        Parameters
        ----------
        which
            Terms, by position or name, or variables; by default all.
        """
        return coefficient_paths(self._fit, positions_if_given(self._fit.description, which))

    def plot(self, *args: Any, **kwargs: Any) -> "Figure":
        """`plot_path` for a linear model, and `plot_effects` for any other."""
        return (self.plot_path if is_linear(self._fit.description) else self.plot_effects)(*args, **kwargs)

    def plot_path(self, which: Which | None = None, *, standardize: bool = False, ax: OneAxes = None) -> "Figure":
        """Draw the coefficients against the steps, without the intercept unless `which` names it.

        If any term is a curve or a tree, it draws each term's part of the fall in risk instead. With `standardize`,
        a coefficient is that of one standard deviation of its column, so that sizes compare.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.paths import draw_path

        fit, description = self._fit, self._fit.description
        intercept, _ = description.intercept or (None, None)
        terms = [j for j in fit.active if j != intercept] if which is None else positions(description, which)
        if not is_straight(description, terms):
            return draw_path(falls_by_step(fit, terms), ylabel="fall in risk per observation", ax=ax)
        table = coefficient_paths(fit, terms)
        if checks.flag("standardize", standardize) and terms:
            training = fit.needs_rows("Standardising")
            scales = np.concatenate([spreads(description, j, training.rows.table, training.weights) for j in terms])
            table *= scales.repeat(fit.path.predictors)
        if which is None and isinstance(table.columns, pd.MultiIndex):
            table = table.loc[:, table.columns.get_level_values("coefficient") != INTERCEPT]
        ylabel = "coefficient per standard deviation" if standardize else "coefficient"
        return draw_path(table.set_axis(short_labels(table.columns), axis=1), ylabel=ylabel, ax=ax)
