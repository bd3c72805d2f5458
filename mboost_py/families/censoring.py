"""Weights that make up for censoring."""

from __future__ import annotations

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


def chances_of_being_seen(
    time: np.ndarray, entry: np.ndarray | None, fails: np.ndarray, w: np.ndarray, at: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chance that a subject who is alive is under observation: at each row's failure, and just after each of `at`.

    With late entry, it is the share of the rows that are at risk over the product-limit estimate of being alive, and is
    known only up to a factor. Its inverse makes up for censoring and for truncation alike (Geskus 2011).
    """
    if entry is None:
        before, after = uncensored(time, ~fails, w, np.r_[time, at])
        return before[: len(time)], after[len(time) :]
    distinct, place = np.unique(time, return_inverse=True)
    exposed = at_risk(time, entry, w, distinct)
    hazard = np.divide(np.bincount(place, w * fails), exposed, out=np.zeros(len(distinct)), where=exposed > 0)
    # If all who are at risk fail before others have entered, the curve must not end there.
    kept = np.where((hazard > 1 - 1e-9) & (distinct <= entry[w > 0].max()), 1 - np.exp(-1), 1)
    alive = w.sum() * np.cumprod(np.r_[1, 1 - kept * hazard.clip(max=1)])
    with np.errstate(all="ignore"):
        before = np.nan_to_num(exposed / alive[:-1] / kept, nan=0, posinf=0)
        after = at_risk(time, entry, w, np.nextafter(at, np.inf)) / alive[np.searchsorted(distinct, at, "right")]
    return np.where(before > 0, before, 1)[place], after


def at_risk(time: np.ndarray, entry: np.ndarray | None, w: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The weight of the rows that have entered before each of `at`, and have not left before it."""

    def from_there_on(x: np.ndarray) -> np.ndarray:
        order = np.argsort(x)
        return np.r_[w[order][::-1].cumsum()[::-1], 0][np.searchsorted(x[order], at)]

    total = from_there_on(time) - (0 if entry is None else from_there_on(entry))
    return np.where(total > 1e-12 * w.sum(), total, 0)


def aalen_johansen(
    time: np.ndarray, entry: np.ndarray | None, event: np.ndarray, fails: np.ndarray, w: np.ndarray, until: float
) -> tuple[float, float]:
    """The cumulative incidence of an event up to a time, and its standard error if the weights count cases.

    `fails` marks the events of any cause. The variance is that of Marubini & Valsecchi (1995), which for one cause is
    Greenwood's.
    """
    if not (rows := fails & (time <= until)).any():
        return 0.0, 0.0
    distinct, place = np.unique(time[rows], return_inverse=True)
    n, own, all_causes = at_risk(time, entry, w, distinct), *(np.bincount(place, x[rows]) for x in (w * event, w))
    alive = np.cumprod(np.r_[1, 1 - all_causes / n])[:-1]
    rises = alive * own / n
    later = rises.sum() - rises.cumsum()
    variance = later**2 * all_causes / (n * (n - all_causes).clip(1e-9))
    variance += rises * (alive * (n - own) / n - 2 * later) / n
    return float(rises.sum()), float(np.sqrt(max(variance.sum(), 0)))


def _column(name: str, values: ArrayLike, cure: str) -> np.ndarray:
    try:
        return times_or_numbers(name, values)[0]
    except ValueError:
        raise DataError(f"{name} must be one column of finite numbers. {cure}") from None
