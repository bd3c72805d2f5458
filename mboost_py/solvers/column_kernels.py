"""The compiled search among single dense columns, which reads as little of them as it can."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from ..compiled import kernel, summing

MOST_COARSE_ROWS = 16_384  # with more, a sum of 32 bits leaves the gradient too few digits
LANES = 32  # a coarse column is padded to a multiple of this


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


class Screen(NamedTuple):
    """The scores of the coarse columns. They move by the cross products of a winner, which are kept."""

    scores: np.ndarray
    doubt: np.ndarray  # one number: what rounding may have added to a score
    crosses: np.ndarray  # a row per slot, for the winner in its own units and weights of at most 1
    cross_doubts: np.ndarray
    owners: np.ndarray  # of the slots, and last the slot that was filled last


@intrinsic
def _coarse_product(
    typing: Context, coarse: types.Array, j: types.Integer, rounded: types.Array
) -> tuple[Signature, Callable[..., ir.Value]]:
    """coarse[j] @ rounded, in the form that processors have one instruction for: products added in pairs."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]
    ) -> ir.Value:
        matrix, vector = (context.make_array(signature.args[k])(context, builder, given[k]) for k in (0, 2))
        whole, row = ir.IntType(32), builder.gep(matrix.data, [builder.mul(given[1], vector.nitems)])

        def loaded(data: ir.Value, bits: int, at: ir.Value) -> ir.Value:
            place = builder.bitcast(builder.gep(data, [at]), ir.VectorType(ir.IntType(bits), LANES).as_pointer())
            return builder.sext(builder.load(place, align=1), ir.VectorType(whole, LANES))

        def folded(x: ir.Value, *halves: range) -> ir.Value:
            return builder.add(
                *(
                    builder.shuffle_vector(x, x, ir.Constant(ir.VectorType(whole, len(half)), list(half)))
                    for half in halves
                )
            )

        total = cgutils.alloca_once(builder, ir.VectorType(whole, LANES // 2))
        builder.store(ir.Constant(ir.VectorType(whole, LANES // 2), None), total)
        with cgutils.for_range_slice(builder, given[1].type(0), vector.nitems, given[1].type(LANES)) as (at, _):
            products = builder.mul(loaded(row, 8, at), loaded(vector.data, 16, at))
            builder.store(
                builder.add(builder.load(total), folded(products, range(0, LANES, 2), range(1, LANES, 2))), total
            )
        sums = builder.load(total)
        while (count := sums.type.count) > 1:
            sums = folded(sums, range(count // 2), range(count // 2, count))
        return builder.extract_element(sums, whole(0))

    return types.int32(coarse, types.intp, rounded), generate


@kernel
def _rounded(v: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """As so many whole numbers, whose product with a coarse column fits in 32 bits; and their unit."""
    rounded, largest = np.zeros(count, np.int16), 1e-290
    for i in range(len(v) if count else 0):
        largest = max(largest, abs(v[i]))
    unit = largest / min(32_767, 2**31 // (128 * min(len(v), MOST_COARSE_ROWS)))
    for i in range(len(v) if count else 0):
        rounded[i] = np.int32(np.rint(v[i] / unit))
    return rounded, unit


@summing
def _product(columns: np.ndarray, j: int, v: np.ndarray) -> float:
    total = 0.0
    for i in range(len(v)):
        total += columns[j, i] * v[i]
    return total


@summing
def weighted_squares(columns: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        total = 0.0
        for i in range(len(w)):
            total += w[i] * columns[j, i] * columns[j, i]
        out[j] = total


@kernel
def round_columns(columns: np.ndarray, units: np.ndarray, coarse: np.ndarray) -> None:
    for j in range(len(units)):
        per_unit = 1 / units[j] if units[j] > 0 else 0.0
        for i in range(columns.shape[1]):
            coarse[j, i] = np.int32(np.rint(columns[j, i] * per_unit))


@summing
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
    moved = drift = size = total = 0.0
    for i in range(len(u)):
        wu[i] = w[i] * u[i]
        size += wu[i] * u[i]
        moved += w[i] * (u[i] - last[i]) ** 2
        drift += w[i] * (u[i] - anchor[i]) ** 2
        total += abs(wu[i])
        last[i] = u[i]
    slack = relative_slack * np.sqrt(size)
    moved, drift = np.sqrt(moved) + slack, np.sqrt(drift) + slack

    rounded, unit = _rounded(wu, coarse.shape[1])
    screened = len(rounded) > 0
    error = 0.51 * (total + 127 * len(u) * unit)  # from rounding the column, and from rounding wu

    # The last winner is still among the best, so its score is a good first threshold.
    winner = int(tally[2])
    best, score = -1.0, 0.0
    threshold = abs(_product(columns, np.uint64(winner), wu)) * scale[winner]
    contenders = 0
    for j in range(p):
        by_steps, by_anchor = bound[j] + moved, anchored[j] + drift
        bound[j] = by_steps if by_steps < by_anchor else by_anchor
        contenders += bound[j] >= threshold
    # A full pass pays once a step costs more than the average since the last full pass, that one included.
    full, visits = contenders * tally[1] >= tally[0] * 2, 0
    waiting = np.empty(p + 1, np.uint32)
    for j in range(p):  # this loop and the next have no branch to guess wrongly
        waiting[np.uint64(visits)] = j
        visits += full | (bound[j] >= threshold)
    for k in range(visits if screened else 0):
        at = waiting[k]
        bound[at] = (abs(_coarse_product(coarse, at, rounded)) * unit + error) * units[at] * scale[at]
    for k in range(visits):
        if bound[waiting[k]] < threshold and (screened or not full):
            continue
        j = int(waiting[k])
        product = _product(columns, np.uint64(j), wu)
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
def coarse_products(coarse: np.ndarray, v: np.ndarray, out: np.ndarray) -> float:
    """out = coarse @ v, to within what is returned."""
    rounded, unit = _rounded(v, coarse.shape[1])
    for j in range(len(out)):
        out[j] = _coarse_product(coarse, j, rounded) * unit
    return 0.6 * 127 * len(v) * unit  # which covers the rounding of a float32 too


@summing
def steps_on_rows(
    columns: np.ndarray,
    coarse: np.ndarray,
    units: np.ndarray,
    scale: np.ndarray,
    w: np.ndarray,
    tie: float,
    relative_slack: float,
    residual: np.ndarray,
    screen: Screen,
    nu: float,
    selected: np.ndarray,
    params: np.ndarray,
    risk: np.ndarray,
) -> None:
    """Squared-error steps with more columns than rows. Only those that the screen lets through get an exact score."""
    scores, doubt, crosses, cross_doubts, owners = screen
    wr, winner, reach = np.empty(len(w)), 0, units * scale
    highest = np.zeros(-(-len(scale) // LANES))
    bounds = np.zeros(LANES * len(highest))
    bits, tops = bounds.view(np.int64), highest.view(np.int64)
    for m in range(len(selected)):
        total = 0.0
        for i in range(len(w)):
            wr[i] = w[i] * residual[i]
            total += abs(wr[i])
        error, best, score = 0.51 * total + doubt[0], -1.0, 0.0
        for j in range(len(scale)):
            bounds[j] = (abs(scores[j]) + error) * reach[j]
        for block in range(
            len(tops)
        ):  # floats that are not negative have the order of their bits, whose loop is faster
            top = np.int64(0)
            for j in range(np.uint64(block * LANES), np.uint64((block + 1) * LANES)):
                top = max(top, bits[j])
            tops[block] = top
        first = LANES * tops.argmax()
        likeliest = first + bits[first : first + LANES].argmax()
        threshold = abs(_product(columns, np.uint64(likeliest), wr)) * scale[likeliest] * (1 - relative_slack)
        for block in range(len(tops)):
            for j in range(block * LANES, min((block + 1) * LANES, len(scale)) if highest[block] >= threshold else 0):
                if bounds[j] >= threshold:
                    product = _product(columns, np.uint64(j), wr)
                    if abs(product) * scale[j] > best * (1 + tie / 2):
                        winner, best, score = j, abs(product) * scale[j], product
                        threshold = max(threshold, best)
        selected[m], params[m, 0] = winner, score * scale[winner] * scale[winner]
        step, total, slot = nu * params[m, 0], 0.0, -1
        for i in range(len(w)):
            residual[i] -= step * columns[winner, i]
            total += w[i] * residual[i] * residual[i]
            wr[i] = w[i] * columns[winner, i] / (units[winner] or 1.0)
        risk[m + 1] = total
        for k in range(len(crosses)):
            slot = k if owners[k] == winner else slot
        if slot < 0:
            slot = owners[-1] = (owners[-1] + 1) % len(crosses)
            owners[slot], cross_doubts[slot] = winner, coarse_products(coarse, wr / w.max(), crosses[slot])
        step *= units[winner] * w.max()
        doubt[0] += abs(step) * cross_doubts[slot]
        for j in range(len(scores)):
            scores[j] -= step * crosses[slot, j]
