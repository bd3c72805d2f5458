"""The variables on their bins, with the smoothers that serve them. Built once, and shared by all folds."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from ..data.values import Factor, Value, Values
from ..learners.cells import Bins, LevelBins, NumericBins, cut_positions
from ..linalg.smoothing import Penalty, smoother
from .sweep_kernels import EIGENFUNCTIONS, SIDE, SPLINES, CurveBins, PairBins

_BINS = 256
_LEAST_SIDE = 32  # the bins along a side of a pair in a small table
_DFS = (2.01, 4.0, 8.0, 16.0)  # of the splines that compete for a number
_BY_RANK = 0.7  # the share of a bin's position that comes from its rank, and not its value
_LEVELS = 60_000  # the rarest beyond so many share a bin
_KNOTS = np.arange(-3, SPLINES + 1) / (SPLINES - 3)
_DIFFERENCES = np.diff(np.eye(SPLINES), 2, axis=0)
_ROUGHNESS = _DIFFERENCES.T @ _DIFFERENCES


def bins_of(key: str, value: Value, w: np.ndarray) -> Bins:
    """The bins of one variable: ranges of a number, or the levels of a factor that have weight."""
    if not isinstance(value, Factor):
        return NumericBins.of(key, value, w, _BINS)
    weights = value.counts(w)
    seen = np.flatnonzero(weights) if weights.any() else np.zeros(1, int)  # a column may begin after a fold's rows
    rank = np.argsort(np.argsort(-weights[seen], kind="stable"))
    return LevelBins(
        key,
        tuple(value.levels[k] for k in seen),
        np.arange(len(seen)) if len(seen) <= _LEVELS else rank.clip(max=_LEVELS),
    )


class BinnedVariables:
    """The bin of every row in every variable, with the bins' weights, positions and smoothers."""

    def __init__(self, axes: Sequence[Bins], values: Values, w: np.ndarray) -> None:
        self.axes = axes
        self.codes = np.empty((len(axes), len(w)), np.uint16)
        for row, axis in zip(self.codes, axes, strict=True):
            row[:] = axis.codes(values[axis.key]) % axis.count  # a level without weight counts as a gap
        self.weights = [np.bincount(row, w, axis.count) for row, axis in zip(self.codes, axes, strict=True)]
        self.positions = [self._positions(j, values[axis.key], w) for j, axis in enumerate(axes)]
        self.starts = np.cumsum([0, *(axis.count for axis in axes)])
        self.side = int(np.clip(np.sqrt(np.count_nonzero(w)), _LEAST_SIDE, SIDE - 1))  # about a cell for each row
        self.curves = self._curves(w.sum() / np.count_nonzero(w))

    def span(self, j: int) -> slice:
        """The place of variable j among the cells of all curves."""
        return slice(self.starts[j], self.starts[j + 1])

    def coarser(self, j: int) -> np.ndarray:
        """Each bin's place on the side of a pair. Of a factor with too many levels, the rarest share one.

        All folds use these places, so they must not depend on the response.
        """
        weights = self.weights[j][:-1]
        if self.positions[j] is not None or len(weights) <= self.side:
            groups = np.searchsorted(cut_positions(weights, self.side), np.arange(len(weights)))
        else:
            groups = np.argsort(np.argsort(-weights.astype(np.float32), kind="stable")).clip(max=self.side - 1)
        return np.r_[groups, groups.max() + 1]

    def pair_bins(self, groups: Sequence[np.ndarray]) -> PairBins:
        """The variables on the coarser bins that `groups` gives, with the basis of their smooth surfaces."""
        count = len(groups)
        codes = np.empty((count, self.codes.shape[1]), np.uint8)
        eigenfunctions, roughness = np.zeros((count, EIGENFUNCTIONS, SIDE)), np.full((count, EIGENFUNCTIONS), np.inf)
        for j, group in enumerate(groups):
            codes[j] = group[self.codes[j]]
            weights = np.bincount(group, self.weights[j])
            places = self.positions[j]
            if places is not None:
                places = np.bincount(group[:-1], places * self.weights[j][:-1]) / weights[:-1]
            functions, penalties = _eigenfunctions(weights / weights.sum(), places)
            eigenfunctions[j, : len(functions), : len(weights)] = functions
            roughness[j, : len(functions)] = penalties
        counts = np.array([group[-1] + 1 for group in groups], np.int64)
        return PairBins(codes, counts, eigenfunctions, roughness, np.tile(np.arange(SIDE), (count, 1)))

    def _positions(self, j: int, value: Value, w: np.ndarray) -> np.ndarray | None:
        """The position of each bin from 0 to 1, or None if the bins have no order.

        It lies between the rank and the value, so that neither skew nor outliers take up all the room.
        """
        weights = self.weights[j][:-1]
        if len(weights) < 2 or not weights.all() or (isinstance(value, Factor) and not value.ordered):
            return None
        rank = (np.cumsum(weights) - weights / 2) / weights.sum()
        if isinstance(value, Factor):
            means = np.arange(len(weights), dtype=float)
        else:
            finite = value[np.isfinite(value) & (w > 0)]
            amounts = np.nan_to_num(value.clip(finite.min(), finite.max()) - finite[0])
            means = np.bincount(self.codes[j], amounts * w)[: len(weights)] / weights
            means = means.clip(*np.interp([0.005, 0.995], rank, means))
        return _BY_RANK * (rank - rank[0]) / np.ptp(rank) + (1 - _BY_RANK) * (means - means[0]) / (np.ptp(means) or 1)

    def _curves(self, mean_weight: float) -> CurveBins:
        """The B-splines at each bin's position, and a P-spline smoother for each variable and each of `_DFS`."""
        from scipy.interpolate import BSpline

        count, cells = len(self.axes), self.starts[-1]
        first, splines = np.zeros(cells, np.uint32), np.zeros((cells, 4))
        smoothers, df = np.zeros((count, len(_DFS), SPLINES, SPLINES)), np.zeros((count, len(_DFS)))
        for j, (places, weights) in enumerate(zip(self.positions, self.weights, strict=True)):
            if places is None:
                continue
            basis = BSpline.design_matrix(places.clip(1e-9, 1 - 1e-9), _KNOTS, 3)
            own = slice(self.starts[j], self.starts[j + 1] - 1)
            first[own], splines[own] = basis.indices[::4], basis.data.reshape(-1, 4)
            dense = basis.toarray()
            gram = dense.T * weights[:-1] @ dense
            for k, wanted in enumerate(_DFS):
                if wanted < len(places):
                    smoothers[j, k], df[j, k] = smoother(gram, Penalty(_ROUGHNESS, 2, wanted)).inverse, wanted
        ordered = np.array([places is not None for places in self.positions], bool)
        gap_smoother = np.array([1 / (weights[-1] + 10 * mean_weight) for weights in self.weights])
        return CurveBins(self.codes, self.starts, ordered, first, splines, smoothers, df, gap_smoother)


