"""A fitted model, whatever gave it: all that predictions, effects and their plots take."""

from dataclasses import dataclass

from .additive import Additive
from .description import Description
from .spans import Span, span_of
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
        return span_of(column, self.needs_rows(f"A grid of {column!r}").rows.table, self.description.recipe)
