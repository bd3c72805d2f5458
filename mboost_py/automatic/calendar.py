"""Which calendar parts of its dates a model keeps."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ..data.calendar import CalendarPart
from ..learners.cells import binned_learner
from ..learners.lists import LearnerList
from .binned_problem import AutomaticProblem, BinnedProblem
from .binning import bins_of
from .ensemble import Ensemble, Stage
from .fold_model import FoldModel, Snapshot

_CLEAR = 2.0  # standard errors


def with_parts(
    problem: AutomaticProblem, w: np.ndarray, calendar: Mapping[str, CalendarPart], unwanted: Collection[str]
) -> AutomaticProblem:
    """The problem with a term for each calendar part that is not unwanted.

    So a refit chooses by its own rows, also among the parts that its model has dropped.
    """
    terms, values = problem.learners.by_name(), dict(problem.values)
    for name, part in calendar.items():
        if name in unwanted:
            terms.pop(name, None)
        elif name not in terms:
            values[name] = part.of(values[part.column], part.time_type)
            terms[name] = binned_learner(bins_of(name, values[name], w))
    return replace(problem, learners=LearnerList.of(terms), values=values)


def unwanted_parts(ensemble: Ensemble, curves: Stage, names: Collection[str]) -> list[str]:
    """Those of these calendar parts by whose curves the held-out rows do not clearly gain.

    Rows among the training rows also gain by a season that is only a piece of the trend. So if there are folds that run
    forward in time, those must gain too.
    """
    usual, unwanted = ensemble.averaged, []
    for j, name in enumerate(ensemble.problem.variables):
        if name in names:
            gains = np.array(ensemble.each(_gain, curves.at_minimum, j))
            is_clear = usual.is_clear(gains[: len(usual.fold_models)], _CLEAR)
            if not (is_clear and gains[ensemble.validation_folds].sum() > 0):
                unwanted.append(name)
    return unwanted


def _gain(problem: BinnedProblem, fold_model: FoldModel, snapshot: Snapshot, j: int) -> float:
    """How far a fold's held-out risk rises if the curve of variable j is held at its mean."""
    effects, span = snapshot.effects.copy(), problem.binned.span(j)
    effects[:, span] = np.average(effects[:, span], axis=1, weights=problem.binned.weights[j], keepdims=True)
    return fold_model.held_out_risk(problem, snapshot._replace(effects=effects)) - snapshot.held_out_risk
