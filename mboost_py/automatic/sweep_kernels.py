"""The learners that compete for a binned term, and the loops that step along the winner's fit.

A fit's gain is the fall in risk of a Newton step along it. Its score is the gain over a power of its df, so the
simplest learner that still has something to find wins.
"""

from typing import NamedTuple

import numpy as np

from ..compiled import kernel

SIDE = 33  # the most cells along one side of a pair, that of the gap included
SPLINES = 24  # coefficients of a curve's smoothers
WAVES = 6  # of a pair's, along each side
_THRIFT = 1.6  # the power of the df. From 1 up to here the test loss fell, and then it was level
_STUMP_CUTS, _TREE_CUTS = 32, 12  # tried in one step; the next step tries others, which smooths the sum
_STUMP_RIDGE, _TREE_RIDGE = 0.5, 7.9  # in rows, and the least of a leaf. Not whole, or rounding would decide
_TREE_DF = 0.6  # for each unit of the log of the number of cells
_CREDIT = 0.1  # a term without any evidence still moves, slowly
_SEARCHED = 3  # a pair needs so many times the evidence, since it was the best of many
_DUE, LONGEST_WAIT = 0.5, 16  # a term is looked at once it has earned this much of a step, or waited so many sweeps


class CurveBins(NamedTuple):
    """The terms of one variable, with their cells end to end. The last cell of each is the gap."""

    codes: np.ndarray  # by term and row
    starts: np.ndarray
    ordered: np.ndarray
    first_spline: np.ndarray  # by cell: the first of the four B-splines that are not 0 there
    splines: np.ndarray  # and their values
    smoothers: np.ndarray  # by term and learner: from scores to coefficients
    df: np.ndarray  # by term and learner; 0 if there is no such learner
    gap_share: np.ndarray  # by term: from the gap's G to its fit, beside a smoother


class PairBins(NamedTuple):
    """The variables on coarser bins, for pairs."""

    codes: np.ndarray
    counts: np.ndarray
    waves: np.ndarray  # by variable, wave and cell: orthonormal under the weights, the smoothest first
    roughness: np.ndarray  # by variable and wave

    def cells(self, a: int, b: int) -> np.ndarray:
        """Each row's place in the table of a pair. Before NumPy 2, bytes times a number would stay bytes."""
        return self.codes[a].astype(np.intp) * self.counts[b] + self.codes[b]


class TermStates(NamedTuple):
    """By term. The first is by cell."""

    effects: np.ndarray
    scores: np.ndarray  # at the last look
    waits: np.ndarray  # sweeps since then
    evidence: np.ndarray  # the most by which a gain has ever exceeded that of noise, in standard errors


class WorkingResponse(NamedTuple):
    r: np.ndarray
    c: np.ndarray
    f: np.ndarray
    row: float  # the curvature of an average row
    noise: float  # the gain that chance gives for each df


class LearnerMix(NamedTuple):
    """Folds differ in this, since an average of unlike models is better than one of like models."""

    stump_df: float  # for each unit of the log of the number of bins
    allows_single_bins: bool  # whether each bin of a number may move by itself
    doubt: float  # the evidence at which a term gets half of its steps


@kernel
def _along(G: np.ndarray, H: np.ndarray, fit: np.ndarray, ridge: float) -> tuple[float, float]:
    """The gain and the length of Newton's step."""
    slope = curvature = peak = 0.0
    for b in range(len(G)):
        slope += G[b] * fit[b]
        curvature += H[b] * fit[b] * fit[b]
        peak = max(peak, fit[b] * fit[b])
    curvature += ridge * peak
    return (slope * slope / curvature, slope / curvature) if curvature > 0 else (0.0, 0.0)


@kernel
def _evidence(gain: float, df: float, noise: float) -> float:
    """By how many standard errors a gain exceeds that of noise, which is chi-squared."""
    return (gain / noise - df) / np.sqrt(2 * df)


@kernel
def _ridge(G: np.ndarray, H: np.ndarray, penalty: float, fit: np.ndarray) -> float:
    """Returns its df."""
    trace = squares = 0.0
    for b in range(len(G)):
        inverse = 1 / (H[b] + penalty)
        fit[b] = G[b] * inverse
        trace += H[b] * inverse
        squares += (H[b] * inverse) ** 2
    return trace * trace / squares if squares > 0 else 1.0


@kernel
def _stump(G: np.ndarray, H: np.ndarray, first: int, stride: int, ridge: float, fit: np.ndarray) -> None:
    """Among every so many cuts. The gap goes to the better side."""
    gap = len(G) - 1
    all_G, all_H = G.sum(), H.sum()
    left_G = left_H = most = 0.0
    fit[:] = 0
    cut, gap_left, left, right, due = -1, 0, 0.0, 0.0, first
    for b in range(gap):
        left_G += G[b]
        left_H += H[b]
        if b != due:
            continue
        due += stride
        for side in range(1 + (H[gap] > 0)):
            g, h = left_G + side * G[gap], left_H + side * H[gap]
            if min(h, all_H - h) > ridge:
                one, other = g / (h + ridge), (all_G - g) / (all_H - h + ridge)
                gain = one * g + other * (all_G - g)
                if gain > most * (1 + 1e-9):
                    most, cut, gap_left, left, right = gain, b, side, one, other
    fit[: cut + 1] = left
    fit[cut + 1 :] = right
    fit[gap] = left if gap_left else right


