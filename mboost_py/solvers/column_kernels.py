"""The compiled search among single dense columns, which reads as little of them as it can."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..compiled import Context, Signature, Typed, cgutils, ir, kernel, summing, types, vectorised

MOST_COARSE_ROWS = 16_384  # with more, a sum of 32 bits leaves the gradient too few digits
LANES = 32  # a coarse column is padded to a multiple of this
_AHEAD = 3  # steps for which a new shortlist should last
_SCATTERED, _LISTED = 3.0, 0.3  # the cost of a visit and of a place on the shortlist, in columns of a full pass

# For each column: 1 / sqrt(x'Wx), or -1 until it is needed; an upper bound on that, in the units of the coarse copy;
# bounds on the score, at the last visit less the way travelled by then, and at the last full pass; a workspace.
_SCALE, _REACH, _VISITED, _ANCHORED, _CEILING = range(5)


class ColumnData(NamedTuple):
    """The leading arguments of `best_column` and `steps_on_rows`. The last four are what the search remembers."""

    columns: np.ndarray
    coarse: np.ndarray
    w: np.ndarray
    # Arguments, since Numba's cache would keep the old value of a constant from another file.
    tie: float
    relative_slack: float
    gradients: np.ndarray  # the last u, the u of the last full pass, and w * u
    table: np.ndarray  # its rows are named above
    lists: np.ndarray  # the shortlist, and the columns to look at in this step
    tally: np.ndarray

    @classmethod
    def of(
        cls, columns: np.ndarray, coarse: np.ndarray, reach: np.ndarray, w: np.ndarray, tie: float, slack: float
    ) -> ColumnData:
        table, lists = np.empty((5, len(columns))), np.empty((2, len(columns) + 1), np.uint32)
        table[_SCALE], table[_REACH] = -1.0, reach
        return cls(columns, coarse, w, tie, slack, np.zeros((3, len(w))), table, lists, np.zeros(7))


@vectorised(lambda coarse, j, rounded: coarse[j].astype(np.int32) @ rounded)
def _coarse_product(typing: Context, coarse: types.Array, j: types.Integer, rounded: types.Array) -> Typed:
    """coarse[j] @ rounded, in the form that processors have one instruction for: products added in pairs.

    `coarse` is int8 of the shape (p, padded n), and `rounded` is int16 of the shape (padded n,).
    """

    def generate(context: Context, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]) -> ir.Value:
        matrix, vector = (cgutils.create_struct_proxy(signature.args[k])(context, builder, given[k]) for k in (0, 2))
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


@vectorised(lambda coarse, j, length: None)
def _fetch(typing: Context, coarse: types.Array, j: types.Integer, length: types.Integer) -> Typed:
    """Prefetch the start of coarse[j] into the cache. `coarse` has the shape (p, length)."""

    def generate(context: Context, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]) -> ir.Value:
        data = cgutils.create_struct_proxy(signature.args[0])(context, builder, given[0]).data
        row, whole = builder.gep(data, [builder.mul(given[1], given[2])]), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [row.type, whole, whole, whole])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [row.type], kind)
        for line in range(5):
            builder.call(prefetch, [builder.gep(row, [whole(64 * line)]), whole(0), whole(3), whole(1)])
        return context.get_dummy_value()

    return types.void(coarse, types.intp, types.intp), generate


@kernel
def _rounded(v: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """rint(v / unit) as int16, padded from the shape (n,) to (count,), and that unit.

    The unit is such that the product with a coarse column fits in 32 bits.
    """
    rounded, largest = np.zeros(count, np.int16), 1e-290
    for i in range(len(v) if count else 0):
        largest = max(largest, abs(v[i]))
    unit = largest / min(32_767, 2**31 // (128 * min(len(v), MOST_COARSE_ROWS)))
    for i in range(len(v) if count else 0):
        rounded[i] = np.int32(np.rint(v[i] / unit))
    return rounded, unit


@summing
def _product(columns: np.ndarray, j: int, v: np.ndarray) -> float:
    """columns[j] @ v, for the shapes (p, n) and (n,)."""
    total = 0.0
    for i in range(len(v)):
        total += columns[j, i] * v[i]
    return total


@summing
def weighted_squares(columns: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    """out[j] = sum(w * columns[j]^2), for `columns` of the shape (p, n), w of (n,) and `out` of (p,)."""
    for j in range(len(out)):
        total = 0.0
        for i in range(len(w)):
            total += w[i] * columns[j, i] * columns[j, i]
        out[j] = total


@kernel
def round_columns(columns: np.ndarray, units: np.ndarray, coarse: np.ndarray) -> None:
    """coarse[j, :n] = rint(columns[j] / units[j]), for the shapes (p, padded n), (p, n) and (p,)."""
    for j in range(len(units)):
        per_unit = 1 / units[j] if units[j] > 0 else 0.0
        for i in range(columns.shape[1]):
            coarse[j, i] = np.int32(np.rint(columns[j, i] * per_unit))


@kernel
def round_squares(coarse: np.ndarray, out: np.ndarray) -> None:
    """out = |c| (|c| - 1) // 128 for each value c of `coarse`. Both are flat, with p * padded n values.

    That is a lower bound on a 128th of the value's square before it was rounded.
    """
    for i in range(len(out)):
        value = abs(np.int16(coarse[i]))
        out[i] = value * (value - 1) >> 7


@kernel
def coarse_products(coarse: np.ndarray, v: np.ndarray, out: np.ndarray) -> float:
    """Set out = coarse @ v approximately, and return a bound on the error.

    `coarse` has the shape (p, padded n), v has (n,) and `out` has (p,).
    """
    rounded, unit = _rounded(v, coarse.shape[1])
    for j in range(len(out)):
        out[j] = _coarse_product(coarse, j, rounded) * unit
    return 0.51 * 127 * len(v) * unit


@summing
def _scale(columns: np.ndarray, j: int, w: np.ndarray) -> float:
    """1 / sqrt(sum(w * columns[j]^2)), or 0 if that sum is 0. The shapes are (p, n) and (n,)."""
    total = 0.0
    for i in range(len(w)):
        total += w[i] * columns[j, i] * columns[j, i]
    return 1 / np.sqrt(total) if total > 0 else 0.0


@summing
def _changes(w: np.ndarray, u: np.ndarray, gradients: np.ndarray) -> tuple[float, float, float, float, float]:
    """The weighted norms of u, u - last and u - share * anchor; then that share, and sum(|w * u|).

    The share is the slope of u on the anchor if that is between 0.1 and 1, and else 1. w and u have the shape (n,).
    `gradients` has the shape (3, n), with the rows last, anchor and w * u; the first and the third are updated.
    """
    last, anchor, wu = gradients[0], gradients[1], gradients[2]
    size = moved = drift = total = along = squares = 0.0
    for i in range(len(u)):
        size += w[i] * u[i] * u[i]
        moved += w[i] * (u[i] - last[i]) ** 2
        along += w[i] * u[i] * anchor[i]
        squares += w[i] * anchor[i] * anchor[i]
        total += abs(w[i] * u[i])
    share = along / squares if 0.1 * squares < along < squares else 1.0
    for i in range(len(u)):
        drift += w[i] * (u[i] - share * anchor[i]) ** 2
        last[i], wu[i] = u[i], w[i] * u[i]
    return np.sqrt(size), np.sqrt(moved), np.sqrt(drift), share, total


@kernel
def _screen_all(coarse: np.ndarray, wu: np.ndarray, total: float, table: np.ndarray) -> None:
    """Set table[_VISITED, j] to an upper bound on |x_j'Wu| / sqrt(x_j'Wx_j), from the coarse copy of each column.

    `wu` has the shape (n,), and `total` is sum(|wu|). `coarse` and `table` are as in `best_column`.
    """
    rounded, unit = _rounded(wu, coarse.shape[1])
    error = 0.51 * (total + 127 * len(wu) * unit)  # from rounding the column, and from rounding wu
    for j in range(len(coarse)):
        table[_VISITED, j] = _coarse_product(coarse, j, rounded) if len(rounded) else np.inf
    for j in range(len(coarse)):
        table[_VISITED, j] = (abs(table[_VISITED, j]) * unit + error) * table[_REACH, j]


@kernel
def _screen_some(coarse: np.ndarray, wu: np.ndarray, total: float, some: np.ndarray, table: np.ndarray) -> None:
    """As `_screen_all`, for the columns `some`, of the shape (visits,). That of some[k] goes to table[_CEILING, k]."""
    rounded, unit = _rounded(wu, coarse.shape[1])
    error = 0.51 * (total + 127 * len(wu) * unit)
    for k in range(len(some)):
        _fetch(coarse, some[min(k + 6, len(some) - 1)], len(rounded))
        table[_CEILING, k] = _coarse_product(coarse, some[k], rounded)
    for k in range(len(some)):
        table[_CEILING, k] = (abs(table[_CEILING, k]) * unit + error) * table[_REACH, some[k]]


@kernel
def best_column(
    columns: np.ndarray,
    coarse: np.ndarray,
    w: np.ndarray,
    tie: float,
    relative_slack: float,
    gradients: np.ndarray,
    table: np.ndarray,
    lists: np.ndarray,
    tally: np.ndarray,
    u: np.ndarray,
) -> tuple[int, float]:
    """The column with the largest score |x'Wu| / sqrt(x'Wx), and its coefficient, skipping those that cannot win.

    A score moves by at most the weighted norm of the change in u. A column that this does not rule out gets a bound
    from its coarse copy, if there is one, and only then its exact score. Columns that were under `floor` at the last
    full pass are not on the shortlist, and cost nothing.

    columns: (p, n).
    coarse: (p, padded n), the columns in one byte a value, or (p, 0) if there is no such copy.
    w, u: (n,).
    gradients, table, lists: (3, n), (5, p) and (2, p + 1), which `ColumnData` describes.
    tally: (7,), the numbers that one call leaves for the next.
    """
    p, wu, shortlist, waiting = len(columns), gradients[2], lists[0], lists[1]
    scale, visited, anchored, ceiling = table[_SCALE], table[_VISITED], table[_ANCHORED], table[_CEILING]
    spent, steps, travelled, floor = tally[0], tally[1], tally[2], tally[3]
    listed, winner, second = int(tally[4]), int(tally[5]), int(tally[6])
    size, moved, drift, share, total = _changes(w, u, gradients)
    slack = relative_slack * (size + travelled)
    travelled += moved + slack

    threshold, visits = 0.0, 0
    if steps:
        for j in (winner, second):  # the best two of the last step are still among the best
            threshold = max(threshold, abs(_product(columns, np.uint64(j), wu)) * scale[j] - slack)
        needed = (threshold - drift - slack) / share
        if not needed >= floor:
            floor, listed = needed - _AHEAD * moved, 0
            for j in range(p):  # this loop and the next have no branch to guess wrongly
                shortlist[np.uint64(listed)] = j
                listed += not anchored[j] < floor
        for k in range(listed):
            at = waiting[np.uint64(visits)] = shortlist[k]
            visits += not (anchored[at] < needed) | (visited[at] + travelled < threshold)

    # A full pass pays once a step costs more than the average since the last full pass, that one included.
    cost, left = _SCATTERED * visits + _LISTED * listed, 0
    full = cost * steps >= spent
    if full:
        spent, steps, travelled, floor = p, 1, 0.0, np.inf
        _screen_all(coarse, wu, total, table)
        for j in range(p):
            if not visited[j] < threshold:
                waiting[left], ceiling[left], left = j, visited[j], left + 1
    else:
        spent, steps = spent + cost, steps + 1
        if coarse.size:
            _screen_some(coarse, wu, total, waiting[:visits], table)
        for k in range(visits):
            bound = ceiling[k] if coarse.size else visited[waiting[k]] + travelled
            visited[waiting[k]] = bound - travelled
            if not bound < threshold:
                waiting[left], ceiling[left], left = waiting[k], bound, left + 1

    best, runner_up, coefficient = -1.0, -1.0, 0.0
    for k in range(-1 if left else 0, left):  # the likeliest first, only to raise the threshold
        place = ceiling[:left].argmax() if k < 0 else k
        if ceiling[place] < threshold:
            continue
        j = int(waiting[place])
        if scale[j] < 0:
            scale[j] = _scale(columns, np.uint64(j), w)
        product = _product(columns, np.uint64(j), wu)
        score = abs(product) * scale[j]
        visited[j], threshold = score - travelled, max(threshold, score - slack)
        if k >= 0 and score > best * (1 + tie / 2):  # the root of the gain
            second, runner_up = winner, best
            winner, best, coefficient = j, score, product * scale[j] * scale[j]
        elif k >= 0 and score > runner_up:
            second, runner_up = j, score
    if full:
        for j in range(p):
            anchored[j] = visited[j]
        for i in range(len(u)):
            gradients[1, i] = u[i]
    tally[0], tally[1], tally[2], tally[3] = spent, steps, travelled, floor
    tally[4], tally[5], tally[6] = listed, winner, second
    return winner, coefficient


@summing
def steps_on_rows(
    columns: np.ndarray,
    coarse: np.ndarray,
    w: np.ndarray,
    tie: float,
    relative_slack: float,
    gradients: np.ndarray,
    table: np.ndarray,
    lists: np.ndarray,
    tally: np.ndarray,
    residual: np.ndarray,
    nu: float,
    selected: np.ndarray,
    params: np.ndarray,
    risk: np.ndarray,
) -> None:
    """Take squared-error steps on single columns: residual -= nu b x_j, with j and b from `best_column`.

    `residual` has the shape (n,). The outputs are `selected`, of the shape (steps,), `params`, of (steps, 1), and
    risk[m + 1] = sum(w * residual^2), of (steps + 1,). The leading arguments are those of `best_column`.
    """
    for m in range(len(selected)):
        j, coefficient = best_column(columns, coarse, w, tie, relative_slack, gradients, table, lists, tally, residual)
        step, total = nu * coefficient, 0.0
        for i in range(len(w)):
            residual[i] -= step * columns[np.uint64(j), i]
            total += w[i] * residual[i] * residual[i]
        selected[m], params[m, 0], risk[m + 1] = j, coefficient, total
