"""From a model and rows with a response to the `ScoredPredictions` that suit its family."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..data.source import Source
from ..data.values import Factor, label
from ..errors import warn
from ..families.abilities import SurvivalCurves
from ..families.distributions.laws import DensityOnly
from ..families.family import NO_NUISANCE, as_columns
from ..families.risk_sets import Times
from ..families.shares import Shares
from ..formula.functions import Surv
from ..hints import Data, Offsets, PerRow
from ..inspection.distributions import PredictedDistribution
from ..inspection.survival import asked_times, baseline_of, check_size, curves_at, incidences_at
from ..inspection.time_varying import departures
from ..model.model import Model
from ..model.observed import Observed
from ..model.prediction import Prediction
from .losses import loss_of, loss_on_episodes
from .observed_and_predicted import (
    AmountDistributionPredictions,
    AmountPredictions,
    ClassPredictions,
    DistributionPredictions,
    NumberPredictions,
    QuantilePredictions,
    ScoredPredictions,
)
from .survival_scores import CausePredictions, IntervalPredictions, SurvivalPredictions


@dataclass(frozen=True, eq=False)
class TestRows:
    """The rows to score: new ones, or else the training rows."""

    newdata: Data | None = None
    weights: PerRow | None = None
    offset: Offsets | None = None
    unseen: str | None = None
    times: ArrayLike | None = None
    groups: PerRow | None = None


def groups_of_new_rows(model: Model, source: Source, given: PerRow | None, name: str = "The model") -> PerRow | None:
    """The groups that are given, or else the model's own column of groups. If that is lacking, it warns."""
    groups = model.description.argument_for("groups", given, source)
    had_groups = "groups" in model.description.argument_columns or (
        model.training is not None and model.training.rows.groups is not None
    )
    if groups is None and had_groups:
        warn(f"{name} was fitted with groups, but these rows count as independent. Give groups.")
    return groups


def observed_and_predicted(model: Model, test: TestRows) -> ScoredPredictions:
    """What was observed in some rows, beside what the model predicts for them."""
    with np.errstate(all="ignore"):
        return _of_distribution(model, test) if model.parameters else _of_model(model, test)


def _of_model(model: Model, test: TestRows) -> ScoredPredictions:
    prediction, s = Prediction(model, test.newdata, test.unseen), model.predictors.nuisance
    f = prediction.link(test.offset)
    seen = Observed.of(prediction, test.weights, ~np.isnan(f).any(axis=0))
    loss, losses = loss_of(seen, f[:, seen.rows], s)
    if model.description.time_varying and not np.isnan(loss):  # it is NaN without events
        loss, losses = loss_on_episodes(seen, (f + departures(prediction))[:, seen.rows])
    scored = _of_response(prediction, seen, as_columns(f[:, seen.rows]), loss, test)
    return replace(scored, rows=seen.rows, losses=losses)


def _of_response(
    prediction: Prediction, seen: Observed, f: np.ndarray, loss: float, test: TestRows
) -> ScoredPredictions:
    model, w = prediction.model, seen.w
    family, s = model.description.family, model.predictors.nuisance
    if isinstance(seen.response, Surv):
        return _of_survival(prediction, seen, f, loss, test) if family.ranks_times else ScoredPredictions(w, loss)
    _refuse_times(test)
    if isinstance(family, Shares):
        return _of_classes(model, replace(seen, response=np.c_[seen.response, 1 - np.asarray(seen.response)]), f, loss)
    if isinstance(seen.response, Factor) or seen.response.ndim == 2:
        return _of_classes(model, seen, f, loss)
    if family.quantiles:
        return QuantilePredictions(w, loss, seen.response, f, family.quantiles)
    glm, mean = family.glm(s), family.expected(f, s)
    deviance = None if glm is None else glm.resid_dev(seen.response, mean) ** 2
    if family.has_totals:
        exposure = exposure_of(prediction, seen, test)
        return AmountPredictions(w, loss, deviance, None, y=seen.response, predicted=mean, exposure=exposure)
    return NumberPredictions(w, loss, seen.response, mean, deviance, family.quantile)


def _of_classes(model: Model, seen: Observed, f: np.ndarray, loss: float) -> ScoredPredictions:
    family, s, response = model.description.family, model.predictors.nuisance, seen.response
    if isinstance(response, Factor):
        labels, counts = tuple(response.labels), np.eye(len(response.levels))[response.codes]
    elif np.shape(response)[1:] == (2,) and family.has_probabilities:  # type: ignore[arg-type]
        labels, counts = ("failure", "success"), np.asarray(response)[:, ::-1]
    else:
        return ScoredPredictions(seen.w, loss)
    rating = family.mean(f, s)
    if rating.ndim == 1 and len(labels) > 2:
        return ScoredPredictions(seen.w, loss)
    predicted = family.classify(f, s) if family.has_probabilities else (f > 0).astype(int)
    rating = rating if rating.ndim == 2 else np.column_stack([1 - rating, rating])
    return ClassPredictions(seen.w, loss, counts, rating, family.has_probabilities, predicted, labels)


