"""Growing a tree node by node, whatever the rule that chooses its splits."""

from typing import Protocol

import numpy as np

from .flat import LEAF, RIGHT, TreeSplit
from .sorting import SortedColumns


class SplitRule(Protocol):
    """What `grow` needs from a kind of tree: how to split a node, and what a leaf predicts."""

    def split(self, node: SortedColumns) -> TreeSplit | None:
        """A split with rows on both sides, or None to make the node a leaf."""

    def leaf(self, rows: np.ndarray) -> float:
        """What a leaf of these rows predicts."""


def grow(root: SortedColumns, rule: SplitRule, max_depth: int) -> np.ndarray:
    """Grow a flat tree on the rows of `root`, with at most `max_depth` >= 1 splits on the way to a leaf."""
    tree: list[float] = []
    left = np.empty(root.rows.max() + 1, bool)
    # A node's rows, its depth, and where its position must be noted. The deepest nodes need no sorted columns.
    pending: list[tuple[SortedColumns | np.ndarray, int, int | None]] = [(root, 0, None)]
    while pending:
        node, depth, link = pending.pop()
        if link is not None:
            tree[link] = len(tree)
        if isinstance(node, np.ndarray):
            tree += [LEAF, rule.leaf(node)]
        elif (split := rule.split(node)) is None:
            tree += [LEAF, rule.leaf(node.rows)]
        else:
            rows = node.order[split.column]
            side = split.sends_left(node.values[split.column])
            link = len(tree) + RIGHT
            tree += split.record()
            if depth + 1 == max_depth:
                pending += [(rows[~side], max_depth, link), (rows[side], max_depth, None)]
            else:
                left[rows] = side
                pending += [(node.where(~left), depth + 1, link), (node.where(left), depth + 1, None)]
    return np.array(tree, float)