@kernel
def _fit_curve(
    curves: CurveBins,
    j: int,
    G: np.ndarray,
    H: np.ndarray,
    rows: WorkingResponse,
    turn: int,
    best: np.ndarray,
    mix: LearnerMix,
) -> tuple[float, float]:
    """Leaves the winner's whole Newton step in `best`, and returns its score and the best evidence."""
    first, gap = curves.starts[j], len(G) - 1
    fit, scores, coef = np.empty(len(G)), np.zeros(SPLINES), np.empty(SPLINES)
    smooth = curves.df.shape[1] if curves.ordered[j] else 0
    for b in range(gap if smooth else 0):
        for k in range(4):
            scores[curves.first_spline[first + b] + k] += curves.splines[first + b, k] * G[b]
    lead, evidence = -1.0, 0.0
    for learner in range(smooth + 3 if mix.allows_single_bins or not smooth else smooth + 1):
        if learner < smooth:
            df = curves.df[j, learner]
            if not df:
                continue
            coef[:] = 0
            for k in range(SPLINES):
                for m in range(SPLINES):
                    coef[m] += curves.smoothers[j, learner, k, m] * scores[k]
            for b in range(gap):
                value = 0.0
                for k in range(4):
                    value += curves.splines[first + b, k] * coef[curves.first_spline[first + b] + k]
                fit[b] = value
            fit[gap] = G[gap] * curves.gap_share[j]
        elif smooth and learner == smooth:
            stride = 1 + gap // _STUMP_CUTS
            _stump(G, H, turn % stride, stride, _STUMP_RIDGE * rows.row, fit)
            df = 1 + mix.stump_df * np.log(gap)
        else:
            df = _ridge(G, H, rows.row * 8.0 ** (learner - smooth - 1), fit)
        gain, length = _along(G, H, fit, rows.row)
        evidence = max(evidence, _evidence(gain, df, rows.noise))
        if gain / df**_THRIFT > lead * (1 + 1e-9):
            lead = gain / df**_THRIFT
            for b in range(len(G)):
                best[b] = length * fit[b]
    return lead, evidence


@kernel
def _tree(G: np.ndarray, H: np.ndarray, first: int, stride: int, ridge: float, fit: np.ndarray) -> None:
    """One of every so many cuts across the rows of a table, and then a stump in each half."""
    across, along = G.shape
    sums, halves = np.zeros((4, along)), np.empty((2, along))  # G and H above the cut, and below it
    for a in range(across):
        for b in range(along):
            sums[2, b] += G[a, b]
            sums[3, b] += H[a, b]
    most, cut, due = 0.0, -1, first
    fit[0] = 0
    fit[-1] = 0
    for a in range(across - 1):
        for b in range(along):
            sums[0, b] += G[a, b]
            sums[1, b] += H[a, b]
            sums[2, b] -= G[a, b]
            sums[3, b] -= H[a, b]
        if a != due:
            continue
        due += stride
        gain = 0.0
        for half in range(2):
            _stump(sums[2 * half], sums[2 * half + 1], 0, 1, ridge, halves[half])
            for b in range(along):
                gain += halves[half, b] * sums[2 * half, b]
        if gain > most * (1 + 1e-9):
            most, cut = gain, a
            fit[0] = halves[0]
            fit[-1] = halves[1]
    for a in range(1, across - 1):
        for b in range(along):
            fit[a, b] = fit[0, b] if a <= cut else fit[-1, b]


@kernel
def _surface(pair_bins: PairBins, j: int, k: int, scores: np.ndarray, softness: float, fit: np.ndarray) -> float:
    """Returns its df."""
    one, other = pair_bins.waves[j], pair_bins.waves[k]
    half = np.zeros((WAVES, fit.shape[1]))
    trace = squares = 0.0
    for p in range(WAVES):
        for q in range(WAVES):
            shrinkage = 1 / ((1 + softness * pair_bins.roughness[j, p]) * (1 + softness * pair_bins.roughness[k, q]))
            trace += shrinkage
            squares += shrinkage * shrinkage
            for b in range(fit.shape[1]):
                half[p, b] += shrinkage * scores[p, q] * other[q, b]
    fit[:] = 0
    for a in range(fit.shape[0]):
        for p in range(WAVES):
            for b in range(fit.shape[1]):
                fit[a, b] += one[p, a] * half[p, b]
    return trace * trace / squares


