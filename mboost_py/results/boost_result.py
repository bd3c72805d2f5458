"""The fitted model that users hold."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import checks
from ..families.cox import FineGray
from ..families.family import BaseFamily, as_columns
from ..inspection.coefficients import coefficient_paths, coefficients
from ..inspection.criteria import AICResult, information_criterion
from ..inspection.effects import effect_table
from ..inspection.importance import importance
from ..inspection.survival import survival_curves
from ..inspection.which import named_variables, positions
from ..model.fit import Fit
from ..model.prediction import Predictor, class_labels, present
from .cv_result import path_length
from .plot_methods import Plotting
from .result import Result, read_only

if TYPE_CHECKING:
    from ..inspection.summary_tables import Summary


class BoostResult(Result, Plotting):
    """A boosted model, as the fitting functions return it. It is immutable.

    ``model[m]`` is a new model with m steps, fitted further if need be. Wherever a method takes
    ``which``, that is a position in `terms`, a term's name, a variable's exact name (for every term
    that uses it), or a list of them.
    """

    _fit: Fit

    def __repr__(self) -> str:
        fit = self._fit
        counts = f"mstop={self.mstop}, {len(self.selected)} of {len(self.terms)} terms selected"
        return f"<BoostResult: {fit.algorithm} of {fit.response}, {fit.family}, {counts}>"

    @property
    def nu(self) -> float | str:
        """The step length."""
        return self._fit.nu

    @property
    def family(self) -> BaseFamily:
        """The loss."""
        return self._fit.family

    @property
    def terms(self) -> list[str]:
        """The names of the learners."""
        return list(self._fit.learners.names)

    @property
    def mandatory(self) -> list[str]:
        """The columns that `likboost` fits without a penalty, apart from the intercept."""
        block = self._fit.block
        return list(block.names[block.constant is not None :])

    @property
    def start(self) -> float:
        """The constant that the predictor starts from."""
        return self._fit.path.start

    @property
    def selected(self) -> list[str]:
        """The names of the terms that were ever chosen, in the order of `terms`."""
        return [self._fit.names[j] for j in self._fit.path.steps_of]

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
        fit, training = self._fit, self._fit.needs_rows("resid()")
        f, w, s = as_columns(Predictor(fit, None).link()), training.weights, fit.path.nuisance[-1]
        with np.errstate(all="ignore"):
            u = fit.family.ngradient(fit.family.weighted(training.outcome.y, w), f, w, s)
        return present(fit, np.atleast_2d(u.T), s, "link", self.index)

    def predict(
        self,
        newdata: Any = None,
        type: str = "link",
        which: Any = None,
        offset: Any = None,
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
            Takes the place of the model's offset. Required if that was given as an array.
        unseen : {"raise", "zero"}
            What a term does at a level that it has not seen. In ``brandom`` it is always 0.
        """
        fit = self._fit
        predictor = Predictor(fit, newdata, unseen)
        if which is None:
            return present(fit, predictor.link(offset), fit.path.nuisance[-1], type, predictor.index)
        if type != "link" or offset is not None:
            raise ValueError(
                "Single terms exist on the scale of the link only. With which=, leave out type and offset."
            )
        terms = positions(fit, which)
        names = pd.Index([fit.names[j] for j in terms], name="term")
        return self._wide(predictor.terms(terms), names, predictor.index)

    def predict_path(
        self, newdata: Any = None, type: str = "link", *, offset: Any = None, unseen: str = "raise"
    ) -> pd.DataFrame:
        """As `predict`, with a column for each step from 0 to `mstop`."""
        fit, steps = self._fit, pd.RangeIndex(self.mstop + 1, name="step")
        predictor = Predictor(fit, newdata, unseen)
        staged = predictor.staged(offset)
        if type == "link":
            return self._wide(staged, steps, predictor.index)
        columns = [present(fit, f, s, type, predictor.index) for f, s in zip(staged, fit.path.nuisance, strict=True)]
        return pd.concat(columns, axis=1, keys=steps)

    def coef(self, which: Any = None) -> pd.Series | pd.DataFrame:
        """The coefficients, in the units of the data, with 0 for what was never selected.

        A linear model has one per column, with the start and the centring folded into ``Intercept``.
        An additive model's are indexed by term and coefficient, and leave out `start`.
        """
        return coefficients(self._fit, None if which is None else positions(self._fit, which))

    def coef_path(self, which: Any = None) -> pd.DataFrame:
        """As `coef`, with a row for each step from 0 to `mstop`."""
        return coefficient_paths(self._fit, None if which is None else positions(self._fit, which))

    def partial_effect(self, which: Any, newdata: Any = None, n: int = 100) -> pd.DataFrame:
        """The summed ``effect`` of some terms, beside their variables.

        Without `newdata` the table is a grid: all levels of the factors, and `n` points for each of at
        most two continuous variables. A continuous ``by`` variable is held at 1, and others at their mean.
        A tree or a custom learner is averaged over the training rows instead, which gives its partial dependence.

        After `likboost`, except for survival times, ``se`` is an approximate pointwise standard error. It
        treats the selection as fixed and ignores the bias of shrinkage, so it gives no confidence interval.
        """
        named = named_variables(which)
        return effect_table(self._fit, positions(self._fit, which), named, newdata, checks.whole("n", n, 2))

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
        return information_criterion(self._fit.at(path_length(self, max_mstop)), method, df)

    def survival(self, newdata: Any = None, times: Any = None, *, offset: Any = None) -> pd.DataFrame:
        """Survival probabilities, with a row per time and a column per subject.

        Parameters
        ----------
        newdata : DataFrame or mapping, optional
            The subjects, whose covariates are held fixed over time. By default there is one curve for
            each stratum, at the mean predictor.
        times : array, optional
            By default the times of the events; for a parametric model, a grid up to the last time.
        offset : str, float or array, optional
            As in `predict`.
        """
        if isinstance(self.family, FineGray):
            raise ValueError("With competing risks, one cause has no survival curve. Use cumulative_incidence().")
        return survival_curves(self._fit, newdata, times, offset)

    def cumulative_incidence(self, newdata: Any = None, times: Any = None, *, offset: Any = None) -> pd.DataFrame:
        """For `FineGray`, the probability of having failed from its cause. The arguments are those of `survival`."""
        if not isinstance(self.family, FineGray):
            raise ValueError(f"cumulative_incidence() is for FineGray(), not {self.family}. Use 1 - survival().")
        return 1 - survival_curves(self._fit, newdata, times, offset)

    def summary(self) -> "Summary":
        """The settings and the selected terms, as text, HTML (``as_html``) or LaTeX (``as_latex``)."""
        from ..inspection.summary import summarise

        return summarise(self._fit, self._cv)

    def _wide(self, values: np.ndarray, outer: pd.Index, index: pd.Index) -> pd.DataFrame:
        count = values.shape[1]
        columns = outer if count == 1 else pd.MultiIndex.from_product([outer, class_labels(self._fit, count)])
        return pd.DataFrame(values.reshape(len(columns), len(index)).T, index, columns, copy=False)
