"""A model's problem on its training rows. Fitting, loading, lengthening and resampling all get it from here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np

from ..data.values import Factor, Level, Value, Values, as_factor, is_missing
from ..engines.episodes import EpisodeProblem, Episodes
from ..engines.problem import Problem
from ..engines.stopping import Stop
from ..errors import DataError
from ..families.events import with_ties
from ..families.family import BaseFamily, Outcome
from ..families.risk_sets import Times
from ..formula.functions import interaction
from ..learners.model_matrix import ROWS
from ..learners.time_varying import INTERVAL
from ..runtime import one_blas_thread, progress_bar
from .auto_tuning import AutoTuning
from .description import Description
from .methods import ProblemInputs
from .rows import Rows


class _NoProblem(Problem):
    """What stands in the place of the problem of an edited model, whose terms cannot be fitted."""

    is_small = True

    def prepare(self, w: np.ndarray) -> NoReturn:
        raise NotImplementedError("An edited model is never fitted.")


@dataclass(frozen=True, eq=False)
class Training:
    """A model's training rows, with the response and the fitting problem that they give."""

    problem_or_builder: Problem | Callable[[], Problem]  # the problem, or the function that builds it
    outcome: Outcome
    rows: Rows

    @classmethod
    def of(
        cls,
        description: Description,
        rows: Rows,
        values: Values | None = None,
        outcome: Outcome | None = None,
        is_edited: bool = False,
        lazily: bool = False,
    ) -> "Training":
        """Build the problem, or if `lazily`, when it is first needed. Building it may import Numba.

        The variables and the response are computed from the rows, unless they are given.
        """
        family = description.family
        if values is None:
            values = _variables(description, rows)
        if outcome is None:
            key, levels = description.response, description.levels
            known = {} if levels is None or rows.weights.all() else {key: of_classes(values[key], levels)}
            outcome = outcome_of(family, {**values, **known}, key, description.strata, not rows.as_in_r)
        outcome = description.method.outcome(family, outcome)
        if isinstance(outcome.y, Times) and rows.resample == "cases" and not rows.as_in_r:
            outcome = replace(outcome, y=replace(outcome.y, counts_cases=True))
        if is_edited:
            return cls(_NoProblem(), outcome, rows)
        inputs = ProblemInputs(
            description.learners,
            description.block,
            family,
            outcome,
            rows.offset,
            values,
            rows.sparse,
            not rows.weights.all(),
        )
        build = partial(_problem, description, inputs)
        return cls(build if lazily else build(), outcome, rows)

    @cached_property
    def problem(self) -> Problem:
        return self.problem_or_builder if isinstance(self.problem_or_builder, Problem) else self.problem_or_builder()

    @property
    def weights(self) -> np.ndarray:
        """The training weights: counts of cases, or else relative weights whose positive ones have a mean of 1."""
        return self.rows.weights

    def tuned(self, tuning: AutoTuning | None) -> "Training":
        """The same rows, with the choices of mstop="auto" applied to the problem."""
        return self if tuning is None else replace(self, problem_or_builder=tuning.applied(self.problem))

    def solve(self, stop: Stop, progress: bool | None = None, begun: Any = None) -> Any:
        """Boost on these rows until the stop, and give the engine's record. It goes on from `begun` if it can."""
        with one_blas_thread(), progress_bar(stop.mstop, "step", progress) as on_progress:
            return self.problem.solve(self.weights, stop, self.rows.held_out, on_progress, begun)


def outcome_of(family: BaseFamily, values: Values, response: str, strata: Sequence[str], ties: bool = True) -> Outcome:
    """The response as the family reads it, within any strata. With `ties`, nearly equal times count as tied."""
    outcome = family.read(with_ties(values[response]) if ties else values[response], response)
    return family.stratified(outcome, interaction(*(values[key] for key in strata))) if strata else outcome


def of_classes(response: Value, levels: Sequence[Level]) -> Value:
    """The response with the first of these classes in place of any other, which only rows of weight 0 have."""
    codes = as_factor(response).codes_in(levels)
    if len(levels) < 2 or codes.min() >= 0:
        return response
    known = response[np.where(codes < 0, np.argmax(codes == 0), np.arange(len(codes)))]
    return known.trimmed() if isinstance(known, Factor) else known


def _problem(description: Description, inputs: ProblemInputs) -> Problem:
    """The method's problem on the rows; or with tv() terms, on their episodes."""
    if not (description.time_varying and description.method.fits_episodes):
        return description.method.problem(inputs)
    episodes = Episodes.of(inputs.outcome.y, description.cuts)
    keys = {ROWS, *(key for j in description.positions for key in description.inputs(j))}
    values = {key: inputs.values[key][episodes.subjects] for key in keys} | {INTERVAL: episodes.intervals}
    split = replace(inputs, outcome=Outcome(episodes.y), offset=inputs.offset[episodes.subjects], values=values)
    return EpisodeProblem(description.method.problem(split), episodes.subjects)


def _variables(description: Description, rows: Rows) -> Values:
    """The values of the response, the strata and all terms' variables on the training rows."""
    terms = description.positions if rows.sparse is None else ()  # sparse columns are used as they are
    keys = [description.response, *description.strata, *(key for j in terms for key in description.inputs(j))]
    values = description.recipe.evaluate(dict.fromkeys(keys), rows.dense)
    needed = (
        [values[key] for key in (description.response, *description.strata)]
        if description.keeps_gaps
        else values.values()
    )
    if any(is_missing(value)[rows.weights > 0].any() for value in needed if isinstance(value, np.ndarray | Factor)):
        raise DataError(
            "The formula gives missing values on the training rows. Pass the same functions in env that the model "
            "was fitted with."
        )
    trimmed = {key: value.trimmed() for key, value in values.items() if isinstance(value, Factor)}
    return values | trimmed | {ROWS: np.empty(rows.dense.n, bool)}
