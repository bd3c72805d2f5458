"""A fitted model, whatever gave it: all that predictions, effects and their plots take."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.values import Factor, Value
from .additive import Additive
from .description import Description
from .spans import Span, heaviest_level, span_of
from .stand_ins import StandIns
from .training import Training, required


@dataclass(frozen=True, eq=False)
class Model:
    description: Description
    additive: Additive
    training: Training | None = None
    stand_ins: StandIns = StandIns()

    def needs_rows(self, purpose: str) -> Training:
        return required(self.training, purpose)

    def span(self, column: str) -> Span:
        if column in self.stand_ins.spans:
            return self.stand_ins.spans[column]
        training = self.needs_rows(f"A grid of {column!r}")
        w = np.ones(len(training.weights)) if training.rows.as_in_r else training.weights
        span = span_of(column, training.rows.table, self.description.recipe, w)
        if not (training.rows.as_in_r and self._has_no_first_level(column, span)):
            return span
        return replace(span, typical=heaviest_level(training.rows.table.columns[column], training.weights))

    def reference(self, column: str) -> Value | None:
        """What a column's effect is set against by default."""
        span = self.span(column)
        return span.typical if self._has_no_first_level(column, span) else span.reference

    def _has_no_first_level(self, column: str, span: Span) -> bool:
        """Whether it is a factor without an order that autoboost has binned, which treats all levels alike."""
        levels = span.values
        is_nominal = isinstance(levels, Factor) and not levels.ordered and not levels.logical
        return is_nominal and column in self.description.binned_columns
