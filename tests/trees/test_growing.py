import numpy as np
import pytest

from mboost_py.trees import flat
from mboost_py.trees.gini import Gini
from mboost_py.trees.growing import grow
from mboost_py.trees.sorting import SortedColumns


def plain_tree(x, y, w, rows, depth, out):
    """Tries every threshold with fresh sums."""
    totals, found = np.bincount(y[rows], w[rows]), []
    for column in x if depth and len(set(y[rows])) > 1 else ():
        for value in np.unique(column[rows])[:-1]:
            sides = rows[column[rows] <= value], rows[column[rows] > value]
            found.append((sum((np.bincount(y[s], w[s]) ** 2).sum() / w[s].sum() for s in sides), sides))
    if not found:
        out[rows] = np.argmax(totals >= totals.max() * (1 - 1e-12))
        return
    best = max(purity for purity, _ in found)
    for side in next(sides for purity, sides in found if purity >= best * (1 - 1e-12)):
        plain_tree(x, y, w, side, depth - 1, out)


def stump(x, y, w):
    return grow(SortedColumns.of(np.array(x, float)), Gini(np.array(y, np.uint32), np.array(w, float), 2), 1)


@pytest.mark.parametrize("seed", range(12))
def test_gini_trees_match_an_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(5, size=(3, 40)).astype(float), rng.integers(3, size=40).astype(np.uint32)
    w, want = np.full(40, 0.1) if seed % 2 else rng.exponential(size=40), np.empty(40)
    plain_tree(x, y, w, np.arange(40), 1 + seed % 5, want)
    np.testing.assert_array_equal(flat.predict(grow(SortedColumns.of(x), Gini(y, w, 3), 1 + seed % 5), x), want)


def test_a_subset_keeps_the_order():
    x = np.random.default_rng(0).normal(size=(3, 30))
    part = SortedColumns.of(x).where(x[0] > 0).where(x[1] < 1)
    np.testing.assert_array_equal(part.values, np.sort(x[:, (x[0] > 0) & (x[1] < 1)]))
    np.testing.assert_array_equal(part.values, np.take_along_axis(x, part.order, 1))


def test_tied_splits_go_to_the_first_column_and_the_lowest_threshold():
    (split,) = flat.splits(stump([[0, 1, 2, 3], [3, 2, 1, 0]], [0, 1, 1, 0], [0.3, 1, 1, 0.1 + 0.2]))
    assert (split.column, split.threshold) == (0, 0.5)


def test_a_tied_leaf_goes_to_the_first_class():
    assert flat.predict(stump([[0, 0, 0]], [0, 1, 1], [0.3, 0.1, 0.2]), np.zeros((1, 1))) == 0


def test_a_tiny_weight_on_the_right_counts():
    assert flat.predict(stump([[0, 0, 1]], [0, 0, 1], [1, 1, 1e-17]), np.array([[0.0, 1]])).tolist() == [0, 1]


@pytest.mark.parametrize("pair", [(1 + 2**-52, 1 + 2**-51), (1e308, 1.7e308), (0, 5e-324)])
def test_a_threshold_parts_any_two_floats(pair):
    assert flat.predict(stump([pair], [0, 1], [1, 1]), np.array([pair], float)).tolist() == [0, 1]


def test_a_rule_can_split_on_a_subset_of_levels():
    x = np.array([[0.0, 1, 2, 0, 1, 2], [0, 0, 0, 1, 1, 1]])
    by_size = {6: flat.TreeSplit(0, 2, left_levels=(True, False, True)), 4: flat.TreeSplit(1, 1, 0.5)}

    class Scripted:
        def split(self, node):
            return by_size.get(len(node.rows))

        def leaf(self, rows):
            return rows.mean()

    tree = grow(SortedColumns.of(x), Scripted(), 3)
    assert list(flat.splits(tree)) == list(by_size.values())
    assert flat.predict(tree, x).tolist() == [1, 2.5, 1, 4, 2.5, 4]
    assert np.isnan(flat.predict(tree, np.array([[3, -1, np.nan, 0], [0, 0, 0, np.nan]]))).all()
