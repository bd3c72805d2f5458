"""Which terms to refit: double selection (Belloni et al. 2014; with boosting, Kueck et al. 2023)."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..engines.gradient import GradientProblem
from ..engines.problem import Componentwise, Tick
from ..families.continuous import Gaussian
from ..families.family import Outcome
from ..model.fitted import Model
from ..model.prediction import Predictor
from ..resampling.folds import Folds
from ..resampling.sampler import Sampler
from ..resampling.tuning import chosen_stop, tuned
from ..resampling.workers import Workers
from .likelihood import Likelihood
from .parts import Part, as_linear

_CASES_PER_DF, _MOST_COLUMNS, _CURVE_DF = 15, 1000, 4
_FOLDS, _LONGEST, _NU = 5, 400, 0.3


def are_few(model: Model, likelihood: Likelihood) -> bool:
    about = model.description
    if len(about.names) > _MOST_COLUMNS:
        return False
    bases = [linear.basis for j in about.positions if about.columns(j) and (linear := as_linear(about.learner(j)))]
    df = sum(basis.width - basis.spans_constant if basis.straight else _CURVE_DF for basis in bases)
    return df * _CASES_PER_DF <= likelihood.evidence and sum(basis.width for basis in bases) <= _MOST_COLUMNS


def with_kin(model: Model, terms: Sequence[int]) -> list[int]:
    """And all that read the same variables, since a level's contrast means something else without the other levels."""
    about = model.description
    wanted = {frozenset(about.inputs(j)) for j in terms}
    kin = [j for j in about.positions if frozenset(about.inputs(j)) in wanted]
    return [j for j in kin if about.inputs(j) and (j in terms or as_linear(about.learner(j)))]


def confounders(
    model: Model,
    asked: Sequence[Part],
    likelihood: Likelihood,
    sampler: Sampler,
    rng: np.random.Generator,
    workers: Workers,
) -> set[int]:
    """The terms that boosting selects when the columns of an asked term are the response."""
    about, problem = model.description, model.needs_rows("infer").problem
    if not isinstance(problem, Componentwise):  # autoboost leaves out next to nothing
        return set()
    curvature = likelihood.at(Predictor(model).link()[0]).curvature  # a row counts as it does for the estimate
    w = curvature / curvature.mean()
    folds = Folds(w * (sampler.draw("kfold", min(_FOLDS, sampler.count), rng) > 0), w)
    usable = (
        range(len(about.learners))
        if about.is_columnwise
        else [j for j in range(len(about.learners)) if as_linear(about.learner(j))]
    )
    jobs = []
    for part in asked:
        own = set(about.inputs(part.term))
        if others := [j for j in usable if about.inputs(j) and not own.issuperset(about.inputs(j))]:
            jobs += [(others, column, folds) for column in _leading_columns(part)]
    return set().union(*workers.map(_selected_for, problem, jobs, len(jobs)))


def _leading_columns(part: Part) -> Iterator[np.ndarray]:
    """Of a curve, its unpenalised part and its two smoothest shapes."""
    for column in part.design.transformed(part.matrix[:, : part.fixed + 2]).matrix().T:
        if np.ptp(column) > 1e-9 * np.abs(column).max():
            yield column


def _selected_for(original: Componentwise, tick: Tick, others: list[int], y: np.ndarray, folds: Folds) -> set[int]:
    problem = GradientProblem(
        original.designs.subset(others), Gaussian(), Outcome(y), np.zeros(len(y)), _NU, None, np.empty((0, len(y)))
    )
    stop = chosen_stop(tuned(problem, folds, Workers(1, False), _LONGEST)[0], within_error=True)
    return {others[j] for j in problem.solve(folds.weights, stop, None, tick).steps_of}
