"""Information criteria at every step of a path."""

from typing import NamedTuple

import numpy as np

from .. import checks
from ..engines.stopping import Stop
from ..errors import DataError, warn
from ..families.abilities import LogLikelihood, SquaredError
from ..families.family import weighted_sum
from ..families.shares import Shares
from ..model.model import Model
from ..runtime import one_blas_thread

TITLES = {"corrected": "corrected AIC", "classical": "AIC", "gMDL": "gMDL", "bic": "BIC"}


class Criterion(NamedTuple):
    """An information criterion and the degrees of freedom at each step."""

    method: str
    values: np.ndarray  # this and the next: from step 1
    df: np.ndarray


def information_criterion(model: Model, method: str | None, df: str, longest: int) -> Criterion:
    """The criterion along a model's path.

    The path is doubled, up to `longest` steps, while the criterion is smallest at its end.
    """
    training = model.needs_rows("aic()")
    family = model.description.family
    gaussian = isinstance(family, SquaredError)
    method = checks.choice("method", method or ("corrected" if gaussian else "classical"), TITLES)
    if method in ("corrected", "gMDL") and not gaussian:
        raise ValueError(f"{TITLES[method]} is for Gaussian(), not {family}. Use 'classical' or 'bic'.")
    if not len(model.path):
        raise ValueError("A model without steps has no criterion. Give max_mstop.")
    with one_blas_thread(), np.errstate(all="ignore"):
        if checks.choice("df", df, ("trace", "actset")) == "trace":
            freedom = model.problem("aic()").trace(training.weights, model.path)[1:]
        else:
            freedom = _active_set(model)
        values = _values(model, method, freedom)
    if np.isposinf(values).all():
        raise DataError(f"There are too few observations for the {TITLES[method]} of this model. Use cvrisk().")
    is_falling = np.nanargmin(values) + 1 == len(model.path)
    if is_falling and len(model.path) < longest:
        longer = model.at(Stop(min(2 * len(model.path), longest)))
        if len(longer.path) > len(model.path):
            return information_criterion(longer, method, df, longest)
    if not isinstance(family, LogLikelihood):
        warn(f"The risk of {family} is not a log-likelihood, so the criterion is not valid. Use cvrisk().")
    if is_falling:
        warn(f"The criterion is smallest at the last step, {len(model.path)}. Raise max_mstop to find its minimum.")
    return Criterion(method, values, freedom)


def _active_set(model: Model) -> np.ndarray:
    """The number of columns selected by each step, plus the unpenalised columns or the start."""
    if not model.description.is_columnwise:
        raise ValueError("df='actset' counts columns, so it is for glmboost. Use df='trace'.")
    entries = np.bincount([steps[0] for steps in model.path.steps_of.values()], minlength=len(model.path))
    has_level = bool(model.path.start or model.problem("aic()").offset.any())
    return entries.cumsum() + float(len(model.description.block) or has_level)


def _values(model: Model, method: str, df: np.ndarray) -> np.ndarray:
    """The criterion at each step from 1, given the degrees of freedom there."""
    family, problem = model.description.family, model.problem("aic()")
    w = model.needs_rows("aic()").weights
    risk = model.path.risk[1:]
    n = w.sum()
    price = np.log(n) if method == "bic" else 2
    if not (isinstance(family, LogLikelihood) and family.dispersed):
        trials = model.needs_rows("aic()").rows.unit if isinstance(family, Shares) else 1.0  # in a row of weight 1
        return 2 * trials * (risk - problem.saturated_risk(w)) + price * df
    if method == "corrected":  # Hurvich, Simonoff & Tsai (1998)
        return np.where(df + 2 < n, np.log(risk / n) + (1 + df / n) / (1 - (df + 2) / n), np.inf)
    if method == "gMDL":  # Hansen & Yu (2001)
        variance = risk / (n - df)
        explained = weighted_sum(w, (problem.outcome.y - problem.offset) ** 2) - risk
        values = np.log(variance) + df / n * np.log(explained / (df * variance))
        return np.where(np.isnan(values), np.inf, values)
    deviance = risk if isinstance(family, SquaredError) else 2 * risk
    return n * np.log(deviance / n) + price * (df + 1)