@kernel
def _fit_pair(
    pair_bins: PairBins, j: int, k: int, rows: WorkingResponse, turn: int, best: np.ndarray, thrift: float
) -> tuple[float, float]:
    """As `_fit_curve`. Cell (a, b) is at a * counts[k] + b."""
    across, along = pair_bins.counts[j], pair_bins.counts[k]
    both = np.zeros((across * along, 2))
    one, other = pair_bins.codes[j], pair_bins.codes[k]
    for i in range(len(rows.r)):
        cell = np.uint32(one[i] * along + other[i])
        both[cell, 0] += rows.r[i]
        both[cell, 1] += rows.c[i]
    G, H = both[:, 0].copy().reshape(across, along), both[:, 1].copy().reshape(across, along)
    half, scores, fit = np.zeros((WAVES, along)), np.zeros((WAVES, WAVES)), np.empty((across, along))
    for p in range(WAVES):
        for a in range(across):
            for b in range(along):
                half[p, b] += pair_bins.waves[j, p, a] * G[a, b]
        for q in range(WAVES):
            for b in range(along):
                scores[p, q] += half[p, b] * pair_bins.waves[k, q, b]
    lead, evidence = -1.0, 0.0
    for learner in range(4):
        df = 1 + _TREE_DF * np.log((across - 1) * (along - 1))
        if learner == 0:
            stride = 1 + across // _TREE_CUTS
            _tree(G, H, turn % stride, stride, _TREE_RIDGE * rows.row, fit)
        elif learner == 1:
            stride, turned = 1 + along // _TREE_CUTS, np.empty((along, across))
            _tree(G.T.copy(), H.T.copy(), turn % stride, stride, _TREE_RIDGE * rows.row, turned)
            fit[:] = turned.T
        else:
            df = _surface(pair_bins, j, k, scores, 0.03 ** (learner - 2), fit)
        gain, length = _along(G.ravel(), H.ravel(), fit.ravel(), rows.row)
        evidence = max(evidence, _evidence(gain, df, rows.noise))
        if gain / df**thrift > lead * (1 + 1e-9):
            lead = gain / df**thrift
            best[: across * along] = length * fit.ravel()
    return lead, evidence


@kernel
def pair_scores(pair_bins: PairBins, pairs: np.ndarray, rows: WorkingResponse) -> np.ndarray:
    """A row of scores and one of evidence. Df count less than in a step: a pair may be slow to fit, yet worth it."""
    found, step = np.empty((2, len(pairs))), np.empty(SIDE * SIDE)
    for m in range(len(pairs)):
        found[0, m], found[1, m] = _fit_pair(pair_bins, pairs[m, 0], pairs[m, 1], rows, 2, step, 0.5)
    return found


@kernel
def sweep(
    curves: CurveBins,
    pair_bins: PairBins,
    pairs: np.ndarray,
    progress: TermStates,
    rows: WorkingResponse,
    nu: float,
    turn: int,
    mix: LearnerMix,
) -> None:
    """Move each term that is due. Its step is the shorter, the further its score lies behind the best.

    A term that has never stood out from noise has its score discounted, so that idle columns cost little.
    """
    singles, count = len(curves.codes), len(curves.codes) + len(pairs)
    r, c, f = rows.r, rows.c, rows.f
    step = np.empty(max(SIDE * SIDE, np.diff(curves.starts).max() if singles else 0))
    for place in range(count):
        j = (place + turn) % count
        lead = progress.scores.max()
        progress.waits[j] += 1
        if progress.waits[j] < LONGEST_WAIT and progress.waits[j] * progress.scores[j] < _DUE * lead:
            continue
        if j < singles:
            first, size, codes = curves.starts[j], curves.starts[j + 1] - curves.starts[j], curves.codes[j]
            both = np.zeros((size, 2))
            for i in range(len(r)):
                both[codes[i], 0] += r[i]
                both[codes[i], 1] += c[i]
            score, evidence = _fit_curve(curves, j, both[:, 0].copy(), both[:, 1].copy(), rows, turn, step, mix)
        else:
            a, b = pairs[j - singles]
            first, size = curves.starts[-1] + (j - singles) * SIDE * SIDE, pair_bins.counts[a] * pair_bins.counts[b]
            score, evidence = _fit_pair(pair_bins, a, b, rows, turn, step, _THRIFT)
        progress.evidence[j] = evidence = max(evidence, progress.evidence[j])
        doubt = mix.doubt if j < singles else _SEARCHED * mix.doubt
        score *= (_CREDIT + evidence**2) / (_CREDIT + evidence**2 + doubt**2)
        progress.scores[j] = score
        share = min(1.0, progress.waits[j] * score / progress.scores.max()) if score > 0 else 0.0
        progress.waits[j] = 0
        if not nu * share:
            continue
        for cell in range(size):
            step[cell] *= nu * share
            progress.effects[first + cell] += step[cell]
        if j < singles:
            for i in range(len(r)):
                r[i] -= c[i] * step[codes[i]]
                f[i] += step[codes[i]]
        else:
            one, other, along = pair_bins.codes[a], pair_bins.codes[b], pair_bins.counts[b]
            for i in range(len(r)):
                change = step[np.uint32(one[i] * along + other[i])]
                r[i] -= c[i] * change
                f[i] += change
