"""The fitted model that users hold."""

from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..families.abilities import SurvivalCurves
from ..families.family import BaseFamily
from ..hints import Data, OneAxes, PerRow
from ..inspection.criteria import information_criterion
from ..inspection.residuals import negative_gradient
from ..inspection.survival import curve_family, survival_curves
from ..model.boosted import Fit
from ..model.methods import without_intercept
from ..model.prediction import present
from .aic_result import AICResult
from .path_methods import Paths
from .result import Result, read_only

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..inspection.summary_tables import Summary


class BoostResult(Result[Fit], Paths):
    """A boosted model, as the fitting functions return it. It is immutable.

    ``model[m]`` is a new model with m steps, fitted further if need be. Wherever a method takes
    ``which``, that is a position in `terms`, a term's name, a variable's exact name (for every term
    that uses it), or a list of them.
    """

    def __repr__(self) -> str:
        about = self._fit.description
        counts = f"mstop={self.mstop}, {len(self.selected)} of {len(self.terms)} terms selected"
        return f"<BoostResult: {about.algorithm} of {about.response}, {about.family}, {counts}>"

    @property
    def nu(self) -> float | str:
        """The step length."""
        return cast(float | str, self._fit.description.method.nu)

    @property
    def family(self) -> BaseFamily:
        """The loss."""
        return self._fit.description.family

    @property
    def mandatory(self) -> list[str]:
        """The columns that `likboost` fits without a penalty, apart from the intercept."""
        return list(without_intercept(self._fit.description.block).names)

    @property
    def nuisance(self) -> float | np.ndarray | None:
        """The fitted scale, dispersion or thresholds, if the family has any."""
        last = self._fit.path.nuisance[-1]
        return None if len(last) == 0 else float(last[0]) if len(last) == 1 else read_only(last)

    def resid(self) -> pd.Series | pd.DataFrame:
        """The negative gradient on the training rows: for `Gaussian`, the residuals."""
        model = self._fit.model
        return present(model.description, negative_gradient(model), model.additive.nuisance, "link", self.index)

    def aic(self, method: str | None = None, df: str = "trace", max_mstop: int | None = None) -> AICResult:
        """Choose the number of steps by an information criterion.

        The degrees of freedom ignore the search for the best learner, so with many learners the criteria
        stop late. `cvrisk` has no such bias.

        Parameters
        ----------
        method : {"corrected", "classical", "gMDL", "bic"}, optional
            By default "corrected" for `Gaussian`, and otherwise "classical". "corrected" and "gMDL" are for
            `Gaussian` only. "gMDL" depends on the origin of the response, so centre that first.
        df : {"trace", "actset"}
            The trace of the hat matrix; or, in `glmboost`, the number of columns selected so far.
        max_mstop : int, optional
            As in `cvrisk`.
        """
        return AICResult(*information_criterion(self._fit.at(self._longest(max_mstop)), method, df))

    def survival(
        self, newdata: Data | None = None, times: ArrayLike | None = None, *, offset: PerRow | None = None
    ) -> pd.DataFrame:
        """Survival probabilities, with a row per time and a column per subject.

        Parameters
        ----------
        newdata : DataFrame or mapping, optional
            The subjects, whose covariates are held fixed over time. By default there is one curve for
            each stratum, at the mean predictor.
        times : array, optional
            By default the times of the events; for a parametric model, a grid up to the last time.
            If the model's times are durations, these may be too; numbers then count days.
        offset : str, float or array, optional
            As in `predict`.
        """
        if self._has_competing_risks:
            raise ValueError("With competing risks, one cause has no survival curve. Use cumulative_incidence().")
        return survival_curves(self._fit.model, newdata, times, offset)

    def cumulative_incidence(
        self, newdata: Data | None = None, times: ArrayLike | None = None, *, offset: PerRow | None = None
    ) -> pd.DataFrame:
        """For `FineGray`, the probability of having failed from its cause. The arguments are those of `survival`."""
        if not self._has_competing_risks:
            raise ValueError(f"cumulative_incidence() is for FineGray(), not {self.family}. Use 1 - survival().")
        return 1 - survival_curves(self._fit.model, newdata, times, offset)

    def plot_risk(self, *, ax: OneAxes = None) -> "Figure":
        """Draw the folds' risk if the model was tuned; else the training risk, and any held-out risk."""
        return self._risk_figure(ax)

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

    def summary(self) -> "Summary":
        """The settings and the selected terms, as text, HTML (``as_html``) or LaTeX (``as_latex``)."""
        from ..inspection.summary import summarise

        return summarise(self._fit, self._tuning_facts())

    @property
    def _has_competing_risks(self) -> bool:
        return isinstance(self.family, SurvivalCurves) and self.family.competing
