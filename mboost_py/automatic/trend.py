"""What becomes of a date's curve in the future: its cycles go to the calendar parts, its end is steadied, and its slope
may go on.

None of these steps takes a sweep, and they hardly change the fit to the training rows.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..data.calendar import CalendarPart
from .binned_problem import BinnedProblem
from .ensemble import Ensemble, Stage
from .fold_model import FoldModel, Snapshot

_LEAST_GAIN = 1.0  # standard errors. To miss a trend costs far more than to follow the drift of a random walk
_DISTINCT = 0.5  # of the variance of time must be left beside a part, which takes about 1.1 of its cycles
_END_SHARE, _END_ROWS = 0.02, 100  # the last value of a curve is the mean of the fewer of these

Cycles = Mapping[int, list[int]]  # the positions of the calendar parts, by that of their date


def for_the_future(ensemble: Ensemble, curves: Stage, calendar: Mapping[str, CalendarPart]) -> Stage:
    """The stage after all three steps. A slope goes on only if folds that run forward in time gain by that."""
    cycles = _cycles(ensemble.problem, calendar)
    curves = with_steady_ends(ensemble, _moved(ensemble, curves, _without_cycles, cycles), calendar)
    stage = _moved(ensemble, curves, _with_slopes, {j: cycles.get(j, []) for j in rising_with_time(ensemble)})
    falls = curves.nested_risks - stage.nested_risks
    # Each fold is scored with the choice that the others would make, or the held-out loss would flatter.
    by_others = [_is_gain(np.delete(falls, fold)) for fold in range(len(falls))]
    nested_risks = np.where(by_others, stage.nested_risks, curves.nested_risks)
    return (stage if _is_gain(falls) else curves)._replace(nested_risks=nested_risks)


def with_steady_ends(ensemble: Ensemble, stage: Stage, calendar: Mapping[str, CalendarPart]) -> Stage:
    """The stage with one value for the last bins of time. It holds for all the future, so no single row may set it."""
    dates = [*_cycles(ensemble.problem, calendar), *rising_with_time(ensemble)]
    return _moved(ensemble, stage, _with_steady_end, {j: [] for j in dates})


def _is_gain(falls: np.ndarray) -> bool:
    falls = falls[falls != 0]  # a fold that cannot tell the slope from the season has no say
    return len(falls) > 1 and bool(falls.mean() > _LEAST_GAIN * falls.std(ddof=1) / np.sqrt(len(falls)))


def _cycles(problem: BinnedProblem, calendar: Mapping[str, CalendarPart]) -> Cycles:
    place = {name: j for j, name in enumerate(problem.variables) if j in problem.pairable}
    cycles: dict[int, list[int]] = {}
    for name, part in calendar.items():
        if name in place and part.column in place:
            cycles.setdefault(place[part.column], []).append(place[name])
    return cycles


def rising_with_time(ensemble: Ensemble) -> list[int]:
    """The variables that stand for time, if there are folds that run forward in it."""
    has_forward = ensemble.averaged is not ensemble
    return [j for j in ensemble.problem.lines.variables if has_forward and _rises_with_time(ensemble, j)]


def _moved(ensemble: Ensemble, stage: Stage, move: Callable[..., Any], cycles: Cycles) -> Stage:
    """The stage with a move applied to each of its snapshots."""
    if not cycles:
        return stage
    at_minimum, for_average = (
        ensemble.each(_moved_snapshot, at, move, cycles) for at in (stage.at_minimum, stage.for_average)
    )
    rises = [new.held_out_risk - old.held_out_risk for new, old in zip(at_minimum, stage.at_minimum, strict=True)]
    nested_risks = stage.nested_risks + rises[ensemble.validation_folds]
    return stage._replace(at_minimum=at_minimum, for_average=for_average, nested_risks=nested_risks)


def _moved_snapshot(
    problem: BinnedProblem, fold_model: FoldModel, snapshot: Snapshot, move: Callable[..., Any], cycles: Cycles
) -> Snapshot:
    """A copy of the snapshot after the move of each date that this fold can tell from its parts, with its risk."""
    dates = [j for j in cycles if j in problem.lines.variables]
    dates = [j for j in dates if all(_is_distinct(problem, j, k, _smoothed) for k in cycles[j])]
    if not dates:
        return snapshot
    moved = snapshot._replace(effects=snapshot.effects.copy(), slopes=snapshot.slopes.copy())
    for j in dates:
        move(problem, moved, j, cycles[j])
    risk = fold_model.held_out_risk(problem, moved)
    return moved._replace(held_out_risk=np.inf if np.isnan(risk) else risk)


def _without_cycles(problem: BinnedProblem, snapshot: Snapshot, j: int, parts: list[int]) -> None:
    """Move what recurs in the curve of date j, beside a line, to the curves of its parts.

    The sweeps share a season between the two, and the date's share would be missing from every forecast.
    """
    binned, x = problem.binned, _column(problem, j)
    for k in parts:
        along = _means if _is_distinct(problem, j, k, _means) else _smoothed
        within = problem.w * (x - along(problem, x, k)[binned.codes[k]])
        for effects in snapshot.effects:
            curve = effects[binned.span(j)][binned.codes[j]]
            cycle = along(problem, curve - x * (within @ curve) / (within @ x), k)
            effects[binned.span(k)] += cycle
            effects[binned.span(j)] -= _means(problem, cycle[binned.codes[k]], j)


def _with_steady_end(problem: BinnedProblem, snapshot: Snapshot, j: int, parts: list[int]) -> None:
    weights, curves = problem.binned.weights[j][:-1], snapshot.effects[:, problem.binned.span(j)][:, :-1]
    share = min(_END_SHARE, _END_ROWS / np.count_nonzero(problem.w))
    end = slice(np.searchsorted(weights.cumsum(), (1 - share) * weights.sum()), None)
    curves[:, end] = np.average(curves[:, end], axis=1, weights=weights[end], keepdims=True)


def _with_slopes(problem: BinnedProblem, snapshot: Snapshot, j: int, parts: list[int]) -> None:
    """Move the least-squares line of variable j from its bins, which end with the rows, to its slope."""
    means, curves = _means(problem, _column(problem, j), j), snapshot.effects[:, problem.binned.span(j)]
    totals = means * problem.binned.weights[j]
    slopes = curves @ totals / (means @ totals)
    curves -= slopes[:, None] * means
    snapshot.slopes[:, problem.lines.variables.index(j)] += slopes


def _rises_with_time(ensemble: Ensemble, j: int) -> bool:
    """Whether each validation fold holds out only values of variable j that are above all of its own."""
    x = _column(ensemble.problem, j)
    present = x != 0  # a gap is at the mean
    return all(
        x[present & (fold.held_out > 0)].min(initial=np.inf) > x[present & (fold.w > 0)].max(initial=-np.inf)
        for fold in ensemble.fold_models[ensemble.validation_folds]
    )


def _is_distinct(problem: BinnedProblem, j: int, k: int, along: Callable[..., np.ndarray]) -> bool:
    """Whether enough of date j is left beside its curve `along` part k."""
    x = _column(problem, j)
    left = x - along(problem, x, k)[problem.binned.codes[k]]
    return bool(problem.w @ left**2 > _DISTINCT * (problem.w @ x**2))


def _column(problem: BinnedProblem, j: int) -> np.ndarray:
    return problem.lines.columns[problem.lines.variables.index(j)]


def _smoothed(problem: BinnedProblem, x: np.ndarray, k: int) -> np.ndarray:
    """For each bin of part k, a broken line through the means of x in coarser bins.

    The bins themselves may be too fine: weekly dates seldom fall on the same day of the year twice.
    """
    means, weights, groups = _means(problem, x, k), problem.binned.weights[k], problem.binned.coarser(k)
    places, totals = np.arange(len(means)), np.bincount(groups, weights)
    knots, values = (np.bincount(groups, weights * each)[totals > 0] / totals[totals > 0] for each in (places, means))
    known = np.flatnonzero(totals) != groups[-1]  # the last bin is that of gaps
    return np.r_[np.interp(places[:-1], knots[known], values[known]), means[-1]]


def _means(problem: BinnedProblem, x: np.ndarray, k: int) -> np.ndarray:
    """The weighted mean of x in each bin of variable k, and 0 in an empty one."""
    weights = problem.binned.weights[k]
    totals = np.bincount(problem.binned.codes[k], problem.w * x, len(weights))
    return np.divide(totals, weights, out=np.zeros(len(weights)), where=weights > 0)
