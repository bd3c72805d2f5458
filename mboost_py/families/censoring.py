"""Weights that make up for censoring."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..data.arguments import times_or_numbers
from ..data.rounding import tied
from ..errors import DataError, listing


def ipc_weights(time: ArrayLike, event: ArrayLike, *, max_weight: float = np.inf) -> np.ndarray:
    """Inverse probability of censoring weights (van der Laan & Robins 2003).

    With them, a loss for complete data can be fitted to censored times, provided that censoring
    depends neither on the time of the event nor on the covariates.

    Parameters
    ----------
    time : array_like
        The time of each row's event or censoring.
    event : array_like
        1 or True for an event, and 0 or False for censoring. Matched with `time` by position.
    max_weight : float
        A cap on the weights, at least 1. R's is 5, which gives late events too little weight.

    Returns
    -------
    numpy.ndarray
        0 for a censored row. For an event, one over the Kaplan-Meier probability of being uncensored
        just before its time. Without a cap and divided by n, these are the jumps of the survival curve.

    Notes
    -----
    An event comes before a censoring at the same time. R's ``IPCweights`` has them the other way round,
    so it differs where there are such ties.

    Examples
    --------
    >>> ipc_weights([1, 2, 3, 4], [1, 0, 1, 1])
    array([1. , 0. , 1.5, 1.5])
    """
    if not (isinstance(max_weight, float) and max_weight == np.inf):
        max_weight = checks.number("max_weight", max_weight, 1, ends="[)")
    time = _column("time", time, "Give durations or numbers, and drop rows where they are missing.")
    event = _column("event", event, "Write a comparison such as status == 'dead', and drop rows where it is missing.")
    if len(time) != len(event):
        raise DataError(f"time and event need a value per row, but have {len(time)} and {len(event)} values.")
    if (time < 0).any():
        raise DataError(f"time must be 0 or more, but holds {listing(time[time < 0].tolist(), 3)}.")
    other = np.setdiff1d(event, (0, 1))
    if other.size:
        raise DataError(
            f"event must be 0 or 1, but holds {listing(other.tolist(), 3)}. Write a comparison such as status == 2."
        )
    return censoring_weights(tied(time)[0], event, max_weight)


def censoring_weights(time: np.ndarray, event: np.ndarray, max_weight: float = np.inf) -> np.ndarray:
    """The inverse probability of censoring weights of `ipc_weights`, for input that has been checked."""
    _, place, leaving = np.unique(time, return_inverse=True, return_counts=True)
    censored = np.bincount(place, 1 - event)
    later = len(time) - np.cumsum(leaving)
    inverse = np.cumprod(np.append(1.0, 1 + censored[:-1] / later[:-1]))
    return event * np.minimum(inverse[place], max_weight)


def uncensored(
    time: np.ndarray, is_censored: np.ndarray, w: np.ndarray, at: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The Kaplan-Meier chance of not being censored just before each of `at`, and just after. Events come first."""
    distinct, place = np.unique(time, return_inverse=True)
    leaving, censored = np.bincount(place, w), np.bincount(place, w * is_censored)
    later = np.r_[np.cumsum(leaving[:0:-1])[::-1], 0]
    curve = np.cumprod(np.r_[1, np.divide(later, later + censored, out=np.ones(len(later)), where=censored > 0)])
    order, before, after = np.argsort(at), np.empty(len(at)), np.empty(len(at))  # a sorted search stays in the cache
    before[order] = curve[np.searchsorted(distinct, at[order], "left")]
    after[order] = curve[np.searchsorted(distinct, at[order], "right")]
    return before, after


def _column(name: str, values: ArrayLike, cure: str) -> np.ndarray:
    try:
        return times_or_numbers(name, values)[0]
    except ValueError:
        raise DataError(f"{name} must be one column of finite numbers. {cure}") from None
