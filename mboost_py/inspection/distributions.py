"""The distribution that a distributional model gives each of some rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from .. import checks
from ..data.arguments import require_time_type, times_or_numbers
from ..data.containers import shape_of
from ..data.values import as_vector
from ..errors import warn
from ..families.distributions import scores
from ..families.distributions.distribution import Distribution
from ..families.events import new_events
from ..formula.functions import Surv
from ..hints import Data, Offsets, PerRow, Seed
from ..model.model import Model
from ..model.prediction import Prediction

_CELLS = 2_000_000


class PredictedDistribution:
    """The distribution of the response that a distributional model predicts for each of some rows.

    `f` holds the predictors and `theta` the parameters, both in the shape (parameters, rows). All results have the rows
    as their last axis, and are NaN for rows with a gap.
    """

    def __init__(
        self, model: Model, newdata: Data | None, offset: Offsets | None = None, unseen: str | None = None
    ) -> None:
        assert isinstance(model.description.family, Distribution)
        self.description, self.family = model.description, model.description.family
        self.prediction = Prediction(model, newdata, unseen)
        self.index = self.prediction.index
        self.f = self.prediction.link(offset)
        with np.errstate(all="ignore"):
            self.theta = np.array(self.family.natural(self.f))

    @property
    def weights(self) -> np.ndarray:
        """The training weights, or 1 for each new row."""
        return self.prediction.rows.weights if self.prediction.source is None else np.ones(len(self.index))

    def of_law(self, function: Callable[..., np.ndarray], *per_row: np.ndarray, width: int = 1) -> np.ndarray:
        """Evaluate `function(law, *per_row)` on blocks of rows, whose size allows it `width` numbers for each row."""
        known = self.family.defined(self.theta) & ~np.isnan(np.vstack([self.theta, *per_row])).any(axis=0)
        rows, size = np.flatnonzero(known), max(1, _CELLS // width)
        with np.errstate(all="ignore"):
            parts = [
                function(self.family.law(self.theta[:, block]), *(values[block] for values in per_row))
                for block in np.split(rows, range(size, len(rows), size))
            ]
        out = np.full((*parts[0].shape[:-1], len(known)), np.nan)
        out[..., rows] = np.concatenate(parts, axis=-1)
        return out

    def moment(self, name: str) -> np.ndarray:
        """The "mean" or the "variance" of each row's response, with a warning where it is infinite."""
        values = self.of_law(lambda law: law.mean() if name == "mean" else law.variance(), width=200)
        if infinite := np.count_nonzero(np.isinf(values)):
            warn(f"The {name} does not exist in {infinite} rows, whose tails are too heavy. Use quantile().")
        return values

    def quantiles(self, q: np.ndarray) -> np.ndarray:
        """The quantiles at the probabilities q, in the shape (len(q), rows)."""
        return self.of_law(lambda law: law.ppf(q[:, None]), width=len(q))

    def observed(self, y: PerRow | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The values y, by default the response, and an indicator that is 0 where they are censored and else 1."""
        lower, upper, _ = self.bounds(y)
        return lower, np.where(np.isnan(upper), np.nan, lower == upper)

    def bounds(self, y: PerRow | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A lower and an upper bound on y, which differ only for censored times; and any time of entry, or -inf."""
        n, key = len(self.index), self.description.response
        entry = np.full(n, -np.inf)
        if y is not None and not isinstance(y, str) and self.description.recipe.time_types:
            require_time_type("y", y, key, self.description.recipe.time_type(key))
        if y is not None and (isinstance(y, str) or shape_of(y)):
            values = as_vector((self.prediction.source or self.prediction.rows).per_row("y", y), "y")
        elif y is not None:
            values = np.full(n, y if isinstance(y, float) and np.isinf(y) else times_or_numbers("y", [y])[0][0])
        elif isinstance(response := self.prediction.response(), Surv):
            lower, event = as_vector(response.time, key), new_events(response, self.description.statuses, key)
            upper = np.where(event == 0, np.inf, event * (lower if response.end is None else np.asarray(response.end)))
            return lower, upper, entry if response.start is None else as_vector(response.start, key)
        else:
            values = as_vector(response, f"The response {key!r}")
        return values, values, entry

    def log_density(self, y: PerRow | None = None) -> np.ndarray:
        """The log-density at y. At an atom or a censored time it is the log of a probability."""
        return self.of_law(scores.log_density, *self.bounds(y))

    def crps(self, y: PerRow | None = None) -> np.ndarray:
        """The continuous ranked probability score of y, which is NaN where y is censored."""
        values, event = self.observed(y)
        return self.crps_at(np.where(event == 1, values, np.nan))

    def crps_at(self, values: np.ndarray) -> np.ndarray:
        """The continuous ranked probability score of one value for each row."""
        return self.of_law(scores.crps, values, width=2000)

    def tails(self, seed: Seed) -> np.ndarray:
        """The probabilities below and above each response, in the shape (2, rows).

        They are randomised at an atom and past a censored time.
        """
        draws = independent_stream(seed).random(len(self.index))
        return self.of_law(lambda *arguments: np.array(scores.tails(*arguments)), *self.bounds(), draws)

    def residuals(self, seed: Seed) -> np.ndarray:
        """The randomised quantile residuals."""
        return scores.normal_scores(*self.tails(seed))

    def series(self, values: np.ndarray, name: str) -> pd.Series:
        """Values by row, with the rows' labels."""
        return pd.Series(values, self.index, name=name)


def independent_stream(seed: Seed) -> np.random.Generator:
    """A generator that is independent of `default_rng(seed)`, from which the data may have been simulated."""
    return np.random.default_rng(seed).spawn(1)[0]


def probabilities(name: str, given: object) -> np.ndarray:
    """The argument `name` as an array of probabilities, or an error if it is none."""
    q = checks.numbers(name, given)
    if not (len(q) and ((q >= 0) & (q <= 1)).all()):
        raise ValueError(f"{name} must hold probabilities from 0 to 1.")
    return q
