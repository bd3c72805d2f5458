"""Passes over the rows of a cubic piece, four rows at a time. All arrays must be contiguous."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..compiled import Context, Signature, Typed, cgutils, ir, kernel, types, vectorised


class _VectorEmitter:
    """Emits operations on vectors of four doubles."""

    def __init__(
        self, context: Context, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]
    ) -> None:
        *arrays, self.i = given
        self.builder, self.four = builder, ir.VectorType(ir.DoubleType(), 4)
        self.arrays = [
            cgutils.create_struct_proxy(kind)(context, builder, x).data
            for kind, x in zip(signature.args, arrays, strict=False)
        ]

    def place(self, data: ir.Value, at: ir.Value) -> ir.Value:
        return self.builder.bitcast(self.builder.gep(data, [at]), self.four.as_pointer())

    def entry(self, data: ir.Value, k: int) -> ir.Value:
        """data[i + k]."""
        return self.builder.load(self.builder.gep(data, [self.builder.add(self.i, self.i.type(k))]))

    def of_cell(self, data: ir.Value, cell: ir.Value, k: int, stride: int, shift: int = 0) -> ir.Value:
        """The place in `data` that belongs to the cell of row i + k."""
        builder, whole = self.builder, self.i.type
        own = builder.zext(self.entry(cell, k), whole)
        return self.place(data, builder.add(builder.mul(own, whole(stride)), whole(shift)))

    def repeated(self, value: ir.Value) -> ir.Value:
        one = self.builder.insert_element(ir.Constant(self.four, ir.Undefined), value, ir.IntType(32)(0))
        return self.builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(ir.IntType(32), 4), None))

    def weighted_powers(self, t: ir.Value, v: ir.Value) -> list[ir.Value]:
        """v * (1, t, t^2, t^3) for each of the four rows."""
        x, powers = self.load(self.place(t, self.i)), [self.load(self.place(v, self.i))]
        for _ in range(3):
            powers.append(self.builder.fmul(powers[-1], x))
        return self.transposed(powers)

    def load(self, place: ir.Value) -> ir.Value:
        return self.builder.load(place, align=8)

    def add_to(self, place: ir.Value, values: ir.Value) -> None:
        self.builder.store(self.builder.fadd(self.load(place), values), place, align=8)

    def transposed(self, rows: Sequence[ir.Value]) -> list[ir.Value]:
        def mixed(pair: Sequence[ir.Value], *lanes: int) -> ir.Value:
            return self.builder.shuffle_vector(*pair, ir.Constant(ir.VectorType(ir.IntType(32), 4), lanes))

        halves = [[mixed(rows[a : a + 2], odd, 4 + odd, 2 + odd, 6 + odd) for a in (0, 2)] for odd in (0, 1)]
        return [mixed(halves[k % 2], *(lane + 2 * (k // 2) for lane in (0, 1, 4, 5))) for k in range(4)]


def _plain_moments(cell: np.ndarray, t: np.ndarray, v: np.ndarray, sums: np.ndarray, i: int) -> None:
    for k in range(4):
        sums[16 * int(cell[i + k]) + 4 * k :][:4] += v[i + k] * t[i + k] ** np.arange(4)


def _plain_values(cell: np.ndarray, t: np.ndarray, coef: np.ndarray, out: np.ndarray, i: int) -> None:
    for k in range(i, i + 4):
        out[k] += coef.ravel()[4 * int(cell[k]) :][:4] @ t[k] ** np.arange(4)


def _plain_products(cell: np.ndarray, x: np.ndarray, y: np.ndarray, w: np.ndarray, sums: np.ndarray, i: int) -> None:
    for k in range(i, i + 4):
        sums[cell[k]] += w[k] * np.outer(x[k] ** np.arange(4), y[k] ** np.arange(4))


@vectorised(_plain_moments)
def _add_moments(
    typing: Context, cell: types.Array, t: types.Array, v: types.Array, sums: types.Array, i: types.Integer
) -> Typed:
    """sums[cell[i + k], k] += v[i + k] * (1, t, t^2, t^3), for k from 0 to 3.

    `cell`, t and v have the shape (n,), and `sums` is (cells, 4, 4), flat. Each of the four rows has its own sums, so
    that none waits for another.
    """

    def generate(context: Context, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]) -> ir.Value:
        fours = _VectorEmitter(context, builder, signature, given)
        cell, t, v, sums = fours.arrays
        for k, row in enumerate(fours.weighted_powers(t, v)):
            fours.add_to(fours.of_cell(sums, cell, k, 16, 4 * k), row)
        return context.get_dummy_value()

    return types.void(cell, t, v, sums, types.intp), generate


@vectorised(_plain_values)
def _add_values(
    typing: Context, cell: types.Array, t: types.Array, coef: types.Array, out: types.Array, i: types.Integer
) -> Typed:
    """What `cubic_values` does, with the same arrays, for the rows i to i + 3."""

    def generate(context: Context, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]) -> ir.Value:
        fours = _VectorEmitter(context, builder, signature, given)
        cell, t, coef, out = fours.arrays
        *lower, total = fours.transposed([fours.load(fours.of_cell(coef, cell, k, 4)) for k in range(4)])
        for factor in reversed(lower):
            total = builder.fadd(factor, builder.fmul(fours.load(fours.place(t, fours.i)), total))
        fours.add_to(fours.place(out, fours.i), total)
        return context.get_dummy_value()

    return types.void(cell, t, coef, out, types.intp), generate


@vectorised(_plain_products)
def _add_products(
    typing: Context,
    cell: types.Array,
    x: types.Array,
    y: types.Array,
    w: types.Array,
    sums: types.Array,
    i: types.Integer,
) -> Typed:
    """What `cubic_products` does, with the same arrays, for the rows i to i + 3."""

    def generate(context: Context, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]) -> ir.Value:
        fours = _VectorEmitter(context, builder, signature, given)
        cell, x, y, w, sums = fours.arrays
        for k, row in enumerate(fours.weighted_powers(y, w)):
            factor, place = fours.repeated(fours.entry(x, k)), fours.of_cell(sums, cell, k, 16)
            for power in range(4):
                fours.add_to(builder.gep(place, [fours.i.type(power)]), row)
                row = builder.fmul(row, factor)
        return context.get_dummy_value()

    return types.void(cell, x, y, w, sums, types.intp), generate


@kernel
def cubic_products(cell: np.ndarray, x: np.ndarray, y: np.ndarray, w: np.ndarray, sums: np.ndarray) -> None:
    """sums[cell[i], a, b] += w[i] * x[i]^a * y[i]^b, for a and b from 0 to 3.

    `cell`, x, y and w have the shape (n,), and `sums` has the shape (cells, 4, 4).
    """
    for i in range(0, len(w) - 3, 4):
        _add_products(cell, x, y, w, sums, i)
    for i in range(len(w) // 4 * 4, len(w)):
        for a in range(4):
            for b in range(4):
                sums[cell[i], a, b] += w[i] * x[i] ** a * y[i] ** b


@kernel
def cubic_values(cell: np.ndarray, t: np.ndarray, coef: np.ndarray, out: np.ndarray) -> None:
    """out[i] += the sum over k of coef[cell[i], k] * t[i]^k.

    `cell`, t and `out` have the shape (n,), and `coef` has the shape (cells, 4). Here `out` may have any stride.
    """
    whole = len(out) // 4 * 4 if out.strides[0] == 8 else 0
    for i in range(0, whole, 4):
        _add_values(cell, t, coef, out, i)
    for i in range(whole, len(out)):
        c, x = cell[i], t[i]
        out[i] += coef[c, 0] + x * (coef[c, 1] + x * (coef[c, 2] + x * coef[c, 3]))


@kernel
def cubic_moments(cell: np.ndarray, t: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    """out[4 * c + k] = the sum of v * t^k over the rows of cell c, for k from 0 to 3.

    `cell`, t and v have the shape (n,), and `out` has the shape (4 * cells,).
    """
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
