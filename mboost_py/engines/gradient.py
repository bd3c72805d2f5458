"""Gradient boosting (Buehlmann & Hothorn 2007): fit the negative gradient, and take a short step."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from .. import threads
from ..errors import DataError
from ..families.abilities import Kinked, RowSum, SquaredError, Traceable
from ..families.family import NO_NUISANCE, as_columns, take, weighted_sum
from ..linalg.smoothing import Smoother
from .hat import Hat
from .kinks import lowest_kink
from .line import AUTO_SHARE, Line
from .mandatory import Block
from .path import Log, Path
from .problem import Componentwise, Run, Tick
from .squared import squared_path
from .step_review import CURE, overshoots, too_short
from .stopping import Stop, Watch

_TURNS = 10  # that the mandatory terms and the nuisance parameters take at the start
_KINK = 1e-3  # a best length this far below the usual one


def counts_or_relative(w: np.ndarray) -> np.ndarray:
    """R's rule: whole numbers are counts of cases, and others are scaled to a mean of 1."""
    whole = np.floor(w)
    if (whole == w).all():
        return w
    nearly_whole = (w - whole < 1.5e-8) & ((whole > 0) | (w == 0))
    if nearly_whole.all():
        return w
    return w * (np.count_nonzero(w) / w.sum())


@dataclass(frozen=True, eq=False)
class GradientProblem(Componentwise):
    nu: float | None  # None to search for each step's length
    start: float | None
    mandatory: np.ndarray  # its columns, as rows

    @property
    def advice_when_slow(self) -> str:
        if self.nu is None:
            return "Use a fixed nu, or learners with more df."
        if isinstance(self.family, SquaredError) or not self.family.has_best_step:
            return "Raise nu."
        return "The steps are too short for these data: use nu='auto', or raise nu."

    def weights(self, w: np.ndarray) -> np.ndarray:
        return counts_or_relative(w)

    def prepare(self, w: np.ndarray) -> "GradientRun":
        return GradientRun(self, w)

    def trace(self, w: np.ndarray, path: Path) -> np.ndarray:
        family = self.family
        y = self.family.weighted(self.outcome.y, w)
        f = self.offset + path.start
        if not (isinstance(family, Traceable) and family.has_hat_matrix):
            raise ValueError(f"With {family} the trace of the hat matrix has no justification. Use cvrisk().")
        if len(self.mandatory):
            raise ValueError("With mandatory terms, gradient boosting has no hat matrix. Use cvrisk(), or likboost.")
        chosen, places = np.unique(path.selected, return_inverse=True)
        designs = self.designs.subset(chosen.tolist())
        if not self.designs.are_linear:
            raise ValueError("Trees, constraints and custom learners have no hat matrix, and so no df. Use cvrisk().")
        solver = designs.solver(w)
        hat = Hat(designs.stack(range(len(chosen))), w)
        df = [0.0]
        v = family.working_weights(y, f)
        varies = not isinstance(family, SquaredError)
        for step, j in enumerate(places.tolist()):
            length, params = path.update(step, 0)
            if varies:
                designs.add_fit(j, length, params, f)
                v = family.working_weights(y, f)
            smoother = solver.smoother(j)
            assert smoother is not None
            hat.update(j, length / family.stride * smoother.inverse, v)
            df.append(hat.df)
        return np.array(df)


class _Point(NamedTuple):
    f: np.ndarray  # a row per column of the predictor
    risk: float
    u: np.ndarray  # shaped like f
    squares: float  # of u; not finite if any of it is not


