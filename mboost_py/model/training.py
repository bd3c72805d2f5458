"""A model's problem on its training rows. Fitting, loading, lengthening and resampling all get it from here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.values import Factor, Level, Value, Values, as_factor, is_missing
from ..engines.problem import Problem
from ..engines.stopping import Stop
from ..errors import DataError
from ..families.events import with_ties
from ..families.family import BaseFamily, Outcome
from ..families.risk_sets import Times
from ..formula.functions import interaction
from ..learners.model_matrix import ROWS
from ..runtime import one_blas_thread, progress_bar
from .auto_tuning import AutoTuning
from .description import Description
from .methods import ProblemInputs
from .rows import Rows


@dataclass(frozen=True, eq=False)
class Training:
    problem: Problem
    outcome: Outcome
    rows: Rows

    @classmethod
    def of(
        cls, description: Description, rows: Rows, values: Values | None = None, outcome: Outcome | None = None
    ) -> "Training":
        """The variables and the response are computed from the rows, unless the caller has them at hand."""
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
        return cls(description.method.problem(inputs), outcome, rows)

    @property
    def weights(self) -> np.ndarray:
        """Counts of cases, or else relative weights with a mean of 1 over the rows that have any."""
        return self.rows.weights

    def tuned(self, tuning: AutoTuning | None) -> "Training":
        """With the problem that a tuned model's path belongs to."""
        return self if tuning is None else replace(self, problem=tuning.applied(self.problem))

    def solve(self, stop: Stop, progress: bool | None = None, begun: Any = None) -> Any:
        """A new path on these rows, of the problem's own kind."""
        with one_blas_thread(), progress_bar(stop.mstop, "step", progress) as tick:
            return self.problem.solve(self.weights, stop, self.rows.held_out, tick, begun)


def outcome_of(family: BaseFamily, values: Values, response: str, strata: Sequence[str], ties: bool = True) -> Outcome:
    outcome = family.read(with_ties(values[response]) if ties else values[response], response)
    return family.stratified(outcome, interaction(*(values[key] for key in strata))) if strata else outcome


def of_classes(response: Value, levels: Sequence[Level]) -> Value:
    """With the first of these classes in place of any other, for rows that count nowhere. A family needs two."""
    codes = as_factor(response).codes_in(levels)
    if len(levels) < 2 or codes.min() >= 0:
        return response
    known = response[np.where(codes < 0, np.argmax(codes == 0), np.arange(len(codes)))]
    return known.trimmed() if isinstance(known, Factor) else known


def _variables(description: Description, rows: Rows) -> Values:
    terms = description.positions if rows.sparse is None else ()  # sparse columns are used as they are
    keys = [description.response, *description.strata, *(key for j in terms for key in description.inputs(j))]
    values = description.recipe.evaluate(dict.fromkeys(keys), rows.dense)
    needed = (
        [values[key] for key in (description.response, *description.strata)]
        if description.keeps_gaps
        else values.values()
    )
    if any(is_missing(value)[rows.weights > 0].any() for value in needed if isinstance(value, np.ndarray | Factor)):
        raise DataError("The variables have gaps on the training rows. Pass the functions that it was fitted with.")
    trimmed = {key: value.trimmed() for key, value in values.items() if isinstance(value, Factor)}
    return values | trimmed | {ROWS: np.empty(rows.dense.n, bool)}
