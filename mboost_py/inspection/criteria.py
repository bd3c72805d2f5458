"""The number of steps, by an information criterion."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import checks
from ..engines.problem import Componentwise
from ..errors import DataError, warn
from ..families.abilities import LogLikelihood, SquaredError
from ..learners.model_matrix import Columns
from ..model.fit import Fit
from ..model.training import Training
from ..runtime import one_blas_thread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMES = {"corrected": "corrected AIC", "classical": "AIC", "gMDL": "gMDL", "bic": "BIC"}


class AICResult:
    """What ``model.aic()`` returns: an information criterion at every step."""

    def __init__(self, method: str, criterion: np.ndarray, df: np.ndarray) -> None:
        self._method = method
        self._table = pd.DataFrame({"criterion": criterion, "df": df}, pd.RangeIndex(1, len(df) + 1, name="step"))

    @property
    def method(self) -> str:
        """Which criterion it is."""
        return self._method

    @property
    def criterion(self) -> pd.Series:
        """Its value by step, from 1. It is infinite where the df leave too few observations."""
        return self._table["criterion"].copy()

    @property
    def df(self) -> pd.Series:
        """The degrees of freedom by step, from 1."""
        return self._table["df"].copy()

    @property
    def mstop(self) -> int:
        """The first step with the smallest criterion."""
        return int(self._table["criterion"].idxmin())

    def plot(self, *, ax: Any = None) -> "Figure":
        """Draw the criterion against the steps, and mark its minimum."""
        from ..plots.risk import draw_curves

        name = _NAMES[self._method]
        return draw_curves(self.criterion.to_frame(name), ylabel=name, mark=self.mstop, ax=ax)

    def __repr__(self) -> str:
        value, df = self._table.loc[self.mstop]
        return f"<AICResult: mstop={self.mstop}, {_NAMES[self._method]} {value:.6g}, df {df:.4g}>"


def information_criterion(fit: Fit, method: str | None, df: str) -> AICResult:
    training, gaussian = fit.needs_rows("aic()"), isinstance(fit.family, SquaredError)
    method = checks.choice("method", method or ("corrected" if gaussian else "classical"), _NAMES)
    if method in ("corrected", "gMDL") and not gaussian:
        raise ValueError(f"{_NAMES[method]} is for Gaussian(), not {fit.family}. Use 'classical' or 'bic'.")
    if not len(fit.path):
        raise ValueError("A model without steps has no criterion. Give max_mstop.")
    with one_blas_thread(), np.errstate(all="ignore"):
        if checks.choice("df", df, ("trace", "actset")) == "trace":
            assert isinstance(training.problem, Componentwise)
            freedom = training.problem.trace(training.weights, fit.path)[1:]
        else:
            freedom = _active_set(fit, training)
        values = _criterion(fit, training, method, freedom)
    if np.isposinf(values).all():
        raise DataError(f"There are too few observations for the {_NAMES[method]} of this model. Use cvrisk().")
    result = AICResult(method, values, freedom)
    if not isinstance(fit.family, LogLikelihood):
        warn(f"The risk of {fit.family} is no log-likelihood, so the criterion has no justification. Use cvrisk().")
    if result.mstop == len(fit.path):
        warn(f"The criterion is smallest at the last step, {result.mstop}. Raise max_mstop to find its minimum.")
    return result


def _active_set(fit: Fit, training: Training) -> np.ndarray:
    if not isinstance(fit.learners, Columns):
        raise ValueError("df='actset' counts columns, so it is for glmboost. Use df='trace'.")
    entries = np.bincount([steps[0] for steps in fit.path.steps_of.values()], minlength=len(fit.path))
    return entries.cumsum() + float(len(fit.block) or bool(fit.path.start or training.offset.any()))


def _criterion(fit: Fit, training: Training, method: str, df: np.ndarray) -> np.ndarray:
    risk, n = fit.path.risk[1:], training.weights.sum()
    price = np.log(n) if method == "bic" else 2
    if not (isinstance(fit.family, LogLikelihood) and fit.family.dispersed):
        assert isinstance(training.problem, Componentwise)
        return 2 * (risk - training.problem.saturated_risk(training.weights)) + price * df
    if method == "corrected":  # Hurvich, Simonoff & Tsai (1998)
        return np.where(df + 2 < n, np.log(risk / n) + (1 + df / n) / (1 - (df + 2) / n), np.inf)
    if method == "gMDL":  # Hansen & Yu (2001)
        variance, explained = risk / (n - df), training.outcome.y @ training.outcome.y - risk
        values = np.log(variance) + df / n * np.log(explained / (df * variance))
        return np.where(np.isnan(values), np.inf, values)
    deviance = risk if isinstance(fit.family, SquaredError) else 2 * risk
    return n * np.log(deviance / n) + price * (df + 1)
