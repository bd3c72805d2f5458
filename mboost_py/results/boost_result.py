"""The fitted model that users hold."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks
from ..families.abilities import SurvivalCurves
from ..families.family import BaseFamily
from ..hints import Data, PerRow, Which
from ..inspection.coefficients import coefficient_paths, coefficients
from ..inspection.criteria import information_criterion
from ..inspection.effects import effect_table
from ..inspection.importance import importance
from ..inspection.residuals import negative_gradient
from ..inspection.standard_errors import covariance_of
from ..inspection.survival import survival_curves
from ..inspection.which import named_variables, positions, positions_if_given
from ..model.boosted import Fit
from ..model.methods import without_intercept
from ..model.prediction import Predictor, present
from .aic_result import AICResult
from .plot_methods import Plotting
from .result import Result, read_only

if TYPE_CHECKING:
    from ..inspection.summary_tables import Summary


class BoostResult(Result[Fit], Plotting):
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
        return self._fit.description.method.nu

    @property
    def family(self) -> BaseFamily:
        """The loss."""
        return self._fit.description.family

    @property
    def terms(self) -> list[str]:
        """The names of the learners."""
        return list(self._fit.description.learners.names)

    @property
    def mandatory(self) -> list[str]:
        """The columns that `likboost` fits without a penalty, apart from the intercept."""
        return list(without_intercept(self._fit.description.block).names)

    @property
    def start(self) -> float:
        """The constant that the predictor starts from."""
        return self._fit.path.start

    @property
    def selected(self) -> list[str]:
        """The names of the terms that were ever chosen, in the order of `terms`."""
        return [self._fit.description.names[j] for j in self._fit.path.steps_of]

    @property
    def selection_path(self) -> np.ndarray:
        """For each step, the winner's position in `terms`."""
        return read_only(self._fit.path.selected)

    @property
    def nuisance(self) -> float | np.ndarray | None:
        """The fitted scale, dispersion or thresholds, if the family has any."""
        last = self._fit.path.nuisance[-1]
        return None if len(last) == 0 else float(last[0]) if len(last) == 1 else read_only(last)

    def fitted(self, type: str = "link") -> pd.Series | pd.DataFrame:
        """The predictions for the training rows."""
        return self.predict(type=type)

    def resid(self) -> pd.Series | pd.DataFrame:
        """The negative gradient on the training rows: for `Gaussian`, the residuals."""
        model = self._fit.model
        return present(model.description, negative_gradient(model), model.additive.nuisance, "link", self.index)

    def predict(
        self,
        newdata: Data | None = None,
        type: str = "link",
        which: Which | None = None,
        offset: PerRow | None = None,
        unseen: str = "raise",
    ) -> pd.Series | pd.DataFrame:
        """Predict one row for each row given, with NaN where a value that is needed is missing.

        Parameters
        ----------
        newdata : DataFrame or mapping, optional
            By default the training rows. It needs the columns of the selected terms only.
        type : {"link", "response", "class"}
        which : int, str or list, optional
            Give these terms' contributions to the link, one column each, without start and offset.
        offset : str, float or array, optional
            Takes the place of the fit's `offset` argument, and is required if that was an array. An ``offset()`` in the
            formula is added to it; if the fit had only that, it is replaced.
        unseen : {"raise", "zero"}
            What a term does at a level that it has not seen. In ``brandom`` it is always 0.
        """
        model, description = self._fit.model, self._fit.description
        predictor = Predictor(model, newdata, unseen)
        if which is None:
            return present(description, predictor.link(offset), model.additive.nuisance, type, predictor.index)
        if type != "link" or offset is not None:
            raise ValueError(
                "Single terms exist on the scale of the link only. With which=, leave out type and offset."
            )
        terms = positions(description, which)
        names = pd.Index([description.names[j] for j in terms], name="term")
        return self._wide(predictor.terms(terms), names, predictor.index)

    def predict_path(
        self, newdata: Data | None = None, type: str = "link", *, offset: PerRow | None = None, unseen: str = "raise"
    ) -> pd.DataFrame:
        """As `predict`, with a column for each step from 0 to `mstop`."""
        fit, steps = self._fit, pd.RangeIndex(self.mstop + 1, name="step")
        predictor = Predictor(fit.model, newdata, unseen)
        staged = predictor.staged(fit.path, offset)
        if type == "link":
            return self._wide(staged, steps, predictor.index)
        stages = zip(staged, fit.path.nuisance, strict=True)
        columns = [present(fit.description, f, s, type, predictor.index) for f, s in stages]
        return pd.concat(columns, axis=1, keys=steps)

    def coef(self, which: Which | None = None) -> pd.Series | pd.DataFrame:
        """The coefficients, in the units of the data, with 0 for what was never selected.

        A linear model has one per column, with the start and the centring folded into ``Intercept``.
        An additive model's are indexed by term and coefficient, and leave out `start`.
        """
        description = self._fit.description
        return coefficients(description, self._fit.model.additive, positions_if_given(description, which))

    def coef_path(self, which: Which | None = None) -> pd.DataFrame:
        """As `coef`, with a row for each step from 0 to `mstop`."""
        return coefficient_paths(self._fit, positions_if_given(self._fit.description, which))

    def partial_effect(self, which: Which, newdata: Data | None = None, n: int = 100) -> pd.DataFrame:
        """The summed ``effect`` of some terms, beside their variables.

        Without `newdata` the table is a grid: all levels of the factors, and `n` points for each of at
        most two continuous variables. A continuous ``by`` variable is held at 1, and others at their mean.
        A tree or a custom learner is averaged over the training rows instead, which gives its partial dependence.

        After `likboost`, except for survival times, ``se`` is an approximate pointwise standard error. It
        treats the selection as fixed and ignores the bias of shrinkage, so it gives no confidence interval.
        """
        fit = self._fit
        terms, n = positions(fit.description, which), checks.whole("n", n, 2)
        return effect_table(fit.model, terms, named_variables(which), newdata, n, covariance_of(fit))

    def varimp(self, by: str = "term") -> pd.DataFrame:
        """The ``reduction`` in risk per observation, its ``share`` and the selection ``frequency``.

        Parameters
        ----------
        by : {"term", "variable"}
            By variable, the terms that use the same columns are added up.
        """
        return importance(self._fit, by)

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
        return AICResult(*information_criterion(self._fit.at(self._path_length(max_mstop)), method, df))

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

    def summary(self) -> "Summary":
        """The settings and the selected terms, as text, HTML (``as_html``) or LaTeX (``as_latex``)."""
        from ..inspection.summary import summarise

        return summarise(self._fit, self._tuning_facts())

    @property
    def _has_competing_risks(self) -> bool:
        return isinstance(self.family, SurvivalCurves) and self.family.competing

    def _wide(self, values: np.ndarray, outer: pd.Index, index: pd.Index) -> pd.DataFrame:
        count = values.shape[1]
        classes = self._fit.description.class_labels(count)
        columns = outer if count == 1 else pd.MultiIndex.from_product([outer, classes])
        return pd.DataFrame(values.reshape(len(columns), len(index)).T, index, columns, copy=False)
