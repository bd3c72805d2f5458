"""Survival curves and cumulative incidences."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..data.values import Level, label
from ..errors import DataError, listing, nearest
from ..families.cox import PartialLikelihood
from ..families.family import weighted_mean
from ..formula.functions import interaction
from ..model.fit import Fit
from ..model.prediction import Predictor

_SMOOTH_POINTS = 101


@dataclass(frozen=True, eq=False)
class Baseline:
    """All that the curves need from the training rows."""

    reference: float  # the mean predictor
    times: np.ndarray  # of the hazard's jumps, by stratum and then in order; or a grid, for a parametric model
    strata: np.ndarray  # of each jump
    log_jumps: np.ndarray  # at a predictor of 0
    levels: tuple[Level, ...] | None = None  # of the strata

    def cumulative_hazard(self, times: np.ndarray, f: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """A row per time, and a column per subject."""
        hazard = np.full((len(times), len(f)), np.nan)
        for stratum in np.unique(strata[strata >= 0]):
            jumps, subjects = self.strata == stratum, strata == stratum
            logs = np.r_[-np.inf, np.logaddexp.accumulate(self.log_jumps[jumps])]
            hazard[:, subjects] = np.exp(logs[np.searchsorted(self.times[jumps], times, "right"), None] + f[subjects])
        return hazard


def has_curves(fit: Fit) -> bool:
    return isinstance(fit.family, PartialLikelihood) or hasattr(fit.family, "survivor")


def baseline_of(fit: Fit) -> Baseline:
    if fit.saved_baseline is not None:
        return fit.saved_baseline
    training = fit.needs_rows("The baseline at another number of steps")
    f, w = Predictor(fit, None).link()[0], training.weights
    if not isinstance(fit.family, PartialLikelihood):
        response: Any = fit.recipe.evaluate([fit.response], training.rows.table)[fit.response]
        grid = np.linspace(0, response.time[w > 0].max(), _SMOOTH_POINTS)
        return Baseline(weighted_mean(w, f), grid, np.empty(0, int), np.empty(0))
    sets = fit.family.weighted(training.outcome.y, w)
    log_jumps = np.log(sets.term_weights) - sets.at(f).log_totals
    levels = None if sets.times.strata is None else sets.times.strata.levels
    return Baseline(weighted_mean(w, f), sets.term_times, sets.term_strata, log_jumps, levels)


def survival_curves(fit: Fit, newdata: Any, times: Any, offset: Any) -> pd.DataFrame:
    if not has_curves(fit):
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
        if isinstance(fit.family, PartialLikelihood):
            values = np.exp(-baseline.cumulative_hazard(times, f, strata))
        else:
            values = fit.family.survivor(times, f, fit.path.nuisance[-1])  # type: ignore[attr-defined]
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
