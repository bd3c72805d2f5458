"""Conditional inference trees (Hothorn, Hornik & Zeileis 2006).

A test of association chooses the variable, and only then is its split searched for. So a variable is not
preferred for having many possible splits.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import checks
from ..compiled import kernel
from ..special import chdtrc
from .flat import TreeSplit
from .sorting import SortedColumns, threshold

_TIE = 1e-12
_ROUNDING = 1 - 1e-10  # weights that reach a limit on paper do so in any unit
_FEW_LEVELS = 10  # all their subsets are tried; more levels are put in order of their means


@dataclass(frozen=True)
class TreeControls:
    """The limits that stop the growth of a conditional inference tree."""

    max_depth: int = 1
    min_split: float = 10  # the weight that a node needs to be split
    min_bucket: float = 4  # the weight that each side needs
    test: str = "Teststatistic"  # or p-values: "Univariate", "Bonferroni"
    min_criterion: float = 0.0  # what the statistic, or 1 - p, must exceed


def ctree_control(
    teststat: object = "quadratic",
    testtype: object = "Bonferroni",
    alpha: object = 0.05,
    mincriterion: object = None,
    minsplit: object = 20,
    minbucket: object = 7,
    stump: object = False,
    maxdepth: object = np.inf,
    saveinfo: object = False,
) -> TreeControls:
    """Check the arguments of a formula's ctree_control(), which has the defaults of R's partykit."""
    checks.choice("teststat", teststat, ("quad", "quadratic"))
    if checks.flag("stump", stump):
        max_depth = 1
    else:
        max_depth = checks.whole("maxdepth", 2**31 if maxdepth == np.inf else maxdepth, 1)
    min_split = checks.number("minsplit", minsplit, 0, ends="[)")
    min_bucket = checks.number("minbucket", minbucket, 0, ends="[)")
    test = checks.choice("testtype", testtype, ("Bonferroni", "Univariate", "Teststatistic"))
    if mincriterion is None:
        min_criterion = 1 - checks.number("alpha", alpha, 0, 1, "[]")
    else:
        min_criterion = checks.number("mincriterion", mincriterion)
    return TreeControls(max_depth, min_split, min_bucket, test, min_criterion)


class ConditionalInference(NamedTuple):
    """The split rule of a conditional inference tree for the response u. A leaf predicts the weighted mean."""

    u: np.ndarray
    w: np.ndarray
    level_counts: np.ndarray  # per column; 0 if its values have an order
    controls: TreeControls

    def leaf(self, rows: np.ndarray) -> float:
        return _moments(rows, self.u, self.w)[1]

    def split(self, node: SortedColumns) -> TreeSplit | None:
        weight, mean, squares = _moments(node.rows, self.u, self.w)
        if weight < _ROUNDING * self.controls.min_split or not squares > 1e-24 * weight * mean**2:
            return None
        explained, df = np.zeros((2, len(node.order)))
        _explained(node.order, node.values, self.u, self.w, mean, self.level_counts, explained, df)
        least = _ROUNDING * max(self.controls.min_bucket, np.ceil(_ROUNDING * weight / 100))
        for j in self._ranking((weight - 1) * explained / squares, df)[:2]:
            if self.level_counts[j]:
                found = self._subset(j, node, mean, least)
            else:
                rank, gain = _best_cut(node.order[j], node.values[j], self.u, self.w, weight, mean, least)
                ends = node.values[j, rank : rank + 2].tolist()
                found = TreeSplit(j, gain, threshold(ends[0], ends[1], at_low=True)) if rank >= 0 else None
            if found:
                return found
        return None

    def _ranking(self, statistics: np.ndarray, df: np.ndarray) -> list[int]:
        """The columns that pass the test, best first. Among equals the earliest comes first."""
        criterion = statistics
        keys = [-np.round(statistics / (statistics.max() or 1), 12)]
        if self.controls.test != "Teststatistic":
            p = chdtrc(np.maximum(df, 1), statistics)
            criterion = (1 - p) ** (np.count_nonzero(df) if self.controls.test == "Bonferroni" else 1)
            keys.append(p)
        return [
            j for j in np.lexsort(keys).tolist() if statistics[j] > 0 and criterion[j] > self.controls.min_criterion
        ]

    def _subset(self, j: int, node: SortedColumns, mean: float, least: float) -> TreeSplit | None:
        """The best split of the unordered factor j into two sets of levels, each of weight `least` or more."""
        rows = node.order[j]
        codes = node.values[j].astype(int)
        weights = np.bincount(codes, self.w[rows], self.level_counts[j])
        sums = np.bincount(codes, self.w[rows] * (self.u[rows] - mean))
        present = np.flatnonzero(weights)
        present = present[np.argsort(sums[present] / weights[present], kind="stable")]
        parts = np.array([weights[present], sums[present]])
        if len(present) <= _FEW_LEVELS:
            # The bits of each number mark the levels that go left.
            subsets = np.arange(1, 2 ** (len(present) - 1))[:, None] >> np.arange(len(present)) & 1
            left, total = parts @ subsets.T
        else:
            subsets = None
            left, total = parts.cumsum(axis=1)[:, :-1]
        right = weights.sum() - left
        gains = np.where(np.minimum(left, right) >= least, total**2 * (1 / left + 1 / right), -1)
        best = gains.argmax()
        if gains[best] < 0:
            return None
        is_left_larger = left[best] >= _ROUNDING * right[best]
        goes_left = np.full(len(weights), is_left_larger)  # levels that are absent join the larger side
        goes_left[present] = np.arange(len(present)) <= best if subsets is None else subsets[best]
        return TreeSplit(j, gains[best], left_levels=tuple(goes_left.tolist()))


@kernel
def _moments(rows: np.ndarray, u: np.ndarray, w: np.ndarray) -> tuple[float, float, float]:
    """W = sum w, mean = sum w u / W, and sum w (u - mean)^2, each over `rows`. `u` and `w` are (n,)."""
    weight = total = squares = 0.0
    for i in rows:
        weight += w[i]
        total += w[i] * u[i]
    mean = total / weight
    for i in rows:
        squares += w[i] * (u[i] - mean) ** 2
    return weight, mean, squares


@kernel
def _explained(
    order: np.ndarray,
    values: np.ndarray,
    u: np.ndarray,
    w: np.ndarray,
    mean: float,
    level_counts: np.ndarray,
    explained: np.ndarray,
    df: np.ndarray,
) -> None:
    """Fill in the sum of squares that a regression of u on each column explains, and its degrees of freedom.

    With r = u - mean, that is (sum w x r)^2 / sum w (x - mean of x)^2 for ordered values. For an unordered factor it is
    the sum over the levels of (sum w r)^2 / sum w.

    `order` and `values` are (columns, rows of the node), and `u` and `w` are (n,). `level_counts`, `explained` and `df`
    are (columns,), and the last two must start at 0.
    """
    n = order.shape[1]
    for j in range(len(order)):
        x, rows = values[j], order[j]
        if x[0] == x[-1]:
            continue
        weight = total = linear = squares = 0.0
        if level_counts[j]:
            df[j] = -1
            for rank in range(n):
                weight += w[rows[rank]]
                total += w[rows[rank]] * (u[rows[rank]] - mean)
                if rank == n - 1 or x[rank] < x[rank + 1]:
                    explained[j] += total * total / weight
                    df[j] += 1
                    weight = total = 0.0
        else:
            middle, unit = x[n // 2], 1 / (x[-1] - x[0])
            for rank in range(n):
                i, z = rows[rank], (x[rank] - middle) * unit
                weight += w[i]
                linear += w[i] * z
                squares += w[i] * z * z
                total += w[i] * z * (u[i] - mean)
            spread = squares - linear * linear / weight
            explained[j] = total * total / spread if spread > 0 else 0.0
            df[j] = 1


@kernel
def _best_cut(
    rows: np.ndarray, x: np.ndarray, u: np.ndarray, w: np.ndarray, weight: float, mean: float, least: float
) -> tuple[int, float]:
    """Find the cut of one column with the largest sum of squares between the sides, S^2 W / (L (W - L)).

    W is `weight`, L is the weight on the left, and S the sum of w (u - mean) there. Each side must weigh `least` or
    more. Returns the last rank that goes left, or -1 if there is no such cut, and that sum of squares.

    `rows` and `x` have an entry for each row of the node, by rank. `u` and `w` are (n,).
    """
    best, gain, left, total = -1, -1.0, 0.0, 0.0
    for rank in range(len(rows) - 1):
        left += w[rows[rank]]
        total += w[rows[rank]] * (u[rows[rank]] - mean)
        if x[rank] < x[rank + 1] and left >= least and weight - left >= least:
            between = total * total * weight / (left * (weight - left))
            if between > gain * (1 + _TIE):
                best, gain = rank, between
    return best, gain
