"""The learners that compete for a binned term, and the loops that step along the winner's fit.

A fit's gain is the fall in risk of a Newton step along it. Its score is the gain over a power of its df, so the
simplest learner that still has something to find wins.

A first fit waits for this file to compile. So it has one kernel, and plain loops in place of array expressions.
"""

from typing import NamedTuple

import numpy as np

from ..compiled import kernel, subroutine

SIDE = 65  # the most cells along one side of a pair, that of the gap included
SPLINES = 24  # coefficients of a curve's smoothers
EIGENFUNCTIONS = 6  # in the basis of a pair's smooth surface, along each side
_DF_EXPONENT = 1.6  # the power of the df. From 1 up to here the test loss fell, and then it was level
_STUMP_CUTS, _TREE_CUTS = 32, 12  # tried in one step; the next step tries others, which smooths the sum
_STUMP_RIDGE, _TREE_RIDGE = 0.5, 7.9  # in rows, and the least of a leaf. Not whole, or rounding would decide
_SEARCH_DF_EXPONENT = 0.5  # in a search, since a pair may be slow to fit and yet worth it
_TREE_DF = 0.6  # for each unit of the log of the number of cells
_EVIDENCE_FLOOR = 0.1  # a term without any evidence still moves, slowly
_PAIR_EVIDENCE_FACTOR = 3  # a pair needs so many times the evidence, since it was the best of many
_LEAST_SHARE = 0.5  # a term is fitted once its last score would give it this share of a full step
LONGEST_WAIT = 16  # or once it has been skipped for so many sweeps


class CurveBins(NamedTuple):
    """The bins and smoothers of all curves, with their cells end to end. The last cell of each is the gap."""

    codes: np.ndarray  # (terms, rows): each row's bin
    starts: np.ndarray  # (terms + 1,): where each term's cells begin
    ordered: np.ndarray  # (terms,): whether the bins have an order, so that splines and stumps apply
    first_spline: np.ndarray  # by cell: the first of the four B-splines that are not 0 there
    splines: np.ndarray  # and their values
    smoothers: np.ndarray  # by term and learner: from scores to coefficients
    df: np.ndarray  # by term and learner; 0 if there is no such learner
    gap_smoother: np.ndarray  # by term: from the gap's G to its fit, beside a smoother


class PairBins(NamedTuple):
    """The variables on coarser bins, for pairs."""

    codes: np.ndarray  # (variables, rows): each row's coarse bin
    counts: np.ndarray  # (variables,): the number of coarse bins
    eigenfunctions: np.ndarray  # (variables, EIGENFUNCTIONS, SIDE): of a roughness penalty, the smoothest first
    roughness: np.ndarray  # (variables, EIGENFUNCTIONS): the penalty on each
    orders: np.ndarray  # (variables, SIDE): the coarse bins in the order in which trees cut them, the gap last

    def cells(self, a: int, b: int) -> np.ndarray:
        """Each row's place in the table of a pair. Before NumPy 2, bytes times a number would stay bytes."""
        return self.codes[a].astype(np.intp) * self.counts[b] + self.codes[b]


class TermStates(NamedTuple):
    """The state of one predictor's terms, which a sweep updates. The curves come first, and then the pairs."""

    effects: np.ndarray  # (cells,): the fitted values of all terms, end to end. All pairs have equal room
    scores: np.ndarray  # (terms,): the score when the term was last fitted
    waits: np.ndarray  # (terms,): sweeps since then
    evidence: np.ndarray  # (terms,): the most by which a gain has ever exceeded that of noise, in standard errors


class WorkingResponse(NamedTuple):
    """The quadratic approximation of the risk in one predictor. A sweep updates `gradient` and `predictor`."""

    gradient: np.ndarray  # (rows,): the weight times the negative gradient
    curvature: np.ndarray  # (rows,): the weight times the second derivative
    predictor: np.ndarray  # (rows,): the present fit, on the link scale
    mean_curvature: float  # for each unit of weight
    dispersion: float  # the gain that chance gives for each df


class LearnerMix(NamedTuple):
    """The settings by which a term's learners compete.

    Folds differ in them, since an average of unlike models is better than one of like models.
    """

    stump_df: float  # for each unit of the log of the number of bins
    allows_single_bins: bool  # whether each bin of a number may move by itself
    required_evidence: float  # the evidence at which a term gets half of its steps
    pair_df_exponent: float = _DF_EXPONENT


