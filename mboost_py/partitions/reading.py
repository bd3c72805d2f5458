"""From one partition to the variables on its complete rows."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.source import Source, Table
from ..data.values import as_vector, is_missing
from ..errors import DataError, silenced
from ..formula.evaluate import Evaluator
from ..formula.functions import parts_of
from ..formula.recipe import as_variable, refuse_undefined
from ..formula.tree import Name, Node
from .rowwise import refuse_functions_of_other_rows, users_calls

TRUTHS = {"False": False, "True": True}


@dataclass(frozen=True, eq=False)
class Reader:
    """The columns and expressions to read, with all that is needed to read every partition in the same way."""

    columns: tuple[str, ...]
    expressions: Mapping[str, Node] = field(default_factory=dict)
    learned: Mapping[str, object] = field(default_factory=dict)  # by the transforms that need all rows
    env: Mapping[str, object] = field(default_factory=dict)
    labels: frozenset[str] = frozenset()  # any other text is numbers or dates, in every partition
    response: str = ""  # its key
    cyclic: frozenset[str] = frozenset()  # the variables whose period depends on all their distinct values
    logicals: frozenset[str] = frozenset()  # Dask turns a logical column with gaps into text

    def source(self, frame: pd.DataFrame) -> Source:
        restored = {name: frame[name].astype(str).map(TRUTHS).astype("boolean") for name in self.logicals}
        source = Source(frame.assign(**restored) if restored else frame)
        source.labels, source.knows_all_labels = self.labels, True
        return source

    def count_responses(self, frame: pd.DataFrame) -> int:
        """The number of rows whose response is not missing."""
        own = {key: node for key, node in self.expressions.items() if key == self.response}
        names = {self.response, *(part.id for node in own.values() for part in node.walk() if isinstance(part, Name))}
        columns = tuple(name for name in self.columns if name in names)
        return replace(self, columns=columns, expressions=own).complete(frame)[0].n

    def refuse_functions_of_other_rows(self, frame: pd.DataFrame) -> None:
        if calls := users_calls(self.expressions.values(), self.env):
            table = replace(self, expressions={}).complete(frame)[0]
            refuse_functions_of_other_rows(calls, table.columns, self.learned, self.env)

    def complete(self, frame: pd.DataFrame) -> tuple[Table, np.ndarray, dict[str, Any], dict[str, int]]:
        """The columns on the complete rows, the positions of those, the expressions there, and the gaps by name."""
        table = self.source(frame).read(self.columns)
        gaps = {name: int(gap.sum()) for name, gap in table.gaps.items()}
        keep = ~np.any([np.zeros(table.n, bool), *table.gaps.values()], axis=0)
        table, rows = table if keep.all() else table.take(keep), np.flatnonzero(keep)
        if not (table.n and self.expressions):
            return table, rows, {}, gaps
        evaluator, values = Evaluator(table.columns, dict(self.learned), {}, self.env), {}
        for key, node in self.expressions.items():
            values[key] = as_variable(node, evaluator(node), table.n)
            inputs = [
                table.columns[part.id] for part in node.walk() if isinstance(part, Name) and part.id in table.columns
            ]
            refuse_undefined(node, values[key], inputs)
        missing = {key: np.any([is_missing(part) for part in parts_of(value)], axis=0) for key, value in values.items()}
        if not (lost := np.any(list(missing.values()), axis=0)).any():
            return table, rows, values, gaps
        table, kept, values, _ = self.complete(frame.iloc[rows[~lost]])  # as cut() can leave rows without a value
        gaps |= {key: int(gap.sum()) for key, gap in missing.items() if gap.any()}
        return table, rows[~lost][kept], values, gaps


@dataclass(frozen=True)
class Weighting:
    """The columns of the weights, and the mean of the positive values of each once that is known."""

    weights: str | None
    oobweights: str | None
    units: Mapping[str, float] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.weights, self.oobweights) if name is not None]

    def on_rows(self, columns: Mapping[str, Any], n: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The weights to train with, and those of the held-out rows."""
        w, held_out = (
            None if name is None else as_vector(columns[name], name) / self.units.get(name, 1.0)
            for name in (self.weights, self.oobweights)
        )
        if w is None:
            w = np.ones(n) if held_out is None else np.where(held_out == 0, 1.0, 0.0)
        return w, held_out


def in_partition(function: Callable[..., Any], number: int, *arguments: Any) -> Any:
    """Call a function on behalf of one partition, whose number any `DataError` then names."""
    with naming(number):
        return function(*arguments)


@contextmanager
def naming(number: int) -> Iterator[None]:
    """A context that adds the partition's number to a `DataError`.

    It silences warnings, which the client gives once.
    """
    try:
        with silenced(), np.errstate(all="ignore"):
            yield
    except DataError as error:
        raise DataError(f"In partition {number}: {error}") from None
