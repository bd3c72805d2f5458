"""The whole recipe of autoboost, for given weights: folds, curves, pairs, and their average as one model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..engines.problem import Tick
from ..errors import DataError
from ..families.abilities import ShiftInvariant
from ..families.family import as_columns
from ..inspection.residuals import Residuals
from ..learners.cells import binned_learner
from ..learners.learner import Learner, Update
from ..learners.lists import LearnerList
from ..model.description import Description
from ..model.history import Importance
from ..model.model import Model
from ..model.predictors import Predictors, Term
from ..model.rows import Rows
from ..model.training import Training
from ..resampling.balanced import BalancedSampler
from ..resampling.folds import Folds
from ..resampling.procedures import IN_TURN, Procedure, reweighted
from ..resampling.workers import Workers
from ..runtime import progress_bar
from .binned_problem import AutomaticProblem, BinnedProblem
from .calendar import unwanted_parts, with_parts
from .ensemble import Ensemble
from .fold_model import Snapshot
from .forward import ForwardEnsemble
from .levels import level_correction
from .linear_stage import curve_with_line, with_lines
from .losses import Softmax
from .mandatory_fit import MandatoryFit
from .method import AutomaticMethod
from .purity import Tables, pure_tables, share_of_folds
from .time_variation import may_vary, with_time_variation
from .trend import for_the_future, with_steady_ends

FEWEST_ROWS = 10
_FEWEST_FOLDS, _MOST_FOLDS, _ROWS_FOR_MOST_FOLDS = 4, 8, 20_000
_FEW_EVENTS = 5  # with one more than so many, steps are half as long


@dataclass(frozen=True, eq=False)
class Averaging(Procedure):
    """The whole recipe of autoboost as a procedure, which `evaluate` repeats on other rows."""

    model: Model

    def refit(self, rows: Rows, rng: np.random.Generator, tick: Tick) -> Model:
        return averaged(self.model.description, reweighted(self.model, rows), IN_TURN)

    @property
    def choices(self) -> list[str]:
        return ["all of autoboost"]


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
        judged = np.zeros_like(held_out)
        judged[ensemble.judges] = held_out[ensemble.judges]
        used = np.where(judged.any(axis=0), judged, held_out | ~held_out.any(axis=0))
        folds = enumerate(zip(used, ensemble.fold_models, self.snapshots, strict=True))
        parts = (rows * fold_model.predictor(ensemble.problem_of(b), at) for b, (rows, fold_model, at) in folds)
        return sum(parts) / used.sum(axis=0)


def averaged(description: Description, training: Training, workers: Workers, with_pairs: bool = True) -> Model:
    """Fit a model in each fold, first curves and then pairs, and return their average as one model.

    Any pairs and tv() terms that the description has are dropped, and searched for again.
    """
    assert isinstance(training.problem, AutomaticProblem) and isinstance(description.method, AutomaticMethod)
    given = description
    tried = description if with_pairs else replace(description, method=replace(description.method, most_pairs=0))
    fit = average(tried, training.problem, training.weights, BalancedSampler.of(description, training), workers)
    predictors = Predictors(
        0 * fit.start if isinstance(description.family, ShiftInvariant) else fit.start,
        {j: term for j, term in enumerate(fit.terms.values()) if any(term.updates)},
        fit.nuisance,
    )
    learners = LearnerList(tuple(fit.terms), tuple(term.learner for term in fit.terms.values()))
    description = replace(description, learners=learners).noting(fit.notes)
    unmeasured = Importance.of(np.zeros(len(learners)), fit.frequencies)
    model = Model(description, predictors, unmeasured, None, training, held_out_loss=fit.losses[-1])
    with np.errstate(all="ignore"):
        if description.block.names:
            folds = len(fit.ensemble.averaged.fold_models)
            block = np.mean([snapshot.block for snapshot in fit.snapshots[:folds]], axis=0)
            model = measured(_with_mandatory(model, fit.ensemble.problem.mandatory, block), np.zeros(1))
        else:
            model = measured(model, level_correction(Residuals(model)))
        if may_vary(model):
            model = with_time_variation(model, fit.ensemble, fit.held_out_predictor()[0])
    if model.description.time_varying and fit.snapshots[0].pairs.size:  # they may only have mimicked the variation
        plainer = averaged(given, training, workers, with_pairs=False)
        return min(plainer, model, key=lambda each: each.held_out_loss or 0.0)
    return model


def _with_mandatory(model: Model, columns: np.ndarray, block: np.ndarray) -> Model:
    """The model with its mandatory columns at their best fit to all rows. `block` is a first guess."""
    description, rows, predictors = model.description, Residuals(model), model.predictors
    fit = MandatoryFit(columns, rows.family, rows.family.weighted(rows.training.outcome.y, rows.w), rows.w)
    _, s, change = fit.fitted((rows.f + block @ columns)[None], predictors.nuisance, settle=True)
    terms = {
        j: Term(description.learner(j), ([(1.0, np.array([coefficient]))],))
        for j, coefficient in zip(description.block_positions, block + change, strict=True)
    }
    return replace(model, predictors=replace(predictors, terms=predictors.terms | terms, nuisance=s))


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
    method = description.method
    assert isinstance(method, AutomaticMethod)
    problem = with_parts(problem, w, description.recipe.calendar, unwanted)
    description = replace(description, learners=problem.learners)
    optional = description.recipe.calendar.keys() - {name for pair in method.pairs or () for name in pair}
    folds, repeats = _folds(sampler, np.random.default_rng(method.seed), rough)
    with np.errstate(all="ignore"), progress_bar(3, "stage", workers.progress) as tick:
        problem.family.weighted(problem.outcome.y, w)  # its errors are about the data, not about a fold
        binned_problem = BinnedProblem(problem, w, method.monotone)
        step_scales = [_step_scale(binned_problem, sampler, sample) for sample in folds.training]
        ensemble = Ensemble.of(binned_problem, folds, step_scales, repeats, replace(workers, progress=False))
        if sampler.forward:
            binned = partial(BinnedProblem, problem, monotone=method.monotone)
            step_scale = partial(_step_scale, binned_problem, sampler)
            ensemble = ForwardEnsemble.beside(ensemble, sampler.forward, binned, step_scale)
        stages = [ensemble.run_stage()]
        if more := unwanted_parts(ensemble, stages[0], optional):
            return average(description, problem, w, sampler, workers, rough, [*unwanted, *more])
        curves = stages[0] if rough else with_lines(ensemble, stages[0])
        has_ridge = curves is not stages[0]
        stages = [for_the_future(ensemble, curves, description.recipe.calendar)]
        tick(1)
        if method.most_pairs and not rough:
            given = None
            if method.pairs is not None:
                place = {name: j for j, name in enumerate(binned_problem.variables)}
                given = np.array([sorted(place[name] for name in pair) for pair in method.pairs])
            stages += ensemble.with_pairs(stages[0], given, method.most_pairs, tick)
        if len(stages) > 1:
            stages[-1] = with_steady_ends(ensemble, stages[-1], description.recipe.calendar)
        snapshots = stages[-1].for_average[: len(folds)]
        tables = pure_tables(binned_problem, snapshots)
        if tables.pairs and method.pairs is None:
            stable_pairs = ensemble.averaged.stable_pairs(stages[-1]._replace(for_average=snapshots), tables.pairs)
            tables = tables._replace(pairs={pair: tables.pairs[pair] for pair in stable_pairs})
    terms, frequencies = _terms(description, binned_problem, tables, snapshots, method.most_pairs)
    mean_start = np.mean([fold_model.start for fold_model in ensemble.averaged.fold_models], axis=0)
    mean_start += np.mean([snapshot.slopes[:, -1] for snapshot in snapshots], axis=0)
    start = binned_problem.for_model(mean_start) + tables.level
    risks = [stages[0].initial_risks, stages[0].nested_risks]
    if len(stages) > 1:
        risks.append(stages[-1].nested_risks)
    losses = _losses(ensemble, risks)
    sweeps = sum(stage.sweeps for stage in stages)
    nuisance = np.mean([snapshot.nuisance for snapshot in snapshots], axis=0)
    notes = _notes(len(folds), sweeps, losses)
    if has_ridge:
        notes["Lines"] = f"a ridge regression on {len(binned_problem.lines.variables)} variables, within their curves"
    elif snapshots[0].slopes.any():
        notes["Trend"] = "the slope in time goes on past the latest row"
    if sampler.forward:
        notes["Judged"] = f"on {len(sampler.forward)} folds that run forward in time"
    return Average(terms, frequencies, start, nuisance, losses, notes, ensemble, stages[-1].for_average)


def _notes(folds: int, sweeps: int, losses: tuple[float, ...]) -> dict[str, str]:
    """Lines for the summary."""
    stages = zip(["constant", "curves", "pairs"], losses, strict=False)
    return {
        "Model": f"the average of {folds} fits, each without some of the rows; {sweeps} sweeps",
        "Held-out loss": ", ".join(f"{loss:.5g} ({stage})" for stage, loss in stages),
    }


def _folds(balanced: BalancedSampler, rng: np.random.Generator, rough: bool = False) -> tuple[Folds, int]:
    """The folds, and how often each row is held out.

    Small tables get repeated folds, since averaging helps them most, and large ones fewer.
    """
    n = int(np.count_nonzero(balanced.sampler.w))
    if (cases := max(n, balanced.sampler.count)) < FEWEST_ROWS:
        raise DataError(f"autoboost needs at least {FEWEST_ROWS} rows to tune itself, but has {cases}. Use glmboost.")
    repeats = 3 if n < 500 else 2 if n < 2000 else 1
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
    weights = np.array([fold_model.held_out.sum() for fold_model in ensemble.fold_models[ensemble.judges]])
    family, w = binned_problem.family, binned_problem.w
    losses = np.array(risks) @ (weights if family.risk_is_mean else np.ones(len(weights))) / weights.sum()
    if isinstance(family, ShiftInvariant) and not family.risk_is_mean:
        # A partial likelihood per row grows with the risk sets. Only its fall is the same in a fold as in all rows.
        y = family.weighted(binned_problem.outcome.y, w)
        losses += family.risk(y, as_columns(binned_problem.offset), w, family.first_nuisance(y)) / w.sum() - losses[0]
    return tuple(losses.tolist())


def _terms(
    description: Description, problem: BinnedProblem, tables: Tables, snapshots: list[Snapshot], most_pairs: int
) -> tuple[dict[str, Term], np.ndarray]:
    """The model's terms by name, and the share of the folds that have each. The formula's come first, then pairs."""

    def of_table(learner: Learner, table: np.ndarray) -> Term:
        return Term(learner, tuple([(1.0, row.ravel())] if table.any() else [] for row in table))

    axes, names = problem.binned.axes, list(problem.variables)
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
        if isinstance(problem.family, Softmax):
            *updates, last = updates
            updates = [own + [(-length, params) for length, params in last] for own in updates]
        terms[name] = Term.of(learner, updates)
    terms = {name: terms[name] for name in description.learners.names if name in terms}
    frequencies = [float(any(term.updates)) for term in terms.values()]
    for pair, by_fold in list(tables.pairs.items())[:most_pairs]:
        name = ":".join(names[j] for j in pair)
        while name in terms:
            name += "_"
        learner = binned_learner(*(axes[j].merged(problem.groups[j]) for j in pair))
        terms[name] = of_table(learner, problem.for_model(by_fold.mean(axis=0)))
        frequencies.append(share_of_folds(by_fold))
    return terms, np.array(frequencies)


def measured(model: Model, correction: np.ndarray) -> Model:
    """The model with its start corrected, with suitable nuisance parameters, and with each term's importance.

    That is how far the risk per row rises if the term is held at its mean.
    """
    family, rows, predictors = model.description.family, Residuals(model), model.predictors
    w, s = rows.w, predictors.nuisance
    y, f = family.weighted(rows.training.outcome.y, w), np.atleast_2d(rows.f.T) + correction[:, None]
    if len(s):
        s = family.next_nuisance(y, as_columns(f), w, s)
    risk, rises = family.risk(y, as_columns(f), w, s), np.zeros(len(model.description.learners))
    for j in predictors.terms.keys() - model.description.block_positions:
        (effect,) = rows.prediction.terms([j])
        flat = f - effect + np.average(effect, axis=1, weights=w, keepdims=True)
        rises[j] = np.nan_to_num(family.risk(y, as_columns(flat), w, s) - risk) / w.sum()
    return replace(
        model,
        predictors=replace(predictors, start=predictors.start + correction, nuisance=s),
        importance=Importance.of(rises.clip(0), model.importance.frequency),
    )