@subroutine
def _newton_step(G: np.ndarray, H: np.ndarray, fit: np.ndarray, ridge: float) -> tuple[float, float]:
    """The gain s^2 / h and the length s / h of Newton's step along a fit.

    Here s = sum(G * fit) and h = sum(H * fit^2) + ridge * max(fit^2). G, H and `fit` have the shape (cells,).
    """
    slope = curvature = peak = 0.0
    for b in range(len(G)):
        slope += G[b] * fit[b]
        curvature += H[b] * fit[b] * fit[b]
        peak = max(peak, fit[b] * fit[b])
    curvature += ridge * peak
    return (slope * slope / curvature, slope / curvature) if curvature > 0 else (0.0, 0.0)


@subroutine
def _keep_best(
    G: np.ndarray,
    H: np.ndarray,
    fit: np.ndarray,
    df: float,
    df_exponent: float,
    working: WorkingResponse,
    best: np.ndarray,
    best_score: float,
    evidence: float,
) -> tuple[float, float]:
    """Update the best score and evidence with one more fit, and put its Newton step in `best` if it is the new winner.

    Its score is gain / df^df_exponent. Its evidence is (gain / dispersion - df) / sqrt(2 df): by how many standard
    errors the gain exceeds a chi-squared variable. All arrays have the shape (cells,).
    """
    gain, length = _newton_step(G, H, fit, working.mean_curvature)
    score = gain / df**df_exponent
    if score > best_score * (1 + 1e-9):
        best_score = score
        for cell in range(len(G)):
            best[cell] = length * fit[cell]
    return best_score, max(evidence, (gain / working.dispersion - df) / np.sqrt(2 * df))


@subroutine
def _ridge(G: np.ndarray, H: np.ndarray, penalty: float, fit: np.ndarray) -> float:
    """Set fit = G / (H + penalty), and return its df. All arrays have the shape (cells,).

    The df are sum(s)^2 / sum(s^2) for the shrinkage factors s = H / (H + penalty), as in Satterthwaite's approximation.
    """
    trace = squares = 0.0
    for b in range(len(G)):
        inverse = 1 / (H[b] + penalty)
        fit[b] = G[b] * inverse
        trace += H[b] * inverse
        squares += (H[b] * inverse) * (H[b] * inverse)
    return trace * trace / squares if squares > 0 else 1.0


@subroutine
def _stump(G: np.ndarray, H: np.ndarray, first: int, stride: int, ridge: float, fit: np.ndarray) -> None:
    """Set `fit` to the best step function with one cut, whose value on each side is sum(G) / (sum(H) + ridge).

    The cuts after the cells first, first + stride, ... are tried. The gap goes to the better side. All arrays have the
    shape (cells,).
    """
    gap = len(G) - 1
    all_G = all_H = left_G = left_H = best_gain = 0.0
    for b in range(len(G)):
        all_G += G[b]
        all_H += H[b]
    cut, next_cut = -1, first
    gap_left, left, right = 0, 0.0, 0.0
    for b in range(gap):
        left_G += G[b]
        left_H += H[b]
        if b != next_cut:
            continue
        next_cut += stride
        for side in range(1 + (H[gap] > 0)):
            g, h = left_G + side * G[gap], left_H + side * H[gap]
            if min(h, all_H - h) > ridge:
                one, other = g / (h + ridge), (all_G - g) / (all_H - h + ridge)
                gain = one * g + other * (all_G - g)
                if gain > best_gain * (1 + 1e-9):
                    best_gain, cut, gap_left, left, right = gain, b, side, one, other
    for b in range(gap):
        fit[b] = left if b <= cut else right
    fit[gap] = left if gap_left else right


