"""A value for each bin of a variable, or for each pair of bins of two: the terms of autoboost."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from ..compiled import kernel
from ..data.matching import matched
from ..data.rounding import distinct_ends
from ..data.values import Factor, Level, Value, Values, as_factor, label
from ..forms.axes import BinAxis, LevelAxis
from ..forms.form import Form
from ..forms.tables import Lookup
from ..linalg import pieces
from ..linalg.design import Design
from .learner import Basis, Linear


@dataclass(frozen=True, eq=False)
class NumericBins:
    """The bins of a numeric variable. The outer ones have no end, and a last one is for gaps."""

    key: str
    cuts: np.ndarray

    @classmethod
    def of(cls, key: str, x: np.ndarray, w: np.ndarray, most: int) -> "NumericBins":
        """At most `most` bins for the rows of positive weight, placed by `cut_positions`.

        The cuts lie between values, so that units and shifts do not matter.
        """
        seen = np.isfinite(x) & (w > 0)
        values, weights = _totals(x[seen], w[seen])
        ends = distinct_ends(values)
        after = ends[cut_positions(np.add.reduceat(weights, np.r_[0, ends + 1]), most)] if len(ends) else ends
        return cls(key, _cuts(values, after) if len(after) else np.empty(0))

    @property
    def count(self) -> int:
        """The number of bins, with the one for gaps."""
        return len(self.cuts) + 2

    @property
    def names(self) -> list[str]:
        ends = [f"{end:.12g}" for end in (-np.inf, *self.cuts, np.inf)]
        return [*(f"{low} to {high}" for low, high in zip(ends, ends[1:], strict=False)), "gap"]

    def codes(self, x: Value) -> np.ndarray:
        """The bin of each row."""
        assert not isinstance(x, Factor)
        padded = np.full(2 ** len(self.cuts).bit_length(), np.inf)
        padded[: len(self.cuts)] = self.cuts
        codes = np.zeros(len(x), np.intp)
        _bisect(padded, np.require(x, np.float64, ["C", "W"]), codes)
        codes[np.isnan(x)] = self.count - 1
        return codes

    def merged(self, groups: np.ndarray) -> "NumericBins":
        """Coarser bins. `groups` has the new bin of each present one."""
        return NumericBins(self.key, self.cuts[np.diff(groups[:-1]) > 0])


@dataclass(frozen=True, eq=False)
class LevelBins:
    """The bins of a factor. `bins` has the bin of each level, and a last bin is for gaps."""

    key: str
    levels: tuple[Level, ...]
    bins: np.ndarray

    @property
    def count(self) -> int:
        """The number of bins, with the one for gaps."""
        return int(self.bins.max()) + 2

    @property
    def names(self) -> list[str]:
        members: list[list[str]] = [[] for _ in range(self.count - 1)]
        for level, place in zip(self.levels, self.bins, strict=True):
            members[place].append(label(level))
        return [*(first + (f" and {len(rest)} more" if rest else "") for first, *rest in members), "gap"]

    def codes(self, x: Value) -> np.ndarray:
        """The bin of each row, or -1 for a level that is not known."""
        factor = matched(as_factor(x), self.levels)
        return np.where(factor.codes < 0, self.count - 1, np.r_[self.bins, -1][factor.codes_in(self.levels)])

    def merged(self, groups: np.ndarray) -> "LevelBins":
        """Coarser bins. `groups` has the new bin of each present one."""
        return LevelBins(self.key, self.levels, groups[self.bins])


Bins = NumericBins | LevelBins


@kernel
def _bisect(cuts: np.ndarray, x: np.ndarray, codes: np.ndarray) -> None:
    """Add to `codes`, which start at 0, the number of cuts below each x.

    The number of cuts is a power of 2, and the last is infinite. All rows take each step together and without a
    branch, which is several times as fast as `np.searchsorted`.
    """
    half = len(cuts) // 2
    while half:
        for i in range(len(x)):
            codes[i] += half * (cuts[np.uint64(codes[i] + half - 1)] < x[i])
        half //= 2


def _totals(x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of x in order, and the total weight of each."""
    if (w == w[:1]).all():  # sorting is several times as fast as finding the order
        values, counts = np.unique(x, return_counts=True)
        return values, counts * w[:1]
    values, places = np.unique(x, return_inverse=True)
    return values, np.bincount(places, w)


