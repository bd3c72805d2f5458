"""The sums of gradient boosting, over rows in memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np

from .. import threads
from ..families.abilities import Kinked, LogLikelihood, RowSum, ShiftInvariant, SquaredError
from ..families.family import as_columns, take, weighted_sum
from ..linalg.smoothing import Smoother
from .kinks import lowest_kink
from .mandatory import MandatoryColumns
from .path import Path
from .problem import Componentwise
from .quadratic.sums import (
    FitState,
    GivenStep,
    QuadraticSums,
    SampledBlocks,
    SampledRows,
    SampleStart,
    has_quadratic_model,
    is_partition,
)
from .quantile_steps import quantile_sums, relative_lengths
from .row_sums import FitLine, RowSums, SquaredErrorRows

_ROUNDING = 1e-11
_ALTERNATIONS = 10  # between the mandatory terms and the nuisance parameters, at the start


class _Point(NamedTuple):
    """The state of a fit on all rows: its predictor, nuisance parameters, mandatory coefficients, risk and gradient."""

    f: np.ndarray  # a row per column of the predictor
    s: np.ndarray
    block: np.ndarray
    risk: float
    u: np.ndarray  # shaped like f
    squares: float  # of u; not finite if any of it is not


class ArraySums(RowSums[_Point]):
    """The `RowSums` of rows that are arrays in memory."""

    def __init__(self, problem: Componentwise, w: np.ndarray, start: float | None, mandatory: np.ndarray) -> None:
        self.problem, self.w, self.given_start, self.mandatory = problem, w, start, mandatory
        self.family, self.predictors = problem.family, problem.outcome.predictors
        self.y = self.family.weighted(problem.outcome.y, w)
        self.solver = problem.designs.solver(w)
        self.has_held_out = False  # whether held-out rows need the predictor at each step
        self.by_blocks = isinstance(self.family, RowSum) and len(w) > threads.LARGE
        self.block = MandatoryColumns(mandatory, w, self.family) if len(mandatory) else None

    def smoother(self, j: int) -> Smoother | None:
        return self.solver.smoother(j)

    @cached_property
    def start(self) -> Any:
        if self.given_start is not None:
            return self.given_start
        return self.family.start(self.y, self.w, self.problem.offset, self.family.first_nuisance(self.y))

    def point(self, begun: Path | None) -> _Point:
        if begun is None:
            return self._first
        f = self._first.f + (begun.block[-1] - self._first.block) @ self.mandatory
        self.problem.add_steps(begun, f)
        return self._at(f, begun.nuisance[-1], begun.block[-1])

    def line(self, point: _Point, step: int, is_searched: bool = False) -> "_Line":
        u = point.u if np.isfinite(point.squares) else np.where(self.w > 0, point.u, 0.0)  # others may stray anywhere
        if not np.isfinite(point.risk + (point.squares if u is point.u else np.vdot(u, u))):
            raise self.not_finite(step)
        if is_searched and self.family.quantiles:
            u = u * relative_lengths(quantile_sums(self.y - point.f, u, self.w))
        return _Line(self, point, *self.solver.best(self.family.balanced(self.y, u)))

    def profiled(self, point: _Point) -> _Point:
        if self.block:
            s, before = point.s, point.block
            point, change = self.block.fitted(point, lambda f: self._at(f, s, before))
            point = point._replace(block=before + change)
        if not len(point.s):
            return point
        return self._at(point.f, self.family.next_nuisance(self.y, as_columns(point.f), self.w, point.s), point.block)

    def held_out_risk(self, held_out: np.ndarray) -> Callable[[_Point], float]:
        self.has_held_out = True
        risk = self.family.held_out(self.problem.outcome.y, self.w, held_out)
        return lambda point: risk(as_columns(point.f), point.s)

    def least_squares(self, held_out: np.ndarray | None) -> SquaredErrorRows | None:
        if self.block or not (runner := self.solver.squared_steps()):
            return None
        return SquaredErrorRows(runner, self.y - self.problem.offset - self.start, self.w, held_out)

    def quadratic(self, folds: Sequence[tuple[Self, np.ndarray]] = ()) -> QuadraticSums | None:
        problem, stack = self.problem, self.problem.designs.all
        if (
            self.block
            or not stack
            or not has_quadratic_model(self.family, problem.outcome.y, self.predictors, stack.widest)
        ):
            return None
        if folds and not is_partition(self.w, [(fold.w, held_out) for fold, held_out in folds]):
            return None
        samples = [*folds, (self, None)]
        rows = SampledRows(
            cast(LogLikelihood, self.family),
            problem.outcome.y,
            problem.offset,
            stack,
            [(sums.w, held_out) for sums, held_out in samples],
            [sums.y for sums, _ in samples],
            threads.each(lambda sample: sample[0]._sample_start(), samples),
        )
        return SampledBlocks(rows) if self.by_blocks else rows

    def along(self, point: _Point, steps: Sequence[GivenStep]) -> Iterator[_Point]:
        """With many rows, a pass over them for each step would double the time, so the modelled risk stands."""
        is_exact = self.has_held_out or len(point.s) or len(self.w) <= threads.LARGE
        for j, length, params, risk in steps:
            point = self.profiled(self.moved(point, j, length, [params])) if is_exact else point._replace(risk=risk)
            yield point

    def _sample_start(self) -> SampleStart:
        smoothers, s = self.solver.all_at_once(), self.family.first_nuisance(self.y)
        state = FitState(self.start, np.zeros(smoothers.stack.starts[-1]), self._first.s if len(s) else s)
        return SampleStart(state, smoothers.roots, smoothers.inverses)

    def moved(self, point: _Point, j: int, length: float, params: list[np.ndarray]) -> _Point:
        """The point after a step of this length along the fit of learner j."""
        designs, f = self.problem.designs, np.empty_like(point.f)
        if not self.by_blocks:
            f[:] = point.f
            for column, values in zip(f, params, strict=True):
                designs.add_fit(j, length, values, column)
            return self._at(f, point.s, point.block)

        def part(rows: slice) -> tuple[float, float]:
            f[:, rows] = point.f[:, rows]
            for column, values in zip(f, params, strict=True):
                designs.add_part(j, rows, length, values, column[rows])
            risk, gradient = self.family.evaluate(take(self.y, rows), as_columns(f)[rows], self.w[rows], point.s)
            as_columns(u)[rows] = gradient
            return risk, np.vdot(gradient, gradient)

        u = np.empty_like(f)
        risks, squares = zip(*threads.by_blocks(part, len(self.w)), strict=True)
        return _Point(f, point.s, point.block, sum(risks), u, sum(squares))

    @cached_property
    def _first(self) -> _Point:
        s = self.family.first_nuisance(self.y)
        f = self.problem.offset + np.full(self.predictors, self.start)[:, None]
        if len(s):
            s = self.family.next_nuisance(self.y, as_columns(f), self.w, s)
        point = self._at(f, s, np.zeros(len(self.mandatory)))
        for _ in range(_ALTERNATIONS if len(s) else 1) if self.block else ():
            point = self.profiled(point)
        return point

    def _at(self, f: np.ndarray, s: np.ndarray, block: np.ndarray) -> _Point:
        risk, u = self.family.evaluate(self.y, as_columns(f), self.w, s)
        return _Point(f, s, block, risk, u[None] if u.ndim == 1 else np.ascontiguousarray(u.T), np.vdot(u, u))


class _Line(FitLine[_Point]):
    """The points along one learner's fit, on rows in memory."""

    def __init__(self, sums: ArraySums, origin: _Point, j: int, params: list[np.ndarray]) -> None:
        self.sums, self.origin, self.family = sums, origin, sums.family
        self.j, self.params = j, params

    @property
    def squares(self) -> float:
        return weighted_sum(self.sums.w, (self.origin.u**2).sum(axis=0))

    def length_for(self, move: float) -> float:
        return move * math.sqrt(self.sums.w.sum() / squares) if (squares := self.squares) else 0.0

    def at(self, length: float) -> _Point:
        return self.sums.moved(self.origin, self.j, length, self.params)

    def descent(self, length: float) -> float:
        sums, risk, u = self.sums, self.origin.risk, as_columns(self.origin.u)
        if length:
            f = self._direction * length
            f += self.origin.f
            risk, u = sums.family.evaluate(sums.y, as_columns(f), sums.w, self.origin.s)
        if not math.isfinite(risk):
            return -math.inf
        slope = float(np.vdot(u.T, self._weighted_direction))
        return slope if math.isfinite(slope) else weighted_sum(sums.w, (u.T * self._direction).sum(axis=0))

    def best_length(
        self, guess: float = 0.0, longest: float = math.inf, is_smooth: bool = False, tolerance: float = 0.0
    ) -> float:
        sums, origin = self.sums, self.origin
        if isinstance(sums.family, ShiftInvariant) and self._is_flat():
            return 0.0
        if isinstance(sums.family, SquaredError):
            curvature = float(np.vdot(self._direction, self._weighted_direction))
            return min(max(self.descent(0.0), 0.0) / curvature, longest) if curvature > 0 else 0.0
        if not isinstance(sums.family, Kinked):
            return super().best_length(guess, longest, is_smooth, tolerance)
        below, above = map(np.ravel, sums.family.slopes)
        return min(lowest_kink(sums.y - origin.f, self._direction, sums.w, origin.u, below, above), longest)

    def _is_flat(self) -> bool:
        """Whether the slope is only rounding, as along a constant that the risk ignores. A search would run off."""
        terms = (self.origin.u * self._weighted_direction)[:, self.sums.w > 0]
        return bool(abs(terms.sum()) <= _ROUNDING * np.abs(terms).sum())

    @cached_property
    def _weighted_direction(self) -> np.ndarray:
        return self.sums.w * self._direction

    @cached_property
    def _direction(self) -> np.ndarray:
        direction = np.zeros_like(self.origin.f)
        for row, values in zip(direction, self.params, strict=True):
            self.sums.problem.designs.add_fit(self.j, 1.0, values, row)
        return direction
