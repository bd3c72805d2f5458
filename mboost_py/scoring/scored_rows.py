"""From a model and rows with a response to the `ScoredPredictions` that suit its family."""

from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..data.values import Factor
from ..engines.episodes import Episodes
from ..errors import DataError
from ..families.abilities import SurvivalCurves
from ..families.cox import PartialLikelihood
from ..families.distributions.laws import DensityOnly
from ..families.family import as_columns
from ..families.risk_sets import Times
from ..families.shares import Shares
from ..formula.functions import Surv
from ..hints import Data, Offsets, PerRow
from ..inspection.distributions import PredictedDistribution
from ..inspection.survival import asked_times, check_size, curves_at
from ..inspection.time_varying import departures
from ..model.model import Model
from ..model.observed import Observed
from ..model.prediction import Prediction
from .observed_and_predicted import (
    ClassPredictions,
    DistributionPredictions,
    NumberPredictions,
    ScoredPredictions,
    SurvivalPredictions,
    undefined,
)
from .time_varying import VaryingPredictions


@dataclass(frozen=True, eq=False)
class TestRows:
    """The rows to judge by: new ones, or else the training rows."""

    newdata: Data | None = None
    weights: PerRow | None = None
    offset: Offsets | None = None
    unseen: str | None = None
    times: ArrayLike | None = None


def observed_and_predicted(model: Model, test: TestRows) -> ScoredPredictions:
    """What was observed in some rows, beside what the model predicts for them."""
    with np.errstate(all="ignore"):
        return _of_distribution(model, test) if model.parameters else _of_model(model, test)


def _of_model(model: Model, test: TestRows) -> ScoredPredictions:
    family, s = model.description.family, model.predictors.nuisance
    prediction = Prediction(model, test.newdata, test.unseen)
    f = prediction.link(test.offset)
    seen = Observed.of(prediction, test.weights, ~np.isnan(f).any(axis=0))
    f, w, loss = as_columns(f[:, seen.rows]), seen.w, _loss(seen, f[:, seen.rows], s)
    if isinstance(seen.response, Surv):
        if not family.ranks_times:
            return ScoredPredictions(w, loss)
        times = times_of(model, test, len(w))
        if len(times) and not isinstance(family, SurvivalCurves):
            raise ValueError(f"{family} gives no survival curves, and so no Brier score. Leave out times.")
        curves = curves_at(model, prediction, seen.rows, f, times).T if len(times) else np.empty((len(w), 0))
        scored = _of_times(seen, loss, family.ranks_times * f, times, curves)
        return (
            _over_time(scored, seen, f + departures(prediction)[:, seen.rows], s)
            if model.description.time_varying
            else scored
        )
    _refuse_times(test)
    if isinstance(family, Shares):
        return _of_classes(model, replace(seen, response=np.c_[seen.response, 1 - np.asarray(seen.response)]), f, loss)
    if isinstance(seen.response, Factor) or seen.response.ndim == 2:
        return _of_classes(model, seen, f, loss)
    glm, mean = family.glm(s), family.expected(f, s)
    deviance = None if glm is None else glm.resid_dev(seen.response, mean) ** 2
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


def _of_times(
    seen: Observed, loss: float, risk: np.ndarray, times: np.ndarray, curves: np.ndarray
) -> SurvivalPredictions:
    rows = _survival_rows(seen)
    if len(times) and rows.entry is not None:
        raise DataError("The Brier score is not defined here for late entry. Leave out times.")
    event, competing = rows.event == 1, np.asarray(rows.competing)
    return SurvivalPredictions(
        seen.w, loss, rows.exit, event, competing, rows.entry, rows.stratum, risk, tuple(times), curves
    )


def _over_time(scored: SurvivalPredictions, seen: Observed, f: np.ndarray, s: np.ndarray) -> VaryingPredictions:
    """The predictions of a model with tv() terms, whose link f has a row for each interval."""
    family, cuts, loss = seen.description.family, seen.description.cuts, scored.loss
    if not np.isnan(loss):  # as it is without events
        episodes = Episodes.of(seen.outcome().y, cuts)
        w, link = seen.padded(seen.w)[episodes.subjects], seen.padded(f)[episodes.intervals, episodes.subjects]
        loss = family.risk(family.weighted(episodes.y, w), link, w, s) / seen.w.sum()
    given = asdict(replace(scored, loss=loss))
    return VaryingPredictions(**given, cuts=cuts, risks=f)


def _survival_rows(seen: Observed) -> Times:
    response, n = seen.response, len(seen.w)
    assert isinstance(response, Surv) and isinstance(response.status, Factor)
    if not isinstance(seen.description.family, PartialLikelihood):
        return Times(None, np.asarray(response.time), response.status.codes, np.zeros(n, bool))
    y = seen.outcome().y
    competing = np.zeros(n, bool) if y.competing is None else y.competing[:n]
    return Times(
        None if y.entry is None else y.entry[:n], y.exit[:n], y.event[:n], competing, y.strata and y.strata[:n]
    )


def _of_distribution(model: Model, test: TestRows) -> ScoredPredictions:
    distribution = PredictedDistribution(model, test.newdata, test.offset, test.unseen)
    log_score = -distribution.log_density()
    seen = Observed.of(distribution.prediction, test.weights, ~np.isnan(log_score))
    law, log_score = distribution.family.law(distribution.theta[:, seen.rows]), log_score[seen.rows]
    if isinstance(seen.response, Surv):
        times, loss = times_of(model, test, len(seen.w)), _loss(seen, distribution.f[:, seen.rows], np.empty(0))
        scored = _of_times(seen, loss, -law.ppf(np.array(0.5)), times, law.sf(times[:, None]).T)
        return replace(scored, log_score=log_score)
    _refuse_times(test)
    loss, y = float(np.average(log_score, weights=seen.w)), np.asarray(seen.response)
    if isinstance(law, DensityOnly):
        return DistributionPredictions(seen.w, loss, log_score, None, None)
    lower, upper = law.ppf(np.array([[0.05], [0.95]]))
    wanted = np.full(len(distribution.index), np.nan)
    wanted[seen.rows] = y
    return DistributionPredictions(
        seen.w, loss, log_score, distribution.crps_at(wanted)[seen.rows], (lower <= y) & (y <= upper)
    )


def _loss(seen: Observed, f: np.ndarray, s: np.ndarray) -> float:
    """The family's loss per unit of weight at the predictors f and the nuisance parameters s."""
    family, outcome = seen.description.family, seen.outcome()
    w, f = seen.padded(seen.w), as_columns(seen.padded(f))
    try:
        risk = family.risk(family.weighted(outcome.y, w), f, w, s)
    except DataError as error:
        return undefined("loss", str(error).rstrip("."))
    return risk if family.risk_is_mean else risk / w.sum()


def times_of(model: Model, test: TestRows, subjects: int) -> np.ndarray:
    """The sorted times at which survival curves are scored. Too many for so many subjects are refused."""
    times = np.empty(0) if test.times is None else np.unique(asked_times(model, test.times)[0])
    check_size(len(times), subjects)
    return times


def _refuse_times(test: TestRows) -> None:
    if test.times is not None:
        raise ValueError("times belongs to models of survival. Leave it out.")
