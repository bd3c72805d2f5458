"""The stages of autoboost for given weights: folds, curves, lines and pairs, and the average of their terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..data.names import unused_name
from ..errors import DataError
from ..families.abilities import ShiftInvariant
from ..families.distributions.conditional import ConditionalLoss
from ..families.family import as_columns
from ..learners.learner import Learner, Update
from ..model.description import Description
from ..model.predictors import Term
from ..resampling.balanced import BalancedSampler
from ..resampling.folds import Folds
from ..resampling.workers import Workers
from ..runtime import progress_bar
from .binned_problem import AutomaticProblem, BinnedProblem
from .calendar import unwanted_parts, with_parts
from .ensemble import Ensemble, Stage
from .fold_model import Snapshot
from .forward import ForwardEnsemble
from .linear_stage import curve_with_line, with_lines
from .method import AutomaticMethod
from .purity import Tables, pure_tables, share_of_folds
from .trend import for_the_future, with_steady_ends

FEWEST_ROWS = 10
_FEWEST_FOLDS, _MOST_FOLDS, _ROWS_FOR_MOST_FOLDS = 4, 8, 20_000
_FEW_EVENTS = 5  # with one more than so many, steps are half as long


@dataclass(frozen=True, eq=False)
class Average:
    """The average of the folds' models, and what the held-out rows say of them."""

    terms: dict[str, Term]
    frequencies: np.ndarray  # the share of the folds that have each term
    start: np.ndarray
    nuisance: np.ndarray
    losses: tuple[float, ...]  # on held-out rows, after each stage
    notes: dict[str, str]
    ensemble: Ensemble
    snapshots: list[Snapshot]

    def held_out_predictor(self) -> np.ndarray:
        """Each row's predictor, from the folds that held it out, or from all if none did.

        If one of the folds that run forward in time held it out, it is that fold's.
        """
        ensemble = self.ensemble
        held_out = np.array([fold_model.held_out > 0 for fold_model in ensemble.fold_models])
        validated = np.zeros_like(held_out)
        validated[ensemble.validation_folds] = held_out[ensemble.validation_folds]
        used = np.where(validated.any(axis=0), validated, held_out | ~held_out.any(axis=0))
        folds = enumerate(zip(used, ensemble.fold_models, self.snapshots, strict=True))
        parts = (rows * fold_model.predictor(ensemble.problem_of(b), at) for b, (rows, fold_model, at) in folds)
        return sum(parts) / used.sum(axis=0)


def average(
    description: Description,
    problem: AutomaticProblem,
    w: np.ndarray,
    sampler: BalancedSampler,
    workers: Workers,
    rough: bool = False,
    unwanted: Sequence[str] = (),
) -> Average:
    """Run the stages in every fold, and average the folds.

    A `rough` fit has few folds, and neither lines nor pairs. The `unwanted` calendar parts get no terms.
    """
    method, calendar = description.method, description.recipe.calendar
    assert isinstance(method, AutomaticMethod)
    problem = with_parts(problem, w, calendar, unwanted)
    optional = calendar.keys() - {name for pair in method.pairs or () for name in pair}
    with np.errstate(all="ignore"), progress_bar(3, "stage", workers.progress) as on_progress:
        ensemble = _ensemble(problem, w, method, sampler, replace(workers, progress=False), rough)
        first = ensemble.run_stage()
        if more := unwanted_parts(ensemble, first, optional):
            return average(description, problem, w, sampler, workers, rough, [*unwanted, *more])
        curves = first if rough else with_lines(ensemble, first)
        stages = [for_the_future(ensemble, curves, calendar)]
        on_progress(1)
        if method.most_pairs and not rough:
            stages += ensemble.with_pairs(stages[0], _stated_pairs(method, ensemble), method.most_pairs, on_progress)
        if len(stages) > 1:
            stages[-1] = with_steady_ends(ensemble, stages[-1], calendar)
        snapshots, tables = _averaged_fits(ensemble, stages[-1], method, bool(calendar))
    binned_problem, fold_models = ensemble.problem, ensemble.averaged.fold_models
    terms, frequencies = _terms(problem.learners.names, binned_problem, tables, snapshots, len(fold_models))
    mean_start = np.mean([fold_model.start for fold_model in fold_models], axis=0)
    mean_start += np.mean([snapshot.slopes[:, -1] for snapshot in snapshots], axis=0)
    start = binned_problem.for_model(mean_start) + tables.level
    ends = stages[:1] + stages[1:][-1:]  # of the curves, and of any pairs
    losses = _losses(ensemble, [stages[0].initial_risks, *(stage.nested_risks for stage in ends)])
    nuisance = np.mean([snapshot.nuisance for snapshot in snapshots], axis=0)
    fits = len(set(map(id, snapshots)))  # a fit that weighs more is listed more than once
    notes = _notes(fits, sum(stage.sweeps for stage in stages), losses)
    if curves is not first:
        notes["Lines"] = f"a ridge regression on {len(binned_problem.lines.variables)} variables, within their curves"
    elif snapshots[0].slopes.any():
        notes["Trend"] = "the slope in time is extrapolated beyond the latest row"
    if sampler.forward:
        notes["Validated"] = f"on {len(sampler.forward)} folds that run forward in time"
    return Average(terms, frequencies, start, nuisance, losses, notes, ensemble, stages[-1].for_average)


