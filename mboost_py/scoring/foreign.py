"""Predictions from another package, set beside the responses that one of our models has read."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.values import label
from ..errors import DataError, listing, silenced, warn
from ..model.model import Model
from .observed_and_predicted import (
    ClassPredictions,
    NumberPredictions,
    QuantilePredictions,
    RankedPredictions,
    ScoredPredictions,
)
from .survival_scores import IntervalPredictions, SurvivalPredictions

TEMPLATES = (NumberPredictions, QuantilePredictions, ClassPredictions, SurvivalPredictions, IntervalPredictions)
_CLEAR = 3.0  # standard errors


def as_table(name: str, given: object) -> pd.DataFrame:
    """The predictions as a table of floats."""
    try:
        table = pd.DataFrame(given if isinstance(given, pd.Series | pd.DataFrame) else np.asarray(given)).astype(float)
    except (TypeError, ValueError):
        raise DataError(f"The predictions {name!r} must be numbers. For classes, give probabilities.") from None
    if np.isinf(table.to_numpy()).any():
        raise DataError(f"Some of the predictions {name!r} are infinite. Correct them, or set them to NaN.")
    return table


def in_place_of(
    template: ScoredPredictions, model: Model, name: str, table: pd.DataFrame, is_vector: bool, times: ArrayLike | None
) -> ScoredPredictions:
    """The rows of a model's `template`, with the predictions in a table that has a row for each. They have no loss."""
    scored = replace(template, loss=np.nan, losses=None)
    if isinstance(scored, NumberPredictions):
        family, predicted = model.description.family, _column(name, table)
        glm = family.glm(model.predictors.nuisance)
        has_deviance = glm is not None and not (predicted < family.least).any()
        with np.errstate(all="ignore"):
            deviance = glm.resid_dev(scored.y, predicted) ** 2 if has_deviance else None
        scored = replace(scored, predicted=predicted, deviance=deviance)
    elif isinstance(scored, QuantilePredictions):
        scored = replace(scored, predicted=_quantiles(name, table, scored.quantiles))
    elif isinstance(scored, ClassPredictions):
        p = _probabilities(name, table, scored.labels)
        scored = replace(scored, rating=p, are_probabilities=True, predicted=p.argmax(axis=1))
    elif isinstance(scored, SurvivalPredictions):
        scored = _of_survival(replace(scored, log_score=None, cuts=()), name, table, is_vector, times)
    else:
        assert isinstance(scored, IntervalPredictions)
        scored = replace(scored, risk=_column(name, table)[:, None], log_score=None)
    if isinstance(scored, RankedPredictions) and scored.ranks is not None:
        scored = replace(scored, ranks=scored.ratings)
    _warn_if_reversed(name, scored, table)
    return scored


def _warn_if_reversed(name: str, scored: ScoredPredictions, table: pd.DataFrame) -> None:
    """Warn if the predictions rank the rows clearly worse than chance, and say how they were read."""
    if isinstance(scored, ClassPredictions):
        cases = scored.counts.sum(axis=0)
        score, events = "auc", cases.sum() - cases.max()
        reading = f"the probability of {scored.labels[-1]!r}. Give that of this class"
        if table.shape[1] > 1:
            reading = f"the probabilities of {listing(scored.labels)}, by name or else in that order. Check the columns"
    elif isinstance(scored, SurvivalPredictions | IntervalPredictions):
        score, events = (
            "c_index",
            (scored.event if isinstance(scored, SurvivalPredictions) else scored.upper < np.inf).sum(),
        )
        reading = "a risk score, in which larger means sooner. Reverse its sign"
        if isinstance(scored, SurvivalPredictions) and scored.times:
            reading = "survival probabilities. Subtract risks from 1"
    else:
        return
    with silenced():  # the comparison itself warns of undefined scores
        value = scored.scores()[score]
    # By chance, the variance of either score is at most about 1 / (6 events).
    if (0.5 - value) * np.sqrt(6 * events) > _CLEAR:
        warn(
            f"The predictions {name!r} rank the rows worse than chance ({score} {value:.3f}). "
            f"They are read as {reading}."
        )


def _column(name: str, table: pd.DataFrame) -> np.ndarray:
    if table.shape[1] != 1:
        raise DataError(f"The predictions {name!r} have {table.shape[1]} columns. Give one number for each row.")
    return table.to_numpy()[:, 0]


def _quantiles(name: str, table: pd.DataFrame, quantiles: tuple[float, ...]) -> np.ndarray:
    """A column for each quantile. Those of the table are matched by name if their names are numbers in (0, 1)."""
    names = pd.to_numeric(table.columns.to_series(), errors="coerce").to_numpy(float)
    is_named = ((names > 0) & (names < 1)).all()
    if len(names) != len(quantiles) or (is_named and not np.allclose(np.sort(names), quantiles)):
        raise DataError(f"The predictions {name!r} need a column for each of the quantiles {listing(quantiles)}.")
    return table.to_numpy()[:, names.argsort() if is_named else slice(None)]


def _shares(name: str, table: pd.DataFrame) -> np.ndarray:
    p = table.to_numpy()
    if p.min() < 0 or p.max() > 1:
        raise DataError(f"The predictions {name!r} run from {p.min():g} to {p.max():g}. Give probabilities.")
    return p


def _probabilities(name: str, table: pd.DataFrame, labels: tuple[str, ...]) -> np.ndarray:
    """A column for each class. Those of the table are matched by name, or by position if they have no names."""
    p, names = _shares(name, table), [label(each) for each in table.columns]
    if p.shape[1] == 1 and len(labels) == 2:
        return np.c_[1 - p, p]
    is_named = sorted(names) == sorted(labels)
    if p.shape[1] != len(labels) or not (is_named or isinstance(table.columns, pd.RangeIndex)):
        raise DataError(f"The predictions {name!r} need a column for each of the classes {listing(labels)}.")
    if not np.allclose(p.sum(axis=1), 1, atol=0.02):
        raise DataError(f"The probabilities {name!r} do not sum to 1 in every row. Divide them by their sum.")
    return p[:, [names.index(each) for each in labels]] if is_named else p


def _of_survival(
    scored: SurvivalPredictions, name: str, table: pd.DataFrame, is_vector: bool, times: ArrayLike | None
) -> SurvivalPredictions:
    """A vector is a risk score, and a matrix has survival probabilities, with its columns in the order of `times`."""
    if is_vector or (table.shape[1] == 1 and len(scored.times) != 1):
        risk = table.to_numpy()
        if len(scored.times) == 1 and risk.min() >= 0 and risk.max() <= 1:
            warn(f"{name!r} is read as a risk score. If it holds survival probabilities, give a matrix of one column.")
        return replace(scored, risk=risk, times=(), curves=risk[:, :0])
    order = np.arange(len(scored.times)) if times is None else np.argsort(np.atleast_1d(times))
    if not table.shape[1] == len(scored.times) == len(order):
        raise DataError(
            f"The predictions {name!r} have {table.shape[1]} columns, but there are {len(scored.times)} times. "
            "Give a risk score, or the survival probability at each of times."
        )
    curves = _shares(name, table)[:, order]
    return replace(scored, risk=-curves.mean(axis=1, keepdims=True), curves=curves)
