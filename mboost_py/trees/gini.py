"""Classification trees: splits by weighted Gini impurity, and leaves that predict their heaviest class."""

from typing import NamedTuple

import numpy as np

from ..compiled import kernel
from .flat import TreeSplit
from .sorting import SortedColumns, threshold

TIE = 1e-12  # relative; among tied candidates the earliest wins


class Gini(NamedTuple):
    """The split rule that most lowers the weighted Gini impurity. A leaf predicts its class of largest weight."""

    y: np.ndarray  # each row's class, from 0
    w: np.ndarray  # positive on the rows that the tree is grown on
    classes: int

    def leaf(self, rows: np.ndarray) -> float:
        totals = _totals(rows, self.y, self.w, self.classes)
        return float(np.argmax(totals >= totals.max() * (1 - TIE)))

    def split(self, node: SortedColumns) -> TreeSplit | None:
        totals = _totals(node.rows, self.y, self.w, self.classes)
        if np.count_nonzero(totals) < 2:
            return None
        j, rank, purity = _search(node.order, node.values, self.y, self.w, self.classes)
        if j < 0:
            return None
        gain = max(purity - totals @ totals / totals.sum(), 0.0)
        low, high = node.values[j, rank : rank + 2].tolist()
        return TreeSplit(j, gain, threshold(low, high))


@kernel
def _totals(rows: np.ndarray, y: np.ndarray, w: np.ndarray, classes: int) -> np.ndarray:
    """The class weights of some rows: totals[k] is the sum of w[i] over the i in `rows` with y[i] = k.

    `y` and `w` are (n,), and the result is (classes,).
    """
    totals = np.zeros(classes)
    for i in rows:
        totals[y[i]] += w[i]
    return totals


@kernel
def _search(
    order: np.ndarray, values: np.ndarray, y: np.ndarray, w: np.ndarray, classes: int
) -> tuple[int, int, float]:
    """Find the split of highest purity, as `_scan` defines it.

    Returns its column, or -1 if none varies, the last rank that goes left, and the purity. `order` and `values` are
    (columns, rows of the node), as in `SortedColumns`. `y` and `w` are (n,).
    """
    purity, best, top = np.empty(order.shape[1]), np.zeros(len(order)), 0.0
    for j in range(len(order)):
        if values[j, 0] < values[j, -1]:
            best[j] = _scan(order[j], values[j], y, w, classes, purity)
            top = max(top, best[j])
    if top == 0:
        return -1, 0, 0.0
    j = rank = 0
    while best[j] < top * (1 - TIE):
        j += 1
    _scan(order[j], values[j], y, w, classes, purity)
    while purity[rank] < top * (1 - TIE):
        rank += 1
    return j, rank, purity[rank]


@kernel
def _scan(order: np.ndarray, x: np.ndarray, y: np.ndarray, w: np.ndarray, classes: int, purity: np.ndarray) -> float:
    """Fill in the purity of a split after each rank of one column, or 0 between equal values, and return the largest.

    The purity is the sum over both sides of sum_k W_k^2 / sum_k W_k, where W_k is the side's weight of class k. Each
    side is summed from its own end, because subtracting from the total would lose the tiny weights.

    `order`, `x` and `purity` have an entry for each row of the node, by rank. `y` and `w` are (n,).
    """
    if classes == 2:
        return _scan_two(order, x, y, w, purity)
    side, squares, total = np.zeros(classes), 0.0, 0.0
    for rank in range(len(order) - 1, 0, -1):
        k, weight = y[order[rank]], w[order[rank]]
        squares += weight * (2 * side[k] + weight)
        side[k] += weight
        total += weight
        purity[rank - 1] = squares / total
    side, squares, total, best = np.zeros(classes), 0.0, 0.0, 0.0
    for rank in range(len(order) - 1):
        k, weight = y[order[rank]], w[order[rank]]
        squares += weight * (2 * side[k] + weight)
        side[k] += weight
        total += weight
        purity[rank] = purity[rank] + squares / total if x[rank] < x[rank + 1] else 0.0
        best = max(best, purity[rank])
    return best


@kernel
def _scan_two(order: np.ndarray, x: np.ndarray, y: np.ndarray, w: np.ndarray, purity: np.ndarray) -> float:
    """`_scan` for two classes, whose sums stay in registers. Unsigned ranks spare the test for negative ones."""
    last, first, second = len(order) - 1, 0.0, 0.0
    for step in range(last):
        i = order[np.uint64(last - step)]
        part = w[i] * y[i]
        first, second = first + (w[i] - part), second + part
        purity[np.uint64(last - step - 1)] = (first * first + second * second) / (first + second)
    first, second, best = 0.0, 0.0, 0.0
    for step in range(last):
        rank, i = np.uint64(step), order[np.uint64(step)]
        part = w[i] * y[i]
        first, second = first + (w[i] - part), second + part
        both = purity[rank] + (first * first + second * second) / (first + second)
        purity[rank] = both = both if x[rank] < x[np.uint64(step + 1)] else 0.0
        if both > best:
            best = both
    return best
