"""What a model with one loss says about its response, however it was fitted."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..families.abilities import SurvivalCurves
from ..families.family import BaseFamily
from ..hints import Data, OneAxes, PerRow, Seed, SomeAxes
from ..inspection.checking import diagnostics
from ..inspection.residuals import Residuals
from ..inspection.survival import curve_family, survival_curves
from ..model.averaged import AutoFit
from ..model.boosted import Fit
from ..model.prediction import present
from .judging_methods import Judging
from .result import read_only

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Responses(Judging):
    _fit: Fit | AutoFit

    @property
    def family(self) -> BaseFamily:
        """The loss."""
        return self._fit.description.family

    @property
    def nuisance(self) -> float | np.ndarray | None:
        """The fitted scale, dispersion or thresholds, if the family has any."""
        last = self._fit.model.additive.nuisance
        return None if len(last) == 0 else float(last[0]) if len(last) == 1 else read_only(last)

    def resid(self, type: str = "gradient", *, seed: Seed = 0) -> pd.Series | pd.DataFrame:
        """Residuals of the training rows.

        Parameters
        ----------
        type : {"gradient", "response", "pearson", "deviance", "quantile", "martingale", "schoenfeld"}
            The negative gradient is, for `Gaussian`, the usual residual. Quantile residuals are standard normal if the
            model is right. The last two belong to Cox models; Schoenfeld's have a row per event and a column per
            selected column, or curve.
        seed : int or Generator, optional
            For the quantile residuals of counts and censored times, which are randomised.
        """
        residuals, about = Residuals(self._fit.model), self._fit.description
        index = residuals.predictor.index
        if type == "schoenfeld":
            with np.errstate(all="ignore"):
                table = residuals.schoenfeld()[0]
            return table.set_axis(index[table.index])
        return present(about, np.atleast_2d(residuals.of_type(type, seed).T), residuals.s, "link", index)

    def plot_diagnostics(self, *, seed: Seed = 0, ax: SomeAxes = None) -> "Figure":
        """Draw the residuals against the fit and against normal quantiles, and observed against predicted.

        For a Cox model it draws the scaled Schoenfeld residuals over time, for the twelve strongest columns. With
        proportional hazards, their smooth is level. `seed` is that of `resid`.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.checks import draw_clouds

        return draw_clouds(diagnostics(self._fit.model, seed), ax=ax)

    def survival(
        self, newdata: Data | None = None, times: ArrayLike | None = None, *, offset: PerRow | None = None
    ) -> pd.DataFrame:
        """Survival probabilities, with a row per time and a column per subject.

        The curves of a Cox model are NaN past the end of the follow-up in the subject's stratum.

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
        """For `FineGray`, the probability of having failed from its cause. The arguments are those of `survival`.

        Parameters
        ----------
        newdata, times, offset
            As in `survival`.
        """
        if not self._has_competing_risks:
            raise ValueError(f"cumulative_incidence() is for FineGray(), not {self.family}. Use 1 - survival().")
        return 1 - survival_curves(self._fit.model, newdata, times, offset)

    def plot_survival(
        self,
        newdata: Data | None = None,
        times: ArrayLike | None = None,
        *,
        offset: PerRow | None = None,
        ax: OneAxes = None,
    ) -> "Figure":
        """Draw the curves of `survival`; for `FineGray`, those of `cumulative_incidence`.

        Parameters
        ----------
        newdata, times, offset
            As in `survival`.
        ax
            Where to draw; by default a new figure.
        """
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

    @property
    def _has_competing_risks(self) -> bool:
        return isinstance(self.family, SurvivalCurves) and self.family.competing
