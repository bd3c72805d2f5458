"""The sums over risk sets that a partial likelihood needs, for gradient and likelihood boosting alike.

The rows feed a graph of partial sums, whose last nodes are the likelihood's terms. Running along the edges
gives each term's sum of w exp(f); running back gives each row's share of the events. Nothing is subtracted, and
every node has its own scale, so no predictor is too extreme. Strata, late entry, Efron's ties and competing
risks only change the edges.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiled import kernel, summing
from ..data.values import Factor
from .censoring import chances_of_being_seen
from .exponentials import decays

_NARROW = 200  # a range of f within which one scale serves all rows
_MOST_TERMS = 1_000_000  # with more cases, neighbouring terms of Efron's are taken at their middle


@dataclass(frozen=True, eq=False)
class Times:
    """A survival response as a partial likelihood reads it, with its strata and its rule for ties."""

    entry: np.ndarray | None
    exit: np.ndarray
    event: np.ndarray  # 1.0 or 0.0
    competing: np.ndarray | None = None  # the rows that failed from another cause
    strata: Factor | None = None
    efron: bool = False  # if not, ties follow Breslow
    counts_cases: bool = False  # then a row of weight 2 is two ties

    @property
    def stratum(self) -> np.ndarray:
        return np.zeros(len(self.exit), np.int64) if self.strata is None else self.strata.codes.astype(np.int64)


class Sums(NamedTuple):
    """The partial likelihood at one predictor."""

    risk: float  # minus its logarithm
    expected: np.ndarray  # each row's events per unit of weight
    log_totals: np.ndarray  # of w exp(f), for each term
    flows: np.ndarray  # what each edge multiplies by
    totals: np.ndarray  # of each node, on its own scale


class RiskSets:
    """The risk sets for given weights, as a graph of partial sums whose first nodes are the rows."""

    def __init__(self, times: Times, w: np.ndarray) -> None:
        self.times = times
        self.w = w
        self.size = len(w)
        self._edges: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        rows = np.arange(len(w))
        dies = (times.event > 0) & (w > 0)
        stratum = times.stratum

        # A slot is a time with events. Keys order them by stratum, and then by time.
        exit_times, rank = np.unique(times.exit, return_inverse=True)
        base = stratum * len(exit_times)
        keys, slot = np.unique((base + rank)[dies], return_inverse=True)
        opening, closing = np.searchsorted(keys, base), np.searchsorted(keys, base + len(exit_times))
        end = after = np.searchsorted(keys, base + rank, "right")
        first = opening
        if times.entry is not None:
            first = np.searchsorted(keys, base + np.searchsorted(exit_times, times.entry, "right"))
        tied = np.bincount(slot, w[dies]).round().clip(1) if times.counts_cases else np.bincount(slot)
        has_ties = (tied > 1).any() or len(slot) > len(keys)
        efron = bool(times.efron and has_ties)  # without ties the rules agree, and Breslow's graph is smaller
        if efron:
            end = end - dies  # an event reaches its own slot through the node of the ties
        joined = np.flatnonzero(np.diff(keys // len(exit_times)) == 0)  # the slots whose successor is of their stratum

        whole = (first == opening) & (end > first)
        late = (first > opening) & (end > first)
        from_the_start = self._chain(len(keys), rows[whole], end[whole] - 1, 1.0, joined[::-1] + 1, -1)
        feeds = [(from_the_start, np.ones(len(keys)))]
        if late.any():
            feeds.append((self._tree(len(keys), rows[late], first[late], end[late]), np.ones(len(keys))))
        if times.competing is not None:
            seen = _chances_of_being_seen(times, w)
            stay = times.competing & (after < closing)
            at_slots = np.bincount(slot, seen[dies]) / np.bincount(slot)
            feeds.append((self._chain(len(keys), rows[stay], after[stay], 1 / seen[stay], joined, 1), at_slots))

        counts = tied if efron else np.ones(len(keys), int)
        if efron and times.counts_cases:
            counts = np.ceil(tied * min(1, _MOST_TERMS / tied.sum())).astype(int)
        ties = self._nodes(len(keys) * efron)
        of_term = np.repeat(np.arange(len(keys)), counts)
        terms = self._nodes(len(of_term))
        for nodes, factors in feeds:
            self._connect(nodes[of_term], terms, factors[of_term])
        if efron:
            turn = np.arange(len(terms)) - (counts.cumsum() - counts)[of_term]
            self._connect(rows[dies], ties[slot])
            self._connect(ties[of_term], terms, 1 - ((turn + 0.5) * (tied / counts)[of_term] - 0.5) / tied[of_term])
        self._event_weights = w * times.event
        self.events, self._event_slots, self._term_slots = (x.astype(np.int32) for x in (rows[dies], slot, of_term))
        self.term_weights = (np.bincount(slot, w[dies]) / counts)[of_term]
        self.term_strata = keys[of_term] // len(exit_times)
        self.term_times = exit_times[keys[of_term] % len(exit_times)]
        self.sources, self.targets, self.factors = (np.concatenate(part) for part in zip(*self._edges, strict=True))
        del self._edges

    def at(self, f: np.ndarray) -> Sums:
        totals, shares, flows = np.zeros(self.size), np.zeros(self.size), np.empty(len(self.factors))
        edges, terms, n = (self.sources, self.targets, self.factors), self._terms, len(f)
        centred = np.empty(n)  # the level is taken from both sums, so that a shift of f costs no digits
        lowest, level = _centre(f, centred)
        if level - lowest < _NARROW:
            _sum_plainly(*edges, self.w, decays(centred), self.term_weights, totals, flows, shares)
            logs = np.log(totals[terms])
        else:
            scales = np.full(self.size, lowest)
            totals[:n], scales[:n], level = self.w, f, f[self.w > 0].max()
            _accumulate(*edges, scales, totals, flows)
            centred, logs = f - level, np.log(totals[terms]) + (scales[terms] - level)
            np.divide(self.term_weights, totals[terms], out=shares[terms])
            _share_out(self.sources, self.targets, flows, shares)
        risk = self.term_weights.dot(logs) - self._event_weights.dot(centred)
        logs += level
        return Sums(float(risk), shares[:n], logs, flows, totals)

    def term_means(self, sums: Sums, x: np.ndarray) -> np.ndarray:
        """For each term, the mean of the columns of x over its risk set."""
        nodes = np.zeros((self.size - len(x), x.shape[1]))
        _carry(self.sources, self.targets, sums.flows, sums.totals, np.ascontiguousarray(x), nodes)
        means = nodes[-len(self.term_weights) :]
        means /= sums.totals[self._terms, None]
        return means

    def at_events(self, values: np.ndarray) -> np.ndarray:
        """From a row per term to one for each of `events`: the mean over the terms of its time."""
        firsts = np.flatnonzero(np.diff(self._term_slots, prepend=-1))
        return (np.add.reduceat(values, firsts) / np.bincount(self._term_slots)[:, None])[self._event_slots]

    def shared_out(self, sums: Sums, values: np.ndarray) -> np.ndarray:
        """Each row's expected events per unit of weight, with those of each term multiplied by its value."""
        shares = np.zeros(self.size)
        shares[self._terms] = values * self.term_weights / sums.totals[self._terms]
        _share_out(self.sources, self.targets, sums.flows, shares)
        return shares[: len(self.w)]

    @property
    def _terms(self) -> slice:
        return slice(self.size - len(self.term_weights), None)

    def _nodes(self, count: int) -> np.ndarray:
        self.size += count
        return np.arange(self.size - count, self.size)

    def _connect(self, sources: np.ndarray, targets: np.ndarray, factors: np.ndarray | float = 1.0) -> None:
        """All edges into a node must come before those out of it."""
        self._edges.append((sources.astype(np.int32), targets.astype(np.int32), np.broadcast_to(factors, len(sources))))

    def _chain(
        self, count: int, rows: np.ndarray, slots: np.ndarray, factors: np.ndarray | float, links: np.ndarray, step: int
    ) -> np.ndarray:
        """A running sum: the rows enter at their slots, and each of `links` passes its sum one step on."""
        nodes = self._nodes(count)
        self._connect(rows, nodes[slots], factors)
        self._connect(nodes[links], nodes[links + step])
        return nodes

    def _tree(self, count: int, rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """A segment tree, in which each row enters the few nodes that cover its slots low:high."""
        nodes = self._nodes(2 * count)
        low = low + count
        high = high + count
        while (low < high).any():
            open_ = low < high
            left, right = open_ & (low % 2 == 1), open_ & (high % 2 == 1)
            self._connect(rows[left], nodes[low[left]])
            self._connect(rows[right], nodes[high[right] - 1])
            low, high = (low + left) // 2, (high - right) // 2
        self._connect(nodes[np.arange(2, 2 * count) // 2], nodes[2:])
        return nodes[count:]


def _chances_of_being_seen(times: Times, w: np.ndarray) -> np.ndarray:
    """For each row, the chance of being under observation just before its time, in its stratum."""
    chances, fails, order = np.ones(len(w)), (times.event > 0) | np.asarray(times.competing), np.argsort(times.stratum)
    for rows in np.split(order, np.flatnonzero(np.diff(times.stratum[order])) + 1):
        if times.entry is None:
            chances[rows] = _uncensored(times.exit[rows], ~fails[rows], w[rows])
        elif w[rows].any():
            chances[rows] = chances_of_being_seen(times.exit[rows], times.entry[rows], fails[rows], w[rows], w[:0])[0]
    return np.where(chances > 0, chances, 1)


def _uncensored(time: np.ndarray, is_censored: np.ndarray, w: np.ndarray) -> np.ndarray:
    """The Kaplan-Meier estimate of not being censored before each time. As in cmprsk, tied failures are at risk."""
    position = np.unique(time, return_inverse=True)[1]
    at_risk = np.bincount(position, w)[::-1].cumsum()[::-1]
    hazard = np.bincount(position, w * is_censored) / np.where(at_risk > 0, at_risk, 1)
    return np.cumprod(np.r_[1, 1 - hazard])[position]


@kernel
def _accumulate(
    sources: np.ndarray,
    targets: np.ndarray,
    factors: np.ndarray,
    scales: np.ndarray,
    totals: np.ndarray,
    flows: np.ndarray,
) -> None:
    """Add factor * value[source] to value[target] along each edge, where a value is totals * exp(scales).

    `sources`, `targets`, `factors` and `flows` have the shape (edges,), and the others (nodes,). A node's scale becomes
    the largest f of positive weight that reaches it, and `flows` gets the factors between those scales.
    """
    reached = np.empty(len(totals), np.bool_)
    for node in range(len(totals)):
        reached[node] = totals[node] > 0
    for e in range(len(sources)):
        a, b = np.uint64(sources[e]), np.uint64(targets[e])
        if reached[a]:
            reached[b], scales[b] = True, max(scales[a], scales[b])
    for e in range(len(sources)):
        a, b = np.uint64(sources[e]), np.uint64(targets[e])
        flows[e] = factors[e] if scales[a] == scales[b] else factors[e] * np.exp(scales[a] - scales[b])
        if reached[a]:
            totals[b] += flows[e] * totals[a]


@summing
def _centre(f: np.ndarray, centred: np.ndarray) -> tuple[float, float]:
    """Set centred = f - max(f), and return the least and the largest of f. Both arrays have the shape (n,)."""
    lowest = highest = f[0]
    for value in f:
        lowest, highest = (value if value < lowest else lowest), (value if value > highest else highest)
    for i in range(len(f)):
        centred[i] = f[i] - highest
    return lowest, highest


@kernel
def _sum_plainly(
    sources: np.ndarray,
    targets: np.ndarray,
    factors: np.ndarray,
    w: np.ndarray,
    relative: np.ndarray,
    term_weights: np.ndarray,
    totals: np.ndarray,
    flows: np.ndarray,
    shares: np.ndarray,
) -> None:
    """`_accumulate` and then `_share_out`, with one scale for all nodes.

    w and `relative` have the shape (n,), and the second is each row's exp(f) on that scale. The last nodes are the
    terms, one for each of `term_weights`. `totals` and `shares` come in as zeros.
    """
    for i in range(len(w)):
        totals[i] = w[i]
    for e in range(len(sources)):
        a, b = np.uint64(sources[e]), np.uint64(targets[e])
        flows[e] = factors[e] * relative[a] if sources[e] < len(relative) else factors[e]
        totals[b] += flows[e] * totals[a]
    first = np.uint64(len(totals) - len(term_weights))
    for k in range(np.uint64(len(term_weights))):
        node = first + np.uint64(k)  # uncompiled and before NumPy 2, adding an int would give a float
        shares[node] = term_weights[k] / totals[node]
    _share_out(sources, targets, flows, shares)


@kernel
def _share_out(sources: np.ndarray, targets: np.ndarray, flows: np.ndarray, shares: np.ndarray) -> None:
    """Add flow * shares[target] to shares[source] along each edge, from the last. `shares` has the shape (nodes,)."""
    for e in range(len(sources) - 1, -1, -1):
        shares[np.uint64(sources[e])] += flows[e] * shares[np.uint64(targets[e])]


@kernel
def _carry(
    sources: np.ndarray, targets: np.ndarray, flows: np.ndarray, totals: np.ndarray, x: np.ndarray, nodes: np.ndarray
) -> None:
    """Sum w exp(f) x along the edges, as `_accumulate` sums w exp(f).

    x has the shape (n, p). `nodes` has a row of p sums for each node after the n rows, whose totals are their weights.
    """
    for e in range(len(sources)):
        a, b = sources[e], np.uint64(targets[e] - len(x))
        if totals[a] > 0 and a < len(x):
            flow = flows[e] * totals[a]
            for j in range(x.shape[1]):
                nodes[b, j] += flow * x[np.uint64(a), j]
        elif totals[a] > 0:
            for j in range(x.shape[1]):
                nodes[b, j] += flows[e] * nodes[np.uint64(a - len(x)), j]
