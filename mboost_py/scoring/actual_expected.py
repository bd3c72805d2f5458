"""Actual against expected totals: by the cells of a column, and by bands of the predicted rate."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks
from ..data.containers import is_partitioned
from ..data.values import Factor, as_factor
from ..errors import DataError
from ..families.distributions.distribution import Distribution
from ..families.distributions.laws import DensityOnly
from ..families.family import as_columns
from ..families.shares import Shares
from ..hints import PerRow
from ..model.model import Model
from ..model.observed import Observed
from ..model.prediction import Prediction
from .cells import band_count, cells_of, column_of, equal_cuts
from .observed_and_predicted import rate_of
from .scored_rows import TestRows, groups_of_new_rows
from .totals import Totals, ratio_limits


class ActualExpected:
    """The actual and the expected response of some rows, to be summed in cells. `method` is named in refusals."""

    def __init__(self, model: Model, test: TestRows, method: str) -> None:
        if not has_expected_total(model):
            raise ValueError(
                f"{method} needs an expected total, and {model.description.family} predicts none for this response. "
                "It supports means, and the probability of one of two classes. Use score() or plot_calibration()."
            )
        if is_partitioned(test.newdata):
            raise DataError(f"{method} takes rows in memory. Pass a sample: newdata.sample(frac=0.1).compute().")
        if test.newdata is None:
            model.needs_rows(f"{method} without new data")
        self.prediction = Prediction(model, test.newdata, test.unseen)
        with np.errstate(all="ignore"):
            self.rows, self.totals = _totals(self.prediction, test)
        groups = _groups(self.prediction, test.groups)
        self.groups = None if groups is None else groups.codes[self.rows]
        if self.groups is not None and (missing := np.count_nonzero(self.groups < 0)):
            raise DataError(f"groups is missing for {missing} of the rows. Fill it in.")

    def by(self, by: PerRow, bands: ArrayLike | None = None, level: float = 0.95) -> pd.DataFrame:
        """The table with a row for each level or band of a column."""
        value, time_type = column_of(self.prediction, by)
        cell, names = cells_of(value[self.rows], time_type, self.totals.exposure, bands)
        name = by if isinstance(by, str) else getattr(by, "name", None)
        return self._table(cell, level).set_axis(pd.Index(names, name=name, tupleize_cols=False))

    def lift(self, bands: int = 10, level: float = 0.95) -> pd.DataFrame:
        """The actual and the expected rate, with the limits of the former, in bands of rising expected rate."""
        rate = rate_of(self.totals.expected, self.totals.exposure)
        band = np.searchsorted(equal_cuts(rate, self.totals.exposure, band_count(bands)), rate)
        table = self._table(band, level)
        expected = table["expected"] / table["exposure"]
        lower, upper = np.sort(table[["lower", "upper"]].mul(expected, axis=0), axis=1).T
        table = table.assign(actual=table["actual"] / table["exposure"], expected=expected, lower=lower, upper=upper)
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="band"))

    def _table(self, cell: np.ndarray, level: float) -> pd.DataFrame:
        level = checks.number("level", level, 0, 1)
        sums = {name: np.bincount(cell, getattr(self.totals, name)) for name in ("exposure", "actual", "expected")}
        with np.errstate(all="ignore"):
            ratio, (lower, upper) = sums["actual"] / sums["expected"], self._limits(cell, level)
        return pd.DataFrame({**sums, "ratio": ratio, "lower": lower, "upper": upper, "rows": np.bincount(cell)})

    def _limits(self, cell: np.ndarray, level: float) -> np.ndarray:
        """The rows that one group has in one cell count as a single observation."""
        if self.groups is None:
            return ratio_limits(self.totals, cell, level)
        keys = self.groups.astype(np.int64) * (cell.max() + 1) + cell
        _, first, unit = np.unique(keys, return_index=True, return_inverse=True)
        return ratio_limits(self.totals.merged(unit), cell[first], level)


def _groups(prediction: Prediction, given: PerRow | None) -> Factor | None:
    if prediction.source is None:
        return prediction.rows.units(given, None)[0]
    groups = groups_of_new_rows(prediction.model, prediction.source, given)
    return None if groups is None else as_factor(prediction.source.per_row("groups", groups))


def has_expected_total(model: Model) -> bool:
    """Whether the predictions add up to what the total of the response is expected to be."""
    description, family = model.description, model.description.family
    if description.statuses or family.ranks_times:
        return False
    if isinstance(family, Distribution):
        return not isinstance(family.law(family.natural(model.predictors.start[:, None])), DensityOnly)
    if description.levels is not None:
        return len(description.levels) == 2 and family.has_probabilities
    return family.estimates_mean


def _totals(prediction: Prediction, test: TestRows) -> tuple[np.ndarray, Totals]:
    """The positions of the rows that count, and their parts of the totals."""
    model, family = prediction.model, prediction.description.family
    f = prediction.link(test.offset)
    known = ~np.isnan(f).any(axis=0)
    if isinstance(family, Distribution):
        known &= family.defined(family.natural(f))
    seen = Observed.of(prediction, test.weights, known)
    w = prediction.rows.given_weights[seen.rows] if test.newdata is None and test.weights is None else seen.w
    cases = w if model.training is not None and model.training.rows.counts_cases else np.ones(len(w))
    mean, variance = _moments(model, f[:, seen.rows])
    if infinite := np.count_nonzero(~np.isfinite(mean)):
        raise DataError(f"{family} predicts no finite mean for {infinite} of the rows, so they have no expected total.")
    y = seen.response.codes.astype(float) if isinstance(seen.response, Factor) else np.asarray(seen.response)
    none = np.zeros(len(w))

    if family.has_probabilities or isinstance(family, Shares):
        y, trials = (y[:, 0], y.sum(axis=1)) if y.ndim == 2 else (y, 1.0)
        mean, (event, least) = mean.clip(1e-12, 1 - 1e-12), _event_size(y, w, cases)
        linear = event * w * trials * mean * (1 - mean)
        return seen.rows, Totals("share", w * trials, w * y, w * trials * mean, linear, none, cases, least)
    sums = w * family.exposure(prediction.offset(test.offset)[0, seen.rows]), w * y, w * mean
    if not family.has_totals:
        return seen.rows, Totals("real", *sums, w * variance, none, cases)
    seen.outcome()  # refuses a response that the family cannot have
    if family.counts_events or (isinstance(family, Distribution) and _is_on_integers(family, f)):
        event, least = _event_size(y, w, cases)
        excess = (variance - mean).clip(0) if model.parameters else mean**2
        return seen.rows, Totals("amount", *sums, event * w * mean, w**2 / cases * excess, cases, least)
    # An amount with zeros is a sum of random events, whose variance grows as their number does.
    linear, quadratic = (none, w * variance) if y.all() else (w * variance, none)
    return seen.rows, Totals("amount", *sums, linear, quadratic, cases)


def _moments(model: Model, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each row, or the probability of the second class, and the variance up to a factor."""
    family, s = model.description.family, model.predictors.nuisance
    if isinstance(family, Distribution):
        law = family.law(family.natural(f))
        variance = law.variance()
        return law.mean(), variance if np.isfinite(variance).all() else np.ones(len(variance))
    mean, glm = family.expected(as_columns(f), s).reshape(f.shape[1], -1)[:, -1], family.glm(s)
    if glm is not None:
        return mean, glm.variance(mean)
    return mean, mean**2 if family.has_totals else np.ones(len(mean))


