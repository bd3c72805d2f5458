"""The compiled search among cubic pieces, whose rows are sorted by cell so that a cell's sums stay in registers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..compiled import Context, Signature, Typed, cgutils, ir, kernel, summing, types, vectorised

MOST_ROWS = 2**16 - 1  # a row's number has two bytes, and one more number stands for padding
BLOCK = 3072  # rows that are sorted among themselves, so that their gradient stays in the nearest cache
_OVERDUE = 1.2


@vectorised(lambda rows, t, v, first, end: tuple(v[rows[first:end]] @ t[first:end, None] ** np.arange(4)))
def _moments(
    typing: Context, rows: types.Array, t: types.Array, v: types.Array, first: types.Integer, end: types.Integer
) -> Typed:
    """The sums of v[rows[i]] * (1, t[i], t[i]^2, t[i]^3) from `first` to `end`, four at a time.

    `rows` and t have the shape (padded rows,), and v has the shape (n + 1,).
    """

    def generate(context: Context, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]) -> ir.Value:
        rows, t, v = (cgutils.create_struct_proxy(signature.args[k])(context, builder, given[k]).data for k in range(3))
        four, whole = ir.VectorType(ir.DoubleType(), 4), given[3].type
        sums = [cgutils.alloca_once(builder, four) for _ in range(4)]
        for total in sums:
            builder.store(ir.Constant(four, None), total)
        with cgutils.for_range_slice(builder, given[3], given[4], whole(4)) as (i, _):
            x = builder.load(builder.bitcast(builder.gep(t, [i]), four.as_pointer()), align=8)
            term = ir.Constant(four, ir.Undefined)
            for k in range(4):
                row = builder.zext(builder.load(builder.gep(rows, [builder.add(i, whole(k))])), whole)
                term = builder.insert_element(term, builder.load(builder.gep(v, [row])), whole(k))
            for total in sums:
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
                term = builder.fmul(term, x, flags=["contract"])

        def across(vector: ir.Value) -> ir.Value:
            a, b, c, d = (builder.extract_element(vector, whole(k)) for k in range(4))
            return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

        return context.make_tuple(builder, signature.return_type, [across(builder.load(total)) for total in sums])

    return types.UniTuple(types.float64, 4)(rows, t, v, types.intp, types.intp), generate


@kernel
def sort_by_cell(cell: np.ndarray, t: np.ndarray, rows: np.ndarray, sorted_t: np.ndarray, ends: np.ndarray) -> None:
    """Sort the rows by cell within each block of `BLOCK` rows, so that sorted_t = t[rows].

    `cell` and t have the shape (n,), and the outputs `rows` and `sorted_t` have the shape (padded rows,). The row
    number n pads each cell to a multiple of 4. `ends` has the shape (blocks, cells), comes in as zeros, and receives
    the position at which each cell ends.
    """
    end, places = 0, np.empty(ends.shape[1], np.uint64)
    for block in range(len(ends)):
        own, first = ends[block], block * BLOCK
        for c in cell[first : first + BLOCK]:
            own[c] += 1
        for c in range(len(own)):
            places[c], count = end, own[c]
            own[c] = end = end + (count + 3) // 4 * 4
            for at in range(end - (-count) % 4, end):
                rows[at], sorted_t[at] = len(t), 0.0
        for i in range(np.uint64(first), np.uint64(min(first + BLOCK, len(t)))):
            place = places[cell[i]]
            rows[place], sorted_t[place], places[cell[i]] = i, t[i], place + np.uint64(1)


@kernel
def _fill_moments(rows: np.ndarray, t: np.ndarray, ends: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    """out[4 * c + k] = the sum of v * t^k over the rows of cell c, for k from 0 to 3.

    `rows`, t and `ends` are what `sort_by_cell` gives. v has the shape (n + 1,), and `out` has the shape (4 * cells,).
    """
    first = 0
    for k in range(len(out)):
        out[k] = 0.0
    for block in range(len(ends)):
        for c in range(ends.shape[1]):
            sums = _moments(rows, t, v, first, ends[block, c])
            for power in range(4):
                out[4 * c + power] += sums[power]
            first = ends[block, c]


@summing
def _changes(
    w: np.ndarray, u: np.ndarray, last: np.ndarray, anchor: np.ndarray, wu: np.ndarray
) -> tuple[float, float, float]:
    """The weighted norms of u, u - last and u - anchor. It also sets wu = w * u and last = u.

    w and u have the shape (n,), and the others have the shape (n + 1,).
    """
    size = moved = drift = 0.0
    for i in range(len(w)):
        value = u[i]
        size += w[i] * value * value
        moved += w[i] * (value - last[i]) ** 2
        drift += w[i] * (value - anchor[i]) ** 2
        wu[i], last[i] = w[i] * value, value
    return np.sqrt(size), np.sqrt(moved), np.sqrt(drift)


@summing
def _length(form: np.ndarray, x: np.ndarray) -> float:
    """The Euclidean norm of form @ x, for the shapes (widest, 4 * cells) and (4 * cells,)."""
    squares = 0.0
    for a in range(len(form)):
        total = 0.0
        for b in range(len(x)):
            total += form[a, b] * x[b]
        squares += total * total
    return np.sqrt(squares)


@kernel
def best_spline(
    rows: np.ndarray,
    t: np.ndarray,
    ends: np.ndarray,
    forms: np.ndarray,
    w: np.ndarray,
    tie: float,
    relative_slack: float,
    u: np.ndarray,
    memory: np.ndarray,
    bounds: np.ndarray,
    moments: np.ndarray,
) -> tuple[int, float]:
    """The learner with the largest gain |forms[j] @ moments[j]|^2, and that gain.

    The root of a gain moves by at most the weighted norm of the change in u: since the learner's last visit, or since
    all were visited. Learners are visited from the highest bound down, until none of the others can win.

    rows, t, ends: what `sort_by_cell` gives, with a first axis for the learners.
    forms: (learners, widest, 4 * cells).
    w, u: (n,).
    memory: (3, n + 1), the last u, the u of the last full pass, and w * u. It begins as zeros.
    bounds: (3, max(learners, 2)), the bounds now and at the last full pass, and counts of visits and steps. It begins
        as zeros.
    moments: (learners, 4 * cells). The row of each visited learner receives the moments of w * u.
    """
    p, last, anchor, wu = len(rows), memory[0], memory[1], memory[2]
    bound, anchored, tally = bounds[0], bounds[1], bounds[2]
    size, moved, drift = _changes(w, u, last, anchor, wu)
    for j in range(p):
        bound[j] = min(bound[j] + moved, anchored[j] + drift) + relative_slack * size
    best, visits, seen = 0.0, 0, np.zeros(p, np.bool_)
    for _ in range(p):
        j, highest = 0, -1.0
        for k in range(p):
            if not seen[k] and not bound[k] <= highest:
                j, highest = k, bound[k]
        if highest < best and visits * tally[1] < _OVERDUE * tally[0]:  # if not, a full pass pays
            break
        _fill_moments(rows[j], t[j], ends[j], wu, moments[j])
        bound[j], seen[j] = _length(forms[j], moments[j]), True
        best, visits = max(best, bound[j]), visits + 1
    tally[0], tally[1] = tally[0] + visits, tally[1] + 1
    if visits == p:
        tally[0], tally[1] = p, 1
        for j in range(p):
            anchored[j] = bound[j]
        for i in range(len(u)):
            anchor[i] = u[i]
    for j in range(p):
        if seen[j] and not bound[j] < best * (1 - tie / 2):
            return j, bound[j] ** 2
    return 0, 0.0
