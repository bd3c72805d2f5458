"""Squared-error steps of many folds at once. Each fold has one lane of every vector, and the designs are shared.

The last axis of an array of lanes has the length `LANES`, and the array is contiguous.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..compiled import Context, Signature, Typed, cgutils, ir, kernel, types, vectorised

LANES = 16


def _vector() -> ir.VectorType:
    return ir.VectorType(ir.DoubleType(), LANES)


@cache
def _lanes() -> types.Type:
    """Numba's type for a double of each fold, kept in registers."""
    from numba.extending import models, register_model

    class Lanes(types.Type):
        pass

    register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _vector()))
    return Lanes("lanes")


def _place(context: Context, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]) -> ir.Value:
    data = cgutils.create_struct_proxy(signature.args[0])(context, builder, given[0]).data
    return builder.gep(builder.bitcast(data, _vector().as_pointer()), [given[1]])


@vectorised(lambda array, i: array.reshape(-1, LANES)[i].copy())
def _at(typing: Context, array: types.Array, i: types.Integer) -> Typed:
    """The vector array.reshape(-1, LANES)[i]."""
    return _lanes()(array, types.intp), lambda context, builder, *rest: builder.load(
        _place(context, builder, *rest), align=8
    )


@vectorised(lambda array, i, value: np.copyto(array.reshape(-1, LANES)[i], value))
def _put(typing: Context, array: types.Array, i: types.Integer, value: types.Type) -> Typed:
    """Set array.reshape(-1, LANES)[i] = value."""

    def generate(context: Context, builder: ir.IRBuilder, kinds: Signature, given: Sequence[ir.Value]) -> ir.Value:
        builder.store(given[2], _place(context, builder, kinds, given), align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, value), generate


@vectorised(lambda value: np.full(LANES, value))
def _all(typing: Context, value: types.Float) -> Typed:
    """A vector of the shape (LANES,) with this value in every lane."""

    def generate(context: Context, builder: ir.IRBuilder, kinds: Signature, given: Sequence[ir.Value]) -> ir.Value:
        one = builder.insert_element(ir.Constant(_vector(), ir.Undefined), given[0], ir.IntType(32)(0))
        return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))

    return _lanes()(types.float64), generate


@vectorised(lambda base, a, b: base + a * b)
def _plus(typing: Context, base: types.Type, a: types.Type, b: types.Type) -> Typed:
    """base + a * b, for vectors of the shape (LANES,)."""

    def generate(context: Context, builder: ir.IRBuilder, kinds: Signature, given: Sequence[ir.Value]) -> ir.Value:
        return builder.fadd(given[0], builder.fmul(*given[1:], flags=["contract"]), flags=["contract"])

    return _lanes()(base, a, b), generate


@kernel
def steps_in_lanes(
    starts: np.ndarray,
    ends: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    bands: np.ndarray,
    factors: np.ndarray,
    w: np.ndarray,
    v: np.ndarray,
    residual: np.ndarray,
    work: np.ndarray,
    nu: float,
    searches: bool,
    tie: float,
    count: int,
    risk: np.ndarray,
) -> None:
    """Take len(risk) - 1 squared-error steps in each of the first `count` lanes.

    For each learner, b = (G + lambda K)^-1 g and the gain is 2 b'g - b'Gb. The winner's nu Xb is subtracted from the
    residual, times b'g / b'Gb if it `searches`. risk[m] = sum(v * residual^2) after m steps.

    starts: (learners + 1,), the first column of each learner.
    ends: (p + 1,). Column c has the entries ends[c]:ends[c + 1] of `rows` and `values`.
    bands: (learners,), the bandwidth of each learner.
    factors: (p, widest band + 1, 2, LANES), one group of what `banded_factors` gives.
    w, v, residual: (n, LANES), the training weights, the held-out weights and the residuals.
    work: (n + p + 2 * learners, LANES), a workspace.
    risk: (steps + 1, LANES), the output.
    """
    n, columns, stride, zero = len(w), len(factors), 2 * factors.shape[1], _all(0.0)
    wr, coef, sums = work[:n], work[n:], work[n + columns :]
    for m in range(len(risk)):
        total = zero
        for i in range(n):
            r = _at(residual, i)
            _put(wr, i, _plus(zero, r, _at(w, i)))
            total = _plus(total, r, _plus(zero, r, _at(v, i)))
        _put(risk, m, total)
        if m == len(risk) - 1:
            break

        for j in range(len(bands)):
            first, end, band = starts[j], starts[j + 1], bands[j]
            for c in range(first, end):
                x = zero
                for at in range(ends[np.uint64(c)], ends[np.uint64(c + 1)]):
                    x = _plus(x, _all(values[np.uint64(at)]), _at(wr, rows[np.uint64(at)]))
                for k in range(min(band, c - first), 0, -1):
                    x = _plus(x, _at(factors, (c - k) * stride + 2 * k), _at(coef, c - k))
                _put(coef, c, x)
            along = size = zero  # of the fit: its product with the residual, and its sum of squares
            for c in range(end - 1, first - 1, -1):
                x, beside = _plus(zero, _at(coef, c), _at(factors, c * stride)), zero
                along = _plus(along, x, _at(coef, c))
                for k in range(min(band, end - 1 - c), 0, -1):
                    later = _at(coef, c + k)
                    x = _plus(x, _at(factors, c * stride + 2 * k), later)
                    beside = _plus(beside, _at(factors, c * stride + 2 * k + 1), later)
                _put(coef, c, x)
                size = _plus(size, x, _plus(beside, x, _at(factors, c * stride + 1)))
            _put(sums, 2 * j, along)
            _put(sums, 2 * j + 1, size)

        for lane in range(np.uint64(count)):
            winner, lead = 0, 2 * sums[0, lane] - sums[1, lane]
            for j in range(1, len(bands)):
                gain = 2 * sums[2 * j, lane] - sums[2 * j + 1, lane]
                winner, lead = (j, gain) if gain > lead * (1 + tie) else (winner, lead)
            squares = sums[2 * winner + 1, lane]
            length = nu * sums[2 * winner, lane] / squares if searches and squares > 0 else nu
            for column in range(np.uint64(starts[winner]), np.uint64(starts[winner + 1])):
                step = length * coef[column, lane]
                for at in range(ends[column], ends[column + np.uint64(1)]):
                    residual[rows[np.uint64(at)], lane] -= step * values[np.uint64(at)]