def _is_on_integers(family: Distribution, f: np.ndarray) -> bool:
    return family.law(family.natural(f[:, :1])).on_integers


def _event_size(y: np.ndarray, w: np.ndarray, cases: np.ndarray) -> tuple[np.ndarray, float]:
    """What one event adds to the total in each row, and 1 if that is known or else 0.

    A rate times its weight is a number of events. A weight beside a count multiplies each event.
    """

    def is_whole(values: np.ndarray) -> bool:
        return np.allclose(values, values.round(), rtol=0, atol=1e-6)

    is_rate = is_whole(w * y) and not (is_whole(w) and is_whole(y))
    if is_rate or not is_whole(y):
        return np.ones(len(w)), float(is_rate)
    return w / cases, 1.0


def largest_cells(table: pd.DataFrame, most: int) -> pd.DataFrame:
    """The cells of the largest exposure, at most so many, in the order of the table."""
    return table.iloc[np.sort(np.argsort(-table["exposure"].to_numpy(), kind="stable")[:most])]


def ratio_range(table: pd.DataFrame) -> tuple[float, float]:
    """The range that a chart of a table shows: 1, all ratios, and the intervals unless they dwarf the usual one."""
    ratio, lower, upper = (table[name].where(np.isfinite(table[name])) for name in ("ratio", "lower", "upper"))
    points, reach = np.r_[1, ratio.dropna()], 2 * np.median((upper - lower).dropna() if upper.count() else 0)
    low = np.fmin(points.min(), np.maximum(lower.min(), points.min() - reach))
    high = np.fmax(points.max(), np.minimum(upper.max(), points.max() + reach))
    return (low, high) if low < high else (0.5, 1.5)