def _ensemble(
    problem: AutomaticProblem,
    w: np.ndarray,
    method: AutomaticMethod,
    sampler: BalancedSampler,
    workers: Workers,
    rough: bool,
) -> Ensemble:
    """The folds before their first sweep, with any that run forward in time."""
    has_several = problem.outcome.predictors > 1 or isinstance(problem.family, ConditionalLoss)
    folds, repeats = _folds(sampler, np.random.default_rng(method.seed), rough, has_several)
    problem.family.weighted(problem.outcome.y, w)  # its errors are about the data, not about a fold
    binned = partial(BinnedProblem, problem, monotone=method.monotone)
    binned_problem = binned(w)
    step_scale = partial(_step_scale, binned_problem, sampler)
    ensemble = Ensemble.of(binned_problem, folds, list(map(step_scale, folds.training)), repeats, workers)
    return ForwardEnsemble.beside(ensemble, sampler.forward, binned, step_scale) if sampler.forward else ensemble


def _stated_pairs(method: AutomaticMethod, ensemble: Ensemble) -> np.ndarray | None:
    """The positions of the variables in each pair that the user gave, if any were given.

    The scale of a distribution has no term in time, and so no pair with it.
    """
    if method.pairs is None:
        return None
    place = {name: j for j, name in enumerate(ensemble.problem.variables)}
    return np.array([sorted(place[name] for name in pair) for pair in method.pairs if place.keys() >= set(pair)])


def _averaged_fits(
    ensemble: Ensemble, stage: Stage, method: AutomaticMethod, has_calendar: bool
) -> tuple[list[Snapshot], Tables]:
    """The fits whose average is the model, and that average with only the pairs that stay."""
    usual = ensemble.averaged
    snapshots = stage.for_average[: len(usual.fold_models)]
    tables = pure_tables(usual.problem, snapshots)
    kept = list(tables.pairs)
    if kept and method.pairs is None:
        kept = usual.stable_pairs(stage._replace(for_average=snapshots), tables)[: method.most_pairs]
    # A fit from nothing would lack the lines, and what has been done to the curve of a date.
    if kept and usual is ensemble and not has_calendar and not snapshots[0].slopes.any():
        snapshots = snapshots + usual.jointly(kept).for_average * usual.repeats  # both kinds weigh the same
        tables = pure_tables(usual.problem, snapshots)
    return snapshots, tables._replace(pairs={pair: own for pair, own in tables.pairs.items() if pair in kept})


def _notes(fits: int, sweeps: int, losses: tuple[float, ...]) -> dict[str, str]:
    """Lines for the summary."""
    stages = zip(["constant", "curves", "pairs"], losses, strict=False)
    return {
        "Model": f"the average of {fits} fits, each without some of the rows; {sweeps} sweeps",
        "Held-out loss": ", ".join(f"{loss:.5g} ({stage})" for stage, loss in stages),
    }


