"""The variables on their bins, with the smoothers that serve them. Built once, and shared by all folds."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from ..data.values import Factor, Value, Values
from ..learners.cells import Bins, LevelBins, NumericBins, cut_positions
from ..linalg.smoothing import Penalty, smoother
from .sweep_kernels import SIDE, SPLINES, WAVES, CurveBins, PairBins

_BINS = 256
_DFS = (2.01, 4, 8, 16)  # of the splines that compete for a number
_BY_RANK = 0.7  # of a bin's position
_LEVELS = 60_000  # the rarest beyond so many share a bin
_KNOTS = np.arange(-3, SPLINES + 1) / (SPLINES - 3)
_DIFFERENCES = np.diff(np.eye(SPLINES), 2, axis=0)
_ROUGHNESS = _DIFFERENCES.T @ _DIFFERENCES


def bins_of(key: str, value: Value, w: np.ndarray) -> Bins:
    if not isinstance(value, Factor):
        return NumericBins.of(key, value, w, _BINS)
    weights = np.bincount(value.codes + 1, w, len(value.levels) + 1)[1:]
    seen = np.flatnonzero(weights)
    rank = np.argsort(np.argsort(-weights[seen], kind="stable"))
    return LevelBins(
        key,
        tuple(value.levels[k] for k in seen),
        np.arange(len(seen)) if len(seen) <= _LEVELS else rank.clip(max=_LEVELS),
    )


class BinnedVariables:
    def __init__(self, axes: Sequence[Bins], values: Values, w: np.ndarray) -> None:
        self.axes = axes
        self.codes = np.empty((len(axes), len(w)), np.uint16)
        for row, axis in zip(self.codes, axes, strict=True):
            row[:] = axis.codes(values[axis.key]) % axis.count  # a level without weight counts as a gap
        self.weights = [np.bincount(row, w, axis.count) for row, axis in zip(self.codes, axes, strict=True)]
        self.positions = [self._positions(j, values[axis.key], w) for j, axis in enumerate(axes)]
        self.starts = np.cumsum([0, *(axis.count for axis in axes)])
        self.curves = self._curves(w.sum() / np.count_nonzero(w))

    def span(self, j: int) -> slice:
        return slice(self.starts[j], self.starts[j + 1])

    def coarser(self, j: int) -> np.ndarray:
        """Each bin's place on the side of a pair. Of a factor with too many levels, the rarest share one.

        All folds use these places, so they must not depend on the response.
        """
        weights = self.weights[j][:-1]
        if self.positions[j] is not None or len(weights) < SIDE:
            groups = np.searchsorted(cut_positions(weights, SIDE - 1), np.arange(len(weights)))
        else:
            groups = np.argsort(np.argsort(-weights.astype(np.float32), kind="stable")).clip(max=SIDE - 2)
        return np.r_[groups, groups.max() + 1]

    def pair_bins(self, groups: Sequence[np.ndarray]) -> PairBins:
        count = len(groups)
        codes = np.empty((count, self.codes.shape[1]), np.uint8)
        waves, roughness = np.zeros((count, WAVES, SIDE)), np.full((count, WAVES), np.inf)
        for j, group in enumerate(groups):
            codes[j] = group[self.codes[j]]
            weights = np.bincount(group, self.weights[j])
            places = self.positions[j]
            if places is not None:
                places = np.bincount(group[:-1], places * self.weights[j][:-1]) / weights[:-1]
            found, rough = _waves(weights / weights.sum(), places)
            waves[j, : len(found), : len(weights)], roughness[j, : len(found)] = found, rough
        return PairBins(codes, np.array([group[-1] + 1 for group in groups], np.int64), waves, roughness)

    def _positions(self, j: int, value: Value, w: np.ndarray) -> np.ndarray | None:
        """From 0 to 1: between the rank and the value, so that neither skew nor outliers take up all the room."""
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

    def _curves(self, row: float) -> CurveBins:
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
        gap_share = np.array([1 / (weights[-1] + 10 * row) for weights in self.weights])
        return CurveBins(self.codes, self.starts, ordered, first, splines, smoothers, df, gap_share)


def _waves(shares: np.ndarray, places: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The smoothest functions of a side, and their roughness. The first is the constant, and a line has 1."""
    cells = np.flatnonzero(shares)
    if places is None:
        # Any contrast is as rough as another. The tilt settles their order, the commonest levels first.
        own = shares[cells]
        centring = np.eye(len(own)) - own
        penalty = centring.T * (own * (1 + 1e-3 * np.argsort(np.argsort(-own.round(12), kind="stable")))) @ centring
    else:
        slopes = np.diff(np.eye(len(places)), axis=0) / np.sqrt(np.diff(places))[:, None]
        penalty = np.pad(slopes.T @ slopes, (0, 1))
        pull = np.r_[-shares[:-1] / shares[:-1].sum(), 1]
        penalty = (penalty + 10 * shares[-1] * np.outer(pull, pull))[np.ix_(cells, cells)]
    values, vectors = eigh(penalty, np.diag(shares[cells]))
    waves = np.zeros((min(WAVES, len(cells)), len(shares)))
    waves[:, cells] = vectors.T[:WAVES]
    return waves, (values[:WAVES].clip(0) / (values[1] if len(values) > 1 else 1)) ** 2
