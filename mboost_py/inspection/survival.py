"""Survival curves and cumulative incidences."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks
from ..data.values import as_vector, label
from ..errors import DataError, listing, nearest
from ..families.abilities import SurvivalCurves
from ..families.baseline import Baseline
from ..formula.functions import Surv, interaction
from ..hints import Data, PerRow
from ..model.fitted import Model
from ..model.prediction import Predictor


def curve_family(model: Model) -> SurvivalCurves:
    family = model.description.family
    if not isinstance(family, SurvivalCurves):
        raise ValueError(f"{family} gives no survival curves. Use CoxPH(), Weibull(), Loglog() or Lognormal().")
    return family


def baseline_of(model: Model) -> Baseline:
    if model.stand_ins.baseline is not None:
        return model.stand_ins.baseline
    training = model.needs_rows("The baseline at another number of steps")
    predictor, key = Predictor(model), model.description.response
    response: object = predictor.variables([key])[key]
    assert isinstance(response, Surv)
    return curve_family(model).baseline(
        training.outcome.y, as_vector(response.time, key), predictor.link()[0], training.weights
    )


def survival_curves(model: Model, newdata: Data | None, times: ArrayLike | None, offset: PerRow | None) -> pd.DataFrame:
    family = curve_family(model)
    with np.errstate(all="ignore"):
        baseline = baseline_of(model)
        times = np.unique(baseline.times) if times is None else checks.numbers("times", times)
        if (times < 0).any() and baseline.times.min() >= 0:
            raise ValueError(f"times cannot be negative, but hold {times.min():g}.")
        if newdata is not None:
            predictor = Predictor(model, newdata)
            subjects = predictor.index
            f = predictor.link(offset)[0]
            strata = _strata(predictor, baseline)
        elif offset is not None:
            raise ValueError("offset belongs to the rows of newdata. Give those too.")
        else:
            subjects = pd.Index(baseline.levels or ["reference"], name=", ".join(model.description.strata) or None)
            f = np.full(len(subjects), baseline.reference)
            strata = np.arange(len(subjects))
        values = family.survival(baseline, times, f, strata, model.additive.nuisance)
    values[:, np.isnan(f)] = np.nan
    return pd.DataFrame(values, pd.Index(times, name="time"), subjects)


def _strata(predictor: Predictor, baseline: Baseline) -> np.ndarray:
    """Each new row's stratum, or -1 if that is missing."""
    if baseline.levels is None:
        return np.zeros(len(predictor.index), int)
    keys = predictor.description.strata
    values = predictor.variables(keys)
    factor = interaction(*(values[key] for key in keys))
    codes = factor.codes_in(baseline.levels)
    if unseen := factor[(codes < 0) & (factor.codes >= 0)].trimmed().labels:
        raise DataError(
            f"The strata {listing(unseen)} of {listing(keys)} were not in the training data, so they have no "
            f"baseline hazard. {nearest(unseen[0], map(label, baseline.levels))}"
        )
    return codes