def _folds(balanced: BalancedSampler, rng: np.random.Generator, rough: bool, has_several: bool) -> tuple[Folds, int]:
    """The folds, and how often each row is held out.

    Small tables get repeated folds, since averaging helps them most, and large ones fewer. A model that
    `has_several` predictors pays for a repeat in each of them, and gets one less.
    """
    n = int(np.count_nonzero(balanced.sampler.w))
    if (cases := max(n, balanced.sampler.count)) < FEWEST_ROWS:
        raise DataError(f"autoboost needs at least {FEWEST_ROWS} rows to tune itself, but has {cases}. Use glmboost.")
    repeats = max(1, (3 if n < 500 else 2 if n < 2000 else 1) - has_several)
    count = int(np.clip(round(_MOST_FOLDS * (_ROWS_FOR_MOST_FOLDS / n) ** 0.4), _FEWEST_FOLDS, _MOST_FOLDS))
    if rough:
        count, repeats = _FEWEST_FOLDS, 1
    return balanced.folds(max(2, min(count, balanced.sampler.count)), repeats, rng), repeats


def _step_scale(problem: BinnedProblem, sampler: BalancedSampler, w: np.ndarray) -> np.ndarray:
    """The factor on a fold's steps, by predictor. Few events are soon overfitted, and one teaches nothing."""
    if sampler.events is None:
        return np.ones(len(problem.offset))
    events, count = sampler.events[None], len(problem.offset)
    if count > 1:  # the codes of causes begin with that of censoring
        events = np.arange(count)[:, None] + problem.family.competing == problem.outcome.codes
    others = np.maximum([sampler.independent(w, rows) - 1 for rows in events], 0)
    return others**2 / (others**2 + _FEW_EVENTS**2)


def _losses(ensemble: Ensemble, risks: list[np.ndarray]) -> tuple[float, ...]:
    """The held-out loss of each stage on the scale of `score`, from the folds' risks. The first is a constant's."""
    binned_problem = ensemble.problem
    weights = np.array([fold_model.held_out.sum() for fold_model in ensemble.fold_models[ensemble.validation_folds]])
    family, w = binned_problem.family, binned_problem.w
    losses = np.array(risks) @ (weights if family.risk_is_mean else np.ones(len(weights))) / weights.sum()
    if isinstance(family, ShiftInvariant) and not family.risk_is_mean:
        # A partial likelihood per row grows with the risk sets. Only its fall is the same in a fold as in all rows.
        y = family.weighted(binned_problem.outcome.y, w)
        losses += family.risk(y, as_columns(binned_problem.offset), w, family.first_nuisance(y)) / w.sum() - losses[0]
    return tuple(losses.tolist())


def _terms(
    order: Sequence[str], problem: BinnedProblem, tables: Tables, snapshots: list[Snapshot], folds: int
) -> tuple[dict[str, Term], np.ndarray]:
    """The model's terms by name, and the share of the folds that have each. The formula's come first, then pairs."""

    def of_table(learner: Learner, table: np.ndarray) -> Term:
        return Term(learner, tuple([(1.0, row.ravel())] if table.any() else [] for row in table))

    names = list(problem.variables)
    slopes = problem.for_model(np.mean([snapshot.slopes for snapshot in snapshots], axis=0))
    terms = {
        name: of_table(*curve_with_line(problem, j, curve, slopes))
        for j, (name, curve) in enumerate(zip(names, tables.curves, strict=True))
    }
    for j, (name, learner) in enumerate(problem.explicit_learners.items()):
        updates: list[list[Update]] = [
            [(length / len(snapshots), params) for snapshot in snapshots for length, params in snapshot.updates[j][k]]
            for k in range(len(problem.offset))
        ]
        if problem.has_classes:
            *updates, last = updates
            updates = [own + [(-length, params) for length, params in last] for own in updates]
        terms[name] = Term.of(learner, updates)
    terms = {name: terms[name] for name in order if name in terms}
    frequencies = [float(any(term.updates)) for term in terms.values()]
    for pair, by_fold in tables.pairs.items():
        name = unused_name(":".join(names[j] for j in pair), terms)
        terms[name] = of_table(problem.pair_learner(pair), problem.for_model(by_fold.mean(axis=0)))
        frequencies.append(share_of_folds(by_fold[:folds]))
    return terms, np.array(frequencies)
