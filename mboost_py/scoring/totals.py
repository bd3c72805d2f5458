"""What each row adds to the actual and to the expected total, and the limits of their ratio in a cell of rows."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

_OWN_RATIO = 5  # the rows from which a cell's residuals are taken about its own ratio
_TO_WIDEN, _TO_NARROW = 5, 60  # the events at which a cell's own spread gets half the say
_MOST_DEGREES = 1e9  # stands for infinitely many


@dataclass(frozen=True, eq=False)
class Totals:
    """The rows' weighted parts of the totals, with the form of their variance.

    If the true mean is r times the expected one, a row's variance is a * r * linear + b * r**2 * quadratic, where the
    dispersions a and b are estimated. A response of any sign has the variance a * linear, whatever r is.
    """

    kind: Literal["amount", "share", "real"]
    exposure: np.ndarray
    actual: np.ndarray
    expected: np.ndarray
    linear: np.ndarray
    quadratic: np.ndarray
    cases: np.ndarray  # the independent rows that each stands for
    least_dispersion: float = 0.0  # of a: 1 where single events are counted

    def merged(self, unit: np.ndarray) -> "Totals":
        """The totals of units of rows that may depend on each other, numbered from 0.

        The quadratic part of the variance is that of a random factor, which a unit's rows share.
        """
        sums = {name: np.bincount(unit, getattr(self, name)) for name in ("exposure", "actual", "expected", "linear")}
        quadratic = np.bincount(unit, np.sqrt(self.quadratic)) ** 2
        return replace(self, **sums, quadratic=quadratic, cases=np.ones(len(quadratic)))  # type: ignore[arg-type]


def ratio_limits(totals: Totals, cell: np.ndarray, level: float) -> np.ndarray:
    """The lower and the upper limit of actual over expected in each cell, numbered from 0, in the shape (2, cells).

    They are the exact limits of a scaled negative binomial total, and so those of a Poisson count (Garwood 1936) or
    of a gamma amount at either extreme. Shares get Clopper and Pearson's at an effective number of trials.
    """
    from scipy import stats

    actual, expected, exposure = (np.bincount(cell, x) for x in (totals.actual, totals.expected, totals.exposure))
    linear, quadratic, degrees = _variances(totals, cell)
    reach = stats.t.isf((1 - level) / 2, degrees)
    tail = stats.norm.sf(reach)
    if totals.kind == "real":
        return np.sort((actual + np.outer([-reach, reach], np.sqrt(linear))) / expected, axis=0)
    if totals.kind == "share":
        trials = expected * (exposure - expected) / linear
        hits = trials * np.clip(actual / exposure, 0, 1)
        lower = np.where(hits > 0, stats.beta.ppf(tail, hits, trials - hits + 1), 0)
        upper = np.where(hits < trials, stats.beta.isf(tail, hits + 1, trials - hits), 1)
        return np.where(np.isnan(trials), np.nan, [lower, upper]) * exposure / expected
    event = linear / expected  # the size of one
    size, below, above = np.minimum(
        2 * np.array([expected**2 / quadratic, actual / event, actual / event + 1]), _MOST_DEGREES
    )
    lower = np.where(actual > 0, actual * stats.f.ppf(tail, below, size), 0)
    return np.array([lower, (actual + event) * stats.f.isf(tail, above, size)]) / expected


def _variances(totals: Totals, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The two parts of each cell's variance at a ratio of 1, and the degrees of freedom of the dispersions.

    A cell with few events cannot tell its own spread, and takes that of all rows. With more it moves to its own.
    """
    rows = np.bincount(cell, totals.cases)
    group = np.unique(np.where(rows[cell] >= _OWN_RATIO, cell, -1), return_inverse=True)[1]
    dispersions = _dispersions(totals, group)
    squares, forms = _residuals(totals, cell)
    usual = np.bincount(cell, dispersions @ forms)
    own = np.bincount(cell, squares) / usual
    events = rows - 1
    if totals.kind != "real":
        events = np.fmin(events, np.bincount(cell, totals.actual) ** 2 / usual)
    say = events / (events + np.where(own > 1, _TO_WIDEN, _TO_NARROW))
    factor = np.where((events > 0) & (own > 0) & np.isfinite(own), own**say, 1)
    linear, quadratic = (np.bincount(cell, form) * factor for form in (totals.linear, totals.quadratic))
    return dispersions[0] * linear, dispersions[1] * quadratic, max(rows.sum() - group.max() - 1, 1)


def _dispersions(totals: Totals, group: np.ndarray) -> np.ndarray:
    """The dispersions a and b, by the method of moments. They are NaN if the rows show no spread to go by."""
    from scipy.optimize import nnls

    squares, forms = _residuals(totals, group)
    least, base = np.array([totals.least_dispersion, 0]), np.array([totals.linear, totals.quadratic]) / totals.cases
    used = forms.any(axis=1)
    if not used.any():
        return least if least.any() else np.full(2, np.nan)
    base = base[used] / base[used].mean(axis=1, keepdims=True)
    instruments = base / (1 + base.sum(axis=0)) ** 2  # large rows vary more, and tiny ones must not rule
    moments = instruments @ forms[used].T
    scale = moments.max(axis=0)
    least[used] += nnls(moments / scale, instruments @ (squares - least @ forms))[0] / scale
    return least


def _residuals(totals: Totals, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared residuals about each group's own ratio, and what each dispersion adds to their expectation."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values)[group]

    actual, expected, cases = totals.actual, totals.expected, totals.cases
    if totals.kind == "real":
        part = totals.exposure / total(totals.exposure)
        fitted, forms = expected + part * total(actual - expected), [totals.linear, totals.quadratic]
    else:
        part = np.nan_to_num(expected / total(expected))
        fitted = part * total(actual)
        growth = fitted / expected
        if totals.kind == "share":
            fitted = np.minimum(fitted, totals.exposure)
            growth = fitted * (totals.exposure - fitted) / (expected * (totals.exposure - expected))
        # From pairs of different rows, since the square of a noisy ratio is too large.
        squared = (total(actual) ** 2 - total(actual**2 / cases)) / (total(expected) ** 2 - total(expected**2 / cases))
        forms = [growth * totals.linear, squared.clip(0) * totals.quadratic]
    own, share = np.nan_to_num(forms, posinf=0), part / cases
    left = own * (1 - 2 * share) + part * share * np.array([total(form) for form in own])
    return (actual - fitted) ** 2 / cases, np.where(total(cases) > 1, left.clip(0), 0)
