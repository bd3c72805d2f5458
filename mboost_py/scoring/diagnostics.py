"""The tables behind the plots that check a model: calibration and diagnostics."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import DataError, warn
from ..families.censoring import aalen_johansen, at_risk
from ..families.cox import PartialLikelihood
from ..families.family import weighted_quantile
from ..hints import Seed
from ..inspection.distributions import PredictedDistribution
from ..inspection.residuals import NoSuchResiduals, Residuals
from ..model.model import Model
from ..special import ndtri
from .observed_and_predicted import ClassPredictions, NumberPredictions, QuantilePredictions
from .scored_rows import TestRows, observed_and_predicted
from .survival_scores import CausePredictions, IntervalPredictions, SurvivalPredictions

_Z = 1.96
_COLUMNS = ["predicted", "observed", "lower", "upper", "rows"]


class Scatter(NamedTuple):
    """Points, and what they should lie along: a level, or else the diagonal."""

    x: pd.Series
    y: pd.Series
    level: float | None
    smoothed: bool


def calibration(model: Model, test: TestRows) -> tuple[dict[str, pd.DataFrame], str]:
    """The calibration tables, one for each class or quantile or just one, and the name of what is predicted."""
    scored = observed_and_predicted(model, test)
    if isinstance(scored, IntervalPredictions):
        raise ValueError("Calibration needs the times of the events, and not intervals. Use the quantile residuals.")
    if isinstance(scored, SurvivalPredictions | CausePredictions):
        by_cause = scored.by_cause if isinstance(scored, CausePredictions) else {"": scored}
        if len(times := next(iter(by_cause.values())).times) != 1:
            raise ValueError("The calibration of a survival model is assessed at a single time. Give time=.")
        return {
            cause: _by_survival(own) for cause, own in by_cause.items()
        }, f"probability of the event by {times[0]:g}"
    if isinstance(scored, ClassPredictions) and scored.are_probabilities:
        shown = [1] if len(scored.labels) == 2 else range(len(scored.labels))
        tables = {
            scored.labels[k]: _by_share(scored.rating[:, k], scored.counts[:, k], scored.counts.sum(axis=1), scored.w)
            for k in shown
        }
        return tables, "probability" if len(tables) > 1 else f"probability of {scored.labels[1]}"
    if isinstance(scored, QuantilePredictions):
        return {name: _by_number(own) for name, own in scored.one_by_one().items()}, "quantile"
    is_count = not model.parameters and model.description.family.counts_events
    if model.parameters:
        distribution = PredictedDistribution(model, test.newdata, test.offset, test.unseen)
        y, median = distribution.observed()[0], distribution.quantiles(np.array([0.5]))[0]
        is_count = distribution.family.law(distribution.theta).on_integers
        predicted = distribution.moment("mean") if is_count else median
        rows = ~np.isnan(y + predicted) & (distribution.weights > 0)
        scored = NumberPredictions(
            distribution.weights[rows], 0, y[rows], predicted[rows], None, None if is_count else 0.5
        )
    if not isinstance(scored, NumberPredictions):
        raise ValueError(
            f"{model.description.family} predicts nothing on the scale of the response, so it has no calibration."
        )
    return {"": _by_number(scored, is_count)}, "mean" if scored.tau is None else f"{100 * scored.tau:g}% quantile"


def diagnostics(model: Model, seed: Seed) -> list[Scatter]:
    """The panels that check a model against its training rows."""
    if model.parameters:
        return _of_distribution(model, seed)
    residuals = Residuals(model)
    if isinstance(residuals.family, PartialLikelihood):
        return _hazards_over_time(residuals)
    if residuals.f.ndim > 1:
        raise ValueError(f"{residuals.family} has no single residual for each row. Use plot_calibration().")
    try:
        kind, values = "quantile", residuals.of_type("quantile", seed)
    except NoSuchResiduals:
        kind = "deviance" if residuals.family.glm(residuals.s) is not None else "gradient"
        values = residuals.of_type(kind, seed)
    scatters = _of_residuals(residuals.f, "predictor", values, kind, residuals.w > 0)
    mean = residuals.family.expected(residuals.f, residuals.s)
    try:
        y = residuals.observed()[0]
    except NoSuchResiduals:
        return scatters
    return scatters + ([_against_prediction(mean, "predicted", y, residuals.w > 0)] if mean.ndim == 1 else [])


def _of_distribution(model: Model, seed: Seed) -> list[Scatter]:
    distribution = PredictedDistribution(model, None)
    (y, event), median, used = (
        distribution.observed(),
        distribution.quantiles(np.array([0.5]))[0],
        distribution.weights > 0,
    )
    scatters = _of_residuals(median, "predicted median", distribution.residuals(seed), "quantile", used)
    is_exact = used & (event == 1)  # times within intervals may have none
    return scatters + ([_against_prediction(median, "predicted median", y, is_exact)] if is_exact.any() else [])


def _of_residuals(fit: np.ndarray, name: str, values: np.ndarray, kind: str, rows: np.ndarray) -> list[Scatter]:
    """The residuals against the fitted values, and against normal quantiles."""
    residuals = pd.Series(values[rows], name=f"{kind} residual")
    normal = ndtri((np.arange(len(residuals)) + 0.5) / len(residuals))
    if kind != "quantile":  # which are not meant to be standard
        normal = residuals.mean() + residuals.std() * normal
    ranked = Scatter(pd.Series(normal, name="normal quantile"), residuals.sort_values(), None, False)
    return [Scatter(pd.Series(fit[rows], name=name), residuals, 0.0, True), ranked]


def _against_prediction(predicted: np.ndarray, name: str, y: np.ndarray, rows: np.ndarray) -> Scatter:
    return Scatter(pd.Series(predicted[rows], name=name), pd.Series(y[rows], name="observed"), None, True)


def _hazards_over_time(residuals: Residuals, most: int = 12) -> list[Scatter]:
    """Scaled Schoenfeld residuals (Grambsch & Therneau 1994), whose mean is the coefficient at that time."""
    with np.errstate(all="ignore"):
        table, coefficients = residuals.schoenfeld()
    w, r = residuals.w[table.index], table.to_numpy()
    scale = np.sqrt(w @ r**2).clip(np.finfo(float).tiny)
    scaled = coefficients + w.sum() * (r / scale) @ np.linalg.pinv((r / scale).T * w @ (r / scale), 1e-10) / scale
    time = pd.Series(residuals.training.outcome.y.exit[table.index], name="time")
    largest = np.sort(np.argsort(-np.abs(coefficients) * scale, kind="stable")[:most])
    return [Scatter(time, pd.Series(scaled[:, k], name=table.columns[k]), coefficients[k], True) for k in largest]


def _bins(predicted: np.ndarray, per_bin: int = 20) -> list[np.ndarray]:
    """The rows in each of up to ten bins of about equal size. Equal predictions share a bin."""
    edges = np.quantile(predicted, np.linspace(0, 1, np.clip(len(predicted) // per_bin, 2, 10) + 1)[1:-1])
    codes = np.searchsorted(edges, predicted)
    return [np.flatnonzero(codes == code) for code in np.unique(codes)]


def _cases(w: np.ndarray) -> float:
    """The number of observations: the sum of whole weights, and else Kish's effective sample size."""
    return float(w.sum() ** 2 / (w @ w) if (w % 1).any() else w.sum())


