"""From the average of the folds to a whole model: its level, its mandatory terms and the importance of each term."""

from dataclasses import dataclass, replace

import numpy as np

from ..engines.problem import ProgressCallback
from ..families.abilities import ShiftInvariant
from ..families.family import as_columns
from ..inspection.residuals import Residuals
from ..learners.lists import LearnerList
from ..model.description import Description
from ..model.history import Importance
from ..model.model import Model
from ..model.predictors import Predictors, Term
from ..model.rows import Rows
from ..model.training import Training
from ..resampling.balanced import BalancedSampler
from ..resampling.procedures import IN_TURN, Procedure, reweighted
from ..resampling.workers import Workers
from .binned_problem import AutomaticProblem
from .levels import level_correction
from .mandatory_fit import MandatoryFit
from .method import AutomaticMethod
from .stages import average
from .time_variation import may_vary, with_time_variation


@dataclass(frozen=True, eq=False)
class Averaging(Procedure):
    """The whole recipe of autoboost as a procedure, which `evaluate` repeats on other rows."""

    model: Model

    def refit(self, rows: Rows, rng: np.random.Generator, on_progress: ProgressCallback) -> Model:
        return averaged(self.model.description, reweighted(self.model, rows), IN_TURN)

    @property
    def choices(self) -> list[str]:
        return ["all of autoboost"]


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
    learners = LearnerList.of({name: term.learner for name, term in fit.terms.items()})
    description = replace(description, learners=learners).noting(fit.notes)
    unmeasured = Importance.of(np.zeros(len(learners)), fit.frequencies)
    model = Model(description, predictors, unmeasured, None, training, held_out_loss=fit.losses[-1])
    with np.errstate(all="ignore"):
        if description.block.names:
            folds = len(fit.ensemble.averaged.fold_models)
            block = np.mean([snapshot.block for snapshot in fit.snapshots[:folds]], axis=0)
            model = with_importance(_with_mandatory(model, fit.ensemble.problem.mandatory, block), np.zeros(1))
        else:
            model = with_importance(model, level_correction(Residuals(model)))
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
    _, s, change = fit.fitted((rows.f + block @ columns)[None], predictors.nuisance, iterate=True)
    terms = {
        j: Term(description.learner(j), ([(1.0, np.array([coefficient]))],))
        for j, coefficient in zip(description.block_positions, block + change, strict=True)
    }
    return replace(model, predictors=replace(predictors, terms=predictors.terms | terms, nuisance=s))


def with_importance(model: Model, correction: np.ndarray) -> Model:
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
