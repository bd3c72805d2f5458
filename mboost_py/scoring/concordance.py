"""How well scores rank: the area under the ROC curve, and the concordance of survival times. In n log n."""

import numpy as np

from ..compiled import kernel


def area_under_curve(
    score: np.ndarray, positive: np.ndarray, negative: np.ndarray, stratum: np.ndarray | None = None
) -> float:
    """The area under the ROC curve: the weighted share of pairs in which the positive has the higher score.

    Each row has a weight as a `positive` and one as a `negative`, and is compared with the rows of its stratum. A tie
    counts half.
    """
    _, ranks = np.unique(score, return_inverse=True)
    pairs, across = positive.sum() * negative.sum(), 0.0
    if stratum is not None:
        _, ranks = np.unique(stratum * len(score) + ranks, return_inverse=True)
        above, below = np.bincount(stratum, positive), np.bincount(stratum, negative)
        pairs, across = above @ below, float(above @ (np.cumsum(below) - below))
    above, below = np.bincount(ranks, positive), np.bincount(ranks, negative)
    return float((above @ (np.cumsum(below) - below / 2) - across) / pairs)


def share_below(score: np.ndarray, others: np.ndarray, w: np.ndarray) -> np.ndarray:
    """The share of the weight of some other scores that lies below each score. A tie counts half."""
    order = np.argsort(others)
    below = np.r_[0, np.cumsum(w[order])]
    return np.mean([below[np.searchsorted(others[order], score, side)] for side in ("left", "right")], 0) / below[-1]


def concordant_pairs(
    time: np.ndarray,
    risk: np.ndarray,
    as_first: np.ndarray,
    as_second: np.ndarray,
    is_event: np.ndarray,
    stratum: np.ndarray,
    entry: np.ndarray | None = None,
) -> np.ndarray:
    """The weight of the pairs in which the first to fail has the higher risk, and that of all pairs.

    A pair is an event and a row of its stratum that is still at risk then, and does not fail then too. Its weight is
    the product of `as_first` and `as_second`.
    """
    _, ranks = np.unique(risk, return_inverse=True)
    leaving = _ordered(stratum, -time, is_event)
    entering = leaving[:0] if entry is None else _ordered(stratum, -entry)
    late = (np.empty(0) if entry is None else entry[entering]), stratum[entering], ranks[entering], as_second[entering]
    rows = time[leaving], stratum[leaving], ranks[leaving], as_second[leaving]
    return _sweep(rows, late, as_first[leaving], is_event[leaving], ranks.max() + 1)


def _ordered(stratum: np.ndarray, key: np.ndarray, last: np.ndarray | None = None) -> np.ndarray:
    """The order of the rows by stratum, then by `key`, and then by `last`."""
    order = np.argsort(key)
    if stratum.any() or (np.diff(key[order]) == 0).any():
        return np.lexsort([key, stratum] if last is None else [last, key, stratum])
    return order


@kernel
def _add(tree: np.ndarray, rank: int, weight: float) -> None:
    """Add a weight at a rank, counted from 0, to a Fenwick tree of shape (ranks + 1,)."""
    node = rank + 1
    while node < len(tree):
        tree[node] += weight
        node += node & -node


@kernel
def _sweep(
    rows: tuple[np.ndarray, ...], late: tuple[np.ndarray, ...], as_first: np.ndarray, is_event: np.ndarray, count: int
) -> np.ndarray:
    """The weight of the concordant pairs and of all pairs, as an array of shape (2,).

    With R(i) the rows at risk at event i that do not fail then, these are the sums over i, and over j in R(i), of
    as_first[i] * weights[j] * ([ranks[j] < ranks[i]] + [ranks[j] = ranks[i]] / 2) and of as_first[i] * weights[j].
    `rows` has the times, strata, ranks and weights, each of shape (n,), by stratum and falling time, with events last
    in a tie. `as_first` and `is_event` have that order too. `late` has the same by falling time of entry, and no times
    if there is no late entry. The sweep goes back in time, and keeps R(i) in a Fenwick tree over `count` ranks.
    """
    time, stratum, ranks, weights = rows
    entry, late_stratum, late_ranks, late_weights = late
    tree, level = np.zeros(count + 1), np.zeros(count)
    at_risk = concordant = total = 0.0
    added = removed = opening = 0
    for i in range(len(time)):
        if stratum[i] != stratum[opening]:
            for j in range(opening, added):
                level[ranks[j]] = 0
                node = ranks[j] + 1
                while node <= count:
                    tree[node] = 0
                    node += node & -node
            at_risk, added, opening = 0.0, i, i
            removed = i if len(entry) else 0
        if not is_event[i]:
            continue
        while added < i and not (is_event[added] and time[added] == time[i]):
            _add(tree, ranks[added], weights[added])
            level[ranks[added]] += weights[added]
            at_risk += weights[added]
            added += 1
        while removed < len(entry) and late_stratum[removed] == stratum[i] and entry[removed] >= time[i]:
            _add(tree, late_ranks[removed], -late_weights[removed])
            level[late_ranks[removed]] -= late_weights[removed]
            at_risk -= late_weights[removed]
            removed += 1
        lower, node = level[ranks[i]] / 2, ranks[i]
        while node > 0:
            lower += tree[node]
            node -= node & -node
        concordant += as_first[i] * lower
        total += as_first[i] * at_risk
    return np.array([concordant, total])