@subroutine
def _fit_curve(
    curves: CurveBins,
    j: int,
    G: np.ndarray,
    H: np.ndarray,
    working: WorkingResponse,
    rotation: int,
    best: np.ndarray,
    mix: LearnerMix,
) -> tuple[float, float]:
    """Fit each learner of curve j, and return the best score, gain / df^_DF_EXPONENT, and the best evidence.

    Ordered bins have P-splines of several df and a stump. Ridge fits, with a value for each bin, serve factors, and
    ordered bins too if `mix` allows. G and H have the shape (bins,). best[:bins] receives the winner's whole Newton
    step.
    """
    first, gap = curves.starts[j], len(G) - 1
    fit, scores, coef = np.zeros(len(G)), np.zeros(SPLINES), np.zeros(SPLINES)
    smooth = curves.df.shape[1] if curves.ordered[j] else 0
    for b in range(gap if smooth else 0):
        for k in range(4):
            scores[curves.first_spline[first + b] + k] += curves.splines[first + b, k] * G[b]
    best_score, evidence = -1.0, 0.0
    learner_count = smooth + 3 if mix.allows_single_bins or not smooth else smooth + 1
    for learner in range(learner_count):  # the splines, the stump, and then the ridge fits
        if learner < smooth:
            df = curves.df[j, learner]
            if not df:
                continue
            for m in range(SPLINES):
                coef[m] = 0
            for k in range(SPLINES):
                for m in range(SPLINES):
                    coef[m] += curves.smoothers[j, learner, k, m] * scores[k]
            for b in range(gap):
                value = 0.0
                for k in range(4):
                    value += curves.splines[first + b, k] * coef[curves.first_spline[first + b] + k]
                fit[b] = value
            fit[gap] = G[gap] * curves.gap_smoother[j]
        elif smooth and learner == smooth:
            stride = 1 + gap // _STUMP_CUTS
            _stump(G, H, rotation % stride, stride, _STUMP_RIDGE * working.mean_curvature, fit)
            df = 1 + mix.stump_df * np.log(gap)
        else:
            df = _ridge(G, H, working.mean_curvature * 8.0 ** (learner - smooth - 1), fit)
        best_score, evidence = _keep_best(G, H, fit, df, _DF_EXPONENT, working, best, best_score, evidence)
    return best_score, evidence


@subroutine
def _cumulate(
    G: np.ndarray, H: np.ndarray, rows: np.ndarray, columns: np.ndarray, sum_G: np.ndarray, sum_H: np.ndarray
) -> None:
    """Set each cell of the sums to that of a flat table up to that row and that column, taken in these orders."""
    along = len(columns)
    for a in range(len(rows)):
        row_G = row_H = 0.0
        first = rows[a] * along
        for b in range(along):
            cell, source = np.uint64(a * along + b), np.uint64(first + columns[b])
            row_G += G[source]
            row_H += H[source]
            sum_G[cell] = row_G + sum_G[cell - np.uint64(along)] if a else row_G
            sum_H[cell] = row_H + sum_H[cell - np.uint64(along)] if a else row_H


@subroutine
def _cut_gain(g: float, h: float, all_G: float, all_H: float, ridge: float) -> float:
    """The gain of a stump that has the sums g and h on one side, or 0 if a side is too light."""
    one, other = h + ridge, all_H - h + ridge
    gain = (g * g * other + (all_G - g) * (all_G - g) * one) / (one * other)
    return gain if min(h, all_H - h) > ridge else 0.0


@subroutine
def _tree(
    sum_G: np.ndarray,
    sum_H: np.ndarray,
    orders: tuple[np.ndarray, np.ndarray],
    strides: tuple[int, int],
    rotation: int,
    ridge: float,
    fit: np.ndarray,
) -> None:
    """Set `fit` to the best tree of depth two: a cut between the rows of a table, and then a `_stump` in each half.

    `rotation` sets the cuts that are tried. `sum_G` and `sum_H` come from `_cumulate`, with these `orders` of the rows
    and the columns. They and `fit` are flat tables, with cell (a, b) at a * strides[0] + b * strides[1].
    """
    (rows, columns), (down, right) = orders, strides
    across, along = len(rows), len(columns)
    stride, last, gap = 1 + across // _TREE_CUTS, (across - 1) * down, (along - 1) * right
    best_gain, cut = 0.0, -1
    for a in range(rotation % stride, across - 1, stride):
        row = a * down
        upper_G, upper_H = sum_G[row + gap], sum_H[row + gap]
        lower_G, lower_H = sum_G[last + gap] - upper_G, sum_H[last + gap] - upper_H
        upper_gain = lower_gain = 0.0
        has_gaps = sum_H[last + gap] > sum_H[last + gap - right]
        for side in range(1 + has_gaps):
            gap_G, gap_H = side * (upper_G - sum_G[row + gap - right]), side * (upper_H - sum_H[row + gap - right])
            gaps_G = side * (sum_G[last + gap] - sum_G[last + gap - right])
            gaps_H = side * (sum_H[last + gap] - sum_H[last + gap - right])
            for b in range(along - 1):
                cell, end = np.uint64(row + b * right), np.uint64(last + b * right)
                g, h = sum_G[cell] + gap_G, sum_H[cell] + gap_H
                upper_gain = max(upper_gain, _cut_gain(g, h, upper_G, upper_H, ridge))
                g, h = sum_G[end] + gaps_G - g, sum_H[end] + gaps_H - h
                lower_gain = max(lower_gain, _cut_gain(g, h, lower_G, lower_H, ridge))
        if upper_gain + lower_gain > best_gain * (1 + 1e-9):
            best_gain, cut = upper_gain + lower_gain, a
    space = np.zeros(3 * along)
    G, H, values = space[:along], space[along : 2 * along], space[2 * along :]
    for first, stop in ((0, cut + 1), (cut + 1, across)):
        if cut >= 0:
            before_G = before_H = 0.0
            for b in range(along):
                g, h = sum_G[(stop - 1) * down + b * right], sum_H[(stop - 1) * down + b * right]
                if first:
                    g, h = g - sum_G[cut * down + b * right], h - sum_H[cut * down + b * right]
                G[b], H[b], before_G, before_H = g - before_G, h - before_H, g, h
            _stump(G, H, 0, 1, ridge, values)
        for a in range(first, stop):
            for b in range(along):
                fit[np.uint64(rows[a] * down + columns[b] * right)] = values[b]


