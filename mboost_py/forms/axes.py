"""The axes of a table. Each gives every value of one variable a cell, which is a position along the axis."""

from dataclasses import dataclass

import numpy as np

from ..data.matching import matched
from ..data.values import Level, Values, as_factor


@dataclass(frozen=True, eq=False)
class LevelAxis:
    """The cells of a factor's levels. Two more follow them: one for a gap, and the last for any other level."""

    key: str
    levels: tuple[Level, ...]
    level_cells: np.ndarray  # for each level; several may share a cell

    def cells(self, values: Values) -> np.ndarray:
        """The cell of each row. Levels are matched by their labels, so that 1, 1.0 and "1" are the same."""
        factor = matched(as_factor(values[self.key]), self.levels)
        gap = self.level_cells.max() + 1
        return np.where(factor.codes < 0, gap, np.r_[self.level_cells, gap + 1][factor.codes_in(self.levels)])


@dataclass(frozen=True, eq=False)
class BinAxis:
    """The bins of a number: cell i has cuts[i - 1] < x <= cuts[i]. The outer two have no end. One more is for gaps."""

    key: str
    cuts: np.ndarray

    def cells(self, values: Values) -> np.ndarray:
        """The cell of each row."""
        x = values[self.key]
        return np.where(np.isnan(x), len(self.cuts) + 1, np.searchsorted(self.cuts, x))


@dataclass(frozen=True, eq=False)
class PieceAxis:
    """The pieces of a polynomial: cell i has edges[i - 1] <= x < edges[i]. The outer two have no end.

    Within cell i, x has the local coordinate t = 2 (x - starts[i]) / widths[i] - 1, which runs from -1 to 1 between
    two edges. If the axis is periodic, an x outside [low, high), the range of the edges, is first replaced by
    low + (x - low) mod (high - low).
    """

    key: str
    edges: np.ndarray
    periodic: bool = False

    @property
    def starts(self) -> np.ndarray:
        """The edge from which each cell measures x: its left one, or for the first cell its only one."""
        return np.r_[self.edges[0], self.edges]

    @property
    def widths(self) -> np.ndarray:
        """The width of each cell. That of the whole range stands in for the outer two."""
        span = self.edges[-1] - self.edges[0]
        return np.r_[span, np.diff(self.edges), span]

    def cells(self, values: Values) -> np.ndarray:
        """The cell of each row. A gap has none of its own, and is known by its coordinate."""
        return np.searchsorted(self.edges, self._wrapped(values), side="right")

    def coordinates(self, values: Values) -> np.ndarray:
        """The local coordinate t of each row, which is NaN at a gap."""
        cells = self.cells(values)
        return 2 * (self._wrapped(values) - self.starts[cells]) / self.widths[cells] - 1

    def _wrapped(self, values: Values) -> np.ndarray:
        """The variable, moved by whole periods into the range of the edges if the axis is periodic."""
        x, low, high = values[self.key], self.edges[0], self.edges[-1]
        return np.where((x < low) | (x >= high), low + (x - low) % (high - low), x) if self.periodic else x
