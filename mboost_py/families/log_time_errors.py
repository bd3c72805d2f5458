"""The errors e of the models log T = location + scale * e, and the likelihood of censored and truncated times.

An encoded response y begins with a log time that stands for each row, and 1 if the event is known to have happened.
If all times are exact or censored on the right, and followed from 0, that is all. Otherwise more arrays follow: the
logs of a lower and an upper bound on the time, which are equal if it is exact, and the log of any time of entry.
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
    def log_cdf(self, e: np.ndarray) -> np.ndarray:
        """The log of the share that lies below e."""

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
        lower, upper, entry = ((x - location) / scale for x in bounds(y))
        is_exact = lower == upper
        is_interval = np.isfinite(upper) & ~is_exact
        with np.errstate(all="ignore"):  # a hazard may overflow, and the loss is then infinite
            terms = self._beyond(lower, 1.0 * is_exact)
            # An interval is measured from the tail in which it lies, where its probability keeps its digits.
            if len(rows := np.flatnonzero(is_interval & (upper >= 0))):
                terms[:, rows] = _difference(terms[:, rows], self._beyond(upper[rows], 0))
            if len(rows := np.flatnonzero(is_interval & (upper < 0))):
                terms[:, rows] = _difference(self._below(upper[rows]), self._below(lower[rows]))
            if len(rows := np.flatnonzero(np.isfinite(entry) & np.isfinite(terms[0]))):
                terms[:, rows] -= self._beyond(entry[rows], 0)
        return RowTerms(terms[0], terms[1], terms[2], terms[3], is_exact)

    def _beyond(self, e: np.ndarray, event: np.ndarray | int) -> np.ndarray:
        """The first four of the `RowTerms` for an event at e, or else after it."""
        first, second = self.derivatives(e, event)
        return np.where(np.isneginf(e), 0, [self.loss(e, event), first, first * e, second * e * e])

    def _below(self, e: np.ndarray) -> np.ndarray:
        """The same for an event before e."""
        loss = -self.log_cdf(e)
        ratio = np.exp(loss - self.loss(e, 1))  # of the density to the probability
        terms = np.array([loss, -ratio, -ratio * e, ratio * (ratio + self.derivatives(e, 1)[0]) * e * e])
        terms[0, np.isneginf(e)] = np.inf
        return terms


def _difference(larger: np.ndarray, smaller: np.ndarray) -> np.ndarray:
    """The first four of the `RowTerms` for the difference of two probabilities, from those of each."""
    loss, shift, stretch, second = smaller - larger
    odds = 1 / np.expm1(loss)
    terms = [-np.log(-np.expm1(-loss)), -odds * shift, -odds * stretch, odds * ((1 + odds) * stretch**2 - second)]
    return larger + np.where(odds > 0, terms, 0)


class ExtremeValueError(LogTimeError):
    """The error that gives Weibull times."""

    def loss(self, e: np.ndarray, event: np.ndarray | int) -> np.ndarray:
        return np.exp(e) - event * e if np.any(event) else np.exp(e)

    def derivatives(self, e: np.ndarray, event: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        hazard = np.exp(e)
        return hazard - event, hazard

    def log_cdf(self, e: np.ndarray) -> np.ndarray:
        return np.where(e < -40, e, np.log(-np.expm1(-np.exp(e))))

    def quantile(self, p: np.ndarray | float) -> np.ndarray:
        return np.log(-np.log1p(np.negative(p)))


class LogisticError(LogTimeError):
    """The error that gives log-logistic times."""

    def loss(self, e: np.ndarray, event: np.ndarray | int) -> np.ndarray:
        return (1 + event) * np.logaddexp(0, e) - event * e if np.any(event) else np.logaddexp(0, e)

    def derivatives(self, e: np.ndarray, event: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        p = expit(e)
        return (1 + event) * p - event, (1 + event) * p * (1 - p)

    def log_cdf(self, e: np.ndarray) -> np.ndarray:
        return -np.logaddexp(0, -e)

    def quantile(self, p: np.ndarray | float) -> np.ndarray:
        return logit(p)


class NormalError(LogTimeError):
    """The error that gives log-normal times."""

    def loss(self, e: np.ndarray, event: np.ndarray | int) -> np.ndarray:
        return np.where(event, (e * e + np.log(2 * np.pi)) / 2, -log_ndtr(-e))

    def derivatives(self, e: np.ndarray, event: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        hazard = np.sqrt(2 / np.pi) / erfcx(e / np.sqrt(2))
        return np.where(event, e, hazard), np.where(event, 1.0, np.clip(hazard * (hazard - e), 0, 1))

    def log_cdf(self, e: np.ndarray) -> np.ndarray:
        return log_ndtr(e)

    def quantile(self, p: np.ndarray | float) -> np.ndarray:
        return ndtri(p)


def is_plain(y: Parts) -> bool:
    """Whether all times are exact or censored on the right, and followed from 0."""
    return len(y) == 2


def has_entry(y: Parts) -> bool:
    """Whether the response has times of entry."""
    return len(y) == 5


def bounds(y: Parts) -> Parts:
    """The logs of the lower and the upper bound on each time, and of its entry."""
    lower, upper = (y[0], np.where(y[1], y[0], np.inf)) if is_plain(y) else y[2:4]
    return lower, upper, y[4] if has_entry(y) else np.full(len(lower), -np.inf)


def log_times(family: BaseFamily, response: Response, name: str) -> Outcome:
    """The encoded response. As in R, an event or a censoring at 0 counts as at a tenth of the smallest other time."""
    response = events.as_surv(family, response, name)
    entry, lower, upper = events.time_bounds(family, response, name)
    event, known = np.isfinite(upper), np.r_[lower, upper[np.isfinite(upper)]]
    if not known.any():
        raise DataError(f"{family} needs positive times, but every time in {name} is 0.")
    least, is_zero = known[known > 0].min() / 10, (lower if response.end is None else upper) == 0
    if zeros := np.count_nonzero(is_zero):
        warn(
            f"{zeros} times in {name} are 0, which {family} cannot have. They count as {least:g}: correct or drop them."
        )
    lower, upper = np.where(is_zero, least, lower), np.where(upper == 0, least, upper)
    with np.errstate(divide="ignore"):
        y: Parts = np.log(np.where(event, (lower + upper) / 2, lower.clip(least))), event.astype(float)
        if entry is not None or response.end is not None:
            y += np.log(lower), np.log(upper)
        if entry is not None:
            y += (np.log(entry),)
    return Outcome(y, codes=event.astype(int))


def require_both_bounds(family: BaseFamily, y: Parts, w: np.ndarray) -> None:
    """Refuse weights under which nothing keeps the times from being ever longer, or ever shorter."""
    require_event(family, y[1], w)
    if not is_plain(y) and not w @ np.isfinite(y[2]) > 0:
        raise DataError(f"{family} needs a row of positive weight whose left end is above 0. Check the left ends.")


def require_event(family: BaseFamily, event: np.ndarray, w: np.ndarray) -> None:
    """Refuse weights that leave no event."""
    if not w @ event > 0:
        raise DataError(
            f"{family} needs an event among the rows of positive weight. Check the weights, or stratify the folds."
        )
