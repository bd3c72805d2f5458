"""Gradient boosting on the squared error, many steps at a time."""

import numpy as np

from ..errors import DataError
from ..learners.squared import CANCELLATION, SquaredSteps, Steps, errors_along
from ..learners.stacks import Stack
from .path import Path
from .problem import Tick
from .stopping import Stop, Watch

_WORK_PER_CALL = 1e8  # multiplications between two looks at Ctrl-C and the progress bar


def squared_path(
    runner: SquaredSteps,
    residual: np.ndarray,
    start: float,
    w: np.ndarray,
    held_out: np.ndarray | None,
    nu: float,
    stop: Stop,
    tick: Tick,
) -> Path:
    """Runs in stretches. Each begins from the residual on the rows, which wipes out accumulated rounding."""
    watch, stretches = Watch(stop), [runner.blank(0)]
    selected: list[int] = []
    risk = [_squares(w, residual)]
    oob_risk = [] if held_out is None else [_squares(held_out, residual)]
    while (kept := watch.verdict(selected, oob_risk)) is None:
        steps = _stretch(runner, residual, risk[-1], watch.stretch, nu, tick)
        stretches.append(steps)
        selected += steps.selected.tolist()
        risk += steps.risk[1:].tolist()
        if held_out is not None:
            oob_risk += errors_along(runner.stack, steps, nu, residual, held_out)[1:].tolist()
        if len(selected) < stop.mstop or risk[-1] < CANCELLATION * steps.risk[0]:
            _subtract(runner.stack, steps, nu, residual)
            risk[-1] = _squares(w, residual)
            if held_out is not None:
                oob_risk[-1] = _squares(held_out, residual)

    winners, padded = np.array(selected, np.int64), np.concatenate([steps.params for steps in stretches])
    widths = runner.widths[winners]
    params = padded[np.arange(padded.shape[1]) < widths[:, None]]
    oob, none = np.array(oob_risk) if oob_risk else None, np.empty((len(risk), 0))
    path = Path(start, 1, winners, np.full(len(winners), nu), params, widths.cumsum(), np.array(risk), oob, none, none)
    return path if kept == len(path) else path.head(kept)


def _stretch(runner: SquaredSteps, residual: np.ndarray, risk: float, count: int, nu: float, tick: Tick) -> Steps:
    runner.restart(residual)
    steps, done, floor = runner.blank(count), 0, CANCELLATION * risk
    steps.risk[0] = risk
    at_once = 1 + int(_WORK_PER_CALL / runner.step_cost)
    while done < count and not (done and steps.risk[done] < floor):
        taken = runner.advance(steps.between(done, done + at_once), nu, floor)
        done += taken
        tick(taken)
    return steps.between(0, done)


def _subtract(stack: Stack, steps: Steps, nu: float, residual: np.ndarray) -> None:
    for j in np.unique(steps.selected).tolist():
        width = stack.starts[j + 1] - stack.starts[j]
        stack.add_fit(j, -nu * steps.params[steps.selected == j, :width].sum(axis=0), residual)


def _squares(w: np.ndarray, residual: np.ndarray) -> float:
    total = float((w * residual) @ residual)
    if not np.isfinite(total):
        raise DataError("The squared error overflows. Rescale the response or the weights.")
    return total