@subroutine
def _surface(pair_bins: PairBins, j: int, k: int, scores: np.ndarray, lam: float, fit: np.ndarray) -> float:
    """Set `fit` to a smooth surface in the variables j and k, and return its df, sum(S)^2 / sum(S^2).

    With A and B the eigenfunctions of the two, fit = A'(S * scores)B, where S[p, q] = 1 / ((1 + lam roughness[j, p]) (1
    + lam roughness[k, q])). `scores` is AGB'. It and `fit` are flat tables, of the shapes (EIGENFUNCTIONS,
    EIGENFUNCTIONS) and (counts[j], counts[k]).
    """
    across, along, functions = pair_bins.counts[j], pair_bins.counts[k], pair_bins.eigenfunctions
    trace = squares = 0.0
    half = np.zeros((EIGENFUNCTIONS, SIDE))
    for p in range(EIGENFUNCTIONS):
        for q in range(EIGENFUNCTIONS):
            shrinkage = 1 / ((1 + lam * pair_bins.roughness[j, p]) * (1 + lam * pair_bins.roughness[k, q]))
            trace += shrinkage
            squares += shrinkage * shrinkage
            coefficient = shrinkage * scores[p * EIGENFUNCTIONS + q]
            for b in range(along):
                half[p, b] += coefficient * functions[k, q, b]
    for a in range(across):
        for b in range(along):
            value = 0.0
            for p in range(EIGENFUNCTIONS):
                value += functions[j, p, a] * half[p, b]
            fit[np.uint64(a * along + b)] = value
    return trace * trace / squares


@subroutine
def _fit_pair(
    pair_bins: PairBins,
    j: int,
    k: int,
    G: np.ndarray,
    H: np.ndarray,
    working: WorkingResponse,
    rotation: int,
    best: np.ndarray,
    df_exponent: float,
) -> tuple[float, float]:
    """Fit each learner of the pair (j, k), and return the best score, gain / df^df_exponent, and the best evidence.

    The learners are a tree that first splits j, one that first splits k, and two smooth surfaces. G and H are flat
    tables, with cell (a, b) at a * counts[k] + b. best[:cells] receives the winner's whole Newton step.
    """
    across, along, functions = pair_bins.counts[j], pair_bins.counts[k], pair_bins.eigenfunctions
    size = len(G)
    space, scores, half = np.empty(3 * size), np.zeros(EIGENFUNCTIONS * EIGENFUNCTIONS), np.empty(along)
    fit, sum_G, sum_H = space[:size], space[size : 2 * size], space[2 * size :]
    rows, columns = pair_bins.orders[j][:across], pair_bins.orders[k][:along]
    _cumulate(G, H, rows, columns, sum_G, sum_H)
    for p in range(EIGENFUNCTIONS):
        for b in range(along):
            half[b] = 0
        for a in range(across):
            for b in range(along):
                half[b] += functions[j, p, a] * G[np.uint64(a * along + b)]
        for q in range(EIGENFUNCTIONS):
            for b in range(along):
                scores[p * EIGENFUNCTIONS + q] += half[b] * functions[k, q, b]
    best_score, evidence = -1.0, 0.0
    for learner in range(4):
        if learner < 2:
            orders, strides = ((columns, rows), (1, along)) if learner else ((rows, columns), (along, 1))
            _tree(sum_G, sum_H, orders, strides, rotation, _TREE_RIDGE * working.mean_curvature, fit)
            df = 1 + _TREE_DF * np.log((across - 1) * (along - 1))
        else:
            df = _surface(pair_bins, j, k, scores, 1.0 if learner == 2 else 0.03, fit)
        best_score, evidence = _keep_best(G, H, fit, df, df_exponent, working, best, best_score, evidence)
    return best_score, evidence


