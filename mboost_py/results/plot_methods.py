"""The plot methods of a boosted model: each computes a table, and has `plots` draw it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import checks
from ..families.cox import FineGray, PartialLikelihood
from ..families.family import as_columns
from ..inspection import effects
from ..inspection.coefficients import coefficient_paths, intercept_of, is_linear, is_straight
from ..inspection.importance import importance
from ..inspection.survival import survival_curves
from ..inspection.which import named_variables, positions
from ..model.fit import Fit
from ..model.prediction import Predictor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .confint_result import ConfintResult
    from .cv_result import CVResult


class Plotting:
    """Every method returns a matplotlib Figure, which it neither shows nor saves."""

    _fit: Fit
    _cv: "CVResult | None"

    def plot(self, *args: Any, **kwargs: Any) -> "Figure":
        """`plot_path` for a linear model, and `plot_effects` for any other."""
        return (self.plot_path if is_linear(self._fit) else self.plot_effects)(*args, **kwargs)

    def plot_effects(
        self,
        which: Any = None,
        *,
        ci: "ConfintResult | None" = None,
        se: bool = True,
        rug: bool = True,
        residuals: bool = False,
        sharey: bool = True,
        n: int = 100,
        ax: Any = None,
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
        fit = self._fit
        terms = None if which is None else positions(fit, which)
        if not (ci is None or hasattr(ci, "_bands")):
            raise ValueError(f"ci must be the result of confint(model), not {type(ci).__name__}.")
        bands = ci._bands(fit) if ci is not None else effects.error_bands(fit) if se else None
        options = {"rug": rug, "residuals": residuals, "sharey": sharey, "n": checks.whole("n", n, 2), "ax": ax}
        return effects_figure(fit, terms, bands, named_variables(which), **options)

    def plot_path(self, which: Any = None, *, ax: Any = None) -> "Figure":
        """Draw the coefficients against the steps, without the intercept unless `which` names it.

        If any term is a curve or a tree, it draws each term's part of the fall in risk instead.
        """
        from ..plots.paths import draw_path

        fit, intercept = self._fit, intercept_of(self._fit)
        terms = (
            [j for j in fit.active if not intercept or j != intercept[0]] if which is None else positions(fit, which)
        )
        if not is_straight(fit, terms):
            falls = np.diff(fit.path.risk, prepend=fit.path.risk[0]) / -fit.nobs
            winners = np.r_[-1, fit.path.selected]
            table = pd.DataFrame(
                {fit.names[j]: np.cumsum(falls * (winners == j)) for j in terms if j < len(fit.learners)}
            )
            return draw_path(table, ylabel="fall in risk per observation", ax=ax)
        table = coefficient_paths(fit, terms)
        if isinstance(table.columns, pd.MultiIndex):
            if which is None:
                table = table.loc[:, table.columns.get_level_values("coefficient") != "Intercept"]
            short = table.columns.droplevel("term") if "term" in table.columns.names else table.columns
            labels = short if short.is_unique else table.columns
            table.columns = [": ".join(map(str, key)) if isinstance(key, tuple) else key for key in labels]
        return draw_path(table, ax=ax)

    def plot_varimp(self, by: str = "term", *, max_bars: int = 20, ax: Any = None) -> "Figure":
        """Draw the fall in risk that is owed to each selected term or variable."""
        from ..plots.importance import draw_importance

        table = importance(self._fit, by)
        values = table.loc[table["frequency"] > 0, "reduction"]
        return draw_importance(values, xlabel="fall in risk per observation", max_bars=max_bars, ax=ax)

    def plot_risk(self, *, ax: Any = None) -> "Figure":
        """Draw the folds' risk if the model was tuned; else the training risk, and any held-out risk."""
        from ..plots.risk import draw_curves

        if self._cv is not None:
            return self._cv.plot(ax=ax)
        path, training = self._fit.path, self._fit.training
        if path.oob_risk is None:
            return draw_curves(pd.DataFrame({"training": path.risk}), ylabel="training risk", ax=ax)
        curves, ylabel = pd.DataFrame({"training": path.risk, "held out": path.oob_risk}), "risk"
        if training is not None and training.held_out is not None:
            curves, ylabel = (
                curves / [training.weights.sum(), training.held_out.sum()],
                "risk per observation",
            )
        return draw_curves(curves, ylabel=ylabel, mark=int(path.oob_risk.argmin()), ax=ax)

    def plot_survival(self, newdata: Any = None, times: Any = None, *, offset: Any = None, ax: Any = None) -> "Figure":
        """Draw the curves of `survival`; for `FineGray`, those of `cumulative_incidence`."""
        from ..plots.survival import draw_survival

        family, curves = self._fit.family, survival_curves(self._fit, newdata, times, offset).sort_index()
        if times is None and curves.index[0] > 0:
            curves = pd.concat([survival_curves(self._fit, newdata, [0], offset), curves])
        if isinstance(family, FineGray):
            return draw_survival(1 - curves, ylabel="cumulative incidence", steps=True, ax=ax)
        return draw_survival(curves, ylabel="survival probability", steps=isinstance(family, PartialLikelihood), ax=ax)


def effects_figure(
    fit: Fit,
    asked: Sequence[int] | None,
    bands: effects.Bands | None,
    named: Sequence[str] = (),
    *,
    residuals: bool = False,
    n: int = 100,
    **options: Any,
) -> "Figure":
    from ..plots.effects import draw_effects

    terms, active = fit.active if asked is None else asked, set(fit.active)
    layouts = effects.layouts(fit, [j for j in terms if j in active], named)
    shown = {name for layout in layouts for name in (*layout.axes, *layout.groups)}
    layouts += effects.layouts(fit, [j for j in terms if shown.isdisjoint(fit.columns(j)) and j not in active], named)
    working = _working_residuals(fit) if residuals else None
    panels = [panel for layout in layouts for panel in effects.panels(fit, layout, n, working, bands)]
    if asked is None:  # a tree need not use all of its variables
        noise = 1e-12 * max((np.abs(panel.effect).max() for panel in panels), default=0.0)
        panels = [panel for panel in panels if not panel.steps or np.ptp(panel.effect) > noise]
    for j in terms:
        if fit.recipe.widths.keys() & fit.columns(j):
            panels += effects.coefficient_panels(fit, j)
    return draw_effects(panels, **options)


def _working_residuals(fit: Fit) -> np.ndarray:
    training = fit.needs_rows("Drawing partial residuals")
    f, w = as_columns(Predictor(fit, None).link()), training.weights
    with np.errstate(all="ignore"):
        residuals = fit.family.working_residuals(
            fit.family.weighted(training.outcome.y, w), f, w, fit.path.nuisance[-1]
        )
    return residuals[w > 0].T
