"""Gradient boosting (Buehlmann & Hothorn 2007): fit the negative gradient, and take a short step."""

import math
from typing import Any

import numpy as np

from ..families.abilities import SquaredError
from ..linalg.smoothing import Smoother
from .line import AUTO_SHARE
from .path import Path, PathBuilder
from .problem import Run, Tick
from .row_sums import FitLine, RowSums
from .squared import squared_path
from .step_review import CURE, overshoots, too_short
from .stopping import Stop, StopMonitor

_KINK = 1e-3  # a best length this far below the usual one


class GradientRun(Run[Path]):
    """Gradient boosting under given weights, on any `RowSums`. With nu=None, each step's length is searched for."""

    def __init__(self, sums: RowSums, nu: float | None) -> None:
        self.sums, self.family, self.nu = sums, sums.family, nu
        self.guess = 0.0  # at the best length of the next step
        self.met_kink = False

    def smoother(self, j: int) -> Smoother | None:
        return self.sums.smoother(j)

    def path(self, stop: Stop, held_out: Any, tick: Tick) -> Path:
        return self.continued(None, stop, held_out, tick)

    def continued(self, begun: Path | None, stop: Stop, held_out: Any, tick: Tick) -> Path:
        sums = self.sums
        if isinstance(self.family, SquaredError) and (rows := sums.least_squares(held_out)):
            rows.runner.searches, nu = self.nu is None, self.nu or AUTO_SHARE
            begun = begun if begun and (begun.lengths == nu).all() else None  # older files kept the searched lengths
            return squared_path(rows.runner, rows.residual, sums.start, rows.w, rows.held_out, nu, stop, tick, begun)

        if (
            self.nu is None and not self.family.smooth and self.family.has_best_step
        ):  # a path does not say whether it has met a kink
            begun = None
        oob_risk = None if held_out is None else sums.judge(held_out)
        builder, monitor, point = PathBuilder.of(begun), StopMonitor(stop), sums.point(begun)
        while True:
            builder.add_state(point.risk, point.s, point.block, oob_risk(point) if oob_risk else None)
            if not math.isfinite(point.risk):
                raise sums.not_finite(len(builder.selected))
            if (kept := monitor.verdict(builder.selected, builder.oob_risk)) is not None:
                return builder.path(sums.start, sums.predictors).head(kept)
            line = sums.line(point, len(builder.selected))
            length, point = self._step(line)
            builder.add_step(line.j, length, line.params)
            point = sums.settled(point)
            tick(1)

    def doubt(self, stop: Stop) -> str | None:
        nu, family = self.nu, self.family
        if nu is None or isinstance(family, SquaredError) or not family.has_best_step or not stop.mstop:
            return None
        line = self.sums.line(self.sums.point(None), 0)
        if too_short(line, nu * family.stride, nu, stop.mstop):
            return f"With {family} and nu = {nu:g}, the steps are far too short for this response. {CURE}"
        return (
            self._rise(np.array([line.origin.risk, line.at(nu * family.stride).risk])) if family.may_overshoot else None
        )

    def doubt_about(self, path: Path) -> str | None:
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
        length = line.best_length(self.guess, is_smooth=self.family.smooth)
        self.guess = length or self.guess
        if self.family.smooth or isinstance(self.family, SquaredError):
            return length
        # At a kink the risk may rise along the best fit, and yet fall beyond. From then on, steps stride over kinks.
        usual = abs(line.origin.risk) / squares if (squares := line.squares) else 0.0
        self.met_kink |= length < _KINK * usual
        return max(length, usual / 2) if self.met_kink else length
