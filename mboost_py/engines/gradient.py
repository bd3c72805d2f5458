"""Gradient boosting (Buehlmann & Hothorn 2007): fit the negative gradient, and take a short step."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import threads
from ..errors import DataError
from ..families.abilities import RowSum, SquaredError, Traceable
from ..families.family import as_columns, take, weighted_sum
from ..linalg.smoothing import Smoother
from .hat import Hat
from .line import best_length
from .path import Log, Path
from .problem import Componentwise, Tick
from .squared import squared_path
from .stopping import Stop, Watch

AUTO_SHARE = 0.1  # of the best length
HALVINGS = 30
RISE = 1e-10  # a relative rise in risk that is more than rounding


@dataclass(frozen=True, eq=False)
class GradientProblem(Componentwise):
    nu: float | None  # None to search for each step's length
    start: float | None

    @property
    def advice_when_slow(self) -> str:
        if self.nu is None:
            return "Use a fixed nu, or learners with more df."
        if isinstance(self.family, SquaredError) or not self.family.has_best_step:
            return "Raise nu."
        return "The steps are too short for these data: use nu='auto', or raise nu."

    def weights(self, w: np.ndarray) -> np.ndarray:
        """R's rule: whole numbers are counts of cases, and others are scaled to a mean of 1."""
        whole = np.floor(w)
        if (whole == w).all():
            return w
        nearly_whole = (w - whole < 1.5e-8) & ((whole > 0) | (w == 0))
        if nearly_whole.all():
            return w
        return w * (np.count_nonzero(w) / w.sum())

    def prepare(self, w: np.ndarray) -> "GradientRun":
        return GradientRun(self, w)

    def trace(self, w: np.ndarray, path: Path) -> np.ndarray:
        family = self.family
        y = self.family.weighted(self.outcome.y, w)
        f = self.offset + path.start
        if not (isinstance(family, Traceable) and family.has_hat_matrix):
            raise ValueError(f"With {family} the trace of the hat matrix has no justification. Use cvrisk().")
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


class GradientRun:
    def __init__(self, problem: GradientProblem, w: np.ndarray) -> None:
        self.problem = problem
        self.family = problem.family
        self.w = w
        self.y = self.family.weighted(problem.outcome.y, w)
        self.solver = problem.designs.solver(w)
        self.by_blocks = isinstance(self.family, RowSum) and len(w) > threads.LARGE
        self.guess = 0.0  # at the best length of the next step

    def smoother(self, j: int) -> Smoother | None:
        return self.solver.smoother(j)

    def path(self, stop: Stop, held_out: np.ndarray | None, tick: Tick) -> Path:
        problem = self.problem
        family = self.family
        s = family.first_nuisance(self.y)
        start = family.start(self.y, self.w, problem.offset, s) if problem.start is None else problem.start
        if isinstance(family, SquaredError) and problem.nu:
            steps = self.solver.squared_steps()
            if steps:
                residual = self.y - problem.offset - start
                return squared_path(steps, residual, start, self.w, held_out, problem.nu, stop, tick)

        oob_risk = None if held_out is None else family.held_out(problem.outcome.y, self.w, held_out)
        log = Log()
        watch = Watch(stop)
        point = self._at(np.tile(problem.offset + start, (problem.outcome.predictors, 1)), s)
        while True:
            if len(s):
                s = family.next_nuisance(self.y, as_columns(point.f), self.w, s)
                point = self._at(point.f, s)
            log.risk.append(point.risk)
            log.nuisance.append(s)
            if oob_risk:
                log.oob_risk.append(oob_risk(as_columns(point.f), s))
            u = self._checked_gradient(point, len(log.selected))
            kept = watch.verdict(log.selected, log.oob_risk)
            if kept is not None:
                return log.path(start, len(u)).head(kept)
            j, params = self.solver.best(u)
            length, point = self._step(point, j, params, s)
            log.add_step(j, length, params)
            tick(1)

    def _step(self, point: _Point, j: int, params: list[np.ndarray], s: np.ndarray) -> tuple[float, _Point]:
        """Go along a learner's fit, but not so far that the risk rises."""
        nu = self.problem.nu
        noise = np.sqrt(RISE) * abs(point.risk) + RISE
        full = AUTO_SHARE * self._best_length(point, j, params, s) if nu is None else nu * self.family.stride
        for halvings in range(HALVINGS + 1):
            length = full / 2**halvings
            moved = self._moved(point, j, length, params, s)
            if not self.family.smooth or moved.risk <= point.risk + RISE * abs(point.risk):
                break
        else:
            if not np.isfinite(moved.risk):
                raise DataError(
                    f"With {self.family}, even the shortest step makes the risk infinite. If the fit has reached the "
                    "edge of the link's domain, use a log or logit link; otherwise rescale the response."
                )
            if not moved.risk <= point.risk + noise:
                raise DataError(
                    f"With {self.family}, a step still raises the risk after {HALVINGS} halvings. "
                    "Lower nu, or rescale the response."
                )
            length = 0.0
            moved = point  # converged, as far as the risk's rounding can tell
        if halvings and moved.risk >= point.risk and self._moved(point, j, -full, params, s).risk < point.risk - noise:
            raise DataError(
                f"With {self.family}, the risk falls against the direction of the step. "
                "Check that ngradient is the negative gradient of the loss."
            )
        return length, moved

    def _best_length(self, point: _Point, j: int, params: list[np.ndarray], s: np.ndarray) -> float:
        direction = np.zeros_like(point.f)
        for row, values in zip(direction, params, strict=True):
            self.problem.designs.add_fit(j, 1.0, values, row)

        def descent(length: float) -> float:
            moved = self._at(point.f + length * direction, s) if length else point
            return weighted_sum(self.w, (moved.u * direction).sum(axis=0)) if math.isfinite(moved.risk) else -np.inf

        # The first guess has the units of the answer, so that the search is the same in any units.
        if not self.guess:
            slope = descent(0.0) or 1.0
            self.guess = abs(point.risk / slope) / 16 or 1.0
        length = best_length(descent, self.guess)
        self.guess = length or self.guess
        return length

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
