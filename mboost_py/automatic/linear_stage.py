"""The stage that fits a line in every numeric variable at once, and keeps the lines if the held-out rows gain.

Sweeps move one binned variable at a time, so they cannot find an effect that lies in the small differences between
correlated columns, or one that is spread thinly over many.
"""

from dataclasses import replace

import numpy as np

from ..learners.cells import Cells, binned_learner
from ..learners.learner import Linear
from ..learners.sloped_cells import SlopedCells
from .binned_problem import BinnedProblem
from .ensemble import Ensemble, Stage
from .fold_model import FoldModel, Snapshot
from .ridge import Ridge

_TRIAL = 4  # one in so many folds tries the lines before all do
_BY_CHANCE = 4.0  # standard errors
_LEAST_GAIN = 2.0  # standard errors, since the stages before have chosen their lengths on the same rows
_BEYOND = 1.0  # of the training range: so far a line goes on past either end


def with_lines(ensemble: Ensemble, curves: Stage) -> Stage:
    """The stage of curves that start from a ridge regression, if that is better than `curves`, and else `curves`."""
    problem = ensemble.problem
    if len(problem.lines.variables) < 2:
        return curves
    ridge = Ridge.of(problem.lines, problem.w)
    empty = [fold_model.empty for fold_model in ensemble.fold_models]
    count = len(ensemble.averaged.fold_models)  # these have the columns of `ridge`
    trial = curves.at_minimum[: max(1, count // _TRIAL)]
    rises, evidence = zip(*ensemble.each(_tried, trial, ridge), strict=True)
    if sum(rises) >= 0 and np.mean(evidence, axis=0).max() < _BY_CHANCE:
        return curves

    second = replace(ensemble)

    def stage_from(snapshots: list[Snapshot], penalties: np.ndarray | None = None) -> Stage:
        second.fold_models = second.each(_restarted, snapshots, penalties)
        return second.run_stage(0 if penalties is None else len(penalties))

    lines = stage_from(empty, ridge.penalties)
    stage = stage_from(lines.at_minimum)
    sweeps = lines.sweeps + stage.sweeps
    if np.mean(ensemble.each(_evidence, stage.at_minimum[:count], ridge), axis=0).max() > _BY_CHANCE:
        stage = stage_from(stage.at_minimum, ridge.penalties)  # what the curves explain was noise to the first lines
        sweeps += stage.sweeps
    if not lines.sweeps or not ensemble.gains(curves, stage, _LEAST_GAIN):
        return curves
    ensemble.fold_models = second.fold_models
    return stage._replace(sweeps=sweeps, initial_risks=curves.initial_risks)


def curve_with_line(problem: BinnedProblem, j: int, curve: np.ndarray, slopes: np.ndarray) -> tuple[Linear, np.ndarray]:
    """The learner of variable j, and its coefficients by predictor: those of its bins, and then of any line.

    Lines that cancel each other do so only while all go on, so they do not end with the training range.
    """
    axis, lines = problem.binned.axes[j], problem.lines
    if j not in lines.variables or not slopes[:, lines.variables.index(j)].any():
        return binned_learner(axis), curve
    i = lines.variables.index(j)
    (low, high), ends, slope = lines.ranges[i].tolist(), lines.ends[i], slopes[:, [i]]
    basis = SlopedCells(Cells((axis,)), low - _BEYOND * (high - low), high + _BEYOND * (high - low))
    table = np.hstack([curve[:, :-1] + slope * ends.mean(), curve[:, -1:], slope * (0.5 + _BEYOND) * np.ptp(ends)])
    return Linear.unpenalised(basis), table


def curve_and_slope(problem: BinnedProblem, j: int, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reverse of `curve_with_line`: the bins' effects and the slope, from the coefficients of both."""
    ends = problem.lines.ends[problem.lines.variables.index(j)]
    slope = table[:, -1:] / ((0.5 + _BEYOND) * np.ptp(ends))
    return np.hstack([table[:, :-2] - slope * ends.mean(), table[:, -2:-1]]), slope[:, 0]


def _tried(problem: BinnedProblem, fold_model: FoldModel, curves: Snapshot, ridge: Ridge) -> tuple[float, np.ndarray]:
    """How far a fold's held-out risk rises with lines in place of its curves, and the evidence for lines beside."""
    evidence = _evidence(problem, fold_model, curves, ridge)
    lines = _restarted(problem, fold_model, fold_model.empty, ridge.penalties)
    path = lines.advance(problem, list(range(1, len(ridge.penalties) + 1)))
    return min(snapshot.held_out_risk for snapshot in path) - curves.held_out_risk, evidence


def _evidence(problem: BinnedProblem, fold_model: FoldModel, snapshot: Snapshot, ridge: Ridge) -> np.ndarray:
    return fold_model.restarted(problem, snapshot).line_evidence(problem, ridge)


def _restarted(
    problem: BinnedProblem, fold_model: FoldModel, snapshot: Snapshot, penalties: np.ndarray | None
) -> FoldModel:
    ridge = (
        None if penalties is None or not problem.lines.variables else Ridge.of(problem.lines, fold_model.w, penalties)
    )
    return fold_model.restarted(problem, snapshot, ridge)