def _eigenfunctions(shares: np.ndarray, places: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The smoothest eigenfunctions of a roughness penalty on one side of a pair, and their roughness.

    They are orthonormal under `shares`. The first is the constant, and the second has a roughness of 1.
    """
    cells = np.flatnonzero(shares)
    if places is None:
        # Any contrast is as rough as another. A small term in the rank puts the commonest levels first.
        own = shares[cells]
        centring = np.eye(len(own)) - own
        rank = np.argsort(np.argsort(-own.round(12), kind="stable"))
        penalty = centring.T * (own * (1 + 1e-3 * rank)) @ centring
    else:
        slopes = np.diff(np.eye(len(places)), axis=0) / np.sqrt(np.diff(places))[:, None]
        penalty = np.pad(slopes.T @ slopes, (0, 1))
        gap_contrast = np.r_[-shares[:-1] / shares[:-1].sum(), 1]
        penalty = (penalty + 10 * shares[-1] * np.outer(gap_contrast, gap_contrast))[np.ix_(cells, cells)]
    values, vectors = eigh(penalty, np.diag(shares[cells]))
    eigenfunctions = np.zeros((min(EIGENFUNCTIONS, len(cells)), len(shares)))
    eigenfunctions[:, cells] = vectors.T[:EIGENFUNCTIONS]
    return eigenfunctions, (values[:EIGENFUNCTIONS].clip(0) / (values[1] if len(values) > 1 else 1)) ** 2
