"""Gradient boosting on the squared error, many steps at a time."""

import math

import numpy as np

from ..errors import DataError
from ..solvers.squared_steps import CANCELLATION, SquaredSteps, StepBuffer, errors_along, subtract
from ..solvers.stacks import Stack
from .path import Path
from .problem import ProgressCallback
from .stopping import Stop, StopMonitor

_WORK_PER_CALL = 1e8  # multiplications between two looks at Ctrl-C and the progress bar


def squared_path(
    runner: SquaredSteps,
    residual: np.ndarray,
    start: float,
    w: np.ndarray,
    held_out: np.ndarray | None,
    nu: float,
    stop: Stop,
    on_progress: ProgressCallback,
    begun: Path | None = None,
) -> Path:
    """The path of gradient boosting on the squared error, taken in stretches of many steps.

    Each stretch begins from the residual on the rows, which removes accumulated rounding errors.
    """
    monitor = StopMonitor(stop)
    steps = runner.blank(0)
    if begun is not None:
        steps = _steps_of(begun, runner.stack)
        subtract(runner.stack, steps, nu, residual)
    oob_risk = np.empty(0)
    lagging: StepBuffer | None = None  # what has not been taken from the residual yet

    def update_residual() -> None:
        if lagging is not None:
            runner.subtract(lagging, nu, residual)
        steps.risk[-1] = _squares(w, residual)

    update_residual()
    if held_out is not None:
        earlier = () if begun is None or begun.oob_risk is None else begun.oob_risk[:-1]
        oob_risk = np.append(earlier, _squares(held_out, residual))
    while (kept := monitor.steps_to_keep(steps.selected, oob_risk)) is None:
        if lagging is not None:
            update_residual()
        lagging = _stretch(runner, residual, steps.risk[-1], monitor.stretch, nu, on_progress)
        steps = steps.then(lagging)
        if held_out is not None:
            oob_risk = np.concatenate([oob_risk[:-1], errors_along(runner.stack, lagging, nu, residual, held_out)])
        if steps.risk[-1] < CANCELLATION * lagging.risk[0]:
            update_residual()
            lagging = None
            if held_out is not None:
                oob_risk[-1] = _squares(held_out, residual)

    winners, padded, risk = steps
    widths = runner.stack.widths[winners]
    none = np.empty((len(risk), 0))
    params = padded.ravel() if runner.stack.is_even else padded[np.arange(padded.shape[1]) < widths[:, None]]
    path = Path(
        start=start,
        predictors=1,
        selected=winners,
        lengths=np.full(len(winners), nu),
        params=params,
        ends=widths.cumsum(),
        risk=risk,
        oob_risk=None if held_out is None else oob_risk,
        nuisance=none,
        block=none,
    )
    return path if kept == len(path) else path.head(kept)


def _stretch(
    runner: SquaredSteps, residual: np.ndarray, risk: float, count: int, nu: float, on_progress: ProgressCallback
) -> StepBuffer:
    runner.restart(residual)
    steps = runner.blank(count)
    done = 0
    floor = CANCELLATION * risk
    steps.risk[0] = risk
    at_once = 1 + int(_WORK_PER_CALL / runner.step_cost)
    while done < count and not (done and steps.risk[done] < floor):
        taken = runner.advance(steps.between(done, done + at_once), nu, floor)
        done += taken
        on_progress(taken)
    return steps.between(0, done)


def _steps_of(path: Path, stack: Stack) -> StepBuffer:
    params = np.zeros((len(path), stack.widest))
    params[np.arange(stack.widest) < stack.widths[path.selected, None]] = path.params
    return StepBuffer(path.selected, params, path.risk.copy())


def _squares(w: np.ndarray, residual: np.ndarray) -> float:
    total = float((w * residual) @ residual)
    if not math.isfinite(total):
        raise DataError("The squared error overflows. Rescale the response or the weights.")
    return total
