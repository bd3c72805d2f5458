"""Compiled passes over the rows of a design. They trust their callers for all shapes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..compiled import Context, Signature, Typed, cgutils, ir, kernel, summing, types, vectorised


def _plain_four(array: np.ndarray, at: int, scale: float, values: tuple[float, ...]) -> None:
    array.ravel()[int(at) :][:4] += scale * np.array(values)


@vectorised(_plain_four)
def _add_four(
    typing: Context, array: types.Array, at: types.Integer, scale: types.Float, values: types.UniTuple
) -> Typed:
    """array[at : at + 4] += scale * values, for a flat array and a tuple of four values.

    It is one vector operation, which Numba does not find by itself.
    """

    def generate(
        context: Context, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        array, at, scale, values = arguments
        vector = ir.VectorType(ir.DoubleType(), 4)
        scales, terms = ir.Constant(vector, ir.Undefined), ir.Constant(vector, ir.Undefined)
        for lane in range(4):
            position = ir.Constant(ir.IntType(32), lane)
            scales = builder.insert_element(scales, scale, position)
            terms = builder.insert_element(terms, builder.extract_value(values, lane), position)
        data = cgutils.create_struct_proxy(signature.args[0])(context, builder, array).data
        target = builder.bitcast(builder.gep(data, [at]), vector.as_pointer())
        builder.store(builder.fadd(builder.load(target, align=8), builder.fmul(scales, terms)), target, align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, types.float64, types.UniTuple(types.float64, 4)), generate


@kernel
def locate(x: np.ndarray, edges: np.ndarray, cell: np.ndarray, t: np.ndarray) -> None:
    """Each value's interval, counted from 1, and its position t in [-1, 1] there.

    Cell 0 is left of all edges and the last cell right of them; t then counts half-spans from the end.

    x and the outputs `cell` and t have the shape (n,), and `edges` has the shape (intervals + 1,).
    """
    one, k = np.uint64(1), np.uint64(len(edges) - 1)  # an unsigned index needs no test of its sign
    low, high = edges[0], edges[k]
    per_unit = k / (high - low)
    for i in range(len(x)):
        value = x[i]
        if low <= value < high:
            c = min(np.uint64(np.intp((value - low) * per_unit)), k - one)  # right at once if evenly spaced
            while value < edges[c]:
                c -= one
            while value >= edges[c + one]:
                c += one
            cell[i] = c + one
            t[i] = 2 * (value - edges[c]) / (edges[c + one] - edges[c]) - 1
        elif value == high:
            cell[i], t[i] = k, 1.0
        else:
            cell[i] = np.uint64(0) if value < low else k + one
            t[i] = 2 * (value - (low if value < low else high)) / (high - low)


@kernel
def cubic_powers(cell: np.ndarray, t: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    """out[c, k] += the sum of w * t^k over the rows of cell c, for k from 0 to 7.

    `cell`, t and w have the shape (n,), and `out` has the shape (cells, 8).
    """
    for i in range(len(w)):
        at, x = 8 * np.intp(cell[i]), t[i]
        square = x * x
        powers = (1.0, x, square, square * x)
        _add_four(out, at, w[i], powers)
        _add_four(out, at + 4, w[i] * square * square, powers)


@kernel
def local_moments(cell: np.ndarray, features: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    """out[cell[i]] += v[i] * features[i], for every row i.

    `cell` and v have the shape (n,), `features` has (n, order), and `out` has (cells, order).
    """
    for i in range(len(v)):
        c, scale = np.uint32(cell[i]), v[i]
        for a in range(features.shape[1]):
            out[c, a] += scale * features[i, a]


@kernel
def local_values(cell: np.ndarray, features: np.ndarray, coef: np.ndarray, out: np.ndarray) -> None:
    """out[i] += features[i] @ coef[cell[i]], for every row i.

    `cell` and `out` have the shape (n,), `features` has (n, order), and `coef` has (cells, order).
    """
    for i in range(len(out)):
        c, total = np.uint32(cell[i]), 0.0
        for a in range(features.shape[1]):
            total += coef[c, a] * features[i, a]
        out[i] += total


@kernel
def local_cross(cell: np.ndarray, left: np.ndarray, right: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    """out[cell[i]] += w[i] * outer(left[i], right[i]), for every row i.

    `cell` and w have the shape (n,), `left` has (n, a), `right` has (n, b), and `out` has (cells, a, b).
    """
    for i in range(len(w)):
        c = np.uint32(cell[i])
        for a in range(left.shape[1]):
            scale = w[i] * left[i, a]
            for b in range(right.shape[1]):
                out[c, a, b] += scale * right[i, b]


@summing
def weighted_changes(
    w: np.ndarray, u: np.ndarray, last: np.ndarray, anchor: np.ndarray, wu: np.ndarray
) -> tuple[float, float, float]:
    """Set wu = w * u, and return sum(w * u^2), sum(w * (u - last)^2) and sum(w * (u - anchor)^2).

    All arrays have the shape (n,).
    """
    size = moved = drift = 0.0
    for i in range(len(w)):
        wu[i] = w[i] * u[i]
        size += wu[i] * u[i]
        moved += w[i] * (u[i] - last[i]) ** 2
        drift += w[i] * (u[i] - anchor[i]) ** 2
    return size, moved, drift