class GradientRun(Run[Path]):
    def __init__(self, problem: GradientProblem, w: np.ndarray) -> None:
        self.problem = problem
        self.family = problem.family
        self.w = w
        self.y = self.family.weighted(problem.outcome.y, w)
        self.solver = problem.designs.solver(w)
        self.by_blocks = isinstance(self.family, RowSum) and len(w) > threads.LARGE
        self.guess = 0.0  # at the best length of the next step
        self.met_kink = False
        self.block = Block(problem.mandatory, w, self.family) if len(problem.mandatory) else None

    def smoother(self, j: int) -> Smoother | None:
        return self.solver.smoother(j)

    def path(self, stop: Stop, held_out: np.ndarray | None, tick: Tick) -> Path:
        return self._path(None, stop, held_out, tick)

    def continued(self, begun: Path, stop: Stop, held_out: np.ndarray | None, tick: Tick) -> Path:
        return self._path(begun, stop, held_out, tick)

    def _path(self, begun: Path | None, stop: Stop, held_out: np.ndarray | None, tick: Tick) -> Path:
        problem, family = self.problem, self.family
        if isinstance(family, SquaredError) and not self.block and (steps := self.solver.squared_steps()):
            start, steps.searches, nu = self._start(NO_NUISANCE), problem.nu is None, problem.nu or AUTO_SHARE
            begun = begun if begun and (begun.lengths == nu).all() else None  # older files kept the searched lengths
            return squared_path(steps, self.y - problem.offset - start, start, self.w, held_out, nu, stop, tick, begun)

        oob_risk = None if held_out is None else family.held_out(problem.outcome.y, self.w, held_out)
        if problem.nu is None and not family.smooth:  # a path does not say whether it has met a kink
            begun = None
        log, watch = Log.of(begun), Watch(stop)
        start, s, point, coefficients = self._first
        if begun is not None:
            f, s = point.f + (begun.block[-1] - coefficients) @ problem.mandatory, begun.nuisance[-1]
            problem.add_steps(begun, f)
            point, coefficients = self._at(f, s), begun.block[-1]
        while True:
            if self.block:
                log.block.append(coefficients)
            log.risk.append(point.risk)
            if len(s):
                log.nuisance.append(s)
            if oob_risk:
                log.oob_risk.append(oob_risk(as_columns(point.f), s))
            u = self._checked_gradient(point, len(log.selected))
            kept = watch.verdict(log.selected, log.oob_risk)
            if kept is not None:
                return log.path(start, len(u)).head(kept)
            j, params = self.solver.best(u)
            length, point = self._step(_Line(self, point, j, params, s))
            log.add_step(j, length, params)
            if self.block:
                point, change = self.block.fitted(point, partial(self._at, s=s))
                coefficients = coefficients + change
            if len(s):
                s = family.next_nuisance(self.y, as_columns(point.f), self.w, s)
                point = self._at(point.f, s)
            tick(1)

    def doubt(self, stop: Stop) -> str | None:
        nu, family = self.problem.nu, self.family
        if nu is None or isinstance(family, SquaredError) or not family.has_best_step or not stop.mstop:
            return None
        _, s, point, _ = self._first
        line = _Line(self, point, *self.solver.best(self._checked_gradient(point, 0)), s)
        if too_short(line, nu * family.stride, nu, stop.mstop):
            return f"With {family} and nu = {nu:g}, the steps are far too short for this response. {CURE}"
        return self._rise(np.array([point.risk, line.at(nu * family.stride).risk])) if family.may_overshoot else None

    def doubt_about(self, path: Path) -> str | None:
        return self._rise(path.risk) if self.family.may_overshoot else None

    def _rise(self, risk: np.ndarray) -> str | None:
        nu, family = self.problem.nu, self.family
        if nu is None or not overshoots(risk):
            return None
        return f"With {family} and nu = {nu:g}, the steps are too long for this response: the risk rises. {CURE}"

    @cached_property
    def _first(self) -> tuple[float, np.ndarray, _Point, np.ndarray]:
        """The start; and the nuisance parameters, the point and the mandatory coefficients there."""
        problem, family = self.problem, self.family
        s = family.first_nuisance(self.y)
        start = self._start(s)
        f = np.tile(problem.offset + start, (problem.outcome.predictors, 1))
        if len(s):
            s = family.next_nuisance(self.y, as_columns(f), self.w, s)
        point, coefficients = self._at(f, s), np.zeros(len(problem.mandatory))
        for _ in range(_TURNS if len(s) else 1) if self.block else ():
            point, change = self.block.fitted(point, partial(self._at, s=s))  # type: ignore[union-attr]
            s, coefficients = family.next_nuisance(self.y, as_columns(point.f), self.w, s), coefficients + change
            point = self._at(point.f, s)
        return start, s, point, coefficients

    def _start(self, s: np.ndarray) -> float:
        problem = self.problem
        return self.family.start(self.y, self.w, problem.offset, s) if problem.start is None else problem.start

    def _step(self, line: "_Line") -> tuple[float, _Point]:
        nu = self.problem.nu
        full = AUTO_SHARE * self._best_length(line) if nu is None else nu * self.family.stride
        return line.halved(full, abs(line.origin.risk)) if self.family.smooth else (full, line.at(full))

    def _best_length(self, line: "_Line") -> float:
        is_kinked = isinstance(self.family, Kinked)
        length = line.best_kink() if is_kinked else line.best_length(self.guess, is_smooth=self.family.smooth)
        self.guess = length or self.guess
        if self.family.smooth:
            return length
        # At a kink the risk may rise along the best fit, and yet fall beyond. From then on, steps stride over kinks.
        squares = weighted_sum(self.w, (line.origin.u**2).sum(axis=0))
        usual = abs(line.origin.risk) / squares if squares else 0.0
        self.met_kink |= length < _KINK * usual
        return max(length, usual / 2) if self.met_kink else length

    def _moved(self, point: _Point, j: int, length: float, params: list[np.ndarray], s: np.ndarray) -> _Point:
        designs = self.problem.designs
        f = np.empty_like(point.f)
        if not self.by_blocks:
            f[:] = point.f
            for column, values in zip(f, params, strict=True):
                designs.add_fit(j, length, values, column)
            return self._at(f, s)

        def part(rows: slice) -> tuple[float, float]:
            f[:, rows] = point.f[:, rows]
            for column, values in zip(f, params, strict=True):
                designs.add_part(j, rows, length, values, column[rows])
            risk, gradient = self.family.evaluate(take(self.y, rows), as_columns(f)[rows], self.w[rows], s)
            as_columns(u)[rows] = gradient
            return risk, np.vdot(gradient, gradient)

        u = np.empty_like(f)
        risks, squares = zip(*threads.by_blocks(part, len(self.w)), strict=True)
        return _Point(f, sum(risks), u, sum(squares))

    def _at(self, f: np.ndarray, s: np.ndarray) -> _Point:
        risk, u = self.family.evaluate(self.y, as_columns(f), self.w, s)
        return _Point(f, risk, u[None] if u.ndim == 1 else np.ascontiguousarray(u.T), np.vdot(u, u))

    def _checked_gradient(self, point: _Point, step: int) -> np.ndarray:
        u = point.u
        if not np.isfinite(point.squares):
            u = np.where(self.w > 0, u, 0.0)  # rows without weight may stray anywhere
        elif np.isfinite(point.risk):
            return u
        if not np.isfinite(np.vdot(u, u) + point.risk):
            raise DataError(
                f"The risk or gradient of {self.family} is not finite at step {step}. "
                "Check the scale of the response, the offset and the start, or lower nu."
            )
        return u


