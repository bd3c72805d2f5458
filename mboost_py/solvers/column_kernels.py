"""The compiled search among single dense columns, which reads as little of them as it can."""

from typing import NamedTuple

import numpy as np

from ..compiled import kernel

MOST_COARSE_ROWS = 16_384  # with more, a sum of 32 bits leaves the gradient too few digits


class ColumnData(NamedTuple):
    """The leading arguments of `best_column` and `steps_on_rows`."""

    columns: np.ndarray
    coarse: np.ndarray
    units: np.ndarray
    scale: np.ndarray
    w: np.ndarray
    # Arguments, since Numba's cache would keep the old value of a constant from another file.
    tie: float
    relative_slack: float


@kernel
def weighted_squares(columns: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    weighted = np.empty(len(w))
    for j in range(len(out)):
        for i in range(len(w)):
            weighted[i] = w[i] * columns[j, i]
        out[j] = np.dot(columns[j], weighted)


@kernel
def round_columns(columns: np.ndarray, units: np.ndarray, coarse: np.ndarray) -> None:
    for j in range(len(units)):
        per_unit = 1 / units[j] if units[j] > 0 else 0.0
        for i in range(coarse.shape[1]):
            coarse[j, i] = np.int32(np.rint(columns[j, i] * per_unit))


@kernel
def best_column(
    columns: np.ndarray,
    coarse: np.ndarray,
    units: np.ndarray,
    scale: np.ndarray,
    w: np.ndarray,
    tie: float,
    relative_slack: float,
    u: np.ndarray,
    memory: np.ndarray,
    bounds: np.ndarray,
) -> tuple[int, float]:
    """The column with the largest |x'Wu| * scale, and its x'Wu, skipping those that cannot win.

    That score moves by at most the weighted norm of the change in u. A column that this does not rule out
    gets a bound from its coarse copy, if there is one, and only then its exact score. memory holds the last u,
    the u of the last full pass and a workspace; bounds the running bounds, the full pass's, and three counters.
    """
    p = len(scale)
    last, anchor, wu = memory[0], memory[1], memory[2]
    bound, anchored, tally = bounds[0], bounds[1], bounds[2]
    moved = drift = size = largest = total = 0.0
    for i in range(len(u)):
        wu[i] = w[i] * u[i]
        size += wu[i] * u[i]
        moved += w[i] * (u[i] - last[i]) ** 2
        drift += w[i] * (u[i] - anchor[i]) ** 2
        largest, total = max(largest, abs(wu[i])), total + abs(wu[i])
        last[i] = u[i]
    slack = relative_slack * np.sqrt(size)
    moved, drift = np.sqrt(moved) + slack, np.sqrt(drift) + slack

    rounded = np.zeros(coarse.shape[1], np.int16)
    unit = largest / min(32_767, 2**31 // (128 * len(u)))
    screened = len(rounded) > 0 and unit > 1e-300
    for i in range(len(u) if screened else 0):
        rounded[i] = np.int32(np.rint(wu[i] / unit))
    error = 0.51 * (total + 127 * len(u) * unit)  # from rounding the column, and from rounding wu

    # The last winner is still among the best, so its score is a good first threshold.
    winner = int(tally[2])
    best, score = -1.0, 0.0
    threshold = abs(np.dot(columns[winner], wu)) * scale[winner]
    contenders = 0
    for j in range(p):
        by_steps, by_anchor = bound[j] + moved, anchored[j] + drift
        bound[j] = by_steps if by_steps < by_anchor else by_anchor
        contenders += bound[j] >= threshold
    # A full pass pays once a step costs more than the average since the last full pass, that one included.
    full, visits = contenders * tally[1] >= tally[0] * 2, 0
    for j in range(p):
        if not (full or bound[j] >= threshold):
            continue
        visits += 1
        if screened:
            whole = np.int32(0)
            for i in range(len(rounded)):
                whole = np.int32(whole + np.int32(coarse[j, i]) * np.int32(rounded[i]))
            bound[j] = (abs(whole) * unit + error) * units[j] * scale[j]
            if bound[j] < threshold:
                continue
        product = np.dot(columns[j], wu)
        bound[j] = abs(product) * scale[j]
        if bound[j] > best * (1 + tie / 2):  # the root of the gain
            winner, best, score = j, bound[j], product
            threshold = max(threshold, best)
    tally[0], tally[1], tally[2] = tally[0] + visits, tally[1] + 1, winner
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
    coarse: np.ndarray,
    units: np.ndarray,
    scale: np.ndarray,
    w: np.ndarray,
    tie: float,
    relative_slack: float,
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
        j, score = best_column(columns, coarse, units, scale, w, tie, relative_slack, residual, memory, bounds)
        selected[m], params[m, 0] = j, score * scale[j] * scale[j]
        step, total = nu * params[m, 0], 0.0
        for i in range(len(w)):
            residual[i] -= step * columns[j, i]
            total += w[i] * residual[i] * residual[i]
        risk[m + 1] = total
