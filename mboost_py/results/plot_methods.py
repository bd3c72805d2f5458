"""The plot methods of a boosted model: each computes a table, and has `plots` draw it."""

from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from .. import checks
from ..hints import Data, OneAxes, PerRow, SomeAxes, Which
from ..inspection.coefficients import INTERCEPT, coefficient_paths, is_linear, is_straight, short_labels
from ..inspection.importance import falls_by_step, importance
from ..inspection.layouts import Bands, effect_panels, error_bands
from ..inspection.residuals import working_residuals
from ..inspection.standard_errors import covariance_of
from ..inspection.survival import curve_family, survival_curves
from ..inspection.which import named_variables, positions, positions_if_given
from ..model.boosted import Fit
from .confint_result import ConfintResult
from .cv_result import CVResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Plotting:
    """Every method returns a matplotlib Figure, which it neither shows nor saves."""

    _fit: Fit
    _cv: CVResult | None

    def plot(self, *args: Any, **kwargs: Any) -> "Figure":
        """`plot_path` for a linear model, and `plot_effects` for any other."""
        return (self.plot_path if is_linear(self._fit.description) else self.plot_effects)(*args, **kwargs)

    def plot_effects(
        self,
        which: Which | None = None,
        *,
        ci: ConfintResult | None = None,
        se: bool = True,
        rug: bool = True,
        residuals: bool = False,
        sharey: bool = True,
        n: int = 100,
        ax: SomeAxes = None,
    ) -> "Figure":
        """Draw a panel per variable, with the sum of its terms.

        Parameters
        ----------
        which : int, str or list, optional
            Terms or variables; by default all that were selected.
        ci : ConfintResult, optional
            Draw these bootstrap bands, which `confint` made for this model.
        se : bool
            After `likboost`, draw bands of two approximate standard errors: see `partial_effect`.
        rug : bool
            Mark the training values.
        residuals : bool
            Add partial residuals.
        sharey : bool
            Put all panels on one scale.
        n : int
            Points along a curve.
        ax : Axes or sequence of Axes, optional
            One for each panel.
        """
        from ..plots.effects import draw_effects

        model = self._fit.model
        terms, n = positions_if_given(model.description, which), checks.whole("n", n, 2)
        bands = self._bands(ci, se)
        working = working_residuals(model) if residuals else None
        panels = effect_panels(model, terms, bands, named_variables(which), working, n)
        return draw_effects(panels, rug=rug, sharey=sharey, ax=ax)

    def plot_path(self, which: Which | None = None, *, ax: OneAxes = None) -> "Figure":
        """Draw the coefficients against the steps, without the intercept unless `which` names it.

        If any term is a curve or a tree, it draws each term's part of the fall in risk instead.
        """
        from ..plots.paths import draw_path

        fit, description = self._fit, self._fit.description
        intercept, _ = description.intercept or (None, None)
        terms = [j for j in fit.active if j != intercept] if which is None else positions(description, which)
        if not is_straight(description, terms):
            return draw_path(falls_by_step(fit, terms), ylabel="fall in risk per observation", ax=ax)
        table = coefficient_paths(fit, terms)
        if which is None and isinstance(table.columns, pd.MultiIndex):
            table = table.loc[:, table.columns.get_level_values("coefficient") != INTERCEPT]
        return draw_path(table.set_axis(short_labels(table.columns), axis=1), ax=ax)

    def plot_varimp(self, by: str = "term", *, max_bars: int = 20, ax: OneAxes = None) -> "Figure":
        """Draw the fall in risk that is owed to each selected term or variable."""
        from ..plots.importance import draw_importance

        table = importance(self._fit, by)
        values = table.loc[table["frequency"] > 0, "reduction"]
        return draw_importance(values, xlabel="fall in risk per observation", max_bars=max_bars, ax=ax)

    def plot_risk(self, *, ax: OneAxes = None) -> "Figure":
        """Draw the folds' risk if the model was tuned; else the training risk, and any held-out risk."""
        from ..plots.risk import draw_curves

        if self._cv is not None:
            return self._cv.plot(ax=ax)
        path, training = self._fit.path, self._fit.training
        if path.oob_risk is None:
            return draw_curves(pd.DataFrame({"training": path.risk}), ylabel="training risk", ax=ax)
        curves, ylabel = pd.DataFrame({"training": path.risk, "held out": path.oob_risk}), "risk"
        if training is not None and training.rows.held_out is not None:
            curves /= [training.weights.sum(), training.rows.held_out.sum()]
            ylabel = "risk per observation"
        return draw_curves(curves, ylabel=ylabel, mark=int(path.oob_risk.argmin()), ax=ax)

    def plot_survival(
        self,
        newdata: Data | None = None,
        times: ArrayLike | None = None,
        *,
        offset: PerRow | None = None,
        ax: OneAxes = None,
    ) -> "Figure":
        """Draw the curves of `survival`; for `FineGray`, those of `cumulative_incidence`."""
        from ..plots.survival import draw_survival

        model = self._fit.model
        family = curve_family(model)
        curves = survival_curves(model, newdata, times, offset).sort_index()
        if isinstance(curves.index, pd.TimedeltaIndex):
            curves.index = pd.Index(curves.index / pd.Timedelta(days=1), name="time in days")
        if times is None and curves.index[0] > 0:
            curves = pd.concat([survival_curves(model, newdata, [0], offset), curves])
        if family.competing:
            return draw_survival(1 - curves, ylabel="cumulative incidence", steps=True, ax=ax)
        return draw_survival(curves, ylabel="survival probability", steps=family.stepwise, ax=ax)

    def _bands(self, ci: ConfintResult | None, se: bool) -> Bands | None:
        if isinstance(ci, ConfintResult):
            return ci._bands(self._fit)
        if ci is not None:
            raise ValueError(f"ci must be the result of confint(model), not {type(ci).__name__}.")
        covariance = covariance_of(self._fit) if se else None
        return None if covariance is None else error_bands(self._fit.model, covariance)
