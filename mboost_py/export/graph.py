"""A prediction for one row, as a graph of a few plain operations. Each export only translates these.

Every node is a double, and NaN stands for a gap or for no answer. SQL has NULL in its place. A node that several others
use is one object, so that it is computed once.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

ColumnKind = Literal["number", "logical", "text", "datetime", "duration"]
Function = Literal[
    "add", "subtract", "multiply", "divide", "power", "minimum", "maximum",
    "abs", "floor", "sqrt", "exp", "log", "sin", "cos", "atan",
    "less", "less_equal", "equal",
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Operation:
    """A node of the graph."""

    @property
    def operands(self) -> tuple["Operation", ...]:
        """The nodes that it is computed from."""
        return ()


@dataclass(frozen=True, eq=False)
class Fixed(Operation):
    """A constant, which may be NaN or infinite."""

    value: float


@dataclass(frozen=True, eq=False)
class ReadNumber(Operation):
    """A column that is not text. A logical is 0 or 1, a duration is in days, and a date in days since 1970 in UTC."""

    column: str


@dataclass(frozen=True, eq=False)
class ReadLabel(Operation):
    """The position of a column's text among some labels: -1 if it is none of them, and NaN at a gap.

    Text that differs from exactly one label only in surrounding spaces or letter case is that label. So is text that
    differs in that way from one of its `synonyms`.
    """

    column: str
    labels: tuple[str, ...]
    synonyms: tuple[tuple[str, int], ...] = ()  # each in lower case, with the position of its label


@dataclass(frozen=True, eq=False)
class Apply(Operation):
    """NumPy's function of that name. "add" takes any number of operands, and a comparison gives 1 or 0.

    It is NaN if any operand is, and outside the function's domain.
    """

    function: Function
    arguments: tuple[Operation, ...]

    @property
    def operands(self) -> tuple[Operation, ...]:
        return self.arguments


@dataclass(frozen=True, eq=False)
class IsGap(Operation):
    """1 if its operand is NaN, and else 0."""

    operand: Operation

    @property
    def operands(self) -> tuple[Operation, ...]:
        return (self.operand,)


@dataclass(frozen=True, eq=False)
class Choose(Operation):
    """`otherwise` if the condition is 0, NaN if it is NaN, and else `then`. The other branch does not matter."""

    condition: Operation
    then: Operation
    otherwise: Operation

    @property
    def operands(self) -> tuple[Operation, ...]:
        return self.condition, self.then, self.otherwise


@dataclass(frozen=True, eq=False)
class FindBin(Operation):
    """``np.searchsorted(cuts, operand, side)`` for rising finite cuts, and NaN at a gap."""

    operand: Operation
    cuts: np.ndarray
    side: Literal["left", "right"]

    @property
    def operands(self) -> tuple[Operation, ...]:
        return (self.operand,)


@dataclass(frozen=True, eq=False)
class LookUp(Operation):
    """``table[position]``, where the position is a whole number within the table, or NaN, which gives NaN."""

    position: Operation
    table: np.ndarray  # of one dimension. It may hold NaN

    @property
    def operands(self) -> tuple[Operation, ...]:
        return (self.position,)


@dataclass(frozen=True, eq=False)
class Graph:
    """The columns that a model reads, and its outputs by name."""

    columns: Mapping[str, ColumnKind]
    outputs: Mapping[str, Operation]
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # for an output that is a position among these


def in_order(roots: Iterable[Operation]) -> list[Operation]:
    """All nodes that these need, each once and after its operands. It does not recurse, since graphs can be deep."""
    ordered: dict[Operation, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, has_operands = pending.pop()
        if has_operands:
            ordered[node] = None
        elif node not in ordered:
            pending += [(node, True), *((operand, False) for operand in reversed(node.operands))]
    return list(ordered)
