"""Survival responses, checked. Their errors name the family and the response."""

from dataclasses import replace

import numpy as np

from ..data.matching import matched
from ..data.rounding import tied
from ..data.values import Factor, Level, as_factor, as_vector, label
from ..errors import DataError, listing
from ..formula.functions import Surv
from .family import BaseFamily, Response
from .responses import require


def as_surv(family: BaseFamily, response: Response, name: str) -> Surv:
    """The response, checked to be a ``Surv()``."""
    if not isinstance(response, Surv):
        raise DataError(f"{family} needs a response such as Surv(time, event), not {name!r}.")
    return response


def with_ties(response: Response) -> Response:
    """The response with equal times of entry and exit where they differed only by a rounding error.

    What is no time stays as it is, for the family to refuse.
    """
    if not isinstance(response, Surv):
        return response
    given = {"start": response.start, "time": response.time, "end": response.end}
    times = {name: x for name, x in given.items() if isinstance(x, np.ndarray) and x.ndim == 1}
    return replace(response, **dict(zip(times, tied(*times.values()), strict=True))) if times else response


def right_censored(family: BaseFamily, response: Response, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The times, and 1 for an event or 0 for censoring."""
    response = as_surv(family, response, name)
    entry, time = interval(family, response, name)
    if entry is not None:
        raise DataError(f"{family} cannot model the start times in {name}. Use Surv(time, event), or CoxPH().")
    return time, events(family, response, name)


def interval(family: BaseFamily, response: Surv, name: str) -> tuple[np.ndarray | None, np.ndarray]:
    """The times of entry, if there are any, and of exit."""
    if response.end is not None:
        raise DataError(
            f"{family} needs the times of the events, which {name} knows only within intervals. "
            "Use Weibull(), Loglog() or Lognormal()."
        )
    time = as_vector(response.time, f"For {family}, the time in {name}")
    if response.start is None:
        require(family, time, name, time >= 0, "times of 0 or more")
        return None, time
    entry = as_vector(response.start, f"For {family}, the start in {name}")
    require(family, time, name, time > entry, "a stop time after each start time")
    return entry, time


def time_bounds(family: BaseFamily, response: Surv, name: str) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """The times of entry, if there are any, and a lower and an upper bound on the time of each event."""
    entry, lower = interval(family, replace(response, end=None), name)
    if entry is not None:
        require(family, entry, name, entry >= 0, "start times of 0 or more")
    upper = lower if response.end is None else as_vector(response.end, f"For {family}, the right end in {name}")
    require(family, upper, name, upper >= lower, "a right end at or after each left end")
    return entry, lower, np.where(events(family, response, name), upper, np.inf)


def causes(family: BaseFamily, response: Surv, name: str) -> tuple[tuple[Level, ...], np.ndarray]:
    """The causes of failure, and each row's position among them from 1, with 0 for censoring."""
    statuses = statuses_of(response, competing=True) or ()
    if isinstance(response.status, Factor) and response.status.from_text and "0" not in map(label, statuses):
        raise DataError(
            f"{family} cannot tell which of {listing(statuses)} in {name} is censoring. Code it as 0, or make the "
            "status a categorical with that level first."
        )
    own = causes_among(statuses)
    codes = np.array([own.index(status) + 1 if status in own else 0 for status in statuses])
    return own, codes[new_events(response, statuses, name).astype(int)]


def causes_among(statuses: tuple[Level, ...]) -> tuple[Level, ...]:
    """The statuses without that of censoring, which is 0 if there is one, and otherwise the first."""
    return tuple(status for status in statuses if label(status) != "0") if "0" in map(label, statuses) else statuses[1:]


def events(family: BaseFamily, response: Surv, name: str) -> np.ndarray:
    """The event indicator, from 0 and 1, False and True, R's 1 and 2, or a declared factor with the event second."""
    given = response.status
    status = as_factor(given).trimmed()
    if set(status.levels) <= {0, 1}:
        event = np.array(status.levels, float)[status.codes]
    elif status.levels == (1, 2):
        event = status.codes.astype(float)
    elif isinstance(given, Factor) and not given.from_text and len(given.levels) == 2:
        event = given.codes.astype(float)
    else:
        raise DataError(
            f"{family} cannot tell the events in {name}, whose status holds {listing(status.levels)}. Write a "
            "comparison, status == <the value that marks an event>, or use CompetingRisks() or FineGray()."
        )
    if not event.any():
        raise DataError(f"{family} has nothing to fit: {name} has no event. Check how the status is coded.")
    return event


def statuses_of(response: object, competing: bool = False) -> tuple[Level, ...] | None:
    """The values of a survival response's status, with that of censoring first.

    Among the numbers of `competing` causes that is 0, even if nobody is censored.
    """
    if not isinstance(response, Surv):
        return None
    levels = as_factor(response.status).levels
    if competing and not isinstance(response.status, Factor) and 0 not in levels:
        levels = (0, *levels)
    return (0, 1) if set(levels) <= {0, 1} else levels


def new_events(response: Surv, statuses: tuple[Level, ...] | None, name: str) -> np.ndarray:
    """Each row's position in `statuses`, or NaN. New rows alone need not show how they are coded."""
    status = as_factor(response.status)
    known = statuses or statuses_of(response) or ()
    if status.logical:
        status = replace(status, levels=tuple(int(x) if isinstance(x, bool) else x for x in status.levels))
    status = matched(status, known)
    if unseen := status.trimmed().levels_outside(known):
        raise DataError(
            f"The status in {name} holds {listing(unseen)}, but in training it had {listing(known)}. Code it as in "
            "training."
        )
    codes = status.codes_in(known)
    return np.where(codes < 0, np.nan, codes)
