"""A fitted tree as one array of floats.

Each node is a record, followed by its left branch and then by its right one:

    a leaf:   LEAF, value
    a split:  column, position of the right branch, gain, threshold, number of flags, flags...

Without flags, values up to the threshold go left. With them, the column holds the codes of a factor, and
the levels whose flag is 1 go left.
"""

from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..compiled import kernel

LEAF, LEAF_SIZE = -1, 2
RIGHT, GAIN, THRESHOLD, FLAG_COUNT, FLAGS = 1, 2, 3, 4, 5  # positions in a split's record


class TreeSplit(NamedTuple):
    """The rule at an inner node: a threshold on a column, or the levels of a factor that go left."""

    column: int
    gain: float  # by the measure of the rule that chose it
    threshold: float = 0.0
    left_levels: tuple[bool, ...] = ()  # a flag for each level of a factor

    def sends_left(self, values: np.ndarray) -> np.ndarray:
        """The mask of the values that go to the left branch."""
        return np.array(self.left_levels)[values.astype(int)] if self.left_levels else values <= self.threshold

    def record(self) -> list[float]:
        """The split's entries in a flat tree. The position of the right branch is left to be filled in."""
        return [self.column, 0, self.gain, self.threshold, len(self.left_levels), *self.left_levels]


def splits(tree: np.ndarray) -> Iterator[TreeSplit]:
    """All splits of a flat tree, depth first from the root."""
    at = 0
    while at < len(tree):
        if tree[at] == LEAF:
            at += LEAF_SIZE
            continue
        end = at + FLAGS + int(tree[at + FLAG_COUNT])
        yield TreeSplit(int(tree[at]), tree[at + GAIN], tree[at + THRESHOLD], tuple(map(bool, tree[at + FLAGS : end])))
        at = end


def relabelled(tree: np.ndarray, columns: Mapping[int, int], leaves: np.ndarray) -> np.ndarray:
    """A copy of a tree with new column numbers and leaf values.

    Column j becomes `columns[j]`, and a leaf with the whole number k gets the value `leaves[k]`.
    """
    copy, at = tree.copy(), 0
    while at < len(tree):
        if tree[at] == LEAF:
            copy[at + 1] = leaves[int(tree[at + 1])]
            at += LEAF_SIZE
        else:
            copy[at] = columns[int(tree[at])]
            at += FLAGS + int(tree[at + FLAG_COUNT])
    return copy


def is_sound(tree: np.ndarray, columns: int, leaves: Container[float] | None = None) -> bool:
    """Whether an array from outside is a tree on so many columns, so that `predict` stays inside it."""
    if tree.ndim != 1 or tree.dtype != float or not np.isfinite(tree).all():
        return False
    at = 0
    pending = [float(len(tree))]  # where each open right branch must begin
    while pending and at + LEAF_SIZE <= len(tree):
        if tree[at] == LEAF:
            if leaves is not None and tree[at + 1] not in leaves:
                return False
            at += LEAF_SIZE
            if pending.pop() != at:
                return False
        elif at + FLAGS <= len(tree) and 0 <= tree[at] < columns and tree[at + FLAG_COUNT] >= 0:
            pending.append(tree[at + RIGHT])
            at += FLAGS + int(tree[at + FLAG_COUNT])
        else:
            return False
    return not pending


def predict(tree: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The value of each row's leaf, or NaN if a split on the way meets a missing value or an unknown code.

    `matrix` has the shape (columns, n), and the result (n,).
    """
    out = np.empty(matrix.shape[1])
    _descend(tree, matrix, out)
    return out


@kernel
def _descend(tree: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """Set out[i] to the leaf that matrix[:, i] reaches, or to NaN. `matrix` is (columns, n), and `out` is (n,)."""
    for i in range(len(out)):
        at = 0
        while tree[at] != LEAF:
            x, count = matrix[int(tree[at]), i], int(tree[at + FLAG_COUNT])
            if np.isnan(x) or (count > 0 and not 0 <= x < count):
                break
            left = tree[at + FLAGS + int(x)] == 1 if count > 0 else x <= tree[at + THRESHOLD]
            at = at + FLAGS + count if left else int(tree[at + RIGHT])
        out[i] = tree[at + 1] if tree[at] == LEAF else np.nan