def _cuts(values: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The cuts after these positions in sorted values, each near the middle to the next value.

    From the exact middles, one value would reveal all the others. So they are rounded, as shares of the range, which is
    alike in all units. The share is irrational to avoid ties on a grid.
    """
    low, high = values[after], values[after + 1]
    middle, unit = low / 2 + high / 2, (values[-1] / 2 - values[0] / 2) / np.pi
    with np.errstate(all="ignore"):
        step = unit * 10 ** np.floor(np.log10((high / 2 - low / 2) / unit))
        cuts = values[0] + step * np.round((middle - values[0]) / step)
    return np.where((low < cuts) & (cuts < high), cuts, middle)  # the middle where rounding has no digits to work with


def cut_positions(weights: np.ndarray, most: int) -> np.ndarray:
    """The positions after which to cut ordered cells of these weights, to get at most `most` bins.

    Half of the cuts are even in weight. The others go by the cells' ranks, which keeps rare values apart beside a
    frequent one. They crowd at both ends, where the rows are few and effects often steep.
    """
    if len(weights) <= most:
        return np.arange(len(weights) - 1)
    inner = np.linspace(0, 1, most // 2 + 1)[1:-1]
    by_weight = np.searchsorted(np.cumsum(weights) / weights.sum(), inner + 1e-9)
    by_cell = ((1 - np.cos(np.pi * inner)) / 2 * (len(weights) - 1)).astype(int)
    return np.unique(np.minimum(np.r_[by_weight, by_cell], len(weights) - 2))


@dataclass(frozen=True, eq=False)
class Cells(Basis):
    """The basis with an indicator for each bin of a variable, or each combination of the bins of several.

    A row with an unknown level is in no cell, and so gets 0: the mean of a centred term.
    """

    axes: tuple[Bins, ...]

    takes_gaps = True
    stands_alone = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(axis.key for axis in self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of bins along each axis."""
        return tuple(axis.count for axis in self.axes)

    @property
    def width(self) -> int:
        return prod(self.shape)

    @cached_property
    def names(self) -> tuple[str, ...]:
        by_axis = ([f"{axis.key}[{name}]" for name in axis.names] for axis in self.axes)
        return tuple(map(":".join, product(*by_axis)))

    @property
    def levels(self) -> dict[str, tuple[Level, ...]]:
        return {axis.key: axis.levels for axis in self.axes if isinstance(axis, LevelBins)}

    @property
    def unordered_levels(self) -> bool:
        return len(self.axes) == 1 and isinstance(self.axes[0], LevelBins) and self.width > 30

    @property
    def spans_constant(self) -> bool:
        return True

    def design(self, values: Values) -> Design:
        codes = np.array([axis.codes(values[axis.key]) for axis in self.axes])
        cells = np.where((codes < 0).any(axis=0), -1, np.ravel_multi_index(tuple(codes), self.shape, mode="clip"))
        return Design((pieces.factor_piece(cells, pieces.identity(self.width)),))

    def lowered(self, coefficients: np.ndarray) -> Form:
        """A lookup of each cell's coefficient. A factor gets one more cell, which is NaN, for unseen levels."""
        axes = tuple(
            LevelAxis(axis.key, axis.levels, axis.bins) if isinstance(axis, LevelBins) else BinAxis(axis.key, axis.cuts)
            for axis in self.axes
        )
        more = [(0, int(isinstance(axis, LevelBins))) for axis in self.axes]
        return Lookup(axes, np.pad(coefficients.reshape(self.shape), more, constant_values=np.nan))


@dataclass(frozen=True, eq=False)
class ScoredBins(Basis):
    """A few functions of one variable's bins: the columns whose effects autoboost lets vary in time."""

    cells: Cells
    scores: np.ndarray  # a row for each bin
    shown: Value  # the values of the data's column at which the effect is shown

    takes_gaps = True
    stands_alone = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.cells.inputs

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.inputs[0]}[score {i}]" for i in range(self.scores.shape[1]))

    @property
    def levels(self) -> dict[str, tuple[Level, ...]]:
        return self.cells.levels

    def design(self, values: Values) -> Design:
        (axis,) = self.cells.axes
        return Design.of_matrix(np.pad(self.scores, ((0, 1), (0, 0)))[axis.codes(values[axis.key])])


def binned_learner(*axes: Bins) -> Linear:
    """The unpenalised learner with a coefficient for each cell of these bins."""
    return Linear.unpenalised(Cells(axes))
