"""Compiled searches for the best of many linear learners, and whole runs of squared-error steps.

Learner j owns the coefficients starts[j]:starts[j + 1], and a square block of `roots` and `inverses`.
"""

import numpy as np

from ..compiled import kernel

TIE = 1e-12  # gains this close are equal, so that rounding cannot take a win from an earlier learner
SLACK = 1e-9  # what rounding may take from a bound


@kernel
def _add_rows(
    rows: np.ndarray, first: int, coef: np.ndarray, at: int, count: int, scale: float, out: np.ndarray, to: int, n: int
) -> None:
    """out[to:][:n] += scale * coef[at:][:count] @ M, for a matrix M that is stored flat, by rows, from `first`.

    On arrays this short, slicing or a test for negative positions would cost as much as the arithmetic.
    """
    row, target, width, end = np.uint64(first), np.uint64(to), np.uint64(n), at + count
    while at + 4 <= end:
        a, b, c, d = scale * coef[at], scale * coef[at + 1], scale * coef[at + 2], scale * coef[at + 3]
        third = row + width + width
        for i in range(width):
            pair = a * rows[row + i] + b * rows[row + width + i]
            out[target + i] += pair + (c * rows[third + i] + d * rows[third + width + i])
        row, at = third + width + width, at + 4
    while at < end:
        a = scale * coef[at]
        for i in range(width):
            out[target + i] += a * rows[row + i]
        row, at = row + width, at + 1


@kernel
def add_gains(scores: np.ndarray, starts: np.ndarray, roots: np.ndarray, gains: np.ndarray) -> None:
    """Each block of `roots` is stored by columns."""
    if len(roots) == len(gains):
        for j in range(len(gains)):
            gains[j] += (roots[j] * scores[j]) ** 2
        return
    z, at = np.zeros(len(scores)), np.intp(0)
    for j in range(len(gains)):
        first, width, total = starts[j], starts[j + 1] - starts[j], 0.0
        _add_rows(roots, at, scores, first, width, 1.0, z, first, width)
        for a in range(first, first + width):
            total += z[a] * z[a]
        gains[j] += total
        at += width * width


@kernel
def first_best(gains: np.ndarray) -> int:
    best = 0
    for j in range(len(gains)):
        if gains[j] > gains[best] * (1 + TIE):
            best = j
    return best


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
    that winner, or -1. risk[m] is the risk before step m, and `params` begins as zeros.
    """
    gains, flat = np.empty(len(slots)), params.reshape(-1)
    for m in range(len(selected)):
        for j in range(len(gains)):
            gains[j] = 0.0
        add_gains(scores, starts, roots, gains)
        j = first_best(gains)
        if slots[j] < 0:
            return m, j
        first, width, at, along = starts[j], starts[j + 1] - starts[j], m * params.shape[1], 0.0
        _add_rows(inverses, blocks[j], scores, first, width, 1.0, flat, at, width)
        for a in range(width):
            along += params[m, a] * scores[first + a]
        _add_rows(crosses, slots[j] * len(scores), flat, at, width, -nu, scores, np.intp(0), len(scores))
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
        _add_rows(gram, first * len(scores), coef, np.intp(0), len(coef), -nu, scores, np.intp(0), len(scores))
        for a in range(len(coef)):
            change += coef[a] * scores[first + a]
        risk[m + 1] = risk[m] - nu * change


@kernel
def replay_on_rows(
    columns: np.ndarray,
    starts: np.ndarray,
    v: np.ndarray,
    residual: np.ndarray,
    nu: float,
    selected: np.ndarray,
    params: np.ndarray,
    risk: np.ndarray,
) -> None:
    """The same from the rows, which is cheaper if they are few."""
    for m in range(len(selected)):
        first, end = starts[selected[m]], starts[selected[m] + 1]
        _add_rows(columns, first * len(v), params[m], np.intp(0), end - first, -nu, residual, np.intp(0), len(v))
        total = 0.0
        for i in range(len(v)):
            total += v[i] * residual[i] * residual[i]
        risk[m + 1] = total
