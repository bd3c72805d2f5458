"""What survival curves say of a subject: the median, the restricted mean, and survival from a later time on."""

from typing import Any

import numpy as np
import pandas as pd

from ..families.distributions.durations import Duration
from ..families.lifetimes import Lifetime
from ..families.log_time_errors import LogTimeError
from ..hints import Data, Offsets
from ..model.model import Model
from ..model.prediction import Prediction
from .distributions import PredictedDistribution
from .survival import asked_times, survival_curves


def median_survival(model: Model, newdata: Data, offset: Offsets | None) -> pd.Series:
    """The first time at which each subject's curve is at most one half, or NaN if there is none."""
    _require_subjects(newdata)
    if isinstance(model.description.family, Lifetime | Duration):
        subjects, location, scale, error = _log_time(model, newdata, offset)
        return pd.Series(np.exp(location + scale * error.quantile(0.5)), subjects, name="median_survival")
    curves = survival_curves(model, newdata, None, offset)
    reached = curves.to_numpy() <= 0.5
    medians = np.where(reached.any(axis=0), curves.index.to_numpy()[reached.argmax(axis=0)], np.nan)
    return pd.Series(medians, curves.columns, name="median_survival")


def restricted_mean(model: Model, newdata: Data, horizon: Any, offset: Offsets | None) -> pd.Series:
    """The area under each subject's curve from 0 to the horizon."""
    _require_subjects(newdata)
    end = one_time(model, "horizon", horizon)
    if end <= 0:
        raise ValueError(f"horizon must be positive, but is {end:g}.")
    if isinstance(model.description.family, Lifetime | Duration):
        subjects, location, scale, error = _log_time(model, newdata, offset)
        areas, known = np.full(len(subjects), np.nan), np.isfinite(location + scale)
        if known.any():
            areas[known] = _smooth_areas(location[known], scale[known], error, end)
        return pd.Series(areas, subjects, name="rmst")
    jumps = survival_curves(model, None, None, None).index.to_numpy()
    if jumps.min() < 0:
        raise ValueError("rmst counts from 0, but some events have negative times. Count time from the start.")
    times = np.unique(np.r_[0, jumps[jumps < end], end])
    curves = survival_curves(model, newdata, times, offset)
    # The horizon has no width, but makes the area NaN if it is past the follow-up.
    widths = np.diff(times, append=end)
    return pd.Series(np.einsum("t,ts->s", widths, curves.to_numpy()), curves.columns, name="rmst")


def conditional_curves(
    model: Model, curves: pd.DataFrame, newdata: Data | None, given: Any, offset: Offsets | None
) -> pd.DataFrame:
    """The `curves` for subjects who have survived until `given`. They are 1 up to that time."""
    so_far = survival_curves(model, newdata, [one_time(model, "given", given)], offset).to_numpy()[0]
    so_far = np.where(so_far < np.finfo(float).tiny, np.nan, so_far)
    return pd.DataFrame(np.minimum(curves.to_numpy(), so_far) / so_far, curves.index, curves.columns)


def _require_subjects(newdata: Data | None) -> None:
    if newdata is None:
        raise ValueError("newdata is None. Give a table with a row for each subject.")


def one_time(model: Model, name: str, value: Any) -> float:
    """The user's argument `name` as one time in the model's units."""
    if value is None or np.ndim(value) or pd.isna(value) or value in (np.inf, -np.inf):
        raise ValueError(f"{name} must be one finite time, not {value!r}.")
    return float(asked_times(model, [value])[0][0])


def _log_time(
    model: Model, newdata: Data, offset: Offsets | None
) -> tuple[pd.Index, np.ndarray, np.ndarray, LogTimeError]:
    """The subjects, the location and scale of each one's log time, and the distribution of its standard error term."""
    family = model.description.family
    assert isinstance(family, Lifetime | Duration)
    error = family.error
    if isinstance(family, Duration):
        distribution = PredictedDistribution(model, newdata, offset)
        return distribution.index, distribution.f[0], np.exp(distribution.f[1]), error
    prediction = Prediction(model, newdata)
    location = prediction.link(offset)[0]
    return prediction.index, location, np.full(len(location), model.predictors.nuisance[0]), error


def _smooth_areas(location: np.ndarray, scale: np.ndarray, error: LogTimeError, end: float) -> np.ndarray:
    """The mean of min(T, end), as an integral over the error term, whose density has the same width for everybody."""
    from scipy.integrate import quad_vec

    z = (np.log(end) - location) / scale
    # Forty units below the mode, and 700 above it, no density has any mass left.
    middle = np.minimum(z, 0)
    starts, widths = np.array([middle - 40, middle]), np.array([np.full(len(z), 40), z.clip(0, 700)])
    log_size = np.minimum(location, np.log(end))  # taken out, so that one tolerance serves all subjects

    def integrand(share: float) -> np.ndarray:
        e = starts + share * widths
        return (widths * np.exp(location - log_size + scale * e - error.loss(e, 1))).sum(axis=0)

    with np.errstate(all="ignore"):
        early = quad_vec(integrand, 0, 1, epsabs=1e-11, epsrel=1e-11, norm="max", points=[0.01, 0.1])[0]
        return end * np.exp(-error.loss(z, 0)) + np.exp(log_size) * early
