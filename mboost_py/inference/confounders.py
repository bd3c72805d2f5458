"""Which terms to refit: double selection (Belloni et al. 2014; with boosting, Kueck et al. 2023)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..data.values import Factor
from ..engines.gradient import GradientProblem
from ..engines.joint import JointProblem
from ..engines.problem import Componentwise, ProgressCallback
from ..families.continuous import Gaussian
from ..families.family import Outcome, as_columns
from ..model.model import Model
from ..model.prediction import Prediction
from ..resampling.folds import Folds
from ..resampling.sampler import Sampler
from ..resampling.tuning import chosen_stop, doubling_search
from ..resampling.workers import Workers
from ..solvers.designs import Designs
from .joint_design import require_width
from .likelihood import Likelihood
from .parts import TermColumns, as_linear, has_many_levels, is_random, least_width, part_of
from .weights import RefitWeights

_CASES_PER_DF, _MOST_COLUMNS = 10, 1000
_FOLDS, _LONGEST, _NU = 5, 400, 0.3


@dataclass(frozen=True, eq=False)
class Selection:
    """The least squares problems by which the terms of a predictor are selected."""

    designs: Designs | None  # None after autoboost, which leaves out next to nothing
    w: np.ndarray
    responses: Sequence[tuple[np.ndarray, np.ndarray]]  # working responses at a constant predictor, with their weights
    curvature: np.ndarray  # at the fit: how much each row counts for the estimates

    @classmethod
    def by_likelihood(cls, model: Model, likelihood: Likelihood) -> "Selection":
        problem, first = model.needs_rows("infer").problem, likelihood.at(likelihood.offset + likelihood.start)
        working = np.divide(first.score, first.curvature, np.zeros(len(first.f)), where=first.curvature > 0)
        designs = problem.designs if isinstance(problem, Componentwise) else None
        curvature = likelihood.at(Prediction(model).link()[0]).curvature
        return cls(designs, likelihood.w, [(working, first.curvature)], curvature)

    @classmethod
    def by_loss(cls, model: Model) -> list["Selection"]:
        """One for each parameter of a distribution, and otherwise one for all predictors, which share their terms."""
        family, training, f = model.description.family, model.needs_rows("infer"), Prediction(model).link()
        w, problem = RefitWeights.of(training.rows).w, training.problem
        y, responses = family.weighted(training.outcome.y, w), []
        for k, offset in enumerate(np.broadcast_to(training.rows.offset, f.shape)):
            level = f.copy()
            level[k] = offset + np.average(f[k] - offset, weights=w)
            s = family.next_nuisance(y, as_columns(level), w, model.predictors.nuisance)
            responses.append((np.where(w > 0, np.atleast_2d(family.ngradient(y, as_columns(level), w, s).T)[k], 0), w))
        if not model.parameters:
            return [cls(problem.designs if isinstance(problem, Componentwise) else None, w, responses, w)]
        designs = problem.designs if isinstance(problem, JointProblem) else [None] * len(f)
        return [cls(own, w, [response], w) for own, response in zip(designs, responses, strict=True)]


def can_refit_all(model: Model, evidence: float) -> bool:
    """Whether the terms are so few for the data that all can be refitted, and none need be selected.

    A curve counts as one df, since REML gives it more only if the data call for them.
    """
    description = model.description
    if len(description.names) > _MOST_COLUMNS:
        return False
    learners = (description.learner(j) for j in description.positions if description.columns(j))
    bases = [linear.basis for linear in map(as_linear, learners) if linear]
    df = sum(basis.width - basis.spans_constant if basis.straight else 1 for basis in bases)
    return df * _CASES_PER_DF < evidence and sum(basis.width for basis in bases) <= _MOST_COLUMNS


def with_same_inputs(model: Model, terms: Sequence[int]) -> list[int]:
    """These terms and all that read the same variables, without intercepts.

    A level's contrast would mean something else without the other levels.
    """
    description = model.description
    wanted = {frozenset(description.inputs(j)) for j in terms}
    related = [j for j in description.positions if frozenset(description.inputs(j)) in wanted]
    return [j for j in related if description.inputs(j) and (j in terms or as_linear(description.learner(j)))]


def needed_terms(
    model: Model,
    asked: Sequence[int],
    selection: Selection,
    groups: Factor | None,
    rng: np.random.Generator,
    workers: Workers,
) -> list[int]:
    """The asked, mandatory and random terms, and those that boosting selects for the response or for an asked term.

    The selection is its own, so that it does not matter where the model stopped.
    """
    description, training = model.description, model.needs_rows("infer")
    usable, kept = list(range(len(description.learners))), {*asked, *description.block_positions}
    if not description.is_columnwise:
        kept.update(j for j in usable if is_random(description, j) or has_many_levels(description, j))
    require_width(sum(least_width(description, j) for j in kept))
    if selection.designs is None:
        return sorted({*kept, *model.predictors.terms})
    sampler = Sampler(selection.w, groups)
    inside = sampler.draw("kfold", min(_FOLDS, sampler.count), rng) > 0

    def folds_at(curvature: np.ndarray) -> Folds:
        w = curvature / curvature.mean()
        return Folds(w * inside, w)

    jobs = [(usable, working, folds_at(curvature), False) for working, curvature in selection.responses]
    folds = folds_at(selection.curvature)
    for j in asked:
        own, part = set(description.inputs(j)), part_of(model, j, training.rows.table, selection.w)
        if others := [k for k in usable if description.inputs(k) and not own.issuperset(description.inputs(k))]:
            jobs += [(others, column, folds, True) for column in _leading_columns(part)]
    return sorted(kept.union(*workers.map(_selected_for, _Shared(selection.designs), jobs, len(jobs))))


class _Shared(NamedTuple):
    """What all selections have in common."""

    designs: Designs

    @property
    def is_small(self) -> bool:
        return self.designs.size < 200_000


def _leading_columns(part: TermColumns) -> Iterator[np.ndarray]:
    """The columns of a term to find confounders for. A curve has its unpenalised ones and its two smoothest."""
    for column in part.design.transformed(part.matrix[:, : part.fixed + 2]).matrix().T:
        if np.ptp(column) > 1e-9 * np.abs(column).max():
            yield column


def _selected_for(
    original: "_Shared", on_progress: ProgressCallback, others: list[int], y: np.ndarray, folds: Folds, is_column: bool
) -> set[int]:
    """Those of the `others` that tuned least squares boosting selects to predict y.

    Terms that are selected for the response by chance would fit its noise, and make the errors look too small. So there
    a term must lower the squared error by more than the best of so many columns of noise usually does.
    """
    problem = GradientProblem(
        original.designs.subset(others), Gaussian(), Outcome(y), np.zeros(len(y)), _NU, None, np.empty((0, len(y)))
    )
    stop = chosen_stop(doubling_search(problem, folds, Workers(1, False), _LONGEST)[0], within_error=is_column)
    path = problem.solve(folds.weights, stop, None, on_progress)
    owed = np.bincount(path.selected, -np.diff(path.risk), len(others))
    by_chance = np.log(len(others)) * path.risk[-1] / np.count_nonzero(folds.weights)
    return {others[j] for j in path.steps_of if is_column or owed[j] >= by_chance}
