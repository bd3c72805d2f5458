"""Survival curves and cumulative incidences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import limits
from ..data.arguments import require_time_type, times_or_numbers
from ..data.convert import restore
from ..data.rounding import snapped
from ..data.values import Factor, Level, as_vector, label, plain
from ..errors import DataError, listing, nearest, warn
from ..families.abilities import Baseline, SurvivalCurves
from ..families.competing_risks import CauseBaselines
from ..families.cox import FineGray
from ..families.distributions.durations import Duration
from ..families.family import as_columns
from ..formula.functions import Surv, interaction
from ..hints import Data, Offsets
from ..model.model import Model
from ..model.prediction import Prediction
from .distributions import PredictedDistribution
from .time_varying import departures, joined_baseline, varying_curves


def curve_family(model: Model) -> SurvivalCurves:
    """The model's family, or an error if that gives no survival curves."""
    family = model.description.family
    if not isinstance(family, SurvivalCurves):
        raise ValueError(f"{family} gives no survival curves. Use CoxPH(), Weibull(), Loglog() or Lognormal().")
    return family


def baseline_of(model: Model) -> Baseline:
    """The baseline of a model's survival curves: the one that was saved, or else that of the training rows."""
    if model.training_summary.baseline is not None:
        return model.training_summary.baseline
    training = model.needs_rows("The baseline at another number of steps")
    prediction, key = Prediction(model), model.description.response
    response: object = prediction.variables([key])[key]
    assert isinstance(response, Surv)
    times = as_vector(response.time if response.end is None else response.end, key)
    baseline = curve_family(model).baseline(training.outcome.y, times, as_columns(prediction.link()), training.weights)
    return joined_baseline(model, baseline) if model.description.time_varying else baseline


def survival_curves(
    model: Model, newdata: Data | None, times: ArrayLike | None, offset: Offsets | None
) -> pd.DataFrame:
    """The probability of having had no event, with a row per time and a column per subject."""
    if model.parameters:
        return _distribution_curves(model, newdata, times, offset)
    return pd.DataFrame(*_curves(model, newdata, times, offset, _survival))


def incidence_curves(
    model: Model, newdata: Data | None, times: ArrayLike | None, offset: Offsets | None
) -> dict[Level, pd.DataFrame]:
    """The probability of having failed from each cause that the model has, in the form of `survival_curves`."""
    family = model.description.family
    if isinstance(family, FineGray):
        return {family.cause: 1 - survival_curves(model, newdata, times, offset)}
    if not family.competing:
        raise ValueError(
            f"cumulative_incidence() is for CompetingRisks() and FineGray(), not {family}. Fit with one of those; or "
            "for a model of survival with one kind of event, use 1 - survival()."
        )
    values, index, subjects = _curves(model, newdata, times, offset, _incidences)
    return {
        cause: pd.DataFrame(own, index, subjects) for cause, own in zip(model.description.causes, values, strict=True)
    }


def position_of_cause(causes: Sequence[Level], cause: Any) -> int:
    """The position of the cause that the user means."""
    labels, text = list(map(label, causes)), label(plain(cause))
    if text not in labels:
        raise ValueError(f"The model has no cause {cause!r}. {nearest(text, labels)}")
    return labels.index(text)


