"""How the votes of AdaBoost compare with the true classes: error rates by step, and margins."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from ..data.values import Factor, Value, is_missing
from ..engines.stopping import Stop
from ..hints import Data, PerRow
from ..model.model import Model
from ..model.observed import Observed, as_in_training
from ..model.prediction import Prediction


def errors_by_step(model: Model, newdata: Data, weights: PerRow | None, unseen: str) -> list[float]:
    """The misclassification rate from step 0. Every step is scored on the rows that the last one can predict."""
    seen, prediction = _complete_rows(model, newdata, weights, unseen), Prediction(model, newdata, unseen)
    truth = cast(Factor, seen.response).codes
    return [np.average(votes[:, seen.rows].argmax(axis=0) != truth, weights=seen.w) for votes in prediction.stages()]


def margins(model: Model, newdata: Data | None, unseen: str) -> pd.Series:
    """The votes for each row's own class less those for the best other one, as a share of all votes."""
    prediction = Prediction(model, newdata, unseen)
    votes, is_new = prediction.link(), np.full(len(prediction.index), newdata is not None)
    response = cast(Value, prediction.response())
    truth = cast(Factor, as_in_training(response, model.description, is_new)).codes
    is_own = truth == np.arange(len(votes))[:, None]
    votes = votes.clip(0)  # a class without weight in training has no votes, whatever its start
    lead = (votes * is_own).sum(axis=0) - (votes * ~is_own).max(axis=0)
    shares = np.where(is_missing(response), np.nan, lead / (model.path.lengths.sum() or 1))
    return pd.Series(shares, prediction.index, name="margin")


def margin_distribution(model: Model, steps: Sequence[int], newdata: Data | None, unseen: str) -> pd.DataFrame:
    """The share of the rows with at most each margin, with a column for each of these rising steps."""
    seen = _complete_rows(model.at(Stop(steps[-1])), newdata, None, unseen)
    by_step = {step: margins(model.at(Stop(step)), newdata, unseen).to_numpy()[seen.rows] for step in steps}
    table = pd.DataFrame({step: pd.Series(seen.w).groupby(own).sum() for step, own in by_step.items()})
    table = table.sort_index().fillna(0).cumsum()
    return (table / table.iloc[-1]).rename_axis(index="margin", columns="step")


def _complete_rows(model: Model, newdata: Data | None, weights: PerRow | None, unseen: str) -> Observed:
    prediction = Prediction(model, newdata, unseen)
    return Observed.of(prediction, weights, ~np.isnan(prediction.link()).any(axis=0))