def _of_survival(
    prediction: Prediction, seen: Observed, f: np.ndarray, loss: float, test: TestRows
) -> ScoredPredictions:
    model, description = prediction.model, prediction.description
    family, times = description.family, times_of(model, test, len(seen.w))
    if len(times) and not isinstance(family, SurvivalCurves):
        raise ValueError(f"{family} gives no survival curves, and so no Brier score. Leave out times.")
    if description.causes:
        return _of_causes(prediction, seen, f, loss, times)
    risk = family.ranks_times * f[:, None]
    if description.time_varying:
        risk = risk + departures(prediction)[:, seen.rows].T
    curves = curves_at(model, prediction, seen.rows, f, times).T if len(times) else np.empty((len(f), 0))
    return _of_times(seen, loss, risk, times, curves)


def _of_times(
    seen: Observed, loss: float, risk: np.ndarray, times: np.ndarray, curves: np.ndarray
) -> SurvivalPredictions | IntervalPredictions:
    response, n = seen.response, len(seen.w)
    assert isinstance(response, Surv) and isinstance(response.status, Factor)
    time, event = np.asarray(response.time), response.status.codes > 0
    competing, stratum = np.zeros(n, bool), np.zeros(n, np.int64)
    if response.end is not None:
        if len(times):
            raise ValueError(
                "Scores and calibration at a time need the times of the events, and not intervals. "
                "Use score() without times, and plot_diagnostics()."
            )
        return IntervalPredictions(seen.w, loss, time, np.where(event, np.asarray(response.end), np.inf), risk)
    if isinstance(y := seen.outcome().y, Times):
        event, stratum = y.event[:n] > 0, y.stratum[:n]
        competing = competing if y.competing is None else y.competing[:n]
    entry, cuts = None if response.start is None else np.asarray(response.start), tuple(seen.description.cuts)
    return SurvivalPredictions(seen.w, loss, time, event, competing, entry, stratum, risk, tuple(times), curves, cuts)


def _of_causes(
    prediction: Prediction, seen: Observed, f: np.ndarray, loss: float, times: np.ndarray
) -> CausePredictions:
    """Each cause is scored by its incidence, and rows are ordered by that at the median time of the training events."""
    model, n = prediction.model, len(f)
    incidences = incidences_at(model, prediction, seen.rows, f, times)
    middle = np.median(baseline_of(model).times, keepdims=True)
    risks = incidences_at(model, prediction, seen.rows, f, middle, has_end=False)
    any_cause, by_cause = _of_times(seen, loss, f, times, f), {}
    assert isinstance(any_cause, SurvivalPredictions)
    for cause, own, risk, curves in zip(
        seen.description.causes, seen.outcome().y.causes, risks, incidences, strict=True
    ):
        event = own[:n] > 0
        by_cause[label(cause)] = replace(
            any_cause, event=event, competing=any_cause.event & ~event, risk=risk.T, curves=1 - curves.T
        )
    return CausePredictions(seen.w, loss, by_cause)


def _of_distribution(model: Model, test: TestRows) -> ScoredPredictions:
    distribution = PredictedDistribution(model, test.newdata, test.offset, test.unseen)
    log_score = -distribution.log_density()
    seen = Observed.of(distribution.prediction, test.weights, ~np.isnan(log_score))
    scored, log_score = _of_law(distribution, seen, log_score[seen.rows], test), log_score[seen.rows]
    return replace(scored, rows=seen.rows, losses=log_score + scored.loss - scored.mean_of(log_score))


def _of_law(
    distribution: PredictedDistribution, seen: Observed, log_score: np.ndarray, test: TestRows
) -> ScoredPredictions:
    model, law = distribution.prediction.model, distribution.family.law(distribution.theta[:, seen.rows])
    if isinstance(seen.response, Surv):
        times, loss = times_of(model, test, len(seen.w)), loss_of(seen, distribution.f[:, seen.rows], NO_NUISANCE)[0]
        scored = _of_times(seen, loss, -law.ppf(np.array(0.5))[:, None], times, law.sf(times[:, None]).T)
        return replace(scored, log_score=log_score)
    _refuse_times(test)
    loss, y = float(np.average(log_score, weights=seen.w)), np.asarray(seen.response)
    if isinstance(law, DensityOnly):
        return DistributionPredictions(seen.w, loss, log_score, None, None)
    lower, upper = law.ppf(np.array([[0.05], [0.95]]))
    wanted = np.full(len(distribution.index), np.nan)
    wanted[seen.rows] = y
    by_row = log_score, distribution.crps_at(wanted)[seen.rows], (lower <= y) & (y <= upper)
    if distribution.family.has_totals:
        exposure = exposure_of(distribution.prediction, seen, test)
        return AmountDistributionPredictions(seen.w, loss, *by_row, y=y, predicted=law.mean(), exposure=exposure)
    return DistributionPredictions(seen.w, loss, *by_row)


def exposure_of(prediction: Prediction, seen: Observed, test: TestRows) -> np.ndarray:
    """The exposure of the observed rows: their weight, times exp(offset) under a log link."""
    return seen.w * prediction.description.family.exposure(prediction.offset(test.offset)[0, seen.rows])


def times_of(model: Model, test: TestRows, subjects: int) -> np.ndarray:
    """The sorted times at which survival curves are scored. Too many for so many subjects are refused."""
    times = np.empty(0) if test.times is None else np.unique(asked_times(model, test.times)[0])
    check_size(len(times), subjects)
    return times


def _refuse_times(test: TestRows) -> None:
    if test.times is not None:
        raise ValueError("times applies only to survival models. Leave it out.")
