"""Gradient boosting (Buehlmann & Hothorn 2007): fit the negative gradient, and take a short step."""

import math
from collections.abc import Iterator
from itertools import chain, count
from typing import Any

import numpy as np

from ..families.abilities import SquaredError
from ..linalg.smoothing import Smoother
from .line import AUTO_SHARE
from .path import Path, PathBuilder
from .problem import ProgressCallback, Run
from .quadratic.stretches import Stretches
from .row_sums import FitLine, RowSums
from .squared import squared_path
from .step_length_checks import CURE, overshoots, too_short
from .stopping import Stop, StopMonitor

_KINK = 1e-3  # a best length this far below the usual one
_Step = tuple[int, float, list[np.ndarray], Any]  # a learner, a length, its parameters, and the point reached


class GradientRun(Run[Path]):
    """Gradient boosting under given weights, on any `RowSums`. With nu=None, each step's length is searched for."""

    def __init__(self, sums: RowSums, nu: float | None, tolerance: float) -> None:
        self.sums, self.family, self.nu, self.tolerance = sums, sums.family, nu, tolerance
        self.guess = 0.0  # at the best length of the next step
        self.met_kink = False

    def smoother(self, j: int) -> Smoother | None:
        return self.sums.smoother(j)

    def path(self, stop: Stop, held_out: Any, on_progress: ProgressCallback) -> Path:
        return self.continued(None, stop, held_out, on_progress)

    def continued(self, begun: Path | None, stop: Stop, held_out: Any, on_progress: ProgressCallback) -> Path:
        sums = self.sums
        if isinstance(self.family, SquaredError) and (rows := sums.least_squares(held_out)):
            rows.runner.searches, nu = self.nu is None, self.nu or AUTO_SHARE
            begun = begun if begun and (begun.lengths == nu).all() else None  # older files kept the searched lengths
            return squared_path(
                rows.runner, rows.residual, sums.start, rows.w, rows.held_out, nu, stop, on_progress, begun
            )

        if self.nu is None and not self.family.smooth and self.family.has_best_step:
            begun = None  # a path does not say whether it has met a kink
        oob_risk = None if held_out is None else sums.held_out_risk(held_out)
        builder, monitor, point = PathBuilder.of(begun), StopMonitor(stop), sums.point(begun)
        steps = self._in_stretches(point, begun) if self.nu is None else self._one_by_one(point, len(builder.selected))
        while True:
            builder.add_state(point.risk, point.s, point.block, oob_risk(point) if oob_risk else None)
            if not math.isfinite(point.risk):
                raise sums.not_finite(len(builder.selected))
            if (kept := monitor.steps_to_keep(builder.selected, builder.oob_risk)) is not None:
                return builder.path(sums.start, sums.predictors).head(kept)
            j, length, params, point = next(steps)
            builder.add_step(j, length, params)
            on_progress(1)

    def _one_by_one(self, point: Any, done: int) -> Iterator[_Step]:
        """The steps from a point, each fitted to the exact gradient."""
        for step in count(done):
            line = self.sums.line(point, step, self.nu is None)
            length, point = self._step(line)
            point = self.sums.profiled(point)
            yield line.j, length, line.params, point

    def _in_stretches(self, point: Any, begun: Path | None) -> Iterator[_Step]:
        """The steps from the end of `begun`, on a quadratic model if there is one."""
        done = 0 if begun is None else len(begun)
        if (quadratic := self.sums.quadratic()) is not None:
            stretches = Stretches(quadratic, [self.sums.kept]).alone()
            steps = next(stretches)
            while len(steps) < done:  # a stretch depends on those before it, so they are taken again
                steps += next(stretches)
            if begun is None or np.allclose([step.length for step in steps[:done]], begun.lengths, 1e-6, 0):
                for stretch in chain([steps[done:]], stretches):
                    for (j, length, params, _), reached in zip(stretch, self.sums.along(point, stretch), strict=True):
                        yield j, length, [params], (point := reached)
        yield from self._one_by_one(point, done)  # which is also how a path from a file of format 2 goes on

    def warning_before(self, stop: Stop) -> str | None:
        nu, family = self.nu, self.family
        if nu is None or isinstance(family, SquaredError) or not family.has_best_step or not stop.mstop:
            return None
        line = self.sums.line(self.sums.point(None), 0)
        if too_short(line, nu * family.stride, nu, stop.mstop):
            return f"With {family} and nu = {nu:g}, the steps are far too short for this response. {CURE}"
        return (
            self._rise(np.array([line.origin.risk, line.at(nu * family.stride).risk])) if family.may_overshoot else None
        )

    def warning_after(self, path: Path) -> str | None:
        return self._rise(path.risk) if self.family.may_overshoot else None

    def _rise(self, risk: np.ndarray) -> str | None:
        if self.nu is None or not overshoots(risk):
            return None
        return (
            f"With {self.family} and nu = {self.nu:g}, the steps are too long for this response: the risk rises. {CURE}"
        )

    def _step(self, line: FitLine) -> tuple[float, Any]:
        full = AUTO_SHARE * self._best_length(line) if self.nu is None else self.nu * self.family.stride
        return line.halved(full, abs(line.origin.risk)) if self.family.smooth else (full, line.at(full))

    def _best_length(self, line: FitLine) -> float:
        if not self.family.has_best_step:
            return line.length_for(self.family.usual_move)
        length = line.best_length(self.guess, is_smooth=self.family.smooth, tolerance=self.tolerance)
        self.guess = length or self.guess
        if self.family.smooth or isinstance(self.family, SquaredError):
            return length
        # At a kink the risk may rise along the best fit, and yet fall beyond. From then on, steps stride over kinks.
        usual = abs(line.origin.risk) / squares if (squares := line.squares) else 0.0
        self.met_kink |= length < _KINK * usual
        return max(length, usual / 2) if self.met_kink else length