def _wilson(share: float, n: float) -> tuple[float, float]:
    """Wilson's interval for a share of n observations. Without any, it is all of 0 to 1."""
    from statsmodels.stats.proportion import proportion_confint

    lower, upper = proportion_confint(share * n, n, method="wilson") if n else (0, 1)
    return float(np.clip(lower, 0, share)), float(np.clip(upper, share, 1))


def _by_share(p: np.ndarray, hits: np.ndarray, trials: np.ndarray, w: np.ndarray) -> pd.DataFrame:
    """The predicted probability and the observed share in each bin, with Wilson's interval."""
    table = []
    for rows in _bins(p):
        if total := w[rows] @ trials[rows]:
            share, n = w[rows] @ hits[rows] / total, _cases(w[rows]) * total / w[rows].sum()
            predicted = w[rows] * trials[rows] @ p[rows] / total
            table.append([predicted, share, *_wilson(share, n), len(rows)])
    return pd.DataFrame(table, columns=_COLUMNS)


def _by_number(scored: NumberPredictions, is_count: bool = False) -> pd.DataFrame:
    """The predicted and the observed mean or quantile in each bin, with a normal interval.

    Counts that are all 0 have no spread to go by, so they get the score interval of a Poisson mean.
    """
    table = []
    for rows in _bins(scored.predicted):
        w, y, predicted = scored.w[rows], scored.y[rows], scored.predicted[rows]
        centre, n = np.average(predicted, weights=w), _cases(w)
        if is_count and not y.any():
            table.append([centre, 0.0, 0.0, _Z**2 / w.sum(), len(rows)])
        elif scored.tau is None:
            observed = np.average(y, weights=w)
            half_width = _Z * np.sqrt(np.average((y - predicted + centre - observed) ** 2, weights=w) / max(n - 1, 1))
            table.append([centre, observed, observed - half_width, observed + half_width, len(rows)])
        else:
            shares = scored.tau + np.array([0, -1, 1]) * _Z * np.sqrt(scored.tau * (1 - scored.tau) / n)
            quantiles = (centre + weighted_quantile(w, y - predicted, q) for q in shares.clip(0, 1))
            table.append([centre, *quantiles, len(rows)])
    return pd.DataFrame(table, columns=_COLUMNS)


