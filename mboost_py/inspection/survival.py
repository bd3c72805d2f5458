"""Survival curves and cumulative incidences."""

from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..data.values import label
from ..errors import DataError, listing, nearest
from ..families.abilities import SurvivalCurves
from ..families.baseline import Baseline
from ..formula.functions import interaction
from ..model.fit import Fit
from ..model.prediction import Predictor


def has_curves(fit: Fit) -> bool:
    return isinstance(fit.family, SurvivalCurves)


def baseline_of(fit: Fit) -> Baseline:
    if fit.saved_baseline is not None:
        return fit.saved_baseline
    training = fit.needs_rows("The baseline at another number of steps")
    f, w = Predictor(fit, None).link()[0], training.weights
    assert isinstance(fit.family, SurvivalCurves)
    response: Any = fit.recipe.evaluate([fit.response], training.rows.table)[fit.response]
    return fit.family.baseline(training.outcome.y, response.time, f, w)


def survival_curves(fit: Fit, newdata: Any, times: Any, offset: Any) -> pd.DataFrame:
    if not isinstance(fit.family, SurvivalCurves):
        raise ValueError(f"{fit.family} gives no survival curves. Use CoxPH(), Weibull(), Loglog() or Lognormal().")
    with np.errstate(all="ignore"):
        baseline = baseline_of(fit)
        times = np.unique(baseline.times) if times is None else checks.numbers("times", times)
        if (times < 0).any() and baseline.times.min() >= 0:
            raise ValueError(f"times cannot be negative, but hold {times.min():g}.")
        if newdata is not None:
            predictor = Predictor(fit, newdata)
            f, strata, columns = predictor.link(offset)[0], _strata(fit, baseline, predictor), predictor.index
        elif offset is not None:
            raise ValueError("offset belongs to the rows of newdata. Give those too.")
        else:
            columns = pd.Index(baseline.levels or ["reference"], name=", ".join(fit.strata) or None)
            f, strata = np.full(len(columns), baseline.reference), np.arange(len(columns))
        values = fit.family.survival(baseline, times, f, strata, fit.path.nuisance[-1])
    values[:, np.isnan(f)] = np.nan
    return pd.DataFrame(values, pd.Index(times, name="time"), columns)


def _strata(fit: Fit, baseline: Baseline, predictor: Predictor) -> np.ndarray:
    """Each new row's stratum, or -1 if that is missing."""
    if baseline.levels is None:
        return np.zeros(len(predictor.index), int)
    assert predictor.source is not None
    values = fit.recipe.evaluate(fit.strata, predictor.source.read(fit.recipe.columns(fit.strata)))
    factor = interaction(*(values[key] for key in fit.strata))
    codes = factor.codes_in(baseline.levels)
    if unseen := factor[(codes < 0) & (factor.codes >= 0)].trimmed().labels:
        raise DataError(
            f"The strata {listing(unseen)} of {listing(fit.strata)} were not in the training data, so they have no "
            f"baseline hazard. {nearest(unseen[0], map(label, baseline.levels))}"
        )
    return codes