class _Line(Line[_Point]):
    def __init__(self, run: GradientRun, origin: _Point, j: int, params: list[np.ndarray], s: np.ndarray) -> None:
        self.run, self.origin, self.family = run, origin, run.family
        self.j, self.params, self.s = j, params, s

    def at(self, length: float) -> _Point:
        return self.run._moved(self.origin, self.j, length, self.params, self.s)

    def descent(self, length: float) -> float:
        risk, u = self.origin.risk, as_columns(self.origin.u)
        if length:
            f = self._direction * length
            f += self.origin.f
            risk, u = self.run.family.evaluate(self.run.y, as_columns(f), self.run.w, self.s)
        if not math.isfinite(risk):
            return -math.inf
        slope = float(np.vdot(u.T, self._weighted_direction))
        return slope if math.isfinite(slope) else weighted_sum(self.run.w, (u.T * self._direction).sum(axis=0))

    def best_kink(self) -> float:
        assert isinstance(self.family, Kinked)
        return lowest_kink(
            self.run.y - self.origin.f[0], self._direction[0], self.run.w, self.origin.u[0], *self.family.slopes
        )

    @cached_property
    def _weighted_direction(self) -> np.ndarray:
        return self.run.w * self._direction

    @cached_property
    def _direction(self) -> np.ndarray:
        direction = np.zeros_like(self.origin.f)
        for row, values in zip(direction, self.params, strict=True):
            self.run.problem.designs.add_fit(self.j, 1.0, values, row)
        return direction