def _by_survival(scored: SurvivalPredictions) -> pd.DataFrame:
    """The predicted and the observed cumulative incidence in each bin, with Wilson's interval."""
    (time,), predicted, table = scored.times, 1 - scored.curves[:, 0], []
    if time > scored.time.max():
        raise DataError(f"The time {time:g} is past the follow-up, which ends at {scored.time.max():g}.")
    known = np.flatnonzero(~np.isnan(predicted))
    if not len(known):
        raise DataError(f"The time {time:g} is past the follow-up of the training rows. Choose an earlier one.")
    if left := len(predicted) - len(known):
        warn(
            f"Left out {left} of the {len(predicted)} rows, whose strata were not followed until {time:g} in training."
        )
    for rows in (known[part] for part in _bins(predicted[known], 40)):
        w, event, entry = scored.w[rows], scored.event[rows], None if scored.entry is None else scored.entry[rows]
        sample = scored.time[rows], entry, event, event | scored.competing[rows]
        observed = min(aalen_johansen(*sample, w, time)[0], 1)
        limits = _wilson(observed, _uncensored_worth(*sample, time) * _cases(w) / len(w))
        table.append([np.average(predicted[rows], weights=w), observed, *limits, len(rows)])
    return pd.DataFrame(table, columns=_COLUMNS)


def _uncensored_worth(
    time: np.ndarray, entry: np.ndarray | None, event: np.ndarray, fails: np.ndarray, until: float
) -> float:
    """The number of uncensored rows whose share of events would be as precise as the cumulative incidence of these.

    An incidence of 0 or 1 has no standard error. Then the rows count whose outcome is known at that time.
    """
    ones = np.ones(len(time))
    incidence, error = aalen_johansen(time, entry, event, fails, ones, until)
    if 0 < incidence < 1 - 1e-9:
        return incidence * (1 - incidence) / error**2
    return float(np.count_nonzero(fails & (time < until)) + at_risk(time, entry, ones, np.array([until]))[0])