@subroutine
def _largest(scores: np.ndarray) -> float:
    largest = 0.0
    for j in range(len(scores)):
        largest = max(largest, scores[j])
    return largest


@kernel
def sweep(
    curves: CurveBins,
    pair_bins: PairBins,
    pairs: np.ndarray,
    states: TermStates,
    working: WorkingResponse,
    nu: float,
    rotation: int,
    mix: LearnerMix,
) -> None:
    """Give each term in turn a short Newton step along its best learner, updating `states` and `working`.

    A term moves by nu * min(1, waits * score / best score) times its Newton step, so weak terms move less, and are
    skipped in most sweeps. Its score is first multiplied by e / (e + required_evidence^2), with e = _EVIDENCE_FLOOR +
    evidence^2, so that columns of noise cost little. After each step, gradient -= curvature * step.

    `pairs` has the shape (pairs, 2). `rotation` sets the term that comes first, and the cuts that trees try.
    """
    curve_count, count = len(curves.codes), len(curves.codes) + len(pairs)
    gradient, curvature, predictor = working.gradient, working.curvature, working.predictor
    pair_room = (len(states.effects) - curves.starts[-1]) // max(len(pairs), 1)
    best_score = _largest(states.scores)
    for place in range(count):
        j = (place + rotation) % count
        states.waits[j] += 1
        if states.waits[j] < LONGEST_WAIT and states.waits[j] * states.scores[j] < _LEAST_SHARE * best_score:
            continue
        if j < curve_count:
            a = b = along = 0
            first, size = curves.starts[j], curves.starts[j + 1] - curves.starts[j]
        else:
            a, b = pairs[j - curve_count, 0], pairs[j - curve_count, 1]
            along = pair_bins.counts[b]
            first, size = curves.starts[-1] + (j - curve_count) * pair_room, pair_bins.counts[a] * along
        space = np.zeros(3 * size)
        G, H, step = space[:size], space[size : 2 * size], space[2 * size :]
        if j < curve_count:
            codes = curves.codes[j]
            for i in range(len(gradient)):
                cell = np.uint32(codes[i])
                G[cell] += gradient[i]
                H[cell] += curvature[i]
            score, evidence = _fit_curve(curves, j, G, H, working, rotation, step, mix)
        else:
            one, other = pair_bins.codes[a], pair_bins.codes[b]
            for i in range(len(gradient)):
                cell = np.uint32(one[i] * along + other[i])
                G[cell] += gradient[i]
                H[cell] += curvature[i]
            score, evidence = _fit_pair(pair_bins, a, b, G, H, working, rotation, step, mix.pair_df_exponent)
        states.evidence[j] = evidence = max(evidence, states.evidence[j])
        required_evidence = mix.required_evidence if j < curve_count else _PAIR_EVIDENCE_FACTOR * mix.required_evidence
        strength = _EVIDENCE_FLOOR + evidence * evidence
        score *= strength / (strength + required_evidence * required_evidence)
        was_best = states.scores[j] >= best_score
        states.scores[j] = score
        best_score = _largest(states.scores) if was_best else max(best_score, score)
        share = min(1.0, states.waits[j] * score / best_score) if score > 0 else 0.0
        states.waits[j] = 0
        if not nu * share:
            continue
        for c in range(size):
            step[c] *= nu * share
            states.effects[first + c] += step[c]
        if j < curve_count:
            codes = curves.codes[j]
            for i in range(len(gradient)):
                change = step[codes[i]]
                gradient[i] -= curvature[i] * change
                predictor[i] += change
        else:
            one, other = pair_bins.codes[a], pair_bins.codes[b]
            for i in range(len(gradient)):
                change = step[np.uint32(one[i] * along + other[i])]
                gradient[i] -= curvature[i] * change
                predictor[i] += change


def pair_scores(curves: CurveBins, pair_bins: PairBins, pairs: np.ndarray, working: WorkingResponse) -> TermStates:
    """The score and the evidence of each candidate pair, from a sweep that has no curves and takes no steps."""
    count = len(pairs)
    states = TermStates(np.empty(0), np.zeros(count), np.full(count, float(LONGEST_WAIT)), np.zeros(count))
    mix = LearnerMix(0.0, False, 0.0, _SEARCH_DF_EXPONENT)
    sweep(curves._replace(codes=curves.codes[:0]), pair_bins, pairs, states, working, 0.0, 2, mix)
    return states
