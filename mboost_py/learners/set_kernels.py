"""Compiled searches for the best of many linear learners, and whole runs of squared-error steps.

Learner j owns the coefficients starts[j]:starts[j + 1], and a square block of `roots` and `inverses`.
"""

import numpy as np

from ..compiled import kernel

TIE = 1e-12  # gains this close are equal, so that rounding cannot take a win from an earlier learner
SLACK = 1e-9  # what rounding may take from a bound


@kernel
def add_gains(scores: np.ndarray, starts: np.ndarray, roots: np.ndarray, gains: np.ndarray) -> None:
    """Each block of `roots` is stored by columns."""
    z = np.empty(len(scores))
    at = 0
    for j in range(len(gains)):
        g = scores[starts[j] : starts[j + 1]]
        width = len(g)
        for a in range(width):
            z[a] = 0.0
        for b in range(width):
            column, score = roots[at : at + width], g[b]
            for a in range(width):
                z[a] += column[a] * score
            at += width
        for a in range(width):
            gains[j] += z[a] * z[a]


@kernel
def first_best(gains: np.ndarray) -> int:
    best = 0
    for j in range(len(gains)):
        if gains[j] > gains[best] * (1 + TIE):
            best = j
    return best


@kernel
def _subtract_rows(rows: np.ndarray, first: int, coef: np.ndarray, length: float, out: np.ndarray) -> None:
    for a in range(len(coef)):
        row, scale = rows[first + a], length * coef[a]
        for i in range(len(out)):
            out[i] -= scale * row[i]


@kernel
def steps_on_scores(
    scores: np.ndarray,
    starts: np.ndarray,
    roots: np.ndarray,
    inverses: np.ndarray,
    blocks: np.ndarray,
    crosses: np.ndarray,
    slots: np.ndarray,
    nu: float,
    floor: float,
    selected: np.ndarray,
    params: np.ndarray,
    risk: np.ndarray,
) -> tuple[int, int]:
    """Take steps without the rows: the scores move by the winner's cross products, found at its slot.

    Ends early when the risk falls under `floor`, or at a winner without a slot. Returns the steps done and
    that winner, or -1. risk[m] is the risk before step m.
    """
    gains = np.empty(len(slots))
    for m in range(len(selected)):
        for j in range(len(gains)):
            gains[j] = 0.0
        add_gains(scores, starts, roots, gains)
        j = first_best(gains)
        if slots[j] < 0:
            return m, j
        g = scores[starts[j] : starts[j + 1]]
        coef, along = params[m, : len(g)], 0.0
        for a in range(len(g)):
            total = 0.0
            for b in range(len(g)):
                total += inverses[blocks[j] + a * len(g) + b] * g[b]
            coef[a] = total
            along += total * g[a]
        _subtract_rows(crosses, slots[j], coef, nu, scores)
        selected[m] = j
        risk[m + 1] = risk[m] - nu * (2 * (1 - nu) * along + nu * gains[j])
        if risk[m + 1] < floor:
            return m + 1, -1
    return len(selected), -1


@kernel
def replay_errors(
    scores: np.ndarray,
    starts: np.ndarray,
    gram: np.ndarray,
    nu: float,
    selected: np.ndarray,
    params: np.ndarray,
    risk: np.ndarray,
) -> None:
    """The squared error after given steps, under the weights of `scores` and `gram`."""
    for m in range(len(selected)):
        first = starts[selected[m]]
        coef, change = params[m, : starts[selected[m] + 1] - first], 0.0
        for a in range(len(coef)):
            change += coef[a] * scores[first + a]
        _subtract_rows(gram, first, coef, nu, scores)
        for a in range(len(coef)):
            change += coef[a] * scores[first + a]
        risk[m + 1] = risk[m] - nu * change


@kernel
def best_column(
    columns: np.ndarray,
    scale: np.ndarray,
    w: np.ndarray,
    u: np.ndarray,
    memory: np.ndarray,
    bounds: np.ndarray,
) -> tuple[int, float]:
    """The column with the largest |x'Wu| * scale, and its x'Wu, skipping those that cannot win.

    That score moves by at most the weighted norm of the change in u. memory holds the last u, the u of
    the last full pass and a workspace; bounds the running bounds, the full pass's scores, and two counters.
    """
    p = len(scale)
    last, anchor, wu = memory[0], memory[1], memory[2]
    bound, anchored, tally = bounds[0, :p], bounds[1, :p], bounds[2]
    moved = drift = size = 0.0
    for i in range(len(u)):
        wu[i] = w[i] * u[i]
        size += wu[i] * u[i]
        moved += w[i] * (u[i] - last[i]) ** 2
        drift += w[i] * (u[i] - anchor[i]) ** 2
        last[i] = u[i]
    slack = SLACK * np.sqrt(size)
    moved, drift = np.sqrt(moved) + slack, np.sqrt(drift) + slack
    for j in range(p):
        by_steps, by_anchor = bound[j] + moved, anchored[j] + drift
        bound[j] = by_steps if by_steps < by_anchor else by_anchor

    # The last winner is still among the best, so its score is a good first threshold.
    winner = int(tally[2])
    threshold = abs(np.dot(columns[winner], wu)) * scale[winner]
    contenders = 0
    for j in range(p):
        contenders += bound[j] >= threshold
    # A full pass pays once a step costs more than the average since the last full pass, that one included.
    full = contenders * tally[1] >= tally[0] * 2
    best, score = -1.0, 0.0
    for j in range(p):
        if full or bound[j] >= threshold:
            product = np.dot(columns[j], wu)
            bound[j] = abs(product) * scale[j]
            tally[0] += 1
            if bound[j] > best * (1 + TIE):
                winner, best, score = j, bound[j], product
                threshold = max(threshold, best)
    tally[1] += 1
    tally[2] = winner
    if full:
        tally[0], tally[1] = p, 1
        for j in range(p):
            anchored[j] = bound[j]
        for i in range(len(u)):
            anchor[i] = u[i]
    return winner, score


@kernel
def steps_on_rows(
    columns: np.ndarray,
    scale: np.ndarray,
    w: np.ndarray,
    residual: np.ndarray,
    memory: np.ndarray,
    bounds: np.ndarray,
    nu: float,
    selected: np.ndarray,
    params: np.ndarray,
    risk: np.ndarray,
) -> None:
    """Squared-error steps with more columns than rows, where cross products would cost more than they save."""
    for m in range(len(selected)):
        j, score = best_column(columns, scale, w, residual, memory, bounds)
        selected[m], params[m, 0] = j, score * scale[j] * scale[j]
        _subtract_rows(columns, j, params[m], nu, residual)
        total = 0.0
        for i in range(len(w)):
            total += w[i] * residual[i] * residual[i]
        risk[m + 1] = total
