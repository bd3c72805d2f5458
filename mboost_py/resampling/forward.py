"""Folds that run forward in time: each is scored on rows later than those that it is fitted to."""

from numbers import Integral

import numpy as np

from ..data.values import Factor, Value
from ..errors import DataError
from ..model.training import Training
from .events import event_rows
from .folds import Folds

_COUNT = 4
_FIRST = 1 / 3  # the share of the rows that the first fold is fitted to
_FEWEST_TIMES = 3  # one to begin with, and one for each of two folds


def as_time(value: Value, w: np.ndarray) -> np.ndarray:
    """The argument `time` as numbers in its order."""
    if isinstance(value, Factor) and not value.ordered:
        raise DataError(
            "time must hold dates, numbers or an ordered categorical, but holds labels without an order. "
            "Convert dates with pd.to_datetime, and state their format."
        )
    time = value.codes.astype(float) if isinstance(value, Factor) else value
    if time.ndim != 1:
        raise DataError("time must be one column, not a matrix.")
    if (count := len(np.unique(time[w > 0]))) < _FEWEST_TIMES:
        raise DataError(
            f"Folds that run forward need {_FEWEST_TIMES} different times, but time has {count}. Leave it out."
        )
    return time


def refuse_other_folds(folds: object, groups: object, strata: object) -> None:
    """Refuse the arguments that would make the folds in another way than `time` does."""
    if not (folds is None or isinstance(folds, Integral) or (isinstance(folds, str) and folds == "kfold")):
        raise ValueError("time defines the folds, so folds can only be their number. Leave out one or the other.")
    for name, given in {"groups": groups, "strata": strata}.items():
        if given is not None:
            raise ValueError(f"time alone decides which rows a fold holds out, so it takes no {name}. Leave out one.")


def forward_folds(training: Training, count: int | None = None) -> Folds | None:
    """Cut the later rows into `count` blocks. Each fold holds out one, and trains on all rows before it.

    Equal times stay together, so there may be fewer blocks. It is None if the rows have no time, or if they are the
    first rows of an outer fold and have too few times.
    """
    time, w = training.rows.time, training.weights
    if time is None or len(distinct := np.unique(time[w > 0])) < _FEWEST_TIMES:
        return None
    ordered, shares = np.sort(time[w > 0]), np.linspace(_FIRST, 1, count or _COUNT, endpoint=False)
    places = np.searchsorted(distinct, ordered[(shares * len(ordered)).astype(int)]).clip(1)
    places[0] = min(places[0], len(distinct) - 2)
    places[-1] = max(places[-1], places[0] + 1)
    starts = distinct[np.unique(places)][:, None]
    before, block = time < starts, (time >= starts) & (time < np.vstack([starts[1:], [np.inf]]))
    if (events := event_rows(training.outcome)) is not None:
        can_learn = (before & events) @ w > 0
        if training.outcome.codes is not None and not events[w > 0].all():
            can_learn &= (before & ~events) @ w > 0
        if can_learn.sum() < 2:
            raise DataError(
                "The earlier rows have no event or only one class, so folds that run forward in time have nothing "
                "to learn from. Leave out those rows, or leave out time."
            )
        before, block = before[can_learn], block[can_learn]
    return Folds(w * before, w, w * block)
