"""What a model that was saved without its rows has in their place, such as the range of each column."""

from dataclasses import dataclass, field

import numpy as np

from ..data.source import Table
from ..data.values import Factor, Value
from ..families.abilities import Baseline
from ..formula.learning import WeightedSample
from ..formula.recipe import Recipe

GridKey = tuple[int, tuple[str, ...], int]  # a term, the columns that vary, and the number of points


@dataclass(frozen=True, eq=False)
class Span:
    """The range or the levels of a training column, and its typical value."""

    values: Value | None  # the two ends, or all values if `discrete`; None for a matrix
    discrete: bool
    typical: Value | None  # the mean, or the most frequent value, as a column of length 1
    median: np.ndarray | None = None  # of a continuous column; a file of format 1 has none

    @property
    def reference(self) -> Value | None:
        """The value that effects are set against by default: the first level, or the median."""
        if self.discrete and self.values is not None:
            return self.values[np.zeros(1, int)]
        return self.typical if self.median is None else self.median

    def grid(self, n: int) -> Value:
        """All values of a discrete column, or n evenly spaced ones from end to end."""
        assert self.values is not None
        if self.discrete or isinstance(self.values, Factor):
            return self.values
        return np.linspace(self.values[0], self.values[1], n)


def span_of(name: str, table: Table, recipe: Recipe, w: np.ndarray) -> Span:
    """The span of a column over the rows of positive weight."""
    table, w = Table(int(np.count_nonzero(w)), {name: table.columns[name][w > 0]}, table.time_types), w[w > 0]
    column = table.columns[name]
    if isinstance(column, Factor):
        column = column.trimmed()
        levels = Factor(np.arange(len(column.levels), dtype=np.int32), column.levels, column.ordered)
        return Span(levels, True, heaviest_level(column, w))
    if column.ndim == 2:
        return Span(None, False, None)
    values = WeightedSample(column, w).where(np.isfinite(column))
    column = values.x
    ends = np.array([column.min(), column.max()])
    made_of_it = recipe.evaluate([key for key, sources in recipe.sources.items() if sources == (name,)], table)
    level_count = max((len(v.trimmed().levels) for v in made_of_it.values() if isinstance(v, Factor)), default=0)
    if level_count or np.isin(column, ends).all():
        distinct, ranks = np.unique(column, return_inverse=True)
        if len(distinct) <= max(level_count, 2):  # a 0/1 column, or the x of factor(x)
            return Span(distinct, True, distinct[[np.bincount(ranks, values.w).argmax()]])
    return Span(ends, False, np.array([values.mean()]), np.array([values.median()]))


def heaviest_level(column: Value, w: np.ndarray) -> Factor:
    """The level with the most weight, as a column of length 1. In a tie it is the first."""
    assert isinstance(column, Factor)
    seen = column.codes >= 0
    totals = np.bincount(column.codes[seen], w[seen], minlength=1)
    return Factor(np.array([totals.argmax()], np.int32), column.levels, column.ordered)


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    """Ranges, typical values and means of the training rows. All but the spans hold at one number of steps only."""

    spans: dict[str, Span] = field(default_factory=dict)
    baseline: Baseline | None = None
    dependence: dict[GridKey, np.ndarray] = field(default_factory=dict)
    means: dict[int, np.ndarray] = field(default_factory=dict)  # of each term, by predictor
    dispersion: float | None = None  # of counts

    def only(self, k: int, positions: range) -> "TrainingSummary":
        """The summary of predictor k, whose terms are at these positions. They count from 0 in the result."""
        first = positions.start
        dependence = {(j - first, *grid): values for (j, *grid), values in self.dependence.items() if j in positions}
        means = {j - first: values[[k]] for j, values in self.means.items() if j in positions}
        return TrainingSummary(self.spans, None, dependence, means)  # type: ignore[arg-type]