def curves_at(model: Model, prediction: Prediction, rows: np.ndarray, f: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The survival curves of some rows of a prediction, whose link is f, in the shape (times, rows)."""
    subjects = _Subjects.of(prediction, baseline_of(model), rows, f)
    return subjects.ended(_survival, model, times)


def incidences_at(
    model: Model, prediction: Prediction, rows: np.ndarray, f: np.ndarray, times: np.ndarray, has_end: bool = True
) -> np.ndarray:
    """As `curves_at`, for the incidence of each cause. Without `has_end`, they stay level past the follow-up."""
    subjects = _Subjects.of(prediction, baseline_of(model), rows, f)
    return subjects.ended(_incidences, model, times) if has_end else _incidences(model, subjects, times)


@dataclass(frozen=True, eq=False)
class _Subjects:
    """All that the curves of some subjects depend on."""

    baseline: Baseline
    f: np.ndarray
    strata: np.ndarray
    departures: np.ndarray | None = None  # from f in each interval of the follow-up, if effects vary in time

    @classmethod
    def of(cls, prediction: Prediction, baseline: Baseline, rows: np.ndarray | slice, f: np.ndarray) -> "_Subjects":
        varying = departures(prediction)[:, rows] if prediction.description.time_varying else None
        return cls(baseline, f, strata_of(prediction, baseline)[rows], varying)

    def ended(self, quantity: "_Quantity", model: Model, times: np.ndarray) -> np.ndarray:
        """The quantity at these times, with NaN for a subject without a link and past the follow-up."""
        times = as_in_baseline(model, self.baseline, times)
        values = quantity(model, self, times)
        values[..., np.isnan(np.c_[self.f]).any(axis=1)] = np.nan
        if model.description.curves_end:
            values[..., self.baseline.is_past_follow_up(times, self.strata)] = np.nan
        return values


_Quantity = Callable[[Model, _Subjects, np.ndarray], np.ndarray]  # its last two axes are the times and the subjects


def _survival(model: Model, subjects: _Subjects, times: np.ndarray) -> np.ndarray:
    baseline, f, strata = subjects.baseline, subjects.f, subjects.strata
    if subjects.departures is not None:
        return varying_curves(baseline, model.description.cuts, times, f + subjects.departures, strata)
    return curve_family(model).survival(baseline, times, f, strata, model.predictors.nuisance)


def _incidences(model: Model, subjects: _Subjects, times: np.ndarray) -> np.ndarray:
    assert isinstance(subjects.baseline, CauseBaselines)
    return subjects.baseline.incidences(times, subjects.f, subjects.strata)


def _curves(
    model: Model, newdata: Data | None, times: ArrayLike | None, offset: Offsets | None, quantity: _Quantity
) -> tuple[np.ndarray, pd.Index, pd.Index]:
    """The values of a quantity, with the labels of its times and of its subjects."""
    family = curve_family(model)
    with np.errstate(all="ignore"):
        baseline, asked = baseline_of(model), times is not None
        times, time_type = asked_times(model, times) if asked else (np.unique(baseline.times), None)
        if baseline.times.min(initial=0) >= 0:
            refuse_negative_times(times)
        if newdata is not None:
            prediction = Prediction(model, newdata)
            labels = prediction.index
            subjects = _Subjects.of(prediction, baseline, slice(None), as_columns(prediction.link(offset)))
        elif offset is not None:
            raise ValueError("offset applies to the rows of newdata. Pass newdata too, or leave out offset.")
        else:
            labels = pd.Index(baseline.levels or ["reference"], name=", ".join(model.description.strata) or None)
            subjects = _Subjects(baseline, np.array([baseline.reference] * len(labels)), np.arange(len(labels)))
        check_size(len(times), subjects.f.size)
        values = subjects.ended(quantity, model, times)
    if asked and family.stepwise:
        at = as_in_baseline(model, baseline, times)
        _warn_of_late_times(baseline, at, subjects.strata, model.description.curves_end)
    return values, pd.Index(restore(times, time_type), name="time"), labels


def events_and_hazards(
    model: Model, prediction: Prediction, rows: np.ndarray, f: np.ndarray, response: Surv
) -> tuple[np.ndarray, np.ndarray]:
    """For some rows of a Cox model: whether each had its event, and its cumulative hazard while it was at risk.

    Both end with the follow-up of the training rows, beyond which the baseline says nothing.
    """
    baseline, hazards = baseline_of(model), np.zeros(len(rows))
    strata = strata_of(prediction, baseline)[rows]
    ends = as_in_baseline(model, baseline, np.asarray(response.time))
    starts = np.full(len(rows), -np.inf)
    if response.start is not None:
        starts = as_in_baseline(model, baseline, np.asarray(response.start))
    for stratum in np.unique(strata):
        own, subject = strata == stratum, (np.array([baseline.reference]), np.array([stratum]))
        later, earlier = (baseline.cumulative_hazard(times[own], *subject)[:, 0] for times in (ends, starts))
        hazards[own] = (later - earlier) * np.exp(f[own] - baseline.reference)
    assert isinstance(response.status, Factor)
    is_followed = True if baseline.ends is None else ends <= baseline.ends[strata]
    return (response.status.codes == 1) & is_followed, hazards


def _distribution_curves(
    model: Model, newdata: Data | None, times: ArrayLike | None, offset: Offsets | None
) -> pd.DataFrame:
    """The survival curves of a distributional model."""
    if not isinstance(family := model.description.family, Duration):
        raise ValueError(f"{family} gives no survival curves. Use WeibullLSS(), LogLogLSS() or LogNormalLSS().")
    if newdata is None and offset is not None:
        raise ValueError("offset applies to the rows of newdata. Pass newdata too, or leave out offset.")
    if times is None:
        model.needs_rows("A default for times")
        times = np.linspace(0, PredictedDistribution(model, None).observed()[0].max(), 101)
    grid, time_type = asked_times(model, times)
    refuse_negative_times(grid)
    distribution, index = PredictedDistribution(model, newdata, offset), pd.Index(restore(grid, time_type), name="time")
    check_size(len(grid), 1 if newdata is None else len(distribution.index))
    with np.errstate(all="ignore"):
        if newdata is not None:
            return pd.DataFrame(
                distribution.of_law(lambda law: law.sf(grid[:, None]), width=len(grid)), index, distribution.index
            )
        theta = distribution.family.natural(np.average(distribution.f, 1, distribution.weights)[:, None])
        return pd.DataFrame(distribution.family.law(theta).sf(grid[:, None]), index, ["reference"])


def asked_times(model: Model, given: ArrayLike | None) -> tuple[np.ndarray, str | None]:
    """The user's times as numbers, and their time type if they were given as durations or dates."""
    times, time_type = times_or_numbers("times", given)
    response = model.description.response
    if time_type and not model.description.recipe.time_type(response):
        raise DataError(
            f"times holds {time_type}s, but the model's times are plain numbers. Give numbers in their units."
        )
    if time_type:
        require_time_type("times", given, response, model.description.recipe.time_type(response))
    return times, time_type


def refuse_negative_times(times: np.ndarray) -> None:
    """Refuse times before the start of the follow-up."""
    if (times < 0).any():
        raise ValueError(f"times cannot be negative, but hold {times.min():g}.")


def check_size(times: int, subjects: int) -> None:
    """Refuse curves at so many times for so many subjects if they would take too much memory."""
    if times * subjects > limits.CURVES:
        raise DataError(
            f"Curves at {times:,} times for {subjects:,} subjects would take {times * subjects / 2**27:.1f} GiB. "
            "Ask for a few with times=, or pass fewer rows."
        )


def as_in_baseline(model: Model, baseline: Baseline, times: np.ndarray) -> np.ndarray:
    """The times, moved onto those of the baseline from which they differ by rounding alone.

    Otherwise a time could fall before its jump, or past the follow-up, as it still does in files before format 3.
    """
    if baseline.ends is None or not model.description.curves_end:
        return times
    return snapped(times, np.r_[baseline.times, baseline.ends])


def _warn_of_late_times(baseline: Baseline, times: np.ndarray, strata: np.ndarray, curves_end: bool) -> None:
    """Warn of times past the follow-up. A file of format 1 knows only the last event."""
    end = baseline.times.max() if baseline.ends is None else baseline.ends[strata[strata >= 0]].min(initial=np.inf)
    if late := np.count_nonzero(times > end):
        warn(
            f"{late} of the times lie beyond the follow-up, which ends at {end:g}. The data say nothing there, and the "
            f"curves {'are NaN' if curves_end else 'repeat their last value'}. A model such as Weibull() extrapolates."
        )


def strata_of(prediction: Prediction, baseline: Baseline) -> np.ndarray:
    """Each new row's stratum, or -1 if that is missing."""
    if baseline.levels is None:
        return np.zeros(len(prediction.index), int)
    keys = prediction.description.strata
    values = prediction.variables(keys)
    factor = interaction(*(values[key] for key in keys))
    codes = factor.codes_in(baseline.levels)
    if unseen := factor[(codes < 0) & (factor.codes >= 0)].trimmed().labels:
        raise DataError(
            f"The strata {listing(unseen)} of {listing(keys)} were not in the training data, so they have no "
            f"baseline hazard. {nearest(unseen[0], map(label, baseline.levels))}"
        )
    return codes
