"""The errors e of the models log T = location + scale * e, and the likelihood of censored and truncated times.

An encoded response y begins with a log time that stands for each row, and 1 if the event is known to have happened.
If all times are exact or censored on the right, and followed from 0, that is all. Otherwise three more arrays follow:
the logs of a lower and an upper bound on the time, which are equal if it is exact, and the log of the time of entry.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..errors import DataError, warn
from ..special import erfcx, expit, log_ndtr, logit, ndtri
from . import events
from .family import BaseFamily, Outcome, Parts, Response


class RowTerms(NamedTuple):
    """Each row's loss without the log of the scale, as a function of its standardised times e."""

    loss: np.ndarray
    by_shift: np.ndarray  # its derivative, if a constant is added to every e
    by_stretch: np.ndarray  # and if every e is multiplied by a constant
    second_by_stretch: np.ndarray
    is_exact: np.ndarray


class LogTimeError(ABC):
    """The distribution of the standardised error e."""

    @abstractmethod
    def loss(self, e: np.ndarray, event: np.ndarray | int) -> np.ndarray:
        """Minus the log of e's density for an event, and otherwise its cumulative hazard."""

    @abstractmethod
    def derivatives(self, e: np.ndarray, event: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        """The first and second derivatives of `loss`."""

    @abstractmethod
    def quantile(self, p: np.ndarray | float) -> np.ndarray:
        """The e below which the share p lies."""

    def survivor(self, times: np.ndarray, location: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
        """The probability of lasting beyond each time, with a row per time and a column per subject."""
        with np.errstate(all="ignore"):  # the limits at t = 0 and far in the tail come out right
            return np.exp(-self.loss((np.log(np.maximum(times, 0))[:, None] - location) / scale, 0))

    def hazards(self, y: Parts, location: np.ndarray, scale: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """The cumulative hazards from each row's entry to the lower and to the upper bound on its time."""
        lower, upper, entry = (self.loss((x - location) / scale, 0) for x in bounds(y))
        return lower - entry, upper - entry

    def row_terms(self, y: Parts, location: np.ndarray, scale: np.ndarray | float) -> RowTerms:
        """The likelihood of any kind of censoring, given that the subject lasted until its entry."""
        ends = [(x - location) / scale for x in bounds(y)]
        is_exact = ends[0] == ends[1]
        lower, upper, entry = (self._at(e, event) for e, event in zip(ends, (1.0 * is_exact, 0, 0), strict=True))
        terms = lower - entry
        if len(rows := np.flatnonzero(np.isfinite(ends[1]) & ~is_exact)):
            loss, *first, second = (upper - lower)[:, rows]  # the hazard within the interval
            odds = 1 / np.expm1(loss)
            terms[:, rows] -= [np.log(-np.expm1(-loss)), *(odds * np.array(first)), odds * second]
            terms[3, rows] += odds * (1 + odds) * first[1] ** 2
        return RowTerms(terms[0], terms[1], terms[2], terms[3], is_exact)

    def _at(self, e: np.ndarray, event: np.ndarray | int) -> np.ndarray:
        """The first four of the `RowTerms` for one time, and 0 where that is open."""
        is_open = np.isinf(e)
        e = np.where(is_open, 0, e)
        first, second = self.derivatives(e, event)
        return np.where(is_open, 0, [self.loss(e, event), first, first * e, second * e * e])


class ExtremeValueError(LogTimeError):
    """The error that gives Weibull times."""

    def loss(self, e: np.ndarray, event: np.ndarray | int) -> np.ndarray:
        return np.exp(e) - event * e if np.any(event) else np.exp(e)

    def derivatives(self, e: np.ndarray, event: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        hazard = np.exp(e)
        return hazard - event, hazard

    def quantile(self, p: np.ndarray | float) -> np.ndarray:
        return np.log(-np.log1p(np.negative(p)))


class LogisticError(LogTimeError):
    """The error that gives log-logistic times."""

    def loss(self, e: np.ndarray, event: np.ndarray | int) -> np.ndarray:
        return (1 + event) * np.logaddexp(0, e) - event * e if np.any(event) else np.logaddexp(0, e)

    def derivatives(self, e: np.ndarray, event: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        p = expit(e)
        return (1 + event) * p - event, (1 + event) * p * (1 - p)

    def quantile(self, p: np.ndarray | float) -> np.ndarray:
        return logit(p)


class NormalError(LogTimeError):
    """The error that gives log-normal times."""

    def loss(self, e: np.ndarray, event: np.ndarray | int) -> np.ndarray:
        return np.where(event, (e * e + np.log(2 * np.pi)) / 2, -log_ndtr(-e))

    def derivatives(self, e: np.ndarray, event: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        hazard = np.sqrt(2 / np.pi) / erfcx(e / np.sqrt(2))
        return np.where(event, e, hazard), np.where(event, 1.0, np.clip(hazard * (hazard - e), 0, 1))

    def quantile(self, p: np.ndarray | float) -> np.ndarray:
        return ndtri(p)


def is_plain(y: Parts) -> bool:
    """Whether all times are exact or censored on the right, and followed from 0."""
    return len(y) == 2


def bounds(y: Parts) -> Parts:
    """The logs of the lower and the upper bound on each time, and of its entry."""
    return (y[0], np.where(y[1], y[0], np.inf), np.full(len(y[0]), -np.inf)) if is_plain(y) else y[2:]


def log_times(family: BaseFamily, response: Response, name: str) -> Outcome:
    """The encoded response. As in R, an event or a censoring at 0 counts as at a tenth of the smallest other time."""
    response = events.as_surv(family, response, name)
    entry, lower, upper = events.time_bounds(family, response, name)
    event, known = np.isfinite(upper), np.r_[lower, upper[np.isfinite(upper)]]
    if not lower.any():
        raise DataError(f"{family} needs a row that is known to last beyond time 0, but {name} has none.")
    least, is_zero = known[known > 0].min() / 10, (lower if response.end is None else upper) == 0
    if zeros := np.count_nonzero(is_zero):
        warn(
            f"{zeros} times in {name} are 0, which {family} cannot have. They count as {least:g}: correct or drop them."
        )
    lower, upper = np.where(is_zero, least, lower), np.where(upper == 0, least, upper)
    with np.errstate(divide="ignore"):
        y: Parts = np.log(np.where(event, (lower + upper) / 2, lower.clip(least))), event.astype(float)
        if entry is not None or response.end is not None:
            y += np.log(lower), np.log(upper), np.log(0 * lower if entry is None else entry)
    return Outcome(y, codes=event.astype(int))


def require_event(family: BaseFamily, event: np.ndarray, w: np.ndarray) -> None:
    """Refuse weights that leave no event."""
    if not w @ event > 0:
        raise DataError(
            f"{family} needs an event among the rows of positive weight. Check the weights, or stratify the folds."
        )
