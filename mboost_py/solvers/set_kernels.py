"""Compiled searches for the best of many linear learners, and whole runs of squared-error steps.

Learner j owns the coefficients starts[j]:starts[j + 1], and a square block of `roots` and `inverses`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..compiled import Context, Signature, Typed, cgutils, ir, kernel, summing, types, vectorised

TIE = 1e-12  # gains this close are equal, so that rounding cannot take a win from an earlier learner
SLACK = 1e-9  # what rounding may take from a bound


def _tile(width: int) -> Callable[..., None]:
    """`_add_rows` on so many columns, whose sums stay in registers. `stride` is the length of a row of M."""

    def plain(
        rows: np.ndarray,
        first: int,
        stride: int,
        coef: np.ndarray,
        at: int,
        count: int,
        scale: float,
        out: np.ndarray,
        to: int,
    ) -> None:
        tile = rows.ravel()[first + stride * np.arange(count)[:, None] + np.arange(width)]
        out.ravel()[to : to + width] += scale * (coef.ravel()[at : at + count] @ tile)

    @vectorised(plain)
    def add(
        typing: Context,
        rows: types.Array,
        first: types.Integer,
        stride: types.Integer,
        coef: types.Array,
        at: types.Integer,
        count: types.Integer,
        scale: types.Float,
        out: types.Array,
        to: types.Integer,
    ) -> Typed:
        """out[to:][:width] += scale * coef[at:][:count] @ T, where T[r, c] = rows[first + r * stride + c]."""
        return types.void(
            rows, types.intp, types.intp, coef, types.intp, types.intp, types.float64, out, types.intp
        ), generate

    def generate(context: Context, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]) -> ir.Value:
        _, first, stride, _, at, count, scale, _, to = given
        rows, coef, out = (
            cgutils.create_struct_proxy(signature.args[k])(context, builder, given[k]).data for k in (0, 3, 7)
        )
        vector = ir.VectorType(ir.DoubleType(), width)

        def place(data: ir.Value, position: ir.Value) -> ir.Value:
            return builder.bitcast(builder.gep(data, [position]), vector.as_pointer())

        def plus(base: ir.Value, factor: ir.Value, values: ir.Value) -> ir.Value:
            one = builder.insert_element(ir.Constant(vector, ir.Undefined), factor, ir.IntType(32)(0))
            factors = builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(ir.IntType(32), width), None))
            return builder.fadd(base, builder.fmul(factors, values, flags=["contract"]), flags=["contract"])

        total = cgutils.alloca_once(builder, vector)
        builder.store(ir.Constant(vector, None), total)
        with cgutils.for_range(builder, count) as loop:
            row = builder.load(place(rows, builder.add(first, builder.mul(loop.index, stride))), align=8)
            factor = builder.load(builder.gep(coef, [builder.add(at, loop.index)]))
            builder.store(plus(builder.load(total), factor, row), total)
        builder.store(plus(builder.load(place(out, to), align=8), scale, builder.load(total)), place(out, to), align=8)
        return context.get_dummy_value()

    return add  # type: ignore[no-any-return]


_add_24, _add_4, _add_1 = _tile(24), _tile(4), _tile(1)


@kernel
def _add_rows(
    rows: np.ndarray, first: int, coef: np.ndarray, at: int, count: int, scale: float, out: np.ndarray, to: int, n: int
) -> None:
    """out[to:][:n] += scale * coef[at:][:count] @ M.

    M has the shape (count, n), and is stored by rows in `rows`, from the position `first`. All arrays are flat.
    """
    for i in range(0, n - 23, 24):
        _add_24(rows, first + i, n, coef, at, count, scale, out, to + i)
    for i in range(n - n % 24, n - 3, 4):
        _add_4(rows, first + i, n, coef, at, count, scale, out, to + i)
    for i in range(n - n % 4, n):
        _add_1(rows, first + i, n, coef, at, count, scale, out, to + i)


@summing
def add_gains(scores: np.ndarray, starts: np.ndarray, roots: np.ndarray, gains: np.ndarray) -> None:
    """gains[j] += |root_j @ g_j|^2, where g_j is learner j's part of `scores`.

    The shapes are (p,) for `scores`, (learners + 1,) for `starts` and (learners,) for `gains`. `roots` has the square
    blocks end to end, each stored by columns.
    """
    if len(roots) == len(gains):
        for j in range(len(gains)):
            gains[j] += (roots[j] * scores[j]) ** 2
        return
    z, at = np.zeros(len(scores)), np.intp(0)
    for j in range(len(gains)):
        first, width, total = starts[j], starts[j + 1] - starts[j], 0.0
        _add_rows(roots, at, scores, first, width, 1.0, z, first, width)
        for a in range(np.uint64(first), np.uint64(first + width)):
            total += z[a] * z[a]
        gains[j] += total
        at += width * width


@summing
def _contending_gains(
    scores: np.ndarray,
    starts: np.ndarray,
    roots: np.ndarray,
    blocks: np.ndarray,
    last: int,
    bounds: np.ndarray,
    z: np.ndarray,
    gains: np.ndarray,
) -> None:
    """gains[j] = |root_j @ g_j|^2, or 0 if bounds[j] shows that learner j cannot win.

    `bounds` has the shape (learners,), bounds the root of each gain, and is made exact for the learners that are
    fitted. The `last` winner is fitted first. Block j of `roots` begins at blocks[j], and z is a workspace of the shape
    (widest,). The other arrays are as in `add_gains`.
    """
    if len(roots) == len(gains):
        for j in range(len(gains)):
            gains[j] = (roots[j] * scores[j]) ** 2
        return
    lead = 0.0
    for k in range(len(gains)):
        j = last + k - len(gains) * (last + k >= len(gains))
        total, width = 0.0, starts[j + 1] - starts[j]
        if not bounds[j] < lead:
            for a in range(width):
                z[a] = 0.0
            _add_rows(roots, blocks[j], scores, starts[j], width, 1.0, z, np.intp(0), width)
            for a in range(width):
                total += z[a] * z[a]
            bounds[j] = np.sqrt(total)
            lead = max(lead, bounds[j])
        gains[j] = total


@kernel
def first_best(gains: np.ndarray) -> int:
    """The position of the largest of `gains`, of the shape (learners,). A tie goes to the earlier learner."""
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
    searches: bool,
    floor: float,
    selected: np.ndarray,
    params: np.ndarray,
    risk: np.ndarray,
) -> tuple[int, int]:
    """Take squared-error steps without the rows: b = inverse_j @ g_j, and then scores -= nu X'WX_j b.

    It ends early when the risk falls under `floor`, or at a winner without a slot. It returns the number of steps done,
    and that winner or -1. If it `searches`, b is scaled to the best step along the fit.

    scores: (p,), X'Wu. `starts`, `roots` and `blocks` are as in `_contending_gains`, and `inverses` is like `roots`.
    crosses: a flat matrix with rows of length p. X_j'WX begins at row slots[j].
    slots: (learners,), with -1 where the cross products are not cached.
    selected, params: (steps,) and (steps, widest), the output. `params` begins as zeros.
    risk: (steps + 1,). risk[m] is the risk before step m, and risk[0] is given.
    """
    gains, bounds = np.empty(len(slots)), np.full(len(slots), np.inf)
    z, flat = np.empty(params.shape[1]), params.reshape(-1)
    j = len(slots) - 1
    for m in range(len(selected)):
        _contending_gains(scores, starts, roots, blocks, j, bounds, z, gains)
        j = first_best(gains)
        if slots[j] < 0:
            return m, j
        first, width, at, along = starts[j], starts[j + 1] - starts[j], m * params.shape[1], 0.0
        _add_rows(inverses, blocks[j], scores, first, width, 1.0, flat, at, width)
        for a in range(width):
            along += params[m, a] * scores[first + a]
        size = 2 * along - gains[j]  # the fit's sum of squares
        best = along / size if searches and size > 0 else 1.0
        for a in range(width if searches else 0):
            params[m, a] *= best
        _add_rows(crosses, slots[j] * len(scores), flat, at, width, -nu, scores, np.intp(0), len(scores))
        moved = nu * best * np.sqrt(abs(size)) + SLACK * np.sqrt(risk[0])
        for k in range(len(bounds)):
            bounds[k] += moved
        selected[m] = j
        risk[m + 1] = risk[m] - nu * best * (2 * along - nu * best * size)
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
    """Fill in the squared error after given steps, under the weights of `scores` and `gram`.

    A step with the coefficients b lowers it by nu b'(g_j before + g_j after). `scores` has the shape (p,) and is
    updated, and `gram` is X'WX, flat. The other arrays are as in `steps_on_scores`.
    """
    for m in range(len(selected)):
        first = starts[selected[m]]
        coef, change = params[m, : starts[selected[m] + 1] - first], 0.0
        for a in range(len(coef)):
            change += coef[a] * scores[first + a]
        _add_rows(gram, first * len(scores), coef, np.intp(0), len(coef), -nu, scores, np.intp(0), len(scores))
        for a in range(len(coef)):
            change += coef[a] * scores[first + a]
        risk[m + 1] = risk[m] - nu * change


@summing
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
    """Replay given steps on the rows: residual -= nu X_j b, and risk[m + 1] = sum(v * residual^2).

    With few rows this is cheaper than `replay_errors`. `columns` is X', flat, and v and `residual` have the shape (n,).
    The other arrays are as in `steps_on_scores`.
    """
    for m in range(len(selected)):
        first, end = starts[selected[m]], starts[selected[m] + 1]
        _add_rows(columns, first * len(v), params[m], np.intp(0), end - first, -nu, residual, np.intp(0), len(v))
        total = 0.0
        for i in range(len(v)):
            total += v[i] * residual[i] * residual[i]
        risk[m + 1] = total


@kernel
def steps_on_quadratic(
    scores: np.ndarray,
    starts: np.ndarray,
    learners: np.ndarray,
    owners: np.ndarray | None,
    allowed: np.ndarray,
    roots: np.ndarray,
    inverses: np.ndarray,
    blocks: np.ndarray,
    total: np.ndarray,
    held_out: np.ndarray,
    share: float,
    floors: np.ndarray,
    spent: float,
    flat: float,
    change: np.ndarray,
    selected: np.ndarray,
    lengths: np.ndarray,
    params: np.ndarray,
    falls: np.ndarray,
) -> int:
    """Boost on the quadratic model -g'b + b'Hb / 2 of the risk, and return the number of steps taken.

    The best learner's fit is p = inverse @ g. A step is `share` of the best length along it, g'p / p'Hp, and takes
    length * Hp from g. The steps end early once the best gain is below its floor, or below `spent` times the first. A
    step has length 0 if p'Hp is under `flat` times the fit's sum of squares. With several predictors, `owners` (k,) has
    that of each learner, each predictor has its entry in `floors`, and their best learners compete by the fall in risk.

    With k learners of m coefficients in all, `scores` (2, m) holds g of the training and of the held-out rows, and
    `change` (m,) receives the sum of the steps. `starts` (k + 1,) delimits the learners, `learners` (k,) names them,
    and `blocks` (k,) locates their smoothers in `roots` and `inverses`. H is `total` less `held_out`, both (m * m,);
    the second may be empty. Each step fills an entry of `selected` and `lengths`, a row of `params`, and a row of
    `falls` with the fall of the training and of the held-out risk.
    """
    m, flat_params = len(change), params.reshape(-1)
    own, held = scores[0], scores[1]
    gains, z = np.zeros(len(learners)), np.empty(params.shape[1])
    whole_push, held_push = np.zeros(m), np.zeros(m)  # Hp
    least = 0.0
    for step in range(len(selected)):
        _allowed_gains(own, starts, roots, blocks, allowed, z, gains)
        if owners is None:
            j = first_best(gains)
            merit, floor = gains[j], floors[0]
        else:
            j, merit = _best_by_risk(own, starts, owners, inverses, blocks, total, held_out, gains, z)
            floor = floors[owners[j]]
        if not step:
            least = spent * merit
        elif merit < least or gains[j] < floor:
            return step
        first, width, at = starts[j], starts[j + 1] - starts[j], step * params.shape[1]
        _add_rows(inverses, blocks[j], own, first, width, 1.0 * allowed[j], flat_params, at, width)
        _add_rows(total, first * m, flat_params, at, width, 1.0, whole_push, np.intp(0), m)
        if len(held_out):
            _add_rows(held_out, first * m, flat_params, at, width, 1.0, held_push, np.intp(0), m)
        slope = held_slope = curvature = held_curvature = 0.0
        for a in range(width):
            slope += params[step, a] * own[first + a]
            held_slope += params[step, a] * held[first + a]
            curvature += params[step, a] * (whole_push[first + a] - held_push[first + a])
            held_curvature += params[step, a] * held_push[first + a]
        length = share * slope / curvature if curvature > max(flat * (2 * slope - gains[j]), 0.0) else 0.0
        for a in range(width):
            change[first + a] += length * params[step, a]
        for a in range(m):
            own[a] -= length * (whole_push[a] - held_push[a])
            held[a] -= length * held_push[a]
            whole_push[a] = held_push[a] = 0.0
        selected[step], lengths[step] = learners[j], length
        falls[step, 0] = length * (slope - length * curvature / 2)
        falls[step, 1] = length * (held_slope - length * held_curvature / 2)
    return len(selected)


@summing
def _best_by_risk(
    scores: np.ndarray,
    starts: np.ndarray,
    owners: np.ndarray,
    inverses: np.ndarray,
    blocks: np.ndarray,
    total: np.ndarray,
    held_out: np.ndarray,
    gains: np.ndarray,
    fit: np.ndarray,
) -> tuple[int, float]:
    """Among each predictor's learner of the largest gain, the one with the largest (g'p)^2 / p'Hp, and that value.

    The arrays are those of `steps_on_quadratic`, and `fit` is room for the widest learner.
    """
    winner, lead = first_best(gains), 0.0
    for owner in range(owners.max() + 1):
        j = -1
        for other in range(len(gains)):
            if owners[other] == owner and gains[other] > (0.0 if j < 0 else gains[j] * (1 + TIE)):
                j = other
        if j < 0:
            continue
        first, width, slope, curvature = starts[j], starts[j + 1] - starts[j], 0.0, 0.0
        for a in range(width):
            fit[a] = 0.0
        _add_rows(inverses, blocks[j], scores, first, width, 1.0, fit, np.intp(0), width)
        for a in range(width):
            slope += fit[a] * scores[first + a]
            at = (first + a) * len(scores) + first
            for b in range(width):
                curvature += fit[a] * fit[b] * (total[at + b] - (held_out[at + b] if len(held_out) else 0.0))
        if curvature > 0 and slope * slope / curvature > lead:
            winner, lead = j, slope * slope / curvature
    return winner, lead


@summing
def _allowed_gains(
    scores: np.ndarray,
    starts: np.ndarray,
    roots: np.ndarray,
    blocks: np.ndarray,
    allowed: np.ndarray,
    z: np.ndarray,
    gains: np.ndarray,
) -> None:
    """gains[j] = |root_j @ scores_j|^2 for each allowed learner, and else -1. `z` is room for the widest."""
    if len(scores) == len(gains):
        for j in range(len(gains)):
            gains[j] = (roots[blocks[j]] * scores[j]) ** 2 if allowed[j] else -1.0
        return
    for j in range(len(gains)):
        total, width = 0.0, starts[j + 1] - starts[j]
        if allowed[j]:
            for a in range(width):
                z[a] = 0.0
            _add_rows(roots, blocks[j], scores, starts[j], width, 1.0, z, np.intp(0), width)
            for a in range(width):
                total += z[a] * z[a]
        gains[j] = total if allowed[j] else -1.0
