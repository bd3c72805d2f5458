"""Passes over the rows of a cubic piece, four rows at a time; and the search among such pieces, which calls them.

All arrays must be contiguous.
"""

from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from ..compiled import kernel, summing

_OVERDUE = 1.2


class _Fours:
    """Emits operations on vectors of four doubles."""

    four = ir.VectorType(ir.DoubleType(), 4)

    def __init__(
        self, context: BaseContext, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]
    ) -> None:
        *arrays, self.i = given
        self.builder = builder
        self.arrays = [
            context.make_array(kind)(context, builder, x).data for kind, x in zip(signature.args, arrays, strict=False)
        ]

    def place(self, data: ir.Value, at: ir.Value) -> ir.Value:
        return self.builder.bitcast(self.builder.gep(data, [at]), self.four.as_pointer())

    def of_cell(self, data: ir.Value, cell: ir.Value, k: int, stride: int, shift: int = 0) -> ir.Value:
        """The place in `data` that belongs to the cell of row i + k."""
        builder, whole = self.builder, self.i.type
        own = builder.zext(builder.load(builder.gep(cell, [builder.add(self.i, whole(k))])), whole)
        return self.place(data, builder.add(builder.mul(own, whole(stride)), whole(shift)))

    def load(self, place: ir.Value) -> ir.Value:
        return self.builder.load(place, align=8)

    def add_to(self, place: ir.Value, values: ir.Value) -> None:
        self.builder.store(self.builder.fadd(self.load(place), values), place, align=8)

    def transposed(self, rows: Sequence[ir.Value]) -> list[ir.Value]:
        def mixed(pair: Sequence[ir.Value], *lanes: int) -> ir.Value:
            return self.builder.shuffle_vector(*pair, ir.Constant(ir.VectorType(ir.IntType(32), 4), lanes))

        halves = [[mixed(rows[a : a + 2], odd, 4 + odd, 2 + odd, 6 + odd) for a in (0, 2)] for odd in (0, 1)]
        return [mixed(halves[k % 2], *(lane + 2 * (k // 2) for lane in (0, 1, 4, 5))) for k in range(4)]


@intrinsic
def _add_moments(
    typing: Context, cell: types.Array, t: types.Array, v: types.Array, sums: types.Array, i: types.Integer
) -> tuple[Signature, Callable[..., ir.Value]]:
    """sums[cell[i + k], k] += v[i + k] * (1, t, t^2, t^3). Each of the four rows has its own sums, so none waits."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]
    ) -> ir.Value:
        fours = _Fours(context, builder, signature, given)
        cell, t, v, sums = fours.arrays
        x, powers = fours.load(fours.place(t, fours.i)), [fours.load(fours.place(v, fours.i))]
        for _ in range(3):
            powers.append(builder.fmul(powers[-1], x))
        for k, row in enumerate(fours.transposed(powers)):
            fours.add_to(fours.of_cell(sums, cell, k, 16, 4 * k), row)
        return context.get_dummy_value()

    return types.void(cell, t, v, sums, types.intp), generate


@intrinsic
def _add_values(
    typing: Context, cell: types.Array, t: types.Array, coef: types.Array, out: types.Array, i: types.Integer
) -> tuple[Signature, Callable[..., ir.Value]]:
    """Four turns of the last loop of `cubic_values`."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]
    ) -> ir.Value:
        fours = _Fours(context, builder, signature, given)
        cell, t, coef, out = fours.arrays
        *lower, total = fours.transposed([fours.load(fours.of_cell(coef, cell, k, 4)) for k in range(4)])
        for factor in reversed(lower):
            total = builder.fadd(factor, builder.fmul(fours.load(fours.place(t, fours.i)), total))
        fours.add_to(fours.place(out, fours.i), total)
        return context.get_dummy_value()

    return types.void(cell, t, coef, out, types.intp), generate


@kernel
def cubic_values(cell: np.ndarray, t: np.ndarray, coef: np.ndarray, out: np.ndarray) -> None:
    """Here `out` may have any stride."""
    whole = len(out) // 4 * 4 if out.strides[0] == 8 else 0
    for i in range(0, whole, 4):
        _add_values(cell, t, coef, out, i)
    for i in range(whole, len(out)):
        c, x = cell[i], t[i]
        out[i] += coef[c, 0] + x * (coef[c, 1] + x * (coef[c, 2] + x * coef[c, 3]))


@kernel
def cubic_moments(cell: np.ndarray, t: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    space = np.zeros(4 * len(out) + 8)
    sums = space[8 - np.intp(space.ctypes.data) // 8 % 8 :]  # so that no vector straddles two lines of the cache
    for i in range(0, len(v) - 3, 4):
        _add_moments(cell, t, v, sums, i)
    for i in range(len(v) // 4 * 4, len(v)):
        for power in range(4):
            sums[16 * np.intp(cell[i]) + power] += v[i] * t[i] ** power
    for k in range(len(out)):
        at = 4 * k - 3 * (k & 3)
        out[k] = (sums[at] + sums[at + 4]) + (sums[at + 8] + sums[at + 12])


@summing
def _changes(
    w: np.ndarray, u: np.ndarray, last: np.ndarray, anchor: np.ndarray, wu: np.ndarray
) -> tuple[float, float, float]:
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
    squares = 0.0
    for a in range(len(form)):
        total = 0.0
        for b in range(len(x)):
            total += form[a, b] * x[b]
        squares += total * total
    return np.sqrt(squares)


@kernel
def best_spline(
    cells: np.ndarray,
    t: np.ndarray,
    forms: np.ndarray,
    w: np.ndarray,
    tie: float,
    relative_slack: float,
    u: np.ndarray,
    memory: np.ndarray,
    bounds: np.ndarray,
    moments: np.ndarray,
) -> tuple[int, float]:
    """The learner with the largest gain, and that gain. Its row of `moments` is then that of u.

    A form takes a learner's moments to a vector whose length is the root of its gain. The bounds on that, and `memory`
    and `bounds`, are those of `best_column`. Learners are visited from the highest bound down.
    """
    p, (last, anchor, wu), (bound, anchored, tally) = (
        len(cells),
        (memory[0], memory[1], memory[2]),
        (bounds[0], bounds[1], bounds[2]),
    )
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
        cubic_moments(cells[j], t[j], wu, moments[j])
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
